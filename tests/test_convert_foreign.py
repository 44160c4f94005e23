"""AMBER, GROMACS and CHARMM files of one water and one ion, read through OpenMM."""

import gzip
import importlib.util

import numpy as np
import pytest

from support.conversion import convert
from support.reference import Reference

needs_openmm = pytest.mark.skipif(not importlib.util.find_spec("openmm"), reason="openmm is not installed")

POSITION = np.array([[10, 10, 10], [11, 10, 10], [9.8, 11, 10], [10, 8.5, 12.5]])  # Angstrom
ATOMS = [(1, "HOH", "O", "OW", -0.8, 15.999), (1, "HOH", "H1", "HW", 0.4, 1.008)]
ATOMS += [(1, "HOH", "H2", "HW", 0.4, 1.008), (2, "NA", "NA", "NA", 1.0, 22.99)]
# The force field is the same in all three: only oxygen and the ion have LJ, with 1 kcal/mol and 3 Angstrom.
C12, C6 = 4 * 3.0**12, 4 * 3.0**6


def prmtop():
    def section(flag, layout, values):
        count, form = {"20a4": (20, "{:4}"), "10I8": (10, "{:8d}"), "5E16.8": (5, "{:16.8E}")}[layout]
        rows = ["".join(map(form.format, values[i : i + count])) for i in range(0, len(values), count)]
        return f"%FLAG {flag}\n%FORMAT({layout})\n" + "\n".join(rows) + "\n"

    words = {"ATOM_NAME": [a[2] for a in ATOMS], "AMBER_ATOM_TYPE": [a[3] for a in ATOMS]}
    words |= {"RESIDUE_LABEL": ["WAT", "NA"]}
    integers = {
        "POINTERS": [4, 2, 2, 0, 1, 0, 0, 0, 0, 0, 5, 2, 0, 0, 0, 1, 1, 0, 2, *[0] * 8, 1, 3, 0, 0],
        "ATOM_TYPE_INDEX": [1, 2, 2, 1],
        "ATOMIC_NUMBER": [8, 1, 1, 11],
        "NUMBER_EXCLUDED_ATOMS": [2, 1, 1, 1],
        "EXCLUDED_ATOMS_LIST": [2, 3, 3, 0, 0],
        "NONBONDED_PARM_INDEX": [1, 2, 2, 3],
        "RESIDUE_POINTER": [1, 4],
        "BONDS_INC_HYDROGEN": [0, 3, 1, 0, 6, 1],
        "ANGLES_INC_HYDROGEN": [3, 0, 6, 1],
        "DIHEDRALS_INC_HYDROGEN": [],
        **{f"{kind}_WITHOUT_HYDROGEN": [] for kind in ("BONDS", "ANGLES", "DIHEDRALS")},
    }
    reals = {
        "CHARGE": [18.2223 * a[4] for a in ATOMS],
        "MASS": [a[5] for a in ATOMS],
        "BOND_FORCE_CONSTANT": [500],
        "BOND_EQUIL_VALUE": [0.96],
        "ANGLE_FORCE_CONSTANT": [50],
        "ANGLE_EQUIL_VALUE": [np.radians(104)],
        **{f"DIHEDRAL_{what}": [] for what in ("FORCE_CONSTANT", "PERIODICITY", "PHASE")},
        "HBOND_ACOEF": [],
        "HBOND_BCOEF": [],
        "LENNARD_JONES_ACOEF": [C12, 0, 0],
        "LENNARD_JONES_BCOEF": [C6, 0, 0],
        "BOX_DIMENSIONS": [90, 30, 30, 30],
    }
    groups = {"20a4": words, "10I8": integers, "5E16.8": reals}
    return "%VERSION  VERSION_STAMP = V0001.000\n" + "".join(
        section(flag, layout, values) for layout, group in groups.items() for flag, values in group.items()
    )


def inpcrd():
    rows = [*POSITION.reshape(2, 6), [30, 30, 30, 90, 90, 90]]
    return "water and ion\n    4\n" + "".join("%12.7f" * 6 % tuple(row) + "\n" for row in rows)


TOP = """#include "small.itp"
[ moleculetype ]
HOH 2
[ atoms ]
1 OW 1 HOH O 1 -0.8 15.999
2 HW 1 HOH H1 1 0.4 1.008
3 HW 1 HOH H2 1 0.4 1.008
[ bonds ]
1 2 1 0.096 418400
1 3 1 0.096 418400
[ angles ]
2 1 3 1 104 418.4
[ moleculetype ]
NA 1
[ atoms ]
1 NA 1 NA NA 1 1.0 22.99
[ system ]
water and ion
[ molecules ]
HOH 1
NA 1
"""
ITP = """[ defaults ]
1 {rule} no 1 1
[ atomtypes ]
OW 8 15.999 0.0 A {lj}
HW 1 1.008 0.0 A 0 0
NA 11 22.99 0.0 A {lj}
"""
GRO = "water and ion\n4\n"
for i, (residue, residue_name, name, *_) in enumerate(ATOMS):
    GRO += f"{residue:5}{residue_name:5}{name:>5}{i + 1:5}" + "%8.3f" * 3 % tuple(POSITION[i] / 10)
    GRO += f"{0.1 * i:8.4f}-10.2500{0:8.4f}\n"
GRO += "   3.0 3.0 3.0\n"
G96 = "TITLE\nwater and ion\nEND\nPOSITION\n# a comment\n"
G96 += "".join(f"1 HOH X 1 {x} {y} {z}\n" for x, y, z in POSITION / 10)
G96 += "END\nVELOCITYRED\n" + "0.3 -10.25 0\n" * 4 + "END\nBOX\n3 3 3\nEND\n"

PSF = "PSF\n\n       1 !NTITLE\n* water and ion\n\n       4 !NATOM\n"
PDB = "CRYST1   30.000   30.000   30.000  90.00  90.00  90.00 P 1           1\n"
for i, (residue, residue_name, name, kind, charge, mass) in enumerate(ATOMS):
    PSF += f"{i + 1:8} A {residue} {residue_name} {name} {kind} {charge} {mass} 0\n"
    PDB += (
        f"HETATM{i + 1:5}  {name:3} {residue_name:3} A{residue:4}    "
        + "%8.3f" * 3 % tuple(POSITION[i])
        + "\n"
    )
PSF += "\n2 !NBOND\n1 2 1 3\n\n1 !NTHETA\n2 1 3\n\n"
PSF += (
    "".join(f"0 !{name}\n\n\n" for name in ("NPHI", "NIMPHI", "NDON", "NACC", "NNB")) + "1 0 !NGRP\n0 0 0\n\n"
)
PRM = f"""* water and ion
*
ATOMS
MASS 1 OW 15.999
MASS 2 HW 1.008
MASS 3 NA 22.99
BONDS
OW HW 500 0.96
ANGLES
HW OW HW 50 104
NONBONDED
OW 0 -1.0 {1.5 * 2 ** (1 / 6)}
HW 0 0 0.2
NA 0 -1.0 {1.5 * 2 ** (1 / 6)}
END
"""

AMBER = {"a.prmtop": prmtop(), "a.inpcrd": inpcrd()}
GROMACS = {"conf.gro": GRO, "topol.top": TOP, "small.itp": ITP.format(rule=2, lj="0.3 4.184")}
CHARMM = {"a.psf": PSF, "a.pdb": PDB, "a.prm": PRM}
INPUTS = {
    "amber": AMBER,
    "amber-gzip": {f"{name}.gz": gzip.compress(text.encode()) for name, text in AMBER.items()},
    "gromacs": GROMACS,
    "gromacs-g96": {"conf.g96": G96, "topol.top": TOP, "small.itp": GROMACS["small.itp"]},
    "gromacs-c6-c12": GROMACS | {"small.itp": ITP.format(rule=1, lj=f"{4.184e-6 * C6} {4.184e-12 * C12}")},
    "gromacs-geometric": GROMACS | {"small.itp": ITP.format(rule=3, lj="0.3 4.184")},
    "gromacs-windows": GROMACS | {"topol.top": "\ufeff" + TOP.replace("\n", "\r\n")},
    "charmm": CHARMM,
}


def foreign(folder, files, *options, status=0):
    inputs = [name for name in files if not name.endswith(".itp")]
    return convert(folder, files, *options, inputs=inputs, status=status)


@needs_openmm
@pytest.mark.parametrize("name", INPUTS)
def test_all_formats_give_the_textbook_energies(tmp_path, name):
    result = foreign(tmp_path, INPUTS[name], "--constraints", "none")
    energy = Reference(result.system).energy
    first, second, ion = (np.linalg.norm(POSITION[i] - POSITION[0]) for i in (1, 2, 3))
    angle = np.arccos((POSITION[1] - POSITION[0]) @ (POSITION[2] - POSITION[0]) / first / second)
    assert energy["bond"] == pytest.approx(4.184 * 500 * ((first - 0.96) ** 2 + (second - 0.96) ** 2))
    assert energy["angle"] == pytest.approx(4.184 * 50 * (angle - np.radians(104)) ** 2)
    tail = 2 * np.pi * 2**2 / 30**3 * (C12 / 9e9 - C6 / 3e3) * result["forcefield/lj@tail"]
    assert energy["lj"] == pytest.approx(4.184 * (C12 / ion**12 - C6 / ion**6 + tail), rel=1e-4)
    assert result["particles/all/charge"] == pytest.approx([-0.8, 0.4, 0.4, 1])
    assert result["particles/all/box/edges"] == pytest.approx([3, 3, 3])


@needs_openmm
def test_defaults_and_options(tmp_path):
    result = foreign(tmp_path, GROMACS)
    assert len(result["topology/constraint/atoms"]) == 3
    assert [result[f"forcefield/coulomb@{key}"] for key in ("method", "cutoff")] == ["pme", 1.0]
    result = foreign(
        tmp_path,
        CHARMM,
        *["--coulomb", "reaction-field", "--cutoff", "1.1", "--switch", "0.9", "--box", "4", "5", "6"],
    )
    assert [result[f"forcefield/coulomb@{key}"] for key in ("method", "cutoff")] == ["reaction_field", 1.1]
    assert result["forcefield/lj@switch_distance"] == 0.9
    assert result["particles/all/box/edges"].tolist() == [4, 5, 6]


@needs_openmm
@pytest.mark.parametrize("name", ["gromacs", "gromacs-g96"])
def test_gromacs_velocities(tmp_path, name):
    assert foreign(tmp_path, INPUTS[name])["particles/all/velocity"][3] == pytest.approx([0.3, -10.25, 0])


@needs_openmm
@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.prmtop": prmtop()}, "AMBER needs prmtop and inpcrd"),
        (AMBER | {"a.prmtop": prmtop()[:900]}, "a.prmtop: OpenMM's reader says"),
        (GROMACS | {"topol.top": TOP.replace("small", "absent")}, "absent.itp"),
        (GROMACS | {"topol.top": TOP.replace("HOH 1\n", "HOH 2\n")}, "7 atoms, but coordinates for 4"),
        (GROMACS | {"conf.gro": GRO.replace("3.0 3.0 3.0", "3.0 3.0 3.0 0 0 1 0 0 0")}, "triclinic"),
        (CHARMM | {"a.pdb": PDB.partition("\n")[2]}, "--box"),
    ],
)
def test_refusal_names_the_cause(tmp_path, files, message):
    assert message in foreign(tmp_path, files, status=2).messages


def test_without_openmm_the_message_says_what_to_install(tmp_path, monkeypatch):
    find_spec = importlib.util.find_spec
    monkeypatch.setattr(
        importlib.util, "find_spec", lambda name: (name != "openmm" and find_spec(name)) or None
    )
    monkeypatch.setattr("slabmd_tools.launch.INTERPRETERS", ())
    assert "pip install openmm" in foreign(tmp_path, AMBER, status=2).messages
