"""Several .mdp files, each of which starts from the coordinates that the one before leaves."""

from __future__ import annotations

import argparse
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..findings import Findings
from ..molecular import Coordinates
from ..system import System
from .build import read_gromacs

NAME_LENGTH = 27  # which leaves room for a number


def stage_names(mdps: list[Path]) -> list[str]:
    stems = [re.sub(r"(?i)\.mdp(\.\w+)?$", "", path.name) for path in mdps]
    words = [re.sub(r"[^A-Za-z0-9_-]", "_", stem)[:NAME_LENGTH] or "stage" for stem in stems]
    numbered = [f"{word}-{number}" for number, word in enumerate(words, 1)]
    return words if len(set(words)) == len(words) else numbered


def read_stages(
    top: Path,
    start: Coordinates,
    mdps: list[Path],
    ndx: Path | None,
    options: argparse.Namespace,
    findings: Findings,
) -> Iterator[System]:
    """A stage that is refused does not keep the next from being read, so that all problems are named."""
    if not mdps:
        yield read_gromacs(top, start, None, ndx, options, findings)
    moves = start.velocity is not None and bool(np.any(start.velocity))
    for number, (mdp, name) in enumerate(zip(mdps, stage_names(mdps), strict=True)):
        with findings.gathering():
            system = read_gromacs(top, start, mdp, ndx, options, findings, moves if number else None)
            system.stage.name = name
            system.stage.attributes["first_step"] = 0
            moves |= not system.stage.minimizes
            yield system
