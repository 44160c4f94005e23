"""Turns the lines of one molecule type into slabmd's terms."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..findings import InputError
from ..molecular import add_cmaps, add_new_constraints, pairs_by_distance, runs
from ..restraints import add_restraints
from ..system import (
    Floats,
    Integers,
    Mask,
    Strings,
    Topology,
    distinct,
    distinct_rows,
    pair_keys,
    pairs_from_keys,
)
from ..text import integer
from .forcefield import ForceField, Names, PairTables
from .functions import ATOMS_IN, Function, Row, function_of, parameters_of
from .preprocessor import Line
from .topology import Listing, MoleculeType

MOST_ROWS = 100  # terms that one dihedral may stand for
# These vanish if their first parameter is 0, and force fields list many such.
DROPPED_IF_IDLE = ("urey_bradley", "dihedral_periodic", "improper_periodic", "dihedral_restraint")


@dataclass
class Atoms:
    """What the terms need to know of the atoms that they number."""

    types: Integers  # rows of the pair tables
    charge: Floats
    residue: Strings  # its name
    hydrogen: Mask  # for GROMACS, an atom whose name starts with H


@dataclass
class Group:
    """The lines of a section that have one function type."""

    section: str
    function: Function
    listing: Listing
    terms: Integers  # which lines of the listing
    atoms: Integers
    given: list[Row]  # the different parameters that the lines give
    row: Integers  # each line's row of those, or -1

    def line(self, term: int | np.integer = 0) -> Line:
        return self.listing.line(int(self.terms[term]))

    def reject(self, wrong: Mask, message: str) -> None:
        if wrong.any():
            raise InputError(self.line(wrong.argmax()), message)

    def given_table(self) -> Floats:
        """A row for each line, of zeros if it gives none."""
        return np.array([*self.given, (0.0,) * self.function.size])[self.row]


class TermBuilder:
    def __init__(
        self,
        molecule: MoleculeType,
        atoms: Atoms,
        forcefield: ForceField,
        tables: PairTables,
        constraints: str,
    ) -> None:
        """`constraints` is none, h-bonds or all-bonds."""
        self.molecule, self.atoms, self.constraints = molecule, atoms, constraints
        self.forcefield, self.tables, self.findings = forcefield, tables, forcefield.findings
        self.topology = Topology()
        self.connections = [np.zeros((0, 2), dtype=np.int64)]
        self.type_names = list(tables.index)

        methods = {
            "settles": self.add_settles,
            "cmap": self.add_maps,
            "position_restraints": self.add_springs,
        }
        methods |= {"pairs": self.add_pairs, "pairs_nb": self.add_pairs}
        for section in filter(molecule.listings.__contains__, ATOMS_IN):  # constraints come before bonds
            for group in self.groups(section):
                with self.findings.gathering():
                    methods.get(section, self.add_bonded)(group)
        self.add_exclusions()

    def atoms_in(self, listing: Listing, reach: int = 0) -> Integers:
        """Counted from 0. A line also uses the `reach` atoms after those that it names."""
        atoms = np.array(listing.atoms, dtype=np.int64).reshape(-1, listing.size) - 1
        count = len(self.atoms.types)
        outside = ((atoms < 0) | (atoms + reach >= count)).any(axis=1)
        if outside.any():
            line = listing.line(int(outside.argmax()))
            raise InputError(
                line, f"an atom's number is not from 1 to {count}, the atoms of {self.molecule.name}"
            )
        return atoms

    def groups(self, section: str) -> list[Group]:
        listing = self.molecule.listings[section]
        atoms, tail = self.atoms_in(listing, 2 if section == "settles" else 0), np.array(listing.tail)
        twice = (np.diff(np.sort(atoms, axis=1), axis=1) == 0).any(axis=1)
        if twice.any():
            raise InputError(listing.line(int(twice.argmax())), "this line names one atom twice")

        given: dict[Function, list[Row]] = {}
        kinds, rows = [], []
        for text, term in zip(listing.tails, np.unique(tail, return_index=True)[1].tolist(), strict=True):
            line, words = listing.line(term), text.split()
            function = function_of(section, words[0] if words else "1", line)
            table = given.setdefault(function, [])
            kinds.append(list(given).index(function))
            rows.append(len(table) if function.size and words[1:] else -1)
            if rows[-1] >= 0:
                table.append(parameters_of(function, words[1:], line))

        groups = []
        for kind, (function, table) in enumerate(given.items()):
            terms = np.flatnonzero(np.array(kinds)[tail] == kind)
            groups.append(
                Group(section, function, listing, terms, atoms[terms], table, np.array(rows)[tail[terms]])
            )
        return groups

    def bonded_names(self, atoms: Integers) -> tuple[list[Names], Integers]:
        """The different combinations of bonded types in these terms, and which of them each term has."""
        different, label = distinct_rows(self.atoms.types[atoms].astype(np.float64))
        types = self.forcefield.atom_types
        rows = different.astype(np.int64).tolist()
        return [tuple(types[self.type_names[i]].bonded_name for i in row) for row in rows], label

    def parameters(self, group: Group) -> tuple[Floats, Integers, Integers]:
        """A table, and for each term its line in the group and its row. A line can make several terms."""
        blocks, block = [[row] for row in group.given], group.row.copy()
        by_type = np.flatnonzero(block < 0)
        combinations, label = self.bonded_names(group.atoms[by_type])
        block[by_type] = len(blocks) + label
        for i, names in enumerate(combinations):
            match = self.forcefield.best_match(group.function, names)
            blocks.append(match.rows if match else [])
            if not 0 < len(blocks[-1]) <= MOST_ROWS:
                amount = f"over {MOST_ROWS} lines" if blocks[-1] else "no line"
                what = f"the {group.function.name} {' '.join(names)}"
                raise InputError(
                    group.line(by_type[(label == i).argmax()]),
                    f"[ {group.section[:-1]}types ] has {amount} for {what}",
                )
        sizes = np.array([len(rows) for rows in blocks])
        line, row = runs((np.cumsum(sizes) - sizes)[block], sizes[block])
        return np.array([row for rows in blocks for row in rows]), line, row

    def in_leap_order(self, group: Group) -> Integers:
        """The atoms of each line. The parameters stay those of the order that the line has."""
        reordered = self.molecule.leap_atoms if group.section == "dihedrals" else {}
        atoms = group.atoms.copy()
        chosen = np.flatnonzero(np.isin(group.terms, list(reordered)))
        if len(chosen):
            atoms[chosen] = [reordered[term] for term in group.terms[chosen].tolist()]
        return atoms

    def add_bonded(self, group: Group) -> None:
        function = group.function
        unsupported = f"[ {group.section} ]: the {function.name} is not supported"
        if function.connects:
            if not self.molecule.types:
                raise InputError(
                    group.line(), "a bond in [ intermolecular_interactions ] must have function type 6"
                )
            self.connections.append(group.atoms)
        if not function.size:
            if function.styles is None:
                raise InputError(group.line(), unsupported)
            return

        if group.section == "dihedral_restraints":
            group.reject(group.row < 0, "a dihedral restraint needs its angle, width and force constant")
        table, line, row = self.parameters(group)
        atoms = self.in_leap_order(group)[line]
        if not function.signed:  # and so each line makes one term
            group.reject(table.min(axis=1)[row] < 0, f"a {function.name} has a negative parameter")
        if group.section == "angles":
            group.reject(table[row, 0] > 180, "an angle is over 180 degrees")
        if function.has_length and self.constraints != "none":
            fixed = self.atoms.hydrogen[atoms].any(axis=1) | (self.constraints == "all-bonds")
            add_new_constraints(self.topology, atoms[fixed], table[row[fixed], 0])
            atoms, line, row = atoms[~fixed], line[~fixed], row[~fixed]
        if not len(atoms):
            return
        if function.styles is None:
            raise InputError(group.line(line[0]), unsupported)
        for style, parameters in function.styles(*table.T).items():
            acting = (parameters[row, 0] != 0) | (style not in DROPPED_IF_IDLE)
            used, rows = np.unique(row[acting], return_inverse=True)
            members = atoms[acting][:, ::2] if style == "urey_bradley" else atoms[acting]
            self.topology.add(style, members, parameters[used], rows)

    def add_settles(self, group: Group) -> None:
        """A line names the oxygen, and the hydrogens follow it."""
        arm, base = group.given_table().T
        group.reject((base <= 0) | (base >= 2 * arm), "[ settles ] needs the O-H and H-H sides of a triangle")
        for ends, length in (([0, 1], arm), ([0, 2], arm), ([1, 2], base)):
            self.topology.add("constraint", group.atoms + ends, length[:, None])

    def add_pairs(self, group: Group) -> None:
        """A line's parameters end in V and W. Before them may come two charges, and before those a factor."""
        table, by_type = group.given_table(), group.row < 0
        first, second = self.atoms.types[group.atoms].T
        has_charges = group.function.size > 2
        if has_charges:  # grompp would leave out the LJ of such a line without a word
            group.reject(by_type, f"a {group.function.name} needs its {group.function.size} parameters")
        group.reject(
            by_type & ~self.tables.has_one_four[first, second],
            "[ pairtypes ] has no line for these atoms' types, and gen-pairs is no",
        )
        lj = np.where(
            by_type, self.tables.one_four[:, first, second], self.forcefield.coefficients(*table.T[-2:])
        )
        if has_charges:
            product = table[:, :-2].prod(axis=1)
        else:
            product = self.forcefield.defaults.fudge_qq * self.atoms.charge[group.atoms].prod(axis=1)
        self.topology.add_pairs(group.atoms, lj[0], lj[1], product)

    def add_springs(self, group: Group) -> None:
        if not group.function.size:
            raise InputError(group.line(), f"[ {group.section} ]: the {group.function.name} is not supported")
        k = group.given_table()
        group.reject(group.row < 0, "a position restraint needs its force constants along x, y and z")
        group.reject(k.min(axis=1) < 0, "a position restraint has a negative force constant")
        add_restraints(self.topology, group.atoms[:, 0], k)

    def add_maps(self, group: Group) -> None:
        """A line may give its CMAP type's number. Otherwise its atoms' types and residues find it."""
        listing, known = group.listing, self.forcefield.maps
        combinations, by_type = self.bonded_names(group.atoms)
        residues, by_residue = np.unique(self.atoms.residue[group.atoms], axis=0, return_inverse=True)
        tails, by_tail = list(listing.tails), np.array(listing.tail)[group.terms]
        cases, case = distinct_rows(np.column_stack([by_type, by_residue.ravel(), by_tail]))
        maps = []
        for first, (types, places, tail) in zip(np.unique(case, return_index=True)[1], cases, strict=True):
            names, line = combinations[types], group.line(first)
            given = integer([*tails[tail].split()[1:], "0"][0], line)
            number = given or self.forcefield.map_for(names, tuple(residues[places].tolist()))
            if not 0 < number <= len(known):
                what = f"number {given}" if given else f"for {' '.join(names)} in {residues[places][2]}"
                raise InputError(line, f"[ cmaptypes ] has no line {what}")
            maps.append(number - 1)
        used, rows = np.unique(np.take(maps, case), return_inverse=True)
        energies = [np.array(known[i].energies) for i in used]
        add_cmaps(self.topology, group.atoms, rows, energies, group.line(), unit=1)

    def add_exclusions(self) -> None:
        molecule = self.molecule
        pairs = pairs_by_distance(np.concatenate(self.connections), molecule.nrexcl, molecule.start)
        if "exclusions" in molecule.listings:
            listed = self.atoms_in(molecule.listings["exclusions"])
            pairs.append(listed[listed[:, 0] != listed[:, 1]])
        if pairs:
            self.topology.add("exclusion", pairs_from_keys(distinct(pair_keys(np.concatenate(pairs)))))
