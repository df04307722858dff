"""Tests of proportions."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import scipy

from rglm.base.htest import Alternative, HTest, Tails
from rglm.base.vectors import as_floats, line_up
from rglm.classical.tests.contingency import chi_squared_test, warn_of_small
from rglm.classical.tests.inputs import by_group, counts_of, is_numbered, title_of
from rglm.printing.numbers import as_character
from rglm.support.arguments import Level, Share
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError


def _trials(x: Any, n: Any, joiner: str = "out of") -> tuple[Floats, Floats, pd.Index | None, str]:
    """Successes, trials and any labels of the groups. Without `n`, `x` has successes and failures."""
    if n is None:
        cells, axes, title = counts_of(x)
        if cells.ndim > 2 or cells.shape[-1] != 2:
            raise RglmError(f"Give the trials as n, or as {title} two columns: successes and failures.")
        successes, trials = cells.reshape(-1, 2)[:, 0], cells.reshape(-1, 2).sum(1)
        groups = axes[0][: len(trials)] if isinstance(x, pd.Series | pd.DataFrame) else None
    else:
        title = f"{title_of(x, 'x')} {joiner} {title_of(n, 'n')}"
        x, n = (pd.Series(each) if isinstance(each, Mapping) else each for each in (x, n))
        columns = line_up([("x", x), ("n", n)])
        successes, trials = map(as_floats, columns, "xn")
        kept = ~np.isnan(successes) & ~np.isnan(trials)
        labels = [c.index for c, given in zip(columns, (x, n), strict=True) if isinstance(given, pd.Series)]
        groups = min(labels, key=is_numbered)[kept] if labels else None
        successes, trials = successes[kept], trials[kept]
    is_sound = (successes >= 0) & (successes <= trials) & (trials > 0) & (trials < np.inf)
    if not len(trials) or not is_sound.all():
        raise RglmError(f"In {title}, each group needs some trials, and from 0 to that many successes.")
    return successes, trials, groups, title


def _pooled(successes: Floats, trials: Floats, title: str) -> float:
    share = float(successes.sum() / trials.sum())
    if share in (0, 1):
        raise RglmError(
            f"In {title}, every trial is a {'success' if share else 'failure'}: there is nothing to compare."
        )
    return share


def _wilson(share: float, size: float, reach: float) -> float:
    """The score limit on the side that the sign of `reach`, a normal quantile, gives."""
    if not 0 <= share <= 1 or share == (reach > 0):
        return float(reach > 0)
    half = reach**2 / (2 * size)
    return float((share + half + reach * np.sqrt((share * (1 - share) + half / 2) / size)) / (1 + 2 * half))


def prop_test(
    x: Any,
    n: Any = None,
    p: Any = None,
    alternative: Alternative = "two.sided",
    conf_level: Level = 0.95,
    correct: bool = True,
) -> HTest:
    """Test that proportions are equal, or are `p`, as R's `prop.test`.

    `x` and `n` are successes and trials; or `x` has a row of successes and failures for each group.

    >>> from rglm import *
    >>> round(prop_test([29, 30], [115, 74]).p_value, 5)
    0.03958
    """
    (successes, trials, groups, title), tails = _trials(x, n), Tails(alternative, conf_level)
    count, shares, is_given = len(trials), successes / trials, p is not None or len(trials) == 1
    p = 0.5 if p is None else p
    null = by_group(p, groups, "p") if is_given else np.full(count, _pooled(successes, trials, title))
    if len(null) != count or not ((null > 0) & (null < 1)).all():
        raise RglmError(f"p needs a chance between 0 and 1 for each of the {count} groups.")
    df, reach = count - (not is_given), -scipy.special.ndtri(tails.beyond)
    if df > 1 and alternative != "two.sided":
        raise RglmError("A one-sided test needs one proportion, or two without p=.")
    yates, limits = 0.5 * (correct and count <= 2), None
    gap = shares[0] - (null[0] if count == 1 else shares[1])
    if df == 1:
        yates = min(yates, abs(gap) / (1 / trials).sum())
        slack = yates * (1 / trials).sum()
        if count == 1:
            low, high = (_wilson(shares[0] + side * slack, trials[0], side * reach) for side in (-1, 1))
        else:
            width = reach * np.sqrt((shares * (1 - shares) / trials).sum()) + slack
            low, high = gap - width, gap + width
        limits = tails.limits(low, high, 1 - count, 1)
    exact_test = "binom_test" if count == 1 else "fisher_test"
    warn_of_small(trials * np.minimum(null, 1 - null), f"Use {exact_test}().")
    gaps = np.zeros(count) if df == 1 and correct and yates < 0.5 else abs(successes - trials * null) - yates
    statistic = (gaps**2 / (trials * null * (1 - null))).sum()
    claim = "given" if is_given else "equality of"
    subject = "proportions test" if count == 1 else f"test for {claim} proportions"
    if is_given:
        title += f", null probabilit{'y' if count == 1 else 'ies'} {title_of(p, 'p')}"
    method = f"{count}-sample {subject} with{'' if yates else 'out'} continuity correction"
    test, score = chi_squared_test(method, title, statistic, df), np.sign(gap) * np.sqrt(statistic)
    if alternative != "two.sided":
        test.p_value = tails.of_score(score)
    names = ["p"] if count == 1 else [f"prop {number + 1}" for number in range(count)]
    null_value = ("p", null[0]) if count == 1 else dict(zip(names, null, strict=True)) if is_given else None
    return test.about(dict(zip(names, shares, strict=True)), null_value, alternative, limits, conf_level)


def binom_test(
    x: Any, n: Any = None, p: Share = 0.5, alternative: Alternative = "two.sided", conf_level: Level = 0.95
) -> HTest:
    """The exact test of one proportion, with Clopper and Pearson's limits, as R's `binom.test`.

    >>> from rglm import *
    >>> round(binom_test(7, 20).p_value, 4)
    0.2632
    """
    successes, trials, _, title = _trials(x, n, "and")
    if len(trials) != 1 or max(abs(each - round(each)) for each in (successes[0], trials[0])) > 1e-7:
        raise RglmError("binom_test() takes one whole number of successes, and one of trials.")
    hits, size, tails = round(successes[0]), round(trials[0]), Tails(alternative, conf_level)
    p_value = scipy.stats.binomtest(hits, size, p, alternative.replace(".", "-")).pvalue  # type: ignore[arg-type]
    # The result's own proportion_ci() searches to a fixed tolerance, which loses a tiny limit's digits.
    low = scipy.special.betaincinv(hits, size - hits + 1, tails.beyond) if hits else 0
    high = scipy.special.betainccinv(hits + 1, size - hits, tails.beyond) if hits < size else 1
    test = HTest(
        "Exact binomial test", title, hits, "number of successes", size, "number of trials", float(p_value)
    )
    name, limits = "probability of success", tails.limits(low, high, 0, 1)
    return test.about({name: hits / size}, (name, p), alternative, limits, conf_level)


def prop_trend_test(x: Any, n: Any, score: Any = None) -> HTest:
    """Cochran and Armitage's test of a trend in proportions, as R's `prop.trend.test`.

    >>> from rglm import *
    >>> round(prop_trend_test([15, 10, 5], [30, 30, 30]).statistic, 2)
    7.5
    """
    successes, trials, groups, title = _trials(x, n)
    size = len(x) if isinstance(x, Mapping) else np.size(x)
    scores = np.arange(1.0, size + 1) if score is None else by_group(score, groups, "score")
    if len(scores) != len(trials) or not 0 < np.ptp(scores) < np.inf:
        raise RglmError("prop_trend_test() needs x, n and a score for each group, and scores that differ.")
    share, centred = _pooled(successes, trials, title), scores - np.average(scores, weights=trials)
    statistic = (centred @ successes) ** 2 / (share * (1 - share) * (trials @ centred**2))
    title += f" ,\n using scores: {' '.join(map(as_character, scores))}"
    return chi_squared_test("Chi-squared Test for Trend in Proportions", title, statistic, 1)
