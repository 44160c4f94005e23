"""Sorts the lines of a .top into its force field, its molecule types and its list of molecules."""

from __future__ import annotations

import re
import sys
from array import array
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass, field
from functools import partial

from ..findings import Findings, InputError
from ..text import integer, number
from .forcefield import ForceField
from .functions import ATOMS_IN, SITE_SECTIONS, UNSUPPORTED_SECTIONS, Row, leading_numbers
from .preprocessor import Line, Table

Reader = Callable[[Line], None]
HEADER = re.compile(r"\[([^\]]*)\]?(.*)")
RESIDUE_NUMBER = re.compile(r"([-+]?[0-9]{1,9})[^0-9]?")  # with an insertion code
NAME_LENGTH = 15  # what a system file keeps
LEAP_MACRO = "_FF_AMBER_LEAP_ATOM_REORDERING"
OBSOLETE_SECTIONS = ("implicit_genborn_params", "implicit_surface_params")  # grompp skips them too


def plain(name: str) -> str:
    """GROMACS compares keywords without their case, dashes and underscores."""
    return name.lower().replace("-", "").replace("_", "")


class Listing:
    """The lines of one section of a molecule type, packed so that millions of them fit in memory."""

    def __init__(self, size: int) -> None:
        self.size = size  # atoms in a line
        self.atoms = array("i")
        self.tail = array("i")  # which of `tails` follows each line's atoms: function type and parameters
        self.tails: dict[str, int] = {}
        self.sources: list[str] = []
        self.rows = array("i")

    def __call__(self, line: Line) -> None:
        source, row, words = line
        if len(words) < self.size:
            raise InputError(line, f"expected the numbers of {self.size} atoms")
        try:
            self.atoms.extend(map(int, words[: self.size]))
        except (ValueError, OverflowError):
            raise InputError(line, f"{' '.join(words[: self.size])[:60]!r} are not atoms' numbers") from None
        self.tail.append(self.tails.setdefault(" ".join(words[self.size :]), len(self.tails)))
        self.sources.append(source)
        self.rows.append(row)

    def add_table(self, table: Table) -> bool:
        """Adds nothing and returns False if a line is faulty."""
        size, numbers, rests = self.size, [], []
        for text in table.texts:  # keeping a list for each line would wake the garbage collector all the time
            words = text.split(None, size)
            rests.append(words.pop() if len(words) > size else "")
            numbers += words
        if len(numbers) < size * len(rests):
            return False
        try:
            self.atoms += array("i", map(int, numbers))
        except (ValueError, OverflowError):
            return False
        self.tail.extend([self.tails.setdefault(rest, len(self.tails)) for rest in rests])
        self.sources += [table.source] * len(rests)
        self.rows.extend(range(table.row, table.row + len(rests)))
        return True

    def line(self, term: int) -> Line:
        return Line(self.sources[term], self.rows[term], [])


@dataclass
class MoleculeType:
    name: str
    nrexcl: int
    start: Line
    types: list[str] = field(default_factory=list)
    atom_names: list[str] = field(default_factory=list)
    residue_names: list[str] = field(default_factory=list)
    residue_numbers: list[int] = field(default_factory=list)
    charges: list[float] = field(default_factory=list)
    masses: list[float] = field(default_factory=list)
    known_atoms: dict[tuple[str, ...], Row] = field(default_factory=dict)  # charge and mass, by their words
    listings: dict[str, Listing] = field(default_factory=dict)
    leap_lines: array[int] = field(default_factory=lambda: array("i"))  # the dihedrals under LEAP_MACRO
    leap_atoms: dict[int, tuple[int, ...]] = field(default_factory=dict)  # by line, as leap.py orders them
    # What matters only if the system has this molecule, with the first line that shows it.
    problems: dict[str, Line] = field(default_factory=dict)
    notices: dict[str, Line] = field(default_factory=dict)


class TopologyFile:
    def __init__(self, lines: Iterable[Line | Table], macros: Container[str], findings: Findings) -> None:
        """`macros` holds those that are defined at the line in hand."""
        self.findings, self.forcefield = findings, ForceField(findings)
        self.title = ""
        self.molecule_types: dict[str, MoleculeType] = {}
        self.molecules: list[tuple[MoleculeType, int]] = []
        self.intermolecular: MoleculeType | None = None  # has no atoms; its terms use the system's numbers
        self.current: MoleculeType | None = None

        read: Reader = self.skip  # force fields open with a banner, which grompp skips
        for line in lines:
            before = len(read.rows) if isinstance(read, Listing) else 0
            if isinstance(line, Table):
                if not (isinstance(read, Listing) and read.add_table(line)):
                    for single in line.lines():
                        read(single)
            elif line.words[0][0] == "[":
                read = self.open_section(line)
                continue
            else:
                read(line)
            if LEAP_MACRO in macros and self.current and read is self.current.listings.get("dihedrals"):
                self.current.leap_lines.extend(range(before, len(read.rows)))

    def skip(self, line: Line) -> None:
        pass

    def open_section(self, line: Line) -> Reader:
        name, rest = (part.strip() for part in HEADER.findall(" ".join(line.words))[0])
        if rest:
            self.findings.notice(line, f"passed over {rest[:40]!r} after the section's name, as GROMACS does")
        forcefield = self.forcefield
        readers: dict[str, Reader] = {
            "defaults": forcefield.read_defaults,
            "atomtypes": forcefield.read_atom_type,
            "cmaptypes": forcefield.read_map,
            **{key: partial(forcefield.read_pair_type, key) for key in forcefield.pair_types},
            **{
                f"{term}types": partial(forcefield.read_bonded_type, f"{term}s")
                for term in ("bond", "angle", "dihedral", "constraint")
            },
            **dict.fromkeys(OBSOLETE_SECTIONS, self.skip),
            "moleculetype": self.read_molecule_type,
            "system": self.read_title,
            "molecules": self.read_molecules,
            "intermolecular_interactions": self.read_stray_line,
        }
        sections = [*readers, "atoms", "exclusions", *ATOMS_IN, *SITE_SECTIONS, *UNSUPPORTED_SECTIONS]
        section = next((known for known in sections if plain(known) == plain(name)), None)
        if section is None:
            self.findings.refuse(line, f"[ {name[:40]} ] is not a section of a GROMACS topology")
            return self.skip
        if section in ("moleculetype", "system", "molecules"):
            self.current = None
        elif section == "intermolecular_interactions":
            self.current = self.intermolecular = self.intermolecular or MoleculeType("the system", 0, line)
        return readers.get(section) or self.open_molecule_section(section, line)

    def open_molecule_section(self, section: str, header: Line) -> Reader:
        molecule = self.current
        if molecule is None:
            raise InputError(header, f"[ {section} ] belongs to no [ moleculetype ]")
        if section in UNSUPPORTED_SECTIONS:
            problem = f"[ {section} ]: {UNSUPPORTED_SECTIONS[section]} are not supported"
            return partial(self.read_unsupported, molecule, problem)
        within_molecules = ("atoms", "exclusions", "constraints", "settles", *SITE_SECTIONS)
        if molecule is self.intermolecular and section in within_molecules:
            raise InputError(header, f"[ intermolecular_interactions ] cannot have [ {section} ]")
        if section == "atoms":
            return partial(self.read_atom, molecule)
        listing = molecule.listings.setdefault(section, Listing((ATOMS_IN | SITE_SECTIONS).get(section, 2)))
        return partial(self.read_exclusions, listing) if section == "exclusions" else listing

    def read_unsupported(self, molecule: MoleculeType, problem: str, line: Line) -> None:
        molecule.problems.setdefault(problem, line)

    def read_stray_line(self, line: Line) -> None:
        raise InputError(line, "[ intermolecular_interactions ] needs a section such as [ bonds ] first")

    def read_exclusions(self, listing: Listing, line: Line) -> None:
        first, *others = line.words
        for other in others or [first]:
            listing(Line(line.source, line.row, [first, other]))

    def read_title(self, line: Line) -> None:
        self.title = " ".join(line.words)

    def name_and_count(self, line: Line, what: str) -> tuple[str, int]:
        if len(leading_numbers(line.words[1:], line)) != 1:
            raise InputError(line, f"expected a molecule type's name and {what}")
        return line.words[0], integer(line.words[1], line)

    def read_molecule_type(self, line: Line) -> None:
        name, nrexcl = self.name_and_count(line, "nrexcl")
        if name in self.molecule_types:
            raise InputError(
                line, f"the molecule type {name} is defined in {self.molecule_types[name].start} too"
            )
        self.current = self.molecule_types[name] = MoleculeType(name, nrexcl, line)

    def read_molecules(self, line: Line) -> None:
        name, count = self.name_and_count(line, "the number of its copies")
        types = self.molecule_types
        found = [name] if name in types else [known for known in types if known.lower() == name.lower()]
        if len(found) != 1:
            raise InputError(line, f"there is no [ moleculetype ] {name[:40]} above")
        if count and not types[found[0]].types:
            raise InputError(line, f"the molecule type {name} has no atoms")
        if count:
            self.molecules.append((types[found[0]], count))

    def read_atom(self, molecule: MoleculeType, line: Line) -> None:
        if not 6 <= len(line.words) <= 11:
            raise InputError(
                line,
                "an atom needs a number, type, residue number, residue, name and charge group; "
                "charge, mass and the same three for state B may follow",
            )
        index, name, residue, residue_name, atom_name, group, *rest = line.words
        expected = len(molecule.types) + 1
        if index != str(expected) and integer(index, line) != expected:
            raise InputError(line, f"this is atom {expected} of {molecule.name}, not {index}")
        if not group.isdigit():
            integer(group, line, -1)  # a charge here would mean that a column is missing
        residue_number = RESIDUE_NUMBER.fullmatch(residue)
        if not residue_number:
            raise InputError(line, f"{residue[:40]!r} is not a residue's number")
        key = (name, *rest)
        if key not in molecule.known_atoms:
            molecule.known_atoms[key] = self.charge_and_mass(molecule, name, rest, line)
        charge, mass = molecule.known_atoms[key]
        molecule.types.append(sys.intern(name))
        molecule.atom_names.append(sys.intern(atom_name[:NAME_LENGTH]))
        molecule.residue_names.append(sys.intern(residue_name[:NAME_LENGTH]))
        molecule.residue_numbers.append(int(residue_number[1]))
        molecule.charges.append(charge)
        molecule.masses.append(mass)

    def charge_and_mass(self, molecule: MoleculeType, name: str, rest: list[str], line: Line) -> Row:
        """The atom type's, unless the `rest` of the atom's line gives them."""
        for type_name in (name, *rest[2:3]):
            if type_name not in self.forcefield.atom_types:
                raise InputError(line, f"the atom type {type_name[:40]} is not in [ atomtypes ] above")
        atom_type = self.forcefield.atom_types[name]
        mass = number(rest[1], line) if len(rest) > 1 else atom_type.mass
        if atom_type.particle == "S":
            molecule.problems.setdefault("particle type S: shell particles are not supported", line)
        if len(rest) > 2:
            molecule.notices.setdefault("state B is passed over, as with free-energy = no", line)
        return number(rest[0], line) if rest else atom_type.charge, mass
