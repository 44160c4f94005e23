"""Makes a System of OpenMM's serialized System and State, and its Integrator if there is one."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from slabmd_tools.box import Box

from ..findings import AlreadyReportedError, Findings, InputError
from ..molecular import checked_box
from ..names import elements, type_names
from ..protocol import Group, Protocol
from ..sites import types_apart_from_sites
from ..system import Floats, Mask, System, Topology
from ..text import open_text
from . import custom, distances, nonbonded, schema
from .barostat import BAROSTATS
from .document import Node, parse
from .external import add_external_force
from .run import read_run
from .sites import add_sites

# For each force: slabmd's style, the element that lists the terms, atoms in a term, and its parameters.
BONDED = {
    "HarmonicBondForce": ("bond_harmonic", "Bonds", 2, ["k", "d"]),
    "HarmonicAngleForce": ("angle_harmonic", "Angles", 3, ["k", "a"]),
    "PeriodicTorsionForce": ("dihedral_periodic", "Torsions", 4, ["k", "periodicity", "phase"]),
    "RBTorsionForce": ("dihedral_rb", "Torsions", 4, [f"c{i}" for i in range(6)]),
}
FIXED_MASS = 1.0  # in slabmd only a virtual site has none
DESCRIPTIONS = {  # by a part of the force's name
    "GB": "implicit solvent",
    "Drude": "polarisation",
    "Amoeba": "the polarisable AMOEBA force field",
    "Thermostat": "slabmd has --thermostat langevin or bussi",
}


def add_cmap(force: Node, atom_count: int, topology: Topology) -> None:
    rows, maps = force.rows("Torsions"), force.child("Maps").children
    first, second = (rows.indices(atom_count, *(f"{letter}{i}" for i in range(1, 5))) for letter in "ab")
    rows.reject(
        first[:, 1:] != second[:, :3], "CMAP on torsions that do not share three atoms is not supported"
    )
    used, row = np.unique(rows.indices(len(maps), "map")[:, 0], return_inverse=True)
    tables = []
    for node in (maps[i] for i in used):
        energies = node.own_rows.numbers("e")[:, 0] if node.own_rows else np.zeros(0)
        if len(energies) != node.whole("size", 2) ** 2:
            raise InputError(node.where, f"a map of size {node.word('size')} has {len(energies)} energies")
        tables.append(energies)
    earlier = [batch.parameters[0] for batch in topology.batches.get("cmap", [])]
    if len({len(table) for table in tables + earlier}) > 1:
        raise InputError(force.where, "CMAP with maps of different sizes is not supported")
    topology.add("cmap", np.column_stack([first, second[:, 3]]), tables, row)


def add_force(force: Node, atom_count: int, topology: Topology, findings: Findings) -> None:
    kind = force.word("type")
    if kind in BONDED:
        style, tag, size, names = BONDED[kind]
        atoms, parameters = force.rows(tag).atoms(atom_count, size), force.rows(tag).numbers(*names)
        acting = parameters[:, 0] != 0 if style == "dihedral_periodic" else slice(None)
        topology.add(style, atoms[acting], parameters[acting])
    elif kind == "CMAPTorsionForce":
        add_cmap(force, atom_count, topology)
    elif kind in ("NonbondedForce", "CustomNonbondedForce"):
        nonbonded.check_features(force, findings)
    elif kind == "CMMotionRemover":
        force.whole("frequency", 1, default=1)
        findings.notice(
            force.where, "CMMotionRemover becomes remove_drift, which keeps the centre of mass at rest"
        )
    elif kind not in (*BAROSTATS, *custom.BONDED, "CustomExternalForce"):
        description = "".join(f" ({words})" for part, words in DESCRIPTIONS.items() if part in kind)
        findings.refuse(force.where, f"{kind} is not supported{description}")


def read_box(system: Node, state: Node) -> Box:
    box = (state if state.child("PeriodicBoxVectors").children else system).child("PeriodicBoxVectors")
    vectors = np.array([[box.child(tag).number(axis) for axis in "xyz"] for tag in "ABC"])
    return checked_box(vectors, box.where)


def read_masses(system: Node) -> tuple[Floats, Mask]:
    """And which particles are fixed: those without mass that are no virtual sites."""
    rows, sites = system.rows("Particles"), system.child("Particles").children
    if not len(rows):
        raise InputError(system.where, "the system has no particles")
    mass = rows.numbers("mass")[:, 0]
    is_site = np.isin(np.arange(len(rows)), [site.row for site in sites])
    rows.reject(mass < 0, "a particle has a negative mass")
    return mass, (mass == 0) & ~is_site


def read_vectors(state: Node, tag: str, atom_count: int) -> Floats:
    rows = state.rows(tag)
    if len(rows) != atom_count and (len(rows) or tag == "Positions"):
        message = f"the state has {len(rows)} {tag.lower()}, but the system has {atom_count} particles"
        raise InputError(state.child(tag).where, message)
    return rows.numbers("x", "y", "z")


def check_parameters(forces: list[Node], state: Node, findings: Findings) -> None:
    """Context.setParameter shows only in a state that was written with its parameters."""
    stored = state.child("Parameters")
    unused = set(stored.attributes)
    for force in forces:
        unused -= set(BAROSTATS.get(force.word("type"), {}).values())
        for name, value in custom.global_parameters(force, stored).items():
            unused.discard(name)
            if name not in stored.attributes and force.word("type") != "NonbondedForce":
                # A default of 0 is how a force waits for its value, and taking it would drop the force.
                (findings.notice if value else findings.refuse)(
                    force.where,
                    f"the state has no value for the global parameter {name}, whose default is {value:g}; "
                    "write the state with getParameters=True",
                )
    if unused:
        findings.notice(stored.where, f"no force uses the state's parameters {', '.join(sorted(unused))}")


def build_system(
    system: Node, state: Node, position: Floats, velocity: Floats | None, findings: Findings
) -> System:
    atom_count, topology, protocol = len(system.rows("Particles")), Topology(), Protocol()
    with findings.gathering():
        mass, fixed = read_masses(system)
        add_sites(system.child("Particles"), atom_count, topology)
    forces = system.child("Forces").children
    with findings.gathering():
        box = read_box(system, state)
        for force in forces:
            if force.attributes.get("type") == "CustomExternalForce" and len(position):
                with findings.gathering():
                    add_external_force(force, position, box, state.child("Parameters"), topology, protocol)
    with findings.gathering():
        rows = system.rows("Constraints")
        topology.add("constraint", rows.atoms(atom_count, 2), rows.numbers("d"))
    for force in forces:
        with findings.gathering():
            add_force(force, atom_count, topology, findings)

    standard = [force for force in forces if force.attributes.get("type") == "NonbondedForce"]
    pair_forces = standard + [
        force for force in forces if force.attributes.get("type") == "CustomNonbondedForce"
    ]
    if len(standard) > 1:
        findings.refuse(standard[1].where, "a second NonbondedForce is not supported")
    switch = None
    with findings.gathering():
        if not pair_forces:
            raise InputError(system.where, "a system without a periodic NonbondedForce is not supported")
        lj, species = nonbonded.lennard_jones(pair_forces, atom_count, state.child("Parameters"))
        switch = nonbonded.force_switch(lj)
        nonbonded.add_exceptions(pair_forces, atom_count, topology)
    for force in forces:
        if force.attributes.get("type") in custom.BONDED:
            with findings.gathering():
                parameters = state.child("Parameters")
                if notice := custom.add_custom_terms(force, atom_count, parameters, switch, topology):
                    findings.notice(force.where, notice)
    if findings.problems:
        raise AlreadyReportedError
    charge, coulomb = (
        nonbonded.electrostatics(standard[0], atom_count, findings)
        if standard
        else (np.zeros(atom_count), {})
    )
    bonds = np.concatenate([topology.atoms_of(style, 2) for style in ("bond_harmonic", "constraint")])
    symbols = elements(mass, bonds)
    if fixed.any():
        mass = np.where(fixed, FIXED_MASS, mass)
        protocol.add("holds", "fixed", system.where, Group("fixed", fixed))
        findings.notice(
            system.where, f"{fixed.sum()} particles without mass are frozen, with a mass of {FIXED_MASS:g}"
        )
    everything = [(Group("System", np.ones(atom_count, dtype=bool)), "xyz")]
    removes = any(force.word("type") == "CMMotionRemover" for force in forces)
    if not mass.all():
        used, species = types_apart_from_sites(species, mass)
        lj.c12, lj.c6, lj.cutoff = (table[np.ix_(used, used)] for table in (lj.c12, lj.c6, lj.cutoff))
    return System(
        title=Path(system.source).name,
        units="molecular",
        edges=box.edges,
        tilt=box.tilt,
        origin=np.zeros(3),
        position=position,
        image=None,
        velocity=velocity,
        mass=mass,
        charge=charge,
        species=species,
        type_names=type_names(species, symbols),
        lj=lj,
        coulomb=coulomb,
        topology=topology,
        settings={"remove_drift": int(removes and protocol.remove_drift(everything, system.where, "xyz"))},
        protocol=protocol,
        names={"element": symbols} if (symbols != "").any() else {},
    )


def read_openmm(paths: list[Path], findings: Findings) -> System:
    documents: dict[str, Node] = {}
    for path in paths:
        with open_text(path) as file:
            root = parse(file, str(path))
        kind = root.attributes.get("type", root.tag)
        kind = "Integrator" if kind.endswith("Integrator") else kind
        if kind not in ("System", "State", "Integrator"):
            raise InputError(path, f"this holds a {kind}, not an OpenMM System, State or Integrator")
        schema.check(root, findings)
        if documents.setdefault(kind, root) is not root:
            raise InputError(path, f"a second {kind}; give one system.xml and one state.xml")
    if "System" not in documents or "State" not in documents:
        raise InputError(paths[0], "OpenMM input is two files: system.xml, and state.xml with the positions")

    state, atom_count = documents["State"], len(documents["System"].rows("Particles"))
    forces = documents["System"].child("Forces").children
    settings, friction = read_run(documents.get("Integrator"), forces, state, findings)
    position = velocity = np.zeros((0, 3))
    with findings.gathering():
        position, velocity = (read_vectors(state, tag, atom_count) for tag in ("Positions", "Velocities"))
    with findings.gathering():
        check_parameters(forces, state, findings)
    if len(velocity) and not velocity.any():
        findings.notice(
            state.where, "the velocities are all 0 and are left out, so that slabmd can draw some"
        )
    system = build_system(
        documents["System"], state, position, velocity if velocity.any() else None, findings
    )
    distances.check_direct_distances(documents["System"], system, findings)
    system.settings.update(settings)
    if friction is not None:
        system.friction = np.full(len(system.type_names), friction)
    return system
