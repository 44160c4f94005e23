"""The last step for AMBER and CHARMM input: joins atoms, terms, coordinates and options into a System."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from .findings import AlreadyReportedError, Findings
from .molecular import Atoms, Choices, Coordinates, constrain, constrain_all_bonds
from .names import elements, type_names
from .order import order_of
from .sites import types_apart_from_sites
from .system import System, Topology


def assemble(
    path: Path,
    atoms: Atoms,
    topology: Topology,
    start: Coordinates,
    given_edges: list[float] | None,
    choices: Choices,
    findings: Findings,
) -> System:
    with findings.gathering():
        box = start.box(given_edges)
    start.check_count(len(atoms.mass), path)
    order = order_of(atoms.names, atoms.residue_id, start, findings)
    if findings.problems:
        raise AlreadyReportedError

    symbols = elements(atoms.mass, topology.atoms_of("bond_harmonic", 2), atoms.atomic_number)
    constrain(topology, symbols, choices.constraints)
    if choices.constraints == "all-bonds":
        constrain_all_bonds(topology, atoms.mass)
    # Types that act alike become one, which keeps the engine's tables small.
    alike: dict[bytes, int] = {}
    merged = np.array([alike.setdefault(row.tobytes(), t) for t, row in enumerate(atoms.lj)])
    used, species = types_apart_from_sites(merged[atoms.lj_type], atoms.mass)
    lj = atoms.lj[np.ix_(used, used)]
    return System(
        title=path.name,
        units="molecular",
        edges=box.edges,
        tilt=box.tilt,
        origin=np.zeros(3),
        position=start.position[order],
        image=None,
        velocity=start.velocity[order] if start.velocity is not None and start.velocity.any() else None,
        mass=atoms.mass,
        charge=atoms.charge,
        species=species,
        type_names=type_names(species, symbols),
        lj=choices.lennard_jones(lj[..., 0], lj[..., 1]),
        coulomb=choices.electrostatics() if atoms.charge.any() else {},
        topology=topology,
        names=atoms.names | {"element": symbols},
        residue_id=atoms.residue_id,
    )
