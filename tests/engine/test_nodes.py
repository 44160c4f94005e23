"""Jobs that span nodes, as SLABMD_RANKS_PER_NODE makes them of one machine. test_queued.py has more."""

import re

import numpy as np
import pytest

from support import System, samples
from support.preload import preload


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


# ---- What a rank reads and holds

# Tells, as a process ends, how much it has read with the call that HDF5 uses.
READING = """#define _GNU_SOURCE
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>
static long total;
ssize_t pread(int file, void *data, size_t bytes, off_t start) {
    total += bytes;
    return syscall(SYS_pread64, file, data, bytes, start);
}
ssize_t pread64(int file, void *data, size_t bytes, off_t start) { return pread(file, data, bytes, start); }
__attribute__((destructor)) static void tell(void) { fprintf(stderr, "read %ld bytes\\n", total); }"""


def chains_with_many_terms(order):
    """Chains of 64 beads, in which each bead excludes the next 24."""
    pairs = np.array([(n, n + k) for n in range(4096) for k in range(1, 25) if n % 64 + k < 64])
    topology = {"exclusion": (order(pairs), None), "bond_harmonic": (order(pairs[::5]), [[0.01, 1.0]])}
    return System([40, 40, 40], samples.lattice((16, 16, 16), 1.2), topology=topology)


def test_a_rank_reads_only_the_terms_near_its_own(slabmd):
    path = chains_with_many_terms(lambda rows: rows).write(slabmd.folder / "chains.h5")
    env = preload(slabmd.folder, "reading", READING)
    alone, split = (slabmd.run(path, steps=1, ranks=ranks, env=env) for ranks in (1, 6))
    whole, most = (max(map(int, re.findall(r"read (\d+) bytes", run.stderr))) for run in (alone, split))
    assert split.checksum == alone.checksum and path.stat().st_size / 2 < whole and most < whole / 2
    shuffled = chains_with_many_terms(np.random.default_rng(1).permutation)
    assert slabmd.run(shuffled, steps=1, ranks=3).checksum == alone.checksum


def test_the_first_bad_term_is_named_on_any_rank_count(slabmd):
    system = samples.melt()
    bonds = system.topology["bond_fene"][0]
    bonds[[len(bonds) // 2, -1], 0] = len(system)
    path = system.write(slabmd.folder / "bad.h5")
    alone, split = (slabmd.run(path, ranks=ranks, status=2).stderr for ranks in (1, 3))
    assert f"row {len(bonds) // 2}" in alone and split.startswith(alone)


def test_a_block_that_is_narrow_in_y_holds_no_whole_planes(slabmd, backend):
    """The first and the last block's rows wrap round the box."""
    points = [40, 180, 48]
    system = samples.salt({"method": "pme", "cutoff": 2.5, "tolerance": 3e-4}).but(state={"pme_grid": points})
    alone, split = (
        slabmd.run(system, steps=5, ranks=ranks, grid=f"1x{ranks}x1", skin=0.1) for ranks in (1, 5)
    )
    assert split.checksum == alone.checksum and split.report["pme"]["grid"] == points
    if (
        backend == "cpu"
    ):  # whole planes of counts, of values and of the CPU's copy would take 12 bytes a point
        fewer = [40, 36, 48]
        coarse = slabmd.run(system.but(state={"pme_grid": fewer}), steps=5, ranks=5, grid="1x5x1", skin=0.1)
        held = [max(domain["device_bytes"] for domain in run.report["domains"]) for run in (split, coarse)]
        assert held[0] - held[1] < 12 * (np.prod(points) - np.prod(fewer))
