"""The fixes that push or pull a group: addforce, gravity, efield and spring."""

from __future__ import annotations

import math

import numpy as np

from ..protocol import VOLT, Group, Protocol, letters
from ..system import Floats, Mask
from .command import Command
from .fixes import CONSTANT_FORCES, by_identifier, group_of, value_of
from .holds import given_axes
from .setup import Setup


def vector(setup: Setup, values: Command) -> Floats:
    values.ends_after(3)
    return np.array([value_of(setup, values, axis) * (axis < setup.dimension) for axis in range(3)])


def gravity_direction(setup: Setup, fix: Command) -> Floats:
    style = fix.word(2)
    if style == "vector":
        direction = vector(setup, fix.after(3))
        if not direction.any():
            raise fix.error("the vector has no length")
        return np.asarray(direction / np.linalg.norm(direction))
    if style == "chute":
        azimuth, polar = 0.0, math.radians(180 - value_of(setup, fix.ends_after(4), 3))
    elif style == "spherical":
        azimuth, polar = (math.radians(value_of(setup, fix.ends_after(5), n)) for n in (3, 4))
    else:
        raise fix.unsupported(f"with {style[:40]!r}")
    sine, cosine = math.sin(polar), math.cos(polar)
    in_space = [sine * math.cos(azimuth), sine * math.sin(azimuth), cosine]
    return np.round(in_space if setup.dimension == 3 else [sine, cosine, 0], 15)


def constant_force(setup: Setup, fix: Command) -> dict[str, Floats]:
    units = setup.units
    force = units.energy / units.length
    if fix.name == "fix addforce":
        return {"force": vector(setup, fix.after(1)) * force}
    if fix.name == "fix gravity":
        return {"acceleration": value_of(setup, fix, 1) * gravity_direction(setup, fix) * force}
    if fix.name == "fix efield" and "pair" in setup.styles and "tip4p" in setup.styles["pair"].name:
        raise fix.unsupported("with TIP4P, whose charge it would push at the oxygen", "use fix efield/tip4p")
    return {
        "electric_field": vector(setup, fix.after(1))
        * (1 if units.name == "reduced" else VOLT / units.length)
    }


def add_spring(setup: Setup, identifier: str, fix: Command, protocol: Protocol) -> Mask:
    """`tether K X Y Z R0`, or `couple GROUP K X Y Z R0`. Returns the axes along which it pulls."""
    group, ends = group_of(setup, fix), {}
    if fix.word(1) not in ("tether", "couple"):
        raise fix.error("expected tether or couple")
    values = fix.after(2 + (fix.words[1] == "couple")).ends_after(5)
    if fix.words[1] == "couple":
        first, group = group, Group(fix.word(2), setup.group(fix.word(2), fix))
        if not first.members.any():
            raise fix.error(f"group {first.name} is empty")
        ends = {"reference": protocol.store(first)}
    axes, units = given_axes(setup, values.after(1)), setup.units
    protocol.add(
        "pulls",
        identifier,
        fix.where,
        group,
        axes=letters(axes),
        offset=[values.number(1 + axis) * units.length if axes[axis] else 0.0 for axis in range(3)],
        k=values.number(0) * units.energy / units.length**2,
        target=values.number(4) * units.length,
        images="unwrapped",
        adds_pressure=0,
        **ends,
    )
    return axes


def add_outside_forces(setup: Setup, protocol: Protocol) -> dict[str, Mask]:
    """Returns the axes along which each of these fixes acts."""
    axes = {}
    for identifier, fix in by_identifier(setup, CONSTANT_FORCES):
        if identifier in setup.virials:
            raise fix.unsupported("with 'fix_modify virial yes'", "a constant force adds no pressure")
        ((key, push),) = constant_force(setup, fix).items()
        axes[identifier] = push != 0
        if push.any():
            protocol.add("constant_forces", identifier, fix.where, group_of(setup, fix), **{key: push})
    for identifier, fix in by_identifier(setup, ("fix spring",)):
        axes[identifier] = add_spring(setup, identifier, fix, protocol)
    return axes
