"""The pressure tensor: the energy's slope under strain, the atoms' motion, and the constraint forces."""

import numpy as np
import pytest

from support import System, samples
from support.reference import Reference

PARTS = [(0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2)]


def six_of(matrix):
    return np.array([matrix[part] for part in PARTS])


def slope_under_strain(system, a, b, step=1e-7):
    """Axis a moves in proportion to the coordinate b, which keeps the box in its triangular form."""
    energies = []
    for sign in (1, -1):
        strain = np.eye(3)
        strain[b, a] += sign * step
        strained = system.but(edges=system.vectors @ strain, position=system.position @ strain)
        energies.append(sum(Reference(strained).energy.values()))
    return (energies[0] - energies[1]) / (2 * step)


def bent_chains():
    rng = np.random.default_rng(2)
    system, chains = samples.coils(rng, 12)
    topology = {
        "bond_harmonic": (samples.runs(chains, 2), [[30.0, 1.0]]),
        "angle_harmonic": (samples.runs(chains, 3), [[20.0, 2.0]]),
        "dihedral_periodic": (samples.runs(chains, 4), [[3.0, 3.0, 0.3]]),
        "cmap": (chains, rng.normal(size=(1, 36))),
    }
    return samples.heated(system.but(topology=topology), 1.0)


def tilted_salt():
    pme = {"method": "pme", "cutoff": 2.5, "alpha": 1.2, "grid": [40, 45, 54], "order": 6}
    system = samples.salt(pme, net_charge=3.0)
    tilted = system.but(tilt=(0.5, -0.4, 0.6), topology={"exclusion": ([[0, 1], [2, 3]], None)})
    return tilted.but(position=system.position / system.edges @ tilted.vectors)


@pytest.mark.parametrize("make", [bent_chains, tilted_salt])
def test_virial_is_the_slope_under_strain(slabmd, backend, make):
    system = make()
    found = slabmd.run(system, steps=0).initial
    virial = -np.array([slope_under_strain(system, *part) for part in PARTS])
    motion = six_of((system.mass * system.velocity.T) @ system.velocity)
    assert found["volume"] == pytest.approx(system.edges.prod(), rel=1e-14)
    assert np.multiply(found["pressure_tensor"], found["volume"]) == pytest.approx(
        virial + motion, abs=2e-5 * abs(virial).max()
    )
    assert found["pressure"] == pytest.approx(np.mean(found["pressure_tensor"][:3]))


def test_a_rod_pulls_in_what_its_turning_pushes_out(slabmd, backend):
    axis, turning = np.array([2, 3, 6]) / 7, np.array([3, -2, 0])
    rod = System(5, [2 + 0 * axis, 2 + axis], velocity=[turning, -turning], lj=samples.IDEAL)
    rod.topology = {"constraint": ([[0, 1]], [[1.0]])}
    expected = 2 * (np.outer(turning, turning) - 13 * np.outer(axis, axis)) / 125
    assert slabmd.run(rod, steps=0).initial["pressure_tensor"] == pytest.approx(six_of(expected), abs=1e-6)


def test_langevin_pressure_is_not_cold(slabmd, backend):
    """An ideal gas of rods, each with a spring so stiff that the full step misses a fifth of its heat."""
    count, rng = 300, np.random.default_rng(1)
    shape = np.array([[0, 0, 0], [0.5, 0, 0], [0, 0.05, 0]])
    position = (rng.uniform(0, 10, (count, 1, 3)) + shape).reshape(-1, 3)
    atoms = np.arange(3 * count).reshape(-1, 3)
    topology = {"constraint": (atoms[:, :2], [[0.5]]), "bond_harmonic": (atoms[:, ::2], [[5000.0, 0.0]])}
    gas = System(10, position, lj=samples.IDEAL, topology=topology, settings={"dt": 0.01})
    result = slabmd.run(gas, thermostat="langevin", temperature=1, friction=10, steps=1500, energy_every=5)
    assert result.series("kinetic")[40:].mean() < 0.95 * 4 * count
    assert result.series("pressure")[40:].mean() * 1000 / count == pytest.approx(1, abs=0.04)
