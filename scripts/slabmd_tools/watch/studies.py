"""The page shows one run for as long as it is open. Of a study that is the first which takes steps."""

from __future__ import annotations

import tempfile
from pathlib import Path

import h5py

from slabmd_tools.watch.legs import run_slabmd


def stages_left(path: Path) -> dict[int, bool]:
    """Whether each takes steps of dynamics. Any fault of the file is for slabmd to name."""
    try:
        with h5py.File(path, "r", locking=False) as file:
            if "stages" not in file and "stage" not in file:
                return {}
            study = file if "stages" in file else file.get("study")
            found, first = {}, 1
            if "stages" not in file:
                own = file["stage"].attrs
                first = int(own["number"]) + 1
                if not (own["is_done"] and study):
                    found[first - 1] = bool(own["task"] == "run")
            for number in range(first, len(study["stages"]) + 1 if study else 0):
                stage = study[f"stages/{number}"]
                steps = [
                    group["settings"].attrs.get("steps") for group in (stage, study) if "settings" in group
                ]
                is_run = stage.attrs.get("task") not in ("minimize", b"minimize")
                found[number] = bool(is_run and next((n for n in steps if n is not None), 1) > 0)
            return found
    except (OSError, KeyError, TypeError, ValueError):
        return {}


async def plain_start(system: Path, root: Path, ranks: int) -> Path:
    """A file without stages: the system, or a new one under `root`. Any stages before that one are run."""
    stages = stages_left(system)
    if not stages:
        return system
    state = Path(tempfile.mkdtemp(dir=root)) / "state.h5"
    for number, takes_steps in stages.items():
        words = ["run", str(system), "--quiet", f"--stage={number}", f"--checkpoint={state}"]
        words += ["--trajectory=none", "--log=none", *["--steps=0"] * takes_steps]
        await run_slabmd(words, ranks, state)
        system = state
        if takes_steps:
            break
    with h5py.File(state, "r+", locking=False) as file:
        for name in {"stage", "study"} & file.keys():
            del file[name]
    return state
