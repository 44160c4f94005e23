"""The command boundary, the slab correction, and the fixes that put flat walls across open axes."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from ..protocol import Protocol
from ..system import Mask, System
from .command import Command
from .fixes import WALLS, by_identifier, group_of, value_of
from .geometry import choice
from .setup import Setup

FACES = {
    f"{axis}{word}": f"{axis}_{side}" for axis in "xyz" for word, side in (("lo", "low"), ("hi", "high"))
}
# What follows a wall's position; None has no meaning for it.
COEFFICIENTS: dict[str, tuple[str | None, ...]] = {
    **dict.fromkeys(("lj93", "lj126", "lj1043"), ("epsilon", "sigma", "cutoff")),
    "morse": ("epsilon", "alpha", "sigma", "cutoff"),
    "harmonic": ("epsilon", None, "cutoff"),
    "reflect": (),
}


def read_boundary(setup: Setup, command: Command) -> tuple[str, ...]:
    words = tuple(command.word(axis).replace("pp", "p") for axis in range(3))
    if not all(re.fullmatch(r"p|[fsm]{1,2}", word) for word in words):
        raise command.error("each axis needs p, or one or two of f, s and m")
    if setup.dimension == 2 and words[2] != "p":
        raise command.error("in two dimensions z must be p")
    if any(set(word) - {"s"} and set(word) & set("sm") for word in words):
        setup.findings.notice(
            command.where, "both faces of a shrinking axis follow the atoms, and the pressure goes by them"
        )
    return words


def set_boundary(setup: Setup, command: Command) -> None:
    if setup.maybe_cell:
        raise command.error("LAMMPS allows this only before read_data or create_box; use change_box")
    setup.boundary = read_boundary(setup, command.ends_after(3))
    setup.boundary_from = command.where


def change_boundary(setup: Setup, command: Command) -> None:
    """`change_box GROUP boundary X Y Z`"""
    cell, boundary = setup.cell(command), read_boundary(setup, command.after(2))
    for axis in range(3):
        if boundary[axis] != setup.boundary[axis] and not setup.knows_faces(axis):
            raise command.unsupported("boundary after a run that has moved the box's faces")
    setup.boundary, setup.boundary_from = boundary, command.where
    cell.fit_to(boundary)


def add_open_axes(setup: Setup, system: System, end: Command) -> None:
    cell, protocol = setup.cell(end), system.protocol
    for axis, word in enumerate(setup.boundary[: setup.dimension]):
        if word != "p":
            faces = [corner[axis] * setup.units.length for corner in (cell.low, cell.high)]
            follows = int(setup.shrinks(axis))
            protocol.add("boundary", "xyz"[axis], setup.boundary_from, faces=faces, follows=follows)
    if system.coulomb.get("method") != "pme":
        return
    kspace = setup.styles["kspace"]
    if slab := kspace.modifiers.get("slab"):
        if slab.word(0) in ("nozforce", "ew2d", "auto"):
            raise slab.unsupported(f"slab {slab.words[0]}")
        if setup.boundary[2] == "p":
            raise slab.error("slab needs boundary p p f")
        protocol.slab = slab.positive(0)
    elif protocol.of("boundary"):
        raise kspace.command.error("an open box needs boundary p p f and kspace_modify slab")


def wall_position(setup: Setup, identifier: str, face: str, value: Command, in_box_units: bool) -> float:
    axis, scene = "xyz".index(face[0]), setup.scene_of(identifier)
    if setup.boundary[axis] == "p":
        raise value.error(f"{face} is a face of a periodic axis")
    if value.word(0) != "EDGE":
        return value_of(setup, value, 0) * (1 if in_box_units else float(scene.spacing[axis]))
    if not scene.knows_faces[axis]:
        raise value.unsupported("at the EDGE of a box that a run has moved")
    return float((scene.high if face.endswith("hi") else scene.low)[axis])


def wall_shape(setup: Setup, style: str, values: Command) -> dict[str, Any]:
    length, energy = setup.units.length, setup.units.energy
    units = {"sigma": length, "cutoff": length, "alpha": 1 / length}
    units["epsilon"] = energy / length**2 if style == "harmonic" else energy
    return {key: value_of(setup, values, n) * units[key] for n, key in enumerate(COEFFICIENTS[style]) if key}


def add_walls(setup: Setup, protocol: Protocol) -> dict[str, Mask]:
    """Returns the axes along which each of these fixes acts."""
    axes = {}
    for identifier, fix in by_identifier(setup, WALLS):
        style = fix.name.partition("/")[2]
        known = dict.fromkeys(FACES, 1 + len(COEFFICIENTS[style])) | {"units": 1, "fld": 1, "pbc": 1}
        options = dict(fix.after(1).keywords(known))
        axes[identifier] = np.array([f"{axis}lo" in options or f"{axis}hi" in options for axis in "xyz"])
        if not axes[identifier].any():
            raise fix.error("names no face")
        in_box_units = choice(options, "units", "lattice", "box") == "box"
        for face in filter(options.__contains__, FACES):
            position = wall_position(setup, identifier, face, options[face], in_box_units)
            protocol.add(
                "walls",
                f"{identifier}_{face}",
                fix.where,
                group_of(setup, fix),
                face=FACES[face],
                style=style,
                position=position * setup.units.length,
                adds_pressure=int(identifier in setup.virials),
                **wall_shape(setup, style, options[face].after(1)),
            )
    return axes
