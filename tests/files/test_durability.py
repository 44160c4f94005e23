"""Files outlive kill -9, a second copy of the job, a file system without locks and a full disk."""

import contextlib
import os
import resource
import shutil
import signal
import subprocess
import time

import h5py
import numpy as np
import pytest

from support import SLABMD
from support.files import assert_same_items, items
from support.preload import preload
from support.program import HANG_SECONDS

FRAMES = [
    "--backend",
    "cpu",
    "--trajectory",
    "out.h5md",
    "--trajectory-every",
    2,
    "--write",
    "position,velocity",
]
JOB = ["state.h5", *FRAMES, "--checkpoint", "state.h5", "--checkpoint-every", 14, "--append"]


@pytest.fixture
def start(slabmd):
    """The system, which is also there as the checkpoint state.h5."""
    system = slabmd.generate("lj", 256)
    slabmd.run(system, steps=0, checkpoint="state.h5", report=None)
    return system


def stored_step(slabmd):
    with h5py.File(slabmd.folder / "state.h5") as file:
        return int(file["state"].attrs["step"])


@contextlib.contextmanager
def running(slabmd, until_checkpoint=True):
    """The job, which is killed at the end of the block."""
    before, deadline = stored_step(slabmd), time.monotonic() + HANG_SECONDS
    command = slabmd.command(*JOB, "--steps", 10**9)
    with subprocess.Popen(command, cwd=slabmd.folder, stdout=subprocess.DEVNULL) as process:
        try:
            while until_checkpoint and stored_step(slabmd) == before:
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.01)
            yield process
            assert process.poll() is None
        finally:
            process.kill()


def finished_frames(slabmd):
    """Reads them all, and returns their steps. Only the first atom ever has a row of zeros."""
    with h5py.File(slabmd.folder / "out.h5md") as file:
        steps = file["step"][()]
        for name in "position", "velocity":
            assert np.all(file[f"particles/trajectory/{name}/value"][: len(steps), 1:].any(axis=2))
    assert np.array_equal(steps, 2 * np.arange(len(steps)))
    return steps


def assert_continues_as_one_run(slabmd, system):
    steps = stored_step(slabmd) + 10
    slabmd(*JOB, "--steps", 10)
    assert {path.name for path in slabmd.folder.iterdir()} == {system.name, "state.h5", "out.h5md"}
    (slabmd.folder / "out.h5md").rename(slabmd.folder / "parts.h5md")
    slabmd(system, *FRAMES, "--steps", steps)
    assert_same_items(slabmd.folder / "parts.h5md", slabmd.folder / "out.h5md", apart_from="/domains")


@pytest.mark.parametrize("kills", [6, pytest.param(100, marks=pytest.mark.stress)])
def test_kill_9_at_random_moments(slabmd, start, kills):
    """The job does little but write. Every third kill aims at its start, when it mends the trajectory."""
    rng = np.random.default_rng(1)
    for kill in range(kills):
        early = kill % 3 == 2
        with running(slabmd, until_checkpoint=not early):
            time.sleep(rng.uniform(0, 0.2 if early else 0.05))
        assert finished_frames(slabmd)[-1] >= stored_step(slabmd)
    assert_continues_as_one_run(slabmd, start)


def first_frame_of_growing_file(path, tries=5):
    """As the manual says, a reader must open the file again if it has grown meanwhile."""
    try:
        with h5py.File(path) as file:
            return file["particles/trajectory/position/value"][0]
    except (OSError, KeyError):
        if tries == 1:
            raise
        return first_frame_of_growing_file(path, tries - 1)


def test_a_running_job_can_be_read_but_not_disturbed(slabmd, start):
    with running(slabmd):
        for mode in "--append", "--overwrite":
            assert "in use by another running job" in slabmd(*JOB[:-1], mode, status=2).stderr
        assert first_frame_of_growing_file(slabmd.folder / "out.h5md").shape == (256, 3)
    assert_continues_as_one_run(slabmd, start)


def test_without_locks_a_second_job_is_still_refused(slabmd, start, monkeypatch):
    source = "#include <errno.h>\nint flock(int file, int how) { errno = ENOLCK; return -1; }"
    monkeypatch.setenv("LD_PRELOAD", preload(slabmd.folder, "no_locks", source)["LD_PRELOAD"])
    assert "no locks" in slabmd(*JOB, "--steps", 4).stderr
    assert finished_frames(slabmd).tolist() == [0, 2, 4]
    assert "no locks" in slabmd("bench", "lj", "--atoms", 1, "--steps", 1, "--report", "bench.json").stderr

    with running(slabmd):
        assert "in use by another running job" in slabmd(*JOB, status=2).stderr
    lock = slabmd.folder / "out.h5md.lock"
    signature = lock.read_text()
    lock.write_text(signature + "-elsewhere")
    assert "remove out.h5md.lock" in slabmd(*JOB, status=2).stderr
    lock.write_text(signature)
    slabmd(*JOB, "--steps", 4)
    assert not lock.exists()


OTHER_NODE = """#include <stdio.h>
int flock(int file, int how) { return 0; }
int gethostname(char *name, size_t size) { snprintf(name, size, "another-node"); return 0; }"""


def age_the_locks(slabmd):
    """As if their job had given no sign of life for an hour."""
    for lock in slabmd.folder.glob("*.lock"):
        os.utime(lock, (time.time() - 3600,) * 2)


def test_where_locks_hold_on_one_node_a_job_on_another_waits_for_its_turn(slabmd, start):
    elsewhere = preload(slabmd.folder, "node", OTHER_NODE)
    with running(slabmd):
        assert "in use by another running job (slabmd process" in slabmd(*JOB, env=elsewhere, status=2).stderr
    age_the_locks(slabmd)
    slabmd(*JOB, "--steps", 4, env=elsewhere)
    assert_continues_as_one_run(slabmd, start)


def test_a_suspended_job_that_has_lost_its_locks_saves_its_state_elsewhere(slabmd, start):
    elsewhere = preload(slabmd.folder, "node", OTHER_NODE)
    command = slabmd.command("state.h5", "--backend", "cpu", "--steps", "1e9", "--energy-every", 20)
    command += ["--checkpoint-time", "8"]  # its first checkpoint finds out
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, "--checkpoint", "state.h5"], cwd=slabmd.folder, **pipes) as process:
        try:
            next(line for line in process.stdout if line.split()[:1] == ["20"])
            process.send_signal(signal.SIGSTOP)
            os.waitid(os.P_PID, process.pid, os.WSTOPPED)
            age_the_locks(slabmd)
            slabmd.run("state.h5", steps=4, checkpoint="state.h5", env=elsewhere)
            (slabmd.folder / "state.h5.lock").write_text(
                "slabmd process 1 on another-node"
            )  # as if it still ran
            process.send_signal(signal.SIGCONT)
            stderr = process.communicate(timeout=HANG_SECONDS)[1]
        finally:
            process.kill()
    assert process.returncode == 1 and "another job has taken it over" in stderr
    assert stored_step(slabmd) == 4 and items(slabmd.folder / "state.checkpoint.h5")["/state@step"] >= 20


def test_a_checkpoint_follows_a_symbolic_link(slabmd, start):
    (slabmd.folder / "link.h5").symlink_to("state.h5")
    slabmd.run(start, steps=3, checkpoint="link.h5")
    assert (slabmd.folder / "link.h5").is_symlink() and stored_step(slabmd) == 3


def assert_one_complaint(stderr, name):
    assert len(stderr.splitlines()) == 1 and f"cannot write {name}" in stderr, stderr


@pytest.mark.slow
def test_a_limit_on_file_size_spares_the_finished_frames(slabmd, start):
    """MPI's own files need some megabytes."""
    limit = (6_000_000, 6_000_000)
    result = slabmd(
        *JOB, "--steps", 10**6, status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    )
    assert_one_complaint(result.stderr, "out.h5md")
    assert finished_frames(slabmd)[-1] == stored_step(slabmd) - 2  # the state of the frame that failed
    assert_continues_as_one_run(slabmd, start)


def test_a_large_checkpoint_that_fails_half_way_spares_the_old_one(slabmd):
    """Beyond its first few megabytes, a second thread writes it."""
    system = slabmd.generate("chain", 150_000)
    slabmd.run(system, steps=0, checkpoint="state.h5", report=None)
    given, before = items(system), items(slabmd.folder / "state.h5")
    for name in ("/particles/all/position", "/particles/all/velocity", "/topology/bond_fene/atoms"):
        assert np.array_equal(before[name], given[name])
    limit = (10_000_000, 10_000_000)
    result = slabmd(
        *("state.h5", "--backend", "cpu", "--steps", 1, "--checkpoint", "state.h5"),
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit),
    )
    assert_one_complaint(result.stderr, "state.h5: File too large")
    assert np.array_equal(
        items(slabmd.folder / "state.h5")["/state/position_bits"], before["/state/position_bits"]
    )
    assert {path.name for path in slabmd.folder.iterdir()} == {system.name, "state.h5"}


def on_small_disk(slabmd, kilobytes, *arguments):
    """Runs in a copy of the folder on a file system of that size, and brings the outcome back."""
    disk = slabmd.folder.with_name(slabmd.folder.name + "-disk")
    disk.mkdir(exist_ok=True)
    mount = ["unshare", "-rm", "sh", "-c"]
    prelude = f"mount -t tmpfs -o size={kilobytes}k none '{disk}'"
    if not shutil.which("unshare") or subprocess.run([*mount, prelude], capture_output=True).returncode:
        pytest.skip("cannot mount a small file system")
    script = f"{prelude} && cp * '{disk}' && cd '{disk}' && \"$@\"; status=$?; cp * \"$OLDPWD\"; exit $status"
    command = [*mount, script, "sh", SLABMD, *map(str, arguments)]
    result = subprocess.run(command, cwd=slabmd.folder, capture_output=True, text=True, timeout=HANG_SECONDS)
    assert result.returncode == 1, result
    return result.stderr


def test_a_full_disk_spares_the_old_checkpoint(slabmd, start):
    before = items(slabmd.folder / "state.h5")["/state/position_bits"]
    kilobytes = sum(path.stat().st_size for path in slabmd.folder.iterdir()) // 1024 + 16
    stderr = on_small_disk(
        slabmd, kilobytes, "state.h5", "--backend", "cpu", "--steps", 2, "--checkpoint", "state.h5"
    )
    assert_one_complaint(stderr, "state.h5: No space left")
    assert np.array_equal(items(slabmd.folder / "state.h5")["/state/position_bits"], before)
    assert {path.name for path in slabmd.folder.iterdir()} == {start.name, "state.h5"}


@pytest.mark.parametrize(("kilobytes", "every"), [(300, 14), (2000, 14), (2000, 200)])
def test_a_full_disk_spares_the_finished_frames(slabmd, start, kilobytes, every):
    stderr = on_small_disk(slabmd, kilobytes, *JOB, "--steps", 10**6, "--checkpoint-every", every)
    # Where checkpoints are frequent, the draft of one may be the first to find the disk full.
    name = "state.h5" if every == 14 and "state.h5" in stderr else "out.h5md"
    assert_one_complaint(stderr, f"{name}: No space left")
    if kilobytes > 1000:
        # The state of the frame that failed is saved too, if there is room for it.
        assert finished_frames(slabmd)[-1] + 2 >= stored_step(slabmd) > 0
    assert_continues_as_one_run(slabmd, start)
