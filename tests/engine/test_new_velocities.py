"""Options that would change nothing are refused, and --new-velocities makes them count."""

import pytest

from support import samples


@pytest.fixture
def system():
    return samples.fluid((4, 4, 4), density=0.4)


@pytest.mark.parametrize("option", [["--seed", 2], ["--temperature", 3]], ids=str)
def test_an_option_without_effect_is_refused(slabmd, system, option):
    message = slabmd.run(system, *option, status=2).stderr
    assert f"{option[0]} would change nothing" in message and "--new-velocities" in message
    drawn = [slabmd.run(system, *words, steps=0, new_velocities=True).checksum for words in ([], option)]
    assert drawn[0] != drawn[1]


def test_a_seed_needs_a_temperature_and_an_ewald_tolerance_pme(slabmd, system):
    assert "--seed" in slabmd.run(system, thermostat="langevin", temperature=0, seed=2, status=2).stderr
    assert "does not use PME" in slabmd.run(system, ewald_tolerance=1e-5, status=2).stderr
    assert "needs --temperature" in slabmd.run(system.but(settings={}), new_velocities=True, status=2).stderr


def test_new_velocities_are_those_of_a_file_with_none(slabmd, system):
    fresh = slabmd.run(system, steps=0, new_velocities=True, temperature=2.5, ranks=2)
    assert fresh.initial["temperature"] == pytest.approx(2.5)
    assert fresh.checksum == slabmd.run(system.but(velocity=None), steps=0, temperature=2.5).checksum
    assert slabmd.run(system, steps=0, new_velocities=True, temperature=0).initial["kinetic"] == 0


def test_a_job_may_repeat_its_options_on_its_checkpoint(slabmd, system):
    system, options = system.but(velocity=None, settings={}), {"temperature": 2, "seed": 7}
    slabmd.run(system, steps=5, checkpoint="state.h5", **options)
    assert (
        slabmd.run("state.h5", steps=5, **options).checksum
        == slabmd.run(system, steps=10, **options).checksum
    )
