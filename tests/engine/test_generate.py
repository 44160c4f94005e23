"""Generated systems are at their state points, and the examples in input/ are what their commands make."""

import re
import shlex

import numpy as np
import pytest

from support import ROOT
from support.files import assert_same_items, items, unwrapped

ATOMS = "/particles/all/"


def density(file):
    return file[ATOMS + "mass"].sum() / file[ATOMS + "box/edges"].prod()


@pytest.mark.parametrize(
    ("kind", "rho", "temperature", "dt"), [("lj", 0.8442, 1.44, 0.005), ("chain", 0.844, 1, 0.012)]
)
def test_state_point_and_independent_maxwell_velocities(slabmd, kind, rho, temperature, dt):
    file = items(slabmd.generate(kind, 32000))
    velocity = file[ATOMS + "velocity"].astype(float)
    assert len(np.unique(velocity, axis=0)) == 32000
    assert (density(file), file["/settings@dt"]) == pytest.approx((rho, dt), rel=1e-12)
    assert np.square(velocity).sum() / (3 * 32000 - 3) == pytest.approx(temperature, rel=1e-7)
    assert np.abs(velocity.mean(0)).max() < 1e-8
    assert np.mean(velocity**4) / temperature**2 == pytest.approx(3, abs=5 * np.sqrt(24 / velocity.size))
    assert not any(name.startswith("/state") for name in file)


def test_chains_are_coils_of_100_beads(slabmd):
    path = slabmd.generate("chain", 2000)
    bonds = items(path)["/topology/bond_fene/atoms"]
    assert bonds.tolist() == [[n, n + 1] for n in range(2000) if n % 100 != 99]
    links = np.diff(unwrapped(path).reshape(20, 100, 3), axis=1)
    assert np.linalg.norm(links, axis=2) == pytest.approx(1, abs=0.07)
    assert np.abs(np.square(links).mean((0, 1)) / np.square(links).mean() - 1).max() < 0.2


def test_chains_start_at_the_energy_of_the_melt(slabmd):
    """A start that heats up breaks a bond sooner or later, once there are millions."""
    result = slabmd.run(slabmd.generate("chain", 8000), steps=200, energy_every=20)
    assert result.series("temperature") == pytest.approx(1, abs=0.07)


def test_the_droplet_is_off_centre_and_drifts(slabmd):
    file = items(slabmd.generate("droplet", 5000))
    position, edges = file[ATOMS + "position"], file[ATOMS + "box/edges"]
    assert len(position) == pytest.approx(5000, rel=0.01) and edges[2] > 2 * edges[0]
    assert position[:, 2].max() < edges[2] / 2
    assert np.all(edges - np.ptp(position, axis=0) > 2 * 2.5)
    assert file[ATOMS + "velocity"].mean(0) == pytest.approx([0, 0, 0.3], abs=1e-5)


@pytest.mark.parametrize(("kind", "ions"), [("water", 0), ("brine", 8)])
def test_water_is_neutral_rigid_and_as_dense_as_the_liquid(slabmd, kind, ions):
    path = slabmd.generate(kind, 1)
    file, position = items(path), unwrapped(path)
    first, second = file["/topology/constraint/atoms"].T
    lengths = np.linalg.norm(position[first] - position[second], axis=1)
    assert lengths == pytest.approx(np.tile([0.09572, 0.09572, 0.15139], 216 - ions), abs=1e-10)
    assert np.count_nonzero(np.abs(file[ATOMS + "charge"]) == 1) == ions
    assert file[ATOMS + "charge"].sum() == pytest.approx(0, abs=1e-10)
    assert 0.98 < density(file) / 602.2 < 1.05


@pytest.mark.slow
def test_water_starts_near_its_temperature_and_stays_there(slabmd):
    result = slabmd.run(slabmd.generate("water", 1), steps=300)
    assert result.final["temperature"] == pytest.approx(300, abs=45)
    assert result.final["potential"] / 216 == pytest.approx(-39.5, abs=1.5)


@pytest.mark.parametrize(("kind", "atoms"), [("lj", 2000), ("chain", 4000), ("water", 2600)])
def test_the_first_energy_per_atom_depends_on_neither_size_nor_seed(slabmd, kind, atoms):
    paths = slabmd.generate(kind, 1), slabmd.generate(kind, atoms, "--seed", 5)
    small, large = (slabmd.run(path, steps=0) for path in paths)
    assert large.report["atoms"] > 3 * small.report["atoms"]
    assert large.initial["potential"] / large.report["atoms"] == pytest.approx(
        small.initial["potential"] / small.report["atoms"], rel=3e-4 if kind == "water" else 3e-6
    )


@pytest.mark.parametrize(("kind", "atoms"), [("lj", 500), ("droplet", 300), ("droplet", 1), ("brine", 1300)])
def test_any_rank_count_makes_the_same_file(slabmd, kind, atoms):
    slabmd("generate", kind, "--atoms", atoms, "-o", "three.h5", ranks=3)
    assert_same_items(slabmd.generate(kind, atoms), slabmd.folder / "three.h5")


def test_an_unknown_kind_is_refused_with_the_list(slabmd):
    assert "lj, chain, droplet, slab, disks" in slabmd("generate", "ice", "-o", "x.h5", status=2).stderr
    assert list(slabmd.folder.iterdir()) == []


def test_the_examples_are_what_their_commands_make(slabmd):
    commands = re.findall(
        r"^\s*slabmd (generate .*)$", (ROOT / "input" / "README.md").read_text(), re.MULTILINE
    )
    names = [shlex.split(command)[-1] for command in commands]
    assert sorted(names) == sorted(path.name for path in (ROOT / "input").glob("*.h5"))
    for command, name in zip(commands, names, strict=True):
        slabmd(*shlex.split(command))
        made, kept = items(slabmd.folder / name), items(ROOT / "input" / name)
        assert made.keys() == kept.keys()
        for key, value in kept.items():
            # C libraries round logarithms and cube roots differently.
            inexact = np.asarray(value).dtype.kind == "f"
            assert (
                np.allclose(made[key], value, atol=1e-5) if inexact else np.array_equal(made[key], value)
            ), key
