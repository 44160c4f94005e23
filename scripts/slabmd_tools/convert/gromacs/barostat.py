"""The pressure coupling of an .mdp."""

from __future__ import annotations

from typing import Any

from ..barostat import FIXED_ANGLES, NEEDS_THERMOSTAT, barostat_settings, becomes
from .mdp import Mdp

METHODS = ("no", "C-rescale", "Berendsen", "isotropic", "Parrinello-Rahman", "MTTK")
# Which of the values of ref-p and compressibility is for x, y and z, and how many there must be.
VALUES = {"isotropic": ((0, 0, 0), 1), "semiisotropic": ((0, 0, 1), 2), "anisotropic": ((0, 1, 2), 6)}


def read_barostat(mdp: Mdp, has_thermostat: bool) -> dict[str, Any]:
    method = mdp.choice("pcoupl", *METHODS)
    if method == "no":
        return {}
    if not has_thermostat:
        mdp.refuse("pcoupl", f"is not supported without a thermostat; {NEEDS_THERMOSTAT}")
    kind = mdp.choice("pcoupltype", *VALUES)
    by_axis, count = VALUES[kind]
    # GROMACS passes over further values, as old files have them.
    pressure, compressibility = (mdp.numbers(key)[:count] for key in ("ref-p", "compressibility"))
    if min(len(pressure), len(compressibility)) < count:
        mdp.refuse("pcoupl", f"needs {count} of ref-p and of compressibility for pcoupltype = {kind}")
        return {}
    if min(compressibility) < 0 or not any(compressibility[:3]):
        mdp.refuse("compressibility", "should be 0 or more, and above 0 along some axis")
    if any(compressibility[3:]):
        mdp.refuse("compressibility", f"is not supported unless its last three are 0; {FIXED_ANGLES}")
    settings = barostat_settings(
        kind,
        [pressure[n] for n in by_axis],
        [compressibility[n] for n in by_axis],
        mdp.number("tau-p", positive=True),
    )
    if method != "C-rescale":
        mdp.notice("pcoupl", becomes(settings))
    return settings
