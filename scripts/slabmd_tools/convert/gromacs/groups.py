"""What an .mdp does to groups of atoms, once the topology has told which they are."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ..limits import MAX_STEPS
from ..protocol import VOLT, Group, letters
from ..system import System
from .index import Index
from .mdp import Mdp
from .pulls import add_pulls
from .thermostats import Coupling

Step = Callable[[Mdp, Index, System], None]


def add_frozen_groups(mdp: Mdp, index: Index, system: System) -> None:
    groups = index.named_in(mdp, "freezegrps")
    if not groups:
        return
    for group, axes in zip(groups, mdp.switches("freezedim", 3 * len(groups)).reshape(-1, 3), strict=True):
        system.protocol.add("holds", group.name, mdp.where("freezegrps"), group, axes=letters(axes))
    if "barostat" in system.settings:
        mdp.notice("freezegrps", "follow the barostat's box here, while GROMACS leaves them in place")


def add_field(mdp: Mdp, _: Index, system: System) -> None:
    """Each key has the amplitude, and then the frequency, time and width of a pulse."""
    field = np.zeros(3)
    for axis, key in enumerate(f"electric-field-{axis}" for axis in "xyz"):
        field[axis], frequency, _peak, width = [*mdp.numbers(key), 0, 0, 0][:4]
        if field[axis] and (frequency or width):
            mdp.refuse(key, "is not supported (a field that changes in time)")
    if field.any():
        where = mdp.where(f"electric-field-{letters(field)[0]}")
        system.protocol.add("constant_forces", "field", where, electric_field=VOLT * field)


def add_accelerations(mdp: Mdp, index: Index, system: System) -> None:
    if any(mdp.numbers("accelerate")):
        groups = index.named_in(mdp, "acc-grps")
        for group, push in zip(groups, mdp.vector("accelerate", 3 * len(groups)).reshape(-1, 3), strict=True):
            if push.any():
                system.protocol.add(
                    "constant_forces", group.name, mdp.where("accelerate"), group, acceleration=push
                )


def add_deformation(mdp: Mdp, _: Index, system: System) -> None:
    if not any(mdp.numbers("deform")):
        return
    speeds, steps = mdp.vector("deform", 6), system.settings["steps"]
    if speeds[3:].any() or (speeds[:3] * system.protocol.axes_in("boundary")).any():
        mdp.refuse("deform", "is not supported unless its last three are 0, and that of an open axis")
    duration = {"duration": steps * system.settings["dt"]} if 0 < steps < MAX_STEPS else {}
    for axis in np.flatnonzero(speeds[:3]):
        system.protocol.add("deform", "xyz"[axis], mdp.where("deform"), speed=speeds[axis], **duration)


def add_thermostats(mdp: Mdp, index: Index, system: System, coupling: Coupling) -> None:
    where = mdp.where("tc-grps")
    if len(coupling.baths) == 1:
        system.protocol.add("thermostats", "System", where, **coupling.baths[0])
    elif coupling.baths:
        for group, bath in zip(index.named_in(mdp, "tc-grps"), coupling.baths, strict=True):
            if bath:
                system.protocol.add("thermostats", group.name, where, group, **bath)


def add_drift_removal(mdp: Mdp, index: Index, system: System) -> None:
    """Between walls GROMACS leaves z alone."""
    if system.settings["remove_drift"]:
        protocol = system.protocol
        groups = index.named_in(mdp, "comm-grps") or [Group("System", np.ones(len(system.mass), dtype=bool))]
        axes = letters(~protocol.axes_in("boundary"))
        parts = [(group, axes) for group in groups]
        system.settings["remove_drift"] = int(protocol.remove_drift(parts, mdp.where("comm-grps"), axes))


def choose_written_atoms(mdp: Mdp, index: Index, system: System) -> None:
    """slabmd writes one series of frames, which has all atoms if any of GROMACS's would."""
    names = mdp.values["compressed-x-grps"].split()
    has_whole_frames = any(mdp.integer(key, -1) > 0 for key in ("nstxout", "nstvout", "nstfout"))
    if not names or has_whole_frames or mdp.integer("nstxout-compressed", -1) <= 0:
        return
    if all(name in index for name in names):
        system.protocol.write_only(index.named_in(mdp, "compressed-x-grps"))
    else:
        mdp.notice("compressed-x-grps", "names a group that is not known, so frames will have all atoms")


def act_on_groups(mdp: Mdp, index: Index, system: System, coupling: Coupling) -> None:
    """A minimiser has no use for what concerns time or velocities."""
    steps: list[Step] = [add_frozen_groups, add_field, add_pulls]
    if not system.stage.minimizes:
        steps += [add_accelerations, add_deformation, add_drift_removal, choose_written_atoms]
    for step in steps:
        with mdp.findings.gathering():
            step(mdp, index, system)
    with mdp.findings.gathering():
        add_thermostats(mdp, index, system, coupling)
