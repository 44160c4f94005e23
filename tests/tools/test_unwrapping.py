"""Whole molecules on unbroken paths: the exports, the mean squared displacement, and curves as CSV."""

import re

import h5py
import numpy as np
import pytest

pytest.importorskip("scipy")
pytest.importorskip("matplotlib")
pytest.importorskip("tidynamics")

from slabmd_tools import export, plot
from slabmd_tools.frames import Frames
from slabmd_tools.molecules import Molecules
from support.scripts import call
from support.system import System

FREE = {"epsilon": [[0]], "sigma": [[1]], "cutoff": 1}
ROD = np.outer(np.arange(4), [0.6, 0.5, 0.3])
TILTED = np.array([[9.0, 0, 0], [4, 8, 0], [-4, 3, 7]])


def table(path):
    return np.genfromtxt(path, delimiter=",", names=True, deletechars="")


def rods(slabmd, frames):
    """A trajectory of a rod of four atoms and a rod of three, to be filled in by place()."""
    bonds = {"bond_harmonic": ([[0, 1], [1, 2], [2, 3], [4, 5], [5, 6]], [[1, 1]])}
    system = System(9, np.concatenate([ROD, ROD[:3] + 2]), lj=FREE, topology=bonds)
    return slabmd.run(system, steps=frames - 1, frames=1).trajectory


def place(path, boxes, fractions):
    """Stores unwrapped fractions as slabmd does. Some images are off by whole boxes, as after a .gro file."""
    with h5py.File(path, "r+") as file:
        group = file["particles/trajectory"]
        group["box/edges/value"][:] = boxes
        group["position/value"][:] = (fractions % 1) @ boxes
        group["image/value"][:] = np.floor(fractions) + np.arange(7)[:, None]


def test_a_breathing_box_does_not_shake_a_travelled_molecule(slabmd):
    """The rods go 40 boxes away while the box is steady, and then rest in it while it breathes by 2%."""
    path, scale = rods(slabmd, 12), np.array([1] * 6 + [1.02, 0.98] * 3)[:, None, None]
    boxes, way = scale * TILTED, np.minimum(np.arange(12), 5)[:, None, None] * np.array([8.1, -3.3, 0.9])
    shapes = np.concatenate([ROD - ROD.mean(0), ROD[:3] - ROD[:3].mean(0)])
    place(path, boxes, 0.05 + way + shapes @ np.linalg.inv(boxes))
    found = np.array(list(Molecules(Frames(path)).unwrapped()))
    expected = (0.05 + way) @ TILTED + (0.05 + way.clip(-0.5, 0.5)) @ (boxes - TILTED) + shapes
    assert found == pytest.approx(expected, abs=1e-9)


def test_a_breathing_box_leaves_a_crystal_on_its_sites(slabmd):
    """The rods swing across the box's faces, always out while it is large and back while it is small."""
    path, swing = rods(slabmd, 40), np.resize([1, -1], 40)[:, None, None]
    boxes, centre = (1 - 0.02 * swing) * TILTED, 0.01 * swing * np.array([1, -1, 1])
    shapes = np.concatenate([ROD - ROD.mean(0), ROD[:3] - ROD[:3].mean(0)])
    place(path, boxes, centre + shapes @ np.linalg.inv(boxes))
    found = np.array(list(Molecules(Frames(path)).unwrapped()))
    assert found == pytest.approx((centre + np.array([0, 1, 0])) @ boxes + shapes, abs=1e-9)


def test_the_manuals_recipes_give_rmsd_and_displacement(slabmd, tmp_path):
    """Two rods tumble through a changing, tilted box as one rigid body."""
    mda = pytest.importorskip("MDAnalysis")
    from MDAnalysis.analysis import msd, rms
    from scipy.spatial.transform import Rotation

    path, body = rods(slabmd, 8), np.concatenate([ROD, ROD[:3] + np.array([1, -1.5, 1])])
    travel = np.arange(8)[:, None, None] * np.array([7.0, 12, -5])
    position = body @ Rotation.from_rotvec(np.outer(range(8), [0.3, 0.9, -0.5])).as_matrix() + travel
    boxes = np.linspace(1, 1.1, 8)[:, None, None] * TILTED
    place(path, boxes, position @ np.linalg.inv(boxes))
    call(export, path, "--centre", "-o", tmp_path / "centred.dcd")
    universe = mda.Universe(tmp_path / "centred.psf", tmp_path / "centred.dcd")
    assert rms.RMSD(universe).run().results.rmsd[:, 2].max() < 1e-3

    place(path, np.array([TILTED] * 8), position @ np.linalg.inv(TILTED))
    call(export, path, "--unwrap", "-o", tmp_path / "free.dcd")
    free = mda.Universe(tmp_path / "free.psf", tmp_path / "free.dcd")
    squares = msd.EinsteinMSD(free, select="all").run().results.timeseries
    assert squares[7] == pytest.approx(((position[7] - position[0]) ** 2).sum(axis=1).mean(), rel=1e-5)
    found = free.trajectory.timeseries(order="fac")
    assert found - found[0] == pytest.approx(position - position[0], abs=1e-4)


@pytest.mark.parametrize("dimensions", [2, 3])
def test_free_atoms_diffuse_at_kt_over_friction(slabmd, tmp_path, capsys, dimensions):
    position = np.random.default_rng(1).uniform(0, 6, (300, 3)) * [1, 1, dimensions - 2]
    settings = {"thermostat": "langevin", "temperature": 2, "dt": 0.1}
    path = System(6, position, lj=FREE, friction=[10], settings=settings).write(tmp_path / "gas.h5")
    with h5py.File(path, "r+") as file:
        file["slabmd"].attrs["dimensions"] = dimensions
    result = slabmd.run(path, steps=1000, frames=10)
    for _ in range(2):  # it replaces its own table
        call(plot, "msd", result.trajectory, "-o", tmp_path / "msd.csv")
    value, error = map(float, re.search(r"D = (\S+) ± (\S+)", capsys.readouterr().out).groups())
    assert value == pytest.approx(0.2, rel=0.08) and 0.005 < error / value < 0.06

    paths, curve = result.frames("position") + 6 * result.frames("image"), table(tmp_path / "msd.csv")
    assert curve.dtype.names[:2] == ("time", "msd")
    for lag in (1, 17, 100):
        squares = ((paths[lag:] - paths[:-lag]) ** 2).sum(axis=2)
        assert (curve["time"][lag], curve["msd"][lag]) == pytest.approx((lag, squares.mean()))
    call(plot, "rdf", result.trajectory, "-o", tmp_path / "rdf.csv", "--frames", "::10")
    assert table(tmp_path / "rdf.csv")["g(0_0)"][50:].mean() == pytest.approx(1, abs=0.02)


def test_the_other_curves_as_csv(slabmd, tmp_path):
    options = {"steps": 20, "frames": 10, "trajectory_atoms": "0-9", "fields": "f.h5", "fields_average": 5}
    result = slabmd.run(slabmd.generate("lj", 108), report="r.json", energy_every=10, **options)
    for kind, source in [("energy", result.trajectory), ("fields", "f.h5"), ("phases", "r.json")] * 2:
        call(plot, kind, tmp_path / source, "-o", tmp_path / f"{kind}.csv")
    assert table(tmp_path / "energy.csv")["potential"] == pytest.approx(result.series("potential") / 108)
    assert table(tmp_path / "fields.csv")["density(Ar)"].mean() == pytest.approx(0.8442, rel=1e-4)
    assert table(tmp_path / "phases.csv")["pairs"] == pytest.approx(
        result.report["timers"]["pairs"]["max"] * 50
    )
