"""What the scripts may replace, and how users' text reaches the terminal."""

import shutil

import h5py
import pytest

from slabmd_tools.common import MARK, Output, harmless, kind_of
from slabmd_tools.launch import UserError
from support.program import ROOT

SAMPLES = {
    "picture": b"\x89PNG\r\n",
    "PSF file": b"PSF EXT\n",
    "DCD file": b"T\0\0\0CORD",
    "XYZ file": b'1\nLattice="" Properties=species:S:1\n',
    "report": b'{"verdict": "pass", "ranks": 1, "backend": "cpu"}',
    None: b'{"my": "notes"}',
}


def make(path, kind):
    if kind in SAMPLES:
        path.write_bytes(SAMPLES[kind])
    elif kind == "trajectory":
        shutil.copy(next((ROOT / "tests/data").glob("version1-*.h5md")), path)
    else:
        with h5py.File(path, "w") as file:
            file.create_group("slabmd")
            if kind == "checkpoint":
                file.create_group("state")


@pytest.mark.parametrize("there", [*SAMPLES, "system file", "checkpoint", "trajectory"])
def test_only_a_file_of_the_same_kind_is_replaced_unasked(tmp_path, there):
    path = tmp_path / "file"
    make(path, there)
    assert kind_of(path) == there
    for kind in ("picture", "system file", "report"):
        Output(path, kind, overwrite=True)
        if kind == there:
            Output(path, kind, overwrite=False)
        else:
            with pytest.raises(UserError, match="--overwrite"):
                Output(path, kind, overwrite=False)


def test_a_file_that_was_not_named_must_be_slabmds_own(tmp_path):
    path = tmp_path / "a.psf"
    path.write_text("PSF\n REMARKS from psfgen\n")
    with pytest.raises(UserError, match="not marked"):
        Output(path, "PSF file", False, named=False)
    path.write_text(f"PSF\n REMARKS {MARK}\n")
    Output(path, "PSF file", False, named=False)
    with pytest.raises(UserError, match="is an input"):
        Output(path, "PSF file", True, [path])


def test_a_failure_loses_nothing_and_leaves_nothing(tmp_path):
    path, link = tmp_path / "a.png", tmp_path / "link.png"
    make(path, "picture")
    link.symlink_to(path)
    with pytest.raises(OSError, match="No space"), Output(link, "picture", False).writing() as partial:
        partial.write_text("half")
        raise OSError(28, "No space left on device")
    assert path.read_bytes() == SAMPLES["picture"]
    with Output(link, "picture", False).writing() as partial:
        partial.write_text("whole")
    assert link.is_symlink() and path.read_text() == "whole" and len(list(tmp_path.iterdir())) == 2


def test_control_characters_become_escapes():
    assert harmless("Cα \x1b[2J\n\x9b\u202e\udcff") == r"Cα \x1b[2J\n\x9b\u202e\udcff"
