"""--replicate: a tiled system is its cell over again, however the boundary cuts its molecules."""

import os
import subprocess
import sys

import numpy as np
import pytest

from support import MPIRUN, SLABMD, System, samples
from support.files import assert_same_items, items, unwrapped


def network():
    """A cubic crystal whose bonds and angles run through the boundary for ever."""
    cells = (3, 4, 5)
    ids, rng = np.arange(60).reshape(cells), np.random.default_rng(1)
    triples = np.concatenate([np.stack([np.roll(ids, n, axis) for n in range(3)], -1) for axis in range(3)])
    triples = triples.reshape(-1, 3)
    topology = {
        "bond_harmonic": (triples[:, :2], [[50.0, 1.0]]),
        "angle_cosine": (triples, [[3.0]]),
        "exclusion": (triples[:, :2], None),
    }
    position = samples.lattice(cells, 1.1) + rng.uniform(-0.2, 0.2, (60, 3))
    return System(np.multiply(cells, 1.1), position, lj=samples.WCA, topology=topology)


def cut_by_the_boundary(system):
    """Moves the box's corner into the molecules, and then gives each atom an image at random."""
    images = np.random.default_rng(2).integers(-2, 3, system.position.shape)
    position = system.position + system.edges / 7.9
    return system.but(position=position + images * system.edges, origin=[0.3, -0.2, 0.1])


SYSTEMS = {
    "network": network,
    "melt": samples.melt,
    "clusters": samples.clusters,
    "water": lambda: samples.water(samples.WATER_PME),
}


@pytest.mark.parametrize("name", SYSTEMS)
def test_energies_are_multiplied_and_the_checkpoint_holds_the_whole(slabmd, name):
    cell = cut_by_the_boundary(SYSTEMS[name]())
    single = slabmd.run(cell, steps=2)
    tiled = slabmd.run(cell, steps=2, replicate="2x1x3", ranks=2, checkpoint="tiled.h5")
    scale = sum(abs(single.final[term]) for term in ("bond", "angle", "dihedral", "lj", "coulomb", "kinetic"))
    for term in "bond", "angle", "dihedral", "lj", "coulomb", "kinetic":
        assert tiled.final[term] / 6 == pytest.approx(single.final[term], abs=1e-5 * scale)
    again = slabmd.run("tiled.h5", steps=0, checkpoint="again.h5")
    assert (again.checksum, again.initial["potential"]) == (tiled.checksum, tiled.final["potential"])
    assert_same_items(slabmd.folder / "tiled.h5", slabmd.folder / "again.h5", apart_from="/settings@steps")


def test_copies_follow_each_other_with_x_running_fastest(slabmd):
    cell = cut_by_the_boundary(samples.melt())
    slabmd.run(cell, steps=0, replicate="2x2x1", checkpoint="tiled.h5")
    shifts = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0]]) * cell.edges
    expected = (cell.position + shifts[:, None]).reshape(-1, 3)
    nudge = (unwrapped(slabmd.folder / "tiled.h5") - expected) / (cell.edges * [2, 2, 1]) * 2**30
    assert -1e-3 < nudge.min() < 0.1 and 0.9 < nudge.max() < 1.001
    velocity = items(slabmd.folder / "tiled.h5")["/particles/all/velocity"]
    assert np.array_equal(velocity, np.tile(cell.velocity, (4, 1)).astype("f4"))


@pytest.mark.parametrize("at_rest", [False, True])
def test_copies_part(slabmd, backend, at_rest):
    cell = samples.fluid((3, 3, 3), density=0.95)
    cell = cell.but(velocity=None, settings={}) if at_rest else cell
    slabmd.run(cell, steps=4000, replicate="2x2x2", checkpoint="end.h5")
    copies = items(slabmd.folder / "end.h5")["/particles/all/velocity"].reshape(8, -1)
    assert np.abs(np.corrcoef(copies) - np.eye(8)).max() < 0.6
    one, three = (slabmd.run(cell, steps=50, replicate="2x2x2", ranks=ranks) for ranks in (1, 3))
    assert one.checksum == three.checksum


def test_the_cutoff_need_only_fit_the_tiled_box(slabmd):
    cell = System(1.1, [[0.2, 0.3, 0.4]])
    assert "more than half" in slabmd.run(cell, steps=0, replicate="5x5x4", status=2).stderr
    whole = System(5.5, samples.lattice((5, 5, 5), 1.1))
    expected = slabmd.run(whole, steps=0).initial["lj"]
    assert slabmd.run(cell, steps=0, replicate="5x5x5").initial["lj"] == pytest.approx(expected, rel=1e-6)


def test_a_size_that_cannot_fit_is_refused(slabmd):
    assert "too many" in slabmd.run(samples.fluid(), replicate="1000x1000x1000", status=2).stderr
    if os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE") < 150e9:
        assert "GB of memory" in slabmd.run(samples.fluid(), replicate="200x200x200", status=2).stderr


MEASURE = """
import os, sys
_, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
with open(f"peak-{os.getpid()}", "w") as file:
    print(usage.ru_maxrss, file=file)
sys.exit(status != 0)
"""


@pytest.mark.stress
@pytest.mark.skipif(os.environ.get("SLABMD_SANITIZED") == "1", reason="AddressSanitizer keeps freed memory")
@pytest.mark.parametrize("source", ["file", "replicate"])
def test_no_rank_of_8_needs_a_quarter_of_the_memory_of_one(slabmd, source):
    system = slabmd.generate("chain", 4_000_000 if source == "file" else 32_000)
    arguments = [system, "--backend", "cpu", "--steps", 10, "--checkpoint", "state.h5", "--overwrite"]
    arguments += ["--trajectory", "out.h5md", "--trajectory-every", 10]
    arguments += ["--replicate", "5x5x5"] if source == "replicate" else []

    def peak(ranks):
        command = [*MPIRUN, "-n", ranks, sys.executable, "-c", MEASURE, SLABMD, *arguments]
        subprocess.run([*map(str, command)], cwd=slabmd.folder, stdin=subprocess.DEVNULL, check=True)
        files = list(slabmd.folder.glob("peak-*"))
        assert len(files) == ranks
        largest = max(int(file.read_text()) for file in files)
        for file in files:
            file.unlink()
        return largest

    one, eight = peak(1), peak(8)
    print(f"peak memory: {one} kB on one rank, {eight} kB on the fullest of eight")
    assert eight < one / 4
