"""A leg is one short run of slabmd, from a checkpoint to a checkpoint, with the frames in between.

A live simulation is a chain of legs. Each ends by itself within about a second, so no job stays behind even
if slabmd-watch is killed.
"""

from __future__ import annotations

import asyncio
import contextlib
import os
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL, PIPE

from slabmd_tools.common import Report, find_launcher, find_slabmd, read_report
from slabmd_tools.frames import Frames
from slabmd_tools.launch import BAD_INPUT, UserError
from slabmd_tools.observables import state_series

SECONDS_TO_STOP = 5
UNSOUND = 3  # slabmd's exit status


async def run_slabmd(words: list[str], ranks: int, first_output: Path) -> None:
    launcher = [*find_launcher(), "-n", str(ranks)] if ranks > 1 else []
    # In a session of its own, the job does not get the Ctrl-C that is meant for slabmd-watch.
    process = await asyncio.create_subprocess_exec(
        *launcher, find_slabmd(), *words, stdin=DEVNULL, stdout=DEVNULL, stderr=PIPE, start_new_session=True
    )
    ending = asyncio.ensure_future(process.communicate())
    try:
        _, errors = await asyncio.shield(ending)
    finally:
        # If the caller was cancelled, the job is asked to stop, and then made to. But first it may finish
        # starting, as MPI can leave shared memory behind when it is stopped in the middle of that.
        deadline = time.monotonic() + SECONDS_TO_STOP
        while not (ending.done() or first_output.exists() or time.monotonic() > deadline):
            await asyncio.sleep(0.01)
        for stop in (process.terminate, process.kill):
            if not ending.done():
                with contextlib.suppress(ProcessLookupError):
                    stop()
                await asyncio.wait([ending], timeout=SECONDS_TO_STOP)
    if process.returncode != 0:
        lines = errors.decode(errors="replace").strip().splitlines()
        own = [line.removeprefix("slabmd: ") for line in lines if line.startswith("slabmd: ")]
        message = " ".join(own or lines) or f"slabmd ended with status {process.returncode}"
        raise UserError(message) if process.returncode in (BAD_INPUT, UNSOUND) else OSError(message)


@dataclass
class Leg:
    folder: Path
    physics: list[str]  # the options that it ran with
    run: Frames
    report: Report
    seconds: float  # that it took, with the program's start

    def __post_init__(self) -> None:
        self.series = state_series(self.run)
        self.last_frame = len(self.run.steps) - 1

    @property
    def start(self) -> Path:
        return self.folder / "start.h5"

    @property
    def end(self) -> Path:
        return self.folder / "end.h5"


async def run_leg(root: Path, start: Path, physics: list[str], steps: int, stride: int, ranks: int) -> Leg:
    """In a new folder under `root`. The first frame is the state in `start`."""
    folder = Path(tempfile.mkdtemp(dir=root))
    if start.is_relative_to(root):  # the leg keeps its start, as the folder of the one before will be removed
        os.link(start, folder / "start.h5")
    options = {
        "--steps": steps,
        "--checkpoint": folder / "end.h5",
        "--report": folder / "report.json",
        "--trajectory": folder / "frames.h5md",
        "--trajectory-every": stride,
        "--trajectory-precision": 0,
        "--write": "position,velocity",
        "--log": "none",  # whatever the system file asks for
    }
    words = ["run", str(start), "--quiet", *physics, *(f"{name}={value}" for name, value in options.items())]
    began = time.monotonic()
    await run_slabmd(words, ranks, folder / "frames.h5md")
    seconds = time.monotonic() - began
    return Leg(folder, physics, Frames(folder / "frames.h5md"), read_report(folder / "report.json"), seconds)
