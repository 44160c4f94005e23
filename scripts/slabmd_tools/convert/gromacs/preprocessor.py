"""GROMACS's small subset of the C preprocessor, with its comments and continuation lines."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..findings import Findings, InputError
from ..limits import MAX_EXPANSION, MAX_INCLUDES, MAX_NESTING
from ..text import read_text

USUAL_INSTALLATIONS = (Path("/usr/local/gromacs"), Path("/usr/local"), Path("/usr"))
DIRECTIVE = re.compile(r"#\s*(\S*)\s*(.*)")
FILE_NAME = re.compile(r'["<]([^"<>]+)')  # as in GROMACS, the line's end closes it too
WORD, LETTER = re.compile(r"\w+"), re.compile(r"[^\W0-9]")
# A piece is a run of lines with only numbers, or else one line with those that continue it.
PIECE = re.compile(
    r"(?P<numbers>(?:[ \t]*[0-9][-+0-9.eE \t]*(?:;[^\\\n]*)?\n){2,10000})"
    r"|(?:.*\\[ \t]*\n(?![ \t]*#))*.*\n?"
)
COMMENT = re.compile(r";.*")

# Macros and repeated includes may add this many characters, and GROWTH more for each one in the files.
FREE_GROWTH, GROWTH = 4 * MAX_EXPANSION, 3
LOOK_UP_COST = 8  # characters charged for each use of a macro, so that short ones also count


class Line(NamedTuple):
    source: str
    row: int
    words: list[str]

    def __str__(self) -> str:
        return f"{self.source}:{self.row}"


class Table(NamedTuple):
    """Lines of numbers only. Most of a large topology is such, and is read several times faster in bulk."""

    source: str
    row: int
    texts: list[str]

    def lines(self) -> Iterator[Line]:
        return (Line(self.source, row, text.split()) for row, text in enumerate(self.texts, self.row))


@dataclass
class Conditional:
    start: Line
    holds: bool
    has_else: bool = False


def library_folders() -> list[Path]:
    """Where GROMACS keeps its force fields."""
    folders = [Path(name).absolute() for name in os.environ.get("GMXLIB", "").split(os.pathsep) if name]
    if data := os.environ.get("GMXDATA"):
        folders.append(Path(data, "top"))
    programs = filter(None, map(shutil.which, ("gmx", "gmx_mpi", "gmx_d", "gmx_mpi_d")))
    prefixes = [Path(program).resolve().parent.parent for program in programs]
    return folders + [Path(prefix, "share/gromacs/top") for prefix in [*prefixes, *USUAL_INSTALLATIONS]]


def pieces(text: str) -> Iterator[tuple[int, re.Match[str]]]:
    """Each with the number of its first line."""
    row = 1
    for match in PIECE.finditer(text):
        yield row, match
        row += match[0].count("\n")


class Preprocessor:
    def __init__(self, defines: dict[str, str], folders: list[Path], findings: Findings) -> None:
        self.folders, self.findings = folders + library_folders(), findings
        self.macros: dict[str, tuple[int, str]] = {}  # the rank of the definition, and the text
        self.definitions = self.includes = 0
        self.room = FREE_GROWTH
        self.texts: dict[Path, str] = {}
        for name, text in defines.items():
            self.define(name, text)

    def read(self, path: Path) -> Iterator[Line | Table]:
        """The lines that hold data."""
        self.folders.append(path.parent.absolute())
        yield from self.read_file(path, path, [])
        self.texts.clear()

    def define(self, name: str, text: str) -> None:
        self.definitions += 1
        self.macros[name] = self.macros.get(name, (self.definitions,))[0], text

    def spend(self, characters: int, where: object) -> None:
        self.room -= characters
        if self.room < 0:
            raise InputError(
                where,
                f"macros and repeated includes expand the topology past the limit, which is {GROWTH} times "
                f"its size and {FREE_GROWTH:,} characters more",
            )

    def expand(self, text: str, line: Line, above: int = 0, depth: int = 0) -> str:
        """GROMACS replaces macros in the order of their definition, so one can only use later ones."""
        if depth > MAX_NESTING:
            raise InputError(line, f"macros are nested over {MAX_NESTING} deep")

        def replacement(word: str) -> str:
            rank, value = self.macros.get(word, (0, ""))
            if rank <= above or not value:
                return word
            self.spend(len(value) + LOOK_UP_COST, line)
            return self.expand(value, line, rank, depth + 1) if self.names_a_macro(value) else value

        return " ".join(
            replacement(word) if word in self.macros else WORD.sub(lambda part: replacement(part[0]), word)
            for word in text.split()
        )

    def names_a_macro(self, text: str) -> bool:
        return bool(LETTER.search(text)) and not self.macros.keys().isdisjoint(
            text.split() + WORD.findall(text)
        )

    def text_of(self, path: Path, where: object) -> str:
        key = path.resolve()
        if key in self.texts:
            self.spend(len(self.texts[key]), where)
        else:
            self.texts[key] = read_text(path)
            self.room += GROWTH * len(self.texts[key])
            self.findings.files_read.append(path)
        return self.texts[key]

    def read_file(self, path: Path, where: object, parents: list[Path]) -> Iterator[Line | Table]:
        source, active = str(path), True
        conditionals: list[Conditional] = []
        for row, piece in pieces(self.text_of(path, where)):
            text = piece[0].strip()
            if text.startswith("#"):
                if "\n" in text:
                    raise InputError(f"{source}:{row}", "a # directive cannot be continued with \\")
                line = Line(source, row, list(DIRECTIVE.findall(text)[0]))
                if line.words[0].partition(";")[0] in ("ifdef", "ifndef", "else", "endif"):
                    self.branch(line, conditionals, active)
                    active = all(conditional.holds for conditional in conditionals)
                elif active and line.words[0] == "include":
                    yield from self.include(line, [*parents, path])
                elif active:
                    self.change_macros(line)
            elif active and piece["numbers"]:
                yield Table(source, row, COMMENT.sub("", text).split("\n"))
            elif active:
                if "\\" in text:
                    text = self.joined(piece, f"{source}:{row}")
                text = text.partition(";")[0]
                if self.macros and self.names_a_macro(text):
                    text = self.expand(text, Line(source, row, [])).partition(";")[0]
                if words := text.split():
                    yield Line(source, row, words)
        for conditional in conditionals:
            self.findings.notice(conditional.start, "there is no #endif, so this holds to the file's end")

    def joined(self, piece: re.Match[str], where: str) -> str:
        parts = [part.rstrip() for part in piece[0].removesuffix("\n").split("\n")]
        if parts[-1].endswith("\\") and piece.end() < len(piece.string):
            raise InputError(where, "a line that ends in \\ is continued by a # directive")
        if ";" in parts[0] and any(part.partition(";")[0].strip() for part in parts[1:]):
            self.findings.notice(where, "this comment ends in \\, so the next line is a comment too")
        return " ".join(part.removesuffix("\\") for part in parts)

    def branch(self, line: Line, conditionals: list[Conditional], active: bool) -> None:
        keyword, rest = line.words[0].partition(";")[0], line.words[1]
        if keyword in ("ifdef", "ifndef"):
            name = re.split(r"[\s;]", rest)[0]
            if active and not name:
                raise InputError(line, f"#{keyword} needs a name")
            if active and name != rest and name in self.macros:
                raise InputError(
                    line, f"GROMACS takes the text after #{keyword} {name} as part of the name; remove it"
                )
            if len(conditionals) >= MAX_NESTING:
                raise InputError(line, f"#{keyword} is nested over {MAX_NESTING} deep")
            conditionals.append(Conditional(line, (name in self.macros) == (keyword == "ifdef")))
        elif not conditionals:
            raise InputError(line, f"#{keyword} has no #ifdef or #ifndef before it in this file")
        elif keyword == "endif":
            conditionals.pop()
        elif conditionals[-1].has_else:
            raise InputError(line, f"a second #else for the condition in line {conditionals[-1].start.row}")
        else:
            conditionals[-1] = Conditional(conditionals[-1].start, not conditionals[-1].holds, True)

    def change_macros(self, line: Line) -> None:
        keyword, rest = line.words
        if keyword not in ("define", "undef"):
            raise InputError(
                line, f"#{keyword[:40]} is not a directive of GROMACS's preprocessor; comments start with ;"
            )
        if not rest:
            raise InputError(line, f"#{keyword} needs a name")
        name, *text = rest.split(maxsplit=1)
        if keyword == "define":
            self.define(name, "".join(text))
        else:
            self.macros.pop(name, None)

    def include(self, line: Line, parents: list[Path]) -> Iterator[Line | Table]:
        name = FILE_NAME.match(line.words[1])
        if not name:
            raise InputError(line, '#include needs a file\'s name in "quotes"')
        self.includes += 1
        if self.includes > MAX_INCLUDES:
            raise InputError(line, f"over {MAX_INCLUDES:,} files are included")
        if len(parents) > MAX_NESTING:
            raise InputError(line, f"#include is nested over {MAX_NESTING} deep; does a file include itself?")
        here = parents[-1].parent  # GROMACS enters this folder, so its relative -I paths start here too
        for folder in [Path(), *self.folders]:
            if os.path.isfile(path := here / folder / name[1]):
                return self.read_file(path, line, parents)
        raise InputError(
            line, f"cannot find {name[1][:200]}; --include FOLDER or GMXLIB says where force fields are"
        )
