"""slabmd-plot: the numbers behind its pictures, and its answers to wrong input."""

import shutil

import h5py
import numpy as np
import pytest

pytest.importorskip("matplotlib")
pytest.importorskip("scipy")

import matplotlib
from PIL import Image

from slabmd_tools import plot, plot_reports, plot_structure
from slabmd_tools.blocks import Blocks, View
from slabmd_tools.common import Output
from slabmd_tools.frames import Frames
from slabmd_tools.launch import UserError
from support import ROOT, Program, System, samples
from support.files import put
from support.scripts import call, shell


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Three frames of brine on two ranks, with a report and fields."""
    folder = tmp_path_factory.mktemp("plot")
    program = Program(folder)
    files = {"trajectory": "run.h5md", "report": "run.json", "fields": "fields.h5"}
    program.run(program.generate("brine", 632), ranks=2, steps=4, frames=2, energy_every=2, **files)
    return folder


@pytest.mark.parametrize(("grid", "ranks"), [("1x1x2", 2), ("1x1x5", 5), ("3x2x1", 6)])
def test_colours_and_rings_match_the_counts_of_the_run(slabmd, grid, ranks):
    """The last two grids have blocks thinner than the halo."""
    system = samples.fluid(origin=[-3.0, 2.0, -20.0])
    run = Frames(slabmd.run(system, steps=0, frames=1, ranks=ranks, grid=grid).trajectory)
    blocks = Blocks(run, 0)
    points = blocks.fractions(run.read("position", 0))
    for rank in range(ranks):
        assert (blocks.owners(points) == rank).sum() == run.domains("atoms", 0)[rank]
        assert blocks.imports(rank, points).sum() == run.domains("halo_atoms", 0)[rank]
    assert View(blocks).axes == ([0, 1] if ranks == 6 else [2, 0])


def test_a_trajectory_with_faces_along_z_alone_is_drawn(tmp_path):
    call(plot, "slabs", ROOT / "tests/data/version1-trajectory.h5md", "-o", tmp_path / "old.svg")
    assert "atoms by owning rank at step 20" in (tmp_path / "old.svg").read_text()


def test_rdf_counts_the_shells_of_a_crystal(slabmd):
    run = Frames(slabmd.run(slabmd.generate("lj", 500), steps=0, frames=1).trajectory)
    everyone, bins = np.ones(500, bool), np.array([0, 1.0, 1.4, 1.9, 2.2])
    values = plot_structure.radial_distribution(run, everyone, everyone, bins)
    neighbours = values * 4 / 3 * np.pi * np.diff(bins**3) * 499 / run.edges.prod()
    assert neighbours == pytest.approx([0, 12, 6, 24])


def test_rdf_leaves_out_constrained_pairs_and_tends_to_one(folder):
    run = Frames(folder / "run.h5md")
    names = np.array(run.type_names)[run.file["system/species"][:]]
    for pair in ("OH", "HO", "HH"):
        masks = [names == name for name in pair]
        values = plot_structure.radial_distribution(run, *masks, np.array([0, 0.1, 0.6, 0.93]))
        assert values[0] == 0 and values[2] == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("axis", range(3))
def test_profile_peaks_at_the_atom(slabmd, tmp_path, axis):
    system = System(edges=[8, 10, 12], position=[[2, 7, 5]])
    slabmd.run(system, steps=0, fields="fields.h5")
    (density,) = plot_structure.profile(Frames(tmp_path / "fields.h5", "fields"), "density", axis)
    where = np.arange(len(density)) * system.edges[axis] / len(density)
    assert np.average(where, weights=density) == pytest.approx(system.position[0, axis], abs=1e-3)


def test_report_and_trajectory_give_the_same_energies(folder):
    report, trajectory = (plot_reports.read_energies(folder / name) for name in ("run.json", "run.h5md"))
    assert report[1] == pytest.approx(trajectory[1])
    for name in plot_reports.ENERGIES:
        assert report[2][name] == pytest.approx(trajectory[2][name])


@pytest.mark.slow
def test_animation_has_the_finished_frames_only(folder, tmp_path):
    killed = tmp_path / "killed.h5md"
    killed.write_bytes((folder / "run.h5md").read_bytes())
    with h5py.File(killed, "r+") as file:
        file["step"].resize((2,))
    call(plot, "animation", killed, "-o", tmp_path / "run.gif")
    assert Image.open(tmp_path / "run.gif").n_frames == 2
    Output(tmp_path / "run.gif", "picture", overwrite=False, named=False)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("slabs absent.h5md", "no such file"),
        ("slabs run.json", "not an HDF5 file"),
        ("slabs fields.h5", "not a file from slabmd's --trajectory"),
        ("slabs run.h5md --rank 2", "from 0 to 1"),
        ("slabs run.h5md --frames 3", "has 3 frames"),
        ("slabs run.h5md --frames ::0", "--frames"),
        ("slabs run.h5md -o run.h5md", "must end in .png"),
        ("slabs run.h5md -o absent/a.png", "no folder"),
        ("phases run.h5md", "not a report"),
        ("rdf run.h5md --pair O K", "no atom of type K; it has Cl, H, Na, O"),
        ("rdf run.h5md --range 1", "half the shortest edge"),
    ],
)
def test_wrong_input_is_named(folder, monkeypatch, words, message):
    monkeypatch.chdir(folder)
    with pytest.raises(UserError, match=message):
        call(plot, *words.split())


def test_an_error_is_one_line_and_status_2(tmp_path):
    result = shell(tmp_path, f"slabmd-plot fields '{ROOT}/input/lj.h5'", status=2)
    assert result.stderr.count("\n") == 1 and "--fields" in result.stderr


def test_rdf_of_a_large_run_samples_atoms_and_keeps_every_frame(slabmd, monkeypatch):
    run = Frames(slabmd.run(slabmd.generate("lj", 500), steps=60, frames=30).trajectory)
    everyone, bins = np.ones(500, bool), np.array([0, 1.15, 1.25, 1.5])
    singles = []
    for frame in range(3):
        one = Frames(run.path, wanted=slice(frame, frame + 1))
        singles.append(plot_structure.radial_distribution(one, everyone, everyone, bins))
    mean = np.mean(singles, axis=0)
    assert plot_structure.radial_distribution(run, everyone, everyone, bins) == pytest.approx(mean)
    monkeypatch.setattr(plot_structure, "RDF_CENTRES", 450)
    assert plot_structure.radial_distribution(run, everyone, everyone, bins) == pytest.approx(mean, rel=0.05)


def test_titles_and_names_are_drawn_as_they_are(folder, tmp_path, capsys):
    changes = {"/type_name": ["_wall", r"$\foo$", "Na", "Cl"], "/slabmd@title": "$x^$ \x1b[2J"}
    fields = put(shutil.copy(folder / "fields.h5", tmp_path), changes)
    picture = tmp_path / "\x1b[2J.svg"
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        call(plot, "fields", fields, "-o", picture)
    for text in "_wall", r"$\foo$", r"$x^$ \x1b[2J":
        assert f">{text}</text>" in picture.read_text()
    assert "\x1b" not in capsys.readouterr().out


def test_a_picture_that_is_not_named_is_replaced_only_if_slabmd_drew_it(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.new("RGB", (1, 1)).save("phases.png")
    with pytest.raises(UserError, match="--overwrite"):
        call(plot, "phases", folder / "run.json")
    call(plot, "phases", folder / "run.json", "--overwrite")
    assert Image.open("phases.png").width > 1
    Output(tmp_path / "phases.png", "picture", overwrite=False, named=False)
