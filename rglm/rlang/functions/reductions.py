"""Functions of whole vectors: reductions and sequences."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from rglm.base.quantiles import quantiles
from rglm.rlang.coercion import check_exact, concatenate, match_labels, sorted_levels
from rglm.rlang.functions.arithmetic import is_na
from rglm.rlang.learner import Fixed, Function, Learner, Value
from rglm.rlang.limits import MAX_SEQUENCE
from rglm.rlang.summaries import DISTINCT, MOMENTS, Moments
from rglm.rlang.vector import Vector, logical, numeric
from rglm.support.arguments import match_arg
from rglm.support.conditions import RglmError


def _like(x: Vector, values: object) -> Vector:
    """Numbers, which stay times or time differences if `x` holds those."""
    result = numeric(values)
    return x.holding(result.data) if x.time_unit else result


def _moments(learner: Learner, x: Value, na_rm: bool) -> Moments:
    moments: Moments = learner.summarise(MOMENTS, x)
    if na_rm or not moments.missing:
        return moments
    learner.notes.append("A summary of a column with missing values is NA. Give it na.rm = TRUE.")
    return moments._replace(total=np.longdouble(np.nan), squares=np.nan, low=np.nan, high=np.nan)


def _mean(learner: Learner, x: Value, trim: float = 0, na_rm: bool = False) -> Value:
    mean = _moments(learner, x, na_rm).mean
    if trim > 0 and not np.isnan(mean):
        ranked = np.sort(learner.whole(x).data[~x.vector.missing()])
        cut = min(int(len(ranked) * trim), (len(ranked) - 1) // 2)
        mean = ranked[cut : len(ranked) - cut].mean()
    return Value(_like(x.vector, mean))


def _var(learner: Learner, x: Value, *, na_rm: bool = False) -> Value:
    if x.vector.data.ndim == 2:
        raise RglmError("it takes one column, not a matrix.")
    return Value(numeric(_moments(learner, x, na_rm).variance))


def _sd(learner: Learner, x: Value, na_rm: bool = False) -> Value:
    return Value(numeric(np.sqrt(_moments(learner, x, na_rm).variance)))


def _over_all(pick: Callable[[Moments], object]) -> Function:
    def reduction(learner: Learner, x: Value, /, *others: Value, na_rm: bool = False) -> Value:
        if others and max(part.vector.size for part in (x, *others)) > 1:
            learner.notes.append(
                "min(), max() and sum() give one number. Row by row, use pmin(), pmax() or +."
            )
        whole = Value(concatenate([learner.whole(part) for part in (x, *others)])) if others else x
        return Value(_like(whole.vector, pick(_moments(learner, whole, na_rm))))

    return reduction


def _length(learner: Learner, x: Value) -> Value:
    absent = Value(logical(x.vector.missing())) if x.node is None else learner.call("is.na", is_na, x)
    return Value(numeric(learner.summarise(MOMENTS, absent).known))


def _unique(learner: Learner, x: Value) -> Value:
    return Value(learner.summarise(DISTINCT, learner.factor(x) if x.vector.kind == "factor" else x))


def _quantile(
    x: Fixed, probs: Fixed | None = None, na_rm: bool = False, names: bool = True, type: int = 7
) -> Vector:
    """A vector in a formula has no names, whatever `names` says."""
    shares = np.linspace(0, 1, 5) if probs is None else probs.numbers()
    if not ((shares > -1e-14) & (shares < 1 + 1e-14)).all():
        raise RglmError("'probs' must lie between 0 and 1.")
    if x.missing().any() and not na_rm:
        raise RglmError("there are missing values. Give it na.rm = TRUE.")
    if type not in range(1, 10):
        raise RglmError("'type' must be from 1 to 9.")
    return _like(x, quantiles(x.numbers()[~x.missing()], shares.clip(0, 1), type))


def _median(x: Fixed, na_rm: bool = False) -> Vector:
    return _quantile(x, numeric(0.5), na_rm)


def _iqr(x: Fixed, na_rm: bool = False, type: int = 7) -> Vector:
    return numeric(np.diff(_quantile(x, numeric([0.25, 0.75]), na_rm, type=type).data))


def _mad(x: Fixed, center: float | None = None, constant: float = 1.4826, na_rm: bool = False) -> Vector:
    distances = np.abs(x.numbers() - (_median(x, na_rm).data if center is None else center))
    return numeric(constant * _median(numeric(distances), na_rm).data)


def _weighted_mean(x: Fixed, w: Fixed, *, na_rm: bool = False) -> Vector:
    if x.size != w.size:
        raise RglmError("'x' and 'w' must have the same length.")
    kept = (~x.missing() | (not na_rm)) & (w.numbers() != 0)
    return numeric((x.numbers() * w.numbers())[kept].sum() / w.data[kept].sum())


def _combine(*parts: Fixed) -> Vector:
    _checked_length(sum(part.data.size for part in parts))
    return concatenate(parts)


def _c(learner: Learner, *parts: Value) -> Value:
    if len(parts) == 1 and parts[0].vector.data.ndim == 1:
        return parts[0]
    return learner.call("c", _combine, *parts)


def _checked_length(length: float) -> int:
    if not 0 <= length <= MAX_SEQUENCE:
        raise RglmError(f"a sequence can have from 0 to {MAX_SEQUENCE:,} values, not {length:.6g}.")
    return int(length)


def _seq(
    from_: float | None = None,
    to: float | None = None,
    by: float | None = None,
    length_out: float | None = None,
) -> Vector:
    if length_out is not None:
        steps = np.arange(_checked_length(np.ceil(length_out)))
        if from_ is not None and to is not None:
            if by is not None:
                raise RglmError("give at most three of 'from', 'to', 'by' and 'length.out'.")
            return numeric(np.linspace(from_, to, len(steps)))
        step = 1.0 if by is None else by
        if to is not None:
            return numeric(to - steps[::-1] * step)
        return numeric(steps * step + (1.0 if from_ is None else from_))
    from_ = 1.0 if from_ is None else from_
    start, end = (1.0, from_) if to is None and by is None else (from_, 1.0 if to is None else to)
    step = (1.0 if end >= start else -1.0) if by is None else by
    count = np.float64(end - start) / step if end != start else 0.0
    if count < 0:
        raise RglmError("'by' has the wrong sign.")
    values = start + step * np.arange(_checked_length(count + 1 + 1e-10))
    if by is not None:
        values = np.minimum(values, end) if step > 0 else np.maximum(values, end)
    return Vector("numeric", values, integer=by is None and float(start).is_integer())


def _range(from_: float, to: float) -> Vector:
    return _seq(from_, to)


def _seq_len(length_out: int) -> Vector:
    return _seq(length_out=length_out)._replace(integer=True)


def _seq_along(along_with: Fixed) -> Vector:
    return _seq_len(along_with.size)


def _rep(x: Fixed, times: Fixed | None = None, length_out: int | None = None, each: int = 1) -> Vector:
    _checked_length(x.size * each)
    places = np.arange(x.size).repeat(each)
    counts = np.ones(1) if times is None else np.trunc(times.numbers())
    if length_out is not None:
        return x.take(np.resize(places, _checked_length(length_out)) if x.size else places)
    if len(counts) not in (1, len(places)) or not (counts >= 0).all():
        raise RglmError("'times' must be one count, or one for each value.")
    _checked_length(counts.sum() * (len(places) if len(counts) == 1 else 1))
    return x.take(np.tile(places, int(counts[0])) if len(counts) == 1 else places.repeat(counts.astype(int)))


def _rev(x: Fixed) -> Vector:
    return x.holding(x.data[::-1])


def _sort_keys(x: Vector) -> pd.Series[float]:
    keys = np.where(x.missing(), np.nan, match_labels(x, sorted_levels(x))) if x.is_coded else x.data.ravel()
    return pd.Series(keys)


def _sort(x: Fixed, decreasing: bool = False) -> Vector:
    ranked = _sort_keys(x).dropna().sort_values(ascending=not decreasing, kind="stable")
    return x.take(ranked.index.to_numpy())


def _rank(x: Fixed, *, ties_method: str = "average") -> Vector:
    """As R's, except that a missing value stays missing where R would rank it last."""
    method: Any = match_arg(ties_method, ("average", "first", "max", "min"), "'ties.method'")
    return numeric(_sort_keys(x).rank(method=method))


def _cumsum(x: Fixed) -> Vector:
    return numeric(x.numbers().cumsum())._replace(unit=x.unit)


def _which(x: Fixed) -> Vector:
    return numeric(np.flatnonzero(x.numbers() == 1) + 1)


def _which_extreme(sign: int) -> Function:
    def place(x: Fixed) -> Vector:
        return numeric([] if x.missing().all() else np.nanargmax(sign * x.numbers()) + 1)

    return place


def _duplicated(x: Fixed) -> Vector:
    return logical(pd.DataFrame(check_exact(x).data).duplicated().to_numpy())


def _ave(x: Fixed, *groups: Fixed) -> Vector:
    if any(group.size != x.size for group in groups):
        raise RglmError("the groups must be as long as 'x'.")
    groups = groups or (numeric(np.zeros(x.size)),)
    keys = [np.where(group.missing(), np.nan, check_exact(group).data) for group in groups]
    means = pd.Series(x.numbers()).groupby(keys).transform("mean").to_numpy()
    spoiled = pd.Series(x.missing()).groupby(keys, dropna=False).transform("any").to_numpy()
    return numeric(np.where(spoiled, np.nan, means))


FUNCTIONS: dict[str, Function] = {
    "mean": _mean,
    "var": _var,
    "sd": _sd,
    "sum": _over_all(lambda moments: moments.total),
    "min": _over_all(lambda moments: moments.low),
    "max": _over_all(lambda moments: moments.high),
    "range": _over_all(lambda moments: (moments.low, moments.high)),
    "length": _length,
    "unique": _unique,
    "quantile": _quantile,
    "median": _median,
    "IQR": _iqr,
    "mad": _mad,
    "weighted.mean": _weighted_mean,
    "c": _c,
    ":": _range,
    "seq": _seq,
    "seq_len": _seq_len,
    "seq_along": _seq_along,
    "rep": _rep,
    "rev": _rev,
    "sort": _sort,
    "rank": _rank,
    "cumsum": _cumsum,
    "which": _which,
    "which.max": _which_extreme(1),
    "which.min": _which_extreme(-1),
    "duplicated": _duplicated,
    "ave": _ave,
}
