"""Stand-ins for functions of the C library, with which a test plays another machine."""

import os
import subprocess

import pytest


def preload(folder, name, source):
    """Compiles the source, and returns the environment in which a program uses it."""
    if os.environ.get("SLABMD_SANITIZED") == "1":
        pytest.skip("AddressSanitizer must be loaded first")
    library = folder.with_name(f"{folder.name}-{name}.so")
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", library], input=source, text=True, check=True)
    return {"LD_PRELOAD": str(library)}
