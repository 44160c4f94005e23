"""The language of LAMMPS scripts: continuations, comments, quotes, variables, `if` and `include`."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from .. import text
from ..findings import Findings, InputError
from ..formula import Formula, FormulaError, Functions

QUOTED = r'""".*?"""|"[^"]*"|\'[^\']*\''
WORD = re.compile(rf"{QUOTED}|\S+", re.DOTALL)
COMMENT = re.compile(rf"({QUOTED})|#.*", re.DOTALL)
DOLLAR = re.compile(rf"{QUOTED}|\$", re.DOTALL)
FUNCTIONS: Functions = {"ln": np.log, "log": np.log10, "round": lambda x: np.trunc(x + np.copysign(0.5, x))}
CONSTANTS = {"PI": math.pi, "on": 1.0, "true": 1.0, "yes": 1.0, "off": 0.0, "false": 0.0, "no": 0.0}


@dataclass(frozen=True)
class Command:
    """Also a line of coefficients from a data file."""

    name: str
    words: list[str]
    where: str
    unresolved: str = ""  # why a variable in it has no value, which matters only if the command does

    def error(self, message: str) -> InputError:
        return InputError(self.where, f"{self.name}: {message}")

    def unsupported(self, feature: str = "", advice: str = "") -> InputError:
        named = f"{self.name} {feature}".strip()
        return InputError(self.where, f"{named} is not supported" + (f"; {advice}" if advice else ""))

    def word(self, index: int) -> str:
        if index >= len(self.words):
            raise self.error("too few arguments")
        return self.words[index]

    def number(self, index: int) -> float:
        return text.number(self.word(index), self.where)

    def positive(self, index: int) -> float:
        if self.number(index) <= 0:
            raise self.error(f"{self.words[index]} should be above 0")
        return self.number(index)

    def integer(self, index: int, least: int = 0) -> int:
        return text.integer(self.word(index), self.where, least)

    def flag(self, index: int = 0) -> bool:
        if self.word(index) not in ("yes", "on", "true", "1", "no", "off", "false", "0"):
            raise self.error(f"{self.words[index]!r} should be yes or no")
        return self.words[index] in ("yes", "on", "true", "1")

    def numbers(self, *counts: int) -> list[float]:
        """All the words, of which there must be one of these counts."""
        if len(self.words) not in counts:
            raise self.error(f"expected {' or '.join(map(str, counts))} values, found {len(self.words)}")
        return [self.number(i) for i in range(len(self.words))]

    def after(self, count: int) -> Command:
        return replace(self, words=self.words[count:])

    def keywords(self, known: dict[str, int]) -> Iterator[tuple[str, Command]]:
        """Split the words into keywords and their arguments, given how many each takes."""
        start = 0
        while start < len(self.words):
            key = self.words[start]
            if key not in known:
                raise self.unsupported(f"with {key!r}")
            self.word(start + known[key])
            yield key, replace(self, words=self.words[start + 1 : start + 1 + known[key]])
            start += 1 + known[key]


def plain_style(name: str) -> str:
    """Without an accelerator's suffix, which leaves the physics alone."""
    return re.sub(r"/(omp|opt|gpu|intel|kk(/host|/device)?)$", "", name)


def logical_lines(path: Path) -> Iterator[tuple[str, str]]:
    """Each line with its continuations, and where it starts."""
    pending, first = "", 0
    for number, line in enumerate([*text.read_lines(path), ""], 1):
        first = first or number
        pending += line.rstrip()
        if pending.endswith("&"):
            pending = pending[:-1]
        elif pending.count('"""') % 2:
            pending += "\n"
        else:
            yield pending, f"{path}:{first}"
            pending, first = "", 0
    if pending:
        raise InputError(f"{path}:{first}", 'this """ is never closed')


class Script:
    """Yields the commands that LAMMPS would carry out, in order."""

    def __init__(
        self, path: Path, data_files: list[Path], variables: dict[str, str], findings: Findings
    ) -> None:
        self.path, self.data_files, self.findings = path, data_files, findings
        self.variables = {
            name: Command("variable", ["index", value], "--var") for name, value in variables.items()
        }
        self.keywords: Callable[[], dict[str, float]] = dict  # values such as dt and lx, for formulas
        self.open_files: list[Path] = []

    def find(self, command: Command) -> Path:
        """The file that a command names. LAMMPS is usually started in the script's folder."""
        name = command.word(0)
        places = [path for path in self.data_files if path.name == Path(name).name]
        places += [self.path.parent / name, Path(name), self.path.parent / f"{name}.gz"]
        for path in places:
            if os.path.isfile(path):
                self.findings.files_read.append(path)
                return path
        raise command.error(f"cannot find {name} beside the script or in the current folder")

    def commands(self, path: Path) -> Iterator[Command]:
        self.open_files.append(path.resolve())
        try:
            for line, where in logical_lines(path):
                yield from self.carry_out(line, where)
        finally:
            self.open_files.pop()

    def carry_out(self, line: str, where: str) -> Iterator[Command]:
        line, unresolved = self.substitute(COMMENT.sub(r"\1", line))
        words = [word.strip(word[0]) if word[0] in "\"'" else word for word in WORD.findall(line)]
        if not words:
            return
        command = Command(words[0], words[1:], where, unresolved)
        with self.findings.gathering():
            if command.name == "variable":
                self.define(command)
            elif command.name == "if":
                for branch in self.chosen_branch(command):
                    yield from self.carry_out(branch, where)
            elif command.name == "include":
                if unresolved:
                    raise command.error(unresolved)
                path = self.find(command)
                if path.resolve() in self.open_files:
                    raise command.error(f"{path} includes itself")
                yield from self.commands(path)
            else:
                yield command

    def define(self, command: Command) -> None:
        name, style = command.word(0), command.word(1)
        if style == "delete":
            self.variables.pop(name, None)
        elif style not in ("index", "loop") or name not in self.variables:  # these keep an earlier value
            command.word(2)
            self.variables[name] = command.after(1)

    def chosen_branch(self, command: Command) -> list[str]:
        if command.word(1) != "then":
            raise command.error("expected 'then' after the condition")
        branches: list[list[str]] = [[command.words[0]]]  # each is a condition and its commands
        for word in command.words[2:]:
            if word in ("elif", "else"):
                branches.append(["1"] if word == "else" else [])
            else:
                branches[-1].append(word)
        for condition, *lines in filter(None, branches):
            resolved, unresolved = self.substitute(condition)
            strings = re.fullmatch(r"\s*([A-Za-z][\w./-]*)\s*([=!])=\s*([A-Za-z][\w./-]*)\s*", resolved)
            try:
                if (strings[1] == strings[3]) == (strings[2] == "=") if strings else self.evaluate(resolved):
                    return lines
            except FormulaError as error:
                raise command.error(unresolved or str(error)) from None
        return []

    def substitute(self, line: str) -> tuple[str, str]:
        """Replace $x, ${name} and $(formula) outside quotes. Also returns why any had to stay."""
        start, unresolved = 0, ""
        while match := DOLLAR.search(line, start):
            start = match.end()
            if match[0] == "$":
                try:
                    value, length = self.expand(line[start:])
                    line = line[: start - 1] + value + line[start + length :]
                    start += len(value) - 1
                except FormulaError as error:
                    unresolved = unresolved or str(error)
        return line, unresolved

    def expand(self, rest: str) -> tuple[str, int]:
        """The value of the reference that follows a $, and that reference's length."""
        if not rest.startswith("("):
            match = re.match(r"\{([^}]*)\}|(\w)", rest)
            if not match:
                raise FormulaError("a $ without a variable")
            return self.value(match[1] or match[2]), match.end()
        ends = (
            i + 1
            for i, c in enumerate(rest)
            if c == ")" and rest.count("(", 0, i) == rest.count(")", 0, i + 1)
        )
        end = next(ends, 0)
        formula, _, layout = rest[1 : end - 1].partition(":")
        if not end or not re.fullmatch(r"(%[-+ ]?\d{0,2}(\.\d{1,2})?[efgEG])?", layout):
            raise FormulaError(f"cannot read ${rest}")
        return (layout or "%.20g") % self.evaluate(formula), end

    def value(self, name: str) -> str:
        if name not in self.variables:
            raise FormulaError(f"the variable {name} is not defined (--var {name} VALUE sets it)")
        definition = self.variables[name]
        style, first, *others = definition.words
        if definition.unresolved:
            raise FormulaError(definition.unresolved)
        if style in ("equal", "internal"):
            return f"{self.evaluate(' '.join([first, *others])):.15g}"
        if style == "loop":
            return first if others and others[0] != "pad" else "1"
        if style not in ("index", "string", "world", "universe"):
            raise FormulaError(f"variables of style {style} are not supported")
        return first

    def evaluate(self, formula: str) -> float:
        def lookup(name: str) -> float:
            if name.startswith("v_"):
                return self.evaluate(self.value(name[2:]))
            known = {**CONSTANTS, **self.keywords()}
            if name not in known:
                raise FormulaError(f"{name} has no value outside a LAMMPS run")
            return known[name]

        if "$" in formula:  # it was in quotes
            formula, unresolved = self.substitute(formula)
            if unresolved:
                raise FormulaError(unresolved)
        result = float(Formula(formula, lookup, FUNCTIONS, lammps=True).value())
        if not math.isfinite(result):
            raise FormulaError(f"{formula} is not a finite number")
        return result
