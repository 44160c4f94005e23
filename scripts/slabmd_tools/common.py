"""What the scripts have in common: options, finding slabmd, reading its reports."""

from __future__ import annotations

import argparse
import contextlib
import difflib
import json
import os
import shlex
import shutil
import sys
from pathlib import Path
from typing import Any, NoReturn

from slabmd_tools.launch import UserError

Report = dict[str, Any]
PICTURES = (".png", ".svg", ".pdf")
WAITING_PHASES = ("exchange", "reduce")


class Parser(argparse.ArgumentParser):
    """Reports a bad option in one line, as slabmd does."""

    def __init__(self, **options: Any) -> None:
        super().__init__(formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        known = self.option_names()
        for word in sys.argv[1:]:
            name = word.partition("=")[0]
            if name.startswith("--") and name not in known:
                for guess in difflib.get_close_matches(name, known, n=1, cutoff=0.75):
                    raise UserError(f"unknown option {name}; did you mean {guess}?")
        raise UserError(f"{message}; see {self.prog} --help")

    def option_names(self) -> list[str]:
        """Those of the chosen subcommand too."""
        names: list[str] = []
        for action in self._actions:
            names += action.option_strings
            if isinstance(action.choices, dict) and sys.argv[1:] and sys.argv[1] in action.choices:
                names += action.choices[sys.argv[1]].option_names()
        return names


def positive(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 < float(text) < 1e30:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0")


def find_slabmd() -> str:
    """$SLABMD; else the program installed beside this script, the checkout's build, or one on PATH."""
    here = Path(sys.argv[0]).resolve().parent
    places = [str(here / "slabmd"), str(here.parent / "build" / "slabmd"), "slabmd"]
    for place in [os.environ["SLABMD"]] if "SLABMD" in os.environ else places:
        if found := shutil.which(place):
            return os.path.abspath(found)
    raise UserError(f"cannot find {os.environ.get('SLABMD', 'slabmd')}: run make, or set SLABMD to its path")


def find_launcher(given: str | None = None) -> list[str]:
    """The words before `-n RANKS`. On Debian, Open MPI takes over the plain name from MPICH."""
    default = "srun" if "SLURM_JOB_ID" in os.environ else shutil.which("mpirun.mpich") or "mpirun"
    words = shlex.split(given or os.environ.get("MPIRUN") or default)
    if not words or not shutil.which(words[0]):
        raise UserError(f"cannot find the launcher '{' '.join(words)}': set MPIRUN to that of slabmd's MPI")
    return words


def read_report(path: Path) -> Report:
    try:
        report = json.loads(path.read_text(encoding="utf-8"))
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from error
    except ValueError:
        report = None
    if not isinstance(report, dict) or not {"verdict", "ranks", "backend"} <= report.keys():
        raise UserError(f"{path} is not a report from slabmd's --report")
    return report


def check_output(path: Path, endings: tuple[str, ...], inputs: list[Path]) -> None:
    if path.suffix not in endings:
        raise UserError(f"{path}: the name must end in {' or '.join(endings)}")
    if not path.parent.is_dir():
        raise UserError(f"{path}: there is no folder {path.parent}")
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise UserError(f"{path} is an input, and will not be replaced")


def print_table(rows: list[dict[str, str]]) -> None:
    """In Markdown, which reads well on a terminal too. The keys are the headings."""
    widths = {name: max(len(name), 3, *(len(row[name]) for row in rows)) for name in rows[0]}
    rule = {name: "-" * (width - 1) + ":" for name, width in widths.items()}
    for row in [{name: name for name in widths}, rule, *rows]:
        print("| " + " | ".join(row[name].rjust(width) for name, width in widths.items()) + " |")
