"""The same bits however the work is split, and the split itself: halos, balancing and exact restarts."""

import numpy as np
import pytest

from support import Program, System, samples

SCENARIOS = {
    "nve": (samples.fluid, {}),
    "langevin": (
        lambda: samples.salt(None).but(charge=None, friction=[1.0, 0.0, 3.0]),
        {"thermostat": "langevin"},
    ),
    "bussi": (samples.fluid, {"thermostat": "bussi"}),
    "bonded": (samples.melt, {}),
    "constrained": (samples.clusters, {"thermostat": "langevin"}),
    "pme": (lambda: samples.water(samples.WATER_PME), {"thermostat": "bussi"}),
}


def scenario(name):
    make, options = SCENARIOS[name]
    return make(), options


def assert_same(result, expected):
    assert result.checksum == expected.checksum
    assert result.final == expected.final


def test_same_bits_with_pme_and_friction_in_long_segments(slabmd, backend):
    """With so few rows, a GPU runs most steps from graphs."""
    system, options = scenario("pme")
    options = options | {"thermostat": "langevin", "steps": 100, "energy_every": 100}
    assert_same(slabmd.run(system, **options), slabmd.run(system, ranks=2, **options))


@pytest.mark.slow
@pytest.mark.parametrize("name", SCENARIOS)
def test_same_bits_on_any_rank_count(slabmd, backend, name):
    """On eight ranks every one of these systems has slabs thinner than its halo."""
    system, options = scenario(name)
    alone = slabmd.run(system, steps=1000, frames=1000, **options)
    slab = np.floor(alone.frames("position")[:, :, 2] / system.edges[2] * 8) % 8
    assert np.mean(slab[0] != slab[-1]) > 0.2, "too few atoms migrate for this test to mean much"
    # Ranks that share a card take turns on it, which makes eight of them slow.
    for ranks in (2, 3, 8) if backend == "cpu" or name == "bonded" else (2, 3):
        result = slabmd.run(system, steps=1000, ranks=ranks, **options)
        assert_same(result, alone)
        assert sum(domain["atoms"] for domain in result.report["domains"]) == len(system)


@pytest.mark.parametrize("name", ["bonded", "pme"])
def test_halo_check_passes_on_thin_slabs(slabmd, backend, name):
    system, options = scenario(name)
    checked = slabmd.run(system, steps=60, ranks=5, check_halo=True, **options)
    assert_same(checked, slabmd.run(system, steps=60, **options))


def test_checksum_sees_one_velocity(slabmd):
    system = samples.fluid()
    before = slabmd.run(system, steps=0).checksum
    system.velocity[17, 1] *= 1 + 1e-6
    assert slabmd.run(system, steps=0).checksum != before


@pytest.mark.parametrize("name", ["bonded", "pme"])
def test_same_bits_for_any_tuning_or_output(slabmd, backend, name):
    system, options = scenario(name)
    skin = 1.0 if system.units == "reduced" else 0.25
    plain = slabmd.run(system, steps=120, **options)
    for variant in (
        {"skin": 0},
        {"skin": skin, "ranks": 2, "balance": "off"},
        {"frames": 7, "energy_every": 1},
        {
            "fields": "fields.h5",
            "fields_every": 50,
            "checkpoint": "state.h5",
            "checkpoint_every": 31,
            "warmup": 13,
        },
    ):
        assert_same(slabmd.run(system, steps=120, **options, **variant), plain)


@pytest.mark.parametrize("transport", ["staged", "mpi", "ipc"])
def test_same_bits_over_any_transport(slabmd, backend, transport):
    system, options = scenario("pme")
    result = slabmd.run(system, steps=60, ranks=3, transport=transport, status=None, **options)
    if (backend, transport) == ("cuda", "mpi") and "does not say that it is GPU-aware" in result.stderr:
        pytest.skip("this MPI is not GPU-aware")
    assert result.status == 0, result.stderr
    assert result.report["transport"] == transport
    assert_same(result, slabmd.run(system, steps=60, **options))


@pytest.mark.parametrize("transport", ["auto", "mpi"])
def test_two_nodes_of_two_cpu_ranks(slabmd, transport):
    """With `auto`, each rank shares memory with one peer, and sends to the others."""
    system, options = scenario("pme")
    nodes = {"SLABMD_RANKS_PER_NODE": "2"}
    result = slabmd.run(system, steps=60, ranks=4, grid="1x2x2", transport=transport, env=nodes, **options)
    assert result.report["transport"] == {"auto": "ipc", "mpi": "mpi"}[transport]
    assert_same(result, slabmd.run(system, steps=60, **options))


def test_empty_ranks_and_ranks_without_planes(slabmd, backend):
    """A few ions drift through a long box; its mesh has fewer slices than there are ranks."""
    sites = samples.lattice((2, 2, 2), 1.3)
    coulomb = {"method": "pme", "cutoff": 2.5, "tolerance": 0.1}
    system = System(
        [6, 6, 18], sites, charge=[0.5, -0.5] * 4, coulomb=coulomb, state={"pme_grid": [6, 6, 18]}
    )
    system = samples.heated(system, 0.3)
    system.velocity[:, 2] -= 8
    options = {"steps": 150, "balance": "off"}
    result = slabmd.run(system, ranks=7, check_halo=True, **options)
    assert min(domain["atoms"] for domain in result.report["domains"]) == 0
    assert_same(result, slabmd.run(system, **options))


def test_bond_that_stretches_over_several_slabs(slabmd, backend):
    topology = {"bond_harmonic": ([[0, 1]], [[0.5, 1.0]])}
    system = System([6, 6, 24], [[3, 3, 11], [3, 3, 12]], lj=samples.IDEAL, topology=topology)
    system = system.but(velocity=[[0, 0, -4.5], [0, 0, 4.5]], settings={"dt": 0.01})
    result = slabmd.run(system, steps=157, frames=157, ranks=5, check_halo=True)
    assert np.ptp(result.frames("position")[-1, :, 2]) == pytest.approx(10, abs=0.01)
    assert_same(result, slabmd.run(system, steps=157))


def test_pme_on_a_grid_of_odd_and_prime_edges(slabmd, backend):
    """The bits are the same on any rank count."""
    coulomb = {"method": "pme", "cutoff": 2.5, "tolerance": 3e-4}
    system = samples.salt(coulomb).but(state={"pme_grid": [43, 37, 51]})
    alone = slabmd.run(system, steps=2)
    assert (alone.report["pme"]["grid"], alone.report["pme"]["order"]) == ([43, 37, 51], 5)
    assert_same(slabmd.run(system, steps=2, ranks=5), alone)
    smooth = slabmd.run(system.but(state={"pme_grid": [48, 48, 48]}), steps=0)
    assert alone.initial["coulomb"] == pytest.approx(smooth.initial["coulomb"], rel=1e-5)


def test_drawn_velocities(slabmd):
    system = samples.fluid((8, 8, 8)).but(velocity=None)
    first = slabmd.run(system, steps=0, temperature=2.0)
    assert first.initial["temperature"] == pytest.approx(2.0, rel=4 * np.sqrt(2 / (3 * len(system))))
    assert slabmd.run(system, steps=0, temperature=2.0, ranks=3).checksum == first.checksum
    assert slabmd.run(system, steps=0, temperature=2.0, seed=2).checksum != first.checksum


@pytest.mark.parametrize("name", SCENARIOS)
def test_exact_restart_on_another_rank_count(slabmd, backend, name):
    system, options = scenario(name)
    slabmd.run(system, steps=73, ranks=2, checkpoint="state.h5", **options)
    resumed = slabmd.run("state.h5", steps=127, ranks=3)
    assert_same(resumed, slabmd.run(system, steps=200, **options))


@pytest.mark.parametrize(("first", "second"), [("cpu", "cuda"), ("cuda", "cpu")])
def test_checkpoint_moves_between_back_ends(gpu, tmp_path, first, second):
    slabmd, (system, options) = Program(tmp_path), scenario("pme")
    before = slabmd.run(system, steps=20, checkpoint="state.h5", backend=first, **options)
    assert slabmd.run("state.h5", steps=0, backend=second).checksum == before.checksum
    # Ten steps are too few for chaos to raise float32's rounding above this.
    there, here = (slabmd.run("state.h5", steps=10, backend=name).final for name in (second, first))
    assert there["potential"] == pytest.approx(here["potential"], abs=1e-4 * here["kinetic"])
    assert there["kinetic"] == pytest.approx(here["kinetic"], rel=1e-4)


def test_halo_holds_density_times_area_times_width(slabmd, backend):
    edges, count, width = np.array([30, 30, 24]), 16000, 2.5 + 0.3
    position = np.random.default_rng(1).uniform(0, edges, (count, 3))
    system = System(edges, position, lj=samples.IDEAL | {"cutoff": 2.5})
    expected = count * width / edges[2]
    for domain in slabmd.run(system, steps=0, ranks=3, skin=0.3).report["domains"]:
        assert abs(domain["halo_atoms"] - expected) < 4 * np.sqrt(expected)


@pytest.mark.slow
def test_droplet_is_balanced(slabmd, backend):
    droplet = slabmd.generate("droplet", 20000)
    on, off = (slabmd.run(droplet, steps=300, ranks=4, balance=choice) for choice in ("on", "off"))

    def fullest(result):
        work = [domain["work"] for domain in result.report["domains"]]
        return max(work) / np.mean(work)

    assert fullest(off) > 1.5
    assert fullest(on) < 1.15
    assert_same(on, off)


def test_a_cpu_rank_with_many_bonded_terms_gets_fewer_atoms(slabmd):
    system = samples.fluid(cells=(5, 5, 16))
    rows = np.argsort(system.position[:, 2], kind="stable")[: len(system) // 2]
    near = np.linalg.norm(system.position[rows, None] - system.position[rows], axis=2).argsort(axis=1)
    angles = np.concatenate([rows[near[:, [n, 0, n + 1]]] for n in (1, 2, 3)])
    system = system.but(topology={"angle_cosine": (angles, [[0.01]])})
    split = slabmd.run(system, steps=10, ranks=2)
    lower, upper = (domain["atoms"] for domain in split.report["domains"])
    assert lower < 0.75 * upper
    assert_same(split, slabmd.run(system, steps=10))
