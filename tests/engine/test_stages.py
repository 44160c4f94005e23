"""Studies: files with stages, written here with h5py. The converter's are in test_convert_stages.py."""

import shutil

import h5py
import numpy as np
import pytest

from support import ROOT
from support.files import assert_same_items, log_steps, put
from support.samples import WATER_PME, fluid, water
from support.scripts import code_blocks

HEAT = {"thermostat": "bussi", "temperature": 300.0, "steps": 23}
SQUEEZE = HEAT | {"barostat": "isotropic", "barostat_time": 0.1, "steps": 41}
FREE = {"steps": 17, "restraint_scale": 0.0, "dt": 0.001}


def add_stages(path, *stages):
    """Each stage is a dict of its items: "@name" for an attribute, and "settings" for a dict of those."""
    with h5py.File(path, "r+") as file:
        for number, items in enumerate(stages, 1):
            stage = file.create_group(f"stages/{number}")
            for name, value in items.items():
                if name.startswith("@"):
                    stage.attrs[name[1:]] = value
                elif isinstance(value, dict):
                    stage.require_group(name).attrs.update(value)
                else:
                    stage[name] = value
    return path


def minimize(steps, tolerance=1.0):
    return {"@name": "em", "@task": "minimize", "@force_tolerance": tolerance, "settings": {"steps": steps}}


def run(name, **settings):
    return {"@name": name, "settings": settings}


def tied_water(path):
    system = water(WATER_PME)
    points = {"atom": [0, 3], "position": system.position[[0, 3]], "k": np.full((2, 3), 500.0)}
    return system.but(velocity=None, restraints=points, settings={"dt": 0.002}).write(path)


@pytest.fixture
def study(tmp_path):
    stages = minimize(30), run("nvt", **HEAT), run("npt", **SQUEEZE), run("md", **FREE)
    return add_stages(tied_water(tmp_path / "study.h5"), *stages)


@pytest.fixture
def short(tmp_path):
    """Two runs with frames and a log."""
    outputs = {"trajectory_every": 5, "log_every": 5}
    path = fluid((4, 4, 4), lj={"epsilon": [[1.0]], "sigma": [[1.0]], "cutoff": 2.0}).write(
        tmp_path / "short.h5"
    )
    return add_stages(path, run("a", steps=10, **outputs), run("b", steps=15, dt=0.002, **outputs))


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_study_has_the_bits_of_its_commands_one_by_one(slabmd, backend, study, ranks):
    whole = slabmd.run(study, ranks=ranks)
    stages = whole.report["stages"]
    assert [(s["stage"]["name"], s["steps"]) for s in stages] == [
        ("em", 30),
        ("nvt", 23),
        ("npt", 41),
        ("md", 17),
    ]
    assert {key: value for key, value in whole.report.items() if key != "stages"} == stages[-1]
    assert stages[0]["converged"] is False and "has not converged" in whole.stderr

    state = tied_water(slabmd.folder / "plain.h5")
    words = ("--steps", 30, "--force-tolerance", 1, "--backend", backend)
    slabmd("minimize", state, "-o", "em.h5", *words, status=4)
    released = FREE | {"thermostat": "none", "barostat": "none"}
    for before, stage, settings in zip(stages, stages[1:], (HEAT, SQUEEZE, released), strict=False):
        names = [f"{each['stage']['name']}.h5" for each in (before, stage)]
        alone = slabmd.run(names[0], checkpoint=names[1], **settings)
        assert alone.checksum == stage["checksum"] and alone.final == stage["energy"]["final"]


def test_stages_can_be_run_one_at_a_time(slabmd, study):
    whole, state = slabmd.run(study), study
    for stage in ("em", "2", "npt"):
        alone = slabmd.run(state, stage=stage, checkpoint="state.h5")
        assert len(alone.report["stages"]) == 1
        state = "state.h5"
    assert "only these left: npt, md" in slabmd.refusal("state.h5", "--stage", "nvt")
    assert slabmd.run("state.h5", checkpoint="state.h5", ranks=2).checksum == whole.checksum
    with h5py.File(slabmd.folder / "state.h5") as file:
        assert "study" not in file and file["stage"].attrs["name"] == "md"


def test_a_study_that_is_stopped_again_and_again_ends_as_an_unbroken_one(slabmd, backend, tmp_path):
    outputs = {"trajectory_every": 20, "log_every": 10, "steps": 150}
    stages = minimize(150), run("nvt", **HEAT | outputs), run("npt", **SQUEEZE | outputs), run("md", **FREE)
    study = add_stages(tied_water(tmp_path / "study.h5"), *stages)
    whole = slabmd.run(shutil.copy(study, tmp_path / "whole.h5"), seed=9)

    # A job with no time takes a few steps, and each stage is then finished by a job of its own.
    state, result = "study.checkpoint.h5", slabmd.run(study, max_time=1e-6, seed=9)
    for stage, ranks in (("em", 2), ("nvt", 1), ("npt", 1)):
        assert result.report["stopped_by"] and result.report["stage"]["name"] == stage
        slabmd.run(state, append=True, stage=stage, ranks=ranks)
        result = slabmd.run(state, append=True, max_time=None if stage == "npt" else 1e-6)
    assert result.checksum == whole.checksum and result.final == whole.final
    for name in ("nvt", "npt"):
        paths = (tmp_path / f"{stem}.{name}.h5md" for stem in ("study", "whole"))
        assert_same_items(*paths, apart_from=("/domains",))


def test_each_run_has_files_of_its_own(slabmd, short):
    report = slabmd.run(short).report
    assert [stage["files"]["log"] for stage in report["stages"]] == ["short.a.csv", "short.b.csv"]
    assert log_steps(slabmd.folder / "short.b.csv") == [10, 15, 20, 25]
    assert slabmd.run(short).report["files"]["trajectory"] == "short.run2.b.h5md"

    named = slabmd.run(short, trajectory="x.h5md", log="none", trace="t.json", ranks=2).report
    assert [stage["files"]["trajectory"] for stage in named["stages"]] == ["x.a.h5md", "x.h5md"]
    assert {path.name for path in slabmd.folder.glob("t.*")} == {"t.a.json", "t.json"}
    assert not list(slabmd.folder.glob("*.lock"))


def test_a_later_stages_file_is_checked_before_the_first_step(slabmd, short):
    slabmd.run(short, checkpoint="end.h5", log="x.csv", trajectory="none")
    (slabmd.folder / "x.a.csv").unlink()
    assert "x.csv exists" in slabmd.refusal(short, "--log", "x.csv")
    assert "does not start from" in slabmd.refusal(short, "--checkpoint", "end.h5")


def test_options_hold_for_the_stages_that_have_a_use_for_them(slabmd, study, short):
    stages = slabmd.run(study, steps=20, pressure=5, temperature=280).report["stages"]
    assert [stage["steps"] for stage in stages] == [20, 20, 20, 17]
    assert stages[1]["settings"]["temperature"] == 280 and stages[2]["settings"]["pressure"] == [5, 5, 5]
    assert "--friction needs" in slabmd.refusal(study, "--friction", 1)
    assert "has no stages" in slabmd.refusal(tied_water(slabmd.folder / "plain.h5"), "--stage", "1")

    tiled = slabmd.run(short, replicate="2x1x1")
    slabmd.run(short, replicate="2x1x1", stage="a", checkpoint="tiled.h5")
    assert slabmd.run("tiled.h5").checksum == tiled.checksum and tiled.report["atoms"] == 128


def test_a_stage_replaces_parts_for_itself_alone(slabmd, tmp_path):
    system = fluid(restraints={"atom": [0], "position": [[1, 1, 1]], "k": [[2, 2, 2]]}, settings={"steps": 0})
    stronger = {f"forcefield/lj/{name}": value for name, value in (system.lj | {"epsilon": [[3.0]]}).items()}
    stronger |= {"particles/all/mass": 2 * system.mass, "forcefield/restraints": {}}
    study = add_stages(system.write(tmp_path / "study.h5"), stronger, {})
    first, second = (stage["energy"]["final"] for stage in slabmd.run(study).report["stages"])
    assert first["lj"] == pytest.approx(3 * second["lj"], rel=1e-6) and first["restraint"] == 0
    assert first["kinetic"] == pytest.approx(2 * second["kinetic"]) and second["restraint"] > 0
    slabmd.run(study, stage=1, checkpoint="state.h5")
    assert slabmd.run("state.h5").final == second


def test_the_clock_goes_on_unless_a_stage_sets_it(slabmd, tmp_path):
    ramp = run("ramp", steps=4, thermostat="langevin", temperature=1.0, final_temperature=2.0)
    stages = run("a", steps=3), minimize(2), ramp, {"@first_step": 0} | run("b", steps=2), run("c", steps=5)
    report = slabmd.run(add_stages(fluid().write(tmp_path / "study.h5"), *stages)).report
    a, _, ramp, b, c = report["stages"]
    assert [(s["first_step"], s["last_step"]) for s in (a, ramp, b, c)] == [(0, 3), (3, 7), (0, 2), (2, 7)]
    assert ramp["energy"]["initial"]["kinetic"] == a["energy"]["final"]["kinetic"]
    assert b["energy"]["initial"]["time"] == 0
    assert (report["first_step"], report["steps"]) == (
        0,
        7,
    )  # the last stage only goes on with the one before


def test_a_stage_that_holds_atoms_is_no_part_of_the_run_before(slabmd, tmp_path):
    held = run("b", steps=3) | {"holds/still": {"axes": "x"}}
    study = put(
        add_stages(fluid().write(tmp_path / "study.h5"), run("a", steps=2), held), {"slabmd@version": 3}
    )
    assert slabmd.run(study).report["steps"] == 3


def test_changes_of_the_velocities(slabmd, tmp_path):
    system = fluid(settings={"steps": 0})
    system = system.but(mass=1 + np.arange(len(system)) % 3)
    chosen, mass = np.arange(len(system)) < 80, system.mass[:80]
    changes = {
        "velocity/1": {"factor": [0, 1, 2]},
        "velocity/1/add": np.tile([0.5, 0, 0], (len(system), 1)),
        "velocity/2": {"remove_drift": 1, "remove_spin": 1, "kinetic_energy": 77.0},
        "velocity/2/chosen": chosen,
    }
    study = add_stages(system.write(tmp_path / "study.h5"), {}, changes)
    assert slabmd.run(study, checkpoint="end.h5").checksum == slabmd.run(study, ranks=3).checksum
    with h5py.File(tmp_path / "end.h5") as file:
        velocity = file["particles/all/velocity"][:].astype(float)
    assert velocity[~chosen] == pytest.approx(system.velocity[~chosen] * [0, 1, 2] + [0.5, 0, 0], abs=1e-6)
    assert (mass @ velocity[chosen] ** 2).sum() / 2 == pytest.approx(77)
    assert abs(mass @ velocity[chosen]).max() < 1e-4
    assert abs(mass @ np.cross(system.position, velocity)[chosen]).max() < 1e-3


@pytest.mark.parametrize(
    ("stage", "message"),
    [
        ({"settings": {"setps": 1}}, "/stages/2/settings@setps is unknown"),
        ({"setings": {"steps": 1}}, "/stages/2/setings is unknown"),
        ({"settings": {"thermostat": "bussi"}}, "stage 2 (stage2): the bussi thermostat needs"),
        ({"@name": "../x"}, "letters, digits"),
        ({"@name": "stage1"}, "both named stage1"),
        ({"@force_tolerance": 1.0}, "needs a @task of minimize"),
        ({"@new_velocities": 1}, "needs a temperature"),
        ({"particles/all/position": np.zeros((200, 3))}, "takes it over from the one before"),
        ({"forcefield/lj/cutoff": 2.0}, "/stages/2/forcefield/lj/epsilon is missing"),
        ({"velocity/2": {"remove_drift": 1}}, "velocity/1 is missing"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_in_a_later_stage_is_refused_at_once(slabmd, tmp_path, stage, message):
    assert message in slabmd.refusal(
        add_stages(fluid().but(settings={}).write(tmp_path / "study.h5"), {}, stage)
    )


def test_the_number_of_stages_has_a_limit(slabmd, tmp_path):
    study = add_stages(fluid().write(tmp_path / "study.h5"), *[{}] * 257)
    assert "has 257 stages; the limit is 256" in slabmd.refusal(study)


def test_an_unsound_stage_ends_the_study_and_leaves_the_state_before_it(slabmd, short):
    put(short, {"stages/2/settings@dt": 5.0})
    result = slabmd.run(short, checkpoint="state.h5", status=3)
    assert [stage["verdict"] for stage in result.report["stages"]] == ["pass", "fail"]
    assert "stage 2 (b):" in result.stderr
    assert slabmd.run("state.h5", dt=0.002).report["last_step"] == 25


def test_bench_times_the_last_run(slabmd, short):
    assert "of 0.002 tau" in slabmd("bench", short, "--steps", 10, "--repeats", 1, "--backend", "cpu").stdout


def test_info_and_minimize_take_a_study(slabmd, study):
    shown = slabmd("info", study).stdout
    assert "Stage        1 of 4, em: a minimisation" in shown
    assert "stage 3, npt: 41 steps of 0.002 ps, bussi at 300 K, isotropic barostat, restrained" in shown
    slabmd(
        "minimize",
        study,
        "-o",
        "relaxed.h5",
        "--steps",
        30,
        "--force-tolerance",
        1,
        "--backend",
        "cpu",
        status=4,
    )
    assert slabmd.run("relaxed.h5").checksum == slabmd.run(study).checksum


def test_the_manuals_lines_make_a_study(slabmd, monkeypatch):
    water(WATER_PME).write(slabmd.folder / "study.h5")
    monkeypatch.chdir(slabmd.folder)
    exec(code_blocks((ROOT / "docs" / "stages.md").read_text(), "python"), {})
    stages = slabmd.run("study.h5", steps=5).report["stages"]
    assert [stage["stage"]["task"] for stage in stages] == ["minimize", "run", "run"]
    assert [stage["settings"]["temperature"] for stage in stages[1:]] == [50, 300]
