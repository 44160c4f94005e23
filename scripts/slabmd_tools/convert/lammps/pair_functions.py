"""The pair styles that become tables. Each gives a function of r, in the script's units."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..limits import LARGEST_NUMBER
from ..potentials import MAX_ENTRIES, MAX_LAYERS, Tables
from ..system import Floats, Integers
from .command import Command
from .pairs import TWO_CUTOFFS, PairStyle
from .potential_files import TableSection
from .setup import UNITS, Setup
from .table_forces import first_gentle_row, integrated

FUNCTION_STYLES = {
    "morse": PairStyle(["cutoff"], ["D alpha r0", "D alpha r0 cutoff"]),
    "soft": PairStyle(["cutoff"], ["A", "A cutoff"]),
    "buck": PairStyle(["cutoff"], ["A rho C", "A rho C cutoff"]),
    "buck/coul/cut": PairStyle(TWO_CUTOFFS, [f"A rho C {form}" for form in ["", *TWO_CUTOFFS]], "cutoff"),
    "buck/coul/long": PairStyle(TWO_CUTOFFS, ["A rho C", "A rho C lj_cutoff"], "pme"),
}
POINTS_PER_DETAIL = 32  # over the length in which a function changes by e; its force is then good to 1e-6
POINTS = (256, 32768)
HIGHEST_ENERGY = 1e12  # no pair gets so far, and single precision could not go much further


@dataclass(frozen=True)
class Function:
    energy: Callable[[Floats], Floats]
    start: float
    cutoff: float
    spacing: float  # of the points that it needs
    tail: float = 0.0  # the integral of r^2 times the energy beyond the cutoff

    def modified(self, shift: bool, tail: bool) -> Function:
        offset = self.energy(np.array([self.cutoff]))[0] if shift else 0.0
        return replace(self, energy=lambda r: self.energy(r) - offset, tail=self.tail if tail else 0.0)


def morse(depth: float, alpha: float, r0: float, cutoff: float) -> Function | None:
    def energy(r: Floats) -> Floats:
        decay = np.exp(-alpha * (r - r0))
        return np.asarray(depth * decay * (decay - 2))

    return (
        Function(energy, 0, cutoff, 1 / (2 * abs(alpha) + 1 / cutoff) / POINTS_PER_DETAIL) if depth else None
    )


def soft(height: float, cutoff: float) -> Function | None:
    spacing = cutoff / np.pi / POINTS_PER_DETAIL
    return (
        Function(lambda r: height * (1 + np.cos(np.pi * r / cutoff)), 0, cutoff, spacing) if height else None
    )


def buckingham(height: float, rho: float, c6: float, cutoff: float) -> Function | None:
    """With c6, the energy has a top and then falls without end. The table begins half way to that top."""

    def energy(r: Floats) -> Floats:
        return np.asarray(height * np.exp(-r / rho) - (c6 / r**6 if c6 else 0))

    start, detail = 0.0, min(rho, cutoff) if height else cutoff
    if c6:
        r = np.linspace(cutoff / 20, cutoff, 1000)
        falling = np.diff(energy(r)) < 0
        start = r[falling.argmax()] / 2
        detail = min(detail, max(2 * start, cutoff / 10) / 6)
    tail = height * np.exp(-cutoff / rho) * rho * ((cutoff + rho) ** 2 + rho**2) - c6 / (3 * cutoff**3)
    return Function(energy, start, cutoff, detail / POINTS_PER_DETAIL, tail) if height or c6 else None


FORMULAS: dict[str, Callable[..., Function | None]] = {"morse": morse, "soft": soft, "buck": buckingham}


def lennard_jones(c12: float, c6: float, cutoff: float) -> Function:
    """For a pair that has a Lennard-Jones term already."""
    start = min((c12 / c6) ** (1 / 6) if c6 else cutoff, cutoff) / 3
    tail = c12 / (9 * cutoff**9) - c6 / (3 * cutoff**3)
    return Function(lambda r: c12 / r**12 - c6 / r**6, start, cutoff, start / 5 / POINTS_PER_DETAIL, tail)


def energy_factor(setup: Setup, file_units: str | None, line: Command) -> float:
    """From the units that a file's first line names to the script's. LAMMPS converts real and metal."""
    if file_units is None or UNITS.get(file_units) == setup.units:
        return 1.0
    if file_units not in ("real", "metal") or setup.units.name == "reduced":
        raise line.error(f"its file is in units {file_units[:40]}, and the script is not")
    return UNITS[file_units].energy / setup.units.energy


def from_table(setup: Setup, line: Command, section: TableSection, cutoff: float) -> Function:
    """LAMMPS moves atoms by the column of forces, so that is integrated, inward from the cutoff's energy."""
    r, factor = section.r, energy_factor(setup, section.units, line)
    if not r[0] < cutoff <= r[-1] * (1 + 1e-12):
        raise line.error(
            f"the cutoff, {cutoff:g}, is outside the table, which goes from {r[0]:g} to {r[-1]:g}"
        )
    # Generators write any huge number for the infinity at r = 0. The table begins after the last of those.
    huge = np.flatnonzero(np.maximum(abs(section.energy), abs(section.force)) > LARGEST_NUMBER)
    first = huge[-1] + 1 if len(huge) else 0
    r, listed, force = r[first:], section.energy[first:], section.force[first:]
    if len(r) < 2 or r[0] >= cutoff:
        raise line.error(f"at r = {section.r[first - 1]:g} the table has a number over {LARGEST_NUMBER:g}")
    energy = integrated(r, listed, force, cutoff)
    compared = (r <= cutoff) & (np.arange(len(r)) >= first_gentle_row(force))
    allowed = 0.01 * (abs(listed) + np.median(abs(listed[r <= cutoff]))) + 1e-9
    mismatch = compared & (abs(energy(r) - listed) > allowed)
    if mismatch.any():
        setup.findings.notice(
            line.where,
            f"up to r = {r[mismatch][-1]:g} its forces are not the slope of its energies; "
            "slabmd follows the forces, so its energies will differ",
        )
    return Function(lambda x: factor * energy(x), r[0], cutoff, np.diff(r).min() / 2)


def sampled(function: Function, points: int) -> tuple[Floats, Floats]:
    """Distances and energies. The table begins later if the function is enormous at its start."""
    r = np.linspace(function.start, function.cutoff, points)
    with np.errstate(all="ignore"):
        enormous = np.flatnonzero(~(abs(function.energy(r[:-2])) < HIGHEST_ENERGY))
        r = np.linspace(r[enormous[-1] + 1], function.cutoff, points) if len(enormous) else r
        return r, function.energy(r)


def make_tables(
    setup: Setup, style: Command, layers: list[tuple[Integers, list[Function | None]]]
) -> Tables | None:
    """Each layer gives every pair of types the number of one of its functions, or -1."""
    functions: list[Function] = []
    numbered = []
    for rows, own in layers:
        number = np.full(len(own) + 1, -1)
        for row in np.unique(rows[rows >= 0]):
            if function := own[row]:
                number[row] = len(functions)
                functions.append(function)
        numbered.append(number[rows])
    if not functions:
        return None
    wanted = max((function.cutoff - function.start) / function.spacing for function in functions)
    points = int(np.clip(wanted, *POINTS)) + 1
    count = sum(np.count_nonzero(np.triu(layer >= 0)) for layer in numbered)
    if max(count * points, len(numbered) * numbered[0].size) > MAX_ENTRIES or len(numbered) > MAX_LAYERS:
        raise style.error(
            f"{count} tables of {points} points, of {len(numbered)} styles, are over slabmd's limits"
        )
    samples, units = [sampled(function, points) for function in functions], setup.units
    return Tables(
        range=units.length * np.array([r[[0, -1]] for r, _ in samples]),
        energy=units.energy * np.array([energy for _, energy in samples]),
        tail=units.energy * units.length**3 * np.array([function.tail for function in functions]),
        layers=numbered,
    )
