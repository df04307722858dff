"""R's console layout of vectors, matrices and paragraphs. No text here ends with a newline."""

import unicodedata
from collections.abc import Iterator, Sequence
from typing import Literal

from rglm.printing.options import settings

_ESCAPES = {
    "\\": "\\\\",
    "\a": r"\a",
    "\b": r"\b",
    "\f": r"\f",
    "\n": r"\n",
    "\r": r"\r",
    "\t": r"\t",
    "\v": r"\v",
}
_VISIBLE = {
    **{code: f"\\{code:03o}" for code in (*range(0x20), 0x7F)},
    **{code: f"\\u{code:04x}" for code in (*range(0x80, 0xA0), 0x2028, 0x2029)},
    **str.maketrans(_ESCAPES),
}


def visible(text: str) -> str:
    """Text as R's `print` shows it, with backslashes and control characters as escapes."""
    return text if text.isprintable() and "\\" not in text else text.translate(_VISIBLE)


def display_width(text: str) -> int:
    """Columns taken in a terminal: none for a combining accent, two for an East Asian character."""
    if text.isascii():
        return len(text)
    spacing = (char for char in text if unicodedata.category(char) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in spacing)


def pad(text: str, width: int, justify: Literal["left", "right"] = "right") -> str:
    """Text filled with spaces to a display width, and set to the given side."""
    spaces = " " * (width - display_width(text))
    return text + spaces if justify == "left" else spaces + text


def widest(texts: Sequence[str]) -> int:
    """The largest display width."""
    return max(map(display_width, texts), default=0)


def justified(texts: Sequence[str], justify: Literal["left", "right"] = "left") -> list[str]:
    """R's `format` of strings: all padded to the widest."""
    width = widest(texts)
    return [pad(text, width, justify) for text in texts]


def wrap(text: str, width: float | None = None, prefix: str = "") -> list[str]:
    """R's `strwrap` of one paragraph: lines shorter than `width`, by default nine tenths of the console."""
    width = 0.9 * settings.width if width is None else width
    lines: list[str] = []
    for word in text.split():
        if lines and display_width(lines[-1]) + display_width(word) + 2 <= width:
            lines[-1] += " " + word
        else:
            lines.append(word)
    return [prefix + line for line in lines or [""]]


def vector_text(cells: Sequence[str], names: Sequence[str] | None = None, *, gap: int = 1) -> str:
    """Formatted cells as R prints a vector: under their names, or after `[1]`."""
    space = " " * gap
    lines = []
    if names is None:
        width, margin = widest(cells), len(str(len(cells))) + 2
        count = max(1, (settings.width - margin) // max(1, width + gap))
        for start in range(0, len(cells), count):
            row = "".join(space + pad(cell, width) for cell in cells[start : start + count])
            lines.append(f"[{start + 1}]".rjust(margin) + row)
        return "\n".join(lines)
    names = [visible(name) for name in names]
    width = max(widest(cells), widest(names))
    count = max(1, settings.width // max(1, width + gap))
    for start in range(0, len(cells), count):
        for texts in (names, cells):
            lines.append("".join(pad(text, width) + space for text in texts[start : start + count]))
    return "\n".join(lines)


def _panels(widths: Sequence[int], margin: int) -> Iterator[slice]:
    """Runs of columns that fit the console beside the row names. A run has at least one column."""
    start, used = 0, margin
    for position, width in enumerate(widths):
        if position > start and used + width >= settings.width:
            yield slice(start, position)
            start, used = position, margin
        used += width
    yield slice(start, None)


def _stub(row_names: Sequence[str] | None, count: int, title: str, titled: bool) -> list[str]:
    """The left margin of a matrix, from its header line down, at one width."""
    if row_names is None:
        labels = [f"[{row + 1},]".rjust(len(str(count + 1)) + 3) for row in range(count)]
    else:
        labels = [visible(name) for name in row_names]
    width = widest(labels or ["[1,]"])
    indent = max(2, display_width(title) - width) if titled else 0
    return [
        pad(text, width + indent, "left") for text in (title, *(" " * indent + label for label in labels))
    ]


def matrix_text(
    columns: Sequence[Sequence[str]],
    row_names: Sequence[str] | None,
    column_names: Sequence[str] | None,
    *,
    right: bool = True,
    gap: int = 1,
    row_title: str = "",
    column_title: str = "",
) -> str:
    """Columns of formatted cells as R prints a matrix. Without names, it has `[1,]` and `[,1]`.

    The titles are the names of the dimensions, as a two-way table has them.
    """
    titled = bool(row_title or column_title)
    stub = _stub(row_names, len(columns[0]) if columns else len(row_names or ()), row_title, titled)
    if column_names is None:
        column_names = [f"[,{column + 1}]" for column in range(len(columns))]
    padded = []
    for name, cells in zip(column_names, columns, strict=True):
        texts = justified([visible(name), *cells], "right" if right else "left")
        padded.append([" " * gap + text for text in texts])
    margin = display_width(stub[0])
    lines = []
    for panel in _panels([display_width(column[0]) for column in padded], margin):
        if titled:
            lines.append(" " * margin + column_title)
        lines.extend(map("".join, zip(stub, *padded[panel], strict=True)))
    return "\n".join(lines)
