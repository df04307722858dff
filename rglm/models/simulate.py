"""R's `simulate`, for every kind of model that has a distribution."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import rglm.models.counts.draws  # these register the kinds' draws
import rglm.models.glm.draws
import rglm.models.multinom.draws  # noqa: F401
from rglm.base.random.stream import Seed
from rglm.contract.draws import seeded, simulator
from rglm.contract.fitted import Fitted
from rglm.printing.labelled import RFrame
from rglm.support.arguments import PositiveInt
from rglm.support.conditions import RglmError, warn

_MOST_VALUES = 2 * 10**8


def simulate(object: Fitted, nsim: PositiveInt = 1, seed: Seed | None = None, **options: Any) -> RFrame:
    """New responses from the fitted model, a column for each simulation, as R's `simulate`.

    Binomial, Poisson and gaussian draws are R's own under a seed. A response of several columns gives
    several under each name, so that `sims["sim_1"]` is a frame. A mixed model draws new effects for its
    groups, but for the terms in `re_form`; `re_form=None` keeps them all.

    >>> from rglm import *
    >>> simulate(glm("breaks ~ tension", data("warpbreaks"), poisson), 2, seed=1).shape
    (54, 2)
    """
    found, columns = simulator(object, "simulate", options), dict[Any, Any]()
    if nsim * len(found.weights) > _MOST_VALUES:
        raise RglmError(
            f"{nsim:,} simulations of {len(found.weights):,} rows are past the limit of {_MOST_VALUES:,} "
            "values. Lower nsim, or use simulateResiduals(), which does not keep them."
        )
    if found.ignores_weights:
        warn("simulate() draws one response for each row, whatever its weight.")
    with seeded(seed):
        for number in range(1, nsim + 1):
            name, drawn = f"sim_{number}", found.as_response(found.draw())
            is_matrix = isinstance(drawn, Mapping)
            columns |= {(name, part): drawn[part] for part in drawn} if is_matrix else {name: drawn}
    selection = object.observations.selection
    return RFrame(selection.pad(RFrame(columns, index=selection.index)))
