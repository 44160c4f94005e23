"""What the inputs of several programs ask of a run in their own ways: output, seeds and no drift."""

import pytest

import test_convert_mdp as gromacs
import test_convert_openmm as openmm
from support.conversion import convert
from support.lammps_samples import MELT, script
from test_convert_barostats import MONTE_CARLO

COUPLED = "tcoupl = v-rescale; tc-grps = System; tau-t = 1; ref-t = 300; "
LANGEVIN = '<Integrator type="LangevinMiddleIntegrator" stepSize=".002" temperature="310" friction="1" {}/>'
NVT = MELT + "velocity all create 1 1; fix 1 all nvt temp 1 1 0.5;"
DRIFT = "velocity all set 0.5 0 0 sum yes units box;"


def from_input(folder, text, status=0):
    if text.startswith("units"):
        return convert(folder, {"in.lammps": script(text)}, status=status)
    if text.startswith("<Integrator"):
        return convert(folder, openmm.FILES | {"integrator.xml": text}, status=status)
    if text.startswith("<"):
        return openmm.changed(folder, openmm.REMOVER, text, status)
    return gromacs.run(folder, text, status=status)


@pytest.mark.parametrize(
    ("text", "frames", "write", "log", "checkpoint"),
    [
        (";", None, None, 1000, None),
        ("nstlog = 0; nstenergy = 0", None, None, None, None),
        ("nstxout-compressed = 500; nstenergy = 5000", 500, "position", 5000, None),
        ("nstxtcout = 20; nstlog = 30; nstenergy = 0", 20, "position", 30, None),
        ("nstxout = 200; nstvout = 300; nstlog = 40; nstenergy = 100", 100, "position,velocity", 20, None),
        ("nstxout = 1000; nstfout = 333", 333, "position,force", 1000, None),
        ("integrator = steep; nstxout = 1", None, None, None, None),
        (MELT + "run 100", None, None, None, None),
        (MELT + "dump 1 all atom 10 a; thermo 5; restart 50 r; run 100", 10, "position", 5, 50),
        (MELT + "dump 1 all custom 10 a id vx fz", 10, "position,velocity,force", None, None),
        (MELT + "dump 1 all atom 10 a; run 100; undump 1; run 100", None, None, None, None),
        (MELT + "run 100; dump 1 all atom 20 a; thermo 50; run 100; thermo 1", 20, "position", 50, None),
        (MELT + "dump 1 all atom 1 a; thermo 1; run 0; undump 1; thermo 0; run 100", None, None, None, None),
        (MELT + "dump 1 all xyz 1 a; dump_modify 1 sort id every 25; run 100", 25, "position", None, None),
        (MELT + "dump 1 all atom 1 a; dump_modify 1 every/time 0.2; run 100", 40, "position", None, None),
        (MELT + "variable s equal logfreq(1,9,10); thermo v_s; run 3000", None, None, 30, None),
        (MELT + "fix 2 all ave/time 2 5 10 c_thermo_temp file t; run 100", None, None, 10, None),
        (MELT + "write_data first; run 100", None, None, None, None),
        (MELT + "run 100; write_restart r; run 50; write_dump all atom a", 150, "position", None, None),
        (MELT + "run 100; run 50; write_restart r", None, None, None, 150),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_output_that_is_asked_for_is_stored(tmp_path, text, frames, write, log, checkpoint):
    result = from_input(tmp_path, text).stage()
    names = ("trajectory_every", "write", "log_every", "checkpoint_every")
    assert [result[f"settings@{name}"] for name in names] == [frames, write, log, checkpoint]


def test_a_dump_must_exist_to_be_ended(tmp_path):
    assert "unknown dump 1" in from_input(tmp_path, MELT + "undump 1", status=2).messages


@pytest.mark.parametrize(
    "text",
    [
        "gen-vel = yes",
        COUPLED + "gen-vel = yes; gen-seed = -1; ld-seed = 4",
        COUPLED + "gen-vel = yes; gen-seed = 4; ld-seed = -1",
        COUPLED + "gen-seed = 4",
        "integrator = sd; tc-grps = System; tau-t = 1; ref-t = 300",
        LANGEVIN.format('randomSeed="0"'),
        MONTE_CARLO.format("", 'pressure="1" randomSeed="0"'),
    ],
    ids=lambda text: text[-30:],
)
def test_a_seed_left_to_chance_is_new_stored_and_shown(tmp_path, text):
    seeds = set()
    for _ in range(2):
        result = from_input(tmp_path, text)
        seeds.add(result["settings@seed"])
        assert f"new seed; storing {result['settings@seed']}\n" in result.messages
    assert len(seeds) == 2


def test_given_seeds_are_kept_and_each_counts(tmp_path):
    def seed(text):
        return from_input(tmp_path, text)["settings@seed"]

    drawn = COUPLED + "gen-vel = yes; gen-seed = 7"
    assert seed(drawn) == seed(drawn + "; ld-seed = 7") == seed(LANGEVIN.format('randomSeed="7"')) == 7
    assert seed(drawn + "; ld-seed = 1") == seed(drawn + "; ld-seed = 1") != seed(drawn + "; ld-seed = 2")


@pytest.mark.parametrize(
    ("commands", "cause"),
    [
        (NVT + DRIFT, "fix nvt on a system that drifts"),
        (
            NVT + DRIFT + "fix 1 all nve; fix 2 all temp/csvr 1 1 0.5 3",
            "fix temp/csvr on a system that drifts",
        ),
        (NVT + DRIFT + "fix 2 all spring/self 1 yz", "fix nvt on a system that drifts"),
        (NVT + DRIFT + "fix 2 all spring/self 1 x", None),
        (NVT + DRIFT + "fix 2 all momentum 10 linear 1 1 1", None),
        (NVT + DRIFT + "fix 1 all nve", None),
        (NVT + "velocity all create 1 5 mom no", None),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_thermostat_that_would_count_drift_as_heat_is_refused(tmp_path, commands, cause):
    messages = from_input(tmp_path, commands, status=2 if cause else 0).messages
    assert cause in messages if cause else "drifts" not in messages


def test_gromacs_counts_drift_as_heat_too(tmp_path):
    files = gromacs.sample(mdp=COUPLED + "comm-mode = None")
    title, count, *atoms, box, _ = files["conf.gro"].split("\n")
    files["conf.gro"] = "\n".join([title, count, *(f"{atom}{1:8.4f}{0:8.4f}{0:8.4f}" for atom in atoms), box])
    result = convert(tmp_path, files, inputs=["topol.top", "conf.gro", "run.mdp"], status=2)
    assert "100% of the kinetic energy" in result.messages


@pytest.mark.parametrize(
    ("text", "precision"),
    [
        ("nstxout-compressed = 5", 0.001),
        ("nstxtcout = 5; xtc-precision = 500", 0.002),
        ("nstxout-compressed = 5; nstxout = 50", None),
        ("compressed-x-precision = 100", None),
    ],
)
def test_compressed_frames_are_rounded(tmp_path, text, precision):
    assert from_input(tmp_path, text)["settings@trajectory_precision"] == precision
