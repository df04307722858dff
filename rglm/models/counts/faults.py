"""The counts that a two-part model refuses, and how else than by separation it can have no maximum."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from rglm.contract.capabilities import NO_TERM
from rglm.design.design import Response
from rglm.model.maximum_likelihood import MaximumLikelihood
from rglm.model.response import ResponseCoding
from rglm.models.counts.densities import Dist
from rglm.printing.numbers import as_character
from rglm.solver.rows.block import Block, Outcome
from rglm.support.arrays import Bools, Floats
from rglm.support.conditions import RglmError


def _check(response: Response) -> None:
    if response.kind not in ("numeric", "logical"):
        kind = "text" if response.kind == "text" else f"a {response.kind}"
        raise RglmError(f"The response must be one column of counts, but {response.name} is {kind}.")


def _outcome(response: Response, weights: Floats | None, offset: Floats | None) -> Outcome:
    counts = np.rint(response.values)
    is_wrong = (abs(counts - response.values) > 1e-7) | (counts < 0)
    if is_wrong.any():
        raise RglmError(
            f"{response.name} must hold counts (0, 1, 2, ...), but it has "
            f"{as_character(response.values[is_wrong][0])}. For a rate, model the count and add "
            "offset(log(exposure)); for amounts with exact zeros, use the tweedie family."
        )
    return Outcome(counts, weights, offset)


COUNTS = ResponseCoding(_check, _outcome)


class Tally(NamedTuple):
    """Sums with the prior weights, but for `n_used`, which counts the rows whose weight is not zero."""

    n_used: int
    zeros: float
    positives: float
    above_one: float
    total: float
    exposure: float
    """Of the positive rows."""
    zero_offset: float

    @classmethod
    def of(cls, block: Block) -> Tally:
        y, weights, offset = block.outcome.y, block.outcome.prior_weights(), block.outcome.offset
        is_positive = y > 0
        exposure = is_positive if offset is None else is_positive * np.exp(np.minimum(offset[:, 0], 600))
        sums = [float(weights.dot(values)) for values in (~is_positive, is_positive, y > 1, y, exposure)]
        return cls(int(np.count_nonzero(weights)), *sums, 0 if offset is None else weights.dot(offset[:, 1]))  # type: ignore[call-arg]

    def check(self, name: str, function: str) -> None:
        if not self.n_used:
            raise RglmError("Every row has a weight of zero, so there is nothing to fit.")
        if not self.zeros:
            raise RglmError(
                f"{name} has no zeros, so the zero part of {function}() has nothing to estimate. "
                "Use glm() with the poisson family, or glm_nb()."
            )
        if not self.positives:
            raise RglmError(f"{name} is always zero, so there is nothing to estimate.")
        if function == "hurdle" and not self.above_one:
            raise RglmError(
                f"{name} is never above 1, so the count part of hurdle() has nothing to estimate. "
                "Use glm() with the binomial family."
            )


def limits_reached(fit: MaximumLikelihood[Any], dist: Dist, has_extra_zeros: bool) -> tuple[list[str], Bools]:
    """The faults, and the infinite parameters that they do not explain."""
    parameters, limits, found = fit.parameters, fit.estimate.infinite, []
    parts, is_unexplained = np.array(parameters.parts), limits != 0
    if not has_extra_zeros:
        plain = "glm_nb()" if dist != "poisson" else "glm() with the poisson family"
        found.append(
            "There is no excess of zeros: the count part alone explains them, so the chance of an extra "
            f"zero runs to 0 in every row. The zero part's coefficients mean nothing. Use {plain}."
        )
        is_unexplained &= parts != "zero"
    for at in np.flatnonzero((parameters.terms == NO_TERM) & (limits != 0)):
        found.append(_theta_fault(parts[at], parameters.values[at], limits[at]))
        is_unexplained[at] = False
        if not limits[at] > 0:  # the intercept runs with it
            is_unexplained &= (parts != parts[at]) | (parameters.terms != 0)
    return found, is_unexplained


def _theta_fault(part: str, value: float, limit: float) -> str:
    argument = "dist" if part == "count" else "zero_dist"
    if limit > 0 or (np.isnan(limit) and value > 10):
        return (
            f"Theta of the {part} part is infinite: the counts vary no more than Poisson counts. Its value "
            f'and standard error mean nothing. Use {argument}="poisson".'
        )
    cause = "runs to zero" if limit < 0 else "is not determined by these data"
    return (
        f"Theta of the {part} part {cause}, so neither it nor that part's intercept has an estimate, though "
        f'the fitted means are usable. Use {argument}="geometric" or "poisson".'
    )
