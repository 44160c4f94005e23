"""LAMMPS scripts: the converted physics against LAMMPS's own answers, run settings, and refusals."""

import json

import numpy as np
import pytest

from support.conversion import convert
from support.lammps_samples import (
    ANSWERS,
    CUT,
    HARMONIC,
    LJ,
    PLAIN,
    REAL,
    SCRIPTS,
    WATCHED,
    data_file,
    data_sections,
    script,
)
from support.reference import TERMS, Reference

UNITS = {"lj": (1, 1), "real": (4.184, 0.1), "metal": (96.4853321, 0.1)}  # energy, length
LONG = REAL + HARMONIC + "pair_style lj/cut/coul/long 8; pair_coeff * * 0.1 3; kspace_style pppm 1e-4;"
CRYSTAL = """units lj; lattice fcc 0.8442; region box block 0 4 0 4 0 4; create_box 1 box; create_atoms 1 box;
    mass 1 2; pair_style lj/cut 2.5; pair_coeff 1 1 1 1;"""


@pytest.fixture
def lammps(tmp_path):
    def run(commands, *options, status=0, sections=None):
        files = {"in.lammps": script(commands), "rings.data": data_file(sections)}
        return convert(tmp_path, files, *options, inputs=["in.lammps"], status=status)

    return run


def per_atom_friction(result):
    return result["types/friction"][result["particles/all/species"]]


@pytest.mark.parametrize("name", SCRIPTS)
def test_energies_and_forces_are_those_of_lammps(lammps, name):
    answers = json.loads(ANSWERS.read_text())[name]
    energy, length = UNITS[script(SCRIPTS[name]).split()[1]]
    system = lammps(SCRIPTS[name]).stage().system
    found = Reference(system)
    assert len(system) == answers["atoms"]
    assert found.kinetic / energy == pytest.approx(answers["kinetic"], rel=1e-6)
    for term in TERMS:  # LAMMPS's erfc is good to 1e-7 of the bare Coulomb energy, of which most cancels
        margin = 1e-3 if term == "coulomb" and "ewald" in SCRIPTS[name] else 1e-9
        expected = pytest.approx(answers.get(term, 0), rel=1e-6, abs=margin)
        assert found.energy[term] / energy == expected, term
    force = found.force[:WATCHED].ravel() * length / energy
    assert force == pytest.approx(answers["force"], abs=1e-5 * abs(force).max())


@pytest.mark.parametrize("heading", ["Pair Coeffs # lj/cut", "PairIJ Coeffs"])
def test_coefficients_may_stand_in_the_data_file(lammps, heading):
    own = [(1, 0.07, 3.4), (2, 0.17, 3.1), (3, 0.02, 1.2), (4, 0.15, 3.15)]
    pairs = [(i, j, (a * b) ** 0.5, (s * t) ** 0.5) for i, a, s in own for j, b, t in own if i <= j]
    sections = data_sections() | {
        heading: pairs if "IJ" in heading else own,
        "Bond Coeffs": [(1, 1, 1), (2, 450, 0.98), (3, 450, 0.98)],
        "Angle Coeffs": [(1, 50, 108), (2, 55, 104.5)],
    }
    styles = "units real; atom_style full; pair_style lj/cut 8; bond_style harmonic; angle_style harmonic;"
    found = Reference(lammps(styles + "read_data rings.data; bond_coeff 1 300 1.5", sections=sections).system)
    assert found.energy == pytest.approx(Reference(lammps(REAL + LJ + HARMONIC).system).energy)


def test_a_pair_that_lammps_scales_from_one_side_only_is_refused(lammps):
    sections = data_sections()
    sections["Angles"][1][2:] = 3, 4, 5  # in place of 2, 3, 4, the second half of the first dihedral
    refused = lammps(PLAIN + "special_bonds amber angle yes", sections=sections, status=2)
    assert "pair of atoms 2 and 4" in refused.messages
    lammps(PLAIN, sections=sections)


@pytest.mark.parametrize("selector", ["b 2 3", "t 3", "m 1.0", "b 2 t 4"])
def test_shake_selectors(lammps, selector):
    result = lammps(PLAIN + f"fix 2 all shake 1e-6 20 0 {selector} a 2")
    atoms, lengths, rows = result.system.topology["constraint"]
    held = {tuple(sorted(pair)): lengths[rows[i], 0] for i, pair in enumerate(atoms) if pair.max() < 10}
    across = 2 * 0.098 * np.sin(np.radians(104.5 / 2))
    assert held == pytest.approx({(5, 6): 0.098, (7, 8): 0.098, (7, 9): 0.098, (8, 9): across})
    assert len(atoms) == 32
    assert len(result["topology/bond_harmonic/atoms"]) == 48
    assert len(result["topology/angle_harmonic/atoms"]) == 40


def test_shake_keeps_to_its_group_and_to_angles_of_two_held_bonds(lammps):
    result = lammps(PLAIN + "group first molecule 1; fix 2 first rattle 1e-6 20 0 m 1.008 a 1")
    assert result["topology/constraint/atoms"].tolist() == [[5, 6], [7, 8], [9, 7]]
    assert len(result["topology/angle_harmonic/atoms"]) == 48


def test_langevin_friction_follows_groups_and_scales(lammps):
    result = lammps(
        PLAIN + "variable T equal 310; group light type 3 4; fix 2 light langevin v_T v_T 500 17 scale 4 2.0"
    )
    assert result["types/friction"] == pytest.approx([0, 0, 2, 1])
    assert [result[f"settings@{key}"] for key in ("thermostat", "temperature", "seed")] == [
        "langevin",
        310,
        17,
    ]


def test_a_langevin_group_may_cut_through_types(lammps):
    energy = Reference(lammps(PLAIN).system).energy
    result = lammps(PLAIN + "group half id <= 40; fix 2 half langevin 300 300 100 1")
    assert per_atom_friction(result) == pytest.approx([10] * 40 + [0] * 40)
    assert Reference(result.system).energy == pytest.approx(energy)


def test_a_thermostatted_script_without_velocities_starts_at_rest(lammps):
    assert not lammps(CRYSTAL + "fix 1 all nvt temp 1 1 0.5")["particles/all/velocity"].any()


def test_nvt_becomes_bussi_with_a_notice(lammps):
    result = lammps(PLAIN + "fix 1 all nvt temp 275 275 100 tchain 1; timestep 2; run 300")
    stored = [
        result[f"settings@{key}"] for key in ("thermostat", "temperature", "coupling_time", "dt", "steps")
    ]
    assert stored == ["bussi", 275, pytest.approx(0.1), pytest.approx(0.002), 300]
    assert "Bussi" in result.messages


def test_kspace_settings(lammps):
    def stored(result):
        return [result[f"forcefield/coulomb@{key}"] for key in ("tolerance", "alpha", "order")]

    assert stored(lammps(LONG)) == [pytest.approx(5e-4), None, None]
    result = lammps(LONG + "kspace_modify gewald 0.3 mesh 16 18 20 order 4")
    assert stored(result) == pytest.approx([5e-4, 3.0, 4])
    assert result["forcefield/coulomb@grid"].tolist() == [16, 18, 20]


def test_created_velocities_have_the_temperature_and_no_drift(lammps):
    result = lammps(CRYSTAL + "velocity all create 1.44 87287 loop geom")
    velocity = result["particles/all/velocity"]
    assert 2 * (velocity**2).sum() / (3 * 256 - 3) == pytest.approx(1.44)
    assert velocity.sum(axis=0) == pytest.approx([0, 0, 0], abs=1e-10)
    assert "random numbers" in result.messages


def test_image_flags_are_kept(lammps):
    assert lammps(PLAIN)["particles/all/image"].tolist() == [row[-3:] for row in data_sections()["Atoms"]]


def test_replicate_joins_molecules_that_have_no_image_flags(lammps):
    energy = Reference(lammps(PLAIN).system).energy
    sections = data_sections()
    sections["Atoms"] = [row[:-3] for row in sections["Atoms"]]
    result = lammps(PLAIN + "replicate 3 2 1", sections=sections)
    assert Reference(result.system).energy == pytest.approx({term: 6 * e for term, e in energy.items()})


def test_types_are_named_by_label_or_element(lammps):
    assert lammps(PLAIN)["types/name"].tolist() == ["C", "N", "H", "O"]
    result = lammps(PLAIN + "labelmap atom 4 OW; mass 1 14.027; mass 2 1.008")
    assert result["types/name"].tolist() == ["T1", "H1", "H2", "OW"]


def test_output_commands_change_no_physics(lammps):
    plain = lammps(PLAIN).contents
    result = lammps(
        PLAIN
        + """compute msd all msd; variable m equal c_msd[4]; fix out all print 10 "${m} # $(pe)"; thermo ${n};
        region ball sphere 0 0 0 3; group ball region ball; dump 1 ball atom 10 x; print "$(temp)";
        unfix out; shell mkdir frames"""
    )
    assert {key[1] for key in result.contents.keys() - plain.keys()} == {
        "log_every",
        "trajectory_every",
        "write",
    }
    assert plain.items() <= result.contents.items()
    assert "passed over compute, fix print, print" in result.messages


def test_names_that_the_input_has_are_kept(lammps):
    result = lammps(PLAIN)
    assert result["names/residue_number"].tolist() == [1 + i // 10 for i in range(80)]
    assert result["names/element"][:10].tolist() == b"C C N C C N H O H H".split()
    assert "names/atom" not in result.contents
    result = lammps(PLAIN + "labelmap atom 1 CA 4 OW; mass 2 15.035; dump_modify 1 element C S H O sort id")
    assert result["names/atom"][:10].tolist() == b"CA CA S CA CA S H OW H H".split()
    assert result["names/element"][2] == b"S"
    assert not any(str(name).startswith("names") for name in lammps(CRYSTAL).contents)


def test_set_finds_atoms_that_are_made_one_by_one(lammps):
    lines = "".join(f"create_atoms 1 single {i} 1 1; set atom {i} charge {i};" for i in (1, 2, 3, 4))
    box = "atom_style charge; region box block 0 9 0 9 0 9; create_box 1 box; mass 1 1;"
    assert lammps(box + lines + "set atom 3* charge 7")["particles/all/charge"].tolist() == [1, 2, 7, 7]


def test_heavy_hydrogen_is_not_helium(lammps):
    assert lammps(PLAIN + "mass 3 4.0; mass 4 10.015")["types/name"].tolist()[2:] == ["H", "O"]


def test_copies_are_nudged_apart(lammps):
    cell = lammps(CRYSTAL)["particles/all/position"]
    result = lammps(CRYSTAL + "replicate 2 1 1")
    edges = result["particles/all/box/edges"]
    nudge = (result["particles/all/position"] - np.concatenate([cell, cell + edges * [0.5, 0, 0]])) / edges
    assert 0 <= nudge.min() < nudge.max() < 2**-30
    assert np.median(abs(nudge[:256] - nudge[256:])) > 2**-32  # slabmd's forces see no finer difference


def test_velocities_that_are_all_zero_are_left_for_slabmd_to_draw(lammps):
    assert "particles/all/velocity" not in lammps(PLAIN + "velocity all set 0 0 0").contents


def test_clear_starts_afresh(lammps):
    plain = lammps(PLAIN).contents
    assert lammps(CRYSTAL + "timestep 9; clear;" + PLAIN).contents == plain


def test_each_run_is_a_stage_and_later_commands_are_left_out(lammps):
    result = lammps(PLAIN + "run 0; timestep 2; run 100; thermo 5; run 50; run 200 upto; timestep 9")
    assert [result.stage(number)["settings@steps"] for number in (1, 2, 3, 4)] == [0, 100, 50, 50]
    assert result.stage()["settings@dt"] == 0.002
    assert "after the last run" in result.messages


def test_first_run_leaves_out_the_others(lammps):
    commands = PLAIN + "run 100; unfix 1; fix 1 all nvt temp 300 300 100; run 100"
    assert lammps(commands).stage(2)["settings@thermostat"] == "bussi"
    result = lammps(commands, "--first-run")
    assert (result["settings@steps"], result["settings@thermostat"]) == (100, None)


def test_options_override_the_script(lammps):
    commands = PLAIN + "variable h index 1; timestep $h"
    assert lammps(commands, "--var", "h", "4")["settings@dt"] == 0.004
    assert lammps(commands, "--dt", "0.0005")["settings@dt"] == 0.0005


def test_every_unsupported_feature_is_listed(lammps, tmp_path):
    features = ["units si", "pair_style meam", "bond_style morse"]
    features += [
        "kspace_style pppm/disp",
        "fix nvt/sllod",
        "fix wall/region",
        "'neb'",
        "neigh_modify exclude",
    ]
    result = lammps(
        """units si; atom_style full; read_data rings.data; pair_style meam;
        pair_coeff * * Cu.eam Cu; bond_style morse; kspace_style pppm/disp 1e-4; fix 1 all nvt/sllod;
        fix 2 all wall/region r lj93 1 1 2.5; neb 0 0 9 9; neigh_modify exclude type 1 1;
        unfix 2; run 9""",
        status=2,
    )
    lines = result.messages.splitlines()[1:]
    assert all(feature in line for feature, line in zip(features, lines, strict=True))
    assert not (tmp_path / "out.h5").exists()


@pytest.mark.parametrize(
    ("commands", "message"),
    [
        (PLAIN + "variable T equal ramp(1,2); fix 2 all langevin v_T v_T 100 1", "changing value v_T"),
        (PLAIN + "fix 2 all langevin 3 3 100 1; fix 3 all langevin 4 4 100 1", "two thermostats on one atom"),
        (PLAIN + "fix 2 all nve", "another fix integrates"),
        (PLAIN + "group a variable v; fix 2 a langevin 1 1 1 1", "group variable is not supported"),
        (PLAIN + "pair_coeff 1 1 0.1 3 6 7", "Coulomb cutoffs"),
        (PLAIN + "pair_coeff 1 5 0.1 3", "unknown atom type 5"),
        (PLAIN + "pair_coeff 1 1 0,1 3", "'0,1' is not a number"),
        (PLAIN + "bond_coeff 1 300", "expected 2 values, found 1"),
        (PLAIN + "pair_cofef 1 1 1 1", "did you mean pair_coeff?"),
        (PLAIN + "timestep ${h}", "--var h"),
        (PLAIN + "variable a equal v_a; timestep $a", "refers to itself"),
        (PLAIN + "include in.lammps", "includes itself"),
        (PLAIN + "replicate 1000 1000 1000", "too many for a system file"),
        (PLAIN + "run 10; jump SELF again", "'jump' is not supported"),
        (PLAIN + "dihedral_style charmm; dihedral_coeff * 1 1 0 1.0", "needs an lj/charmm"),
        (PLAIN + "dihedral_style opls; dihedral_coeff 1 1 1 1 1", "dihedral type 2 has no coefficients"),
        (PLAIN + "kspace_style pppm 1e-4", "needs a pair style with coul/long"),
        (LONG + "kspace_style none", "needs a kspace_style"),
        (LONG + "kspace_modify slab 3.0", "slab needs boundary p p f"),
        (REAL + "pair_style lj/cut 8; pair_coeff 1 1 1 1", "atom type 2 has no coefficients"),
        (REAL + CUT.replace("8.5", "9.5"), "over half the box"),
        (REAL.replace("rings", "absent"), "cannot find absent.data"),
        (REAL.replace("full", "molecular"), "atom_style molecular: id molecule type x y z"),
    ],
    ids=lambda text: text[-28:],
)
def test_refusal_names_the_cause(lammps, commands, message):
    assert message in lammps(commands, status=2).messages
