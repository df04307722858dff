"""Tests for normal samples: Student's t, and Shapiro and Wilk's test of normality."""

from __future__ import annotations

from math import sqrt
from typing import Any

import numpy as np
import scipy

from rglm.base.htest import Alternative, HTest, Tails
from rglm.classical.grouping import NaAction
from rglm.classical.tests.inputs import formula_sides, sample_of, samples_of, title_of
from rglm.support.arguments import Level
from rglm.support.conditions import RglmError


class StudentTest(HTest):
    """An "htest" with the standard error, `stderr`."""

    stderr: float


def t_test(
    x: Any,
    y: Any = None,
    alternative: Alternative = "two.sided",
    mu: float = 0,
    paired: bool = False,
    var_equal: bool = False,
    conf_level: Level = 0.95,
    *,
    data: Any = None,
    subset: Any = None,
    na_action: NaAction | None = None,
) -> StudentTest:
    """The t test of one sample, of pairs, or of two samples (Welch's by default), as R's `t.test`.

    It takes the samples, or a formula such as "y ~ group" and its data.

    >>> from rglm import *
    >>> round(t_test("len ~ supp", data("ToothGrowth")).p_value, 5)
    0.06063
    """
    sides, tails = formula_sides(x, y, data, subset, na_action), Tails(alternative, conf_level)
    samples, title, levels = samples_of(x, y, paired, sides, "t_test")
    sizes, is_pooled = np.array([len(each) for each in samples]), var_equal or len(samples) == 1
    if sizes.min() < 2 - is_pooled or sizes.sum() <= len(sizes):
        raise RglmError(f"{title} has too few values to estimate a variance.")
    if not all(np.isfinite(each).all() for each in (*samples, np.array(mu))):
        raise RglmError(f"{title} and mu must be finite. Leave out infinite values, or use wilcox_test().")
    means = [float(each.mean()) for each in samples]
    squares = np.array([each.var() * len(each) for each in samples])
    df = float(sizes.sum() - len(sizes))
    variances = (squares.sum() / df if is_pooled else squares / (sizes - 1)) / sizes
    error = sqrt(variances.sum())
    if error <= 10 * np.finfo(float).eps * max(map(abs, means)):
        raise RglmError(f"The values of {title} are essentially constant, so they have no t statistic.")
    df = df if is_pooled else 1 / float(((variances / error**2) ** 2 / (sizes - 1)).sum())
    if len(samples) == 1:
        method, subject = ("Paired", "mean difference") if paired else ("One Sample", "mean")
        names = [subject if paired else "mean of x"]
    else:
        method, subject = f"{'' if var_equal else 'Welch'} Two Sample", "difference in means"
        names = [f"mean in group {level}" for level in levels] if levels else ["mean of x", "mean of y"]
        subject += f" between group {levels[0]} and group {levels[1]}" if levels else ""
    centre = means[0] - sum(means[1:])
    t = (centre - mu) / error
    width = -float(scipy.special.stdtrit(df, tails.beyond)) * error
    test = StudentTest(f"{method} t-test", title, t, "t", df, "df", tails.of_score(t, df))
    test.stderr, limits = error, tails.limits(centre - width, centre + width)
    return test.about(dict(zip(names, means, strict=True)), (subject, mu), alternative, limits, conf_level)


def shapiro_test(x: Any) -> HTest:
    """Shapiro and Wilk's test of normality, for 3 to 5,000 values, as R's `shapiro.test`.

    >>> from rglm import *
    >>> round(shapiro_test(data("mtcars").mpg).p_value, 4)
    0.1229
    """
    values, title = sample_of(x, "x"), title_of(x, "x")
    if not 3 <= len(values) <= 5000:
        raise RglmError(
            f"shapiro_test() takes 3 to 5,000 values, and {title} has {len(values):,}. Use qqnorm()."
        )
    if not np.isfinite(values).all() or not np.ptp(values):
        raise RglmError(f"The values of {title} must be finite, and not all the same.")
    statistic, p_value = scipy.stats.shapiro((values - np.median(values)) / np.ptp(values))
    return HTest("Shapiro-Wilk normality test", title, float(statistic), "W", None, None, float(p_value))
