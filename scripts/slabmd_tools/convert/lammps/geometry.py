"""Commands that make atoms: create_box and create_atoms on a lattice, and replicate."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ..system import Floats, Integers, Mask
from .data import new_cell
from .script import Command
from .setup import ATOMS_PER_TERM, KINDS, Atoms, Links, Setup, check_size

FCC: list[list[float]] = [[0, 0, 0], [0.5, 0.5, 0], [0.5, 0, 0.5], [0, 0.5, 0.5]]
BASES: dict[str, list[list[float]]] = {  # in LAMMPS's order, which decides the atoms' ids
    "sc": [[0, 0, 0]],
    "bcc": [[0, 0, 0], [0.5, 0.5, 0.5]],
    "fcc": FCC,
    "hcp": [[0, 0, 0], [0.5, 0.5, 0], [0.5, 5 / 6, 0.5], [0, 1 / 3, 0.5]],
    "diamond": [np.add(FCC[i], shift).tolist() for shift in (0, 0.25) for i in (0, 3, 2, 1)],
}
ROOM_KEYWORDS = {
    f"extra/{what}/per/atom": 1 for what in (*ATOMS_PER_TERM, "special")
}  # they only reserve memory
FACE_MARGIN = (
    1e-6  # of an edge: a lattice point this close to the upper face is the image of one on the lower
)


def lattice_spacing(lattice: Command | None, setup: Setup) -> Floats:
    if lattice is None:
        return np.ones(3)
    style, scale = lattice.word(0), lattice.positive(1)
    if style == "none":
        return np.full(3, scale)
    if style not in BASES or len(lattice.words) > 2:
        raise lattice.unsupported(style if style not in BASES else f"with {lattice.words[2]!r}")
    shape = np.sqrt([1, 3, 8 / 3] if style == "hcp" else [1, 1, 1])
    if setup.units.name == "reduced":  # the scale is a number density
        scale = (len(BASES[style]) / shape.prod() / scale) ** (1 / 3)
    return np.asarray(scale * shape)


def length_unit(options: dict[str, Command], lattice: Command | None, setup: Setup) -> Floats:
    """Commands measure in lattice spacings unless they say `units box`."""
    in_box_units = "units" in options and options["units"].words == ["box"]
    return np.ones(3) if in_box_units else lattice_spacing(lattice, setup)


def block(name: str, command: Command, setup: Setup) -> tuple[Floats, Floats, bool]:
    """A region's lower and upper corners, and whether it is what lies outside them."""
    if name not in setup.regions:
        raise command.error(f"unknown region {name}")
    region, lattice = setup.regions[name]
    style = region.word(1)
    if region.unresolved:
        raise region.error(region.unresolved)
    if style not in ("block", "prism"):
        raise region.unsupported(style, "only blocks are")
    if style == "prism" and any(region.number(i) for i in (8, 9, 10)):
        raise region.unsupported("prism (triclinic)", "the box must be orthorhombic")
    options = dict(region.after(8 if style == "block" else 11).keywords({"units": 1, "side": 1}))
    unit = length_unit(options, lattice, setup)
    corners = np.array([[-np.inf] * 3, [np.inf] * 3])
    for axis, side in np.ndindex(3, 2):
        if region.word(2 + 2 * axis + side) not in ("INF", "EDGE"):
            corners[side, axis] = region.number(2 + 2 * axis + side) * unit[axis]
    return corners[0], corners[1], "side" in options and options["side"].words == ["out"]


def in_region(position: Floats, name: str, command: Command, setup: Setup) -> Mask:
    low, high, outside = block(name, command, setup)
    return np.asarray(((position >= low) & (position <= high)).all(axis=1) != outside)


def create_box(setup: Setup, command: Command) -> None:
    low, high, _ = block(command.word(1), command, setup)
    if setup.maybe_cell or not (np.isfinite(high - low) & (high > low)).all():
        raise command.error(
            "there is a box already" if setup.maybe_cell else "the region is empty or endless"
        )
    type_count = {**dict.fromkeys(KINDS, 0), "atom": command.integer(0)}
    for key, value in command.after(2).keywords(
        {**ROOM_KEYWORDS, **{f"{kind}/types": 1 for kind in KINDS[1:]}}
    ):
        if key not in ROOM_KEYWORDS:
            type_count[key.split("/")[0]] = value.integer(0)
    setup.maybe_cell = new_cell(low, high, type_count, command)


def grid_points(counts: Integers) -> Integers:
    """All index triples, x running fastest."""
    return np.indices(tuple(counts[::-1])).reshape(3, -1).T[:, ::-1]


def lattice_sites(setup: Setup, command: Command) -> tuple[Floats, Integers]:
    """The lattice's points in the box, and which basis atom each is."""
    cell, spacing = setup.cell(command), lattice_spacing(setup.lattice, setup)
    if setup.lattice is None or setup.lattice.words[0] == "none":
        raise command.error("no lattice is defined")
    basis = np.array(BASES[setup.lattice.words[0]])
    first = np.floor(cell.low / spacing)
    counts = np.ceil(cell.high / spacing) - first
    check_size(counts.prod() * len(basis), command)
    sites = (((first + grid_points(counts.astype(np.int64)))[:, None] + basis) * spacing).reshape(-1, 3)
    margin = FACE_MARGIN * cell.edges
    inside = ((sites >= cell.low - margin) & (sites < cell.high - 2 * margin)).all(axis=1)
    return sites[inside], np.flatnonzero(inside) % len(basis)


def create_atoms(setup: Setup, command: Command) -> None:
    cell, style = setup.cell(command), command.word(1)
    arguments = {"box": 0, "region": 1, "single": 3}
    if style not in arguments:
        raise command.unsupported(style, "let LAMMPS make the atoms and write_data")
    options = list(command.after(2 + arguments[style]).keywords({"basis": 2, "units": 1}))
    if style == "single":
        unit = length_unit(dict(options), setup.lattice, setup)
        sites, basis = np.array([[command.number(i) for i in (2, 3, 4)]]) * unit, np.array([-1])
    else:
        sites, basis = lattice_sites(setup, command)
    new = Atoms.at(sites, np.full(len(sites), cell.types("atom", command)[0]))
    for key, value in options:
        if key == "basis":
            new.type[basis == value.integer(0, least=1) - 1] = cell.types("atom", value, 1)[0]
    if style == "region":
        new = new.take(np.flatnonzero(in_region(sites, command.word(2), command, setup)))
    new.id = cell.atoms.id.max(initial=0) + 1 + np.arange(len(new))
    cell.atoms = cell.atoms.joined(new)


def replicate(setup: Setup, command: Command) -> None:
    """Tile the unwrapped atoms. Each term joins nearest images, even if the image flags disagree with it."""
    cell = setup.cell(command)
    counts = np.array([command.integer(i, least=1) for i in range(3)])
    dict(command.after(3).keywords({"bbox": 0, "bond/periodic": 0}))
    old, edges = cell.atoms, cell.edges
    check_size(max(len(old), 1) * math.prod(map(float, counts)), command)
    copies = grid_points(counts)
    unwrapped = old.position + old.image * edges

    for kind, links in cell.links.items():
        crossings = np.rint(np.diff(unwrapped[links.atoms], axis=1) / edges).astype(np.int64)
        if crossings.any():
            setup.findings.notice(
                command.where, "image flags cut some molecules; their nearest images were joined"
            )
        shift = np.pad(crossings.cumsum(axis=1), ((0, 0), (1, 0), (0, 0)))  # [term, atom, axis]
        copy, stride = np.zeros((len(copies), *links.atoms.shape), np.int64), 1
        for axis in range(3):
            copy += (copies[:, axis, None, None] - shift[:, :, axis]) % counts[axis] * stride
            stride *= counts[axis]
        atoms = (copy * len(old) + links.atoms).reshape(-1, ATOMS_PER_TERM[kind])
        cell.links[kind] = Links(np.tile(links.type, len(copies)), atoms)

    setup.groups = {name: np.tile(setup.group(name, command), len(copies)) for name in setup.groups}
    copy_of_atom, source = np.divmod(np.arange(len(copies) * len(old)), max(len(old), 1))
    cell.atoms = new = replace(old, position=unwrapped, image=np.zeros_like(old.image)).take(source)
    new.position += (copies * edges)[copy_of_atom]
    new.id += copy_of_atom * old.id.max(initial=0)
    new.molecule += (new.molecule > 0) * copy_of_atom * old.molecule.max(initial=0)
    cell.high = cell.low + counts * edges
    cell.wrap()
