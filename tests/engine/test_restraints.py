"""Position restraints: their forces, their bookkeeping, and how they follow a changing box."""

import numpy as np
import pytest

from support import System, samples
from support.files import items, put
from support.reference import Reference, kinetic_energy, nearest_image


def restrained(system, k=(30.0, 50.0, 70.0), spread=0.2):
    """A third of the atoms are held near where they are, some of them twice and by other images."""
    rng = np.random.default_rng(3)
    atom = rng.integers(len(system), size=len(system) // 3)
    position = system.position[atom] + rng.uniform(-spread, spread, (len(atom), 3))
    position += rng.integers(-2, 3, (len(atom), 3)) @ system.vectors
    k = np.multiply(k, rng.uniform(0.5, 1, (len(atom), 3)))
    return system.but(restraints={"atom": atom, "position": position, "k": k})


def fluid(**changes):
    return samples.fluid((5, 5, 5), lj=samples.WCA, **changes)


@pytest.mark.parametrize("scale", [None, 0.25, 0])
def test_forces_energy_and_pressure(slabmd, backend, scale):
    system = restrained(fluid(tilt=(1.0, -0.5, 2.0), origin=[-1, 2, 0.3], density=0.3))
    result = slabmd.run(system, steps=0, frames=1, restraint_scale=scale)
    system.restraints["k"] *= 1 if scale is None else scale
    reference = Reference(system)
    reference.check_forces(result.frames("force")[0])
    reference.check_energies(result.initial)
    assert (result.initial["restraint"] > 5) == (scale != 0)


def test_energy_is_conserved_and_released_restraints_leave_no_trace(slabmd, backend):
    system = restrained(fluid(settings={"dt": 0.002}))
    held = slabmd.run(system, steps=200, energy_every=10)
    assert np.ptp(held.series("conserved")) < 0.01 * np.ptp(held.series("restraint"))
    assert slabmd.run(system, steps=50, restraint_scale=0).checksum == (
        slabmd.run(system.but(restraints=None), steps=50).checksum
    )


def test_grids_and_restarts_keep_the_bits_in_a_changing_box(slabmd, backend):
    system = restrained(fluid(settings={"thermostat": "bussi", "barostat": "anisotropic", "pressure": 9.0}))
    whole = slabmd.run(system, steps=120, restraint_scale=2)
    assert abs(whole.final["volume"] / whole.initial["volume"] - 1) > 1e-3
    slabmd.run(system, steps=70, restraint_scale=2, checkpoint="half.h5", ranks=4, grid="2x2x1")
    rest = slabmd.run("half.h5", steps=50, restraint_scale=2)
    assert (rest.checksum, rest.final) == (whole.checksum, whole.final)
    assert items(slabmd.folder / "half.h5")["/slabmd@version"] == 3


def test_the_volume_does_not_depend_on_where_the_restrained_atoms_lie(slabmd):
    settings = {"thermostat": "bussi", "barostat": "isotropic", "pressure": 9.0}
    system = restrained(fluid(settings=settings), k=300.0, spread=0.05)
    shift = system.edges * [0.5, 0.37, 0.81]
    points = system.restraints | {"position": system.restraints["position"] + shift}
    moved = system.but(position=system.position + shift, restraints=points)
    here, there = (slabmd.run(start, steps=150) for start in (system, moved))
    assert abs(here.final["volume"] / here.initial["volume"] - 1) > 1e-3
    assert there.final["volume"] == pytest.approx(here.final["volume"], rel=1e-5)


def solute(corner, **anchors):
    """Eight atoms of a fluid are held in a small cube, whose points are wrapped into the box."""
    system = samples.fluid((7, 7, 7), 0.4, lj=samples.WCA)
    atom = np.flatnonzero((system.position < 2 / 7 * system.edges).all(1))
    system = system.but(position=(system.position + corner) % system.edges)
    system.settings |= {
        "thermostat": "bussi",
        "barostat": "isotropic",
        "pressure": 6.0,
        "barostat_time": 0.25,
    }
    points = {"atom": atom, "position": system.position[atom], "k": np.full((8, 3), 500.0)}
    return system.but(restraints=points | {name: make(points["position"]) for name, make in anchors.items()})


def side_of_cube(path):
    file = items(path)
    point, edges = file["/forcefield/restraints/position"], file["/particles/all/box/edges"]
    return abs(nearest_image(point - point[0], edges)).max(), edges[0]


@pytest.mark.parametrize("corner", [2.0, -1.3], ids=["inside", "cut"])
def test_a_restrained_molecule_keeps_its_size(slabmd, backend, corner):
    system = solute(corner)
    side, edge = side_of_cube(system.write(slabmd.folder / "start.h5"))
    whole = slabmd.run(system, steps=400, energy_every=10, checkpoint="end.h5")
    assert side_of_cube(slabmd.folder / "end.h5")[0] == pytest.approx(side, abs=1e-7)
    assert side_of_cube(slabmd.folder / "end.h5")[1] < 0.85 * edge
    assert np.ptp(whole.series("conserved")) < 0.02 * np.ptp(whole.series("total"))
    slabmd.run(system, steps=250, checkpoint="half.h5", ranks=2)
    assert slabmd.run("half.h5", steps=150).final == whole.final
    tiled = slabmd.run("end.h5", steps=0, replicate="2x1x3").initial
    assert tiled["restraint"] == pytest.approx(6 * whole.final["restraint"], rel=1e-4)
    assert tiled["pressure"] == pytest.approx(whole.final["pressure"], rel=1e-2)


def test_points_that_are_their_own_anchors_follow_the_box(slabmd):
    system = solute(2.0, anchor=lambda points: points)
    side, edge = side_of_cube(system.write(slabmd.folder / "start.h5"))
    slabmd.run(system, steps=400, checkpoint="end.h5")
    new_side, new_edge = side_of_cube(slabmd.folder / "end.h5")
    assert new_side / side == pytest.approx(new_edge / edge, rel=1e-6)
    assert new_edge < 0.85 * edge


@pytest.mark.parametrize("height", [0.3, 0.6, 1.2, -0.9])
def test_an_atom_may_slide_along_a_free_axis_of_a_tilted_box(slabmd, backend, height):
    """The shear pressure is the energy's slope as x moves with z."""
    z = height * 8
    system = System(8.0, [[1.1, 1, 1 + z]], tilt=(0, 4, 4), lj=samples.IDEAL)
    system.restraints = {"atom": [0], "position": [[1, 1, 1]], "k": [[200.0, 200, 0]]}
    found = slabmd.run(system, steps=0).initial
    assert found["restraint"] == pytest.approx(1, rel=1e-3)
    if abs(height) < 0.5:  # farther up, two images of the point's line are equally good
        assert found["pressure_tensor"][4] * 8**3 == pytest.approx(-20 * z, rel=1e-3)


@pytest.mark.parametrize(
    ("k", "options", "lost"),
    [
        (50.0, {}, 0),
        ((0, 0, 50.0), {}, 2),
        (50.0, {"thermostat": "bussi", "remove_drift": "on"}, 0),
        ((50.0, 0, 0), {"thermostat": "langevin", "remove_drift": "on"}, 2),
        (50.0, {"restraint_scale": 0}, 3),
    ],
)
def test_only_conserved_momenta_are_no_degrees_of_freedom(slabmd, k, options, lost):
    system = restrained(fluid(), k)
    assert slabmd.run(system, steps=0, **options).report["degrees_of_freedom"] == 3 * len(system) - lost


@pytest.mark.parametrize("thermostat", ["none", "langevin"])
def test_drift_is_removed_only_along_free_axes(slabmd, backend, thermostat):
    """One atom on a spring along z would be stopped, or dragged back, if its swing counted as drift."""
    system = System(8.0, [[4, 4, 4.5]], velocity=[[1.0, -1, 2]], lj=samples.IDEAL, friction=[0.0])
    system.restraints = {"atom": [0], "position": [[4, 4, 4]], "k": [[0, 0, 4.0]]}
    system.settings = {"remove_drift": 1, "thermostat": thermostat, "temperature": 1.0, "dt": 0.002}
    time = np.arange(0, 301, 100) * 0.002
    swing = 4 + 0.5 * np.cos(2 * time) + np.sin(2 * time)
    expected = np.column_stack([4 + 0 * time, 4 + 0 * time, swing])
    assert np.allclose(
        slabmd.run(system, steps=300, frames=100).frames("position")[:, 0], expected, atol=1e-4
    )


def test_a_release_leaves_no_drift_behind(slabmd):
    system = restrained(fluid(settings={"thermostat": "bussi"}))
    held = slabmd.run(system, steps=100, checkpoint="held.h5", frames=100)
    free = slabmd.run("held.h5", steps=0, restraint_scale=0, frames=1)
    drifts = [run.frames("velocity")[-1].mean(0) for run in (held, free)]
    assert kinetic_energy(system, np.tile(drifts[0], (len(system), 1))) > 0.1
    assert abs(drifts[1]).max() < 1e-6


def test_copies_bring_their_restraints(slabmd):
    system = restrained(fluid(tilt=(1.0, 0, -1.0), density=0.3), spread=1.0)
    once, tiled = (slabmd.run(system, steps=0, replicate=copies).initial for copies in ("1x1x1", "2x1x3"))
    assert tiled["restraint"] == pytest.approx(6 * once["restraint"], rel=1e-5)


def test_other_restraints_make_another_system(slabmd):
    system = restrained(fluid())
    slabmd.run(system, steps=1, checkpoint="state.h5")
    released = {"steps": 2, "checkpoint": "state.h5", "restraint_scale": 0}
    assert "another run" in slabmd.run(system, status=2, **released).stderr  # but of the same system
    slabmd.run(system, overwrite=True, **released)
    system.restraints["position"][0] += 0.01
    assert "another system" in slabmd.run(system, steps=3, checkpoint="state.h5", status=2).stderr
    assert "Restraints   41, scaled by 0" in slabmd("info", "state.h5").stdout


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("atom", lambda old: old + 125, "/atom, row 0"),
        ("k", lambda old: -old, "/k, row 0"),
        ("k", lambda old: old[:5], "restraints/k"),
        ("k", lambda old: 1e20 * old, "position restraint on atom"),
        ("position", lambda old: old + 1e12, "/position, row 0"),
        ("position", None, "restraints/position"),
        ("anchor", [[0.0, 0, 0]], "restraints/anchor"),
        ("points", [1.0], "points"),
    ],
)
def test_faulty_tables_are_refused(slabmd, name, change, message):
    path = put(
        restrained(fluid()).write(slabmd.folder / "bad.h5"), {f"/forcefield/restraints/{name}": change}
    )
    assert message in slabmd.run(path, steps=0, status=2).stderr
