"""Each program's barostats become slabmd's."""

import numpy as np
import pytest

import test_convert_mdp as gromacs
import test_convert_openmm as openmm
from support.conversion import convert
from support.lammps_samples import MELT, PLAIN, data_file, script

WATER = 4.5e-5
THERMOSTAT = "; tcoupl = v-rescale; tc-grps = System; tau-t = 1; ref-t = 300"
C_RESCALE = f"pcoupl = C-rescale{THERMOSTAT}; "
NPT = MELT + "unfix 1; fix 1 all npt temp 2 2 0.5 "
MONTE_CARLO = '<Force type="MonteCarlo{}Barostat" temperature="310" frequency="25" {}/>'
ANISOTROPIC = 'pressurex="1" pressurey="2" pressurez="3" scalex="1" scaley="0" scalez="1"'
FLAT = """units real; dimension 2; lattice hex 4; region box block 0 6 0 4 -0.1 0.1; create_box 1 box;
    create_atoms 1 box; mass 1 40; pair_style lj/cut 8; pair_coeff 1 1 0.2 3.4;
    fix 1 all nvt temp 90 90 100;"""
MEMBRANE = 'pressure="2" surfaceTension="{}" xymode="0" zmode="{}"'


def from_input(folder, text, status=0, state=openmm.STATE):
    if text.startswith("<"):
        files = {"state.xml": state, "system.xml": openmm.SYSTEM.replace(openmm.REMOVER, text)}
        return convert(folder, files, status=status)
    if text.startswith("pcoupl"):
        return gromacs.run(folder, text, status=status)
    (folder / "rings.data").write_text(data_file())
    return convert(folder, {"in.lammps": script(text)}, status=status)


@pytest.mark.parametrize(
    ("text", "expected", "notice"),
    [
        (C_RESCALE + "ref-p = 2 9; compressibility = 1e-4", ("isotropic", 2, 1e-4, 5), ""),
        (
            f"pcoupl = berendsen{THERMOSTAT}; pcoupltype = semiisotropic; tau-p = .01; "
            "ref-p = 1 3; compressibility = 0 1e-4",
            ("semiisotropic", [1, 1, 3], [0, 0, 1e-4], 0.025),
            "raised to 25 steps",
        ),
        (
            C_RESCALE + "pcoupltype = anisotropic; ref-p = 1 2 3 0 0 0; compressibility = 1 1 1 0 0 0",
            ("anisotropic", [1, 2, 3], 1, 5),
            "",
        ),
        (NPT + "iso 3 3 5", ("isotropic", 3, None, 5), "fix npt becomes the isotropic barostat"),
        (NPT + "z -1 -1 5 mtk no", ("anisotropic", -1, [0, 0, 0.1], 5), "Bussi"),
        (NPT + "aniso 1 1 5 z 2 2 7 couple xy", ("semiisotropic", [1, 1, 2], None, 7), ""),
        (MELT + "fix 1 all nph iso 3 3 5; fix 2 all langevin 1 1 1 1", ("isotropic", 3, None, 5), "fix nph"),
        (  # in two dimensions LAMMPS's numbers count atm Å, and slabmd's bar nm
            FLAT + "fix 2 all press/berendsen iso 5000 5000 1000 modulus 1e4",
            ("isotropic", 506.625, 1 / 1013.25, 1),
            "",
        ),
        (
            FLAT.replace("real", "metal") + "fix 1 all npt temp 9 9 1 iso 50 50 2",
            ("isotropic", 5, None, 2),
            "",
        ),
        (
            PLAIN + "fix t all langevin 9 9 100 1; fix b all press/berendsen iso 1 1 1000 modulus 1e4",
            ("isotropic", 1.01325, 1e-4 / 1.01325, 1),
            "fix press/berendsen becomes",
        ),
        (MONTE_CARLO.format("", 'pressure="2"'), ("isotropic", 2, None, None), "MonteCarloBarostat becomes"),
        (
            MONTE_CARLO.format("Anisotropic", ANISOTROPIC),
            ("anisotropic", [1, 2, 3], [WATER, 0, WATER], None),
            "",
        ),
        (
            MONTE_CARLO.format("Membrane", MEMBRANE.format(0, 1)),
            ("semiisotropic", 2, [WATER, WATER, 0], None),
            "",
        ),
        (MONTE_CARLO.format("", 'pressure="2"').replace("25", "0"), (None,) * 4, ""),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_settings(tmp_path, text, expected, notice):
    result = from_input(tmp_path, text)
    for name, value in zip(
        ("barostat", "pressure", "compressibility", "barostat_time"), expected, strict=True
    ):
        assert np.asarray(result[f"settings@{name}"]).tolist() == pytest.approx(value)
    assert notice in result.messages


def test_a_state_holds_the_present_pressure(tmp_path):
    state = openmm.STATE.replace("<Positions>", '<Parameters MonteCarloPressure="7"/><Positions>')
    result = from_input(tmp_path, MONTE_CARLO.format("", 'pressure="2"'), state=state)
    assert (result["settings@pressure"], result["settings@temperature"]) == (7, 310)
    assert "no force uses" not in result.messages


def test_a_monte_carlo_barostat_needs_its_temperature_held(tmp_path):
    result = from_input(tmp_path, MONTE_CARLO.format("", 'pressure="2"'))
    assert (result["settings@thermostat"], result["settings@temperature"]) == ("bussi", 310)
    verlet = {"integrator.xml": '<Integrator type="VerletIntegrator" stepSize=".001"/>'}
    refused = convert(tmp_path, verlet, inputs=["system.xml", "state.xml", *verlet], status=2)
    assert "MonteCarloBarostat with a VerletIntegrator" in refused.messages


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (C_RESCALE + "pcoupltype = semiisotropic; ref-p = 1; compressibility = 1", "needs 2 of ref-p"),
        (C_RESCALE + "pcoupltype = surface-tension; ref-p = 1 1; compressibility = 1 1", "surface-tension"),
        (C_RESCALE + "ref-p = 1; compressibility = 0", "above 0 along some axis"),
        (
            C_RESCALE + "pcoupltype = anisotropic; ref-p = 1 1 1 0 0 0; compressibility = 1 1 1 0 1 0",
            "keeps the box's angles",
        ),
        ("pcoupl = C-rescale; ref-p = 1; compressibility = 1; gen-vel = yes", "without a thermostat"),
        (MELT + "fix 1 all nph iso 1 1 5", "fix nph without a thermostat"),
        (MELT + "fix 2 all press/berendsen iso 1 1 5", "fix press/berendsen without a thermostat"),
        (NPT + "tri 0 0 5", "with 'tri'"),
        (NPT + "aniso 0 0 5 yz 0 0 5", "with 'yz'"),
        (MONTE_CARLO.format("Flexible", 'pressure="2"'), "keeps the box's angles"),
        (NPT + "iso 1 2 5", "pressure ramp"),
        (NPT + "aniso 1 1 5 xy 1 1 5", "shear stress"),
        (NPT + "aniso 1 1 5 couple xz", "couple xz"),
        (NPT + "x 1 1 5 couple xy", "coupled axes"),
        (NPT + "iso 1 1 5; fix b all press/berendsen iso 1 1 5", "another barostat"),
        (MONTE_CARLO.format("Membrane", MEMBRANE.format(200, 0)), "surface tension"),
    ],
    ids=lambda value: value[-30:],
)
def test_refusals(tmp_path, text, cause):
    assert cause in from_input(tmp_path, text, status=2).messages
