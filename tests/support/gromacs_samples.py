"""Small GROMACS inputs that between them use every supported section, function type and setting.

tests/data/gromacs_answers.json holds what GROMACS makes of them. After a change here, renew all or some with

    python3 tests/support/gromacs_samples.py PATH/TO/gmx_d [NAME...]
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

ANSWERS = Path(__file__).parents[1] / "data" / "gromacs_answers.json"
EDGES = (2.5, 2.6, 2.7)
WATCHED = 8  # atoms whose forces are stored

# Bonded name, atomic number, mass, charge, sigma and epsilon. The optional columns come in all four ways.
TYPES = {
    "ca": ("CX 6", 12.011, 0.1, 0.30, 0.4),
    "cb": ("CX", 12.011, -0.2, 0.27, 0.3),
    "N": ("7", 14.007, -0.3, 0.25, 0.7),
    "O": ("", 15.999, -0.8, 0.29, 0.6),
    "H": ("1", 1.008, 0.4, 0.1, 0.05),
    "NA": ("11", 22.99, 1.0, 0.24, 0.2),
    "CL": ("17", 35.45, -1.0, 0.4, 0.4),
}
# A zigzag chain of six atoms, with a hydrogen on the third and an oxygen on the fifth.
CHAIN = """1 ca 7 ALA C1 1
2 cb 7 ALA C2 1 0.15
3 N 7 ALA N 1 -0.35 13.0
4 ca 8A GLY CA 2
5 cb 8A GLY C 2 0.3
6 ca 8A GLY C6 2
7 H 8A GLY HN 2 0.2 2.015
8 O 8A GLY O 2 -0.6"""
SHAPES = {
    "Chain": [[0.12 * i, 0.09 * (i % 2), 0.04 * (i % 3)] for i in range(6)]
    + [[0.24, -0.1, 0.1], [0.5, -0.1, 0]],
    "Water": [[0, 0, 0], [0.1, 0, 0], [-0.03, 0.095, 0]],
    "NA": [[0, 0, 0]],
    "CL": [[0, 0, 0]],
}
NAMES = {"Chain": [line.split()[4] for line in CHAIN.split("\n")], "Water": ["OW", "HW1", "HW2"]}
BONDS = "[ bonds ]\n" + "".join(
    f"{i} {j}\n" for i, j in [(1, 2), (2, 3), (3, 4), (4, 5), (5, 6), (3, 7), (5, 8)]
)
BOND_TYPES = """[ bondtypes ]
CX CX 1 0.15 2000
N CX 1 0.14 3000
N H 1 0.1 4000
O CX 1 0.12 5000 0.2 1
"""
SMALL_MOLECULES = """[ moleculetype ]
Water 2
[ atoms ]
1 O 1 W OW 1
2 H 1 W HW1 1
3 H 1 W HW2 1
#ifndef FLEXIBLE
[ settles ]
1 1 0.1 0.1633
[ exclusions ]
1 2 3
3 2
#else
[ bonds ]
1 2 1 0.098 34500
1 3 1 0.098 34500
[ angles ]
2 1 3 1 104 383
#endif
[ moleculetype ]
NA 1
[ atoms ]
1 NA 1 NA NA 1
[ moleculetype ]
CL 1
[ atoms ]
1 CL 1 CL CL 1
"""
MIXTURE = [("Chain", 1), ("Water", 2), ("NA", 1), ("Chain", 1), ("CL", 1)]
SALT = [("NA", 5), ("CL", 4)]
PME = "coulombtype = PME; ewald-rtol = 1e-4; pme-order = 6; fourierspacing = 0.04; coulomb-modifier = None"


def lj(rule, sigma, epsilon):
    return (
        f"{4 * epsilon * sigma**6:.6e} {4 * epsilon * sigma**12:.6e}" if rule == 1 else f"{sigma} {epsilon}"
    )


def gro(molecules, decimals=3):
    random, rows = np.random.RandomState(5), []
    kinds = [name for name, count in molecules for _ in range(count)]
    for place, kind in enumerate(kinds):
        corner = [0.3 + 0.85 * (place // 6), 0.3 + 0.45 * (place % 3), 0.3 + 0.5 * (place // 3 % 2)]
        for name, offset in zip(NAMES.get(kind, [kind]), SHAPES[kind], strict=True):
            position = (np.add(corner, offset) + random.uniform(-0.02, 0.02, 3)).round(3)
            fields = "".join(f"{x:{decimals + 5}.{decimals}f}" for x in position)
            rows.append(f"{place + 1:5}{kind:5}{name:>5}{len(rows) + 1:5}{fields}\n")
    return f"a sample\n{len(rows)}\n{''.join(rows)}{' '.join(map(str, EDGES))}\n"


def sample(
    types="", terms="", *, rule=2, defaults="yes 0.5 0.8", nrexcl=3, mdp=PME, molecules=MIXTURE, end=""
):
    """The files. `types` and `terms` add sections to the force field and to the chain."""
    atom_types = "".join(
        f"{name} {optional} {mass} {charge} A {lj(rule, sigma, epsilon)}\n"
        for name, (optional, mass, charge, sigma, epsilon) in TYPES.items()
    )
    listed = "".join(f"{name} {count}\n" for name, count in molecules)
    chain = f"[ moleculetype ]\nChain {nrexcl}\n[ atoms ]\n{CHAIN}\n{BONDS}{terms}\n"
    return {
        "topol.top": f'#include "small.ff/all.itp"\n{chain}'
        f"{SMALL_MOLECULES}[ system ]\nA sample\n[ molecules ]\n{listed}{end}\n",
        "small.ff/all.itp": f'* a banner *\n[ defaults ]\n1 {rule} {defaults}\n#include "types.itp"\n',
        "small.ff/types.itp": f"[ atomtypes ]\n{atom_types}{BOND_TYPES}{types}\n",
        "conf.gro": gro(molecules),
        "run.mdp": mdp.replace("; ", "\n") + "\n",
    }


def pair_sample(rule, defaults):
    types = f"""[ nonbond_params ]
        cb ca 1 {lj(rule, 0.33, 1.5)}
        NA O 1 {lj(rule, 0.35, 2)}
        cb cb 1 {lj(rule, 0.31, 0.9)}
        [ pairtypes ]
        ca ca 1 {lj(rule, 0.28, 0.8)}
        H ca 1 {lj(rule, 0.2, 0.3)}"""
    terms = f"""[ pairs ]
        1 4
        1 7 1
        3 6 1 {lj(rule, 0.3, 0.25)}
        3 8 2 0.7 0.3 -0.4 {lj(rule, 0.26, 0.5)}
        [ pairs_nb ]
        1 6 1 0.5 0.6 {lj(rule, 0.4, 1)}
        [ pairs ]"""
    return sample(types, terms + "\n2 5 1\n7 5 1" * defaults.startswith("yes"), rule=rule, defaults=defaults)


def cmap_type(names, twist):
    phi, psi = np.indices((24, 24)) * np.pi / 12
    rows = (3 * np.cos(phi + twist) + 2 * np.sin(psi) + np.cos(phi - 2 * psi)).round(6)
    return f"{names} 1 24 24\\\n" + "\\\n".join(" ".join(map(str, row)) for row in rows) + "\n"


DIHEDRAL_TYPES = """[ dihedraltypes ]
X CX N X 9 10 1 1
CX CX N X 9 20 2 2
X CX N CX 9 30 3 3
H N CX CX 9 40 4 1
H N CX CX 9 50 5 2
H N CX CX 9 40 4 1
H N CX CX 9 -60 6 3
CX CX 9 70 7 2
X CX N CX 9 30 3 3
N CX CX O 1 1 1 1
O CX CX N 1 80 8 4
N H 2 10 50
X X CX O 4 180 9 2
CX N 3 1 2 3 4 5 6
N CX CX CX 5 1 2 3 4"""
DIHEDRALS = """[ dihedrals ]
1 2 3 4 9
5 4 3 2 9
1 2 3 7 9
7 3 4 5
3 4 5 6 1
3 4 5 8 9
3 2 4 7 2
4 6 5 8 4
2 3 4 5 3
3 4 5 6 5
1 2 3 4 1 400 2.5 -2
1 2 3 4 9 30 1.5 0 0 9 0
2 3 4 5 2 -170 20"""
ANGLE_TYPES = """[ angletypes ]
CX CX N 1 100 100
N CX CX 1 110 300
CX N CX 2 120 400
H N CX 5 115 200 0.21 3000
CX CX CX 5 105 250 0 0"""
ANGLES = """[ angles ]
1 2 3
3 4 5 1
2 3 4 2
2 3 7 5
4 5 6 5
4 5 8 1 95 150 0 0
6 5 8 5 100 100 0.2 1000"""
LINKS = "[ bonds ]\n1 6 6 0.5 100\n2 7 6 0.2 300\n1 8 5\n2 4 7 0.5 200\n[ exclusions ]\n6 2 7"
CONSTRAINTS = "[ constraints ]\n1 3 1\n4 6 2 0.25"
MACROS = """#define TWO 2
#define SOFT STIFF
#define STIFF 100 300
#define LATE 120 TWO_HUNDRED ; a comment
#define TWO_HUNDRED 200
#define GONE
#undef GONE
[ Angles ] ; a comment
#ifdef GONE
#ifndef NEVER
#error not read
#else
1 2 3 1 1 1
#endif
#else
1 2 3 TWO SOFT
#endif
  # ifdef FROM_MDP
2 3 4 1 \\
   ANGLE 500
#endif
3 4 5 1 LATE
; this comment goes on \\
4 5 6 1 10 1000
[ dihedrals ]
1 2 3 4 1 -ANGLE TWO TWO"""
# The molecule that is not used takes the place of the first improper of its types.
LEAP_TYPES = """#define _FF_AMBER_LEAP_ATOM_REORDERING
[ dihedraltypes ]
X X N H 4 180 4.6 2
O CX CX N 4 180 7 2
CX X CX O 2 10 30
[ moleculetype ]
Unused 3
[ atoms ]
1 ca 1 M A 1
2 cb 1 M B 1
3 N 1 M C 1
4 H 1 M D 1
[ dihedrals ]
1 2 3 4 4"""
LEAP_IMPROPERS = """[ dihedrals ]
4 2 3 7 4
7 3 5 1 4
8 6 5 3 4
8 5 4 3 4
8 4 2 3 4 170 3 2
6 4 5 8 2
6 2 5 8 2
#undef _FF_AMBER_LEAP_ATOM_REORDERING
6 4 3 7 4"""
BETWEEN = """[ intermolecular_interactions ]
[ bonds ]
1 9 6 0.3 100
[ angles ]
1 2 3 1
2 1 16 1 90 50
[ dihedrals ]
2 1 16 17 2 30 40
[ pairs ]
1 15 1"""

MARTINI = """[ angles ]
1 2 3 10 130 25
[ dihedrals ]
1 2 3 4 10 -70 4
2 3 4 5 11 3 1.5 -2 1.2 0.8 -0.6"""

SAMPLES = {
    **{f"rule-{rule}": pair_sample(rule, "yes 0.5 0.8") for rule in (1, 2, 3)},
    "listed-pairs": pair_sample(1, "no 0.5 0.6"),
    "short-defaults": sample(defaults=""),
    **{
        f"negative-sigma-{rule}": sample("[ atomtypes ]\nO 15.999 -0.8 A -0.29 0.6", rule=rule)
        for rule in (2, 3)
    },
    **{f"nrexcl-{count}": sample(nrexcl=count) for count in (1, 2, 4)},
    "angles": sample(ANGLE_TYPES, ANGLES),
    "dihedrals": sample(DIHEDRAL_TYPES, DIHEDRALS),
    "cmap": sample(
        "[ atomtypes ]\nCX 12 0 A 0 0\n[ cmaptypes ]\n"
        + cmap_type("CX CX N CX CX", 1)
        + cmap_type("CX N CX CX O", 2),
        "[ cmap ]\n1 2 3 4 5 1\n2 3 4 5 8 1",
    ),
    "cmap-by-residue": sample(
        "[ atomtypes ]\nCX 12 0 A 0 0\n[ cmaptypes ]\n"
        + cmap_type("CX-* CX-GLY N-GLY CX-* CX-*", 1)
        + cmap_type("CX-* CX-ALA N-ALA CX-GLY CX-*", 2)
        + cmap_type("CX CX N CX CX", 3)
        + cmap_type("CX N CX CX CX", 4),
        "[ cmap ]\n1 2 3 4 5 1\n6 5 3 4 2 1\n2 3 4 5 6 1\n2 3 4 5 8 1 1",
    ),
    "leap-order": sample(LEAP_TYPES, LEAP_IMPROPERS),
    "links": sample(terms=LINKS, nrexcl=1),
    "constraints": sample("[ constrainttypes ]\nN CX 1 0.24", CONSTRAINTS, nrexcl=1),
    "h-bonds": sample(terms=LINKS, mdp=PME + "; constraints = h-bonds; define = -DFLEXIBLE"),
    "all-bonds": sample(molecules=[("Water", 3)], mdp=PME + "; constraints = all-bonds; define = -DFLEXIBLE"),
    "h-angles": sample(molecules=[("Water", 3)], mdp=PME + "; constraints = h-angles; define = -DFLEXIBLE"),
    "coupled": sample(mdp=PME + "; constraints = all-bonds"),
    "martini": sample(terms=MARTINI),
    "macros": sample(terms=MACROS, mdp=PME + "; define = -DFROM_MDP -DANGLE=95"),
    "intermolecular": sample(ANGLE_TYPES, end=BETWEEN),
    "medium": sample(terms="[ pairs ]\n1 4", mdp=PME + "; epsilon-r = 2.5; rcoulomb = 1.1; rvdw = 0.9"),
    "switch": sample(mdp=PME + "; vdw-modifier = Potential-switch; rvdw-switch = 0.4"),
    "no-modifier": sample(molecules=SALT, mdp="vdw-modifier = None; coulomb-modifier = None"),
    "defaults": sample(molecules=SALT, mdp=";"),
    "reaction-field": sample(
        molecules=SALT, mdp="coulombtype = Reaction-Field; epsilon-r = 2; epsilon-rf = 9"
    ),
    "field-in-molecules": sample(terms="[ pairs ]\n1 4", mdp="coulombtype = Reaction-Field; epsilon-r = 15"),
    "force-switch": sample(
        terms="[ pairs ]\n1 4", mdp=PME + "; vdw-modifier = Force-switch; rvdw-switch = 0.3"
    ),
    "gromos-bonds": sample(terms="1 6 2 0.5 1e3\n2 7 2 0.2 1e4"),
    "conductor": sample(molecules=SALT, mdp="coulombtype = reaction_field; epsilon_r = 15"),
}
TERMS = {
    "bond": "Bond|G96Bond|Connect Bonds|Harmonic Pot.|FENE Bonds",
    "angle": "Angle|G96Angle|U-B|Restr. Angles",
    "dihedral": "Proper Dih.|Ryckaert-Bell.|Fourier Dih.|Restr. Dih.|CBT Dih.",
    "improper": "Improper Dih.|Per. Imp. Dih.",
    "cmap": "CMAP Dih.",
    # GROMACS has one term for both parts of some pairs.
    "nonbonded": "LJ-14|Coulomb-14|LJC-14 q|LJC Pairs NB|LJ (SR)|Coulomb (SR)|Coul. recip.",
}


def ask_gromacs(program, files, folder):
    """Runs the one step of `files`, whose .mdp must not set the keys added here."""

    def gmx(command, answers=""):
        words = [program, *command.split()]
        done = subprocess.run(words, input=answers, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    (folder / "all.mdp").write_text(
        files["run.mdp"] + "nstfout = 1\nverlet-buffer-tolerance = -1\nrlist = 1.2\n"
    )
    gmx("grompp -f all.mdp -maxwarn 20")
    gmx("mdrun -nt 1 -rerun conf.gro")
    gmx("traj -of -fp -xvg none", "0\n")
    energy = {name: float(value) for name, value in read_energies(gmx, folder)}
    assert energy.keys() <= set("|".join(TERMS.values()).split("|")), energy
    run_input = gmx("dump -s topol.tpr")
    return {
        "energy": {
            term: sum(energy.get(name, 0) for name in names.split("|")) for term, names in TERMS.items()
        },
        "force": np.loadtxt(folder / "force.xvg")[1 : 1 + 3 * WATCHED].round(4).tolist(),
        "freedom": float(re.search(r"nrdf:\s*(\S+)", run_input)[1]),
        "engine": re.search(r"GROMACS version:\s*(\S+)", (folder / "md.log").read_text())[1],
    }


def read_energies(gmx, folder):
    gmx("energy -dp", "\n".join(map(str, range(1, 30))))
    text = (folder / "energy.xvg").read_text()
    pairs = list(
        zip(re.findall(r'@ s\d+ legend "(.*)"', text), text.splitlines()[-1].split()[1:], strict=True)
    )
    return pairs[: [name for name, _ in pairs].index("Potential")]


def default_mdp(program, folder):
    """What grompp makes of the empty .mdp that ask_gromacs() has left in the folder."""
    subprocess.run(
        [program, "grompp", "-f", "run.mdp", "-maxwarn", "20"], cwd=folder, capture_output=True, check=True
    )
    lines = (folder / "mdout.mdp").read_text().splitlines()
    return [" ".join(line.split()) for line in lines if line and line[0] != ";"]


def renew(program, names):
    answers = json.loads(ANSWERS.read_text())
    for name in names or [*SAMPLES, "mdout.mdp"]:
        with tempfile.TemporaryDirectory() as scratch:
            answers[name] = ask_gromacs(program, SAMPLES.get(name, SAMPLES["defaults"]), Path(scratch))
            if name == "mdout.mdp":
                answers[name] = default_mdp(program, Path(scratch))
    lines = [f'"{name}": {json.dumps(answers[name])}' for name in [*SAMPLES, "mdout.mdp"]]
    ANSWERS.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    renew(sys.argv[1], sys.argv[2:])
