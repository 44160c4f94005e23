"""Pair and kspace styles, as slabmd's Lennard-Jones tables and Coulomb settings."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..system import COULOMB_CONSTANT, Floats, Integers, LennardJones, lj_coefficients, mix
from .command import Command, plain_style
from .setup import UNITS, Cell, Setup, Style

COLUMNS = ("epsilon", "sigma", "epsilon14", "sigma14", "lj_cutoff", "coulomb_cutoff")


@dataclass(frozen=True)
class PairStyle:
    """Each form lists what the words mean; `cutoff` stands for both cutoffs."""

    argument_forms: list[str]
    coefficient_forms: list[str]
    coulomb: str = "none"


PLAIN = ["epsilon sigma", "epsilon sigma lj_cutoff"]
TWO_CUTOFFS = ["cutoff", "lj_cutoff coulomb_cutoff"]
WATER = "oxygen hydrogen bond angle qdist"  # for tip4p.py
CHARMM = PairStyle(
    [f"inner {form}" for form in TWO_CUTOFFS], ["epsilon sigma", "epsilon sigma epsilon14 sigma14"], "pme"
)
SWITCHES = {
    "lj/charmm/coul/long": "charmm",
    "lj/charmmfsw/coul/long": "charmm_force_switch",
    "lj/gromacs": "gromacs_force_switch",
}
CHARMM_COULOMB = 332.0716 / 332.06371  # in real units, lj/charmmfsw brings CHARMM's own constant
PAIR_STYLES = {
    "lj/cut": PairStyle(["cutoff"], PLAIN),
    "lj/cut/coul/cut": PairStyle(
        TWO_CUTOFFS, [f"epsilon sigma {form}" for form in ["", *TWO_CUTOFFS]], "cutoff"
    ),
    "lj/cut/coul/long": PairStyle(TWO_CUTOFFS, PLAIN, "pme"),
    "lj/charmm/coul/long": CHARMM,
    "lj/charmmfsw/coul/long": CHARMM,
    "lj/gromacs": PairStyle(["inner cutoff"], ["epsilon sigma"]),
    "coul/cut": PairStyle(["cutoff"], ["", "cutoff"], "cutoff"),
    "coul/long": PairStyle(["cutoff"], [""], "pme"),
    "lj/cut/tip4p/cut": PairStyle([f"{WATER} {form}" for form in TWO_CUTOFFS], PLAIN, "cutoff"),
    "lj/cut/tip4p/long": PairStyle([f"{WATER} {form}" for form in TWO_CUTOFFS], PLAIN, "pme"),
    "tip4p/cut": PairStyle([f"{WATER} cutoff"], [""], "cutoff"),
    "tip4p/long": PairStyle([f"{WATER} cutoff"], [""], "pme"),
    "zero": PairStyle(["cutoff"], []),
}
KSPACE_STYLES = ("pppm", "pppm/cg", "pppm/stagger", "pppm/tip4p", "ewald")
PAIR_KEYWORDS = dict.fromkeys(("mix", "shift", "tail", "table", "tabinner", "compute", "neigh/trim"), 1)
KSPACE_KEYWORDS = {
    **dict.fromkeys(("gewald", "order", "force", "compute", "diff", "minorder", "overlap"), 1),
    **dict.fromkeys(("fftbench", "collective", "pressure/scalar", "slab"), 1),
    **dict.fromkeys(("mesh", "kmax/ewald"), 3),
}
# LAMMPS's accuracy is a force error over the force between unit charges 1 A apart, 13,900 kJ/mol/nm. Forces
# in water are about 14 times weaker. A factor of 5 errs on the safe side, and maps the usual 1e-4 to 5e-4.
TOLERANCE_PER_ACCURACY = 5
TOLERANCE_RANGE = (1e-6, 1e-2)


def named_values(line: Command, forms: list[str]) -> dict[str, float]:
    by_length = {len(form.split()): form.split() for form in forms}
    numbers = line.numbers(*by_length)
    values = {name: numbers[i] for i, name in enumerate(by_length[len(numbers)])}
    if any(value < 0 for name, value in values.items() if name.endswith("cutoff")):
        raise line.error("a cutoff is negative")
    if "cutoff" in values:
        values["lj_cutoff"] = values["coulomb_cutoff"] = values.pop("cutoff")
    return values


def given_values(style: Style, line: Command) -> dict[str, float]:
    """What a pair_coeff says."""
    if style.wrapped:
        name = plain_style(line.word(2))
        if name == "none" and PAIR_STYLES[style.name].coulomb == "none":
            return {"lj_cutoff": 0.0}
        if name != style.name:
            raise line.unsupported(f"with {name[:40]!r} under pair_style hybrid {style.name}")
    return named_values(line.after(2 + style.wrapped), PAIR_STYLES[style.name].coefficient_forms)


def explicit_coefficients(style: Style, cell: Cell, arguments: dict[str, float]) -> tuple[Floats, Integers]:
    """The columns of each pair_coeff, and each pair of types' row. Row 0, of NaN, leaves a pair to mixing."""
    count = cell.type_count["atom"]
    rows, row_of_pair = [[np.nan] * len(COLUMNS)], np.zeros((count, count), np.int64)
    for position, line in enumerate(style.coefficients):
        given = given_values(style, line)
        values = {"epsilon": 0.0, "sigma": 0.0}
        values.update({**arguments, **given} if position >= style.cutoffs_from else {**given, **arguments})
        values = {"epsilon14": values["epsilon"], "sigma14": values["sigma"], **values}
        first, second = cell.types("atom", line, 0), cell.types("atom", line, 1)
        if first[0] > second[-1]:
            first, second = second, first
        for i in first:  # wildcards cover only pairs with i <= j
            row_of_pair[i, max(i, second.start) : second.stop] = len(rows)
        rows.append([values[name] for name in COLUMNS])
    return np.array(rows), np.maximum(row_of_pair, row_of_pair.T)


def mixing_rule(style: Style) -> str:
    if "mix" not in style.modifiers:
        return "arithmetic" if "charmm" in style.name else "geometric"
    rule = style.modifiers["mix"].words[0]
    if rule not in ("geometric", "arithmetic", "sixthpower"):
        raise style.modifiers["mix"].unsupported(f"mix {rule}")
    return rule


def pair_tables(
    style: Style, setup: Setup, cell: Cell, arguments: dict[str, float]
) -> Callable[[str], Floats]:
    """Gives a column for every pair of types, in slabmd's units. They may be large, so are made on demand."""
    rows, row_of_pair = explicit_coefficients(style, cell, arguments)
    own = dict(zip(COLUMNS, rows[np.diagonal(row_of_pair)].T, strict=True))
    unset = np.isnan(own["epsilon"])
    if unset.any():
        missing = unset.argmax() + 1
        raise style.command.error(f"atom type {missing} has no coefficients (pair_coeff {missing} {missing})")
    rule = mixing_rule(style)

    def table(name: str) -> Floats:
        suffix, is_energy = "14" if name.endswith("14") else "", name.startswith("epsilon")
        values = rows[row_of_pair, COLUMNS.index(name)]
        if not row_of_pair.all():  # cutoffs mix as sigma does
            epsilon, length = mix(rule, own[f"epsilon{suffix}"], own[f"sigma{suffix}" if is_energy else name])
            np.copyto(values, epsilon if is_energy else length, where=row_of_pair == 0)
        return np.asarray(values * (setup.units.energy if is_energy else setup.units.length))

    return table


def lj_attributes(style: Style, setup: Setup, arguments: dict[str, float]) -> dict[str, Any]:
    shift, tail = (key in style.modifiers and style.modifiers[key].flag() for key in ("shift", "tail"))
    if shift and tail:
        raise style.modifiers["tail"].error("LAMMPS does not allow shift and tail together")
    if "inner" not in arguments:
        return {"modifier": "shift" if shift else "none", "tail": int(tail)}
    if not 0 < arguments["inner"] < arguments["lj_cutoff"]:
        raise style.command.error("the inner cutoff must be between 0 and the outer one")
    if shift or tail:
        setup.findings.notice(
            style.command.where, f"shift and tail have no effect on {style.name}, as in LAMMPS"
        )
    return {"modifier": SWITCHES[style.name], "switch_distance": arguments["inner"] * setup.units.length}


def mesh_settings(kspace: Style, setup: Setup) -> dict[str, Any]:
    options, units = kspace.modifiers, setup.units
    kspace.command.ends_after(2 if kspace.name == "pppm/cg" else 1)
    accuracy = abs(kspace.command.number(0))
    if "force" in options:
        unit_force = 1.0 if units.name == "reduced" else COULOMB_CONSTANT / units.length / units.energy
        accuracy = options["force"].positive(0) / unit_force
    settings: dict[str, Any] = {
        "tolerance": float(np.clip(TOLERANCE_PER_ACCURACY * accuracy, *TOLERANCE_RANGE))
    }
    if "gewald" in options and options["gewald"].number(0):
        settings["alpha"] = options["gewald"].positive(0) / units.length
    order = options["order"].integer(0) if "order" in options else 5
    grid = [options["mesh"].integer(i) for i in range(3)] if "mesh" in options else [0]
    if kspace.name != "ewald" and 4 <= order <= 6:
        if all(grid):
            settings["grid"] = grid
        if all(grid) or "order" in options:  # a grid suits the order that it was chosen for
            settings["order"] = order
    elif kspace.name != "ewald":
        setup.findings.notice(
            options["order"].where, f"order {order} is not 4 to 6, so slabmd picks order and mesh"
        )
    message = f"kspace_style {kspace.name} becomes smooth PME, with a tolerance of {settings['tolerance']:g}"
    setup.findings.notice(kspace.command.where, message)
    return settings


def coulomb_settings(setup: Setup, cell: Cell, cutoffs: Floats, method: str) -> dict[str, Any]:
    pair, kspace = setup.styles.get("pair"), setup.styles.get("kspace")
    if kspace and method != "pme":
        raise kspace.command.error("this needs a pair style with coul/long")
    if pair and not kspace and method == "pme":
        raise pair.command.error(f"{pair.name} needs a kspace_style")
    charged = np.unique(cell.atoms.type[cell.atoms.charge != 0])
    if not len(charged):
        return {}
    if not pair or method == "none":
        setup.findings.notice("pair_style", "it has no Coulomb term, so the charges do not interact")
        return {"method": "none"}
    cutoffs = cutoffs[np.ix_(charged, charged)]
    if not np.allclose(cutoffs, cutoffs.max(), rtol=1e-12, atol=0) or not cutoffs.all():
        raise pair.command.unsupported(f"{pair.name} with Coulomb cutoffs that are 0 or differ between types")
    constant = (1.0 if setup.units.name == "reduced" else COULOMB_CONSTANT) / setup.dielectric
    if "charmmfsw" in pair.name and setup.units is UNITS["real"]:
        constant *= CHARMM_COULOMB
    settings = {"method": method, "cutoff": float(cutoffs.max()), "constant": constant}
    return {**settings, **mesh_settings(kspace, setup)} if kspace else settings


def idle_cutoff(setup: Setup, cell: Cell) -> float:
    """For pairs that do not interact."""
    bounding = cell.periodic & (np.arange(3) < setup.dimension)
    return float(setup.units.length * (cell.box.widths[bounding] / 4).min(initial=1))


def nonbonded(setup: Setup, cell: Cell) -> tuple[LennardJones, dict[str, Any], tuple[Floats, Floats] | None]:
    """Lennard-Jones, Coulomb, and the 1-4 tables of c12 and c6 if the style has them."""
    style, count = setup.styles.get("pair"), cell.type_count["atom"]
    if style is None or style.name == "zero":
        nothing = np.zeros((count, count))
        return (
            LennardJones(nothing, nothing, nothing + idle_cutoff(setup, cell)),
            coulomb_settings(setup, cell, nothing, "none"),
            None,
        )
    arguments = named_values(style.command, PAIR_STYLES[style.name].argument_forms)
    table = pair_tables(style, setup, cell, arguments)
    cutoff = table("lj_cutoff")
    c12, c6 = lj_coefficients(table("epsilon") * (cutoff > 0), table("sigma"))
    if "inner" in arguments:  # mixing equal cutoffs may have changed their last bit
        cutoff = np.full_like(cutoff, arguments["lj_cutoff"] * setup.units.length)
    lj = LennardJones(
        c12,
        c6,
        np.where(cutoff > 0, cutoff, idle_cutoff(setup, cell)),
        lj_attributes(style, setup, arguments),
    )
    one_four = lj_coefficients(table("epsilon14"), table("sigma14")) if "charmm" in style.name else None
    return (
        lj,
        coulomb_settings(setup, cell, table("coulomb_cutoff"), PAIR_STYLES[style.name].coulomb),
        one_four,
    )
