"""Undoes the periodic boundary: makes molecules whole, and follows them from frame to frame."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_matrix, csgraph

from slabmd_tools.box import Box
from slabmd_tools.frames import Array, Frames

NEIGHBOURS = np.array(list(itertools.product((0, -1, 1), repeat=3)))


class Trees:
    """Atoms that links join into molecules.

    Each follows its parent in a spanning tree by nearest image. A molecule's first atom is the tree's root.
    """

    def __init__(self, atoms: int, links: Array) -> None:
        self.links = links

        def graph(pairs: Array) -> object:
            return coo_matrix((np.ones(len(pairs)), tuple(pairs.T)), shape=(atoms + 1,) * 2).tocsr()

        # One more node, tied to the first atom of every molecule, lets one search visit them all.
        top = atoms
        _, numbers = csgraph.connected_components(graph(links), directed=False)
        self.number: Array = numbers[:top]
        self.roots = np.unique(self.number, return_index=True)[1]
        ties = np.column_stack([np.full(len(self.roots), top), self.roots])
        parent = csgraph.breadth_first_order(graph(np.concatenate([links, ties])), top, False)[1][:top]
        self.parent = np.where(parent == top, np.arange(top), parent)

    def around_roots(self, position: Array, box: Box) -> Array:
        """With each molecule in one piece."""
        ancestor = self.parent
        offset = box.nearest(position - position[ancestor])
        while (ancestor != ancestor[ancestor]).any():  # each pass doubles the length of the summed paths
            offset = offset + offset[ancestor]
            ancestor = ancestor[ancestor]
        joined: Array = position[ancestor] + offset
        return joined


class Molecules(Trees):
    """Those of a trajectory, which bonds, constraints and virtual sites join.

    The three generators give the positions in each chosen frame, measured from the box's corner.
    """

    def __init__(self, run: Frames) -> None:
        super().__init__(run.atoms, run.links())
        self.run = run

    def joined(self, position: Array, box: Box) -> Array:
        joined: Array = self.around_roots(position, box) - self.run.origin
        return joined

    def centres(self, position: Array, weights: Array | None = None) -> Array:
        weights = np.ones(len(position)) if weights is None else weights
        sums = np.column_stack([np.bincount(self.number, weights * column) for column in position.T])
        centres: Array = sums / np.bincount(self.number, weights)[:, None]
        return centres

    def whole(self, position: Array, box: Box) -> Array:
        """With each molecule's centre in the box."""
        joined = self.joined(position, box)
        whole: Array = joined - box.cartesian(np.floor(box.fractions(self.centres(joined))))[self.number]
        return whole

    def wrapped(self) -> Iterator[Array]:
        for frame in self.run.chosen:
            yield self.whole(self.run.read("position", frame), self.run.box(frame))

    def centred(self) -> Iterator[Array]:
        """The largest molecule in the middle of the box, and each other at its image nearest to that."""
        largest, flat = np.bincount(self.number).argmax(), self.run.dimensions == 2
        for frame in self.run.chosen:
            box = self.run.box(frame)
            joined = self.joined(self.run.read("position", frame), box)
            centres = self.centres(joined)
            rounded = box.nearest(centres - centres[largest])
            nearest = rounded.copy()
            for shift in box.cartesian(NEIGHBOURS[1:]) if box.tilt.any() else ():
                nearer = ((rounded + shift) ** 2).sum(axis=1) < (nearest**2).sum(axis=1)
                nearest[nearer] = rounded[nearer] + shift
            middle = box.cartesian(np.array([0.5, 0.5, 0 if flat else 0.5]))
            yield joined + (middle + nearest - centres)[self.number]

    def unwrapped(self) -> Iterator[Array]:
        """Each molecule on an unbroken path, which starts with its centre in the box.

        The stored images say how many faces it has crossed, however far apart the frames are. Under a
        barostat, its place within half a box of where it began is in the present box, so a crystal stays on
        its sites. Any way beyond that is measured with the mean box. With the present one, a far-travelled
        molecule would shake as the box does (von Bülow, Bullerjahn and Hummer, 2020).
        """
        run, start = self.run, None
        boxes = [run.box(frame) for frame in run.chosen]
        mean = np.mean([box.vectors for box in boxes], axis=0)
        for frame, box in zip(run.chosen, boxes, strict=True):
            joined = self.joined(run.read("position", frame), box)
            centres, image = box.fractions(self.centres(joined)), run.read("image", frame)[self.roots]
            if start is None:
                first_cell, start = image + np.floor(centres), centres % 1
            cells = image - first_cell
            way = centres + cells - start
            beyond = way - way.clip(-0.5, 0.5)
            yield joined + (box.cartesian(cells) + beyond @ (mean - box.vectors))[self.number]
