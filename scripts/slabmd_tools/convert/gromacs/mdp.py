"""The syntax of an .mdp. A value that cannot be used is refused, and the reading goes on with the default."""

from __future__ import annotations

import difflib
import math
from pathlib import Path

from ..findings import Findings, InputError
from ..text import NUMBER, integer, number, read_lines
from .mdp_keys import HARMLESS, HONOURED, IDLE_PREFIXES, OLD_NAMES, UNSUPPORTED
from .topology import plain

KEYS = {plain(key): key for key in [*HONOURED, *UNSUPPORTED, *HARMLESS]}
KEYS |= {plain(old): key for old, key in OLD_NAMES.items()}
MOST_PROBLEMS = 30  # after which the file is taken for something else


def is_off(key: str, value: str) -> bool:
    """Some switches have a word for each group or axis."""
    words = [f"{float(word) + 0:g}" if NUMBER.fullmatch(word) else plain(word) for word in value.split()]
    if key.startswith("electric-field"):  # the amplitude, then the pulse's shape
        words = words[:1]
    elif key.startswith("E-"):  # the number of terms, then the amplitude
        words = words[1:2] or words
    return all(word in UNSUPPORTED[key][0] for word in words)


class Mdp:
    def __init__(self, path: Path, findings: Findings) -> None:
        self.path, self.findings = path, findings
        self.values = dict(HONOURED)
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
        key = KEYS.get(plain(name), plain(name))
        if plain(name) not in KEYS and not key.startswith(tuple(map(plain, IDLE_PREFIXES.split()))):
            close = difflib.get_close_matches(key[:40], KEYS, 1, 0.8)
            advice = f"; did you mean {KEYS[close[0]]}?" if close else ""
            raise InputError(where, f"{name[:40]} is not a key of an .mdp{advice}")
        if key in self.places:
            raise InputError(where, f"{name} is given twice; the first is in {self.places[key]}")
        self.values[key], self.places[key] = value, where
        if key in UNSUPPORTED and not is_off(key, value):
            raise InputError(where, f"{name} = {value[:40]} is not supported ({UNSUPPORTED[key][1]})")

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

    def number(self, key: str, positive: bool = False, below: float = math.inf) -> float:
        """0 or more, or if `positive` above 0."""
        with self.findings.gathering():
            value = number(self.values[key], f"{self.where(key)}: {key}")
            if 0 <= value < below and (value or not positive):
                return value
            bounds = ("above 0" if positive else "0 or more") + (f" and below {below:g}" * (below < math.inf))
            self.refuse(key, f"should be {bounds}")
        return float(HONOURED[key])

    def integer(self, key: str, least: int = 0) -> int:
        with self.findings.gathering():
            return integer(self.values[key], f"{self.where(key)}: {key}", least)
        return int(HONOURED[key])

    def flags(self, key: str, flag: str) -> list[str]:
        """What follows each -D of `define`, or each -I of `include`."""
        words = self.values[key].split()
        good = [word[2:] for word in words if word.startswith(flag) and word != flag]
        if len(good) < len(words):
            self.refuse(key, f"should be words that start with {flag}, as in {flag}NAME")
        return good
