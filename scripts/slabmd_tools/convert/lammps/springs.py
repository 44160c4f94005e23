"""fix spring/self, which ties atoms to where they are when it is defined."""

from __future__ import annotations

import numpy as np

from ..restraints import add_restraints
from ..system import Topology
from .barostat import fixed_point
from .command import Command
from .setup import Setup

DIRECTIONS = ("xyz", "xy", "xz", "yz", "x", "y", "z")


def note_points(setup: Setup, identifier: str, fix: Command) -> None:
    if setup.has_moved:
        raise fix.unsupported("after a run", "the atoms have moved")
    cell = setup.cell(fix)
    setup.spring_points[identifier] = cell.atoms.id.copy(), setup.group(fix.words[0], fix), cell.unwrapped


def add_springs(setup: Setup, topology: Topology) -> None:
    for identifier, fix in setup.fixes.items():
        if fix.name != "fix spring/self":
            continue
        ids, members, position = setup.spring_points[identifier]
        if not np.array_equal(ids, setup.cell(fix).atoms.id):
            raise fix.unsupported("before atoms are added or copied")
        if fix.word(1).startswith("v_"):
            raise fix.unsupported("with a variable spring constant", "write ${NAME} for v_NAME")
        direction = fix.ends_after(3).word(2) if len(fix.words) > 2 else "xyz"
        if direction not in DIRECTIONS:
            raise fix.error(f"the direction should be one of {', '.join(DIRECTIONS)}")
        units = setup.units
        k = fix.positive(1) * units.energy / units.length**2 * np.array([axis in direction for axis in "xyz"])
        # The points stay where they are in space, and so keep their distance from the barostat's fixed point.
        scale = units.length * (np.arange(3) < setup.dimension)
        anchor = fixed_point(setup, setup.cell(fix))
        add_restraints(topology, np.flatnonzero(members), k, position[members] * scale, anchor * scale)
