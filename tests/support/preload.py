"""Stand-ins for functions of the C library, with which a test plays another machine."""

import os
import signal
import subprocess

import pytest

# Dies as under kill -9, just after the checkpoint state.h5 has been put in place for the n-th time.
KILLER = """#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int rename(const char *from, const char *to) {
    static int count;
    int result = renameat(AT_FDCWD, from, AT_FDCWD, to);
    if (strstr(to, "state.h5") && ++count == atoi(getenv("KILL_AT")))
        raise(SIGKILL);
    return result;
}"""


def preload(folder, name, source):
    """Compiles the source, and returns the environment in which a program uses it."""
    if os.environ.get("SLABMD_SANITIZED") == "1":
        pytest.skip("AddressSanitizer must be loaded first")
    library = folder.with_name(f"{folder.name}-{name}.so")
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", library], input=source, text=True, check=True)
    return {"LD_PRELOAD": str(library)}


def run_until_killed(slabmd, system, checkpoints, **options):
    """Runs until state.h5 has been written so many times."""
    env = preload(slabmd.folder, "killer", KILLER) | {"KILL_AT": str(checkpoints)}
    slabmd.run(system, checkpoint="state.h5", report=None, env=env, status=-signal.SIGKILL, **options)
