"""Predictions, residuals and new responses, with the effects of all the random terms or of some."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from rglm.base.random.variates import rnorm
from rglm.contract.draws import Simulator, simulator_of
from rglm.design.claims import RandomTerm, pull_bars
from rglm.design.formula import Formula, as_formula
from rglm.design.replay import Replay, input_kinds
from rglm.model.model import local_observations
from rglm.model.parts import part_columns
from rglm.models.glm.draws import family_simulator
from rglm.models.glm.linked_mean import family_residuals
from rglm.models.mixed.fit import MixedFitted
from rglm.models.mixed.groups import identity_of, label_of, part_of, plain_factor
from rglm.printing.row_matrix import RowVector
from rglm.rlang.coercion import as_text
from rglm.rlang.evaluate import Evaluator, about
from rglm.rlang.nodes import Name, Node, names_in
from rglm.rlang.table import DataColumns, as_table, is_partitioned
from rglm.rlang.vector import Vector, some
from rglm.support.arrays import Floats, Ints
from rglm.support.conditions import RglmError
from rglm.support.model_matrix import ModelMatrix

RandomForm: TypeAlias = str | Formula | float | None
"""R's `re.form`. NaN stands for its NA."""


def chosen_terms(model: MixedFitted, re_form: RandomForm) -> list[int]:
    if re_form is None:
        return list(range(len(model.varying)))
    if re_form != re_form or re_form == "NA":
        return []
    if not isinstance(re_form, str | Formula):
        raise RglmError(
            f're_form is None for all random terms, "~0" for none, or a formula; not {re_form!r}.'
        )
    fixed, terms = pull_bars(as_formula(re_form))
    known = [identity_of(each.term) for each in model.varying]
    strays = [label_of(term) for term in terms if identity_of(term) not in known] + list(
        names_in(fixed.right)
    )
    if strays:
        own = ", ".join(each.label for each in model.varying)
        raise RglmError(f"re_form has {strays[0]}, which is not one of the model's random terms: {own}.")
    return [number for number, each in enumerate(known) if each in map(identity_of, terms)]


def fixed_predictor(model: MixedFitted) -> Floats:
    """Of the fitted rows, with the offset."""
    rows, offset = model.rows.observations.rows, model.rows.outcome().offset
    coefficients = np.zeros(rows.layout.n_columns)
    coefficients[model.rows.places[""]] = model.parameters.values
    raw = rows.layout.raw(coefficients)
    return rows.collect(lambda block: block.times(raw)) + (0 if offset is None else offset)


def random_predictor(model: MixedFitted, term: int, effects: Floats) -> Floats:
    """What a term adds to each fitted row, from effects with a row for each of its columns."""
    varying = model.varying[term]
    by_row = effects[:, model.rows.groups[varying.group].codes]
    return np.asarray((model.rows.effect_columns(varying) * by_row).sum(axis=0))


def linear_predictor(model: MixedFitted, terms: Sequence[int] | None = None, fixed: bool = True) -> Floats:
    eta = fixed_predictor(model) if fixed else np.zeros(model.observations.n_rows)
    for number in range(len(model.varying)) if terms is None else terms:
        eta += random_predictor(model, number, model.predicted.effects[number].modes)
    return eta


def residuals(model: MixedFitted, kind: str) -> Floats:
    return family_residuals(model.family, kind, model.rows.outcome(), linear_predictor(model), False)


def _group_values(model: MixedFitted, table: DataColumns, node: Node) -> Vector:
    if isinstance(node, Name) and node.name not in table:
        raise RglmError(
            f"newdata has no column '{node.name}', which says whose random effects to add. Give it, or "
            're_form="~0" to predict for a typical group.'
        )
    frozen: Node | None = node
    kinds: dict[str, str] = {}
    if not isinstance(node, Name):  # such as cut(x, 5), which must keep the breaks that it had
        specification = model.observations.specification
        evaluator = Evaluator(specification.table, specification.variables)
        frozen, kinds = evaluator.evaluate(node).node, input_kinds(evaluator)
    with about(node), np.errstate(all="ignore"):
        if frozen is None:
            raise RglmError("newdata cannot supply this group. Make it a column of the data, and fit again.")
        return Replay(table, kinds, True).evaluate(frozen).vector


def _new_codes(
    model: MixedFitted, term: RandomTerm, table: DataColumns, allow_new: bool
) -> tuple[Ints, Floats]:
    """Each new row's group or -1; and NaN for a row that gets no prediction, since its group is missing."""
    levels = model.predicted.levels[term.group]
    vectors = [_group_values(model, table, plain_factor(node)) for node in term.factors]
    codes, is_missing = levels.find(vectors), np.any([vector.missing() for vector in vectors], axis=0)
    if allow_new:
        return codes, np.zeros(len(codes))
    if len(new := np.flatnonzero((codes < 0) & ~is_missing)[:1000]):
        texts = [as_text(vector.take(new)) for vector in vectors]
        names = [":".join(text.labels[text.data[row]] for text in texts) for row in range(len(new))]
        raise RglmError(
            f"newdata has new levels of {term.group}: {some(list(dict.fromkeys(names)))}. With "
            "allow_new_levels=True their random effects are taken as zero."
        )
    return codes, np.where(is_missing, np.nan, 0)


def _warn_if_arbitrary(model: MixedFitted, matrix: ModelMatrix) -> None:
    if (found := model.estimability()) is not None:
        own, *others = part_columns(model.designs.values())
        # Only the dependencies that lie within the fixed part count.
        outside = np.setdiff1d(np.concatenate([own, *others]), own)
        directions = found.null_space[np.ix_(own, abs(found.null_space[outside]).sum(axis=0) < 1e-3)]
        found.warn_of(np.any([abs(matrix.times(each)) > 1 for each in directions.T], axis=0))


def on_new_rows(
    model: MixedFitted, newdata: Any, terms: Sequence[int], fixed: bool, allow_new: bool
) -> pd.Series[float]:
    """The linear predictor."""
    if is_partitioned(newdata):
        raise RglmError(
            "A mixed model predicts for rows in memory, not a Dask frame. Pass newdata.compute()."
        )
    table = as_table(newdata, "newdata", copy=False)
    eta: Any = 0
    if fixed:
        new = model.design.apply(newdata)
        _warn_if_arbitrary(model, new.matrix)
        products = new.matrix.times(np.nan_to_num(model.parameters.values))
        eta = new.spread(products if new.offset is None else products + new.offset)
    for number in terms:
        term = model.varying[number].term
        codes, gaps = _new_codes(model, term, table, allow_new)
        effects = np.where(codes < 0, 0, model.predicted.effects[number].modes[:, codes]).T
        if part := part_of(term):
            new = model.designs[part].apply(newdata)
            effects *= new.spread(new.matrix.to_array())
        eta = eta + effects.sum(axis=1) + gaps
    return RowVector(np.asarray(eta, dtype=float), table.index)


def fixed_errors(model: MixedFitted, newdata: Any) -> Floats:
    """The standard errors of the fixed part of the linear predictor."""
    kept = model.facts.estimated
    if newdata is None:
        columns = model.rows.columns(model.rows.places[""][kept]).T
    else:
        new = model.design.apply(newdata)
        columns = new.spread(new.matrix.to_array()[:, kept])
    return np.sqrt(model.variances_of(columns))


@simulator_of.register
def _simulator(model: MixedFitted, verb: str, *, re_form: RandomForm = "~0") -> Simulator:
    """The groups get new effects, but for the terms that `re_form` names."""
    rows, kept, roots = local_observations(model, verb), chosen_terms(model, re_form), {}
    eta = linear_predictor(model, kept)
    for term, covariance in enumerate(model.estimate.term_covariances):
        if term not in kept:  # a singular fit has no Cholesky factor
            variances, directions = np.linalg.eigh(covariance)
            roots[term] = directions * np.sqrt(np.maximum(variances, 0))

    def means() -> Floats:
        moved = eta.copy()
        for term, root in roots.items():
            scores = rnorm(model.predicted.effects[term].modes.size).reshape(-1, len(root))
            moved += random_predictor(model, term, root @ scores.T)
        return np.asarray(model.family.linkinv(moved))

    return family_simulator(model.family, model.sigma() ** 2, rows, model.family.linkinv(eta), means, verb)
