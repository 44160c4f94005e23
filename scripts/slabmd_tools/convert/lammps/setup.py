"""What LAMMPS knows at some point of a script, still in the script's units. Types count from 0."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np

from slabmd_tools.box import Box

from ..findings import AlreadyReportedError, Findings
from ..stage import VelocityChange
from ..system import Floats, Integers, Mask
from .command import Command

ATOMS_PER_TERM = {"bond": 2, "angle": 3, "dihedral": 4, "improper": 4}
KINDS = ("atom", *ATOMS_PER_TERM)
PERIODIC = ("p", "p", "p")
SHRINK_ROOM = 1e-4  # of the first box's edge; LAMMPS leaves it between a shrinking face and the atoms


@dataclass(frozen=True)
class Units:
    """LAMMPS's units in slabmd's."""

    word: str  # LAMMPS's name for them
    name: str
    length: float
    time: float
    energy: float
    boltzmann: float  # LAMMPS's value, in slabmd's units
    default_step: float  # in LAMMPS's units


UNITS = {
    "lj": Units("lj", "reduced", 1.0, 1.0, 1.0, 1.0, 0.005),
    "real": Units("real", "molecular", 0.1, 0.001, 4.184, 0.0019872067 * 4.184, 1.0),
    "metal": Units("metal", "molecular", 0.1, 1.0, 96.4853321, 8.617343e-5 * 96.4853321, 0.001),
}


@dataclass
class Atoms:
    """Per-atom arrays, in order of ascending id."""

    id: Integers
    type: Integers
    molecule: Integers
    charge: Floats
    position: Floats
    image: Integers
    velocity: Floats

    @staticmethod
    def at(position: Floats, types: Integers, first_id: int = 1) -> Atoms:
        n = len(position)
        ids, molecule, image = first_id + np.arange(n), np.zeros(n, np.int64), np.zeros((n, 3), np.int64)
        return Atoms(ids, types, molecule, np.zeros(n), position, image, np.zeros((n, 3)))

    def __len__(self) -> int:
        return len(self.id)

    def take(self, rows: Integers) -> Atoms:
        return Atoms(*(getattr(self, item.name)[rows] for item in fields(self)))

    @staticmethod
    def joined(parts: list[Atoms]) -> Atoms:
        return Atoms(*(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(Atoms)))


@dataclass
class Links:
    """The bonds, angles, dihedrals or impropers."""

    type: Integers
    atoms: Integers  # rows of Atoms


def prism_bounds(low: Floats, high: Floats, tilt: Floats) -> tuple[Floats, Floats]:
    """The corners of the upright block around a prism."""
    leaning = Box(np.zeros(3), tilt).vectors
    return low + leaning.clip(max=0).sum(axis=0), high + leaning.clip(min=0).sum(axis=0)


@dataclass
class Cell:
    """The box and all that is in it."""

    low: Floats
    high: Floats
    type_count: dict[str, int]
    title: str = ""
    tilt: Floats = field(default_factory=lambda: np.zeros(3))  # xy, xz and yz
    # Atoms are joined only when they are needed, as a script may create them one to a line.
    batches: list[Atoms] = field(default_factory=lambda: [Atoms.at(np.zeros((0, 3)), np.zeros(0, np.int64))])
    count: int = 0
    room: dict[str, int] = field(default_factory=dict)  # extra/bond/per/atom and the like, for the builders
    boundary: tuple[str, ...] = PERIODIC  # for each axis one letter, or one for each face
    first_corners: Floats = field(default_factory=lambda: np.zeros((2, 3)))  # when the boundary was set
    has_copies: bool = False  # made by replicate
    masses: dict[int, float] = field(default_factory=dict)
    labels: dict[str, dict[str, int]] = field(default_factory=lambda: {kind: {} for kind in KINDS})
    name_hints: dict[int, str] = field(default_factory=dict)  # from comments in the Masses section
    links: dict[str, Links] = field(
        default_factory=lambda: {
            kind: Links(np.zeros(0, np.int64), np.zeros((0, n), np.int64))
            for kind, n in ATOMS_PER_TERM.items()
        }
    )

    @property
    def atoms(self) -> Atoms:
        if len(self.batches) > 1:
            self.batches = [Atoms.joined(self.batches)]
        return self.batches[0]

    @atoms.setter
    def atoms(self, atoms: Atoms) -> None:
        self.batches, self.count = [atoms], len(atoms)

    def add_atoms(self, position: Floats, types: Integers) -> None:
        if len(position):
            self.batches.append(Atoms.at(position, types, self.batches[-1].id[-1] + 1 if self.count else 1))
            self.count += len(position)

    @property
    def edges(self) -> Floats:
        return self.high - self.low

    @property
    def box(self) -> Box:
        return Box(self.edges, self.tilt)

    @property
    def bounds(self) -> tuple[Floats, Floats]:
        return prism_bounds(self.low, self.high, self.tilt)

    @property
    def unwrapped(self) -> Floats:
        return self.atoms.position + self.box.cartesian(self.atoms.image)

    @property
    def periodic(self) -> Mask:
        return np.array([word == "p" for word in self.boundary])

    def fit_to(self, boundary: tuple[str, ...]) -> None:
        self.boundary, self.first_corners = boundary, np.array([self.low, self.high])
        self.atoms.image[:, ~self.periodic] = 0
        self.wrap()
        self.shrink()

    def shrink(self) -> None:
        """Faces of style s move to the atoms. Those of style m do too, but not into the first box."""
        first, position = self.first_corners, self.atoms.position
        outermost = np.array([position.min(axis=0), position.max(axis=0)]) if len(position) else first
        corners = np.array([self.low, self.high])
        for side, axis in np.ndindex(2, 3):
            style, outward = self.boundary[axis][-side], 2 * side - 1
            face = outermost[side, axis] + outward * SHRINK_ROOM * (first[1, axis] - first[0, axis])
            if style == "s":
                corners[side, axis] = face
            elif style == "m":
                corners[side, axis] = (min, max)[side](face, first[side, axis])
        self.low, self.high = corners

    def wrap(self) -> None:
        """Move atoms into the box, keeping their unwrapped positions, and rounding as LAMMPS does."""
        position, image, periodic = self.atoms.position, self.atoms.image, self.periodic
        boxes = np.floor(self.box.fractions(position - self.low)) * periodic
        if self.tilt.any():
            position -= self.box.cartesian(boxes)
            image += boxes.astype(np.int64)
            return
        boxes -= (boxes > 0) & (
            position - (boxes - 1) * self.edges < self.high
        )  # the quotient was rounded up
        position -= boxes * self.edges
        beyond = (position >= self.high) & periodic
        np.maximum(position - beyond * self.edges, self.low, out=position, where=periodic)
        image += boxes.astype(np.int64) + beyond

    def types(self, kind: str, command: Command, index: int = 0) -> range:
        """The types that a word stands for: a number, a label, or one of *, n*, *n and m*n."""
        word, count = command.word(index), self.type_count[kind]
        if word in self.labels[kind]:
            return range(self.labels[kind][word], self.labels[kind][word] + 1)
        chosen = bounds(word, count)
        if not chosen or chosen[0] < 1 or chosen[-1] > count:
            raise command.error(f"unknown {kind} type {word}; there are {count}")
        return range(chosen.start - 1, chosen.stop - 1)

    def one_type(self, command: Command, index: int = 0) -> int:
        if "*" in command.word(index):
            raise command.error(f"expected one atom type, not {command.words[index]}")
        return self.types("atom", command, index)[0]

    def set_mass(self, command: Command) -> None:
        command.after(1).numbers(1)
        self.masses.update(dict.fromkeys(self.types("atom", command), command.positive(1)))

    def set_label(self, kind: str, command: Command) -> None:
        label = command.word(1)
        if label[:1] in "0123456789*" or label in self.labels[kind]:
            raise command.error(f"the label {label!r} is repeated, or starts with a digit or *")
        self.labels[kind][label] = self.types(kind, command)[0]

    def atom_masses(self, command: Command) -> Floats:
        table = np.array([self.masses.get(t, 0.0) for t in range(self.type_count["atom"])])
        mass = table[self.atoms.type]
        if not mass.all():
            raise command.error(f"atom type {self.atoms.type[mass.argmin()] + 1} has no mass")
        return mass


@dataclass
class Style:
    """A pair, bond, angle, dihedral, improper or kspace style with what has been said about it since."""

    name: str
    command: Command  # its words are the style's arguments
    coefficients: list[Command] = field(default_factory=list)  # later ones override earlier ones
    modifiers: dict[str, Command] = field(default_factory=dict)
    cutoffs_from: int = 0  # giving a pair style again resets the cutoffs of the coefficients before this one
    wrapped: bool = False  # the only style of a `pair_style hybrid`, so each pair_coeff names it
    files: dict[str, Any] = field(default_factory=dict)  # the tables and EAM files that pair_coeff has named


@dataclass(frozen=True)
class Lattice:
    """A site lies at (cell + basis) * shape * scale + origin * spacing.

    Of a lattice that only LAMMPS can fill, no basis is known, and the shape is just the spacing.
    """

    basis: Floats  # [site, axis]
    shape: Floats
    scale: float
    origin: Floats
    command: Command

    @property
    def spacing(self) -> Floats:
        return self.shape * self.scale


@dataclass(frozen=True)
class Block:
    low: Floats
    high: Floats
    outside: bool
    tilt: Floats | None  # of a prism


@dataclass(frozen=True)
class Shape:
    """Any other region, which only LAMMPS can work out."""

    commands: dict[str, list[Command]]  # that define each of its parts, and last itself


@dataclass(frozen=True)
class Scene:
    """The lattice and the box when a fix was defined."""

    spacing: Floats
    low: Floats
    high: Floats
    knows_faces: list[bool]


@dataclass
class Setup:
    findings: Findings
    units: Units = UNITS["lj"]
    dimension: int = 3
    boundary: tuple[str, ...] = PERIODIC
    boundary_from: str = ""  # the place of the command that set it
    atom_style: str = "atomic"
    maybe_cell: Cell | None = None
    styles: dict[str, Style] = field(default_factory=dict)
    special_bonds: Command | None = None
    dielectric: float = 1.0
    time_step: float = UNITS["lj"].default_step
    step: int = 0
    lattice: Lattice | None = None
    # Most regions and groups serve output, so one that cannot be worked out is kept as the reason why.
    regions: dict[str, Block | Shape | str] = field(default_factory=dict)
    # By name: the command, and the files that its words at these places name.
    molecules: dict[str, tuple[Command, dict[int, Path]]] = field(default_factory=dict)
    groups: dict[str, Mask] = field(default_factory=dict)
    unusable_groups: dict[str, str] = field(default_factory=dict)
    # Fixes and computes by id, as commands named "fix STYLE" or "compute STYLE" with the group as first word.
    fixes: dict[str, Command] = field(default_factory=dict)
    computes: dict[str, Command] = field(
        default_factory=lambda: {"thermo_temp": Command("compute temp", ["all"], "")}
    )
    thermometers: dict[str, Command] = field(default_factory=dict)  # by fix: its `fix_modify temp`
    scenes: dict[str, Scene] = field(default_factory=dict)  # by fix
    virials: set[str] = field(default_factory=set)  # the fixes with `fix_modify virial yes`
    discounts: dict[str, Command] = field(default_factory=dict)  # by compute: its `compute_modify extra/dof`
    shaken: dict[str, Mask] = field(default_factory=dict)  # the bonds and angles that SHAKE holds
    # By fix spring/self: all atoms' ids, which are in its group, and where they were when it was defined.
    spring_points: dict[str, tuple[Integers, Mask, Floats]] = field(default_factory=dict)
    run_values: dict[str, float] = field(default_factory=dict)  # of each v_NAME in a fix, during the run
    outputs: dict[str, Command] = field(
        default_factory=dict
    )  # thermo, restart and each dump that is in force
    has_run: bool = False
    has_moved: bool = False  # so the cell holds neither the atoms' positions nor their velocities
    box_has_moved: bool = False
    at_rest: Mask | None = None  # once the atoms have moved: which components of the velocities are still 0
    velocity_changes: list[VelocityChange] = field(
        default_factory=list
    )  # since the last run, if it has moved
    dump_elements: list[str] = field(default_factory=list)  # by type, from `dump_modify element`

    def cell(self, command: Command) -> Cell:
        if self.maybe_cell is None:
            if self.findings.problems:
                raise AlreadyReportedError
            raise command.error("there is no box yet; read_data or create_box must come first")
        return self.maybe_cell

    def shrinks(self, axis: int) -> bool:
        return bool(set(self.boundary[axis]) & set("sm"))

    def knows_faces(self, axis: int) -> bool:
        if self.boundary[axis] == "p":
            return not self.box_has_moved
        return not (self.has_moved and self.shrinks(axis))

    def scene(self, command: Command) -> Scene:
        cell, spacing = self.cell(command), self.lattice.spacing if self.lattice else np.ones(3)
        return Scene(spacing, cell.low.copy(), cell.high.copy(), [self.knows_faces(n) for n in range(3)])

    def scene_of(self, fix: str) -> Scene:
        if fix not in self.scenes:
            raise AlreadyReportedError  # the fix was refused where it was defined
        return self.scenes[fix]

    def region(self, name: str, command: Command) -> Block | Shape:
        if name not in self.regions:
            raise command.error(f"unknown region {name}")
        region = self.regions[name]
        if isinstance(region, str):
            raise command.error(f"cannot use region {name} ({region})")
        return region

    def group(self, name: str, command: Command) -> Mask:
        count = self.cell(command).count
        if name == "all":
            return np.ones(count, dtype=bool)
        if name in self.unusable_groups:
            raise command.error(f"cannot use group {name} ({self.unusable_groups[name]})")
        if name not in self.groups:
            raise command.error(f"unknown group {name}")
        members = self.groups[name]
        return np.pad(members, (0, count - len(members)))  # atoms may have been created since


def bounds(word: str, largest: int) -> range:
    """The numbers that n, *, n*, *n or m*n stands for; none for any other word."""
    match = re.fullmatch(r"([0-9]{0,18})(\*?)([0-9]{0,18})", word)
    if not match or not word:
        return range(0)
    first = int(match[1] or 1)
    return range(first, (int(match[3] or largest) if match[2] else first) + 1)
