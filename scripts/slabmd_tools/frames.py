"""Reads trajectories and fields files, a frame at a time. docs/file-format.md has their layout."""

from __future__ import annotations

import argparse
import os
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from slabmd_tools.box import Box
from slabmd_tools.launch import UserError

Array = NDArray[Any]


def frame_slice(text: str) -> slice:
    """`-1` or `10:50:2`, as in Python."""
    parts = [int(part) if part else None for part in text.split(":")]
    if len(parts) == 1 and parts[0] is not None:
        return slice(parts[0], parts[0] + 1 or None)
    if len(parts) not in (2, 3) or parts[2:] == [0]:
        raise ValueError(text)
    return slice(*parts)


def add_frames_option(parser: argparse.ArgumentParser, default: str, meaning: str) -> None:
    text = f"N or START:STOP:STEP, as in Python; write --frames=-5: for the last five (default: {meaning})"
    parser.add_argument("--frames", type=frame_slice, default=default, help=text)


def at_most(count: int, frames: list[int]) -> list[int]:
    """Evenly spaced ones, if there are too many."""
    return frames[:: -(-len(frames) // count)]


def open_hdf5(path: Path) -> h5py.File:
    if not path.is_file():
        raise UserError(f"{path}: no such file")
    try:
        # slabmd does not use HDF5's locks, and many cluster file systems have none.
        return h5py.File(path, "r", locking=False)
    except OSError as error:
        cause = f": {os.strerror(error.errno)}" if error.errno else " is not an HDF5 file, or is damaged"
        raise UserError(f"{path}{cause}") from error


class Frames:
    """An open file. `chosen` lists the frames that were asked for, among those that are finished."""

    def __init__(self, path: Path, content: str = "trajectory", wanted: slice = slice(None)) -> None:
        self.file = open_hdf5(path)
        header = self.file["slabmd"].attrs if "slabmd" in self.file else {}
        if header.get("content") != content:
            raise UserError(f"{path} is not a file from slabmd's --{content}")
        self.path = path
        self.title: str = header["title"] or path.name
        self.units: str = header["units"]
        self.atoms = int(header["atoms"])
        self.dimensions = int(header.get("dimensions", 3))
        self.origin: Array = header["origin"]
        self.edges: Array = header["edges"]
        self.first_box = Box(self.edges, header.get("tilt", np.zeros(3)))
        self.steps: Array = self.take("step")
        self.times: Array = self.take("time", slice(len(self.steps)))
        self.chosen = list(range(len(self.steps))[wanted])
        if not self.chosen:
            raise UserError(f"{path} has {len(self.steps)} frames, and none of them was chosen")
        names = self.texts("system/type_name" if content == "trajectory" else "type_name")
        self.type_names: list[str] = [name or str(number) for number, name in enumerate(names.tolist())]

    def take(self, name: str, part: Any = ()) -> Array:
        """A dataset, or a part of it."""
        try:
            values: Array = self.file[name][part]
        except (KeyError, IndexError, OSError) as error:
            raise UserError(f"{self.path} is damaged: /{name} cannot be read") from error
        return values

    def texts(self, name: str) -> Array:
        return np.char.decode(self.take(name).astype(bytes), "utf-8", "backslashreplace")

    def types(self) -> Array:
        """The name of each atom's type."""
        names: Array = np.array(self.type_names)[self.take("system/species")]
        return names

    def names(self, column: str) -> Array | None:
        """Each atom's `atom`, `residue`, `segment`, `element` or `residue_number`, if the system has them."""
        name = f"system/names/{column}"
        if name not in self.file:
            return None
        return self.take(name) if column == "residue_number" else self.texts(name)

    def has(self, name: str) -> bool:
        return f"particles/trajectory/{name}" in self.file

    def read(self, name: str, frame: int, stride: int = 1) -> Array:
        if not self.has(name):
            raise UserError(f"{self.path} holds no {name}: add it to slabmd's --write")
        return self.take(f"particles/trajectory/{name}/value", np.s_[frame, ::stride])

    def domains(self, name: str, frame: int) -> Array:
        return self.take(f"domains/{name}", np.s_[frame, : self.take("domains/ranks", frame)])

    @property
    def system_atoms(self) -> int:
        """More than `atoms`, if the run had --trajectory-atoms."""
        return int(self.domains("atoms", 0).sum())

    def bonds(self) -> Array:
        """Pairs of atoms that a bond or a constraint holds together."""
        return np.concatenate([self.take("system/bonds"), self.take("system/constraints")])

    def sites(self) -> Array:
        """Each virtual site with a parent."""
        return self.take("system/sites") if "system/sites" in self.file else np.zeros((0, 2), np.int64)

    def links(self) -> Array:
        pairs = np.concatenate([self.bonds(), self.sites()])
        return np.unique(np.sort(pairs.astype(np.int64), axis=1), axis=0)

    def box(self, frame: int) -> Box:
        return Box.of(self.read("box/edges", frame)) if self.has("box/edges") else self.first_box
