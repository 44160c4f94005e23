"""Follows a script from run to run. Each command is carried out, known to be harmless, or refused.

Every run and minimize is a stage. Commands after one count only if another follows.
"""

from __future__ import annotations

import difflib
from dataclasses import dataclass, field, replace

import numpy as np

from slabmd_tools.launch import UserError

from ..findings import Findings
from ..formula import FormulaError
from ..limits import MAX_STAGES, check_atom_count
from ..stage import replacing
from . import builders, faces, fixes, geometry, harmless, holds, output, styles
from .command import PREPARE_IN_LAMMPS, Command
from .data import read_data
from .handlers import HANDLERS, Handler, named_by_style
from .runs import Run, read_minimize, read_run
from .script import Script
from .setup import KINDS, Setup

# fmt: off
# These change no motion by themselves. What a fix takes from them is looked at when a run begins.
DEFINITIONS = {
    "group", "region", "lattice", "compute", "uncompute", "compute_modify", "fix_modify", "reset_timestep",
}
# These need the positions, which are known only until the first step.
PLACERS = {*builders.COMMANDS, "clear", "read_data", "create_box", "create_atoms", "replicate"}
# fmt: on
STAGES = {"run": read_run, "minimize": read_minimize}
BOX_MOVERS = (*fixes.BAROSTATS, "fix deform")
# A variable without a value matters in these only if the result is used.
LENIENT = {"group", "region", "fix", "fix_modify", "compute", "uncompute", "compute_modify"}
ADVICE = {
    "read_dump": PREPARE_IN_LAMMPS,
    "read_restart": "lmp -restart2data makes a data file of it",
}


@dataclass
class Sequel:
    """What has happened since the last run."""

    changes: list[Command] = field(default_factory=list)
    problems: set[int] = field(default_factory=set)  # places in the lists of Findings
    notices: set[int] = field(default_factory=set)


class Interpreter:
    def __init__(self, script: Script, findings: Findings) -> None:
        self.script, self.findings = script, findings
        self.setup = Setup(findings)
        self.runs: list[Run] = []
        self.sequel = Sequel()
        self.step, self.restarts = 0, 0  # slabmd's step, and how often it has been set anew
        self.is_step_reset = False
        self.passed_over: dict[str, None] = {}  # an ordered set of names
        self.handlers: dict[str, Handler] = {
            **HANDLERS,
            "read_data": self.read_data,
            "pair_coeff": self.pair_coeff,
            "molecule": self.molecule,
            "clear": self.clear,
        }
        script.variables.keywords = self.keywords

    def run_script(self, first_run_only: bool, end: Command) -> list[Run]:
        for command in self.script.commands(self.script.path):
            if command.name == "quit":
                break
            with self.findings.gathering():
                if command.name in STAGES:
                    self.run(command)
                elif harmless.is_harmless(command):
                    self.pass_over(command)
                elif command.name not in (*self.handlers, "read_dump", "next", "shell"):  # it may take steps
                    raise self.unknown(command)
                elif self.runs:
                    self.apply_after_run(command)
                else:
                    self.apply(command)
            if first_run_only and command.name == "run":
                break
        self.finish(end)
        return self.runs

    def finish(self, end: Command) -> None:
        findings, sequel = self.findings, self.sequel
        findings.problems[:] = [line for i, line in enumerate(findings.problems) if i not in sequel.problems]
        findings.notices[:] = [line for i, line in enumerate(findings.notices) if i not in sequel.notices]
        if sequel.changes:
            findings.notice(
                sequel.changes[0].where, "commands after the last run have no effect on it, and are left out"
            )
        if not self.runs:
            integrates = bool(fixes.of_kind(self.setup, fixes.INTEGRATORS))
            self.runs.append(Run(self.setup, end, None if integrates else 0))
            with findings.gathering():
                self.read_late_inputs()
                self.runs[0].requests = output.periodic_requests(self.setup, 0)
                self.runs[0].dumped = output.dumped(self.setup)
            if integrates:
                findings.notice(
                    end.where, "the script has no run; slabmd --steps says how many steps to take"
                )
        if not any(run.stage.minimizes or fixes.of_kind(run.setup, fixes.INTEGRATORS) for run in self.runs):
            findings.notice(end.where, "the script has no integrator, so the file asks for 0 steps")
        if self.passed_over:
            findings.notice(end.where, f"passed over {', '.join(self.passed_over)}")
        for name in sorted(self.script.variables.unused):
            findings.notice("--var", f"nothing that was converted uses the variable {name}")

    def pass_over(self, command: Command) -> None:
        harmless.check_keywords(command)
        output.note_output(self.setup, command)
        if command.name in output.ONCE and self.setup.has_moved:
            self.runs[-1].requests.append(output.final_request(command, self.step))
            self.runs[-1].dumped += command.words[:1] if command.name == "write_dump" else []
        elif command.name not in (*output.PERIODIC, "undump"):
            self.passed_over[command.name] = None
        if command.name == "dump_modify" and "element" in command.words:
            self.setup.dump_elements = command.words[command.words.index("element") + 1 :]

    def unknown(self, command: Command) -> Exception:
        if command.unresolved and "$" in command.name:
            return command.error(command.unresolved)
        names = [*self.handlers, *harmless.COMMANDS, *STAGES]
        close = difflib.get_close_matches(command.name[:40].lower(), names, 1, 0.85)
        advice = ADVICE.get(command.name) or "".join(f"did you mean {name}?" for name in close)
        return replace(command, name="the command").unsupported(repr(command.name[:40]), advice)

    def apply(self, command: Command) -> None:
        if command.name not in self.handlers:
            raise self.unknown(command)
        if command.unresolved and command.name not in LENIENT:
            raise command.error(command.unresolved)
        if command.name == "change_box" and command.words[1:2] == ["boundary"] and len(command.words) == 5:
            faces.change_boundary(self.setup, command)
            return
        if command.name in PLACERS and self.setup.has_moved:
            raise command.unsupported("after a run", f"the atoms have moved; {PREPARE_IN_LAMMPS}")
        self.handlers[command.name](self.setup, command)
        self.is_step_reset |= command.name == "reset_timestep"
        if command.name == "compute":
            self.passed_over["compute"] = None
        elif command.name == "fix" and not self.changes_motion(command):
            self.passed_over[named_by_style(command).name] = None

    def changes_motion(self, command: Command) -> bool:
        if command.name not in ("fix", "unfix"):
            return command.name not in DEFINITIONS
        old = self.setup.fixes.get(command.word(0))
        touched = [old, named_by_style(command) if command.name == "fix" else None]
        return any(fix and fix.name not in harmless.FIXES for fix in touched)

    def apply_after_run(self, command: Command) -> None:
        findings = self.findings
        if self.changes_motion(command):
            self.sequel.changes.append(command)
        problems, notices = len(findings.problems), len(findings.notices)
        with findings.gathering():
            self.apply(command)
        self.sequel.problems.update(range(problems, len(findings.problems)))
        self.sequel.notices.update(range(notices, len(findings.notices)))

    def read_late_inputs(self, idle: tuple[str, ...] = ()) -> None:
        """What the fixes take from variables and groups, which LAMMPS reads only during a run."""
        setup = self.setup
        values: dict[str, float] = {}
        for fix in fixes.of_kind(setup, fixes.SUPPORTED):
            if fix.name in (*fixes.SOLVERS, *idle):
                continue
            setup.group(fix.words[0], fix)
            for word in fix.words[1:]:
                try:
                    if word.startswith("v_"):
                        values[word] = self.script.variables.steady_value(word)
                except FormulaError as error:
                    raise fix.unsupported(f"with the changing value {word}", str(error)) from None
        setup.run_values = values

    def run(self, command: Command) -> None:
        setup, changes = self.setup, self.sequel.changes
        self.sequel = Sequel()
        if command.unresolved:
            raise command.error(command.unresolved)
        if self.runs and not setup.has_moved and self.atoms_differ(changes):
            self.findings.notice(self.runs[0].command.where, "a run of no steps on other atoms is left out")
            self.runs.clear()
        if len(self.runs) == MAX_STAGES:
            raise UserError(f"{command.where}: {command.name}: over the limit of {MAX_STAGES} stages")
        if setup.maybe_cell:  # each stage keeps a copy of the atoms, which takes a quarter of what they need
            check_atom_count(setup.maybe_cell.count * (1 + len(self.runs) / 4), command.where)
        with self.findings.gathering():
            self.read_late_inputs(idle=fixes.MOVERS if command.name == "minimize" else ())
        if setup.maybe_cell and not setup.has_moved:
            setup.maybe_cell.shrink()
        run = STAGES[command.name](setup, command)
        self.hand_on_velocities(run)
        self.count_steps(run)
        self.runs.append(run)
        if run.steps and setup.maybe_cell:
            with self.findings.gathering():
                setup.at_rest = (holds.resting if run.stage.minimizes else holds.resting_after_run)(
                    setup, command
                )
        setup.has_run = True
        setup.has_moved |= bool(run.steps)
        setup.box_has_moved |= bool(run.steps and fixes.of_kind(run.setup, BOX_MOVERS))
        if setup.maybe_cell:
            setup.maybe_cell.wrap()  # as every run does
        if run.stage.minimizes:
            return
        run.requests, run.dumped = output.periodic_requests(setup, run.steps or 0), output.dumped(setup)
        if run.steps and not fixes.of_kind(setup, fixes.INTEGRATORS) and not self.findings.problems:
            raise command.unsupported(
                "without an integrator",
                "LAMMPS leaves the atoms where they are until fix nve or nvt is given",
            )

    def atoms_differ(self, changes: list[Command]) -> bool:
        """From those of the last run, which took no step."""
        moves = (
            change.name == "set" and builders.SET_KEYWORDS.keys() & set(change.words) for change in changes
        )
        return any(change.name in PLACERS for change in changes) or any(moves)

    def hand_on_velocities(self, run: Run) -> None:
        setup, changes = self.setup, run.stage.velocity_changes
        if self.runs and not self.runs[-1].setup.has_moved and setup.maybe_cell:
            before, now = (
                self.runs[-1].setup.cell(run.command).atoms.velocity,
                setup.maybe_cell.atoms.velocity,
            )
            if not np.array_equal(before, now):
                changes.append(replacing(now * (setup.units.length / setup.units.time)))
        changes += setup.velocity_changes
        setup.velocity_changes, run.setup.velocity_changes = [], []

    def count_steps(self, run: Run) -> None:
        """slabmd starts at 0 whatever the script says, and counts no step for a minimisation."""
        if self.is_step_reset and self.step:
            self.step = run.stage.attributes["first_step"] = self.setup.step
            self.restarts += 1
        self.is_step_reset = False
        steps = 0 if run.stage.minimizes else run.steps or 0
        self.step += steps
        self.setup.step += steps
        run.restarts = self.restarts

    def keywords(self) -> dict[str, float]:
        """What formulas may use, under LAMMPS's names."""
        known = {"dt": self.setup.time_step, "step": float(self.setup.step)}
        if lattice := self.setup.lattice:
            known.update(zip(("xlat", "ylat", "zlat"), lattice.spacing, strict=True))
        if cell := self.setup.maybe_cell:
            known["atoms"] = cell.count
        if cell and not self.setup.box_has_moved:
            known.update(xy=cell.tilt[0], xz=cell.tilt[1], yz=cell.tilt[2])
        if cell and all(map(self.setup.knows_faces, range(3))):
            known.update(vol=cell.edges[: self.setup.dimension].prod())
        for i, axis in enumerate("xyz"):
            if cell and self.setup.knows_faces(i):
                known.update({f"l{axis}": cell.edges[i], f"{axis}lo": cell.low[i], f"{axis}hi": cell.high[i]})
        return known

    def clear(self, _: Setup, command: Command) -> None:
        command.ends_after(0)
        self.setup = Setup(self.findings)

    def molecule(self, setup: Setup, command: Command) -> None:
        paths, place = {}, 1
        while place < len(command.words):
            if command.words[place] not in builders.MOLECULE_KEYWORDS:
                paths[place] = self.script.find(command.after(place))
            place += 1 + builders.MOLECULE_KEYWORDS.get(command.words[place], 0)
        setup.molecules[command.word(0)] = command, paths

    def pair_coeff(self, setup: Setup, command: Command) -> None:
        styles.add_pair_coefficients(setup, command, self.script.find_potential)

    def read_data(self, setup: Setup, command: Command) -> None:
        if setup.maybe_cell:
            self.take_coefficients(setup, builders.add_data(setup, command, self.script.find(command)))
            return
        options: dict[str, Command] = {}
        known = {**geometry.ROOM_KEYWORDS, **{f"extra/{kind}/types": 1 for kind in KINDS}}
        with self.findings.gathering():
            options.update(command.after(1).keywords({**known, "nocoeff": 0, "group": 1}))
        extra = {
            key.split("/")[1]: value.integer(0) for key, value in options.items() if key.endswith("/types")
        }
        setup.maybe_cell, coefficients = read_data(
            self.script.find(command), setup.atom_style, setup.dimension, extra, self.findings, setup.boundary
        )
        setup.maybe_cell.fit_to(setup.boundary)
        setup.maybe_cell.room = geometry.room_in(options)
        if "group" in options:
            setup.groups[options["group"].words[0]] = setup.group("all", command)
        self.take_coefficients(setup, [] if "nocoeff" in options else coefficients)

    def take_coefficients(self, setup: Setup, coefficients: list[tuple[str, Command]]) -> None:
        for kind, line in coefficients:
            if kind == "pair":
                self.pair_coeff(setup, line)
            else:
                styles.current_style(setup, kind, line).coefficients.append(line)
