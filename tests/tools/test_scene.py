"""Pictures of the atoms: their sizes, colours and local order, and the side from which they are seen."""

import numpy as np
import pytest

pytest.importorskip("matplotlib")
pytest.importorskip("freud")
pytest.importorskip("ase")

import contourpy
import matplotlib
from PIL import Image

from slabmd_tools import plot
from slabmd_tools.blocks import Blocks, View
from slabmd_tools.frames import Frames
from slabmd_tools.launch import UserError
from slabmd_tools.order import local_order
from slabmd_tools.scene import Scene
from slabmd_tools.sizes import radii
from support import ROOT, System
from support.files import put
from support.scripts import call


def first_frame(slabmd, system, **options):
    return Frames(slabmd.run(system, steps=0, frames=1, **options).trajectory)


@pytest.mark.parametrize(("kind", "expected"), [("lj", 0.57452), ("disks", 1)])
def test_every_atom_of_a_perfect_crystal_has_its_lattices_order(slabmd, kind, expected):
    order = local_order(first_frame(slabmd, slabmd.generate(kind, 256)), 0)
    assert order == pytest.approx(np.full(len(order), expected), abs=1e-3)


def test_order_reaches_across_the_faces_of_a_tilted_box(slabmd):
    cell = 1.1 * np.array([[1, 0, 0], [1 / 2, 3**0.5 / 2, 0], [1 / 2, 12**-0.5, (2 / 3) ** 0.5]])  # of fcc
    system = System(edges=7 * cell, position=np.indices((7, 7, 7)).reshape(3, -1).T @ cell)
    assert local_order(first_frame(slabmd, system), 0) == pytest.approx(np.full(343, 0.57452), abs=1e-3)


def test_sizes_come_from_the_force_field_or_else_the_element(slabmd):
    system = slabmd.generate("brine", 632)
    run = first_frame(slabmd, system)
    usual, known = (dict(zip(run.types(), 2 * radii(run, file), strict=True)) for file in (None, system))
    assert (usual["O"], usual["H"]) == pytest.approx((0.304, 0.24))  # Bondi's
    assert (known["O"], known["H"]) == pytest.approx((0.315, 0.24), abs=1e-3)  # TIP3P's hydrogen has no σ
    with pytest.raises(UserError, match="not the system of this trajectory"):
        radii(run, ROOT / "input" / "lj.h5")
    with pytest.raises(UserError, match="not a system file"):
        radii(run, run.path)


def test_disks_cover_their_true_share_of_the_picture(slabmd, tmp_path):
    system = put(slabmd.generate("disks", 100, "--density", 0.5), {"/slabmd@title": "$x^$"})
    call(plot, "atoms", first_frame(slabmd, system).path, "--colour", "rank", "-o", tmp_path / "a.png")
    pixels = np.asarray(Image.open(tmp_path / "a.png").convert("RGB"), int)
    is_blue = pixels[..., 2] - pixels[..., 0] > 60
    # The coloured area gives a diameter in pixels. The axes are one σ wider than the box.
    run = first_frame(slabmd, system)
    diameter = np.sqrt(4 / np.pi * is_blue.sum() / run.atoms)
    frame = np.flatnonzero((pixels.sum(axis=2) < 200).mean(axis=0) > 0.7)
    assert diameter / np.ptp(frame) == pytest.approx(1 / (run.edges[0] + 1), rel=0.05)


def test_near_atoms_are_drawn_last_and_brightest_and_fast_ones_in_another_colour(slabmd):
    position, velocity = [[2, 8, 2], [2, 2, 2], [2, 5, 2]], [[0, 0, 0], [0, 0, 0], [0, 3, 4]]
    run = first_frame(slabmd, System(edges=[10, 10, 10], position=position, velocity=velocity))
    sizes = np.array([0.8, 0.2, 0.5])
    scene = Scene(run, 0, sizes, "rank")
    assert scene.view.axes == [2, 0] and scene.radii.tolist() == [0.2, 0.5, 0.8]  # y points at the eye
    assert (np.diff(scene.colours[:, 2]) > 0).all()
    scene = Scene(run, 0, sizes, "speed")
    assert 4.9 <= scene.key.top <= 8 and scene.colours[:, 0].argmax() == 1


@pytest.mark.parametrize("grid", ["1x4x1", "4x1x1", "2x2x1"])
def test_a_flat_system_has_x_across_and_the_halo_its_true_area(slabmd, grid):
    run = first_frame(slabmd, ROOT / "input" / "disks.h5", ranks=4, grid=grid)
    blocks = Blocks(run, 0)
    view = View(blocks)
    assert view.axes == [0, 1]
    assert Scene(run, 0, radii(run, None), "rank", 3).ringed.sum() == run.domains("halo_atoms", 0)[3]

    rings, _ = contourpy.contour_generator(*view.halo(3), fill_type="OuterOffset").filled(0.5, 1.5)
    area = sum(x[:-1] @ y[1:] - x[1:] @ y[:-1] for x, y in map(np.transpose, rings)) / 2
    (a, b, _), width = (blocks.high[3] - blocks.low[3]) * run.edges, blocks.width
    expected = {"1x4x1": a * width, "4x1x1": b * width, "2x2x1": (a + b) * width + np.pi * width**2 / 4}
    assert area == pytest.approx(expected[grid], rel=0.005)


@pytest.mark.parametrize("ranks", [1, 2])
def test_only_several_ranks_get_a_bar_chart(slabmd, tmp_path, ranks):
    run = first_frame(slabmd, ROOT / "input" / "disks.h5", ranks=ranks)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        call(plot, "slabs", run.path, "-o", tmp_path / "a.svg")
    assert ("fullest" in (tmp_path / "a.svg").read_text()) == (ranks > 1)


def test_type_names_are_drawn_as_they_are_and_missing_velocities_are_named(slabmd, tmp_path):
    system = put(slabmd.generate("brine", 632), {"/types/name": ["_O", "$H^$", "Na", "Cl"]})
    slabmd.run(system, steps=0, trajectory="run.h5md")
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        call(plot, "atoms", tmp_path / "run.h5md", "-o", tmp_path / "a.svg")
    assert all(f">{name}</text>" in (tmp_path / "a.svg").read_text() for name in ("_O", "$H^$"))
    for words in ("atoms", "--colour", "speed"), ("speeds",):
        with pytest.raises(UserError, match="holds no velocity: add it to slabmd's --write"):
            call(plot, *words, tmp_path / "run.h5md", "-o", tmp_path / "a.svg")
