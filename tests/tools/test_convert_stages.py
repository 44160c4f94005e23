"""Several .mdp files, and scripts with several runs. How slabmd runs them is in test_stages.py."""

import numpy as np
import pytest

from support.conversion import convert
from support.gromacs_samples import sample
from support.lammps_samples import MELT, script

FORCES = "coulombtype = PME\nrcoulomb = 0.9\nrvdw = 0.9\n"
BATH = "tcoupl = V-rescale\ntc-grps = System\ntau-t = 0.1\nref-t = 200\nld-seed = 3\n"
PISTON = "pcoupl = C-rescale\ntau-p = 0.1\nref-p = 1\ncompressibility = 4.5e-5\nrefcoord-scaling = com\n"
MDPS = {
    "em.mdp": "integrator = steep\nemtol = 50\nnsteps = 60\n",
    "nvt.mdp": BATH + "define = -DPOSRES\nnsteps = 20\ngen-vel = yes\ngen-temp = 200\ngen-seed = 5\n",
    "npt.mdp": BATH + PISTON + "define = -DPOSRES\nnsteps = 40\n",
    "md.mdp": BATH + "nsteps = 15\nnstxout = 5\nconstraints = h-bonds\n",
}
TIES = "#ifdef POSRES\n[ position_restraints ]\n1 1 900 900 900\n4 1 900 900 900\n#endif\n"
FILES = sample(terms=TIES) | {name: FORCES + text for name, text in MDPS.items()}
HOT = MELT + "velocity all create 1 1; group half id <= 128;"


def gromacs(folder, *inputs, options=(), status=0, output="out.h5"):
    return convert(folder, FILES, *options, inputs=["topol.top", *inputs], status=status, output=output)


def lammps(folder, commands, *options, status=0):
    return convert(folder, {"in.lammps": script(commands)}, *options, status=status)


def test_mdp_files_together_have_the_bits_of_one_conversion_for_each(slabmd, tmp_path):
    reference = ("--reference", tmp_path / "conf.gro")
    study = gromacs(tmp_path, "conf.gro", *MDPS, options=reference)
    assert study["stages/1@task"] == "minimize" and study["stages/1@force_tolerance"] == 50
    stages, state = slabmd.run(study.path).report["stages"], "conf.gro"
    assert [stage["energy"]["final"]["restraint"] > 0 for stage in stages] == [False, True, True, False]
    assert [stage["files"]["trajectory"] for stage in stages] == [None, None, None, "out.md.h5md"]
    for mdp, stage in zip(MDPS, stages, strict=True):
        one = gromacs(tmp_path, state, mdp, options=reference * ("POSRES" in MDPS[mdp]), output="one.h5")
        state = f"{mdp}.h5"
        assert slabmd.run(one.path, checkpoint=state).checksum == stage["checksum"], mdp


def test_an_mdp_may_be_given_twice_and_all_problems_are_named(tmp_path):
    study = gromacs(tmp_path, "conf.gro", "md.mdp", "md.mdp")
    assert [study["stages/1@name"], study["stages/2@name"]] == ["md-1", "md-2"]
    (tmp_path / "a.mdp").write_text("free-energy = yes\n")
    (tmp_path / "b.mdp").write_text("awh = yes\n")
    messages = gromacs(tmp_path, "conf.gro", "a.mdp", "md.mdp", "b.mdp", status=2).messages
    assert "a.mdp:1" in messages and "b.mdp:1" in messages


def test_after_a_minimisation_a_thermostat_starts_from_rest(slabmd, tmp_path):
    stages = slabmd.run(gromacs(tmp_path, "conf.gro", "em.mdp", "md.mdp").path).report["stages"]
    assert stages[1]["energy"]["initial"]["kinetic"] == 0 < stages[1]["energy"]["final"]["kinetic"]


def test_only_a_state_gives_coordinates(slabmd, tmp_path):
    slabmd.run(gromacs(tmp_path, "conf.gro", "md.mdp").path, steps=0, trajectory="run.h5md")
    (tmp_path / "cut.h5").write_bytes((tmp_path / "out.h5").read_bytes()[:3000])
    reduced = slabmd.generate("lj", 500).name
    for name, message in {
        "run.h5md": "give a checkpoint",
        "cut.h5": "damaged",
        reduced: "molecular units",
    }.items():
        assert message in gromacs(tmp_path, name, status=2, output="x.h5").messages


def test_runs_that_change_nothing_have_the_bits_of_one(slabmd, tmp_path):
    bath = HOT + "unfix 1; fix 1 all npt temp 1 1 0.5 iso 1 1 0.5;"
    whole = slabmd.run(lammps(tmp_path, bath + "run 50").path)
    cut = slabmd.run(lammps(tmp_path, bath + "run 13; run 0; thermo 5; run 50 upto").path)
    assert [stage["steps"] for stage in cut.report["stages"]] == [13, 0, 37]
    assert (cut.checksum, cut.final, cut.report["steps"]) == (whole.checksum, whole.final, 50)


def test_what_changes_between_runs_holds_from_then_on(tmp_path):
    commands = HOT + "variable T equal 2; fix 2 half langevin v_T 2 0.1 5; run 5; variable T equal 3;"
    commands += "set group half type 2; timestep 0.001; run 6; unfix 2; pair_coeff 1 1 3 1; run 7"
    first, second, third = map(lammps(tmp_path, commands).stage, (1, 2, 3))
    assert [stage["settings@temperature"] for stage in (first, second, third)] == [2, 3, None]
    assert [stage["settings@dt"] for stage in (first, second, third)] == [0.005, 0.001, 0.001]
    assert [stage["forcefield/lj/c6"][0, 0] for stage in (first, second, third)] == [4, 4, 12]
    assert third["particles/all/species"].tolist() == [1] * 128 + [0] * 128


def test_velocities_are_changed_as_they_are_by_then(slabmd, tmp_path):
    commands = HOT + "run 0; velocity all scale 2; run 9; velocity all scale 0.5; run 0;"
    commands += "velocity all create 3 7 rot yes; run 0; velocity all set 0 0 0;"
    commands += "velocity half set 1 NULL NULL units box;"
    commands += "velocity half set 0 2 0 sum yes units box; run 0"
    stages = slabmd.run(lammps(tmp_path, commands).path).report["stages"]
    kinetic = [stage["energy"]["initial"]["kinetic"] for stage in stages]
    assert kinetic == pytest.approx([*(np.array([1, 2, 0.5, 3]) * 1.5 * 255), 128 * 5 / 2], rel=1e-6)


def test_a_clock_that_is_set_back_does_not_repeat_the_noise(tmp_path):
    study = lammps(tmp_path, MELT + "fix 2 all langevin 1 1 1 5; run 5; run 5; reset_timestep 0; run 5")
    assert [study[f"stages/{n}@first_step"] for n in (1, 2, 3)] == [None, None, 0]
    assert [study.stage(n)["settings@seed"] == 5 for n in (1, 2, 3)] == [True, True, False]


def test_a_minimisation_is_free_of_the_thermostat(tmp_path):
    study = lammps(tmp_path, HOT + "fix 2 all langevin 1 1 1 5; minimize 0 0.5 20 1000; run 5")
    assert (study["stages/1@force_tolerance"], study.stage(1)["settings@steps"]) == (0.5, 200)
    assert [study.stage(n)["settings@thermostat"] for n in (1, 2)] == [None, "langevin"]


@pytest.mark.parametrize(
    ("commands", "message"),
    [
        ("run 1; replicate 2 1 1; run 1", "replicate after a run"),
        ("minimize 0 0 9 9; set region box type 2; run 1", "the atoms have moved"),
        ("run 1; fix 2 all spring/self 1; run 1", "fix spring/self after a run"),
        (
            "unfix 1; fix 1 all npt temp 1 1 1 iso 1 1 1; run 1; timestep $(lx); run 1",
            "lx has no fixed value",
        ),
        ("run 1;" * 257, "limit of 256 stages"),
        ("run 1;" + "velocity all zero linear;" * 64 + "run 1", "limit of 63 between two runs"),
    ],
    ids=lambda text: text[-24:],
)
def test_refusals(tmp_path, commands, message):
    assert message in lammps(tmp_path, HOT + commands, status=2).messages
