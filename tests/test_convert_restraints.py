"""Position restraints from each program's input, and from the converter's own options."""

import numpy as np
import pytest

from support.conversion import assert_matches_openmm, convert
from support.gromacs_samples import MIXTURE, PME, gro, sample
from support.lammps_samples import MELT, script
from support.molecular_samples import AMBER

POSRES = "#ifdef POSRES\n[ position_restraints ]\n1 1 100 200 300\n3 1 0 0 50 1 2 3\n4 1 0 0 0\n#endif"
INPUTS = ["topol.top", "conf.gro", "run.mdp"]


def table(result):
    return [result[f"forcefield/restraints/{name}"] for name in ("atom", "k", "position")]


def test_gromacs_restrains_each_copy_of_a_molecule(tmp_path):
    result = convert(tmp_path, sample(terms=POSRES, mdp=PME + "; define = -DPOSRES"), inputs=INPUTS)
    atom, k, point = table(result)
    assert atom.tolist() == [0, 2, 15, 17] and k.tolist() == [[100, 200, 300], [0, 0, 50]] * 2
    assert np.array_equal(point, result["particles/all/position"][atom])
    assert not convert(tmp_path, sample(terms=POSRES), inputs=INPUTS).system.restraints


def test_a_reference_gives_the_points(tmp_path):
    files = sample(terms=POSRES) | {"points.gro": gro(MIXTURE).replace("0.3", "0.4")}
    points = convert(tmp_path, files, inputs=["topol.top", "points.gro"])["particles/all/position"]
    options = ["--reference", tmp_path / "points.gro"]
    result = convert(tmp_path, files, *options, "--define", "POSRES", inputs=INPUTS)
    atom, _, point = table(result)
    assert np.array_equal(point, points[atom]) and (point != result["particles/all/position"][atom]).any()
    assert (
        "--reference needs restraints" in convert(tmp_path, files, *options, inputs=INPUTS, status=2).messages
    )
    files["points.gro"] = gro(MIXTURE[::-1])
    options += ["--define", "POSRES"]
    assert "another order" in convert(tmp_path, files, *options, inputs=INPUTS, status=2).messages


def test_options_choose_atoms_of_the_solute(tmp_path):
    result = convert(tmp_path, sample(), "--restrain", "heavy", "--restraint-k", "400", inputs=INPUTS)
    atom, k, _ = table(result)
    assert atom.tolist() == [0, 1, 2, 3, 4, 5, 7, 15, 16, 17, 18, 19, 20, 22] and (k == 400).all()
    assert "finds no such atoms" in convert(tmp_path, AMBER, "--restrain", "backbone", status=2).messages
    assert "needs --restrain" in convert(tmp_path, AMBER, "--restraint-k", "1", status=2).messages


def test_lammps_springs(tmp_path):
    def run(commands, status=0):
        return convert(tmp_path, {"in.lammps": script(MELT + "group g id 3 5;" + commands)}, status=status)

    result = run("fix 2 g spring/self 7.5 xz; fix 3 all spring/self 1; unfix 3")
    atom, k, point = table(result)
    assert atom.tolist() == [2, 4] and k.tolist() == [[7.5, 0, 7.5]] * 2
    assert np.array_equal(point, run("")["particles/all/position"][atom])
    assert "before atoms are added" in run("fix 2 g spring/self 1; replicate 2 1 1", status=2).messages


def with_external_force(tmp_path, energy, shift=0.0, status=0):
    openmm = pytest.importorskip("openmm")
    system, pairs, force = openmm.System(), openmm.NonbondedForce(), openmm.CustomExternalForce(energy)
    position = np.random.default_rng(1).uniform(0, 2, (4, 3))
    for _ in position:
        system.addParticle(40)
        pairs.addParticle(0, 0.2, 0.5)
    pairs.setNonbondedMethod(pairs.CutoffPeriodic)
    pairs.setCutoffDistance(0.9)
    pairs.setUseDispersionCorrection(False)
    force.addGlobalParameter("k", 500)
    for name in ("x0", "y0", "z0", "w"):
        force.addPerParticleParameter(name)
    for n, atom in enumerate([0, 2, 2, 3]):
        force.addParticle(atom, [*(position[atom] + [0.1, -0.05 * n, 0.2 + shift]), n])
    system.addForce(pairs)
    system.addForce(force)
    platform = openmm.Platform.getPlatformByName("Reference")
    context = openmm.Context(system, openmm.VerletIntegrator(0.001), platform)
    context.setPositions(position)
    parts = {"system.xml": system, "state.xml": context.getState(getPositions=True, getParameters=True)}
    files = {name: openmm.XmlSerializer.serialize(part) for name, part in parts.items()}
    return convert(tmp_path, files, status=status), system


@pytest.mark.parametrize(
    ("energy", "shift"),
    [
        ("k*periodicdistance(x, y, z, x0, y0, z0)^2", 4.0),
        ("0.5*w*k*d^2; d=periodicdistance(x, y, z, x0, y0, z0)", 0.0),
        ("k*((x-x0)^2 + 2*(y-y0)^2 + w*(z-z0)^2)", 0.0),
        ("k*periodicdistance(0, 0, z, 0, 0, z0)^2", -2.0),
    ],
)
def test_openmm_restraints_are_known_by_what_they_compute(tmp_path, energy, shift):
    assert_matches_openmm(*with_external_force(tmp_path, energy, shift))


@pytest.mark.parametrize(
    ("energy", "shift", "message"),
    [
        ("k*z", 0, "no harmonic position restraint"),
        ("-k*(z-z0)^2", 0, "no harmonic position restraint"),
        ("k*(z-z0)^2 + 3", 0, "no harmonic position restraint"),
        ("k*(x-x0+y-y0)^2", 0, "no harmonic position restraint"),
        ("k*periodicdistance(x, y, z, x0, y0, z0)^4", 0, "no harmonic position restraint"),
        ("k*max(0, periodicdistance(x, y, z, x0, y0, z0)-0.01)^2", 0, "no harmonic position restraint"),
        ("k*step(z-9)*(z-9)^2", 0, "no harmonic position restraint"),
        ("k*(z-z0)^2", 2.0, "more than half the box"),
    ],
)
def test_other_external_forces_are_refused(tmp_path, energy, shift, message):
    assert message in with_external_force(tmp_path, energy, shift, status=2)[0].messages
