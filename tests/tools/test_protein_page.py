"""Runs the commands of docs/protein.md on a tiny system, with 50 steps to a stage."""

import re

import h5py
import pytest

from support import ROOT
from support.gromacs_samples import sample
from support.scripts import code_blocks, shell

PAGE = (ROOT / "docs" / "protein.md").read_text()
TIES = "#ifdef POSRES\n[ position_restraints ]\n1 1 1000 1000 1000\n#endif\n"


def test_the_page_leads_from_a_topology_to_a_plot(tmp_path, monkeypatch):
    pytest.importorskip("MDAnalysis")
    pytest.importorskip("matplotlib").use("Agg")
    for name, text in sample(terms=TIES).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(re.sub(r"\bC[1-6]\b", "CA", text))
    commands = re.sub(r"(steps =?) ?\d{5,}", r"\1 50", code_blocks(PAGE))
    shell(tmp_path, re.sub(r"(every|compressed =) \d+", r"\1 10", commands))
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(code_blocks(PAGE, "python"), names)
    names["plt"].close()

    assert (tmp_path / "rmsd.png").stat().st_size > 0
    assert len(names["rmsd"]) == 6 and names["rmsd"][0] < 1e-3 < names["rmsd"][-1] < 3
    assert (tmp_path / "protein.nvt.csv").exists() and (tmp_path / "protein.npt.csv").exists()
    with h5py.File("settled.h5") as settled:
        assert len(settled["forcefield/restraints/atom"]) == 14
    for path in ("protein.md.h5md", "run.h5md"):
        with h5py.File(path) as run:
            assert not run["observables/restraint/value"][:].any()
            assert len(set(run["particles/trajectory/box/edges/value"][:, 0, 0])) > 1
