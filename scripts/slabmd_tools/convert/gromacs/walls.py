"""pbc = xy, with its two walls and its slab of charges."""

from __future__ import annotations

import math

import numpy as np

from ..findings import InputError
from ..protocol import Protocol
from ..system import Floats
from .forcefield import ForceField
from .mdp import Mdp

# For each wall-type: slabmd's style, and what a unit of density makes of c12 and c6.
STYLES = {
    "9-3": ("lj93", (math.pi / 45, math.pi / 6)),
    "10-4": ("lj104", (math.pi / 5, math.pi / 2)),
    "12-6": ("lj126", None),
}


def open_box(mdp: Mdp, height: float, has_mesh: bool) -> Protocol:
    protocol, is_open = Protocol(), mdp.choice("pbc", "xyz", "xy") == "xy"
    if mdp.integer("nwall") != 2 * is_open:
        mdp.refuse("pbc" if is_open else "nwall", "needs both pbc = xy and nwall = 2, as in GROMACS")
    elif is_open:
        protocol.add("boundary", "z", mdp.where("pbc"), faces=[0, height])
    if has_mesh and mdp.choice("ewald-geometry", "3d", "3dc") == "3dc":
        protocol.slab = mdp.number("wall-ewald-zfac", positive=True) if is_open else 1.0
    elif has_mesh and is_open:
        mdp.refuse("pbc", "is not supported under PME without ewald-geometry = 3dc")
    return protocol


def wall_types(mdp: Mdp | None, protocol: Protocol, forcefield: ForceField) -> list[str]:
    """The atom types of the low and the high wall, if there are walls."""
    if not mdp or not protocol.of("boundary"):
        return []
    names = mdp.values["wall-atomtype"].split()
    if len(names) != 2 or not all(name in forcefield.atom_types for name in names):
        raise InputError(mdp.where("wall-atomtype"), "wall-atomtype needs two of the topology's atom types")
    return names


def add_walls(mdp: Mdp, protocol: Protocol, coefficients: Floats) -> None:
    """`coefficients` has c12 and c6 for each wall and each of the system's types."""
    style, factors = STYLES[mdp.choice("wall-type", *STYLES)]
    if factors:
        densities = mdp.vector("wall-density", 2)
        if densities.min() <= 0:
            mdp.refuse("wall-density", "should be above 0")
        coefficients = coefficients * np.outer(factors, densities)[..., None]
    below = mdp.vector("wall-r-linpot", 1)[0]
    linear = {"linear_below": below} if below > 0 else {}
    for side, face in enumerate(("z_low", "z_high")):
        table = coefficients[:, side].T
        protocol.add("walls", face, mdp.where("nwall"), face=face, style=style, coefficients=table, **linear)
