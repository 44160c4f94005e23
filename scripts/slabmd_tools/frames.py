"""Reads trajectories and fields files, a frame at a time. docs/file-format.md has their layout."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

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


class Frames:
    """An open file. `chosen` lists the frames that were asked for, among those that are finished."""

    def __init__(self, path: Path, content: str = "trajectory", wanted: slice = slice(None)) -> None:
        if not path.is_file():
            raise UserError(f"{path}: no such file")
        try:
            self.file = h5py.File(path, "r")
        except OSError as error:
            raise UserError(f"{path} is not an HDF5 file, or is damaged") from error
        header = self.file["slabmd"].attrs if "slabmd" in self.file else {}
        if header.get("content") != content:
            raise UserError(f"{path} is not a file from slabmd's --{content}")
        self.path = path
        self.title: str = header["title"] or path.name
        self.units: str = header["units"]
        self.atoms = int(header["atoms"])
        self.origin: Array = header["origin"]
        self.edges: Array = header["edges"]
        self.steps: Array = self.file["step"][:]
        self.times: Array = self.file["time"][: len(self.steps)]
        self.chosen = list(range(len(self.steps))[wanted])
        if not self.chosen:
            raise UserError(f"{path} has {len(self.steps)} frames, and none of them was chosen")
        names = self.file["system/type_name" if content == "trajectory" else "type_name"]
        self.type_names: list[str] = list(names.asstr(errors="replace")[:])

    def has(self, name: str) -> bool:
        return f"particles/trajectory/{name}" in self.file

    def read(self, name: str, frame: int, stride: int = 1) -> Array:
        if not self.has(name):
            raise UserError(f"{self.path} holds no {name}: add it to slabmd's --write")
        values: Array = self.file[f"particles/trajectory/{name}/value"][frame, ::stride]
        return values

    def domains(self, name: str, frame: int) -> Array:
        values: Array = self.file[f"domains/{name}"][frame, : self.file["domains/ranks"][frame]]
        return values

    def links(self) -> Array:
        """Pairs of atoms that a bond or a constraint holds together."""
        pairs = np.concatenate([self.file["system/bonds"][:], self.file["system/constraints"][:]])
        return np.unique(np.sort(pairs.astype(np.int64), axis=1), axis=0)

    def nearest_image(self, difference: Array) -> Array:
        nearest: Array = difference - self.edges * np.round(difference / self.edges)
        return nearest
