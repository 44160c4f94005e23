"""A film of a system that slabmd-watch runs itself.

While the frames of one leg are shown, the next leg is computed. When a knob is turned, that work is dropped,
the leg on the screen is run again as far as the frame that is shown, and the simulation goes on from there
with the new settings. This works because a run repeats to the bit, on any number of ranks.
"""

from __future__ import annotations

import asyncio
import shutil
import time
from collections import deque
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from slabmd_tools.frames import Array
from slabmd_tools.launch import UserError
from slabmd_tools.watch.film import CURVE_POINTS, FRAMES_PER_SECOND, Film
from slabmd_tools.watch.knobs import Knobs
from slabmd_tools.watch.legs import Leg, run_leg
from slabmd_tools.watch.studies import plain_start

LEG_SECONDS = 1.0  # of computing, which is the most that the turn of a knob has to repeat
# The first leg after a turn is short, so that it is soon on the screen. Each further one is twice as long.
FEWEST_FRAMES, MOST_FRAMES = 8, 64


class Simulation(Film):
    def __init__(self, first: Leg, system: Path) -> None:
        super().__init__(first.run, first.end)
        self.title = first.report["title"] or system.name
        self.root = first.folder.parent
        self.first = self.leg = first
        self.initial = Knobs.of(first.report)
        self.knobs = self.wanted = self.initial  # those of the leg that is shown, and those on the page
        self.wants_restart = False
        self.upcoming: asyncio.Task[Leg] | None = None
        self.dropped: asyncio.Future[Any] | None = None
        self.rows: deque[list[float]] = deque(maxlen=CURVE_POINTS)
        self.advance(first, 0)

    @classmethod
    async def open(cls, system: Path, root: Path, ranks: int) -> Simulation:
        """A run of no steps checks the system, and gives its settings and its first frame."""
        start = await plain_start(system.absolute(), root, ranks)
        return cls(await run_leg(root, start, [], steps=0, stride=1, ranks=ranks), system)

    def history(self) -> dict[str, Array]:
        return dict(zip(self.leg.series, np.array(self.rows).T, strict=True))

    def turn(self, **changes: Any) -> None:
        """A temperature needs a thermostat and a pressure a barostat, so setting one turns that on."""
        if "temperature" in changes and self.wanted.thermostat == "none":
            changes = {"thermostat": "langevin"} | changes
        if "pressure" in changes and self.wanted.barostat == "none":
            changes = {"barostat": "isotropic"} | changes
        self.wanted = replace(self.wanted, **changes)
        self.message = ""
        self.changes += 1

    def restart(self) -> None:
        self.wants_restart = True

    def advance(self, leg: Leg, frame: int) -> None:
        self.leg, self.run, self.frame = leg, leg.run, frame
        self.rows.append([values[frame] for values in leg.series.values()])
        self.message = ""
        self.changes += 1

    async def go_on(self, start: Leg, knobs: Knobs, most_frames: int) -> Leg:
        """The leg that follows `start`, with as many frames as can be computed in LEG_SECONDS."""
        frames = 1
        if milliseconds := self.leg.report["performance"]["ms_per_step"]:
            frames = int(np.clip(1000 * LEG_SECONDS / (milliseconds * knobs.stride), 1, most_frames))
        # Frames are written at the multiples of the stride, and a leg must end on one.
        steps = frames * knobs.stride - start.report["last_step"] % knobs.stride
        return await run_leg(
            self.root, start.end, knobs.options(self.knobs), steps, knobs.stride, knobs.ranks
        )

    async def apply_knobs(self) -> None:
        knobs, leg = self.wanted, self.leg
        await self.drop_upcoming()
        if self.frame < leg.last_frame:
            steps = int(leg.run.steps[self.frame] - leg.run.steps[0])
            leg = await run_leg(self.root, leg.start, leg.physics, steps, max(steps, 1), knobs.ranks)
        leg = await self.go_on(leg, knobs, FEWEST_FRAMES)
        self.knobs = knobs
        self.rows.pop()  # the new leg begins with the frame that is shown
        self.advance(leg, 0)

    async def drop_upcoming(self) -> None:
        """Its job is waited for. If this wait is itself cancelled, the next call takes it up."""
        if self.upcoming:
            self.upcoming.cancel()
            self.dropped, self.upcoming = asyncio.gather(self.upcoming, return_exceptions=True), None
        if self.dropped:
            await asyncio.shield(self.dropped)

    def prepare_upcoming(self) -> asyncio.Task[Leg]:
        for folder in set(self.root.iterdir()) - {self.first.folder, self.leg.folder}:
            shutil.rmtree(folder)
        most_frames = int(np.clip(2 * self.leg.last_frame, FEWEST_FRAMES, MOST_FRAMES))
        return asyncio.create_task(self.go_on(self.leg, self.knobs, most_frames))

    async def tick(self) -> None:
        if self.wants_restart:
            await self.drop_upcoming()
            self.wants_restart, self.knobs = False, self.initial
            self.wanted = replace(self.initial, ranks=self.wanted.ranks, stride=self.wanted.stride)
            self.rows.clear()
            self.advance(self.first, 0)
        if self.wanted != self.knobs:
            await self.apply_knobs()
        elif not self.paused:
            self.upcoming = self.upcoming or self.prepare_upcoming()
            if self.frame < self.leg.last_frame:
                self.advance(self.leg, self.frame + 1)
            elif self.upcoming.done():
                finished, self.upcoming = self.upcoming, None
                self.advance(finished.result(), 1)

    def seconds_per_frame(self) -> float:
        """A system that is slow to compute is shown evenly at its own pace, and not in bursts."""
        pace = self.leg.seconds / max(self.leg.last_frame, FEWEST_FRAMES)
        return max(1 / FRAMES_PER_SECOND, min(pace, LEG_SECONDS))

    async def play(self) -> None:
        try:
            while True:
                began = time.monotonic()
                try:
                    await self.tick()
                except (UserError, OSError) as error:
                    # The frame that is shown stays sound, and so do the settings that led to it.
                    self.wanted, self.message = self.knobs, str(error)
                    self.pause(True)
                await asyncio.sleep(began + self.seconds_per_frame() - time.monotonic())
        finally:
            await self.drop_upcoming()
