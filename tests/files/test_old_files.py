"""Files that earlier releases wrote still open, continue and take more frames.

For each format version, tests/data holds a system, and the checkpoint and the outputs of 20 steps from it.
"""

import shutil

import numpy as np
import pytest

from support import ROOT
from support.files import items

DATA = ROOT / "tests" / "data"
POSITIONS = "/particles/trajectory/position/value"


def copy(slabmd, name):
    return shutil.copyfile(DATA / name, slabmd.folder / name)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(("name", "step"), [("system", 0), ("checkpoint", 20)])
def test_they_still_run(slabmd, version, name, step):
    path = DATA / f"version{version}-{name}.h5"
    result = slabmd.run(path, steps=0, frames=1, checkpoint="state.h5")
    then = items(DATA / f"version{version}-trajectory.h5md")
    frame = step // 20
    assert [items(file)["/slabmd@version"] for file in (path, slabmd.folder / "state.h5")] == [version, 3]
    assert result.frames("position", "step") == [step]
    assert np.array_equal(result.frames("position")[0], then[POSITIONS][frame])
    for term in "bond", "angle", "dihedral", "lj", "kinetic":
        assert result.initial[term] == pytest.approx(then[f"/observables/{term}/value"][frame], rel=1e-4)
    if version == 1:  # under PME, which must be at least as accurate as it was
        exact = slabmd.run(path, steps=0, ewald_tolerance=1e-6).initial["coulomb"]
        assert (
            abs(result.initial["coulomb"] - exact)
            < abs(then["/observables/coulomb/value"][frame] - exact)
            < 0.04
        )


@pytest.mark.parametrize("version", [1, 2])
def test_a_trajectory_is_continued(slabmd, version):
    path = copy(slabmd, f"version{version}-trajectory.h5md")
    then = items(path)[POSITIONS]
    options = {"trajectory": path, "trajectory_every": 20, "write": "position", "append": True}
    result = slabmd.run(DATA / f"version{version}-checkpoint.h5", steps=20, **options)
    assert result.frames("position", "step").tolist() == [0, 20, 40]
    assert np.array_equal(result.frames("position")[:2], then)


def test_fields_and_a_log_are_continued(slabmd):
    fields, log = copy(slabmd, "version2-fields.h5"), copy(slabmd, "version2-log.csv")
    rows = log.read_text().splitlines()
    options = {"fields": fields, "fields_every": 20, "log": log, "energy_every": 10, "append": True}
    slabmd.run(DATA / "version2-checkpoint.h5", steps=20, **options)
    assert items(fields)["/step"].tolist() == [0, 20, 40]
    assert log.read_text().splitlines()[: len(rows)] == rows
    assert np.loadtxt(log, delimiter=",", skiprows=1)[:, 0].tolist() == [0, 10, 20, 30, 40]
