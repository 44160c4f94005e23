"""The fixes that have a counterpart in slabmd: integrators, thermostats, SHAKE and the removal of drift."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ..drift import drift_energy, kinetic_energy
from ..findings import AlreadyReportedError
from ..seeds import joined_seed
from ..system import Floats, Integers, Mask, pair_keys
from .command import Command
from .setup import Cell, Setup

NOSE_HOOVER = ("fix nvt", "fix npt")
INTEGRATORS = ("fix nve", "fix nph", *NOSE_HOOVER)
THERMOSTATS = ("fix langevin", "fix temp/csvr", *NOSE_HOOVER)
BAROSTATS = ("fix npt", "fix nph", "fix press/berendsen")
SOLVERS = ("fix shake", "fix rattle")
SUPPORTED = (
    *INTEGRATORS,
    *THERMOSTATS,
    *BAROSTATS,
    *SOLVERS,
    "fix momentum",
    "fix enforce2d",
    "fix spring/self",
)
MOMENTUM_KEYWORDS = {"linear": 3, "angular": 0, "rescale": 0}
LANGEVIN_KEYWORDS = {"scale": 2, "tally": 1, "zero": 1, "gjf": 1, "omega": 1, "angmom": 1}
NVT_KEYWORDS = {"temp": 3, "tchain": 1, "tloop": 1, "drag": 1, "mtk": 1, "pchain": 1, "ploop": 1, "nreset": 1}
NOSE_HOOVER_KEYWORDS = (
    NVT_KEYWORDS
    | dict.fromkeys(("iso", "aniso", "tri", "x", "y", "z", "xy", "xz", "yz", "fixedpoint"), 3)
    | dict.fromkeys(("couple", "dilate", "scalexy", "scalexz", "scaleyz", "flip", "ptemp"), 1)
)
MASS_MARGIN = 0.1  # within which SHAKE's m selector matches

RampSpan = tuple[float, float]  # how far along a ramp a run begins and ends, from 0 to 1


def of_kind(setup: Setup, names: tuple[str, ...]) -> list[Command]:
    return [fix for fix in setup.fixes.values() if fix.name in names]


def check_integrators(setup: Setup) -> None:
    fixes = of_kind(setup, INTEGRATORS)
    if not fixes:
        return
    for fix in of_kind(setup, ("fix nve",)):
        fix.ends_after(1)
    times = np.sum([setup.group(fix.words[0], fix) for fix in fixes], axis=0)
    if (times > 1).any():
        raise fixes[-1].unsupported("on atoms that another fix integrates too")
    if not times.all():
        raise fixes[0].unsupported("on a part of the system", f"{(times == 0).sum()} atoms would be frozen")


def check_thermometers(setup: Setup) -> None:
    """A thermostat must measure the plain temperature of all atoms, with the usual degrees of freedom."""
    for identifier, fix in setup.fixes.items():
        if fix.name not in THERMOSTATS:
            continue
        rescales = fix.name != "fix langevin"  # which takes only a streaming velocity from its compute
        name = f"{identifier}_temp"
        if change := setup.thermometers.get(identifier):
            name = change.words[0]
            if name not in setup.computes:
                raise change.error(f"unknown compute {name}")
            compute = setup.computes[name]
            if compute.name != "compute temp":
                raise change.unsupported(f"temp with {compute.name}", "only a plain compute temp is")
            if rescales and not setup.group(compute.ends_after(1).word(0), compute).all():
                raise change.unsupported("temp with a compute on a part of the system")
        if rescales and name in setup.discounts and setup.discounts[name].number(0) != setup.dimension:
            raise setup.discounts[name].unsupported(f"extra/dof on the temperature that {fix.name} holds")


def target_temperatures(setup: Setup, arguments: Command) -> tuple[float, float]:
    if setup.findings.problems and not setup.run_values and arguments.word(0).startswith("v_"):
        raise AlreadyReportedError  # the run could not give it a value
    start, stop = (
        setup.run_values[arguments.words[i]] if arguments.word(i) in setup.run_values else arguments.number(i)
        for i in range(2)
    )
    if (
        arguments.name not in NOSE_HOOVER
        and arguments.words[0].startswith("v_")
        and arguments.words[1][:2] != "v_"
    ):
        stop = start  # beside a variable, LAMMPS has no use for the second temperature
    if start != stop and any(word.startswith("v_") for word in arguments.words[:2]):
        raise arguments.unsupported("with a temperature ramp between variables", "write ${NAME} for v_NAME")
    if min(start, stop) < 0:
        raise arguments.error("the temperature is negative")
    return start, stop


def ramp_settings(start: float, stop: float, span: RampSpan) -> dict[str, Any]:
    """LAMMPS begins a ramp again at each run, unless `run start stop` spreads one over several."""
    first, last = np.interp(span, [0, 1], [start, stop]).tolist()
    return {"temperature": first} | ({"final_temperature": last} if last != first else {})


def langevin_friction(setup: Setup, fix: Command) -> Floats:
    """Each atom's friction rate."""
    cell = setup.cell(fix)
    damping = np.full(cell.type_count["atom"], fix.positive(3) * setup.units.time)
    for key, value in fix.after(5).keywords(LANGEVIN_KEYWORDS):
        if key == "scale":
            damping[cell.types("atom", value)] = fix.positive(3) * setup.units.time * value.positive(1)
        elif key in ("omega", "angmom") and value.words != ["no"]:
            raise fix.unsupported(f"with {key!r}")
    return np.asarray(setup.group(fix.words[0], fix) / damping[cell.atoms.type])


def thermostat(setup: Setup, span: RampSpan) -> tuple[dict[str, Any], Floats | None]:
    """The run settings, and under Langevin each atom's friction rate."""
    fixes = of_kind(setup, THERMOSTATS)
    if not fixes:
        return {}, None
    arguments = []  # each starts with two temperatures and a time
    for fix in fixes:
        if fix.name in NOSE_HOOVER:
            known = NVT_KEYWORDS if fix.name == "fix nvt" else NOSE_HOOVER_KEYWORDS
            arguments.append(dict(fix.after(1).keywords(known)).get("temp", replace(fix, words=[])))
        else:
            arguments.append((fix.ends_after(5) if fix.name == "fix temp/csvr" else fix).after(1))
    first, last = fixes[0], fixes[-1]
    temperatures = {target_temperatures(setup, words) for words in arguments}
    if len(temperatures) > 1:
        raise last.unsupported("at another temperature than an earlier thermostat")
    settings = ramp_settings(*temperatures.pop(), span)
    if first.name not in NOSE_HOOVER:
        settings["seed"] = joined_seed([fix.integer(4) for fix in fixes if fix.name not in NOSE_HOOVER])

    if all(fix.name == "fix langevin" for fix in fixes):
        friction = np.sum([langevin_friction(setup, fix) for fix in fixes], axis=0)
        return {**settings, "thermostat": "langevin"}, friction
    if len(fixes) > 1 or not setup.group(first.words[0], first).all():
        raise last.unsupported(
            "on a part of the system or with a second thermostat", "fix langevin can do that"
        )
    if first.name in NOSE_HOOVER:
        setup.findings.notice(
            first.where, f"{first.name} (Nose-Hoover) becomes the Bussi thermostat, which is canonical too"
        )
    return {
        **settings,
        "thermostat": "bussi",
        "coupling_time": arguments[0].positive(2) * setup.units.time,
    }, None


def has_drift(setup: Setup, command: Command) -> bool:
    """Whether the centre of mass holds more of the kinetic energy than the rounding of a data file gives."""
    cell = setup.cell(command)
    mass, velocity = cell.atom_masses(command), cell.atoms.velocity
    return drift_energy(mass, velocity) > 1e-8 * kinetic_energy(mass, velocity)


def removes_drift(setup: Setup) -> bool:
    """Whether a fix keeps the whole system's centre of mass at rest. Any other removal is refused."""
    langevins, removers = of_kind(setup, ("fix langevin",)), []
    for fix in langevins:
        options = dict(fix.after(5).keywords(LANGEVIN_KEYWORDS))
        if "zero" in options and options["zero"].flag():
            removers.append((fix, "with 'zero yes' "))
    for fix in of_kind(setup, ("fix momentum",)):
        fix.integer(1, least=1)
        options = dict(fix.after(2).keywords(MOMENTUM_KEYWORDS))
        if "angular" in options:
            raise fix.unsupported("with 'angular'")
        if "linear" not in options or not all(options["linear"].flag(i) for i in range(setup.dimension)):
            raise fix.unsupported("without 'linear 1 1 1'", "slabmd removes drift along all axes or none")
        if "rescale" in options and (langevins or has_drift(setup, fix)):
            raise fix.unsupported("with 'rescale' where there is drift to turn into heat")
        removers.append((fix, ""))
    for fix, words in removers:
        if not setup.group(fix.words[0], fix).all():
            raise fix.unsupported(f"{words}on a part of the system")
        setup.findings.notice(
            fix.where, f"{fix.name} {words}becomes remove_drift, which keeps the centre of mass at rest"
        )
    return bool(removers)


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


def shaken_links(setup: Setup, fix: Command) -> dict[str, Mask]:
    """Which bonds and angles SHAKE holds, which LAMMPS settles when the fix is defined.

    It takes an angle only in a cluster of exactly three atoms.
    """
    if len(of_kind(setup, SOLVERS)) > 1:
        raise fix.error("LAMMPS allows only one fix shake or fix rattle")
    cell = setup.cell(fix)
    bonds, angles, selectors = cell.links["bond"], cell.links["angle"], shake_selectors(fix, cell)
    marked = np.isin(cell.atoms.type, selectors["t"])
    for value in selectors["m"]:
        marked |= abs(cell.atom_masses(fix) - value) <= MASS_MARGIN
    held = np.isin(bonds.type, selectors["b"]) | marked[bonds.atoms].any(axis=1)
    held &= setup.group(fix.words[0], fix)[bonds.atoms].all(axis=1)

    arms = np.bincount(bonds.atoms[held].ravel(), minlength=len(cell.atoms))
    rigid = np.isin(angles.type, selectors["a"]) & (arms[angles.atoms[:, 1]] == 2)
    rigid[rigid] = np.isin(arm_keys(angles.atoms[rigid]), pair_keys(bonds.atoms[held])).all(axis=1)
    return {"bond": held, "angle": rigid}
