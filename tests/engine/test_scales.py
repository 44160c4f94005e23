"""Force fields and boxes of unusual scale: the forces are right, or the run is refused or stopped."""

import re
import resource

import numpy as np
import pytest

from support import System, samples
from support.protocols import item, with_items
from support.reference import Reference, nearest_image


def crystal(epsilon, sigma, **changes):
    """Atoms of each type form a block of their own, out of the others' reach."""
    block = samples.lattice((3, 3, 3), 1.1) + np.random.default_rng(1).normal(0, 0.04, (27, 3))
    types = len(epsilon)
    position = np.concatenate([block + np.array([0, 0, 6 * n]) for n in range(types)])
    lj = {"epsilon": epsilon, "sigma": sigma, "cutoff": 2.5}
    return System([6, 6, 6 * types], position, species=np.arange(types).repeat(27), lj=lj, **changes)


def assert_right_in_each_block(slabmd, system, strength):
    """`strength` gives force over distance, from the distance and the block's number."""
    found = slabmd.run(system, steps=0, frames=1).frames("force")[0].reshape(-1, 27, 3)
    for n, block in enumerate(system.position.reshape(-1, 27, 3)):
        d = nearest_image(block[:, None] - block, system.edges)
        r = np.linalg.norm(d, axis=-1) + 9 * np.eye(27)
        expected = ((strength(r, n) * (r < 2.5))[..., None] * d).sum(1)
        assert np.linalg.norm(found[n] - expected) < 2e-3 * np.linalg.norm(expected)


@pytest.mark.parametrize("depths", [[1.0, 1e6], [1e-5, 1.0], [1e-6], [1e9]], ids=str)
def test_weak_and_strong_atoms_all_get_their_forces(slabmd, backend, depths):
    system = crystal(np.sqrt(np.outer(depths, depths)), np.ones((len(depths),) * 2))
    assert_right_in_each_block(slabmd, system, lambda r, n: 24 * depths[n] * (2 * r**-14 - r**-8))


def test_weak_repulsion_or_charges_alone(slabmd, backend):
    system = crystal([[0.0]], [[1.0]])
    repulsive = system.but(lj={"c12": [[4e-6]], "c6": [[0.0]], "cutoff": 2.5})
    assert_right_in_each_block(slabmd, repulsive, lambda r, _: 48e-6 * r**-14)
    charged = system.but(charge=np.full(27, 1e-3), coulomb={"method": "cutoff", "cutoff": 2.5})
    assert_right_in_each_block(slabmd, charged, lambda r, _: 1e-6 * r**-3)


FAINT = {"epsilon": [[1e-12]], "sigma": [[1.0]], "cutoff": 2.5}


def spring(k, **changes):
    topology = {"bond_harmonic": ([[0, 1]], [[k, 1.0]])}
    return System(10, [[1, 1, 1], [2.1, 1, 1]], topology=topology, **changes)


@pytest.mark.parametrize(("k", "lj"), [(400, FAINT), (1e-5, samples.IDEAL), (1e12, samples.IDEAL)])
def test_a_bond_sets_the_scale_too(slabmd, backend, k, lj):
    force = slabmd.run(spring(k, lj=lj), steps=0, frames=1).frames("force")[0]
    assert force[0, 0] == pytest.approx(0.1 * k, rel=0.02)


def test_faint_atoms_collide_without_overflow(slabmd, backend):
    system = System(6, [[1, 1, 1], [1.3, 1, 1]], velocity=[[1, 0, 0], [-1, 0, 0]], lj=FAINT)
    velocity = slabmd.run(system, steps=500, dt=0.0005, frames=500).frames("velocity")[-1]
    assert velocity[:, 0] == pytest.approx([-1, 1], rel=1e-3)


def arms(style, parameters, count, speed, reach=1.0):
    """The first atom flies away from the others, along z."""
    position = [[5, 5, 5 + reach], [5, 5.5, 5], [6, 5, 5], [6, 6, 4.5]][:count]
    velocity = np.zeros((count, 3))
    velocity[0, 2] = speed
    topology = {style: ([list(range(count))], [parameters])}
    return System(12, position, velocity=velocity, lj=samples.IDEAL, topology=topology)


REFUSED = {
    "tiny_sigma": (
        lambda: crystal(np.ones((2, 2)), [[1, 1], [1, 1e-6]]),
        "types 1 and 1: sigma is too small",
    ),
    "faint": (lambda: crystal([[1e-12]], [[1.0]]), "forces are near 1"),
    "stiff_beside_ordinary": (lambda: spring(1e12), "round the weakest away"),
    "long_bond": (lambda: arms("bond_harmonic", [1, 6.5], 2, 0), "6.5 is half the box"),
    "stretched_bond": (lambda: arms("bond_harmonic", [1, 1], 2, 0, 6.0), "atoms 0 and 1 are half the box"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_cannot_be_right_is_refused(slabmd, name):
    make, cause = REFUSED[name]
    assert cause in slabmd.run(make(), status=2).stderr


@pytest.mark.parametrize(
    ("style", "parameters", "count"),
    [("bond_harmonic", [0.01, 1], 2), ("angle_cosine", [0.01], 3), ("dihedral_periodic", [0.01, 1, 0], 4)],
)
def test_a_term_that_reaches_half_the_box_stops_the_run(slabmd, backend, style, parameters, count):
    one, two = (slabmd.run(arms(style, parameters, count, 5.0), ranks=n, status=3) for n in (1, 2))
    assert re.match(r"step 19\d: the bonded atoms 0 and 1 are half the box apart", one.report["reason"])
    assert two.report["reason"] == one.report["reason"]


@pytest.mark.parametrize("edge", [5.0, 5.3, 6.1, 6.7])
@pytest.mark.parametrize("excluded", [False, True])
def test_forces_are_opposite_at_exactly_half_a_box(slabmd, backend, edge, excluded):
    """By symmetry both are 0, whichever image is taken for the nearest."""
    cutoff = edge / 2 * (1 + 5e-8)
    system = System(
        edge, [[0, 0, 0], [edge / 2, 0, 0]], lj={"epsilon": [[1.0]], "sigma": [[2.0]], "cutoff": cutoff}
    )
    if excluded:
        coulomb = {"method": "pme", "cutoff": 2.0, "alpha": 1.0, "grid": [16, 16, 16]}
        system = system.but(charge=[1.0, -1.0], coulomb=coulomb, topology={"exclusion": ([[0, 1]], None)})
    assert slabmd.run(system, steps=0, frames=1).frames("force") == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize(("spread", "cause"), [(0.0, "63998 others are coincident"), (0.5, "limit is 16384")])
@pytest.mark.parametrize("ranks", [1, 2])
def test_a_crowd_is_refused_before_its_pairs_fill_the_memory(slabmd, spread, cause, ranks):
    def limit_cpu_time():
        resource.setrlimit(resource.RLIMIT_CPU, (5, 5))

    position = np.random.default_rng(1).uniform(0, spread, (64000, 3))
    path = System(44, position).write(slabmd.folder / "crowd.h5")
    assert cause in slabmd(path, "--backend", "cpu", ranks=ranks, status=2, preexec_fn=limit_cpu_time).stderr


@pytest.mark.parametrize("grid", [[1290] * 3, [4, 4, 100_000_000]], ids=str)
def test_a_grid_whose_padding_passes_the_limit_is_refused(slabmd, grid):
    system = samples.salt({"method": "pme", "cutoff": 3.0, "grid": grid, "order": 4})
    assert "limit of 2^31 points" in slabmd.run(system, status=2).stderr


@pytest.mark.parametrize(("edge", "cutoff"), [(1000.0, 480.0), (100.0, 49.0)])
def test_dilute_ions_get_their_forces(slabmd, backend, edge, cutoff):
    rng = np.random.default_rng(1)
    position = samples.lattice((4, 4, 4), edge / 4) + rng.normal(0, 0.03 * edge, (64, 3))
    charge = rng.permutation(64) % 2 * 2.0 - 1
    lj, coulomb = (
        {"epsilon": [[0.5]], "sigma": [[0.3]], "cutoff": 1.0},
        {"method": "cutoff", "cutoff": cutoff},
    )
    system = System(edge, position, units="molecular", mass=23.0, charge=charge, lj=lj, coulomb=coulomb)
    expected = Reference(system).force
    found = slabmd.run(system, steps=0, frames=1).frames("force")[0]
    assert np.linalg.norm(found - expected) < 2e-3 * np.linalg.norm(expected)


def test_a_temperature_is_held_or_refused(slabmd):
    crystal, options = slabmd.generate("lj", 256), {"thermostat": "langevin", "new_velocities": True}
    refusal = slabmd.run(crystal, temperature=1e-11, status=2, **options).stderr
    least = float(re.search(r"too low to be held.* at least (\S+)", refusal)[1])
    held = slabmd.run(crystal, temperature=least, steps=2000, energy_every=50, **options)
    assert held.series("temperature")[20:].mean() == pytest.approx(least, rel=0.05)


@pytest.mark.parametrize("method", ["langevin", "bussi"])
def test_a_group_cannot_be_held_too_cold_either(slabmd, method):
    system = with_items(samples.fluid(), item("/thermostats/cold", method=method, temperature=1e-11))
    assert "too low to be held" in slabmd.run(system, steps=2, status=2).stderr


def test_forces_are_right_in_the_largest_box(slabmd):
    small = crystal([[1.0]], [[1.0]])
    expected, found = (
        slabmd.run(system, steps=0, frames=1).frames("force")[0]
        for system in (small, small.but(edges=np.full(3, 249_000.0)))
    )
    assert np.linalg.norm(found - expected) < 1e-3 * np.linalg.norm(expected)
    assert "too coarse" in slabmd.run(small.but(edges=np.full(3, 251_000.0)), status=2).stderr
