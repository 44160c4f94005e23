"""GROMACS's function types, and the styles of slabmd that each becomes.

One that slabmd cannot compute has no `styles`. To support it, give it some.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..findings import InputError
from ..system import Floats
from ..text import number
from .preprocessor import Line

Row = tuple[float, ...]
Styles = dict[str, Floats]  # for each style, a table with a row for each of GROMACS's rows


@dataclass(frozen=True)
class Function:
    name: str
    size: int = 0  # parameters of state A; 0 too if they are not read
    styles: Callable[..., Styles] | None = None  # takes a column for each parameter
    state_b: int = 0  # parameters that may follow, for free energies
    connects: bool = False  # nrexcl counts it as a bond
    has_length: bool = False  # `constraints` can replace it by its first parameter
    signed: bool = True  # whether its parameters may be negative


def columns(*values: Floats) -> Floats:
    return np.column_stack(values)


def phase(degrees: Floats) -> Floats:
    return np.radians(np.fmod(degrees, 360))


def harmonic_bond(length: Floats, k: Floats) -> Styles:
    return {"bond_harmonic": columns(k, length)}


def gromos_bond(length: Floats, k: Floats) -> Styles:
    return {"bond_gromos": columns(k, length)}


def fene_bond(limit: Floats, k: Floats) -> Styles:
    return {"bond_fene": columns(k, limit, 0 * k, 0 * k)}  # its repulsion is left to the pair potential


def harmonic_angle(theta: Floats, k: Floats) -> Styles:
    return {"angle_harmonic": columns(k, np.radians(theta))}


def cosine_angle(theta: Floats, k: Floats) -> Styles:
    return {"angle_cosine_squared": columns(k, np.radians(theta))}


def restricted_angle(theta: Floats, k: Floats) -> Styles:
    return {"angle_restricted": columns(k, np.radians(theta))}


def restricted_dihedral(phi: Floats, k: Floats) -> Styles:
    return {"dihedral_restricted": columns(k, phase(phi))}


def urey_bradley(theta: Floats, k: Floats, length: Floats, k_ends: Floats) -> Styles:
    return harmonic_angle(theta, k) | {"urey_bradley": columns(k_ends, length)}


def periodic(style: str) -> Callable[..., Styles]:
    def styles(phi: Floats, k: Floats, n: Floats) -> Styles:
        return {style: columns(k, abs(n), phase(np.where(n < 0, -phi, phi)))}

    return styles


def harmonic_improper(phi: Floats, k: Floats) -> Styles:
    return {"improper_harmonic": columns(k, phase(phi))}


def dihedral_restraint(phi: Floats, width: Floats, k: Floats) -> Styles:
    return {"dihedral_restraint": columns(k, phase(phi), np.radians(width))}


def unchanged(style: str) -> Callable[..., Styles]:
    return lambda *values: {style: columns(*values)}


PROPER = Function("proper dihedral", 3, periodic("dihedral_periodic"), 3)
FUNCTIONS = {
    "bonds": {
        1: Function("harmonic bond", 2, harmonic_bond, 2, connects=True, has_length=True, signed=False),
        2: Function("GROMOS bond", 2, gromos_bond, 2, connects=True, has_length=True, signed=False),
        3: Function("Morse bond", 3, None, 3, connects=True, has_length=True, signed=False),
        4: Function("cubic bond", 3, connects=True, has_length=True),
        5: Function("connection", 0, dict, connects=True),
        6: Function("harmonic potential", 2, harmonic_bond, 2, signed=False),
        7: Function("FENE bond", 2, fene_bond, connects=True, signed=False),
        8: Function("tabulated bond", connects=True),
        9: Function("tabulated potential"),
        10: Function("restraint potential"),
    },
    "angles": {
        1: Function("harmonic angle", 2, harmonic_angle, 2, signed=False),
        2: Function("GROMOS angle", 2, cosine_angle, 2, signed=False),
        3: Function("bond-bond cross term"),
        4: Function("bond-angle cross term"),
        5: Function("Urey-Bradley angle", 4, urey_bradley, 4, signed=False),
        6: Function("quartic angle"),
        8: Function("tabulated angle"),
        9: Function("linear angle"),
        10: Function("restricted bending", 2, restricted_angle, 2, signed=False),
    },
    "dihedrals": {
        1: PROPER,
        2: Function("harmonic improper", 2, harmonic_improper, 2),
        3: Function("Ryckaert-Bellemans dihedral", 6, unchanged("dihedral_rb"), 6),
        4: Function("periodic improper", 3, periodic("improper_periodic"), 3),
        5: Function("Fourier dihedral", 4, unchanged("dihedral_opls"), 4),
        8: Function("tabulated dihedral"),
        9: PROPER,
        10: Function("restricted dihedral", 2, restricted_dihedral, 2),
        11: Function("combined bending and torsion", 6, unchanged("dihedral_bending"), 6),
    },
    "dihedral_restraints": {1: Function("dihedral restraint", 3, dihedral_restraint, 3)},
    "constraints": {
        1: Function("constraint", 1, unchanged("constraint"), 1, connects=True, signed=False),
        2: Function("constraint without exclusions", 1, unchanged("constraint"), 1, signed=False),
    },
    # The rest need more than their own parameters, and have methods in molecule.py.
    "settles": {1: Function("rigid water", 2, signed=False)},
    "pairs": {1: Function("1-4 pair", 2, state_b=2), 2: Function("1-4 pair with charges", 5)},
    "pairs_nb": {1: Function("non-bonded pair", 4)},
    "cmap": {1: Function("CMAP")},
    "position_restraints": {
        1: Function("position restraint", 3, state_b=3),
        2: Function("flat-bottomed position restraint"),
    },
}
ATOMS_IN = {
    "constraints": 2,
    "settles": 1,
    "bonds": 2,
    "angles": 3,
    "dihedrals": 4,
    "dihedral_restraints": 4,
    "pairs": 2,
    "pairs_nb": 2,
    "cmap": 5,
    "position_restraints": 1,
}
# With the atoms that begin a line. gromacs/sites.py reads these.
SITE_SECTIONS = {
    f"{word}{n}": 1 if n == "n" else 1 + int(n) for word in ("virtual_sites", "dummies") for n in "1234n"
}
# Sections that are refused if the system has a molecule that uses them.
UNSUPPORTED_SECTIONS = {
    **{f"{what}_restraints": "restraints" for what in ("distance", "orientation")},
    **dict.fromkeys(("angle_restraints", "angle_restraints_z"), "restraints"),
    **dict.fromkeys(("polarization", "water_polarization", "thole_polarization"), "polarisable models"),
}


def function_of(section: str, word: str, line: Line) -> Function:
    for key, function in FUNCTIONS[section].items():
        if word.lstrip("+0") == str(key):
            return function
    known = ", ".join(map(str, FUNCTIONS[section]))
    raise InputError(line, f"{word[:40]!r} is no function type of [ {section} ], which has {known}")


def leading_numbers(words: list[str], line: Line) -> Row:
    """As in GROMACS, the numbers end at the first word that does not start like one."""
    values = []
    for word in words:
        if word[0] not in "0123456789+-.":
            break
        values.append(number(word, line))
    return tuple(values)


def parameters_of(function: Function, words: list[str], line: Line) -> Row:
    """Those of state A."""
    values, size = leading_numbers(words, line), function.size
    if len(values) not in (size, size + function.state_b):
        if len(values) < min(len(words), size):
            raise InputError(line, f"{words[len(values)][:40]!r} is neither a number nor a defined macro")
        counts = f"{size}, or {size + function.state_b} with state B" if function.state_b else size
        raise InputError(line, f"{len(values)} parameters, but a {function.name} has {counts}")
    return values[:size]
