"""Virtual sites from each program: the converted file must put them where that program does."""

import numpy as np
import pytest

from support import molecular_samples as samples
from support.conversion import convert
from support.reference import cosine, length, torsion
from support.sites import SiteReference, placed

CORNERS = [[1.0, 1.0, 1.0], [1.12, 1.03, 0.98], [1.15, 1.16, 1.05], [0.96, 1.09, 1.11]]
# A line of each kind, and where GROMACS 2022.5 puts that site.
GROMACS_SITES = {
    "virtual_sites1 ]\n{} 2 1": [1.12, 1.03, 0.98],
    "virtual_sites2 ]\n{} 1 2 1 0.3": [1.036, 1.009, 0.994],
    "dummies2 ]\n{} 2 3 2 -0.07": [1.106062, 0.969601, 0.947478],
    "virtual_sites3 ]\n{} 1 2 3 1 0.2 -0.4": [0.964, 0.942, 0.976],
    "virtual_sites3 ]\n{} 1 2 3 2 0.3 0.08": [1.070541, 1.037731, 1.000547],
    "virtual_sites3 ]\n{} 1 2 3 3 110 0.09": [0.96066, 1.062825, 1.051043],
    "virtual_sites3 ]\n{} 1 2 3 -3 110 0.09": [0.96066, 1.062825, 1.051043],
    "virtual_sites3 ]\n{} 1 2 4 4 0.2 0.3 -5": [0.9865, 1.095, 0.969],
    "virtual_sites3 ]\n{} 1 2 4 -4 0.2 0.3 -5": [0.9865, 1.095, 0.969],
    "virtual_sites4 ]\n{} 1 2 3 4 1 0.2 0.5 0.1": [1.040356, 1.075447, 1.05176],
    "virtual_sites4 ]\n{} 1 2 3 4 2 0.9 1.2 -0.1": [0.954862, 1.048607, 0.925167],
    "virtual_sitesn ]\n{} 1 1 2 3": [1.09, 1.063333, 1.01],
    "virtual_sitesn ]\n{} 2 1 2 3 4": [1.056522, 1.074348, 1.039348],
    "virtual_sitesn ]\n{} 3 2 1.5 4 0.5": [1.08, 1.045, 1.0125],
}


def gromacs_files(lines, terms="", corners=CORNERS):
    atoms = [f"A 1 M A 1 0 {10 + i}" for i in range(len(corners))] + ["V 1 M V 1 0 0"] * len(lines)
    text = "[ defaults ]\n1 1\n[ atomtypes ]\nA 1 0 A 0 0\nV 0 0 V 0 0\n[ moleculetype ]\nM 1\n[ atoms ]\n"
    text += "".join(f"{i} {atom}\n" for i, atom in enumerate(atoms, 1))
    text += "".join(f"[ {line.format(i)}\n" for i, line in enumerate(lines, len(corners) + 1))
    rows = [
        f"    1M    {atom[0]:>5}{i:5}{x:8.3f}{y:8.3f}{z:8.3f}\n"
        for i, (atom, (x, y, z)) in enumerate(
            zip(atoms, [*corners, *[[1, 1, 1]] * len(lines)], strict=True), 1
        )
    ]
    return {
        "topol.top": f"{text}{terms}\n[ system ]\nSites\n[ molecules ]\nM 1\n",
        "conf.gro": f"sites\n{len(rows)}\n{''.join(rows)}3 3 3\n",
    }


def test_every_kind_of_gromacs(tmp_path):
    result = convert(tmp_path, gromacs_files(GROMACS_SITES))
    assert placed(result.system).position[4:] == pytest.approx(np.array([*GROMACS_SITES.values()]), abs=1e-6)


def test_gromacs_bonds_that_a_site_keeps_fixed_only_exclude(tmp_path):
    lines = ["virtual_sites2 ]\n{} 1 2 1 0.3", "virtual_sites3 ]\n{} 3 4 1 2 0.3 0.08"]
    terms = "[ constraints ]\n1 2 1 0.125\n3 6 1 0.08\n[ bonds ]\n2 5 1 0.2 100\n4 6 1 0.2 100"
    topology = convert(tmp_path, gromacs_files(lines, terms)).system.topology
    assert topology["constraint"][0].tolist() == [[0, 1]] and topology["bond_harmonic"][0].tolist() == [
        [3, 5]
    ]
    assert sorted(topology["exclusion"][0].tolist()) == [[0, 1], [1, 4], [2, 5], [3, 5]]


LINE = [[0.08 * i, 1, 1] for i in range(33)]


def test_sites_on_sites_and_on_coupled_constraints(tmp_path):
    lines = [f"virtual_sites1 ]\n{{}} {i} 1" for i in range(1, 34)] + ["virtual_sites2 ]\n{} 34 2 1 0.25"]
    terms = "[ constraints ]\n" + "".join(f"{i} {i + 1} 1 0.08\n" for i in range(1, 33))
    system = convert(tmp_path, gromacs_files(lines, terms, LINE)).system
    assert placed(system).position[-1] == pytest.approx([0.02, 1, 1])


REFUSED = {
    "virtual hydrogens, and other virtual sites that leave": gromacs_files(["virtual_sites3 ]\n{} 1 2 3 2"]),
    "chain over 64 atoms": gromacs_files(
        [f"dummies2 ]\n{{}} {i} {i + 1} 1 0.5" for i in range(1, 33)], "", LINE
    ),
    "over 4 parents": gromacs_files(["virtual_sitesn ]\n{} 1 1 2 3 4 5"], "", LINE),
    "a circle of virtual sites": gromacs_files(
        ["virtual_sites1 ]\n{} 6 1", "virtual_sites2 ]\n{} 5 2 1 0.5"]
    ),
    "a constraint on a virtual site": gromacs_files(
        ["virtual_sites1 ]\n{} 1 1"], "[ constraints ]\n2 5 1 0.1"
    ),
    "a virtual site with a mass": gromacs_files([], "[ virtual_sites1 ]\n2 1 1"),
    "placed twice": gromacs_files(["virtual_sites1 ]\n{} 1 1\n5 2 1"]),
    "not from 1 to 5": gromacs_files(["virtual_sitesn ]\n{} 1 2 9"]),
    "1 parameters, but this virtual site has 2": gromacs_files(["virtual_sites3 ]\n{} 1 2 3 1 0.5"]),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusal_names_the_cause(tmp_path, message):
    assert message in convert(tmp_path, REFUSED[message], status=2).messages


def openmm_files(mm, system, force, position):
    force.setNonbondedMethod(force.CutoffPeriodic)
    system.setDefaultPeriodicBoxVectors(*3 * np.eye(3))
    system.addForce(force)
    context = mm.Context(system, mm.VerletIntegrator(0.001), mm.Platform.getPlatformByName("Reference"))
    context.setPositions(position)
    documents = {"system.xml": system, "state.xml": context.getState(getPositions=True)}
    return {name: mm.XmlSerializer.serialize(document) for name, document in documents.items()}, context


def test_every_kind_of_openmm(tmp_path):
    mm = pytest.importorskip("openmm")
    sites = [
        mm.TwoParticleAverageSite(2, 1, 1.3, -0.3),
        mm.ThreeParticleAverageSite(1, 2, 4, 0.5, 0.2, 0.3),
        mm.OutOfPlaneSite(3, 1, 2, 0.2, -0.3, 4),
        mm.LocalCoordinatesSite(
            [1, 2, 3, 4], [0.4, 0.3, 0.2, 0.1], [-1, 0.5, 0.5, 0], [0, -1, 2, -1], (0.1, 0.2, -0.1)
        ),
    ]
    system, force = mm.System(), mm.NonbondedForce()
    for mass in (0, 12, 12, 12, 12, 0, 0, 0):
        force.addParticle(0.1 * system.addParticle(mass) - 0.35, 0.1, 0)
    for row, site in zip((0, 5, 6, 7), sites, strict=True):
        system.setVirtualSite(row, site)
    force.addException(0, 3, 0.2, 0.1, 0.3)
    files, context = openmm_files(mm, system, force, [[9, 9, 9], *CORNERS, *[[0, 0, 0]] * 3])
    result = convert(tmp_path, files)

    context.computeVirtualSites()
    expected = context.getState(getForces=True).getForces(asNumpy=True)._value
    assert SiteReference(result.system).force[1:5] == pytest.approx(expected[1:5], rel=1e-6)
    assert result["types/name"].tolist() == ["X", "C"]
    files["system.xml"] = files["system.xml"].replace('w1="1.3"', 'w1="1.2"')
    assert "should add up to 1" in convert(tmp_path, files, status=2, output="other.h5").messages


def test_dispersion_correction_of_openmm(tmp_path, slabmd):
    """Beyond each other's cutoff, two atoms have no other energy. OpenMM's depends on the number of sites."""
    mm = pytest.importorskip("openmm")
    system, force = mm.System(), mm.NonbondedForce()
    for mass, epsilon in ((40, 1), (40, 1), (0, 0)):
        system.addParticle(mass)
        force.addParticle(0, 0.3, epsilon)
    system.setVirtualSite(2, mm.TwoParticleAverageSite(0, 1, 0.5, 0.5))
    files, context = openmm_files(mm, system, force, [[0, 0, 0], [1.2, 0, 0], [0, 0, 0]])
    context.computeVirtualSites()
    expected = context.getState(getEnergy=True).getPotentialEnergy()._value
    assert slabmd.run(convert(tmp_path, files).path, steps=0).initial["lj"] == pytest.approx(
        expected, rel=1e-6
    )


@pytest.mark.parametrize("points", [1, 2])
def test_extra_points_of_amber(tmp_path, points):
    count, half = 3 + points, np.radians(52)
    sections = samples.WATER_PRMTOP | {
        "ATOM_NAME": ["O", "H1", "H2"] + ["EP"] * points,
        "CHARGE": [0.0, 9, 9] + [-18 / points] * points,
        "MASS": [16.0, 1.008, 1.008] + [0] * points,
        "ATOM_TYPE_INDEX": [1] + [2] * (count - 1),
        "NUMBER_EXCLUDED_ATOMS": [1] * count,
        "EXCLUDED_ATOMS_LIST": [0] * count,
        "BOND_FORCE_CONSTANT": [500.0, 500],
        "BOND_EQUIL_VALUE": [0.96, 0.7],
        "BONDS_WITHOUT_HYDROGEN": [0, 9, 2, 12, 0, 2][: 3 * points],
    }
    arms = 0.96 * np.array([[np.cos(half), np.sin(half), 0], [np.cos(half), -np.sin(half), 0]])
    start = samples.inpcrd(np.array([[0, 0, 0], *arms, *[[0, 0, 0]] * points]))
    system = convert(tmp_path, {"a.prmtop": samples.prmtop(sections), "a.inpcrd": start}).system
    tetrahedral = [[-(3**-0.5), 0, side * (2 / 3) ** 0.5] for side in (-1, 1)]
    expected = 0.07 * np.array([[1, 0, 0]] if points == 1 else tetrahedral)
    assert placed(system).position[3:] == pytest.approx(expected, abs=1e-6)
    assert len(system.topology["constraint"][0]) == 3 and "bond_harmonic" not in system.topology
    assert system.species.tolist() == [0, 1, 1] + [2] * points


def test_lone_pairs_of_charmm(tmp_path):
    atoms = samples.BEADS + [(1, "MOL", f"LP{i}", "LP", 0.1, 0) for i in range(3)]
    atoms[3] = (*atoms[3][:4], -0.3, 12.011)
    lone_pairs = "3 1 F 0.4 110 40\n3 5 F -0.5 120 -70\n2 9 F 1.6 0.2 0\n6 1 2 3 7 1 2 3\n8 5 4"
    files = {
        "a.psf": samples.psf(atoms, NBOND=[(1, 2), (2, 3), (3, 4), (4, 5), (6, 1)], NUMLP=(3, lone_pairs)),
        "a.crd": samples.crd(atoms, [*samples.CHAIN, *np.zeros((3, 3))]),
        "a.prm": "BONDS\nX X 100 1.5\nNONBONDED\nC* 0 -0.1 1.0\nLP 0 0 0\nEND\n",
    }
    system = convert(tmp_path, files, "--box", "3", "3", "3").system
    r = placed(system).position
    links = np.diff([r[[5, 0, 1, 2]], [r[6], r[0], (r[1] + r[2]) / 2, r[2]]], axis=1)
    assert length(links[:, 0]) == pytest.approx([0.04, 0.05])
    assert np.degrees([np.arccos(cosine(links)), torsion(links)]).ravel() == pytest.approx(
        [110, 120, 40, -70]
    )
    assert r[7] == pytest.approx(r[4] + (r[4] - r[3]) * (0.2 + 1.6 / 1.5), abs=1e-5)

    def partners(style, atom):
        pairs = system.topology[style][0]
        return sorted(pairs[:, ::-1][pairs == atom].tolist())

    assert partners("exclusion", 5) == [0, 1, 2, 3, 6] and partners("exclusion", 7) == [1, 2, 3, 4]
    assert partners("pair", 5) == [3]


WATERS = """two waters around an ion

7 atoms
4 bonds
3 atom types
1 bond types
1 angle types
0 20 xlo xhi
0 20 ylo yhi
0 20 zlo zhi

Atoms

1 1 1 -1.1 0.2 5 5
2 1 2 0.55 19.6 5.8 5
3 1 2 0.55 1.1 5.3 5.2
4 2 3 1.0 2 2 6
7 3 1 -1.1 2.9 5.5 5.4
8 3 2 0.55 3.3 6.2 4.9
9 3 2 0.55 3.4 4.7 5.1

Bonds

1 1 1 2
2 1 1 3
3 1 7 8
4 1 7 9
"""
TIP4P = """units real; atom_style full; read_data waters.data; mass 1 16; mass 2 1; mass 3 23
pair_style lj/cut/tip4p/cut 1 2 1 1 0.15 8; pair_coeff * * 0 0
pair_coeff 1 1 0.16 3.15; pair_coeff 1 3 0.1 2.8
bond_style harmonic; bond_coeff 1 450 0.9572; angle_style harmonic; angle_coeff 1 55 104.52
special_bonds lj/coul 0.01 0.5 1; fix 1 all nve; run 0
""".replace("; ", "\n")


def test_tip4p_of_lammps(tmp_path):
    """The numbers are those of LAMMPS, 29 Sep 2021."""
    files = {"in.lammps": TIP4P, "waters.data": WATERS}
    system = convert(tmp_path, files).system
    found = SiteReference(system)
    assert system.mass.tolist() == [16, 1, 1, 0, 23, 16, 1, 1, 0]
    assert [found.energy[name] / 4.184 for name in ("lj", "coulomb")] == pytest.approx(
        [1.4314507, 40.432657], rel=1e-6
    )
    assert found.force[1] / 41.84 == pytest.approx([5.1925566, -22.653165, -2.5213382], rel=1e-6)
    files["waters.data"] = WATERS.replace("9 3 2", "9 3 3")
    assert "after the oxygen 7" in convert(tmp_path, files, status=2, output="other.h5").messages
