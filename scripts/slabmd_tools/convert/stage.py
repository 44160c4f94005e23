"""What sets one stage of a study apart from a plain system: see "Stages" in docs/file-format.md."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The largest force that a minimisation is asked to leave at the least. Single precision reaches little less.
LEAST_FORCE_TOLERANCE = {"reduced": 1e-3, "molecular": 1.0}


@dataclass
class VelocityChange:
    """Its parts are applied in this order."""

    chosen: NDArray[np.bool_] | None = None  # None for all atoms
    factor: tuple[float, ...] = (1.0, 1.0, 1.0)
    add: NDArray[np.float64] | None = None  # a row for each atom of the system
    remove_drift: bool = False
    remove_spin: bool = False
    kinetic_energy: float | None = None


def replacing(velocity: NDArray[np.float64]) -> VelocityChange:
    return VelocityChange(factor=(0.0, 0.0, 0.0), add=velocity if velocity.any() else None)


@dataclass
class Stage:
    name: str = ""
    attributes: dict[str, Any] = field(default_factory=dict)  # the others of /stages/N
    velocity_changes: list[VelocityChange] = field(default_factory=list)

    @property
    def minimizes(self) -> bool:
        return self.attributes.get("task") == "minimize"


def minimization(tolerance: float, units: str) -> dict[str, Any]:
    return {"task": "minimize", "force_tolerance": max(tolerance, LEAST_FORCE_TOLERANCE[units])}
