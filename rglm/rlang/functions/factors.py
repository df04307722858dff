"""Factors and their contrasts in a formula.

The public `factor`, `cut` and `relevel` decide the levels. Here each is tried on one row for each distinct
value or interval, and its answers are frozen as a table that serves any rows.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import product
from operator import attrgetter

import numpy as np

from rglm.base.factors.binning import cut_codes, cut_points
from rglm.base.factors.categorical import Factor
from rglm.base.factors.contrasts import SCHEMES, coding, default_scheme
from rglm.base.factors.levels import cut, encode, factor, relevel
from rglm.rlang.coding import Given, given_matrix, scheme_named
from rglm.rlang.coercion import as_text, as_time, match_labels, sorted_levels, to_column
from rglm.rlang.learner import Fixed, Function, Learner, Value, constant, known_levels
from rglm.rlang.limits import MAX_COMBINATIONS, MAX_LEVELS, MAX_SEQUENCE
from rglm.rlang.nodes import Scalar
from rglm.rlang.summaries import DISTINCT, MOMENTS
from rglm.rlang.vector import TIMES, Vector, check_level_count, coded, numbered, numeric, used_labels
from rglm.support.conditions import RglmError

_MAX_MATRIX_LEVELS = 2_000


def _scalars(vector: Vector) -> list[Scalar]:
    return list(as_text(vector).scalars())


def _strings(vector: Vector) -> list[str]:
    return [str(label) for label in _scalars(vector) if label is not None]


def _relabelled(x: Vector, levels: Fixed, labels: Fixed, ordered: bool) -> Vector:
    """The factor in which `levels` become `labels`, and other values NA. NA can be a level too."""
    names = ["NA" if label is None else str(label) for label in _scalars(labels)]
    wanted = _scalars(levels)
    if len(names) != len(wanted):
        raise RglmError(f"there are {len(names)} labels for {len(wanted)} levels.")
    codes = match_labels(x, tuple("\0" if level is None else str(level) for level in wanted))
    if None in wanted:
        codes = np.where(x.missing(), wanted.index(None), codes)
    return coded("factor", codes, names, ordered)


def _with_na_apart(levels: Sequence[Scalar]) -> list[Scalar]:
    """The level of missing values is called NA, unless the text "NA" is a level too."""
    name = "<NA>" if "NA" in levels else "NA"
    return [name if level is None else level for level in levels]


def _tabulated(learner: Learner, x: Value, values: Sequence[Scalar], made: Factor) -> Value:
    """The factor in which each of `values` has the level that it has in `made`."""
    codes, names = encode(made)
    kept = [place for place, code in enumerate(codes) if code >= 0]
    table = [values[place] for place in kept], [names[codes[place]] for place in kept]
    return learner.call(".factor", _relabelled, x, *table, bool(made.ordered))


def _factor(
    learner: Learner,
    x: Value,
    levels: Fixed | None = None,
    labels: Fixed | None = None,
    exclude: Value | None = None,
    ordered: bool | None = None,
) -> Value:
    ordered = x.vector.ordered if ordered is None else ordered
    if levels is None:
        found = learner.summarise(DISTINCT, x)
        x = learner.with_levels(x, sorted_levels(used_labels(found) if found.is_coded else found), ordered)
        if labels is None and exclude is None:
            return x
        values: list[Scalar] = [*x.vector.labels, *[None] * bool(found.missing().any())]
    else:
        check_level_count(levels.size)
        values = _scalars(levels)
    excluded = np.nan if exclude is None else _scalars(learner.whole(exclude))
    if labels is None and None in values and isinstance(excluded, list) and None not in excluded:
        kept = [value for value in values if value not in excluded]
        return learner.call(".factor", _relabelled, x, kept, _with_na_apart(kept), ordered)
    made = factor(values, values, labels and _scalars(labels), excluded, ordered)
    return _tabulated(learner, x, values, made)


def _ordered(
    learner: Learner,
    x: Value,
    levels: Fixed | None = None,
    labels: Fixed | None = None,
    exclude: Value | None = None,
) -> Value:
    return _factor(learner, x, levels, labels, exclude, ordered=True)


def _as_factor(learner: Learner, x: Value) -> Value:
    return learner.factor(x)


def _as_ordered(learner: Learner, x: Value) -> Value:
    return learner.factor(x) if x.vector.ordered else _ordered(learner, x)


def _droplevels(learner: Learner, x: Value, exclude: Value | None = None) -> Value:
    return _factor(learner, x, exclude=exclude)


def _add_na(learner: Learner, x: Value, ifany: bool = False) -> Value:
    x = learner.factor(x)
    if ifany and not learner.summarise(DISTINCT, x).missing().any():
        return x
    levels = [*x.vector.labels, None]
    return learner.call(".factor", _relabelled, x, levels, _with_na_apart(levels), x.vector.ordered)


def _levels(learner: Learner, x: Value) -> Value:
    return constant(learner.factor(x).vector.labels)


def _nlevels(learner: Learner, x: Value) -> Value:
    return constant(len(learner.factor(x).vector.labels))


def _relevel(learner: Learner, x: Value, ref: Fixed) -> Value:
    if ref.size != 1:
        raise RglmError("'ref' must be one level.")
    known = learner.factor(x) if x.vector.is_coded else x
    no_rows = to_column(known.vector.holding(known.vector.data[:0]))
    return learner.with_levels(x, encode(relevel(no_rows, ref.scalars()[0] or 0))[1])


def _reorder(learner: Learner, x: Value, X: Fixed, *, decreasing: bool = False) -> Value:
    """The levels in the order of the means of `X`; those without a mean come last."""
    x = learner.factor(x)
    whole = learner.whole(x)
    if X.data.shape != (whole.size,):
        raise RglmError("it needs one number for each row to order the levels by.")
    known, count = ~whole.missing(), len(whole.labels)
    codes = whole.data[known]
    means = np.bincount(codes, X.numbers()[known], count) / np.bincount(codes, minlength=count)
    order = np.argsort(-means if decreasing else means, kind="stable")
    return learner.with_levels(x, [whole.labels[code] for code in order], whole.ordered)


def _crossed(x: Vector, *others: Vector, sep: str) -> Vector:
    factors = (x, *others)
    count = math.prod(len(part.labels) for part in factors)
    if count > MAX_COMBINATIONS or any(part.kind != "factor" for part in factors):
        raise RglmError(f"the factors have {count:,} combinations, and the limit is {MAX_COMBINATIONS:,}.")
    codes = np.zeros(x.size, dtype=np.intp)
    for part in factors[::-1]:
        codes = np.where((codes < 0) | part.missing(), -1, codes * len(part.labels) + part.data)
    labels = [sep.join(words[::-1]) for words in product(*(part.labels for part in factors[::-1]))]
    if len(set(labels)) < count:
        raise RglmError(f"different combinations get the same name with sep = '{sep}'. Give another sep.")
    return Vector("factor", codes, tuple(labels))


def _interaction(
    learner: Learner, x: Value, /, *others: Value, drop: bool = False, sep: str = ".", lex_order: bool = False
) -> Value:
    factors = [learner.factor(part) for part in (x, *others)]
    result = learner.call(".interaction", _crossed, *factors, sep=sep)
    if lex_order:
        result = learner.with_levels(result, [*map(sep.join, product(*(f.vector.labels for f in factors)))])
    return _factor(learner, result) if drop else result


def _gl(
    n: int, k: int, length: int | None = None, labels: Fixed | None = None, ordered: bool = False
) -> Vector:
    length = n * k if length is None else length
    if not (1 <= n <= MAX_LEVELS and k >= 1 and 0 <= length <= MAX_SEQUENCE):
        raise RglmError(f"it makes from 1 to {MAX_LEVELS:,} levels, and at most {MAX_SEQUENCE:,} values.")
    if labels is not None and labels.size != n:
        raise RglmError(f"there are {labels.size} labels for {n} levels.")
    names = numbered(n) if labels is None else _strings(labels)
    return coded("factor", np.arange(length) // min(k, length + 1) % n, names, ordered)


def _intervals(x: Vector, breaks: Fixed, right: bool, include_lowest: bool) -> Vector:
    codes = cut_codes(x.numbers().ravel(), breaks.numbers(), right, include_lowest)
    return numeric(np.where(codes < 0, np.nan, codes + 1))


def _cut(
    learner: Learner,
    x: Value,
    breaks: Fixed,
    labels: Fixed | None = None,
    include_lowest: bool = False,
    right: bool | None = None,
    dig_lab: int = 3,
    ordered_result: bool = False,
) -> Value:
    is_time = x.vector.kind in TIMES
    right = not is_time if right is None else right  # R's intervals of time include their start
    if is_time:
        if labels is None or breaks.size < 2:
            raise RglmError("dates are cut only at given breaks and with given labels. Or use format().")
        breaks = as_time(breaks, x.vector)
    points = cut_points(breaks.numbers(), lambda: attrgetter("low", "high")(learner.summarise(MOMENTS, x)))
    if len(points) > MAX_LEVELS + 1:
        raise RglmError(f"it can make at most {MAX_LEVELS:,} intervals.")
    numbers = learner.call(".cut", _intervals, x, points, right, include_lowest)
    if labels is not None and labels.kind == "logical" and labels.scalars() == (False,):
        return numbers
    closed_ends = points[1:] if right else points[:-1]
    made = cut(
        closed_ends, points, labels and _scalars(labels), include_lowest, right, dig_lab, ordered_result
    )
    return _tabulated(learner, numbers, np.arange(1.0, len(points)).tolist(), made)


def _coding(levels: Sequence[str], scheme: str, base: int | None) -> Given:
    """A scheme's matrix. With `base`, treatment contrasts compare with the level of that number."""
    if base is None:
        return given_matrix(*coding(levels, scheme))
    if scheme != "contr.treatment" or not 1 <= base <= len(levels):
        raise RglmError(f"'base' goes with treatment contrasts, and is a level's number, 1 to {len(levels)}.")
    others = [*levels[: base - 1], *levels[base:]]
    return given_matrix(np.delete(np.eye(len(levels)), base - 1, axis=1), others)


def _numbers_to(count: int) -> Sequence[str]:
    if count > _MAX_MATRIX_LEVELS:
        raise RglmError(f"a contrast matrix has at most {_MAX_MATRIX_LEVELS:,} rows. Give the scheme's name.")
    return numbered(count)


def _contrast_matrix(scheme: str, n: Vector, base: int | None = None) -> Vector:
    is_count = n.size == 1 and not n.is_coded and np.isfinite(n.data[0])
    numbers = _numbers_to(int(n.data[0]) if is_count else n.size)
    matrix, suffixes, _ = _coding(numbers if is_count else _strings(n), scheme, base)
    return Vector("numeric", matrix, suffixes)


def _contrast_function(scheme: str) -> Function:
    def matrix(n: Fixed) -> Vector:
        return _contrast_matrix(scheme, n)

    def treatment(n: Fixed, base: int = 1) -> Vector:
        return _contrast_matrix(scheme, n, base)

    return treatment if scheme == "contr.treatment" else matrix


def _with_contrast(
    learner: Learner,
    object_: Value,
    contr: Fixed | None = None,
    how_many: int | None = None,
    base: int | None = None,
) -> Value:
    """R's `C`. The evaluator passes the bare name of a scheme, such as `contr.sum`, as text."""
    x = learner.factor(object_)
    levels = x.vector.labels
    if contr is not None and not contr.is_coded:
        given = given_matrix(contr.data, contr.labels)
        if how_many is None and given.matrix.shape[1] < len(levels) - 1:
            raise RglmError(f"give all {len(levels) - 1} contrasts, or say how.many to use.")
    else:
        scheme = default_scheme(x.vector.ordered) if contr is None else scheme_named("".join(_strings(contr)))
        if how_many is None and base is None:
            return x._replace(contrast=scheme)
        _numbers_to(len(levels))  # refuses too large a matrix
        given = _coding(levels, scheme, base)
    if how_many is not None and how_many < 1:
        raise RglmError("'how.many' must be at least 1.")
    return x._replace(contrast=Given(given.matrix[:, :how_many], given.suffixes[:how_many]))


FUNCTIONS: dict[str, Function] = {
    **{scheme: _contrast_function(scheme) for scheme in SCHEMES},
    "factor": _factor,
    "ordered": _ordered,
    "as.factor": _as_factor,
    "as.ordered": _as_ordered,
    "droplevels": _droplevels,
    "addNA": _add_na,
    "levels": _levels,
    "nlevels": _nlevels,
    "relevel": _relevel,
    "reorder": _reorder,
    "interaction": _interaction,
    "gl": _gl,
    "cut": _cut,
    "C": _with_contrast,
    ".levels": known_levels,
    ".factor": _relabelled,
    ".interaction": _crossed,
    ".cut": _intervals,
}
