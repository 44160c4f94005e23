"""Tilted boxes: against all pairs and a plain Ewald sum, in any form of a lattice, and on any grid."""

import h5py
import numpy as np
import pytest

from support import System, samples
from support.files import unwrapped
from support.reference import Reference, nearest_image
from test_lists import check_last_step

PME = {"method": "pme", "cutoff": 2.5, "alpha": 1.2, "grid": [24, 25, 32], "order": 6}
# Other vectors for the same lattice, as multiples of the first ones.
SKEW = np.array([[1, 0, 0], [3, 1, 0], [-4, 2, 1]])


def widths(vectors):
    return 1 / np.linalg.norm(np.linalg.inv(vectors), axis=0)


def scattered(rng, vectors, count, **changes):
    """Atoms at random, in and around the box."""
    points = np.empty((0, 3))
    while len(points) < count:
        point = rng.uniform(-2, 3, 3) @ vectors
        if (np.linalg.norm(nearest_image(points - point, vectors), axis=1) > 0.9).all():
            points = np.vstack([points, point])
    return System(vectors, points, origin=rng.uniform(-9, 9, 3), settings={"dt": 0.003}, **changes)


def random_system(seed):
    """From barely two cutoffs wide, where no skin has room, with tilts of up to half an edge."""
    rng = np.random.default_rng(seed)
    edges = rng.uniform(1, 1.7, 3)
    tilt = edges[[0, 0, 1]] * rng.uniform(-0.7, 0.7, 3).clip(-0.5, 0.5)
    vectors = System(edges, [], tilt=tilt).vectors
    vectors *= (5 + [1e-5, 0.1, 0.6, 4][seed % 4]) / widths(vectors).min()
    count = int(np.clip(rng.uniform(0.03, 0.5) * np.linalg.det(vectors), 2, 200))
    return samples.heated(scattered(rng, vectors, count), 2.0, seed)


def brine():
    rng, vectors = np.random.default_rng(3), np.array([[6.9, 0, 0], [-2.9, 6.7, 0], [2.2, 3.1, 7.3]])
    charge = rng.uniform(-2, 2, 90)
    return samples.heated(scattered(rng, vectors, 90, charge=charge - charge.mean(), coulomb=PME), 1.0)


def water():
    """Tilted by whole spacings of its lattice, so that the molecules still fit."""
    coulomb = samples.WATER_PME | {"grid": [18, 20, 24]}
    return samples.water(coulomb, cells=(5, 5, 5)).but(tilt=[0.64, -0.32, 0.64])


def check_random_system(slabmd, seed):
    grid = ["1x1x1", "2x1x1", "1x1x1", "1x2x2", "1x1x3"][seed % 5]
    ranks = int(np.prod([int(n) for n in grid.split("x")]))
    skin = [None, 1.0, 0.3][seed % 3]
    check_last_step(slabmd, random_system(seed), 60, ranks=ranks, grid=grid, skin=skin, check_halo=ranks > 1)


@pytest.mark.parametrize("seed", range(5))
def test_no_pair_is_missed(slabmd, backend, seed):
    check_random_system(slabmd, seed)


@pytest.mark.stress
@pytest.mark.parametrize("seed", range(5, 120))
def test_no_pair_is_missed_in_more_boxes(slabmd, backend, seed):
    check_random_system(slabmd, seed)


@pytest.mark.parametrize("nudge", [-1, 0, 1])
def test_fcc_in_its_primitive_cell_has_the_cubic_cells_energy(slabmd, backend, nudge):
    """Tilts are exactly half an edge, or one bit off it, and whole planes of atoms lie on faces."""
    side, basis = 1.6, np.array([[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]]) / 2
    cubic = System(4 * side, side * (samples.lattice((4, 4, 4), 1)[:, None] - 0.5 + basis).reshape(-1, 3))
    cell = side / 2**0.5 * np.array([[1, 0, 0], [0.5, 0.75**0.5, 0], [0.5, 12**-0.5, (2 / 3) ** 0.5]])
    vectors = 8 * cell + nudge * np.tril(np.spacing(8 * cell), -1)
    primitive = System(vectors, (samples.lattice((8, 8, 8), 1) - 0.5) @ cell)
    found = slabmd.run(primitive, steps=0, frames=1)
    assert found.initial["lj"] / 512 == pytest.approx(Reference(cubic).energy["lj"] / 256, rel=2e-6)
    assert abs(found.frames("force")).max() < 2e-3


def test_pme_agrees_with_the_ewald_sum(slabmd, backend):
    check_last_step(slabmd, brine(), 10)


def test_a_chosen_mesh_meets_the_tolerance(slabmd, backend):
    system = brine()
    chosen = system.but(coulomb={"method": "pme", "cutoff": 2.5, "tolerance": 1e-4}, lj=samples.IDEAL)
    exact = Reference(chosen.but(coulomb={"method": "pme", "cutoff": 2.5, "alpha": 1.6})).force
    error = slabmd.run(chosen, steps=0, frames=1).frames("force")[0] - exact
    assert np.linalg.norm(error) < 1e-3 * np.linalg.norm(exact)


def test_an_unreduced_lattice_is_the_same_system(slabmd):
    """Its faces are far too close for the cutoff, and its images count its own vectors."""
    system = brine()
    image = np.random.default_rng(1).integers(-3, 4, (len(system), 3))
    skewed = system.but(edges=SKEW @ system.vectors, position=system.position - image @ SKEW @ system.vectors)
    assert widths(skewed.vectors).min() < 2.5
    with h5py.File(path := skewed.write(slabmd.folder / "skewed.h5"), "r+") as file:
        file["particles/all/image"] = image
    result = slabmd.run(path, steps=0, frames=1, checkpoint="out.h5")
    Reference(system).check_forces(result.frames("force")[0])
    assert unwrapped(slabmd.folder / "out.h5") == pytest.approx(system.position, abs=1e-9)


def test_water_keeps_its_bits_on_blocks_and_across_a_restart(slabmd, backend):
    system = water()
    options = {"thermostat": "langevin", "remove_drift": "on"}
    whole = slabmd.run(system, steps=24, **options)
    blocks = {"ranks": 4, "grid": "2x2x1", "check_halo": True, "trajectory": "t.h5md", "frames": 12}
    slabmd.run(system, steps=12, checkpoint="half.h5", **blocks, **options)
    rest = slabmd.run(slabmd.folder / "half.h5", steps=12, frames=12, trajectory="t.h5md", append=True)
    assert rest.checksum == whole.checksum
    assert (rest.frames("box/edges") == [system.vectors] * 3).all()
    position = rest.frames("position")[-1] + rest.frames("image")[-1] @ system.vectors
    assert np.linalg.norm(position[1::3] - position[::3], axis=1) == pytest.approx(0.1, rel=1e-6)
    with h5py.File(slabmd.folder / "half.h5") as file:
        assert file["slabmd"].attrs["version"] == 3
    other = system.but(tilt=[0.64, 0.32, 0.64])
    refused = slabmd.run(other, steps=0, frames=12, trajectory="t.h5md", append=True, status=2)
    assert "cannot append" in refused.stderr


def test_the_centre_of_mass_is_held(slabmd, backend):
    system = random_system(3)
    result = slabmd.run(system, steps=100, frames=100, thermostat="langevin", remove_drift="on")
    centre = (result.frames("position") + result.frames("image") @ system.vectors).mean(1)
    assert centre[-1] == pytest.approx(centre[0], abs=1e-5)


@pytest.mark.parametrize(
    "grid",
    [
        "2x2x1",
        pytest.param("2x2x2", marks=pytest.mark.stress),
        pytest.param("3x2x1", marks=pytest.mark.stress),
    ],
)
def test_a_droplet_in_a_corner_is_balanced_and_keeps_its_bits(slabmd, backend, grid):
    drop = samples.fluid((6, 6, 6))
    system = drop.but(edges=[15, 14, 16], tilt=[-7, 7.5, -6], position=drop.position - 2)
    ranks = int(np.prod([int(n) for n in grid.split("x")]))
    split = slabmd.run(system, steps=40, ranks=ranks, grid=grid, check_halo=True)
    assert split.checksum == slabmd.run(system, steps=40).checksum


def test_copies_have_the_cells_energy(slabmd):
    cell = samples.melt((6, 6, 6)).but(tilt=[2.7, -1.35, 2.7])
    cell = cell.but(position=cell.position @ np.linalg.inv(cell.vectors) % 1 @ cell.vectors)
    one, six = (slabmd.run(cell, steps=0, replicate=copies) for copies in (None, "1x3x2"))
    Reference(cell).check_energies(one.initial)
    assert six.initial["potential"] == pytest.approx(6 * one.initial["potential"], rel=1e-5)
    assert six.report["box"]["tilt"] == pytest.approx([8.1, -2.7, 5.4])


def test_the_electric_field_is_minus_the_potentials_gradient(slabmd, backend):
    system = brine().but(coulomb=PME | {"grid": [36, 36, 40]})
    slabmd.run(system, steps=0, fields="fields.h5", fields_every=1)
    with h5py.File(slabmd.folder / "fields.h5") as file:
        assert (file["slabmd"].attrs["tilt"] == system.tilt).all()
        potential, density = file["potential"][0].T, file["density"][0]
        field = np.stack([file[f"electric_field_{axis}"][0].T for axis in "xyz"], -1)
    numbers = np.meshgrid(*(np.fft.fftfreq(n, 1 / n) for n in potential.shape), indexing="ij")
    waves = 2j * np.pi * np.stack(numbers, -1) @ np.linalg.inv(system.vectors).T
    gradient = np.fft.ifftn(waves * np.fft.fftn(potential)[..., None], axes=(0, 1, 2)).real
    assert abs(field + gradient).max() < 1e-4 * abs(field).max()
    assert density.mean(dtype=float) * system.edges.prod() == pytest.approx(len(system), rel=1e-5)


@pytest.mark.parametrize(
    ("vectors", "cause"),
    [
        ([[5.2, 0, 0], [2.6, 5.2, 0], [0, 0, 9]], "least distance between opposite faces of 4.65"),
        ([[9, 1, 0], [0, 9, 0], [0, 0, 9]], "rotate the system"),
        ([[9, 0, 0], [1, -9, 0], [0, 0, 9]], "positive"),
        ([[9, 0, 0], [1e30, 9, 0], [0, 0, 9]], "a tilt is over a million times"),
    ],
)
def test_a_bad_box_is_refused(slabmd, vectors, cause):
    with h5py.File(path := System(9, [[1, 1, 1]]).write(slabmd.folder / "bad.h5"), "r+") as file:
        del file["particles/all/box/edges"]
        file["particles/all/box/edges"] = np.array(vectors, float)
    assert cause in slabmd("info", path, status=2).stderr
