"""Groups, outside forces, and open or strained boxes in the input of LAMMPS and GROMACS."""

import json

import numpy as np
import pytest

from support.conversion import convert
from support.files import items
from support.gromacs_samples import SALT, sample
from support.lammps_samples import MELT, PLAIN, data_file, script
from support.protocol_samples import (
    ANSWERS,
    FLAT,
    INDEX,
    MDPS,
    METAL,
    PULL,
    SCRIPTS,
    WALLS,
    WATCHED,
    film,
    gromacs_files,
)

STORED = json.loads(ANSWERS.read_text())
FILM = film("metal", "p p f") + METAL + "fix 1 all nve;"
HALVES = MELT + "group low id <= 128; group high subtract all low; velocity all create 1 1;"
TWO_GROUPS = "tcoupl = v-rescale; tc-grps = First Second; ld-seed = 1; "
ONE_PULL = PULL.replace("ncoords = 4", "ncoords = 1") + "pull-coord1-groups = 1 2; "


def lammps(folder, commands, status=0):
    files = {"in.lammps": script(commands), "rings.data": data_file()}
    return convert(folder, files, inputs=["in.lammps"], status=status)


def gromacs(folder, mdp, status=0, **changes):
    files = gromacs_files(mdp) | {f"{name}.ndx": text for name, text in changes.items()}
    return convert(folder, files, inputs=[name for name in files if "/" not in name], status=status)


def rows(converted, name):
    return [row for first, last in converted[f"groups/{name}"].tolist() for row in range(first, last + 1)]


def assert_ends_as_stored(slabmd, converted, expected):
    result = slabmd.run(converted.path, checkpoint="end.h5")
    velocity = items(slabmd.folder / "end.h5")["/particles/all/velocity"][WATCHED][:12].ravel()
    assert velocity == pytest.approx(expected["velocity"], abs=1e-4)
    assert result.final["kinetic"] == pytest.approx(expected["kinetic"], rel=5e-5)
    return result


@pytest.mark.parametrize("name", [name for name in SCRIPTS if name != "strain"])
def test_a_run_ends_as_in_lammps(slabmd, tmp_path, name):
    expected = STORED[f"lammps {name}"]
    result = assert_ends_as_stored(slabmd, lammps(tmp_path, SCRIPTS[name]), expected)
    if name in (
        "walls",
        "pushes",
    ):  # LAMMPS moves faces at other steps, and has no virial for a slab's dipole
        assert result.final["pressure"] == pytest.approx(expected["pressure"], abs=1)


def test_a_box_is_strained_as_in_lammps(slabmd, tmp_path):
    """Velocities follow the box here and not there, so the run differs by about its strain of 3%."""
    expected = STORED["lammps strain"]
    result = slabmd.run(lammps(tmp_path, SCRIPTS["strain"]).path)
    assert result.report["box"]["edges"] == pytest.approx(expected["edges"], rel=1e-7)
    assert result.final["pressure"] == pytest.approx(expected["pressure"], rel=0.03)


@pytest.mark.parametrize("name", MDPS)
def test_a_run_ends_as_in_gromacs(slabmd, tmp_path, name):
    expected = STORED[f"gromacs {name}"]
    result = assert_ends_as_stored(slabmd, gromacs(tmp_path, MDPS[name]), expected)
    if "linpot" not in MDPS[name]:  # below which GROMACS's virial has that distance, and not the atom's
        assert result.final["pressure"] == pytest.approx(expected["pressure"], abs=0.5)


# ---- Named groups ----


def test_default_groups_stand_beside_those_of_an_index_file(tmp_path):
    result = gromacs(tmp_path, "", index="[ backbone ]\n3 1 3\n[ Backbone ]\n2\n[ none ]\n[ a/b ]\n5")
    expected = {
        "backbone": [0, 2],
        "a_b": [4],
        "C-alpha": [3, 18],
        "MainChain+H": [2, 3, 4, 6, 7, 17, 18, 19, 21, 22],
        "SideChain-H": [0, 1, 5, 15, 16, 20],
        "non-Protein": [*range(8, 15), 23],
        "Ion": [14, 23],
        "CL": [23],
        "W": list(range(8, 14)),
    }
    assert {name: rows(result, name) for name in expected} == expected
    assert not {"/groups/Backbone", "/groups/none", "/groups/Water"} & items(result.path).keys()


@pytest.mark.parametrize(
    ("asking", "count"),
    [
        ("nstxout-compressed = 1; compressed-x-grps = First CL; ", 9),
        ("nstxout-compressed = 1; xtc-grps = First; nstvout = 1; ", 24),
        ("nstxout-compressed = 1; compressed-x-grps = Unknown; ", 24),
        (HALVES + "group few id 1 200; dump 1 low atom 1 a; dump 2 few atom 1 b; run 1", 129),
        (HALVES + "dump 1 low atom 1 a; run 1; write_dump all atom b", 256),
    ],
)
def test_frames_have_the_atoms_that_the_input_asks_for(slabmd, tmp_path, asking, count):
    converted = (lammps if asking.startswith("units") else gromacs)(tmp_path, asking)
    assert slabmd.run(converted.path, frames=1).frames("position").shape[1] == count


def test_groups_in_use_are_kept_when_there_are_too_many(tmp_path):
    index = "".join(f"[ g{number} ]\n{number % 24 + 1}\n" for number in range(300))
    result = gromacs(tmp_path, "freezegrps = g299; freezedim = y y y; ", index=index)
    assert rows(result, "g299") == [11]
    assert "keeps only 256 groups" in result.messages


def test_a_water_site_is_in_the_groups_of_its_oxygen(tmp_path):
    tip4p = "pair_style lj/cut/tip4p/cut 4 3 3 2 0.15 8; pair_coeff * * 0.1 2; group oxygen id 8 18"
    assert rows(lammps(tmp_path, PLAIN + tip4p), "oxygen") == [7, 10, 18, 21]


# ---- Thermostats and drift ----

STORED_FOR_MDP = {
    TWO_GROUPS + "tau-t = 1 -1; ref-t = 300 0; ": {
        "thermostats/First@temperature": 300,
        "thermostats/First@group": "First",
        "thermostats/Second@method": None,
        "settings@thermostat": None,
    },
    TWO_GROUPS + "integrator = sd; tau-t = 1 2; ref-t = 9 9; ": {
        "thermostats/Second@method": "langevin",
        "thermostats/Second@coupling_time": 2,
    },
    TWO_GROUPS + "tau-t = 1 2; ref-t = 9 8; annealing = periodic periodic; annealing-npoints = 2 2; "
    "annealing-time = 0 4 0 4; annealing-temp = 5 6 5 6; init-step = 2000; ": {
        "thermostats/System@period": 4,
        "thermostats/System@start_time": -2,
        "thermostats/System@group": None,
    },
    "comm-grps = First Second; ": {"drift_removal/Second@axes": "xyz", "settings@remove_drift": 0},
    "freezegrps = Ions; freezedim = N N Y; ": {"drift_removal/System@axes": "xyz", "holds/Ions@axes": "z"},
    WALLS + "ewald-geometry = 3dc; ": {"settings@remove_drift": 1, "boundary@slab": 3},
    "deform = 0 0.5 0 0 0 0; nsteps = 20; ": {"deform/y@speed": 0.5, "deform/y@duration": 0.02},
    ONE_PULL + "pull-nstxout = 25; ": {"settings@log_every": 25, "pulls/pull1@reference_pivot": 2},
    ONE_PULL + "integrator = steep; deform = 1 0 0 0 0 0; ": {
        "pulls/pull1@pivot": 16,
        "deform/x@speed": None,
    },
}
STORED_FOR_SCRIPT = {
    "compute t low temp/partial 0 1 1; fix 2 low temp/rescale 20 1 3 0.1 0.5; fix_modify 2 temp t; "
    "fix 3 high langevin 2 2 1 5; run 10 start 0 stop 20": {
        "thermostats/2@axes": "yz",
        "thermostats/2@coupling_time": 0.2,
        "thermostats/2/schedule": [[0, 1], [0.05, 2]],
        "thermostats/3@method": "langevin",
    },
    "fix 2 all temp/berendsen 2 2 0.3": {"settings@thermostat": "bussi", "settings@coupling_time": 0.3},
    "unfix 1; fix 1 low npt temp 2 2 0.3 z 0 0 1": {
        "thermostats/1@group": "low",
        "holds/unintegrated@group": "high",
    },
    "fix 2 low momentum 1 linear 1 0 1": {"drift_removal/low@axes": "xz", "settings@remove_drift": None},
    "fix 2 low setforce 0 0 0; unfix 1; fix 1 low nve; minimize 0 1 1 1": {
        "holds/2@keeps_velocity": 1,
        "holds/unintegrated@group": None,
    },
    "run 1; velocity low set 0 NULL 0; fix 2 low setforce 0 NULL 0; run 1; run 1": {
        "holds/2@axes": "xz",
        "holds/2@keeps_velocity": None,
    },
}


@pytest.mark.parametrize("text", [*STORED_FOR_MDP, *STORED_FOR_SCRIPT], ids=lambda text: text[-40:])
def test_what_is_stored_loads(slabmd, tmp_path, text):
    converted = gromacs(tmp_path, text) if text in STORED_FOR_MDP else lammps(tmp_path, HALVES + text)
    stored, expected = items(converted.stage().path), (STORED_FOR_MDP | STORED_FOR_SCRIPT)[text]
    assert {key: np.asarray(stored.get(f"/{key}")).tolist() for key in expected} == expected
    slabmd.run(converted.path, steps=0)


def test_velocities_are_scaled_by_a_partial_temperature(tmp_path):
    velocity = lammps(tmp_path, HALVES + "compute t low temp/partial 0 1 0; velocity low create 3 7 temp t")[
        "particles/all/velocity"
    ]
    assert (velocity[:128, 1] ** 2).sum() / 127 == pytest.approx(3)


def test_a_checkpoint_between_walls_gives_coordinates_for_the_same_box(slabmd, tmp_path):
    first = slabmd.run(gromacs(tmp_path, MDPS["walls-12-6"]).path, checkpoint="end.h5")
    again = convert(tmp_path, {}, inputs=["topol.top", "end.h5", "run.mdp"], output="again.h5")
    assert slabmd.run(again.path, steps=0).initial["potential"] == pytest.approx(
        first.final["potential"], rel=1e-6
    )


# ---- Refusals ----

MANY_FORCES = "".join(f"fix f{number} all addforce 1 0 0;" for number in range(9))
REFUSED_SCRIPTS = {
    "boundary p fp p": "each axis needs p",
    FLAT.replace("f s p", "p p f"): "in two dimensions z must be p",
    MELT + "boundary p p f": "only before read_data",
    FILM + "fix 2 all wall/lj93 xlo EDGE 1 1 2": "xlo is a face of a periodic axis",
    FILM + "fix 2 all wall/lj93 zlo EDGE 1 -1 2": "the sigma is -0.1",
    FILM + "variable z equal step; fix 2 all wall/reflect zlo v_z; run 1": "changing value v_z",
    FLAT + "run 1; fix 3 all wall/reflect ylo EDGE; run 1": "EDGE of a box that a run has moved",
    FILM
    + "pair_style coul/long 5; pair_coeff * *; kspace_style pppm 1e-4": "needs boundary p p f and kspace",
    FILM + "fix 2 low setforce 1 0 0": "a force other than 0",
    FILM + "fix 2 low setforce 0 0 NULL; fix 3 all langevin 1 1 1 1": "define setforce last",
    FILM + "unfix 1; fix 2 low move wiggle 1 0 0 5": "only linear is",
    FILM + "fix 2 low spring couple low 1 0 0 0 0": "pulled from itself",
    FILM + "fix 2 all addforce 1 0 0 region low": "with 'region'",
    FILM + "fix 2 all deform 1 xy erate 0.1": "strains only x, y and z",
    FILM + "fix 2 all deform 1 x erate 0.1 remap v": "unless all atoms follow the box",
    FILM + "fix 2 all deform 1 z erate 0.1": "along z, which is open",
    FILM + "fix 2 all deform 1 x erate -9; run 99": "shrink to nothing",
    FILM + "unfix 1; fix 1 all npt temp 1 1 1 iso 0 0 1": "the barostat would scale z, which is open",
    FILM + "fix 2 all langevin 1 1 1 1; fix 3 low temp/csvr 1 1 1 1": "two thermostats on one atom",
    FILM + "compute t all temp/com; fix 2 all temp/csvr 1 1 1 1; fix_modify 2 temp t": "compute temp/com",
    FILM + MANY_FORCES: "9 members of /constant_forces; the limit is 8",
    PLAIN + "fix 2 all shake 1 1 0 b 3; group o type 4; fix 3 o setforce 0 0 0": "constrained to each other",
}
REFUSED_MDPS = {
    "freezegrps = Wall; freezedim = Y Y Y; ": "run.mdp:1: freezegrps names Wall, which index.ndx lacks",
    "freezegrps = First; freezedim = Y; ": "freezedim needs 3 words",
    "freezegrps = Waters; freezedim = Y Y N; ": "atoms 8 and 9, counted from 0, are constrained",
    "comm-grps = First Protein; ": "atom 1 is in two groups of comm-grps",
    "electric-field-z = 1 5 0 0; ": "a field that changes in time",
    "acc-grps = First; accelerate = 1 0; ": "accelerate has 2 numbers, but needs 3",
    "deform = 0 0 0 1 0 0; ": "unless its last three are 0",
    "pbc = xy; ": "needs both pbc = xy and nwall = 2",
    WALLS: "without ewald-geometry = 3dc",
    WALLS.replace("CL O", "CL Au") + "ewald-geometry = 3dc; ": "two of the topology's atom types",
    TWO_GROUPS + "tau-t = 1 1; ref-t = 1 1; annealing = single; ": "for each of tc-grps",
    TWO_GROUPS + "tau-t = 1 0; ref-t = 1 1; ": "-1 to go without",
    "pull = yes; ": "pull-coord1-groups needs two different numbers",
    PULL.replace("ncoords = 4", "ncoords = 9"): "over the limit of 8",
    ONE_PULL + "pull-coord1-rat = 1; ": "did you mean pull-coordN-rate?",
    ONE_PULL + "pull-coord1-type = constraint; ": "constraint is not supported",
    ONE_PULL + "pull-coord1-geometry = cylinder; ": "cylinder is not supported",
    ONE_PULL + "pull-coord1-geometry = direction; ": "should be a direction",
    ONE_PULL + "pull-group1-pbcatom = 24; ": "an atom of the group",
    ONE_PULL + "pull-group1-weights = 1 2; ": "weighted by mass alone",
}
REFUSED_INDICES = {
    "1 2 3": "index.ndx: an index file starts with",
    INDEX + "\n[ Odd ]\n1 x": "index.ndx:13: expected the numbers of atoms",
    "[ A ]\n1\n[ B ]\n25": "index.ndx:3: [ B ] has atom 25, but the topology has 1 to 24",
}


@pytest.mark.parametrize("commands", REFUSED_SCRIPTS, ids=REFUSED_SCRIPTS.values())
def test_a_refused_script_is_told_why(tmp_path, commands):
    assert REFUSED_SCRIPTS[commands] in lammps(tmp_path, commands, status=2).messages


@pytest.mark.parametrize("mdp", REFUSED_MDPS, ids=REFUSED_MDPS.values())
def test_a_refused_mdp_is_told_why(tmp_path, mdp):
    assert REFUSED_MDPS[mdp] in gromacs(tmp_path, mdp, status=2).messages


@pytest.mark.parametrize("index", REFUSED_INDICES, ids=REFUSED_INDICES.values())
def test_a_faulty_index_file_is_told_why(tmp_path, index):
    assert REFUSED_INDICES[index] in gromacs(tmp_path, "", status=2, index=index).messages


def test_a_missing_index_file_is_asked_for(tmp_path):
    files = sample(molecules=SALT, mdp="comm-grps = Upper Lower")
    result = convert(tmp_path, files, inputs=["topol.top", "conf.gro", "run.mdp"], status=2)
    assert "comm-grps names Upper, which is no default group; give the .ndx too" in result.messages
