"""CHARMM36 gets its force switch and cutoffs, and no tail correction, whichever program's files hold it."""

import numpy as np
import pytest

from support.conversion import assert_matches_openmm, convert
from support.gromacs_samples import sample
from support.molecular_samples import AMBER, CHARMM, PRM, WATER_PRMTOP, prmtop
from test_convert_openmm import converted, rings

POLAR_HYDROGEN = "[ atomtypes ]\nHT 1 1.008 0.417 A 4.00013524445e-02 1.924640e-01"
CHARMM_GUI = sample(POLAR_HYDROGEN, defaults="yes 1.0 1.0")
CHAMBER = WATER_PRMTOP | {"CTITLE": ["a"]}


def with_nonbonded(options, hydrogen="0 0.2"):
    text = PRM.replace("NONBONDED", f"NONBONDED {options}").replace("HW 0 0 0.2", f"HW 0 {hydrogen}")
    return CHARMM | {"a.prm": text}


@pytest.mark.parametrize(
    ("files", "options", "expected"),
    [
        (with_nonbonded("vfswitch -\nctofnb 12 ctonnb 10"), (), ("charmm_force_switch", 1.0, 1.2, 0)),
        (with_nonbonded("vfswitch ctofnb 14 ctonnb 8"), (), ("charmm_force_switch", 0.8, 1.4, 0)),
        (with_nonbonded("vfswitch"), ("--cutoff", 0.9), ("charmm_force_switch", 0.75, 0.9, 0)),
        (with_nonbonded("vfswitch"), ("--switch", 0.9), ("switch", 0.9, 1.2, 0)),
        (with_nonbonded("vswitch", "-0.046 0.2245"), (), ("charmm_force_switch", 1.0, 1.2, 0)),
        (with_nonbonded("vswitch ctofnb 9 ctonnb 8"), (), ("charmm", 0.8, 0.9, 0)),
        (AMBER | {"a.prmtop": prmtop(CHAMBER)}, (), ("charmm_force_switch", 1.0, 1.2, 0)),
        (AMBER, (), ("none", None, 1.0, 1)),
        (CHARMM_GUI, (), ("gromacs_force_switch", 1.0, 1.2, 0)),
        (CHARMM_GUI, ("--cutoff", 1), ("none", None, 1.0, 0)),
        (sample("#define _FF_CHARMM"), (), ("gromacs_force_switch", 1.0, 1.2, 0)),
        (sample(POLAR_HYDROGEN), (), ("none", None, 1.0, 1)),  # borrowed by one that scales its 1-4 pairs
        (sample(defaults="yes 1.0 1.0"), (), ("none", None, 1.0, 1)),
    ],
)
def test_a_force_field_without_run_settings_gets_its_own_cutoffs(tmp_path, files, options, expected):
    inputs = [name for name in files if not name.endswith((".itp", ".mdp"))]
    result = convert(tmp_path, files, *options, inputs=inputs)
    lj = result.system.lj
    assert (lj["modifier"], lj.get("switch_distance"), lj["cutoff"].max(), lj["tail"]) == pytest.approx(
        expected
    )
    assert result["forcefield/coulomb@cutoff"] == expected[2]


def test_an_mdp_has_the_last_word(tmp_path):
    result = convert(tmp_path, CHARMM_GUI, inputs=["topol.top", "conf.gro", "run.mdp"])
    assert (result["forcefield/lj@modifier"], result["forcefield/lj/cutoff"].max()) == ("shift", 1.0)


@pytest.mark.parametrize("outer", [0.8, 0.79])
def test_openmm_has_the_force_switch_as_a_formula(tmp_path, outer):
    """It must end at the cutoff, which is 0.8 nm."""
    mm = pytest.importorskip("openmm")
    formula = f"""select(step(r - a), far12 - far6, c12*(1/r^12 - 1/(a*c)^6) - c6*(1/r^6 - 1/(a*c)^3));
        far12 = c12*c^6/(c^6 - a^6)*(1/r^6 - 1/c^6)^2; far6 = c6*c^3/(c^3 - a^3)*(1/r^3 - 1/c^3)^2;
        c12 = 4*eps*sig^12; c6 = 4*eps*sig^6; a = 0.6; c = {outer};"""
    system, standard = rings(mm, "CutoffPeriodic", with_lj=False)
    pairs = mm.CustomNonbondedForce(formula + "sig = (s1 + s2)/2; eps = 0.5")
    pairs.addPerParticleParameter("s")
    pairs.setNonbondedMethod(pairs.CutoffPeriodic)
    pairs.setCutoffDistance(0.8)
    for size in np.resize([0.15, 0.2, 0.25], system.getNumParticles()):
        pairs.addParticle([size])
    one_four = mm.CustomBondForce(formula + "eps = 9")
    one_four.addPerBondParameter("sig")
    for i in range(standard.getNumExceptions()):
        first, second, charges, *_ = standard.getExceptionParameters(i)
        pairs.addExclusion(first, second)
        if charges._value:
            one_four.addBond(first, second, [0.25])
    system.addForce(pairs)
    system.addForce(one_four)
    if outer == 0.8:
        result = converted(mm, tmp_path, system)
        assert result["forcefield/lj@modifier"] == "charmm_force_switch"
        assert_matches_openmm(result, system)
    else:
        assert "not a symmetric 12-6" in converted(mm, tmp_path, system, status=2).messages
