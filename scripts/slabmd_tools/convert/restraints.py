"""Position restraints. In a Topology each is a term of one atom, with three rows of x, y and z as parameters.

They are k, the point, and the anchor. Under a barostat the anchor follows the box, and the point keeps its
distance from the anchor.
"""

from __future__ import annotations

import argparse
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from slabmd_tools.box import Box
from slabmd_tools.launch import UserError

from .findings import Findings
from .system import Floats, Integers, Mask, System, Topology

RESTRAINT = "restraint"
DEFAULT_K = 1000.0  # kJ/mol/nm^2, as GROMACS's pdb2gmx writes
BACKBONE = ("N", "CA", "C")
BOND_STYLES = ("bond_harmonic", "bond_gromos", "bond_fene", "constraint")
K, POINT, ANCHOR = slice(0, 3), slice(3, 6), slice(6, 9)


class Reference(NamedTuple):
    """Coordinates in the system's order of atoms, and the box that they are in."""

    position: Floats
    box: Box


def add_restraints(
    topology: Topology, atoms: Integers, k: ArrayLike, point: ArrayLike = np.nan, anchor: ArrayLike = np.nan
) -> None:
    """The energy is k d^2 / 2 along each axis. What is left out is set by settle_restraints()."""
    parameters = np.empty((len(atoms), 9))
    parameters[:, K], parameters[:, POINT], parameters[:, ANCHOR] = k, point, anchor
    acting = parameters[:, K].any(axis=1)
    topology.add(RESTRAINT, atoms[acting].reshape(-1, 1), parameters[acting])


def held_axes(topology: Topology) -> Mask:
    """Along these, restraints turn a drift into heat."""
    if RESTRAINT not in topology.batches:
        return np.zeros(3, dtype=bool)
    return np.asarray(topology.merged(RESTRAINT).parameters[:, K].any(axis=0))


def bonds_of(system: System) -> Integers:
    return np.concatenate([system.topology.atoms_of(style, 2) for style in BOND_STYLES])


def chosen_atoms(system: System, choice: str) -> Mask:
    """A heavy atom counts if it is bonded to another, which leaves out water and single ions."""
    if "element" not in system.names or (choice == "backbone" and "atom" not in system.names):
        raise UserError(f"--restrain {choice} needs the atoms' elements and names, which this input lacks")
    heavy = (system.names["element"] != "H") & (system.mass > 0)
    bonds = bonds_of(system)
    chosen = np.isin(np.arange(len(heavy)), bonds[heavy[bonds].all(axis=1)])
    if choice == "backbone":
        chosen &= np.isin(system.names["atom"], BACKBONE)
    if not chosen.any():
        raise UserError(f"--restrain {choice} finds no such atoms in this system")
    return chosen


def in_one_piece(reference: Reference, bonds: Integers) -> Floats:
    """A molecule that the box's faces cut would be torn apart as the box changes."""
    from slabmd_tools.molecules import Trees  # SciPy is slow to import

    position, box = reference
    joined = Trees(len(position), bonds).around_roots(position, box)
    return np.asarray(position + box.cartesian(np.round(box.fractions(joined - position))))


def points_and_anchors(system: System, atoms: Integers, reference: Reference) -> tuple[Floats, Floats]:
    """They are carried from the reference's box to the system's, as a barostat would have done."""
    scaling = system.restraint_scaling
    point = (reference.position if scaling else in_one_piece(reference, bonds_of(system)))[atoms]
    if scaling == "all":
        anchor = point
    elif scaling == "com":  # an atom with several restraints counts once
        once = np.unique(atoms)
        anchor = system.mass[once] @ reference.position[once] / (system.mass[once].sum() or 1)
    else:
        anchor = system.origin if scaling == "no" else point.mean(axis=0)
    move = reference.box.fractions(anchor - system.origin) @ (system.box.vectors - reference.box.vectors)
    return point + move, anchor + move


def settle_restraints(
    system: System, options: argparse.Namespace, reference: Reference | None, findings: Findings
) -> bool:
    """Adds those of --restrain, and takes the missing points from `reference` or else from the positions.

    Returns whether any point was missing.
    """
    topology = system.topology
    if options.restraint_k and not options.restrain:
        raise UserError("--restraint-k needs --restrain")
    if options.restrain:
        if RESTRAINT in topology.batches:
            findings.notice(
                options.inputs[0], "--restrain adds to the position restraints that the input has"
            )
        atoms = np.flatnonzero(chosen_atoms(system, options.restrain))
        add_restraints(topology, atoms, options.restraint_k or DEFAULT_K)

    taken = topology.remove(RESTRAINT, lambda atoms: np.ones(len(atoms), dtype=bool))
    if not taken:
        return False
    atoms, rows = taken[0][:, 0], taken[1]
    if (unset := np.isnan(rows[:, POINT]).any(axis=1)).any():
        reference = reference or Reference(system.position, system.box)
        rows[unset, POINT], rows[unset, ANCHOR] = points_and_anchors(system, atoms[unset], reference)
        if unset.all() and not system.restraint_scaling:
            rows[:, ANCHOR] = np.nan  # their common centre is slabmd's default
    add_restraints(topology, atoms, rows[:, K], rows[:, POINT], rows[:, ANCHOR])
    return bool(unset.any())
