"""LAMMPS's tabulated and hybrid pair styles: slabmd's answers against LAMMPS's own, and refusals."""

import gzip
import json

import numpy as np
import pytest

from support.conversion import convert
from support.lammps_samples import WATCHED, data_file, script
from support.potential_samples import ANSWERS, FILES, HALVED, METAL, SCRIPTS, block


@pytest.fixture
def lammps(tmp_path):
    def run(commands, status=0, **changed):
        files = {"in.lammps": script(commands), "rings.data": data_file()} | FILES | changed
        return convert(tmp_path, files, inputs=["in.lammps"], status=status)

    return run


@pytest.mark.parametrize("name", SCRIPTS)
def test_energies_and_forces_are_those_of_lammps(lammps, slabmd, name):
    answers, unit = (
        json.loads(ANSWERS.read_text())[name],
        96.4853321 if "units metal" in SCRIPTS[name] else 4.184,
    )
    converted = lammps(SCRIPTS[name])
    assert "not the slope" not in converted.messages
    result = slabmd.run(converted.path, steps=0, frames=1)
    for term in "lj", "coulomb", "kinetic":
        assert result.initial[term] / unit == pytest.approx(answers[term], rel=1e-5), term
    force = result.frames("force")[0, :WATCHED].ravel().astype(float) * 0.1 / unit
    assert force == pytest.approx(answers["force"], abs=3e-5 * abs(force).max())


def test_a_thermostat_that_splits_types_keeps_their_potentials(lammps, slabmd):
    commands = SCRIPTS["metal-and-fluid"] + "; fix 1 all nve"
    whole = slabmd.run(lammps(commands).path, steps=0).initial["lj"]
    split = lammps(commands + "; group some id 1:30; fix 2 some langevin 300 300 1 1")
    assert len(split["types/name"]) > 4
    assert slabmd.run(split.path, steps=0).initial["lj"] == pytest.approx(whole, rel=1e-6)


def test_a_potential_file_may_be_packed_have_dos_lines_and_lie_elsewhere(lammps, tmp_path, monkeypatch):
    plain = lammps(SCRIPTS["setfl"]).contents
    monkeypatch.setenv("LAMMPS_POTENTIALS", str(tmp_path / "potentials"))
    packed = {"potentials/other.gz": gzip.compress(FILES["three.eam.alloy"].replace("\n", "\r\n").encode())}
    assert lammps(SCRIPTS["setfl"].replace("three.eam.alloy", "other.gz"), **packed).contents == plain


def test_a_table_whose_columns_disagree_follows_its_forces(lammps):
    table = "FLAT\nN 5\n\n" + "".join(f"{r} {r} 0 2\n" for r in range(1, 6))
    result = lammps(HALVED + "pair_style table linear 99; pair_coeff * * flat FLAT", flat=table)
    assert "not the slope of its energies" in result.messages
    energy = result["forcefield/table/energy"][0]
    assert energy == pytest.approx(4.184 * np.linspace(8, 0, len(energy)))


def dimer(folder, distance, commands, files, status=0):
    """Two atoms in a box of 20."""
    atoms = f"create_atoms 1 single 1 1 1; create_atoms 1 single {1 + distance} 1 1; mass 1 1;"
    text = script(commands.format(atoms="region box block 0 20 0 20 0 20; create_box 1 box;" + atoms))
    return convert(folder, {"in.dimer": text} | files, inputs=["in.dimer"], status=status)


def lj_table(r, first_force=None):
    rows = np.column_stack([r, 4 * (r**-12 - r**-6), 48 * r**-13 - 24 * r**-7])
    rows[0, 2] = first_force or rows[0, 2]
    return {"lj.table": f"LJ\nN {len(r)}\n\n" + "".join(f"{i} {block(row)}" for i, row in enumerate(rows, 1))}


TABLE = "{atoms} pair_style table linear 400; pair_coeff 1 1 lj.table LJ"


@pytest.mark.parametrize(
    "table",
    [
        lj_table(np.linspace(1e-6, 9, 400) ** 0.5),
        lj_table(np.linspace(1e-2, 9, 200) ** 0.5),
        lj_table(np.linspace(0.01, 3, 120)),
        lj_table(np.linspace(0.8, 3, 100), first_force=1e308),
        lj_table(np.linspace(0.8, 3, 100), first_force=1e12),
    ],
    ids=["even in r squared", "coarse", "even in r", "infinite force", "huge force"],
)
def test_a_steep_wall_leaves_the_rest_of_a_table_alone(tmp_path, slabmd, table):
    converted = dimer(tmp_path, 2 ** (1 / 6), TABLE, table)
    assert "not the slope" not in converted.messages
    assert slabmd.run(converted.path, steps=0).initial["lj"] == pytest.approx(-1, abs=1e-3)


def test_a_table_that_is_huge_throughout_is_refused(tmp_path):
    table = {"lj.table": "LJ\nN 2\n\n1 1 0 0\n2 2 1e308 0\n"}
    assert "at r = 2 the table has a number over" in dimer(tmp_path, 1.5, TABLE, table, status=2).messages


@pytest.mark.parametrize("steps_past", [1.2, 1.6, 1.99, 7.6])
def test_eam_holds_its_last_values_up_to_the_cutoff(tmp_path, slabmd, steps_past):
    """F is -2 rho, rho falls to 0.5, and r phi to 3."""
    r, cutoff = np.arange(41) * 0.1, 4 + 0.1 * steps_past
    functions = block(-2 * r) + block(0.5 + (4 - r) ** 4) + block(3 + (4 - r) ** 4)
    files = {"a.eam.alloy": f"\n\n\n1 Au\n41 0.1 41 0.1 {cutoff}\n79 197 4 fcc\n{functions}"}
    commands = "units metal; {atoms} pair_style eam/alloy; pair_coeff * * a.eam.alloy Au"
    found = slabmd.run(dimer(tmp_path, cutoff - 0.01, commands, files).path, steps=0).initial["lj"]
    assert found / 96.4853321 == pytest.approx(2 * -2 * 0.5 + 3 / (cutoff - 0.01), rel=1e-4)


@pytest.mark.parametrize(
    ("commands", "cause"),
    [
        (METAL + "pair_style eam/alloy; pair_coeff * * three.eam.alloy Ni Al Cu Fe", "no element 'Cu'"),
        (METAL + "pair_style eam/alloy; pair_coeff * * three.eam.alloy Ni Al", "for each of the 4 types"),
        (METAL + "pair_style eam/alloy; pair_coeff * * three.eam.alloy Ni Al NULL Fe", "no coefficients"),
        (METAL + "pair_style eam/fs; pair_coeff * * three.eam.alloy Ni Al Ni Fe", "three.eam.alloy:"),
        (METAL + "pair_style eam; pair_coeff * * absent.eam", "cannot find absent.eam"),
        (METAL + "pair_style hybrid eam eam/alloy", "more than one EAM style"),
        (METAL + "pair_style hybrid tersoff morse 3", "hybrid with tersoff is not supported"),
        (METAL + "pair_style table linear 100 pppm", "table with pppm is not supported"),
        (
            METAL + "pair_style hybrid eam soft 2; pair_coeff * * eam first.eam; pair_coeff 1 2 soft 1",
            "only some",
        ),
        (SCRIPTS["setfl"].replace("metal", "lj"), "in units metal"),
        (HALVED + "pair_style eam; pair_coeff * * first.eam", "special_bonds excludes"),
        (HALVED + "pair_style table spline 99; pair_coeff * * pairs.table ODD", "a section named 'ODD'"),
        (HALVED + "pair_style table spline 99; pair_coeff * * pairs.table EVEN 7.5", "outside the table"),
        (HALVED + "pair_style morse 5; pair_coeff 1*3 * 1 1 1", "types 4 and 4 have no coefficients"),
        (HALVED + "pair_style morse 5; pair_coeff * * 1 1e308 1", "too large or too small"),
        (HALVED + "pair_style soft 1e-308; pair_coeff * * 1", "too large or too small"),
        (HALVED + "pair_style buck 5; pair_coeff * * 1 0 1", "rho should be above 0"),
        (HALVED + "pair_style hybrid morse 5 soft 2; pair_coeff * * buck 1 1 1", "parts: morse, soft"),
        (
            HALVED + "pair_style hybrid soft 5 coul/cut 8; pair_coeff * * coul/cut; pair_coeff 1 2 soft 1",
            "Coulomb",
        ),
    ],
)
def test_what_cannot_be_converted_is_refused_by_name(lammps, commands, cause):
    assert cause in lammps(commands, status=2).messages
