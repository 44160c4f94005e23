"""Stochastic cell rescaling: its ensemble, its work, what follows the box, and its limits."""

import h5py
import numpy as np
import pytest

import test_sites
from support import System, samples
from support.reference import nearest_image

KINDS = ["isotropic", "semiisotropic", "anisotropic"]
SHIFTED = {"epsilon": [[1.0]], "sigma": [[1.0]], "cutoff": 2.5, "modifier": "shift"}


def boxes(result):
    with h5py.File(result.trajectory) as file:
        return file["particles/trajectory/box/edges/value"][...]


def tilted(system, tilt):
    """Only for systems without constraints."""
    sheared = system.but(tilt=tilt)
    return sheared.but(position=system.position / system.edges @ sheared.vectors)


def water(**settings):
    """With molecules across every face."""
    system = samples.water(samples.WATER_PME, (5, 5, 5))
    system.lj |= {"tail": 1}
    system.settings |= {"barostat": "anisotropic", "barostat_time": 0.1, "thermostat": "langevin"} | settings
    return system.but(position=system.position + 0.16)


# ---- The ensemble ----


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "options", "free"),
    [
        ("isotropic", {"thermostat": "bussi", "coupling_time": 0.02}, 7),
        ("semiisotropic", {"thermostat": "langevin", "remove_drift": "on"}, 7),
        ("anisotropic", {"thermostat": "langevin"}, 8),
    ],
)
def test_eight_ideal_atoms(slabmd, kind, options, free):
    """The volume follows V^N exp(-PV/kT). The runs are short because nothing holds the box's shape."""
    gas = System(2, samples.lattice((2, 2, 2), 1), lj=samples.IDEAL | {"cutoff": 1e-3})
    options = options | {"temperature": 1, "barostat": kind, "compressibility": 1, "barostat_time": 0.125}
    runs = [slabmd.run(gas, steps=1000, energy_every=20, seed=seed, **options) for seed in range(16)]
    volume = np.concatenate([run.series("volume")[3:] for run in runs])
    assert volume.mean() == pytest.approx(free + 1, abs=0.5)
    assert volume.var() == pytest.approx(free + 1, rel=0.3)


@pytest.mark.parametrize("guess", [7e-7, 4.5e-5, 1])
def test_a_metal_settles_whatever_compressibility_is_given(slabmd, guess):
    """Copper's bulk modulus is 1.4e6 bar, so its volume spreads by 0.3% at 300 K."""
    options = {"barostat": "anisotropic", "barostat_time": 0.25, "dt": 0.002, "compressibility": guess}
    options |= {"thermostat": "langevin", "temperature": 300, "steps": 5000, "energy_every": 10}
    result = slabmd.run(slabmd.generate("copper", 256), **options)
    volume = result.series("volume")[100:]
    assert result.series("pressure")[100:].mean() == pytest.approx(1, abs=1500)
    assert volume.std() / volume.mean() == pytest.approx(0.0031, rel=0.25)


def test_a_gas_reaches_its_pressure_within_a_few_time_constants(slabmd):
    gas = slabmd.generate("lj", 500, "--density", 0.1, "--temperature", 2)
    options = {"barostat": "isotropic", "thermostat": "bussi", "pressure": 0.05, "barostat_time": 1.25}
    result = slabmd.run(gas, steps=5000, energy_every=50, **options)
    assert result.series("pressure")[25:].mean() == pytest.approx(0.05, rel=0.08)


def liquid():
    """500 atoms, near their density at T = 1.2 and P = 1."""
    fluid = samples.fluid((10, 10, 5), 0.7, 1.2, lj=SHIFTED)
    fluid = fluid.but(edges=np.full(3, 8.94), position=fluid.position / fluid.edges * 8.94)
    return fluid.but(
        position=fluid.position + (fluid.position[:, :2] // 0.894).sum(1)[:, None] % 2 * [0, 0, 0.894]
    )


def lennard_jones(slabmd, steps, runs=1, **options):
    """Density, compressibility and energy, once the box has settled."""
    options |= {"steps": steps, "energy_every": 50, "barostat": "isotropic", "compressibility": 0.17}
    results = [slabmd.run(liquid(), seed=1 + n, **options) for n in range(runs)]
    settled = max(20, round(4 * options["barostat_time"] / 0.005 / 50))  # in rows
    volume, energy = (
        np.array([run.series(name)[settled:] for run in results]) for name in ("volume", "potential")
    )
    found = (500 / volume).mean(), volume.var() / (1.2 * volume.mean()), energy.mean() / 500
    print("density {:.4f}, compressibility {:.3f}, energy {:.3f}".format(*found))
    return found


@pytest.mark.parametrize("kind", KINDS)
def test_the_pressures_jitter_adds_nothing_to_the_noise(slabmd, kind):
    """Unless it is allowed for, it adds a sixth here, and as much to the variance of the volume."""
    options = {"barostat": kind, "thermostat": "bussi", "barostat_time": 0.125}
    result = slabmd.run(liquid(), steps=16_000, energy_every=1, **options)
    volume, pressure = (result.series(name)[500:] for name in ("volume", "pressure"))
    change, excess = np.diff(np.log(volume)), ((pressure - 1) * volume)[:-1]
    mobility = np.polyfit(excess, change, 1)[0]
    assert (change**2).mean() == pytest.approx(2 * mobility * 1.2, rel=0.07)


# LAMMPS's Nose-Hoover barostat gives 0.6798(3), 0.174(6) and -3.908(2).
@pytest.mark.slow
def test_lennard_jones_fluid(slabmd, backend):
    """One such run's compressibility scatters by 0.03."""
    density, compressibility, _ = lennard_jones(slabmd, 12_000, 4, thermostat="bussi", barostat_time=0.5)
    assert density == pytest.approx(0.6798, abs=0.007)
    assert compressibility == pytest.approx(0.174, rel=0.35)


@pytest.mark.stress
@pytest.mark.parametrize(
    ("interval", "thermostat", "runs"),
    [(1, "bussi", 1), (10, "langevin", 2), (100, "bussi", 30)],  # for errors under 0.007 in compressibility
)
def test_lennard_jones_fluid_in_full(slabmd, interval, thermostat, runs):
    found = lennard_jones(slabmd, 150_000, runs, thermostat=thermostat, barostat_time=25 * interval * 0.005)
    assert found[0] == pytest.approx(0.6798, abs=0.002)
    assert found[1] == pytest.approx(0.174, abs=0.03)
    assert found[2] == pytest.approx(-3.908, abs=0.013)


@pytest.mark.parametrize(
    ("make", "kind", "thermostat"),
    [
        (lambda: tilted(samples.fluid((6, 6, 6), lj=SHIFTED), (1, -1, 1)), "anisotropic", "none"),
        (lambda: tilted(samples.melt(), (0.3, 0.4, -0.3)), "semiisotropic", "bussi"),
        (lambda: samples.clusters((7, 7, 7)), "anisotropic", "none"),
        (lambda: samples.fluid((6, 6, 6), lj=SHIFTED | {"modifier": "none", "tail": 1}), "isotropic", "none"),
    ],
    ids=["tilted", "chains", "clusters", "tail"],
)
def test_conserved_counts_the_work(slabmd, backend, make, kind, thermostat):
    options = {"barostat": kind, "thermostat": thermostat, "pressure": 2, "compressibility": 0.03}
    result = slabmd.run(make(), dt=0.001, steps=600, energy_every=20, barostat_time=0.25, **options)
    assert np.ptp(result.series("conserved")) < 0.01 * np.ptp(result.series("total"))


@pytest.mark.parametrize("kind", KINDS)
def test_which_axes_move_together(slabmd, kind):
    system = tilted(samples.fluid((6, 6, 6)), (1, -1, 1))
    first, last = boxes(slabmd.run(system, steps=20, frames=20, barostat=kind, barostat_time=0.5))
    factors = np.diag(last) / np.diag(first)
    assert last == pytest.approx(first * factors, rel=1e-12)
    assert len({1.0, *factors.round(12)}) == 2 + KINDS.index(kind)


def test_an_axis_without_compressibility_keeps_its_length(slabmd):
    system = samples.fluid((6, 6, 6))
    system.settings |= {"barostat": "semiisotropic", "compressibility": [0, 0, 0.1]}
    first, last = boxes(slabmd.run(system, steps=2, frames=2))
    assert (first == last).all(1).tolist() == [True, True, False]
    assert "differs between axes" in slabmd.run(system, barostat="isotropic", status=2).stderr


def test_two_dimensions(slabmd):
    disks = slabmd.generate("disks", 400)
    options = {"barostat": "isotropic", "thermostat": "bussi", "temperature": 1, "barostat_time": 0.25}
    result = slabmd.run(disks, steps=10_000, energy_every=10, frames=10_000, pressure=3, **options)
    assert result.series("pressure")[50:].mean() == pytest.approx(3, abs=0.1)  # seeds scatter by 0.017
    assert not result.frames("position")[..., 2].any()


# ---- What follows the box ----


def test_rigid_water_across_the_faces(slabmd, backend):
    system = water(thermostat="bussi")
    result = slabmd.run(system, steps=20, frames=1, ranks=2, check_halo=True)
    pairs, lengths, rows = system.topology["constraint"]
    edges = np.diagonal(boxes(result), axis1=1, axis2=2)
    assert abs(edges / edges[0] - 1).max(0).min() > 1e-3  # each edge has moved, in some frame
    for position, velocity, edge in zip(
        result.frames("position"), result.frames("velocity"), edges, strict=True
    ):
        links = nearest_image(np.diff(position[pairs], axis=1)[:, 0], edge)
        assert np.linalg.norm(links, axis=1) == pytest.approx(lengths[rows, 0], rel=1e-8)
        assert abs((links * np.diff(velocity[pairs], axis=1)[:, 0]).sum(1)).max() < 1e-6

    system.state = {"pme_grid": [32, 32, 32]}
    here, there = (slabmd.run(system.but(position=system.position + by), steps=5).final for by in (0, 0.8))
    assert there["volume"] == pytest.approx(here["volume"], rel=1e-6)
    assert there["pressure_tensor"] == pytest.approx(here["pressure_tensor"], abs=0.5)


@pytest.mark.parametrize("pressure", [1, -15_000], ids=["steady", "growing"])
def test_same_bits_on_any_grid_and_across_restarts(slabmd, backend, pressure):
    """Steps 40 and 41 are before and after a coupling. The growing box needs a finer grid for PME."""
    tight_fit = {
        "coulomb": {"method": "pme", "cutoff": 0.6, "tolerance": 1e-3},
        "state": {"pme_grid": [11] * 3},
    }
    path = water(pressure=pressure).but(**tight_fit).write(slabmd.folder / "water.h5")
    files = {"trajectory_every": 20, "fields_every": 20, "ewald_tolerance": 1e-3}
    whole = slabmd.run(path, steps=60, trajectory="whole.h5md", fields="whole.h5", **files)
    assert slabmd.run(path, steps=60, ranks=4, grid="2x1x2", ewald_tolerance=1e-3).final == whole.final

    for steps in (40, 1, 19):
        files |= {"trajectory": "parts.h5md", "fields": "parts.h5", "checkpoint": "state.h5", "append": True}
        part = slabmd.run(path, steps=steps, **files)
        path = "state.h5"
    assert (part.checksum, part.final) == (whole.checksum, whole.final)
    assert np.array_equal(boxes(part), boxes(whole))
    assert np.linalg.det(boxes(whole)[-1]) == pytest.approx(whole.final["volume"])
    with h5py.File(slabmd.folder / "parts.h5") as fields:
        assert np.array_equal(fields["box"], boxes(whole))
        atoms = fields["density"][...].sum(1).mean((1, 2, 3)) * np.linalg.det(fields["box"])
        assert atoms == pytest.approx(375, rel=1e-4)

    first_grid = slabmd.run("water.h5", steps=0, ewald_tolerance=1e-3).report["pme"]["grid"]
    spacing = np.diag(boxes(whole)[-1]) / whole.report["pme"]["grid"]
    assert spacing.max() <= 1.03 * whole.report["pme"]["cutoff"] / 4.0  # the reach of this scheme
    assert pressure > 0 or whole.report["pme"]["grid"] != first_grid

    # At a fixed volume, the files still go on.
    assert len(boxes(slabmd.run(path, steps=20, barostat="none", **files))) == 5


def restrained():
    fluid = samples.fluid((6, 6, 6), lj=SHIFTED)
    points = {"atom": np.arange(40), "position": fluid.position[:40] + 0.1, "k": np.full((40, 3), 50.0)}
    return fluid.but(restraints=points)


@pytest.mark.parametrize("name", ["sites", "restraints", "copper"])
def test_other_forces_follow_the_box(slabmd, backend, name):
    """The work is right only if all of the virial is, and the bits only if nothing keeps an old box."""
    if name == "copper":
        path, options = slabmd.generate("copper", 256), {"dt": 0.001, "barostat_time": 0.05, "pressure": 1e5}
    else:
        system = test_sites.molecules(True, (0.3, 0, -0.3)) if name == "sites" else restrained()
        path = system.write(slabmd.folder / "system.h5")
        options = {"dt": 0.0005, "barostat_time": 0.05, "temperature": 1, "compressibility": 0.003}
    options |= {"barostat": "anisotropic", "energy_every": 10}
    whole = slabmd.run(path, steps=100, **options)
    assert np.ptp(whole.series("conserved")[1:]) < 0.02 * np.ptp(whole.series("total"))
    files = {"checkpoint": "state.h5", "trajectory": "parts.h5md", "append": True}
    slabmd.run(path, steps=50, ranks=2, **options, **files)
    assert slabmd.run("state.h5", steps=50, **files).final == whole.final


def test_restraints_act_alike_anywhere_in_the_box(slabmd):
    here = restrained()
    there = here.but(position=here.position + 3)
    there.restraints = here.restraints | {"position": here.restraints["position"] + 3}
    volumes = [
        slabmd.run(system, steps=40, barostat="isotropic", barostat_time=0.25).final["volume"]
        for system in (here, there)
    ]
    assert volumes[0] == pytest.approx(volumes[1], rel=1e-5)


# ---- Its limits ----


@pytest.mark.parametrize(
    ("options", "status", "cause"),
    [
        ({"barostat_time": 0.1}, 2, "at least 25 time steps"),
        ({"barostat": "none", "pressure": 2}, 2, "--pressure needs --barostat"),
        ({"pressure": 1000, "barostat_time": 0.5}, 3, "shrunk the box"),
        ({"pressure": -10, "barostat_time": 0.125, "steps": 5000}, 3, "blown the box up"),
    ],
)
def test_limits(slabmd, options, status, cause):
    fluid = samples.fluid((6, 6, 6))
    result = slabmd.run(fluid, status=status, **{"barostat": "isotropic", "thermostat": "bussi"} | options)
    assert cause in result.stderr


def test_it_needs_a_temperature_and_room(slabmd):
    pair = System(5, [[1, 1, 1], [2, 2, 2]])
    assert "needs --temperature" in slabmd.run(pair, barostat="isotropic", status=2).stderr
    assert "only twice the cutoff" in slabmd.run(pair, barostat="isotropic", temperature=1, status=2).stderr
