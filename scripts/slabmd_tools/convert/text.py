"""Opens text as people save it: compressed or not, in any usual encoding, with any line ending."""

from __future__ import annotations

import bz2
import codecs
import contextlib
import gzip
import io
import lzma
import math
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from .findings import InputError

DECOMPRESSORS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ": lzma.open, b"BZh": bz2.open}
NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
INTEGER = re.compile(r"[-+]?[0-9]{1,18}")


def as_western(error: UnicodeError) -> tuple[str, int]:
    """Bytes that are not UTF-8 are nearly always a title or comment in a Western code page."""
    if not isinstance(error, UnicodeDecodeError):
        raise error
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("western", as_western)


@contextlib.contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    try:
        with path.open("rb") as file:
            magic = file.read(5)
        opener = next((opener for start, opener in DECOMPRESSORS.items() if magic.startswith(start)), open)
        with opener(path, "rb") as binary:
            wide = binary.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
            binary.seek(0)
            yield io.TextIOWrapper(binary, "utf-16" if wide else "utf-8-sig", errors="western")
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise InputError(path, f"cannot be read: {getattr(error, 'strerror', None) or error}") from None


def read_lines(path: Path) -> list[str]:
    with open_text(path) as file:
        content = file.read()
    if "\0" in content:
        raise InputError(path, "this is not a text file")
    return content.rstrip("\x1a").split("\n")  # DOS ends files with Ctrl-Z


def number(word: str, where: object) -> float:
    if not NUMBER.fullmatch(word) or not math.isfinite(float(word)):
        raise InputError(where, f"{word[:40]!r} is not a number")
    return float(word)


def integer(word: str, where: object, least: int = 0) -> int:
    if not INTEGER.fullmatch(word) or int(word) < least:
        raise InputError(where, f"{word[:40]!r} should be a whole number, {least} or more")
    return int(word)


def printable(text: str, size: int) -> str:
    """One line of valid text that takes at most `size` bytes in UTF-8."""
    line = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    return line.encode()[:size].decode(errors="ignore")
