"""A system as docs/file-format.md describes it, in memory and in slabmd's units."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from slabmd_tools.box import Box

from .potentials import Potentials
from .protocol import Protocol
from .stage import Stage

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]
Strings = NDArray[np.str_]
Number = TypeVar("Number", np.float64, np.int64)

COULOMB_CONSTANT = 138.935457644  # kJ/mol nm/e^2


@dataclass
class Terms:
    atoms: Integers  # [term, atom]
    parameters: Floats  # [row, parameter]
    rows: Integers  # each term's row of parameters


@dataclass
class LennardJones:
    c12: Floats  # [type, type]
    c6: Floats
    cutoff: Floats
    attributes: dict[str, Any] = field(default_factory=dict)


@dataclass
class Topology:
    batches: dict[str, list[Terms]] = field(default_factory=dict)

    def add(
        self, style: str, atoms: Integers, parameters: ArrayLike = (), rows: Integers | None = None
    ) -> None:
        """Add terms. Without `rows`, `parameters` is one row for all of them or a row for each."""
        if not len(atoms):
            return
        table = np.atleast_2d(np.asarray(parameters, dtype=np.float64))
        if rows is None:
            rows = np.arange(len(atoms)) % len(table)
        self.batches.setdefault(style, []).append(Terms(atoms, table, rows))

    def add_pairs(self, atoms: Integers, c12: Floats, c6: Floats, charge_product: Floats) -> None:
        """Add those explicit pairs that interact at all."""
        parameters = np.column_stack([c12, c6, charge_product])
        acting = parameters.any(axis=1)
        self.add("pair", atoms[acting], parameters[acting])

    def atoms_of(self, style: str, size: int) -> Integers:
        """The atoms of all terms of a style, which has `size` in a term."""
        none = np.zeros((0, size), dtype=np.int64)
        return np.concatenate([none, *(batch.atoms for batch in self.batches.get(style, []))])

    def remove(self, style: str, chosen: Callable[[Integers], Mask]) -> tuple[Integers, Floats] | None:
        """Take out the terms chosen by their atoms. Returns their atoms and parameters, if any."""
        atoms, parameters = [], []
        for batch in self.batches.pop(style, []):
            taken = chosen(batch.atoms)
            self.add(style, batch.atoms[~taken], batch.parameters, batch.rows[~taken])
            if taken.any():
                atoms.append(batch.atoms[taken])
                parameters.append(batch.parameters[batch.rows[taken]])
        return (np.concatenate(atoms), np.concatenate(parameters)) if atoms else None

    def merged(self, style: str) -> Terms:
        """All terms of a style, with each different row of parameters that is in use kept once."""
        batches = self.batches[style]
        starts = np.cumsum([0] + [len(batch.parameters) for batch in batches])
        rows = np.concatenate([batch.rows + starts[i] for i, batch in enumerate(batches)])
        used = np.bincount(rows, minlength=starts[-1]) > 0
        table, new_row = distinct_rows(np.concatenate([batch.parameters for batch in batches])[used])
        rows = (np.cumsum(used) - 1)[rows]
        return Terms(np.concatenate([batch.atoms for batch in batches]), table, new_row[rows])


@dataclass
class System:
    title: str
    units: str
    edges: Floats
    origin: Floats
    position: Floats
    image: Integers | None
    velocity: Floats | None
    mass: Floats
    charge: Floats
    species: Integers
    type_names: list[str]
    lj: LennardJones
    coulomb: dict[str, Any]  # the attributes of /forcefield/coulomb; empty if there is none
    topology: Topology
    settings: dict[str, Any] = field(default_factory=dict)
    friction: Floats | None = None  # by type
    # By atom, any of: atom, residue, segment and element (strings), and residue_number.
    names: dict[str, NDArray[Any]] = field(default_factory=dict)
    tilt: Floats = field(default_factory=lambda: np.zeros(3))  # xy, xz and yz
    potentials: Potentials = field(default_factory=Potentials)
    stage: Stage = field(default_factory=Stage)
    protocol: Protocol = field(default_factory=Protocol)
    dimensions: int = 3
    residue_id: Strings | None = None  # by atom: its residue's number as written, with any insertion code
    restraint_scaling: str = ""  # GROMACS's refcoord-scaling, for restraints that have no points yet

    @property
    def box(self) -> Box:
        return Box(self.edges, self.tilt)


def distinct_rows(table: NDArray[Number]) -> tuple[NDArray[Number], Integers]:
    """The different rows in order of first appearance, and which of them each row equals."""
    label = np.zeros(len(table), dtype=np.int64)
    for column in table.T:  # many times faster than np.unique(axis=0)
        values, index = np.unique(column, return_inverse=True)
        label = np.unique(label * len(values) + index, return_inverse=True)[1]
    first = np.unique(label, return_index=True)[1]
    return table[np.sort(first)], np.argsort(np.argsort(first))[label]


def lj_coefficients(epsilon: Floats, sigma: Floats) -> tuple[Floats, Floats]:
    """c12 and c6."""
    return 4 * epsilon * sigma**12, 4 * epsilon * sigma**6


def mix(rule: str, epsilon: Floats, sigma: Floats) -> tuple[Floats, Floats]:
    """Tables of epsilon and sigma for all pairs of types."""
    mean_epsilon = np.sqrt(np.outer(epsilon, epsilon))
    if rule == "geometric":
        return mean_epsilon, np.sqrt(np.outer(sigma, sigma))
    if rule == "arithmetic":
        return mean_epsilon, np.add.outer(sigma, sigma) / 2
    sixth = np.add.outer(sigma**6, sigma**6) / 2
    return mean_epsilon * np.outer(sigma, sigma) ** 3 / np.where(sixth > 0, sixth, 1), sixth ** (1 / 6)


def pair_keys(pairs: Integers) -> Integers:
    """One number for each pair of atoms, whichever comes first."""
    return np.asarray(np.minimum(pairs[:, 0], pairs[:, 1]) << 32 | np.maximum(pairs[:, 0], pairs[:, 1]))


def pairs_from_keys(keys: Integers) -> Integers:
    return np.column_stack([keys >> 32, keys & 0xFFFFFFFF])


def distinct(values: Integers) -> Integers:
    """As np.unique, whose hashing in NumPy 2.3 and later is far slower on millions of keys than a sort."""
    ordered = np.sort(values)
    return np.asarray(ordered[np.diff(ordered, prepend=-1) != 0])
