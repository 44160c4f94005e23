"""Makes a System of what a LAMMPS script has set up for each of its stages."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..drift import check_drift
from ..findings import AlreadyReportedError, Findings, InputError
from ..limits import MAX_TYPES
from ..names import SYMBOLS, element, elements, numbered
from ..outputs import output_settings
from ..protocol import Group, Protocol
from ..seeds import joined_seed
from ..system import Floats, Mask, Strings, System, Topology, distinct_rows
from ..text import read_text
from .barostat import barostat
from .bonded import add_bonded_terms
from .command import Command
from .deform import add_deformation
from .eam import check_special_pairs
from .faces import add_open_axes, add_walls
from .fixes import THERMOSTATS, of_kind, removes_drift
from .flat import flatten
from .geometry import parted_positions
from .holds import add_holds, check_order
from .hybrid import nonbonded
from .interpreter import Interpreter
from .outside import add_outside_forces
from .runs import Run
from .script import Script
from .setup import Cell, Setup
from .special import add_special_pairs
from .springs import add_springs
from .thermostats import Bath, add_thermostats, friction_of, read_baths
from .tip4p import add_tip4p_sites


def is_data_file(path: Path) -> bool:
    return bool(re.search(r"^[ \t]*\d+[ \t]+atom[ \t]+types\b", read_text(path)[:65536], re.MULTILINE))


def element_symbols(setup: Setup, cell: Cell, mass: Floats) -> Strings:
    """Each atom's element, from `dump_modify element` or else its mass. Reduced units have none."""
    if setup.units.name != "molecular":
        return np.full(cell.count, "")
    numbers = {symbol: number for number, symbol in enumerate(SYMBOLS.tolist())}
    words = (setup.dump_elements + [""] * MAX_TYPES)[: cell.type_count["atom"]]
    atomic_number = np.array([numbers.get(word, 0) for word in words])[cell.atoms.type]
    return elements(mass, cell.links["bond"].atoms, atomic_number)


def name_atoms(setup: Setup, cell: Cell, mass: Floats) -> tuple[list[str], dict[str, NDArray[Any]]]:
    """The names of the types, and those of the atoms that the input has."""
    atoms, symbols = cell.atoms, element_symbols(setup, cell, mass)
    given = {**cell.name_hints, **{atom_type: label for label, atom_type in cell.labels["atom"].items()}}
    molecular = setup.units.name == "molecular"
    guesses = {atom_type: element(value) for atom_type, value in cell.masses.items() if molecular}
    used, first = np.unique(atoms.type, return_index=True)
    guesses.update(zip(used.tolist(), symbols[first].tolist(), strict=True))
    known = {atom_type: guess for atom_type, guess in guesses.items() if guess not in ("", "X")} | given
    type_names = [known.get(i, f"T{i + 1}") for i in range(cell.type_count["atom"])]

    names: dict[str, NDArray[Any]] = {}
    if given:
        names["atom"] = np.array([name[:15] for name in type_names])[atoms.type]
    if (symbols != "").any():
        names["element"] = symbols
    if abs(atoms.molecule).max() >= 2**31:
        setup.findings.notice("Atoms", "the molecule ids are too large to keep as residue numbers")
    elif atoms.molecule.any():
        names["residue_number"] = atoms.molecule
    return type_names, names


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
    system.potentials = system.potentials.for_types(source)


def check_switch_of_dihedrals(setup: Setup) -> None:
    """slabmd shifts the energy of 1-4 pairs if, and only if, it has CHARMM's force switch."""
    dihedral, pair = setup.styles["dihedral"], setup.styles["pair"]
    if any("charmmfsw" in word for word in (dihedral.name, *dihedral.command.words)) != ("fsw" in pair.name):
        raise dihedral.command.unsupported(
            f"with pair_style {pair.name}", "charmmfsw goes with lj/charmmfsw, and charmm with lj/charmm"
        )


def build_system(setup: Setup, end: Command) -> System:
    cell, units = setup.cell(end), setup.units
    atoms, topology = cell.atoms, Topology()
    if not len(atoms):
        raise end.error("there are no atoms")
    lj, coulomb, one_four, potentials = nonbonded(setup, cell)
    add_special_pairs(setup.special_bonds, cell, "cutoff" in coulomb, topology)
    ends, weight = add_bonded_terms(setup, cell, topology)
    if len(ends):
        if one_four is None:
            raise setup.styles["dihedral"].command.error(
                "charmm with 1-4 weights needs an lj/charmm pair style"
            )
        check_switch_of_dihedrals(setup)
        c12, c6 = (table[tuple(atoms.type[ends].T)] for table in one_four)
        topology.add_pairs(ends, weight * c12, weight * c6, weight * atoms.charge[ends].prod(axis=1))
    add_springs(setup, topology)
    mass = cell.atom_masses(end)
    type_names, names = name_atoms(setup, cell, mass)
    return System(
        title=cell.title,
        units=units.name,
        edges=cell.edges * units.length,
        tilt=cell.tilt * units.length,
        origin=cell.low * units.length,
        position=parted_positions(cell) * units.length,
        image=atoms.image,
        velocity=atoms.velocity * (units.length / units.time) if atoms.velocity.any() else None,
        mass=mass,
        charge=atoms.charge,
        species=atoms.type,
        type_names=type_names,
        lj=lj,
        coulomb=coulomb,
        potentials=potentials,
        topology=topology,
        settings={"dt": setup.time_step * units.time},
        names=names,
    )


def read_lammps(
    paths: list[Path], variables: dict[str, str], first_run_only: bool, findings: Findings
) -> Iterator[System]:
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
    end = Command("at the end of the script", [], str(scripts[0]))
    runs = interpreter.run_script(first_run_only, end)

    if not findings.problems:
        for path in set(data_files) - set(findings.files_read):
            findings.refuse(path, "the script does not read this data file")
    # slabmd would draw velocities for a stage with a temperature, if the file had none.
    needs_velocities = any(of_kind(run.setup, THERMOSTATS) for run in runs)
    while runs:
        with findings.gathering():
            system = build_stage(runs.pop(0), end)
            system.title = system.title or scripts[0].name
            if needs_velocities and system.velocity is None:
                system.velocity = np.zeros_like(system.position)
            yield system


def add_fixes(run: Run, baths: list[Bath], protocol: Protocol, end: Command) -> dict[str, Any]:
    """Returns the run settings."""
    setup, gathering = run.setup, run.setup.findings.gathering
    settings: dict[str, Any] = {}
    acting_axes: dict[str, Mask] = {bath.identifier: bath.axes for bath in baths}
    with gathering():
        settings |= add_thermostats(run, baths, protocol)
    with gathering():
        settings |= barostat(setup)
    with gathering():
        add_deformation(run, protocol)
    with gathering():
        acting_axes |= add_walls(setup, protocol)
    with gathering():
        acting_axes |= add_outside_forces(setup, protocol)
    if setup.findings.problems:  # whatever else is amiss may only follow from them
        raise AlreadyReportedError
    with gathering():
        add_holds(setup, protocol, end)
        check_order(setup, acting_axes, end)
    with gathering():
        if removes_drift(setup, protocol):
            settings["remove_drift"] = 1
    return settings


def keep_groups(run: Run, protocol: Protocol, end: Command) -> None:
    """Frames have all atoms if a dump's group is not known."""
    setup = run.setup
    if run.dumped and all(name in setup.groups for name in run.dumped):
        protocol.write_only([Group(name, setup.group(name, end)) for name in run.dumped])
    protocol.keep(Group(name, setup.group(name, end)) for name in setup.groups)


def build_stage(run: Run, end: Command) -> System:
    setup, findings = run.setup, run.setup.findings
    protocol, baths, friction = Protocol(), read_baths(run), None
    with findings.gathering():
        friction = friction_of(setup, baths)
    settings = add_fixes(run, baths, protocol, end)
    keep_groups(run, protocol, end)

    system = build_system(setup, end)
    system.protocol = protocol
    add_open_axes(setup, system, end)
    check_special_pairs(system, setup)
    if setup.dimension == 2:
        flatten(setup, system, end)
    system.stage = run.stage
    if run.restarts and "temperature" in settings:  # the same steps would get the same random numbers again
        settings["seed"] = joined_seed([settings.get("seed", 1), -run.restarts])
    system.settings.update(settings | output_settings(run.requests, end.where, findings))
    for fix in () if setup.has_moved else of_kind(setup, THERMOSTATS):
        check_drift(system, fix.where, fix.name, "velocity all zero linear removes it", findings)
    if run.steps is not None:
        system.settings["steps"] = run.steps
    if "temperature" in settings and system.velocity is None and not setup.has_moved:
        findings.notice(
            end.where, "as in LAMMPS, the atoms start at rest; slabmd --new-velocities draws some"
        )
    if friction is not None:
        set_friction(system, friction, end)
    add_tip4p_sites(setup, setup.cell(end), system)
    system.type_names = numbered(system.type_names)
    return system
