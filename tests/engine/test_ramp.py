"""--final-temperature."""

import h5py
import numpy as np
import pytest

from support.system import System

THERMOSTATS = pytest.mark.parametrize("thermostat", ["langevin", "bussi"])


def gas(thermostat, **settings):
    """Free atoms, which follow a stiff thermostat at once."""
    position = np.random.default_rng(1).uniform(0, 30, (2000, 3))
    settings |= {"thermostat": thermostat, "temperature": 1, "coupling_time": 1e-4, "dt": 0.005}
    lj = {"epsilon": [[0]], "sigma": [[1]], "cutoff": 1}
    return System(30, position, lj=lj, friction=[400], settings=settings)


def crystal(thermostat, final):
    """At a temperature so high that it sets the force quantum."""
    position = np.indices((6, 6, 6)).reshape(3, -1).T * 1.1
    settings = {"thermostat": thermostat, "temperature": 1, "final_temperature": final, "dt": 1e-6}
    return System(6.6, position, friction=[1e4], settings=settings | {"coupling_time": 1e-4})


@THERMOSTATS
def test_the_temperature_follows_the_ramp_and_then_stays(slabmd, backend, thermostat):
    ramp = slabmd.run(gas(thermostat), final_temperature=3, steps=100, energy_every=10, checkpoint="end.h5")
    assert ramp.series("temperature") == pytest.approx(np.linspace(1, 3, 11), rel=0.06)
    assert slabmd.run("end.h5", steps=50).final["temperature"] == pytest.approx(3, rel=0.06)
    back = slabmd.run("end.h5", final_temperature=2, steps=40, energy_every=10)
    assert back.series("temperature") == pytest.approx(np.linspace(3, 2, 5), rel=0.06)


@THERMOSTATS
def test_a_checkpoint_holds_the_ramp(slabmd, backend, thermostat):
    whole = slabmd.run(crystal(thermostat, 1e6), steps=90)
    placed = crystal(thermostat, 1e6)
    placed.settings |= {"ramp_first_step": 0, "ramp_steps": 90}
    slabmd.run(placed, steps=33, checkpoint="part.h5", ranks=2)
    with h5py.File(slabmd.folder / "part.h5") as file:
        assert file["slabmd"].attrs["version"] == 3
    assert slabmd.run("part.h5", steps=57, energy_every=7).checksum == whole.checksum
    assert slabmd.run("part.h5", steps=57, temperature=1, final_temperature=1e6).checksum == whole.checksum
    assert slabmd.run("part.h5", steps=0, temperature=5).report["settings"]["final_temperature"] is None


def test_a_ramp_needs_a_thermostat(slabmd):
    assert "--final-temperature needs" in slabmd.run(gas("none"), final_temperature=2, status=2).stderr
    assert "@final_temperature needs" in slabmd.run(crystal("none", 2), status=2).stderr
