"""The commands that make, move or delete atoms in ways that this reader lacks. LAMMPS carries them out.

Each gets the atoms as a data file, and gives them back as one. No builder changes a velocity, so those carry
labels: x has the atom's row, counted from 1, and y a bit for each group that the command names.
"""

from __future__ import annotations

import io
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..findings import Findings, InputError
from ..limits import check_atom_count
from ..system import Floats, Integers, Mask
from ..text import read_bytes
from .command import Command
from .data import COLUMNS, read_data
from .lmp import lmp_folder, spelt
from .setup import ATOMS_PER_TERM, KINDS, Block, Cell, Setup, Shape

# fmt: off
COMMANDS = (
    "change_box", "create_bonds", "delete_atoms", "delete_bonds", "displace_atoms", "reset_atom_ids",
    "reset_atoms", "reset_mol_ids",
)
# fmt: on
SET_KEYWORDS = dict.fromkeys(("type/fraction", "type/ratio", "type/subset", "image"), 3)
SET_KEYWORDS |= dict.fromkeys(("x", "y", "z", *ATOMS_PER_TERM), 1)
MOLECULE_KEYWORDS = {"offset": 5, "toff": 1, "boff": 1, "aoff": 1, "doff": 1, "ioff": 1, "scale": 1}
ADD_KEYWORDS = {"add": 1, "offset": 5, "shift": 3, "group": 1, "nocoeff": 0}
MOST_GROUPS = 16
NO_LATTICE = Command("lattice", ["none", "1"], "")


def numbers(*values: float) -> list[str]:
    return [repr(float(value)) for value in values]


def data_file(cell: Cell, atom_style: str, labels: Floats, is_tilted: bool) -> bytes:
    atoms, text = cell.atoms, io.BytesIO()
    header = ["atoms", "", f"{len(atoms)} atoms"]
    header += [f"{len(links.type)} {kind}s" for kind, links in cell.links.items() if len(links.type)]
    header += [f"{count} {kind} types" for kind, count in cell.type_count.items() if count]
    header += [" ".join([*numbers(cell.low[i], cell.high[i]), f"{a}lo {a}hi"]) for i, a in enumerate("xyz")]
    header += [" ".join([*numbers(*cell.tilt), "xy xz yz"])] * is_tilted
    text.write("\n".join([*header, ""]).encode())

    known = {"type": atoms.type + 1, "molecule": atoms.molecule, "charge": atoms.charge}
    sections = {
        "Atoms": [atoms.id, *(known[name] for name in COLUMNS[atom_style]), atoms.position, atoms.image],
        "Velocities": [atoms.id, labels],
    }
    for kind, links in cell.links.items():
        sections[f"{kind.title()}s"] = [np.arange(len(links.type)) + 1, links.type + 1, atoms.id[links.atoms]]
    for name, columns in sections.items():
        if len(columns[0]):
            np.savetxt(text, np.column_stack(columns), "%.17g", header=f"\n{name}\n", comments="")
    return text.getvalue()


def lattice_command(setup: Setup) -> Command:
    return setup.lattice.command if setup.lattice else NO_LATTICE


def region_commands(name: str, setup: Setup, command: Command) -> dict[str, list[Command]]:
    """What defines a region and each that it is made of, by their names."""
    region = setup.region(name, command)
    if isinstance(region, Shape):
        return region.commands
    words = [name, "block" if region.tilt is None else "prism"]
    words += numbers(*np.column_stack([region.low, region.high]).ravel(), *tilt_of(region))
    words += ["side", "out" if region.outside else "in", "units", "box"]
    return {name: [Command("region", words, command.where)]}


def tilt_of(region: Block) -> list[float]:
    return [] if region.tilt is None else list(region.tilt)


def read_shape(setup: Setup, command: Command) -> Shape:
    """A region's lengths count in the lattice of its own time."""
    spelt(command)
    commands: dict[str, list[Command]] = {}
    if command.word(1) in ("union", "intersect"):
        for name in command.words[3 : 3 + command.integer(2)]:
            commands |= region_commands(name, setup, command)
    return Shape(commands | {command.words[0]: [lattice_command(setup), command]})


def lattice_spacing(setup: Setup, command: Command) -> Floats:
    lines = [*preamble(setup), "region any block -1 1 -1 1 -1 1", "create_box 1 any"]
    lines += [spelt(command), 'print "$(xlat) $(ylat) $(zlat)" file spacing']
    with lmp_folder(lines, {}, command, setup.findings) as folder:
        return np.array((folder / "spacing").read_text().split(), dtype=np.float64)


def preamble(setup: Setup) -> list[str]:
    return [f"units {setup.units.word}", f"dimension {setup.dimension}", f"atom_style {setup.atom_style}"]


def reach(command: Command) -> float:
    """How far the command looks for neighbours."""
    place = {("delete_atoms", "overlap"): 1, ("create_bonds", "many"): 5}.get((command.name, command.word(0)))
    return command.positive(place) if place else 1.0


def system_lines(setup: Setup, command: Command) -> list[str]:
    """A face that follows the atoms need do so only for the commands that can move them through it."""
    cell = setup.cell(command)
    follower = "m" if command.name in ("displace_atoms", "change_box", "set") else "f"
    faces = ["".join(follower if face in "sm" else face for face in word) for word in setup.boundary]
    lines = [*preamble(setup), f"boundary {' '.join(faces)}", "atom_modify map yes sort 0 0"]
    lines += (
        [spelt(setup.special_bonds)]
        if setup.special_bonds and "molecule" in COLUMNS[setup.atom_style]
        else []
    )
    lines += [" ".join(["read_data before", *(f"{key} {count}" for key, count in cell.room.items())])]
    lines += ["mass * 1", *(f"mass {n + 1} {mass!r}" for n, mass in cell.masses.items())]
    lines += [f"pair_style zero {reach(command)!r}", "pair_coeff * *"]
    for kind in ATOMS_PER_TERM:
        lines += [f"{kind}_style zero", f"{kind}_coeff *"] * bool(cell.type_count[kind])
    return lines


def definitions(setup: Setup, command: Command, groups: list[str]) -> tuple[list[str], dict[str, bytes]]:
    """The lines and files for each group, region and molecule that a word of the command may name."""
    lines: list[str] = []
    files: dict[str, bytes] = {}
    for bit, name in enumerate(groups):
        lines += [f"variable bit{bit} atom floor(vy/{2**bit})%2", f"group {name} variable bit{bit}"]
    regions: dict[str, list[Command]] = {}
    after_region = [
        word for key, word in zip(command.words, command.words[1:], strict=False) if key == "region"
    ]
    for word in dict.fromkeys(command.words):
        if word in setup.regions and (word in after_region or not isinstance(setup.regions[word], str)):
            regions |= region_commands(word, setup, command)
        if word in setup.molecules:
            molecule, paths = setup.molecules[word]
            names = {place: f"molecule{len(files) + n}" for n, place in enumerate(paths)}
            files |= {names[place]: read_bytes(path) for place, path in paths.items()}
            lines.append(
                spelt(replace(molecule, words=[names.get(i, w) for i, w in enumerate(molecule.words)]))
            )
    lines += [spelt(line) for commands in regions.values() for line in commands]
    return [*lines, spelt(lattice_command(setup))], files


def ask_lammps(setup: Setup, command: Command, lines: list[str], added: Path | None = None) -> Cell:
    """The atoms after these lines, which do the work of `command`."""
    cell = setup.cell(command)
    if setup.atom_style not in COLUMNS:
        raise command.unsupported(f"under atom_style {setup.atom_style}")
    groups = [
        word for word in dict.fromkeys(command.words) if word in (*setup.groups, *setup.unusable_groups)
    ]
    if len(groups) > MOST_GROUPS:
        raise command.error("too many arguments")
    labels = np.zeros((cell.count, 3))
    labels[:, 0] = np.arange(cell.count) + 1
    for bit, name in enumerate(groups):
        labels[:, 1] += 2**bit * setup.group(name, command)
    is_tilted = bool(cell.tilt.any() or {"xy", "xz", "yz"} & set(command.words))
    needs, files = definitions(setup, command, groups)
    files["before"] = data_file(cell, setup.atom_style, labels, is_tilted)
    if added:
        files["added"] = read_bytes(added)
    script = [*system_lines(setup, command), *needs, *lines, "write_data after nocoeff"]
    with lmp_folder(script, files, command, setup.findings) as folder:
        try:
            return read_data(
                folder / "after", setup.atom_style, setup.dimension, {}, Findings(), setup.boundary
            )[0]
        except InputError as error:
            raise command.error(
                f"LAMMPS has left atoms that cannot be used ({str(error).partition(': ')[2]})"
            ) from None


def in_shape(setup: Setup, name: str, command: Command) -> Mask:
    question = Command(command.name, ["region", name], command.where)
    spelt(question)
    if not setup.cell(command).count:
        return np.zeros(0, dtype=bool)
    marked = ask_lammps(
        setup, question, [f"group marked region {name}", "velocity marked set NULL 1 NULL units box"]
    )
    return np.asarray(marked.atoms.velocity[:, 1] == 1)


def check(setup: Setup, command: Command) -> None:
    """Refuses what a data file would lose, and too many atoms before LAMMPS has made them."""
    cell = setup.cell(command)
    if setup.shaken:
        raise command.unsupported("after fix shake or fix rattle", "build the atoms first")
    if command.name == "delete_bonds" and "remove" not in command.words:
        raise command.unsupported("without 'remove'")
    if command.name == "change_box" and "boundary" in command.words:
        raise command.unsupported("with 'boundary' beside other keywords", "give it a command of its own")
    if command.name != "create_atoms":
        return
    if command.word(1) not in ("box", "region", "single", "random"):
        raise command.unsupported(command.words[1][:40])
    if command.words[1] == "random":
        check_atom_count(cell.count + command.integer(2), command.where)
    elif command.words[1] == "box" and setup.lattice:
        check_atom_count((cell.edges / setup.lattice.spacing)[: setup.dimension].prod(), command.where)


def adopt(setup: Setup, built: Cell, label: Integers, command: Command) -> None:
    """`label` has each atom's earlier row, counted from 1, or 0 for a new atom."""
    cell, is_old = setup.cell(command), label > 0
    setup.groups = {name: np.append(False, setup.group(name, command))[label] for name in setup.groups}
    built.atoms.velocity[is_old] = cell.atoms.velocity[label[is_old] - 1]
    cell.atoms, cell.links = built.atoms, built.links
    cell.low, cell.high, cell.tilt = built.low, built.high, built.tilt


def build(setup: Setup, command: Command) -> None:
    line = spelt(command)
    check(setup, command)
    built = ask_lammps(setup, command, [line])
    adopt(setup, built, built.atoms.velocity[:, 0].astype(np.int64), command)


def add_data(setup: Setup, command: Command, path: Path) -> list[tuple[str, Command]]:
    """`read_data ... add`. Returns the file's coefficients, with the offsets added to their types."""
    cell, options = setup.cell(command), dict(command.after(1).keywords(ADD_KEYWORDS))
    if "add" not in options:
        raise command.error("there is a box already, so this needs the keyword add")
    check(setup, command)
    own, coefficients = read_data(path, setup.atom_style, setup.dimension, {}, setup.findings, setup.boundary)
    if any(own.labels.values()):
        raise command.unsupported("add with type labels")
    offsets = {
        kind: options["offset"].integer(n) if "offset" in options else 0 for n, kind in enumerate(KINDS)
    }
    words = [
        word
        for key, value in options.items()
        if key in ("add", "offset", "shift")
        for word in (key, *value.words)
    ]
    handed = replace(command, words=["added", *words, "nocoeff"])
    built = ask_lammps(setup, handed, [spelt(handed)], path)
    is_old = np.isin(built.atoms.id, cell.atoms.id)  # the new atoms have velocities of their own
    adopt(setup, built, (np.searchsorted(cell.atoms.id, built.atoms.id) + 1) * is_old, command)
    cell.masses.update({n + offsets["atom"]: mass for n, mass in own.masses.items()})
    if "group" in options:
        name = options["group"].words[0]
        setup.groups[name] = ~is_old | setup.groups.get(name, False)
    for kind, line in coefficients:
        for place in range(2 if kind == "pair" else 1):
            line.words[place] = str(line.integer(place) + offsets["atom" if kind == "pair" else kind])
    return [] if "nocoeff" in options else coefficients
