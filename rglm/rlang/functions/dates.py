"""Dates, which count days since 1970, and timestamps, which count seconds."""

from __future__ import annotations

import datetime
import re
from contextlib import suppress

import numpy as np
import pandas as pd

from rglm.rlang.coercion import as_text, as_time, from_column, to_timestamps
from rglm.rlang.learner import Function
from rglm.rlang.vector import SECONDS_A_DAY, TIMES, Vector, coded, from_scalars, numeric
from rglm.support.arguments import match_arg
from rglm.support.conditions import RglmError

_SHORTHANDS = {"%F": "%Y-%m-%d", "%T": "%H:%M:%S", "%R": "%H:%M", "%D": "%m/%d/%y", "%e": "%d", "%h": "%b"}
_SECONDS = {"secs": 1, "mins": 60, "hours": 3600, "days": SECONDS_A_DAY, "weeks": 7 * SECONDS_A_DAY}


def _zone(name: str) -> datetime.tzinfo | None:
    try:
        return None if name in ("UTC", "GMT", "") else pd.Timestamp(0, tz=name).tzinfo
    except (KeyError, ValueError):
        raise RglmError(f"'{name}' is not a time zone.") from None


def _read_start(text: str, format: str) -> datetime.datetime | None:
    """R's `strptime` passes over whatever follows the format, such as the time after a date."""
    try:
        return datetime.datetime.strptime(text, format)
    except ValueError as error:
        rest = str(error).partition("unconverted data remains: ")[2]
    with suppress(ValueError):
        return datetime.datetime.strptime(text.removesuffix(rest), format)
    return None


def _read(x: Vector, format: str, zone: datetime.tzinfo | None) -> Vector:
    """Text as timestamps, with NA for what does not fit the format."""
    format = re.sub("%.", lambda code: _SHORTHANDS.get(code[0], code[0]), format)
    # R reads the full and the short name of a month alike, and seconds with or without a fraction.
    months = dict.fromkeys(format.replace(*pair) for pair in (("%B", "%b"), ("%b", "%B")))
    formats = dict.fromkeys(each.replace("%OS", seconds) for each in months for seconds in ("%S.%f", "%S"))
    labels = [label.strip() for label in x.labels]
    stamps = pd.to_datetime(labels, format=next(iter(formats)), errors="coerce", utc=True)
    seconds = np.array(from_column(stamps).data)
    for place in np.flatnonzero(np.isnan(seconds)):
        if stamp := next(filter(None, (_read_start(labels[place], each) for each in formats)), None):
            seconds[place] = stamp.replace(tzinfo=stamp.tzinfo or datetime.UTC).timestamp()
    times = Vector("timestamp", seconds, zone=zone if "%z" in format else None)
    return as_time(times, times._replace(zone=zone)).take(x.data)


def _as_timestamp(
    x: Vector, tz: str | None = None, format: str | None = None, *, origin: str | None = None
) -> Vector:
    zone = x.zone if tz is None else _zone(tz)
    if x.is_coded:
        return _read(x, format, zone) if format else as_time(x, Vector("timestamp", x.data, zone=zone))
    if x.kind == "date":
        return Vector("timestamp", x.data * SECONDS_A_DAY, zone=zone)
    if x.kind != "timestamp" and (origin := origin or _unless_format(format)):
        x = numeric(x.data + _as_timestamp(from_scalars([origin])).data)
    return Vector("timestamp", x.data, zone=zone)


def _unless_format(text: str | None) -> str | None:
    return None if text is None or "%" in text else text


def _as_date(
    x: Vector, format: str | None = None, *, origin: str | None = None, tz: str | None = None
) -> Vector:
    """As in R, the second argument is the format of text, the origin of numbers, the zone of timestamps."""
    if x.is_coded:
        days = [re.sub(r"(?<=\d)[T ]\d\d?:.*", "", label) for label in x.labels]
        times = _read(x, format, None) if format else _as_timestamp(coded("text", x.data, days))
    elif x.kind == "timestamp":
        times = _as_timestamp(x, tz or _unless_format(format) or "UTC")
        times = from_column(to_timestamps(times).tz_localize(None)) if times.zone else times
    elif x.kind == "date":
        return x
    else:
        if format and not origin and "%" in format and not x.missing().all():
            raise RglmError("a format reads text, and these are numbers. Write as.character() round them.")
        start = from_scalars([origin or _unless_format(format) or "1970-01-01"])
        return Vector("date", x.data + _as_date(start).data)
    return Vector("date", np.floor(times.data / SECONDS_A_DAY))


def _format(x: Vector, format: str | None = None, tz: str | None = None) -> Vector:
    if x.kind not in TIMES:
        raise RglmError("only dates and timestamps can be formatted. Use as.Date() first.")
    x = _as_timestamp(x, tz) if x.kind == "timestamp" else x
    codes, found = pd.factorize(x.data)
    return coded("text", codes, to_timestamps(x.holding(found)).strftime(format)) if format else as_text(x)


def _weekdays(x: Vector, abbreviate: bool = False) -> Vector:
    return _format(x, "%a" if abbreviate else "%A")


def _months(x: Vector, abbreviate: bool = False) -> Vector:
    return _format(x, "%b" if abbreviate else "%B")


def _difftime(time1: Vector, time2: Vector, tz: str | None = None, units: str = "auto") -> Vector:
    if units == "auto" and {time1.kind, time2.kind} != {"date"}:
        raise RglmError('R would choose the unit from the values. Give it, as in units = "days".')
    seconds = _as_timestamp(time1, tz).data - _as_timestamp(time2, tz).data
    unit = "days" if units == "auto" else match_arg(units, [*_SECONDS], "'units'")
    return numeric(seconds / _SECONDS[unit])._replace(unit=_SECONDS[unit])


FUNCTIONS: dict[str, Function] = {
    "as.Date": _as_date,
    "as.POSIXct": _as_timestamp,
    "format": _format,
    "weekdays": _weekdays,
    "months": _months,
    "difftime": _difftime,
}
