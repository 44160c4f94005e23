"""Jobs that span nodes, as SLABMD_RANKS_PER_NODE makes them of one machine. test_queued.py has more."""

import numpy as np
import pytest

from support import System, samples


def nodes_of(ranks):
    return {"SLABMD_RANKS_PER_NODE": str(ranks)}


@pytest.mark.parametrize(("ranks", "per_node"), [(2, 1), (3, 2)])
def test_same_bits_across_nodes(slabmd, backend, ranks, per_node):
    system = samples.water(samples.WATER_PME)
    options = {"thermostat": "bussi", "steps": 100, "energy_every": 100}
    alone = slabmd.run(system, **options)
    split = slabmd.run(system, ranks=ranks, env=nodes_of(per_node), **options)
    assert (split.checksum, split.final) == (alone.checksum, alone.final)
    by_mpi = "mpi" if backend == "cpu" else "staged"
    assert split.report["transport"] == ("ipc" if per_node > 1 else by_mpi)


def test_forces_that_cannot_be_narrowed_travel_whole(slabmd, backend):
    """Pairs lie across the face between two slabs. The closest press with far more than 2^31 quanta."""
    gaps = np.linspace(0.4, 1.05, 16)
    middles = np.array([[3 * (n % 4), 3 * (n // 4), 6] for n in range(16)])
    halves = np.outer(gaps / 2, np.array([1, -1, 1]) / np.sqrt(3))
    system = System([12, 12, 12], np.concatenate([middles - halves, middles + halves]))
    options = {"steps": 0, "frames": 1, "balance": "off"}
    alone = slabmd.run(system, **options).frames("force")
    split = slabmd.run(system, ranks=2, grid="1x1x2", transport="staged", **options).frames("force")
    assert np.abs(alone).max() > 1e6 and np.array_equal(split, alone)


@pytest.mark.parametrize("value", ["0", "-2", "two", "2.5", "99999999999"])
def test_ranks_per_node_must_be_a_count(slabmd, value):
    result = slabmd("bench", env={"SLABMD_RANKS_PER_NODE": value}, status=2)
    assert (
        f"SLABMD_RANKS_PER_NODE must be a whole number from 1 to 2147483647, not '{value}'" in result.stderr
    )
