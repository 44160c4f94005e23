"""slabmd-export, read back with the libraries that users read it with."""

import fcntl

import numpy as np
import pytest

pytest.importorskip("ase")
pytest.importorskip("MDAnalysis")

import ase.io
import ase.units
import h5py
import MDAnalysis

from slabmd_tools import export, export_names
from slabmd_tools.frames import Frames
from slabmd_tools.launch import UserError
from support import System, samples
from support.files import put
from support.scripts import call

pytestmark = pytest.mark.filterwarnings("ignore:DCDReader currently makes independent timesteps")


def lengths(position, pairs):
    return np.linalg.norm(position[pairs[:, 0]] - position[pairs[:, 1]], axis=1)


@pytest.mark.parametrize(
    ("kind", "atoms", "angstroms", "molecules"), [("chain", 1000, 1, 10), ("water", 648, 10, 216)]
)
def test_psf_and_dcd_hold_whole_molecules(slabmd, tmp_path, kind, atoms, angstroms, molecules):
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
    (position,) = molecules.wrapped()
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
    assert list(export_names.guess_elements(names, masses, "molecular")) == [8, 1, 0, 6]
    assert list(export_names.guess_elements(names, masses, "reduced")) == [0, 1, 0, 0]


def test_a_failure_leaves_the_older_file(slabmd, tmp_path):
    trajectory = slabmd.run(samples.fluid(), steps=0, frames=1, write="velocity").trajectory
    (tmp_path / "out.xyz").write_text("older")
    with pytest.raises(UserError, match="holds no position"):
        call(export, trajectory, "-o", tmp_path / "out.xyz", "--overwrite")
    assert (tmp_path / "out.xyz").read_text() == "older"
    (tmp_path / "link.xyz").symlink_to(trajectory)
    with pytest.raises(UserError, match="is an input"):
        call(export, trajectory, "-o", tmp_path / "link.xyz")


@pytest.fixture
def trajectory(slabmd, tmp_path):
    """Three frames of a fluid, whose four types have names that are hard to keep apart."""
    system = samples.fluid()
    system = system.but(species=np.arange(len(system)) % 4, friction=None)
    system.lj = {"epsilon": np.ones((4, 4)), "sigma": np.ones((4, 4)), "cutoff": 2.5}
    path = put(system.write(tmp_path / "fluid.h5"), {"/types/name": ["opls_135", "oplt_135", "Cα", "C β"]})
    return slabmd.run(path, steps=2, frames=1).trajectory


def retime(path, steps, times):
    with h5py.File(path, "r+") as file:
        file["step"][:], file["time"][:] = steps, times


@pytest.mark.parametrize(
    ("steps", "times", "frames"),
    [
        ([200, 250, 300], [1, 1.25, 1.5], slice(None)),
        ([200, 250, 300], [1, 1.25, 1.5], slice(2, None)),
        ([200, 250, 300], [1, 1.25, 1.5], slice(None, None, -2)),
        ([30, 50, 100], [0.15, 0.25, 0.5], slice(1, None)),
        ([100, 200, 300], [0.137, 0.337, 0.537], slice(None)),  # after a change of the time step
        (5 * 10**9 + np.arange(3) * 5000, 1e7 + np.arange(3) * 10, slice(None)),
    ],
)
def test_a_dcd_has_the_times_of_its_frames(trajectory, tmp_path, steps, times, frames):
    retime(trajectory, steps, times)
    words = ":".join(str(part or "") for part in (frames.start, frames.stop, frames.step))
    call(export, trajectory, "-o", tmp_path / "out.dcd", "--frames", words)
    found = [frame.time for frame in MDAnalysis.coordinates.DCD.DCDReader(str(tmp_path / "out.dcd"))]
    assert found == pytest.approx(times[frames], rel=2e-7)


def test_a_dcd_refuses_unevenly_spaced_frames(trajectory, tmp_path):
    retime(trajectory, [30, 50, 100], [0.15, 0.25, 0.5])
    with pytest.raises(UserError, match="unevenly spaced frames, such as those of steps 30 and 50"):
        call(export, trajectory, "-o", tmp_path / "out.dcd")
    assert not list(tmp_path.glob("out*"))


def test_types_stay_apart(trajectory, tmp_path, capsys):
    call(export, trajectory, "-o", tmp_path / "out.dcd")
    assert "type 'opls_135' is opl_135" in capsys.readouterr().err
    assert list(MDAnalysis.Universe(tmp_path / "out.psf", tmp_path / "out.dcd").atoms.types[:4]) == [
        "opl_135",
        "opl_1~1",
        "Cα",
        "C_β",
    ]
    call(export, trajectory, "-o", tmp_path / "out.xyz")
    assert list(ase.io.read(tmp_path / "out.xyz").arrays["type_name"][:4]) == [
        "opls_135",
        "oplt_135",
        "Cα",
        "C_β",
    ]


def test_any_names_become_distinct_short_words():
    random = np.random.default_rng(1)
    names = sorted({"".join(random.choice(list("a_ ~1β\x1b"), random.integers(11))) for _ in range(3000)})
    words = export_names.spell(names, 7)
    assert len(set(words.values())) == len(names)
    for name, word in words.items():
        assert word.split() == [word] and word.isprintable() and len(word.encode()) <= 7
        assert word == name or not (name.isalnum() and len(name.encode()) <= 7)


def test_only_slabmds_own_psf_is_replaced_unasked(trajectory, tmp_path):
    psf = tmp_path / "protein.psf"
    psf.write_text("PSF\n\n 1 !NTITLE\n REMARKS made by psfgen\n")
    for name in "protein.dcd", "protein.psf":
        with pytest.raises(UserError, match=r"protein\.psf would be replaced"):
            call(export, trajectory, "-o", tmp_path / name)
    assert "psfgen" in psf.read_text()
    call(export, trajectory, "-o", tmp_path / "protein.dcd", "--overwrite")
    for name in "protein.dcd", "a.xyz", "a.xyz":
        call(export, trajectory, "-o", tmp_path / name)
    assert "psfgen" not in psf.read_text()


def test_reading_takes_no_lock(trajectory):
    with trajectory.open() as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        assert list(Frames(trajectory).steps) == [0, 1, 2]
