"""What a run keeps without being told to: the outputs that its input asks for, and its state."""

import json
import os
import subprocess

import pytest

from slabmd_tools.frames import Frames
from support.files import contents, items, log_steps, put
from support.preload import preload
from support.program import HANG_SECONDS

ASKS = {"steps": 20, "trajectory_every": 5, "write": "position,velocity", "log_every": 4}
STOP = {"max_time": 1e-6}


@pytest.fixture
def lj(slabmd):
    """It lies in a folder of its own, so that the working folder holds only what runs write."""
    (slabmd.folder / "inputs").mkdir()
    return slabmd.generate("lj", 108).rename(slabmd.folder / "inputs" / "lj.h5")


@pytest.fixture
def asking(lj):
    return put(lj, {f"/settings@{name}": value for name, value in ASKS.items()})


def written(slabmd):
    return {name for name in contents(slabmd.folder) if not name.endswith(".json")}


def steps_of(slabmd, name):
    path = slabmd.folder / name
    return log_steps(path) if name.endswith(".csv") else Frames(path).steps.tolist()


def state_step(slabmd, name="lj.checkpoint.h5"):
    return items(slabmd.folder / name)["/state@step"]


def test_a_short_run_that_asks_for_nothing_writes_nothing(slabmd, lj):
    assert set(slabmd.run(lj, steps=10).report["files"].values()) == {None}
    assert written(slabmd) == set()


def test_an_input_gets_its_frames_and_energies_in_new_files(slabmd, asking):
    first = slabmd.run(asking, ranks=2)
    assert written(slabmd) == {"lj.h5md", "lj.csv"} and "lj.h5md" in first.stdout
    assert (first.report["files"]["trajectory"], first.report["files"]["log"]) == ("lj.h5md", "lj.csv")
    assert steps_of(slabmd, "lj.h5md") == [0, 5, 10, 15, 20] and steps_of(slabmd, "lj.csv") == [
        0,
        4,
        8,
        12,
        16,
        20,
    ]
    assert items(slabmd.folder / "lj.h5md")["/particles/trajectory/velocity/value"].shape == (5, 108, 3)

    before = contents(slabmd.folder)
    (slabmd.folder / "lj.run2.csv").symlink_to("absent")
    slabmd.run(asking, overwrite=True, checkpoint_every=15)
    assert before.items() <= contents(slabmd.folder).items()
    assert written(slabmd) - set(before) == {"lj.run3.h5md", "lj.run3.csv", "lj.run3.checkpoint.h5"}


def test_options_override_what_the_input_asks_for_in_this_run_only(slabmd, asking):
    slabmd.run(asking, trajectory="none", log="none", checkpoint="none", checkpoint_every=1, **STOP)
    assert written(slabmd) == set()
    slabmd.run(asking, trajectory="a.h5md", energy_every=10, checkpoint="a.h5")
    assert steps_of(slabmd, "a.h5md") == [0, 5, 10, 15, 20] and steps_of(slabmd, "lj.csv") == [0, 10, 20]
    slabmd.run("a.h5", trajectory_every=10, energy_every=10, log_every=8, checkpoint="b.h5")
    assert steps_of(slabmd, "a.run2.h5md") == [20, 30, 40] and steps_of(slabmd, "a.run2.csv") == [
        20,
        24,
        32,
        40,
    ]
    assert {name: items(slabmd.folder / "b.h5")[f"/settings@{name}"] for name in ASKS} == ASKS


def test_replicas_that_start_together_get_names_of_their_own(slabmd, asking):
    command = slabmd.command(asking, "--backend", "cpu", "--new-velocities", "--quiet", "--seed")
    jobs = [subprocess.Popen([*command, seed], cwd=slabmd.folder) for seed in "234"]
    assert [job.wait(HANG_SECONDS) for job in jobs] == [0, 0, 0]
    assert written(slabmd) == {f"lj{run}.{end}" for run in ("", ".run2", ".run3") for end in ("h5md", "csv")}
    assert len({path.read_text() for path in slabmd.folder.glob("*.csv")}) == 3


def test_where_the_working_folder_takes_no_files_they_go_beside_the_input(slabmd, asking):
    slabmd(asking, "--backend", "cpu", cwd="/proc")
    assert set(contents(asking.parent)) == {"lj.h5", "lj.h5md", "lj.csv"}


@pytest.mark.parametrize("append", [False, True])
def test_a_stopped_run_keeps_its_state_and_is_finished_from_it(slabmd, asking, append):
    stopped = slabmd.run(asking, ranks=2, **STOP)
    assert stopped.report["files"]["checkpoint"] == "lj.checkpoint.h5"
    assert state_step(slabmd) == stopped.report["last_step"] < 5
    before = contents(slabmd.folder)
    finished = slabmd.run("lj.checkpoint.h5", append=append)
    if append:
        assert written(slabmd) == {"lj.h5md", "lj.csv", "lj.checkpoint.h5"} and state_step(slabmd) == 20
        assert steps_of(slabmd, "lj.h5md") == [0, 5, 10, 15, 20]
    else:
        assert before.items() <= contents(slabmd.folder).items()
        assert state_step(slabmd, "lj.run2.checkpoint.h5") == 20
        assert steps_of(slabmd, "lj.run2.h5md")[1:] == [5, 10, 15, 20]
    assert finished.checksum == slabmd.run(asking).checksum


def test_a_run_is_finished_with_the_outputs_that_its_options_asked_for(slabmd, lj):
    options = {"trajectory": "a.h5md", "trajectory_every": 6, "trajectory_atoms": "3-9", "write": "force"}
    slabmd.run(lj, steps=20, log="a.csv", log_every=8, **options, **STOP)
    slabmd.run("lj.checkpoint.h5")
    assert steps_of(slabmd, "lj.run2.csv")[1:] == [8, 16, 20]
    assert items(slabmd.folder / "lj.run2.h5md")["/particles/trajectory/force/value"].shape == (4, 7, 3)
    assert set(slabmd.run("lj.run2.checkpoint.h5").report["files"].values()) == {None}


# Each row of the log moves the program's clock on by SECONDS_A_ROW. Each checkpoint is announced.
ROW_CLOCK = """#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
static int rows;
int fflush(FILE *stream) {
    rows += stream && fileno(stream) > 2;
    return fflush_unlocked(stream);
}
int clock_gettime(clockid_t clock, struct timespec *time) {
    int result = syscall(SYS_clock_gettime, clock, time);
    if (clock == CLOCK_MONOTONIC && rows > 0)
        time->tv_sec += (rows - 1) * atoi(getenv("SECONDS_A_ROW"));
    return result;
}
int rename(const char *from, const char *to) {
    if (strstr(to, ".h5"))
        fprintf(stderr, "%d\\n", rows - 1);
    return renameat(AT_FDCWD, from, AT_FDCWD, to);
}"""


@pytest.mark.parametrize(
    ("seconds", "checkpoint", "rows"),
    [(1, None, []), (2, None, [30, 35]), (70, None, [1, 14, 27, 35]), (70, "named.h5", [1, 14, 27, 35])],
)
def test_the_state_is_kept_after_a_minute_and_then_every_15(slabmd, lj, seconds, checkpoint, rows):
    env = preload(slabmd.folder, "clock", ROW_CLOCK) | {"SECONDS_A_ROW": str(seconds)}
    result = slabmd.run(lj, steps=700, energy_every=20, log="/dev/null", checkpoint=checkpoint, env=env)
    assert [int(row) for row in result.stderr.split()] == rows
    assert result.report["stopped_by"] is None and len(result.report["energy"]["table"]) == 36
    assert [state_step(slabmd, name) for name in written(slabmd)] == [700] * bool(rows)


@pytest.mark.parametrize("thermostat", ["langevin", "bussi"])
def test_checkpoints_by_the_clock_change_no_bit(slabmd, backend, thermostat):
    system = slabmd.generate("lj", 256)
    options = {"steps": 60, "thermostat": thermostat, "barostat": "isotropic", "barostat_time": 1, "ranks": 2}
    paused, plain = slabmd.run(system, checkpoint_time=1e-6, **options), slabmd.run(system, **options)
    assert (paused.checksum, paused.final) == (plain.checksum, plain.final)
    assert state_step(slabmd, paused.report["files"]["checkpoint"]) == 60


@pytest.mark.parametrize("checkpoint", ["state.h5", None])
def test_the_state_is_saved_when_the_log_fails(slabmd, lj, checkpoint):
    os.mkfifo(slabmd.folder / "pipe")
    with subprocess.Popen(["head", "-n", "3", "pipe"], cwd=slabmd.folder, stdout=subprocess.DEVNULL):
        failed = slabmd.run(
            lj, steps="1e6", energy_every=1, log="pipe", checkpoint=checkpoint, ranks=2, status=1
        )
    name = checkpoint or "lj.checkpoint.h5"
    step = state_step(slabmd, name)
    assert failed.stderr.endswith(
        f"cannot write pipe: Broken pipe; the state of step {step} is saved in {name}\n"
    )
    assert slabmd.run(name, steps=1).checksum == slabmd.run(lj, steps=step + 1).checksum


@pytest.mark.parametrize("output", ["--report", "--trace"])
def test_the_state_is_saved_when_an_output_fails_at_the_end(slabmd, lj, output):
    slabmd(lj, "--backend", "cpu", "--steps", 3, output, "/dev/full", status=1)
    assert state_step(slabmd) == 3


def test_a_checkpoint_that_cannot_be_written_goes_to_the_default_name(slabmd, lj):
    folder = slabmd.folder / "gone"
    folder.mkdir()
    command = slabmd.command(lj, "--backend", "cpu", "--steps", "1e9", "--checkpoint", folder / "state.h5")
    with subprocess.Popen([*command, "--report", "r.json"], cwd=slabmd.folder, stdout=subprocess.PIPE) as job:
        job.stdout.readline()
        folder.rename(slabmd.folder / "elsewhere")
        job.terminate()
        job.communicate(timeout=HANG_SECONDS)
    reason = json.loads((slabmd.folder / "r.json").read_text())["reason"]
    assert job.returncode == 1 and f"step {state_step(slabmd)} is saved in lj.checkpoint.h5" in reason
