"""Local order: how much the neighbours of an atom look like those in a crystal."""

from __future__ import annotations

import numpy as np

from slabmd_tools.frames import Array, Frames

# By the number of dimensions: the measure's name, and a value that a close-packed crystal just reaches.
ORDER_NAMES = {2: "|ψ₆|", 3: "q₆"}
MOST_ORDER = {2: 1.0, 3: 0.6}


def local_order(run: Frames, frame: int) -> Array:
    """One number for each atom, which is large in a crystal and small in a fluid.

    In a plane it is the size of ψ₆, the mean of exp(6iθ) over the directions θ of the six nearest atoms.
    In space it is Steinhardt's q₆ of the twelve nearest, with spherical harmonics in place of exp(6iθ).
    These are averaged over the atom and those neighbours first, which sets crystal and liquid further apart.
    """
    import freud

    box = run.box(frame)
    # The library's box has its centre at 0.
    points = box.cartesian(box.fractions(run.read("position", frame) - run.origin) % 1 - 0.5)
    vectors = box.vectors
    if run.dimensions == 2:
        points[:, 2] = vectors[2] = 0
        measure, neighbours = freud.order.Hexatic(6), 6
    else:
        measure, neighbours = freud.order.Steinhardt(6, average=True), 12
    if run.atoms <= neighbours:
        return np.zeros(run.atoms)
    system = freud.Box.from_matrix(vectors.T, run.dimensions), points
    return np.asarray(abs(measure.compute(system, {"num_neighbors": neighbours}).particle_order), float)
