"""Walls, constant forces, fields and pulling, against formulas that the tests differentiate themselves."""

import numpy as np
import pytest

from support import System, samples
from support.protocols import fluid, groups, item, moves, with_items
from support.reference import nearest_image


def gas(count=60, edges=(7.0, 8.0, 9.0), **changes):
    """Atoms at rest that do not feel each other, and keep a distance of 0.7 from the faces."""
    rng = np.random.default_rng(2)
    position = rng.uniform(0.7, np.subtract(edges, 0.7), (count, 3))
    return System(edges, position, mass=rng.uniform(1, 4, count), lj=samples.IDEAL, **changes)


def check(slabmd, system, energy_of, **options):
    """Compares the energy and the forces of step 0, and returns the result."""
    result = slabmd.run(system, steps=0, frames=1, **options)
    force = np.empty_like(system.position)
    for index in np.ndindex(force.shape):
        nudge = np.zeros(force.shape)
        nudge[index] = 1e-6
        force[index] = (energy_of(system.position - nudge) - energy_of(system.position + nudge)) / 2e-6
    assert abs(force).max() > 0.05
    assert result.initial["restraint"] == pytest.approx(energy_of(system.position), rel=1e-7)
    assert np.allclose(result.frames("force")[0], force, rtol=1e-6, atol=2e-4)
    return result


def steele(r):
    return 3 * np.pi * (0.4 / r**10 - 1 / r**4 - np.sqrt(2) / (3 * (r + 0.61 / np.sqrt(2)) ** 3))


SIZED = {"epsilon": 1.5, "sigma": 0.9}
WALLS = {
    "lj93": (SIZED, lambda r: 1.5 * (2 / 15 * (0.9 / r) ** 9 - (0.9 / r) ** 3)),
    "lj104": (SIZED, lambda r: 3 * np.pi * (0.4 * (0.9 / r) ** 10 - (0.9 / r) ** 4)),
    "lj126": (SIZED, lambda r: 6 * ((0.9 / r) ** 12 - (0.9 / r) ** 6)),
    "lj1043": (SIZED, lambda r: steele(r / 0.9)),
    "morse": (SIZED | {"alpha": 2.0}, lambda r: 1.5 * (np.exp(-4 * (r - 0.9)) - 2 * np.exp(-2 * (r - 0.9)))),
    "harmonic": ({"epsilon": 1.5}, lambda r: 1.5 * (r - 2.5) ** 2),
}


@pytest.mark.parametrize("style", WALLS)
def test_walls(slabmd, backend, style):
    numbers, potential = WALLS[style]
    wall = numbers | {"style": style, "cutoff": 2.5}
    system = with_items(
        gas(),
        groups(some=range(0, 60, 2)),
        item("/boundary/y", follows=0),
        item("/walls/a", face="y_low", **wall),
        item("/walls/b", face="y_high", position=8.1, group="some", adds_pressure=0, **wall),
    )

    def shifted(r):
        return np.where(r < 2.5, potential(r) - potential(2.5), 0).sum()

    result = check(slabmd, system, lambda x: shifted(x[:, 1]) + shifted(8.1 - x[::2, 1]))
    y = system.position[:, 1]
    virial = (shifted(y * (1 - 1e-6)) - shifted(y * (1 + 1e-6))) / 2e-6
    assert result.initial["pressure_tensor"] == pytest.approx([0, virial / (7 * 8 * 9), 0, 0, 0, 0], rel=1e-6)


def test_a_wall_may_differ_by_type_and_be_linear_at_its_foot(slabmd, backend):
    lj = {"epsilon": np.zeros((2, 2)), "sigma": np.ones((2, 2)), "cutoff": 1.0}
    system = gas(species=np.arange(60) % 2).but(lj=lj)
    coefficients = np.array([[2.0, 1.0], [0.5, 0.0]])
    wall = item(
        "/walls/a", face="x_low", style="lj93", coefficients=coefficients, position=1, linear_below=0.9
    )
    a, b = coefficients[system.species].T

    def energy(x):
        r = np.maximum(x[:, 0] - 1, 0.9)
        return (a / r**9 - b / r**3 + (3 * b / r**4 - 9 * a / r**10) * (x[:, 0] - 1 - r)).sum()

    assert system.position[:, 0].min() < 1
    check(slabmd, with_items(system, item("/boundary/x", follows=0), wall), energy)


def test_reflecting_walls_fold_free_flight(slabmd, backend):
    system = samples.heated(gas(), 40.0)
    walls = [item(f"/walls/{face}", face=face, style="reflect") for face in ("x_low", "x_high")]
    result, moved = moves(slabmd, with_items(system, item("/boundary/x", follows=0), *walls), steps=500)
    straight = system.position[:, 0] + 2.5 * system.velocity[:, 0]
    assert np.allclose(system.position[:, 0] + moved[:, 0], 7 - abs(straight % 14 - 7), atol=1e-5)
    assert result.final["kinetic"] == result.initial["kinetic"]


def test_a_reflected_molecule_keeps_its_shape_and_energy(slabmd, backend):
    system = samples.clusters(lj=samples.IDEAL)
    walls = [item(f"/walls/{face}", face=face, style="reflect") for face in ("z_low", "z_high")]
    result, moved = moves(slabmd, with_items(system, item("/boundary/z", follows=0), *walls), steps=1000)
    assert abs((system.position + moved)[:, 2] - 4.75).max() < 4.75 + 0.45
    assert result.final["kinetic"] == pytest.approx(result.initial["kinetic"], rel=1e-3)


def test_constant_forces_count_the_unwrapped_position(slabmd, backend):
    system = gas(
        charge=np.linspace(-1, 2, 60), coulomb={"method": "none"}, tilt=(1, 2, -1), origin=[1, 0, -3]
    )
    system.position += np.random.default_rng(1).integers(-3, 4, (60, 3)) @ system.vectors
    system = with_items(
        system,
        groups(some=range(20)),
        item("/constant_forces/a", group="some", force=[1.0, 0, 2.0], acceleration=[0, -0.5, 0]),
        item("/constant_forces/b", electric_field=[0.3, 0, -1.0]),
    )
    force = np.outer(system.charge, [0.3, 0, -1.0])
    force[:20] += np.array([1.0, 0, 2.0]) + np.outer(system.mass[:20], [0, -0.5, 0])
    assert check(slabmd, system, lambda x: -(force * x).sum()).initial["pressure"] == 0


def test_a_force_below_the_quantum_is_not_rounded_away(slabmd):
    system = with_items(gas().but(mass=1.0), item("/constant_forces/weak", force=[2e-5, 0, 0]))
    velocity = slabmd.run(system, steps=1000, frames=1000).frames("velocity")[-1]
    assert velocity[:, 0] == pytest.approx(np.full(60, 1e-4), rel=0.02)


def two_clouds():
    """Two groups that the faces of a tilted box cut apart, and what makes them whole again."""
    system = gas(30, tilt=(2.0, -1.0, 1.5))
    rng = np.random.default_rng(5)
    whole = np.repeat([[0.1, 0.2, 0.3], [-1.5, 1.0, 2.0]], 15, axis=0) + rng.uniform(-0.8, 0.8, (30, 3))
    wrapped = (whole @ np.linalg.inv(system.vectors)) % 1 @ system.vectors
    return with_items(system.but(position=wrapped), groups(a=range(15), b=range(15, 30))), whole - wrapped


DIRECTION = np.array([1, 0, 2]) / np.sqrt(5)
PULLS = {
    "distance": ({"k": 30, "target": 1.0}, np.linalg.norm, lambda r: 15 * (r - 1) ** 2),
    "some axes": ({"k": 30, "axes": "xz"}, lambda d: np.hypot(d[0], d[2]), lambda r: 15 * r**2),
    "direction": (
        {"k": 30, "direction": [2, 0, 4], "target": -1},
        DIRECTION.dot,
        lambda r: 15 * (r + 1) ** 2,
    ),
    "constant": ({"force": 7.0, "direction": [1, 0, 2]}, DIRECTION.dot, lambda r: -7 * r),
    "slack": ({"k": 30, "target": 1, "side": "below", "force": 4}, np.linalg.norm, lambda r: -4 * r),
    "taut": ({"k": 30, "target": 1, "side": "above"}, np.linalg.norm, lambda r: 15 * (r - 1) ** 2),
}


@pytest.mark.parametrize("name", PULLS)
def test_pulling_between_centres(slabmd, backend, name):
    numbers, coordinate_of, potential = PULLS[name]
    system, mending = two_clouds()

    def separation(x):
        a, b = (np.average((x + mending)[rows], 0, system.mass[rows]) for rows in (slice(15), slice(15, 30)))
        return b - a

    pulled = with_items(system, item("/pulls/p", group="b", reference="a", **numbers))
    result = check(slabmd, pulled, lambda x: potential(coordinate_of(separation(x))))
    d = separation(system.position)
    r = coordinate_of(d)
    assert result.initial["coordinate_p"] == pytest.approx(r)
    assert result.initial["force_p"] == pytest.approx((potential(r - 1e-6) - potential(r + 1e-6)) / 2e-6)
    virial = d * result.frames("force")[0, 15:].sum(0)
    assert result.initial["pressure_tensor"][:3] == pytest.approx(virial / (7 * 8 * 9), rel=1e-3, abs=1e-5)


@pytest.mark.parametrize("images", ["nearest", "unwrapped"])
def test_a_tether_to_a_point(slabmd, images):
    system, mending = two_clouds()
    point = np.array([6.0, 7.5, 1.0])

    def energy(x):
        if images == "unwrapped":
            return 10 * np.square(np.average(x[:15], 0, system.mass[:15]) - point).sum()
        centre = np.average((x + mending)[:15], 0, system.mass[:15])
        return 10 * np.square(nearest_image(centre - point, system.box)).sum()

    check(slabmd, with_items(system, item("/pulls/p", group="a", offset=point, k=20, images=images)), energy)


def test_a_steered_group_follows_its_target_across_the_box(slabmd, backend):
    pull = item("/pulls/p", group="few", direction=[0, 1, 0], relative=1, rate=4.0, k=500)
    system = with_items(fluid(density=0.5), groups(few=[3]), pull)
    result = slabmd.run(system, steps=600, energy_every=20)
    assert result.initial["restraint"] == pytest.approx(0, abs=1e-12)
    gone = result.series("coordinate_p") - result.initial["coordinate_p"]
    assert np.allclose(gone, 4 * result.series("time"), atol=0.5) and gone[-1] > system.edges[1]
    gain = result.final["total"] - result.initial["total"]
    assert gain > 30 and np.ptp(result.series("conserved")) < 0.02 * gain
