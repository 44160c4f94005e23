"""slabmd-export, read back with the libraries that users read it with."""

import numpy as np
import pytest

pytest.importorskip("ase")
pytest.importorskip("MDAnalysis")

import ase.io
import ase.units
import MDAnalysis

from slabmd_tools import export
from slabmd_tools.frames import Frames
from slabmd_tools.launch import UserError
from support import System, samples
from support.scripts import call


def lengths(position, pairs):
    return np.linalg.norm(position[pairs[:, 0]] - position[pairs[:, 1]], axis=1)


@pytest.mark.filterwarnings("ignore:DCDReader currently makes independent timesteps")
@pytest.mark.parametrize(
    ("kind", "atoms", "angstroms", "molecules"), [("chain", 1000, 1, 10), ("water", 648, 10, 216)]
)
def test_psf_and_dcd_hold_whole_molecules(slabmd, tmp_path, kind, atoms, angstroms, molecules):
    pytest.importorskip("parmed")
    result = slabmd.run(slabmd.generate(kind, atoms), steps=40, frames=20)
    call(export, result.trajectory, "-o", tmp_path / "out.dcd")
    universe = MDAnalysis.Universe(tmp_path / "out.psf", tmp_path / "out.dcd")
    run, bonds = Frames(result.trajectory), universe.bonds.indices
    edges = angstroms * run.edges

    assert len(universe.trajectory) == 3 and len(universe.residues) == molecules
    assert universe.trajectory.dt == pytest.approx(run.times[1])
    assert np.array_equal(bonds, run.links())
    assert universe.atoms.masses == pytest.approx(run.file["system/mass"][:], abs=1e-4)
    assert universe.atoms.charges == pytest.approx(run.file["system/charge"][:], abs=1e-6)
    assert lengths(angstroms * run.read("position", 2), bonds).max() > 5, "no molecule was cut to begin with"
    for frame in universe.trajectory:
        assert frame.dimensions == pytest.approx([*edges, 90, 90, 90])
        assert lengths(frame.positions, bonds).max() < 1.6
        boxes = (frame.positions - angstroms * run.read("position", frame.frame)) / edges
        assert boxes == pytest.approx(boxes.round(), abs=1e-5)


def test_molecules_longer_than_the_box_are_whole_and_centred_in_it(slabmd):
    chain = np.outer(np.arange(30), [0.9, 0.1, 0.5])
    order = np.random.default_rng(1).permutation(30)
    bonds = np.column_stack([np.argsort(order)[:-1], np.argsort(order)[1:]])
    system = System(
        edges=[8, 9, 20],
        origin=[-50, 3, 7],
        position=chain[order],
        topology={"bond_harmonic": (bonds, [[1, 1]])},
    )
    molecules = export.Molecules(Frames(slabmd.run(system, steps=0, frames=1).trajectory))
    ((_, position),) = molecules.frames()
    assert position - position[0] == pytest.approx(chain[order] - chain[order][0], abs=1e-6)
    assert (position.mean(axis=0) // system.edges == 0).all()


def test_extended_xyz_has_elements_box_and_kinetic_energy(slabmd, tmp_path):
    result = slabmd.run(slabmd.generate("brine", 632), steps=4, frames=2)
    call(export, result.trajectory, "-o", tmp_path / "out.xyz", "--frames", "1:")
    first, last = ase.io.read(tmp_path / "out.xyz", ":")
    assert (first.info["step"], last.info["step"]) == (2, 4)
    assert set(last.symbols) == {"O", "H", "Na", "Cl"}
    assert list(last.symbols) == list(last.arrays["type_name"])
    assert last.cell.lengths() == pytest.approx([18.7] * 3) and last.pbc.all()
    kinetic = last.get_kinetic_energy() / (ase.units.kJ / ase.units.mol)
    assert kinetic == pytest.approx(result.final["kinetic"], rel=1e-5)


def test_elements_are_guessed_from_mass_then_name():
    names, masses = np.array(["OW", "H", "CH2", "1"]), np.array([15.9994, 3.024, 14.027, 12.011])
    assert list(export.guess_elements(names, masses, "molecular")) == [8, 1, 0, 6]
    assert list(export.guess_elements(names, masses, "reduced")) == [0, 1, 0, 0]


def test_a_failure_leaves_the_older_file(slabmd, tmp_path):
    trajectory = slabmd.run(samples.fluid(), steps=0, frames=1, write="velocity").trajectory
    (tmp_path / "out.xyz").write_text("older")
    with pytest.raises(UserError, match="holds no position"):
        call(export, trajectory, "-o", tmp_path / "out.xyz")
    assert (tmp_path / "out.xyz").read_text() == "older"
    (tmp_path / "link.xyz").symlink_to(trajectory)
    with pytest.raises(UserError, match="is an input"):
        call(export, trajectory, "-o", tmp_path / "link.xyz")
