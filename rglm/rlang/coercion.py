"""Conversions: between columns and vectors, and from one kind of vector to another."""

from __future__ import annotations

import datetime
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from rglm.base.collation import sort_text
from rglm.base.columns import as_doubles, kind_of
from rglm.base.vectors import LARGEST_EXACT_FLOAT, as_series, distinct_values, labels_of, recode
from rglm.rlang.vector import (
    SECONDS_A_DAY,
    TIMES,
    Vector,
    check_level_count,
    coded,
    logical,
    numeric,
    read_number,
    some,
    used_labels,
)
from rglm.support.arrays import Ints
from rglm.support.conditions import RglmError

_EPOCH = datetime.date(1970, 1, 1).toordinal()


def from_column(values: Any) -> Vector:
    """Any Python column, matrix or scalar. A float64 column is not copied."""
    # The two commonest columns skip the making of a Series, which would slow a small fit by a tenth.
    if type(values) is np.ndarray and values.ndim == 1 and values.dtype.kind in "biuf":
        data, code = as_doubles(values).view(), values.dtype.kind
        data.setflags(write=False)
        return Vector("logical" if code == "b" else "numeric", data, (), False, code in "iu")
    if isinstance(values, pd.Categorical):
        return coded("factor", values.codes, labels_of(values.categories), bool(values.ordered))
    if getattr(values, "ndim", 1) == 2 and values.shape[1] != 1:
        parts = [from_column(column).numbers() for _, column in pd.DataFrame(values).items()]
        names = tuple(map(str, values.columns)) if isinstance(values, pd.DataFrame) else ()
        return numeric(np.array(parts).T, names)
    column = as_series(values)
    match kind := kind_of(column):
        case "factor":
            return from_column(column.array)
        case "numeric" | "logical":
            data = from_column(column.to_numpy(dtype=np.float64, na_value=np.nan)).data
            return Vector(kind, data, integer=column.dtype.kind in "iu")
        case "duration":
            return numeric(column.to_numpy() / np.timedelta64(1, "s"))._replace(unit=1)
        case "timestamp":
            zone = column.dt.tz
            times = (column if zone is None else column.dt.tz_convert(None)).to_numpy()
            return Vector(kind, (times - np.datetime64(0, "s")) / np.timedelta64(1, "s"), zone=zone)
    codes, found = distinct_values(column)
    if kind == "date":
        return Vector(kind, np.array([day.toordinal() - _EPOCH for day in found], np.float64)).take(codes)
    return coded("text", codes, labels_of(found))


def zone_name(vector: Vector) -> str | None:
    """The name that gives the zone of timestamps again, unless it is UTC or there is none."""
    name = str(vector.zone).rpartition("zoneinfo/")[2].removesuffix("')")  # dateutil shows a file's path
    if vector.zone is not None and name != "UTC":
        with suppress(KeyError, ValueError):
            pd.Timestamp(0, tz=name)
            return name
    return None


def to_timestamps(vector: Vector) -> pd.DatetimeIndex:
    times = pd.to_datetime(vector.data, unit="D" if vector.kind == "date" else "s").round("us")
    return times if vector.zone is None else times.tz_localize("UTC").tz_convert(vector.zone)


def to_column(vector: Vector) -> Any:
    """The values of a vector as pandas holds them, so that `from_column` gives the vector again."""
    if vector.kind == "factor":
        return pd.Categorical.from_codes(vector.data, pd.Index(vector.labels), vector.ordered)
    if vector.kind == "text":
        return np.array([*vector.labels, None], dtype=object)[vector.data]
    if vector.kind == "date" and not (vector.data % 1 > 0).any():
        return as_series(vector.data.astype("datetime64[D]")).to_numpy()
    if vector.kind in TIMES:
        return to_timestamps(vector)
    if vector.kind == "logical":
        return pd.array(vector.data, dtype="boolean") if vector.missing().any() else vector.data != 0
    is_whole = vector.integer and (np.abs(vector.data) < 2.0**63).all()
    return vector.data.astype(np.int64) if is_whole else vector.data


def check_exact(vector: Vector) -> Vector:
    """Refuse to tell apart integers, such as identifiers, that a double may have rounded together."""
    if vector.integer and (np.abs(vector.data) >= LARGEST_EXACT_FLOAT).any():
        raise RglmError(
            "integers past 2^53 cannot be told apart here. Make the column text with .astype(str)."
        )
    return vector


def as_text(vector: Vector) -> Vector:
    """R's `as.character`."""
    if vector.is_coded:
        return Vector("text", vector.data, vector.labels)
    if vector.data.ndim != 1:
        raise RglmError("one column is needed, but this is a matrix.")
    codes, found = pd.factorize(check_exact(vector).data)
    return coded("text", codes, labels_of(pd.Index(to_column(vector.holding(found)))))


def sorted_levels(vector: Vector) -> tuple[str, ...]:
    """The levels that R's `as.factor` gives."""
    if vector.kind == "factor":
        return vector.labels
    if vector.kind == "text":
        labels = used_labels(vector).labels
        check_level_count(len(labels))
        return tuple(sort_text(labels))
    found = np.unique(vector.data[~vector.missing()])
    check_level_count(len(found))
    return as_text(vector.holding(found)).labels


def match_labels(vector: Vector, labels: Sequence[str]) -> Ints:
    """The position of each value among `labels`, or -1. A number matches however it is written."""
    text = as_text(vector)
    if text.labels == labels:
        return text.data
    places = {label: place for place, label in enumerate(labels)}
    found = [places.get(label, -1) for label in text.labels]
    if vector.kind == "numeric" and -1 in found:
        numbers = np.array([read_number(label) for label in labels])
        # A level may have been written from a float32 in full, as 0.200000002980232.
        singles = numbers.clip(-1e38, 1e38).astype(np.float32)
        decimals = np.where(np.isclose(singles, numbers, rtol=1e-14, atol=0), as_doubles(singles), numbers)
        by_value = {number: at for row in (decimals, numbers) for at, number in enumerate(row.tolist())}
        found = [places.get(label, by_value.get(float(label), -1)) for label in text.labels]
    return recode(text.data, found, narrow=True)


def with_levels(vector: Vector, levels: Sequence[str], ordered: bool = False) -> Vector:
    """A factor with the levels that a fit has learned. Any other value is an error."""
    codes = match_labels(vector, levels)
    if codes is not vector.data and (new := (codes < 0) & ~vector.missing()).any():
        labels = used_labels(as_text(vector.holding(vector.data[new]))).labels
        plural = "s" * (len(labels) > 1)
        raise RglmError(f"it has the new level{plural} {some(labels)}; the model knows {some(levels, 8)}.")
    return Vector("factor", codes, tuple(levels), ordered)


def concatenate(vectors: Sequence[Vector]) -> Vector:
    """R's `c`: the result is of the most general kind among the parts."""
    vectors = same_unit(*vectors)
    known = [vector for vector in vectors if vector.kind != "logical" or not vector.missing().all()]
    if any(vector.is_coded for vector in known):
        texts = [as_text(vector) for vector in vectors]
        starts = np.cumsum([0, *(len(text.labels) for text in texts)])
        parts = [
            np.where(t.data < 0, -1, t.data.astype(np.intp) + at)
            for t, at in zip(texts, starts, strict=False)
        ]
        kind = "factor" if all(vector.kind == "factor" for vector in known) else "text"
        labels = [label for text in texts for label in text.labels]
        return coded(kind, np.concatenate(parts), labels, all(vector.ordered for vector in known))
    data = np.concatenate([np.empty(0), *(vector.data.ravel(order="F") for vector in vectors)])
    if len({vector.kind for vector in known}) > 1:
        return numeric(data)
    first = known[0] if known else logical(False)
    return Vector(first.kind, data, integer=all(vector.integer for vector in known), zone=first.zone)


def as_time(vector: Vector, like: Vector) -> Vector:
    """Dates, timestamps or their ISO text, in the unit of `like`. A time without a zone is in its zone."""
    if vector.is_coded:
        vector = used_labels(vector)
        seconds = vector.each_label(lambda label: _read_time(label, like.zone))
    elif vector.kind in TIMES:
        seconds = vector.data * (SECONDS_A_DAY if vector.kind == "date" else 1)
        if vector.zone is None and like.zone is not None:
            summer = np.ones(vector.size, dtype=bool)  # the earlier of an hour that comes twice
            zoned = pd.to_datetime(seconds, unit="s").tz_localize(like.zone, summer, "NaT")
            seconds = from_column(zoned).data
    else:
        return like.holding(vector.data)
    return Vector(like.kind, seconds / (SECONDS_A_DAY if like.kind == "date" else 1), zone=like.zone)


def _read_time(text: str, zone: datetime.tzinfo | None) -> float:
    try:
        stamp = pd.to_datetime("" if text == "NA" else text.strip(), format="ISO8601")
    except ValueError:
        raise RglmError(
            f'dates are written as "2020-12-31", unlike {some([text])}. Others need as.Date(x, format = ...).'
        ) from None
    zoned = stamp if stamp.tzinfo else stamp.tz_localize(zone or "UTC", ambiguous=True, nonexistent="NaT")
    return zoned.timestamp() if isinstance(zoned, pd.Timestamp) else np.nan


def same_unit(*vectors: Vector) -> Sequence[Vector]:
    """Beside a timestamp, a date is the timestamp of its midnight."""
    like = next((vector for vector in vectors if vector.kind == "timestamp"), None)
    return [as_time(vector, like) if like and vector.kind == "date" else vector for vector in vectors]
