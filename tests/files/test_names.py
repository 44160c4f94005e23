"""Atom names, from a system file to checkpoints, trajectories and exports."""

import numpy as np
import pytest

from slabmd_tools.frames import Frames
from support import ROOT, samples
from support.files import items, put
from support.preload import preload
from support.scripts import call, code_blocks

# The sample's 96 molecules of three atoms pass for 8 amino acids and 88 waters.
NAMES = {
    "atom": ["N", "CA", "C"] * 8 + ["OW", "HW1", "Hα"] * 88,
    "residue": ["ALA"] * 24 + ["SOL"] * 264,
    "segment": ["Protein_chain_A"] * 24 + [""] * 264,
    "element": ["N", "C", "C"] * 8 + ["O", "H", ""] * 88,
}
NUMBERS = np.arange(288) // 3 - 2


@pytest.fixture
def named(tmp_path):
    changes = {f"/names/{column}": names for column, names in NAMES.items()}
    changes |= {"/names/residue": np.array(NAMES["residue"], "S5000"), "/names/residue_number": NUMBERS}
    return put(samples.water(samples.WATER_PME).write(tmp_path / "named.h5"), changes)


def test_names_outlast_replication_and_a_checkpoint_that_replaces_its_input(slabmd, named):
    slabmd.run(named, steps=0, replicate="1x1x2", checkpoint="state.h5", ranks=2)
    result = slabmd.run("state.h5", steps=2, frames=2, checkpoint="state.h5", checkpoint_every=1)
    state, run = items(slabmd.folder / "state.h5"), Frames(result.trajectory)
    for column, names in NAMES.items():
        assert [name.decode() for name in state[f"/names/{column}"]] == list(run.names(column)) == names * 2
    assert list(state["/names/residue_number"]) == list(run.names("residue_number"))
    assert list(run.names("residue_number")) == [*NUMBERS, *NUMBERS + 96]
    assert state["/slabmd@version"] == 3


# Makes temporary files only in the folder that WRITABLE names, and says so.
READ_ONLY = """#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int mkostemp(char *name, int flags) {
    const char *folder = getenv("WRITABLE");
    errno = EROFS;
    return strncmp(name, folder, strlen(folder)) ? -1 : (puts("in the writable folder"), mkstemp(name));
}"""


@pytest.mark.parametrize("has_folder", [True, False])
def test_names_need_no_writable_tmp(slabmd, named, has_folder):
    env = preload(slabmd.folder, "read_only", READ_ONLY) | {"TMPDIR": str(slabmd.folder)}
    env["WRITABLE"] = env["TMPDIR"] if has_folder else "nowhere"
    result = slabmd.run(named, steps=0, checkpoint="state.h5", env=env)
    assert ("in the writable folder" in result.stdout) == has_folder
    assert [name.decode() for name in items(slabmd.folder / "state.h5")["/names/atom"]] == NAMES["atom"]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"/names/atom": ["CA"] * 287 + ["sixteen letters!"]}, "/names/atom, row 287"),
        ({"/names/atom": ["CA"]}, "/names/atom has the wrong shape"),
        ({"/names/element": NUMBERS}, "/names/element should hold text"),
        ({"/names/residue_number": NUMBERS * 20_000_000}, "2 copies would pass the limit"),
    ],
)
def test_wrong_names_are_refused(slabmd, named, changes, words):
    assert words in slabmd.run(put(named, changes), steps=0, replicate="2x1x1", status=2).stderr


@pytest.mark.filterwarnings("ignore:DCDReader currently makes independent timesteps")
def test_exports_select_by_name(slabmd, named, tmp_path, monkeypatch):
    mdanalysis, ase_io = pytest.importorskip("MDAnalysis"), pytest.importorskip("ase.io")
    from slabmd_tools import export

    monkeypatch.chdir(tmp_path)
    slabmd.run(named, steps=0, frames=1, trajectory="protein.h5md")
    for ending in "dcd", "xyz":
        call(export, "protein.h5md", "-o", f"protein.{ending}")
    select = mdanalysis.Universe("protein.psf", "protein.dcd").select_atoms
    assert [len(select(words)) for words in ("protein", "backbone", "name CA", "resname SOL")] == [
        24,
        24,
        8,
        264,
    ]
    assert list(select("all").resids[6:]) == list(NUMBERS[6:])  # MDAnalysis reads no minus sign there
    assert " -2 " in (tmp_path / "protein.psf").read_text()
    atoms = ase_io.read("protein.xyz")
    assert list(atoms.symbols) == [symbol or "H" for symbol in NAMES["element"]]
    assert list(atoms.arrays["atom_name"]) == NAMES["atom"]

    recipe = {}
    section = (ROOT / "docs" / "viewing.md").read_text().partition("### Names")[2].partition("\n### ")[0]
    exec(code_blocks(section, "py"), recipe)
    assert len(recipe["alpha_carbons"]) == 8
    assert list(recipe["universe"].atoms.types[:2]) == ["0", "1"]
