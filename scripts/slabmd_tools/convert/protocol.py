"""Named groups, and what is done to them and to the box, as docs/protocols.md lays them out."""

from __future__ import annotations

import itertools
import re
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import h5py
import numpy as np
from numpy.typing import NDArray

from .limits import MAX_GROUPS
from .text import printable

Mask = NDArray[np.bool_]
ALL = "all"
NAME_BYTES = 40
VOLT = 96.4853321  # kJ/mol/e


class Group(NamedTuple):
    name: str
    members: Mask


@dataclass
class Item:
    section: str
    name: str
    where: object  # in the input
    values: dict[str, Any]  # tables become datasets, and all else attributes

    @property
    def axes(self) -> Mask:
        return np.array([axis in self.values.get("axes", "xyz") for axis in "xyz"])


def letters(axes: Iterable[object]) -> str:
    """Of the axes whose flags are set."""
    return "".join(axis for axis, is_set in zip("xyz", axes, strict=False) if is_set)


def variants(name: str) -> Iterator[str]:
    yield name
    yield from (f"{printable(name, NAME_BYTES - 8)}-{number}" for number in itertools.count(2))


def unused(name: str, taken: Container[str]) -> str:
    return next(variant for variant in variants(name) if variant not in taken)


def ranges(members: Mask) -> NDArray[np.int32]:
    """The first and last row of each run of members."""
    steps = np.flatnonzero(np.diff(members, prepend=False, append=False))
    return np.asarray(steps.reshape(-1, 2) - [0, 1], dtype=np.int32)


@dataclass
class Protocol:
    groups: dict[str, Mask] = field(default_factory=dict)
    items: list[Item] = field(default_factory=list)
    trajectory_group: str = ALL
    slab: float | None = None

    def of(self, section: str) -> list[Item]:
        return [item for item in self.items if item.section == section]

    def store(self, group: Group) -> str:
        """Returns the name that the group has in the file."""
        fit = printable(re.sub(r"[/@]|^\.$", "_", group.name), NAME_BYTES) or "group"
        for name in variants(fit):
            if name != ALL and np.array_equal(self.groups.setdefault(name, group.members), group.members):
                break
        return name

    def add(self, section: str, name: str, where: object, group: Group | None = None, **values: Any) -> None:
        """An item for a group without atoms, or along no axis, would do nothing and is left out."""
        if values.get("axes") == "" or (group and not group.members.any()):
            return
        if group and not group.members.all():
            values["group"] = self.store(group)
        fit = re.sub(r"[^A-Za-z0-9_+.-]|^\.$", "_", name)[:NAME_BYTES]
        taken = [item.name for item in self.of(section)]
        self.items.append(Item(section, unused(fit, taken), where, values))

    def write_only(self, groups: list[Group]) -> None:
        """Frames are to hold the atoms of these groups."""
        union = np.any([group.members for group in groups], axis=0)
        if union.any() and not union.all():
            names = dict.fromkeys(group.name for group in groups)
            self.trajectory_group = self.store(Group("+".join(names), union))

    def keep(self, groups: Iterable[Group]) -> bool:
        """Stores groups that nothing acts on, for --trajectory-atoms. False if some find no room."""
        for group in groups:
            if group.members.any():
                if len(self.groups) >= MAX_GROUPS:
                    return False
                self.store(group)
        return True

    def members(self, item: Item, count: int, key: str = "group") -> Mask:
        return self.groups[item.values[key]] if key in item.values else np.ones(count, dtype=bool)

    def axes_in(self, section: str) -> Mask:
        """For the sections whose items are named after an axis."""
        return np.array([axis in [item.name for item in self.of(section)] for axis in "xyz"])

    def anchored_axes(self) -> Mask:
        """Along these, something holds the system in place, and remove_drift leaves it alone."""
        axes = np.zeros(3, dtype=bool)
        for item in self.items:
            if item.section == "walls":
                axes["xyz".index(item.values["face"][0])] = True
            elif item.section == "holds" or (item.section == "pulls" and "reference" not in item.values):
                axes |= item.axes & (np.asarray(item.values.get("direction", 1)) != 0)
        return axes

    def remove_drift(self, parts: list[tuple[Group, str]], where: object, every_axis: str) -> bool:
        """Stops these groups along their axes. True if that is just what /settings@remove_drift does."""
        is_whole = all(group.members.all() and axes == every_axis for group, axes in parts)
        if parts and is_whole and not set(letters(self.anchored_axes())) & set(every_axis):
            return True
        for group, axes in parts[:1] if is_whole else parts:
            self.add("drift_removal", group.name, where, group, axes=axes)
        return False

    def write(self, file: h5py.File) -> None:
        for name, members in self.groups.items():
            file[f"groups/{name}"] = ranges(members)
        if self.trajectory_group != ALL:
            file["groups"].attrs["trajectory"] = self.trajectory_group
        if self.slab:
            file.create_group("boundary").attrs["slab"] = self.slab
        for item in self.items:
            stored = file.create_group(f"{item.section}/{item.name}")
            for key, value in item.values.items():
                (stored if np.ndim(value) == 2 else stored.attrs)[key] = value
