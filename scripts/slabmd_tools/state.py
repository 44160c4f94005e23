"""Reads a system file or a checkpoint as a trajectory of one frame."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from slabmd_tools.box import Box
from slabmd_tools.frames import Array, Frames, open_hdf5
from slabmd_tools.launch import UserError

LINKS = ("bond_harmonic", "bond_fene", "bond_gromos", "constraint")
DEFAULTS = {"charge": 0.0, "species": 0}


class State(Frames):
    def __init__(self, path: Path) -> None:
        self.path, self.file = path, open_hdf5(path)
        header = self.file["slabmd"].attrs
        clock = self.file["state"].attrs if "state" in self.file else {}
        self.title = text(header.get("title", "")) or path.name
        self.units, self.dimensions = text(header.get("units", "")), int(header.get("dimensions", 3))
        if self.units not in ("reduced", "molecular"):
            raise UserError(f"{path} is damaged: /slabmd@units is neither reduced nor molecular")
        self.atoms = len(self.take("particles/all/mass"))
        has_origin = "particles/all/box/origin" in self.file
        self.origin = self.take("particles/all/box/origin").ravel() if has_origin else np.zeros(3)
        edges = self.take("particles/all/box/edges").astype(float)
        self.first_box = Box.of(edges) if edges.size == 9 else Box(edges.ravel())
        self.edges = self.first_box.edges
        self.steps, self.times = np.array([clock.get("step", 0)]), np.array([clock.get("time", 0.0)])
        self.chosen = [0]
        count = self.take("system/species").max() + 1
        names = self.texts("types/name").tolist() if "types/name" in self.file else [""] * count
        self.type_names = [name or str(number) for number, name in enumerate(names)]

    def take(self, name: str, part: Any = ()) -> Array:
        """What a trajectory has under /system is in /particles/all here."""
        column = name.removeprefix("system/")
        if column == name:
            return super().take(name, part)
        if column in DEFAULTS and f"particles/all/{column}" not in self.file:
            return np.full(self.atoms, DEFAULTS[column])
        return super().take(f"particles/all/{column}").ravel().astype(int if column == "species" else float)

    def names(self, column: str) -> Array | None:
        name = f"names/{column}"
        if name not in self.file:
            return None
        return self.take(name) if column == "residue_number" else self.texts(name)

    def has(self, name: str) -> bool:
        return name != "box/edges" and f"particles/all/{name}" in self.file

    def read(self, name: str, frame: int, stride: int = 1) -> Array:
        del frame
        if name == "image" and not self.has(name):
            return np.zeros((self.atoms, 3))[::stride]
        values = self.take(f"particles/all/{name}")
        if values.size != 3 * self.atoms:
            raise UserError(f"{self.path} is damaged: /particles/all/{name} has the wrong shape")
        return values.reshape(-1, 3).astype(float)[::stride]

    def pairs_of(self, styles: list[str]) -> Array:
        """The first two atoms of each term."""
        tables = [np.atleast_2d(self.take(f"topology/{style}/atoms"))[:, :2] for style in styles]
        return np.concatenate([np.zeros((0, 2), np.int64), *(table for table in tables if table.size)])

    def sites(self) -> Array:
        return self.pairs_of([name for name in self.file.get("topology", ()) if name.startswith("site_")])

    def bonds(self) -> Array:
        return self.pairs_of([name for name in self.file.get("topology", ()) if name in LINKS])


def text(value: object) -> str:
    word = np.ravel(np.asarray(value))[0]
    return word.decode(errors="replace") if isinstance(word, bytes) else str(word)


def open_frames(path: Path, wanted: slice) -> Frames:
    """Of a trajectory, a system file or a checkpoint."""
    with open_hdf5(path) as file:
        is_state = "slabmd" in file and text(file["slabmd"].attrs.get("content", "system")) == "system"
    return State(path) if is_state else Frames(path, wanted=wanted)
