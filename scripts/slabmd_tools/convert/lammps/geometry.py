"""Commands that make atoms: create_box and create_atoms on a lattice, and replicate.

Any other lattice, region or way of making them is left to LAMMPS, by builders.py.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ..findings import AlreadyReportedError, InputError
from ..limits import check_atom_count
from ..system import Floats, Integers, Mask
from . import builders
from .command import Command
from .data import new_cell
from .setup import ATOMS_PER_TERM, KINDS, Block, Cell, Lattice, Links, Setup, Shape, prism_bounds

FCC: list[list[float]] = [[0, 0, 0], [0.5, 0.5, 0], [0.5, 0, 0.5], [0, 0.5, 0.5]]
BASES: dict[str, list[list[float]]] = {  # in LAMMPS's order, which decides the atoms' ids
    "sc": [[0, 0, 0]],
    "bcc": [[0, 0, 0], [0.5, 0.5, 0.5]],
    "fcc": FCC,
    "hcp": [[0, 0, 0], [0.5, 0.5, 0], [0.5, 5 / 6, 0.5], [0, 1 / 3, 0.5]],
    "diamond": [np.add(FCC[i], shift).tolist() for shift in (0, 0.25) for i in (0, 3, 2, 1)],
}
FLAT_BASES: dict[str, list[list[float]]] = {"sq": FCC[:1], "sq2": FCC[:2], "hex": FCC[:2]}
SQUARED_SHAPES: dict[str, list[float]] = {"hcp": [1, 3, 8 / 3], "hex": [1, 3, 1]}
# These only reserve memory.
ROOM_KEYWORDS = {f"extra/{what}/per/atom": 1 for what in (*ATOMS_PER_TERM, "special")}
# Of an edge: a lattice site this close to the box's upper face is the image of one on the lower.
FACE_MARGIN = 1e-6
NUDGE = 2.0**-30  # of an edge
TERMS_PER_ATOM = 4  # that take as much memory
LATTICE_KEYWORDS = {"orient": 4, **dict.fromkeys(("origin", "spacing", "a1", "a2", "a3", "basis"), 3)}
UNROTATED = (["x", "1", "0", "0"], ["y", "0", "1", "0"], ["z", "0", "0", "1"])


def define_lattice(setup: Setup, command: Command) -> None:
    """Rounding decides about sites on a region's face, so all arithmetic keeps to LAMMPS's order."""
    style, scale, origin = command.word(0), command.positive(1), np.zeros(3)
    if style == "none":
        command.ends_after(2)
        setup.lattice = Lattice(np.zeros((0, 3)), np.ones(3), scale, origin, command)
        return
    bases, others = (BASES, FLAT_BASES) if setup.dimension == 3 else (FLAT_BASES, BASES)
    if style in others:
        raise command.error(f"{style} is not a lattice in {setup.dimension} dimensions")
    options = list(command.after(2).keywords(LATTICE_KEYWORDS))
    if style not in bases or any(key != "origin" and value.words not in UNROTATED for key, value in options):
        spacing = builders.lattice_spacing(setup, command)
        setup.lattice = Lattice(np.zeros((0, 3)), spacing, 1.0, origin, command)
        return
    for key, value in options:
        if key == "origin":
            origin = np.array(value.numbers(3))
    if origin.min() < 0 or origin.max() >= 1:
        raise command.error("the origin should be from 0 to below 1")
    shape = np.sqrt(SQUARED_SHAPES.get(style, [1, 1, 1]))
    if setup.units.name == "reduced":  # the scale is a number density
        scale = math.pow(len(bases[style]) / shape.prod() / scale, 1 / setup.dimension)
    setup.lattice = Lattice(np.array(bases[style], dtype=float), shape, scale, origin, command)


def choice(options: dict[str, Command], key: str, *allowed: str) -> str:
    """The word after a keyword. The first allowed one is the default."""
    word = options[key].words[0] if key in options else allowed[0]
    if word not in allowed:
        raise options[key].error(f"{key} should be {' or '.join(allowed)}, not {word[:40]!r}")
    return word


def length_unit(options: dict[str, Command], setup: Setup) -> Floats:
    """Commands measure in lattice spacings unless they say `units box`."""
    in_box_units = choice(options, "units", "lattice", "box") == "box"
    return np.ones(3) if in_box_units or setup.lattice is None else setup.lattice.spacing


def read_block(setup: Setup, command: Command) -> Block:
    style = command.word(1)
    options = dict(command.after(8 if style == "block" else 11).keywords({"units": 1, "side": 1}))
    unit, corners, cell = length_unit(options, setup), np.zeros((2, 3)), setup.maybe_cell
    for axis, side in np.ndindex(3, 2):
        word = command.word(2 + 2 * axis + side)
        if word not in ("INF", "EDGE"):
            corners[side, axis] = command.number(2 + 2 * axis + side) * unit[axis]
        elif cell is None:
            raise command.error(f"{word} needs a box, and there is none yet")
        elif word == "EDGE":  # where the face is now, whatever becomes of the box
            corners[side, axis] = (cell.bounds if style == "block" else (cell.low, cell.high))[side][axis]
        else:
            corners[side, axis] = (-1e20, 1e20)[side]
    if (corners[0] > corners[1]).any():
        raise command.error("a lower bound is above the upper one")
    tilt = unit[[0, 0, 1]] * [command.number(i) for i in (8, 9, 10)] if style == "prism" else None
    return Block(corners[0], corners[1], choice(options, "side", "in", "out") == "out", tilt)


def define_region(setup: Setup, command: Command) -> None:
    name = command.word(0)
    if command.word(1) == "delete":
        setup.regions.pop(name, None)
        return
    try:
        is_block = command.words[1] in ("block", "prism")
        setup.regions[name] = (read_block if is_block else builders.read_shape)(setup, command)
    except InputError as error:
        setup.regions[name] = str(command.error(command.unresolved) if command.unresolved else error)


def block(name: str, command: Command, setup: Setup) -> Block:
    region = setup.region(name, command)
    if isinstance(region, Shape):
        raise command.error(f"region {name} should be a block or a prism")
    return region


def is_shape(name: str, setup: Setup) -> bool:
    return isinstance(setup.regions.get(name), Shape)


def room_in(options: dict[str, Command]) -> dict[str, int]:
    return {key: value.integer(0) for key, value in options.items() if key in ROOM_KEYWORDS}


def in_region(position: Floats, region: Block) -> Mask:
    low, high = region.low, region.high
    if region.tilt is not None:  # LAMMPS compares fractions here, which round otherwise
        (lx, ly, lz), (xy, xz, yz), (x, y, z) = high - low, region.tilt, (position - low).T
        along_a = 1 / lx * x + -xy / (lx * ly) * y + (xy * yz - xz * ly) / (lx * ly * lz) * z
        position = np.column_stack([along_a, 1 / ly * y + -yz / (ly * lz) * z, 1 / lz * z])
        low, high = np.zeros(3), np.ones(3)
    return np.asarray(((position >= low) & (position <= high)).all(axis=1) != region.outside)


def create_box(setup: Setup, command: Command) -> None:
    region = block(command.word(1), command, setup)
    low, high = region.low, region.high
    if setup.maybe_cell:
        raise command.error("there is a box already")
    if region.outside or not (np.isfinite(high - low) & (high > low)).all():
        raise command.error("the region is empty or endless")
    type_count = {**dict.fromkeys(KINDS, 0), "atom": command.integer(0)}
    options = dict(command.after(2).keywords({**ROOM_KEYWORDS, **{f"{kind}/types": 1 for kind in KINDS[1:]}}))
    for key, value in options.items():
        if key not in ROOM_KEYWORDS:
            type_count[key.split("/")[0]] = value.integer(0)
    setup.maybe_cell = new_cell(low, high, type_count, command)
    setup.maybe_cell.room = room_in(options)
    if region.tilt is not None:
        setup.maybe_cell.tilt = region.tilt
    setup.maybe_cell.fit_to(setup.boundary)


def grid_points(counts: Integers) -> Integers:
    """All index triples, x running fastest."""
    return np.indices(tuple(counts[::-1])).reshape(3, counts.prod()).T[:, ::-1]


def lattice_sites(setup: Setup, region: Block | None, command: Command) -> tuple[Floats, Integers]:
    """The lattice's sites in the box and the region, and which basis atom each is."""
    cell, lattice = setup.cell(command), setup.lattice
    if lattice is None or not len(lattice.basis):
        if setup.findings.problems:
            raise AlreadyReportedError
        raise command.error("no lattice is defined")
    low, high = cell.bounds
    if region and not region.outside:
        extent = prism_bounds(region.low, region.high, np.zeros(3) if region.tilt is None else region.tilt)
        low, high = np.maximum(low, extent[0]), np.minimum(high, extent[1])
    shift = lattice.spacing * lattice.origin
    first = np.floor((low - shift) / lattice.spacing - 0.01)
    counts = np.maximum(np.floor((high - shift) / lattice.spacing + 0.01) + 1 - first, 0)
    check_atom_count(cell.count + np.maximum(counts, 1).prod() * len(lattice.basis), command.where)
    cells = first + grid_points(counts.astype(np.int64))
    sites = ((cells[:, None] + lattice.basis) * lattice.shape * lattice.scale + shift).reshape(-1, 3)
    inside = in_box(sites, cell, FACE_MARGIN)
    if region:
        inside &= in_region(sites, region)
    return sites[inside], np.flatnonzero(inside) % len(lattice.basis)


def in_box(position: Floats, cell: Cell, margin: float = 0.0) -> Mask:
    """The margin is in edges."""
    low, high = cell.low, cell.high
    if cell.tilt.any():
        position, low, high = cell.box.fractions(position - low), np.zeros(3), np.ones(3)
    room = margin * (high - low) * cell.periodic
    return np.asarray(((position >= low - room) & (position < high - 2 * room)).all(axis=1))


def create_atoms(setup: Setup, command: Command) -> None:
    cell, style = setup.cell(command), command.word(1)
    arguments = {"box": 0, "region": 1, "single": 3}
    lattice = setup.lattice
    if (
        style not in arguments
        or {"mol", "remap", "ratio", "subset", "rotate"} & set(command.words[2 + arguments[style] :])
        or (style == "region" and is_shape(command.word(2), setup))
        or (style != "single" and lattice and lattice.command.words[0] != "none" and not len(lattice.basis))
    ):
        builders.build(setup, command)
        return
    options = list(command.after(2 + arguments[style]).keywords({"basis": 2, "units": 1}))
    if style == "single":
        sites = np.array([[command.number(i) for i in (2, 3, 4)]]) * length_unit(dict(options), setup)
        sites = sites[in_box(sites, cell)]
        basis = np.full(len(sites), -1)
        if not len(sites):
            setup.findings.notice(
                command.where, "create_atoms: as in LAMMPS, no atom is made outside the box"
            )
    else:
        region = block(command.word(2), command, setup) if style == "region" else None
        sites, basis = lattice_sites(setup, region, command)
    types = np.full(len(sites), cell.one_type(command))
    for key, value in options:
        if key == "basis":
            if not setup.lattice or value.integer(0, least=1) > len(setup.lattice.basis):
                raise command.error(f"the lattice has no basis atom {value.words[0]}")
            types[basis == value.integer(0) - 1] = cell.one_type(value, 1)
    cell.add_atoms(sites, types)


def replicate(setup: Setup, command: Command) -> None:
    """Tile the unwrapped atoms. Each term joins nearest images, even if the image flags disagree with it."""
    cell = setup.cell(command)
    counts = np.array([command.integer(i, least=1) for i in range(3)])
    dict(command.after(3).keywords({"bbox": 0, "bond/periodic": 0}))
    old, box = cell.atoms, cell.box
    terms = sum(len(links.type) for links in cell.links.values())
    size = max(len(old), terms / TERMS_PER_ATOM, 1)
    check_atom_count(size * math.prod(map(float, counts)), command.where)
    copies = grid_points(counts)
    unwrapped = cell.unwrapped

    for kind, links in cell.links.items():
        crossings = np.rint(box.fractions(np.diff(unwrapped[links.atoms], axis=1))).astype(np.int64)
        crossings *= cell.periodic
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
    setup.shaken = {kind: np.tile(held, len(copies)) for kind, held in setup.shaken.items()}
    copy_of_atom, source = np.divmod(np.arange(len(copies) * len(old)), max(len(old), 1))
    cell.atoms = new = replace(old, position=unwrapped, image=np.zeros_like(old.image)).take(source)
    new.position += box.cartesian(copies)[copy_of_atom]
    new.id += copy_of_atom * old.id.max(initial=0)
    new.molecule += (new.molecule > 0) * copy_of_atom * old.molecule.max(initial=0)
    cell.high, cell.tilt = cell.low + counts * box.edges, box.tilt * counts[[1, 2, 2]]
    cell.has_copies |= len(copies) > 1
    cell.wrap()


def parted_positions(cell: Cell) -> Floats:
    """Exact copies would move alike for ever, so they are nudged as slabmd --replicate nudges them.

    This comes last, since the nudge could carry an atom through a region's face.
    """
    position = cell.atoms.position
    if not cell.has_copies:
        return position
    return np.asarray(position + NUDGE * cell.edges * np.random.RandomState(1).uniform(size=position.shape))
