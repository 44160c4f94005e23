"""The tip4p pair styles move each oxygen's charge to a point that the input does not list. Here that point
becomes a virtual site, in the row after its hydrogens, so that all waters stay of the same kinds."""

from __future__ import annotations

import math

import numpy as np

from ..limits import MAX_TYPES
from ..sites import add_averages, inherited, within_families
from ..system import Integers, System, Topology
from .bonded import REST, read_table
from .command import Command
from .setup import Cell, Setup


def rest_value(kind: str, command: Command, index: int, setup: Setup, cell: Cell) -> float:
    link_type, style = cell.types(kind, command, index)[0], setup.styles.get(kind)
    entries = read_table(kind, style, cell, setup.units, [link_type]).entries[link_type] if style else []
    value = next((values[0] for name, values in entries if name == REST), 0.0)
    if not value > 0 or (kind == "angle" and value >= math.pi):
        raise command.error(f"TIP4P needs a {kind}_style that gives {kind} type {link_type + 1} a rest value")
    return value


def find_oxygens(command: Command, cell: Cell) -> Integers:
    atoms = cell.atoms
    oxygens = np.flatnonzero(atoms.type == cell.one_type(command, 0))
    hydrogens = (oxygens[:, None] + [1, 2]).clip(max=len(atoms) - 1)
    fits = (atoms.type[hydrogens] == cell.one_type(command, 1)) & (
        atoms.id[hydrogens] == atoms.id[oxygens, None] + [1, 2]
    )
    if len(wrong := oxygens[~fits.all(axis=1)]):
        raise command.error(f"the two ids after the oxygen {atoms.id[wrong[0]]} should be its hydrogens")
    return oxygens


def insert_copies(system: System, originals: Integers, after: Integers) -> Integers:
    """Inserts a copy of each original atom, without its terms. Returns the new row of each earlier atom."""
    count = len(system.mass)
    source = np.insert(np.arange(count), after + 1, originals)
    for name in ("position", "image", "velocity", "mass", "charge", "species"):
        if getattr(system, name) is not None:
            setattr(system, name, getattr(system, name)[source])
    system.names = {key: values[source] for key, values in system.names.items()}
    system.protocol.groups = {name: members[source] for name, members in system.protocol.groups.items()}
    for change in system.stage.velocity_changes:
        change.chosen = None if change.chosen is None else change.chosen[source]
        change.add = None if change.add is None else change.add[source]
    row = np.arange(count) + np.searchsorted(after, np.arange(count))
    for batches in system.topology.batches.values():
        for terms in batches:
            terms.atoms = row[terms.atoms]
    return row


def add_site_type(system: System) -> int:
    """One without Lennard-Jones terms."""
    lj = system.lj
    lj.c12, lj.c6, lj.cutoff = (
        np.pad(lj.c12, (0, 1)),
        np.pad(lj.c6, (0, 1)),
        np.pad(lj.cutoff, (0, 1), "maximum"),
    )
    if system.friction is not None:
        system.friction = np.append(system.friction, 0)
    system.type_names.append("M")
    return len(system.type_names) - 1


def share_special_pairs(topology: Topology, hosted: Integers) -> None:
    for style in ("exclusion", "scaled_pair"):
        for terms in topology.batches.get(style, []):
            terms.atoms, source = inherited(terms.atoms, hosted)
            terms.rows = terms.rows[source]
    topology.add("exclusion", within_families(hosted))


def add_tip4p_sites(setup: Setup, cell: Cell, system: System) -> None:
    """The arguments begin with the types of oxygen, hydrogen, bond and angle, and the O-M distance."""
    style, kspace = setup.styles.get("pair"), setup.styles.get("kspace")
    is_tip4p = style is not None and "tip4p" in style.name
    if style and not is_tip4p and any("tip4p" in word for word in style.command.words):
        raise style.command.unsupported("with a tip4p style among others")
    if kspace and is_tip4p != ("tip4p" in kspace.name):
        raise kspace.command.error("pppm/tip4p goes with a tip4p pair style, and neither without the other")
    if not style or not is_tip4p or not len(oxygens := find_oxygens(style.command, cell)):
        return
    length, angle = (
        rest_value(kind, style.command, i, setup, cell) for i, kind in ((2, "bond"), (3, "angle"))
    )
    weight = style.command.number(4) * setup.units.length / (2 * length * math.cos(angle / 2))
    if len(system.type_names) >= MAX_TYPES:
        raise style.command.error(f"TIP4P's sites make more than {MAX_TYPES} atom types")

    oxygens = insert_copies(system, oxygens, after=oxygens + 2)[oxygens]
    sites = oxygens + 3
    system.mass[sites], system.charge[oxygens], system.species[sites] = 0, 0, add_site_type(system)
    for key, name in (("atom", "M"), ("element", "")):
        if key in system.names:
            system.names[key][sites] = name
    add_averages(
        system.topology, np.column_stack([sites, oxygens, oxygens + 1, oxygens + 2]), [weight, weight]
    )
    share_special_pairs(system.topology, np.column_stack([sites, oxygens]))
    setup.findings.notice(
        style.command.where, f"added {len(sites)} virtual sites, each in the row after its water's hydrogens"
    )
