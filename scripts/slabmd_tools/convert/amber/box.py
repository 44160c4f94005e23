"""A prmtop's box, which stands in for whatever the coordinates leave out."""

from __future__ import annotations

import math

import numpy as np

from ..findings import InputError
from ..molecular import ANGSTROM, Coordinates, box_vectors
from .prmtop import Prmtop

OCTAHEDRON = math.degrees(math.acos(-1 / 3))  # each angle of a truncated octahedron's cell


def box_angles(file: Prmtop) -> list[float]:
    """IFBOX tells the shape. Of the angles, a prmtop holds only β."""
    shape = file.count["IFBOX"]
    usual = OCTAHEDRON if shape == 2 else 90.0
    beta = float(file.numbers("BOX_DIMENSIONS", 4)[0]) if "BOX_DIMENSIONS" in file else usual
    if shape < 2:
        return [90, beta, 90]
    if not abs(beta - OCTAHEDRON) < 0.01:
        raise InputError(
            file.path,
            f"the box is triclinic (IFBOX is {shape}), and a prmtop holds only one of its angles; "
            "give coordinates that have all three",
        )
    return [beta] * 3


def complete_box(start: Coordinates, file: Prmtop, given_edges: list[float] | None) -> None:
    """Edges that come without angles take the prmtop's. `given_edges` is --box."""
    if start.vectors is None and given_edges:
        start.vectors = box_vectors(np.divide(given_edges, ANGSTROM), box_angles(file))
    elif start.vectors is None and "BOX_DIMENSIONS" in file:
        start.vectors = box_vectors(file.numbers("BOX_DIMENSIONS", 4)[1:], box_angles(file))
    elif start.vectors is not None and not start.has_angles:
        start.vectors = box_vectors(np.diag(start.vectors) / ANGSTROM, box_angles(file))
