"""The commands that are handed to an installed LAMMPS."""

import os
import shutil
import subprocess

import numpy as np
import pytest

from support.conversion import convert
from support.lammps_samples import MELT, script
from support.scripts import stand_in

needs_lmp = pytest.mark.skipif(not shutil.which("lmp"), reason="LAMMPS is not installed")
DIMER = "dimer\n\n2 atoms\n1 bonds\n\nCoords\n\n1 0 0 0\n2 1 0 0\n\nTypes\n\n1 1\n2 2\n\nBonds\n\n1 1 1 2\n"
PAIRS = "mass * 1; pair_style lj/cut 2; pair_coeff * * 1 0.5; pair_coeff 2 2 3 0.6;"
PART = """part\n\n2 atoms\n1 atom types\n0 5 xlo xhi\n0 5 ylo yhi\n0 5 zlo zhi

Masses\n\n1 3\n\nPair Coeffs\n\n1 2 0.9

Atoms\n\n1 1 1 1 1\n2 1 2 1.2 1\n\nVelocities\n\n1 2 0 0\n2 0 1 0
"""
BUILT = {
    "parts": """pair_style lj/cut 2; read_data part.data extra/atom/types 1; mass 2 9;
        velocity all set 0 0 1 sum yes;
        read_data part.data add append offset 1 0 0 0 0 shift 0.2 1.1 0.5 group new; pair_coeff 1 1 1 1;
        velocity new set NULL NULL 3""",
    "wire": """lattice fcc 1.05 orient x 1 -1 0 orient y 1 1 -2 orient z 1 1 1;
        region box block -3 3 -3 3 0 3; create_box 2 box; region wire cylinder z 0.05 0.1 1.6 INF INF;
        create_atoms 1 region wire; lattice sc 9;
        region hole sphere 0.3 -0.2 4 1.7 units box; region top block INF INF INF INF 6 INF units box;
        region both union 2 hole top; group side region both;"""
    + PAIRS
    + """velocity side set 1 2 3 units box; delete_atoms region hole; set group side type 2;
        displace_atoms side rotate 0 0 0 0 0 1 2.0 units box; change_box all x scale 1.1 remap""",
    "dimers": """atom_style bond; region box block 0 7 0 7 0 7;
        create_box 2 box bond/types 1 extra/bond/per/atom 4 extra/special/per/atom 20; molecule two dimer.mol;
        create_atoms 0 random 30 17 NULL mol two 5; group first type 1;"""
    + PAIRS
    + """bond_style harmonic; bond_coeff 1 9 1.1; delete_atoms overlap 0.5 first all mol yes;
        create_bonds many first first 1 0 0.9""",
}


def lammps(folder, commands, status=0):
    files = {"in.lammps": script(commands), "dimer.mol": DIMER, "part.data": PART}
    return convert(folder, files, inputs=["in.lammps"], status=status)


@needs_lmp
@pytest.mark.parametrize("name", BUILT)
def test_the_atoms_are_those_that_lammps_builds_from_the_whole_script(slabmd, tmp_path, name):
    result = slabmd.run(lammps(tmp_path, BUILT[name]).path)
    asking = BUILT[name] + "; thermo_style custom pe ke; thermo_modify norm no; run 0;"
    (tmp_path / "in.ask").write_text(script(asking + 'print "$(atoms) $(pe) $(ke) $(vol)" file answer'))
    subprocess.run(["lmp", "-in", "in.ask"], cwd=tmp_path, check=True, capture_output=True)
    found = [result.report["atoms"], *(result.final[key] for key in ("potential", "kinetic", "volume"))]
    assert found == pytest.approx(np.loadtxt(tmp_path / "answer"), rel=2e-5)


@needs_lmp
def test_lammps_own_complaint_is_passed_on(tmp_path):
    messages = lammps(tmp_path, MELT + "delete_atoms group nobody", status=2).messages
    assert "in.lammps:11: delete_atoms:" in messages and "group ID" in messages


def test_without_lammps_the_message_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "apt install lammps" in lammps(tmp_path, MELT + "displace_atoms all move 1 0 0", status=2).messages
    lammps(tmp_path, MELT + "region r sphere 0 0 0 1; group only_for_output region r")


@pytest.fixture
def heard(tmp_path, monkeypatch):
    """What a stand-in for LAMMPS has been told, and where."""
    stand_in(tmp_path, "lmp", f'{{ pwd; cat in.build; }} >> "{tmp_path}/heard"; exit 1')
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    return tmp_path / "heard"


def test_lammps_gets_nothing_of_the_script_but_the_builder(tmp_path, heard):
    others = "shell mkdir made; log kept.log; dump 1 all atom 1 kept.dump; print a file kept.txt;"
    lammps(
        tmp_path, MELT + others + "molecule two dimer.mol; create_atoms 0 single 1 1 1 mol two 1", status=2
    )
    folder, *lines = heard.read_text().splitlines()
    assert not os.path.exists(folder) and "molecule two molecule0" in lines
    assert not any(word in line for line in lines for word in ("shell", "kept", "dimer", str(tmp_path)))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ('delete_atoms group """all\nprint x"""', "cannot hand the word"),
        ("displace_atoms all move '$x' 0 0", "cannot hand the word"),
        ("displace_atoms all move v_x 0 0", "the variable v_x"),
        ("create_atoms 1 mesh shape.stl", "create_atoms mesh is not supported"),
        ("create_atoms 1 random 1000000000000 1 NULL", "atoms are too many"),
        ("set group all x 1 vx 2", "set with 'vx'"),
        ("delete_bonds all multi", "without 'remove'"),
    ],
)
def test_what_lammps_is_never_asked(tmp_path, heard, command, message):
    text = script(MELT) + "\n" + command + "\n"
    assert message in convert(tmp_path, {"in.lammps": text}, status=2).messages
    assert not heard.exists()
