"""fix deform. Each run strains the box that it begins with, unless `run start stop` spreads the strain."""

from __future__ import annotations

from typing import Any

from ..protocol import Protocol
from .command import Command
from .fixes import by_identifier
from .geometry import choice
from .runs import Run

ARGUMENTS = {"final": 2, "delta": 2, "scale": 1, "vel": 1, "erate": 1, "trate": 1, "volume": 0}
KEYWORDS = {"remap": 1, "flip": 1, "units": 1}


def split(fix: Command) -> tuple[dict[str, Command], dict[str, Command]]:
    """Each axis's style and its arguments, and then the keywords."""
    styles, rest = {}, fix.after(2)
    while rest.words and rest.words[0] not in KEYWORDS:
        if rest.words[0] not in ("x", "y", "z"):
            raise fix.unsupported(f"with {rest.words[0][:40]!r}", "slabmd strains only x, y and z")
        if rest.word(1) not in ARGUMENTS:
            raise fix.unsupported(f"with {rest.words[1][:40]!r}")
        styles[rest.words[0]], rest = rest.after(1), rest.after(2 + ARGUMENTS[rest.words[1]])
    return styles, dict(rest.keywords(KEYWORDS))


def strain(run: Run, style: Command, length_unit: float) -> dict[str, Any]:
    name, units = style.words[0], run.setup.units
    duration = (run.steps or 0) * run.setup.time_step * units.time
    whole = duration / (run.span[1] - run.span[0])  # the time from start to stop
    before, limit = whole * run.span[0], {"duration": duration} if duration else {}
    if name == "volume":
        return {"keeps_volume": 1}
    if name == "vel":
        return {"speed": style.number(1) * length_unit / units.time} | limit
    if name == "trate":
        return {"true_rate": style.number(1) / units.time} | limit
    if name != "erate" and not duration:
        raise style.unsupported(f"{name} without a run")
    if name == "final":
        return {"length": (style.number(2) - style.number(1)) * length_unit, "duration": whole - before}
    if name == "delta":
        return {"speed": (style.number(2) - style.number(1)) * length_unit / whole} | limit
    rate = style.number(1) / units.time if name == "erate" else (style.positive(1) - 1) / whole
    if 1 + rate * (before + duration) <= 0:
        raise style.error("the box would shrink to nothing")
    return {"rate": rate / (1 + rate * before)} | limit


def add_deformation(run: Run, protocol: Protocol) -> None:
    setup = run.setup
    for count, (identifier, fix) in enumerate(by_identifier(setup, ("fix deform",))):
        styles, options = split(fix)
        if count:
            raise fix.error("LAMMPS allows only one")
        if choice(options, "remap", "x", "v", "none") != "x" or not setup.group(fix.words[0], fix).all():
            raise fix.unsupported("unless all atoms follow the box", "that is the group all, and remap x")
        in_box_units = choice(options, "units", "lattice", "box") == "box"
        for name, style in styles.items():
            axis = "xyz".index(name)
            if axis >= setup.dimension or setup.boundary[axis] != "p":
                raise fix.unsupported(f"along {name}, which is open or flat,", "move a group instead")
            unit = setup.units.length * (1 if in_box_units else setup.scene_of(identifier).spacing[axis])
            if run.steps != 0 and fix.integer(1):
                protocol.add("deform", name, fix.where, **strain(run, style, unit))
