"""The command line as a user meets it. tests/unit/test_options.c has the parser's corners."""

import os
import re

import h5py
import pytest

from support import ROOT
from support.scripts import shell

LJ = ROOT / "input" / "lj.h5"
COMMANDS = ["run", "generate", "info", "bench"]


@pytest.fixture
def small(slabmd):
    return slabmd.generate("lj", 256)


def test_help_lists_every_command_and_the_manual_every_option(slabmd):
    overview = slabmd("--help").stdout
    manual = "".join((ROOT / "docs" / page).read_text() for page in ("running.md", "benchmarking.md"))
    for command in COMMANDS:
        assert f"\n  {command} " in overview
        text = slabmd(command, "--help").stdout
        assert text.startswith(f"Usage: slabmd {command} ") and "Examples:" in text
        assert text == slabmd("help", command).stdout
        assert [name for name in re.findall(r"^  (--\S+)", text, re.M) if name not in manual] == []


def test_help_and_version_do_not_start_mpi(slabmd):
    # MPICH then looks for its launcher on a closed descriptor, and Open MPI for a missing component.
    broken = {"PMI_FD": "99", "PMI_RANK": "0", "PMI_SIZE": "2", "OMPI_MCA_pml": "absent"}
    assert slabmd("info", LJ, env=broken, status=None).status != 0
    assert slabmd("--version", env=broken).stdout.startswith("slabmd 0.2.0\n")
    assert "--steps N" in slabmd("run", "--help", env=broken).stdout


def test_help_is_printed_once_under_a_launcher(slabmd):
    assert slabmd("--help", ranks=2).stdout.count("Usage:") == 1


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "give a command"),
        (["benhc"], "did you mean 'slabmd bench'?"),
        (["absent.h5"], "absent.h5"),
        ([LJ, "--setps", "1"], "did you mean --steps?"),
        ([LJ, "--steps", "10", "--warmup", "10"], "--warmup 10 leaves none"),
        ([LJ, "--friction", "2"], "--friction needs --thermostat langevin"),
        ([LJ, "--backend", "new\nline"], "one of auto|cpu|cuda"),
        (["generate", "lj"], "needs -o FILE"),
        (["generate", "glass", "-o", "glass.h5"], "glass"),
        (["bench", "ice"], "unknown workload 'ice'"),
        (["bench", "--expect", "0123456789abcdef"], "the whole checksum"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2(slabmd, arguments, words):
    result = slabmd(*arguments, status=2)
    assert words in result.stderr and result.stderr.startswith("slabmd: ") and result.stderr.count("\n") == 1
    assert os.listdir(slabmd.folder) == []


@pytest.mark.parametrize(
    ("command", "meant"),
    [
        ("slabmd-convert in.melt --ouput melt.h5", "--output"),
        ("slabmd-export run.h5md -o run.xyz --frame=1", "--frames"),
        ("slabmd-plot rdf run.h5md --rnage 3", "--range"),
        ("slabmd-scale sweep --rank 1,2", "--ranks"),
    ],
)
def test_a_script_has_examples_and_suggests_an_option(tmp_path, command, meant):
    script = command.split()[0]
    if script != "slabmd-convert":
        pytest.importorskip("scipy" if script == "slabmd-export" else "matplotlib")
    assert f"examples:\n  {script} " in shell(tmp_path, f"{script} --help").stdout
    assert re.fullmatch(rf"{script}: .*did you mean {meant}\?\n", shell(tmp_path, command, status=2).stderr)


def test_a_mistake_is_told_once_on_several_ranks(slabmd):
    assert slabmd(LJ, "--dt", "0", ranks=3, status=2).stderr.count("slabmd: ") == 1


def test_a_thermostat_needs_a_temperature(slabmd, small):
    with h5py.File(small, "r+") as file:
        file["settings"].attrs.pop("temperature", None)
    assert "needs --temperature" in slabmd.run(small, thermostat="bussi", status=2).stderr


def test_a_temperature_draws_velocities_only_if_there_are_none(slabmd, small):
    assert "--new-velocities" in slabmd.run(small, steps=0, temperature=5, status=2).stderr
    with h5py.File(small, "r+") as file:
        del file["particles/all/velocity"]
    assert slabmd.run(small, steps=0, temperature=5).initial["temperature"] == pytest.approx(5, rel=0.2)


def test_a_checkpoint_keeps_the_settings_in_force(slabmd, small):
    settings = {"dt": 0.002, "thermostat": "langevin", "temperature": 2, "friction": 7, "seed": 2**64 - 1}
    slabmd.run(small, steps=7, checkpoint="state.h5", **settings)
    rest = slabmd.run("state.h5")
    assert (rest.report["first_step"], rest.report["last_step"]) == (7, 14)
    assert rest.checksum == slabmd.run(small, steps=14, **settings).checksum
    assert "new seed" not in rest.stdout
    shown = slabmd("info", "state.h5").stdout
    assert "a checkpoint" in shown and "langevin at 2" in shown and "friction 7" in shown

    reseeded = slabmd.run("state.h5", seed=5)
    assert reseeded.checksum != rest.checksum and "the new seed 5 replaces" in reseeded.stdout


def test_frames_fall_on_the_first_step_and_on_multiples(slabmd, small):
    first = slabmd.run(small, steps=7, frames=5, checkpoint="state.h5")
    assert list(slabmd.run("state.h5", steps=10, frames=5).frames("position", "step")) == [7, 10, 15]
    joined = slabmd.run("state.h5", steps=10, frames=5, trajectory=first.trajectory, append=True)
    assert list(joined.frames("position", "step")) == [0, 5, 10, 15]
    assert re.search(r"Frames +4 of .*\nSteps +0 to 15", slabmd("info", first.trajectory).stdout)


def test_an_ewald_tolerance_overrides_the_stored_mesh(slabmd):
    water = slabmd.generate("water", 700)
    with h5py.File(water, "r+") as file:
        file["forcefield/coulomb"].attrs.update(alpha=4.5, grid=[40, 42, 48], order=6)
    stored = slabmd.run(water, steps=0)
    assert stored.report["pme"]["order"] == 6 and "from the input's alpha, grid and order" in stored.stdout
    chosen = slabmd.run(water, steps=0, ewald_tolerance=5e-4).report["pme"]
    assert chosen == {"grid": [10, 10, 10], "order": 4, "cutoff": 0.9}


def test_generate_gives_one_system_on_any_rank_count(slabmd):
    checksums = []
    for ranks, seed in (1, 7), (3, 7), (1, 8):
        slabmd("generate", "chain", "--atoms", 1000, "--seed", seed, "-o", "chain.h5", ranks=ranks)
        checksums.append(slabmd.run("chain.h5", steps=0).checksum)
    assert checksums[0] == checksums[1] != checksums[2]
