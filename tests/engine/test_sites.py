"""Virtual sites in the engine: where they lie, what they pass on, and that nothing takes them for atoms."""

import numpy as np
import pytest

from support import System, samples
from support.files import items, unwrapped
from support.reference import kinetic_energy, length
from support.sites import SiteReference, placed

TETRAHEDRON = 0.25 * np.array([[0, 0, 0], [1, 1, 0], [1, 0, 1], [0, 1, 1]])
# A molecule's rows: a site, four atoms, and four more sites. Of the atoms, 1 and 2 may be constrained.
ROWS, SITES = 9, [0, 5, 6, 7, 8]
RULES = {
    "site_average": ([[0, 4, 1, 3, 2], [5, 2, 3, 2, 2]], [[0.3, -0.2, 0.4], [0.7, 0, 0]]),
    "site_out_of_plane": ([[6, 1, 2, 3]], [[0.2, -0.3, 1.5]]),
    "site_local": (
        [[7, 3, 1, 2, 4], [8, 4, 3, 4, 4]],
        [[0.2, 0, 0.1, 1, -0.3, 0, 0.2, 1, -0.5, 0.1, -0.15, 0.12], [0, 0, 0, -1, 0, 0, 0, 0, 0, 0.15, 0, 0]],
    ),
}
PME = {"method": "pme", "cutoff": 2.4, "alpha": 1.4, "grid": [32, 32, 36], "order": 6}


def molecules(constrained=False, tilt=(0, 0, 0), **settings):
    """36 of them, across every face of the box. The file's positions and velocities of sites are nonsense."""
    rng, cells, count = np.random.default_rng(3), np.array([3, 3, 4]), 36
    vectors = System(1.8 * cells, [], tilt=tilt).vectors
    centres = np.indices(cells).reshape(3, -1).T / cells @ vectors
    position, velocity = np.zeros((count, ROWS, 3)), rng.normal(size=(count, ROWS, 3)) * 0.4
    position[:, 1:5] = centres[:, None] + samples.turned_at_random(
        rng, np.tile(TETRAHEDRON - 0.125, (count, 1, 1))
    )

    def copies(terms):
        return (ROWS * np.arange(count)[:, None, None] + terms).reshape(-1, np.shape(terms)[1])

    pairs, side = np.argwhere(np.triu(np.ones((ROWS, ROWS)), 1)), length(TETRAHEDRON[1])
    bonds = [[1, 2], [1, 3], [1, 4], [2, 3], [2, 4], [3, 4]]
    topology = {
        style: (copies(atoms), rows, np.tile(np.arange(len(rows)), count))
        for style, (atoms, rows) in RULES.items()
    }
    topology["exclusion"] = (copies(pairs), None)
    topology["bond_harmonic"] = (copies(bonds[constrained:]), [[2000, side]])
    if constrained:
        topology["constraint"] = (copies(bonds[:1]), [[side]])
    return System(
        vectors,
        position.reshape(-1, 3),
        velocity=velocity.reshape(-1, 3),
        mass=np.tile([0, 4, 2, 3, 3, 0, 0, 0, 0], count),
        charge=np.tile([0.6, 0.4, -0.3, 0, 0.2, -0.5, 0.9, -0.7, -0.6], count),
        lj={"epsilon": [[0.1]], "sigma": [[0.8]], "cutoff": 2.4, "modifier": "switch", "switch_distance": 2},
        coulomb=PME,
        topology=topology,
        settings={"dt": 0.002} | settings,
    )


def assert_sites_follow(system, result):
    """In unwrapped positions, so that a site must also have its parent's image."""
    for position, image, velocity, force in zip(
        *map(result.frames, ("position", "image", "velocity", "force")), strict=True
    ):
        unwrapped = position + image @ system.vectors
        assert abs(placed(system.but(position=unwrapped)).position - unwrapped).max() < 1e-10
        assert not velocity[system.mass == 0].any() and not force[system.mass == 0].any()


@pytest.mark.parametrize("tilt", [(0, 0, 0), (1.2, -0.9, 1.5)])
def test_forces_and_energies(slabmd, backend, tilt):
    system = molecules(tilt=tilt)
    result, reference = slabmd.run(system, steps=0, frames=1), SiteReference(system)
    assert_sites_follow(system, result)
    reference.check_forces(result.frames("force")[0])
    reference.check_energies(result.initial)
    assert result.initial["temperature"] * (3 * 144 - 3) == pytest.approx(2 * result.initial["kinetic"])


def nested():
    """Site 8 is built on site 7, that on 6 and 0, and 6 on 5."""
    system = molecules()
    for style, row, column, parent in (
        ("site_local", 1, 2, 7),
        ("site_local", 0, 2, 6),
        ("site_local", 0, 4, 0),
        ("site_out_of_plane", 0, 1, 5),
    ):
        system.topology[style][0][row :: len(RULES[style][0]), column] = ROWS * np.arange(36) + parent
    system.topology["site_out_of_plane"][0][:, 2] += 2
    return system


@pytest.mark.parametrize("ranks", [1, 2])
def test_sites_built_on_sites(slabmd, backend, ranks):
    system = nested()
    result, reference = slabmd.run(system, steps=20, frames=20, ranks=ranks), SiteReference(system)
    assert_sites_follow(system, result)
    reference.check_forces(result.frames("force")[0])
    reference.check_energies(result.initial)


def test_each_part_of_the_pressure_is_the_slope_of_the_energy(slabmd, backend):
    system = molecules().but(velocity=None, charge=None, coulomb=None)

    def energy(part, strain):
        matrix = np.eye(3)
        matrix[part] += strain
        strained = system.but(edges=system.vectors @ matrix, position=system.position @ matrix)
        return sum(SiteReference(strained).energy.values())

    parts = [(0, 0), (1, 1), (2, 2), (1, 0), (2, 0), (2, 1)]
    slopes = np.array([energy(part, -1e-6) - energy(part, 1e-6) for part in parts]) / 2e-6
    found = np.array(slabmd.run(system, steps=0).initial["pressure_tensor"]) * system.edges.prod()
    assert found == pytest.approx(slopes, abs=1e-3 * abs(slopes).max())


def test_energy_and_momentum_are_conserved(slabmd, backend):
    system = molecules()
    result = slabmd.run(system, steps=300, frames=100, energy_every=20)
    assert np.ptp(result.series("conserved")) < 0.02 * np.ptp(result.series("kinetic"))
    assert np.ptp(system.mass @ result.frames("velocity"), axis=0).max() < 0.05
    assert_sites_follow(system, result)


@pytest.mark.parametrize(("thermostat", "constrained"), [("langevin", False), ("bussi", True)])
def test_same_bits_on_any_grid_and_across_a_restart(slabmd, backend, tmp_path, thermostat, constrained):
    system = molecules(constrained, thermostat=thermostat, temperature=2.0, remove_drift=1).but(velocity=None)
    whole = slabmd.run(system, steps=120, frames=40)
    assert_sites_follow(system, whole)
    assert whole.frames("image").any()
    freedom = 3 * 144 - 36 * constrained - 3
    assert kinetic_energy(system, whole.frames("velocity")[0]) == pytest.approx(freedom, rel=1e-5)

    slabmd.run(system, steps=50, checkpoint="half.h5", ranks=4, grid="2x2x1", check_halo=True, skin=0.05)
    assert items(tmp_path / "half.h5")["/slabmd@version"] == 3
    rest = slabmd.run("half.h5", steps=70, skin=0)
    assert (rest.checksum, rest.final) == (whole.checksum, whole.final)


def test_sites_follow_a_barostat_and_a_minimiser(slabmd, backend, tmp_path):
    system = molecules(constrained=True, thermostat="bussi", temperature=0.5)
    slabmd.run(system, steps=120, barostat="anisotropic", pressure=0.1, checkpoint="scaled.h5")
    result = slabmd(
        "minimize", "scaled.h5", "-o", "relaxed.h5", "--steps", 20, "--backend", backend, status=4
    )
    assert "not converged: after 20 steps" in result.stderr
    position = [unwrapped(tmp_path / name) for name in ("scaled.h5", "relaxed.h5")]
    edges = items(tmp_path / "scaled.h5")["/particles/all/box/edges"]
    assert (edges != system.edges).all() and abs(position[1] - position[0]).max() > 1e-4
    for found in position:
        assert abs(placed(system.but(edges=edges, position=found)).position - found).max() < 1e-10


def test_a_site_may_lie_on_its_parent(slabmd, backend):
    atoms = System(6, [[1, 1, 1], [2, 1.5, 1]], charge=[0.5, -0.5], coulomb=PME)
    split = atoms.but(
        position=[*atoms.position, [0, 0, 0]],
        mass=[1, 1, 0],
        charge=[0.2, -0.5, 0.3],
        species=[0, 0, 1],
        lj={"epsilon": np.diag([1.0, 0]), "sigma": np.ones((2, 2)), "cutoff": 2.5},
        topology={"site_average": ([[2, 0, 0, 0, 0]], [[0, 0, 0]]), "exclusion": ([[0, 2]], None)},
    )
    found, expected = (slabmd.run(system, steps=0, frames=1) for system in (split, atoms))
    assert found.initial["potential"] == pytest.approx(expected.initial["potential"], rel=1e-5)
    assert found.frames("force")[0, :2] == pytest.approx(expected.frames("force")[0], abs=1e-3)


def test_a_site_that_outruns_its_parents_renews_the_lists(slabmd, backend):
    """A site at the end of a long lever sweeps past an atom, while its parents hardly move."""
    lever = {"site_average": ([[2, 0, 1, 0, 0]], [[40, 0, 0]]), "constraint": ([[0, 1]], [[0.1]])}
    system = System(
        20,
        [[10, 10, 10], [10.1, 10, 10], [0, 0, 0], [10, 15.3, 10]],
        velocity=[[0, -0.05, 0], [0, 0.05, 0], [0, 0, 0], [0, 0, 0]],
        mass=[1e5, 1e5, 0, 100],
        topology=lever | {"exclusion": ([[0, 1]], None)},
    )
    thick, none = (slabmd.run(system, steps=400, skin=skin) for skin in (1, 0))
    assert thick.checksum == none.checksum and thick.final["lj"] < 0


def test_rows_in_any_order_on_several_ranks(slabmd):
    system = molecules(constrained=True)
    order = np.random.default_rng(1).permutation(len(system))
    row = np.argsort(order)
    shuffled = system.but(
        **{name: getattr(system, name)[order] for name in ("position", "velocity", "mass", "charge")},
        topology={style: (row[atoms], *rest) for style, (atoms, *rest) in system.topology.items()},
    )
    found, expected = slabmd.run(shuffled, steps=5, frames=5, ranks=3), slabmd.run(system, steps=5, frames=5)
    assert abs(found.frames("position") - expected.frames("position")[:, order]).max() < 1e-6


def test_replicate_goes_by_the_parents(slabmd):
    system = molecules()
    system = system.but(position=system.position % system.edges)
    cell, tiled = slabmd.run(system, steps=0), slabmd.run(system, steps=0, replicate="2x1x3", ranks=2)
    for name in ("lj", "coulomb", "kinetic"):
        assert tiled.initial[name] == pytest.approx(6 * cell.initial[name], rel=1e-4)


def test_replicate_follows_a_line_of_sites_to_its_atom(slabmd):
    system = nested()
    system = system.but(position=system.position % system.edges)
    cell, tiled = slabmd.run(system, steps=0), slabmd.run(system, steps=0, replicate="2x1x3")
    assert tiled.initial["potential"] == pytest.approx(6 * cell.initial["potential"], rel=1e-4)


def chain(count):
    """Atoms in a line, with a site between each two."""
    atoms = np.arange(count - 1)[:, None] + [count, 0, 1, 0, 0]
    position = np.outer(np.arange(2 * count - 1), [1.1, 0, 0])
    mass = np.arange(2 * count - 1) < count
    return System(80, position, mass=mass, topology={"site_average": (atoms, [[0.5, 0, 0]])})


def with_terms(**topology):
    return chain(3).but(topology=chain(3).topology | topology)


REFUSED = {
    "mass, row 3: found 0, which marks a virtual site": chain(3).but(topology={}),
    "atom 4 is a virtual site, and must have a mass of 0": chain(3).but(mass=[1, 1, 1, 0, 1]),
    "atom 3 is a virtual site, and is placed more": with_terms(
        site_out_of_plane=([[3, 0, 1, 2]], [[0, 0, 1]])
    ),
    "atom 4 is a virtual site, and cannot be constrained": with_terms(constraint=([[0, 4]], [[1]])),
    "virtual site 3 is built on sites that form a circle": with_terms(
        site_average=([[3, 0, 4, 0, 0], [4, 3, 2, 3, 3]], [[0.5, 0, 0]])
    ),
    "atom 3 appears twice": with_terms(site_average=([[3, 0, 3, 0, 0]], [[0.5, 0, 0]])),
    "virtual site 4 coincide, lie in a line": with_terms(
        site_average=([[3, 0, 1, 0, 0]], [[0.5, 0, 0]]),
        site_local=([[4, 0, 1, 2, 0]], [[0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1]]),
    ),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusal_names_the_site(slabmd, message):
    assert message in slabmd.run(REFUSED[message], steps=1, status=2).stderr


def test_long_chains_are_refused_alike_on_any_ranks(slabmd):
    slabmd.run(chain(32), steps=0, ranks=3)
    for ranks in (1, 3):
        assert "chain atom 0 to 64 others" in slabmd.run(chain(33), steps=0, ranks=ranks, status=2).stderr
