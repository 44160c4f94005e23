"""Two dimensions."""

import h5py
import numpy as np
import pytest

from support.reference import Reference
from support.system import System


def flat(system, path):
    with h5py.File(system.write(path), "r+") as file:
        file["slabmd"].attrs.update(version=2, dimensions=2)
    return path


def triples(**changes):
    """36 bent molecules in a box that is thinner than the cutoff. Some are rigid, and some springs."""
    corners = np.array([[x, y, 0] for x in range(6) for y in range(6)]) * 2.6
    position = (corners[:, None] + [[0, 0, 0], [1, 0, 0], [0, 1, 0]]).reshape(-1, 3)
    rows = np.arange(108).reshape(-1, 3)
    sides = np.concatenate([rows[:15, [0, 1]], rows[:15, [0, 2]], rows[15:30, :2], rows[:15, 1:]])
    topology = {
        "constraint": (sides, [[1], [2**0.5]], [0] * 45 + [1] * 15),
        "exclusion": (np.concatenate([rows[:, :2], rows[:, 1:], rows[:, ::2]]), None),
        "bond_harmonic": (np.concatenate([rows[30:, :2], rows[15:, ::2]]), [[200, 1.05]]),
        "angle_harmonic": (rows[15:, [1, 0, 2]], [[50, 1.7]]),
    }
    return System([15.6, 15.6, 0.1], position, topology=topology, settings={"dt": 0.002}).but(**changes)


def test_forces_and_pressure_per_area(slabmd, backend):
    system = triples(topology={})
    result = slabmd.run(flat(system, slabmd.folder / "in.h5"), steps=0, frames=1)
    reference = Reference(system.but(edges=15.6))
    assert result.frames("force")[0] == pytest.approx(reference.force, abs=1e-3)
    assert result.initial["volume"] == pytest.approx(15.6**2)
    assert result.initial["pressure"] == pytest.approx(reference.virial / (2 * 15.6**2), rel=1e-5)


@pytest.mark.parametrize(("thermostat", "freedom"), [("langevin", 216 - 60), ("bussi", 216 - 62)])
def test_atoms_stay_in_the_plane_at_the_temperature(slabmd, backend, thermostat, freedom):
    path = flat(triples(), slabmd.folder / "in.h5")
    rate = {"friction": 10} if thermostat == "langevin" else {"coupling_time": 0.05}
    result = slabmd.run(
        path, thermostat=thermostat, temperature=2, steps=2000, energy_every=20, frames=500, **rate
    )
    assert not any(result.frames(name)[..., 2].any() for name in ("position", "velocity", "force", "image"))
    assert result.initial["kinetic"] == pytest.approx(freedom, rel=1e-5)
    assert result.series("kinetic").mean() == pytest.approx(freedom, rel=0.05)
    assert result.series("temperature").mean() == pytest.approx(2, rel=0.05)
    assert not result.series("pressure_tensor")[:, [2, 4, 5]].any()


def test_same_bits_on_any_grid_and_across_a_restart(slabmd, backend):
    path = flat(triples(), slabmd.folder / "in.h5")
    options = {"thermostat": "langevin", "temperature": 2, "replicate": "1x2x1"}
    whole = slabmd.run(path, steps=60, frames=60, **options)
    first = slabmd.run(path, steps=25, ranks=3, checkpoint="state.h5", **options)
    second = slabmd.run("state.h5", steps=35, ranks=4, grid="2x2x1", check_halo=True)
    assert first.report["grid"] == [1, 3, 1]
    assert second.checksum == whole.checksum
    assert not whole.frames("position")[..., 2].any()


@pytest.mark.parametrize("barostat", ["isotropic", "anisotropic"])
def test_an_ideal_gas_takes_its_area(slabmd, backend, barostat):
    position = np.random.default_rng(1).uniform(0, 20, (400, 3)) * [1, 1, 0]
    gas = System(20, position, lj={"epsilon": [[0]], "sigma": [[1]], "cutoff": 1})
    options = {"thermostat": "bussi", "temperature": 1, "coupling_time": 0.1, "barostat": barostat}
    options |= {"pressure": 0.5, "compressibility": 2, "barostat_time": 1, "dt": 0.02}
    result = slabmd.run(
        flat(gas, slabmd.folder / "in.h5"), steps=2000, energy_every=50, frames=2000, **options
    )
    assert result.series("volume")[10:].mean() == pytest.approx(400 / 0.5, rel=0.05)
    assert not result.frames("position")[..., 2].any()


def test_generated_disks(slabmd):
    result = slabmd.run(slabmd.generate("disks", 400, "--density", 0.9, "--temperature", 0.5), steps=0)
    assert result.report["atoms"] == pytest.approx(400, rel=0.05)
    assert result.report["atoms"] / result.initial["volume"] == pytest.approx(0.9)
    assert result.initial["kinetic"] == pytest.approx(0.5 * (result.report["atoms"] - 1))


@pytest.mark.parametrize(
    ("changes", "options", "cause"),
    [
        ({}, {"grid": "1x1x2", "ranks": 2}, "--grid 1x1x2"),
        ({}, {"replicate": "1x1x2"}, "--replicate 1x1x2"),
        ({}, {"fields": "fields.h5"}, "--fields"),
        ({"velocity": np.eye(108, 3)}, {}, "velocity, row 2"),
        ({"coulomb": {"method": "pme", "cutoff": 2.5}}, {}, "PME"),
        ({"lj": {"epsilon": [[1]], "sigma": [[1]], "cutoff": 2.5, "tail": 1}}, {}, "tail"),
        ({"topology": {"dihedral_periodic": ([[0, 1, 2, 3]], [[1, 1, 1]])}}, {}, "dihedral_periodic"),
    ],
)
def test_what_needs_a_third_dimension_is_refused(slabmd, changes, options, cause):
    assert cause in slabmd.run(flat(triples(**changes), slabmd.folder / "in.h5"), status=2, **options).stderr
