"""The integrator, the thermostats and the constraints, against mechanics and statistical mechanics."""

import numpy as np
import pytest

from support import System, samples
from support.reference import (
    BOLTZMANN,
    PRESSURE_UNIT,
    Reference,
    dot,
    kinetic_energy,
    length,
    nearest_image,
    terms_of,
)


def mean_and_error(series, blocks=25):
    """From the means of blocks, each far longer than the series remembers."""
    means = [block.mean() for block in np.array_split(series, blocks)]
    mean, error = np.mean(means), np.std(means, ddof=1) / np.sqrt(blocks)
    print(f"{mean:.5g} +- {error:.2g}")
    return mean, error


def test_steps_are_velocity_verlet(slabmd, backend):
    system, dt, steps = samples.melt(), 0.004, 5
    system.mass = np.random.default_rng(1).uniform(1, 3, len(system))
    result = slabmd.run(system, steps=steps, frames=steps, ranks=2)
    reference = Reference(system)
    for _ in range(steps):
        half = system.velocity + dt / 2 * reference.force / system.mass[:, None]
        reference = Reference(system := system.but(position=system.position + dt * half))
        system.velocity = half + dt / 2 * reference.force / system.mass[:, None]
    # What the permitted error of the forces can do in this time, and the rounding of a float32.
    velocity_error = reference.force_error.max() * steps * dt + 1e-6
    assert abs(result.frames("velocity")[-1] - system.velocity).max() < velocity_error
    moved = nearest_image(result.frames("position")[-1] - system.position, system.edges)
    assert abs(moved).max() < velocity_error * steps * dt + 1e-6


@pytest.mark.parametrize("name", ["fluid", "constrained"])
def test_energy_error_falls_as_dt_squared(slabmd, backend, name):
    """The clusters collide gently, and need longer steps for the error to stand clear of rounding."""
    system, dt = (samples.fluid(), 0.004) if name == "fluid" else (samples.clusters(), 0.016)
    system.lj = system.lj | {"modifier": "switch", "switch_distance": 1.5}
    errors = []
    for halvings in range(3):
        result = slabmd.run(system, dt=dt / 2**halvings, steps=64 << halvings, energy_every=2 << halvings)
        errors.append(result.series("total").std())
    # The next order adds a part of about (omega dt)^2, which is some per cent for the hardest collisions.
    ratios = np.divide(errors[:-1], errors[1:])
    print(ratios)
    assert ratios == pytest.approx(4, rel=0.1)


def test_momentum_is_conserved(slabmd, backend):
    system = samples.melt()
    force, velocity = map(slabmd.run(system, steps=300, frames=300).frames, ("force", "velocity"))
    assert abs(force.sum(1, dtype=float)).max() < 1e-7 * abs(force).sum()
    # Each of 600 kicks may round each velocity as a float32 does.
    assert abs(velocity[-1].sum(0, dtype=float)).max() < 5 * 6e-8 * np.sqrt(600 * len(system))


@pytest.mark.slow
def test_nist_state_point(slabmd, backend):
    """NIST's Monte Carlo values: 500 atoms, T = 0.85, density 0.776, cut at 3 with tail corrections."""
    edge = (500 / 0.776) ** (1 / 3)
    lj = {"epsilon": [[1.0]], "sigma": [[1.0]], "cutoff": 3.0, "tail": 1}
    system = samples.heated(System(edge, samples.lattice((8, 8, 8), edge / 8)[:500], lj=lj), 0.85)
    slabmd.run(system, thermostat="langevin", steps=2000, checkpoint="melted.h5")
    result = slabmd.run("melted.h5", steps=15000, energy_every=25)
    for series, value, its_error, sharpness in (
        (result.series("potential") / 500, -5.5121, 0.0005, 0.005),
        (result.series("pressure"), 0.0068, 0.0018, 0.025),
    ):
        mean, error = mean_and_error(series)
        assert error < sharpness
        assert abs(mean - value) < 4 * np.hypot(error, its_error)


def degrees_of_freedom(system, thermostat):
    constraints = len(system.topology["constraint"][0]) if "constraint" in system.topology else 0
    return 3 * len(system) - constraints - (0 if thermostat == "langevin" else 3)


@pytest.mark.slow
@pytest.mark.parametrize("thermostat", ["langevin", "bussi"])
@pytest.mark.parametrize("constrained", [False, True], ids=["free", "constrained"])
def test_kinetic_energy_is_canonical(slabmd, backend, thermostat, constrained):
    """In units of kT, its mean and its variance are both half the degrees of freedom.

    The systems are so small that three degrees of freedom more or less would show.
    """
    system = samples.clusters((2, 2, 2)) if constrained else samples.fluid((3, 3, 3), density=0.2)
    options = {"friction": 10} if thermostat == "langevin" else {"coupling_time": 0.04}
    options |= {"thermostat": thermostat, "temperature": 2.0, "dt": 0.002, "write": "velocity"}
    result = slabmd.run(system, steps=80000, frames=40, **options)
    kinetic = kinetic_energy(system, result.frames("velocity")[50:]) / 2.0
    half = degrees_of_freedom(system, thermostat) / 2
    print(half)
    mean, error = mean_and_error(kinetic)
    assert abs(mean - half) < 4 * error < 1.5
    variance, error = mean_and_error((kinetic - mean) ** 2)
    assert abs(variance - half) < 4 * error < 0.25 * half


@pytest.mark.slow
def test_langevin_is_exact_for_stiff_springs(slabmd, backend):
    """At omega dt = 1, GJF keeps the right temperature and spread; the full-step velocity reads cold."""
    sites = samples.lattice((5, 5, 4), 2.0)
    pairs = np.arange(200).reshape(2, -1).T
    topology = {"bond_harmonic": (pairs, [[5000.0, 0.0]])}
    system = System([10, 10, 8], np.concatenate([sites, sites + 0.01]), lj=samples.IDEAL, topology=topology)
    options = {"thermostat": "langevin", "temperature": 1.0, "friction": 50, "dt": 0.01}
    result = slabmd.run(system, steps=4200, energy_every=20, **options)
    # Half of the degrees of freedom vibrate, and those read 1 - (omega dt)^2 / 4.
    for name, value in (("temperature", 1.0), ("bond", 150.0), ("kinetic", 150 * (1 + 0.75))):
        mean, error = mean_and_error(result.series(name)[11:])
        assert abs(mean - value) < 4 * error < 0.04 * value


def test_friction_is_per_type(slabmd, backend):
    lj = {"epsilon": np.zeros((3, 3)), "sigma": np.ones((3, 3)), "cutoff": 1.0}
    friction, species = np.array([0.0, 1.0, 6.0]), np.arange(200) % 3
    system = samples.fluid(lj=lj, species=species, friction=friction)
    result = slabmd.run(system, thermostat="langevin", temperature=0, dt=0.005, steps=100, frames=100)
    damping = ((1 - friction * 0.0025) / (1 + friction * 0.0025)) ** 100
    assert result.frames("velocity")[-1] == pytest.approx(system.velocity * damping[species, None], rel=2e-5)


def test_bussi_relaxes_in_its_coupling_time(slabmd):
    system = samples.fluid((16, 16, 16), temperature=4.0, lj=samples.IDEAL)
    result = slabmd.run(system, thermostat="bussi", temperature=1.0, coupling_time=0.5, dt=0.005, steps=100)
    expected = 1 + (result.initial["temperature"] - 1) / np.e
    assert result.final["temperature"] == pytest.approx(expected, rel=4 * np.sqrt(2 / (3 * len(system))))


@pytest.mark.parametrize("thermostat", ["none", "langevin", "bussi"])
def test_degrees_of_freedom(slabmd, thermostat):
    for system in (samples.fluid(), samples.clusters(), samples.water(samples.REACTION_FIELD)):
        energies = slabmd.run(system, steps=0, thermostat=thermostat).initial
        per_degree = BOLTZMANN[system.units] * energies["temperature"] / 2
        assert energies["kinetic"] / per_degree == pytest.approx(
            degrees_of_freedom(system, thermostat), abs=0.01
        )


@pytest.mark.parametrize("thermostat", ["none", "langevin"])
def test_constraints_hold(slabmd, backend, thermostat):
    system = samples.clusters()
    result = slabmd.run(system, steps=400, frames=100, ranks=2, thermostat=thermostat)
    pairs, (lengths,) = terms_of(system, "constraint")
    links = nearest_image(np.diff(result.frames("position")[:, pairs], axis=2)[:, :, 0], system.edges)
    parting = np.diff(result.frames("velocity")[:, pairs], axis=2)[:, :, 0]
    # A float32 coordinate in this box is good to 5e-7, on a length of 0.4.
    assert abs(length(links) / lengths - 1).max() < 1e-5
    assert abs(dot(links, parting) / lengths).max() < 1e-5 * length(parting).max()


def test_constraint_virial(slabmd, backend):
    """For rigid molecules, the pressure of the atoms equals that of the centres of mass at every instant."""
    system = samples.water(samples.REACTION_FIELD)
    result = slabmd.run(system, steps=30, frames=30)
    position, velocity, force = (
        result.frames(name)[-1].astype(float) for name in ("position", "velocity", "force")
    )
    loose = system.but(
        position=position, velocity=velocity, topology={"exclusion": system.topology["exclusion"]}
    )
    from_constraints = result.final["pressure"] - slabmd.run(loose, steps=0).initial["pressure"]

    share = system.mass[:3, None] / system.mass[:3].sum()
    molecules = position.reshape(-1, 3, 3)
    arms = nearest_image(molecules - molecules[:, :1], system.edges)
    arms -= (share * arms).sum(1, keepdims=True)
    moving = system.mass[:3].sum() * np.square((share * velocity.reshape(-1, 3, 3)).sum(1)).sum() / 2
    kicked = (
        np.square(system.settings["dt"] / 2 * force.reshape(-1, 3, 3).sum(1)).sum()
        / system.mass[:3].sum()
        / 2
    )
    parts = np.append(-arms.reshape(-1, 3) * force, 2 * (moving + kicked - kinetic_energy(system, velocity)))
    parts *= PRESSURE_UNIT["molecular"] / (3 * system.edges.prod())
    assert from_constraints == pytest.approx(parts.sum(), abs=1e-5 * abs(parts).sum())


@pytest.mark.slow
def test_water_with_pme_conserves_energy(slabmd, backend):
    system = samples.water(samples.WATER_PME | {"alpha": 5.2, "grid": [20, 20, 30], "order": 5})
    system.lj |= {"modifier": "switch", "switch_distance": 0.5}
    result = slabmd.run(system, steps=1000, energy_every=20)
    # The usual measure of a sound integrator: the total wanders by under 1% of what the kinetic energy does.
    assert result.series("conserved").std() < 0.01 * result.series("kinetic").std()


def stiff_dimers():
    """Their bonds swing by a radian a step, so that full-step velocities lack a quarter of their energy."""
    rng = np.random.default_rng(1)
    position = np.repeat(samples.lattice((5, 5, 5), 2.0), 2, axis=0) + np.tile(
        [[0, 0, 0], [0.5, 0, 0]], (125, 1)
    )
    pairs = np.arange(250).reshape(-1, 2)
    topology = {"bond_harmonic": (pairs, [[20_000.0, 0.5]]), "exclusion": (pairs, [])}
    system = System(10.0, position, lj=samples.WCA, topology=topology, settings={"dt": 0.005})
    return system.but(velocity=rng.normal(size=(250, 3)))


def test_bussi_holds_the_true_temperature_at_long_steps(slabmd, backend):
    """Langevin's thermostat first brings the bonds, which trade little energy, to equilibrium."""
    slabmd.run(stiff_dimers(), thermostat="langevin", temperature=1, steps=2000, checkpoint="warm.h5")
    result = slabmd.run("warm.h5", thermostat="bussi", coupling_time=0.25, steps=6000, energy_every=10)
    assert result.series("temperature").mean() == pytest.approx(1, abs=0.015)
    half_step_energy = (
        result.series("kinetic") + result.series("bond") / 4
    )  # the kicks' is (w dt)^2 / 4 of it
    assert half_step_energy.mean() == pytest.approx((3 * 250 - 3) / 2, rel=0.015)


@pytest.mark.parametrize("start", ["at rest", "along x"])
def test_bussi_thermalises_a_symmetric_start(slabmd, backend, start):
    """Scaling alone would keep a perfect lattice at rest, or its motion along one axis."""
    system = System(6.6, samples.lattice((6, 6, 6), 1.1), velocity=np.zeros((216, 3)))
    system.velocity[:, 0] = (start == "along x") * np.cos(2 * np.pi * system.position[:, 0] / 6.6)
    result = slabmd.run(system, thermostat="bussi", temperature=1, steps=3000, frames=100)
    assert np.square(result.frames("velocity")[15:]).mean((0, 1)) == pytest.approx([1, 1, 1], rel=0.1)
