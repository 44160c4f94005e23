"""Recognises a CustomExternalForce as position restraints or constant forces, by what it computes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from slabmd_tools.box import Box

from ..findings import InputError
from ..limits import MAX_ITEMS
from ..protocol import Group, Protocol
from ..restraints import add_restraints
from ..system import Floats, Topology, distinct_rows
from .custom import AGREEMENT, Energy, per_item_parameters, unrecognised
from .document import Node

RADII = np.geomspace(1e-3, 1e3, 25)  # nm
HEADINGS = np.array([[1, 2, 3], [-3, 1, -2], [2, -3, -1], [-1, -2, 3]]) / np.sqrt(14)


class Field:
    """The energy of each of a force's particles, as a function of their positions."""

    def __init__(self, force: Node, state_parameters: Node) -> None:
        rows = force.rows("Particles")
        names, table = per_item_parameters(force, "Particle", rows)
        values = {name: table[:, i] for i, name in enumerate(names)}
        self.energy = Energy(force, "x", values, (len(rows),), state_parameters)
        self.energy.functions["periodicdistance"] = self.distance
        self.box: Box | None = None  # without one, space goes on for ever

    def distance(self, *coordinates: Any) -> Floats:
        x, y, z, x0, y0, z0 = np.broadcast_arrays(*coordinates)
        step = np.stack([x - x0, y - y0, z - z0], axis=-1)
        return np.asarray(np.linalg.norm(self.box.nearest(step) if self.box else step, axis=-1))

    def __call__(self, position: Floats) -> Floats:
        self.energy.parameters.update(y=position[:, 1], z=position[:, 2])
        return self.energy(position[:, 0])

    def probes(self, point: Floats) -> Iterator[Floats]:
        """All round the point, and on both sides of wherever a number of the formula may put a step."""
        yield point
        for radius in RADII:
            yield from (point + radius * heading for heading in HEADINGS)
        for landmark in self.energy.landmarks:
            for value in (np.reshape(side * landmark, (-1, 1)) for side in (0.999, 1.001)):
                yield point + value * HEADINGS[0]
                yield from (np.where(axis, value, point) for axis in np.eye(3, dtype=bool))


def fit_springs(field: Field, position: Floats) -> tuple[Floats, Floats]:
    """The k and the point of the parabola through three values along each axis."""
    here = field(position)[:, None]
    below, above = (
        np.column_stack([field(position + side * step) for step in np.eye(3)]) for side in (-1, 1)
    )
    k = below + above - 2 * here
    return k, position - (above - below) / (2 * np.where(k != 0, k, np.inf))


def constant_push(field: Field, position: Floats) -> Floats | None:
    """Each particle's force, if its energy is a plane. Rounding must not tell equal forces apart."""
    origin = np.zeros_like(position)
    level = field(origin)
    push = np.column_stack([field(origin - step) - field(origin + step) for step in np.eye(3)]) / 2
    for probe in field.probes(position):
        work = push * probe
        if not (
            abs(field(probe) - level + work.sum(axis=1)) <= AGREEMENT * (abs(work).sum(axis=1) + abs(level))
        ).all():
            return None
    return push.astype(np.float32).astype(np.float64)


def add_constant_forces(force: Node, total: Floats, protocol: Protocol) -> None:
    """`total` has a row for each particle of the system. Those with equal forces make a group."""
    pushes, which = distinct_rows(total)
    acting = np.flatnonzero(pushes.any(axis=1))
    if len(acting) > MAX_ITEMS:
        raise InputError(force.where, f"{len(acting)} different constant forces; the limit is {MAX_ITEMS}")
    for row in acting:
        protocol.add(
            "constant_forces", "pushed", force.where, Group("pushed", which == row), force=pushes[row]
        )


def add_external_force(
    force: Node, position: Floats, box: Box, state_parameters: Node, topology: Topology, protocol: Protocol
) -> None:
    rows = force.rows("Particles")
    if not len(rows):
        return
    atoms, field = rows.indices(len(position), "index")[:, 0], Field(force, state_parameters)
    if (push := constant_push(field, position[atoms])) is not None:
        total = np.zeros_like(position)
        np.add.at(total, atoms, push)
        add_constant_forces(force, total, protocol)
        return
    k, point = fit_springs(field, position[atoms])

    def differs(found: Floats, step: Floats) -> Any:
        expected = (k * step**2).sum(axis=1) / 2
        return ~(abs(found - expected) <= AGREEMENT * (expected + 1e-4 * k.max(axis=1)))

    if (k < 0).any() or any(differs(field(probe), probe - point).any() for probe in field.probes(point)):
        raise unrecognised(force, "it is no harmonic position restraint, nor a constant force")
    field.box = box.reduced()
    rows.reject(
        differs(field(position[atoms]), field.box.nearest(position[atoms] - point)),
        "a restraint over more than half the box is not supported, as slabmd takes the nearest image",
    )
    add_restraints(topology, atoms, k, point, anchor=0)  # OpenMM scales about 0, and the points stay
