"""DHARMa's checks: where each response lies among responses that are simulated from the model."""

from __future__ import annotations

from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
import scipy

from rglm.base.htest import Alternative, HTest, Tails
from rglm.base.random.stream import Seed
from rglm.base.random.variates import runif
from rglm.contract.draws import seeded, simulator
from rglm.contract.fitted import Fitted
from rglm.printing.numbers import format_number
from rglm.printing.report import FrozenReport
from rglm.printing.row_matrix import RowVector
from rglm.support.arguments import PositiveInt
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError, warn
from rglm.support.progress import progress

_NO_PLOT = "To draw, call plot(simulateResiduals(fit))."


class SimulatedResiduals(FrozenReport):
    """What `simulateResiduals` returns. It keeps figures for each row and for each simulation, but no draws.

    `spreads` and `zeros` have the observed figure, and then one for each simulation.
    """

    def __init__(self, model: Fitted, n: int, seed: float | None, options: dict[str, Any]) -> None:
        found = simulator(model, "simulateResiduals", options)
        if found.observed is None or found.expected is None:
            raise RglmError("Classes without an order have no quantile residuals. Check each with a glm().")
        used = found.in_use
        observed, expected = found.observed[used], found.expected[used]
        weights = found.weights[used]
        is_all_or_none = np.isin(observed / weights, (0, 1)).all() and weights.max() > 1
        if found.ignores_weights or is_all_or_none:
            warn(
                "The weights seem to count repeated rows, which simulated residuals do not allow for, so the "
                "checks will mislead. Fit on a row for each case, or on cbind(successes, failures)."
            )
        below, equal = np.zeros((2, len(observed)))
        figures = [(np.var(observed - expected), np.count_nonzero(observed == 0))]
        with seeded(seed), progress("Simulating", n) as tick:
            for _ in range(n):
                drawn = found.draw()[used]
                below += drawn < observed
                equal += drawn == observed
                figures.append((np.var(drawn - expected), np.count_nonzero(drawn == 0)))
                tick()
            scaled = runif(len(below), below / n, (below + equal) / n)
        index = model.observations.selection.index[used]
        self.scaledResiduals = RowVector(scaled, index)
        self.observedResponse = RowVector(observed, index)
        self.fittedPredictedResponse = RowVector(expected, index)
        self.nObs, self.nSim, self.has_classes = len(observed), n, found.has_classes
        self.spreads, self.zeros = np.array(figures).T
        self.n_untied = int(np.count_nonzero(equal == 0))

    def resid(self) -> pd.Series[float]:
        return self.scaledResiduals.copy()

    def text(self) -> str:
        first = " ".join(map(format_number, self.scaledResiduals.iloc[:20]))
        return (
            f"Object of Class DHARMa with simulated residuals based on {self.nSim} simulations with refit = "
            f"FALSE . See ?DHARMa::simulateResiduals for help. \n \nScaled residual values: {first} ..."
        )


def simulateResiduals(
    fittedModel: Fitted,
    n: PositiveInt = 250,
    refit: Literal[False] = False,
    *,
    plot: Annotated[Literal[False], _NO_PLOT] = False,
    seed: Seed | None = 123,
    **options: Any,
) -> SimulatedResiduals:
    """Residuals that are uniform from 0 to 1 if the model is right, as DHARMa's `simulateResiduals`.

    Each is the share of `n` simulated responses that lie below the observed one; ties are split at random.
    `plot` draws them. A mixed model takes `re_form`, as in `simulate`.

    >>> from rglm import *
    >>> checked = simulateResiduals(glm("breaks ~ wool + tension", data("warpbreaks"), poisson))
    >>> residuals(checked)[:3].round(4).tolist()
    [0.0052, 0.0522, 0.969]
    """
    if n < 2:
        raise RglmError("n must be at least 2, and should be in the hundreds.")
    return SimulatedResiduals(fittedModel, n, seed, options)


def _simulated(given: SimulatedResiduals | Fitted) -> SimulatedResiduals:
    return given if isinstance(given, SimulatedResiduals) else simulateResiduals(given)


def testUniformity(
    simulationOutput: SimulatedResiduals | Fitted,
    alternative: Alternative = "two.sided",
    plot: Annotated[Literal[False], _NO_PLOT] = False,
) -> HTest:
    """Kolmogorov and Smirnov's test that simulated residuals are uniform, as DHARMa's `testUniformity`.

    >>> from rglm import *
    >>> round(testUniformity(glm("breaks ~ wool + tension", data("warpbreaks"), poisson)).p_value, 4)
    0.0105
    """
    found = _simulated(simulationOutput)
    values, rows = found.scaledResiduals.to_numpy(), found.nObs
    # A residual without ties is a multiple of 1 / n, and enough rows show even that to be not uniform.
    if (needed := int(2.5 * found.n_untied / rows**0.5)) > found.nSim:
        warn(
            f"With {rows:,} rows, {found.nSim} simulations are so few that this test may reject a true "
            f"model. Use simulateResiduals(fit, n={needed})."
        )
    is_exact = rows < 100 and len(np.unique(values)) == rows
    sides: Any = alternative.replace(".", "-")
    test = scipy.stats.kstest(values, "uniform", alternative=sides, method="exact" if is_exact else "asymp")
    distance, p_value = float(test.statistic), float(test.pvalue)
    if alternative == "two.sided":
        name, claim = "D", "two-sided"
    else:
        name, side = ("D^+", "above") if alternative == "greater" else ("D^-", "below")
        claim = f"the CDF of x lies {side} the null hypothesis"
        p_value = p_value if is_exact else float(np.exp(-2 * rows * distance**2))
    method = f"{'Exact' if is_exact else 'Asymptotic'} one-sample Kolmogorov-Smirnov test"
    return HTest(
        method, "simulationOutput$scaledResiduals", distance, name, None, None, p_value, alternative=claim
    )


def _against_simulations(method: str, name: str, figures: Floats, alternative: Alternative) -> HTest:
    observed, simulated = figures[0], figures[1:]
    p_value = Tails(alternative).p_value(np.mean(simulated <= observed), np.mean(simulated >= observed))
    with np.errstate(all="ignore"):
        ratio = float(observed / simulated.mean())
    return HTest(method, "simulationOutput", ratio, name, None, None, p_value, alternative=alternative)


def testDispersion(
    simulationOutput: SimulatedResiduals | Fitted,
    alternative: Alternative = "two.sided",
    plot: Annotated[Literal[False], _NO_PLOT] = False,
) -> HTest:
    """The variance of the residuals over that in the simulations, as DHARMa's `testDispersion`.

    >>> from rglm import *
    >>> round(testDispersion(glm("breaks ~ wool + tension", data("warpbreaks"), poisson)).statistic, 3)
    4.449
    """
    if (found := _simulated(simulationOutput)).has_classes:
        raise RglmError(
            "testDispersion() is for numbers, and this response has classes. Use testUniformity()."
        )
    method = "DHARMa nonparametric dispersion test via sd of residuals fitted vs. simulated"
    return _against_simulations(method, "dispersion", found.spreads, alternative)


def testZeroInflation(
    simulationOutput: SimulatedResiduals | Fitted,
    alternative: Alternative = "two.sided",
    plot: Annotated[Literal[False], _NO_PLOT] = False,
) -> HTest:
    """The number of zeros over that in the simulations, as DHARMa's `testZeroInflation`.

    >>> from rglm import *
    >>> testZeroInflation(glm("art ~ ment", data("bioChemists"), poisson)).p_value
    0.0
    """
    if (found := _simulated(simulationOutput)).has_classes:
        raise RglmError("testZeroInflation() is for counts, and this response has classes.")
    method = (
        "DHARMa zero-inflation test via comparison to expected zeros with simulation under H0 = fitted model"
    )
    return _against_simulations(method, "ratioObsSim", found.zeros, alternative)


# A user's test module that imports these must not have them collected as its own tests.
for _each in (testUniformity, testDispersion, testZeroInflation):
    vars(_each)["__test__"] = False
