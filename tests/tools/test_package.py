"""The Python package: its commands, and the scripts that stand for them in a checkout."""

import re
import shutil
import subprocess
import sys

import pytest

from slabmd_tools import launch
from support import ROOT

SCRIPTS = ROOT / "scripts"


def test_each_script_is_an_entry_point_and_the_version_is_the_programs():
    project = pytest.importorskip("tomllib").loads((SCRIPTS / "pyproject.toml").read_text())["project"]
    assert project["scripts"].keys() == {path.name for path in SCRIPTS.glob("slabmd-*")}
    for command, target in project["scripts"].items():
        assert callable(getattr(launch, target.removeprefix("slabmd_tools.launch:"))), command
    assert project["version"] == re.search(r"^VERSION := (.*)", (ROOT / "Makefile").read_text(), re.M)[1]


def test_a_linked_script_finds_its_package_and_the_venv_beside_it(tmp_path):
    shutil.copytree(SCRIPTS, tmp_path / "share/scripts")
    (tmp_path / "link").symlink_to("share/scripts/slabmd-scale")
    python = tmp_path / "share/.venv/bin/python3"
    python.parent.mkdir(parents=True)
    python.write_text('#!/bin/sh\necho venv "$@"\n')
    python.chmod(0o755)
    assert subprocess.check_output([sys.executable, "link", "-h"], cwd=tmp_path) == b"venv link -h\n"


def test_a_missing_library_is_named(monkeypatch, capsys):
    monkeypatch.delitem(sys.modules, "slabmd_tools.convert.text", raising=False)
    monkeypatch.setitem(sys.modules, "xopen", None)
    with pytest.raises(SystemExit, match="2"):
        launch.launch("convert.text")
    assert "pip install xopen" in capsys.readouterr().err
