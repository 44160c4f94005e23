"""The files that a pair_coeff names: tables, and the three forms of EAM file. Units stay the file's."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .. import text
from ..findings import InputError
from ..limits import LARGEST_NUMBER, SMALLEST_NUMBER
from ..potentials import FEWEST_POINTS, MOST_POINTS
from ..system import Floats

HARTREE_BOHR = 27.2 * 0.529  # eV A, rounded as in the program that the funcfl files were fitted with


class Reader:
    """Hands out a file's lines as words, without comments and blank lines."""

    def __init__(self, path: Path, lines: list[str], skip: int = 0) -> None:
        self.path, self.lines, self.count = path, lines, skip
        tag = re.search(r"\bUNITS:\s*(\S+)", lines[0])
        self.units = tag[1] if tag else None

    @property
    def where(self) -> str:
        return f"{self.path}:{self.count}"

    def words(self, what: str, least: int = 1) -> list[str]:
        while self.count < len(self.lines):
            self.count += 1
            if words := self.lines[self.count - 1].partition("#")[0].split():
                if len(words) < least:
                    raise InputError(self.where, f"expected {what}")
                return words
        raise InputError(self.path, f"the file ends before {what}")

    def numbers(self, what: str, count: int) -> Floats:
        """A list begins on a new line, and the rest of its last line is not used."""
        values: list[float] = []
        while len(values) < count:
            words = self.words(f"the end of {what}")[: count - len(values)]
            values += [text.number(word, self.where) for word in words]
        return np.array(values)

    def positive(self, word: str) -> float:
        if not SMALLEST_NUMBER < text.number(word, self.where) < LARGEST_NUMBER:
            raise InputError(
                self.where, f"{word} should be above 0, from {SMALLEST_NUMBER:g} to {LARGEST_NUMBER:g}"
            )
        return float(word)


@dataclass(frozen=True)
class TableSection:
    units: str | None
    r: Floats
    energy: Floats
    force: Floats


def listed_or_even_distances(reader: Reader, heading: list[str], where: str, listed: Floats) -> Floats:
    r = listed
    for start in range(0, len(heading), 3):
        key, *limits = heading[start : start + 3]
        if key not in ("R", "RSQ", "FPRIME") or len(limits) < 2:
            raise InputError(
                where, f"{key[:40]!r} is not supported here; only R, RSQ and FPRIME, with two numbers"
            )
        if key != "FPRIME":
            power = 2 if key == "RSQ" else 1
            low, high = np.array([text.number(word, where) for word in limits]) ** power
            r = np.linspace(low, high, len(listed)) ** (1 / power)
    if r[0] < 0 or not (np.diff(r) > SMALLEST_NUMBER).all() or r[-1] > LARGEST_NUMBER:
        raise InputError(
            reader.where,
            f"the distances of the table that ends here should rise, within 0 to {LARGEST_NUMBER:g}",
        )
    return r


def read_table(path: Path, lines: list[str], keyword: str) -> TableSection:
    reader = Reader(path, lines)
    while True:
        name = reader.words(f"a section named {keyword[:40]!r}")[0]
        heading, where = reader.words("a line such as 'N 500'", 2), reader.where
        if heading[0] != "N":
            raise InputError(where, f"expected a line such as 'N 500' after the keyword {name[:40]!r}")
        rows = range(text.integer(heading[1], where, 2))
        if name == keyword:
            break
        for _ in rows:
            reader.words(f"the end of section {name[:40]!r}")
    what = "a row of index, r, energy and force"
    table = np.array([[text.number(word, reader.where) for word in reader.words(what, 4)[1:4]] for _ in rows])
    r = listed_or_even_distances(reader, heading[2:], where, table[:, 0])
    return TableSection(reader.units, r, table[:, 1], table[:, 2])


@dataclass(frozen=True)
class EamFile:
    units: str | None
    names: list[str]
    masses: list[float]
    density_step: float
    r_step: float
    cutoff: float
    embedding: Floats  # [element, point]
    density: Floats  # [from element, at element, point]; the second has length 1 unless the form is eam/fs
    pair: Floats  # [element, element, point]: r times the energy, or in a funcfl file the charge Z


def read_grid(reader: Reader) -> tuple[int, float, int, float, float]:
    words = reader.words("Nrho, drho, Nr, dr and the cutoff", 5)
    densities, distances = (text.integer(words[i], reader.where, FEWEST_POINTS + 1) for i in (0, 2))
    if max(densities, distances) > MOST_POINTS:
        raise InputError(reader.where, f"slabmd takes functions of up to {MOST_POINTS} points")
    return (
        densities,
        reader.positive(words[1]),
        distances,
        reader.positive(words[3]),
        reader.positive(words[4]),
    )


def read_mass(reader: Reader) -> float:
    return reader.positive(reader.words("an element's atomic number and mass", 2)[1])


def read_funcfl(path: Path, lines: list[str]) -> EamFile:
    reader = Reader(path, lines, skip=1)
    mass = read_mass(reader)
    densities, density_step, distances, r_step, cutoff = read_grid(reader)
    embedding = reader.numbers("the embedding energy", densities)[None]
    charge = reader.numbers("the charge Z", distances)[None, None]
    density = reader.numbers("the density", distances)[None, None]
    return EamFile(reader.units, [""], [mass], density_step, r_step, cutoff, embedding, density, charge)


def read_setfl(path: Path, lines: list[str], finnis_sinclair: bool) -> EamFile:
    reader = Reader(path, lines, skip=3)
    count, *names = reader.words("the number of elements and their names", 2)
    if text.integer(count, reader.where, 1) != len(names):
        raise InputError(reader.where, f"expected the names of {count} elements")
    densities, density_step, distances, r_step, cutoff = read_grid(reader)
    masses, embedding, density = [], [], []
    for name in names:
        masses.append(read_mass(reader))
        embedding.append(reader.numbers(f"the embedding energy of {name}", densities))
        receivers = names if finnis_sinclair else [name]
        density.append([reader.numbers(f"the density of {name}", distances) for _ in receivers])
    lower = {
        (a, b): reader.numbers(f"the pair energy of {names[a]} and {names[b]}", distances)
        for a in range(len(names))
        for b in range(a + 1)
    }
    pair = np.array([[lower[max(a, b), min(a, b)] for b in range(len(names))] for a in range(len(names))])
    return EamFile(
        reader.units,
        names,
        masses,
        density_step,
        r_step,
        cutoff,
        np.array(embedding),
        np.array(density),
        pair,
    )


def resampled(values: Floats, step: float, new_step: float, points: int) -> Floats:
    """By the cubic through the four nearest points. Past the end, the last value holds."""
    x = np.minimum(np.arange(points) * new_step / step, len(values) - 1)
    near = np.clip(x.astype(int), 1, len(values) - 3)
    nodes = range(-1, 3)
    weights = [np.prod([(x - near - m) / (n - m) for m in nodes if m != n], axis=0) for n in nodes]
    return np.asarray(sum(weight * values[near + n] for n, weight in zip(nodes, weights, strict=True)))


def joined_funcfl(files: list[EamFile]) -> EamFile:
    """LAMMPS puts all on the coarsest grid, one point short of the longest range, and mixes their charges."""

    def on_one_grid(functions: list[Floats], steps: list[float]) -> Floats:
        pairs = list(zip(functions, steps, strict=True))
        points = round(max((len(values) - 1) * step for values, step in pairs) / max(steps))
        return np.array([resampled(values, step, max(steps), points) for values, step in pairs])

    r_steps, density_steps = [file.r_step for file in files], [file.density_step for file in files]
    charge = on_one_grid([file.pair[0, 0] for file in files], r_steps)
    return EamFile(
        files[0].units,
        names=[""] * len(files),
        masses=[file.masses[0] for file in files],
        density_step=max(density_steps),
        r_step=max(r_steps),
        cutoff=max(file.cutoff for file in files),
        embedding=on_one_grid([file.embedding[0] for file in files], density_steps),
        density=on_one_grid([file.density[0, 0] for file in files], r_steps)[:, None],
        pair=HARTREE_BOHR * charge[:, None] * charge[None],
    )
