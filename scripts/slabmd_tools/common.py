"""What the scripts have in common: options, safe output, finding slabmd, reading its reports."""

from __future__ import annotations

import argparse
import contextlib
import difflib
import json
import os
import re
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from slabmd_tools.launch import UserError

Report = dict[str, Any]
PICTURES = (".png", ".svg", ".pdf")
WAITING_PHASES = ("exchange", "reduce")

# Pictures, logs and PSF files carry these words near their start, so that a script can tell its own.
MARK = "Written by slabmd"
# How the files that the scripts write begin. Reports and HDF5 files are told by their contents.
BEGINNINGS = {
    "picture": rb"\x89PNG|GIF8|%PDF|<\?xml[^>]*>\s*(<!DOCTYPE svg|<svg)|<svg",
    "DCD file": rb"(?s).{4}CORD",
    "PSF file": rb"PSF",
    "XYZ file": rb"\s*\d+\s*\n.*Properties=",
    "XTC file": rb"\x00\x00\x07\xcb",
    # People's own structures are their inputs, so only those that a script may have written count.
    "GRO file": rb"Written by MDAnalysis\n",
    "PDB file": rb"(HEADER.*\n)?TITLE .*" + MARK.encode(),
    "LAMMPS data file": rb"\(written by ASE\)\n",
    "table": rb"time,(msd|kinetic),|r,\"?g\(|[xyz],\"?density\(|rank,integrate,"
    rb"|column,mean,error|at_step,|speed,measured,maxwell|time,temperature,volume_per_atom,order",
    "log": MARK.encode(),
}


def harmless(text: object) -> str:
    """For a terminal: one line, with control characters and bytes that are not UTF-8 written as escapes."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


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


def is_from_each(report: Report) -> bool:
    return "suspects" in report and "links" not in report


def check_same_machine(reports: Sequence[Report]) -> None:
    """Speeds can be set against each other only if one build gave them, on one kind of processor."""
    meanings = {"backend": "backend", "device": "device", "isa": "instruction set"}
    facts = [
        {meaning: report.get(key) for key, meaning in meanings.items()}
        | {f"build's {key}": value for key, value in report.get("build", {}).items()}
        for report in reports
    ]
    for other in facts[1:]:
        for what in facts[0] | other:
            if (ours := facts[0].get(what)) != (theirs := other.get(what)):
                raise UserError(
                    f"the reports differ in their {what}, {ours} and {theirs}, so they do not compare"
                )
    # A workload's fingerprint is NAME-BUILD-..., and tells two sources of one version apart.
    if len({report["checksum"].split("-")[1] for report in reports if report.get("checksum")}) > 1:
        raise UserError("the reports come from different builds of slabmd, so they do not compare")


def kind_of(path: Path) -> str | None:
    """What a file holds, whatever its name says, if it is something that slabmd or a script writes."""
    with path.open("rb") as file:
        head = file.read(4096)
    for kind, beginning in BEGINNINGS.items():
        if re.match(beginning, head):
            return kind
    with contextlib.suppress(UserError, OSError, KeyError):
        if head.lstrip().startswith(b"{"):
            read_report(path)
            return "report"
        import h5py

        with h5py.File(path, "r", locking=False) as file:
            if "content" in file["slabmd"].attrs:
                return "trajectory" if "particles" in file else "fields file"
            return "checkpoint" if "state" in file else "system file"
    return None


def add_overwrite_option(parser: argparse.ArgumentParser) -> None:
    text = "replace a file of another kind, or one that is not named here"
    parser.add_argument("--overwrite", action="store_true", help=text)


@dataclass
class Output:
    """A file that a script is going to write. Making one checks that nothing would be lost.

    Without `overwrite` it replaces only a file of its own `kind`, as kind_of() calls it. If its name is not
    on the command line, that file must also be one that slabmd wrote. An input is never replaced.
    """

    path: Path
    kind: str
    overwrite: bool
    inputs: Sequence[Path] = ()
    named: bool = True

    def __post_init__(self) -> None:
        self.check()

    def check(self) -> None:
        path, folder = self.path, Path(os.path.realpath(self.path)).parent
        try:
            if not folder.is_dir():
                raise UserError(f"{path}: cannot be written, as there is no folder {folder}")
            if not os.access(folder, os.W_OK):
                raise UserError(f"{path}: cannot be written, as {folder} is not a writable folder")
            if not path.exists():
                return
            if any(source.exists() and path.samefile(source) for source in self.inputs):
                raise UserError(f"{path} is an input, and will not be replaced")
            if not path.is_file():
                raise UserError(f"{path} is not an ordinary file, and will not be replaced")
            if not self.overwrite and path.stat().st_size and (objection := self.objection()):
                raise UserError(f"{path} {objection}: choose another name, or give --overwrite")
        except OSError as error:
            raise UserError(f"{path}: cannot be written: {error.strerror}") from None

    def objection(self) -> str | None:
        found = kind_of(self.path)
        if found != self.kind:
            return f"is a {found}, not a {self.kind}" if found else f"exists and is not a {self.kind}"
        if not self.named and found in BEGINNINGS:
            with self.path.open("rb") as file:
                if MARK.encode() not in file.read(4096):
                    return "would be replaced, and is not marked as slabmd's own"
        return None

    @contextlib.contextmanager
    def writing(self) -> Iterator[Path]:
        """Gives a path to write to. That file takes the real name when the block ends without an error."""
        target = Path(os.path.realpath(self.path))
        try:
            with tempfile.TemporaryDirectory(prefix=".slabmd-", dir=target.parent) as folder:
                partial = Path(folder, self.path.name)
                yield partial
                with partial.open("rb") as file:
                    os.fsync(file.fileno())
                self.check()  # something else may have taken the name meanwhile
                partial.replace(target)
        except OSError as error:
            if error.strerror is None:
                raise
            raise OSError(f"{self.path}: cannot be written: {error.strerror}") from None


def check_ending(path: Path, endings: tuple[str, ...]) -> None:
    if path.suffix not in endings:
        raise UserError(f"{path}: the name must end in {' or '.join(endings)}")


def short_names(paths: Sequence[Path]) -> list[str]:
    """What to call files in a picture: their stems, if those tell them apart."""
    stems = [path.stem for path in paths]
    return stems if len(set(stems)) == len(set(paths)) else [str(path) for path in paths]


def print_table(rows: list[dict[str, str]]) -> None:
    """In Markdown, which reads well on a terminal too. The keys are the headings."""
    rows = [{name: harmless(text) for name, text in row.items()} for row in rows]
    widths = {name: max(len(name), 3, *(len(row[name]) for row in rows)) for name in rows[0]}
    rule = {name: "-" * (width - 1) + ":" for name, width in widths.items()}
    for row in [{name: name for name in widths}, rule, *rows]:
        print("| " + " | ".join(row[name].rjust(width) for name, width in widths.items()) + " |")
