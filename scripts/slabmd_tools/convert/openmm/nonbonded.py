"""NonbondedForce, and the CustomNonbondedForce in which CHARMM and GROMACS systems keep their LJ tables."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..findings import Findings, InputError
from ..limits import check_type_count
from ..system import (
    Floats,
    Integers,
    LennardJones,
    Topology,
    distinct,
    distinct_rows,
    lj_coefficients,
    mix,
    pair_keys,
)
from . import custom
from .document import Node, Rows

METHODS = ("NoCutoff", "CutoffNonPeriodic", "CutoffPeriodic", "Ewald", "PME", "LJPME")
OPENMM_TAIL = 2  # the tail correction that counts pairs as OpenMM does


def method_of(force: Node) -> str:
    index = force.number("method")
    return METHODS[int(index)] if index in range(len(METHODS)) else f"{index:g}"


def check_features(force: Node, findings: Findings) -> None:
    kind, method = force.word("type"), method_of(force)
    if method not in ("CutoffPeriodic", "Ewald", "PME"):
        advice = "use PME or CutoffPeriodic" + (
            "" if method == "LJPME" else ", since slabmd needs a periodic box"
        )
        findings.refuse(force.where, f"{kind} with the method {method} is not supported; {advice}")
    for tag in ("ParticleOffsets", "ExceptionOffsets", "InteractionGroups", "ComputedValues"):
        if force.child(tag).children or force.child(tag).own_rows:
            findings.refuse(force.child(tag).where, f"{kind} with {tag} is not supported")
    if not force.number("includeDirectSpace", 1):
        findings.refuse(force.where, f"{kind} without its direct space part is not supported")


def particles(force: Node, atom_count: int) -> Rows:
    rows = force.rows("Particles")
    if len(rows) != atom_count:
        raise InputError(
            force.where, f"{force.word('type')} has {len(rows)} particles, the system {atom_count}"
        )
    return rows


def lj_settings(force: Node) -> tuple[float, dict[str, Any]]:
    """The cutoff, and the attributes of /forcefield/lj."""
    tail = force.number("dispersionCorrection", 0) or force.number("useLongRangeCorrection", 0)
    cutoff = force.positive("cutoff")
    attributes: dict[str, Any] = {"modifier": "none", "tail": OPENMM_TAIL if tail else 0}
    if force.number("useSwitchingFunction", 0):
        if not 0 <= force.number("switchingDistance") < cutoff:
            raise InputError(force.where, "switchingDistance should be from 0 to below the cutoff")
        attributes.update(modifier="switch", switch_distance=force.number("switchingDistance"))
    return cutoff, attributes


def own_parameters(force: Node, atom_count: int) -> Floats:
    """What decides each particle's Lennard-Jones type within one force."""
    rows = particles(force, atom_count)
    if force.word("type") == "CustomNonbondedForce":
        return custom.per_item_parameters(force, "Particle", rows)[1]
    parameters = rows.numbers("eps", "sig")
    rows.reject(parameters < 0, "eps or sig is negative")
    parameters[parameters[:, 0] == 0] = 0  # sigma is then idle, and should not split types
    return parameters


def lj_of_force(force: Node, parameters: Floats, state_parameters: Node) -> LennardJones:
    """From each type's parameters."""
    cutoff, attributes = lj_settings(force)
    cutoffs = np.full((len(parameters),) * 2, cutoff)
    if force.word("type") == "NonbondedForce":
        return LennardJones(*lj_coefficients(*mix("arithmetic", *parameters.T)), cutoffs, attributes)
    values = {}
    for i, node in enumerate(force.child("PerParticleParameters").children):
        values[f"{node.word('name')}1"], values[f"{node.word('name')}2"] = np.meshgrid(
            *[parameters[:, i]] * 2
        )
    formula = custom.Energy(force, "r", values, (len(parameters),) * 2, state_parameters)
    fit = custom.fit_lennard_jones(formula, custom.DISTANCES[-1] if attributes["tail"] else cutoff)
    if not fit and attributes == {"modifier": "none", "tail": 0}:
        for switch in custom.possible_switches(formula, cutoff):
            if fit := custom.fit_lennard_jones(formula, cutoff, switch):
                attributes.update(modifier="charmm_force_switch", switch_distance=switch.start)
                break
    if fit is None or not all(np.allclose(table, table.T, rtol=1e-9, atol=0) for table in fit):
        raise custom.unrecognised(force, "it is not a symmetric 12-6 Lennard-Jones potential")
    return LennardJones((fit[0] + fit[0].T) / 2, (fit[1] + fit[1].T) / 2, cutoffs, attributes)


def force_switch(lj: LennardJones) -> custom.ForceSwitch | None:
    if lj.attributes["modifier"] != "charmm_force_switch":
        return None
    return custom.ForceSwitch(lj.attributes["switch_distance"], float(lj.cutoff.max()))


def lennard_jones(
    forces: list[Node], atom_count: int, state_parameters: Node
) -> tuple[LennardJones, Integers]:
    """The sum of the forces' LJ terms, and each atom's type. Atoms with equal parameters share a type."""
    parameters = [own_parameters(force, atom_count) for force in forces]
    species = distinct_rows(np.column_stack(parameters))[1]
    examples = np.unique(species, return_index=True)[1]
    check_type_count(len(examples), forces[0].where)
    parts = [lj_of_force(force, parameters[i][examples], state_parameters) for i, force in enumerate(forces)]
    first, *others = [i for i, part in enumerate(parts) if part.c12.any() or part.c6.any()] or [0]
    total = parts[first]
    for i in others:
        if parts[i].attributes != total.attributes or (parts[i].cutoff != total.cutoff).any():
            raise InputError(
                forces[i].where, "LJ forces that differ in cutoff, switch or tail are not supported"
            )
        total.c12, total.c6 = total.c12 + parts[i].c12, total.c6 + parts[i].c6
    return total, species


def add_exceptions(forces: list[Node], atom_count: int, topology: Topology) -> None:
    excluded = []
    for force in forces:
        is_custom = force.word("type") == "CustomNonbondedForce"
        rows = force.rows("Exclusions" if is_custom else "Exceptions")
        pairs = rows.atoms(atom_count, 2)
        excluded.append(distinct(pair_keys(pairs)))
        if not np.array_equal(excluded[0], excluded[-1]):
            raise InputError(force.where, "nonbonded forces that exclude different pairs are not supported")
        if force is forces[0]:
            topology.add("exclusion", pairs)
        if not is_custom:
            if len(excluded[-1]) < len(pairs):
                raise InputError(force.where, "a pair of particles has two exceptions")
            epsilon, sigma, charge_product = rows.numbers("eps", "sig", "q").T
            topology.add_pairs(pairs, *lj_coefficients(epsilon, sigma), charge_product)


def electrostatics(force: Node, atom_count: int, findings: Findings) -> tuple[Floats, dict[str, Any]]:
    """The charges, and the attributes of /forcefield/coulomb."""
    charge = particles(force, atom_count).numbers("q")[:, 0]
    if not charge.any() and not force.rows("Exceptions").numbers("q").any():
        return charge, {}
    settings: dict[str, Any] = {"cutoff": force.positive("cutoff")}
    if method_of(force) == "CutoffPeriodic":
        return charge, {**settings, "method": "reaction_field", "dielectric": force.positive("rfDielectric")}
    settings.update(method="pme", tolerance=force.positive("ewaldTolerance"))
    if method_of(force) == "Ewald":
        findings.notice(force.where, "the Ewald sum becomes smooth PME with the same tolerance")
    elif force.number("alpha", 0):
        settings.update(alpha=force.positive("alpha"), grid=[force.whole(f"n{axis}", 1) for axis in "xyz"])
    return charge, settings
