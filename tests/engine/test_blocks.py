"""The box cut along several axes: one checksum on every grid, and what the outputs say of the blocks."""

import shutil

import numpy as np
import pytest

from support import ROOT, System, samples
from support.files import assert_same_items, items

FACES = [f"{axis}_{end}" for axis in "xyz" for end in ("low", "high")]
SYSTEMS = {
    "bonded": samples.melt,
    "constrained with pme": lambda: samples.water(samples.WATER_PME),
}


def on(grid):
    return {"grid": grid, "ranks": int(np.prod([int(count) for count in grid.split("x")]))}


def faces_of(result):
    """[rank][axis][low, high]"""
    return np.array([[domain[name] for name in FACES] for domain in result.report["domains"]]).reshape(
        -1, 3, 2
    )


def assert_same(result, expected):
    assert (result.checksum, result.final) == (expected.checksum, expected.final)


@pytest.mark.parametrize("name", SYSTEMS)
@pytest.mark.parametrize(
    "grids",
    [
        ["2x2x2"],
        pytest.param(["1x1x3", "5x1x1", "1x3x2"], marks=pytest.mark.slow),
        pytest.param(["3x3x3"], marks=pytest.mark.stress),
    ],
    ids=" ".join,
)
def test_same_bits_and_fields_on_any_grid(slabmd, backend, name, grids):
    """Along x and y, three blocks or more are thinner than the halo."""
    system, options = SYSTEMS[name](), {"steps": 30, "thermostat": "langevin", "energy_every": 30}
    alone = slabmd.run(system, fields="alone.h5", **on("1x1x1"), **options)
    for grid in grids:
        result = slabmd.run(system, fields=f"{grid}.h5", check_halo=True, **on(grid), **options)
        assert_same(result, alone)
        assert_same_items(slabmd.folder / "alone.h5", slabmd.folder / f"{grid}.h5")
        assert "x".join(map(str, result.report["grid"])) == grid
        if grid[0] in "35":
            assert np.ptp(faces_of(result)[:, 0], axis=1).min() < result.report["halo_width"]


def test_a_run_goes_on_on_another_grid(slabmd, backend):
    system, frames = SYSTEMS["constrained with pme"](), {"trajectory": "run.h5md", "trajectory_every": 20}
    slabmd.run(system, steps=13, thermostat="bussi", checkpoint="state.h5", **on("2x2x1"), **frames)
    resumed = slabmd.run("state.h5", steps=27, append=True, **on("1x3x1"), **frames)
    assert_same(resumed, slabmd.run(system, steps=40, thermostat="bussi"))
    file = items(resumed.trajectory)
    assert file["/domains/ranks"].tolist() == [4, 3, 3]
    for name in FACES:
        assert file[f"/domains/{name}"][-1, :3].tolist() == [rank[name] for rank in resumed.report["domains"]]


def test_a_drop_leaves_ranks_empty_until_the_faces_move_along_each_axis(slabmd, backend):
    drop = System([20, 20, 20], samples.lattice((6, 6, 6), 1.15) + 1, origin=[-1, 0.5, 0])
    drop = samples.heated(drop, 1.0)
    drop.velocity[:] -= [6, 5, 4]  # so that the faces must follow it
    options = {"steps": 40, "energy_every": 40, "skin": 0.3}  # faces move only at rebuilds
    fixed = slabmd.run(drop, balance="off", check_halo=True, **on("2x1x2"), **options)
    balanced = slabmd.run(drop, **on("2x2x2"), **options)
    assert_same(fixed, slabmd.run(drop, **options))
    assert_same(balanced, fixed)
    assert min(domain["atoms"] for domain in fixed.report["domains"]) == 0
    assert max(domain["atoms"] for domain in balanced.report["domains"]) < 1.6 * 6**3 / 8

    # The ranks count through the blocks with x running fastest, and the blocks fill the box.
    faces = faces_of(balanced)
    by_place = faces.reshape(2, 2, 2, 3, 2)  # z, y, x, axis, end
    for axis, below_and_above in enumerate([by_place.swapaxes(0, 2), by_place.swapaxes(0, 1), by_place]):
        below, above = below_and_above[..., axis, :]
        assert below[..., 0] == pytest.approx(drop.origin[axis])
        assert below[..., 1] == pytest.approx(above[..., 0])
        assert above[..., 1] == pytest.approx(drop.origin[axis] + 20)
    assert "Blocks at step 40 (grid 2x2x2" in balanced.stdout and "y from" not in fixed.stdout


def test_staggered_faces_share_out_a_ball(slabmd, backend):
    """Whole planes would leave the corner blocks nearly empty."""
    sites = samples.lattice((18, 18, 18), 1.1)
    ball = System(24, sites[np.linalg.norm(sites - sites.mean(0), axis=1) < 9.5] + 2)
    ball.position += np.random.default_rng(1).uniform(-0.06, 0.06, ball.position.shape)
    options = {"steps": 30, "skin": 0.05, "temperature": 1}
    balanced = slabmd.run(ball, **on("1x3x3"), **options)
    assert_same(balanced, slabmd.run(ball, **options))
    work = [domain["work"] for domain in balanced.report["domains"]]
    assert max(work) < 1.2 * np.mean(work)
    assert len({domain["y_high"] for domain in balanced.report["domains"]}) > 3


def test_balancing_puts_a_face_midway_between_the_planes_of_a_crystal(slabmd, backend):
    positions = samples.lattice((6, 6, 7), 1.15)
    result = slabmd.run(System([6.9, 6.9, 20], positions), steps=0, **on("1x1x2"))
    assert sorted(domain["atoms"] for domain in result.report["domains"]) == [3 * 36, 4 * 36]
    assert np.abs(positions[:, 2] - faces_of(result)[0, 2, 1]).min() == pytest.approx(1.15 / 2, abs=0.04)


@pytest.mark.parametrize("command", [[ROOT / "input" / "lj.h5"], ["bench"]], ids=["run", "bench"])
def test_a_grid_must_have_a_block_for_each_rank(slabmd, command):
    assert "--grid 2x1x2 needs 4 ranks" in slabmd(*command, "--grid", "2x1x2", status=2).stderr
    huge = "x".join(["1073741824"] * 3)
    assert "but the job has 1" in slabmd(*command, "--grid", huge, status=2).stderr
    assert "or auto, not '1x1'" in slabmd(*command, "--grid", "1x1", status=2).stderr


def test_auto_cuts_across_a_long_box_and_undoes_an_earlier_grid(slabmd):
    result = slabmd.run(samples.fluid((12, 5, 5)), "--grid", "7x1x1", "--grid", "auto", steps=0, ranks=2)
    assert result.report["grid"] == [2, 1, 1]


def test_the_slabs_of_a_version_1_trajectory_get_the_faces_of_the_box(slabmd):
    data = ROOT / "tests" / "data"
    path = shutil.copyfile(data / "version1-trajectory.h5md", slabmd.folder / "old.h5md")
    options = {"trajectory": path, "trajectory_every": 20, "append": True}
    slabmd.run(data / "version1-checkpoint.h5", steps=20, **on("3x1x1"), **options)
    file = items(path)
    assert {file[f"/domains/{name}"].shape for name in FACES} == {file["/domains/atoms"].shape}
    widths = file["/domains/x_high"] - file["/domains/x_low"]
    assert widths[:2] == pytest.approx(file["/slabmd@edges"][0]) and np.all(widths[2, :3] < widths[0, 0] / 2)
    assert file["/domains/y_high"][:, :3] == pytest.approx(
        file["/slabmd@origin"][1] + file["/slabmd@edges"][1]
    )


@pytest.mark.stress
def test_27_ranks_import_fewer_atoms_than_they_own(slabmd):
    report = slabmd.run(slabmd.generate("lj", 32000), steps=200, ranks=27).report
    assert report["grid"] == [3, 3, 3]
    assert sum(domain["halo_atoms"] for domain in report["domains"]) <= report["atoms"]
