"""Tests of goodness of fit: Hosmer and Lemeshow's of probabilities, and those of the spread of counts."""

from __future__ import annotations

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
import pandas as pd
import scipy

from rglm.base.columns import kind_of
from rglm.base.factors.binning import cut_codes, cut_labels
from rglm.base.factors.levels import encode
from rglm.base.htest import Alternative, HTest, Tails
from rglm.base.tables.contingency import two_way
from rglm.base.vectors import as_floats, as_numbers, as_series, line_up
from rglm.contract.capabilities import HasLikelihood
from rglm.contract.components import HasFamily
from rglm.contract.fitted import Fitted, require
from rglm.inference.checks.simulated_residuals import SimulatedResiduals, simulateResiduals, testDispersion
from rglm.model.model import local_observations
from rglm.models.glm.fit import IRLSModel
from rglm.printing.report import FrozenReport
from rglm.solver.rows.block import Block
from rglm.support.annotations import Within
from rglm.support.arrays import Floats
from rglm.support.caller import name_of
from rglm.support.conditions import RglmError

_GROUPS = Within("the number of groups, a whole number from 3 to 1,000,000", lambda g: 3 <= g <= 10**6)


class HosmerLemeshow(HTest):
    """An "htest" with the `observed` and `expected` counts of each group, and the number of `groups`."""

    def __init__(self, observed: Floats, expected: Floats, labels: list[str], asked: int, name: str) -> None:
        with np.errstate(all="ignore"):
            statistic = float(np.where(observed == expected, 0, (observed - expected) ** 2 / expected).sum())
        df = len(labels) - 2
        method = "Hosmer and Lemeshow goodness of fit (GOF) test"
        super().__init__(
            method, name, statistic, "X-squared", df, "df", float(scipy.special.chdtrc(df, statistic))
        )
        self.observed = two_way(observed.round().astype(np.int64), labels, ["y0", "y1"], "cutyhat")
        self.expected = two_way(expected, labels, ["yhat0", "yhat1"], "cutyhat")
        self.groups, self._asked = len(labels), asked

    def _details(self) -> list[str]:
        if self.groups == self._asked:
            return []
        return [f"{self.groups} groups were used, not {self._asked}: equal probabilities share a group."]


def _quantiles(chances: Floats, trials: Floats, count: int) -> Floats:
    """R's quantiles of the chances, each repeated once for each trial. Whole numbers keep the ranks exact."""
    order = np.argsort(chances)
    ordered, ends = chances[order], np.cumsum(trials[order])
    whole, rest = divmod(int(ends[-1]) - 1, count)
    steps = np.arange(count + 1)
    carried, parts = np.divmod(steps * rest, count)
    ranks = steps * float(whole) + carried
    low, high = (ordered[np.searchsorted(ends, rank, side="right")] for rank in (ranks, ranks + (parts > 0)))
    return np.asarray(low + parts / count * (high - low))


def _test(shares: Floats, chances: Floats, trials: Floats, count: int, name: str) -> HosmerLemeshow:
    breaks = np.unique(_quantiles(chances, trials, count)) if len(chances) else chances
    codes = cut_codes(chances, breaks, True, True) if len(breaks) > 1 else np.zeros(len(chances), dtype=int)
    used = np.flatnonzero(np.bincount(codes))
    if len(used) < 3:
        raise RglmError(
            f"The probabilities take {len(np.unique(chances)):,} value(s) and fall into {len(used)} "
            "group(s), and the test needs 3. With so few patterns, test the model against one that has a "
            'term for each, by anova(..., test="Chisq").'
        )

    def counts(share: Floats) -> Floats:
        return np.column_stack([np.bincount(codes, trials * part)[used] for part in (1 - share, share)])

    labels = cut_labels(breaks, True, True)
    return HosmerLemeshow(counts(shares), counts(chances), [labels[group] for group in used], count, name)


def _of_model(model: IRLSModel) -> tuple[Floats, Floats, Floats]:
    family = model.family
    if not family.is_binomial or (family.dispersion is None and not model.totals.is_binary):
        raise RglmError(
            f"The Hosmer-Lemeshow test is for binomial probabilities, and this model is {family.family}. For "
            "counts, compare the Pearson statistic or the deviance with df_residual; else look at plot(fit), "
            "or test a larger model with anova()."
        )
    mean = model.row_values.mean

    def columns(block: Block) -> Floats:
        return np.column_stack([block.outcome.y, mean(block), block.outcome.prior_weights()])

    rows = np.asarray(model.observations.frame(columns, ["y", "chance", "trials"], pad=False))
    shares, chances, trials = rows[rows[:, 2] > 0].T
    counts = np.array([trials, shares * trials])
    if not np.allclose(counts, counts.round(), rtol=0, atol=1e-3) or trials.min() < 0.5:
        raise RglmError(
            "The Hosmer-Lemeshow test counts trials and successes, and this model's weights or responses do "
            "not make whole numbers. To test the rows unweighted, use hoslem_test(y, fitted(fit))."
        )
    return shares, chances, trials.round()


def _events(responses: pd.Series[Any]) -> Floats:
    """Zeros and ones. Of two levels, the second is the event, as in `glm`."""
    if kind_of(responses) in ("numeric", "logical"):
        if np.isin(values := as_floats(responses), (0, 1)).all():
            return values
    else:
        codes, levels = encode(responses)
        if len(levels) == 2:
            return codes.astype(float)
    raise RglmError(
        "The responses x must be 0 and 1, logical, or a factor of two levels; the probabilities come second. "
        "For grouped data, give the fit itself."
    )


def _of_vectors(x: Any, y: Any) -> tuple[Floats, Floats, Floats]:
    if y is None:
        raise RglmError("hoslem_test() takes a binomial model, or the responses and their probabilities.")
    if isinstance(x, pd.Series) and isinstance(y, pd.Series) and len(x) < len(y):
        y = y.dropna()  # Under na.exclude, fitted(fit) has the incomplete rows and fit.y does not.
    responses, given = line_up([("x", x), ("y", y)])
    chances = as_floats(as_series(given), "y")
    known = responses.notna().to_numpy() & ~np.isnan(chances)
    events, chances = _events(responses[known]), chances[known]
    if ((chances < 0) | (chances > 1)).any():
        raise RglmError('The probabilities y must lie from 0 to 1. Use fitted(fit), or type="response".')
    return events, chances, np.ones(len(chances))


def hoslem_test(x: Any, y: Any = None, g: Annotated[int, _GROUPS] = 10) -> HosmerLemeshow:
    """The Hosmer-Lemeshow test, as ResourceSelection's `hoslem.test`, in `g` groups of rising probability.

    Give a binomial model, or the responses `x` and their probabilities `y`. A model's rows count once for
    each trial. Equal probabilities stay together, and the result says so when that leaves fewer groups.

    >>> from rglm import *
    >>> test = hoslem_test(glm("low ~ age + lwt", data("birthwt")))
    >>> test.groups, test.parameter
    (10, 8)
    """
    if not isinstance(x, Fitted):
        return _test(*_of_vectors(x, y), g, f"{name_of(x, 'x')}, {name_of(y, 'y')}")
    if y is not None:
        raise RglmError("A model has its own probabilities, so y is not needed. Give the groups as g=.")
    return _test(*_of_model(require(x, IRLSModel, "hoslem_test")), g, name_of(x, "model"))


def dispersiontest(
    object: Fitted,
    trafo: float | Callable[..., Any] | None = None,
    alternative: Alternative = "greater",
) -> HTest:
    """Cameron and Trivedi's test of a Poisson model's variance, as AER's `dispersiontest`.

    The alternative is `dispersion * mu`; or with `trafo`, a power or a function, `mu + alpha * trafo(mu)`.

    >>> from rglm import *
    >>> round(dispersiontest(glm("breaks ~ wool + tension", data("warpbreaks"), poisson)).statistic, 4)
    4.5797
    """
    model = require(object, IRLSModel, "dispersiontest")
    if model.family.family != "poisson":
        raise RglmError("dispersiontest() is for the poisson family. For another, use testDispersion().")
    weights = local_observations(model, "dispersiontest").prior_weights()
    if not np.isin(weights, (0, 1)).all():
        raise RglmError("dispersiontest() cannot allow for weights. Use check_overdispersion(), which does.")
    y, mu = model.y.to_numpy()[weights > 0], model.fitted_values.to_numpy()[weights > 0]
    excess = ((y - mu) ** 2 - y) / mu
    shape = trafo(mu) if callable(trafo) else mu ** (1 if trafo is None else trafo)
    regressor = as_numbers(shape, "The result of trafo") / mu
    if not (np.isfinite(regressor).all() and regressor.any()):
        raise RglmError("trafo must give a finite number for each mean, and not only zeros.")
    alpha = float(regressor @ excess / (regressor @ regressor))
    z = float(
        alpha / np.sqrt(np.sum((excess - alpha * regressor) ** 2) / (len(y) - 1) / (regressor @ regressor))
    )
    p_value = Tails(alternative).of_score(z)
    name, null = ("dispersion", 1) if trafo is None else ("alpha", 0)
    title = {"greater": "Overdispersion", "less": "Underdispersion"}.get(alternative, "Dispersion")
    test = HTest(f"{title} test", name_of(object, "fit"), z, "z", None, None, p_value)
    return test.about({name: alpha + null}, (name, null), alternative)


class Overdispersion(FrozenReport):
    """What `check_overdispersion` returns. A test by simulation has no chi-squared or degrees of freedom."""

    def __init__(
        self, ratio: float, p_value: float, chisq: float | None = None, df: float | None = None
    ) -> None:
        self.dispersion_ratio, self.p_value = ratio, p_value
        self.chisq_statistic, self.residual_df = chisq, df

    def text(self) -> str:
        figures = {"dispersion ratio": f"{self.dispersion_ratio:.3f}"}
        if self.chisq_statistic is not None:
            figures[" Pearson's Chi-Squared"] = f"{self.chisq_statistic:.3f}"
        figures["p-value"] = "< 0.001" if self.p_value < 0.001 else f"{self.p_value:.3f}"
        left, right = max(map(len, figures)) + 1, max(map(len, figures.values()))
        lines = [f"{name:>{left}} = {cell:>{right}}" for name, cell in figures.items()]
        found = "No over" if self.p_value > 0.05 else "Over" if self.dispersion_ratio > 1 else "Under"
        return "\n".join(["# Overdispersion test", "", *lines, "", f"{found}dispersion detected."])


def check_overdispersion(x: Fitted | SimulatedResiduals) -> Overdispersion:
    """Pearson's statistic over its degrees of freedom, as performance's `check_overdispersion`.

    That is for Poisson models. Any other is judged by `testDispersion`.

    >>> from rglm import *
    >>> fit = glm("breaks ~ wool + tension", data("warpbreaks"), poisson)
    >>> round(check_overdispersion(fit).dispersion_ratio, 3)
    4.262
    """
    if isinstance(x, Fitted) and isinstance(x, HasFamily) and not isinstance(x, HasLikelihood):
        raise RglmError(
            f"check_overdispersion() takes the rows as independent, and {x.function}() does not. Its "
            "standard errors hold whatever the dispersion, which summary(fit) shows."
        )
    if isinstance(x, HasFamily) and x.family.family in ("poisson", "quasipoisson", "quasibinomial"):
        model: Any = x
        if not model.df_residual > 0:
            raise RglmError("The model has no residual degrees of freedom, so its dispersion is unknown.")
        chisq = float(np.asarray((model.resid("pearson") ** 2).sum()))
        df = model.df_residual
        return Overdispersion(chisq / df, float(scipy.special.chdtrc(df, chisq)), chisq, df)
    if (simulated := x if isinstance(x, SimulatedResiduals) else simulateResiduals(x)).has_classes:
        raise RglmError(
            "check_overdispersion() is for counts, and this response has classes. Use testUniformity()."
        )
    test = testDispersion(simulated)
    return Overdispersion(test.statistic, test.p_value)
