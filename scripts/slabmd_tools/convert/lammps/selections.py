"""Commands that choose atoms and change them: group and set."""

from __future__ import annotations

import operator
import re

import numpy as np

from ..findings import InputError
from ..system import Integers, Mask
from . import builders
from .command import Command
from .data import LARGEST_WHOLE
from .geometry import block, in_region, is_shape
from .setup import Atoms, Cell, Setup, bounds

COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
OWN_KEYWORDS = {"charge": 1, "type": 1, "mol": 1}  # of set


def attribute(cell: Cell, name: str) -> Integers:
    return {"type": cell.atoms.type + 1, "id": cell.atoms.id, "molecule": cell.atoms.molecule}[name]


def matching(cell: Cell, name: str, command: Command) -> Mask:
    """Atoms whose type, id or molecule passes a comparison, or is in a list of values and a:b:step ranges."""
    values, labels = attribute(cell, name), cell.labels["atom"] if name == "type" else {}

    def value(index: int) -> int:
        return labels[command.words[index]] + 1 if command.word(index) in labels else command.integer(index)

    if command.word(0) == "<>":
        command.ends_after(3)
        return (values >= value(1)) & (values <= value(2))
    if command.words[0] in COMPARISONS:
        command.ends_after(2)
        return np.asarray(COMPARISONS[command.words[0]](values, value(1)))
    chosen, listed = np.zeros(len(values), dtype=bool), []
    for i, word in enumerate(command.words):
        if span := re.fullmatch(r"([0-9]{1,18}):([0-9]{1,18})(?::([1-9][0-9]{0,17}))?", word):
            first, last, step = int(span[1]), int(span[2]), int(span[3] or 1)
            chosen |= (values >= first) & (values <= last) & ((values - first) % step == 0)
        else:
            listed.append(value(i))
    return chosen | np.isin(values, listed)


def atoms_in_region(setup: Setup, name: str, command: Command) -> Mask:
    if setup.has_moved:
        raise command.unsupported("region after a run", "the atoms have moved")
    if is_shape(name, setup):
        return builders.in_shape(setup, name, command)
    return in_region(setup.cell(command).atoms.position, block(name, command, setup))


def members(setup: Setup, command: Command) -> Mask:
    cell, style = setup.cell(command), command.word(1)
    if style in ("type", "id", "molecule"):
        return matching(cell, style, command.after(2))
    if style == "region":
        return atoms_in_region(setup, command.ends_after(3).word(2), command)
    if style == "empty":
        return np.zeros(len(cell.atoms), dtype=bool)
    if style not in ("union", "intersect", "subtract"):
        raise command.unsupported(style)
    groups = np.array([setup.group(name, command) for name in [command.word(2), *command.words[3:]]])
    if style == "subtract":
        return np.asarray(groups[0] & ~groups[1:].any(axis=0))
    return np.asarray(groups.any(axis=0) if style == "union" else groups.all(axis=0))


def group(setup: Setup, command: Command) -> None:
    """Most groups serve output alone, so one that cannot be worked out is refused only where it is used."""
    name = command.word(0)
    if command.word(1) in ("delete", "clear"):
        setup.unusable_groups.pop(name, None)
        setup.groups[name] = np.zeros(0, dtype=bool)
        if command.words[1] == "delete":
            del setup.groups[name]
    elif name not in setup.unusable_groups:
        try:
            chosen = members(setup, command)
            setup.groups[name] = chosen | setup.group(name, command) if name in setup.groups else chosen
        except InputError as error:
            setup.groups.pop(name, None)
            setup.unusable_groups[name] = command.unresolved or str(error)


def chosen_by_set(setup: Setup, command: Command) -> tuple[Atoms, Mask | slice]:
    cell, style = setup.cell(command), command.word(0)
    if style == "group":
        return cell.atoms, setup.group(command.word(1), command)
    if style == "region":
        return cell.atoms, atoms_in_region(setup, command.word(1), command)
    if style == "type":
        return cell.atoms, np.isin(cell.atoms.type, cell.types("atom", command, 1))
    if style not in ("atom", "mol"):
        raise command.unsupported(style)
    span = bounds(command.word(1), LARGEST_WHOLE)
    if not span:
        raise command.error(f"cannot read the range {command.words[1]!r}")
    if style == "mol":
        return cell.atoms, (cell.atoms.molecule >= span.start) & (cell.atoms.molecule < span.stop)
    # A script may have such a line after each create_atoms, so it must not cost a pass over all atoms.
    newest = cell.batches[-1]
    atoms = newest if len(newest) and span.start >= newest.id[0] else cell.atoms
    return atoms, slice(*np.searchsorted(atoms.id, [span.start, span.stop]))


def set_properties(setup: Setup, command: Command) -> None:
    if builders.SET_KEYWORDS.keys() & set(command.words[2:]):
        if setup.has_moved:
            raise command.unsupported("with such keywords after a run", "the atoms have moved")
        dict(command.after(2).keywords(OWN_KEYWORDS | builders.SET_KEYWORDS))
        builders.build(setup, command)
        return
    atoms, chosen = chosen_by_set(setup, command)
    for key, value in command.after(2).keywords(OWN_KEYWORDS):
        if key == "charge":
            atoms.charge[chosen] = value.number(0)
        elif key == "type":
            atoms.type[chosen] = setup.cell(command).one_type(value)
        else:
            atoms.molecule[chosen] = value.integer(0)
