"""Reads a LAMMPS data file.

The file is first cut into sections, so their order does not matter. NumPy parses the long ones; only when it
fails are they read word by word, to translate type labels or to name the line at fault.
"""

from __future__ import annotations

import contextlib
import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from .. import text
from ..findings import Findings, InputError
from ..limits import MAX_TYPES
from ..system import Floats, Integers, Mask
from .command import Command, plain_style
from .setup import ATOMS_PER_TERM, KINDS, Atoms, Cell, Links

COLUMNS = {  # between the id and the position
    "atomic": ["type"],
    "charge": ["type", "charge"],
    "bond": ["molecule", "type"],
    "angle": ["molecule", "type"],
    "molecular": ["molecule", "type"],
    "full": ["molecule", "type", "charge"],
}
COUNTED_BY = {  # the header line that gives each section's length
    "Masses": "atom types",
    "Velocities": "atoms",
    "Pair Coeffs": "atom types",
    "PairIJ Coeffs": "atom types",
    **{f"{kind.title()}s": f"{kind}s" for kind in KINDS},
    **{f"{kind.title()} Type Labels": f"{kind} types" for kind in KINDS},
    **{f"{kind.title()} Coeffs": f"{kind} types" for kind in ATOMS_PER_TERM},
}
HEADING = re.compile(r"[A-Za-z][A-Za-z0-9]*(\s+[A-Za-z]+)*")
MAX_BONDED_TYPES = 10**7
LARGEST_WHOLE = 2**53  # that a float64 holds exactly


@dataclass
class Section:
    path: Path
    name: str
    heading_line: int
    comment: str = ""
    rows: list[str] = field(default_factory=list)
    lines: array[int] = field(default_factory=lambda: array("q"))

    def where(self, row: int | None = None) -> str:
        return f"{self.path}:{self.heading_line if row is None else self.lines[row]}"

    def commands(self) -> Iterator[Command]:
        for i, row in enumerate(self.rows):
            yield Command(self.name, row.partition("#")[0].split(), self.where(i))

    def reject(self, wrong: Mask, values: Floats | Integers, message: str) -> None:
        """Name the first wrong value's line; {} in the message stands for the value."""
        if wrong.any():
            first = tuple(np.argwhere(wrong)[0])
            raise InputError(self.where(first[0]), f"{self.name}: " + message.format(f"{values[first]:.16g}"))

    def table(
        self, widths: tuple[int, ...], layout: str, labels: dict[str, int], label_column: int = 1
    ) -> Floats:
        with contextlib.suppress(ValueError):
            table = np.loadtxt(self.rows, ndmin=2)
            if table.shape[1] in widths and np.isfinite(table).all():
                return table
        values = array("d")
        for row in self.commands():
            words = row.words
            if len(words) not in widths:
                raise row.error(
                    f"expected {' or '.join(map(str, widths))} values ({layout}), found {len(words)}"
                )
            widths = (len(words),)
            if words[label_column] in labels:
                words[label_column] = str(labels[words[label_column]] + 1)
            elif self.name != "Velocities" and words[label_column][0].isalpha():
                raise row.error(f"unknown type {words[label_column]!r}")
            values.extend(text.number(word, row.where) for word in words)
        return np.array(values).reshape(len(self.rows), -1)

    def whole(self, values: Floats) -> Integers:
        self.reject(
            (values != np.rint(values)) | (abs(values) >= LARGEST_WHOLE), values, "{} is not a whole number"
        )
        return values.astype(np.int64)

    def types(self, values: Floats, count: int) -> Integers:
        self.reject(
            (values < 1) | (values > count), values, f"unknown type {{}}; the header declares {count}"
        )
        return self.whole(values) - 1

    def reject_repeats(self, ids: Integers) -> None:
        order = np.argsort(ids, kind="stable")
        repeated = np.zeros(len(ids), dtype=bool)
        repeated[order[1:]] = np.diff(ids[order]) == 0
        self.reject(repeated, ids, "the id {} is repeated")

    def atom_rows(self, ids: Floats, atoms: Atoms) -> Integers:
        rows = np.minimum(np.searchsorted(atoms.id, self.whole(ids)), len(atoms) - 1)
        self.reject(atoms.id[rows] != ids, ids, "there is no atom with id {}")
        return rows


def split_sections(path: Path, findings: Findings) -> tuple[str, Section, dict[str, Section]]:
    """The title, the header, and the sections by name."""
    lines = text.read_lines(path)
    current = header = Section(path, "header", 1)
    sections: dict[str, Section] = {}
    for number, line in enumerate(lines[1:], 2):
        start = line.lstrip()[:1]
        if start in "#":  # or empty
            continue
        if start.isalpha():
            content, _, comment = line.partition("#")
            if HEADING.fullmatch(content.strip()) and not content.rstrip().endswith((" zero", " none")):
                name = " ".join(content.split())
                current = Section(path, name, number, comment.strip())
                if name in sections:
                    raise InputError(current.where(), f"a second {name} section")
                if name in COUNTED_BY:
                    sections[name] = current
                else:
                    findings.refuse(current.where(), f"the section {name!r} is not supported")
                continue
        current.rows.append(line)
        current.lines.append(number)
    return lines[0].strip().lstrip("# "), header, sections


def read_header(
    header: Section, dimension: int, findings: Findings
) -> tuple[dict[str, Command], Floats, Floats]:
    """The lines that hold counts, by what they count, the box as [axis, low or high], and its tilts."""
    counts: dict[str, Command] = {}
    box, tilt = np.full((3, 2), np.nan), np.zeros(3)
    box[dimension:] = -0.5, 0.5  # LAMMPS's default, which serves a flat system
    axes = ["xlo xhi", "ylo yhi", "zlo zhi"]
    for line in header.commands():
        key = " ".join(word for word in line.words if word[0].isalpha())
        if key in axes:
            line.ends_after(4)
            box[axes.index(key)] = line.number(0), line.number(1)
            if not 0 < line.number(1) - line.number(0) < np.inf:
                raise line.error(f"{key[4:]} must be above {key[:3]}")
        elif key == "xy xz yz":
            tilt = np.array([line.ends_after(6).number(i) for i in range(3)])
        elif key in ("avec", "bvec", "cvec", "abc origin"):
            raise InputError(
                line.where,
                "a general triclinic box is not supported; use write_data without triclinic/general",
            )
        elif key in COUNTED_BY.values():
            counts[key] = line.ends_after(1 + len(key.split()))
        elif key in ("ellipsoids", "lines", "triangles", "bodies", "crossterms"):
            if line.integer(0):
                findings.refuse(line.where, f"{key} are not supported")
        elif not re.fullmatch(r"extra \w+ per atom", key):  # these only reserve memory
            raise line.error(f"cannot read {' '.join(line.words)[:60]!r} (only the first line is a title)")
    missing = [key for key in ("atoms", "atom types") if key not in counts]
    missing += [key for axis, key in enumerate(axes) if np.isnan(box[axis, 0])]
    if missing:
        raise InputError(
            header.where(), f"the header has no '{missing[0]}' line (the first line is only a title)"
        )
    return counts, box, tilt


def check_counts(counts: dict[str, Command], sections: dict[str, Section]) -> None:
    for name, section in sections.items():
        key = COUNTED_BY[name]
        declared = counts[key].integer(0) if key in counts else 0
        expected = declared * (declared + 1) // 2 if name == "PairIJ Coeffs" else declared
        if len(section.rows) != expected:
            message = f"{name} has {len(section.rows)} lines, but the header declares {declared} {key}"
            raise InputError(section.where(), message)
    for kind in KINDS:
        line = counts.get(f"{kind}s")
        if line and line.integer(0) and f"{kind.title()}s" not in sections:
            raise line.error(f"declares {line.words[0]} {kind}s, but there is no {kind.title()}s section")


def read_atoms(section: Section, atom_style: str, cell: Cell) -> Atoms:
    hint = plain_style((section.comment.split() or [""])[0])
    if hint in COLUMNS and COLUMNS[hint] != COLUMNS[atom_style]:
        raise InputError(
            section.where(), f"these atoms are of style {hint}, but the script says {atom_style}"
        )
    names = ["id", *COLUMNS[atom_style], "x", "y", "z"]
    width, layout = (
        len(names),
        f"atom_style {atom_style}: {' '.join(names)}, image flags on all lines or none",
    )
    table = section.table((width, width + 3), layout, cell.labels["atom"], names.index("type"))
    position = table[:, width - 3 : width]
    section.reject(abs(position - cell.low) > 2**31 * cell.edges, position, "{} is too far from the box")

    atoms = Atoms.at(position, section.types(table[:, names.index("type")], cell.type_count["atom"]))
    atoms.id = section.whole(table[:, 0])
    section.reject(atoms.id < 1, atoms.id, "the id {} is below 1")
    section.reject_repeats(atoms.id)
    if "molecule" in names:
        atoms.molecule = section.whole(table[:, names.index("molecule")])
    if "charge" in names:
        atoms.charge = table[:, names.index("charge")]
    if table.shape[1] > width:
        atoms.image = section.whole(table[:, width:])
    return atoms.take(np.argsort(atoms.id))


def read_links(section: Section, kind: str, cell: Cell) -> Links:
    size = ATOMS_PER_TERM[kind]
    table = section.table((2 + size,), f"id, type and {size} atoms", cell.labels[kind])
    section.reject_repeats(section.whole(table[:, 0]))
    ordered = np.sort(table[:, 2:], axis=1)
    section.reject(np.diff(ordered, axis=1) == 0, ordered, f"atom {{}} appears twice in one {kind}")
    return Links(
        section.types(table[:, 1], cell.type_count[kind]), section.atom_rows(table[:, 2:], cell.atoms)
    )


def type_lines(section: Section, kind: str, cell: Cell) -> Iterator[Command]:
    """The lines of a section that has one for each type, or for each pair of types."""
    seen = set()
    for line in section.commands():
        key = frozenset(cell.types(kind, line, i) for i in range(2 if section.name == "PairIJ Coeffs" else 1))
        if key in seen:
            raise line.error(f"the type {line.words[0]} is repeated")
        seen.add(key)
        yield line


def read_types(sections: dict[str, Section], cell: Cell) -> list[tuple[str, Command]]:
    """Store labels and masses; return coefficients as the words of pair_coeff, bond_coeff and so on."""
    for kind in KINDS:
        if section := sections.get(f"{kind.title()} Type Labels"):
            for line in type_lines(section, kind, cell):
                cell.set_label(kind, line)
    if section := sections.get("Masses"):
        for i, line in enumerate(type_lines(section, "atom", cell)):
            cell.set_mass(line)
            if hint := re.search(r"#\s*([A-Z]\S{0,5})\s*$", section.rows[i]):
                cell.name_hints[cell.types("atom", line)[0]] = hint[1]
    coefficients = []
    for name, section in sections.items():
        if name.endswith(" Coeffs"):
            kind = "pair" if name.startswith("Pair") else name.split()[0].lower()
            for line in type_lines(section, "atom" if kind == "pair" else kind, cell):
                if name == "Pair Coeffs":
                    line.words.insert(0, line.words[0])
                coefficients.append((kind, line))
    return coefficients


def new_cell(low: Floats, high: Floats, type_count: dict[str, int], command: Command) -> Cell:
    if not 1 <= type_count["atom"] <= MAX_TYPES:
        raise command.error(f"{type_count['atom']} atom types; slabmd takes 1 to {MAX_TYPES}")
    if max(type_count.values()) > MAX_BONDED_TYPES:
        raise command.error(f"over the limit of {MAX_BONDED_TYPES} types of one bonded kind")
    return Cell(low, high, type_count)


def read_data(
    path: Path,
    atom_style: str,
    dimension: int,
    extra_types: dict[str, int],
    findings: Findings,
    boundary: tuple[str, ...],
) -> tuple[Cell, list[tuple[str, Command]]]:
    title, header, sections = split_sections(path, findings)
    counts, box, tilt = read_header(header, dimension, findings)
    check_counts(counts, sections)
    sections = {name: section for name, section in sections.items() if section.rows}
    type_count = {
        kind: counts[f"{kind} types"].integer(0) if f"{kind} types" in counts else 0 for kind in KINDS
    }
    type_count = {kind: count + extra_types.get(kind, 0) for kind, count in type_count.items()}
    cell = new_cell(box[:, 0], box[:, 1], type_count, counts["atom types"])
    cell.title, cell.tilt = title, tilt
    cell.boundary = boundary
    coefficients = read_types(sections, cell)
    if atom_style not in COLUMNS or "Atoms" not in sections:
        return cell, coefficients

    cell.atoms = read_atoms(sections["Atoms"], atom_style, cell)
    cell.wrap()
    if section := sections.get("Velocities"):
        table = section.table((4,), "id vx vy vz", {})
        rows = section.atom_rows(table[:, 0], cell.atoms)
        section.reject_repeats(cell.atoms.id[rows])
        cell.atoms.velocity[rows] = table[:, 1:]
    for kind in ATOMS_PER_TERM:
        if section := sections.get(f"{kind.title()}s"):
            if "molecule" not in COLUMNS[atom_style]:
                raise InputError(section.where(), f"atom_style {atom_style} has no {kind}s")
            cell.links[kind] = read_links(section, kind, cell)
    return cell, coefficients
