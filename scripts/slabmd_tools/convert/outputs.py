"""The frames, energies and checkpoints that an input asks for. A run writes one file of each kind."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

from .findings import Findings

NOUNS = {"trajectory": "frames", "log": "energies", "checkpoint": "checkpoints"}
QUANTITIES = ("position", "velocity", "force")
MOST_EXTRA = 10  # how many times as often as the shortest interval a common one may come round


@dataclass(frozen=True)
class Request:
    kind: str  # a key of NOUNS
    interval: int  # in steps; 0 or less asks for nothing
    quantities: set[str] = field(default_factory=set)  # in a frame, beside the positions


def common_interval(intervals: list[int]) -> int:
    """The longest that has every step asked for, unless that would fill the disk with others."""
    common = math.gcd(*intervals)
    return common if MOST_EXTRA * common >= min(intervals) else min(intervals)


def output_settings(requests: list[Request], where: object, findings: Findings) -> dict[str, Any]:
    requests = [request for request in requests if request.interval > 0]
    settings: dict[str, Any] = {}
    for kind, noun in NOUNS.items():
        if intervals := sorted({request.interval for request in requests if request.kind == kind}):
            every = settings[f"{kind}_every"] = common_interval(intervals)
            if every != intervals[0] or any(interval % every for interval in intervals):
                asked = " and ".join(map(str, intervals))
                findings.notice(where, f"{noun} every {asked} steps become one series, every {every}")
    if "trajectory_every" in settings:
        wanted = {"position"}.union(*(request.quantities for request in requests))
        settings["write"] = ",".join(name for name in QUANTITIES if name in wanted)
    return settings
