"""The small classic data sets that come with rglm. data/NOTICE.md gives their sources and terms."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from rglm.base.factors.levels import factor
from rglm.base.readers.delimited import EXACT_FLOATS
from rglm.support.arguments import did_you_mean
from rglm.support.conditions import RglmError

_FOLDER = Path(__file__).with_name("data")


def _read(name: str, entry: dict[str, Any]) -> pd.DataFrame:
    frame: pd.DataFrame = pd.read_csv(
        _FOLDER / f"{name}.csv",
        index_col=0 if entry["row_names"] else None,
        dtype=dict.fromkeys([*entry["text"], *entry["levels"]], str),
        keep_default_na=False,
        na_values=[""],
        **EXACT_FLOATS,
    )
    for column, levels in entry["levels"].items():
        frame[column] = factor(frame[column], levels, ordered=column in entry["ordered"])
    return frame.rename_axis(None)


def data(name: str | None = None, package: str | None = None) -> pd.DataFrame:
    """A fresh copy of a bundled data set, as R's `data`; without a name, the list of them.

    Factors have R's levels, and the index holds R's row names where they are not just 1, 2, 3...
    R's contingency tables (`Titanic`, `UCBAdmissions`) come as one row for each cell, with its `Freq`.

    >>> from rglm import *
    >>> data("mtcars").iloc[:2, :3]
                    mpg  cyl   disp
    Mazda RX4      21.0    6  160.0
    Mazda RX4 Wag  21.0    6  160.0
    """
    catalog = json.loads((_FOLDER / "catalog.json").read_text(encoding="utf-8"))
    if package is not None:
        packages = sorted({entry["package"] for entry in catalog.values()})
        if package not in packages:
            raise RglmError(f"rglm has data from the R packages {', '.join(packages)}, not from {package!r}.")
        catalog = {item: entry for item, entry in catalog.items() if entry["package"] == package}
    if name is None:
        return pd.DataFrame.from_dict(catalog, orient="index")[["package", "title"]]
    if name not in catalog:
        where = f" from {package}" if package else ""
        raise RglmError(
            f"No data set{where} is named '{name}'.{did_you_mean(name, catalog)} data() lists them."
        )
    return _read(name, catalog[name])
