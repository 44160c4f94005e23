"""The syntax of an .mdp. A value that cannot be used is refused, and the reading goes on with the default."""

from __future__ import annotations

import difflib
import math
import re
from pathlib import Path

import numpy as np

from ..findings import Findings, InputError
from ..system import Floats, Mask
from ..text import NUMBER, integer, number, read_lines
from .mdp_keys import HARMLESS, HONOURED, IDLE_PREFIXES, OLD_NAMES, UNSUPPORTED
from .topology import plain

KEYS = {plain(key): key for key in [*HONOURED, *UNSUPPORTED, *HARMLESS]}
KEYS |= {plain(old): key for old, key in OLD_NAMES.items()}
NUMBERED = re.compile(r"(pull-?(?:group|coord))([0-9]{1,9})(.*)")
MOST_PROBLEMS = 30  # after which the file is taken for something else


def is_off(key: str, value: str) -> bool:
    """Some switches have a word for each group or axis."""
    words = [f"{float(word) + 0:g}" if NUMBER.fullmatch(word) else plain(word) for word in value.split()]
    if key.startswith("E-"):  # the number of terms, then the amplitude
        words = words[1:2] or words
    return all(word in UNSUPPORTED[key][0] for word in words)


def known_key(name: str) -> str | None:
    """As this reader spells it."""
    if numbered := NUMBERED.fullmatch(plain(name)):
        return KEYS.get(f"{numbered[1]}#{numbered[3]}", "").replace("#", numbered[2]) or None
    return KEYS.get(plain(name))


def unknown_key(name: str, where: str) -> InputError:
    close = difflib.get_close_matches(plain(name)[:40], KEYS, 1, 0.8)
    advice = f"; did you mean {KEYS[close[0]].replace('#', 'N')}?" if close else ""
    return InputError(where, f"{name[:40]} is not a key of an .mdp{advice}")


def default_of(key: str) -> str:
    return HONOURED[NUMBERED.sub(r"\1#\3", key)]


class Values(dict[str, str]):
    def __missing__(self, key: str) -> str:
        return default_of(key)


class Mdp:
    def __init__(self, path: Path, findings: Findings) -> None:
        self.path, self.findings = path, findings
        self.values = Values()
        self.places: dict[str, str] = {}
        for row, line in enumerate(read_lines(path), 1):
            if len(findings.problems) > MOST_PROBLEMS:
                raise InputError(f"{path}:{row}", "gave up here; is this an .mdp?")
            if text := line.partition(";")[0].strip():
                with findings.gathering():
                    self.read_line(text, f"{path}:{row}")

    def read_line(self, text: str, where: str) -> None:
        name, equals, value = (part.strip() for part in text.partition("="))
        if not equals or not name:
            raise InputError(where, f"expected KEY = VALUE, not {text[:40]!r}; comments start with ;")
        if not value:  # GROMACS skips such a line
            return
        key = known_key(name) or plain(name)
        if not known_key(name) and not key.startswith(tuple(map(plain, IDLE_PREFIXES.split()))):
            raise unknown_key(name, where)
        if key in self.places:
            raise InputError(where, f"{name} is given twice; the first is in {self.places[key]}")
        self.values[key], self.places[key] = value, where
        if key in UNSUPPORTED and not is_off(key, value):
            raise InputError(where, f"{name} = {value[:40]} is not supported ({UNSUPPORTED[key][1]})")

    def refuse_unknown(self, prefix: str) -> None:
        """Keys that are passed over while their feature is off must be right once it is on."""
        for key, where in self.places.items():
            if key.startswith(prefix) and not known_key(key):
                self.findings.problems.append(str(unknown_key(key, where)))

    def override(self, option: str, values: dict[str, object]) -> None:
        for key, value in values.items():
            self.notice(key, f"is replaced by {option}")
            self.values[key], self.places[key] = str(value), option

    def where(self, key: str) -> object:
        return self.places.get(key, self.path)

    def notice(self, key: str, message: str) -> None:
        self.findings.notice(self.where(key), f"{key} = {self.values[key][:40]} {message}")

    def refuse(self, key: str, message: str) -> None:
        self.findings.refuse(self.where(key), f"{key} = {self.values[key][:40]} {message}")

    def choice(self, key: str, *supported: str) -> str:
        """One of `supported`, as it is spelt there."""
        for value in supported:
            if plain(value) == plain(self.values[key]):
                return value
        self.refuse(key, f"is not supported; slabmd takes {', '.join(supported)}")
        return supported[0]

    def numbers(self, key: str) -> list[float]:
        return [number(word, f"{self.where(key)}: {key}") for word in self.values[key].split()]

    def vector(self, key: str, count: int) -> Floats:
        if len(values := self.numbers(key)) != count:
            raise InputError(self.where(key), f"{key} has {len(values)} numbers, but needs {count}")
        return np.array(values)

    def switches(self, key: str, count: int) -> Mask:
        initials = [word[0].upper() for word in self.values[key].split()]
        if len(initials) != count or not set(initials) <= {"Y", "N"}:
            raise InputError(self.where(key), f"{key} needs {count} words, each Y or N")
        return np.array([initial == "Y" for initial in initials])

    def pulls(self) -> bool:
        return self.choice("pull", "no", "yes", "false", "true") in ("yes", "true")

    def clock(self) -> dict[str, float]:
        """For a schedule or a pull, which GROMACS counts from its time 0."""
        begin = self.vector("tinit", 1)[0] + self.vector("init-step", 1)[0] * self.number("dt")
        return {"start_time": -float(begin)} if begin else {}

    def number(self, key: str, positive: bool = False, below: float = math.inf) -> float:
        """0 or more, or if `positive` above 0."""
        with self.findings.gathering():
            value = number(self.values[key], f"{self.where(key)}: {key}")
            if 0 <= value < below and (value or not positive):
                return value
            bounds = ("above 0" if positive else "0 or more") + (f" and below {below:g}" * (below < math.inf))
            self.refuse(key, f"should be {bounds}")
        return float(default_of(key))

    def integer(self, key: str, least: int = 0) -> int:
        with self.findings.gathering():
            return integer(self.values[key], f"{self.where(key)}: {key}", least)
        return int(default_of(key))

    def flags(self, key: str, flag: str) -> list[str]:
        """What follows each -D of `define`, or each -I of `include`."""
        words = self.values[key].split()
        good = [word[2:] for word in words if word.startswith(flag) and word != flag]
        if len(good) < len(words):
            self.refuse(key, f"should be words that start with {flag}, as in {flag}NAME")
        return good
