"""The fixes that have a counterpart in slabmd: integrators, thermostats and SHAKE."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ..system import Floats, Integers, Mask, pair_keys
from .script import Command
from .setup import Cell, Setup

# Each is stored as a Command named "fix STYLE", whose words are the group and then the arguments.
INTEGRATORS = ("fix nve", "fix nvt")
THERMOSTATS = ("fix langevin", "fix nvt", "fix temp/csvr")
SOLVERS = ("fix shake", "fix rattle")
SUPPORTED = (*INTEGRATORS, *THERMOSTATS, *SOLVERS)
NVT_KEYWORDS = {"temp": 3, "tchain": 1, "tloop": 1, "drag": 1, "mtk": 1, "pchain": 1, "ploop": 1, "nreset": 1}
MASS_MARGIN = 0.1  # within which SHAKE's m selector matches


def of_kind(setup: Setup, names: tuple[str, ...]) -> list[Command]:
    return [fix for fix in setup.fixes.values() if fix.name in names]


def check_integrators(setup: Setup, end: Command) -> None:
    fixes = of_kind(setup, INTEGRATORS)
    if not fixes:
        setup.findings.notice(
            end.where, "the script has no integrator; slabmd moves all atoms by velocity Verlet"
        )
        return
    times = np.sum([setup.group(fix.words[0], fix) for fix in fixes], axis=0)
    if (times > 1).any():
        raise fixes[-1].unsupported("on atoms that another fix integrates too")
    if not times.all():
        raise fixes[0].unsupported("on a part of the system", f"{(times == 0).sum()} atoms would be frozen")


def target_temperature(arguments: Command) -> float:
    start, stop = arguments.number(0), arguments.number(1)
    if start != stop:
        raise arguments.unsupported(f"with a temperature ramp ({start:g} to {stop:g})")
    if start < 0:
        raise arguments.error("the temperature is negative")
    return start


def langevin_friction(setup: Setup, fix: Command) -> Floats:
    """Each atom's friction rate."""
    cell = setup.cell(fix)
    damping = np.full(cell.type_count["atom"], fix.positive(3) * setup.units.time)
    for key, value in fix.after(5).keywords(
        {"scale": 2, "tally": 1, "zero": 1, "gjf": 1, "omega": 1, "angmom": 1}
    ):
        if key == "scale":
            damping[cell.types("atom", value)] = fix.positive(3) * setup.units.time * value.positive(1)
        elif key in ("omega", "angmom") and value.words != ["no"]:
            raise fix.unsupported(f"with {key!r}")
        elif key == "zero" and value.flag():
            setup.findings.notice(
                fix.where, "fix langevin: passed over 'zero yes'; the centre of mass will diffuse"
            )
    return np.asarray(setup.group(fix.words[0], fix) / damping[cell.atoms.type])


def thermostat(setup: Setup) -> tuple[dict[str, Any], Floats | None]:
    """The run settings, and under Langevin each atom's friction rate."""
    fixes = of_kind(setup, THERMOSTATS)
    if not fixes:
        return {}, None
    arguments = []  # each starts with two temperatures and a time
    for fix in fixes:
        options = (
            dict(fix.after(1).keywords(NVT_KEYWORDS)) if fix.name == "fix nvt" else {"temp": fix.after(1)}
        )
        arguments.append(options.get("temp", replace(fix, words=[])))
    first, last = fixes[0], fixes[-1]
    if len({target_temperature(words) for words in arguments}) > 1:
        raise last.unsupported("at another temperature than an earlier thermostat")
    settings: dict[str, Any] = {"temperature": arguments[0].number(0)}
    if first.name != "fix nvt":
        settings["seed"] = first.integer(4)

    if all(fix.name == "fix langevin" for fix in fixes):
        friction = np.sum([langevin_friction(setup, fix) for fix in fixes], axis=0)
        return {**settings, "thermostat": "langevin"}, friction
    if len(fixes) > 1 or not setup.group(first.words[0], first).all():
        raise last.unsupported(
            "on a part of the system or with a second thermostat", "fix langevin can do that"
        )
    if first.name == "fix nvt":
        setup.findings.notice(
            first.where, "fix nvt (Nose-Hoover) becomes the Bussi thermostat, which is canonical too"
        )
    return {
        **settings,
        "thermostat": "bussi",
        "coupling_time": arguments[0].positive(2) * setup.units.time,
    }, None


def shake_selectors(fix: Command, cell: Cell) -> dict[str, list[float]]:
    """The bond types (b), angle types (a), atom types (t) and masses (m) that the fix lists."""
    fix.word(4)
    selectors: dict[str, list[float]] = {"b": [], "a": [], "t": [], "m": []}
    kinds = {"b": "bond", "a": "angle", "t": "atom"}
    key = ""
    for i, word in enumerate(fix.words[4:], 4):
        if word in selectors or word in ("kbond", "store"):  # the last two serve minimisation and output
            key = word
        elif word == "mol" or not key:
            raise fix.unsupported(f"with {word!r}")
        elif key in selectors:
            selectors[key] += [fix.positive(i)] if key == "m" else cell.types(kinds[key], fix, i)
    return selectors


def arm_keys(angles: Integers) -> Integers:
    """The keys of each angle's two bonds."""
    return np.column_stack([pair_keys(angles[:, :2]), pair_keys(angles[:, 1:])])


def shaken_links(setup: Setup, cell: Cell) -> dict[str, Mask]:
    """Which bonds and angles SHAKE holds. It takes an angle only in a cluster of exactly three atoms."""
    fixes = of_kind(setup, SOLVERS)
    if not fixes:
        return {}
    if len(fixes) > 1:
        raise fixes[1].error("LAMMPS allows only one fix shake or fix rattle")
    fix, bonds, angles = fixes[0], cell.links["bond"], cell.links["angle"]
    selectors, mass = shake_selectors(fix, cell), cell.atom_masses(fix)
    marked = np.isin(cell.atoms.type, selectors["t"])
    for value in selectors["m"]:
        marked |= abs(mass - value) <= MASS_MARGIN
    held = np.isin(bonds.type, selectors["b"]) | marked[bonds.atoms].any(axis=1)
    held &= setup.group(fix.words[0], fix)[bonds.atoms].all(axis=1)

    arms = np.bincount(bonds.atoms[held].ravel(), minlength=len(cell.atoms))
    rigid = np.isin(angles.type, selectors["a"]) & (arms[angles.atoms[:, 1]] == 2)
    rigid[rigid] = np.isin(arm_keys(angles.atoms[rigid]), pair_keys(bonds.atoms[held])).all(axis=1)
    return {"bond": held, "angle": rigid}
