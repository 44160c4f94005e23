"""How a force field ends its Lennard-Jones term, which counts where an input has no run settings.

Its parameters were fitted with one way of doing so. With another, a bilayer's pressure is off by 100 bar.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .system import Floats


@dataclass(frozen=True)
class Convention:
    cutoff: float = 1.0  # nm
    modifier: str = "none"
    switch_share: float = 5 / 6  # of the cutoff, where a switch begins
    tail: bool = True


TRUNCATED = Convention()
CHARMM36 = Convention(cutoff=1.2, modifier="charmm_force_switch", tail=False)

# The well depth in kcal/mol and Rmin/2 in Å of CHARMM's commonest types. Nearly every system has one of them:
# hydrogen in water and other polar groups, and aliphatic and aromatic hydrogen and carbon.
CHARMM_WELLS = np.array(
    [
        [0.046, 0.2245],
        [0.022, 1.32],
        [0.024, 1.34],
        [0.028, 1.34],
        [0.034, 1.34],
        [0.035, 1.34],
        [0.03, 1.3582],
        [0.056, 2.01],
        [0.078, 2.04],
        [0.07, 1.9924],
    ]
)


def has_charmm_types(depth: Floats, radius: Floats) -> bool:
    """From the wells of atom types, in the units of CHARMM_WELLS."""
    wells = np.column_stack([depth, radius])
    return bool(np.isclose(wells[:, None], CHARMM_WELLS, rtol=1e-4, atol=0).all(axis=2).any())
