"""Neighbour lists never miss a pair: forces against all pairs, on seeded random systems."""

import h5py
import numpy as np
import pytest

from support import System, samples
from support.reference import Reference


def check_last_step(slabmd, system, steps, **options):
    """The checkpoint gives the exact positions, and the last frame the forces that the lists gave there."""
    checkpoint = slabmd.folder / "last.h5"
    result = slabmd.run(system, steps=steps, frames=max(steps, 1), checkpoint=checkpoint, **options)
    with h5py.File(checkpoint) as file:
        state = {name: file["particles/all"][name][...] for name in ("position", "velocity")}
    checkpoint.unlink()
    reference = Reference(system.but(**state), result.report["settings"]["dt"] if steps else 0)
    reference.check_forces(result.frames("force")[-1])
    reference.check_energies(result.final)
    return result


def random_system(seed):
    """Any shape of box from twice the cutoff up, any origin, any density, and atoms outside the box."""
    rng = np.random.default_rng(seed)
    edges = 5.0 + rng.choice([0.0, 0.01, 0.4, 3.0, 9.0], 3) * rng.uniform(0.5, 1, 3)
    count = int(np.clip(rng.uniform(0.02, 0.55) * edges.prod(), 2, 350))
    position = samples.scattered(rng, edges, count, 0.9) + edges * rng.integers(-3, 4, (count, 3))
    system = System(edges, position, origin=rng.uniform(-30, 30, 3), settings={"dt": 0.003})
    if seed % 2:
        system = system.but(lj=samples.MIXTURE, species=rng.integers(3, size=count))
    return samples.heated(system, 2.0, seed), rng


def check_random_system(slabmd, seed):
    system, rng = random_system(seed)
    options = {"ranks": int(rng.choice([1, 2, 3, 5])), "skin": rng.choice([None, 0.0, 0.02, 0.3, 1.0])}
    check_last_step(slabmd, system, int(rng.integers(100, 200)), check_halo=True, **options)
    # With no halo check and no pause, one rank replays its steps.
    check_last_step(slabmd, system, 150, energy_every=150, skin=options["skin"])


@pytest.mark.parametrize("seed", range(6))
def test_random_system(slabmd, backend, seed):
    check_random_system(slabmd, seed)


@pytest.mark.stress
@pytest.mark.parametrize("seed", range(6, 200))
def test_more_random_systems(slabmd, backend, seed):
    check_random_system(slabmd, seed)


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_box_of_exactly_twice_the_cutoff(slabmd, backend, ranks):
    """With the skin, a list reaches both images of many a neighbour."""
    check_last_step(
        slabmd, samples.fluid((4, 4, 4), density=64 / 125).but(edges=5.0), 150, ranks=ranks, skin=0.6
    )


def test_atoms_on_the_faces_of_slabs_and_cells(slabmd, backend):
    sites = np.indices((6, 6, 12)).reshape(3, -1).T * 1.125
    system = System([6.75, 6.75, 13.5], sites[np.random.default_rng(1).random(len(sites)) < 0.7])
    check_last_step(slabmd, system, 0, ranks=3, check_halo=True)


@pytest.mark.parametrize("ranks", [1, 2])
def test_buffers_grow_as_a_cloud_collapses(slabmd, backend, ranks):
    """Heavy point charges fall towards one point, until every atom is a neighbour of every other."""
    rng, sites = np.random.default_rng(1), samples.lattice((8, 8, 8), 3.0)
    position = sites + rng.uniform(-0.3, 0.3, sites.shape)
    lj = {"c12": [[0.0]], "c6": [[0.0]], "cutoff": 3.0}
    coulomb = {"method": "cutoff", "cutoff": 3.0}
    system = System(24, position, lj=lj, coulomb=coulomb, charge=np.full(512, 0.1), mass=1000.0)
    system = system.but(velocity=np.array([12, 12, 17]) - position, settings={"dt": 0.005})
    result = check_last_step(slabmd, system, 186, ranks=ranks)
    assert np.ptp(result.frames("position")[-1], axis=0).max() < 3.0 / np.sqrt(3)


def test_dense_clump_in_an_empty_box(slabmd, backend):
    lj = {"epsilon": [[1.0]], "sigma": [[0.4]], "cutoff": 2.5}
    clump = samples.fluid((9, 9, 9), density=1.0).position * 0.45 - 2
    check_last_step(slabmd, System([40, 30, 50], clump, lj=lj, settings={"dt": 0.0005}), 20, ranks=2)


def test_two_fast_atoms_do_not_pass_through_each_other(slabmd, backend):
    """Each crosses much of the skin in a step, in a list that starts out empty."""
    position, velocity = [[5, 5, 4], [5, 5.2, 16]], [[0, 0, 12], [0, 0, -12]]
    system = System([10, 10, 20], position, velocity=velocity, settings={"dt": 0.001})
    result = slabmd.run(system, steps=700, frames=700, ranks=2, skin=0.05)
    assert result.frames("velocity")[-1, 0, 2] < 0
    assert result.checksum == slabmd.run(system, steps=700, skin=2.0).checksum
