"""R's `read.csv` and its relatives."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, TypedDict, Unpack

import pandas as pd

from rglm.base.factors.levels import factor
from rglm.base.names import make_names
from rglm.base.readers.delimited import parse, read_columns, refuse_totals, row_index, warn_of_second_header
from rglm.base.readers.field_types import Notation, classes_of, shows_decimal_mark
from rglm.base.readers.rows import (
    Dialect,
    find_table,
    spaces_to_tabs,
    starts_with_names,
    strip_comments,
    whole_rows,
)
from rglm.base.readers.sources import File, as_utf8, content_of, line_at
from rglm.base.vectors import as_series
from rglm.support.arguments import whole_number
from rglm.support.conditions import RglmError

RowNames: TypeAlias = bool | int | str | Sequence[Any] | None
Classes: TypeAlias = str | Sequence[str | None] | Mapping[str, str] | None


class Options(TypedDict, total=False):
    """The arguments that the other readers pass on to `read_table`."""

    row_names: RowNames
    col_names: Sequence[str] | None
    as_is: bool | None
    na_strings: str | float | Sequence[str | float]
    colClasses: Classes
    nrows: int
    skip: int
    check_names: bool
    strip_white: bool
    blank_lines_skip: bool
    stringsAsFactors: bool
    fileEncoding: str
    encoding: str
    text: str | None
    thousands: str


class _Usual(str):
    """A default mark. Unlike one that the caller names, it gives way to another that the file shows."""


_COMMA, _SEMICOLON, _POINT = _Usual(","), _Usual(";"), _Usual(".")
_SEPARATORS = {",": ",;\t|", ";": ";\t"}


def _check_marks(sep: str, quote: str, dec: str, comment_char: str) -> None:
    for name, mark in {"sep": sep, "dec": dec, "comment_char": comment_char}.items():
        if not re.fullmatch(r"[\x01-\t -~]" + "?" * (name != "dec"), mark):
            raise RglmError(f"{name} must be one ASCII character, not {mark!r}.")
    if not re.fullmatch(r"[!-/:-@_`{-~]*", quote) or (sep and sep in quote):
        raise RglmError(f'quote must hold the characters that quote a value, or be "", not {quote!r}.')


def _prepared(data: bytes, sep: str, quote: str, comment_char: str, skip: int) -> tuple[bytes, bytes, bytes]:
    """The text with skipped lines and comments made blank, the separators that it may have, and its quote."""
    seps, quotes = (_SEPARATORS[sep] if isinstance(sep, _Usual) else sep).encode(), quote.encode()
    if skip:
        *skipped, rest = data.split(b"\n", skip)
        data = b"\n" * len(skipped) + rest
    if comment_char and comment_char.encode() in data:
        data = strip_comments(data, comment_char.encode(), quotes)
    if not sep:
        return spaces_to_tabs(data, quotes), b"\t", b'"' * bool(quotes)
    if told := re.match(rb"sep=([ -~\t])\n", data):
        data, seps = data[told.end() - 1 :], told[1]
    opening = len(quotes) > 1 and re.search(rb"(?<![^%s\n])[%s]" % (re.escape(seps), re.escape(quotes)), data)
    return data, seps, opening[0] if opening else quotes[:1]


def _decimal_mark(rows: bytes, sep: bytes, is_sep_named: bool, dec: str, thousands: str) -> str:
    # A file that turns out to have semicolons most likely has decimal commas too.
    if sep == b";" and isinstance(dec, _Usual):
        marks = [mark for mark in (".," if is_sep_named and dec == "." else ",.") if mark != thousands]
        dec = next((mark for mark in marks if shows_decimal_mark(rows, mark)), marks[0])
    if dec == thousands:
        raise RglmError(f'"{dec}" cannot mark both decimals and thousands: set dec= as well.')
    return str(dec)


def _column_names(header: list[str], width: int, col_names: Sequence[str] | None) -> list[str]:
    """A name for each column of the file. Unnamed row names are called "row.names", as in R."""
    names = header or [f"V{number}" for number in range(1, width + 1)]
    given = names if col_names is None else [str(name) for name in as_series(col_names, "col_names")]
    if len(given) not in (len(names), width):
        raise RglmError(f"col_names has {len(given)} names for {len(names)} columns.")
    return ["row.names"] * (width - len(given)) + given


def read_table(
    file: File | None = None,
    header: bool | int | None = None,
    sep: str = "",
    quote: str = "\"'",
    dec: str = ".",
    *,
    row_names: RowNames = None,
    col_names: Sequence[str] | None = None,
    as_is: bool | None = None,
    na_strings: str | float | Sequence[str | float] = "NA",
    colClasses: Classes = None,
    nrows: int = -1,
    skip: int = 0,
    check_names: bool = True,
    fill: bool = False,
    strip_white: bool = True,
    blank_lines_skip: bool = True,
    comment_char: str = "#",
    stringsAsFactors: bool = False,
    fileEncoding: str = "",
    encoding: str = "unknown",
    text: str | None = None,
    thousands: str = "",
) -> pd.DataFrame:
    r"""Read a file with white space between its fields, as R's `read.table`. The options are `read_csv`'s.

    "#" starts a comment. Unless `header` is given, the first line is a header only if it is one field short,
    and then the rows start with their names.

    >>> from rglm import *
    >>> read_table(text="dose dead\n1.5 0  # first\n2.25 1", header=True).dose.tolist()
    [1.5, 2.25]
    """
    if (file is None) == (text is None):
        raise RglmError("Give either a file to read, or its content as text=.")
    if not isinstance(header, bool | None):  # to pandas, header=0 means the opposite of False
        raise RglmError("header must be True or False. To pass over lines above the header, use skip=.")
    _check_marks(sep, quote, dec, comment_char)
    data = as_utf8(text or "" if file is None else content_of(file, "read_csv"), fileEncoding or encoding)
    data, seps, quote_mark = _prepared(data, sep, quote, comment_char, whole_number(skip, "skip"))
    dialect = Dialect(seps, quote_mark, strip_white and seps != b" ")
    found, (top, *below) = find_table(data, dialect, bool(header), nrows + (header is None and nrows >= 0))
    dialect, width = dialect._replace(sep=found), len(top.fields)
    is_quoted = bool(below and quote_mark) and data.startswith(quote_mark, below[0].start)
    has_names = starts_with_names(top, below, found, is_quoted or row_names is not None)
    heading: list[str] = []
    if header or (header is None and has_names):
        line, _ = whole_rows(data[: top.end], top.start, width, dialect, 1, fill=False, keep_blank=False)
        heading = [name.strip() for name in parse(line, dialect, dtype=object).iloc[0]]
        start, width = top.end, width + has_names
    else:
        start = top.start
        if fill:
            width = max(width, *(len(line.fields) for line in below), len(col_names or ()))
    rows, count = whole_rows(data, start, width, dialect, nrows, fill=fill, keep_blank=not blank_lines_skip)

    names = _column_names(heading, width, col_names)
    names = make_names(names) if check_names else names
    kinds = classes_of(colClasses, names)
    if row_names is None and 0 < len(heading) < width:
        row_names, kinds[0] = 1, None
    missing = [str(x).strip() if strip_white else str(x) for x in as_series(na_strings, "na_strings")]
    dec = _decimal_mark(rows, found, seps == found, dec, thousands)
    notation = Notation(missing, dec, thousands, strip_white)
    columns = read_columns(rows, dialect, notation, names, kinds)
    if heading and below:
        first_rows = [[field.decode(errors="replace") for field in line.fields] for line in below[:20]]
        warn_of_second_header(first_rows, notation, line_at(data, below[0].start))
    if nrows < 0:
        refuse_totals(list(columns.values()), count, "nrows")
    # A separator at the end of every line makes a last column with neither name nor values.
    for at, name in zip(range(width - 1, 0, -1), reversed(heading), strict=False):
        if name or col_names is not None or at not in columns or columns[at].notna().any():
            break
        del columns[at]
    is_numbered = row_names is None or row_names is False
    index = pd.RangeIndex(count) if is_numbered else row_index(row_names, columns, names, count)
    if stringsAsFactors if as_is is None else not as_is:
        columns |= {at: factor(x) for at, x in columns.items() if not kinds[at] and x.dtype.kind == "O"}
    frame = pd.DataFrame(columns, index=pd.RangeIndex(count), copy=False)
    frame.index, frame.columns = index, pd.Index([names[at] for at in columns])
    return frame


def read_csv(
    file: File | None = None,
    header: bool | int = True,
    sep: str = _COMMA,
    quote: str = '"',
    dec: str = _POINT,
    fill: bool = False,
    comment_char: str = "",
    **options: Unpack[Options],
) -> pd.DataFrame:
    r"""Read a CSV file, from a path, a URL, an open file or `text=`, as R's `read.csv`.

    Names are made syntactic ("2nd rate" becomes "X2nd.rate"), and only "NA" and a blank among numbers are
    missing. Unless `sep` and `dec` are given, tabs, and semicolons with decimal commas, are recognised.
    A title above the header and blank rows are passed over; a ragged row or an open quote is an error.

    The options are R's: `row_names` (a name, or a number from 1), `col_names`, `na_strings`, `colClasses`,
    `nrows`, `skip`, `check_names`, `fill`, `strip_white`, `blank_lines_skip`, `comment_char`,
    `stringsAsFactors`, `as_is` and `fileEncoding`. `thousands` names a mark that groups digits.

    >>> from rglm import *
    >>> read_csv(text="paid late;plan;rate\n1;None;0,5\n0;Gold;NA")
       paid.late  plan  rate
    0          1  None   0.5
    1          0  Gold   NaN
    """
    return read_table(file, header, sep, quote, dec, fill=fill, comment_char=comment_char, **options)


def read_csv2(
    file: File | None = None,
    header: bool | int = True,
    sep: str = _SEMICOLON,
    quote: str = '"',
    dec: str = _COMMA,
    fill: bool = False,
    comment_char: str = "",
    **options: Unpack[Options],
) -> pd.DataFrame:
    r"""Read a file with semicolons and decimal commas, as R's `read.csv2`. The options are `read_csv`'s.

    >>> from rglm import *
    >>> read_csv2(text="dose;dead\n1,5;0\n2,25;1").dose.tolist()
    [1.5, 2.25]
    """
    return read_table(file, header, sep, quote, dec, fill=fill, comment_char=comment_char, **options)


def read_delim(
    file: File | None = None,
    header: bool | int = True,
    sep: str = "\t",
    quote: str = '"',
    dec: str = ".",
    fill: bool = False,
    comment_char: str = "",
    **options: Unpack[Options],
) -> pd.DataFrame:
    r"""Read a file with tabs between its fields, as R's `read.delim`. The options are `read_csv`'s.

    >>> from rglm import *
    >>> read_delim(text="dose\tdead\n1.5\t0\n2.25\t1").dose.tolist()
    [1.5, 2.25]
    """
    return read_table(file, header, sep, quote, dec, fill=fill, comment_char=comment_char, **options)
