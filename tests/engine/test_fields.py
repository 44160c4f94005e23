"""What --fields writes, against counting and electrostatics."""

import h5py
import numpy as np
import pytest

from support import System, samples


def fields_of(slabmd, system, steps=0, **options):
    """The last frame of each field."""
    slabmd.run(system, steps=steps, fields="fields.h5", fields_every=max(steps, 1), overwrite=True, **options)
    with h5py.File(slabmd.folder / "fields.h5") as file:
        return {name: item[-1] for name, item in file.items() if getattr(item, "ndim", 0) >= 4}


@pytest.mark.parametrize("charged", [False, True], ids=["neutral", "charged"])
def test_densities_integrate_to_the_counts(slabmd, backend, charged):
    system = samples.salt({"method": "reaction_field", "cutoff": 2.5}, net_charge=3.0)
    fields = fields_of(slabmd, system if charged else system.but(charge=None, coulomb=None), 30, ranks=3)
    volume = system.edges.prod()
    assert fields["density"].min() >= 0
    assert fields["density"].mean((1, 2, 3), float) * volume == pytest.approx(
        np.bincount(system.species), rel=1e-5
    )
    assert ("potential" in fields) == charged
    if charged:
        total = fields["charge_density"].mean(dtype=float) * volume
        assert total == pytest.approx(3.0, abs=1e-5 * abs(system.charge).sum())


def test_a_droplet_that_crowds_onto_a_few_grid_points(slabmd, backend):
    """Some 2,000 atoms, all of like charge, share one point of the coarse grid that so large a box gets."""
    sites = samples.lattice((20, 20, 20), 1.2) - 12
    coulomb = {"method": "reaction_field", "cutoff": 1.5}
    system = System([6000] * 3, sites, charge=np.full(len(sites), 0.01), lj=samples.WCA, coulomb=coulomb)
    fields = fields_of(slabmd, system, 1, ranks=2)
    per_point = system.edges.prod() / fields["potential"].size
    assert fields["density"].min() >= 0 and fields["density"].max() * per_point > 2000
    assert fields["density"].sum(dtype=float) * per_point == pytest.approx(8000, rel=1e-4)
    assert fields["charge_density"].sum(dtype=float) * per_point == pytest.approx(80, rel=1e-4)
    assert fields["potential"].argmax() == fields["density"].argmax()


def test_density_is_centred_on_its_atom(slabmd, backend):
    system = System([9, 10, 12], [[3.3, -2.6, 7.1]], origin=[-1, -8, 2])
    density = fields_of(slabmd, system, ranks=2)["density"][0].T
    points = np.indices(density.shape).reshape(3, -1).T * system.edges / density.shape + system.origin
    assert np.average(points, 0, density.ravel()) == pytest.approx(system.position[0], abs=1e-4)


@pytest.mark.parametrize("ranks", [1, 3])
def test_field_of_two_charged_sheets(slabmd, backend, ranks):
    """The field jumps by 4 pi k sigma at each sheet, and in a periodic box it averages to zero."""
    k, sigma, low, high, height = 2.0, 0.25, 5.0, 15.0, 30.0
    sheet = samples.lattice((6, 6, 1), 1.0) * [1, 1, 0]
    system = System(
        [6, 6, height],
        np.concatenate([sheet + np.array([0, 0, z]) for z in (low, high)]),
        charge=np.repeat([sigma, -sigma], 36),
        lj=samples.IDEAL,
        coulomb={
            "method": "pme",
            "cutoff": 3.0,
            "constant": k,
            "alpha": 1.1,
            "grid": [18, 18, 90],
            "order": 5,
        },
    )
    fields = fields_of(slabmd, system, ranks=ranks)
    z = np.arange(90) * height / 90
    clear = np.minimum(abs(z - low), abs(z - high)) > 3.2  # of the smoothing
    jump = 4 * np.pi * k * sigma
    electric = jump * (((z > low) & (z < high)) - (high - low) / height)
    potential = -jump * (np.clip(z, low, high) - (high - low) * z / height)

    assert abs(fields["electric_field_z"] - electric[:, None, None])[clear].max() < 1e-3 * jump
    for sideways in ("electric_field_x", "electric_field_y"):
        assert abs(fields[sideways][clear]).max() < 1e-3 * jump
    assert np.ptp((fields["potential"] - potential[:, None, None])[clear]) < 1e-3 * jump


def all_fields(slabmd, name):
    with h5py.File(slabmd.folder / name) as file:
        return {name: item[...] for name, item in file.items() if getattr(item, "ndim", 0) >= 3}


def test_the_mean_potential_is_that_of_the_mean_charge(slabmd, backend):
    system = samples.salt({"method": "pme", "cutoff": 2.5})
    slabmd.run(system, steps=40, fields="each.h5", fields_every=10)
    slabmd.run(system, steps=40, fields="mean.h5", fields_average=10)
    slabmd.run(system, steps=40, fields="cut.h5", fields_average=10, ranks=4, grid="2x1x2")
    each, mean, cut = (all_fields(slabmd, name) for name in ("each.h5", "mean.h5", "cut.h5"))
    assert len(each) == 6
    for name, frames in each.items():
        assert abs(mean[name][0] - frames[1:].mean(0)).max() < 1e-5 * abs(frames).max(), name
        assert np.array_equal(cut[name], mean[name]), name


def test_a_mean_under_a_barostat_has_the_mean_box(slabmd, backend):
    options = {"thermostat": "bussi", "temperature": 2, "barostat": "isotropic", "barostat_time": 0.25}
    result = slabmd.run(
        samples.fluid(), steps=300, energy_every=10, fields="f.h5", fields_average=10, ranks=2, **options
    )
    fields, edges = all_fields(slabmd, "f.h5"), np.cbrt(result.series("volume"))
    assert edges[-1] > 1.05 * edges[0]
    assert np.cbrt(np.linalg.det(fields["box"][0])) == pytest.approx(edges[1:].mean(), rel=1e-9)
    assert fields["density"].mean(dtype=float) * np.linalg.det(fields["box"][0]) == pytest.approx(
        len(samples.fluid()), rel=1e-5
    )
