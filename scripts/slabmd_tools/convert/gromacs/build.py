"""Makes a System of GROMACS's files. Each molecule type is built once, and then copied."""

from __future__ import annotations

import argparse
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slabmd_tools.box import Box

from ..drift import check_drift
from ..findings import AlreadyReportedError, Findings, InputError
from ..limits import MAX_EXCLUSIONS_PER_ATOM, MAX_GROUPS, check_atom_count
from ..molecular import Coordinates, constrain, runs
from ..names import elements, type_names
from ..restraints import RESTRAINT
from ..stage import replacing
from ..system import Floats, Integers, LennardJones, Strings, System, Topology, distinct_rows, pair_keys
from .convention import convention_of
from .forcefield import ForceField, PairTables
from .groups import act_on_groups
from .index import Index
from .leap import LeapOrder
from .molecule import Atoms, TermBuilder
from .preprocessor import Preprocessor
from .run import Run, choose_cutoffs, read_run
from .sites import add_sites
from .topology import NAME_LENGTH, MoleculeType, TopologyFile
from .walls import add_walls, wall_types

BOLTZMANN = 0.00831446261815  # kJ/mol/K
Columns = dict[str, NDArray[Any]]  # each has a value for each atom


@dataclass
class Molecule:
    source: MoleculeType
    columns: Columns
    topology: Topology


def report(source: MoleculeType, findings: Findings) -> None:
    for message, line in source.problems.items():
        findings.refuse(line, message)
    for message, line in source.notices.items():
        findings.notice(line, message)


def build_molecule(source: MoleculeType, forcefield: ForceField, tables: PairTables, run: Run) -> Molecule:
    report(source, forcefield.findings)
    types = np.array([tables.index[name] for name in source.types])
    charge, mass = np.array(source.charges), np.array(source.masses)
    hydrogen = np.array([name[0] in "Hh" for name in source.atom_names])
    residue = np.array(source.residue_names)
    with_angles = run.constraints.endswith("angles")
    constraints = "all-bonds" if with_angles else run.constraints
    terms = TermBuilder(source, Atoms(types, charge, residue, hydrogen), forcefield, tables, constraints)
    with forcefield.findings.gathering():
        add_sites(source, mass, terms.topology)
    source.listings.clear()  # their memory counts if the molecule is the whole system

    atomic_number = np.array([forcefield.atom_types[name].atomic_number for name in source.types])
    bonds = np.concatenate([*terms.connections, terms.topology.atoms_of("constraint", 2)])
    symbols = elements(mass, pairs_once(bonds[mass[bonds].all(axis=1)]), atomic_number)
    if run.rigid_water or with_angles:
        constrain(terms.topology, symbols, "water")
    if run.mdp and with_angles and any(style.startswith("angle") for style in terms.topology.batches):
        run.mdp.refuse("constraints", f"is not supported for {source.name} (constraints on angles)")
    columns: Columns = {
        "type": types,
        "charge": charge,
        "mass": mass,
        "atom": np.array(source.atom_names),
        "residue": residue,
        "residue_number": np.array(source.residue_numbers),
        "segment": np.full(len(types), source.name[:NAME_LENGTH]),
        "element": symbols,
    }
    return Molecule(source, columns, terms.topology)


def pairs_once(pairs: Integers) -> Integers:
    return np.asarray(pairs[np.unique(pair_keys(pairs), return_index=True)[1]])


def tile(molecules: list[Molecule], order: Integers, where: Path) -> tuple[Columns, Topology]:
    """`order` says which of the molecules each of the system's is."""
    sizes = np.array([len(molecule.source.types) for molecule in molecules])
    copy, original = runs((np.cumsum(sizes) - sizes)[order], sizes[order])
    starts = np.cumsum(sizes[order]) - sizes[order]
    columns = {
        key: np.concatenate([molecule.columns[key] for molecule in molecules])[original]
        for key in molecules[0].columns
    }

    # As in GROMACS, molecules of one residue are numbered on from the highest residue of the others.
    numbers = columns["residue_number"]
    single = np.array([np.ptp(molecule.columns["residue_number"]) == 0 for molecule in molecules])[order]
    numbers[single[copy]] = (numbers[~single[copy]].max(initial=0) + np.cumsum(single))[copy][single[copy]]

    topology, room = Topology(), 10**7 + MAX_EXCLUSIONS_PER_ATOM * len(copy)
    copies = np.split(starts[np.argsort(order, kind="stable")], np.cumsum(np.bincount(order))[:-1])
    for molecule, offsets in zip(molecules, copies, strict=True):
        for style, batches in molecule.topology.batches.items():
            for terms in batches:
                room -= len(offsets) * len(terms.atoms)
                if room < 0:
                    raise InputError(where, f"there are over {MAX_EXCLUSIONS_PER_ATOM} terms for each atom")
                atoms = (offsets[:, None, None] + terms.atoms).reshape(-1, terms.atoms.shape[1])
                topology.add(style, atoms, terms.parameters, np.tile(terms.rows, len(offsets)))
        molecule.topology = Topology()
    return columns, topology


def merge_types(columns: Columns, tables: PairTables) -> tuple[Integers, Integers]:
    """Types of one element with equal LJ coefficients become one. Returns the species, and a type of each."""
    keys = [tables.ordinary[:, i].tobytes() for i in range(len(tables.index))]
    first = {key: i for i, key in reversed(list(enumerate(keys)))}
    same = np.array([first[key] for key in keys])[columns["type"]]
    element = np.unique(columns["element"], return_inverse=True)[1]
    different, species = distinct_rows(np.column_stack([same, element]).astype(np.float64))
    return species, different[:, 0].astype(np.int64)


def check_names(start: Coordinates, names: Strings, findings: Findings) -> None:
    """Names that differ are common. The same names in another order mean that the atoms are mixed up."""
    if start.atom_names is None:
        return
    ours, theirs = names.astype("U5"), start.atom_names.astype("U5")
    wrong = np.flatnonzero(ours != theirs)
    if not len(wrong):
        return
    i = wrong[0]
    message = (
        f"atom {i + 1} is {theirs[i]} here, but {ours[i]} in the topology, and {len(wrong) - 1} more differ"
    )
    if Counter(ours[wrong].tolist()) == Counter(theirs[wrong].tolist()):
        findings.refuse(start.path, f"{message}; the atoms are in another order")
    else:
        findings.notice(start.path, f"{message}; the topology's names hold")


def first_velocities(start: Coordinates, mass: Floats, run: Run, moves: bool | None) -> Floats | None:
    """None lets slabmd draw them at the file's temperature, which this sets if no thermostat has."""
    wanted = run.start_temperature
    if wanted is None:
        if start.velocity is not None and start.velocity.any():
            return start.velocity
        if run.mdp and run.coupling and not moves:
            run.mdp.notice("gen-vel", f"starts the atoms at rest, as {start.path} has no velocities")
            return np.zeros_like(start.position)
        return None
    if run.settings.setdefault("temperature", wanted) == wanted:
        return None
    random = np.random.default_rng(run.settings["seed"])
    velocity = (
        random.standard_normal((len(mass), 3))
        * np.sqrt(BOLTZMANN * wanted / np.where(mass, mass, np.inf))[:, None]
    )
    return np.asarray(velocity - np.average(velocity, axis=0, weights=mass))


def change_velocities(system: System, run: Run, moves: bool) -> None:
    """For a later stage, which keeps the velocities that it is handed unless it generates new ones."""
    generates = run.start_temperature is not None
    if generates and system.velocity is None:
        system.stage.attributes["new_velocities"] = 1
    elif system.velocity is not None and (generates or not moves):
        system.stage.velocity_changes.append(replacing(system.velocity))
    system.velocity = None


def build_atoms(
    file: TopologyFile, path: Path, start: Coordinates, run: Run
) -> tuple[Columns, Topology, PairTables]:
    forcefield, findings = file.forcefield, file.findings
    if not file.molecules:
        raise InputError(path, "there is no [ molecules ] section, or it lists no molecule")
    atom_count = sum(len(source.types) * count for source, count in file.molecules)
    check_atom_count(atom_count, path)
    start.check_count(atom_count, path)

    sources = {source.name: source for source, _ in file.molecules}
    used_types = dict.fromkeys(name for source in sources.values() for name in source.types)
    tables = forcefield.pair_tables(
        list(used_types | dict.fromkeys(wall_types(run.mdp, run.protocol, forcefield))), path
    )
    leap = LeapOrder(forcefield)
    for source in file.molecule_types.values():
        leap.reorder(source, source.types)
    molecules = [build_molecule(source, forcefield, tables, run) for source in sources.values()]
    index = {name: i for i, name in enumerate(sources)}
    order = np.repeat([index[source.name] for source, _ in file.molecules], [n for _, n in file.molecules])
    columns, topology = tile(molecules, order, path)

    if file.intermolecular:
        report(file.intermolecular, findings)
        leap.reorder(file.intermolecular, np.take(list(used_types), columns["type"]).tolist())
        atoms = Atoms(
            columns["type"], columns["charge"], columns["residue"], np.zeros(atom_count, dtype=bool)
        )
        between = TermBuilder(file.intermolecular, atoms, forcefield, tables, "none").topology
        for style, batches in between.batches.items():
            topology.batches.setdefault(style, []).extend(batches)
    return columns, topology, tables


def read_gromacs(
    top: Path,
    start: Coordinates,
    mdp: Path | None,
    ndx: Path | None,
    options: argparse.Namespace,
    findings: Findings,
    moves: bool | None = None,
) -> System:
    """For any stage but the first, `moves` says whether the atoms have velocities by then."""
    box = Box(np.ones(3))
    with findings.gathering():
        box = start.box(options.box)
    run = read_run(mdp, box.lengths, options, findings)
    preprocessor = Preprocessor(run.defines, run.folders, findings)
    file = TopologyFile(preprocessor.read(top), preprocessor.macros, findings)
    if not mdp:
        convention = convention_of(file.forcefield, preprocessor.macros, options.cutoff)
        choose_cutoffs(run, options, convention, top, findings)
    if run.coulomb["method"] == "reaction_field":
        run.coulomb["excluded_pairs"] = 1
    if "FLEXIBLE" in preprocessor.macros and not options.constraints:
        run.rigid_water = False
    columns, topology, tables = build_atoms(file, top, start, run)
    check_names(start, columns["atom"], findings)
    index = Index(ndx, columns["atom"], columns["residue"])
    if findings.problems:
        raise AlreadyReportedError

    species, kept = merge_types(columns, tables)
    c12, c6 = tables.ordinary[:, kept][:, :, kept]
    pairs = topology.batches.get("pair", [])
    charged = columns["charge"].any() or any(terms.parameters[:, 2].any() for terms in pairs)
    system = System(
        title=file.title or top.name,
        units="molecular",
        edges=box.edges,
        tilt=box.tilt,
        origin=np.zeros(3),
        position=start.position,
        image=None,
        velocity=first_velocities(start, columns["mass"], run, moves),
        mass=columns["mass"],
        charge=columns["charge"],
        species=species,
        type_names=type_names(species, columns["element"]),
        lj=LennardJones(c12, c6, np.full_like(c12, run.lj_cutoff), run.lj),
        coulomb=run.coulomb if charged else {},
        topology=topology,
        settings=run.settings,
        friction=np.full(len(c12), run.coupling.friction) if run.coupling.friction else None,
        names={key: columns[key] for key in ("atom", "residue", "residue_number", "segment", "element")},
        stage=run.stage,
        protocol=run.protocol,
    )
    if moves is not None:
        change_velocities(system, run, moves)
    if run.mdp:
        if RESTRAINT in topology.batches or "refcoord-scaling" in run.mdp.places:
            system.restraint_scaling = run.mdp.choice("refcoord-scaling", "no", "all", "com")
        if walls := [tables.index[name] for name in wall_types(run.mdp, run.protocol, file.forcefield)]:
            add_walls(run.mdp, run.protocol, tables.ordinary[:, walls][:, :, kept])
        act_on_groups(run.mdp, index, system, run.coupling)
        check_drift(system, run.mdp.where("tcoupl"), "tcoupl", "comm-mode = Linear removes it", findings)
    if not run.protocol.keep(index.groups()):
        findings.notice(ndx or top, f"the file keeps only {MAX_GROUPS} groups, those in use first")
    return system
