"""The order that AMBER's LEaP gives the atoms of an improper, which grompp follows if a macro asks for it.

Which atoms are the outer ones changes an improper's angle, and so its energy. The rule is grompp's of 2026.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from .forcefield import WILDCARD, BondedType, ForceField, Names
from .functions import FUNCTIONS, Function
from .topology import MoleculeType

Atoms = tuple[int, ...]
IMPROPERS = {str(kind): FUNCTIONS["dihedrals"][kind] for kind in (2, 4)}
CENTRE, OUTER = 2, (0, 1, 3)


def facing(match: BondedType, names: Names) -> Names:
    """A type's names, turned to fit atoms with these names."""
    fits = all(own in (WILDCARD, name) for own, name in zip(match.names, names, strict=True))
    return match.names if fits else match.names[::-1]


class LeapOrder:
    """Each improper depends on all before it in the topology, even those of a molecule that is not used."""

    def __init__(self, forcefield: ForceField) -> None:
        self.forcefield, self.best_match = forcefield, cache(forcefield.best_match)
        # grompp sorts the nth bonded type by the name of the nth atom type, which is usually its own.
        self.sort_name = dict(zip(forcefield.bonded_names, forcefield.atom_types, strict=False)) | {
            WILDCARD: " "
        }
        self.firsts: dict[Function, set[Names | Atoms]] = defaultdict(set)

    def ordered(self, function: Function, atoms: Atoms, names: Names) -> Atoms:
        match = self.best_match(function, names)
        if not match:
            return atoms
        types = tuple(self.sort_name.get(name, name) for name in facing(match, names))
        has_force = match.rows[0][1] != 0
        if has_force and types > types[::-1]:
            atoms, types = atoms[::-1], types[::-1]
        firsts = self.firsts[function]
        if firsts.isdisjoint((types, atoms)):  # the first improper of its types keeps its order
            firsts.update((types, atoms))
            return atoms
        first, second, last = (atom for _, atom in sorted((types[i], atoms[i]) for i in OUTER))
        return first, second, atoms[CENTRE], last

    def reorder(self, molecule: MoleculeType, types: Sequence[str]) -> None:
        """Fills in `leap_atoms`. `types` are those of the atoms that the molecule's terms number."""
        if not molecule.leap_lines:
            return
        listing, known = molecule.listings["dihedrals"], self.forcefield.atom_types
        functions = [IMPROPERS.get("".join(tail.split()[:1]).lstrip("+0")) for tail in listing.tails]
        for term in molecule.leap_lines:
            if function := functions[listing.tail[term]]:
                atoms = tuple(number - 1 for number in listing.atoms[4 * term : 4 * term + 4])
                if 0 <= min(atoms) <= max(atoms) < len(types):  # others are refused if the molecule is used
                    names = tuple(known[types[atom]].bonded_name for atom in atoms)
                    molecule.leap_atoms[term] = self.ordered(function, atoms, names)
