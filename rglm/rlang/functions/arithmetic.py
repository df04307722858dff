"""Operators and mathematics, row by row."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce, wraps
from inspect import signature
from typing import Any

import numpy as np
import scipy

from rglm.base import distributions
from rglm.base.collation import sort_text
from rglm.printing.numbers import round_half_even, signif
from rglm.rlang.coercion import as_text, as_time, check_exact, concatenate, match_labels, same_unit
from rglm.rlang.learner import Fixed, Function, Learner, Value, check_cells
from rglm.rlang.vector import TIMES, Vector, logical, numeric
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError


def _arrays(*vectors: Vector) -> list[Floats]:
    """The numbers of each vector, shaped so that a column combines with each column of a matrix."""
    arrays = [vector.numbers() for vector in vectors]
    widths = {array.shape[1] for array in arrays if array.ndim == 2}
    if len(widths) > 1:
        raise RglmError("the matrices have different numbers of columns.")
    return [array[:, None] if widths and array.ndim == 1 else array for array in arrays]


def _compute(function: Callable[..., Any], *vectors: Vector) -> Vector:
    names = next((vector.labels for vector in vectors if vector.data.ndim == 2), ())
    return numeric(function(*_arrays(*vectors)), names)


def _checked(learner: Learner, name: str, result: Vector, x: Vector) -> Vector:
    if np.count_nonzero(np.isnan(result.data)) > np.count_nonzero(np.isnan(x.numbers())):
        learner.notes.append(f"{name}() produced NaNs, which count as missing values.")
    return result


def _additive(function: np.ufunc) -> Function:
    def operator(x: Vector, y: Vector | None = None) -> Vector:
        if y is None:
            return _compute(lambda values: function(0.0, values), x)._replace(unit=x.unit)
        x, y = same_unit(x, y)
        result = _compute(function, x, y)
        times = [vector for vector in (x, y) if vector.kind in TIMES]
        if len(times) == 1:
            return times[0].holding(result.data)
        return result._replace(unit=x.time_unit or y.time_unit)

    return operator


def _multiply(x: Vector, y: Vector) -> Vector:
    return _compute(np.multiply, x, y)._replace(unit=0 if x.unit and y.unit else x.unit or y.unit)


def _divide(x: Vector, y: Vector) -> Vector:
    return _compute(np.divide, x, y)._replace(unit=0 if y.unit else x.unit)


def _remainder(x: Vector, y: Vector) -> Vector:
    return _compute(np.mod, x, y)._replace(unit=x.unit)


def _binary(function: Callable[[Floats, Floats], Any]) -> Function:
    def operator(x: Vector, y: Vector) -> Vector:
        return _compute(function, x, y)

    return operator


def _unary(name: str, function: Callable[[Floats], Any]) -> Function:
    def mathematics(learner: Learner, x: Vector) -> Vector:
        result = _checked(learner, name, _compute(function, x), x)
        return result._replace(unit=x.unit) if name in ("abs", "floor", "ceiling", "trunc") else result

    return mathematics


def _ranks(x: Vector, y: Vector, needs_order: bool) -> tuple[Floats, Floats]:
    """Numbers that compare as the labels do."""
    ordered = next((vector for vector in (x, y) if vector.ordered), None)
    if needs_order and ordered is None and "factor" in (x.kind, y.kind):
        raise RglmError("the levels of an unordered factor have no order. Use %in%, or ordered().")
    if not needs_order and not (x.is_coded and y.is_coded):
        labels = (x if x.is_coded else y).labels
    elif needs_order and ordered is not None:
        labels = ordered.labels
    else:
        labels = tuple(dict.fromkeys(as_text(x).labels + as_text(y).labels))
        labels = tuple(sort_text(labels)) if needs_order else labels
    codes = [match_labels(vector, labels) for vector in (x, y)]
    if needs_order and any(((c < 0) & ~v.missing()).any() for c, v in zip(codes, (x, y), strict=True)):
        raise RglmError(f"an ordered factor compares only with its levels: {', '.join(labels[:8])}.")
    return np.where(x.missing(), np.nan, codes[0]), np.where(y.missing(), np.nan, codes[1])


def _comparison(name: str, function: np.ufunc) -> Function:
    needs_order = name not in ("==", "!=")

    def compare(x: Vector, y: Vector) -> Vector:
        if not needs_order:
            x, y = check_exact(x), check_exact(y)
        a, b = _ranks(x, y, needs_order) if x.is_coded or y.is_coded else _arrays(*same_unit(x, y))
        return logical(function(a, b), np.isnan(a) | np.isnan(b))

    def prepare(learner: Learner, x: Value, other: Value) -> Value:
        if x.vector.is_coded and x.node is None and other.vector.kind in TIMES:
            return Value(as_time(x.vector, other.vector))
        if x.vector.kind == "text" and x.node is not None and other.vector.kind == "numeric" and needs_order:
            raise RglmError("this compares text with a number. Convert the text with as.numeric().")
        if needs_order and x.vector.kind == "text" and other.vector.ordered and other.node is None:
            return learner.with_levels(x, other.vector.labels, True)  # a frozen constant is bare text
        return learner.factor(x) if needs_order and x.vector.ordered else x

    def operator(learner: Learner, x: Value, y: Value) -> Value:
        return learner.call(name, compare, prepare(learner, x, y), prepare(learner, y, x))

    return operator


def _and(x: Vector, y: Vector) -> Vector:
    a, b = _arrays(x, y)
    neither_false = (a != 0) & (b != 0)
    return logical(neither_false, neither_false & (np.isnan(a) | np.isnan(b)))


def _not(x: Vector) -> Vector:
    return logical(x.numbers() == 0, x.missing())


def _or(x: Vector, y: Vector) -> Vector:
    return _not(_and(_not(x), _not(y)))


def _xor(x: Vector, y: Vector) -> Vector:
    return _and(_or(x, y), _not(_and(x, y)))


def _single(name: str, function: Callable[[Vector, Vector], Vector]) -> Function:
    def operator(x: Fixed, y: Fixed) -> Vector:
        if x.size != 1 or y.size != 1:
            raise RglmError(f"{name * 2} takes single values. Row by row, write {name}.")
        return function(x, y)

    return operator


def _log(learner: Learner, x: Vector, base: float | None = None) -> Vector:
    exact = {None: np.log, 2.0: np.log2, 10.0: np.log10}.get(base)
    return _checked(learner, "log", _compute(exact or (lambda v: np.log(v) / np.log(base or 0.0)), x), x)


def _round(x: Vector, digits: int = 0) -> Vector:
    return _compute(lambda values: round_half_even(values, digits), x)._replace(unit=x.unit)


def _signif(x: Vector, digits: int = 6) -> Vector:
    return _compute(lambda values: signif(values, digits), x)._replace(unit=x.unit)


def _parallel(plain: np.ufunc, skipping: np.ufunc) -> Function:
    def extreme(x: Vector, /, *others: Vector, na_rm: bool = False) -> Vector:
        x, *rest = same_unit(x, *others)
        result = _compute(lambda *arrays: reduce(skipping if na_rm else plain, arrays), x, *rest)
        return x.holding(result.data) if x.time_unit else result

    return extreme


def _distribution(function: Function) -> Function:
    """A public function under its own signature. Every argument but the flags goes row by row."""
    parameters = signature(function).parameters.values()
    numbers = {each.name: each.default for each in parameters if each.annotation is not bool}

    @wraps(function)
    def by_rows(**given: Any) -> Vector:
        vectors = [given.pop(name, None) or numeric(default) for name, default in numbers.items()]
        return _compute(partial(function, **given), *vectors)

    by_rows.__annotations__ = function.__annotations__ | dict.fromkeys(numbers, Vector)
    return by_rows


def _atan2(y: Vector, x: Vector) -> Vector:
    return _compute(np.arctan2, y, x)


def _choose(n: Vector, k: Vector) -> Vector:
    def count(n: Floats, k: Floats) -> Floats:
        k = np.round(k)
        # scipy leaves out negative n, for which choose(n, k) = (-1)^k choose(k - n - 1, k).
        counts = np.where(n < 0, (-1.0) ** k, 1) * scipy.special.binom(np.where(n < 0, k - n - 1, n), k)
        return np.where(k < 0, 0 * n, np.where(n % 1 == 0, np.round(counts), counts))

    return _compute(count, n, k)


def is_na(x: Vector) -> Vector:
    return logical(x.missing())


def _is_finite(x: Vector) -> Vector:
    return logical(np.isfinite(x.numbers()))


def _is_infinite(x: Vector) -> Vector:
    return logical(np.isinf(x.numbers()))


def _complete_cases(x: Vector, /, *others: Vector) -> Vector:
    return logical(~np.column_stack([vector.missing() for vector in (x, *others)]).any(axis=1))


def _ifelse(test: Vector, yes: Vector, no: Vector) -> Vector:
    if any(vector.data.ndim == 2 for vector in (test, yes, no)):
        return _compute(lambda t, a, b: np.where(np.isnan(t), np.nan, np.where(t != 0, a, b)), test, yes, no)
    rows = np.arange(test.size) + test.size * (test.numbers() == 0)
    chosen = concatenate([yes, no]).take(np.where(test.missing(), -1, rows))
    return as_text(chosen) if chosen.is_coded else chosen._replace(unit=yes.unit or no.unit)


def _cbind(*columns: Vector) -> Vector:
    arrays = [column.numbers() for column in columns]
    if not arrays:
        raise RglmError("there is nothing to bind.")
    check_cells(len(arrays[0]), sum(array.shape[1] if array.ndim == 2 else 1 for array in arrays))
    return numeric(np.column_stack(arrays))


def _row_sums(x: Vector, na_rm: bool = False) -> Vector:
    columns = np.atleast_2d(x.numbers().T)
    return numeric(reduce(np.add, np.where(np.isnan(columns), 0, columns) if na_rm else columns))


def _row_means(x: Vector, na_rm: bool = False) -> Vector:
    return numeric(_row_sums(x, na_rm).data / _row_sums(logical(~x.missing())).data)


def _find_interval(
    x: Vector, vec: Fixed, rightmost_closed: bool = False, all_inside: bool = False, left_open: bool = False
) -> Vector:
    x, vec = same_unit(x, vec)
    if not (np.diff(vec.numbers()) >= 0).all():
        raise RglmError("'vec' must be sorted, without missing values.")
    places = np.searchsorted(vec.data, x.numbers(), "left" if left_open else "right")
    if rightmost_closed and vec.size:
        places += (x.data == vec.data[0]) if left_open else -1 * (x.data == vec.data[-1])
    return numeric(np.where(x.missing(), np.nan, places.clip(1, vec.size - 1) if all_inside else places))


_MATHEMATICS: dict[str, Callable[[Floats], Any]] = {
    **{name: getattr(np, name) for name in ("abs", "sign", "sqrt", "exp", "expm1", "log2", "log10", "log1p")},
    **{name: getattr(np, name) for name in ("floor", "trunc", "sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    "ceiling": np.ceil,
    "gamma": lambda x: scipy.special.gamma(x),
    "lgamma": lambda x: scipy.special.gammaln(x),
    "digamma": lambda x: scipy.special.digamma(x),
    "factorial": lambda x: scipy.special.gamma(x + 1),
    "lfactorial": lambda x: scipy.special.gammaln(x + 1),
}
_DISTRIBUTIONS = ("plogis", "qlogis", "pnorm", "qnorm", "dnorm")
_COMPARISONS = {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    ">": np.greater,
    "<=": np.less_equal,
    ">=": np.greater_equal,
}
FUNCTIONS: dict[str, Function] = {
    **{name: _unary(name, function) for name, function in _MATHEMATICS.items()},
    **{name: _comparison(name, function) for name, function in _COMPARISONS.items()},
    **{name: _distribution(getattr(distributions, name)) for name in _DISTRIBUTIONS},
    "+": _additive(np.add),
    "-": _additive(np.subtract),
    "*": _multiply,
    "/": _divide,
    "^": _binary(np.power),
    "%%": _remainder,
    "%/%": _binary(lambda x, y: np.where(np.isinf(x), x / y, np.floor_divide(x, y))),
    "&": _and,
    "|": _or,
    "!": _not,
    "&&": _single("&", _and),
    "||": _single("|", _or),
    "xor": _xor,
    "atan2": _atan2,
    "choose": _choose,
    ".choose": _binary(lambda n, k: scipy.special.binom(n, k)),  # of saved models, where k is not rounded
    "log": _log,
    "round": _round,
    "signif": _signif,
    "pmin": _parallel(np.minimum, np.fmin),
    "pmax": _parallel(np.maximum, np.fmax),
    "is.na": is_na,
    "is.finite": _is_finite,
    "is.infinite": _is_infinite,
    "complete.cases": _complete_cases,
    "ifelse": _ifelse,
    "cbind": _cbind,
    "rowSums": _row_sums,
    "rowMeans": _row_means,
    "findInterval": _find_interval,
}
