"""The bytes of a file, wherever it is and however it is packed."""

import bz2
import gzip
import io
import lzma
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import IO, TypeAlias

from rglm.support.conditions import RglmError

File: TypeAlias = str | PathLike[str] | IO[str] | IO[bytes]

_UNPACKERS = {rb"\x1f\x8b": gzip.decompress, rb"BZh\d1AY": bz2.decompress, rb"\xfd7zXZ": lzma.decompress}
# How each format's files begin.
_READERS = {
    "read_dta": rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01",
    "read_sav": rb"\$FL[23]",
    "read_excel": rb"\xd0\xcf\x11\xe0|PK\x03\x04",
    "readRDS": rb"X\n\0\0\0",
    "load": rb"RD[AX][23]\n",
    "load_model": rb'\{\s*"format": "rglm model"',
}
_R_ENCODINGS = {
    "": "utf-8",
    "UNKNOWN": "utf-8",
    "UTF-8-BOM": "utf-8",
    "UCS-2LE": "utf-16-le",
    "UCS-2BE": "utf-16-be",
}


def content_of(file: File, reader: str) -> bytes | str:
    """The unpacked content of a path, a URL or an open file, unless it is meant for another reader."""
    if isinstance(file, str) and re.match(r"(https?|ftp|file)://", file):
        from urllib.request import urlopen

        with urlopen(file) as response:
            data: bytes | str = response.read()
    else:
        data = Path(file).expanduser().read_bytes() if isinstance(file, str | PathLike) else file.read()
    if isinstance(data, str):
        return data
    try:
        data = next((unpack(data) for start, unpack in _UNPACKERS.items() if re.match(start, data)), data)
        if data.startswith(b"PK\x03\x04"):
            archive = zipfile.ZipFile(io.BytesIO(data))
            names = [name for name in archive.namelist() if not re.match(r"__MACOSX/|.*/$", name)]
            if len(names) == 1:
                data = archive.read(names[0])
            elif not {"[Content_Types].xml", "mimetype"} & set(names):
                raise RglmError(f"The archive holds {len(names)} files. Unpack it, and read one of them.")
    except (OSError, EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile) as error:
        raise RglmError(f"The compressed file is damaged: {error}.") from None
    if (right := next((name for name, start in _READERS.items() if re.match(start, data)), reader)) != reader:
        raise RglmError(f"This file is not in a format that {reader}() reads. Read it with {right}().")
    return data


@contextmanager
def opened(file: File, reader: str) -> Iterator[io.BytesIO]:
    """The file's content. Each library has its own errors for a damaged file, and they become RglmError."""
    content = content_of(file, reader)
    if isinstance(content, str):
        raise RglmError(f'{reader}() needs a path, or a file that was opened with mode "rb".')
    try:
        yield io.BytesIO(content)
    except (RglmError, MemoryError, Warning):
        raise
    except Exception as error:
        advice = "If it is text, use read_csv()."
        if re.match(_READERS["readRDS"] + b"|" + _READERS["load"], content):
            advice = "If it holds models or functions, save the data frames alone in R."
        raise RglmError(f"{reader}() cannot read this file ({error}). {advice}") from error


def line_at(text: bytes, position: int) -> int:
    """The number of the line that holds this byte."""
    return len((text[:position] + b".").splitlines())


def as_utf8(content: bytes | str, encoding: str) -> bytes:
    """Text in UTF-8, each of whose lines ends with a bare newline."""
    codec = _R_ENCODINGS.get(encoding.upper(), encoding)
    try:
        text = content if isinstance(content, str) else content.decode(codec)
    except LookupError:
        raise RglmError(f'fileEncoding="{codec}" is unknown. Try "cp1252", "latin1" or "utf-16".') from None
    except UnicodeDecodeError as error:
        raise RglmError(
            f"The file is not {codec} text: see line {line_at(error.object, error.start)}. "
            'Name its encoding, such as fileEncoding="cp1252" (Windows), "latin1" or "utf-16".'
        ) from None
    text = io.IncrementalNewlineDecoder(None, translate=True).decode(text.removeprefix("\ufeff"), final=True)
    # An accent stored apart from its letter would make a second level that looks like the first.
    data = unicodedata.normalize("NFC", text).encode()
    if (nul := data.find(b"\0")) >= 0:
        raise RglmError(
            f"There is a NUL character on line {line_at(data, nul)}. Remove it, or try "
            'fileEncoding="utf-16-le".'
        )
    return data if data.endswith(b"\n") else data + b"\n"
