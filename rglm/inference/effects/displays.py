"""Fox's effect displays: the fitted mean along a term, with the other columns averaged."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import reduce
from math import prod
from typing import Any, TypedDict, Unpack

import numpy as np
import pandas as pd
import scipy

from rglm.contract.capabilities import HasPredictors
from rglm.contract.fitted import Fitted, require
from rglm.design.design import Design
from rglm.inference.coefficients.covariance import Vcov
from rglm.inference.coefficients.limits import as_names
from rglm.inference.effects.bands import Band, Bands, MeanCurves, as_levels
from rglm.inference.effects.display_tables import TermEffect, TermEffects
from rglm.inference.effects.grid import Input, Inputs, check_inputs, crossing, fitted_offset
from rglm.inference.effects.scenarios import ChangedRows, Scenarios
from rglm.printing.numbers import signif
from rglm.rlang.coding import Contrast, coding_matrix
from rglm.rlang.nodes import names_in
from rglm.rlang.syntax import parse_expression
from rglm.support.arguments import Level, Names
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError
from rglm.support.model_matrix import ModelMatrix, Plain

_CURVE_POINTS, _MOST_CURVES = 101, 200
XLevels = int | Mapping[str, Any] | None


class EffectOptions(TypedDict, total=False):
    xlevels: XLevels
    confidence_level: Level
    given_values: Mapping[str, Any] | None
    offset: float | None


def _round_values(column: Input, count: int) -> Floats:
    """Equal steps over the column's range, with the fewest digits that tell them apart."""
    if not count >= 2:
        raise RglmError(f"xlevels needs at least 2 values of {column.name}. For one, give a list of it.")
    steps = np.linspace(column.distinct[0], column.distinct[-1], crossing([count]).shape[1])
    rounded = (signif(steps, digits) for digits in range(1, 16) if column.vector.kind == "numeric")
    return next((each for each in rounded if len(np.unique(each)) == count), np.unique(steps))


def _crossed(first: Floats, second: Floats) -> Floats:
    """The columns of an interaction, in which the first's vary fastest."""
    return (second[:, :, None] * first[:, None, :]).reshape(len(first), -1)


class _Displays:
    """A model with the values at which its columns are held."""

    def __init__(self, model: Fitted, verb: str, vcov: Vcov, options: EffectOptions) -> None:
        self.model = model = require(model, HasPredictors, verb)
        self.bands = Bands(model, vcov, options.get("confidence_level", 0.95))
        self.inputs = Inputs(model, verb)
        if not isinstance(xlevels := options.get("xlevels"), Mapping):
            xlevels = dict.fromkeys(self.inputs, 5 if xlevels is None else xlevels)
        self.xlevels = xlevels
        check_inputs(self.xlevels, list(self.inputs), "xlevels")
        self.given = self.inputs.single_values(options.get("given_values") or {}, "given_values")
        self.fitted = {design: Scenarios(design, self.inputs.frame) for design in self.inputs.designs}
        offsets = {design: fitted_offset(model, design) for design in self.fitted}
        self.weights = self.inputs.weights if model.is_survey else None
        self.offsets = {
            design: 0.0 if own is None else float(np.average(own[self.inputs.used], weights=self.weights))
            for design, own in offsets.items()
        }
        if (offset := options.get("offset")) is not None:
            if offsets.get(model.design) is None:
                raise RglmError("offset= sets the model's offset, and this model has none.")
            self.offsets[model.design] = offset

    def terms(self) -> list[list[str]]:
        """The columns of each term that is within no other."""
        found: dict[frozenset[str], list[str]] = {}
        for design, scenarios in self.fitted.items():
            for members in design.terms.members:
                names = as_names(name for n in members for name in names_in(scenarios.expressions[n]))
                found.setdefault(frozenset(names), names)
        return [names for own, names in found.items() if not any(own < other for other in found)]

    def _rows(self, design: Design, grid: pd.DataFrame, fixed: set[str]) -> ChangedRows:
        """A factor that reads none of the `fixed` columns has each level in its observed share."""
        fitted, vectors, count = self.fitted[design], Scenarios(design, grid, lenient=True).vectors, len(grid)

        def columns_of(number: int, levels: int, contrast: Contrast | None) -> Floats:
            values = vectors[number].data
            if not levels:
                return values.reshape(count, -1)
            coding = scipy.sparse.csr_array(coding_matrix(contrast, levels))
            if fixed.isdisjoint(names_in(fitted.expressions[number])):
                sizes = np.bincount(fitted.vectors[number].data, self.weights, levels)
                return np.tile(sizes @ coding / sizes.sum(), (count, 1))
            return np.where(values[:, None] < 0, np.nan, coding[values].toarray())

        first = design.terms.intercept
        terms = [
            [columns_of(each.number, each.levels, each.contrast) for each in parts]
            for parts in design.columns.parts
        ]
        matrix = np.hstack([np.ones((count, int(first))), *(reduce(_crossed, parts) for parts in terms)])
        is_defined = np.isfinite(matrix).all(axis=1)
        plain = tuple(Plain(*column) for column in enumerate(np.where(is_defined, matrix.T, 0)))
        offset = np.where(is_defined, self.offsets[design], np.nan)
        return ChangedRows(ModelMatrix(count, len(plain), first, plain[first:], ()), offset)

    def _band(self, focal: dict[str, Floats]) -> tuple[pd.DataFrame, Band]:
        """The first column varies fastest."""
        held = {
            name: self.given.get(name, each.commonest() if each.levels else each.mean(self.weights))
            for name, each in self.inputs.items()
            if name not in focal
        }
        grid = self.inputs.grid(held | dict(reversed(focal.items())))
        with np.errstate(all="ignore"):
            rows = {design: self._rows(design, grid, {*focal, *self.given}) for design in self.fitted}
        return grid[list(focal)], self.bands.of([rows[each.design] for each in self.model.predictors])

    def _values(self, column: Input) -> Floats:
        given = self.xlevels.get(column.name, 5)
        if not isinstance(given, int | np.integer):
            return column.chosen(given, "xlevels")
        return column.distinct if column.levels else _round_values(column, int(given))

    def _curves(self, focal: dict[str, Floats]) -> MeanCurves:
        """Along the first number, finely; or else along the factor with the most levels."""
        inputs = self.inputs
        is_listed = {name: not isinstance(self.xlevels.get(name, 5), int | np.integer) for name in focal}
        discrete = [
            n
            for n in focal
            if len(focal[n]) == 1 or inputs[n].levels or (inputs[n].is_discrete and not is_listed[n])
        ]
        values = focal | {name: inputs[name].distinct for name in discrete if not is_listed[name]}
        x = next((name for name in values if name not in discrete), max(values, key=lambda n: len(values[n])))
        others = {name: each for name, each in values.items() if name != x}
        if x not in discrete and prod(map(len, others.values())) <= _MOST_CURVES:
            ends = values[x] if is_listed[x] else inputs[x].distinct
            values[x] = np.linspace(ends.min(), ends.max(), _CURVE_POINTS)
        keys, band = self._band({x: values[x]} | others)
        keys = keys.assign(**{name: as_levels(keys[name]) for name in discrete})
        has_rest = any(name not in focal and name not in self.given for name in inputs)
        given = inputs.statement({name: value for name, value in self.given.items() if name not in focal})
        statement = f"{given} {'Other predictors are averaged.' * has_rest}".strip()
        return self.bands.curves(keys, band, statement)

    def effect(self, names: Sequence[str]) -> TermEffect:
        if not names:
            raise RglmError("An effect needs at least one predictor.")
        check_inputs(names, as_names(name for term in self.terms() for name in term), "An effect")
        focal = {name: self._values(self.inputs[name]) for name in names}
        axes = [pd.Index(map(self.inputs[name].text, values), name=name) for name, values in focal.items()]
        self.bands.estimable.found_any = False
        keys, band = self._band(focal)
        offset = self.offsets.get(self.model.design, 0)
        return TermEffect(keys, axes, band, self.bands, offset, self._curves(focal))


def Effect(
    focal_predictors: Names,
    mod: Fitted,
    *,
    xlevels: XLevels = None,
    vcov: Vcov = None,
    confidence_level: Level = 0.95,
    given_values: Mapping[str, Any] | None = None,
    offset: float | None = None,
) -> TermEffect:
    """The fitted mean over the values of some columns, as `Effect` of R's package effects.

    Other numbers are held at their means, other factors have their levels in the observed shares, and the
    offset is its mean; in a survey these are weighted. `given_values` and `offset` set them instead.
    `xlevels` says at how many round values a number is shown (5), or is a dict of such counts or of lists of
    values. `vcov` is as in `coeftest`.

    >>> from rglm import *
    >>> fit = glm("low ~ lwt + smoke", data("birthwt"))
    >>> as_data_frame(Effect("lwt", fit, xlevels={"lwt": [100, 150]}))[["lwt", "fit"]]
         lwt       fit
    0  100.0  0.390432
    1  150.0  0.247552
    """
    options = EffectOptions(
        xlevels=xlevels, confidence_level=confidence_level, given_values=given_values, offset=offset
    )
    return _Displays(mod, "Effect", vcov, options).effect(as_names(focal_predictors))


def effect(term: str, mod: Fitted, vcov: Vcov = None, **options: Unpack[EffectOptions]) -> TermEffect:
    """The fitted mean along a term such as "race:smoke", as `effect` of R's package effects. See `Effect`.

    >>> from rglm import *
    >>> effect("factor(cyl)", lm("mpg ~ factor(cyl) + wt", data("mtcars"))).to_frame().round(1)
      cyl  fit  se lower upper
    0   4 23.7 1.0  21.5  25.8
    1   6 19.4 1.0  17.4  21.4
    2   8 17.6 0.9  15.8  19.5
    """
    displays = _Displays(mod, "effect", vcov, options)
    return displays.effect([term] if term in displays.inputs else as_names(names_in(parse_expression(term))))


def allEffects(mod: Fitted, *, vcov: Vcov = None, **options: Unpack[EffectOptions]) -> TermEffects:
    """The effect of each term that is within no other, as `allEffects` of R's package effects. See `Effect`.

    >>> from rglm import *
    >>> list(allEffects(glm("low ~ lwt + smoke * ui", data("birthwt"))))
    ['lwt', 'smoke:ui']
    """
    displays = _Displays(mod, "allEffects", vcov, options)
    if not (terms := displays.terms()):
        raise RglmError("The model has no predictor, so it has no effects.")
    return TermEffects(str(mod.formula), {":".join(names): displays.effect(names) for names in terms})
