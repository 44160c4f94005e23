"""Applies a script's commands to a Setup. Each is carried out, passed over or refused, never guessed at."""

from __future__ import annotations

import difflib
from collections.abc import Callable
from dataclasses import replace

from ..findings import AlreadyReportedError, Findings
from ..formula import FormulaError
from . import bonded, fixes, geometry, pairs, selections
from .data import COLUMNS, read_data
from .script import Command, Script, plain_style
from .setup import ATOMS_PER_TERM, KINDS, UNITS, Setup, Style
from .special import read_special_bonds

# fmt: off
PASSIVE_COMMANDS = {  # they concern output or speed
    "atom_modify", "balance", "comm_modify", "comm_style", "compute", "compute_modify", "dump", "dump_modify",
    "echo", "info", "label", "log", "min_modify", "min_style", "neighbor", "newton", "package", "print",
    "processors", "reset_timestep", "restart", "suffix", "thermo", "thermo_modify", "thermo_style", "timer",
    "uncompute", "undump", "write_coeff", "write_data", "write_dump", "write_restart",
    "pair_write", "bond_write", "angle_write", "dihedral_write",
}
PASSIVE_FIXES = {
    "ave/atom", "ave/chunk", "ave/correlate", "ave/correlate/long", "ave/grid", "ave/histo",
    "ave/histo/weight", "ave/time", "balance", "halt", "momentum", "print", "store/force", "store/state",
    "tune/kspace", "vector",
}
# fmt: on
PASSIVE_FORMS: dict[str, Callable[[list[str]], bool]] = {  # commands that are harmless with some words only
    "neigh_modify": lambda words: not {"exclude", "include"} & set(words),
    "fix_modify": lambda words: set(words[1::2]) <= {"energy", "virial"},
    "shell": lambda words: words[:1] == ["mkdir"],
}
PREPARE_IN_LAMMPS = "do this in LAMMPS, write_data, and convert a script that reads the result"
ADVICE = {
    **dict.fromkeys(
        ("minimize", "delete_atoms", "delete_bonds", "displace_atoms", "change_box"), PREPARE_IN_LAMMPS
    ),
    **dict.fromkeys(("create_bonds", "molecule", "read_dump"), PREPARE_IN_LAMMPS),
    "read_restart": "lmp -restart2data makes a data file of it",
}


class Interpreter:
    def __init__(self, script: Script, findings: Findings) -> None:
        self.script, self.findings = script, findings
        self.setup = Setup(findings)
        self.steps: int | None = None  # of all runs so far
        self.passed_over: dict[str, None] = {}  # an ordered set of names
        self.inert_fixes: set[str] = set()  # passed over or refused
        script.keywords = self.keywords

    def run_script(self, first_run_only: bool) -> None:
        """A system file describes one stage. What follows a run is held back until another run needs it."""
        held: list[Command] = []
        for command in self.script.commands(self.script.path):
            if command.name == "quit":
                break
            with self.findings.gathering():
                if self.is_passive(command):
                    continue
                if command.name == "run":
                    self.release(held)
                    held = []
                if self.steps is None or command.name == "run":
                    self.apply(command)
                else:
                    held.append(command)
            if first_run_only and command.name == "run":
                break
        loops = [command for command in held if command.name in ("jump", "minimize", "rerun")]
        self.release(held if loops else [])
        if held and not loops:
            self.findings.notice(
                held[0].where, "commands after the last run have no effect on it, and are left out"
            )
        if self.passed_over:
            self.findings.notice(self.script.path, f"passed over {', '.join(self.passed_over)}")

    def release(self, held: list[Command]) -> None:
        changes = [command for command in held if command.name not in ("group", "region", "lattice")]
        if self.steps and changes:
            names = ", ".join(dict.fromkeys(command.name for command in changes))
            message = (
                f"a second stage ({names} after a run) is not supported; --first-run converts the first alone"
            )
            self.findings.refuse(changes[0].where, message)
        for command in held:
            with self.findings.gathering():
                self.apply(command)

    def is_passive(self, command: Command) -> bool:
        name, words = command.name, command.words
        if name == "fix" and plain_style(command.word(2)) in PASSIVE_FIXES:
            self.inert_fixes.add(words[0])
            name = f"fix {words[2]}"
        elif name in ("unfix", "fix_modify") and command.word(0) in self.inert_fixes:
            if name == "unfix":
                self.inert_fixes.remove(words[0])
            return True
        elif name not in PASSIVE_COMMANDS and not (name in PASSIVE_FORMS and PASSIVE_FORMS[name](words)):
            return False
        self.passed_over[name] = None
        return True

    def apply(self, command: Command) -> None:
        if command.name not in HANDLERS:
            close = difflib.get_close_matches(command.name, [*HANDLERS, *PASSIVE_COMMANDS], 1, 0.85)
            advice = ADVICE.get(command.name) or "".join(f"did you mean {name}?" for name in close)
            raise replace(command, name="the command").unsupported(repr(command.name[:40]), advice)
        if command.unresolved and command.name not in ("group", "region"):
            raise command.error(command.unresolved)
        HANDLERS[command.name](self, command)

    def keywords(self) -> dict[str, float]:
        """What formulas may use, under LAMMPS's names."""
        known = {"dt": self.setup.time_step, "step": float(self.steps or 0)}
        if cell := self.setup.maybe_cell:
            known.update(atoms=len(cell.atoms), vol=cell.edges.prod())
            for i, axis in enumerate("xyz"):
                known.update({f"l{axis}": cell.edges[i], f"{axis}lo": cell.low[i], f"{axis}hi": cell.high[i]})
        return known

    def units(self, command: Command) -> None:
        if command.word(0) not in UNITS:
            raise command.unsupported(command.words[0], f"only {', '.join(UNITS)} are")
        self.setup.units = UNITS[command.words[0]]
        self.setup.time_step = self.setup.units.default_step

    def atom_style(self, command: Command) -> None:
        self.setup.atom_style = plain_style(command.word(0))
        if self.setup.atom_style not in COLUMNS:
            raise command.unsupported(" ".join(command.words), f"only {', '.join(COLUMNS)} are")

    def read_data(self, command: Command) -> None:
        setup = self.setup
        if setup.maybe_cell:
            raise command.unsupported("into an existing box", PREPARE_IN_LAMMPS)
        options: dict[str, Command] = {}
        known = {
            **geometry.ROOM_KEYWORDS,
            **{f"extra/{kind}/types": 1 for kind in KINDS},
            "nocoeff": 0,
            "group": 1,
        }
        with self.findings.gathering():
            options.update(command.after(1).keywords(known))
        extra = {
            key.split("/")[1]: value.integer(0) for key, value in options.items() if key.endswith("/types")
        }
        setup.maybe_cell, coefficients = read_data(
            self.script.find(command), setup.atom_style, extra, self.findings
        )
        if "group" in options:
            setup.groups[options["group"].words[0]] = setup.group("all", command)
        for kind, line in [] if "nocoeff" in options else coefficients:
            self.add_coefficients(kind, line)

    def style(self, command: Command) -> None:
        kind, name = command.name.split("_")[0], plain_style(command.word(0))
        old = self.setup.styles.pop(kind, None)
        if name == "none":
            return
        style = self.setup.styles[kind] = Style(name, command.after(1))
        if old and old.name == name != "hybrid" and kind == "pair":
            style.coefficients, style.modifiers = old.coefficients, old.modifiers
            style.cutoffs_from = len(old.coefficients)
        known = {"pair": pairs.PAIR_STYLES, "kspace": pairs.KSPACE_STYLES, **bonded.STYLES}[kind]
        parts = command.words[1:] if name == "hybrid" and kind in bonded.STYLES else [name]
        if not all(plain_style(part) in known for part in parts):
            raise command.unsupported(
                " ".join(command.words) if "hybrid" in name else name, f"only {', '.join(known)} are"
            )

    def current_style(self, kind: str, command: Command) -> Style:
        if kind not in self.setup.styles:
            if self.findings.problems:
                raise AlreadyReportedError
            raise command.error(f"{kind}_style must come first")
        return self.setup.styles[kind]

    def add_coefficients(self, kind: str, line: Command) -> None:
        self.current_style(kind, line).coefficients.append(line)

    def modify(self, command: Command) -> None:
        kind = command.name.split("_")[0]
        options = dict(command.keywords(pairs.PAIR_KEYWORDS if kind == "pair" else pairs.KSPACE_KEYWORDS))
        if "compute" in options and not options["compute"].flag():
            raise command.unsupported("compute no")
        self.current_style(kind, command).modifiers.update(options)

    def special_bonds(self, command: Command) -> None:
        read_special_bonds(command)
        self.setup.special_bonds = command

    def labelmap(self, command: Command) -> None:
        if command.word(0) not in KINDS:
            raise command.unsupported(command.words[0])
        for start in range(1, len(command.words), 2):
            self.setup.cell(command).set_label(command.words[0], command.after(start))

    def fix(self, command: Command) -> None:
        identifier, group, style, *arguments = command.words
        fix = Command(f"fix {plain_style(style)}", [group, *arguments], command.where)
        self.inert_fixes.add(identifier)
        if fix.name not in fixes.SUPPORTED:
            raise fix.unsupported()
        self.inert_fixes.remove(identifier)
        for i, word in enumerate(fix.words):
            if i and word.startswith("v_"):
                try:
                    fix.words[i] = repr(self.script.evaluate(word))
                except FormulaError as error:
                    raise fix.unsupported(f"with the changing value {word}", str(error)) from None
        self.setup.fixes[identifier] = fix

    def unfix(self, command: Command) -> None:
        if not self.setup.fixes.pop(command.words[0], None) and command.words[0] not in self.inert_fixes:
            raise command.error(f"unknown fix {command.words[0]}")

    def run(self, command: Command) -> None:
        before = self.steps or 0
        self.steps = before
        options = dict(command.after(1).keywords({"upto": 0, "start": 1, "stop": 1, "pre": 1, "post": 1}))
        self.steps = max(before, command.integer(0)) if "upto" in options else before + command.integer(0)


Handler = Callable[[Interpreter, Command], None]


def on_setup(action: Callable[[Setup, Command], None]) -> Handler:
    return lambda interpreter, command: action(interpreter.setup, command)


def storing(attribute: str, value: Callable[[Command], object]) -> Handler:
    return lambda interpreter, command: setattr(interpreter.setup, attribute, value(command))


def only(accepted: str, advice: str) -> Handler:
    def check(_: Interpreter, command: Command) -> None:
        if " ".join(map(plain_style, command.words)).replace("pp", "p") != accepted:
            raise command.unsupported(" ".join(command.words), advice)

    return check


def coefficients(interpreter: Interpreter, command: Command) -> None:
    interpreter.add_coefficients(command.name.split("_")[0], command)


def region(setup: Setup, command: Command) -> None:
    setup.regions[command.word(0)] = command, setup.lattice


HANDLERS: dict[str, Handler] = {
    "clear": lambda interpreter, _: setattr(interpreter, "setup", Setup(interpreter.findings)),
    "units": Interpreter.units,
    "atom_style": Interpreter.atom_style,
    "dimension": only("3", "slabmd is three-dimensional"),
    "boundary": only("p p p", "the box must be periodic along all axes"),
    "run_style": only("verlet", "slabmd integrates by velocity Verlet"),
    "neigh_modify": only("", "all atoms interact"),
    "box": only("tilt large", "the box must be orthorhombic"),
    "read_data": Interpreter.read_data,
    "lattice": storing("lattice", lambda command: command),
    "region": on_setup(region),
    "create_box": on_setup(geometry.create_box),
    "create_atoms": on_setup(geometry.create_atoms),
    "replicate": on_setup(geometry.replicate),
    "mass": on_setup(lambda setup, command: setup.cell(command).set_mass(command)),
    "labelmap": Interpreter.labelmap,
    "group": on_setup(selections.group),
    "set": on_setup(selections.set_properties),
    "velocity": on_setup(selections.set_velocity),
    **{f"{kind}_style": Interpreter.style for kind in ("pair", "kspace", *ATOMS_PER_TERM)},
    **{f"{kind}_coeff": coefficients for kind in ("pair", *ATOMS_PER_TERM)},
    "pair_modify": Interpreter.modify,
    "kspace_modify": Interpreter.modify,
    "special_bonds": Interpreter.special_bonds,
    "dielectric": storing("dielectric", lambda command: command.positive(0)),
    "timestep": storing("time_step", lambda command: command.positive(0)),
    "fix": Interpreter.fix,
    "unfix": Interpreter.unfix,
    "run": Interpreter.run,
}
