"""Tilted boxes in the converter, the plots and the exports."""

import numpy as np
import pytest

from slabmd_tools import export, plot_structure
from slabmd_tools.box import Box
from slabmd_tools.convert.molecular import box_vectors, checked_box
from slabmd_tools.frames import Frames
from support import System, samples
from support.conversion import convert
from support.reference import nearest_image
from support.scripts import call

PAIRS = "mass 1 1\npair_style lj/cut 1.1\npair_coeff 1 1 1 1\nfix 1 all nve\nrun 0\n"
DATA = """two atoms

2 atoms
1 atom types
-1 5 xlo xhi
0 7 ylo yhi
2 10 zlo zhi
{} xy xz yz

Atoms

1 1 0 1 3 1 -2 1
2 1 -2 8 11 0 0 0
"""


def from_lammps(folder, script, tilt="0 0 0", status=0):
    files = {"in.lammps": script + PAIRS, "data": DATA.format(tilt)}
    return convert(folder, files, inputs=["in.lammps"], status=status)


def unwrapped(converted):
    atoms = "particles/all/"
    return converted[atoms + "position"] + converted[atoms + "image"] @ converted[atoms + "box/edges"]


def test_lammps_images_count_the_tilted_vectors(tmp_path):
    converted = from_lammps(tmp_path, "read_data data\n", "3 -2 1.5")
    assert converted.system.vectors.tolist() == [[6, 0, 0], [3, 7, 0], [-2, 1.5, 8]]
    assert unwrapped(converted) == pytest.approx(np.array([[-2, -11.5, 11], [-2, 8, 11]]))


def test_lammps_replicates_along_the_tilted_vectors(tmp_path):
    converted = from_lammps(tmp_path, "read_data data\nreplicate 1 2 1\n", "3 -2 1.5")
    assert converted.system.vectors.tolist() == [[6, 0, 0], [6, 14, 0], [-2, 1.5, 8]]
    assert unwrapped(converted)[3] == pytest.approx([1, 15, 11], abs=1e-6)


def test_a_prism_is_filled_with_each_lattice_site_once(tmp_path):
    script = "lattice fcc 1\nregion p prism 0 4 0 4 0 4 2 -1 1\ncreate_box 1 p\ncreate_atoms 1 box\n"
    system = from_lammps(tmp_path, script).system
    apart = np.linalg.norm(nearest_image(system.position - system.position[:, None], system.box), axis=2)
    assert len(system) == 256 and ((apart < 1.2).sum(1) == 13).all()


def test_the_converter_judges_a_cutoff_by_the_reduced_box(tmp_path):
    from_lammps(tmp_path, "read_data data\n", "63 -2 71.5")
    script = "region p prism 0 2.3 0 2.3 0 9 1.1 0 0\ncreate_box 1 p\ncreate_atoms 1 single 1 1 1\n"
    assert "between opposite faces" in from_lammps(tmp_path, script, status=2).messages


def test_a_truncated_octahedron_has_its_known_widths():
    box = checked_box(box_vectors([30] * 3, [np.degrees(np.arccos(-1 / 3))] * 3), "file")
    assert box.lengths == pytest.approx([3] * 3) and box.widths == pytest.approx([6**0.5] * 3)
    assert not checked_box(box_vectors([30] * 3, [90] * 3), "file").tilt.any()
    assert Box.of([[1, 0, 0], [5, 1, 0], [-7, 3, 1]] @ box.vectors).reduced().widths.min() > 6**0.5 - 1e-9


def test_rdf_counts_the_shells_across_tilted_faces(slabmd):
    pytest.importorskip("scipy")
    system = System(7.7, samples.lattice((7, 7, 7), 1.1), tilt=[3.3, -2.2, 3.3], origin=[0.3, -4, 1])
    run = Frames(slabmd.run(system, steps=0, frames=1).trajectory)
    everyone, bins = np.ones(343, bool), np.array([0, 1.2, 1.6, 2.0, 2.3])
    values = plot_structure.radial_distribution(run, everyone, everyone, bins)
    assert values * 4 / 3 * np.pi * np.diff(bins**3) * 342 / 7.7**3 == pytest.approx([6, 12, 8, 6])


@pytest.mark.filterwarnings("ignore:DCDReader currently makes independent timesteps")
def test_exports_hold_the_cell_and_whole_molecules(slabmd, tmp_path):
    ase_io, mdanalysis = pytest.importorskip("ase.io"), pytest.importorskip("MDAnalysis")
    system = samples.water(samples.REACTION_FIELD, cells=(5, 5, 5)).but(tilt=[0.64, -0.32, 0.64])
    trajectory = slabmd.run(system.but(origin=[0.16] * 3), steps=0, frames=1).trajectory
    for name in ("out.dcd", "out.xyz"):
        call(export, trajectory, "-o", tmp_path / name)
    frame = mdanalysis.Universe(tmp_path / "out.psf", tmp_path / "out.dcd").trajectory[0]
    atoms = ase_io.read(tmp_path / "out.xyz")
    for position, cell in (frame.positions, frame.triclinic_dimensions), (atoms.positions, atoms.cell.array):
        assert cell == pytest.approx(10 * system.vectors, abs=1e-4)
        assert np.linalg.norm(position[1::3] - position[::3], axis=1) == pytest.approx(1, abs=1e-4)
