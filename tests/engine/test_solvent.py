"""The CPU's lists of whole waters, against the plain list and against the same atoms listed singly."""

import numpy as np
import pytest

from support import samples

ABRUPT = {"method": "cutoff", "cutoff": 0.6}  # so that a pair which is missed at the cutoff stands out
QUANTUM = 2.0**-9


def three_sites():
    """A few waters have other charges, and so are no part of the solvent."""
    system = samples.water(ABRUPT, (5, 5, 6))
    system.charge.reshape(-1, 3)[5::9] *= 0.9
    return system


def lj_on_hydrogens():
    sigma, epsilon = np.array([0.315, 0.04]), np.array([0.636, 0.192])
    lj = {
        "epsilon": np.sqrt(np.outer(epsilon, epsilon)),
        "sigma": np.add.outer(sigma, sigma) / 2,
        "cutoff": 0.7,
    }
    return three_sites().but(lj=lj | {"modifier": "gromacs_force_switch", "switch_distance": 0.5})


def shorter_coulomb():
    system = three_sites()
    return system.but(coulomb=ABRUPT | {"cutoff": 0.5}, lj=system.lj | {"cutoff": 0.75})


def narrow_tilted_box():
    """Its faces are 1.24 apart, so atoms may interact through another image than their waters' centres."""
    system = samples.water(ABRUPT, (4, 4, 4))
    tilted = system.but(tilt=(0.32, 0, 0))
    assert 1.2 < 1 / np.linalg.norm(np.linalg.inv(tilted.vectors), axis=0).max() < 1.25
    return tilted


def four_sites():
    """The sites follow all the atoms, and take the oxygens' charges."""
    system = samples.water(ABRUPT, (5, 5, 6))
    atoms = np.arange(len(system)).reshape(-1, 3)
    sites = len(system) + np.arange(len(atoms))
    to_sites = np.column_stack([atoms.ravel(), sites.repeat(3)])
    topology = system.topology | {
        "site_average": (np.column_stack([sites, atoms, atoms[:, 0]]), [[0.13, 0.13, 0]]),
        "exclusion": (np.concatenate([system.topology["exclusion"][0], to_sites]), None),
    }
    zeros = np.zeros((len(sites), 3))
    return system.but(
        position=np.concatenate([system.position, zeros]),
        velocity=np.concatenate([system.velocity, zeros]),
        mass=np.append(system.mass, zeros[:, 0]),
        charge=np.append(np.maximum(system.charge, 0), system.charge[::3]),
        species=np.append(system.species, np.ones(len(sites), int)),
        topology=topology,
    )


SYSTEMS = [three_sites, lj_on_hydrogens, shorter_coulomb, narrow_tilted_box, four_sites]


@pytest.mark.parametrize("make", SYSTEMS)
def test_no_pair_is_missed(slabmd, make):
    system = make()
    moved = slabmd.run(system, steps=60, frames=60, skin=0.15, checkpoint="moved.h5")
    plain = slabmd.run("moved.h5", steps=0, frames=1, isa="plain")
    assert moved.frames("force")[-1] == pytest.approx(plain.frames("force")[0], abs=10 * QUANTUM)
    assert moved.final["potential"] == pytest.approx(plain.final["potential"], abs=0.02)
    assert moved.final["pressure_tensor"] == pytest.approx(plain.final["pressure_tensor"], abs=0.2)
    assert slabmd.run(system, steps=60, skin=0, ranks=4, grid="1x2x2").final == moved.final


@pytest.mark.parametrize("make", SYSTEMS)
def test_what_counts_as_solvent_changes_no_bit(slabmd, make):
    """Without their third constraints the waters are no triangles."""
    system = make()
    pairs, lengths, rows = system.topology["constraint"]
    arms = np.arange(len(pairs)) % 3 < 2
    flexible = system.but(topology=system.topology | {"constraint": (pairs[arms], lengths, rows[arms])})
    whole, singly = (slabmd.run(each, steps=0, frames=1) for each in (system, flexible))
    assert np.array_equal(whole.frames("force"), singly.frames("force"))
    assert whole.initial["potential"] == singly.initial["potential"]


def test_avx2_and_avx512_give_the_same_bits(slabmd):
    system = lj_on_hydrogens().but(coulomb=samples.WATER_PME)
    options = {"steps": 30, "thermostat": "langevin", "temperature": 300, "barostat": "isotropic"}
    wide = slabmd.run(system, isa="avx512", status=None, **options)
    if wide.status == 2 and "avx512" in wide.stderr:
        pytest.skip("this processor has no avx512")
    narrow = slabmd.run(system, isa="avx2", **options)
    assert (wide.checksum, wide.final) == (narrow.checksum, narrow.final)
