"""lme4's functions of a fit: the groups' effects and the terms' covariances, as it lists and prints them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd

from rglm.base.data_frames import frame_of
from rglm.contract.fitted import Fitted, refusal
from rglm.inference.coefficients.limits import as_names
from rglm.models.mixed.fit import SINGULAR, MixedFitted
from rglm.printing.frame_text import frame_grid
from rglm.printing.labelled import NamedMatrix, NamedVector, RFrame
from rglm.printing.layout import matrix_text, visible
from rglm.printing.markup import Element, Grid
from rglm.printing.numbers import format_numbers, mark_nan, round_half_even
from rglm.printing.options import digits_or
from rglm.printing.report import FrozenReport
from rglm.rlang.deparse import backtick
from rglm.support.arguments import Names, Positive, did_you_mean, match_arg
from rglm.support.arrays import Floats

Table = TypeVar("Table", bound=pd.DataFrame)


class _Tables(FrozenReport, Mapping[str, Table]):
    def __init__(self, tables: Mapping[str, Table]) -> None:
        self._tables = tables

    def __getitem__(self, name: str) -> Table:
        if name not in self._tables:
            raise KeyError(f"The groups are {', '.join(self)}, not {name!r}.{did_you_mean(str(name), self)}")
        return self._tables[name].copy()

    def __iter__(self) -> Iterator[str]:
        return iter(self._tables)

    def __len__(self) -> int:
        return len(self._tables)


class ByGroup(_Tables[RFrame]):
    """A table for each grouping factor, by its name: R's list of data frames."""

    def _closing(self) -> str:
        return 'attr(,"class")\n[1] "coef.mer"'

    def text(self) -> str:
        tables = [f"${backtick(name)}\n{table!r}\n" for name, table in self._tables.items()]
        return "\n".join([*tables, self._closing()])

    def blocks(self) -> list[Element]:
        return [block for name, table in self._tables.items() for block in (name, frame_grid(table))]


class RandomEffects(ByGroup):
    """The conditional modes. `condsd` has their conditional standard deviations, in tables of the same shape,
    and `postVar` each term's conditional covariance matrices, with the groups last."""

    def __init__(self, model: MixedFitted, names: Sequence[str], with_variances: bool) -> None:
        effects = model.predicted.effects
        super().__init__(_tables(model, names, [each.modes for each in effects]))
        spreads = [np.sqrt(np.maximum(np.einsum("iig->ig", each.covariances), 0)) for each in effects]
        self.condsd = _tables(model, names, spreads) if with_variances else {}
        self.postVar = {
            name: own.covariances.copy()
            for name, each, own in zip(term_names(model), model.varying, effects, strict=True)
            if with_variances and each.group in names
        }

    def _closing(self) -> str:
        names = " ".join(f"“{name}”" for name in self)
        return f"with conditional variances for {names}" if self.condsd else ""


def _tables(model: MixedFitted, names: Sequence[str], values: Sequence[Floats]) -> dict[str, RFrame]:
    """The terms of one factor side by side. `values` has for each term a row for each column."""
    tables = {}
    for name in names:
        own = [number for number, each in enumerate(model.varying) if each.group == name]
        columns = [column for number in own for column in model.varying[number].columns]
        tables[name] = RFrame(
            np.vstack([values[n] for n in own]).T, model.predicted.levels[name].names, columns
        )
    return tables


def group_counts(model: MixedFitted) -> dict[str, int]:
    return {each.group: each.n_groups for each in model.varying}


def term_names(model: MixedFitted) -> list[str]:
    """Each term's group, with a number where it is not the group's first term."""
    groups = [each.group for each in model.varying]
    return [f"{group}.{n}" if (n := groups[:at].count(group)) else group for at, group in enumerate(groups)]


def coefficients_by_group(model: MixedFitted) -> ByGroup:
    fixed, effects = fixef(model), RandomEffects(model, list(group_counts(model)), False)
    varying = dict.fromkeys(column for each in model.varying for column in each.columns)
    only_random = [name for name in varying if name not in fixed.index]
    names, common = [*only_random, *fixed.index], np.r_[np.zeros(len(only_random)), fixed]
    tables = {}
    for group, table in effects.items():
        values = np.tile(common, (len(table), 1))
        for name, column in table.items():
            values[:, names.index(name)] += column.to_numpy()
        tables[group] = RFrame(values, table.index, names)
    return ByGroup(tables)


@frame_of.register
def _long_effects(x: RandomEffects) -> pd.DataFrame:
    pieces = []
    for name, table in x.items():
        rows = {
            "grpvar": name,
            "term": table.columns.repeat(len(table)),
            "grp": np.tile(table.index, table.shape[1]),
            "condval": table.to_numpy().ravel("F"),
        }
        pieces.append(rows | ({"condsd": x.condsd[name].to_numpy().ravel("F")} if x.condsd else {}))
    return pd.concat(map(pd.DataFrame, pieces), ignore_index=True)


class Component(NamedTuple):
    """A variance, or with `var2` a covariance; `sdcor` is its standard deviation or correlation."""

    grp: str
    var1: str | None
    var2: str | None
    vcov: float
    sdcor: float


def correlations(covariance: Floats) -> Floats:
    spreads = np.sqrt(covariance.diagonal())
    with np.errstate(all="ignore"):
        return mark_nan(np.clip(covariance / spreads / spreads[:, None], -1, 1))


class VarianceComponents(_Tables[NamedMatrix]):
    """Each random term's covariance matrix, by the name of its group. `sc` is the residual's spread."""

    def __init__(self, model: MixedFitted) -> None:
        terms = zip(term_names(model), model.varying, model.estimate.term_covariances, strict=True)
        super().__init__({name: NamedMatrix(own, each.columns, each.columns) for name, each, own in terms})
        self.sc, self._has_residual = model.sigma(), model.family.is_linear

    def components(self) -> list[Component]:
        found = []
        for group, table in self._tables.items():
            names, matrix = list(table.columns), table.to_numpy()
            found += [
                Component(group, n, None, v, v**0.5) for n, v in zip(names, matrix.diagonal(), strict=True)
            ]
            scaled = correlations(matrix)
            pairs = combinations(range(len(names)), 2)
            found += [Component(group, names[i], names[j], matrix[i, j], scaled[i, j]) for i, j in pairs]
        return found + [Component("Residual", None, None, self.sc**2, self.sc)] * self._has_residual

    def grid(self, digits: int, with_variances: bool) -> Grid:
        own = [each for each in self.components() if each.var2 is None]
        columns = [
            ("Groups", [visible(c.grp) * (not n or c.grp != own[n - 1].grp) for n, c in enumerate(own)]),
            ("Name", [visible(each.var1 or "") for each in own]),
            *[("Variance", format_numbers([each.vcov for each in own], digits))] * with_variances,
            ("Std.Dev.", format_numbers([each.sdcor for each in own], digits)),
        ]
        places, rows = max(2, digits - 2), []
        for matrix in map(np.asarray, self._tables.values()):
            cells = format_numbers(round_half_even(correlations(matrix), places), nsmall=places)
            rows += [cells[row * len(matrix) :][:row] for row in range(len(matrix))]
        rows += [[]] * self._has_residual
        for j in range(max(map(len, rows))):
            columns.append(("" if j else "Corr", [row[j] if j < len(row) else "" for row in rows]))
        header, cells_by_column = zip(*columns, strict=True)
        return Grid(list(header), [list(row) for row in zip(*cells_by_column, strict=True)], (0, 1))

    def table_text(self, digits: int, with_variances: bool) -> str:
        header, rows, _ = self.grid(digits, with_variances)
        return matrix_text(list(zip(*rows, strict=True)), [""] * len(rows), header, right=False)

    def text(self) -> str:
        return self.table_text(digits_or(None, fewer=2), False)

    def blocks(self) -> list[Element]:
        return [self.grid(digits_or(None, fewer=2), False)]


@frame_of.register
def _long_components(x: VarianceComponents) -> pd.DataFrame:
    return pd.DataFrame(x.components())


def _mixed(model: object, verb: str) -> MixedFitted:
    if not isinstance(model, MixedFitted):
        raise refusal(model, verb, "random effects", "Fit it with lmer() or glmer().")
    return model


def fixef(object: Fitted, add_dropped: bool = False) -> NamedVector:
    """The fixed effects of a mixed model, as lme4's `fixef`. `add_dropped` gives NA for aliased ones.

    >>> from rglm import *
    >>> fixef(lmer("Reaction ~ Days + (1 | Subject)", data("sleepstudy")))
    (Intercept)        Days
      251.40510    10.46729
    """
    model = _mixed(object, "fixef")
    if add_dropped:
        return NamedVector(model.parameters.values, index=list(model.parameters.names))
    return NamedVector(model.estimate.coefficients.copy(), index=model.parameters.estimated_names)


def ranef(object: Fitted, condVar: bool = True, *, whichel: Names | None = None) -> RandomEffects:
    """Each group's most likely random effects, in a table for each grouping factor, as lme4's `ranef`.

    `whichel` chooses factors. `as_data_frame` gives them in one table with their conditional standard
    deviations, and `plot` draws them.

    >>> from rglm import *
    >>> ranef(lmer("Reaction ~ Days + (1 | Subject)", data("sleepstudy")))["Subject"][:2].round(2)
        (Intercept)
    308       40.78
    309      -77.85
    """
    model = _mixed(object, "ranef")
    names = list(group_counts(model))
    return RandomEffects(
        model, [match_arg(name, names, "whichel") for name in as_names(whichel)] or names, condVar
    )


def VarCorr(x: Fitted) -> VarianceComponents:
    """The standard deviations and correlations of the random effects, as lme4's `VarCorr`.

    `VarCorr(fit)["g"]` is a term's covariance matrix, and `as_data_frame` lists all the numbers.

    >>> from rglm import *
    >>> VarCorr(lmer("Reaction ~ Days + (1 | Subject)", data("sleepstudy")))
     Groups   Name        Std.Dev.
     Subject  (Intercept) 37.124
     Residual             30.991
    """
    return VarianceComponents(_mixed(x, "VarCorr"))


def isSingular(object: Fitted, tol: Positive = SINGULAR) -> bool:
    """Whether some random effect, or combination of them, has no variance, as lme4's `isSingular`.

    `tol` is a standard deviation, relative to the residual one, for predictors that are standardised.

    >>> from rglm import *
    >>> isSingular(lmer("Reaction ~ Days + (Days | Subject)", data("sleepstudy")))
    False
    """
    return bool(_mixed(object, "isSingular").estimate.least_spreads.min() < tol)


def ngrps(object: Fitted) -> NamedVector:
    """The number of groups of each grouping factor, as lme4's `ngrps`.

    >>> from rglm import *
    >>> ngrps(lmer("Reaction ~ Days + (1 | Subject)", data("sleepstudy")))
    Subject
         18
    """
    return NamedVector(group_counts(_mixed(object, "ngrps")))
