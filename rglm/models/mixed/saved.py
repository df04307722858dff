"""A mixed model as plain data. The groups' names and effects are there only if they were asked for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from rglm.design.claims import pull_bars
from rglm.design.design import Design
from rglm.design.formula import Formula, as_formula
from rglm.model.parts import width_of
from rglm.models.glm.saved_family import SavedFamily
from rglm.models.mixed.fit import MixedFacts, MixedFitted, Predicted
from rglm.models.mixed.fitting import MixedSettings, Varying, varying_of
from rglm.models.mixed.groups import Levels, label_of, plain_factor
from rglm.rlang.nodes import Name
from rglm.solver.mixed.fit import GroupEffects, MixedEstimate
from rglm.storage.design import require
from rglm.storage.schema import Count, State, picked, require_shape
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError


class _SavedLevels(Struct):
    labels: list[tuple[str, ...]]
    table: list[list[Count]]


class MixedState(State):
    formula: str
    parts: dict[str, Design]
    family: SavedFamily
    REML: bool
    nAGQ: Count
    n_groups: dict[str, Count]
    estimate: MixedEstimate
    estimated: list[Count]
    n_rows: Count
    deviance: float
    infinite: Floats
    null_space: Floats
    is_constant_within: list[bool]
    levels: dict[str, _SavedLevels] | None
    effects: list[GroupEffects] | None

    def parsed(self) -> Formula:
        return as_formula(self.formula).within()

    def settings(self, function: str) -> MixedSettings:
        family = self.family.restore()
        require(family.is_linear == (function == "lmer") >= self.REML, "family")
        return MixedSettings(family, self.REML, self.nAGQ, function == "glmer.nb")

    def checked(self, designs: Mapping[str, Design]) -> tuple[list[Varying], MixedEstimate, MixedFacts]:
        terms, saved, rank = pull_bars(self.parsed())[1], self.estimate, len(self.estimated)
        varying, width = varying_of(terms, designs, self.n_groups), len(self.design.column_names)
        require(terms and len(self.is_constant_within) == len(terms), "formula")
        require(self.estimated == sorted(set(self.estimated) & set(range(width))), "estimated")
        require(self.null_space.shape[:-1] == (width_of(designs.values()),), "null_space")
        require(saved.covariance_slopes.shape[1:] == (rank, rank), "covariance_slopes")
        require(self.n_rows and np.isfinite(saved.coefficients).all(), "estimate")
        require_shape((width,), infinite=self.infinite)
        require_shape((rank,), coefficients=saved.coefficients)
        require_shape((rank, rank), covariance=saved.covariance)
        require_shape((len(terms),), least_spreads=saved.least_spreads, flatness=saved.flatness)
        for each, matrix in zip(varying, saved.term_covariances, strict=True):
            require(
                matrix.shape == (len(each.columns),) * 2 and matrix.diagonal().min() >= 0, "term_covariances"
            )
        return varying, saved, picked(MixedFacts, self)

    def predicted(self, varying: Sequence[Varying]) -> Predicted | None:
        if self.levels is None or self.effects is None:
            return None
        levels = {
            name: Levels(own.labels, np.array(own.table, dtype=np.intp)) for name, own in self.levels.items()
        }
        for each, effects in zip(varying, self.effects, strict=True):
            own, width = levels[each.group], len(each.columns)
            require(own.table.shape == (len(each.term.factors), each.n_groups), "levels")
            require(len(own.names) == np.unique(own.table, axis=1).shape[1], "levels")
            require_shape((width, each.n_groups), modes=effects.modes)
            require_shape((width, width, each.n_groups), covariances=effects.covariances)
        return Predicted(levels, self.effects)


def state_of(model: MixedFitted, with_effects: bool) -> MixedState:
    for each in model.varying:
        # The formula is written to the file, and `id %in% c(...)` would list people there.
        if not all(isinstance(plain_factor(node), Name) for node in each.term.factors):
            raise RglmError(
                f"This model cannot be saved: the group of {label_of(each.term)} is an expression. "
                "Make it a column of the data, and fit again with that."
            )
    levels, effects = model.predicted if with_effects else (None, None)
    return picked(
        MixedState,
        model.facts,
        model.settings,
        arguments=dict(model.call.arguments),
        design=model.design,
        formula=model.formula.source,
        parts={name: design for name, design in model.designs.items() if name},
        family=SavedFamily.of(model.family),
        n_groups={each.group: each.n_groups for each in model.varying},
        estimate=replace(model.estimate, roots=[]),
        levels=levels
        and {name: _SavedLevels(list(own.labels), own.table.tolist()) for name, own in levels.items()},
        effects=effects,
    )
