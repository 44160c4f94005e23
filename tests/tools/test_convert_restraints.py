"""Position restraints from each program's input, and from the converter's own options."""

import numpy as np
import pytest

from support.conversion import assert_matches_openmm, convert
from support.gromacs_samples import MIXTURE, PME, gro, sample
from support.lammps_samples import MELT, script
from support.molecular_samples import AMBER, CHAIN, PRM, inpcrd, pdb, prmtop, psf
from test_convert_amber import CHAIN_PRMTOP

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


@pytest.mark.parametrize(
    "scaling", ["refcoord-scaling = all", "refcoord-scaling = com", "refcoord_scaling = No", ""]
)
def test_refcoord_scaling_gives_the_anchors_and_carries_the_points_from_their_box(tmp_path, scaling):
    """The reference's box is a quarter longer along each axis."""
    files = sample(terms=POSRES + "\n3 1 9 9 9", mdp=f"define = -DPOSRES; {scaling}")
    files["first.gro"] = files["conf.gro"].replace("2.5 2.6 2.7", "3.125 3.25 3.375")
    result = convert(tmp_path, files, "--reference", tmp_path / "first.gro", inputs=INPUTS)
    atom, _, point = table(result)
    written = result["particles/all/position"]
    centre = np.average(written[[0, 2, 15, 17]], axis=0, weights=[12.011, 13, 12.011, 13])
    anchor = {"all": written[atom], "com": centre}.get(scaling[-3:], np.zeros(3)) + np.zeros_like(point)
    assert result["forcefield/restraints/anchor"] == pytest.approx(0.8 * anchor)
    assert point == pytest.approx(0.8 * anchor + written[atom] - anchor)


# Two molecules of two atoms each, in Å.
DIMERS = [(residue, "ETH", name, "OW", 0, 12.011) for residue in (1, 2) for name in ("C1", "C2")]
PLACES = np.array([[5, 5, 5], [6.5, 5, 5], [5, 15, 5], [6.5, 15, 5]])


def dimers(folder, start, reference=None):
    files = {"a.psf": psf(DIMERS, NBOND=[(1, 2), (3, 4)]), "a.pdb": pdb(DIMERS, start), "a.prm": PRM}
    files["a.prm"] = PRM.replace("OW HW 500", "OW OW 300 1.5\nOW HW 500")
    options = ["--reference", folder / "r.pdb"] if reference else []
    return convert(folder, files | {"r.pdb": reference or ""}, "--restrain", "heavy", *options, inputs=files)


def test_a_reference_is_matched_by_name_as_the_start_is(tmp_path):
    other = [2, 3, 1, 0]
    result = dimers(tmp_path, PLACES + 1, pdb([DIMERS[i] for i in other], PLACES[other]))
    assert table(result)[2] == pytest.approx(PLACES / 10)


def test_by_default_the_points_keep_their_shape_and_their_centre_follows_the_box(tmp_path):
    result = dimers(tmp_path, PLACES, pdb(DIMERS, PLACES).replace("30.000", "40.000"))
    assert table(result)[2] == pytest.approx((PLACES - PLACES.mean(axis=0) / 4) / 10)
    assert "anchor" not in result.system.restraints


def test_the_points_of_a_molecule_that_a_face_cuts_are_put_together(tmp_path):
    whole = PLACES + np.array([24, 0, 0])
    assert table(dimers(tmp_path, whole % 30))[2] == pytest.approx(whole / 10)


def test_a_reference_without_angles_has_those_of_the_start(tmp_path):
    sections = CHAIN_PRMTOP | {"BOND_FORCE_CONSTANT": [9.0], "BOND_EQUIL_VALUE": [1.5]}
    files = {"a.parm7": prmtop(sections | {"BONDS_WITHOUT_HYDROGEN": [0, 3, 1]}, shape=2)}
    files["a.rst7"] = inpcrd(CHAIN, box=(30, 30, 30))
    result = convert(tmp_path, files, "--restrain", "heavy", "--reference", tmp_path / "a.rst7")
    assert table(result)[2] == pytest.approx(CHAIN[:2] / 10)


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
    assert result["forcefield/restraints/anchor"] == pytest.approx(
        np.full((2, 3), 2 * (4 / 0.8442) ** (1 / 3))
    )
    assert np.array_equal(point, run("")["particles/all/position"][atom])
    pinned = run("fix 2 g spring/self 1; fix 1 all npt temp 1 1 1 iso 1 1 5 fixedpoint 1 2 3")
    assert pinned["forcefield/restraints/anchor"].tolist() == [[1, 2, 3]] * 2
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


def test_a_plane_is_a_constant_force(tmp_path):
    result, _ = with_external_force(tmp_path, "k*(z-z0) - w*x")
    pushes = {
        result[f"groups/{name}"].tolist()[0][0]: result[f"constant_forces/{name}@force"].tolist()
        for name in ("pushed", "pushed-2", "pushed-3")
    }
    assert pushes == {0: [0, 0, -500], 2: [3, 0, -1000], 3: [3, 0, -500]}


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
    result, system = with_external_force(tmp_path, energy, shift)
    assert_matches_openmm(result, system)
    assert not result["forcefield/restraints/anchor"].any()  # OpenMM's barostats leave the points alone


@pytest.mark.parametrize(
    ("energy", "shift", "message"),
    [
        ("k*abs(z)", 0, "no harmonic position restraint"),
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
