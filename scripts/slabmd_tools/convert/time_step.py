"""The time step for an input that has none."""

from __future__ import annotations

import math

import numpy as np

from .molecular import contains
from .system import System, distinct, pair_keys

STEPS = (0.002, 0.001, 0.0005, 0.00025)  # in ps, from the longest, which is only for systems with constraints
# A bond to hydrogen swings in 9 to 13 fs, and the quickest between heavier atoms of a protein in about 20.
LEAST_STEPS_PER_PERIOD = 7.5


def shortest_period(system: System) -> float:
    """Of the bonds that are not constrained, each taken as two masses on a spring."""
    fixed = distinct(pair_keys(system.topology.atoms_of("constraint", 2)))
    squares = [0.0]  # of angular frequencies
    for style in system.topology.batches.keys() & {"bond_harmonic", "bond_gromos"}:
        for terms in system.topology.batches[style]:
            k, length = terms.parameters[terms.rows].T
            stiffness = k if style == "bond_harmonic" else 2 * k * length**2
            mass = system.mass[terms.atoms]
            swings = mass.all(axis=1) & ~contains(fixed, pair_keys(terms.atoms))  # a virtual site does not
            squares.append(np.max(stiffness[swings] * (1 / mass[swings]).sum(axis=1), initial=0))
    return 2 * math.pi / math.sqrt(max(squares)) if max(squares) else math.inf


def default_time_step(system: System) -> float:
    longest = shortest_period(system) / LEAST_STEPS_PER_PERIOD
    steps = STEPS if "constraint" in system.topology.batches else STEPS[1:]
    return next((step for step in steps if step <= longest), steps[-1])
