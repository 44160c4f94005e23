"""What the readers of GROMACS, AMBER and CHARMM files share: settings, box, exclusions, constraints."""

from __future__ import annotations

import argparse
import math
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from slabmd_tools.box import Box
from slabmd_tools.launch import UserError

from .conventions import Convention
from .findings import Findings, InputError
from .limits import MAX_EXCLUSIONS_PER_ATOM
from .system import (
    Floats,
    Integers,
    LennardJones,
    Mask,
    Strings,
    Topology,
    distinct,
    pair_keys,
    pairs_from_keys,
)

KCAL, ANGSTROM = 4.184, 0.1  # in kJ and nm
SPRING_UNITS = (2 * KCAL / ANGSTROM**2, ANGSTROM)  # from K and r0 in K (r - r0)^2, in kcal/mol and Å
LJ_UNITS = (KCAL * ANGSTROM**12, KCAL * ANGSTROM**6)  # of c12 and c6
PME_TOLERANCE, WATER_DIELECTRIC = 5e-4, 78.3


@dataclass
class Coordinates:
    path: Path
    position: Floats
    velocity: Floats | None
    vectors: Floats | None  # of the box, in rows
    atom_names: Strings | None = None
    segments: Strings | None = None
    residue_ids: Strings | None = None
    residue_names: Strings | None = None
    _: KW_ONLY
    has_angles: bool = True  # False if the file gives only the box's edges, and right angles stand in
    origin: Floats | None = None
    wrapped: tuple[Floats, Integers] | None = None  # positions and images, which keep slabmd's last bits

    def check_count(self, count: int, where: object) -> None:
        if count != len(self.position):
            raise InputError(where, f"{count} atoms, but coordinates for {len(self.position)} in {self.path}")

    def box(self, given: list[float] | None) -> Box:
        """`given` is --box, which sets the edges and leaves the angles."""
        if self.vectors is None or not self.vectors.any():
            if given:
                return Box(np.array(given))
            raise InputError(self.path, "there is no periodic box, which slabmd needs; --box X Y Z sets one")
        box = checked_box(self.vectors, self.path)
        return box.with_lengths(given) if given else box


def checked_box(vectors: Floats, where: object) -> Box:
    if not np.diag(vectors).min() > 0:
        raise InputError(where, "the box has an edge of 0 or less, or angles that make no box")
    off_diagonal = vectors - np.diag(np.diag(vectors))
    off_diagonal[abs(off_diagonal) <= 1e-7 * abs(vectors).max(axis=1)[:, None]] = 0  # cos 90° is not quite 0
    if np.triu(off_diagonal).any():
        raise InputError(where, "the first box vector must lie along x, and the second in the xy plane")
    return Box(np.diag(vectors).copy(), Box.of(off_diagonal).tilt)


def box_vectors(lengths: ArrayLike, degrees: ArrayLike) -> Floats:
    """From a cell's edges in Å and its angles α, β and γ."""
    cos_a, cos_b, cos_g = np.cos(np.radians(degrees))
    sin_g = np.sqrt(1 - cos_g**2)
    y = (cos_a - cos_b * cos_g) / sin_g
    directions = np.array([[1, 0, 0], [cos_g, sin_g, 0], [cos_b, y, np.sqrt(1 - cos_b**2 - y**2)]])
    return np.asarray(ANGSTROM * np.asarray(lengths)[:, None] * np.nan_to_num(directions))


@dataclass
class Atoms:
    mass: Floats
    charge: Floats
    lj_type: Integers
    lj: Floats  # [type, type, c12 or c6]
    names: dict[str, Any]  # as in a System
    atomic_number: Integers | None = None
    residue_id: Strings | None = None  # the residue's number as written, with any insertion code


@dataclass
class Choices:
    """The settings of an input that has none of its own."""

    cutoff: float
    switch: float | None
    coulomb: str
    constraints: str
    tail: bool
    modifier: str

    def lennard_jones(self, c12: Floats, c6: Floats) -> LennardJones:
        attributes: dict[str, Any] = {"modifier": self.modifier, "tail": int(self.tail)}
        if self.switch:
            attributes["switch_distance"] = self.switch
        return LennardJones(c12, c6, np.full_like(c12, self.cutoff), attributes)

    def electrostatics(self) -> dict[str, Any]:
        if self.coulomb == "pme":
            return {"method": "pme", "cutoff": self.cutoff, "tolerance": PME_TOLERANCE}
        return {"method": "reaction_field", "cutoff": self.cutoff, "dielectric": WATER_DIELECTRIC}


def choose(
    options: argparse.Namespace,
    convention: Convention,
    where: object,
    findings: Findings,
    force_switch: str = "charmm_force_switch",
) -> Choices:
    """The options, or else the force field's convention. A notice lists the result."""
    cutoff, switch = options.cutoff or convention.cutoff, options.switch or options.force_switch
    modifier = "switch" if options.switch else force_switch if options.force_switch else convention.modifier
    option = "--force-switch" if modifier == force_switch else "--switch"
    if modifier != "none":
        switch = switch or cutoff * convention.switch_share
        if switch >= cutoff:
            raise UserError(f"{option} {switch:g} should be below the cutoff, {cutoff:g} nm")
    tail = convention.tail
    choices = Choices(
        cutoff, switch, options.coulomb or "pme", options.constraints or "h-bonds", tail, modifier
    )
    words = f"--coulomb {choices.coulomb} --cutoff {cutoff:g} --constraints {choices.constraints}"
    words += f" {option} {switch:g}" if switch else ""
    findings.notice(where, f"using {words}, {'with' if tail else 'without'} the LJ tail correction")
    return choices


def contains(ordered: Integers, keys: Integers) -> Mask:
    """Which of the keys are in the sorted array."""
    return np.asarray(np.append(ordered, -1)[np.searchsorted(ordered, keys)] == keys)


def runs(first: Integers, sizes: Integers) -> tuple[Integers, Integers]:
    """Counts up from each `first`, for `sizes` values. Returns which run each value is in, and the values."""
    run = np.repeat(np.arange(len(sizes)), sizes)
    return run, np.arange(len(run)) + (first - (np.cumsum(sizes) - sizes))[run]


def add_cmaps(
    topology: Topology, atoms: Integers, rows: Integers, maps: list[Floats], where: object, unit: float = KCAL
) -> None:
    """`maps`, in `unit`, start at -180° and have ψ run fastest. slabmd's start at 0, with φ fastest."""
    used, rows = np.unique(rows, return_inverse=True)
    sizes = {math.isqrt(len(maps[i])) for i in used}
    if len(sizes) > 1 or any(size % 2 or not size for size in sizes):
        raise InputError(where, "CMAP with maps of different sizes, or of an odd size, is not supported")
    for size in sizes:
        grids = [np.roll(maps[i].reshape(size, size), size // 2, axis=(0, 1)).T for i in used]
        topology.add("cmap", atoms, unit * np.reshape(grids, (len(used), -1)), rows)


def pairs_by_distance(bonds: Integers, depth: int, where: object) -> list[Integers]:
    """The pairs of atoms whose shortest path has 1, 2, ... `depth` bonds. Ends early if none do."""
    keys = distinct(pair_keys(bonds[bonds[:, 0] != bonds[:, 1]]))
    pairs = pairs_from_keys(keys)
    directed = np.concatenate([pairs, pairs[:, ::-1]])
    partners = directed[np.argsort(directed[:, 0], kind="stable"), 1]
    degree = np.bincount(directed[:, 0])
    first_partner = np.cumsum(degree) - degree
    shells, earlier, walks = [pairs], keys[:0], 0
    while len(shells) < depth and len(pairs):
        start, end = np.concatenate([pairs, pairs[:, ::-1]]).T
        ways = degree[end]
        walks += int(ways.sum())
        if walks > max(2 * MAX_EXCLUSIONS_PER_ATOM * len(degree), 10**6):
            raise InputError(
                where, f"the bonds lead to over {MAX_EXCLUSIONS_PER_ATOM} exclusions for each atom"
            )
        walk, place = runs(first_partner[end], ways)
        longer = np.column_stack([start[walk], partners[place]])
        found = distinct(pair_keys(longer[longer[:, 0] < longer[:, 1]]))
        # One more bond changes a distance by at most one, so only the last two shells can hold these.
        earlier, keys = keys, found[~contains(keys, found) & ~contains(earlier, found)]
        pairs = pairs_from_keys(keys)
        shells.append(pairs)
    return shells[:depth]


def find_waters(bonds: Integers, symbols: Strings) -> Integers:
    """O, H, H of each molecule that is just an oxygen and two hydrogens, whatever its name."""
    pairs = pairs_from_keys(distinct(pair_keys(bonds)))
    degree = np.bincount(pairs.ravel(), minlength=len(symbols))
    oxygen, hydrogen = symbols == "O", symbols == "H"
    arms = np.concatenate([pairs, pairs[:, ::-1]])
    arms = arms[oxygen[arms[:, 0]] & hydrogen[arms[:, 1]] & (degree[arms[:, 0]] == 2)]
    arms = arms[np.bincount(arms[:, 0], minlength=len(symbols))[arms[:, 0]] == 2]
    arms = arms[np.argsort(arms[:, 0], kind="stable")]
    waters = np.column_stack([arms[::2], arms[1::2, 1]])
    bridged = contains(pair_keys(pairs), pair_keys(waters[:, 1:]))
    return np.asarray(waters[(degree[waters[:, 1:]] == 1 + bridged[:, None]).all(axis=1)])


def constrain(topology: Topology, symbols: Strings, level: str, rigid_water: bool = True) -> None:
    """Replace harmonic terms by constraints at their rest lengths. `level` is a choice of --constraints."""
    if level == "none":
        return
    fixed = topology.atoms_of("constraint", 2)
    in_water = np.zeros(len(symbols), dtype=bool)
    if rigid_water:
        in_water[find_waters(np.concatenate([topology.atoms_of("bond_harmonic", 2), fixed]), symbols)] = True
    held = in_water | (symbols == "H") if level == "h-bonds" else in_water
    if bonds := topology.remove("bond_harmonic", lambda atoms: np.asarray(held[atoms].any(axis=1))):
        add_new_constraints(topology, bonds[0], bonds[1][:, 1])

    def within_water(atoms: Integers) -> Mask:
        return np.asarray(in_water[atoms].all(axis=1))

    topology.remove("urey_bradley", within_water)
    if angles := topology.remove("angle_harmonic", within_water):
        at_oxygen = symbols[angles[0][:, 1]] == "O"
        atoms, theta = angles[0][at_oxygen], angles[1][at_oxygen, 1]
        constraints = topology.merged("constraint")
        arm = np.zeros(len(symbols))  # for a hydrogen, its distance from the oxygen
        is_arm = (symbols[constraints.atoms] == "O").any(axis=1)
        arm[constraints.atoms[is_arm]] = constraints.parameters[constraints.rows[is_arm]]
        a, b = arm[atoms[:, 0]], arm[atoms[:, 2]]
        add_new_constraints(topology, atoms[:, ::2], np.sqrt(a * a + b * b - 2 * a * b * np.cos(theta)))


def constrain_all_bonds(topology: Topology, mass: Floats) -> None:
    """But for those of virtual sites."""
    if bonds := topology.remove("bond_harmonic", lambda atoms: np.asarray(mass[atoms].all(axis=1))):
        add_new_constraints(topology, bonds[0], bonds[1][:, 1])


def add_new_constraints(topology: Topology, pairs: Integers, length: Floats) -> None:
    """A pair that is constrained already keeps its length."""
    keys, first = np.unique(pair_keys(pairs), return_index=True)
    new = np.sort(first[~contains(np.sort(pair_keys(topology.atoms_of("constraint", 2))), keys)])
    topology.add("constraint", pairs[new], length[new, None])
