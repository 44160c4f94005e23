"""The choice of an Ewald scheme: its force error in liquids, against a converged sum, and what is stored."""

import functools

import numpy as np
import pytest

from support import System, samples
from support.reference import Reference

PME = {"method": "pme", "cutoff": 0.6}


def water():
    return samples.water(PME)


def molten_salt():
    """Sodium chloride, with Smith and Dang's ions."""
    sites = np.indices((6, 6, 6)).reshape(3, -1).T
    species, sigma, epsilon = sites.sum(1) % 2, np.array([0.235, 0.44]), np.array([0.544, 0.418])
    lj = {
        "epsilon": np.sqrt(np.outer(epsilon, epsilon)),
        "sigma": np.add.outer(sigma, sigma) / 2,
        "cutoff": 0.9,
    }
    ions = {"mass": 23.0 + 12.5 * species, "charge": 1.0 - 2 * species, "species": species, "lj": lj}
    return System(
        1.92, 0.32 * sites, "molecular", coulomb=PME | {"cutoff": 0.9}, settings={"dt": 0.004}, **ions
    )


def brine():
    """Every sixteenth water has the charges of an ion."""
    system = water()
    charge = system.charge.reshape(-1, 3).copy()
    charge[::32], charge[16::32] = [1, 0, 0], [-1, 0, 0]
    return system.but(charge=charge.ravel())


LIQUIDS = {}


def liquid(slabmd, make):
    """The system once its lattice has melted, and its exact forces."""
    if make not in LIQUIDS:
        heat = {"thermostat": "langevin", "friction": 20, "temperature": 1500 if make is molten_salt else 300}
        melted = make().but(position=slabmd.run(make(), steps=500, frames=500, **heat).frames("position")[-1])
        LIQUIDS[make] = melted.but(velocity=None), Reference(melted).force
    return LIQUIDS[make]


def force_error(slabmd, system, exact, **options):
    force = slabmd.run(system, steps=0, frames=1, **options).frames("force")[0]
    return np.linalg.norm(force - exact) / np.linalg.norm(exact)


@pytest.mark.parametrize("make", [water, brine, molten_salt])
def test_the_error_is_within_the_tolerance_and_not_far_below(slabmd, backend, make):
    """Rounding to the force quantum errs by 2e-5, whatever the scheme."""
    error_at = functools.partial(force_error, slabmd, *liquid(slabmd, make))
    for tolerance in 3e-3, 1e-3, 5e-4, 2e-4, 1e-4, 1e-5:
        error = error_at(ewald_tolerance=tolerance)
        print(f"{tolerance:g}: {error:.2g}")
        assert tolerance / 6 < error < np.hypot(tolerance, 2e-5)


def test_pairs_may_end_before_lennard_jones_does(slabmd, backend):
    system, exact = liquid(slabmd, water)
    assert force_error(slabmd, system.but(state={"pme_cutoff": 0.45}), exact, ranks=2) < 5e-4


def test_only_a_large_liquid_with_few_lennard_jones_atoms_gets_shorter_pairs(slabmd):
    small = slabmd.generate("water", 1)
    assert slabmd.run(small, steps=0).report["pme"]["cutoff"] == 0.9
    assert slabmd.run(small, steps=0, replicate="2x2x2").report["pme"]["cutoff"] == pytest.approx(0.729)


def test_a_checkpoint_keeps_its_scheme_in_another_box(slabmd):
    """The stored alpha and grid would ask for less in a box that has grown."""
    system = samples.water(PME | {"alpha": 6.0, "grid": [32, 32, 48], "order": 5})
    swelling = {
        "barostat": "isotropic",
        "pressure": -20_000,
        "barostat_time": 0.2,
        "thermostat": "bussi",
        "temperature": 300,
    }
    first = slabmd.run(system, steps=0).report["pme"]
    whole = slabmd.run(system, steps=120, **swelling)
    slabmd.run(system, steps=100, checkpoint="state.h5", **swelling)
    continued = slabmd.run("state.h5", steps=20)
    assert (continued.checksum, continued.report["pme"]) == (whole.checksum, whole.report["pme"])
    assert whole.report["pme"]["order"] == first["order"] and whole.report["pme"]["grid"] != first["grid"]
