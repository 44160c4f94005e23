"""Runs the cmocka programs of tests/unit, so that their cases are counted and reported with the rest."""

import functools
import os
import re
import subprocess

import pytest

from support import ROOT, SLABMD

CASES = [
    (source.stem, case)
    for source in sorted((ROOT / "tests" / "unit").glob("test_*.c"))
    for case in re.findall(r"cmocka_unit_test\w*\(\s*(\w+)", source.read_text())
]


@functools.cache
def outcome(program, folder):
    environment = os.environ | {"CMOCKA_MESSAGE_OUTPUT": "TAP"}
    return subprocess.run([program], cwd=folder, env=environment, capture_output=True, text=True, timeout=300)


@pytest.mark.parametrize(("name", "case"), CASES)
def test_cmocka(name, case, tmp_path_factory):
    program = SLABMD.parent / "tests" / "unit" / name
    if not program.exists():
        pytest.skip("not built: `make unit` needs cmocka")
    result = outcome(program, tmp_path_factory.getbasetemp())
    told = result.stdout + result.stderr
    if re.search(rf"^(not )?ok \d+ # SKIP {case}$", result.stdout, re.MULTILINE):
        pytest.skip("skipped by the case itself")
    assert re.search(rf"^ok \d+ - {case}$", result.stdout, re.MULTILINE), told
    assert result.returncode == 0 or "not ok" in result.stdout, told
