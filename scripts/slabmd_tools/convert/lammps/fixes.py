"""Which fixes have a counterpart in slabmd, what they share, and SHAKE and the removal of drift."""

from __future__ import annotations

import numpy as np

from ..drift import drift_energy, kinetic_energy
from ..protocol import Group, Protocol, letters
from ..system import Integers, Mask, pair_keys
from .command import Command
from .setup import Cell, Setup

NOSE_HOOVER = ("fix nvt", "fix npt")
INTEGRATORS = ("fix nve", "fix nph", "fix move", *NOSE_HOOVER)
SCALERS = ("fix temp/csvr", "fix temp/berendsen", "fix temp/rescale", *NOSE_HOOVER)  # of velocities
THERMOSTATS = ("fix langevin", *SCALERS)
BAROSTATS = ("fix npt", "fix nph", "fix press/berendsen")
SOLVERS = ("fix shake", "fix rattle")
SOFT_WALLS = tuple(f"fix wall/{style}" for style in ("lj93", "lj126", "lj1043", "morse", "harmonic"))
WALLS = (*SOFT_WALLS, "fix wall/reflect")
CONSTANT_FORCES = ("fix addforce", "fix gravity", "fix efield", "fix efield/tip4p")
PUSHERS = (*SOFT_WALLS, *CONSTANT_FORCES, "fix spring", "fix spring/self", "fix langevin")  # they add forces
MOVERS = (*INTEGRATORS, *THERMOSTATS, *BAROSTATS, "fix momentum", "fix deform", "fix wall/reflect")
SUPPORTED = (*MOVERS, *PUSHERS, *SOLVERS, "fix setforce", "fix enforce2d")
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


def by_identifier(setup: Setup, names: tuple[str, ...]) -> list[tuple[str, Command]]:
    return [(identifier, fix) for identifier, fix in setup.fixes.items() if fix.name in names]


def group_of(setup: Setup, fix: Command) -> Group:
    return Group(fix.words[0], setup.group(fix.words[0], fix))


def value_of(setup: Setup, words: Command, index: int) -> float:
    """A number, or the value that a v_NAME has throughout the run."""
    word = words.word(index)
    return setup.run_values[word] if word in setup.run_values else words.number(index)


def measured_axes(setup: Setup, compute: Command, user: Command) -> Mask:
    """Those whose motion a compute counts as heat."""
    axes = np.arange(3) < setup.dimension
    if compute.name == "compute temp/partial":
        axes &= [compute.ends_after(4).flag(1 + axis) for axis in range(3)]
    elif compute.name != "compute temp":
        raise user.unsupported(f"temp with {compute.name}", "only compute temp and temp/partial are")
    if not axes.any():
        raise compute.error("it measures along no axis")
    return axes


def has_drift(setup: Setup, command: Command) -> bool:
    """Whether the centre of mass holds more of the kinetic energy than the rounding of a data file gives."""
    cell = setup.cell(command)
    mass, velocity = cell.atom_masses(command), cell.atoms.velocity
    return drift_energy(mass, velocity) > 1e-8 * kinetic_energy(mass, velocity)


def removes_drift(setup: Setup, protocol: Protocol) -> bool:
    """Whether the setting remove_drift does what the fixes ask. If not, the protocol gets items for them."""
    langevins, every_axis = of_kind(setup, ("fix langevin",)), "xyz"[: setup.dimension]
    removers = []
    for fix in of_kind(setup, ("fix momentum",)):
        fix.integer(1, least=1)
        options = dict(fix.after(2).keywords(MOMENTUM_KEYWORDS))
        if "angular" in options or "linear" not in options:
            raise fix.unsupported("with 'angular', or without 'linear'")
        if "rescale" in options and (langevins or has_drift(setup, fix)):
            raise fix.unsupported("with 'rescale' where there is drift to turn into heat")
        removers.append((fix, letters(options["linear"].flag(axis) for axis in range(setup.dimension))))
    parts = [(group_of(setup, fix), axes) for fix, axes in removers]
    is_whole = bool(parts) and protocol.remove_drift(parts, removers[-1][0].where, every_axis)
    sources = [(fix, "") for fix, _ in removers] if is_whole else []
    for fix in langevins:
        options = dict(fix.after(5).keywords(LANGEVIN_KEYWORDS))
        if "zero" in options and options["zero"].flag():
            if protocol.of("drift_removal") or not setup.group(fix.words[0], fix).all():
                raise fix.unsupported(
                    "with 'zero yes' on a part of the system, or beside fix momentum on one"
                )
            sources.append((fix, "with 'zero yes' "))
    for fix, words in sources:
        setup.findings.notice(
            fix.where, f"{fix.name} {words}becomes remove_drift, which keeps the centre of mass at rest"
        )
    return bool(sources)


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
