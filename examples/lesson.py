"""What the lessons share: their headings, and reading your own file in place of simulated data."""

import argparse

import pandas as pd

from rglm import read_csv


def heading(title):
    print(f"\n{title}\n{'=' * len(title)}")


def show(caption, result):
    print(f"\n{caption}\n\n{str(result).strip(chr(10))}")


def own_data(description, *, outcome, labels=(), **columns):
    """The complete rows of the file named on the command line, under the lesson's names; None without one.

    `columns` maps each of the lesson's names to the file's, which an option of that name overrides. The
    `outcome` holds 0 and 1, those in `labels` hold anything, and the others hold numbers.
    """
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("file", nargs="?", help="a CSV file; without one, the data is simulated")
    for name, usual in columns.items():
        parser.add_argument(f"--{name}", default=usual, metavar="COLUMN", help=f"by default, {usual}")
    given = vars(parser.parse_args())
    path = given.pop("file")
    if path is None:
        return None
    try:
        table = read_csv(path, check_names=False, na_strings=["NA", ""])
    except (OSError, ValueError) as error:
        parser.error(str(error))

    for name, column in given.items():
        if column not in table:
            parser.error(f"{path} has no column {column}. Choose one with --{name}: {', '.join(table)}.")
    rows = pd.DataFrame({name: table[column] for name, column in given.items()}).dropna()
    for name, column in given.items():
        if name == outcome and set(rows[name]) != {0, 1}:
            parser.error(f"The column {column} must hold both 0 and 1, and nothing else.")
        if name not in labels and not pd.api.types.is_numeric_dtype(rows[name]):
            parser.error(f"The column {column} must hold numbers.")
    print(f"Read {len(table)} rows from {path}, of which {len(rows)} are complete.")
    return rows.astype({outcome: int})
