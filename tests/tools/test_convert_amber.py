"""AMBER's topologies and restart files."""

import io

import numpy as np
import pytest

from support.conversion import convert
from support.molecular_samples import (
    AMBER,
    C6,
    C12,
    CHAIN,
    CMAP,
    CMAP_ENERGY,
    PHI,
    POSITION,
    WATER_PRMTOP,
    inpcrd,
    prmtop,
)
from support.reference import Reference

VELOCITY = np.arange(12.0).reshape(4, 3) - 5
CHAIN_PRMTOP = {
    "ATOM_NAME": ["C"] * 5,
    "CHARGE": [18.2223, 0, 0, -18.2223, 0],
    "MASS": [12.01] * 5,
    "ATOM_TYPE_INDEX": [1] * 5,
    "NUMBER_EXCLUDED_ATOMS": [4, 3, 2, 1, 1],
    "EXCLUDED_ATOMS_LIST": [2, 3, 4, 5, 3, 4, 5, 4, 5, 5, 0],
    "NONBONDED_PARM_INDEX": [1],
    "RESIDUE_LABEL": ["MOL"],
    "RESIDUE_POINTER": [1],
    "DIHEDRAL_FORCE_CONSTANT": [0.8, 0.5],
    "DIHEDRAL_PERIODICITY": [-1.0, 2],
    "DIHEDRAL_PHASE": [0.5, np.pi],
    "DIHEDRALS_WITHOUT_HYDROGEN": [0, 3, 6, 9, 1],
    "LENNARD_JONES_ACOEF": [C12],
    "LENNARD_JONES_BCOEF": [C6],
}


def chain(folder, status=0, **changes):
    return convert(
        folder, {"a.parm7": prmtop(CHAIN_PRMTOP | changes), "a.rst7": inpcrd(CHAIN)}, status=status
    )


def netcdf(scale=None, frames=(), **attributes):
    scipy_io = pytest.importorskip("scipy.io")
    content = io.BytesIO()
    with scipy_io.netcdf_file(content, "w", version=2) as file:
        for name, size in {"frame": 1, "atom": 4, "spatial": 3}.items():
            file.createDimension(name, size)
        file.createVariable("coordinates", "d", (*frames, "atom", "spatial"))[:] = POSITION
        file.createVariable("cell_lengths", "d", ("spatial",))[:] = 30
        variable = file.createVariable("velocities", "d", ("atom", "spatial"))
        variable[:] = VELOCITY / (scale or 1)
        for name, value in (attributes | ({"scale_factor": scale} if scale else {})).items():
            setattr(variable, name, value)
        file.flush()
        return content.getvalue()


@pytest.mark.parametrize("name", ["a.prmtop", "a.top"])
def test_the_old_layout_and_its_box(tmp_path, name):
    new = convert(tmp_path, {name: prmtop(), "a.crd": inpcrd(box=())})
    assert new["particles/all/box/edges"] == pytest.approx([3.1, 3.2, 3.3])
    contents = new.contents
    assert convert(tmp_path, {name: prmtop(old=True), "a.crd": inpcrd(box=())}).contents == contents


def test_a_negative_periodicity_chains_terms_with_one_pair(tmp_path):
    result = chain(tmp_path)
    expected = 0.8 * (1 + np.cos(PHI - 0.5)) + 0.5 * (1 + np.cos(2 * PHI - np.pi))
    assert Reference(result.system).energy["dihedral"] == pytest.approx(4.184 * expected)
    assert result["topology/pair/atoms"].tolist() == [[0, 3]]
    assert result["topology/pair/parameters"][0] == pytest.approx([2.092e-12 * C12, 2.092e-6 * C6, -1 / 1.2])


def test_scale_factors_and_dihedrals_without_a_pair(tmp_path):
    terms = [0, 3, 6, 9, 2, 3, 6, -9, 12, 2, 3, 6, 9, -12, 2]
    factors = {"SCEE_SCALE_FACTOR": [0.0, 4], "SCNB_SCALE_FACTOR": [0.0, 1]}
    result = chain(tmp_path, DIHEDRALS_WITHOUT_HYDROGEN=terms, **factors)
    assert result["topology/dihedral_periodic/atoms"].tolist() == [[0, 1, 2, 3], [1, 2, 3, 4], [1, 2, 3, 4]]
    assert result["topology/pair/atoms"].tolist() == [[0, 3]]
    assert result["topology/pair/parameters"][0] == pytest.approx([4.184e-12 * C12, 4.184e-6 * C6, -0.25])


@pytest.mark.parametrize("prefix", ["", "CHARMM_"])
def test_cmap(tmp_path, prefix):
    sections = {"COUNT": [1, 1], "RESOLUTION": [12], "PARAMETER_01": CMAP, "INDEX": [1, 2, 3, 4, 5, 1]}
    result = chain(tmp_path, **{f"{prefix}CMAP_{name}": values for name, values in sections.items()})
    assert Reference(result.system).energy["cmap"] == pytest.approx(4.184 * CMAP_ENERGY)


def test_the_terms_that_chamber_adds(tmp_path):
    result = chain(
        tmp_path,
        CTITLE=["mol"],
        CHARGE=[332.0716**0.5, 0, 0, -(332.0716**0.5), 0],
        LENNARD_JONES_14_ACOEF=[1e6],
        LENNARD_JONES_14_BCOEF=[1e3],
        CHARMM_UREY_BRADLEY_COUNT=[1, 1],
        CHARMM_UREY_BRADLEY=[1, 3, 1],
        CHARMM_UREY_BRADLEY_FORCE_CONSTANT=[10.0],
        CHARMM_UREY_BRADLEY_EQUIL_VALUE=[2.0],
        CHARMM_NUM_IMPROPERS=[1],
        CHARMM_IMPROPERS=[1, 2, 3, 4, 1],
        CHARMM_NUM_IMPR_TYPES=[1],
        CHARMM_IMPROPER_FORCE_CONSTANT=[20.0],
        CHARMM_IMPROPER_PHASE=[0.5],
    )
    energy = Reference(result.system).energy
    assert energy["angle"] == pytest.approx(41.84 * (1.5 * 2**0.5 - 2) ** 2)
    assert energy["improper"] == pytest.approx(4.184 * 20 * (PHI - 0.5) ** 2)
    assert result["topology/pair/parameters"][0] == pytest.approx([4.184e-6, 4.184e-3, -1])


def test_velocities_of_text_and_netcdf_restarts(tmp_path):
    for content in (
        inpcrd(velocity=VELOCITY / 20.455),
        netcdf(),
        netcdf(20.455, units="angstrom/picosecond"),
    ):
        result = convert(tmp_path, AMBER | {"a.inpcrd": content})
        assert result["particles/all/velocity"] == pytest.approx(VELOCITY / 10, rel=1e-5)
        assert result["particles/all/position"] == pytest.approx(POSITION / 10)
    assert convert(tmp_path, AMBER | {"a.inpcrd": inpcrd(velocity=0 * VELOCITY)}).system.velocity is None


def test_numbers_that_touch(tmp_path):
    result = convert(tmp_path, AMBER | {"a.inpcrd": inpcrd(POSITION - 500)})
    assert result["particles/all/position"] == pytest.approx(POSITION / 10 - 50)


def test_bad_restarts(tmp_path):
    for content, message in [
        (inpcrd().replace("  11.0000000", "*" * 12, 1), "a.inpcrd:3: stars stand for a number"),
        (inpcrd(box=())[:-4], "a.inpcrd:4: the line is cut short"),
        (inpcrd().replace("11.0000000", "       NaN", 1), "a.inpcrd:3: 'NaN' is not a number"),
        (inpcrd(box=(30, 30, 30, 130, 130, 130)), "angles that make no box"),
        (inpcrd(CHAIN), "4 atoms, but coordinates for 5"),
        ("title\n  10.000  11.000\n", "is this a trajectory"),
        (netcdf(frames=["frame"]), "is this a trajectory"),
        (netcdf(units="nm/ps"), "velocities is in 'nm/ps'"),
        (netcdf()[:-20], "cut short or damaged"),
    ]:
        assert message in convert(tmp_path, AMBER | {"a.inpcrd": content}, status=2).messages


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"MASS": [16.0, 1, 1, 0]}, "(extra points) are supported only in water (atom 4, NA)"),
        ({"IPOL": [1]}, "polarisation is not supported"),
        ({"LENNARD_JONES_CCOEF": [1.0, 0, 0]}, "12-6-4"),
        ({"AMOEBA_FORCEFIELD": [1]}, "AMOEBA"),
        ({"NEW_TERM": [1]}, "the section NEW_TERM is not supported"),
        ({"NONBONDED_PARM_INDEX": [1, -1, -1, 3], "HBOND_ACOEF": [5.0]}, "10-12"),
        ({"NONBONDED_PARM_INDEX": [1, 1, 2, 3]}, "depend on which comes first"),
        (
            {"BONDS_INC_HYDROGEN": [0, 12, 1]},
            "BONDS_INC_HYDROGEN names an atom or a type that does not exist",
        ),
        ({"CHARGE": [0.0]}, "CHARGE has 1 values, but should have 4"),
    ],
)
def test_a_refused_prmtop(tmp_path, changes, message):
    assert (
        message in convert(tmp_path, AMBER | {"a.prmtop": prmtop(WATER_PRMTOP | changes)}, status=2).messages
    )


def test_an_unfinished_chain_of_terms_and_a_zero_scale_factor(tmp_path):
    assert "promises a further term" in chain(tmp_path, 2, DIHEDRAL_PERIODICITY=[-1.0, -2]).messages
    assert "divides a 1-4 pair by 0" in chain(tmp_path, 2, SCEE_SCALE_FACTOR=[0.0, 0]).messages


@pytest.mark.parametrize(
    ("coordinates", "options"),
    [(inpcrd(box=(30, 30, 30)), ()), (netcdf, ()), (inpcrd(box=()), ("--box", 3, 3, 3))],
    ids=["text", "NetCDF", "--box"],
)
def test_edges_without_angles_take_those_of_the_prmtop(tmp_path, coordinates, options):
    def with_shape(shape, beta, status=0):
        files = {"a.prmtop": prmtop(WATER_PRMTOP | {"BOX_DIMENSIONS": [beta, 40, 40, 40]}, shape=shape)}
        files["a.rst"] = coordinates() if callable(coordinates) else coordinates
        return convert(tmp_path, files, *options, status=status)

    octahedron = with_shape(2, 109.4712206)["particles/all/box/edges"]
    assert np.linalg.det(octahedron) == pytest.approx(3**3 * 4 / 27**0.5)
    assert with_shape(1, 90.0)["particles/all/box/edges"] == pytest.approx([3, 3, 3])
    assert "only one of its angles" in with_shape(3, 60.0, status=2).messages


def test_the_box_option_keeps_the_coordinates_angles(tmp_path):
    files = AMBER | {"a.inpcrd": inpcrd(box=(30, 30, 30, 60, 60, 90))}
    vectors = convert(tmp_path, files, "--box", 4, 4, 4)["particles/all/box/edges"]
    assert vectors == pytest.approx(np.array([[4, 0, 0], [0, 4, 0], [2, 2, 8**0.5]]))
