"""Position restraints. In a Topology each is a term of one atom, with k along x, y and z, and its point."""

from __future__ import annotations

import argparse

import numpy as np
from numpy.typing import ArrayLike

from slabmd_tools.launch import UserError

from .findings import Findings
from .system import Floats, Integers, Mask, System, Topology

RESTRAINT = "restraint"
DEFAULT_K = 1000.0  # kJ/mol/nm^2, as GROMACS's pdb2gmx writes
BACKBONE = ("N", "CA", "C")
BOND_STYLES = ("bond_harmonic", "bond_gromos", "bond_fene", "constraint")


def add_restraints(topology: Topology, atoms: Integers, k: ArrayLike, point: ArrayLike = np.nan) -> None:
    """The energy is k d^2 / 2 along each axis. A point that is left out is set by settle_restraints()."""
    parameters = np.empty((len(atoms), 6))
    parameters[:, :3], parameters[:, 3:] = k, point
    acting = parameters[:, :3].any(axis=1)
    topology.add(RESTRAINT, atoms[acting].reshape(-1, 1), parameters[acting])


def held_axes(topology: Topology) -> Mask:
    """Along these, restraints turn a drift into heat."""
    if RESTRAINT not in topology.batches:
        return np.zeros(3, dtype=bool)
    return np.asarray(topology.merged(RESTRAINT).parameters[:, :3].any(axis=0))


def chosen_atoms(system: System, choice: str) -> Mask:
    """A heavy atom counts if it is bonded to another, which leaves out water and single ions."""
    if "element" not in system.names or (choice == "backbone" and "atom" not in system.names):
        raise UserError(f"--restrain {choice} needs the atoms' elements and names, which this input lacks")
    heavy = (system.names["element"] != "H") & (system.mass > 0)
    bonds = np.concatenate([system.topology.atoms_of(style, 2) for style in BOND_STYLES])
    chosen = np.isin(np.arange(len(heavy)), bonds[heavy[bonds].all(axis=1)])
    if choice == "backbone":
        chosen &= np.isin(system.names["atom"], BACKBONE)
    if not chosen.any():
        raise UserError(f"--restrain {choice} finds no such atoms in this system")
    return chosen


def settle_restraints(
    system: System, options: argparse.Namespace, reference: Floats | None, findings: Findings
) -> None:
    """Adds those of --restrain, and takes the missing points from `reference` or else from the positions."""
    topology, where = system.topology, options.inputs[0]
    if options.restraint_k and not options.restrain:
        raise UserError("--restraint-k needs --restrain")
    if options.restrain:
        if RESTRAINT in topology.batches:
            findings.notice(where, "--restrain adds to the position restraints that the input has")
        atoms = np.flatnonzero(chosen_atoms(system, options.restrain))
        add_restraints(topology, atoms, options.restraint_k or DEFAULT_K)

    taken = topology.remove(RESTRAINT, lambda atoms: np.ones(len(atoms), dtype=bool))
    if reference is not None and not (taken and np.isnan(taken[1]).any()):
        raise UserError("--reference needs restraints: give --restrain, or in GROMACS --define POSRES")
    if not taken:
        return
    atoms, k, point = taken[0][:, 0], taken[1][:, :3], taken[1][:, 3:]
    point = np.where(np.isnan(point), (system.position if reference is None else reference)[atoms], point)
    add_restraints(topology, atoms, k, point)
    if "barostat" in system.settings:
        findings.notice(where, "the points of the position restraints scale with the box")
