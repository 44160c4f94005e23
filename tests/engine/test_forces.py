"""Every energy term, its forces and its pressure, against the reference in support/reference.py."""

import numpy as np
import pytest

from support import System, samples
from support.reference import BONDED, Reference, length, nearest_image, torsion

PME = {"method": "pme", "cutoff": 3.0, "alpha": 1.1, "grid": [24, 25, 32], "order": 4}
FINE_WATER_PME = samples.WATER_PME | {"grid": [32, 30, 48], "order": 6}
COULOMB = {
    "none": {"method": "none"},
    "cutoff": {"method": "cutoff", "cutoff": 2.8, "constant": 3.0},
    "reaction_field": {"method": "reaction_field", "cutoff": 2.1, "dielectric": 5.0},
    "gromacs_field": {"method": "reaction_field", "cutoff": 2.1, "dielectric": 5.0, "excluded_pairs": 1},
    "pme": PME,
}


def check(slabmd, system, **options):
    result = slabmd.run(system, steps=0, frames=1, **options)
    reference = Reference(system)
    reference.check_forces(result.frames("force")[0])
    reference.check_energies(result.initial)
    return result


def with_styles(styles):
    """Random coils with these styles, each with three rows of parameters."""
    rng = np.random.default_rng(5)
    system, chains = samples.coils(rng)

    def columns(*ranges):
        return np.transpose([rng.uniform(*span, 3) for span in ranges])

    spring, bend, wave = (
        ((20, 80), (0.8, 1.3)),
        ((10, 40), (1.5, 2.2)),
        [[2, 1, 0.7], [-1, 3, np.pi], [3, 6, 0]],
    )
    atoms_and_parameters = {
        "bond_harmonic": (2, columns(*spring)),
        "bond_fene": (2, columns((20, 40), (1.4, 1.6), (0.5, 1.5), (0.9, 1.0))),
        "urey_bradley": (2, columns(*spring)),
        "angle_harmonic": (3, columns(*bend)),
        "angle_cosine": (3, columns((1, 5))),
        "angle_cosine_squared": (3, columns(*bend)),
        "dihedral_periodic": (4, wave),
        "dihedral_opls": (4, columns(*[(-3, 3)] * 4)),
        "dihedral_rb": (4, columns(*[(-3, 3)] * 6)),
        "improper_harmonic": (4, [[5, 0], [3, 3.0], [4, -2.0]]),
        "improper_unsigned": (4, columns((2, 6), (0.3, 3))),
        "improper_periodic": (4, wave),
        "dihedral_restraint": (4, [[5, 0, 0.5], [3, 3.0, 0], [4, -2.0, 1.5]]),
        "cmap": (5, rng.uniform(-1, 1, (3, 64))),
        "angle_restricted": (3, columns(*bend)),
        "dihedral_restricted": (4, columns((1, 3), (-2.5, 2.5))),
        "dihedral_bending": (4, columns(*[(-3, 3)] * 6)),
        "bond_gromos": (2, [[20, 0.8], [35, 0.7], [10, 1.4]]),
    }
    for style in styles:
        count, parameters = atoms_and_parameters[style]
        atoms = samples.runs(chains, count)
        if style == "dihedral_restricted":  # which has no bound where the four atoms lie in a plane
            links = nearest_image(np.diff(system.position[atoms], axis=1), system.box)
            atoms = atoms[abs(np.sin(torsion(links))) > 0.3]
        system.topology[style] = (atoms, parameters, rng.integers(3, size=len(atoms)))
    return system


@pytest.mark.parametrize("style", BONDED)
def test_bonded_style(slabmd, backend, style):
    result = check(slabmd, with_styles([style]))
    assert result.initial[BONDED[style][0]] != 0


def test_all_bonded_styles_across_slabs(slabmd, backend):
    check(slabmd, with_styles(BONDED), ranks=3, check_halo=True)


def test_straight_angles_have_no_force(slabmd, backend):
    topology = {"angle_harmonic": ([[0, 1, 2]], [[50.0, np.pi]]), "angle_cosine": ([[0, 1, 2]], [[2.0]])}
    system = System(8, [[1, 1, 1], [1, 1, 2], [1, 1, 3]], lj=samples.IDEAL, topology=topology)
    result = slabmd.run(system, steps=0, frames=1)
    assert result.frames("force") == pytest.approx(0, abs=1e-4)
    assert result.initial["angle"] == pytest.approx(0, abs=1e-6)


SMOOTH = {"cutoff": 2.5, "switch_distance": 1.6}
LENNARD_JONES = {
    "plain": {},
    "tail": {"tail": 1},
    "shift": {"modifier": "shift"},
    "switch": SMOOTH | {"modifier": "switch", "tail": 1},
    "charmm": SMOOTH | {"modifier": "charmm", "tail": 1},
    "gromacs_force_switch": SMOOTH | {"modifier": "gromacs_force_switch", "tail": 1},
    "charmm_force_switch": SMOOTH | {"modifier": "charmm_force_switch", "tail": 1},
}


@pytest.mark.parametrize("variant", LENNARD_JONES)
def test_lennard_jones_mixture(slabmd, backend, variant):
    check(slabmd, samples.salt(None).but(charge=None, lj=samples.MIXTURE | LENNARD_JONES[variant]))


@pytest.mark.parametrize("variant", LENNARD_JONES)
def test_lennard_jones_of_one_type(slabmd, variant):
    check(slabmd, samples.fluid(lj={"c12": [[3.0]], "c6": [[3.5]], "cutoff": 2.5} | LENNARD_JONES[variant]))


def test_a_tail_of_the_energy_alone_outlasts_a_checkpoint(slabmd):
    system = samples.fluid()
    none, both = (slabmd.run(system.but(lj=system.lj | {"tail": n}), steps=0).initial for n in (0, 1))
    slabmd.run(system.but(lj=system.lj | {"tail": 1, "tail_pressure": 0}), steps=0, checkpoint="state.h5")
    continued = slabmd.run("state.h5", steps=0).initial
    assert continued["lj"] == both["lj"] < none["lj"]
    assert continued["pressure"] == none["pressure"] > both["pressure"]


def test_many_types(slabmd, backend):
    rng, system = np.random.default_rng(2), samples.fluid()
    epsilon, sigma = rng.uniform(0.2, 1.5, 70), rng.uniform(0.7, 1.05, 70)
    lj = {
        "epsilon": np.sqrt(np.outer(epsilon, epsilon)),
        "sigma": np.add.outer(sigma, sigma) / 2,
        "cutoff": 2.5,
    }
    check(slabmd, system.but(lj=lj, species=rng.integers(70, size=len(system))))


def with_special_pairs(system):
    """Exclusions, pairs and scaled pairs, within the cutoffs and beyond, some of them listed twice."""
    rng = np.random.default_rng(3)
    pairs = np.transpose(np.triu_indices(len(system), 1))
    vectors = samples.nearest_image(np.diff(system.position[pairs], axis=1)[:, 0], system.edges)
    chosen = rng.permuted(rng.permutation(pairs[length(vectors) < 3.02])[:400], axis=1)
    topology = {
        "exclusion": (np.concatenate([chosen[:350], chosen[:20, ::-1]]), None),
        "pair": (np.concatenate([chosen[:100], chosen[:5]]), [[2.0, 3.0, -0.7]]),
        "scaled_pair": (chosen[200:], [[0.5, 0.8333], [0.0, 1.0], [1.0, 0.0]], np.arange(200) % 3),
    }
    return system.but(topology=topology)


@pytest.mark.parametrize("method", ["cutoff", "reaction_field", "gromacs_field", "pme"])
def test_coulomb_with_special_pairs(slabmd, backend, method):
    system = samples.salt(COULOMB[method]).but(lj=samples.MIXTURE | LENNARD_JONES["shift"])
    check(slabmd, with_special_pairs(system), ranks=2)


@pytest.mark.parametrize("variant", ["gromacs_force_switch", "charmm_force_switch"])
def test_force_switch_with_special_pairs(slabmd, backend, variant):
    check(slabmd, with_special_pairs(samples.salt(PME).but(lj=samples.MIXTURE | LENNARD_JONES[variant])))


@pytest.mark.parametrize("variant", ["plain", "switch", "charmm"])
@pytest.mark.parametrize("method", ["cutoff", "reaction_field", "pme"])
def test_coulomb_with_each_modifier(slabmd, method, variant):
    check(
        slabmd,
        with_special_pairs(samples.salt(COULOMB[method]).but(lj=samples.MIXTURE | LENNARD_JONES[variant])),
    )


def test_charges_as_labels(slabmd):
    assert check(slabmd, samples.salt(COULOMB["none"])).initial["coulomb"] == 0


@pytest.mark.parametrize("order", [4, 5, 6])
def test_pme_order_with_net_charge(slabmd, backend, order):
    check(slabmd, samples.salt(PME | {"order": order}, net_charge=7.0))


@pytest.mark.parametrize("coulomb", [samples.REACTION_FIELD, FINE_WATER_PME], ids=["reaction_field", "pme"])
def test_water_in_molecular_units(slabmd, backend, coulomb):
    system = samples.water(coulomb)
    del system.topology["constraint"]
    check(slabmd, system)


def test_madelung_energy_of_rock_salt(slabmd, backend):
    sites = np.indices((6, 6, 6)).reshape(3, -1).T
    coulomb = {"method": "pme", "cutoff": 2.9, "tolerance": 1e-6}
    system = System(6, sites, charge=(-1.0) ** sites.sum(1), lj=samples.IDEAL, coulomb=coulomb)
    energies = slabmd.run(system, steps=0).initial
    print(energies["coulomb"] / 108)
    assert energies["coulomb"] == pytest.approx(-1.747564595 * 108, rel=2e-5)
    # An energy that goes as 1/r is its own virial.
    assert energies["pressure"] == pytest.approx(-1.747564595 * 108 / (3 * 216), rel=1e-4)


def test_strained_start(slabmd, backend):
    """Forces of 10^5 and 10^7 exceed a 32-bit accumulator, and must still be right."""
    system = samples.fluid(density=0.3, temperature=0.0)
    system.position[1] = system.position[0] + [0.3, 0.3, 0.33]
    system.position[3] = system.position[2] + [0.0, 0.1, -0.37]
    one = check(slabmd, system)
    assert abs(one.frames("force")).max() > 1e7
    assert np.array_equal(check(slabmd, system, ranks=3).frames("force"), one.frames("force"))


@pytest.mark.parametrize("isa", ["plain", "portable", "avx2", "avx512"])
def test_instruction_set(slabmd, isa):
    probe = slabmd.run(samples.fluid(), steps=0, isa=isa, status=None)
    if probe.status == 2 and isa.startswith("avx"):
        assert isa in probe.stderr
        pytest.skip(f"this processor has no {isa}")
    assert probe.report["isa"] == isa
    check(slabmd, samples.fluid(), isa=isa)
    for method in ("reaction_field", "pme"):
        system = with_special_pairs(
            samples.salt(COULOMB[method]).but(lj=samples.MIXTURE | LENNARD_JONES["switch"])
        )
        check(slabmd, system, isa=isa)
    options = {"steps": 100, "isa": isa}
    assert slabmd.run(system, **options).checksum == slabmd.run(system, ranks=2, **options).checksum


def test_reference_waves_are_the_slope_of_their_energy():
    """The one force that the reference does not get by differences."""
    system = samples.salt({"method": "pme", "cutoff": 3.0, "alpha": 1.1}, net_charge=7.0)
    nudge = 1e-5 * np.random.default_rng(1).normal(size=(len(system), 3))
    ahead, behind = (Reference(system.but(position=system.position + side * nudge)) for side in (1, -1))
    work = 2 * (Reference(system).wave_force * nudge).sum()
    assert behind.wave_energy - ahead.wave_energy == pytest.approx(work, rel=1e-6)
