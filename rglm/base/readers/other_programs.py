"""Files of Stata, SPSS and Excel. Each is parsed as data: nothing in it runs."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from rglm.base.factors.levels import factor
from rglm.base.readers.delimited import refuse_totals, warn_of_second_header
from rglm.base.readers.field_types import Notation, convert
from rglm.base.readers.sources import File, opened
from rglm.printing.numbers import as_character
from rglm.support.arguments import import_extra, listed, whole_number
from rglm.support.conditions import RglmError, warn


def labelled_factor(codes: pd.Series, labels: Mapping[Any, str]) -> pd.Series:
    """A factor in the order of the codes. A code that has no label is its own, as in haven's `as_factor`."""
    # Stata's missing values .a to .z may have labels too, and stay missing.
    is_text = codes.dtype.kind == "O"
    labels = {code: x for code, x in labels.items() if pd.notna(code) and isinstance(code, str) == is_text}
    if not codes.isin(list(labels)).any():
        return codes
    levels = sorted({*labels, *codes.dropna().unique()})
    names = [labels.get(code) or (code if isinstance(code, str) else as_character(code)) for code in levels]
    return pd.Series(factor(codes, levels, labels=names))


def _limit(n_max: float) -> int | None:
    return None if n_max == np.inf else whole_number(n_max, "n_max")


def _read_labelled(
    reader: str, file: File, col_select: str | Sequence[str] | None, skip: int, n_max: float, **options: Any
) -> pd.DataFrame:
    read = getattr(import_extra("pyreadstat", "files"), reader)
    skip, limit = whole_number(skip, "skip"), _limit(n_max)
    wanted = None if col_select is None else [col_select] if isinstance(col_select, str) else list(col_select)
    with opened(file, reader) as stream:
        frame, about = read(stream, usecols=wanted, row_offset=skip, row_limit=limit or 0, **options)
    if absent := [name for name in wanted or () if name not in frame]:
        raise RglmError(f"col_select names {listed(absent)}, which the file does not have.")
    for name, column in frame.items():
        is_number = about.readstat_variable_types[name] != "string"
        if is_number and pd.api.types.infer_dtype(column) in ("integer", "floating", "empty"):
            column = pd.to_numeric(column)
        frame[name] = labelled_factor(column, about.variable_value_labels.get(name, {}))
    table = pd.DataFrame(frame[wanted or frame.columns].iloc[:limit])
    if labels := {name: text for name in table if (text := about.column_names_to_labels.get(name))}:
        table.attrs["labels"] = labels
    return table


def read_dta(
    file: File,
    encoding: str | None = None,
    col_select: str | Sequence[str] | None = None,
    skip: int = 0,
    n_max: float = np.inf,
) -> pd.DataFrame:
    """Read a Stata file, as haven's `as_factor(read_dta(file))`. It needs the extra `rglm[files]`.

    A variable with value labels becomes an unordered factor whose levels are in the order of their codes.
    The variables' own labels are in `attrs["labels"]`, where `tbl_regression` finds them.

    >>> from rglm import *
    >>> import io
    >>> file = io.BytesIO()
    >>> data("mtcars").to_stata(file, value_labels={"am": {0: "stick", 1: "lever"}})
    >>> levels(read_dta(io.BytesIO(file.getvalue())).am)
    ['stick', 'lever']
    """
    return _read_labelled("read_dta", file, col_select, skip, n_max, encoding=encoding)


def read_sav(
    file: File,
    encoding: str | None = None,
    user_na: bool = False,
    col_select: str | Sequence[str] | None = None,
    skip: int = 0,
    n_max: float = np.inf,
) -> pd.DataFrame:
    """Read an SPSS file, as haven's `as_factor(read_sav(file))`. It needs the extra `rglm[files]`.

    Value labels make factors, as in `read_dta`. Codes declared as missing are missing, unless `user_na`.

    >>> from rglm import *
    >>> import pyreadstat, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     pyreadstat.write_sav(data("cars"), f"{folder}/cars.sav")
    ...     read_sav(f"{folder}/cars.sav").shape
    (50, 2)
    """
    return _read_labelled("read_sav", file, col_select, skip, n_max, encoding=encoding, user_missing=user_na)


def _sheet(path: File, sheet: str | int | None) -> pd.DataFrame:
    import_extra("python_calamine", "files")
    with opened(path, "read_excel") as stream, pd.ExcelFile(stream, engine="calamine") as book:
        sheets = [str(name) for name in book.sheet_names]
        if sheet not in (None, *sheets, *range(1, len(sheets) + 1)):
            raise RglmError(f"sheet must be one of {listed(sheets)}, or its number from 1, not {sheet!r}.")
        name = sheet if isinstance(sheet, str) else sheets[int(sheet or 1) - 1]
        with warnings.catch_warnings():
            # calamine warns pandas of a changing default, for ranges that neither pandas nor rglm reads.
            warnings.filterwarnings("ignore", ".*load_merged_cells", DeprecationWarning)
            return pd.read_excel(book, name, header=None, dtype=object, na_filter=False)


def _text(cell: object) -> str:
    return str(cell).upper() if isinstance(cell, bool) else str(cell)


def _in_common_type(cells: pd.Series, notation: Notation) -> pd.Series:
    """Cells of one type keep it. Mixed ones, such as numbers of which some are stored as text, are parsed."""
    text = cells.map(_text)
    known = cells[cells.notna() & ~text.isin(["", *notation.na_strings])].infer_objects()
    if known.dtype.kind == "b" or known.empty:
        known = known.astype(bool if len(known) == len(cells) else "boolean")
    elif known.dtype.kind == "O" and all(isinstance(cell, int | float) for cell in known):
        known = known.astype(float)  # TRUE among numbers is 1
    elif known.dtype.kind == "O" and pd.api.types.infer_dtype(known) != "string":
        known = convert(text[known.index], notation, None, None).set_axis(known.index)
    return known.reindex(cells.index)


def read_excel(
    path: File,
    sheet: str | int | None = None,
    *,
    col_names: bool | Sequence[str] = True,
    na: str | Sequence[str] = "",
    trim_ws: bool = True,
    skip: int = 0,
    n_max: float = np.inf,
) -> pd.DataFrame:
    """Read a sheet of an Excel workbook, as readxl's `read_excel`. It needs the extra `rglm[files]`.

    `sheet` is a name, or a number from 1. Names are kept as they are, and a formula gives its saved value.

    >>> from rglm import *
    >>> import io
    >>> file = io.BytesIO()
    >>> data("cars").to_excel(file, index=False)
    >>> read_excel(io.BytesIO(file.getvalue())).shape
    (50, 2)
    """
    cells = _sheet(path, sheet).iloc[whole_number(skip, "skip") :]
    cells = cells.map(lambda x: normalize("NFC", x.strip() if trim_ws else x) if isinstance(x, str) else x)
    is_filled = cells.notna() & (cells != "")
    cells = cells.loc[is_filled.any(axis=1), is_filled.any()]
    notation = Notation([na] if isinstance(na, str) else list(na), ".", "", trim_ws)
    names = [""] * cells.shape[1] if isinstance(col_names, bool) else list(col_names)
    if col_names is True and len(cells):
        names, row, cells = list(map(_text, cells.iloc[0])), cells.index[0] + 1, cells.iloc[1:]
        if len(names) > 2 and sum(map(bool, names)) == 1:
            warn(f"Row {row} names only one column. If it is a title, pass skip={row}.")
        elif len(cells):
            warn_of_second_header(cells.head(20).map(str).to_numpy().tolist(), notation, cells.index[0] + 1)
    if len(names) != cells.shape[1]:
        raise RglmError(f"col_names has {len(names)} names for {cells.shape[1]} columns.")
    cells = cells.iloc[: _limit(n_max)].reset_index(drop=True)
    names = [x if x and names.count(x) == 1 else f"{x}...{at}" for at, x in enumerate(names, 1)]
    columns = {name: _in_common_type(cells.iloc[:, at], notation) for at, name in enumerate(names)}
    if n_max == np.inf:
        refuse_totals(list(columns.values()), len(cells), "n_max")
    return pd.DataFrame(columns)
