"""scripts/job.slurm, with stand-ins for srun and sbatch."""

import shlex

import pytest

from slabmd_tools.frames import Frames
from support import ROOT, samples
from support.files import items, log_steps, put
from support.scripts import LAUNCHER, shell, stand_in


@pytest.mark.slow
def test_slurm_jobs_chain_to_the_bits_of_one_run(slabmd, tmp_path):
    system = slabmd.generate("lj", 500)
    stand_in(tmp_path, "srun", f'[[ $1 != --nodes* ]] || exec "${{@:3}}"\nexec {LAUNCHER} -n 2 "$@"')
    stand_in(tmp_path, "sbatch", 'printf "%q " "${@:2}" > queue')
    job = f"'{ROOT}/scripts/job.slurm' '{system}' 60 --trajectory-every 20"
    shell(tmp_path, job, MAX_TIME="0.000001", SLURM_JOB_NAME="chain")
    shell(tmp_path, "mv queue next; bash next", SLURM_JOB_NAME="chain")
    assert not (tmp_path / "queue").exists()
    assert "already at step 60" in shell(tmp_path, job, SLURM_JOB_NAME="chain").stdout
    assert (
        slabmd.run(tmp_path / "chain.checkpoint.h5", steps=0).checksum
        == slabmd.run(system, steps=60).checksum
    )
    assert {0, 20, 40, 60} <= set(Frames(tmp_path / "chain.h5md").steps)


@pytest.fixture
def job(tmp_path):
    stand_in(tmp_path, "srun", 'while [[ $1 == --* ]]; do shift; done\nexec "$@"')
    stand_in(tmp_path, "sbatch", "exit 99")

    def submit(*words, status=0, **env):
        command = shlex.join(map(str, [ROOT / "scripts" / "job.slurm", *words]))
        return shell(tmp_path, command, status, SLURM_JOB_NAME="-job", **env).stderr

    return submit


def test_a_job_neither_continues_another_system_nor_erases_its_frames(job, tmp_path):
    fluid, checkpoint = samples.fluid(), tmp_path / "-job.checkpoint.h5"
    fluid.write(tmp_path / "first.h5")
    fluid.but(velocity=-fluid.velocity).write(tmp_path / "twin.h5")
    fluid.but(mass=2).write(tmp_path / "heavy.h5")
    job("first.h5", 4, "--trajectory-every", 2)
    assert "does not come from ./twin.h5" in job("twin.h5", 8, status=2)
    (tmp_path / "-job.origin").unlink()
    assert "does not come from ./heavy.h5" in job("heavy.h5", 8, status=2)
    assert "--steps cannot be given" in job("first.h5", 8, "--steps", 1, status=2)
    assert items(checkpoint)["/state@step"] == 4
    checkpoint.unlink()
    assert "has gone" in job("first.h5", 8, status=2)
    assert list(Frames(tmp_path / "-job.h5md").steps) == [0, 2, 4]


def test_a_chain_writes_the_frames_and_energies_that_its_system_asks_for(job, tmp_path):
    put(
        samples.fluid().write(tmp_path / "in.h5"), {"/settings@trajectory_every": 3, "/settings@log_every": 2}
    )
    job("in.h5", 4)
    job("in.h5", 8)
    assert list(Frames(tmp_path / "-job.h5md").steps) == [0, 3, 6]
    assert log_steps(tmp_path / "-job.csv") == [0, 2, 4, 6, 8]
    assert [path.name for path in tmp_path.glob("in.*")] == ["in.h5"]


def test_no_title_or_file_name_steers_a_job(job, tmp_path):
    forgery = 'x\nSteps  9, from step 5000 "stopped_by": "SIGUSR1"'
    put(samples.fluid().write(tmp_path / f"-{forgery}"), {"/slabmd@title": forgery})
    job(f"-{forgery}", 2)
    job(f"-{forgery}", 3)
    assert items(tmp_path / "-job.checkpoint.h5")["/state@step"] == 3


def test_a_job_with_gpus_insists_on_them_and_ends_with_any_rank(tmp_path):
    stand_in(
        tmp_path,
        "srun",
        'echo "$SLURM_KILL_BAD_EXIT $SRUN_CPUS_PER_TASK $*" >> steps\n[[ $1 == --* ]] && exec "${@:3}"',
    )
    samples.fluid().write(tmp_path / "fluid.h5")
    job = f"'{ROOT}/scripts/job.slurm' fluid.h5 4"
    shell(tmp_path, job, 1, SLURM_GPUS_ON_NODE="4", SLURM_CPUS_PER_TASK="2")
    started = (tmp_path / "steps").read_text().splitlines()[-1]
    assert started.startswith("1 2 ") and "--backend cuda" in started


def test_a_chain_takes_a_study_to_its_end(slabmd, job, tmp_path):
    steps = {"stages/1/settings@steps": 150, "stages/2/settings@steps": 7, "stages/2/settings@dt": 0.001}
    study = put(samples.fluid().write(tmp_path / "study.h5"), steps)
    assert "give 'end'" in job(study, 9, status=2)
    job(study, "end", status=99, MAX_TIME="0.000001")  # which submits the next
    job(study, "end")
    job(study, "end")  # which has nothing left to do
    assert slabmd.run("./-job.checkpoint.h5", steps=0).checksum == slabmd.run(study).checksum
    assert log_steps(tmp_path / "-job.stage1.csv")[-1] == log_steps(tmp_path / "-job.csv")[0] == 150
