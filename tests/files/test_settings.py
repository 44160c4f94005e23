"""Settings pass on from file to file: through checkpoints, while they are idle, and through the minimiser."""

import numpy as np
import pytest

from support.files import items, put
from support.system import System

IDLE_BAROSTAT = {"pressure": 5.0, "compressibility": 0.02, "barostat_time": 3.0}
RAMP = {"thermostat": "langevin", "temperature": 0.5, "final_temperature": 2.0}


def crystal(**settings):
    return System(6.6, np.indices((6, 6, 6)).reshape(3, -1).T * 1.1, settings=settings)


def stored(path):
    prefix = "/settings@"
    return {
        name.removeprefix(prefix): value for name, value in items(path).items() if name.startswith(prefix)
    }


def minimize(slabmd, system, output="relaxed.h5"):
    slabmd("minimize", system, "-o", output, "--backend", "cpu", "--force-tolerance", 1000)
    return slabmd.folder / output


@pytest.mark.parametrize("place", [{}, {"ramp_first_step": 50, "ramp_steps": 100}])
def test_a_checkpoint_keeps_the_settings_of_an_idle_barostat_and_thermostat(slabmd, place):
    system = crystal(barostat="isotropic", **IDLE_BAROSTAT, **RAMP, **place)
    slabmd.run(system, steps=5, barostat="none", thermostat="none", checkpoint="idle.h5")
    woken = slabmd.run("idle.h5", steps=5, barostat="isotropic", thermostat="langevin")
    assert woken.report["settings"] == slabmd.run(system, steps=5).report["settings"]
    assert woken.report["settings"]["pressure"] == [5, 5, 5]
    assert woken.report["settings"]["final_temperature"] == 2


def test_the_minimiser_passes_on_every_setting(slabmd):
    settings = RAMP | IDLE_BAROSTAT | {"ramp_first_step": 7, "ramp_steps": 1000, "steps": 33, "dt": 0.002}
    settings |= {
        "coupling_time": 0.3,
        "seed": 9,
        "remove_drift": 1,
        "restraint_scale": 0.5,
        "barostat": "none",
    }
    settings |= {"trajectory_precision": 0.01}
    settings |= {"trajectory_every": 5, "write": "position,force", "log_every": 2, "checkpoint_every": 7}
    assert stored(minimize(slabmd, crystal(**settings).write(slabmd.folder / "in.h5"))) == settings


@pytest.mark.parametrize(
    ("steps", "expected"), [(4, [1.1, 2, 6]), (10, [2, None, None]), (12, [2, None, None])]
)
def test_the_minimiser_passes_on_what_is_left_of_a_ramp(slabmd, steps, expected):
    slabmd.run(crystal(ramp_steps=10, **RAMP), steps=steps, checkpoint="state.h5")
    found = stored(minimize(slabmd, "state.h5"))
    assert [found.get(name) for name in ("temperature", "final_temperature", "ramp_steps")] == expected


def test_a_minimised_checkpoint_is_a_system_file(slabmd):
    slabmd.run(crystal(barostat="isotropic", barostat_time=0.2, **RAMP), steps=5, checkpoint="state.h5")
    assert items(slabmd.folder / "state.h5")["/state@box_has_moved"] == 1
    relaxed = minimize(slabmd, "state.h5")
    assert not [name for name in items(relaxed) if name.startswith("/state")]
    put(relaxed, {"/state@box_has_moved": 1})  # as the release before left it
    assert "would replace a system file" in slabmd.run("state.h5", checkpoint=relaxed, status=2).stderr
    minimize(slabmd, "state.h5")


@pytest.mark.parametrize("steps", [0, 1])
def test_the_first_temperature_of_a_ramp_that_has_ended_is_a_new_one(slabmd, steps):
    slabmd.run(crystal(**RAMP), steps=5, checkpoint="hot.h5")
    cold = slabmd.run("hot.h5", steps=steps, temperature=0.5, new_velocities=True, checkpoint="cold.h5")
    assert cold.initial["temperature"] == pytest.approx(0.5, rel=1e-3)
    found = stored(slabmd.folder / "cold.h5")
    assert found["temperature"] == 0.5 and "final_temperature" not in found


def test_the_checkpoint_of_an_unfinished_run_finishes_it(slabmd):
    system = crystal(steps=40, **RAMP)
    stopped = slabmd.run(system, max_time=1e-6, checkpoint="state.h5")
    again = slabmd.run("state.h5", max_time=1e-6, checkpoint="state.h5")
    assert 0 < stopped.report["last_step"] < again.report["last_step"] < 40
    assert slabmd.run("state.h5", steps=50).report["steps"] == 50
    finished = slabmd.run("state.h5", checkpoint="state.h5")
    assert (finished.report["last_step"], finished.checksum) == (40, slabmd.run(system).checksum)
    assert slabmd.run("state.h5").report["last_step"] == 80
