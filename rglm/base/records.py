"""The lines of a delimited file: where its table starts, and whether every row is whole.

pandas pads a short row and lets an open quote swallow the next ones, so it is given only checked rows.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from rglm.support.conditions import RglmError

_HEAD_RECORDS = 200
_NUMBER_LIKE = re.compile(r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?|NA")


class Dialect(NamedTuple):
    """`quote` is empty when nothing is quoted; `skip_spaces` lets spaces precede a field or its quote."""

    sep: str
    quote: str
    skip_spaces: bool

    def reader(self, lines: Iterator[str], strict: bool = False) -> Iterator[list[str]]:
        return csv.reader(
            lines,
            delimiter=self.sep,
            quotechar=self.quote or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            skipinitialspace=self.skip_spaces,
            strict=strict,
        )

    def line(self, fields: list[str]) -> str:
        quote = self.quote
        return self.sep.join(quote + field.replace(quote, quote * 2) + quote for field in fields)


class Record(NamedTuple):
    """One row, on the lines from `start` up to `end`, counted from 0."""

    start: int
    end: int
    fields: list[str]

    @property
    def is_blank(self) -> bool:
        return not "".join(self.fields).strip()

    @property
    def has_number(self) -> bool:
        return any(_NUMBER_LIKE.fullmatch(field.strip()) for field in self.fields)


def strip_comments(text: str, marker: str, quotes: str) -> str:
    """The text without what follows `marker` on a line, outside quotes."""
    if not marker or marker not in text:
        return text
    quoted = "|".join(rf"(?<!\w){quote}[^{quote}\n]*{quote}" for quote in map(re.escape, quotes)) or "(?!)"
    return re.sub(rf"({quoted})|{re.escape(marker)}.*", r"\1", text)


def spaces_to_tabs(lines: list[str], quotes: str, start: int) -> list[str]:
    """The lines from `start`, whose fields are parted by any white space, with tabs and double quotes."""
    quoted = "".join(rf"{quote}(?:\\.|[^{quote}\\])*{quote}(?![^ \t])|" for quote in map(re.escape, quotes))
    token, special = re.compile(quoted + r"[^ \t]+"), re.compile(f'["{re.escape(quotes)}]|[^\t -~]')
    dialect = Dialect("\t", '"', False)

    def unquoted(field: str, number: int) -> str:
        if field[0] not in quotes:
            return field
        if len(field) < 2 or field[-1] != field[0]:
            raise _open_quote(number)
        return field[1:-1].replace("\\" + field[0], field[0])

    return [
        dialect.line([unquoted(field, number) for field in token.findall(line)])
        if special.search(line)
        else "\t".join(line.split())
        for number, line in enumerate(lines[start:], start)
    ]


def _open_quote(start: int) -> RglmError:
    return RglmError(
        f'A quote that opens on line {start + 1} is not closed properly. Close it, or pass quote="" if '
        "quotes in this file are ordinary characters."
    )


class Lines:
    """Parses the record that starts at any line."""

    def __init__(self, lines: list[str], dialect: Dialect) -> None:
        self.lines, self.dialect = lines, dialect
        self._next = 0
        self._reader = dialect.reader(iter(self._take, ""))

    def _take(self) -> str:
        if self._next == len(self.lines):
            raise csv.Error
        self._next += 1
        return self.lines[self._next - 1] + "\n"

    def record(self, start: int) -> Record:
        self._next = start
        try:
            fields = next(self._reader)
            if self._next > start + 1:
                # A second stray quote, some rows on, would pass for the end of the first.
                next(self.dialect.reader(iter(["\n".join(self.lines[start : self._next])]), strict=True))
        except csv.Error:
            raise _open_quote(start) from None
        return Record(start, self._next, fields)

    def head(self, start: int, count: int = _HEAD_RECORDS) -> list[Record]:
        """The first records that are not blank. A line that cannot be parsed counts as one field."""
        records: list[Record] = []
        while start < len(self.lines) and len(records) < count:
            try:
                record = self.record(start)
            except RglmError:
                return [*records, Record(start, start + 1, [self.lines[start]])]
            records += [] if record.is_blank else [record]
            start = record.end
        return records


def usual_width(records: list[Record]) -> int:
    """The commonest number of fields; in a tie, that of the later records."""
    return Counter(len(record.fields) for record in reversed(records)).most_common(1)[0][0]


def without_title(records: list[Record]) -> list[Record]:
    """The records from the header on. Lines above it are a title only if they cannot be the header."""
    width = usual_width(records)

    def is_note(record: Record) -> bool:
        return len(record.fields) < width or (width > 1 and not "".join(record.fields[1:]).strip())

    at = next((at for at, record in enumerate(records) if not is_note(record)), 0)
    notes, header, rows = records[:at], records[at], records[at + 1 :]
    if not notes:
        return records
    set_apart = header.start > notes[-1].end
    brief = all(not "".join(note.fields[1:]).strip() for note in notes)
    if header.has_number or not all(field.strip() for field in header.fields[1:-1]):
        is_title = brief and set_apart and width > 2 and len(notes[-1].fields) != width
    elif brief:
        is_title = width > 2 or set_apart or any(row.has_number for row in rows)
    else:
        names_all_but_first = len(notes[0].fields) == width - 1 and not set_apart
        is_title = not names_all_but_first and any(row.has_number for row in rows)
    return records[at:] if is_title else records


def _suspect_lines(lines: list[str], width: int, dialect: Dialect) -> list[int]:
    """The lines that may be blank, ragged or part of a longer record. The others need no parsing."""
    marks = f"{dialect.sep}{dialect.quote}\n".encode()
    skeleton = "\n".join(lines).encode().translate(None, bytes(set(range(256)) - set(marks)))
    if dialect.quote:
        skeleton = skeleton.replace(dialect.quote.encode() * 2, b"")
    whole, filler = dialect.sep.encode() * (width - 1), f" \t{dialect.sep}{dialect.quote}"
    pairs = enumerate(zip(skeleton.split(b"\n"), lines, strict=False))
    return [at for at, (found, line) in pairs if found != whole or not line.lstrip(filler)]


def _fitted(record: Record, width: int, fill: bool) -> list[str]:
    """The fields of a row that has too few or too many, if only blanks make the difference."""
    count = len(record.fields)
    if (count < width and not fill) or "".join(record.fields[width:]).strip():
        remedy = (
            "pass fill=True to pad short rows, or use skip= or nrows= to leave out lines round the table"
            if count < width
            else "quote a value that holds the separator, or check sep= and skip="
        )
        raise RglmError(
            f"The table has {width} column{'s' * (width != 1)}, but line {record.start + 1} has {count} "
            f"field{'s' * (count != 1)}. Mend that line, {remedy}."
        )
    return (record.fields + [""] * width)[:width]


def whole_rows(
    source: Lines, start: int, width: int, *, fill: bool, keep_blank: bool, limit: int | None
) -> list[str]:
    """The text of each row from line `start` on, up to `limit` of them, each with `width` fields."""
    lines, dialect = source.lines, source.dialect
    rows: list[str] = []
    done = start
    for offset in _suspect_lines(lines[start:], width, dialect):
        at = start + offset
        if at < done:
            continue
        rows += lines[done:at]
        if limit is not None and len(rows) >= limit:
            return rows[:limit]
        record = source.record(at)
        done = record.end
        if record.is_blank:
            rows += [dialect.line([""] * width)] if keep_blank else []
        elif len(record.fields) != width:
            rows.append(dialect.line(_fitted(record, width, fill)))
        else:
            spanned = lines[at:done]
            if (
                len(spanned) > 1
                and width > 1
                and all(line.count(dialect.sep) == width - 1 for line in spanned)
            ):
                raise _open_quote(at)
            rows.append("\n".join(spanned))
    return (rows + lines[done:])[:limit]
