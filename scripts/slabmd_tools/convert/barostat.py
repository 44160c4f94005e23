"""Every program's barostat becomes slabmd's stochastic cell rescaling."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .findings import Findings
from .system import System

MOVING_AXIS = {"molecular": 4.5e-5, "reduced": 0.1}  # any compressibility above 0 lets an axis move
LEAST_STEPS = 25  # in a time constant
COUPLED_AXES = {"isotropic": 3, "semiisotropic": 2, "anisotropic": 1}
FIXED_ANGLES = "slabmd's barostat keeps the box's angles"
NEEDS_THERMOSTAT = "slabmd's barostat holds a temperature too"


def by_axis(values: Sequence[float]) -> float | list[float]:
    return float(values[0]) if len(set(values)) == 1 else [float(value) for value in values]


def barostat_settings(
    kind: str, pressure: Sequence[float], compressibility: Sequence[float] | None, time: float | None = None
) -> dict[str, Any]:
    """From values for x, y and z. An axis without compressibility keeps its length."""
    settings: dict[str, Any] = {"barostat": kind, "pressure": by_axis(pressure)}
    if compressibility:
        settings["compressibility"] = by_axis(compressibility)
    return settings | ({"barostat_time": time} if time else {})


def marking_fixed_axes(moves: Sequence[bool], units: str) -> list[float] | None:
    """For an input without a compressibility. slabmd finds that itself, and need only know what is fixed."""
    return None if all(moves) else [MOVING_AXIS[units] * moving for moving in moves]


def becomes(settings: dict[str, Any]) -> str:
    return f"becomes the {settings['barostat']} barostat (stochastic cell rescaling)"


def settle_barostat(system: System, where: object, findings: Findings) -> None:
    """Once the time step is known."""
    settings = system.settings
    least = LEAST_STEPS * settings["dt"]
    if settings.get("barostat_time", least) < least:
        settings["barostat_time"] = least
        findings.notice(where, f"the barostat's time constant is raised to {LEAST_STEPS} steps, or {least:g}")
