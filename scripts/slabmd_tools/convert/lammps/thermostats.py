"""The fixes that hold a temperature. The run's settings serve where they can, and else each has an item."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..findings import AlreadyReportedError
from ..protocol import Group, Protocol, letters
from ..seeds import joined_seed
from ..system import Floats, Mask
from .command import Command
from .fixes import (
    LANGEVIN_KEYWORDS,
    NOSE_HOOVER,
    NOSE_HOOVER_KEYWORDS,
    NVT_KEYWORDS,
    SCALERS,
    THERMOSTATS,
    by_identifier,
    group_of,
    measured_axes,
    value_of,
)
from .holds import held
from .runs import Run
from .setup import Setup

SEEDED = ("fix langevin", "fix temp/csvr")
WORDS = {"fix temp/csvr": 5, "fix temp/berendsen": 4, "fix temp/rescale": 6}


@dataclass
class Bath:
    identifier: str
    fix: Command
    group: Group
    axes: Mask
    temperatures: tuple[float, float]  # at the run's first and last step
    time: float

    @property
    def is_langevin(self) -> bool:
        return self.fix.name == "fix langevin"


def target_temperatures(setup: Setup, arguments: Command) -> tuple[float, float]:
    if setup.findings.problems and not setup.run_values and arguments.word(0).startswith("v_"):
        raise AlreadyReportedError  # the run could not give it a value
    start, stop = (value_of(setup, arguments, i) for i in range(2))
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


def temperatures_and_time(setup: Setup, fix: Command) -> tuple[Command, float]:
    """The words from the first temperature on, and the time constant in LAMMPS's units."""
    if fix.name in NOSE_HOOVER:
        known = NVT_KEYWORDS if fix.name == "fix nvt" else NOSE_HOOVER_KEYWORDS
        arguments = dict(fix.after(1).keywords(known)).get("temp", replace(fix, words=[]))
    else:
        arguments = fix.ends_after(WORDS.get(fix.name, len(fix.words))).after(1)
    if fix.name == "fix temp/rescale":  # it takes away a fraction of the error every so many steps
        return arguments.after(1), fix.integer(1, least=1) * setup.time_step / fix.positive(5)
    return arguments, arguments.positive(2)


def thermometer_axes(setup: Setup, identifier: str, fix: Command) -> Mask:
    """A thermostat that scales must measure the atoms that it scales, with the usual degrees of freedom.

    fix langevin takes from its compute only which axes to leave alone.
    """
    change = setup.thermometers.get(identifier)
    if not change and fix.name not in SCALERS:
        return np.arange(3) < setup.dimension
    name, source = change.words[0] if change else f"{identifier}_temp", change or fix
    if name not in setup.computes:
        raise source.error(f"unknown compute {name}")
    compute = setup.computes[name]
    axes = measured_axes(setup, compute, source)
    if fix.name not in SCALERS:
        return axes
    if name in setup.discounts and setup.discounts[name].number(0) != setup.dimension:
        raise setup.discounts[name].unsupported(f"extra/dof on the temperature that {fix.name} holds")
    measured = setup.group(compute.word(0), compute)
    is_held = held(setup, fix)[:, axes].all(axis=1)
    if ((measured != setup.group(fix.words[0], fix)) & ~is_held).any():
        raise source.unsupported("with a temperature that is measured on other atoms than it acts on")
    if count := (measured & is_held).sum():
        setup.findings.notice(
            fix.where,
            f"{fix.name} counts {count} held atoms in its temperature; slabmd holds that of the others",
        )
    return axes


def read_bath(run: Run, identifier: str, fix: Command) -> Bath:
    """LAMMPS begins a ramp again at each run, unless `run start stop` spreads one over several."""
    setup = run.setup
    arguments, time = temperatures_and_time(setup, fix)
    first, last = np.interp(run.span, [0, 1], target_temperatures(setup, arguments)).tolist()
    if fix.name not in SEEDED:
        how = "(Nose-Hoover) becomes the Bussi thermostat, which is canonical too"
        if fix.name not in NOSE_HOOVER:
            how = f"becomes the Bussi thermostat, which is canonical, with a time constant of {time:g}"
        setup.findings.notice(fix.where, f"{fix.name} {how}")
    axes = thermometer_axes(setup, identifier, fix)
    return Bath(identifier, fix, group_of(setup, fix), axes, (first, last), time * setup.units.time)


def read_baths(run: Run) -> list[Bath]:
    baths = []
    for identifier, fix in by_identifier(run.setup, THERMOSTATS):
        with run.setup.findings.gathering():
            baths.append(read_bath(run, identifier, fix))
    return baths


def langevin_friction(setup: Setup, bath: Bath) -> Floats:
    """Each atom's friction rate."""
    fix, cell = bath.fix, setup.cell(bath.fix)
    damping = np.full(cell.type_count["atom"], bath.time)
    for key, value in fix.after(5).keywords(LANGEVIN_KEYWORDS):
        if key == "scale":
            damping[cell.types("atom", value)] = bath.time * value.positive(1)
        elif key in ("omega", "angmom") and value.words != ["no"]:
            raise fix.unsupported(f"with {key!r}")
    return np.asarray(bath.group.members / damping[cell.atoms.type])


def friction_of(setup: Setup, baths: list[Bath]) -> Floats | None:
    rates = [langevin_friction(setup, bath) for bath in baths if bath.is_langevin]
    return np.sum(rates, axis=0) if rates else None


def add_item(run: Run, bath: Bath, protocol: Protocol) -> None:
    (first, last), setup = bath.temperatures, run.setup
    values: dict[str, Any] = {"method": "langevin"} if bath.is_langevin else {"coupling_time": bath.time}
    if first == last or not run.steps:
        values["temperature"] = first
    else:
        values["schedule"] = [[0, first], [run.steps * setup.time_step * setup.units.time, last]]
    protocol.add(
        "thermostats", bath.identifier, bath.fix.where, bath.group, axes=letters(bath.axes), **values
    )


def add_thermostats(run: Run, baths: list[Bath], protocol: Protocol) -> dict[str, Any]:
    """Returns the run settings."""
    if not baths:
        return {}
    first, (start, stop) = baths[0], baths[0].temperatures
    settings: dict[str, Any] = {"temperature": start}
    if seeds := [bath.fix.integer(4) for bath in baths if bath.fix.name in SEEDED]:
        settings["seed"] = joined_seed(seeds)
    ramp = {"final_temperature": stop} if stop != start else {}
    if all(bath.temperatures == (start, stop) and bath.axes.sum() == run.setup.dimension for bath in baths):
        if all(bath.is_langevin for bath in baths):
            return settings | ramp | {"thermostat": "langevin"}
        if len(baths) == 1 and first.group.members.all():
            return settings | ramp | {"thermostat": "bussi", "coupling_time": first.time}
    for bath in baths:
        add_item(run, bath, protocol)
    return settings
