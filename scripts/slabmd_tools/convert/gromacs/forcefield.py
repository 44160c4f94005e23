"""The sections that hold a force field: defaults, atom types and the types of interactions."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..findings import Findings, InputError
from ..limits import check_type_count
from ..system import Floats, Mask, lj_coefficients, mix
from ..text import INTEGER, integer, number
from .functions import ATOMS_IN, FUNCTIONS, PROPER, Function, Row, function_of, parameters_of
from .preprocessor import Line

Names = tuple[str, ...]
WILDCARD, ANY_RESIDUE = "X", "*"
RULES = {"1": 1, "geometric": 1, "2": 2, "arithmetic": 2, "3": 3, "geomsigeps": 3}
NONBONDED = Function("Lennard-Jones pair", 2)


class Defaults(NamedTuple):
    rule: int  # 1: c6 and c12, mixed geometrically; 2 and 3: sigma (arithmetic, geometric) and epsilon
    generate_pairs: bool
    fudge_lj: float
    fudge_qq: float


class AtomType(NamedTuple):
    bonded_name: str
    atomic_number: int
    mass: float
    charge: float
    particle: str
    v: float  # c6 or sigma
    w: float  # c12 or epsilon


@dataclass
class BondedType:
    names: Names
    rank: int
    rows: list[Row]  # several for a proper dihedral of function 9


class MapType(NamedTuple):
    names: Names
    residues: Names
    energies: Row

    def fits(self, names: Names, residues: Names) -> bool:
        pairs = zip(self.residues, residues, strict=True)
        return names == self.names and all(own in (ANY_RESIDUE, residue) for own, residue in pairs)


@dataclass
class PairTables:
    """Lennard-Jones coefficients for the atom types in use."""

    index: dict[str, int]
    ordinary: Floats  # [c12 or c6, type, type]
    one_four: Floats
    has_one_four: Mask


def either_way(names: Names) -> Names:
    return min(names, names[::-1])


@dataclass
class ForceField:
    findings: Findings
    given_defaults: Defaults | None = None
    atom_types: dict[str, AtomType] = field(default_factory=dict)
    bonded_names: dict[str, None] = field(default_factory=dict)  # an ordered set
    pair_types: dict[str, dict[Names, Row]] = field(
        default_factory=lambda: {"nonbond_params": {}, "pairtypes": {}}
    )
    bonded_types: dict[Function, dict[Names, BondedType]] = field(default_factory=dict)
    maps: list[MapType] = field(default_factory=list)
    first_maps: dict[tuple[Names, Names], Row] = field(default_factory=dict)  # by types and residues

    @property
    def defaults(self) -> Defaults:
        assert self.given_defaults, "no atom type is accepted before the defaults"
        return self.given_defaults

    def read_defaults(self, line: Line) -> None:
        if len(line.words) < 2:
            raise InputError(line, "[ defaults ] needs a non-bonded function and a combination rule")
        words = [word.lower() for word in line.words]
        function, rule, generate, fudge_lj, fudge_qq, power = (
            words + ["no", "1", "1", "12"][len(words) - 2 :]
        )[:6]
        if function not in ("1", "lj"):
            raise InputError(
                line,
                f"non-bonded function {function[:40]} is not supported (1 is Lennard-Jones, 2 Buckingham)",
            )
        if rule not in RULES:
            raise InputError(line, f"the combination rule is {rule[:40]!r}, but should be 1, 2 or 3")
        if generate[0] not in "yn":
            raise InputError(line, f"gen-pairs is {generate[:40]!r}, but should be yes or no")
        if number(power, line) != 12:
            raise InputError(line, f"a repulsion power of {power} is not supported; it must be 12")
        found = Defaults(RULES[rule], generate[0] == "y", number(fudge_lj, line), number(fudge_qq, line))
        if self.given_defaults not in (None, found):
            raise InputError(line, "a second, different [ defaults ]; include only one force field")
        self.given_defaults = found

    def store(self, table: dict[Any, Any], key: object, value: object, what: str, line: Line) -> None:
        if table.get(key, value) != value:
            self.findings.notice(line, f"{what} is defined again, and this line holds")
        table[key] = value

    def read_atom_type(self, line: Line) -> None:
        """The bonded name and the atomic number are optional, so look for the particle type's letter."""
        if not self.given_defaults:
            raise InputError(line, "[ atomtypes ] needs [ defaults ] before it")
        words = line.words
        letters = (i for i in (5, 3, 4) if i + 2 < len(words) and len(words[i]) == 1 and words[i].isalpha())
        at = next(letters, None)
        if at is None or words[at].upper() not in "ANSBVD":
            raise InputError(
                line, "an atom type needs a name, mass, charge, particle type (A) and two LJ parameters"
            )
        name, *optional = words[: at - 2]
        has_number = len(optional) == 2 or (optional and INTEGER.fullmatch(optional[0]))
        atomic_number = integer(optional.pop(), line, -1) if has_number else 0
        mass, charge, v, w = (number(words[at + offset], line) for offset in (-2, -1, 1, 2))
        found = AtomType([*optional, name][0], atomic_number, mass, charge, words[at].upper(), v, w)
        self.store(self.atom_types, name, found, f"the atom type {name}", line)
        self.bonded_names[found.bonded_name] = None

    def split(
        self, line: Line, count: int, known: Any, wildcard: bool = False
    ) -> tuple[Names, str, list[str]]:
        """The type names, the function type and the rest."""
        if len(line.words) <= count:
            raise InputError(line, f"expected {count} atom types and a function type")
        for name in line.words[:count]:
            if name not in known and not (wildcard and name == WILDCARD):
                raise InputError(line, f"the atom type {name[:40]} is not in [ atomtypes ] above")
        return tuple(line.words[:count]), line.words[count], line.words[count + 1 :]

    def read_pair_type(self, section: str, line: Line) -> None:
        names, kind, words = self.split(line, 2, self.atom_types)
        if kind != "1":
            raise InputError(line, f"function type {kind[:40]} of [ {section} ] is not supported")
        row = parameters_of(FUNCTIONS["pairs"][1] if section == "pairtypes" else NONBONDED, words, line)
        self.store(self.pair_types[section], either_way(names), row, f"the pair {' '.join(names)}", line)

    def read_bonded_type(self, section: str, line: Line) -> None:
        """`section` is the one that uses the type: bonds for [ bondtypes ]."""
        is_dihedral = section == "dihedrals"
        is_short = is_dihedral and "".join(line.words[2:3]) in tuple("0123456789")
        names, kind, words = self.split(
            line, 2 if is_short else ATOMS_IN[section], self.bonded_names, is_dihedral
        )
        function = function_of(section, kind, line)
        if not function.size:
            return
        if is_short:  # the outer atoms of a harmonic improper, or else the inner ones
            names = (names[0], WILDCARD, WILDCARD, names[1]) if kind == "2" else (WILDCARD, *names, WILDCARD)
        row, table = parameters_of(function, words, line), self.bonded_types.setdefault(function, {})
        known = table.setdefault(either_way(names), BondedType(names, len(table), [row]))
        what = f"the {function.name} {' '.join(names)}"
        if set(known.rows) == {row}:
            return
        if function is not PROPER or kind != "9":
            self.findings.notice(line, f"{what} is defined again, and this line holds")
            known.rows = [row] * len(known.rows)  # grompp overwrites each line of a block
        elif known.rank != len(table) - 1 or known.names != names:
            raise InputError(line, f"a second block of function 9 for {what}; grompp refuses this too")
        elif row not in known.rows:
            known.rows.append(row)

    def read_map(self, line: Line) -> None:
        """Each type may name a residue, as in N-GLY."""
        labels = [
            (word, "", "") if word in self.bonded_names else word.partition("-") for word in line.words[:5]
        ]
        bare = line._replace(words=[name for name, _, _ in labels] + line.words[5:])
        names, kind, words = self.split(bare, 5, self.bonded_names)
        if len({bool(residue) for _, _, residue in labels}) > 1:
            raise InputError(line, "a CMAP type names a residue for all of its five atom types, or for none")
        residues = tuple(residue or ANY_RESIDUE for _, _, residue in labels)
        function_of("cmap", kind, line)
        sizes = [integer(word, line, 2) for word in words[:2]]
        if len(sizes) < 2 or sizes[0] != sizes[1] or len(words) - 2 != sizes[0] ** 2:
            raise InputError(line, "a CMAP type needs two equal sizes, and an energy for each grid point")
        energies = tuple(number(word, line) for word in words[2:])
        if self.maps and len(energies) != len(self.maps[0].energies):
            raise InputError(line, "all CMAP types must have one size")
        if self.first_maps.setdefault((names, residues), energies) != energies:
            self.findings.notice(
                line, f"the CMAP {' '.join(line.words[:5])} is defined again, and the first one holds"
            )
        self.maps.append(MapType(names, residues, energies))

    def map_for(self, names: Names, residues: Names) -> int:
        """The number of the first CMAP type that fits, counted from 1; or 0."""
        return next((i for i, known in enumerate(self.maps, 1) if known.fits(names, residues)), 0)

    def best_match(self, function: Function, names: Names) -> BondedType | None:
        """For atoms of these bonded types. The first type with the fewest wildcards holds."""
        table = self.bonded_types.get(function, {})
        patterns = itertools.product(*((name, WILDCARD) for name in names)) if len(names) == 4 else [names]
        matches = [table[key] for key in map(either_way, patterns) if key in table]
        return min(matches, key=lambda match: (match.names.count(WILDCARD), match.rank), default=None)

    def coefficients(self, v: Floats, w: Floats) -> Floats:
        """c12 and c6. A negative sigma stands for no attraction."""
        if self.defaults.rule == 1:
            return np.array([w, v])
        c12, c6 = lj_coefficients(w, v)
        return np.array([c12, np.where(v < 0, 0, c6)])

    def pair_tables(self, names: list[str], where: object) -> PairTables:
        check_type_count(len(names), where)
        index = {name: i for i, name in enumerate(names)}
        v, w = np.array([self.atom_types[name][-2:] for name in names]).T
        rule = self.defaults.rule
        mixed_w, mixed_v = mix("arithmetic" if rule == 2 else "geometric", w, v if rule == 1 else abs(v))
        if rule != 1:
            mixed_v[np.logical_or.outer(v < 0, v < 0)] *= -1

        def overlay(section: str, table: Floats) -> Mask:
            listed = np.zeros(table.shape[1:], dtype=bool)
            for pair, row in self.pair_types[section].items():
                if pair[0] in index and pair[1] in index:
                    i, j = index[pair[0]], index[pair[1]]
                    table[:, i, j] = table[:, j, i] = self.coefficients(*np.array(row))
                    listed[i, j] = listed[j, i] = True
            return listed

        ordinary = self.coefficients(mixed_v, mixed_w)
        overlay("nonbond_params", ordinary)
        one_four = self.defaults.fudge_lj * ordinary
        return PairTables(
            index, ordinary, one_four, overlay("pairtypes", one_four) | self.defaults.generate_pairs
        )
