"""Coupled constraints: chains, rings and triangles that share edges, whole or cut into pieces."""

import itertools

import numpy as np
import pytest

from support import System, samples
from support.clusters import Rattle, comb, small_clusters
from support.files import items, unwrapped
from support.protocols import groups, item, with_items
from support.reference import Reference, kinetic_energy, length
from support.sites import placed
from test_minimize import minimize
from test_sites import assert_sites_follow

SYSTEMS = {"small": small_clusters, "comb": comb}
PARTS = ([0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2])


def positions(system, result):
    return result.frames("position") + result.frames("image") @ system.vectors


def length_error_in(system, path):
    return Rattle(system).length_error(unwrapped(path), items(path)["/particles/all/box/edges"])


@pytest.mark.parametrize(("name", "ranks"), [("small", 1), ("comb", 1), ("comb", 2)])
def test_a_step_and_the_pressure_are_those_of_exact_rattle(slabmd, backend, name, ranks):
    system = SYSTEMS[name]()
    result, rattle, dt = slabmd.run(system, steps=1, frames=1, ranks=ranks), Rattle(system), 0.005
    x, v, force = positions(system, result), result.frames("velocity"), result.frames("force")
    Reference(system).check_forces(force[0])
    kicks = dt / 2 * force / system.mass[:, None]
    moved = rattle.drifted(x[0], v[0] + kicks[0], dt)
    assert abs(x[1] - moved).max() < 2e-7
    assert abs(v[1] - rattle.projected(moved, (moved - x[0]) / dt + kicks[1])).max() < 4e-5

    free = system.but(topology={key: terms for key, terms in system.topology.items() if key != "constraint"})
    added = np.subtract(
        result.initial["pressure_tensor"], slabmd.run(free, steps=0).initial["pressure_tensor"]
    )
    virial = rattle.virial(x[0], v[0], force[0])[PARTS]
    assert added * system.edges.prod() == pytest.approx(virial, abs=1e-5 * abs(virial).max())

    # The temperature counts the half kicks, as far as the constraints allow them.
    heat = kinetic_energy(system, v[1]) + kinetic_energy(system, rattle.projected(moved, kicks[1]))
    freedom = 3 * len(system) - len(rattle.pairs) - 3
    assert result.final["temperature"] == pytest.approx(2 * heat / freedom, rel=1e-6)


@pytest.mark.parametrize("name", SYSTEMS)
def test_lengths_energy_and_momentum_are_kept(slabmd, backend, name):
    system = SYSTEMS[name]()
    result = slabmd.run(system, steps=400, frames=100, energy_every=20)
    assert max(map(Rattle(system).length_error, result.frames("position"))) < 1e-6
    assert np.ptp(result.series("conserved")) < 0.01 * np.ptp(result.series("kinetic"))
    assert np.ptp(system.mass @ result.frames("velocity"), axis=0).max() < 0.01


def test_spinning_hinges_do_not_cool(slabmd):
    """They turn by about a twentieth of a radian in a step, as Martini's rings do."""
    system = small_clusters(shapes=["hinge"], dt=0.02).but(lj=samples.IDEAL)
    result = slabmd.run(system, steps=2000, frames=2000)
    assert Rattle(system).length_error(result.frames("position")[-1]) < 2e-7
    assert result.final["kinetic"] == pytest.approx(result.initial["kinetic"], rel=2e-3)


BATHS = {
    "langevin": {"thermostat": "langevin", "remove_drift": "on"},
    "barostat": {"thermostat": "bussi", "barostat": "anisotropic", "pressure": 0.3, "barostat_time": 1.0},
}


@pytest.mark.parametrize("bath", BATHS)
@pytest.mark.parametrize("name", SYSTEMS)
def test_same_bits_on_any_grid_and_across_a_restart(slabmd, backend, tmp_path, name, bath):
    system = SYSTEMS[name]().but(velocity=None)
    whole = slabmd.run(system, steps=110, **BATHS[bath])
    assert whole.initial["temperature"] == pytest.approx(1.0, rel=1e-5)
    layout = {"ranks": 2} if bath == "barostat" else {"ranks": 4, "grid": "2x1x2"}
    slabmd.run(system, steps=53, checkpoint="half.h5", skin=0.05, energy_every=7, **layout, **BATHS[bath])
    assert length_error_in(system, tmp_path / "half.h5") < 1e-6
    rest = slabmd.run("half.h5", steps=57, skin=0)
    assert (rest.checksum, rest.final) == (whole.checksum, whole.final)


def test_clusters_that_wander_off_get_another_rank(slabmd, backend):
    """At first none lies on two ranks. Then all fly through the faces, and fill any message."""
    system = small_clusters((4, 4, 12), ["ring", "chain"], dt=0.01).but(lj=samples.IDEAL)
    system = system.but(position=system.position + 0.95, velocity=system.velocity + np.array([0, 0, 12]))
    one, several = (slabmd.run(system, steps=120, ranks=ranks, balance="off") for ranks in (1, 3))
    assert (one.checksum, one.final) == (several.checksum, several.final)


def test_a_gas_of_chains_has_the_right_temperature_and_volume(slabmd):
    """P V is kT for each molecule, however many atoms it has; the volume's measure adds one more."""
    system = small_clusters((3, 3, 3), ["chain"], spacing=3.0, dt=0.02).but(lj=samples.IDEAL)
    options = {"thermostat": "langevin", "barostat": "isotropic", "pressure": 28 / 729, "barostat_time": 2.0}
    result = slabmd.run(system, steps=20000, energy_every=20, **options)
    assert result.series("temperature").mean() == pytest.approx(1.0, rel=0.02)
    assert result.series("volume").mean() == pytest.approx(729, rel=0.07)


def test_the_barostat_does_the_work_that_the_pressure_says(slabmd, backend):
    system = small_clusters((5, 5, 5), ["chain", "hinge", "ring"], spacing=3.0).but(lj=samples.IDEAL)
    options = {"barostat": "anisotropic", "pressure": 0.3, "barostat_time": 1.0}
    result = slabmd.run(system, steps=400, energy_every=20, **options)
    assert result.final["volume"] < 0.5 * result.initial["volume"]
    assert np.ptp(result.series("conserved")) < 0.02 * np.ptp(result.series("total"))


def test_the_minimiser_finds_the_lengths_and_a_constrained_minimum(slabmd, backend, tmp_path):
    system = small_clusters((2, 2, 3))
    system = system.but(position=system.position + np.random.default_rng(1).normal(0, 0.03, (len(system), 3)))
    for ranks in (1, 2):
        minimize(slabmd, system, "--force-tolerance", 0.02, ranks=ranks, name=str(ranks))
    assert np.array_equal(unwrapped(tmp_path / "1.h5"), unwrapped(tmp_path / "2.h5"))
    assert length_error_in(system, tmp_path / "1.h5") < 1e-6
    relaxed = system.but(position=unwrapped(tmp_path / "1.h5"), mass=1.0)
    force = Reference(relaxed).force
    assert (
        length(Rattle(relaxed).projected(relaxed.position, force)).max() < 0.022 < 0.1 * length(force).max()
    )


def test_rough_lengths_are_mended_by_the_first_step(slabmd, backend):
    system = comb()
    system = system.but(position=system.position + np.random.default_rng(1).normal(0, 0.01, (len(system), 3)))
    assert Rattle(system).length_error(slabmd.run(system, steps=1, frames=1).frames("position")[1]) < 1e-6


def test_rows_in_any_order_and_copies_of_a_ring_through_the_box(slabmd):
    system = comb(20)
    order = np.random.default_rng(1).permutation(len(system))
    shuffled = system.but(
        **{name: getattr(system, name)[order] for name in ("position", "velocity", "mass")},
        topology={
            style: (np.argsort(order)[atoms], *rest) for style, (atoms, *rest) in system.topology.items()
        },
    )
    cell, tiled = slabmd.run(system, steps=20), slabmd.run(shuffled, steps=20, replicate="1x1x15", ranks=3)
    for name in ("angle", "kinetic"):
        assert tiled.final[name] == pytest.approx(15 * cell.final[name], rel=1e-4)


def test_sites_on_sites_on_a_cluster(slabmd, backend):
    """A site on each link would chain the whole comb into one group, if links joined groups."""
    system = comb(40, thermostat="langevin")
    spine = 2 * np.arange(40)[:, None]
    first = 80 + np.arange(40)[:, None]
    sites = np.concatenate(
        [
            np.hstack([first, spine, spine + 1, spine, spine]),
            np.hstack([first + 40, first, spine, first, first]),
        ]
    )
    system = system.but(
        position=np.pad(system.position, ((0, 80), (0, 0))),
        velocity=None,
        mass=np.pad(system.mass, (0, 80)),
        species=np.repeat([0, 1], 80),
        lj=system.lj | {"epsilon": [[1, 0], [0, 0.5]], "sigma": np.full((2, 2), 0.7)},
        topology=system.topology
        | {"site_average": (sites, [[0.6, 0, 0], [-0.5, 0, 0]], np.repeat([0, 1], 40))},
    )
    system.topology["exclusion"] = (np.concatenate([system.topology["exclusion"][0], sites[40:, :2]]), None)
    one, two = (slabmd.run(placed(system), steps=60, frames=30, ranks=ranks) for ranks in (1, 2))
    assert_sites_follow(system, one)
    assert (one.checksum, one.final) == (two.checksum, two.final)


def linked(position, pairs, edges=30, **changes):
    position, pairs = np.array(position, float), np.array(pairs)
    lengths = length(position[pairs[:, 0]] - position[pairs[:, 1]])[:, None]
    return System(edges, position, lj=samples.IDEAL, topology={"constraint": (pairs, lengths)}, **changes)


def test_a_long_straight_chain_stays_whole(slabmd, backend):
    """A push on its end reaches all 1,500 atoms at once. It is also too large for a GPU's shared memory."""
    n = np.arange(1500)
    velocity = np.zeros((1500, 3))
    velocity[0, 2] = 1500
    system = linked(np.outer(n, [0, 0, 0.5]), samples.runs(n[None], 2), [4, 4, 800], velocity=velocity)
    result = slabmd.run(system, steps=2, dt=1e-5, frames=2)
    assert result.frames("velocity")[1] == pytest.approx(np.tile([0, 0, 1], (1500, 1)), abs=1e-4)


def test_cuts_that_do_not_hold_stop_the_run(slabmd):
    n = np.arange(5000)
    velocity = np.zeros((5000, 3))
    velocity[:2500, 2] = 1
    system = linked(np.outer(n, [0, 0, 0.5]), samples.runs(n[None], 2), [4, 4, 2600], velocity=velocity)
    assert "the constraint solver does not converge" in slabmd.run(system, steps=5, status=3).stderr


def test_a_solver_that_fails_names_the_atoms_on_any_ranks(slabmd, backend):
    system = small_clusters(shapes=["ring"])
    system.velocity[41] *= 300
    told = {slabmd.run(system, steps=5, status=3, ranks=ranks).stderr.splitlines()[0] for ranks in (1, 2)}
    assert len(told) == 1 and "step 1: the constraint solver does not converge" in min(told)
    assert "atoms 40 and 41" in min(told)


def test_too_many_constraints_are_refused(slabmd):
    points = np.random.default_rng(1).uniform(0, 2, (5, 3))
    system = linked(points, list(itertools.combinations(range(5), 2)))
    assert "5 atoms with 10 constraints, but 9 make it rigid" in slabmd.run(system, steps=0, status=2).stderr
    star = linked(np.random.default_rng(1).uniform(0, 2, (3000, 3)), [(0, n) for n in range(1, 3000)])
    assert "too dense a network" in slabmd.run(star, steps=0, status=2, ranks=2).stderr


def test_a_reflecting_wall_must_spare_coupled_atoms(slabmd):
    chain = [[1, 1, 2 + 0.5 * n] for n in range(6)]
    system = linked(np.array([*chain, [3, 3, 3]]), samples.runs(np.arange(6)[None], 2), [6, 6, 8])
    system = with_items(system, item("/boundary/z", follows=0), groups(lone=[6]))
    for_all, for_one = (
        with_items(system, item("/walls/lid", face="z_high", style="reflect", **more))
        for more in ({}, {"group": "lone"})
    )
    assert "/walls/lid cannot reflect atoms with coupled" in slabmd.run(for_all, steps=2, status=2).stderr
    assert slabmd.run(for_one, steps=2).report["verdict"] == "pass"
