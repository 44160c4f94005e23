"""Names for atom types, which viewers colour by: an element guessed from the mass."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

# fmt: off
MASSES = {
    "H": 1.008, "He": 4.0026, "Li": 6.94, "Be": 9.0122, "B": 10.81, "C": 12.011, "N": 14.007, "O": 15.999,
    "F": 18.998, "Ne": 20.180, "Na": 22.990, "Mg": 24.305, "Al": 26.982, "Si": 28.085, "P": 30.974,
    "S": 32.06, "Cl": 35.45, "K": 39.098, "Ar": 39.948, "Ca": 40.078, "Ti": 47.867, "Mn": 54.938,
    "Fe": 55.845, "Ni": 58.693, "Cu": 63.546, "Zn": 65.38, "Br": 79.904, "Kr": 83.798, "Rb": 85.468,
    "Sr": 87.62, "Ag": 107.87, "Cd": 112.41, "I": 126.90, "Xe": 131.29, "Cs": 132.91, "Ba": 137.33,
    "Pt": 195.08, "Au": 196.97, "Pb": 207.2,
}
# fmt: on


def element(mass: float) -> str:
    """X if no element fits. The margin is narrow so that a united CH2 (14.027) is not nitrogen."""
    symbol = min(MASSES, key=lambda symbol: abs(MASSES[symbol] - mass))
    return symbol if abs(MASSES[symbol] - mass) < 0.015 or mass == round(MASSES[symbol]) else "X"


def numbered(names: Iterable[str]) -> list[str]:
    """Tell equal names apart: C, H, C become C1, H, C2."""
    names = list(names)
    total, seen = Counter(names), Counter[str]()
    result = []
    for name in names:
        seen[name] += 1
        separator = "_" if name[-1].isdigit() else ""
        result.append(name if total[name] == 1 else f"{name}{separator}{seen[name]}")
    return result
