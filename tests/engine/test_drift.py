"""The centre of mass's drift, the thermostats' work, and what a checkpoint carries on of both."""

import numpy as np
import pytest

from support import samples
from support.files import items, put, unwrapped

SYSTEMS = {
    "atoms": lambda: samples.salt(None).but(charge=None, friction=[4.0, 0.0, 8.0], settings={"dt": 0.002}),
    "groups": lambda: samples.clusters().but(friction=[5.0, 5.0], settings={"dt": 0.002}),
}


def small_fluid():
    return samples.fluid((4, 4, 4), density=0.4)


def drifting(system):
    return system.but(velocity=system.velocity + np.array([1.5, 0, -2]))


def drift(system, velocity):
    return np.average(velocity, axis=-2, weights=system.mass)


@pytest.mark.parametrize(("thermostat", "released"), [("none", False), ("bussi", False), ("none", True)])
def test_a_run_that_takes_over_from_langevin_starts_without_drift(slabmd, backend, thermostat, released):
    system = small_fluid()
    slabmd.run(system, steps=100, thermostat="langevin", checkpoint="warm.h5")
    if released:  # as format version 1 first wrote it
        put(slabmd.folder / "warm.h5", {"state/history": None})
    before = items(slabmd.folder / "warm.h5")["/particles/all/velocity"]
    result = slabmd.run("warm.h5", steps=50, frames=50, thermostat=thermostat)
    assert np.linalg.norm(drift(system, before)) > 0.02
    assert result.frames("velocity")[0] == pytest.approx(before - drift(system, before), abs=1e-6)
    assert drift(system, result.frames("velocity")) == pytest.approx(0, abs=1e-6)


def test_bussi_neither_counts_nor_scales_drift(slabmd, backend):
    system, options = small_fluid(), {"steps": 100, "frames": 100, "thermostat": "bussi", "temperature": 3}
    resting, moving = slabmd.run(system, **options), slabmd.run(drifting(system), **options)
    assert moving.series("temperature") == pytest.approx(resting.series("temperature"), rel=1e-3)
    assert drift(system, moving.frames("velocity")[-1]) == pytest.approx([1.5, 0, -2], abs=1e-5)


@pytest.mark.parametrize("thermostat", ["none", "langevin"])
def test_remove_drift_holds_the_centre_of_mass(slabmd, backend, thermostat):
    system = drifting(SYSTEMS["atoms"]())
    options = {"thermostat": thermostat, "temperature": 1 if thermostat == "langevin" else None}
    result = slabmd.run(system, steps=400, frames=100, remove_drift="on", checkpoint="end.h5", **options)
    assert drift(system, result.frames("velocity")) == pytest.approx(0, abs=1e-6)
    assert drift(system, unwrapped(slabmd.folder / "end.h5") - system.position) == pytest.approx(0, abs=1e-5)
    assert items(slabmd.folder / "end.h5")["/settings@remove_drift"] == 1
    slabmd.run("end.h5", steps=0, remove_drift="off", checkpoint="off.h5")
    assert items(slabmd.folder / "off.h5")["/settings@remove_drift"] == 0


@pytest.mark.parametrize("every", [100, 37])
def test_langevin_with_remove_drift_counts_three_degrees_of_freedom_fewer(slabmd, every):
    """Of two free atoms' six, three are left: each sample has a relative variance of 2/3."""
    system = samples.fluid((1, 1, 2), density=0.01, lj=samples.IDEAL, mass=[1.0, 3.0])
    options = {"thermostat": "langevin", "friction": 50, "remove_drift": "on"}
    temperature = slabmd.run(system, steps=600 * every, energy_every=every, **options).series("temperature")
    assert temperature.mean() == pytest.approx(1.5, rel=4 * np.sqrt(2 / 3 / 600))


@pytest.mark.parametrize("name", SYSTEMS)
@pytest.mark.parametrize("thermostat", ["langevin", "bussi"])
def test_conserved_allows_for_the_thermostats_work(slabmd, backend, name, thermostat):
    result = slabmd.run(SYSTEMS[name](), steps=500, thermostat=thermostat, temperature=3, remove_drift="on")
    heating = result.final["total"] - result.initial["total"]
    assert heating > 0.3 * result.final["kinetic"]
    assert np.ptp(result.series("conserved")) < 0.005 * heating


@pytest.mark.parametrize(
    ("name", "thermostat"), [("atoms", "langevin"), ("groups", "langevin"), ("atoms", "bussi")]
)
def test_rows_are_the_same_on_any_rank_count_and_across_restarts(slabmd, backend, name, thermostat):
    system = drifting(SYSTEMS[name]())
    options = {"thermostat": thermostat, "temperature": 2, "remove_drift": "on", "energy_every": 10}
    whole = slabmd.run(system, steps=210, **options)
    first = slabmd.run(system, steps=70, ranks=2, checkpoint="a.h5", **options)
    second = slabmd.run("a.h5", steps=30, checkpoint="b.h5", **options)
    third = slabmd.run("b.h5", steps=110, ranks=2, energy_every=10)
    rows = whole.report["energy"]["table"]
    assert [part.report["energy"]["table"] for part in (first, second, third)] == [
        rows[:8],
        rows[7:11],
        rows[10:],
    ]
    assert third.checksum == whole.checksum


def test_an_edited_checkpoint_begins_a_new_history(slabmd):
    slabmd.run(small_fluid().but(lj=samples.WCA), steps=30, thermostat="langevin", checkpoint="state.h5")
    put(slabmd.folder / "state.h5", {"particles/all/velocity": lambda old: 2 * old})
    row = slabmd.run("state.h5", steps=0).initial
    assert row["temperature"] == pytest.approx(2 * row["kinetic"] / (3 * 64))
    assert row["conserved"] == pytest.approx(row["total"])


def test_time_counts_from_the_last_change_of_the_time_step(slabmd):
    slabmd.run(small_fluid(), steps=70, checkpoint="a.h5")
    slabmd.run("a.h5", steps=70, dt=0.003, checkpoint="b.h5")
    times = slabmd.run("b.h5", steps=50, energy_every=1).series("time")
    assert list(times) == [70 * 0.005 + steps * 0.003 for steps in range(70, 121)]
