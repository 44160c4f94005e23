"""Recognises OpenMM's custom forces by what they compute, not by how they are spelt.

The energy formula is evaluated at a few points for each different row of parameters. A slabmd term is fitted
to the values, and is accepted only if it reproduces all of them.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..findings import InputError
from ..formula import Formula, FormulaError, Functions
from ..system import Floats, Topology, distinct_rows
from .document import Node, Rows

FUNCTIONS: Functions = {
    "min": np.minimum,
    "max": np.maximum,
    "log": np.log,
    "step": lambda x: 1.0 * (x >= 0),
    "delta": lambda x: 1.0 * (x == 0),
    "select": lambda x, y, z: np.where(x != 0, y, z),
}
DISTANCES = np.concatenate([[0.25, 0.5], np.geomspace(0.05, 3.0, 23)])  # nm; the first two fix c12 and c6
ANGLES = np.linspace(0.01, np.pi - 0.01, 24)
TWISTS = np.linspace(0.01 - np.pi, np.pi - 0.01, 48)
AGREEMENT = 1e-6  # formulas give pi to as few as seven digits

Shape = Callable[[Floats, Floats], Floats]  # the energy for k = 1, from the coordinate and its rest value


def harmonic(x: Floats, rest: Floats) -> Floats:
    return (x - rest) ** 2 / 2


def wrapped_harmonic(x: Floats, rest: Floats) -> Floats:
    return ((x - rest + np.pi) % (2 * np.pi) - np.pi) ** 2 / 2


def cosine_squared(x: Floats, rest: Floats) -> Floats:
    return harmonic(np.cos(x), np.cos(rest))


# For each force: its word for a term, atoms in a term, its coordinate, where to probe, and the styles to try.
BONDED: dict[str, tuple[str, int, str, Floats, list[tuple[str, Shape]]]] = {
    "CustomBondForce": ("Bond", 2, "r", DISTANCES, [("bond_harmonic", harmonic)]),
    "CustomAngleForce": (
        "Angle",
        3,
        "theta",
        ANGLES,
        [("angle_harmonic", harmonic), ("angle_cosine_squared", cosine_squared)],
    ),
    "CustomTorsionForce": (
        "Torsion",
        4,
        "theta",
        TWISTS,
        [("improper_harmonic", wrapped_harmonic), ("improper_harmonic", harmonic)],
    ),
}


def unrecognised(force: Node, reason: str = "slabmd has no such term") -> InputError:
    energy = force.word("energy")[:100]
    return InputError(
        force.where, f"{force.word('type')} with the energy {energy!r} is not supported: {reason}"
    )


def lookup_table(function: Node) -> Callable[..., Any]:
    size = [int(function.number(name)) for name in ("xsize", "ysize")]
    values = function.rows("Values").numbers("v")
    if min(size) < 1 or size[0] * size[1] != len(values):
        raise InputError(function.where, f"a table of {size[0]} by {size[1]} has {len(values)} values")
    table = values.reshape(size[::-1])
    return lambda x, y: table[np.rint(y).astype(int), np.rint(x).astype(int)]


def energy(force: Node, values: dict[str, Any], state_parameters: Node) -> Any:
    """Evaluate `main; name = formula; ...`, given the coordinate and the per-term parameters."""
    main, *parts = force.word("energy").split(";")
    definitions = {name.strip(): formula for name, _, formula in (part.partition("=") for part in parts)}
    known = {
        parameter.word("name"): state_parameters.number(parameter.word("name"), parameter.number("default"))
        for parameter in force.child("GlobalParameters").children
    }
    known.update(values)
    tables = [
        node
        for node in force.child("Functions").children
        if node.attributes.get("type") == "Discrete2DFunction"
    ]
    functions = {**FUNCTIONS, **{node.word("name"): lookup_table(node) for node in tables}}

    def lookup(name: str) -> Any:
        if name not in known:
            if name not in definitions:
                raise FormulaError(f"{name} is not defined")
            known[name] = Formula(definitions[name], lookup, functions, lammps=False).value()
        return known[name]

    try:
        return Formula(main, lookup, functions, lammps=False).value()
    except FormulaError as error:
        raise unrecognised(force, str(error)) from None


def per_item_parameters(force: Node, item: str, rows: Rows) -> tuple[list[str], Floats]:
    names = [node.word("name") for node in force.child(f"Per{item}Parameters").children]
    return names, rows.numbers(*(f"param{i + 1}" for i in range(len(names))))


def fit_lennard_jones(at: Callable[[float], Floats]) -> tuple[Floats, Floats] | None:
    """c12 and c6, if the energy is c12/r^12 - c6/r^6."""
    near, far = DISTANCES[:2]
    at_near, at_far = at(near) * near**12, at(far) * far**12  # c12 - c6 r^6
    c6 = (at_near - at_far) / (far**6 - near**6)
    c12 = at_near + c6 * near**6
    for r in DISTANCES[2:]:
        repulsion, attraction = c12 / r**12, c6 / r**6
        if not (abs(at(r) - repulsion + attraction) <= AGREEMENT * (abs(repulsion) + abs(attraction))).all():
            return None
    return c12, c6


def fit_shape(energies: Floats, points: Floats, shape: Shape, rest: Floats) -> Floats | None:
    """Each row's k, if the energies [row, point] are k times the shape."""
    unit = shape(points, rest[:, None])
    k = (energies * unit).sum(axis=1) / (unit * unit).sum(axis=1)
    allowed = AGREEMENT * abs(energies).max(axis=1, keepdims=True)
    return k if (abs(energies - k[:, None] * unit) <= allowed).all() else None


def add_custom_terms(force: Node, atom_count: int, state_parameters: Node, topology: Topology) -> str:
    """Add a custom bond, angle or torsion force. Returns a notice, or nothing."""
    item, size, coordinate, points, candidates = BONDED[force.word("type")]
    rows = force.rows(f"{item}s")
    if not len(rows):
        return ""
    atoms = rows.atoms(atom_count, size)
    names, parameters = per_item_parameters(force, item, rows)
    table, row = distinct_rows(parameters)

    def at(x: float) -> Floats:
        values = {**{name: table[:, i] for i, name in enumerate(names)}, coordinate: x}
        return np.asarray(energy(force, values, state_parameters) + np.zeros(len(table)))

    if item == "Bond" and (fit := fit_lennard_jones(at)):
        topology.add_pairs(atoms, fit[0][row], fit[1][row], np.zeros(len(atoms)))
        return ""
    energies = np.column_stack([at(x) for x in points])
    for style, shape in candidates:
        for rest in [*table.T, np.zeros(len(table))]:
            k = fit_shape(energies, points, shape, rest)
            if k is not None:
                topology.add(style, atoms, np.column_stack([k, rest]), row)
                jumps = item == "Torsion" and shape is harmonic
                return "these impropers' energy jumps at 180 degrees; slabmd's is periodic" if jumps else ""
    raise unrecognised(force)
