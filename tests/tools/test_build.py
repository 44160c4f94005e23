"""A build cannot get fast math, with which results would depend on the number of ranks."""

import os
import re
import subprocess

import pytest

from support import ROOT

# Without the variables by which an outer make would hand down its own options.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "MFLAGS"))}


def make(tmp_path, *words):
    command = ["make", "-s", "-C", ROOT, f"BUILD={tmp_path}", *words]
    return subprocess.run(command, capture_output=True, text=True, env=ENVIRONMENT)


@pytest.mark.parametrize("flags", ["CFLAGS=-Ofast -E -dM", "CPPFLAGS=-ffinite-math-only -ffast-math -E -dM"])
def test_fast_math_on_the_host_is_undone(tmp_path, flags):
    """With -E -dM, an object is the list of the compiler's macros."""
    listing = tmp_path / "src" / "base" / "clock.o"
    assert make(tmp_path, "CUDA=no", flags, listing).returncode == 0
    macros = listing.read_text()
    assert "__FINITE_MATH_ONLY__ 0" in macros and not re.search("__(FAST|ASSOCIATIVE)_MATH__", macros)


@pytest.mark.parametrize("flags", ["--use_fast_math", "--fmad true", "-ftz=true", "-Xcompiler -Ofast"])
def test_fast_math_on_the_device_is_refused(tmp_path, flags):
    result = make(tmp_path, "-n", "CUDA=yes", "NVCC=true", f"NVCCFLAGS={flags}", "cuda-objects")
    assert result.returncode != 0 and "must not be given fast math" in result.stderr
