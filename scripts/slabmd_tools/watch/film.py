"""What the page shows: one frame after another, with the history that led to it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from pathlib import Path

from slabmd_tools.frames import Array, Frames
from slabmd_tools.scene import COLOURINGS, usual_colouring
from slabmd_tools.sizes import radii

FRAMES_PER_SECOND = 25
CURVE_POINTS = 1000


class Film(ABC):
    """All open pages show the same film. They redraw whenever `changes` has grown."""

    def __init__(self, run: Frames, system: Path | None) -> None:
        self.run = run
        self.frame = len(run.steps) - 1
        self.title = run.title
        self.radii = radii(run, system)
        self.colourings = [name for name in COLOURINGS if name != "speed" or run.has("velocity")]
        self.usual_colouring = usual_colouring(run, self.frame)
        self.paused = False
        self.message = ""  # what has gone wrong, if anything
        self.changes = 0

    def pause(self, paused: bool) -> None:
        self.paused = paused
        self.changes += 1

    @abstractmethod
    def history(self) -> dict[str, Array]:
        """The columns of state_series(), up to the frame that is shown."""

    @abstractmethod
    async def play(self) -> None:
        """Moves from frame to frame until it is cancelled."""
