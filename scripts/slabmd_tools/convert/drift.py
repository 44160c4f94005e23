"""The motion of the centre of mass, which slabmd's Bussi thermostat leaves alone and others count as heat."""

from __future__ import annotations

from .findings import Findings
from .restraints import held_axes
from .system import Floats, System

HARMLESS_SHARE = 0.01  # of the kinetic energy, and so of the temperature
THERMAL_ATOMS = 10  # by chance, the centre of mass holds about as much energy as one atom


def drift_energy(mass: Floats, velocity: Floats) -> float:
    return float(((mass @ velocity) ** 2).sum() / mass.sum() / 2)


def kinetic_energy(mass: Floats, velocity: Floats) -> float:
    return float((mass @ velocity**2).sum() / 2)


def check_drift(system: System, where: object, thermostat: str, remedy: str, findings: Findings) -> None:
    """A thermostat that scales all velocities holds a drifting system below its temperature."""
    settings, count = system.settings, int((system.mass > 0).sum())
    is_removed = settings.get("remove_drift") or system.protocol.of("drift_removal")
    if system.velocity is None or settings.get("thermostat") != "bussi" or is_removed:
        return
    # The thermostat scales the drift too, so its share of the energy at the start is what lasts.
    kinetic = kinetic_energy(system.mass, system.velocity)
    free = ~held_axes(system.topology) & ~system.protocol.anchored_axes()
    drift = drift_energy(system.mass, system.velocity[:, free])
    if drift > max(HARMLESS_SHARE, THERMAL_ATOMS / count) * kinetic:
        findings.refuse(
            where,
            f"{thermostat} on a system that drifts is not supported: it would count the drift, which has "
            f"{drift / kinetic:.0%} of the kinetic energy, as heat; {remedy}",
        )
