"""Recognises OpenMM's custom forces by what they compute, not by how they are spelt.

The energy formula is evaluated for each different row of parameters. A slabmd term is fitted to a few values,
and is accepted only if it reproduces the others: over the coordinate's whole range, and on both sides of each
parameter and each number in the formula, which is where a step or a narrow well would lie.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..findings import InputError
from ..formula import TOKEN, Formula, FormulaError, Functions
from ..system import Floats, Topology, distinct_rows
from ..text import NUMBER
from .document import Node, Rows

FUNCTIONS: Functions = {
    "min": np.minimum,
    "max": np.maximum,
    "log": np.log,
    "step": lambda x: 1.0 * (x >= 0),
    "delta": lambda x: 1.0 * (x == 0),
    "select": lambda x, y, z: np.where(x != 0, y, z),
}
DISTANCES = np.concatenate([np.geomspace(0.02, 5, 48), np.geomspace(6, 1e6, 16)])  # nm
ANGLES = np.linspace(0.001, np.pi - 0.001, 32)
TWISTS = np.linspace(0.001 - np.pi, np.pi - 0.001, 64)
AGREEMENT = 1e-6  # formulas give pi to as few as seven digits
MAX_FORMULA = 2000  # characters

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
    energy = " ".join(force.word("energy").split())[:100]
    return InputError(
        force.where, f"{force.word('type')} with the energy {energy!r} is not supported: {reason}"
    )


def lookup_table(function: Node) -> Callable[..., Any]:
    size = [function.whole(name, 1) for name in ("xsize", "ysize")]
    values = function.rows("Values").numbers("v")
    if size[0] * size[1] != len(values):
        raise InputError(function.where, f"a table of {size[0]} by {size[1]} has {len(values)} values")
    table = values.reshape(size[::-1])

    def entry(x: Any, y: Any) -> Any:
        if not (np.all(np.rint(x) >= 0) and np.all(np.rint(y) >= 0)):  # NumPy would count from the end
            raise IndexError
        return table[np.rint(y).astype(int), np.rint(x).astype(int)]

    return entry


def global_parameters(force: Node, state_parameters: Node) -> dict[str, float]:
    return {
        node.word("name"): state_parameters.number(node.word("name"), node.number("default"))
        for node in force.child("GlobalParameters").children
    }


class Energy:
    """A force's `main; name = formula; ...` as a function of its coordinate, for an array of parameters."""

    def __init__(
        self, force: Node, coordinate: str, values: dict[str, Floats], shape: tuple[int, ...], state: Node
    ) -> None:
        """`state` is the state's <Parameters>."""
        self.force, self.coordinate, self.shape = force, coordinate, shape
        text = " ".join(force.word("energy").split())
        if len(text) > MAX_FORMULA:
            raise unrecognised(force, f"it is over the limit of {MAX_FORMULA} characters")
        self.main, *parts = text.split(";")
        split = [part.partition("=") for part in parts if part.strip()]
        self.definitions = {name.strip(): formula for name, _, formula in split}
        if len(self.definitions) < len(split):
            raise unrecognised(force, "it defines a name twice")
        tokens = dict.fromkeys(TOKEN.findall(text))
        parameters = {**global_parameters(force, state), **values}
        self.parameters: dict[str, Any] = {name: parameters[name] for name in parameters if name in tokens}
        numbers = [float(token) for token in tokens if NUMBER.fullmatch(token)]
        self.landmarks = [*self.parameters.values(), *numbers]
        tables = [
            node for node in force.child("Functions").children if node.word("type") == "Discrete2DFunction"
        ]
        self.functions = {**FUNCTIONS, **{node.word("name"): lookup_table(node) for node in tables}}

    def __call__(self, x: Floats | float) -> Floats:
        known = {**self.parameters, self.coordinate: x}

        def lookup(name: str, depth: int) -> Any:
            if name not in known:
                if name not in self.definitions:
                    raise FormulaError(f"{name} is not defined")
                formula = Formula(self.definitions[name], lookup, self.functions, lammps=False)
                known[name] = formula.value(depth)
            return known[name]

        try:
            return np.broadcast_to(
                Formula(self.main, lookup, self.functions, lammps=False).value(), self.shape
            )
        except FormulaError as error:
            raise unrecognised(self.force, str(error)) from None

    def probes(self, points: Floats) -> Iterator[Any]:
        yield from points
        for landmark in self.landmarks:
            for side in (0.999, 1.001):
                yield np.clip(side * landmark, points[0], points[-1])


def per_item_parameters(force: Node, item: str, rows: Rows) -> tuple[list[str], Floats]:
    names = [node.word("name") for node in force.child(f"Per{item}Parameters").children]
    return names, rows.numbers(*(f"param{i + 1}" for i in range(len(names))))


class ForceSwitch(NamedTuple):
    """CHARMM's, which CHARMM-GUI's scripts write out as a formula."""

    start: float
    cutoff: float

    def power(self, r: Any, exponent: int) -> Any:
        """What it makes of r to the minus `exponent`."""
        inner, outer = (distance ** (exponent / 2) for distance in self)
        ending = outer * (r ** (-exponent / 2) - 1 / outer) ** 2 / (outer - inner)
        return np.where(r < self.start, r**-exponent - 1 / (inner * outer), ending)


def fit_lennard_jones(
    energy: Energy, reach: float, switch: ForceSwitch | None = None
) -> tuple[Floats, Floats] | None:
    """c12 and c6, if the energy is c12/r^12 - c6/r^6, with the switch, at all distances below `reach`."""

    def powers(r: Any) -> list[Any]:
        return [switch.power(r, exponent) if switch else r**-exponent for exponent in (12, 6)]

    near, far = min(0.25, reach / 4), min(0.5, reach / 2)
    (near12, near6), (far12, far6) = powers(near), powers(far)
    at_near, at_far = energy(near) / near12, energy(far) / far12  # c12 - c6 r^6, if there is no switch
    c6 = (at_near - at_far) / (far6 / far12 - near6 / near12)
    c12 = at_near + c6 * near6 / near12
    rounding = 1e-14 * abs(c12) / far**6  # of c6, which alone is left at long distances
    for r in energy.probes(np.append(DISTANCES[reach > DISTANCES], reach * (1 - 1e-9))):
        repulsion, attraction = powers(r)
        allowed = AGREEMENT * (abs(c12) / r**12 + abs(c6) / r**6) + rounding / r**6
        if not (abs(energy(r) - c12 * repulsion + c6 * attraction) <= allowed).all():
            return None
    return c12, c6


def possible_switches(energy: Energy, cutoff: float) -> list[ForceSwitch]:
    """A switch would begin at one of the formula's numbers."""
    numbers = [float(number) for number in energy.landmarks if np.ndim(number) == 0]
    return [ForceSwitch(start, cutoff) for start in numbers if cutoff / 10 <= start < cutoff]


def fit_shape(energy: Energy, points: Floats, shape: Shape) -> Floats | None:
    """Each row's k and rest value, if the energy is k times the shape."""
    anchors = points[3::8]
    values = np.column_stack([energy(x) for x in anchors])
    slack = 0.005 if energy.coordinate == "r" else 1.0  # the shape at an ordinary stretch or bend

    def agrees(found: Floats, unit: Floats, k: Floats) -> bool:
        return bool((abs(found - k * unit) <= AGREEMENT * abs(k) * (unit + slack)).all())

    for candidate in [*energy.landmarks, 0.0]:
        rest = np.broadcast_to(candidate, energy.shape)
        unit = shape(anchors, rest[:, None])
        k = (values * unit).sum(axis=1) / (unit * unit).sum(axis=1)
        if agrees(values, unit, k[:, None]):
            fits = all(agrees(energy(x), shape(x, rest), k) for x in energy.probes(points))
            return np.column_stack([k, rest]) if fits else None
    return None


def add_custom_terms(
    force: Node, atom_count: int, state_parameters: Node, switch: ForceSwitch | None, topology: Topology
) -> str:
    """Add a custom bond, angle or torsion force. Returns a notice, or nothing.

    The system's force `switch` also shifts the energy of its 1-4 pairs, which never reach the switch itself.
    """
    item, size, coordinate, points, candidates = BONDED[force.word("type")]
    rows = force.rows(f"{item}s")
    if not len(rows):
        return ""
    atoms = rows.atoms(atom_count, size)
    names, parameters = per_item_parameters(force, item, rows)
    table, row = distinct_rows(parameters)
    values = {name: table[:, i] for i, name in enumerate(names)}
    energy = Energy(force, coordinate, values, (len(table),), state_parameters)
    if item == "Bond":
        shifted = switch and fit_lennard_jones(energy, switch.start, switch)
        if fit := shifted or fit_lennard_jones(energy, DISTANCES[-1]):
            topology.add_pairs(atoms, fit[0][row], fit[1][row], np.zeros(len(atoms)))
            return ""
    for style, shape in candidates:
        if (fitted := fit_shape(energy, points, shape)) is not None:
            topology.add(style, atoms, fitted, row)
            jumps = item == "Torsion" and shape is harmonic
            return "these impropers' energy jumps at 180 degrees; slabmd's is periodic" if jumps else ""
    raise unrecognised(force)
