"""Boxes with open faces, PME for a slab, and boxes that are strained at a set rate."""

import math

import numpy as np
import pytest

from support import System, samples
from support.files import items
from support.protocols import fluid, flying_apart, item, moves, strained, with_items
from support.reference import Reference

OPEN = item("/boundary/z", follows=0)


@pytest.mark.parametrize("follows", [0, 1])
def test_nothing_acts_through_an_open_face(slabmd, backend, follows):
    system = samples.fluid((5, 5, 3), origin=[0, 0, -0.2])
    result = slabmd.run(with_items(system, item("/boundary/z", follows=follows)), steps=0, frames=1)
    reference = Reference(system.but(edges=system.edges * [1, 1, 4]))
    reference.check_forces(result.frames("force")[0])
    height = np.ptp(system.position[:, 2]) if follows else system.edges[2]
    assert result.initial["volume"] == pytest.approx(system.edges[:2].prod() * height)
    assert result.initial["pressure"] * result.initial["volume"] == pytest.approx(
        reference.pressure * reference.volume, rel=1e-5
    )


def test_an_atom_that_leaves_a_fixed_face_ends_the_run(slabmd, backend):
    system = System([5, 5, 5], [[1, 1, 1], [3, 3, 4]], velocity=[[0, 0, 0], [0, 0, 4]], lj=samples.WCA)
    stderr = slabmd.run(with_items(system, OPEN), steps=200, status=3).stderr
    assert "step 100: atom 1 has left the box" in stderr


def test_faces_follow_atoms_as_far_as_they_go(slabmd, backend):
    system = flying_apart()
    result, moved = moves(slabmd, system, steps=1000, ranks=2)
    assert np.allclose(moved[-2:], 4 * system.velocity[-2:], atol=1e-4)
    assert result.final["volume"] == pytest.approx(np.ptp(system.position + moved, axis=0).prod())
    assert result.final["conserved"] == pytest.approx(result.initial["conserved"], rel=1e-3)
    assert items(slabmd.folder / "moved.h5")["/particles/all/box/edges"][2] > 100


def sum_over_plane(system, terms=7):
    """The energy of charges that are periodic along x and y alone, by Parry's sum."""
    erfc = np.vectorize(math.erfc)
    (lx, ly, _), q, alpha = system.edges, system.charge, 1.0
    d = system.position[:, None] - system.position
    z, products, area = d[..., 2], np.outer(q, q), lx * ly
    energy = -alpha / np.sqrt(np.pi) * (q @ q)
    level = z * (1 - erfc(alpha * z)) + np.exp(-((alpha * z) ** 2)) / (alpha * np.sqrt(np.pi))
    energy -= np.pi / area * (products * level).sum()
    for a, b in np.indices((2 * terms + 1,) * 2).reshape(2, -1).T - terms:
        if max(abs(a), abs(b)) <= 2:
            r = np.linalg.norm(d + np.array([a * lx, b * ly, 0]), axis=2)
            energy += 0.5 * (products * erfc(alpha * r) / np.where(r > 0, r, np.inf)).sum()
        if a or b:
            wave = 2 * np.pi * np.array([a / lx, b / ly])
            k = np.linalg.norm(wave)
            shape = sum(np.exp(k * s) * erfc(k / (2 * alpha) + alpha * s) for s in (z, -z))
            energy += np.pi / (2 * area * k) * (products * np.cos(d[..., :2] @ wave) * shape).sum()
    return energy


def film(net_charge=0.0):
    rng = np.random.default_rng(4)
    position = samples.scattered(rng, (5.0, 5.5, 4.0), 14) * [1, 1, 0.98]
    charge = np.where(position[:, 2] > 2, 1.0, -1.0) * rng.uniform(0.5, 1, 14)
    charge += (net_charge - charge.sum()) / 14
    coulomb = {"method": "pme", "cutoff": 2.4, "tolerance": 1e-6}
    return System([5.0, 5.5, 4.0], position, charge=charge, lj=samples.IDEAL, coulomb=coulomb)


@pytest.mark.parametrize("net_charge", [0, 2])
def test_pme_gives_the_sum_over_a_plane(slabmd, backend, net_charge):
    system = film(net_charge)
    result = slabmd.run(with_items(system, OPEN, {"/boundary@slab": 4.0}), steps=0, frames=1)
    way = np.random.default_rng(1).normal(size=(14, 3))

    def slope(change):
        return (sum_over_plane(change(1e-5)) - sum_over_plane(change(-1e-5))) / 2e-5

    pulled = slope(lambda s: system.but(position=system.position + s * way))
    assert -(result.frames("force")[0] * way).sum() == pytest.approx(pulled, abs=2e-3)
    if not net_charge:  # or else the energy has no zero
        assert result.initial["coulomb"] == pytest.approx(sum_over_plane(system), abs=2e-4)
        for axis in (0, 2):
            unit = np.eye(3)[axis]
            work = slope(
                lambda s, u=unit: system.but(
                    position=system.position * (1 + s * u), edges=system.edges * (1 + s * u)
                )
            )
            assert result.initial["pressure_tensor"][axis] * 110 == pytest.approx(-work, abs=2e-3)


def test_a_charged_slab_does_not_feel_the_room_beside_it(slabmd):
    low, high = (slabmd.run(with_items(film(2), OPEN, {"/boundary@slab": n}), steps=0) for n in (4.0, 6.0))
    assert low.initial["coulomb"] == pytest.approx(high.initial["coulomb"], abs=2e-4)


def test_a_barostat_leaves_an_open_axis_alone(slabmd):
    walls = [item(f"/walls/{face}", face=face, style="reflect") for face in ("z_low", "z_high")]
    system = with_items(fluid(), OPEN, *walls, thermostat="bussi", barostat="semiisotropic", pressure=3.0)
    result = slabmd.run(system, steps=1500, barostat_time=0.3, energy_every=20, checkpoint="end.h5")
    assert result.series("pressure_tensor")[25:, :2].mean() == pytest.approx(3.0, rel=0.1)
    assert items(slabmd.folder / "end.h5")["/boundary/z@faces"].tolist() == [0, system.edges[2]]


def crystal():
    """Face-centred cubic and at rest, so that all work goes into its potential energy."""
    half = np.indices((8, 8, 8)).reshape(3, -1).T
    lj = {"epsilon": [[1.0]], "sigma": [[1.0]], "cutoff": 2.4, "modifier": "shift"}
    return System([6.24] * 3, (half[half.sum(1) % 2 == 0] + 0.5) * 0.78, lj=lj)


@pytest.mark.parametrize(
    ("numbers", "length"),
    [
        ({"rate": 0.02}, 6.24 * (1 + 0.02 * 0.615)),
        ({"true_rate": -0.02}, 6.24 * np.exp(-0.02 * 0.615)),
        ({"speed": 0.1}, 6.24 + 0.1 * 0.615),
        ({"length": 6.3}, 6.3),
    ],
)
def test_edges_come_to_their_ends_exactly(slabmd, backend, numbers, length):
    system = with_items(
        crystal(), item("/deform/y", duration=0.615, **numbers), item("/deform/z", keeps_volume=1)
    )
    for steps in (123, 150):
        result = slabmd.run(system, steps=steps, energy_every=7)
        assert result.report["box"]["edges"] == pytest.approx([6.24, length, 6.24**2 / length], rel=1e-12)
    assert result.final["strain_y"] == pytest.approx(length / 6.24 - 1)
    assert result.final["stress_y"] == -result.final["pressure_tensor"][1]
    assert np.ptp(result.series("conserved")) < 0.01 * np.ptp(result.series("total"))


def test_the_barostat_holds_the_axes_that_are_not_strained(slabmd, backend):
    system = with_items(strained(), {"/deform/x@duration": None})
    result = slabmd.run(system, steps=2000, energy_every=20)
    assert result.final["strain_x"] == pytest.approx(0.02 * 6, abs=5e-4)
    assert result.series("pressure_tensor")[25:, 1:3].mean() == pytest.approx(5.0, rel=0.06)
    assert np.ptp(result.series("conserved")) < 0.05 * np.ptp(result.series("total"))


def test_rigid_water_under_pme_keeps_its_energy_while_strained(slabmd, backend):
    system = with_items(samples.water(samples.WATER_PME, (4, 4, 4)), item("/deform/x", rate=0.5))
    result = slabmd.run(system, steps=400, dt=0.0005, energy_every=40)
    assert np.ptp(result.series("conserved")[1:]) < 0.02 * np.ptp(result.series("total"))


def test_the_option_strains_x_and_may_be_repeated_on_a_checkpoint(slabmd):
    whole = slabmd.run(with_items(fluid(), item("/deform/x", rate=0.01)), steps=100)
    slabmd.run(fluid(), steps=45, strain_rate=0.01, checkpoint="half.h5")
    assert slabmd.run("half.h5", steps=55, strain_rate=0.01).checksum == whole.checksum
    assert "strain_x" not in slabmd.run("half.h5", steps=5, strain_rate=0).final


def test_a_box_that_is_squeezed_too_far_ends_the_run(slabmd):
    stderr = slabmd.run(fluid(lj=samples.IDEAL), steps=1000, strain_rate=-0.5, status=3).stderr
    assert "the strain has shrunk the box" in stderr


def test_stages_may_differ_in_their_boundary_and_their_items(slabmd):
    system = System([5, 5, 5], [[1, 1, 1], [3, 3, 4]], velocity=[[1, 0, 0], [0, 0, 4]], lj=samples.IDEAL)
    stages = [
        item("/stages/1", name="periodic"),
        item("/stages/2/boundary/z", follows=0) | item("/stages/2/walls/lid", face="z_high", style="reflect"),
        item("/stages/3/boundary/z", follows=1) | item("/stages/3/holds/still", axes="x"),
    ]
    result, moved = moves(slabmd, with_items(system, *stages, steps=200))
    # The second atom comes round to z = 3, is reflected back to 3, and leaves below.
    assert np.allclose(moved, [[2, 0, 0], [0, 0, -5]], atol=1e-5)
    assert result.report["stages"][2]["energy"]["initial"]["volume"] == pytest.approx(50, rel=1e-3)


def test_fields_are_not_averaged_in_a_box_that_may_double(slabmd):
    options = {"steps": 10, "fields": "fields.h5md", "fields_every": 10}
    assert "faces follow" in slabmd.run(flying_apart(), fields_average=2, status=2, **options).stderr
    assert not (slabmd.folder / "fields.h5md").exists()
    assert slabmd.run(flying_apart(), **options).report["verdict"] == "pass"
