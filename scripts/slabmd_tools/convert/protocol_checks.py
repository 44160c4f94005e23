"""What slabmd asks of groups, their items and open boxes, whatever the input's format."""

from __future__ import annotations

from collections import Counter

import numpy as np

from slabmd_tools.box import Box

from .findings import Findings
from .limits import LARGEST_NUMBER, MAX_GROUPS_ACTED_ON, MAX_ITEMS, MAX_SLAB, MAX_TYPES, SMALLEST_NUMBER
from .protocol import Item, Protocol
from .system import Floats, Mask, System

POSITIVE = ("sigma", "alpha", "cutoff", "linear_below", "coupling_time", "period", "length", "duration")
NOT_NEGATIVE = ("temperature", "k", "epsilon")
EXCLUSIVE = {"thermostats": "two thermostats on one atom", "drift_removal": "removing an atom's drift twice"}
TILTS_ALONG = {"x": [0, 1], "y": [0, 2], "z": [1, 2]}


def padded_lengths(lengths: Floats, protocol: Protocol, cutoff: float) -> Floats:
    """With the least room that slabmd adds beyond open faces."""
    room = np.maximum(2 * cutoff, ((protocol.slab or 1) - 1) * lengths)
    return np.asarray(lengths + protocol.axes_in("boundary") * room)


def padded_box(system: System, cutoff: float) -> Box:
    return Box(padded_lengths(system.edges, system.protocol, cutoff), system.tilt)


def check_values(item: Item, findings: Findings) -> None:
    for key, value in item.values.items():
        if isinstance(value, str):
            continue
        least = SMALLEST_NUMBER if key in POSITIVE else 0 if key in NOT_NEGATIVE else -LARGEST_NUMBER
        numbers = np.asarray(value, dtype=np.float64)
        if (wrong := numbers[~((numbers >= least) & (numbers <= LARGEST_NUMBER))]).size:
            message = (
                f"the {key} is {wrong[0]:.8g} in slabmd's units, which take {least:g} to {LARGEST_NUMBER:g}"
            )
            findings.refuse(item.where, message)
        if key == "schedule" and len(numbers) > MAX_TYPES:
            findings.refuse(item.where, f"a schedule has over the limit of {MAX_TYPES} points")


def check_counts(protocol: Protocol, findings: Findings) -> None:
    for section, count in Counter(item.section for item in protocol.items).items():
        if count > MAX_ITEMS:
            where = protocol.of(section)[MAX_ITEMS].where
            findings.refuse(where, f"this makes {count} members of /{section}; the limit is {MAX_ITEMS}")
    acted_on = {item.values.get(key) for item in protocol.items for key in ("group", "reference")} - {None}
    if len(acted_on) > MAX_GROUPS_ACTED_ON:
        findings.refuse(
            protocol.items[-1].where, f"a run acts on over the limit of {MAX_GROUPS_ACTED_ON} groups"
        )


def held_velocities(system: System) -> tuple[Mask, Floats]:
    """By atom and axis: whether it is held, and its velocity there, which is infinite where it is kept."""
    held, velocity = np.zeros(system.position.shape, dtype=bool), np.zeros_like(system.position)
    holds = sorted(system.protocol.of("holds"), key=lambda h: ("keeps_velocity" not in h.values, h.name))
    for hold in holds:
        chosen = np.outer(system.protocol.members(hold, len(held)), hold.axes)
        own = np.inf if "keeps_velocity" in hold.values else hold.values.get("velocity", 0)
        held, velocity = held | chosen, np.where(chosen, own, velocity)
    return held[:, : system.dimensions], velocity[:, : system.dimensions]


def check_held_constraints(system: System, findings: Findings) -> None:
    pairs, (held, velocity) = system.topology.atoms_of("constraint", 2), held_velocities(system)
    wholly = np.asarray(held.all(axis=1))
    at_ease = np.asarray(~held.any(axis=1) | (wholly & ~velocity.any(axis=1)))
    alike = wholly[pairs].all(axis=1) & (velocity[pairs[:, 0]] == velocity[pairs[:, 1]]).all(axis=1)
    if len(wrong := pairs[~at_ease[pairs].all(axis=1) & ~alike]):
        protocol = system.protocol
        findings.refuse(
            next(h.where for h in protocol.of("holds") if protocol.members(h, len(held))[wrong[0]].any()),
            f"atoms {wrong[0, 0]} and {wrong[0, 1]}, counted from 0, are constrained to each other, so each "
            "must be free or at rest along all axes, or both must be moved alike along all axes",
        )


def check_members(system: System, findings: Findings) -> None:
    protocol, has_mass = system.protocol, system.mass > 0
    for section, fault in EXCLUSIVE.items():
        taken = np.zeros(system.position.shape, dtype=bool)
        for item in protocol.of(section):
            axes = item.axes | (section == "thermostats")
            own = np.outer(protocol.members(item, len(taken)) & has_mass, axes)
            if (own & taken).any():
                findings.refuse(item.where, f"{fault} is not supported")
            taken |= own
    for pull in protocol.of("pulls"):
        ends = [protocol.members(pull, len(has_mass), key) for key in ("group", "reference")]
        if not all(has_mass[end].any() for end in ends):
            findings.refuse(pull.where, "a pulled group has no atom with a mass, and so no centre")
        elif "reference" in pull.values and np.array_equal(ends[0], ends[1]):
            findings.refuse(pull.where, "a group cannot be pulled from itself")
    if protocol.of("holds") and "constraint" in system.topology.batches:
        check_held_constraints(system, findings)


def check_box(system: System, cutoff: float, findings: Findings) -> None:
    protocol, settings = system.protocol, system.settings
    scaled = np.broadcast_to(settings.get("compressibility", 1), 3) * ("barostat" in settings) > 0
    for item in protocol.of("boundary") + protocol.of("deform"):
        axis, is_open = "xyz".index(item.name), item.section == "boundary"
        if scaled[axis]:
            how = "open" if is_open else "strained"
            findings.refuse(item.where, f"the barostat would scale {item.name}, which is {how}")
        if not is_open:
            continue
        if system.tilt[TILTS_ALONG[item.name]].any():
            findings.refuse(
                item.where, f"a box that is tilted along its open axis {item.name} is not supported"
            )
        if system.coulomb.get("method") == "pme" and (item.name != "z" or item.values.get("follows")):
            findings.refuse(item.where, "under PME only z can be open, and its faces must be fixed")
        low, high = item.values["faces"]
        beyond = np.maximum(low - system.position[:, axis], system.position[:, axis] - high)
        if beyond.max() > cutoff / 2 and not item.values.get("follows"):
            findings.refuse(item.where, f"atom {beyond.argmax()}, counted from 0, is outside the open box")


def check_protocol(system: System, cutoff: float, where: object, findings: Findings) -> None:
    protocol, problems = system.protocol, len(findings.problems)
    check_counts(protocol, findings)
    if len(findings.problems) > problems:
        return
    for item in protocol.items:
        check_values(item, findings)
    if protocol.slab and not 1 <= protocol.slab <= MAX_SLAB:
        findings.refuse(
            where, f"the slab's box would be {protocol.slab:g} times as long; 1 to {MAX_SLAB} fit"
        )
    if protocol.slab and system.tilt[TILTS_ALONG["z"]].any():
        findings.refuse(where, "the slab correction needs z at right angles to x and y")
    if protocol.items:
        check_members(system, findings)
        check_box(system, cutoff, findings)
