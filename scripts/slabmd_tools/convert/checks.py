"""Limits of slabmd that hold whatever the input's format, so that a converted file also loads."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from slabmd_tools.box import Box

from .findings import Findings
from .limits import (
    LARGEST_NUMBER,
    MAX_CMAP_SIZE,
    MAX_EDGE,
    MAX_MESH_POINTS,
    MAX_STEPS,
    MAX_TYPES,
    SMALLEST_NUMBER,
)
from .protocol_checks import check_protocol, padded_box
from .sites import SITE_STYLES, check_sites
from .system import System, distinct, pair_keys

Range = tuple[float, float]
ANY, POSITIVE, NOT_NEGATIVE = (
    (-LARGEST_NUMBER, LARGEST_NUMBER),
    (SMALLEST_NUMBER, LARGEST_NUMBER),
    (0, LARGEST_NUMBER),
)
BEND, TWIST = (0, math.pi + 1e-5), (-4 * math.pi, 4 * math.pi)
SPRING = {"force constant": ANY, "angle in radians": BEND}
COSINE = {"force constant": ANY, "multiplicity": (0, 100), "phase in radians": TWIST}
WELL = {"force constant": ANY, "angle in radians": TWIST}
PARAMETERS: dict[str, dict[str, Range]] = {
    "bond_harmonic": {"force constant": NOT_NEGATIVE, "length": NOT_NEGATIVE},
    "bond_gromos": {"force constant": NOT_NEGATIVE, "length": NOT_NEGATIVE},
    "restraint": {f"force constant along {axis}": NOT_NEGATIVE for axis in "xyz"},
    "bond_fene": {"force constant": NOT_NEGATIVE, "R": POSITIVE, "ε": NOT_NEGATIVE, "σ": NOT_NEGATIVE},
    "urey_bradley": {"force constant": ANY, "length": NOT_NEGATIVE},
    "angle_harmonic": SPRING,
    "angle_cosine_squared": SPRING,
    "angle_restricted": SPRING,
    "dihedral_restricted": WELL,
    "dihedral_periodic": COSINE,
    "dihedral_restraint": {"force constant": NOT_NEGATIVE, "angle in radians": TWIST, "width": NOT_NEGATIVE},
    "improper_periodic": COSINE,
    "improper_harmonic": WELL,
    "improper_unsigned": WELL,
    "constraint": {"length": POSITIVE},
}
SETTINGS: dict[str, tuple[str, Range]] = {
    "dt": ("the time step", POSITIVE),
    "steps": ("the number of steps", (0, MAX_STEPS)),
    "trajectory_every": ("the interval between frames", (0, MAX_STEPS)),
    "trajectory_precision": ("the frames' precision", (1e-9, 1e6)),
    "log_every": ("the interval between energies", (0, MAX_STEPS)),
    "checkpoint_every": ("the interval between checkpoints", (0, MAX_STEPS)),
    "temperature": ("the temperature", NOT_NEGATIVE),
    "final_temperature": ("the final temperature", NOT_NEGATIVE),
    "pressure": ("the pressure", ANY),
    "compressibility": ("the compressibility", NOT_NEGATIVE),
    "barostat_time": ("the barostat's time constant", POSITIVE),
    "coupling_time": ("the thermostat's time constant", POSITIVE),
}
COULOMB: dict[str, tuple[str, Range]] = {
    "cutoff": ("the Coulomb cutoff", POSITIVE),
    "constant": ("the Coulomb constant", POSITIVE),
    "dielectric": ("the reaction field's dielectric", (1, 1e30)),
    "tolerance": ("PME's tolerance", (1e-12, 0.1)),
    "alpha": ("PME's splitting parameter", POSITIVE),
    "order": ("PME's order", (4, 6)),
    "grid": ("a side of the PME mesh", (4, MAX_MESH_POINTS - 1)),
}


def longest_cutoff(system: System) -> float:
    return float(max(system.lj.cutoff.max(), system.coulomb.get("cutoff", 0), system.potentials.cutoff))


def quantities(system: System) -> Iterator[tuple[str, ArrayLike, Range]]:
    """Each number but the bonded terms' parameters, with the range that docs/file-format.md gives it."""
    yield "an edge of the box", system.edges, (POSITIVE[0], MAX_EDGE * (longest_cutoff(system) or 1))
    yield "a tilt, in edges of the box,", system.tilt / system.edges[[0, 0, 1]], (-1e6, 1e6)
    yield "the box's corner", system.origin, ANY
    yield (
        "a position, in edges of the box,",
        system.box.fractions(system.position - system.origin),
        (-1e9, 1e9),
    )
    yield "a mass", system.mass[system.mass != 0], POSITIVE
    yield "a charge", system.charge, ANY
    yield "the longest cutoff", longest_cutoff(system), POSITIVE
    yield "an LJ cutoff", system.lj.cutoff, NOT_NEGATIVE
    yield "an LJ coefficient c12", system.lj.c12[np.isfinite(system.lj.c12)], NOT_NEGATIVE
    yield "an LJ coefficient c6", system.lj.c6[np.isfinite(system.lj.c6)], ANY
    for name, numbers in system.potentials.datasets().items():
        yield f"a number of /forcefield/{name}", numbers, ANY
    if system.velocity is not None:
        yield "a velocity", system.velocity, ANY
    if system.friction is not None:
        yield "a friction", system.friction, NOT_NEGATIVE
    for values, table in ((system.settings, SETTINGS), (system.coulomb, COULOMB)):
        for name in table.keys() & values.keys():
            yield table[name][0], values[name], table[name][1]
    for style in system.topology.batches:
        for terms in system.topology.batches[style]:
            used = terms.parameters[np.bincount(terms.rows, minlength=len(terms.parameters)) > 0]
            if style not in PARAMETERS:
                yield f"a parameter of {style}", used, ANY
            for column, (name, limits) in enumerate(PARAMETERS.get(style, {}).items()):
                yield f"the {name} of a term of {style}", used[:, column], limits


def check_system(system: System, where: object, findings: Findings) -> None:
    longest = longest_cutoff(system)
    box = padded_box(system, longest).reduced()
    width = box.widths.min()
    if longest > width / 2:
        what = "least distance between opposite faces" if system.tilt.any() else "shortest edge"
        unit = "nm" if system.units == "molecular" else "sigma"
        findings.refuse(
            where,
            f"the cutoff, {longest:g} {unit}, is over half the box's {what}, "
            f"{width:g} {unit}; replicate the system or shorten the cutoff",
        )
    lj = system.lj.attributes
    if lj.get("modifier") == "charmm_force_switch" and lj["switch_distance"] < 0.1 * system.lj.cutoff.max():
        findings.refuse(where, "CHARMM's force switch must begin at a tenth of the cutoff or later")
    if len(system.type_names) > MAX_TYPES:
        findings.refuse(where, f"{len(system.type_names)} atom types; slabmd takes up to {MAX_TYPES}")
    if not (np.isfinite(system.lj.c12).all() and np.isfinite(system.lj.c6).all()):
        findings.refuse(
            where, "the force field has a negative epsilon or sigma to mix, or numbers that overflow"
        )
    elif not np.allclose(system.lj.c12, system.lj.c12.T, rtol=1e-6, atol=0) or not np.allclose(
        system.lj.c6, system.lj.c6.T, rtol=1e-6, atol=0
    ):
        findings.refuse(where, "the LJ coefficients of a pair of types depend on which comes first")
    for what, values, (least, most) in quantities(system):
        values = np.asarray(values, dtype=np.float64)
        wrong = values[~((values >= least) & (values <= most))]
        if wrong.size:
            found = f"is {wrong[0]:.8g}" if np.isfinite(wrong[0]) else "overflows"
            findings.refuse(where, f"{what} {found}, but slabmd takes {least:g} to {most:g}")
    for style in system.topology.batches:
        check_terms(system, style, where, findings)
    if system.coulomb.get("method") == "pme" and not findings.problems:
        check_mesh(system, box, where, findings)
    check_sites(system.mass, system.topology, where, findings)
    if "constraint" in system.topology.batches:
        check_constraints(system, width, where, findings)
    check_protocol(system, longest, where, findings)


def check_terms(system: System, style: str, where: object, findings: Findings) -> None:
    for terms in system.topology.batches[style]:
        ordered = np.sort(terms.atoms, axis=1)
        repeated = ordered[:, 1:][ordered[:, 1:] == ordered[:, :-1]]
        if len(repeated) and style not in SITE_STYLES:  # which may repeat a parent
            findings.refuse(where, f"a term of {style} names atom {repeated[0]}, counted from 0, twice")
        if PARAMETERS.get(style) is COSINE and (terms.parameters[terms.rows, 1] % 1).any():
            findings.refuse(where, f"the multiplicity of a term of {style} is not a whole number")
        if style == "cmap" and not 2**2 <= terms.parameters.shape[1] <= MAX_CMAP_SIZE**2:
            findings.refuse(where, f"a CMAP must have 2 to {MAX_CMAP_SIZE} points along a side")


def check_mesh(system: System, box: Box, where: object, findings: Findings) -> None:
    """Where the input gives no mesh, this follows slabmd's choice, with a margin for its rounding up."""
    coulomb = system.coulomb
    tolerance = coulomb.get("tolerance", 5e-4)
    order = coulomb.get("order", 4 if tolerance >= 3e-4 else 5 if tolerance >= 2e-5 else 6)
    alpha = coulomb.get("alpha", math.sqrt(-math.log(2 * tolerance)) / coulomb["cutoff"])
    spacing = {4: 2.18, 5: 1.5, 6: 1.25}[order] * tolerance ** (1 / order) / alpha
    rounding = 1.05
    grid = np.array(
        coulomb.get("grid", np.maximum(rounding * box.lengths / spacing, 2 * order)),
        dtype=float,
    )
    size = " x ".join(f"{points:.0f}" for points in grid)
    if grid.prod() > MAX_MESH_POINTS:
        findings.refuse(where, f"a PME mesh of {size} is over the limit of {MAX_MESH_POINTS} points")
    if grid.min() < order:
        findings.refuse(where, f"a PME mesh of {size} is too small for splines of order {order}")


def check_constraints(system: System, width: float, where: object, findings: Findings) -> None:
    terms = system.topology.merged("constraint")
    if terms.parameters.max() >= width / 2:
        findings.refuse(where, "a constraint is as long as half the box, or longer")
    if len(distinct(pair_keys(terms.atoms))) < len(terms.atoms):
        findings.refuse(where, "a pair of atoms is constrained twice")
