"""The pull code of an .mdp."""

from __future__ import annotations

from typing import Any, NamedTuple

from ..findings import InputError
from ..limits import MAX_ITEMS
from ..protocol import Group, Protocol, letters
from ..system import System
from .index import Index
from .mdp import Mdp

SIDES = {"umbrella": "both", "flat-bottom": "above", "flat-bottom-high": "below"}


class End(NamedTuple):
    group: Group
    pivot: int


def read_end(mdp: Mdp, index: Index, number: int) -> End:
    name, weights, pbcatom = (f"pull-group{number}-{key}" for key in ("name", "weights", "pbcatom"))
    groups = index.named_in(mdp, name)
    if len(groups) != 1 or not groups[0].members.any():
        raise InputError(mdp.where(name), f"{name} should name one group, with atoms in it")
    if len(set(mdp.numbers(weights))) > 1:
        mdp.refuse(weights, "is not supported; a centre is weighted by mass alone")
    rows, given = index.rows(groups[0].name), mdp.integer(pbcatom, -1)
    if given and given - 1 not in rows:
        mdp.refuse(pbcatom, "is not supported; it should be 0, or an atom of the group")
    return End(groups[0], given - 1 if given else int(rows[(len(rows) - 1) // 2]))


def read_ends(mdp: Mdp, index: Index, key: str) -> list[End | None]:
    """Group 0 is the origin."""
    numbers, count = mdp.numbers(key), mdp.integer("pull-ngroups", 1)
    if len(numbers) != 2 or numbers[0] == numbers[1] or any(n % 1 or not 0 <= n <= count for n in numbers):
        raise InputError(mdp.where(key), f"{key} needs two different numbers from 0 to pull-ngroups")
    return [read_end(mdp, index, int(number)) if number else None for number in numbers]


def read_potential(mdp: Mdp, coord: str) -> dict[str, Any]:
    kind = mdp.choice(f"{coord}-type", *SIDES, "constant-force")
    if kind == "constant-force":
        return {"force": -mdp.vector(f"{coord}-k", 1)[0]}
    return {
        "k": mdp.number(f"{coord}-k"),
        "target": mdp.vector(f"{coord}-init", 1)[0],
        "rate": mdp.vector(f"{coord}-rate", 1)[0],
        "relative": int(mdp.choice(f"{coord}-start", "no", "yes") == "yes"),
        "side": SIDES[kind],
        **mdp.clock(),
    }


def add_pull(mdp: Mdp, index: Index, protocol: Protocol, number: int) -> None:
    coord = f"pull-coord{number}"
    values = read_potential(mdp, coord)
    problems = len(mdp.findings.problems)
    geometry = mdp.choice(f"{coord}-geometry", "distance", "direction", "direction-periodic")
    if len(mdp.findings.problems) > problems:  # the other geometries have other numbers of groups
        return
    reference, pulled = read_ends(mdp, index, f"{coord}-groups")
    axes = mdp.switches(f"{coord}-dim", 3)
    if not axes.any():
        mdp.refuse(f"{coord}-dim", "leaves no axis to pull along")
    if geometry != "distance":
        direction = mdp.vector(f"{coord}-vec", 3)
        if not direction.any() or direction[~axes].any():
            mdp.refuse(f"{coord}-vec", f"should be a direction within the axes of {coord}-dim")
        values["direction"] = direction if pulled else -direction
    if geometry == "direction-periodic":
        values["adds_pressure"] = 0
    if reference and pulled:
        values |= {"reference": protocol.store(reference.group), "reference_pivot": reference.pivot}
    else:
        values["offset"] = mdp.vector(f"{coord}-origin", 3)
    group, pivot = next(end for end in (pulled, reference) if end)
    where = mdp.where(f"{coord}-groups")
    protocol.add("pulls", f"pull{number}", where, group, axes=letters(axes), pivot=pivot, **values)


def add_pulls(mdp: Mdp, index: Index, system: System) -> None:
    if not mdp.pulls():
        return
    mdp.refuse_unknown("pull")
    count = mdp.integer("pull-ncoords", 1)
    if count > MAX_ITEMS:
        raise InputError(mdp.where("pull-ncoords"), f"pull-ncoords is over the limit of {MAX_ITEMS}")
    for number in range(1, count + 1):
        with mdp.findings.gathering():
            add_pull(mdp, index, system.protocol, number)
