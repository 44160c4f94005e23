"""slabmd-export to the formats of GROMACS, the Protein Data Bank and LAMMPS."""

import numpy as np
import pytest

pytest.importorskip("ase")
pytest.importorskip("MDAnalysis")

import MDAnalysis

from slabmd_tools import export
from slabmd_tools.box import Box
from slabmd_tools.frames import Frames
from slabmd_tools.launch import UserError
from support import samples
from support.conversion import convert
from support.files import items, put
from support.gromacs_samples import sample
from support.lammps_samples import script
from support.program import Program
from support.scripts import call


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A folder with GROMACS's files, and the trajectory and checkpoint of their run in a tilted box."""
    folder = tmp_path_factory.mktemp("run")
    path = convert(folder, sample(), inputs=["topol.top", "conf.gro"]).path
    put(path, {"particles/all/box/edges": [[2.5, 0, 0], [0.5, 2.6, 0], [0, -0.4, 2.7]]})
    options = {"temperature": 300, "dt": 0.0005, "trajectory_every": 5, "trajectory_precision": 0.001}
    Program(folder).run(path, steps=10, trajectory="run.h5md", checkpoint="state.h5", **options)
    return folder


def test_xtc_has_the_frames_and_gro_and_pdb_the_last(run):
    for ending in ("xtc", "gro", "pdb") * 2:  # each may replace itself
        call(export, run / "run.h5md", "-o", run / f"out.{ending}")
    frames, universe = Frames(run / "run.h5md"), MDAnalysis.Universe(run / "out.gro", run / "out.xtc")
    assert [(frame.data["step"], frame.time) for frame in universe.trajectory] == [
        pytest.approx(pair) for pair in ((0, 0), (5, 0.0025), (10, 0.005))
    ]
    for name in ("out.gro", "out.pdb", "out.xtc"):
        found = MDAnalysis.Universe(run / name.replace("xtc", "gro"), run / name)
        last = found.trajectory[-1]
        assert last.triclinic_dimensions / 10 == pytest.approx(frames.box(2).vectors, abs=1e-3)
        assert abs(frames.box(2).nearest(last.positions / 10 - frames.read("position", 2))).max() < 1e-3
        assert found.atoms.names.tolist() == frames.names("atom").tolist()
        assert found.atoms.resids.tolist() == frames.names("residue_number").tolist()


def test_a_gro_from_a_checkpoint_converts_again(run):
    call(export, run / "state.h5", "-o", run / "next.gro")
    again, state = (
        convert(run, {}, inputs=["topol.top", "next.gro"], output="again.h5"),
        items(run / "state.h5"),
    )
    shift = again["particles/all/position"] - state["/particles/all/position"]
    assert abs(Box.of(state["/particles/all/box/edges"]).nearest(shift)).max() < 6e-4
    assert again["particles/all/velocity"] == pytest.approx(state["/particles/all/velocity"], abs=1e-4)


@pytest.mark.parametrize("units", ["real", "metal"])
def test_a_data_file_has_the_atoms_of_a_checkpoint(run, units):
    call(export, run / "state.h5", "-o", run / "out.data", "--units", units)
    commands = f"units {units}; atom_style full; read_data out.data; pair_style coul/cut 9; pair_coeff * *;"
    files = {"in.back": script(commands + "bond_style harmonic; bond_coeff 1 1 1")}
    again, state = convert(run, files, output="back.h5"), items(run / "state.h5")
    for name in ("mass", "charge", "velocity"):
        assert again[f"particles/all/{name}"] == pytest.approx(state[f"/particles/all/{name}"], abs=1e-6), (
            name
        )
    shift = again["particles/all/position"] - state["/particles/all/position"]
    assert abs(Box.of(state["/particles/all/box/edges"]).nearest(shift)).max() < 1e-9
    assert len(again["topology/bond_harmonic/atoms"]) == len(Frames(run / "run.h5md").links())


def test_a_data_file_keeps_reduced_numbers_and_splits_a_type_by_its_masses(tmp_path):
    fluid = samples.fluid()
    fluid = fluid.but(mass=1 + np.arange(len(fluid)) % 2)
    call(export, fluid.write(tmp_path / "fluid.h5"), "-o", tmp_path / "out.data")
    again = convert(
        tmp_path, {"in.back": script("read_data out.data; pair_style lj/cut 2; pair_coeff * * 1 1")}
    )
    assert again["particles/all/species"].tolist() == (fluid.mass - 1).tolist()
    assert again["particles/all/velocity"] == pytest.approx(fluid.velocity, rel=1e-6)


def test_refusals(run):
    with pytest.raises(UserError, match="holds one frame, and --frames chooses 2"):
        call(export, run / "run.h5md", "--frames", "1:", "-o", run / "two.gro")
    with pytest.raises(UserError, match="give --overwrite"):
        call(export, run / "state.h5", "-o", run / "conf.gro")
