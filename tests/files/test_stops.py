"""Clean stops, and the progress that a running job shows."""

import contextlib
import json
import os
import pty
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import SLABMD
from support.program import HANG_SECONDS

SIGNALS = ["TERM", "INT", "USR2", "XCPU", "HUP", "ALRM", "URG", "QUIT"]
ENDLESS = ["--backend", "cpu", "--steps", "1e9", "--checkpoint", "state.h5", "--report", "report.json"]


@pytest.fixture
def system(slabmd):
    return slabmd.generate("lj", 256)


@contextlib.contextmanager
def started(slabmd, system, *arguments, ranks=1, stdout=subprocess.PIPE):
    command = slabmd.command(system, *ENDLESS, *arguments, ranks=ranks)
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(
        command, cwd=slabmd.folder, env=environment, stdin=subprocess.DEVNULL, stdout=stdout
    ) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                process.terminate()
                process.send_signal(signal.SIGCONT)


def read_until(descriptor, pattern):
    text = b""
    while not re.search(pattern, text):
        more = os.read(descriptor, 4096)
        assert more, text
        text += more
    return text


def wait_for_steps(process):
    read_until(process.stdout.fileno(), rb"\n +20 +0\.1 ")


def ranks_of(process):
    """The process ids of the ranks that this launcher started."""
    found, parents = [], [process.pid]
    while parents:
        for children in Path(f"/proc/{parents.pop()}/task").glob("*/children"):
            for child in map(int, children.read_text().split()):
                (found if Path(f"/proc/{child}/exe").resolve() == SLABMD else parents).append(child)
    return sorted(found)


def assert_stopped_cleanly(slabmd, system, process, cause):
    process.communicate(timeout=HANG_SECONDS)
    assert process.returncode == 0
    report = json.loads((slabmd.folder / "report.json").read_text())
    assert (report["verdict"], report["stopped_by"]) == ("pass", cause)
    straight = slabmd.run(system, steps=report["steps"] + 5)
    assert slabmd.run("state.h5", steps=5).checksum == straight.checksum


@pytest.mark.parametrize(("name", "ranks"), [("SIGUSR1", 2), *((f"SIG{name}", 1) for name in SIGNALS)])
def test_a_signal_stops_the_job_at_a_state_that_continues_exactly(slabmd, system, name, ranks):
    with started(slabmd, system, "--energy-every", 20, ranks=ranks) as process:
        wait_for_steps(process)
        process.send_signal(signal.Signals[name])
        assert_stopped_cleanly(slabmd, system, process, name)


def test_under_nohup_a_hangup_is_ignored(slabmd, system):
    handler = signal.signal(signal.SIGHUP, signal.SIG_IGN)  # a child inherits this
    try:
        with started(slabmd, system, "--energy-every", 20, "--steps", 600) as process:
            wait_for_steps(process)
            process.send_signal(signal.SIGHUP)
            assert_stopped_cleanly(slabmd, system, process, None)
    finally:
        signal.signal(signal.SIGHUP, handler)


def test_a_signal_to_one_rank_stops_all(slabmd, system):
    with started(slabmd, system, "--energy-every", 20, ranks=3) as process:
        wait_for_steps(process)
        os.kill(ranks_of(process)[-1], signal.SIGTERM)
        assert_stopped_cleanly(slabmd, system, process, "SIGTERM")


def test_a_rank_that_stalls_ends_the_job_while_the_others_wait_in_mpi(slabmd, system, monkeypatch, capfd):
    monkeypatch.setenv("SLABMD_PATIENCE", "0.02")
    with started(slabmd, system, "--energy-every", 20, ranks=2) as process:
        wait_for_steps(process)
        os.kill(ranks_of(process)[-1], signal.SIGSTOP)
        process.communicate(timeout=HANG_SECONDS)
    assert process.returncode != 0 and "has waited 1.2 s for the other ranks" in capfd.readouterr().err


@pytest.mark.parametrize("seconds", [1e-6, 0.5])
def test_max_time_stops_the_job_even_within_the_warmup(slabmd, system, seconds):
    with started(slabmd, system, "--max-time", seconds, "--warmup", "1e8", ranks=2) as process:
        assert_stopped_cleanly(slabmd, system, process, "--max-time")
    assert json.loads((slabmd.folder / "report.json").read_text())["performance"]["ms_per_step"] is None


@pytest.mark.parametrize("thermostat", ["none", "langevin"])
def test_a_stop_inside_a_replay_leaves_the_state_of_a_planned_end(slabmd, backend, system, thermostat):
    """One rank replays its steps, and asks whether to stop between batches of them."""
    stopped = slabmd.run(system, steps="1e9", max_time=0.2, thermostat=thermostat, checkpoint="state.h5")
    planned = slabmd.run(system, steps=stopped.report["steps"], thermostat=thermostat)
    assert stopped.report["stopped_by"] == "--max-time"
    assert (stopped.checksum, stopped.final) == (planned.checksum, planned.final)
    assert slabmd.run("state.h5", steps=0).initial == planned.final


def test_a_run_outlives_the_reader_of_its_log(slabmd, system):
    with started(slabmd, system, "--steps", 30) as process:
        process.stdout.close()
        assert process.wait(HANG_SECONDS) == 0
    assert json.loads((slabmd.folder / "report.json").read_text())["steps"] == 30


@pytest.mark.parametrize(("ranks", "style"), [(1, "auto"), (2, "line")])
def test_a_terminal_gets_one_redrawn_line(slabmd, system, ranks, style):
    screen, terminal = pty.openpty()
    with started(slabmd, system, "--progress", style, ranks=ranks, stdout=terminal) as process:
        os.close(terminal)
        text = read_until(screen, rb"left[\r\n]+[^\r\n]")
        process.send_signal(signal.SIGUSR1)
        read_until(screen, rb"Verdict")
        assert process.wait(HANG_SECONDS) == 0
    os.close(screen)
    assert re.search(rb"step \d+ of 1000000000 \(0%\), \S+ ms/step so far, \d+:\d\d:\d\d left\r\x1b", text)


def test_a_log_gets_plain_lines(slabmd, system):
    with started(slabmd, system, "--energy-every", 20) as process:
        wait_for_steps(process)
        process.send_signal(signal.SIGSTOP)  # lets the time to the first line pass without using a core
        time.sleep(2)
        process.send_signal(signal.SIGCONT)
        text = read_until(process.stdout.fileno(), rb"left[\r\n]")
        process.send_signal(signal.SIGUSR1)
        text += process.communicate(timeout=HANG_SECONDS)[0]
    assert b"\r" not in text and b"\x1b" not in text and b"Stopped      by SIGUSR1" in text
