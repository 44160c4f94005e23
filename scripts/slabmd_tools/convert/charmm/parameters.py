"""Reads CHARMM's parameter, topology (RTF) and stream files. Of an RTF only the MASS lines matter, since the
PSF holds the rest."""

from __future__ import annotations

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ..findings import Findings, InputError
from ..limits import MAX_TORSION_TERMS
from ..text import NUMBER, integer, number, read_lines

Key = tuple[str, ...]

# CHARMM knows a keyword by its first four letters.
SECTIONS = {
    "ATOM": "atom",
    "BOND": "bond",
    "ANGL": "angle",
    "THET": "angle",
    "DIHE": "dihedral",
    "PHI": "dihedral",
    "IMPR": "improper",
    "IMPH": "improper",
    "CMAP": "CMAP",
    "NONB": "NONBONDED",
    "NBON": "NONBONDED",
    "NBFI": "NBFIX",
    "HBON": "unused",  # for the analysis of hydrogen bonds
    "NBTH": "unused",  # this and the next are for Drude particles, which the PSF would show
    "THOL": "unused",
}
# For each section: the atom types on a line, and how many numbers may follow them.
LAYOUTS = {
    "bond": (2, (2,)),
    "angle": (3, (2, 4)),
    "dihedral": (4, (3,)),
    "improper": (4, (3,)),
    "CMAP": (8, (1,)),
    "NONBONDED": (1, (3, 6)),
    "NBFIX": (2, (2, 4)),
}
RTF_START = re.compile(r"[0-9]+$|RESI|PRES|DECL|DEFA|AUTO")
QUIET_COMMAND = re.compile(r"SET$|BOML|WRNL|PRNL|IOFO")
# On the NONBONDED line. Of its defaults for runs, only those for the end of the LJ term are kept.
RUN_FLAGS = re.compile(r"ATOM|GROU|CDIE|ELEC|VDW|[VF]{0,2}S[HW]|VATO|VGRO|VDIS|VSIG|BY[CG]|NOE[XW]")
RUN_VALUES = ("CUTN", "CTOF", "CTON", "CUTI", "WMIN", "WRNM", "INBF", "IMGF")
CUTTING = ("CTOF", "CTON", "VSWI", "VFSW")


@dataclass
class Entry:
    """The parameters of one combination of types. A torsion may have several rows."""

    where: str
    block: int  # which READ, or which file
    rows: list[list[float]]
    replaced: str = ""  # where other values were given before
    ambiguous: str = ""  # where a line clashes with these


@dataclass
class Parameters:
    entries: dict[str, dict[Key, Entry]] = field(default_factory=lambda: defaultdict(dict))
    numbered_types: dict[int, set[str]] = field(default_factory=lambda: defaultdict(set))
    declared_types: set[str] = field(default_factory=set)
    options: dict[str, float] = field(default_factory=dict)  # NBXM, E14F and GEOM
    cutting: dict[str, float] = field(default_factory=dict)  # the last of CTOF, CTON, VSWI and VFSW


def canonical(types: Key) -> Key:
    """A term reads the same from either end, and so does each of a CMAP's two torsions."""
    if len(types) == 8:
        return canonical(types[:4]) + canonical(types[4:])
    return min(types, types[::-1])


def commands(path: Path) -> Iterator[tuple[str, list[str]]]:
    """Each line's place and words, in capitals, without titles and comments. A last "-" continues a line."""
    words: list[str] = []
    for row, line in enumerate([*read_lines(path), ""], 1):
        words += line.partition("!")[0].upper().split()
        if words and words[0][0] == "*" and not (len(words) == 4 and all(map(NUMBER.fullmatch, words[1:]))):
            words = []  # a title, unless it gives NONBONDED values to a wildcard
        elif words[-1:] == ["-"]:
            words.pop()
        elif words:
            yield f"{path}:{row}", words
            words = []


class Reader:
    def __init__(self) -> None:
        self.parameters = Parameters()
        self.block = 0
        self.section = ""  # or "RTF", or a value of SECTIONS; empty between a stream's blocks
        self.open_ifs = 0
        self.previous: Key = ()

    def read(self, path: Path) -> None:
        self.section, self.open_ifs = "", 0
        self.block += 1
        lines = commands(path)
        for where, words in lines:
            keyword = words[0][:4]
            if words[0] == "END":
                self.section = ""
            elif words[0] in ("RETURN", "RETU", "STOP"):
                if self.open_ifs:
                    raise InputError(where, f"{words[0]} under an IF is not supported")
                return
            elif keyword == "MASS":
                self.declare_type(where, words)
            elif keyword == "READ":
                self.begin_block(where, words)
            elif self.section == "RTF":
                continue
            elif (
                keyword in SECTIONS
                and (len(words) == 1 or not NUMBER.fullmatch(words[1]))
                and self.heads(words)
            ):
                self.section, self.previous = SECTIONS[keyword], ()
                if self.section == "NONBONDED":
                    self.set_options(where, words[1:])
            elif self.section == "NONBONDED" and keyword in RUN_VALUES:  # a continuation that lost its "-"
                self.set_options(where, words)
            elif not self.section:
                self.obey(where, words)
            elif self.section != "unused":
                self.add(where, words, lines)

    @staticmethod
    def heads(words: list[str]) -> bool:
        """Only some headings take options. Otherwise the word is an atom type."""
        return len(words) == 1 or SECTIONS[words[0][:4]] in ("NONBONDED", "unused")

    def begin_block(self, where: str, words: list[str]) -> None:
        what = words[1][:4] if len(words) > 1 else ""
        if what not in ("RTF", "PARA") or {"NAME", "UNIT"} & set(words):
            raise InputError(
                where, "READ must have an RTF or parameters below it; give other files as inputs"
            )
        if self.open_ifs:
            raise InputError(where, "READ under an IF is not supported")
        self.section = "RTF" if what == "RTF" else "atom"
        self.block += 1

    def obey(self, where: str, words: list[str]) -> None:
        """Streams set variables and levels of warning, often under an IF. That changes no parameter."""
        if RTF_START.match(words[0]):
            self.section = "RTF"
        elif words[0] == "IF" and words[-1] == "THEN":
            self.open_ifs += 1
        elif words[0] in ("ELSE", "ENDIF") and self.open_ifs and len(words) == 1:
            self.open_ifs -= words[0] == "ENDIF"
        elif not any(map(QUIET_COMMAND.match, words if words[0] == "IF" else words[:1])):
            advice = "; give the files that it names as inputs" if words[0][:4] in ("STRE", "OPEN") else ""
            raise InputError(where, f"the command {' '.join(words)[:60]!r} is not supported{advice}")

    def declare_type(self, where: str, words: list[str]) -> None:
        if len(words) < 4:
            raise InputError(where, "expected MASS, a number, a type and a mass")
        self.parameters.numbered_types[integer(words[1], where, least=-1)].add(words[2])
        self.parameters.declared_types.add(words[2])

    def set_options(self, where: str, words: list[str]) -> None:
        rest = iter(words)
        for word in rest:
            name, value = word[:4], 1.0
            if name in (*RUN_VALUES, "NBXM", "E14F", "EPS"):
                value = number(next(rest, ""), where)
            elif name in ("GEOM", "ARIT"):
                name, value = "GEOM", float(name == "GEOM")
            elif not RUN_FLAGS.match(name):
                raise InputError(where, f"NONBONDED with {word[:40]} is not supported")
            if name in CUTTING:
                self.parameters.cutting[name] = value
            if (name == "EPS" and value != 1) or (name == "NBXM" and value not in range(-5, 6)):
                raise InputError(where, f"NONBONDED with {word} {value:g} is not supported")
            if name in ("NBXM", "E14F", "GEOM") and self.parameters.options.setdefault(name, value) != value:
                raise InputError(where, f"{word} differs from that of an earlier NONBONDED line")

    def add(self, where: str, words: list[str], lines: Iterator[tuple[str, list[str]]]) -> None:
        size, counts = LAYOUTS.get(self.section, (0, ()))
        # CHARMM reads the numbers that it needs, so a remark may follow them without a "!".
        words = words[:size] + list(itertools.takewhile(lambda word: not word[0].isalpha(), words[size:]))
        if len(words) - size not in counts:
            numbers = " or ".join(map(str, counts))
            wanted = (
                f"{size} types and {numbers} numbers in the {self.section} section" if size else "a heading"
            )
            raise InputError(where, f"expected {wanted}, found {' '.join(words)[:60]!r}")
        key, values = canonical(tuple(words[:size])), [fortran_number(word, where) for word in words[size:]]
        if self.section == "CMAP":
            values = read_map(where, integer(words[-1], where, least=2), lines)
        table = self.parameters.entries[self.section]
        old = table.get(key)
        is_cosine = self.section == "dihedral" or (self.section == "improper" and values[1] != 0)
        if old and is_cosine and old.block == self.block:
            if len(old.rows) >= MAX_TORSION_TERMS:
                raise InputError(where, f"this {self.section} has over {MAX_TORSION_TERMS} terms")
            if key == self.previous or all(row[1] != values[1] for row in old.rows):
                old.rows.append(values)
            elif values not in old.rows:
                old.ambiguous = where
        else:
            table.pop(key, None)  # the order tells which of two patterns is the later
            table[key] = Entry(where, self.block, [values])
            if old and values not in old.rows:
                table[key].replaced = old.where
        self.previous = key


def fortran_number(word: str, where: str) -> float:
    return number(word.replace("D", "E") if word[0] in "+-.0123456789" else word, where)


def read_map(where: str, size: int, lines: Iterator[tuple[str, list[str]]]) -> list[float]:
    energies: list[float] = []
    for place, words in lines:
        if not NUMBER.fullmatch(words[0]):
            break
        energies += [fortran_number(word, place) for word in words]
        if len(energies) >= size**2:
            break
    if len(energies) != size**2:
        raise InputError(where, f"a CMAP of size {size} has {len(energies)} energies")
    return energies


def read_parameters(paths: list[Path], findings: Findings) -> Parameters:
    reader = Reader()
    for path in paths:
        with findings.gathering():
            reader.read(path)
    return reader.parameters
