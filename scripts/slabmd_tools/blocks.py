"""How one frame is cut among the ranks, and from which side a picture shows that best."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from slabmd_tools.frames import Array, Frames
from slabmd_tools.launch import UserError

HALO_LINES = 24
BESIDE = 1e-7  # of a box vector


class Blocks:
    """The ranks' blocks in one frame. Their faces, and the points given to the methods, are fractions of the
    box vectors."""

    def __init__(self, run: Frames, frame: int) -> None:
        self.box = run.box(frame)
        self.is_flat = run.dimensions == 2
        self.width = float(run.take("domains/halo_width", frame))
        ranks = len(run.domains("atoms", frame))
        low, high = np.tile(run.origin, (ranks, 1)), np.tile(run.origin + self.box.edges, (ranks, 1))
        for axis, name in enumerate("xyz"):
            if f"domains/{name}_low" in run.file:  # a file of z-slabs may have z alone
                low[:, axis], high[:, axis] = (run.domains(f"{name}_{end}", frame) for end in ("low", "high"))
        self.origin = low.min(axis=0)
        self.low, self.high = (low - self.origin) / self.box.edges, (high - self.origin) / self.box.edges
        # Ranks count through the blocks with x running fastest, and each layer or row may have its own faces.
        layers = len(np.unique(self.low[:, 2]))
        rows = len(np.unique(self.low[: ranks // layers, 1]))
        self.grid = [ranks // layers // rows, rows, layers]

    @property
    def middle_rank(self) -> int:
        return (len(self.low) - 1) // 2

    def fractions(self, position: Array) -> Array:
        return self.box.fractions(position - self.origin) % 1

    def owners(self, points: Array) -> Array:
        """Judged by position. The run judges at each rebuild, so an atom at a face may have another owner."""
        rank, stride = np.zeros(points.shape[:-1], int), len(self.low)
        for axis in 2, 1, 0:
            first, stride = rank, stride // self.grid[axis]
            for place in range(1, self.grid[axis]):
                rank = rank + stride * (points[..., axis] >= self.low[first + place * stride, axis])
        return rank

    def reach(self, rank: int, points: Array) -> Array:
        """How far the points lie beyond the block's upper faces, in halo widths; see domain/ownership.h."""
        beyond = np.maximum((points - self.low[rank]) % 1 - (self.high[rank] - self.low[rank]), 0)
        order = np.inf if self.box.tilt.any() else 2
        return np.asarray(np.linalg.norm(beyond * self.box.widths / self.width, order, axis=-1))

    def imports(self, rank: int, points: Array) -> Array:
        return np.asarray((self.reach(rank, points) <= 1) & (self.owners(points) != rank))


class View:
    """The plane of the two box vectors that are cut most often, with the first of them horizontal.

    A flat system is always seen from above, with x across.
    """

    def __init__(self, blocks: Blocks) -> None:
        self.blocks = blocks
        if blocks.is_flat:
            self.across, self.up = 0, 1
        else:
            self.across = max((2, 1, 0), key=lambda axis: blocks.grid[axis])
            others = [axis for axis in range(3) if axis != self.across]
            self.up = max(others, key=lambda axis: blocks.grid[axis])
        self.depth = 3 - self.across - self.up
        self.axes = [self.across, self.up]
        first, second = blocks.box.vectors[self.axes]
        length = np.linalg.norm(first)
        height = np.linalg.norm(np.cross(first, second)) / length
        self.vectors = np.array([[length, 0], [first @ second / length, height]])
        self.origin = blocks.origin[self.axes]

    def place(self, points: Array) -> Array:
        """The horizontal coordinates, and the vertical ones."""
        return np.asarray(np.moveaxis(points[..., self.axes] @ self.vectors + self.origin, -1, 0))

    def lattice(self, across: ArrayLike, up: ArrayLike, depth: float) -> Array:
        """The points at which vertical and horizontal lines cross, as [row][column][axis]."""
        columns, rows = np.meshgrid(across, up)
        points = np.full((*rows.shape, 3), depth)
        points[..., self.across], points[..., self.up] = columns, rows
        return points

    def outline(self, low: Array, high: Array) -> Array:
        across, up = ([low[axis], high[axis]] for axis in self.axes)
        corners = self.lattice(across, up, 0.0)
        return self.place(corners[[0, 0, 1, 1, 0], [0, 1, 1, 0, 0]])

    def layer(self, rank: int) -> Array:
        """The ranks whose blocks lie beside this one's, and not in front of it or behind it."""
        low, high = self.blocks.low[:, self.depth], self.blocks.high[:, self.depth]
        middle = (low[rank] + high[rank]) / 2
        return np.flatnonzero((low <= middle) & (middle < high))

    def halo(self, rank: int) -> tuple[Array, Array, Array]:
        """A lattice for a contour: its two coordinates, and 1 where the rank imports atoms, else 0.

        Its lines run just to either side of each face, and across the halo to follow the rounded corner.
        """
        blocks = self.blocks
        low, high = blocks.low[rank], blocks.high[rank]
        lines = []
        for axis in self.axes:
            beyond = np.linspace(0, blocks.width / blocks.box.widths[axis], HALO_LINES)
            faces = np.array([0, low[axis], *(high[axis] + beyond)])
            lines.append(np.unique(np.concatenate([faces - BESIDE, faces + BESIDE]) % 1))
        points = self.lattice(lines[0], lines[1], (low + high)[self.depth] / 2)
        across, up = self.place(points)
        return across, up, blocks.imports(rank, points).astype(float)

    def axis_labels(self, length: str) -> list[str]:
        if self.blocks.box.tilt.any() and not self.blocks.is_flat:
            names = [f"along box vector {'abc'[self.across]}", f"towards {'abc'[self.up]}"]
        else:
            names = ["xyz"[axis] for axis in self.axes]
        return [f"{name} ({length})" for name in names]


def halo_caption(run: Frames, frame: int, view: View, rank: int) -> str:
    text = f"halo of rank {rank}: {run.domains('halo_atoms', frame)[rank]:,} imported atoms, ringed"
    if (layers := view.blocks.grid[view.depth]) > 1:
        text += f"\nonly its layer along {'xyz'[view.depth]} is shown, one of {layers}"
    return text


def check_rank(run: Frames, rank: int | None) -> None:
    """Every chosen frame must have the rank that --rank names."""
    ranks = run.take("domains/ranks")[run.chosen].min()
    if rank is not None and not 0 <= rank < ranks:
        raise UserError(f"--rank must be from 0 to {ranks - 1} for {run.path}")
