"""Starts the scripts as a user does, and the commands that the docs tell a user to type."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from support.program import HANG_SECONDS, MPIRUN, ROOT, SLABMD

LAUNCHER = shlex.join([shutil.which(MPIRUN[0]) or MPIRUN[0], *MPIRUN[1:]])


def stand_in(folder, name, body):
    """A shell script that shell() in this folder finds before any other command of that name."""
    path = folder / "bin" / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/bash\n{body}\n")
    path.chmod(0o755)


def shell(folder, commands, status=0, **env):
    """Runs commands in bash, with slabmd, its scripts, its launcher and this Python on PATH."""
    stand_in(folder, "mpirun", f'exec {LAUNCHER} "$@"')
    places = [
        folder / "bin",
        SLABMD.parent,
        ROOT / "scripts",
        Path(sys.executable).parent,
        os.environ["PATH"],
    ]
    env = os.environ | {"PATH": ":".join(map(str, places)), "SLABMD": str(SLABMD), "MPIRUN": LAUNCHER} | env
    result = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", commands],
        cwd=folder,
        env=env | {"CUDA_VISIBLE_DEVICES": ""},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=HANG_SECONDS,
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result


def call(module, *arguments):
    """A script's main() in this process, which saves importing its libraries again."""
    saved, sys.argv = sys.argv, ["script", *map(str, arguments)]
    try:
        return module.main()
    finally:
        sys.argv = saved


def code_blocks(text, language="sh"):
    return "".join(re.findall(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL))
