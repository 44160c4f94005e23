"""Follows a script from run to run. Each command is carried out, known to be harmless, or refused.

A system file describes one stage: the state in which the runs that take steps begin, or else that of the last
`run 0`. Commands after a run are carried out on a copy, and count only if another run follows.
"""

from __future__ import annotations

import copy
import difflib
from dataclasses import dataclass, field, replace

import numpy as np

from ..findings import Findings
from ..formula import FormulaError
from ..outputs import Request
from . import fixes, geometry, harmless, output, styles
from .command import PREPARE_IN_LAMMPS, Command
from .data import read_data
from .handlers import HANDLERS, Handler, named_by_style
from .script import Script
from .setup import KINDS, Setup

# fmt: off
# These change no motion by themselves. What a fix takes from them is looked at when a run begins.
DEFINITIONS = {
    "group", "region", "lattice", "compute", "uncompute", "compute_modify", "fix_modify", "reset_timestep",
}
BUILDERS = {
    "delete_atoms", "delete_bonds", "displace_atoms", "change_box", "create_bonds", "molecule", "read_dump",
    "reset_atom_ids", "reset_mol_ids", "reset_atoms",
}
# fmt: on
# A variable without a value matters in these only if the result is used.
LENIENT = {"group", "region", "fix", "fix_modify", "compute", "uncompute", "compute_modify"}
ADVICE = {
    **dict.fromkeys((*BUILDERS, "minimize"), PREPARE_IN_LAMMPS),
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
        self.stage: Setup | None = None
        self.stage_inputs: dict[str, object] = {}
        self.sequel = Sequel()
        self.steps: int | None = None  # of all runs so far
        self.spans: list[fixes.RampSpan] = []  # one for each run that takes steps
        self.requests: list[Request] = []  # for output, by the runs that count
        self.savings: list[Command] = []  # that write out the atoms once they have moved
        self.passed_over: dict[str, None] = {}  # an ordered set of names
        self.handlers: dict[str, Handler] = {
            **HANDLERS,
            "read_data": self.read_data,
            "pair_coeff": self.pair_coeff,
            "clear": self.clear,
        }
        script.variables.keywords = self.keywords

    def run_script(self, first_run_only: bool, end: Command) -> Setup:
        for command in self.script.commands(self.script.path):
            if command.name == "quit":
                break
            with self.findings.gathering():
                if command.name == "run":
                    self.run(command)
                elif harmless.is_harmless(command):
                    self.pass_over(command)
                elif command.name not in (*self.handlers, *BUILDERS, "next", "shell"):  # it may take steps
                    raise self.unknown(command)
                elif self.stage:
                    self.apply_after_run(command)
                else:
                    self.apply(command)
            if first_run_only and command.name == "run":
                break
        self.finish(end)
        return self.stage or self.setup

    def finish(self, end: Command) -> None:
        findings, sequel = self.findings, self.sequel
        findings.problems[:] = [line for i, line in enumerate(findings.problems) if i not in sequel.problems]
        findings.notices[:] = [line for i, line in enumerate(findings.notices) if i not in sequel.notices]
        if sequel.changes:
            findings.notice(
                sequel.changes[0].where, "commands after the last run have no effect on it, and are left out"
            )
        if not self.stage:
            with findings.gathering():
                self.late_inputs()
                self.requests = output.periodic_requests(self.setup, 0)
            if fixes.of_kind(self.setup, fixes.INTEGRATORS):
                findings.notice(
                    end.where, "the script has no run; slabmd --steps says how many steps to take"
                )
            else:
                self.steps = 0
        if not fixes.of_kind(self.stage or self.setup, fixes.INTEGRATORS):
            findings.notice(end.where, "the script has no integrator, so the file asks for 0 steps")
        self.requests += output.final_requests(self.savings, self.steps or 0)
        if self.passed_over:
            findings.notice(end.where, f"passed over {', '.join(self.passed_over)}")
        for name in sorted(self.script.variables.unused):
            findings.notice("--var", f"nothing that was converted uses the variable {name}")

    def pass_over(self, command: Command) -> None:
        harmless.check_keywords(command)
        output.note_output(self.setup, command)
        if command.name in output.ONCE and self.steps:
            self.savings.append(command)
        elif command.name not in (*output.PERIODIC, "undump"):
            self.passed_over[command.name] = None
        if command.name == "dump_modify" and "element" in command.words:
            self.setup.dump_elements = command.words[command.words.index("element") + 1 :]

    def unknown(self, command: Command) -> Exception:
        if command.unresolved and "$" in command.name:
            return command.error(command.unresolved)
        names = [*self.handlers, *harmless.COMMANDS, "run"]
        close = difflib.get_close_matches(command.name[:40].lower(), names, 1, 0.85)
        advice = ADVICE.get(command.name) or "".join(f"did you mean {name}?" for name in close)
        return replace(command, name="the command").unsupported(repr(command.name[:40]), advice)

    def apply(self, command: Command) -> None:
        if command.name not in self.handlers:
            raise self.unknown(command)
        if command.unresolved and command.name not in LENIENT:
            raise command.error(command.unresolved)
        self.handlers[command.name](self.setup, command)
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
        if self.setup is self.stage:
            self.setup = copy.deepcopy(self.setup, {id(findings): findings})
            if self.setup.maybe_cell:
                self.setup.maybe_cell.wrap()  # as every run does
        if self.changes_motion(command):
            self.sequel.changes.append(command)
        problems, notices = len(findings.problems), len(findings.notices)
        with findings.gathering():
            self.apply(command)
        self.sequel.problems.update(range(problems, len(findings.problems)))
        self.sequel.notices.update(range(notices, len(findings.notices)))

    def late_inputs(self) -> dict[str, object]:
        """What the fixes take from variables, groups and computes, which LAMMPS reads only during a run."""
        setup = self.setup
        fixes.check_thermometers(setup)
        values: dict[str, float] = {}
        groups: dict[str, object] = {}
        for fix in fixes.of_kind(setup, fixes.SUPPORTED):
            if fix.name in fixes.SOLVERS:
                continue
            groups[f"group {fix.words[0]}"] = np.packbits(setup.group(fix.words[0], fix)).tobytes()
            for word in fix.words[1:]:
                try:
                    if word.startswith("v_"):
                        values[word] = self.script.variables.steady_value(word)
                except FormulaError as error:
                    raise fix.unsupported(f"with the changing value {word}", str(error)) from None
        setup.run_values = values
        return {**groups, **{f"variable {word[2:]}": value for word, value in values.items()}}

    def run(self, command: Command) -> None:
        setup, changes, before = self.setup, self.sequel.changes, self.steps or 0
        self.sequel, self.steps = Sequel(), before
        if not before:
            self.stage = setup
        if command.unresolved:
            raise command.error(command.unresolved)
        options = dict(command.after(1).keywords({"upto": 0, "start": 1, "stop": 1, "pre": 1, "post": 1}))
        steps = command.integer(0) - (setup.step if "upto" in options else 0)
        if steps < 0:
            raise command.error(f"upto {command.words[0]} lies before the current step, {setup.step}")
        if steps:
            start = options["start"].integer(0) if "start" in options else setup.step
            stop = options["stop"].integer(0) if "stop" in options else setup.step + steps
            if start > setup.step or stop < setup.step + steps:
                raise command.error("start and stop must enclose the run's steps")
            self.spans.append(
                ((setup.step - start) / (stop - start), (setup.step + steps - start) / (stop - start), steps)
            )
        setup.step += steps
        self.steps += steps
        setup.has_run, setup.has_moved = True, self.steps > 0

        if not before:
            self.requests = []  # those of a `run 0` before this run
        if steps or not before:
            self.requests += output.periodic_requests(setup, steps)

        inputs = self.late_inputs()
        if not before:
            self.stage_inputs = inputs
        names = [change.name for change in changes]
        names = names or [name for name, value in inputs.items() if self.stage_inputs.get(name) != value]
        if before and names:
            self.findings.refuse(
                (changes[0] if changes else command).where,
                f"a second stage ({', '.join(dict.fromkeys(names))} after a run) is not supported; "
                "--first-run converts the first alone",
            )
        if steps and not fixes.of_kind(setup, fixes.INTEGRATORS) and not self.findings.problems:
            raise command.unsupported(
                "without an integrator",
                "LAMMPS leaves the atoms where they are until fix nve or nvt is given",
            )

    def keywords(self) -> dict[str, float]:
        """What formulas may use, under LAMMPS's names."""
        known = {"dt": self.setup.time_step, "step": float(self.setup.step)}
        if cell := self.setup.maybe_cell:
            known.update(atoms=cell.count, vol=cell.edges[: self.setup.dimension].prod())
            known.update(xy=cell.tilt[0], xz=cell.tilt[1], yz=cell.tilt[2])
            for i, axis in enumerate("xyz"):
                known.update({f"l{axis}": cell.edges[i], f"{axis}lo": cell.low[i], f"{axis}hi": cell.high[i]})
        return known

    def clear(self, _: Setup, command: Command) -> None:
        command.ends_after(0)
        self.setup = Setup(self.findings)

    def pair_coeff(self, setup: Setup, command: Command) -> None:
        styles.add_pair_coefficients(setup, command, self.script.find_potential)

    def read_data(self, setup: Setup, command: Command) -> None:
        if setup.maybe_cell:
            raise command.unsupported("into an existing box", PREPARE_IN_LAMMPS)
        options: dict[str, Command] = {}
        known = {**geometry.ROOM_KEYWORDS, **{f"extra/{kind}/types": 1 for kind in KINDS}}
        with self.findings.gathering():
            options.update(command.after(1).keywords({**known, "nocoeff": 0, "group": 1}))
        extra = {
            key.split("/")[1]: value.integer(0) for key, value in options.items() if key.endswith("/types")
        }
        setup.maybe_cell, coefficients = read_data(
            self.script.find(command), setup.atom_style, setup.dimension, extra, self.findings
        )
        if "group" in options:
            setup.groups[options["group"].words[0]] = setup.group("all", command)
        for kind, line in [] if "nocoeff" in options else coefficients:
            if kind == "pair":
                self.pair_coeff(setup, line)
            else:
                styles.current_style(setup, kind, line).coefficients.append(line)
