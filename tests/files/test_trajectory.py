"""Trajectories and fields files: what they hold, that MDAnalysis opens them, and how --append goes on."""

import shutil
import warnings

import h5py
import numpy as np
import pytest

from support import samples
from support.files import assert_same_items, items, unwrapped

PARTICLES = "/particles/trajectory/"


def universe(path):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return pytest.importorskip("MDAnalysis").Universe(str(path), to_guess=())


@pytest.mark.parametrize(("name", "angstroms"), [("melt", 1), ("water", 10)])
def test_mdanalysis_opens_it_with_the_right_units_and_box(slabmd, name, angstroms):
    system = samples.melt() if name == "melt" else samples.water(samples.REACTION_FIELD)
    result = slabmd.run(system, steps=4, frames=2, ranks=2)
    frames = universe(result.trajectory).trajectory
    assert [(frame.data["step"], frame.time) for frame in frames] == [
        (step, pytest.approx(step * system.settings["dt"])) for step in (0, 2, 4)
    ]
    assert (frames.dt, frames.totaltime) == pytest.approx(np.multiply([2, 4], system.settings["dt"]))
    assert frames[-1].data["potential"] == result.final["potential"]
    first = frames[0]
    assert first.dimensions == pytest.approx([*(angstroms * system.edges), 90, 90, 90])
    assert first.positions == pytest.approx(angstroms * (system.position % system.edges), abs=1e-5)
    assert first.velocities == pytest.approx(angstroms * system.velocity, abs=1e-4)
    assert first.forces == pytest.approx(result.frames("force")[0] / angstroms, rel=1e-6)


def test_it_holds_the_state_the_topology_and_the_slabs(slabmd):
    system = samples.melt().but(origin=[-3, 5, 100])
    result = slabmd.run(system, steps=20, frames=10, ranks=3, checkpoint="state.h5")
    position, file = result.frames("position"), items(result.trajectory)
    assert np.all(position >= system.origin) and np.all(position < system.origin + system.edges)
    last = position[-1] + result.frames("image")[-1] * system.edges
    assert np.array_equal(last, unwrapped(slabmd.folder / "state.h5"))
    assert np.array_equal(file["/system/bonds"], system.topology["bond_fene"][0])
    assert np.array_equal(file["/system/mass"], system.mass) and file["/system/constraints"].shape == (0, 2)
    assert file["/h5md/modules/units@system"] == "SI" and f"{file['/checksum'][-1]:016x}" == result.checksum
    assert file["/domains/ranks"].tolist() == [3, 3, 3]
    for name in "z_low", "z_high", "atoms", "halo_atoms":
        assert file[f"/domains/{name}"][-1].tolist() == [domain[name] for domain in result.report["domains"]]
    assert "position, velocity, force" in slabmd("info", result.trajectory).stdout


def leg(slabmd, system, name, steps, **options):
    files = {"trajectory": f"{name}.h5md", "trajectory_every": 4, "fields": f"{name}.h5", "fields_every": 4}
    return slabmd.run(system, steps=steps, **files | {"write": "position,velocity"} | options)


def assert_same_frames(slabmd, first, second):
    for suffix in ".h5md", ".h5":
        assert_same_items(slabmd.folder / (first + suffix), slabmd.folder / (second + suffix), "/domains")


@pytest.mark.parametrize(("stop", "overrun", "ranks"), [(8, 0, 1), (7, 0, 2), (8, 9, 1), (5, 9, 3)])
def test_append_gives_the_files_of_one_long_run(slabmd, stop, overrun, ranks):
    system = samples.melt()
    leg(slabmd, system, "long", 20)
    leg(slabmd, system, "parts", stop, checkpoint="state.h5", ranks=2, append=True)
    if overrun:
        leg(slabmd, "state.h5", "parts", overrun, append=True)
    leg(slabmd, "state.h5", "parts", 20 - stop, append=True, ranks=ranks)
    assert_same_frames(slabmd, "long", "parts")
    domains = items(slabmd.folder / "parts.h5md")
    assert domains["/domains/ranks"].tolist() == [2 if step <= stop else ranks for step in range(0, 21, 4)]
    assert np.all(domains["/domains/atoms"].sum(1) == len(system))


@pytest.mark.parametrize(("dataset", "rows"), [("/step", 5), ("/time", 2), (PARTICLES + "velocity/value", 4)])
def test_append_mends_a_ragged_end(slabmd, dataset, rows):
    leg(slabmd, samples.melt(), "long", 16)
    leg(slabmd, samples.melt(), "parts", 8, checkpoint="state.h5")
    with h5py.File(slabmd.folder / "parts.h5md", "a") as file:
        file[dataset].resize(rows, axis=0)
    leg(slabmd, "state.h5", "parts", 8, append=True)
    assert_same_frames(slabmd, "long", "parts")


def test_append_leaves_other_files_alone(slabmd):
    system = samples.melt()
    path = leg(slabmd, system, "old", 4).trajectory
    other = shutil.copy(slabmd.folder / "old.h5", slabmd.folder / "fields.h5md")
    before = path.read_bytes(), other.read_bytes()
    for changed, options, words in [
        (samples.fluid(), {}, "it has 192 atoms"),
        (system.but(edges=system.edges * 1.01), {}, "its box"),
        (system, {"write": "position"}, "velocity/value is in the file but not"),
        (system, {"write": "position,velocity,force"}, "force/value is in this run's frames but not"),
        (system, {"trajectory": other}, "not a trajectory"),
    ]:
        assert words in leg(slabmd, changed, "old", 4, append=True, status=2, **options).stderr
    assert (path.read_bytes(), other.read_bytes()) == before


@pytest.mark.slow
def test_a_system_too_large_for_a_snapshot_is_written_in_portions(slabmd):
    """Rank 0 holds 2^18 atoms, or eight times its share."""
    path = slabmd.generate("disks", 280_000)
    written = []
    for ranks in (1, 9):
        files = {"trajectory": f"{ranks}.h5md", "trajectory_every": 1, "write": "position,force"}
        slabmd.run(path, steps=1, ranks=ranks, checkpoint=f"{ranks}.h5", **files)
        written.append(items(slabmd.folder / f"{ranks}.h5md") | items(slabmd.folder / f"{ranks}.h5"))
    names = [name for name in written[0] if name.startswith(("/particles", "/system", "/state/position"))]
    assert len(names) > 10 and written[0]["/particles/trajectory/force/value"].any()
    assert all(np.array_equal(written[0][name], written[1][name]) for name in names)


@pytest.mark.parametrize(("precision", "grain"), [(0.001, 0.001), (0.0025, 0.0025), (1 / 300, 0.0033)])
def test_rounded_frames_take_under_eight_bytes_an_atom(slabmd, precision, grain):
    system = slabmd.generate("lj", 8788)  # whose atoms take two chunks
    options = {"steps": 6, "trajectory_every": 1}
    exact = slabmd.run(system, trajectory="exact.h5md", **options)
    rounded = slabmd.run(system, trajectory="rounded.h5md", trajectory_precision=precision, **options)
    assert rounded.checksum == exact.checksum and np.array_equal(
        rounded.frames("image"), exact.frames("image")
    )
    assert abs(rounded.frames("position") - grain * np.rint(exact.frames("position") / grain)).max() < 1e-12
    with h5py.File(rounded.trajectory) as file:
        stored = sum(
            file[f"particles/trajectory/{n}/value"].id.get_storage_size() for n in ("position", "image")
        )
    assert stored < 8 * 8788 * 7


def test_rounded_frames_are_continued_with_the_same_precision(slabmd):
    options = {"trajectory_every": 2, "trajectory_precision": 0.01, "trajectory_atoms": "3-9,100-140"}
    system = slabmd.generate("lj", 500)
    whole = slabmd.run(system, steps=8, trajectory="whole.h5md", **options)
    slabmd.run(system, steps=4, trajectory="cut.h5md", checkpoint="state.h5", **options)
    options |= {"trajectory": "cut.h5md", "append": True}
    refused = slabmd.run("state.h5", steps=2, status=2, **options | {"trajectory_precision": 0})
    assert "--trajectory-precision 0.01" in refused.stderr
    slabmd.run("state.h5", steps=2, **options)
    continued = slabmd.run("state.h5", steps=4, ranks=2, **options)  # which drops a frame, and so copies
    assert np.array_equal(continued.frames("position"), whole.frames("position"))
    assert "needs --trajectory" in slabmd.refusal(system, "--trajectory-precision", 0.01)
