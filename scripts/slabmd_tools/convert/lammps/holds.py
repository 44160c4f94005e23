"""Atoms that do not answer to their forces: under fix setforce or fix move, or without an integrator."""

from __future__ import annotations

import numpy as np

from ..protocol import Group, Protocol, letters
from ..stage import VelocityChange
from ..system import Mask
from .command import Command
from .fixes import INTEGRATORS, PUSHERS, by_identifier, group_of, of_kind, value_of
from .geometry import choice
from .setup import Setup


def given_axes(setup: Setup, values: Command) -> Mask:
    """Of three values, any may be NULL."""
    return np.array([values.word(axis) != "NULL" and axis < setup.dimension for axis in range(3)])


def unintegrated(setup: Setup, end: Command) -> Mask:
    """No atom, if there is no integrator at all, since then no step is taken."""
    fixes = of_kind(setup, INTEGRATORS)
    for fix in of_kind(setup, ("fix nve",)):
        fix.ends_after(1)
    times = sum((setup.group(fix.words[0], fix) for fix in fixes), np.zeros(setup.cell(end).count, np.int64))
    if (times > 1).any():
        raise fixes[-1].unsupported("on atoms that another fix integrates too")
    return np.asarray((times == 0) & bool(fixes))


def zeroed_axes(setup: Setup, fix: Command) -> Mask:
    axes = given_axes(setup, fix.ends_after(4).after(1))
    if any(value_of(setup, fix, 1 + int(axis)) for axis in np.flatnonzero(axes)):
        raise fix.unsupported("with a force other than 0")
    return axes


def steered(setup: Setup, end: Command) -> Mask:
    """By atom and axis, whether fix move gives the velocity."""
    given = np.zeros((setup.cell(end).count, 3), dtype=bool)
    for fix in of_kind(setup, ("fix move",)):
        if fix.word(1) != "linear":
            raise fix.unsupported(fix.words[1][:40], "only linear is")
        given |= np.outer(setup.group(fix.words[0], fix), given_axes(setup, fix.after(2)))
    return given


def held(setup: Setup, end: Command) -> Mask:
    """By atom and axis, whether forces leave the velocity alone."""
    found = steered(setup, end) | unintegrated(setup, end)[:, None]
    for fix in of_kind(setup, ("fix setforce",)):
        found |= np.outer(setup.group(fix.words[0], fix), zeroed_axes(setup, fix))
    return found


def resting(setup: Setup, end: Command) -> Mask:
    """By atom and axis, whether the velocity is known to be 0. Then a hold can freeze it."""
    return np.asarray(setup.cell(end).atoms.velocity == 0) if setup.at_rest is None else setup.at_rest


def resting_after_run(setup: Setup, end: Command) -> Mask:
    return np.asarray(
        (resting(setup, end) & held(setup, end) & ~steered(setup, end)) | unintegrated(setup, end)[:, None]
    )


def note_change(at_rest: Mask, change: VelocityChange) -> None:
    chosen = change.chosen
    stays = (at_rest | (np.array(change.factor) == 0)) & (True if change.add is None else change.add == 0)
    at_rest[chosen] = stays[chosen] & (not change.remove_drift and not change.remove_spin)


def check_order(setup: Setup, acting_axes: dict[str, Mask], end: Command) -> None:
    """fix setforce takes away only the forces of earlier fixes, while a hold takes away all."""
    heeds_forces = ~steered(setup, end) & ~unintegrated(setup, end)[:, None]
    zeroed = np.zeros_like(heeds_forces)
    for identifier, fix in by_identifier(setup, ("fix setforce", *PUSHERS)):
        members = setup.group(fix.words[0], fix)
        if fix.name == "fix setforce":
            zeroed |= np.outer(members, zeroed_axes(setup, fix)) & heeds_forces
            continue
        if fix.words[1:2] == ["couple"]:
            members = members | setup.group(fix.word(2), fix)
        if zeroed[members][:, acting_axes.get(identifier, np.ones(3, dtype=bool))].any():
            raise fix.unsupported(
                "on atoms whose force an earlier fix setforce has set",
                "leave them out, or define setforce last",
            )


def add_moves(setup: Setup, protocol: Protocol) -> None:
    for identifier, fix in by_identifier(setup, ("fix move",)):
        axes, options = given_axes(setup, fix.after(2)), dict(fix.after(5).keywords({"units": 1}))
        unit = (
            1 if choice(options, "units", "lattice", "box") == "box" else setup.scene_of(identifier).spacing
        )
        velocity = np.array([fix.number(2 + axis) if axes[axis] else 0 for axis in range(3)]) * unit
        velocity *= setup.units.length / setup.units.time
        protocol.add(
            "holds", identifier, fix.where, group_of(setup, fix), axes=letters(axes), velocity=velocity
        )


def add_holds(setup: Setup, protocol: Protocol, end: Command) -> None:
    at_rest, idle = resting(setup, end) & ~steered(setup, end), unintegrated(setup, end)
    for identifier, fix in by_identifier(setup, ("fix setforce",)):
        group, axes = group_of(setup, fix), zeroed_axes(setup, fix)
        keeps = {} if at_rest[group.members & ~idle][:, axes].all() else {"keeps_velocity": 1}
        protocol.add("holds", identifier, fix.where, group, axes=letters(axes), **keeps)
    add_moves(setup, protocol)
    if idle.any():
        where = of_kind(setup, INTEGRATORS)[0].where
        names = [name for name in setup.groups if np.array_equal(setup.group(name, end), idle)]
        protocol.add("holds", "unintegrated", where, Group([*names, "unintegrated"][0], idle))
        lost = "" if at_rest[idle].all() else ", and lose their velocities"
        setup.findings.notice(where, f"{idle.sum()} atoms have no integrator; they are frozen{lost}")
