"""From a mixed model's rows and settings to its estimates and figures."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rglm.design.claims import RandomTerm, pull_bars
from rglm.design.design import Design
from rglm.model.observations import LocalObservations
from rglm.model.parts import part_columns
from rglm.models.mixed.groups import INTERCEPT, Membership, groups_of, key_of, label_of, part_of
from rglm.solver.families.family import Family
from rglm.solver.irls.control import Control
from rglm.solver.irls.solve import solve
from rglm.solver.linalg.aliasing import dependencies
from rglm.solver.mixed.fit import GroupEffects, MixedFit, fit_generalised, fit_linear
from rglm.solver.mixed.problem import Problem, TermColumns
from rglm.solver.rows.basis import Basis
from rglm.solver.rows.block import Outcome
from rglm.solver.rows.reduce import LocalRows, steady_blas
from rglm.support.arrays import Floats, Ints
from rglm.support.conditions import RglmError
from rglm.support.model_matrix import ModelMatrix, Plain

MAX_FIXED = 1000
MAX_FIXED_CELLS = 250_000_000
MAX_COVARIANCES = 300


class MixedSettings(NamedTuple):
    family: Family
    REML: bool = False
    nAGQ: int = 1
    estimates_theta: bool = False


class Varying(NamedTuple):
    """A random term as it was fitted."""

    term: RandomTerm
    columns: tuple[str, ...]
    n_groups: int

    @property
    def label(self) -> str:
        return label_of(self.term)

    @property
    def group(self) -> str:
        return self.term.group

    @property
    def n_parameters(self) -> int:
        return len(self.columns) * (len(self.columns) + 1) // 2


def varying_of(
    terms: list[RandomTerm], designs: Mapping[str, Design], sizes: Mapping[str, int]
) -> list[Varying]:
    """In lme4's order: as written if the numbers of groups never rise, and else from the most groups down."""
    if (np.diff([sizes[term.group] for term in terms]) > 0).any():
        terms = sorted(terms, key=lambda term: sizes[term.group])[::-1]
    columns = [designs[part].column_names if part else (INTERCEPT,) for part in map(part_of, terms)]
    return [Varying(term, own, sizes[term.group]) for term, own in zip(terms, columns, strict=True)]


class GroupedRows:
    """A model's rows, with their groups. The random terms are in lme4's order."""

    def __init__(self, observations: LocalObservations) -> None:
        self.observations, self.designs = observations, {"": observations.design, **observations.parts}
        terms = pull_bars(observations.specification.frame_terms.formula)[1]
        self.groups: dict[str, Membership] = {}
        for term in terms:
            if term.group not in self.groups:
                vectors = [observations.row_values[key_of(node)] for node in term.factors]
                self.groups[term.group] = groups_of(term.group, vectors)
        sizes = {name: len(groups.levels) for name, groups in self.groups.items()}
        self.varying = varying_of(terms, self.designs, sizes)
        self.places = dict(zip(self.designs, part_columns(self.designs.values()), strict=True))

    def outcome(self) -> Outcome:
        outcome = self.observations.rows.outcome()
        is_by_part = outcome.offset is not None and outcome.offset.ndim == 2
        return outcome._replace(offset=np.asarray(outcome.offset)[:, 0]) if is_by_part else outcome

    def columns(self, positions: Ints) -> Floats:
        """Of the one matrix that holds every part, with a row of the array for each column."""
        rows = self.observations.rows
        layout, columns, start = rows.layout, np.empty((len(positions), rows.n_rows)), 0
        raws = layout.raw(np.eye(layout.n_columns)[:, positions])
        with steady_blas(rows):
            for block in rows.blocks:
                own = columns[:, start : (start := start + len(block.outcome.y))]
                if block.factors:
                    own[:] = block.times(raws).T
                else:
                    np.matmul(raws.T, block.dense, out=own)
        return columns

    def effect_columns(self, varying: Varying) -> Floats:
        part = part_of(varying.term)
        return self.columns(self.places[part]) if part else np.ones((1, self.observations.n_rows))

    def estimable(self, among: Ints) -> Ints:
        """Those of the fixed part's columns that are not aliased."""
        rows, own = self.observations.rows, self.places[""][among]
        if len(own) > MAX_FIXED or len(own) * rows.n_rows > MAX_FIXED_CELLS:
            raise RglmError(
                f"The fixed part has {len(own):,} columns and {rows.n_rows:,} rows. The limits are "
                f"{MAX_FIXED:,} columns and {MAX_FIXED_CELLS:,} cells. Make a large factor a term (1 | g)."
            )
        return among[dependencies(rows, Basis(rows.layout, own)).kept] if len(own) else among

    def problem(self, kept: Ints, shift: Floats | None = None) -> Problem:
        """On the rows that have weight, and so on the groups that have such rows. `shift` is an offset."""
        outcome, fixed, terms = self.outcome(), self.columns(self.places[""][kept]), []
        if shift is not None:
            outcome = outcome._replace(offset=shift if outcome.offset is None else shift + outcome.offset)
        used = slice(None) if outcome.weights is None or outcome.weights.all() else outcome.weights > 0
        for each in self.varying:
            codes, count = self.groups[each.group].codes[used], each.n_groups
            if not isinstance(used, slice):
                present, codes = np.unique(codes, return_inverse=True)
                count = len(present)
            columns = self.effect_columns(each)[:, used]
            terms.append(TermColumns(each.label, each.group, codes, count, columns))
        with steady_blas(self.observations.rows):
            return Problem(fixed[:, used], outcome.take(used), terms)

    def for_all_groups(self, fit: MixedFit) -> list[GroupEffects]:
        """A group whose rows all lack weight is as one never seen."""
        found, of_terms = [], fit.estimate.term_covariances
        for each, own, covariance in zip(self.varying, fit.effects, of_terms, strict=True):
            if own.modes.shape[1] < each.n_groups:
                present = np.unique(self.groups[each.group].codes[self.outcome().prior_weights() > 0])
                modes = np.zeros((len(covariance), each.n_groups))
                covariances = np.repeat(covariance[:, :, None], each.n_groups, axis=2)
                modes[:, present], covariances[:, :, present] = own.modes, own.covariances
                own = GroupEffects(modes, covariances)
            found.append(own)
        return found


def check_terms(varying: Sequence[Varying], n_rows: int, settings: MixedSettings) -> None:
    """Refuse random terms that the rows cannot estimate."""
    for each in varying:
        count = each.n_groups * len(each.columns)
        if each.n_groups < 2:
            raise RglmError(
                f"{each.label} needs 2 or more groups, and in these rows {each.group} has one. Leave it out."
            )
        # A linear model's residuals are one effect for each row already.
        if count + settings.family.is_linear > n_rows:
            way_out = (
                "Drop a slope" if len(each.columns) > 1 else "Leave it out, or group by something coarser"
            )
            raise RglmError(
                f"{each.label} has {count:,} random effects for {n_rows:,} rows, too many for its variance "
                f"to be estimated. {way_out}."
            )
    if (count := sum(each.n_parameters for each in varying)) > MAX_COVARIANCES:
        widest = max(varying, key=lambda each: each.n_parameters)
        raise RglmError(
            f"The random terms have {count:,} variances and covariances. The limit is {MAX_COVARIANCES}; "
            f"{widest.label} has {len(widest.columns)} columns. For a factor f, use (1 | g) + (1 | g:f)."
        )
    if settings.nAGQ > 1 and (len(varying) > 1 or len(varying[0].columns) > 1):
        raise RglmError(
            "nAGQ above 1 needs a single random effect, such as (1 | g), but the model has "
            f"{' + '.join(each.label for each in varying)}. Leave nAGQ out."
        )


def fitted(problem: Problem, settings: MixedSettings) -> MixedFit:
    if settings.family.is_linear:
        return fit_linear(problem, settings.REML)
    return fit_generalised(problem, settings.family, settings.nAGQ, settings.estimates_theta)


def separated(rows: GroupedRows, kept: Ints, family: Family) -> Floats:
    """Which way each coefficient runs off. Random effects neither cause that nor prevent it."""
    columns, intercept = rows.columns(rows.places[""][kept]), rows.designs[""].terms.intercept
    plain = tuple(Plain(*pair) for pair in enumerate(columns))[int(intercept) :]
    alone = LocalRows(ModelMatrix(columns.shape[1], len(columns), intercept, plain, ()), rows.outcome())
    infinite = solve(alone, family, Basis(alone.layout, np.arange(len(kept))), Control()).infinite
    return np.zeros(len(kept)) if infinite is None else infinite
