"""Estimated marginal means, and marginal trends."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from functools import partial
from math import prod
from typing import Any, Literal, NamedTuple, Unpack, cast, get_args

import numpy as np
import pandas as pd
import scipy

from rglm.contract.capabilities import HasPredictors
from rglm.contract.fitted import Fitted, require
from rglm.design.formula import Formula, as_formula
from rglm.inference.coefficients.covariance import ChosenCovariance, Vcov
from rglm.inference.coefficients.limits import as_names
from rglm.inference.effects.grid import designs_of
from rglm.inference.effects.scenarios import Scenarios
from rglm.inference.means.averaging import marginal_means
from rglm.inference.means.contrasts import Method, contrast
from rglm.inference.means.modes import Mode, first_predictor, modes_of
from rglm.inference.means.reference import Reduction, ReferenceGrid, Weighting, Weights, combinations
from rglm.inference.means.results import AnyMeans, Means, MeansList, means_of
from rglm.inference.means.scales import (
    LinkScale,
    Scale,
    Transformation,
    TwoScales,
    response_scale,
    scale_named,
)
from rglm.inference.means.state import AllChoices, LevelChoices, MeansState, known_names
from rglm.rlang.deparse import deparse
from rglm.rlang.nodes import Chain, names_in
from rglm.support.arguments import Names, match_arg
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError


class GridOptions(LevelChoices, total=False):
    data: Any
    cov_reduce: Reduction
    mode: str
    lin_pred: bool
    offset: float
    vcov: Vcov
    tran: Transformation
    regrid: Literal["response"]


class MeansOptions(GridOptions, total=False):
    at: Mapping[str, Any]
    weights: Weights


class Specs(NamedTuple):
    names: list[str]
    by: list[str]
    left: Any = None


def read_specs(specs: Names | Formula, by: Names | None) -> Specs:
    """Names, or a formula such as `pairwise ~ a | b`."""
    if not (isinstance(specs, Formula) or (isinstance(specs, str) and "~" in specs)):
        return Specs([name for name in as_names(specs) if name != "1"], as_names(by))
    formula = as_formula(specs)
    right = formula.right
    first, *others = right.operands if isinstance(right, Chain) and right.operators[0] == "|" else [right]
    groups = [name for node in others for name in names_in(node)]
    return Specs(as_names(names_in(first)), as_names([*groups, *as_names(by)]), formula.left)


def _resolved(specs: Specs, known: Sequence[str], varied: Sequence[str]) -> tuple[list[str], list[str]]:
    by = known_names(specs.by, known, "by")
    names = known_names(varied if specs.names == ["."] else specs.names, known, "specs")
    return [name for name in names if name not in by], by


def _averaged(state: MeansState, names: list[str], by: list[str]) -> MeansState:
    """The rows in the order of these columns, and averaged equally over the others."""
    kept, grid = [*names, *by], state.grid
    codes = [pd.factorize(grid[name])[0] for name in kept]
    cells = np.ravel_multi_index(codes, [at.max() + 1 for at in codes], order="F") if kept else 0 * grid.index
    _, first, groups = np.unique(cells, return_index=True, return_inverse=True)
    shares = np.ones(len(grid)) if state.shares is None else state.shares
    totals = np.bincount(groups, shares).astype(float)
    shares = np.where(totals[groups] > 0, shares, 1)  # a mean without cells stays without an estimate
    parts = shares / np.bincount(groups, shares)[groups]
    weights = scipy.sparse.csr_array((parts, (groups, np.arange(len(grid)))))
    over = [str(name) for name, column in grid.items() if name not in kept and column.nunique() > 1]
    labels = grid[kept].iloc[first].reset_index(drop=True) if kept else pd.DataFrame({"1": ["overall"]})
    return state._replace(
        grid=labels,
        estimates=state.estimates.combined(weights),
        averaged=(*state.averaged, *over),
        compared=tuple(name for name in state.compared if name in kept),
        pairs_within=None,
        shares=None if state.shares is None else totals,
        choices=state.choices | {"by": by},
    )


def _carried_back(mode: Mode, scale: Scale, eta: Floats, values: Floats) -> Floats:
    return scale.back(mode.value(eta, values))


def _mode(model: HasPredictors, options: MeansOptions) -> tuple[Mode, tuple[str, ...]]:
    """The chosen mode, on the scale of a transformed response; and a remark if that has no way back."""
    modes = modes_of(model)
    mode = modes[match_arg(options.get("mode", next(iter(modes))), list(modes), "mode")]
    if options.get("lin_pred") and not mode.is_linear:
        if mode.on_link is None:
            raise RglmError(
                "This mode has no linear predictor of its own. Leave out lin_pred, or choose another."
            )
        mode = mode.on_link
    response = scale_named(options["tran"]) if "tran" in options else response_scale(model)
    if isinstance(response, Scale):
        if (link := mode.scale) is not None:
            response = TwoScales(f"{response.name}[{link.name}]", "", link=link, response=response)
        mode = mode._replace(scale=response, response_name="response")
    if "regrid" in options and mode.scale is not None:
        # The model's own response has exact slopes, which differences lose as a chance nears 1.
        is_own = isinstance(mode.scale, LinkScale) and mode.value is first_predictor
        back = model.response if is_own else partial(_carried_back, mode, mode.scale)
        mode = mode._replace(value=back, is_linear=False, scale=None, name=mode.response_name)
    return mode, (f'Unknown transformation "{response}": no transformation done',) * isinstance(response, str)


def _is_in_interaction(model: HasPredictors, kept: Sequence[str]) -> bool:
    for design in designs_of(model):
        for term in design.terms.members:
            read = {name for n in term if (node := design.variables[n].expression) for name in names_in(node)}
            if kept and len(term) > 1 and read > set(kept):
                return True
    return False


def _nested_shares(grid: ReferenceGrid, kept: Sequence[str]) -> Floats:
    """For each combination of the kept columns, its weight in an equal average of nested factors."""
    cells = Weighting(grid, kept, "equal").cells(kept, ())
    return np.bincount(cells.groups, cells.weights, prod(grid.sizes(kept))).astype(float)


def _of_model(
    object: object, verb: str, specs: Specs | None, options: MeansOptions, trend: str | None = None
) -> MeansState:
    """Without `specs`, the whole reference grid."""
    model = require(object, HasPredictors, verb)
    mode, remarks = _mode(model, options)
    if not np.isfinite(options.get("offset", 0)):
        raise RglmError("offset must be a finite number, on the scale of the link.")
    at, reduce = options.get("at", {}), options.get("cov_reduce", True)
    grid = ReferenceGrid(model, verb, at, reduce, options.get("offset"), options.get("data"))
    if trend is not None:
        column, frame = grid.inputs.named(trend, "var"), grid.inputs.frame[:1]
        scenarios = (Scenarios(design, frame) for design, _ in grid.designs.values())
        if column.levels or not any(each.has_slope(trend) for each in scenarios):
            raise RglmError(f"The model has no slope in {trend}. Compare its levels with emmeans().")
        mode = mode._replace(name=f"{trend}.trend", scale=None)
    outcome = [mode.factor] * bool(mode.levels)
    known = [*grid.values, *outcome]
    varied = [name for name in known if name in outcome or len(grid.values[name]) > 1]
    names, by = (known, []) if specs is None else _resolved(specs, known, varied)
    kept = [name for name in (*names, *by) if name not in outcome]
    weights = options.get("weights", "equal")
    weighting = Weighting(grid, kept, weights)
    *places, levels = combinations([*grid.sizes(kept), len(mode.levels) or 1], len(model.parameters.values))
    labels = {name: grid.labels(name, at) for name, at in zip(kept, places, strict=True)}
    labels |= {name: pd.Categorical.from_codes(levels, pd.Index(mode.levels)) for name in outcome}
    if verb == "emmeans" and _is_in_interaction(model, [*names, *by]):
        print("NOTE: Results may be misleading due to involvement in interactions", file=sys.stderr)
    for name in (name for name in grid.values if name not in (*at, *varied, *kept)):
        for term in grid.terms_of_kind(name, "logical"):
            held = f"{name} = {grid.inputs[name].text(grid.values[name][0])}"
            print(f"NOTE: {term} is taken at {held}. To average over it, make it a column.", file=sys.stderr)
    for nest in weighting.nests:
        chain = " %in% ".join(reversed(list(nest.places)))
        print(f"NOTE: A nesting structure was detected in the fitted model:\n    {chain}", file=sys.stderr)
    state = MeansState(
        pd.DataFrame(labels, index=range(len(levels))),
        marginal_means(weighting, mode, trend),
        ChosenCovariance(model, options.get("vcov")),
        {},
        mode.name,
        mode.scale,
        mode.response_name,
        tuple(weighting.averaged),
        remarks=mode.remarks,
        df=mode.df,
        response_remarks=() if trend else remarks,
        shares=np.resize(_nested_shares(grid, kept), len(levels)) if weighting.nests else None,
    )
    return _averaged(state, names, by)


def _choices(options: Mapping[str, Any]) -> AllChoices:
    return cast(AllChoices, {key: options[key] for key in options if key in LevelChoices.__annotations__})


def _result(state: MeansState, title: str, left: Any, contr: Any, choices: AllChoices) -> AnyMeans:
    state = state.choosing({"infer": (True, False), "adjust": "none"})
    if left is not None:
        if contr is not None:
            raise RglmError("The contrasts are named twice: in specs, and by contr.")
        contr = match_arg(deparse(left), get_args(Method), "The left side of specs")
    if contr is None:
        return Means(state.choosing(choices))
    shared = {key: value for key, value in choices.items() if key in ("type", "level", "infer", "df")}
    means = Means(state.choosing(cast(AllChoices, shared)))
    return MeansList({title: means, "contrasts": contrast(means, contr, **choices)})


def emmeans(
    object: Fitted | AnyMeans,
    specs: Names | Formula,
    by: Names | None = None,
    *,
    contr: Method | Mapping[str, Any] | None = None,
    **options: Unpack[MeansOptions],
) -> AnyMeans:
    """Estimated marginal means of a model, as R's `emmeans`.

    `specs` has the variables to keep: names, or a formula such as "~ a | b". Other factors are averaged over
    by `weights` ("equal", "proportional", "outer", "cells", "flat", or numbers), and other numbers are held
    at their means, or as `at` says. "pairwise ~ a" gives `.emmeans` and `.contrasts`.

    `type="response"` undoes the link, and a transformation in the formula or named by `tran`;
    `regrid="response"` does so before averaging. `offset` replaces the model's. `vcov` is another
    covariance, as in `coeftest`. `mode` chooses what a model of several outcomes or parts gives.

    `data` has rows to take the means and frequencies from, in place of the fitted ones. A model that was
    loaded, or fitted on Dask, needs it unless `at` gives each number.

    >>> from rglm import *
    >>> emmeans(glm("breaks ~ wool + tension", data("warpbreaks"), poisson), "~ wool", type="response")
     wool rate    SE  df asymp.LCL asymp.UCL
     A    30.3 1.060 Inf      28.3      32.5
     B    24.7 0.955 Inf      22.9      26.6
    <BLANKLINE>
    Results are averaged over the levels of: tension
    Confidence level used: 0.95
    Intervals are back-transformed from the log scale
    """
    asked = read_specs(specs, by)
    if isinstance(object, Means | MeansList):
        if early := options.keys() - _choices(options).keys():
            raise RglmError(f"{min(early)}= needs the model itself: give it to emmeans(fit, ...).")
        state = means_of(object, "emmeans").state
        varied = [str(name) for name, column in state.grid.items() if column.nunique() > 1]
        state = _averaged(state, *_resolved(asked, list(state.grid.columns), varied))
        state = state._replace(name="emmean") if state.name == "prediction" else state
    else:
        state = _of_model(object, "emmeans", asked, options)
    return _result(state, "emmeans", asked.left, contr, _choices(options))


def emtrends(
    object: Fitted,
    specs: Names | Formula,
    var: str,
    *,
    by: Names | None = None,
    **options: Unpack[MeansOptions],
) -> AnyMeans:
    """The slopes of a model in the column `var`, as R's `emtrends`. The rest is as in `emmeans`.

    Slopes are those of the linear predictor; `regrid="response"` gives those of the response.

    >>> from rglm import *
    >>> emtrends(lm("len ~ supp * dose", data("ToothGrowth")), "~ supp", var="dose")
     supp dose.trend  SE df lower.CL upper.CL
     OJ         7.81 1.2 56     5.42     10.2
     VC        11.72 1.2 56     9.32     14.1
    <BLANKLINE>
    Confidence level used: 0.95
    """
    asked = read_specs(specs, by)
    state = _of_model(object, "emtrends", asked, options, var)
    return _result(state, "emtrends", asked.left, None, _choices(options))


def ref_grid(object: Fitted, at: Mapping[str, Any] | None = None, **options: Unpack[GridOptions]) -> Means:
    """A model's predictions on its whole reference grid, as emmeans' `ref_grid`.

    It takes the options of `emmeans`, and may stand for the model there.

    >>> from rglm import *
    >>> ref_grid(lm("len ~ supp + dose", data("ToothGrowth")))
     supp dose prediction    SE df
     OJ   1.17       20.7 0.773 57
     VC   1.17       17.0 0.773 57
    <BLANKLINE>
    """
    state = _of_model(object, "ref_grid", None, cast(MeansOptions, {"at": at or {}, **options}))
    name = "prediction" if state.name == "emmean" else state.name
    return Means(state._replace(name=name).choosing(_choices(options)))
