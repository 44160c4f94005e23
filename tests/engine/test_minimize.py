"""slabmd minimize: known minima, bad starts, constraints, and what it says and writes."""

import itertools
import json

import numpy as np
import pytest

from support import System, samples
from support.files import items, unwrapped
from support.reference import Reference, length, nearest_image, terms_of


def minimize(slabmd, system, *arguments, ranks=1, status=0, name="relaxed"):
    """Returns the Result, and the system at its new positions."""
    start, output, report = (slabmd.folder / file for file in ("start.h5", f"{name}.h5", f"{name}.json"))
    options = ("-o", output, "--report", report, "--backend", slabmd.backend, *arguments)
    result = slabmd("minimize", system.write(start), *options, ranks=ranks, status=status)
    result.report = json.loads(report.read_text())
    return result, system.but(position=unwrapped(output), velocity=None)


def free_forces(system):
    """The reference's forces, less the part that the constraints bear."""
    force = Reference(system).force
    pairs, _ = terms_of(system, "constraint")
    links = nearest_image(system.position[pairs[:, 1]] - system.position[pairs[:, 0]], system.box)
    stretch = np.zeros((len(pairs), *force.shape))
    stretch[np.arange(len(pairs)), pairs[:, 0]], stretch[np.arange(len(pairs)), pairs[:, 1]] = -links, links
    stretch = stretch.reshape(len(pairs), -1)
    return force - (np.linalg.solve(stretch @ stretch.T, stretch @ force.ravel()) @ stretch).reshape(-1, 3)


def assert_constrained(system):
    pairs, (wanted,) = terms_of(system, "constraint")
    links = nearest_image(system.position[pairs[:, 1]] - system.position[pairs[:, 0]], system.box)
    assert np.allclose(length(links), wanted, rtol=1e-7, atol=0)


def icosahedron():
    golden = (1 + 5**0.5) / 2
    corners = [np.roll([0, a, b * golden], n) for a in (1, -1) for b in (1, -1) for n in range(3)]
    return np.array([[0, 0, 0], *corners]) * 0.6


def truncated_octahedron():
    sites = np.array([site for site in itertools.product(range(-2, 3), repeat=3) if sum(site) % 2])
    return sites[np.square(sites).sum(1) <= 5] * 0.8


@pytest.mark.parametrize(
    ("shape", "energy"), [(icosahedron, -44.326801), (truncated_octahedron, -173.928427)]
)
def test_it_finds_the_published_minima_of_clusters(slabmd, backend, shape, energy):
    """Wales and Doye, J. Phys. Chem. A 101, 5111 (1997)."""
    position = shape() + np.random.default_rng(1).uniform(-0.05, 0.05, shape().shape)
    system = System(16.0, position, lj={"epsilon": [[1.0]], "sigma": [[1.0]], "cutoff": 7.0})
    result, relaxed = minimize(slabmd, system, "--force-tolerance", 0.002)
    assert result.report["converged"] and result.report["max_force"] <= 0.002
    assert result.final["potential"] == pytest.approx(energy, abs=5e-5)
    assert Reference(relaxed).energy["lj"] == pytest.approx(energy, abs=1e-6)


@pytest.mark.parametrize("gap", [0.02, 1e-5])
def test_it_parts_two_waters_that_overlap(slabmd, backend, gap):
    """At the smaller gap the force overflows even a float."""
    system = samples.water(samples.REACTION_FIELD | {"dielectric": 1e20}, cells=(4, 4, 4))
    system.lj |= {"modifier": "switch", "switch_distance": 0.5}
    system.position[3:6] += system.position[0] - system.position[3] + [gap, 0, 0]
    system.position[7] += 0.01  # and a molecule that is out of shape
    result, relaxed = minimize(slabmd, system)
    assert result.final["potential"] < -40 * len(system) / 3 and result.initial["potential"] > 1e14
    assert_constrained(relaxed)
    assert length(free_forces(relaxed)).max() == pytest.approx(result.report["max_force"], abs=0.2)
    assert result.report["max_force"] <= 10


def test_it_mends_chains_that_are_tangled_and_torn(slabmd, backend):
    system = samples.melt((3, 3, 6))
    system.position[0] = system.position[8] + 0.01
    assert length(nearest_image(system.position[0] - system.position[1], system.box)) > 1.5  # FENE's limit
    assert "slabmd minimize" in slabmd.run(system, steps=0, status=3).stderr
    _, relaxed = minimize(slabmd, system, "--force-tolerance", 0.1)
    assert length(Reference(relaxed).force).max() < 0.11


def test_every_grid_gives_the_same_bits(slabmd, backend):
    system = samples.clusters((3, 3, 3))
    system.position[:2] += system.position[2] - system.position[0] + 0.01
    options = ("--force-tolerance", 3)
    alone, relaxed = minimize(slabmd, system, *options)
    split, same = minimize(slabmd, system, *options, "--grid", "2x1x1", "--check-halo", ranks=2)
    assert_constrained(relaxed)
    assert np.array_equal(relaxed.position, same.position)
    for key in ("checksum", "max_force", "steps", "energy"):
        assert alone.report[key] == split.report[key]


def test_only_the_positions_change(slabmd):
    settings = {"thermostat": "bussi", "barostat": "isotropic", "pressure": 5.0, "steps": 7, "dt": 0.004}
    system = samples.fluid((5, 5, 5), settings=settings, origin=[0.1, -3, 1 / 3], tilt=(0.3, 0, -0.7))
    result, _ = minimize(slabmd, system, "--force-tolerance", 1)
    found = items(slabmd.folder / "relaxed.h5")
    assert np.array_equal(found["/particles/all/box/edges"], system.box)
    assert np.array_equal(found["/particles/all/box/origin"], system.origin)
    for name, value in system.settings.items():
        assert found[f"/settings@{name}"] == (
            value.encode() if isinstance(found[f"/settings@{name}"], bytes) else value
        )
    assert not [name for name in found if "velocity" in name or name.startswith("/state")]
    assert result.initial["kinetic"] == result.final["kinetic"] == 0
    start = slabmd.run(slabmd.folder / "relaxed.h5", steps=0).initial
    assert start["potential"] == result.final["potential"]
    assert start["temperature"] == pytest.approx(1.5)


def test_running_out_of_steps_has_a_status_of_its_own(slabmd):
    result, partly = minimize(slabmd, samples.fluid((5, 5, 5)), "--steps", 10, status=4)
    assert "not converged: after 10 steps" in result.stderr
    assert result.report["converged"] is False and result.report["steps"] == 10
    assert length(Reference(partly).force).max() == pytest.approx(result.report["max_force"], rel=1e-3)
    assert result.final["potential"] < result.initial["potential"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "minimize needs -o FILE"),
        (["-o", "twins.h5"], "would replace the input"),
        (["-o", "a.h5", "--report", "a.h5"], "would write the same file"),
        (["-o", "a.h5", "--restraint-scale", "2"], "has no position restraints"),
        (["-o", "a.h5"], "atoms 0 and 1 are coincident"),
    ],
)
def test_what_it_refuses(slabmd, arguments, message):
    System(6.0, np.ones((2, 3))).write(slabmd.folder / "twins.h5")
    assert message in slabmd("minimize", "twins.h5", "--backend", "cpu", *arguments, status=2).stderr
    assert [path.name for path in slabmd.folder.iterdir()] == ["twins.h5"]


def check_hydrogen_in_oxygen(slabmd, seed):
    """The second water's oxygen starts within 0.02 nm of a hydrogen, which has no Lennard-Jones term."""
    first = np.array([[1, 1, 1], [1.096, 1, 1], [0.976, 1.093, 1]])
    rng = np.random.default_rng(seed)
    second = samples.turned_at_random(rng, first - 1) + first[1] + rng.uniform(0.003, 0.012, 3)
    topology = {
        "bond_harmonic": ([[0, 1], [0, 2], [3, 4], [3, 5]], [[502416.0, 0.09572]]),
        "angle_harmonic": ([[1, 0, 2], [4, 3, 5]], [[628.02, np.radians(104.52)]]),
        "exclusion": ([[0, 1], [0, 2], [1, 2], [3, 4], [3, 5], [4, 5]], []),
    }
    system = System(3.0, np.vstack([first, second]), units="molecular", topology=topology).but(
        mass=[16.0, 1, 1] * 2,
        species=[0, 1, 1] * 2,
        charge=[-0.834, 0.417, 0.417] * 2,
        lj={"epsilon": [[0.636, 0], [0, 0]], "sigma": np.full((2, 2), 0.315), "cutoff": 1.4},
        coulomb={"method": "reaction_field", "cutoff": 1.4, "dielectric": 1.0},
    )
    result, relaxed = minimize(slabmd, system)
    assert -40 < result.final["potential"] < 5
    assert length(nearest_image(relaxed.position[:3, None] - relaxed.position[3:], system.edges)).min() > 0.15


@pytest.mark.parametrize("seed", range(4))
def test_a_hydrogen_does_not_fall_into_an_oxygen(slabmd, backend, seed):
    check_hydrogen_in_oxygen(slabmd, seed)
