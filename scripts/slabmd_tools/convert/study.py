"""Joins the Systems of a study's stages into one file. The first is stored whole, and the others as far as
they differ from it. They are compared in their stored form, which covers whatever a System may hold.
"""

from __future__ import annotations

import hashlib
import io
from collections.abc import Iterator
from dataclasses import replace

import h5py
import numpy as np

from slabmd_tools.common import Output

from .findings import InputError
from .limits import MAX_STAGES
from .stage import Stage, VelocityChange
from .system import System
from .writer import fill

# A stage replaces the members and attributes of these one by one, and any other group whole.
CONTAINERS = (
    "settings",
    "forcefield",
    "topology",
    "types",
    "particles",
    "particles/all",
    "particles/all/box",
)
INHERITED = {
    "slabmd",
    "names",
    "stages",
    *(f"particles/all/{name}" for name in ("position", "image", "velocity", "box/edges", "box/origin")),
}


def parts(group: h5py.Group, prefix: str = "") -> Iterator[str]:
    for name, member in group.items():
        if prefix + name in CONTAINERS:
            yield from parts(member, f"{prefix}{name}/")
        elif prefix + name not in INHERITED:
            yield prefix + name


def spelt(value: object) -> bytes:
    array = np.asarray(value)
    return repr(array.tolist()).encode() if array.dtype.kind in "OU" else array.tobytes()


def digest(item: h5py.Group | h5py.Dataset) -> bytes:
    found = hashlib.sha256(repr([(key, spelt(value)) for key, value in item.attrs.items()]).encode())
    if isinstance(item, h5py.Dataset):
        found.update(repr((item.shape, item.dtype)).encode() + spelt(item[()]))
    else:
        found.update(repr([(name, digest(member)) for name, member in item.items()]).encode())
    return found.digest()


def write_change(group: h5py.Group, change: VelocityChange) -> None:
    if change.chosen is not None and not change.chosen.all():
        group["chosen"] = change.chosen.astype(np.int8)
    if change.add is not None:
        group["add"] = change.add
    group.attrs.update(
        factor=change.factor, remove_drift=int(change.remove_drift), remove_spin=int(change.remove_spin)
    )
    if change.kinetic_energy is not None:
        group.attrs["kinetic_energy"] = change.kinetic_energy


class Study:
    """HDF5 works in memory, because it reports a full disk late or not at all and may want file locks."""

    def __init__(self) -> None:
        self.image = io.BytesIO()
        self.file = h5py.File(self.image, "w")
        self.stages: list[Stage] = []
        self.first: dict[str, bytes] = {}  # the digest of each part of the first stage
        self.stored: dict[bytes, str] = {}  # where the file has a part with this digest
        self.attributes: list[dict[tuple[str, str], object]] = []  # of each stage's containers

    def add(self, system: System, where: object) -> None:
        if len(self.stages) == MAX_STAGES:
            raise InputError(where, f"over the limit of {MAX_STAGES} stages")
        if not self.stages:
            fill(self.file, system)
            self.first = {path: digest(self.file[path]) for path in parts(self.file)}
            self.stored = {found: path for path, found in self.first.items()}
            self.note_attributes(self.file)
        elif len(system.mass) != len(self.file["particles/all/mass"]):
            raise InputError(where, f"stage {len(self.stages) + 1} has other atoms than the first")
        else:
            with h5py.File(io.BytesIO(), "w") as own:
                fill(own, replace(system, names={}))
                self.add_differences(own, self.file.create_group(f"stages/{len(self.stages) + 1}"))
                self.note_attributes(own)
        self.stages.append(replace(system.stage, velocity_changes=[]))
        for number, change in enumerate(system.stage.velocity_changes, 1):
            write_change(self.file.create_group(f"stages/{len(self.stages)}/velocity/{number}"), change)

    def note_attributes(self, file: h5py.File) -> None:
        groups = [path for path in CONTAINERS if path in file]
        self.attributes.append({(path, key): v for path in groups for key, v in file[path].attrs.items()})

    def add_differences(self, own: h5py.File, stage: h5py.Group) -> None:
        digests = {path: digest(own[path]) for path in parts(own)}
        for path in self.first.keys() - digests.keys():
            stage.create_group(path)
        for path, found in digests.items():
            if found == self.first.get(path):
                continue
            if found in self.stored:
                stage[path] = self.file[self.stored[found]]
            else:
                own.copy(path, stage, path)
                self.stored[found] = stage[path].name

    def place_attributes(self) -> None:
        """A stage cannot unset an attribute, so the file keeps only those that all stages have."""
        first = self.attributes[0]
        shared = {item for item in first if all(item in other for other in self.attributes)}
        for path, key in first.keys() - shared:
            del self.file[path].attrs[key]
        for number, attributes in enumerate(self.attributes, 1):
            for (path, key), value in attributes.items():
                if (path, key) not in shared or spelt(value) != spelt(first[path, key]):
                    self.file.require_group(f"stages/{number}/{path}").attrs[key] = value

    def write(self, output: Output) -> None:
        """One run alone makes a plain system file. The file appears whole or not at all."""
        if len(self.stages) > 1 or self.stages[0].minimizes:
            self.place_attributes()
            for number, stage in enumerate(self.stages, 1):
                name = {"name": stage.name} if stage.name else {}
                self.file.require_group(f"stages/{number}").attrs.update(stage.attributes | name)
        self.file.close()
        with output.writing() as partial:
            partial.write_bytes(self.image.getbuffer())
