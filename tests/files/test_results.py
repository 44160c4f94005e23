"""Getting numbers out: the log, a part of the atoms, averaged fields, and systems made to order."""

import csv

import h5py
import numpy as np
import pytest

from support import ROOT
from support.files import assert_same_items, items
from support.preload import run_until_killed

BRINE = ROOT / "input" / "brine.h5"


@pytest.fixture
def lj(slabmd):
    return slabmd.generate("lj", 108)


def test_the_log_is_the_reports_table(slabmd, lj):
    result = slabmd.run(lj, steps=25, energy_every=10, log="log.csv", quiet=True, ranks=2)
    with (slabmd.folder / "log.csv").open() as file:
        rows = [{key: float(value) for key, value in row.items()} for row in csv.DictReader(file)]
    table = result.report["energy"]["table"]
    parts = [f"pressure_tensor_{part}" for part in ("xx", "yy", "zz", "xy", "xz", "yz")]
    for row in table:
        row.update(zip(parts, row.pop("pressure_tensor"), strict=True))
    assert rows == table
    assert [line.split()[0] for line in result.stdout.splitlines()] == ["Speed", "Checksum", "Verdict"]


def test_a_trajectory_of_some_rows(slabmd):
    whole, rows = slabmd.run(BRINE, steps=2, frames=1), [*range(2, 9), 2000, 2001]
    options = {"frames": 1, "steps": 1, "trajectory": "part.h5md"}
    slabmd.run(BRINE, trajectory_atoms="2000-2001,4-8,2-5", checkpoint="state.h5", **options)
    assert "other rows" in slabmd.run("state.h5", append=True, status=2, **options).stderr
    part = slabmd.run("state.h5", append=True, trajectory_atoms="2-8,2000,2001", **options)
    for name in ("position", "image", "velocity", "force"):
        assert np.array_equal(part.frames(name), whole.frames(name)[:, rows])
    with h5py.File(part.trajectory) as ours, h5py.File(whole.trajectory) as theirs:
        assert ours["system/row"][:].tolist() == rows
        assert np.array_equal(ours["system/mass"], theirs["system/mass"][rows])
        links = theirs["system/constraints"][:]
        assert np.array_equal(np.take(rows, ours["system/constraints"]), links[np.isin(links, rows).all(1)])


@pytest.mark.parametrize("text", ["5-3", "1,", "-4", "1-", "a", "1 2", "0-108", "9" * 30])
def test_rows_that_do_not_exist(slabmd, lj, text):
    assert "--trajectory-atoms" in slabmd.run(lj, frames=1, trajectory_atoms=text, status=2).stderr


def test_averaged_fields_are_the_mean_of_their_samples(slabmd, backend, lj):
    slabmd.run(lj, steps=50, fields="all.h5", fields_every=10)
    slabmd.run(lj, steps=55, fields="mean.h5", fields_every=30, fields_average=10, ranks=2)
    with h5py.File(slabmd.folder / "all.h5") as samples, h5py.File(slabmd.folder / "mean.h5") as means:
        assert (means["step"][:].tolist(), means["samples"][:].tolist()) == ([30, 55], [3, 2])
        expected = [samples["density"][1:4].mean(axis=0), samples["density"][4:].mean(axis=0)]
        assert np.allclose(means["density"], expected, atol=1e-6)


@pytest.mark.parametrize(("checkpoints", "fields_every"), [(1, 30), (2, 30), (3, None)])
def test_averaged_fields_lose_no_sample_in_a_kill(slabmd, lj, checkpoints, fields_every):
    options = {"fields_every": fields_every, "fields_average": 5, "checkpoint_every": 22}
    slabmd.run(lj, steps=70, fields="whole.h5", checkpoint="end.h5", **options)
    run_until_killed(slabmd, lj, checkpoints, steps=70, fields="parts.h5", **options)
    slabmd.run("state.h5", fields="parts.h5", append=True, checkpoint="state.h5", ranks=2, **options)
    assert items(slabmd.folder / "parts.h5")["/samples"].sum() == 14
    assert_same_items(slabmd.folder / "parts.h5", slabmd.folder / "whole.h5", apart_from="/slabmd@run")


@pytest.mark.parametrize(
    ("kind", "density", "filled"), [("lj", 0.3, 1), ("chain", 0.9, 1), ("slab", 0.7, 1 / 3)]
)
def test_a_system_at_a_density_and_temperature(slabmd, kind, density, filled):
    result = slabmd.run(slabmd.generate(kind, 500, "--density", density, "--temperature", 0.9), steps=20)
    assert result.report["atoms"] / result.initial["volume"] == pytest.approx(density * filled)
    assert result.initial["temperature"] == pytest.approx(0.9, rel=2e-3)


def test_water_at_another_density_keeps_its_shape(slabmd):
    result = slabmd.run(slabmd.generate("water", 648, "--density", 0.9), steps=0, frames=1)
    assert 216 * 18.0154 * 1.66054e-3 / result.initial["volume"] == pytest.approx(0.9, rel=1e-4)
    position = result.frames("position")[0] + result.frames("image")[0] * result.report["box"]["edges"]
    assert np.linalg.norm(position[1::3] - position[::3], axis=1) == pytest.approx(0.09572, abs=1e-6)
    assert "from 0.7 to 1" in slabmd("generate", "chain", "--density", 0.1, "-o", "c.h5", status=2).stderr
