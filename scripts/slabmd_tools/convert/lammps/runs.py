"""The commands run and minimize. Each is a stage, with a copy of all that LAMMPS knows when it begins."""

from __future__ import annotations

import copy
from dataclasses import dataclass, field

from ..outputs import Request
from ..stage import Stage, minimization
from . import fixes
from .command import Command
from .setup import Setup

# FIRE evaluates the forces once in a step, and LAMMPS's minimisers a few times in an iteration.
STEPS_PER_ITERATION = 10


@dataclass
class Run:
    setup: Setup
    command: Command
    steps: int | None  # None if the script leaves them open
    stage: Stage = field(default_factory=Stage)
    span: fixes.RampSpan = (0.0, 1.0)
    requests: list[Request] = field(default_factory=list)
    dumped: list[str] = field(default_factory=list)  # the groups whose frames are asked for
    restarts: int = 0  # how often the count of steps has been set anew by then


def copied(setup: Setup) -> Setup:
    return copy.deepcopy(setup, {id(setup.findings): setup.findings})


def read_run(setup: Setup, command: Command) -> Run:
    options = dict(command.after(1).keywords({"upto": 0, "start": 1, "stop": 1, "pre": 1, "post": 1}))
    steps = command.integer(0) - (setup.step if "upto" in options else 0)
    if steps < 0:
        raise command.error(f"upto {command.words[0]} lies before the current step, {setup.step}")
    run = Run(copied(setup), command, steps, span=(0.0, 0.0))
    if steps:
        start = options["start"].integer(0) if "start" in options else setup.step
        stop = options["stop"].integer(0) if "stop" in options else setup.step + steps
        if start > setup.step or stop < setup.step + steps:
            raise command.error("start and stop must enclose the run's steps")
        run.span = ((setup.step - start) / (stop - start), (setup.step + steps - start) / (stop - start))
    return run


def read_minimize(setup: Setup, command: Command) -> Run:
    """The fixes that integrate or couple are idle meanwhile, and the forces of the others act."""
    if min(command.numbers(4)) < 0:
        raise command.error("the tolerances and limits should be 0 or more")
    still, units = copied(setup), setup.units
    still.fixes = {name: fix for name, fix in still.fixes.items() if fix.name not in fixes.MOVERS}
    steps = min(STEPS_PER_ITERATION * command.integer(2), command.integer(3))
    stage = Stage(attributes=minimization(command.number(1) * units.energy / units.length, units.name))
    setup.findings.notice(
        command.where,
        f"minimize becomes up to {steps} steps of FIRE, which end once no force on an atom is above "
        f"{stage.attributes['force_tolerance'] * units.length / units.energy:.3g}",
    )
    return Run(still, command, steps, stage)
