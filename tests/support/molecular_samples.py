"""Small AMBER and CHARMM inputs: a water with an ion, and a chain of five beads with known torsions."""

import numpy as np

POSITION = np.array([[10, 10, 10], [11, 10, 10], [9.8, 11, 10], [10, 8.5, 12.5]])  # Angstrom
ATOMS = [(1, "HOH", "O", "OW", -0.8, 15.999), (1, "HOH", "H1", "HW", 0.4, 1.008)]
ATOMS += [(1, "HOH", "H2", "HW", 0.4, 1.008), (2, "NA", "NA", "NA", 1.0, 22.99)]
# Only oxygen and the ion have LJ, with 1 kcal/mol and 3 Angstrom.
C12, C6 = 4 * 3.0**12, 4 * 3.0**6

# The first four beads make a torsion of 60 degrees, and the last four one of 90.
PHI = np.radians(60)
RADIAL, TANGENT = np.array([np.cos(PHI), np.sin(PHI), 0]), np.array([-np.sin(PHI), np.cos(PHI), 0])
CHAIN = 10 + 1.5 * np.array(
    [[1, 0, 0], [0, 0, 0], [0, 0, 1], RADIAL + np.eye(3)[2], RADIAL + np.eye(3)[2] + TANGENT]
)
BEADS = [(1, "MOL", f"C{i}", f"C{'ABCDE'[i]}", 0.0, 12.011) for i in range(5)]
# A map of 12 x 12 points from -180 degrees with psi fastest, and its value at the chain's torsions.
CMAP = [phi + psi / 100 for phi in range(12) for psi in range(12)]
CMAP_ENERGY = 8 + 9 / 100

# In the order of the old layout.
WATER_PRMTOP = {
    "ATOM_NAME": [a[2] for a in ATOMS],
    "CHARGE": [18.2223 * a[4] for a in ATOMS],
    "MASS": [a[5] for a in ATOMS],
    "ATOM_TYPE_INDEX": [1, 2, 2, 1],
    "NUMBER_EXCLUDED_ATOMS": [2, 1, 1, 1],
    "NONBONDED_PARM_INDEX": [1, 2, 2, 3],
    "RESIDUE_LABEL": ["HOH", "NA"],
    "RESIDUE_POINTER": [1, 4],
    "BOND_FORCE_CONSTANT": [500.0],
    "BOND_EQUIL_VALUE": [0.96],
    "ANGLE_FORCE_CONSTANT": [50.0],
    "ANGLE_EQUIL_VALUE": [np.radians(104)],
    **{f"DIHEDRAL_{what}": [] for what in ("FORCE_CONSTANT", "PERIODICITY", "PHASE")},
    "SOLTY": [],
    "LENNARD_JONES_ACOEF": [C12, 0, 0],
    "LENNARD_JONES_BCOEF": [C6, 0, 0],
    "BONDS_INC_HYDROGEN": [0, 3, 1, 0, 6, 1],
    "BONDS_WITHOUT_HYDROGEN": [],
    "ANGLES_INC_HYDROGEN": [3, 0, 6, 1],
    "ANGLES_WITHOUT_HYDROGEN": [],
    "DIHEDRALS_INC_HYDROGEN": [],
    "DIHEDRALS_WITHOUT_HYDROGEN": [],
    "EXCLUDED_ATOMS_LIST": [2, 3, 3, 0, 0],
    **{name: [] for name in ("HBOND_ACOEF", "HBOND_BCOEF", "HBCUT")},
    "AMBER_ATOM_TYPE": [a[3] for a in ATOMS],
    "TREE_CHAIN_CLASSIFICATION": ["BLA"] * 4,
    "JOIN_ARRAY": [0] * 4,
    "IROTAT": [0] * 4,
    "SOLVENT_POINTERS": [1, 2, 2],
    "ATOMS_PER_MOLECULE": [3, 1],
    "BOX_DIMENSIONS": [90.0, 31, 32, 33],
}


def prmtop(sections=WATER_PRMTOP, old=False, shape=1):
    """The counts in POINTERS follow from the sections, but for IFBOX, which is the box's `shape`."""

    def size(name, columns=1):
        return len(sections.get(name, [])) // columns

    kinds = (("BONDS", 3), ("ANGLES", 4), ("DIHEDRALS", 5))
    terms = [size(f"{kind}_{part}_HYDROGEN", n) for kind, n in kinds for part in ("INC", "WITHOUT")]
    pointers = [size("MASS"), round(size("NONBONDED_PARM_INDEX") ** 0.5), *terms, 0, 0]
    pointers += [size("EXCLUDED_ATOMS_LIST"), size("RESIDUE_LABEL"), *terms[1::2]]
    pointers += [size(f"{kind}_FORCE_CONSTANT") for kind in ("BOND", "ANGLE", "DIHEDRAL")]
    pointers += [0, size("HBOND_ACOEF"), *[0] * 7, shape, 3, 0, 0]
    text = "a title\n" if old else "%VERSION  VERSION_STAMP = V0001.000\n"
    for flag, values in ({"POINTERS": pointers} | sections).items():
        layout, count, form = ("12I6", 12, "{:6d}") if old else ("10I8", 10, "{:8d}")
        if values and isinstance(values[0], str):
            layout, count, form = "20a4", 20, "{:4}"
        elif values and isinstance(values[0], float):
            layout, count, form = "5E16.8", 5, "{:16.8E}"
        rows = ["".join(map(form.format, values[i : i + count])) for i in range(0, len(values), count)]
        text += ("" if old else f"%FLAG {flag}\n%FORMAT({layout})\n") + "\n".join(rows) + "\n"
    return text


def inpcrd(position=POSITION, velocity=(), box=(30, 30, 30, 90, 90, 90)):
    text = f"a title\n{len(position):5}\n"
    for values in map(np.ravel, (position, velocity, box)):
        for i in range(0, len(values), 6):
            text += "".join(f"{value:12.7f}" for value in values[i : i + 6]) + "\n"
    return text


def psf(atoms=ATOMS, **sections):
    """`sections` are lists of terms, or a count and a text."""
    text = f"PSF\n\n       1 !NTITLE\n* a title\n\n{len(atoms):8} !NATOM\n"
    for i, (residue, residue_name, name, kind, charge, mass) in enumerate(atoms):
        text += f"{i + 1:8} A {residue} {residue_name} {name} {kind} {charge} {mass} 0\n"
    for name, terms in ({"NBOND": [], "NTHETA": [], "NPHI": [], "NIMPHI": []} | sections).items():
        count, body = terms if isinstance(terms, tuple) else (len(terms), " ".join(map(str, np.ravel(terms))))
        text += f"\n{count:8} !{name}\n{body}\n"
    return text


def pdb(atoms=ATOMS, position=POSITION):
    text = "CRYST1   30.000   30.000   30.000  90.00  90.00  90.00 P 1           1\n"
    for i, ((residue, residue_name, name, *_), (x, y, z)) in enumerate(zip(atoms, position, strict=True)):
        text += f"HETATM{i % 99999 + 1:5}  {name:3} {residue_name:3} A{residue % 10000:4}    "
        text += f"{x:8.3f}{y:8.3f}{z:8.3f}\n"
    return text


def crd(atoms=ATOMS, position=POSITION):
    text = f"* a title\n*\n{len(atoms):5}\n"
    for i, ((residue, residue_name, name, *_), (x, y, z)) in enumerate(zip(atoms, position, strict=True)):
        text += f"{i + 1:5}{residue:5} {residue_name:4} {name:4}{x:10.5f}{y:10.5f}{z:10.5f}"
        text += f" A    {residue:<4}   0.00000\n"
    return text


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
WATER_TERMS = {"NBOND": [(1, 2), (1, 3)], "NTHETA": [(2, 1, 3)]}
AMBER = {"a.prmtop": prmtop(), "a.inpcrd": inpcrd()}
CHARMM = {"a.psf": psf(**WATER_TERMS), "a.pdb": pdb(), "a.prm": PRM}
