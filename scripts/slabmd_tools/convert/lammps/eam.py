"""The pair styles eam, eam/alloy and eam/fs."""

from __future__ import annotations

import math
from pathlib import Path

import numpy as np

from ..potentials import MAX_ELEMENTS, MAX_ENTRIES, Eam
from ..system import Mask, System
from .command import Command
from .pair_functions import energy_factor
from .potential_files import EamFile, joined_funcfl, read_funcfl, read_setfl
from .setup import Cell, Setup, Style

EAM_STYLES = ("eam", "eam/alloy", "eam/fs")
SLACK = 0.25  # steps by which a cutoff may pass the point after the last, of the half that slabmd allows


def read_eam(name: str, path: Path, lines: list[str]) -> EamFile:
    return read_funcfl(path, lines) if name == "eam" else read_setfl(path, lines, name == "eam/fs")


def elements_named(name: str, line: Command, file: EamFile, cell: Cell) -> dict[int, int]:
    """The types that a pair_coeff sets, each with its element in the file."""
    first, second, count = cell.types("atom", line, 0), cell.types("atom", line, 1), cell.type_count["atom"]
    if name == "eam":
        line.ends_after(3)
        if not set(first) & set(second):
            raise line.error("pair_style eam takes a file for each type with itself, and mixes the rest")
        return dict.fromkeys(set(first) & set(second), 0)
    if len(first) < count or len(second) < count or len(line.words) != 3 + count:
        raise line.error(f"{name} takes * *, a file, and an element or NULL for each of the {count} types")
    for word in line.words[3:]:
        if word not in (*file.names, "NULL"):
            raise line.error(f"{line.words[2]} has no element {word[:40]!r}, only {', '.join(file.names)}")
    return {i: file.names.index(word) for i, word in enumerate(line.words[3:]) if word != "NULL"}


def adopt_elements(name: str, line: Command, file: EamFile, cell: Cell) -> None:
    """A file's masses replace those that were set before."""
    for atom_type, element in elements_named(name, line, file, cell).items():
        cell.masses[atom_type] = file.masses[element]
        if file.names[element]:
            cell.name_hints.setdefault(atom_type, file.names[element])


def make_eam(setup: Setup, cell: Cell, style: Style, acts: Mask) -> Eam | None:
    """`acts` marks the pairs of types that have this style."""
    metal, line = np.diagonal(acts), style.coefficients[-1]
    if (acts != np.outer(metal, metal)).any():
        raise line.unsupported(f"with {style.name} for only some of the pairs of its types")
    if not metal.any():
        return None
    if style.name == "eam":
        named = {
            atom_type: other.words[2]
            for other in style.coefficients
            for atom_type in elements_named("eam", other, style.files[other.words[2]], cell)
        }
        names = list(dict.fromkeys(named.values()))
        if len({style.files[name].units or "metal" for name in names}) > 1 or len(names) > MAX_ELEMENTS:
            raise line.error(f"the EAM files differ in their units, or are more than {MAX_ELEMENTS}")
        file = joined_funcfl([style.files[name] for name in names])
        in_file = {atom_type: names.index(name) for atom_type, name in named.items()}
    else:
        file = style.files[line.words[2]]
        in_file = elements_named(style.name, line, file, cell)
    element = np.full(len(metal), -1)
    used, element[metal] = np.unique(
        [in_file[i] for i in np.flatnonzero(metal).tolist()], return_inverse=True
    )

    points = max(file.pair.shape[-1], math.ceil(min(file.cutoff / file.r_step - SLACK, MAX_ENTRIES + 1)))
    if len(used) > MAX_ELEMENTS or len(used) ** 2 * points > MAX_ENTRIES:
        raise line.error(f"{len(used)} elements with functions of {points} points are over slabmd's limits")
    to_cutoff = ((0, 0), (0, points - file.pair.shape[-1]))  # past a table's end, its last value holds
    density = file.density[np.ix_(used, used if style.name == "eam/fs" else np.zeros(1, int))]
    pair = file.pair[np.ix_(used, used)][np.tril_indices(len(used))]
    length, energy = setup.units.length, setup.units.energy * energy_factor(setup, file.units, line)
    return Eam(
        element,
        embedding=energy * file.embedding[used],
        density=np.pad(density.reshape(-1, density.shape[-1]), to_cutoff, "edge"),
        pair=energy * length * np.pad(pair, to_cutoff, "edge"),
        attributes={
            "cutoff": length * file.cutoff,
            "r_step": length * file.r_step,
            "density_step": file.density_step,
        },
    )


def check_special_pairs(system: System, setup: Setup) -> None:
    """In LAMMPS such a pair has all of its EAM or none, depending on the factors and on kspace_style."""
    eam, excluded = system.potentials.eam, system.topology.atoms_of("exclusion", 2)
    if eam and (eam.element[system.species[excluded]] >= 0).all(axis=1).any():
        raise setup.styles["pair"].command.unsupported(
            "with EAM between atoms that special_bonds excludes or scales"
        )
