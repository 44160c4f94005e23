"""A run that has gone wrong says so, in the same words on any rank count; a sound one is left alone."""

import re

import numpy as np
import pytest

from support import System, samples


def pair(distance, speed=0.0, **changes):
    """Atoms 7 and 12 part along z, across the middle of the box, among bystanders at rest."""
    position = samples.lattice((4, 4, 1), 3.0)
    velocity = np.zeros_like(position)
    position[[7, 12]] = [[5, 5, 6 - distance / 2], [5, 5, 6 + distance / 2]]
    velocity[[7, 12], 2] = -speed, speed
    return System(12, position, velocity=velocity, **changes)


def fene(distance, speed):
    return pair(distance, speed, lj=samples.WCA, topology={"bond_fene": ([[7, 12]], [[30.0, 1.5, 1.0, 1.0]])})


def runaway():
    system = pair(2.0, lj=samples.IDEAL)
    system.velocity[7] = [0, 0, 1e5]
    return system


def collision():
    """They all but meet at the end of step 3, having jumped over each other's repulsion."""
    return pair(6.001, -2.0, lj=samples.WCA, settings={"dt": 0.5})


def unstable_spring():
    """Velocity Verlet is stable for omega dt < 2; at 2.0001 the amplitude grows by 2% a step."""
    topology = {"bond_harmonic": ([[7, 12]], [[50.0, 2.0]])}
    return pair(2.01, lj=samples.IDEAL, topology=topology, settings={"dt": 0.20001, "steps": 120})


def spinning_rotor():
    """In one step the ends move sideways by more than the length: no pull along the bond restores it."""
    system = pair(0.5, lj=samples.IDEAL, topology={"constraint": ([[7, 12]], [[0.5]])})
    system.velocity[[7, 12], 0] = -60, 60
    return system


def gathering_ions():
    """Faint like charges fly at one point of a coarse grid, until it holds too many."""
    sites = samples.lattice((10, 10, 10), 8.0) - 40
    coulomb = {"method": "pme", "cutoff": 20.0, "tolerance": 0.1}
    charged = {"charge": np.full(len(sites), 1e-3), "lj": samples.IDEAL, "coulomb": coulomb}
    return System(80, sites, velocity=-sites, settings={"dt": 0.01, "steps": 95}, **charged)


# The system, and what the message must hold.
FAULTS = {
    "lost_atom": (runaway, [r"\b7\b", "time step|--dt"]),
    "overflow": (collision, [r"step 3\b", r"\b(7|12)\b", "time step|--dt"]),
    "broken_fene": (lambda: fene(1.0, 40.0), ["FENE", r"\b7\b", r"\b12\b", "time step|--dt"]),
    "energy_gain": (unstable_spring, ["energy", "time step|--dt"]),
    "grid_overflow": (gathering_ions, [r"step [1-9]\d\b", "PME grid overflows"]),
    "constraint": (spinning_rotor, ["constraint", r"\b7\b", r"\b12\b", "time step|--dt"]),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_unsound_run(slabmd, backend, fault):
    make, patterns = FAULTS[fault]
    one, three = (slabmd.run(make(), ranks=ranks, status=3, progress="off") for ranks in (1, 3))
    reason = one.report["reason"]
    for pattern in [r"step \d+", *patterns]:
        assert re.search(pattern, reason), reason
    for result in (one, three):
        assert result.report["verdict"] == "fail"
        assert result.report["reason"] == reason
        assert "performance" not in result.report
        assert result.stderr.count(reason) == 1
        assert not re.search(r"ms/step|ms per step|ns/day|steps/s", result.stdout)


def test_liquid_that_blows_up(slabmd, backend):
    system = samples.fluid(settings={"dt": 0.04})
    one = slabmd.run(system, status=3)
    other = slabmd.run(system, status=3, ranks=2, skin=0.1, energy_every=7)
    assert other.report["reason"] == one.report["reason"]


def test_fene_bond_that_is_broken_from_the_start(slabmd):
    result = slabmd.run(fene(1.6, 0.0), status=2, ranks=2)
    assert re.search(r"FENE", result.stderr) and re.search(r"\b7\b.*\b12\b", result.stderr)


@pytest.mark.parametrize("ranks", [1, 3])
def test_coincident_atoms_are_named(slabmd, backend, ranks):
    system = samples.fluid()
    system.position[150] = system.position[31] + [0, 0, system.edges[2]]
    assert re.search(r"\b31\b.*\b150\b", slabmd.run(system, status=2, ranks=ranks).stderr)


def cold_crystal():
    """A shell of neighbours sits on the unshifted cutoff, so the plain total jumps as they cross it."""
    corners = samples.lattice((4, 4, 4), 1.0)
    basis = np.array([[0, 0, 0], [0.5, 0.5, 0], [0.5, 0, 0.5], [0, 0.5, 0.5]])
    spacing = 1.56
    lj = {"epsilon": [[1.0]], "sigma": [[1.0]], "cutoff": np.sqrt(2) * spacing + 1e-4}
    return samples.heated(
        System(4 * spacing, spacing * (corners[:, None] + basis).reshape(-1, 3), lj=lj), 0.001
    )


SOUND = {
    "lattice_at_rest": lambda: System(6.6, samples.lattice((6, 6, 6), 1.1)),
    "lone_atom": lambda: System(6, [[1, 2, 3]]),
    "cold_crystal": cold_crystal,
    "released_from_rest": lambda: pair(0.9),
}


@pytest.mark.parametrize("name", SOUND)
def test_sound_run(slabmd, backend, name):
    result = slabmd.run(SOUND[name](), steps=300)
    assert result.report["verdict"] == "pass"
    assert result.report["performance"]["ms_per_step"] > 0
    if name == "cold_crystal":
        assert abs(result.final["total"] - result.initial["total"]) > result.initial["kinetic"]


@pytest.mark.parametrize(("thermostat", "dt"), [("bussi", 0.022), ("langevin", 0.022)])
def test_a_thermostat_hides_no_unsound_step(slabmd, thermostat, dt):
    options = {"thermostat": thermostat, "temperature": 1.5, "steps": 3000}
    assert "not conserved" in slabmd.run(samples.fluid(), dt=dt, status=3, **options).stderr
    assert slabmd.run(samples.fluid(), dt=0.005, **options).report["verdict"] == "pass"


def test_the_first_step_is_judged(slabmd):
    """Two atoms overlap, and fly apart so fast that they have left each other after one step."""
    system = pair(0.62, lj=samples.WCA, settings={"dt": 0.005})
    assert re.search(r"step 1: energy is not conserved.*minimize", slabmd.run(system, status=3).stderr)
