"""The commands and fixes that concern only output or speed, and so change no motion."""

from __future__ import annotations

from itertools import pairwise

from .command import Command

# fmt: off
COMMANDS = {
    "atom_modify", "balance", "comm_modify", "comm_style", "dump", "dump_modify", "echo", "group2ndx", "info",
    "label", "log", "min_modify", "min_style", "neigh_modify", "neighbor", "newton", "package", "print",
    "processors", "region2vmd", "restart", "suffix", "thermo", "thermo_modify", "thermo_style", "timer",
    "undump", "write_coeff", "write_data", "write_dump", "write_molecule", "write_restart", "pair_write",
    "bond_write", "angle_write", "dihedral_write",
}
FIXES = {
    f"fix {style}" for style in (
        "ave/atom", "ave/chunk", "ave/correlate", "ave/correlate/long", "ave/grid", "ave/histo",
        "ave/histo/weight", "ave/moments", "ave/spatial", "ave/spatial/sphere", "ave/time", "balance",
        "numdiff", "numdiff/virial", "pair", "phonon", "print", "saed/vtk", "store/force",
        "store/state", "tune/kspace", "vector",
    )
}
# fmt: on
STOPPING = "slabmd takes all its steps, unless it is given --max-time"
# The keywords by which one of these commands does matter: the values that are still harmless, and advice.
EXCEPTIONS = {
    ("neigh_modify", "exclude"): (["none"], "all atoms interact"),
    ("neigh_modify", "include"): (["all"], "all atoms interact"),
    ("neigh_modify", "once"): (["no"], "slabmd always keeps its lists up to date"),
    ("comm_modify", "group"): (["all"], "all atoms interact across the boundary"),
    ("timer", "timeout"): (["off", "unlimited", "-1"], STOPPING),
}


def is_harmless(command: Command) -> bool:
    return command.name in COMMANDS or (command.name, command.words[:1]) == ("shell", ["mkdir"])


def check_keywords(command: Command) -> None:
    for key, value in pairwise(command.words):
        harmless, advice = EXCEPTIONS.get((command.name, key), ([value], ""))
        if value not in harmless:
            raise command.unsupported(f"{key} {value}", advice)
