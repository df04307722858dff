"""Contrasts of marginal means: the named families, your own, and contrasts of contrasts."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from functools import reduce
from math import comb, gcd, lcm
from typing import Any, Literal, NamedTuple, TypeAlias, Unpack, cast, get_args

import numpy as np
import pandas as pd
import scipy

from rglm.base.vectors import as_numbers
from rglm.inference.coefficients.limits import as_names
from rglm.inference.effects.grid import crossing
from rglm.inference.means.reference import combinations
from rglm.inference.means.results import AnyMeans, Means, means_of
from rglm.inference.means.state import AllChoices, MeansState, known_names
from rglm.inference.means.table import groups_of
from rglm.printing.numbers import as_character
from rglm.rlang.vector import read_number
from rglm.support.arguments import Names, PositiveInt, did_you_mean, listed, match_arg
from rglm.support.boundary import checked
from rglm.support.conditions import RglmError

Method: TypeAlias = Literal[
    "pairwise", "revpairwise", "tukey", "trt.vs.ctrl", "trt.vs.ctrl1", "trt.vs.ctrlk", "dunnett",
    "consec", "mean_chg", "poly", "helmert", "eff", "del.eff", "identity",
]  # fmt: skip
Named: TypeAlias = tuple[str, dict[int, float]]
"""A contrast's label, and its coefficients by the position of their level."""

_PAIRWISE = ("pairwise", "revpairwise", "tukey")
_WITH_CONTROL = ("trt.vs.ctrl", "trt.vs.ctrl1", "trt.vs.ctrlk", "dunnett")
_REVERSIBLE = (*_PAIRWISE, *_WITH_CONTROL, "consec", "mean_chg")
_USUAL_ADJUSTMENT = {
    **dict.fromkeys(_PAIRWISE, "tukey"),
    **dict.fromkeys(_WITH_CONTROL, "dunnettx"),
    **dict.fromkeys(("consec", "mean_chg"), "mvt"),
    **dict.fromkeys(("eff", "del.eff"), "fdr"),
}
_DEGREES = ("linear", "quadratic", "cubic", "quartic")


def _polynomials(count: int, degrees: int) -> Iterator[Named]:
    """Orthogonal on equally spaced levels, by their three-term recurrence; in the least whole numbers."""
    points = [Fraction(2 * n + 1 - count, 2) for n in range(count)]
    before, last = [Fraction(0)] * count, [Fraction(1)] * count
    for n in range(degrees):
        share = Fraction(n**2 * (count**2 - n**2), 4 * (4 * n**2 - 1))
        before, last = last, [x * p - share * q for x, p, q in zip(points, last, before, strict=True)]
        unit = Fraction(gcd(*(p.numerator for p in last)), lcm(*(p.denominator for p in last)))
        yield _DEGREES[n] if n < 4 else f"degree {n + 1}", {at: float(p / unit) for at, p in enumerate(last)}


def _between(
    levels: Sequence[str], first: Sequence[int], second: Sequence[int], reverse: bool, label: str = ""
) -> Named:
    """The mean of some levels less the mean of others."""
    first, second = (second, first) if reverse else (first, second)
    sides = (
        levels[side[0]] if len(side) == 1 else f"avg({','.join(levels[n] for n in side)})"
        for side in (first, second)
    )
    weights = dict.fromkeys(first, 1 / len(first)) | dict.fromkeys(second, -1 / len(second))
    return label or " - ".join(sides), weights


def _named_contrasts(
    method: str, levels: Sequence[str], reverse: bool, controls: Sequence[int], max_degree: int
) -> list[Named]:
    count, every = len(levels), range(len(levels))
    if method in _PAIRWISE:
        if reverse != (method == "revpairwise"):
            return [_between(levels, [a], [b], False) for a in every for b in range(a)]
        return [_between(levels, [a], [b], False) for a, b in itertools.combinations(every, 2)]
    if method in _WITH_CONTROL:
        controls = controls or [count - 1 if method == "trt.vs.ctrlk" else 0]
        return [_between(levels, [n], controls, reverse) for n in every if n not in controls]
    if method == "consec":
        return [_between(levels, [n], [n - 1], reverse) for n in every[1:]]
    if method == "mean_chg":
        return [
            _between(levels, every[n:], every[:n], reverse, f"{levels[n - 1]}|{levels[n]}") for n in every[1:]
        ]
    if method == "poly":
        return list(_polynomials(count, min(count - 1, max_degree)))
    if method == "helmert":
        return [(f"{levels[n]} vs earlier", dict.fromkeys(every[:n], -1.0) | {n: n}) for n in every[1:]]
    if method == "identity":
        return [(levels[n], {n: 1}) for n in every]
    others = count if method == "eff" else count - 1
    return [
        (f"{levels[n]} effect", dict.fromkeys(every, -1 / others) | {n: (count - 1) / others}) for n in every
    ]


class _Levels:
    """The labels of some rows. In `full`, a number gets the name of its variable before it."""

    def __init__(self, frame: pd.DataFrame) -> None:
        bare, full = [], []
        for name, column in frame.items():
            texts = [as_character(x) if column.dtype.kind == "f" else str(x) for x in column]
            is_text = any(np.isnan(read_number(text)) for text in texts)
            bare.append(texts)
            full.append(texts if is_text else [f"{name}{text}" for text in texts])
        self.bare, self.full = ([" ".join(row) for row in zip(*each, strict=True)] for each in (bare, full))

    def positions(self, names: Names | None, argument: str) -> list[int]:
        places = {text: n for texts in (self.bare, self.full) for n, text in enumerate(texts)}
        for name in as_names(names):
            if name not in places:
                raise RglmError(
                    f"{argument} names '{name}', but the levels are {listed(self.full, 8)}."
                    + did_you_mean(name, self.full)
                )
        return [places[name] for name in as_names(names)]


class _FamilyOptions(NamedTuple):
    reverse: bool
    ref: Names | None
    include: Names | None
    exclude: Names | None
    max_degree: int | None

    def check(self, methods: Sequence[Any]) -> None:
        names = {method for method in methods if isinstance(method, str)}
        serves = {"reverse": _REVERSIBLE, "ref": _WITH_CONTROL, "max_degree": ("poly",)}
        for key, value in self._asdict().items():
            if value not in (None, False) and names.isdisjoint(serves.get(key, names)):
                raise RglmError(f"{key}= does not apply to these contrasts.")


def _own_contrasts(given: Any, levels: _Levels) -> list[Named]:
    found = []
    for name, values in given.items():
        places = list(range(len(levels.full)))
        if isinstance(values, Mapping | pd.Series) and all(isinstance(key, str) for key in dict(values)):
            places = levels.positions(list(dict(values)), f"The contrast {name}")
            values = list(dict(values).values())
        numbers = np.ravel(as_numbers(values, f"The contrast {name}"))
        if len(numbers) != len(places) or not np.isfinite(numbers).all():
            raise RglmError(
                f"The contrast {name} needs {len(places)} numbers, one for each of {listed(levels.full, 8)}."
            )
        found.append((str(name), {at: float(x) for at, x in zip(places, numbers, strict=True) if x}))
    return found


def _coefficients(
    method: Any, frame: pd.DataFrame, request: _FamilyOptions, width: int
) -> tuple[list[str], Any]:
    """The labels of the contrasts among a frame's rows, and their sparse matrix."""
    levels = _Levels(frame)
    kept = list(range(len(frame)))
    if isinstance(method, str):
        left_out = levels.positions(request.exclude, "exclude")
        kept = [n for n in sorted(levels.positions(request.include, "include")) or kept if n not in left_out]
        controls = levels.positions(request.ref, "ref") if method in _WITH_CONTROL else []
        if not set(controls) <= set(kept):
            raise RglmError("ref names a level that is left out.")
        if len(kept) < 2 and method != "identity":
            raise RglmError(
                "Contrasts need two or more means in each group. For a number, give values in at=."
            )
        is_dense = method in ("eff", "del.eff", "helmert", "mean_chg")
        count = comb(len(kept), 2) if method in _PAIRWISE else len(kept)
        crossing([count], max(width, 20 * len(kept) * is_dense))  # refuses too many
        names = [levels.full[n] for n in kept]
        if method != "identity":
            names = [f"({name})" if re.search(r"[-+/*]", name) else name for name in names]
        controls = [kept.index(n) for n in controls]
        found = _named_contrasts(method, names, request.reverse, controls, request.max_degree or 6)
    else:
        found = _own_contrasts(method, levels)
    entries = [(row, kept[at], x) for row, (_, own) in enumerate(found) for at, x in own.items()]
    if not entries:
        raise RglmError("There is no contrast to estimate: every coefficient is zero, or none is given.")
    rows, columns, values = zip(*entries, strict=True)
    triplets: Any = np.array(values, dtype=float), (rows, columns)
    matrix: Any = scipy.sparse.csr_array(triplets, (len(found), len(frame)))
    return [label for label, _ in found], matrix


def _factor(labels: Sequence[str], places: Any) -> Any:
    return pd.Categorical(pd.Series(labels), pd.unique(pd.Series(labels)))[places]


def _interaction(
    methods: Any, frame: pd.DataFrame, request: _FamilyOptions, width: int
) -> tuple[pd.DataFrame, Any]:
    """Contrasts of contrasts: a method for each column, by its name or in turn."""
    if isinstance(methods, Mapping):
        if set(known_names(list(methods), list(frame.columns), "interaction")) != set(frame):
            raise RglmError(f"interaction must name a method for each of {listed(list(frame.columns))}.")
        methods = [methods[name] for name in frame]
    if not 0 < len(methods) <= frame.shape[1]:
        raise RglmError(f"interaction takes one method, or one for each of {listed(list(frame.columns))}.")
    labels, matrices = {}, []
    for n, name in enumerate(frame):
        method = methods[n % len(methods)]
        if not isinstance(method, Mapping | pd.DataFrame):
            method = match_arg(method, get_args(Method), "interaction")
        title = f"{name}_{method if isinstance(method, str) else 'custom'}"
        labels[title], matrix = _coefficients(method, frame[[name]].drop_duplicates(), request, width)
        matrices.append(matrix)
    places = combinations([len(each) for each in labels.values()], width)
    codes = [pd.factorize(frame[name])[0] for name in frame]
    at = np.ravel_multi_index(codes, [matrix.shape[1] for matrix in matrices], order="F")
    whole = reduce(lambda first, second: scipy.sparse.kron(second, first, "csr"), matrices)[:, at]
    columns = {name: _factor(labels[name], at) for name, at in zip(labels, places, strict=True)}
    return pd.DataFrame(columns), whole


def _on_scale(state: MeansState, sums_to_zero: bool, ratios: bool) -> MeansState:
    if state.scale is None:
        return state._replace(response_remarks=())
    if sums_to_zero and ratios and (scale := state.scale.of_differences()):
        return state._replace(scale=scale, response_name="odds.ratio" if "odds" in scale.name else "ratio")
    remark = (
        f"Note: contrasts are still on the {state.scale.name} scale. Consider using\n"
        "      regrid() if you want contrasts of back-transformed estimates."
    )
    return state._replace(scale=None, remarks=(remark,))


def contrast(
    object: AnyMeans,
    method: Method | Mapping[str, Any] | pd.DataFrame = "eff",
    interaction: bool | str | Sequence[Any] | Mapping[str, Any] = False,
    *,
    simple: Names | None = None,
    name: str = "contrast",
    ratios: bool = True,
    reverse: bool = False,
    ref: Names | None = None,
    include: Names | None = None,
    exclude: Names | None = None,
    max_degree: PositiveInt | None = None,
    **choices: Unpack[AllChoices],
) -> Means:
    """Contrasts of marginal means within each of their groups, as emmeans' `contrast`.

    `method` is a family, or your own coefficients by name. `interaction` gives contrasts of contrasts, with
    a method for each factor. `simple` names the factors to compare within all the others. `ref` names the
    control of "trt.vs.ctrl". It also takes `by`, `adjust`, `type`, `infer`, `level`, `side`, `null`,
    `delta` and `df`.

    >>> from rglm import *
    >>> means = emmeans(lm("weight ~ group", data("PlantGrowth")), "group")
    >>> contrast(means, "trt.vs.ctrl")
     contrast    estimate    SE df t.ratio p.value
     trt1 - ctrl   -0.371 0.279 27  -1.331  0.3296
     trt2 - ctrl    0.494 0.279 27   1.772  0.1582
    <BLANKLINE>
    P value adjustment: dunnettx method for 2 tests
    """
    state = means_of(object, "contrast").state
    grid, request = state.grid, _FamilyOptions(reverse, ref, include, exclude, max_degree)
    by = state.choosing(choices).by
    if simple is not None:
        if "by" in choices:
            raise RglmError("Give either simple or by: each settles the other.")
        by = list(grid.columns.drop(known_names(simple, list(grid.columns), "simple")))
    groups = groups_of(grid, by)
    compared = grid.drop(columns=by).iloc[groups[0]]
    if compared.shape[1] == 0:
        raise RglmError("Contrasts need two or more means in each group, and by leaves one. Try by=None.")
    width = len(groups) * state.estimates.gradient.shape[1]
    if interaction is False:
        request.check([method])
        texts, matrix = _coefficients(method, compared, request, width)
        labels = pd.DataFrame({name: _factor(texts, slice(None))})
    else:
        if name != "contrast" or not (interaction is True or (isinstance(method, str) and method == "eff")):
            raise RglmError("Interaction contrasts take their methods and their names from interaction.")
        given = method if interaction is True else interaction
        methods: Any = [given] if isinstance(interaction, bool | str) else given
        request.check(list(methods.values() if isinstance(methods, Mapping) else methods))
        labels, matrix = _interaction(methods, compared, request, width)
    if not labels.columns.intersection(by).empty:
        labels = labels.add_suffix("1")
    own, group = combinations([len(labels), len(groups)], state.estimates.gradient.shape[1])
    weights = scipy.sparse.kron(scipy.sparse.eye_array(len(groups)), matrix, "csr")
    sides = labels.iloc[own], grid[by].iloc[np.array([rows[0] for rows in groups])[group]]
    family = method if interaction is False and isinstance(method, str) else ""
    inherited = {key: value for key, value in state.choices.items() if key in ("type", "level", "df")}
    usual = {"infer": (False, True), "adjust": _USUAL_ADJUSTMENT.get(family, "none"), "by": by}
    found = state._replace(
        grid=pd.concat([side.reset_index(drop=True) for side in sides], axis=1),
        estimates=state.estimates.combined(weights[:, np.argsort(np.concatenate(groups))]),
        choices=cast(AllChoices, inherited | usual),
        name="estimate",
        remarks=(),
        compared=(*labels, *(column for column in state.compared if column in by)),
        pairs_within=frozenset(by) if family in _PAIRWISE else None,
        shares=None,
    )
    sums_to_zero = bool((abs(matrix.sum(axis=1)) <= 1e-8 * abs(matrix).sum(axis=1)).all())
    return Means(_on_scale(found, sums_to_zero, ratios).choosing(choices))


def pairwise(x: AnyMeans, reverse: bool = False, **options: Any) -> Means:
    return checked(contrast)(x, "revpairwise" if reverse else "pairwise", **options)
