"""Tells a CHARMM force field in a topology that comes without an .mdp."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ..conventions import CHARMM36, TRUNCATED, Convention, has_charmm_types
from ..molecular import ANGSTROM, KCAL
from .forcefield import ForceField


def is_charmm(forcefield: ForceField, macros: Iterable[str]) -> bool:
    """Its ports define a macro. CHARMM-GUI's files and preprocessed ones are known by their parameters."""
    if any(name.startswith("_FF_CHARMM") for name in macros):
        return True
    # Others have borrowed CHARMM's types, but they scale the 1-4 pairs.
    if not forcefield.atom_types or (forcefield.defaults.rule, forcefield.defaults.fudge_qq) != (2, 1):
        return False
    sigma, epsilon = np.array([(known.v, known.w) for known in forcefield.atom_types.values()]).T
    return has_charmm_types(epsilon / KCAL, sigma * 2 ** (1 / 6) / 2 / ANGSTROM)


def convention_of(forcefield: ForceField, macros: Iterable[str], cutoff: float | None) -> Convention:
    """`cutoff` is --cutoff. One that ends where CHARMM's switch would begin leaves that out."""
    if not is_charmm(forcefield, macros):
        return TRUNCATED
    has_room = not cutoff or cutoff > CHARMM36.switch_share * CHARMM36.cutoff
    return replace(CHARMM36, modifier="gromacs_force_switch" if has_room else "none")
