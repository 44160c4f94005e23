"""Pair tables and the embedded-atom method: answers, bits, limits and the file format."""

import json
import re

import h5py
import numpy as np
import pytest

from support import ROOT
from support.potentials import Metal, TableAnswers, Tabulated, check_answers, without_lj

CELLS = np.array([5, 5, 8])


def morse(r):
    return np.exp(-8 * (r - 1.1)) - 2 * np.exp(-4 * (r - 1.1))


def soft(r):
    return 5 * (1 + np.cos(np.pi * r / 1.4))


def screened(r):
    return 3 * np.exp(-r) / r


MIXTURE = [(0, 0, 0, 2.4, morse), (1, 0, 0.3, 2.2, screened), (0, 1, 0, 1.4, soft), (2, 2, 0, 1.4, soft)]


def jostled(types, tilt=(0, 0, 0), **changes):
    rng = np.random.default_rng(3)
    system = Tabulated(1.05 * CELLS, np.zeros((CELLS.prod(), 3)), tilt=tilt, lj=without_lj(types))
    sites = np.indices(CELLS).reshape(3, -1).T
    return system.but(
        position=(sites + rng.uniform(-0.12, 0.12, sites.shape)) / CELLS @ system.vectors,
        velocity=rng.normal(0, 0.7, sites.shape),
        species=rng.integers(types, size=len(sites)),
        settings={"dt": 0.003},
    ).but(**changes)


def everything():
    """Two metals, one of them of two types; and a type that has only tables and Lennard-Jones."""
    neighbours = np.arange(0, 200, 2)[:, None] + [0, 1]
    system = jostled(4, metal=Metal([1, 0, -1, 1]), tables=MIXTURE)
    neighbours = neighbours[(system.species[neighbours] == 2).any(axis=1)]
    return system.but(
        tables=[*MIXTURE, (2, 0, 0, 2.0, morse)],
        lj={"epsilon": np.full((4, 4), 0.2), "sigma": np.full((4, 4), 0.8), "cutoff": 1.6},
        charge=np.resize([0.3, -0.3], len(system)),
        coulomb={"method": "reaction_field", "cutoff": 2.1},
        topology={"exclusion": (neighbours, None), "scaled_pair": (neighbours[::2], [[0.4, 0.7]])},
    )


SYSTEMS = {
    "one table": lambda: jostled(1, tables=MIXTURE[:1]),
    "tilted mixture": lambda: jostled(3, (1.05, -1.05, 1.05), tables=MIXTURE),
    "one metal": lambda: jostled(1, metal=Metal([0])),
    "tilted alloy": lambda: jostled(2, (-1.05, 1.05, 0), metal=Metal([1, 0])),
    "everything": everything,
}


@pytest.mark.parametrize("name", SYSTEMS)
def test_energy_forces_and_pressure(slabmd, backend, name):
    system = SYSTEMS[name]().but(velocity=None)
    result = slabmd.run(system, steps=0, frames=1)
    answers = check_answers(system, result)
    assert abs(result.frames("force")[0].sum(axis=0)).max() < 1e-4
    assert not result.stderr
    if name != "everything":
        tensor = answers.virial / system.edges.prod()
        assert result.initial["pressure_tensor"] == pytest.approx(tensor, abs=1e-5 * abs(tensor).max())


def test_the_bits_depend_on_no_grid_output_or_restart(slabmd, backend):
    system = everything()
    whole = slabmd.run(system, steps=60, energy_every=60, skin=0.2)
    assert whole.report["rebuilds"] > 2
    assert abs(whole.final["conserved"] - whole.initial["conserved"]) < 2e-3 * whole.initial["kinetic"]
    slabmd.run(system, steps=25, energy_every=1, ranks=4, grid="2x1x2", checkpoint="half.h5", check_halo=True)
    assert slabmd.run("half.h5", steps=35).checksum == whole.checksum
    with h5py.File(slabmd.folder / "half.h5") as file:
        assert file["slabmd"].attrs["version"] == 3


@pytest.mark.parametrize("isa", ["plain", "portable", "avx2"])
def test_narrower_vectors(slabmd, isa):
    system, options = everything(), {"steps": 10, "isa": isa}
    one = slabmd.run(system, frames=10, status=None, **options)
    if one.status == 2 and isa in one.stderr:
        pytest.skip(f"this processor has no {isa}")
    check_answers(system, one)
    assert slabmd.run(system, ranks=2, **options).checksum == one.checksum


def test_explain_tells_the_two_further_messages(slabmd):
    told = slabmd.run(SYSTEMS["one metal"](), steps=2, ranks=2, explain=True).stdout
    up = re.search(r"Densities:.*?rank 1 -> rank 0: (\d+) atoms, (\d+) bytes", told, re.DOTALL)
    down = re.search(r"Embedding slopes:.*?rank 0 -> rank 1: (\d+) atoms, (\d+) bytes", told, re.DOTALL)
    assert int(up[2]) / 8 == int(down[2]) / 4 == int(up[1]) == int(down[1]) > 0


def test_a_density_beyond_the_table_has_a_warning_and_the_slope_of_the_energy(slabmd, backend):
    system = jostled(2, metal=Metal([0, 1], last_density=3.0))
    result = slabmd.run(system, steps=2, frames=1)
    assert 0.1 < (check_answers(system, result).density > 3).mean() < 0.9
    assert result.stderr.count("passed the end of its EAM table") == 1


@pytest.mark.parametrize("name", ["one table", "tilted alloy"])
def test_a_pair_too_strong_for_32_bits(slabmd, backend, name):
    system = SYSTEMS[name]()
    system.position[1] = system.position[0] + [0.1, 0.2, 0.1]
    check_answers(system, slabmd.run(system, steps=0, frames=1))


def test_soft_atoms_may_coincide(slabmd, backend):
    system = jostled(1, tables=[(0, 0, 0, 1.4, soft)])
    system.position[1] = system.position[0]
    check_answers(system, slabmd.run(system, steps=0, frames=1))


@pytest.mark.parametrize(("gap", "status"), [(0.45, 2), (0.7, 3)])
def test_a_pair_closer_than_its_table_ends_the_run(slabmd, backend, gap, status):
    position, velocity = [[1, 1, 1], [4, 4, 4], [4, 4, 4 + gap]], [[0, 0, 0], [0, 0, 5], [0, 0, -5]]
    system = Tabulated(6, position, velocity=velocity, lj=without_lj(1), tables=[(0, 0, 0.5, 2.0, screened)])
    assert "atoms 1 and 2 are closer than" in slabmd.run(system, steps=20, status=status).stderr


def test_the_minimiser_parts_a_pair_that_is_closer_than_its_table(slabmd):
    system = Tabulated(6, [[4, 4, 4], [4, 4, 4.3]], lj=without_lj(1), tables=[(0, 0, 0.5, 2.4, morse)])
    slabmd("minimize", system.write(slabmd.folder / "close.h5"), "-o", "apart.h5", "--force-tolerance", 1e-3)
    assert slabmd.run("apart.h5", steps=0).initial["lj"] == pytest.approx(-1, abs=1e-5)


def test_a_table_may_have_a_tail(slabmd):
    system = jostled(2, tables=[(0, 1, 0.5, 2.0, lambda r: -(r**-6))], velocity=None)
    plain, path = slabmd.run(system, steps=0).initial, system.write(slabmd.folder / "tail.h5")
    with h5py.File(path, "r+") as file:
        file["forcefield/table/tail"] = [-1 / (3 * 2.0**3)]
    volume = system.edges.prod()
    energy = -4 * np.pi * np.bincount(system.species).prod() / volume / (3 * 2.0**3)
    found = slabmd.run(path, steps=0).initial
    assert found["lj"] - plain["lj"] == pytest.approx(energy)
    assert found["pressure"] - plain["pressure"] == pytest.approx(2 * energy / volume)


def test_copies_have_the_same_energy_and_other_numbers_another_fingerprint(slabmd):
    system = SYSTEMS["tilted alloy"]()
    copies = slabmd.run(system, steps=0, replicate="2x1x1")
    assert copies.initial["lj"] == pytest.approx(2 * TableAnswers(system).energy, rel=3e-6)
    shown = [
        slabmd("info", system.but(metal=Metal(element)).write(slabmd.folder / "metal.h5")).stdout
        for element in ([0, 1], [1, 0])
    ]
    assert "EAM          2 elements, cutoff 1.9" in shown[0]
    assert len({re.search("Fingerprint.*", text)[0] for text in shown}) == 2


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("table/types", [[0, 4]] * 5, "table/types, row 0"),
        ("table/range", [[1, 1]] * 5, "should be above the first"),
        ("table/range", [[1, 3]] * 5, "table/range is 3, more than half"),
        ("table/energy", np.ones((5, 4)), "at 5 to"),
        ("table/energy", np.full((5, 9), np.inf), "table/energy, row 0"),
        ("table/force", [1], "force"),
        ("eam/element", None, "4 types but 2 elements"),
        ("eam/element", [0, 2, 0, 0], "eam/element, row 1"),
        ("eam/density", np.ones((3, 800)), "one for each of the 2 elements"),
        ("eam/density", np.ones((2, 400)), "the functions of r end at"),
        ("eam/pair", np.ones((4, 800)), "eam/pair"),
    ],
)
def test_senseless_tables_are_refused(slabmd, name, value, cause):
    path = everything().write(slabmd.folder / "bad.h5")
    with h5py.File(path, "r+") as file:
        file["forcefield"].pop(name, None)
        if value is not None:
            file["forcefield"][name] = value
    assert cause in slabmd("info", path, status=2).stderr


def test_the_manual_makes_a_table_from_a_function(slabmd, monkeypatch):
    crystal, table = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/file-format.md").read_text(), re.DOTALL
    )[:2]
    monkeypatch.chdir(slabmd.folder)
    exec(crystal + table, {})
    position = 1.1 * np.indices((8, 8, 8)).reshape(3, -1).T
    expected = TableAnswers(
        Tabulated(8.8, position, tables=[(0, 0, 0.3, 3.0, lambda r: 20 * np.exp(-3 * r) / r)])
    )
    assert slabmd.run("crystal.h5", steps=0).initial["potential"] == pytest.approx(expected.energy, rel=3e-6)


def test_generated_copper_is_that_of_cleri_and_rosato(slabmd, backend):
    """They give a cohesive energy of 3.544 eV, and fitted the crystal to be at rest at 3.615 A."""
    r0 = 0.3615 / 2**0.5
    x, neighbours = np.sqrt(np.arange(1, 6)) - 1, np.array([12, 6, 24, 12, 24])
    energy = neighbours @ (0.0855 * np.exp(-10.96 * x)) - np.sqrt(
        neighbours @ (1.224**2 * np.exp(-4.556 * x))
    )
    assert energy == pytest.approx(-3.544, abs=2e-3)
    first = slabmd.run(slabmd.generate("copper", 256, "--temperature", 0), steps=0).initial
    assert first["volume"] == pytest.approx(256 * r0**3 / 2**0.5)
    assert first["potential"] / 256 == pytest.approx(96.4853321 * energy, rel=1e-6)
    assert abs(first["pressure"]) < 2000  # bar; the bulk modulus is 1,420,000
    slabmd(
        "bench",
        "eam",
        "--backend",
        backend,
        "--atoms",
        256,
        "--steps",
        100,
        "--repeats",
        1,
        "--report",
        "b.json",
    )
    (workload,) = json.loads((slabmd.folder / "b.json").read_text())["workloads"]
    assert workload["reference_potential_per_atom"] == pytest.approx(96.4853321 * energy, rel=1e-8)
