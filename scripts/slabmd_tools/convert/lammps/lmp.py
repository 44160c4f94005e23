"""Runs an installed LAMMPS on a few commands, in a scratch folder.

LAMMPS never sees the user's script. It gets commands that builders.py has put together, whose words can be
neither variables, nor quotes, nor further commands. The only files that they name are copies in that folder.
"""

from __future__ import annotations

import contextlib
import re
import resource
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from slabmd_tools.launch import UserError

from ..findings import Findings
from ..limits import MAX_LMP_CALLS, MAX_LMP_SECONDS, memory_limit
from .command import Command

PLAIN_WORD = re.compile(r"[A-Za-z0-9_.+*/-]+")
INSTALL = (
    "install LAMMPS so that `lmp` is on the PATH (apt install lammps, or conda install -c conda-forge lammps)"
)


def spelt(command: Command) -> str:
    """The command as a line for LAMMPS, if its words are harmless."""
    for word in command.words:
        if word.startswith("v_"):
            raise command.unsupported(f"with the variable {word[:40]}", "write ${NAME} for a fixed value")
        if not PLAIN_WORD.fullmatch(word):
            raise command.error(command.unresolved or f"cannot hand the word {word[:40]!r} to LAMMPS")
    return " ".join([command.name, *command.words])


def limit_memory() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (memory_limit(), memory_limit()))


@contextlib.contextmanager
def lmp_folder(
    lines: list[str], files: dict[str, bytes], command: Command, findings: Findings
) -> Iterator[Path]:
    """The folder in which LAMMPS has carried out the lines, for the sake of `command`."""
    program = shutil.which("lmp")
    if not program:
        raise command.error(f"LAMMPS itself is needed to build these atoms; {INSTALL}")
    findings.lmp_calls += 1
    if findings.lmp_calls > MAX_LMP_CALLS:
        raise UserError(
            f"{command.where}: over the limit of {MAX_LMP_CALLS} commands that are handed to LAMMPS"
        )
    with tempfile.TemporaryDirectory(prefix="slabmd-lmp-") as name:
        folder = Path(name)
        for file, content in (files | {"in.build": "\n".join([*lines, ""]).encode()}).items():
            (folder / file).write_bytes(content)
        try:
            done = subprocess.run(
                [Path(program).absolute(), "-in", "in.build", "-log", "none", "-nocite"],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
                timeout=MAX_LMP_SECONDS,
                preexec_fn=limit_memory,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise UserError(f"{command.where}: LAMMPS took over the limit of {MAX_LMP_SECONDS} s") from None
        if done.returncode:
            said = re.findall(r"^ERROR[^:]*: (.*?)(?: \([^()]*\))?$", done.stdout, re.MULTILINE)
            said = said or done.stdout.strip().splitlines()[-1:] or [f"status {done.returncode}"]
            raise command.error(f"{program} has failed: {said[0][:200]}")
        yield folder
