"""Short runs of LAMMPS and GROMACS with held groups, walls, fields, pulls, and open or strained boxes.

tests/data/protocol_answers.json holds how each ends in its own program. After a change here, renew it with

    PYTHONPATH=tests python3 -m support.protocol_samples PATH/TO/lmp PATH/TO/gmx
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from support.gromacs_samples import PME, sample
from support.lammps_samples import script

ANSWERS = Path(__file__).parents[1] / "data" / "protocol_answers.json"
WATCHED = slice(1, None, 7)  # the atoms whose last velocities are stored


def film(units, boundary, lattice="fcc 3.9", top="4.6"):
    """A crystal of two types that is sheared by its velocities, with room above and below it."""
    return f"""units {units}; atom_style charge; boundary {boundary}; lattice {lattice};
    region box block 0 3 0 3 -0.6 {top}; create_box 2 box; region film block INF INF INF INF 0 3.6;
    create_atoms 1 region film basis 2 2; mass 1 40; mass 2 25; set type 1 charge 0.1; set type 2 charge -0.3;
    region low block INF INF INF INF INF 0.6; region high block INF INF INF INF 2.9 INF;
    group low region low; group high region high; group light type 2; group inner subtract all low high;"""


METAL = """pair_style lj/cut 5.4; pair_modify shift yes; pair_coeff * * 0.03 2.5; timestep 0.004;
    velocity all ramp vx -2 3 z 0 14 units box; velocity light ramp vz 3 -4 y 0 11 units box;"""
REAL = """pair_modify shift yes; pair_coeff * * 0.6 2.5; timestep 4;
    velocity all ramp vy -0.002 0.003 z 0 14 units box;
    velocity light ramp vz 0.003 -0.004 x 0 11 units box;"""
FLAT = """units lj; dimension 2; boundary f s p; lattice hex 0.8; region box block -0.5 8 0 5 -0.1 0.1;
    create_box 1 box; region part block 0.4 7.1 INF INF INF INF; create_atoms 1 region part; mass 1 1.5;
    pair_style lj/cut 2.5; pair_modify shift yes; pair_coeff 1 1 1 1; group base id <= 14;
    velocity all ramp vx -1 1 y 0 5; fix 1 all nve; fix 2 all enforce2d;"""

SCRIPTS = {
    "walls": film("metal", "p p f")
    + METAL
    + """fix 1 all nve; fix 2 all wall/lj1043 zlo -0.55 0.01 2.2 6; fix_modify 2 virial yes;
    fix 3 light wall/morse zhi EDGE 0.05 1.3 2.9 7; fix 4 high wall/reflect zhi 3.51;
    fix 5 all wall/lj93 zlo -2.5 0.2 2 5 zhi 17 0.1 3 9 units box; lattice sc 1; run 50""",
    "pushes": film("real", "p p p")
    + "pair_style lj/cut 5.4;"
    + REAL
    + """fix 1 all nve; variable f equal 0.8; fix 2 high addforce v_f 0 -0.3; fix 3 low gravity 0.02 chute 30;
    fix 4 light gravity -0.03 spherical 20 70; fix 5 inner efield 0.1 0.2 -0.3;
    fix 6 low spring tether 40 NULL 3 1 0.5; run 25; fix 7 low spring couple high 70 1 NULL 9 0.2; run 25""",
    "holds": film("metal", "s p m")
    + METAL
    + """velocity low set 0 0 0; fix 1 inner nve; fix 2 high setforce 0 0 NULL;
    fix 3 high move linear 0.4 -0.2 NULL; run 20; unfix 3; fix 4 high nve; run 30""",
    "slab": film("real", "p p f")
    + "pair_style lj/cut/coul/long 5.4; pair_modify table 0; kspace_style ewald 1e-6; kspace_modify slab 4;"
    + REAL
    + "set group high charge 0.05; fix 1 all nve; fix 2 all wall/harmonic zlo EDGE 2 0 3; run 30",
    "opened": film("metal", "p p p", top="3.4")
    + METAL
    + "fix 1 all nve; run 10; change_box all boundary s p p; run 30",
    "strain": film("metal", "p p p")
    + METAL
    + """fix 1 all nve; fix 2 all deform 1 x delta -0.02 0.03 y trate -0.1 z volume; run 20;
    unfix 2; fix 2 all deform 1 x vel 0.2 y scale 1.02 z final 0 5.3; run 20 start 20 stop 70;
    run 30 start 20 stop 70""",
    "flat": FLAT
    + """fix 3 all wall/lj126 xlo EDGE 1 1 2.5 xhi EDGE 1 1 2.5; fix 4 all gravity 0.5 chute 20;
    fix 5 base setforce 0 0 0; run 50""",
}
# In slabmd's units: a velocity, an energy, a pressure and a length.
UNITS = {"lj": (1, 1, 1, 1), "real": (100, 4.184, 1.01325, 0.1), "metal": (0.1, 96.4853321, 1, 0.1)}

INDEX = """[ First ]\n8 1 2 3 4 5 6 7\n[ Second ] ; a comment\n16 17 18 19\n20 21 22 23\n[ Ions ]\n15 24
[ Waters ]\n9 10 11 12 13 14\n[ System ]\n""" + " ".join(map(str, range(1, 25)))
STEPS = "integrator = md-vv; dt = 0.0005; nsteps = 40; comm-mode = None;"
STEPS += " define = -DFLEXIBLE; "
PULL = """pull = yes; pull-ngroups = 3; pull-group1-name = First; pull-group2-name = second;
    pull-group2-pbcatom = 17;
    pull-group3-name = Ions; pull-group3-pbcatom = 24; pull-pbc-ref-prev-step-com = yes;
    pull-ncoords = 4; """
WALLS = "pbc = xy; nwall = 2; wall-atomtype = CL O; wall-density = 40 70; "
MDPS = {
    "pulls": STEPS
    + PULL
    + """tinit = 0.3; pull-coord1-groups = 1 2; pull-coord1-type = constant-force; pull-coord1-k = 900;
    pull-coord2-groups = 3 0; pull-coord2-geometry = direction;
    pull-coord2-vec = 1 -1 0; pull-coord2-k = 800; pull-coord2-start = yes; pull-coord2-rate = 2;
    pull-coord3-groups = 0 2; pull-coord3-dim = N Y Y; pull-coord3-type = flat-bottom; pull-coord3-k = 3000;
    pull-coord3-init = 0.3; pull-coord3-origin = 1 1.2 0.2;
    pull-coord4-groups = 2 3; pull-coord4-type = flat-bottom-high;
    pull-coord4-geometry = direction-periodic; pull-coord4-vec = 0 0 1; pull-coord4-init = 0.6;
    pull-coord4-k = 2000; """,
    "frozen": STEPS
    + """freezegrps = First Ions; freezedim = Y Y Y N Y N; acc-grps = Waters Second;
    accelerate = 0 0 9 5 -7 0; electric-field-y = 2 0 0 0; """,
    "walls-9-3": STEPS + WALLS + "ewald-geometry = 3dc; wall-ewald-zfac = 2.5; ",
    "walls-10-4": STEPS + WALLS + "ewald-geometry = 3dc; wall-type = 10-4; wall-r-linpot = 0.35; ",
    "walls-12-6": STEPS + WALLS + "ewald-geometry = 3dc; wall-type = 12-6; ",
    "slab": STEPS + "ewald-geometry = 3dc; ",
}
RESTRAINTS = "[ dihedral_restraints ]\n1 2 3 4 1 -100 5 300\n2 3 4 5 1 170 80 200\n3 4 5 6 1 20 0 0"


def gromacs_files(mdp):
    return sample(terms=RESTRAINTS, mdp=re.sub(r";\s+", "; ", mdp + PME)) | {"index.ndx": INDEX}


def ask_lammps(program, commands, folder):
    speed, energy, pressure, length = UNITS[commands.split()[1].rstrip(";")]
    commands = commands.replace("run ", "thermo_style custom ke press; thermo_modify norm no; run ", 1)
    commands += """; print "$(ke) $(press) $(lx) $(ly) $(lz)" file answers;
        write_dump all custom last vx vy vz modify sort id format float %.9g"""
    subprocess.run([program, "-screen", "none"], input=script(commands), text=True, cwd=folder, check=True)
    numbers = np.loadtxt(folder / "answers")
    return {
        "kinetic": numbers[0] * energy,
        "pressure": numbers[1] * pressure,
        "edges": (numbers[2:] * length).tolist(),
        "velocity": (np.loadtxt(folder / "last", skiprows=9)[WATCHED][:12] * speed).round(6).ravel().tolist(),
    }


def ask_gromacs(program, mdp, folder):
    def gmx(command, answers=""):
        done = subprocess.run(
            [program, *command.split()], input=answers, cwd=folder, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr

    for name, text in gromacs_files(
        mdp + "nstvout = 40; verlet-buffer-tolerance = -1; rlist = 1.2; "
    ).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    gmx("grompp -f run.mdp -n index.ndx -maxwarn 20")
    gmx("mdrun -nt 1")
    gmx("traj -ov -fp -xvg none", "0\n")
    gmx("energy -xvg none", "Kinetic\nPressure\n")
    _, kinetic, pressure = np.loadtxt(folder / "energy.xvg")[-1]
    velocity = np.loadtxt(folder / "veloc.xvg")[-1, 1:].reshape(-1, 3)
    return {"kinetic": kinetic, "pressure": pressure, "velocity": velocity[WATCHED].round(6).ravel().tolist()}


def renew(lmp, gmx):
    lines = []
    for kind, ask, program, samples in (
        ("lammps", ask_lammps, lmp, SCRIPTS),
        ("gromacs", ask_gromacs, gmx, MDPS),
    ):
        for name, text in samples.items():
            with tempfile.TemporaryDirectory() as folder:
                lines.append(f'"{kind} {name}": {json.dumps(ask(program, text, Path(folder)))}')
    ANSWERS.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    renew(*sys.argv[1:])
