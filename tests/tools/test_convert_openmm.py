"""OpenMM's XML: hand-written files that need no OpenMM, then real systems against OpenMM's own forces."""

import gzip
import re

import numpy as np
import pytest

from support.conversion import assert_matches_openmm, convert
from support.lammps_samples import CHARGES, EDGE, LINKS, TYPES, data_sections

BOX = """<PeriodicBoxVectors>
<A x="2" y="0" z="0"/><B x="0" y="2" z="0"/><C x="0" y="0" z="2"/>
</PeriodicBoxVectors>"""
SYSTEM = f"""<?xml version="1.0" ?>
<System type="System" version="1">{BOX}
<Particles>
<Particle mass="15.999"/><Particle mass="1.008"/><Particle mass="1.008"/>
</Particles>
<Constraints><Constraint d=".1" p1="0" p2="1"/></Constraints>
<Forces>
<Force type="HarmonicBondForce"><Bonds>
<Bond d=".1" k="4000" p1="0" p2="2"/>
</Bonds></Force>
<Force type="CMMotionRemover"/>
<Force type="NonbondedForce" method="4" cutoff=".9" ewaldTolerance=".0001" alpha="0" nx="0" ny="0" nz="0">
<Particles>
<Particle eps=".6" q="-.8" sig=".3"/><Particle eps="0" q=".4" sig="1"/><Particle eps="0" q=".4" sig="2"/>
</Particles>
<Exceptions>
<Exception eps="0" p1="0" p2="1" q="0" sig="1"/><Exception eps="0" p1="2" p2="1" q=".1" sig="1"/>
</Exceptions>
</Force>
</Forces>
</System>
"""
STATE = f"""<State type="State">{BOX.replace("2", "3")}
<Positions>
<Position x="1" y="1" z="1"/><Position x="1.1" y="1" z="1"/><Position x="1" y="1.1" z="1"/>
</Positions>
<Forces><Force x="0" y="0" z="0"/></Forces>
</State>"""
REMOVER = '<Force type="CMMotionRemover"/>'
FILES = {"state.xml": STATE, "system.xml": SYSTEM}


def test_a_small_system(tmp_path):
    result = convert(tmp_path, FILES)
    assert result["slabmd@version"] == 3
    assert result["particles/all/box/edges"].tolist() == [3, 3, 3]
    assert result["particles/all/species"].tolist() == [0, 1, 1]
    assert result["types/name"].tolist() == ["O", "H"]
    assert result["topology/exclusion/atoms"].tolist() == [[0, 1], [2, 1]]
    assert result["topology/pair/parameters"].tolist() == [[0, 0, 0.1]]
    stored = [
        result[f"forcefield/coulomb@{key}"] for key in ("method", "tolerance", "alpha", "grid", "order")
    ]
    assert stored == ["pme", 1e-4, None, None, None]
    assert result["names/element"].tolist() == [b"O", b"H", b"H"]


def changed(tmp_path, old, new, status=0, **more):
    """Convert with one change, in whichever file has the old text."""
    assert sum(old in text for text in FILES.values()) == 1
    files = {name: text.replace(old, new) for name, text in FILES.items()}
    return convert(tmp_path, files | {f"{name}.xml": text for name, text in more.items()}, status=status)


def test_a_particle_without_mass_is_frozen(slabmd, tmp_path):
    converted = changed(tmp_path, 'mass="15.999"', 'mass="0"')
    position = slabmd.run(converted.path, steps=5, dt=1e-4, temperature=300, frames=5).frames("position")
    assert [np.array_equal(position[0, atom], position[1, atom]) for atom in (0, 1)] == [True, False]


def test_a_motion_remover_becomes_remove_drift(tmp_path):
    assert convert(tmp_path, FILES)["settings@remove_drift"] == 1
    assert changed(tmp_path, REMOVER, "")["settings@remove_drift"] == 0


@pytest.mark.parametrize(("x", "stored"), [(0, None), (2, [[2, 0, 0]] * 3)])
def test_velocities_are_kept_unless_all_are_zero(tmp_path, x, stored):
    velocities = "<Velocities>" + f'<Velocity x="{x}" y="0" z="0"/>' * 3 + "</Velocities></State>"
    assert changed(tmp_path, "</State>", velocities).contents.get("particles/all/velocity") == stored


def custom_bond(energy, default=1, rest=0.4):
    return f"""<Force type="CustomBondForce" energy="{energy}">
    <PerBondParameters><Parameter name="r0"/></PerBondParameters>
    <GlobalParameters><Parameter name="k" default="{default}"/></GlobalParameters>
    <Bonds><Bond p1="1" p2="2" param1="{rest}"/></Bonds></Force>"""


def test_global_parameters_come_from_the_state(tmp_path):
    spring = custom_bond("k*(r-r0)^2", default=0)
    assert "getParameters=True" in changed(tmp_path, REMOVER, spring, status=2).messages
    result = changed(tmp_path, REMOVER, spring, state=STATE.replace("<Pos", '<Parameters k="50"/><Pos', 1))
    assert result["topology/bond_harmonic/parameters"][1] == pytest.approx([100, 0.4])
    result = changed(tmp_path, REMOVER, custom_bond("k*(r-0.3)^2", default=7))
    assert result["topology/bond_harmonic/parameters"][1] == pytest.approx([14, 0.3])
    assert "parameter k, whose default is 7" in result.messages


@pytest.mark.parametrize(
    ("energy", "rest", "message"),
    [
        ("k*step(r-r0)*(r-r0)^2", 3.5, "no such term"),
        ("k*step(r-r0)*(r-r0)^2", 500, "no such term"),
        ("k*min(r-r0, 4)^2", 0.4, "no such term"),
        ("1e5*(r-0.1)^2 - k*exp(-((r-r0)/0.002)^2)", 0.777, "no such term"),
        ("k/r^12 + step(r-7.71)*step(7.73-r)", 0, "no such term"),
        ("(" * 100 + "r" + ")" * 100, 0, "nested over the limit of 64"),
        ("a; a=b; b=a", 0, "nested over the limit of 64"),
        ("r+" * 1000 + "r", 0, "over the limit of 2000 characters"),
        ("sqrt(r, r0)", 0, "sqrt() has the wrong arguments"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_custom_bond_must_fit_at_every_distance(tmp_path, energy, rest, message):
    assert message in changed(tmp_path, REMOVER, custom_bond(energy, rest=rest), status=2).messages


def test_a_term_over_half_the_box_must_be_periodic(tmp_path):
    far = STATE.replace('y="1.1"', 'y="2.6"')
    messages = convert(tmp_path, FILES | {"state.xml": far}, status=2).messages
    assert "system.xml:11: HarmonicBondForce: <Bond> over more than half the box" in messages
    assert "NonbondedForce: <Exception> over more than half the box" in messages
    periodic = SYSTEM.replace('method="4"', 'method="4" exceptionsUsePeriodic="1"')
    for old, new in [('BondForce"', 'BondForce" usesPeriodic="1"'), ('k="4000"', 'k="0"')]:
        result = convert(tmp_path, {"system.xml": periodic.replace(old, new), "state.xml": far})
        assert result["topology/bond_harmonic/atoms"].tolist() == [[0, 2]]


def test_an_integrator_gives_its_seed_and_must_feel_every_force(tmp_path):
    integrator = """<Integrator type="LangevinIntegrator" stepSize=".004" temperature="310" friction="2"
        randomSeed="77" integrationForceGroups="5"/>"""
    old = 'BondForce"'
    assert changed(tmp_path, old, old + ' forceGroup="2"', integrator=integrator)["settings@seed"] == 77
    refused = changed(tmp_path, old, old + ' forceGroup="1"', integrator=integrator, status=2)
    assert "leave out a force (HarmonicBondForce, group 1)" in refused.messages


def test_a_fixed_mesh_is_stored(tmp_path):
    fixed = SYSTEM.replace('alpha="0" nx="0" ny="0" nz="0"', 'alpha="3.1" nx="20" ny="24" nz="30"')
    result = convert(tmp_path, FILES | {"system.xml": fixed})
    assert (result["forcefield/coulomb@alpha"], *result["forcefield/coulomb@grid"]) == (3.1, 20, 24, 30)


def test_time_step_and_integrator(tmp_path):
    assert convert(tmp_path, FILES)["settings@dt"] == 0.002
    assert (
        convert(tmp_path, FILES | {"system.xml": re.sub("<Constraint .*?>", "", SYSTEM)})["settings@dt"]
        == 0.001
    )
    assert convert(tmp_path, FILES, "--dt=0.0005")["settings@dt"] == 0.0005
    integrator = (
        '<Integrator type="LangevinMiddleIntegrator" stepSize=".004" temperature="310" friction="2"/>'
    )
    result = convert(tmp_path, FILES | {"integrator.xml": integrator})
    assert [result[f"settings@{key}"] for key in ("dt", "thermostat", "temperature")] == [
        0.004,
        "langevin",
        310,
    ]
    assert result["types/friction"].tolist() == [2, 2]


def test_untidy_xml(tmp_path):
    clean = convert(tmp_path, FILES).contents
    system = SYSTEM.replace('eps="0" q=".4" sig="2"', "sig='2'\tq=' 4E-1' eps='0'").replace(
        "<Forces>", "<Forces><!-- Å -->"
    )
    files = {
        "system.xml": ("\ufeff\n" + system).replace("\n", "\r\n"),
        "state.xml": gzip.compress(STATE.encode()),
    }
    assert convert(tmp_path, files).contents == clean


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        (
            "system.xml",
            'p1="0" p2="2"',
            'p1="0" p2="3"',
            "system.xml:11: p1, p2 should be whole numbers from 0 to 2",
        ),
        ("system.xml", 'k="4000"', 'k="4000,5"', "system.xml:11: expected numbers"),
        ("system.xml", 'k="4000"', 'k="nan"', "system.xml:11: a number is NaN"),
        ("system.xml", 'mass="15.999"', 'mass="-1"', "negative mass"),
        ("system.xml", 'method="4"', 'method="5"', "LJPME is not supported"),
        ("system.xml", 'cutoff=".9"', 'cutoff="1.6"', "over half the box"),
        ("system.xml", '<Particle eps="0" q=".4" sig="2"/>', "", "has 2 particles, the system 3"),
        ("system.xml", "</Forces>\n</System>", "", "cut short"),
        ("system.xml", "<Exceptions>", "<ParticleOffsets><Offset/></ParticleOffsets><Exceptions>", "Offsets"),
        (
            "system.xml",
            'cutoff=".9"',
            'cutoff=".9" softCore="1"',
            "with the attribute softCore is not supported",
        ),
        ("system.xml", 'k="4000"', 'k="4000" k3="9"', "system.xml:11: Bond with the attribute k3"),
        ("system.xml", "<Bond d", "<bond d", "Bonds with the element <bond>"),
        ("system.xml", "<Bond d", "Bond d", "stands outside any tag"),
        ("system.xml", "</Bonds>", "</Bonds><Bonds/>", "a second <Bonds>"),
        (
            "system.xml",
            "</Exceptions>",
            '<Bond eps="0" p1="0" p2="2" q="0" sig="1"/></Exceptions>',
            "<Bond> among",
        ),
        ("system.xml", 'BondForce"', 'BondForce" version="3"', "HarmonicBondForce of version 3"),
        ("system.xml", "<System ", '<!DOCTYPE a [<!ENTITY b "c">]><System ', "entities"),
        ("system.xml", "<Forces>", "<a>" * 100, "nested over the limit of 64"),
        ("state.xml", "<Forces>", "<Charges/><Forces>", "State with the element <Charges>"),
        ("state.xml", '<B x="0"', '<B x="1e7"', "a tilt, in edges of the box"),
        ("state.xml", '<Position x="1" y="1" z="1"/>', "", "2 positions, but the system has 3"),
        ("state.xml", "State", "System", "a second System"),
    ],
)
def test_refusal_names_the_cause(tmp_path, name, old, new, message):
    assert message in convert(tmp_path, FILES | {name: FILES[name].replace(old, new)}, status=2).messages


def test_every_unsupported_feature_is_listed(tmp_path):
    system = SYSTEM.replace('"1.008"/>\n', '"0"><SymmetrySite p1="0"/></Particle>\n')
    system = system.replace('method="4"', 'method="0"').replace("CMMotionRemover", "AndersenThermostat")
    system = system.replace("HarmonicBondForce", "GBSAOBCForce")
    messages = convert(tmp_path, FILES | {"system.xml": system}, status=2).messages
    for feature in ("SymmetrySite", "NoCutoff", "AndersenThermostat", "GBSAOBCForce"):
        assert feature in messages


def test_mutated_xml_is_converted_or_refused(tmp_path):
    random = np.random.RandomState(5)
    for _ in range(100):
        name = random.choice(list(FILES))
        pieces = re.split(r"([\w.]+)", FILES[name])
        pieces[1 + 2 * random.randint(len(pieces) // 2)] = random.choice(["-1", "1e300", "", *pieces[1::8]])
        result = convert(tmp_path, FILES | {name: "".join(pieces)}, status=None)
        assert result.status in (0, 2), result.messages


@pytest.fixture
def mm():
    return pytest.importorskip("openmm")


def terms(kind):
    return [(t, [first + a for a in atoms]) for first in range(0, 80, 10) for t, *atoms in LINKS[kind]]


def rings(mm, method, with_lj=True):
    """The molecules of the LAMMPS samples, with bonds and a NonbondedForce."""
    system, pairs, bonds = mm.System(), mm.NonbondedForce(), mm.HarmonicBondForce()
    system.setDefaultPeriodicBoxVectors(*np.eye(3) * EDGE / 10)
    for i in range(80):
        system.addParticle(12)
        pairs.addParticle(CHARGES[i % 10], 0.1 + 0.04 * TYPES[i % 10], with_lj * 0.2 * TYPES[i % 10])
    for t, atoms in terms("bond"):
        bonds.addBond(*atoms, 0.16 - 0.02 * t, 1e5)
    pairs.createExceptionsFromBonds([atoms for _, atoms in terms("bond")], 0.8, 0.5)
    pairs.setNonbondedMethod(getattr(pairs, method))
    pairs.setCutoffDistance(0.8)
    pairs.setEwaldErrorTolerance(1e-6)
    pairs.setUseDispersionCorrection(False)
    system.addForce(pairs)
    system.addForce(bonds)
    return system, pairs


def converted(mm, tmp_path, system, status=0):
    position = np.array([np.add(row[4:7], EDGE * np.array(row[7:])) for row in data_sections()["Atoms"]]) / 10
    context = mm.Context(system, mm.VerletIntegrator(0.001), mm.Platform.getPlatformByName("Reference"))
    context.setPositions(position)
    state = context.getState(getPositions=True, getVelocities=True, getForces=True, getParameters=True)
    files = {"system.xml": mm.XmlSerializer.serialize(system), "state.xml": mm.XmlSerializer.serialize(state)}
    return convert(tmp_path, files, status=status)


def custom(mm, kind, energy, parameters):
    """`parameters` gives each one's value from the term's type."""
    force = getattr(mm, f"Custom{kind}Force")(energy)
    for name in parameters:
        getattr(force, f"addPer{kind}Parameter")(name)
    for t, atoms in terms({"Bond": "bond", "Angle": "angle", "Torsion": "improper"}[kind]):
        getattr(force, f"add{kind}")(*atoms, [t * value for value in parameters.values()])
    return force


@pytest.mark.parametrize("method", ["CutoffPeriodic", "Ewald"])
def test_standard_forces(mm, tmp_path, method):
    system, pairs = rings(mm, method)
    pairs.setUseSwitchingFunction(True)
    pairs.setSwitchingDistance(0.6)
    pairs.setReactionFieldDielectric(50)
    angles, torsions, rb = mm.HarmonicAngleForce(), mm.PeriodicTorsionForce(), mm.RBTorsionForce()
    cmap = mm.CMAPTorsionForce()
    for t, atoms in terms("angle"):
        angles.addAngle(*atoms, 1.8, 300 * t)
    for t, atoms in terms("dihedral"):
        torsions.addTorsion(*atoms, t, 0.7, 3.0)
        rb.addTorsion(*atoms, 1, -2, 3 * t, 0.5, -1, 2)
    for seed in range(3):
        cmap.addMap(12, np.random.RandomState(seed).normal(size=144))
    for first in range(0, 80, 10):
        cmap.addTorsion(first % 20 // 5, *(first + a for a in (2, 1, 0, 5, 1, 0, 5, 6)))
    for force in (angles, torsions, rb, cmap):
        system.addForce(force)
    assert_matches_openmm(converted(mm, tmp_path, system), system)


@pytest.mark.parametrize(
    ("pair_energy", "power", "improper_energy"),
    [
        (
            "(a/r6)^2-b/r6; r6=r^6;a=acoef(type1, type2);b=bcoef(type1, type2)",
            0.5,
            "k*min(dtheta, 2*pi-dtheta)^2; dtheta = abs(theta-theta0);pi = 3.141593;",
        ),
        ("acoef(type1, type2)/r^12 - bcoef(type1, type2)/r^6;", 1, "k*(theta-theta0)^2"),
    ],
)
def test_both_spellings_of_charmm(mm, tmp_path, pair_energy, power, improper_energy):
    system, pairs = rings(mm, "CutoffPeriodic", with_lj=False)
    table = mm.CustomNonbondedForce(pair_energy)
    sigma = np.random.RandomState(2).uniform(0.1, 0.15, (5, 5))
    table.addTabulatedFunction(
        "acoef", mm.Discrete2DFunction(5, 5, (sigma + sigma.T).ravel() ** (12 * power))
    )
    table.addTabulatedFunction("bcoef", mm.Discrete2DFunction(5, 5, (sigma + sigma.T).ravel() ** 6))
    table.addPerParticleParameter("type")
    table.setNonbondedMethod(table.CutoffPeriodic)
    table.setCutoffDistance(0.7)
    for i in range(80):
        table.addParticle([TYPES[i % 10]])
    for i in range(pairs.getNumExceptions()):
        table.addExclusion(*pairs.getExceptionParameters(i)[:2])
    system.addForce(table)
    system.addForce(
        custom(mm, "Bond", "4*epsilon*((sigma/r)^12-(sigma/r)^6)", {"sigma": 0.04, "epsilon": 0.3})
    )
    system.addForce(custom(mm, "Torsion", improper_energy, {"k": 50, "theta0": 0.1}))
    assert_matches_openmm(converted(mm, tmp_path, system), system)


@pytest.mark.parametrize(
    ("kind", "energy"), [("Bond", "scale*k*(r-x)^2"), ("Angle", "0.5*k*(cos(theta)-cos(x))^2*2^-1^2")]
)
def test_custom_forces_are_known_by_their_values(mm, tmp_path, kind, energy):
    system, _ = rings(mm, "CutoffPeriodic")
    force = custom(mm, kind, energy, {"x": 0.1, "k": 200})
    force.addGlobalParameter("scale", 0.3)
    system.addForce(force)
    assert_matches_openmm(converted(mm, tmp_path, system), system)


@pytest.mark.parametrize("energy", ["k*(r^2-x^2)^2", "k*step(r-x)*(r-x)^2", "k/r^12-x/r^4", "k*erf(r)"])
def test_other_custom_forces_are_refused(mm, tmp_path, energy):
    system, _ = rings(mm, "CutoffPeriodic")
    system.addForce(custom(mm, "Bond", energy, {"x": 0.1, "k": 200}))
    assert f"CustomBondForce with the energy '{energy}'" in converted(mm, tmp_path, system, status=2).messages
