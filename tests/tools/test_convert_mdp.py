"""GROMACS's run parameters. The pair potentials that they choose are in test_convert_gromacs.py."""

import json
import math

import numpy as np
import pytest

from slabmd_tools.convert.gromacs.mdp_keys import HONOURED
from support.conversion import convert
from support.gromacs_samples import ANSWERS, MIXTURE, SALT, sample

MDOUT = json.loads(ANSWERS.read_text())["mdout.mdp"]  # what grompp makes of an empty .mdp
COUPLED = "tc-grps = Water Rest; tau-t = 0.5 0.2; ref-t = 310 310"


def run(folder, mdp, *options, status=0, molecules=MIXTURE, velocity="", output="out.h5"):
    files = sample(mdp=mdp, molecules=molecules)
    lines = files["conf.gro"].split("\n")
    files["conf.gro"] = "\n".join([*lines[:2], lines[2] + velocity, *lines[3:]])
    inputs = ["run.mdp", "topol.top", "conf.gro"]
    return convert(folder, files, *options, inputs=inputs, status=status, output=output)


def test_defaults_are_those_of_grompp(tmp_path):
    theirs = {
        key.strip().replace("vdw-type", "vdwtype"): value.strip()
        for key, value in (line.split("=") for line in MDOUT)
    }
    theirs["gen-seed"] = "-1"  # grompp writes the one that it has drawn
    ours = {key: value for key, value in HONOURED.items() if not key.startswith("pull-")}  # as pull is off
    assert {key: theirs[key] for key in ours} == ours
    assert run(tmp_path, "\n".join(MDOUT)).contents == run(tmp_path, ";", output="empty.h5").contents


@pytest.mark.parametrize(
    ("mdp", "settings", "notice"),
    [
        (";", {"dt": 0.001, "steps": 0, "remove_drift": 1, "thermostat": None, "temperature": None}, ""),
        ("DT=4e-3;comment; N_Steps\t=\t50; nsteps =", {"dt": 0.004, "steps": 50}, ""),
        ("nsteps = -1", {"steps": 10**15}, "--max-time"),
        ("tinit = 5", {}, "run.mdp:1: tinit = 5 is passed over"),
        ("comm_mode = none; comm-grps = A B", {"remove_drift": 0}, ""),
        ("nstcomm = 0", {"remove_drift": 0}, ""),
        ("comm-grps = SYSTEM; pull = no; pull-ncoords = 1; deform = 0 0.0 -0", {"remove_drift": 1}, ""),
        (COUPLED, {"thermostat": None, "temperature": None}, ""),
        (
            "Tcoupl = v_rescale; tc_grps = System; tau_t = 0.3; ref_t = 280; ld-seed = 4",
            {"thermostat": "bussi", "temperature": 280, "coupling_time": 0.3, "seed": 4},
            "starts the atoms at rest",
        ),
        (f"tcoupl = nose-hoover; {COUPLED}", {"thermostat": "bussi"}, "nose-hoover becomes the bussi"),
        (f"tcoupl = V-rescale; {COUPLED}", {"temperature": 310, "coupling_time": 0.2}, "become one group"),
        ("tcoupl = yes; tc-grps = System; tau-t = -1; ref-t = 1", {"thermostat": None}, "thermostat off"),
        (
            "gen-vel = yes; gen-temp = 120; gen-seed = 7",
            {"temperature": 120, "seed": 7, "thermostat": None},
            "",
        ),
    ],
)
def test_settings(tmp_path, mdp, settings, notice):
    result = run(tmp_path, mdp)
    assert {key: result[f"settings@{key}"] for key in settings} == settings
    assert notice in result.messages
    assert bool(notice) == bool(result.messages)


def test_stochastic_dynamics_is_langevin(tmp_path):
    result = run(tmp_path, "integrator = sd; tc-grps = System; tau-t = 2; ref-t = 300")
    assert [result["settings@thermostat"], result["settings@temperature"]] == ["langevin", 300]
    assert set(result["types/friction"]) == {0.5}


def test_first_velocities(tmp_path):
    def velocity(name, mdp, **more):
        return run(tmp_path, mdp, output=f"{name}.h5", **more).system.velocity

    moving, thermostat = "  1.0000  2.0000  3.0000", f"tcoupl = v-rescale; {COUPLED}"
    assert velocity("kept", thermostat, velocity=moving)[0].tolist() == [1, 2, 3]
    assert not velocity("rest", thermostat).any()
    assert velocity("left", f"{thermostat}; gen-vel = yes; gen-temp = 310", velocity=moving) is None
    drawn = velocity("drawn", f"{thermostat}; gen-vel = yes; gen-temp = 10", molecules=[("NA", 300)])
    assert 22.99 * np.mean(drawn**2) / 0.00831446 == pytest.approx(10, rel=0.15)  # three deviations
    assert abs(drawn.sum(axis=0)).max() < 1e-12


def test_mesh(tmp_path):
    coulomb = run(tmp_path, "coulombtype = pme; rcoulomb = 1.2; fourier-ny = 31").system.coulomb
    assert math.erfc(1.2 * coulomb["alpha"]) == pytest.approx(1e-5)
    assert [coulomb["order"], *coulomb["grid"]] == [4, 21, 31, 24]
    coulomb = run(tmp_path, "coulombtype = Ewald; fourierspacing = 0.6", output="ewald.h5").system.coulomb
    assert "grid" not in coulomb
    assert coulomb["tolerance"] < 1e-4


@pytest.mark.parametrize(
    ("value", "energy", "pressure"), [("no", 0, 0), ("EnerPres", 1, 1), ("Ener", 1, 0), ("AllEner", 1, 0)]
)
def test_dispersion_correction(tmp_path, slabmd, value, energy, pressure):
    plain = slabmd.run(run(tmp_path, "dispcorr = no", output="plain.h5").path, steps=0).initial
    found = slabmd.run(run(tmp_path, f"dispcorr = {value}").path, steps=0).initial
    tail = found["lj"] - plain["lj"]
    assert (tail < -1e-3) == energy
    # The attraction's tail has a pressure of twice its energy per volume.
    expected = pressure * 16.6054 * 2 * tail / found["volume"]
    assert found["pressure"] - plain["pressure"] == pytest.approx(expected, rel=0.01, abs=1e-4)


def test_reaction_field_serves_rigid_molecules(tmp_path):
    result = run(tmp_path, "coulombtype = reaction-field; epsilon-rf = 60", molecules=[("Water", 2), *SALT])
    assert result["forcefield/coulomb@dielectric"] == 60


def test_a_minimiser_becomes_a_stage(tmp_path):
    result = run(tmp_path, "integrator = steep; emtol = 1000; tcoupl = berendsen; pcoupl = berendsen")
    assert [result["stages/1@task"], result["stages/1@force_tolerance"]] == ["minimize", 1000]
    assert [result["settings@thermostat"], result["settings@barostat"]] == [None, None]


def test_options_replace_the_mdp(tmp_path):
    mdp = "vdw-modifier = Force-switch; constraints = all-bonds; dt = 0.004"
    result = run(
        tmp_path,
        mdp,
        *[
            "--switch",
            "0.8",
            "--cutoff",
            "0.9",
            "--coulomb",
            "pme",
            "--constraints",
            "water",
            "--dt",
            "0.001",
        ],
    )
    assert [result[f"forcefield/lj@{key}"] for key in ("modifier", "switch_distance")] == ["switch", 0.8]
    assert [result[f"forcefield/coulomb@{key}"] for key in ("method", "cutoff")] == ["pme", 0.9]
    assert [len(result["topology/constraint/atoms"]), result["settings@dt"]] == [6, 0.001]
    assert "run.mdp:2: constraints = all-bonds is replaced by --constraints" in result.messages


REFUSED = {
    "ref-t = 1; REF_T = 1": "run.mdp:2: REF_T is given twice",
    "rcolomb = 1": "run.mdp:1: rcolomb is not a key of an .mdp; did you mean rcoulomb?",
    "dt 0.002": "run.mdp:1: expected KEY = VALUE",
    "dt = 0,002": "run.mdp:1: dt: '0,002' is not a number",
    "dt = 0": "dt = 0 should be above 0",
    "nsteps = 1e6": "'1e6' should be a whole number",
    "nsteps = 100000000000000000": "over the limit",
    "define = POSRES": "start with -D",
    "free_energy = yes": "free energy",
    "E-z = 1 0.1 0": "the old form of electric-field-z",
    "integrator = bd": "integrator = bd is not supported",
    "vdw-modifier = Exact-cutoff": "Exact-cutoff is not supported",
    "vdwtype = PME": "vdwtype = PME is not supported",
    "vdwtype = switch; rvdw-switch = 1": "should be 0 or more and below 1",
    "coulombtype = PME; epsilon-surface = 80": "dipole correction",
    "comm-mode = Angular": "Angular is not supported",
    "tcoupl = berendsen": "needs tc-grps",
}


@pytest.mark.parametrize("mdp", REFUSED)
def test_refusal_names_the_key(tmp_path, mdp):
    assert REFUSED[mdp] in run(tmp_path, mdp, status=2).messages


def test_all_problems_are_listed_at_once(tmp_path):
    messages = run(tmp_path, "pcoupl = berendsen; typo = 1; rvdw = x; vdwtype = user", status=2).messages
    assert all(f"run.mdp:{line}:" in messages for line in (1, 2, 3, 4))
