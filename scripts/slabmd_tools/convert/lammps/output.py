"""The commands and fixes that ask for frames, energies and restart files."""

from __future__ import annotations

from itertools import pairwise

from ..limits import MAX_STEPS
from ..outputs import Request
from ..text import NUMBER
from .command import Command
from .setup import Setup

# For each command and fix: the kind of output, and which of its words is the interval.
PERIODIC = {
    "dump": ("trajectory", 3),
    "thermo": ("log", 0),
    "restart": ("checkpoint", 0),
    "fix print": ("log", 1),
    "fix ave/time": ("log", 3),
}
ONCE = {"write_dump": "trajectory", "write_data": "checkpoint", "write_restart": "checkpoint"}
COLUMNS = {"velocity": {"vx", "vy", "vz", "velocity"}, "force": {"fx", "fy", "fz", "force"}}
IRREGULAR_COUNT = 100  # outputs in a run, in place of those at steps that a variable chooses


def note_output(setup: Setup, command: Command) -> None:
    """Keeps the commands that are in force. A later one replaces that of the same name or dump."""
    if command.name in ("thermo", "restart"):
        setup.outputs[command.name] = command
    elif command.name == "dump":
        setup.outputs[f"dump {command.word(0)}"] = command
    elif command.name == "undump":
        if not setup.outputs.pop(f"dump {command.word(0)}", None):
            raise command.error(f"unknown dump {command.words[0]}")
    elif command.name == "dump_modify" and (dump := setup.outputs.get(f"dump {command.word(0)}")):
        for key, value in pairwise(command.words[1:]):
            if key == "every/time" and NUMBER.fullmatch(value):
                key, value = "every", f"{max(1, float(value) / setup.time_step):.0f}"
            if key in ("every", "every/time"):
                words = [*dump.words[:3], value, *dump.words[4:]]
                setup.outputs[f"dump {command.words[0]}"] = Command("dump", words, command.where)


def quantities(command: Command) -> set[str]:
    is_dump = command.name.endswith("dump")
    return {name for name, words in COLUMNS.items() if is_dump and words.intersection(command.words)}


def periodic_requests(setup: Setup, steps: int) -> list[Request]:
    """What a run of this many steps is to write."""
    requests = []
    for command in (*setup.outputs.values(), *setup.fixes.values()):
        if command.name not in PERIODIC:
            continue
        kind, index = PERIODIC[command.name]
        word = command.word(index)
        if word.startswith(("v_", "$")):
            interval = max(1, steps // IRREGULAR_COUNT)
            message = f"{command.name} at the steps of {word[:40]} becomes output every {interval} steps"
            setup.findings.notice(command.where, message)
        else:
            interval = int(min(command.number(index), MAX_STEPS))
        requests.append(Request(kind, interval, quantities(command)))
    return requests


def dumped(setup: Setup) -> list[str]:
    """The group of each dump."""
    return [command.word(1) for command in setup.outputs.values() if command.name == "dump"]


def final_request(command: Command, last_step: int) -> Request:
    """A command that saves what a run has made asks for that run's last step."""
    return Request(ONCE[command.name], max(last_step, 1), quantities(command))
