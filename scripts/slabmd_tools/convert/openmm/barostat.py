"""OpenMM's Monte Carlo barostats."""

from __future__ import annotations

from typing import Any

from ..barostat import FIXED_ANGLES, barostat_settings, becomes, marking_fixed_axes
from ..findings import Findings, InputError
from .document import Node

# For each kind, the parameter under which a State holds the present value of an attribute.
PLAIN = {"pressure": "MonteCarloPressure", "temperature": "MonteCarloTemperature"}
BAROSTATS = {
    "MonteCarloBarostat": PLAIN,
    "MonteCarloFlexibleBarostat": PLAIN,
    "MonteCarloAnisotropicBarostat": {
        **{f"pressure{axis}": f"MonteCarloPressure{axis.upper()}" for axis in "xyz"},
        "temperature": "AnisotropicMonteCarloTemperature",
    },
    "MonteCarloMembraneBarostat": {
        "pressure": "MembraneMonteCarloPressure",
        "surfaceTension": "MembraneMonteCarloSurfaceTension",
        "temperature": "MembraneMonteCarloTemperature",
    },
}
Z_FREE, Z_FIXED = 0, 1


def acting_barostat(forces: list[Node]) -> Node | None:
    acting = [force for force in forces if force.word("type") in BAROSTATS and force.whole("frequency")]
    if len(acting) > 1:
        raise InputError(acting[1].where, "a second barostat is not supported")
    return acting[0] if acting else None


def read_barostat(force: Node, stored: Node, findings: Findings) -> dict[str, Any]:
    """The run settings. `stored` holds the State's parameters."""
    name = force.word("type")
    if name == "MonteCarloFlexibleBarostat":
        raise InputError(force.where, f"{name} is not supported; {FIXED_ANGLES}")
    value = {key: stored.number(parameter, force.number(key)) for key, parameter in BAROSTATS[name].items()}
    kind, moves = "isotropic" if name == "MonteCarloBarostat" else "anisotropic", [True] * 3
    if name == "MonteCarloAnisotropicBarostat":
        moves = [bool(force.whole(f"scale{axis}")) for axis in "xyz"]
    elif name == "MonteCarloMembraneBarostat":
        if value["surfaceTension"] or force.whole("zmode") not in (Z_FREE, Z_FIXED):
            raise InputError(
                force.where, f"{name} with a surface tension or a constant volume is not supported"
            )
        kind = "anisotropic" if force.whole("xymode") else "semiisotropic"
        moves[2] = force.whole("zmode") == Z_FREE
    pressure = [value["pressure" if "pressure" in value else f"pressure{axis}"] for axis in "xyz"]
    settings = barostat_settings(kind, pressure, marking_fixed_axes(moves, "molecular"))
    findings.notice(force.where, f"{name} {becomes(settings)}")
    return settings | {"temperature": value["temperature"]}
