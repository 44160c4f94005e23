"""A film of a trajectory, to which a job may still be adding frames. The job is never disturbed."""

from __future__ import annotations

import asyncio
import time
from pathlib import Path

from slabmd_tools.frames import Array, Frames
from slabmd_tools.launch import UserError
from slabmd_tools.observables import state_series
from slabmd_tools.watch.film import CURVE_POINTS, FRAMES_PER_SECOND, Film

PATIENCE = 2  # seconds for which the file may be unreadable, as it can be while a job writes to it


class Following(Film):
    def __init__(self, path: Path, system: Path | None) -> None:
        super().__init__(Frames(path), system)
        self.path, self.series = path, state_series(self.run)
        self.identity = self.run.atoms, self.run.dimensions, self.run.units, self.run.type_names
        self.stamp = 0, 0, 0
        self.last_read = time.monotonic()

    def history(self) -> dict[str, Array]:
        stride = self.frame // CURVE_POINTS + 1
        return {name: values[self.frame :: -stride][::-1] for name, values in self.series.items()}

    def show(self, frame: int) -> None:
        self.frame = min(frame, len(self.run.steps) - 1)
        self.pause(True)

    def read_again(self) -> None:
        """If the newest frame was shown, it still is afterwards, however many have been added."""
        status = self.path.stat()
        stamp = status.st_ino, status.st_size, status.st_mtime_ns
        if stamp == self.stamp and self.run.file:
            return
        was_newest = self.frame == len(self.run.steps) - 1
        # HDF5 goes on using what it remembers of a file for as long as any handle to it is open.
        self.run.file.close()
        run = Frames(self.path)
        if (run.atoms, run.dimensions, run.units, run.type_names) != self.identity:
            raise UserError(f"{self.path} now holds another system: start slabmd-watch again")
        self.run, self.series, self.stamp = run, state_series(run), stamp
        last = len(run.steps) - 1
        self.frame = last if was_newest and not self.paused else min(self.frame, last)
        self.message = ""
        self.changes += 1

    async def play(self) -> None:
        while True:
            try:
                self.read_again()
                self.last_read = time.monotonic()
            except (UserError, OSError, KeyError) as error:
                self.stamp = 0, 0, 0
                if time.monotonic() > self.last_read + PATIENCE and self.message != str(error):
                    self.message = str(error)
                    self.changes += 1
            if not self.paused and self.frame < len(self.run.steps) - 1:
                self.frame += 1
                self.changes += 1
            await asyncio.sleep(1 / FRAMES_PER_SECOND)
