"""Makes a System of what a LAMMPS script has set up."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import numpy as np

from ..findings import AlreadyReportedError, Findings, InputError
from ..names import element, numbered
from ..system import MAX_TYPES, Floats, System, Topology, distinct_rows
from ..text import open_text
from .bonded import add_bonded_terms
from .fixes import check_integrators, thermostat
from .interpreter import Interpreter
from .pairs import nonbonded
from .script import Command, Script
from .setup import Cell, Setup
from .special import add_special_pairs


def is_data_file(path: Path) -> bool:
    with open_text(path) as file:
        return bool(re.search(r"^\s*\d+\s+atom\s+types\b", file.read(65536), re.MULTILINE))


def type_names(setup: Setup, cell: Cell) -> list[str]:
    names = {**cell.name_hints, **{atom_type: label for label, atom_type in cell.labels["atom"].items()}}
    for atom_type in range(cell.type_count["atom"]):
        guess = element(cell.masses.get(atom_type, 0.0)) if setup.units.name == "molecular" else "X"
        names.setdefault(atom_type, f"T{atom_type + 1}" if guess == "X" else guess)
    return [names[atom_type] for atom_type in sorted(names)]


def set_friction(system: System, friction: Floats, end: Command) -> None:
    """slabmd has one friction for each type, so a type that a thermostat's group cuts through is split."""
    count = len(system.type_names)
    kinds, kind_of_atom = distinct_rows(np.column_stack([system.species, friction]))
    source, rates, new_type, seen = list(range(count)), [0.0] * count, [], set()
    for old, rate in kinds:
        if old in seen:
            source.append(int(old))
            rates.append(rate)
        else:
            rates[int(old)] = rate
        new_type.append(len(source) - 1 if old in seen else int(old))
        seen.add(old)
    if len(source) > MAX_TYPES:
        raise end.error(f"the thermostats' groups make more than {MAX_TYPES} atom types")
    system.species, system.friction = np.array(new_type)[kind_of_atom], np.array(rates)
    system.type_names = [system.type_names[old] for old in source]
    lj, pairs = system.lj, np.ix_(source, source)
    lj.c12, lj.c6, lj.cutoff = lj.c12[pairs], lj.c6[pairs], lj.cutoff[pairs]


def build_system(setup: Setup, end: Command) -> System:
    cell, units = setup.cell(end), setup.units
    atoms, topology = cell.atoms, Topology()
    if not len(atoms):
        raise end.error("there are no atoms")
    lj, coulomb, one_four = nonbonded(setup, cell)
    add_special_pairs(setup.special_bonds, cell, "cutoff" in coulomb, topology)
    ends, weight = add_bonded_terms(setup, cell, topology)
    if len(ends):
        if one_four is None:
            raise setup.styles["dihedral"].command.error(
                "charmm with 1-4 weights needs an lj/charmm pair style"
            )
        c12, c6 = (table[tuple(atoms.type[ends].T)] for table in one_four)
        topology.add_pairs(ends, weight * c12, weight * c6, weight * atoms.charge[ends].prod(axis=1))
    return System(
        title=cell.title,
        units=units.name,
        edges=cell.edges * units.length,
        origin=cell.low * units.length,
        position=atoms.position * units.length,
        image=atoms.image,
        velocity=atoms.velocity * (units.length / units.time) if cell.has_velocities else None,
        mass=cell.atom_masses(end),
        charge=atoms.charge,
        species=atoms.type,
        type_names=type_names(setup, cell),
        lj=lj,
        coulomb=coulomb,
        topology=topology,
        settings={"dt": setup.time_step * units.time},
    )


def read_lammps(
    paths: list[Path], variables: dict[str, str], first_run_only: bool, findings: Findings
) -> System:
    data_files = [path for path in paths if is_data_file(path)]
    scripts = [path for path in paths if path not in data_files]
    if not scripts:
        raise InputError(
            paths[0], "a data file holds no units or styles; give the LAMMPS script that reads it"
        )
    if len(scripts) > 1:
        raise InputError(
            scripts[1], "a second LAMMPS script, or a kind of file that is not known; see --help"
        )
    interpreter = Interpreter(Script(scripts[0], data_files, variables, findings), findings)
    interpreter.run_script(first_run_only)
    setup, end = interpreter.setup, Command("at the end of the script", [], str(scripts[0]))

    if not findings.problems:
        for path in set(data_files) - set(findings.files_read):
            findings.refuse(path, "the script does not read this data file")
    settings: dict[str, Any] = {}
    friction = None
    with findings.gathering():
        settings, friction = thermostat(setup)
    if findings.problems:  # whatever else is amiss may only follow from them
        raise AlreadyReportedError
    with findings.gathering():
        check_integrators(setup, end)

    system = build_system(setup, end)
    system.title = system.title or scripts[0].name
    system.settings.update(settings)
    if interpreter.steps:
        system.settings["steps"] = interpreter.steps
    if (
        "temperature" in settings and system.velocity is None
    ):  # LAMMPS starts at rest, where slabmd would draw
        system.velocity = np.zeros_like(system.position)
    if friction is not None:
        set_friction(system, friction, end)
    system.type_names = numbered(system.type_names)
    return system
