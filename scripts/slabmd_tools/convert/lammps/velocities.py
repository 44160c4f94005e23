"""The command velocity. It is carried out here until the atoms have moved, and after that left to slabmd."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..limits import MAX_VELOCITY_CHANGES
from ..stage import VelocityChange
from ..system import Floats, Mask
from .command import PREPARE_IN_LAMMPS, Command
from .fixes import measured_axes
from .geometry import choice, length_unit
from .holds import note_change
from .setup import Setup

ARGUMENTS = {"create": 2, "set": 3, "scale": 1, "zero": 1, "ramp": 6}
KEYWORDS = dict.fromkeys(("dist", "sum", "mom", "rot", "loop", "units", "temp"), 1)
Options = dict[str, Command]


def without_drift(velocity: Floats, mass: Floats) -> Floats:
    return np.asarray(velocity - mass @ velocity / mass.sum())


def without_spin(velocity: Floats, mass: Floats, position: Floats) -> Floats:
    arm = without_drift(position, mass)
    second_moment = (mass[:, None] * arm).T @ arm
    inertia = np.trace(second_moment) * np.eye(3) - second_moment
    return np.asarray(velocity - np.cross(np.linalg.pinv(inertia) @ (mass @ np.cross(arm, velocity)), arm))


def changed(setup: Setup, velocity: Floats, change: VelocityChange, command: Command) -> Floats:
    """Does what slabmd would do to all atoms' velocities, which are in its units."""
    cell, chosen = setup.cell(command), change.chosen
    mass = cell.atom_masses(command)[chosen]
    new = velocity[chosen] * change.factor + (0 if change.add is None else change.add[chosen])
    if change.remove_drift:
        new = without_drift(new, mass)
    if change.remove_spin:
        new = without_spin(new, mass, cell.unwrapped[chosen])
    if change.kinetic_energy is not None:
        if not new.any():
            raise command.error("cannot reach this temperature, as the atoms do not move")
        new *= np.sqrt(2 * change.kinetic_energy / (mass @ new**2).sum())
    result = velocity.copy()
    result[chosen] = new
    return result


def thermometer_axes(setup: Setup, chosen: Mask, options: Options, command: Command) -> Mask:
    if "temp" not in options:
        return np.arange(3) < setup.dimension
    name = options["temp"].words[0]
    if name not in setup.computes:
        raise command.error(f"unknown compute {name}")
    compute = setup.computes[name]
    axes = measured_axes(setup, compute, command)
    if name in setup.discounts:
        raise command.unsupported("temp with a compute that has extra/dof")
    if not np.array_equal(setup.group(compute.word(0), compute), chosen):
        raise command.unsupported("temp with a compute on another group")
    return axes


def kinetic_energy(setup: Setup, chosen: Mask, command: Command) -> float:
    """At the command's temperature. LAMMPS discounts the centre of mass and the constraints so far."""
    links = setup.cell(command).links
    constraints = sum(chosen[links[kind].atoms[held, 0]].sum() for kind, held in setup.shaken.items())
    freedom = setup.dimension * (chosen.sum() - 1) - constraints
    if command.number(2) < 0 or freedom <= 0:
        raise command.error("cannot reach this temperature: it is negative, or the atoms do not move")
    return float(freedom * setup.units.boltzmann * command.number(2) / 2)


def scaled(
    setup: Setup, velocity: Floats | None, change: VelocityChange, options: Options, command: Command
) -> VelocityChange:
    """The change, and then a scaling of all axes that brings the measured ones to the temperature."""
    chosen = setup.group(command.words[0], command)
    axes, energy = thermometer_axes(setup, chosen, options, command), kinetic_energy(setup, chosen, command)
    if axes.sum() < setup.dimension:
        if velocity is None or (change.remove_spin and setup.has_moved):
            raise command.unsupported("with compute temp/partial after a run")
        mass = setup.cell(command).atom_masses(command)[chosen]
        shares = mass @ changed(setup, velocity, change, command)[chosen] ** 2
        if not shares[axes].any():
            raise command.error("cannot reach this temperature, as the atoms do not move")
        energy *= axes.sum() / setup.dimension * shares.sum() / shares[axes].sum()
    return replace(change, kinetic_energy=energy)


def is_on(options: Options, key: str, default: bool = False) -> bool:
    return options[key].flag() if key in options else default


def creation(setup: Setup, chosen: Mask, options: Options, command: Command) -> VelocityChange:
    mass, drawn = setup.cell(command).atom_masses(command)[chosen], np.zeros((len(chosen), 3))
    random = np.random.RandomState(command.integer(3) % 2**32)
    drawn[chosen] = random.normal(size=(len(mass), 3)) / np.sqrt(mass)[:, None]
    drawn[:, setup.dimension :] = 0
    setup.findings.notice(
        command.where, "velocity create: the temperature is LAMMPS's, the random numbers not"
    )
    change = VelocityChange(chosen, (0, 0, 0), drawn, is_on(options, "mom", True), is_on(options, "rot"))
    change = scaled(setup, drawn, change, options, command)
    if not is_on(options, "sum"):
        return change
    if change.remove_spin and setup.has_moved:
        raise command.unsupported("with both 'rot yes' and 'sum yes' after a run")
    return VelocityChange(chosen, add=changed(setup, drawn, change, command))


def setting(
    setup: Setup, chosen: Mask, values: dict[int, Floats | float], options: Options
) -> VelocityChange:
    """`values` are for some of the axes, in the command's units."""
    add, unit = (
        np.zeros((len(chosen), 3)),
        length_unit(options, setup) * setup.units.length / setup.units.time,
    )
    for axis, value in values.items():
        add[:, axis] = value * unit[axis]
    factor = tuple(float(axis not in values or is_on(options, "sum")) for axis in range(3))
    return VelocityChange(chosen, factor, add if add.any() else None)


def ramp(setup: Setup, options: Options, command: Command) -> dict[int, Floats | float]:
    """`ramp vx LOW HIGH y FROM TO`, which is level beyond its ends."""
    if setup.has_moved:
        raise command.unsupported("ramp after a run", "the atoms have moved")
    if command.word(2) not in ("vx", "vy", "vz") or command.word(5) not in ("x", "y", "z"):
        raise command.error("expected vx, vy or vz with two values, and then x, y or z with two")
    axis = "xyz".index(command.words[5])
    start, end = (command.number(i) * length_unit(options, setup)[axis] for i in (6, 7))
    way = ((setup.cell(command).atoms.position[:, axis] - start) / (end - start)).clip(0, 1)
    return {
        "xyz".index(command.words[2][1]): command.number(3) + way * (command.number(4) - command.number(3))
    }


def read_change(setup: Setup, chosen: Mask, options: Options, command: Command) -> VelocityChange:
    style = command.words[1]
    if style == "create":
        return creation(setup, chosen, options, command)
    if style == "scale":
        known = None if setup.has_moved else setup.cell(command).atoms.velocity
        return scaled(setup, known, VelocityChange(chosen), options, command)
    if style == "ramp":
        return setting(setup, chosen, ramp(setup, options, command), options)
    if style == "set":
        axes = [axis for axis in range(3) if command.word(2 + axis) != "NULL"]
        return setting(setup, chosen, {axis: command.number(2 + axis) for axis in axes}, options)
    if command.word(2) not in ("linear", "angular"):
        raise command.unsupported(f"zero {command.words[2]}")
    is_linear = command.words[2] == "linear"
    return VelocityChange(chosen, remove_drift=is_linear, remove_spin=not is_linear)


def set_velocity(setup: Setup, command: Command) -> None:
    cell, style = setup.cell(command), command.word(1)
    if style not in ARGUMENTS:
        raise command.unsupported(style)
    options = dict(command.after(2 + ARGUMENTS[style]).keywords(KEYWORDS))
    choice(options, "dist", "uniform", "gaussian")
    choice(options, "loop", "all", "local", "geom")
    has_rattle = any(fix.name == "fix rattle" for fix in setup.fixes.values())
    if style == "scale" and setup.has_run and has_rattle and not setup.has_moved:
        raise command.unsupported(
            "scale on velocities that a run with fix rattle has changed", PREPARE_IN_LAMMPS
        )
    chosen = setup.group(command.words[0], command)
    if not chosen.any():
        return
    change, unit = read_change(setup, chosen, options, command), setup.units.length / setup.units.time
    if not setup.has_moved:
        cell.atoms.velocity[chosen] = (
            changed(setup, cell.atoms.velocity * unit, change, command)[chosen] / unit
        )
    elif len(setup.velocity_changes) == MAX_VELOCITY_CHANGES - 1:  # the stage may need one more
        raise command.error(f"over the limit of {MAX_VELOCITY_CHANGES - 1} between two runs")
    else:
        setup.velocity_changes.append(change)
        if setup.at_rest is not None:
            note_change(setup.at_rest, change)
