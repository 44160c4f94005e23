"""The periodic box, with the vectors (lx, 0, 0), (xy, ly, 0) and (xz, yz, lz)."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
TILTS = (1, 2, 2), (0, 0, 1)  # the rows and columns of xy, xz and yz
HALF = 0.501  # files round their numbers


@dataclass(frozen=True)
class Box:
    edges: Floats
    tilt: Floats = field(default_factory=lambda: np.zeros(3))

    @classmethod
    def of(cls, vectors: ArrayLike) -> Box:
        """From the vectors as rows."""
        rows = np.asarray(vectors, dtype=np.float64)
        return cls(np.diag(rows).copy(), rows[TILTS])

    @property
    def vectors(self) -> Floats:
        rows = np.diag(self.edges).astype(np.float64)
        rows[TILTS] = self.tilt
        return rows

    @property
    def lengths(self) -> Floats:
        return np.asarray(np.hypot.reduce(self.vectors, axis=1))

    @property
    def widths(self) -> Floats:
        """The distances between opposite faces."""
        if not self.tilt.any():
            return self.edges
        return np.asarray(1 / np.hypot.reduce(self.fractions(np.eye(3)), axis=0))

    def with_lengths(self, lengths: ArrayLike) -> Box:
        """The same angles, between vectors of these lengths."""
        return Box.of(self.vectors / self.lengths[:, None] * np.reshape(lengths, (3, 1)))

    def cartesian(self, fractions: NDArray[Any]) -> Floats:
        return np.asarray(fractions @ self.vectors if self.tilt.any() else fractions * self.edges)

    def fractions(self, cartesian: NDArray[Any]) -> Floats:
        result = np.asarray(cartesian / self.edges)
        if self.tilt.any():
            xy, xz, yz = self.tilt / self.edges[[0, 0, 1]]
            result[..., 1] -= yz * result[..., 2]
            result[..., 0] -= xy * result[..., 1] + xz * result[..., 2]
        return result

    def nearest(self, difference: NDArray[Any]) -> Floats:
        """The nearest image, of any difference that has one within half the least width."""
        return np.asarray(difference - self.cartesian(np.round(self.fractions(difference))))

    def reduced(self) -> Box:
        """The same lattice as slabmd runs it; see box_reduce() in src/model/model.c."""
        if (abs(self.tilt) <= HALF * self.edges[[0, 0, 1]]).all():
            return self
        a, b, c = self.vectors
        c -= np.round(c[1] / b[1]) * b
        forms = []
        for times_a in np.floor(b[0] / a[0]) + np.array([0, 1]):
            new_b = b - times_a * a
            forms.append(Box.of([a, new_b, c - np.round((c[0] - new_b[0] * c[1] / b[1]) / a[0]) * a]))
        best = max(forms, key=lambda form: form.widths[0])
        return best if best.widths.min() >= self.widths.min() else self
