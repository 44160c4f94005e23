"""Named groups: frozen, moved, thermostatted, freed of drift, and chosen for output."""

import csv
import re

import h5py
import numpy as np
import pytest

from support import ROOT, samples
from support.clusters import small_clusters
from support.files import items
from support.protocols import (
    channel,
    fluid,
    flying_apart,
    groups,
    item,
    moves,
    pulled_slab,
    strained,
    with_items,
)
from support.reference import kinetic_energy
from test_minimize import minimize


@pytest.mark.parametrize("make", [channel, pulled_slab, strained, flying_apart])
def test_ranks_and_restarts_keep_the_bits(slabmd, backend, make):
    system = make()
    whole = slabmd.run(system, steps=130, log="whole.csv", log_every=10)
    slabmd.run(system, steps=59, checkpoint="half.h5", ranks=2, log="parts.csv", log_every=10)
    rest = slabmd.run("half.h5", steps=71, log="parts.csv", log_every=10, append=True)
    assert (rest.checksum, rest.final) == (whole.checksum, whole.final)
    rows = [(slabmd.folder / name).read_text().splitlines() for name in ("whole.csv", "parts.csv")]
    assert rows[0] == [row for row in rows[1] if not row.startswith("59,")]


@pytest.mark.parametrize("make", [channel, pulled_slab])
def test_conserved_counts_all_outside_work(slabmd, make):
    result = slabmd.run(make(), steps=300, energy_every=10)
    assert np.ptp(result.series("conserved")[1:]) < 0.02 * np.ptp(result.series("total"))


def test_names_alone_change_no_bit_and_reach_the_checkpoint(slabmd):
    plain = fluid()
    named = with_items(plain, groups(**{"odd & few": [7, 3, 5], "first": range(40)}))
    assert slabmd.run(named, steps=30, checkpoint="end.h5").checksum == slabmd.run(plain, steps=30).checksum
    assert items(slabmd.folder / "end.h5")["/groups/odd & few"].tolist() == [[3, 3], [5, 5], [7, 7]]


@pytest.mark.parametrize("thermostat", ["none", "bussi", "langevin"])
def test_held_atoms_go_exactly_as_they_are_told(slabmd, backend, thermostat):
    system = fluid(density=0.4)
    system = with_items(
        system,
        groups(frozen=range(20), moved=range(20, 22), rail=range(30, 50), coasting=range(50, 52)),
        item("/holds/a", group="frozen"),
        item("/holds/b", group="moved", velocity=[0.2, 0, -0.1]),
        item("/holds/c", group="rail", axes="xz"),
        item("/holds/d", group="coasting", axes="y", keeps_velocity=1),
        thermostat=thermostat,
    )
    result, moved = moves(slabmd, system, steps=100, energy_every=10)
    assert abs(moved[:20]).max() < 1e-12 and abs(moved[30:50, ::2]).max() < 1e-12
    assert np.allclose(moved[20:22], [0.06, 0, -0.03], atol=1e-7)
    assert np.allclose(moved[50:52, 1], 0.3 * system.velocity[50:52, 1], atol=1e-6)
    assert abs(moved[30:50, 1]).mean() > 0.1
    assert np.ptp(result.series("conserved")) < 0.002 * result.final["kinetic"]

    free = np.ones((len(system), 3), bool)
    free[:22], free[30:50, ::2], free[50:52, 1] = False, False, False
    assert result.report["degrees_of_freedom"] == free.sum()
    assert result.initial["temperature"] == pytest.approx(np.square(system.velocity[free]).mean(), rel=1e-6)


def test_dragging_a_layer_does_work(slabmd, backend):
    system = fluid(temperature=0.3)
    z = system.position[:, 2] / system.edges[2]
    layers = groups(still=z < 1 / 8, dragged=(z > 4 / 8) & (z < 5 / 8))
    holds = item("/holds/a", group="still"), item("/holds/b", group="dragged", velocity=[2.0, 1.0, 0])
    result = slabmd.run(with_items(system, layers, *holds), steps=400, energy_every=20)
    gain = result.final["total"] - result.initial["total"]
    assert gain > 20 and np.ptp(result.series("conserved")) < 0.02 * gain


def test_constraints_turn_about_frozen_atoms(slabmd, backend):
    system = samples.clusters()
    heavy = np.flatnonzero(system.mass > 1)
    frozen = np.union1d(heavy[::2], np.arange(heavy[4]))
    system = with_items(system, groups(frozen=frozen), item("/holds/a", group="frozen"), dt=0.002)
    result, moved = moves(slabmd, system, steps=200, energy_every=10)
    assert abs(moved[frozen]).max() < 1e-9 and abs(moved[heavy[4::2] + 1]).max(1).min() > 1e-3
    assert np.ptp(result.series("conserved")[1:]) < 0.002 * result.final["kinetic"]

    pairs, lengths, rows = system.topology["constraint"]
    bonds = np.diff((system.position + moved)[pairs], axis=1)[:, 0]
    assert np.allclose(np.linalg.norm(bonds, axis=1), lengths[rows, 0], atol=1e-7)
    acting = ~np.isin(pairs, frozen).all(1)
    assert result.report["degrees_of_freedom"] == 3 * (len(system) - len(frozen)) - acting.sum()


@pytest.mark.parametrize("make", [samples.clusters, small_clusters])
@pytest.mark.parametrize(
    "bath", [{"thermostat": "langevin"}, {"thermostat": "bussi", "barostat": "isotropic"}]
)
def test_frozen_atoms_need_not_start_within_their_constraints(slabmd, backend, make, bath):
    system = make()
    frozen = [*range(40), *range(45, len(system), 9)]
    system = with_items(system, groups(frozen=frozen), item("/holds/a", group="frozen"), dt=0.002, **bath)
    system.position = system.position.round(2)
    result = slabmd.run(system, steps=200, frames=50, energy_every=10, ranks=2)
    with h5py.File(result.trajectory) as file:
        edge = file["particles/trajectory/box/edges/value"][:, :1, :1]
    fractions = (result.frames("position") / edge)[:, frozen]
    # They follow the box, apart from their molecules' arms, which are less than 1 long.
    assert abs(fractions[-1] - fractions[1]).max() < 1e-8 + np.ptp(1 / edge)
    assert np.ptp(result.series("conserved")[1:]) < 0.01 * result.final["kinetic"]
    assert 0.7 < result.final["temperature"] / system.settings["temperature"] < 1.3


def test_the_minimiser_leaves_held_atoms_alone(slabmd, backend):
    system = samples.water(samples.REACTION_FIELD, (4, 4, 4))
    frozen = [0, 3, 6, 9, 10, 11]
    held = with_items(system, groups(frozen=frozen), item("/holds/a", group="frozen"))
    _, relaxed = minimize(slabmd, held, "--force-tolerance", 200)
    moved = abs(relaxed.position - system.position).max(1)
    assert moved[frozen].max() < 1e-9 and moved[[1, 4, 7]].min() > 1e-3


def gases(*more):
    """Three gases of 216 atoms that do not feel each other."""
    lj = samples.WCA | {"epsilon": np.eye(3), "sigma": np.ones((3, 3))}
    one = samples.fluid((6, 6, 6), 0.3, 1.0)
    position = np.concatenate([one.position + 0.3 * n for n in range(3)])
    system = one.but(position=position, mass=1.0, species=np.repeat(range(3), 216), lj=lj)
    names = groups(a=range(216), b=range(216, 432), c=range(432, 648))
    return with_items(samples.heated(system, 1.0), names, *more)


@pytest.mark.parametrize("method", ["bussi", "langevin"])
def test_each_group_follows_its_own_temperature(slabmd, backend, method):
    bath = {"method": method, "coupling_time": 0.05}
    system = gases(
        item("/thermostats/hot", group="a", temperature=3.0, **bath),
        item(
            "/thermostats/swung", group="b", schedule=[[0, 0.5], [1, 0.5], [1, 2], [2, 2]], period=2.0, **bath
        ),
    )
    result = slabmd.run(system, steps=800, energy_every=10, frames=800, log="log.csv")
    assert result.series("temperature_hot")[10:].mean() == pytest.approx(3.0, rel=0.04)
    swung = result.series("temperature_swung")[:80].reshape(4, 20)[:, 8:].mean(1)
    assert swung == pytest.approx([0.5, 2, 0.5, 2], rel=0.1)
    assert np.square(result.frames("velocity")[-1, 432:]).mean() == pytest.approx(1.0, rel=0.15)
    assert np.ptp(result.series("conserved")) < 0.01 * np.ptp(result.series("total"))
    with open(slabmd.folder / "log.csv") as log:
        assert float(list(csv.DictReader(log))[-1]["temperature_hot"]) == result.final["temperature_hot"]


@pytest.mark.parametrize("method", ["bussi", "langevin"])
def test_a_thermostat_can_leave_a_flow_alone(slabmd, method):
    system = fluid(lj=samples.IDEAL)
    system.velocity[:, 0] += 4
    bath = item("/thermostats/across", axes="yz", method=method, temperature=0.5, coupling_time=0.05)
    result = slabmd.run(with_items(system, bath), steps=400, frames=400, energy_every=10)
    first, last = result.frames("velocity")
    assert np.array_equal(first[:, 0], last[:, 0])
    assert result.series("temperature_across")[10:].mean() == pytest.approx(0.5, rel=0.06)


def test_options_replace_the_groups_thermostats(slabmd):
    system = gases(item("/thermostats/hot", group="a", temperature=3.0))
    assert slabmd.run(system, steps=20, thermostat="none").checksum == slabmd.run(gases(), steps=20).checksum
    assert "have their own" in slabmd.run(system, temperature=2, status=2).stderr


def test_each_group_loses_its_own_drift(slabmd, backend):
    system = gases(item("/drift_removal/a", group="a"), item("/drift_removal/b", group="b", axes="x"))
    system.velocity += np.repeat([[1.0, 1, 0], [-1, 1, 0], [0, -2, 0]], 216, axis=0)
    result = slabmd.run(system, steps=100, frames=100)
    before, after = result.frames("velocity").reshape(2, 3, 216, 3).mean(2)
    assert np.allclose(after, before * [[0, 0, 0], [0, 1, 1], [1, 1, 1]], atol=1e-5)
    assert result.report["degrees_of_freedom"] == 3 * 648 - 4
    assert abs(result.final["conserved"] - result.initial["conserved"]) < 1e-3 * kinetic_energy(
        system, system.velocity
    )


def test_drawn_velocities_spare_the_frozen(slabmd):
    system = with_items(fluid(), groups(frozen=range(50)), item("/holds/a", group="frozen"))
    result = slabmd.run(system, steps=0, frames=1, new_velocities=True, temperature=2.0)
    velocity = result.frames("velocity")[0]
    assert not velocity[:50].any() and np.square(velocity[50:]).mean() == pytest.approx(2.0, rel=1e-5)


def test_frames_hold_a_named_group(slabmd):
    def rows(**options):
        with h5py.File(slabmd.run(system, steps=0, frames=1, **options).trajectory) as file:
            return file["system/row"][()].tolist() if "system/row" in file else None

    system = with_items(fluid(), groups(even=range(0, 200, 2), few=[4, 9]), {"/groups@trajectory": "few"})
    assert rows() == [4, 9] and rows(trajectory_atoms="all") is None
    assert rows(trajectory_atoms="even", replicate="4x4x1") == list(range(0, 3200, 2))
    assert "groups: all, even, few" in slabmd.run(system, frames=1, trajectory_atoms="odd", status=2).stderr


def test_an_old_file_may_use_the_new_names_for_anything(slabmd):
    system = with_items(fluid(), {"/slabmd@version": 2, "/groups": [1.5], "/walls/mine": [1]})
    assert slabmd.run(system, steps=5).checksum == slabmd.run(fluid(), steps=5).checksum


OPEN = item("/boundary/z", follows=0)
MANY = groups(**{f"g{n}": [n] for n in range(34)})
MISTAKES = {
    "/groups/a, row 1: found 200": [groups(a=[1, 200])],
    "/groups/a lists a row twice": [{"/groups/a": [1, 0, 0, 1]}],
    "/groups/b lists a row twice": [{"/groups/b": [[0, 5], [5, 9]]}],
    "from 5 to 2 ends before it begins": [{"/groups/a": [[5, 2]]}],
    "/groups has more than the limit of 256": [groups(**{f"g{n}": [1] for n in range(257)})],
    "up to 40 bytes": [groups(**{"x" * 41: [1]})],
    "at most 32 different groups": [
        MANY,
        *(item(f"/holds/{n}", group=f"g{n}") for n in range(8)),
        *(item(f"/drift_removal/{n}", group=f"g{n + 8}") for n in range(8)),
        *(item(f"/constant_forces/{n}", group=f"g{n + 16}") for n in range(8)),
        *(item(f"/pulls/{n}", group=f"g{n + 24}") for n in range(8)),
        item("/pulls/7", reference="g33"),
    ],
    "/holds has more than the limit of 8": [item(f"/holds/{n}", axes="x") for n in range(9)],
    "/holds/a@group: found 'b'": [item("/holds/a", group="b")],
    "/holds/a@speed is unknown": [item("/holds/a", speed=1)],
    "/holds/a@axes: found 'w'": [item("/holds/a", axes="w")],
    "/pulls/a,b: this name": [item("/pulls/a,b", k=1)],
    "/pulls/a@reference must name": [item("/pulls/a", reference="all")],
    "a pivot must be": [groups(a=[1]), item("/pulls/a", group="a", pivot=2)],
    "needs a @temperature or a schedule": [item("/thermostats/a", method="bussi")],
    "the times must rise": [item("/thermostats/a", schedule=[[1, 1], [0, 1]])],
    "share atoms": [item("/thermostats/a", temperature=1), item("/thermostats/b", temperature=2)],
    "exclude each other": [item("/thermostats/a", temperature=1), {"/settings@thermostat": "bussi"}],
    "which is periodic": [item("/walls/a", face="x_low", style="reflect")],
    "/walls/a@sigma is missing": [OPEN, item("/walls/a", face="z_low", style="lj93", epsilon=1)],
    "means nothing to this wall": [OPEN, item("/walls/a", face="z_low", style="reflect", cutoff=1)],
    "is on or behind a wall": [
        OPEN,
        item("/walls/a", face="z_low", style="lj93", epsilon=1, sigma=1, position=1),
    ],
    "beyond the faces of /boundary/z": [item("/boundary/z", faces=[0, 5])],
    "this axis is open": [OPEN, item("/deform/z", rate=1)],
    "only one of": [item("/deform/x", rate=1, speed=1)],
    "the isotropic barostat would scale x": [item("/deform/x", rate=1), {"/settings@barostat": "isotropic"}],
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistakes_are_named(slabmd, message):
    assert message in slabmd.run(with_items(fluid(), *MISTAKES[message]), status=2).stderr


def test_a_hold_may_not_work_against_a_constraint(slabmd):
    system = with_items(samples.clusters(), item("/holds/a", axes="z"))
    assert "atoms 0 and 1 are constrained" in slabmd.run(system, ranks=2, status=2).stderr


def test_the_manual_shears_a_fluid(slabmd, monkeypatch):
    crystal, channel = (
        re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)[0]
        for page in ("file-format.md", "protocols.md")
    )
    monkeypatch.chdir(slabmd.folder)
    exec(crystal + channel, {})
    result = slabmd.run("crystal.h5", steps=100, frames=100)
    flow, layer = result.frames("velocity")[-1, :, 0], np.arange(512) % 8
    assert (flow[layer == 0] == 0).all() and (flow[layer == 7] == 1).all()
