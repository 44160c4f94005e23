"""The pressure keywords of fix npt, nph and press/berendsen."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..barostat import (
    COUPLED_AXES,
    FIXED_ANGLES,
    NEEDS_THERMOSTAT,
    barostat_settings,
    becomes,
    marking_fixed_axes,
)
from ..system import Floats
from .command import Command
from .fixes import BAROSTATS, NOSE_HOOVER_KEYWORDS, THERMOSTATS, of_kind
from .setup import UNITS, Cell, Setup

KEYWORDS = NOSE_HOOVER_KEYWORDS | {"modulus": 1}
SHEARS = ("tri", "xy", "xz", "yz")
ATMOSPHERE = 1.01325  # bar


def target(value: Command) -> tuple[float, float]:
    """The pressure and its damping time, in LAMMPS's units."""
    if value.number(0) != value.number(1):
        raise value.unsupported("with a pressure ramp")
    return value.number(0), value.positive(2)


def read_keywords(fix: Command, axes: str) -> tuple[dict[str, tuple[float, float]], str, dict[str, Command]]:
    """The target of each axis that moves, the axes that are coupled, and all keywords. Later ones win."""
    keywords = list(fix.after(1).keywords(KEYWORDS))
    targets: dict[str, tuple[float, float]] = {}
    couple = "none"
    for key, value in keywords:
        if key in ("iso", "aniso"):
            targets |= dict.fromkeys(axes, target(value))
            couple = "xyz" if key == "iso" else "none"
        elif key in ("x", "y", "z"):
            targets[key] = target(value)
        elif key == "couple":
            couple = value.word(0)
        elif key in SHEARS:
            raise fix.unsupported(f"with '{key}', which holds a shear stress,", FIXED_ANGLES)
        elif key == "dilate" and value.word(0) != "all":
            raise fix.unsupported("with 'dilate' on a part of the system")
        elif key.startswith("scale") and not value.flag():
            raise fix.unsupported(f"with '{key} no'")
    return targets, couple, dict(keywords)


def fixed_point(setup: Setup, cell: Cell) -> Floats:
    """The point about which LAMMPS scales the box. It is the middle, unless the barostat names another."""
    for fix in of_kind(setup, BAROSTATS):
        if given := dict(fix.after(1).keywords(KEYWORDS)).get("fixedpoint"):
            return np.array(given.numbers(3))
    return (cell.low + cell.high) / 2


def barostat(setup: Setup) -> dict[str, Any]:
    """The run settings."""
    fixes = of_kind(setup, BAROSTATS)
    if not fixes:
        return {}
    if len(fixes) > 1:
        raise fixes[1].unsupported("beside another barostat")
    fix, axes, units = fixes[0], "xyz"[: setup.dimension], setup.units
    targets, couple, keywords = read_keywords(fix, axes)
    if not of_kind(setup, THERMOSTATS):
        raise fix.unsupported("without a thermostat", NEEDS_THERMOSTAT)
    kind = {"xyz": "isotropic", "xy": "semiisotropic", "none": "anisotropic"}.get(couple)
    if not kind:
        raise fix.unsupported(f"with 'couple {couple[:40]}'", "slabmd couples x with y, or all three")
    if not targets or targets.keys() - set(axes):
        raise fix.error(f"needs a pressure along some of the axes {axes}, and no other")
    if len({targets.get(axis) for axis in axes[: COUPLED_AXES[kind]]}) > 1:
        raise fix.error("coupled axes need the same pressure and damping time")

    # In two dimensions a pressure is an energy per area, so its unit has a length in it, as in atm Å.
    unit = (ATMOSPHERE if units == UNITS["real"] else 1.0) * units.length ** (3 - setup.dimension)
    first, order = next(iter(targets.values())), (axes + "x")[:3]  # in two dimensions z means nothing
    moves = [axis in targets for axis in order]
    compressibility = marking_fixed_axes(moves, units.name)
    if "modulus" in keywords:
        compressibility = [moving / (keywords["modulus"].positive(0) * unit) for moving in moves]
    settings = barostat_settings(
        kind,
        [targets.get(axis, first)[0] * unit for axis in order],
        compressibility,
        max(time for _, time in targets.values()) * units.time,
    )
    setup.findings.notice(fix.where, f"{fix.name} {becomes(settings)}")
    return settings
