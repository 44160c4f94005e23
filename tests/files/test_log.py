"""A log is as safe as a trajectory: only its own run continues it, and only its own checkpoint drops rows."""

import shutil

import pytest

from support import ROOT
from support.files import items, log_steps, put
from support.preload import run_until_killed

LOG = ["--backend", "cpu", "--log", "log.csv", "--energy-every", 10]
APPEND = [*LOG, "--steps", 20, "--append"]


@pytest.fixture
def lj(slabmd):
    return put(slabmd.generate("lj", 108), {"/settings@thermostat": "langevin"})


@pytest.fixture
def log(slabmd, lj):
    """Of 40 steps, with its checkpoint own.h5 at step 20."""
    slabmd(lj, *LOG, "--steps", 20, "--checkpoint", "own.h5")
    slabmd("own.h5", *APPEND)
    return slabmd.folder / "log.csv"


def test_a_continued_log_is_that_of_one_run(slabmd, lj, log):
    whole = slabmd.folder / "whole.csv"
    slabmd.run(lj, steps=40, energy_every=10, log=whole)
    log.write_text(log.read_text()[:-30])  # as a kill would leave it
    assert "drops the last 1 row of" in slabmd("own.h5", *APPEND, "--quiet").stdout
    assert log.read_text() == whole.read_text()
    log.write_text("my,own\n1,2\n")
    assert "another kind" in slabmd.refusal("own.h5", *APPEND)


def test_no_run_replaces_it_unasked(slabmd, lj, log):
    for system in lj, "own.h5":
        assert "log.csv exists; give --append" in slabmd.refusal(system, *LOG)
    assert "4 of its rows would be lost" in slabmd.refusal(lj, *APPEND)
    slabmd.run(lj, steps=0, checkpoint="start.h5")
    assert "4 of its rows would be lost" in slabmd.refusal("start.h5", *APPEND)
    assert log_steps(log) == [0, 10, 20, 30, 40]


@pytest.mark.parametrize(
    ("steps", "words"),
    [(13, "would be lost"), (20, "would be lost"), (40, "another run"), (43, "another run")],
)
def test_a_replica_neither_cuts_nor_continues_it(slabmd, lj, log, steps, words):
    slabmd.run(lj, steps=steps, seed=2, checkpoint="replica.h5", log="replica.csv")
    assert words in slabmd.refusal("replica.h5", *APPEND)
    assert log_steps(log) == [0, 10, 20, 30, 40]


def test_its_own_checkpoint_continues_it_with_other_restraints(slabmd, lj):
    points = items(lj)["/particles/all/position"]
    restraints = {"atom": range(108), "position": points, "k": [[50, 50, 50]] * 108}
    put(lj, {f"/forcefield/restraints/{name}": table for name, table in restraints.items()})
    slabmd(lj, *LOG, "--steps", 20, "--checkpoint", "held.h5")
    for _ in range(2):
        slabmd("held.h5", *APPEND, "--restraint-scale", 0)
        assert log_steps(slabmd.folder / "log.csv") == [0, 10, 20, 30, 40]


def test_a_checkpoint_from_before_the_second_row_knows_its_log_from_a_replicas(slabmd, lj, log):
    """Up to there, the two logs are the same to the byte."""
    options = {"log": "mine.csv", "energy_every": 10}
    run_until_killed(slabmd, lj, 1, steps=30, seed=2, checkpoint_every=7, **options)
    assert "would be lost" in slabmd.refusal("state.h5", *APPEND)
    for _ in range(2):
        slabmd.run("state.h5", append=True, checkpoint="none", **options)
        assert log_steps(slabmd.folder / "mine.csv") == [0, 10, 20, 30]


def test_a_job_that_was_killed_before_its_first_checkpoint_starts_again(slabmd, lj):
    slabmd.run(lj, steps=5, checkpoint="start.h5")
    run_until_killed(slabmd, "start.h5", 1, steps=20, log="log.csv", energy_every=10, append=True)
    slabmd("start.h5", *APPEND)
    assert log_steps(slabmd.folder / "log.csv") == [5, 10, 20, 25]


def test_a_checkpoint_of_the_release_before_is_judged_by_the_rows(slabmd, log):
    old = ROOT / "tests" / "data" / "version2-checkpoint.h5"
    assert "would be lost" in slabmd.refusal(old, *APPEND)
    shutil.copyfile(old.with_name("version2-log.csv"), log)
    for _ in range(2):
        slabmd(old, *APPEND)
        assert log_steps(log) == [0, 10, 20, 30, 40]
