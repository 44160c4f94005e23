"""Limits of slabmd that hold whatever the input's format, so that a converted file also loads."""

from __future__ import annotations

import numpy as np

from .findings import Findings
from .system import System, distinct, pair_keys, pairs_from_keys

MOST_ARMS = 4  # of a star of constraints


def check_system(system: System, where: object, findings: Findings) -> None:
    longest = max(float(system.lj.cutoff.max()), system.coulomb.get("cutoff", 0.0))
    if longest > system.edges.min() / 2:
        unit = "nm" if system.units == "molecular" else "sigma"
        findings.refuse(
            where,
            f"the cutoff, {longest:g} {unit}, is over half the box's shortest edge, "
            f"{system.edges.min():g} {unit}; replicate the system or shorten the cutoff",
        )
    tables = [terms.parameters for batches in system.topology.batches.values() for terms in batches]
    if not all(np.isfinite(table).all() for table in [system.lj.c12, system.lj.c6, *tables]):
        findings.refuse(
            where, "the force field has a negative epsilon or sigma to mix, or numbers that overflow"
        )
    if system.velocity is not None and not np.isfinite(system.velocity).all():
        findings.refuse(where, "the velocities overflow")
    if "constraint" in system.topology.batches:
        check_constraints(system, where, findings)


def check_constraints(system: System, where: object, findings: Findings) -> None:
    """Each constraint must be the arm of a star or the side of a lone triangle."""
    terms = system.topology.merged("constraint")
    if not (terms.parameters > 0).all():
        findings.refuse(where, "a constraint has a length of 0 or less")
    keys = distinct(pair_keys(terms.atoms))
    if len(keys) < len(terms.atoms):
        findings.refuse(where, "a pair of atoms is constrained twice")
    pairs = pairs_from_keys(keys)
    degree = np.bincount(pairs.ravel())
    partner_sum = np.bincount(pairs.ravel(), weights=pairs[:, ::-1].ravel())
    ends = degree[pairs]
    other_partner = partner_sum[pairs] - pairs[:, ::-1]  # meaningful for atoms with two partners
    in_star = (ends.min(axis=1) == 1) & (ends.max(axis=1) <= MOST_ARMS)
    in_triangle = (ends == 2).all(axis=1) & (other_partner[:, 0] == other_partner[:, 1])
    wrong = pairs[~(in_star | in_triangle)]
    if len(wrong):
        findings.refuse(
            where,
            f"coupled constraints are not supported (atoms {wrong[0, 0]} and {wrong[0, 1]}, counted from "
            f"0, and {len(wrong) - 1} more pairs); constrain only bonds to hydrogen and rigid water",
        )
