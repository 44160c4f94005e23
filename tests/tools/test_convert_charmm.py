"""CHARMM's PSF, parameter, stream and coordinate files. Energies are in kcal/mol, from its formulas."""

import numpy as np
import pytest

from support.conversion import convert
from support.molecular_samples import (
    ATOMS,
    BEADS,
    CHAIN,
    CHARMM,
    CMAP,
    CMAP_ENERGY,
    PHI,
    POSITION,
    PRM,
    WATER_TERMS,
    crd,
    pdb,
    psf,
)
from support.reference import Reference

BONDS = [(1, 2), (2, 3), (3, 4), (4, 5)]
BEAD_PRM = "BONDS\nX X 100 1.5\nNONBONDED\nC* 0 -0.1 1.0\nEND\n"


def chain(folder, *parameters, status=0, atoms=BEADS, **sections):
    files = {
        "a.psf": psf(atoms, **{"NBOND": BONDS} | sections),
        "a.crd": crd(atoms, CHAIN),
        "a.prm": BEAD_PRM,
    }
    files |= {f"{i}.str": text.replace("; ", "\n") for i, text in enumerate(parameters)}
    return convert(folder, files, "--box", "3", "3", "3", "--coulomb", "reaction-field", status=status)


def energy(result, *names):
    return sum(Reference(result.system).energy[name] for name in names) / 4.184


def cosine(k, n, degrees):
    return k * (1 + np.cos(n * PHI - np.radians(degrees)))


def well(i, j, depth=0.1, size=2.0):
    x = (size / np.linalg.norm(CHAIN[i] - CHAIN[j])) ** 6
    return depth * (x * x - 2 * x)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (["DIHEDRALS; CA CB CC CD 0.8 1 0; CD CC CB CA 0.5 1 90"], cosine(0.8, 1, 0) + cosine(0.5, 1, 90)),
        (["DIHEDRALS; CA CB CC CD 10 0 20"], 10 * np.radians(40) ** 2),
        (["DIHEDRALS; X CC CB X 1 2 0 from 2 fits"], cosine(1, 2, 0)),
        (["PHI; CA CB CC CD 2 1 0; X CB CC X 1 2 0"], cosine(2, 1, 0)),
        (["DIHE; CA CB CC CD 2 1 0; CA CB CC CD 2 2 0", "DIHE; CA CB CC CD 3 1 0"], cosine(3, 1, 0)),
        (["IMPROPER; CA CB CC CD 1.1 2 180"], cosine(1.1, 2, 180)),
        (["IMPROPER; CA X X CD 20 0 0; X CB CC CD 90 0 0"], 20 * PHI**2),
        (["IMPROPER; X X CC CD 5 0 0; CD CC CB X 90 0 0; X CB CC X 7 0 0"], 90 * PHI**2),
    ],
)
def test_torsions(tmp_path, files, expected):
    result = chain(tmp_path, *files, **{"NIMPHI" if files[0][0] == "I" else "NPHI": [(1, 2, 3, 4)]})
    assert energy(result, "dihedral", "improper") == pytest.approx(expected, rel=1e-4)
    assert ("replaces the one at 0.str:2" in result.messages) == (len(files) == 2)


def test_cmap_and_urey_bradley(tmp_path):
    text = f"ANGLES; CA CB CC 50 100 10 2; CMAP; CA CB CC CD CB CC CD CE 12; {' '.join(map(str, CMAP))}"
    result = chain(tmp_path, text, NTHETA=[(3, 2, 1)], NCRTERM=[(1, 2, 3, 4, 2, 3, 4, 5)])
    assert energy(result, "cmap") == pytest.approx(CMAP_ENERGY, rel=1e-5)
    assert energy(result, "angle") == pytest.approx(50 * np.radians(10) ** 2 + 10 * (1.5 * 2**0.5 - 2) ** 2)


@pytest.mark.parametrize(
    ("files", "sections", "expected"),
    [
        ([], {}, well(0, 3) + well(1, 4) + well(0, 4)),
        ([], {"NNB": (2, "4 5\n2 2 2 2 2")}, well(1, 4)),
        (["NONBONDED nbxmod -5"], {"NNB": (2, "4 5\n2 2 2 2 2")}, well(0, 3) + well(1, 4) + well(0, 4)),
        (["NONBONDED nbxmod 4 -; cutnb 14"], {}, well(0, 4)),
        (["NONB; CA 0 -0.1 1 0 -0.4 0.5"], {}, well(0, 3, 0.2, 1.5) + well(1, 4) + well(0, 4)),
        (["NONB geom; CE 0 -0.1 4"], {}, well(0, 3) + well(1, 4, size=4) + well(0, 4, size=4)),
        (
            ["NBFIX; CE CA -0.3 3.1; CA CD -0.2 2.5; CB CE -1 1 -0.5 2.2; CA ABSENT -1 1", "MASS -1 CE 12"],
            {},
            well(0, 3, 0.2, 2.5) + well(1, 4, 0.5, 2.2) + well(0, 4, 0.3, 3.1),
        ),
    ],
)
def test_exclusions_and_pairs(tmp_path, files, sections, expected):
    assert energy(chain(tmp_path, *files, **sections), "lj") == pytest.approx(expected, rel=1e-4)


def test_e14fac_scales_the_charges_of_pairs(tmp_path):
    result = chain(tmp_path, "NONBONDED e14fac 0.4", atoms=[(*bead[:4], 0.5, 12) for bead in BEADS])
    assert result["topology/pair/parameters"][:, 2] == pytest.approx([0.1])


def test_a_stream_with_an_rtf_and_numbered_types(tmp_path):
    expected = convert(tmp_path, CHARMM).contents
    masses, parameters = PRM.split("ATOMS\n")[1].split("BONDS")
    stream = f"""* title\n*\nset app\nif @n ne 0 set app append
        read rtf card @app\n* title\n*\n31 1\n{masses}
        RESI HOH 0\nATOM O OW -0.8\nBOND O H1\nend\nread para card flex @app\nBONDS ! comment{parameters}
        bomlev 0\nreturn\nnot read"""
    atoms = [(*atom[:3], {"OW": 1, "HW": 2, "NA": 3}[atom[3]], *atom[4:]) for atom in ATOMS]
    files = {"a.psf": psf(atoms, **WATER_TERMS), "a.pdb": pdb(), "toppar.str": stream.lower()}
    assert convert(tmp_path, files).contents == expected
    assert "give it to NA and ZN" in convert(tmp_path, files | {"b.rtf": "MASS 3 ZN 65"}, status=2).messages


@pytest.mark.parametrize(
    ("text", "sections", "message"),
    [
        ("BONDS", {"NTHETA": [(1, 2, 3)]}, "no parameters for the angle CA CB CC"),
        ("BONDS", {"NTHETA": [(1, 2, 6)]}, "NTHETA names atom 6"),
        ("BONDS", {"NUMLP": (1, "0 1 F 0 0 0\n1")}, "virtual sites (lone pairs)"),
        ("BONDS", {"NNEW": (1, "")}, "the section NNEW is not supported"),
        ("BONDS; CA CB 1,5 1", {}, "0.str:2: '1,5' is not a number"),
        ("BONDS; CA CB 1", {}, "0.str:2: expected 2 types and 2 numbers"),
        ("stream other.str", {}, "0.str:1: the command 'STREAM OTHER.STR' is not supported"),
        ("if @a eq 1 then; read para card", {}, "READ under an IF"),
        ("PHI" + "; CA CB CC CD 1 1 0" * 101, {}, "0.str:102: this dihedral has over 100 terms"),
        ("NONBONDED rdie", {}, "NONBONDED with RDIE"),
        ("NONBONDED eps 4", {}, "NONBONDED with EPS 4"),
        ("NONBONDED e14fac 1; NONBONDED e14fac 0.5", {}, "E14FAC differs"),
        ("NONBONDED; CA 1 6 2", {}, "positive well depth"),
        ("CMAP; A B C D B C D E 2; 1 2 3; END", {}, "a CMAP of size 2 has 3 energies"),
        (
            "PHI; CA CB CC CD 1 1 0; X A B X 1 1 0; CA CB CC CD 2 1 0",
            {"NPHI": [(1, 2, 3, 4)]},
            "multiplicity",
        ),
        ("PHI; CA CB CC X 1 1 0; X CB CC CD 2 1 0", {"NPHI": [(1, 2, 3, 4)]}, "this wildcard fits"),
        ("PHI; CA CB CC CD 1 1.5 0", {"NPHI": [(1, 2, 3, 4)]}, "not a whole number"),
    ],
)
def test_refusal_names_the_cause(tmp_path, text, sections, message):
    assert message in chain(tmp_path, text, status=2, **sections).messages


def test_drude_and_fixed_atoms_are_refused(tmp_path):
    for old, new, message in (("PSF", "PSF DRUDE", "Drude"), ("22.99 0", "22.99 1", "a.psf:10: fixed atoms")):
        assert (
            message
            in convert(tmp_path, CHARMM | {"a.psf": CHARMM["a.psf"].replace(old, new)}, status=2).messages
        )


def renamed(*names):
    return [(*atom[:2], name, *atom[3:]) for atom, name in zip(ATOMS, names, strict=True)]


def test_coordinates_are_matched_by_name(tmp_path):
    def positions(name, text, structure=CHARMM["a.psf"], status=0):
        files = {"a.psf": structure, "a.prm": PRM, name: text}
        result = convert(tmp_path, files, "--box", "3", "3", "3", status=status)
        return result.messages if status else 10 * result["particles/all/position"]

    def reordered(write, order, atoms=ATOMS):
        return write([atoms[i] for i in order], POSITION[order])

    renumbered = [(atom[0] + 7, *atom[1:]) for atom in ATOMS]
    assert positions("b.crd", reordered(crd, [3, 2, 0, 1])) == pytest.approx(POSITION)
    assert positions("b.pdb", reordered(pdb, [1, 2, 0, 3], renumbered)) == pytest.approx(POSITION)
    assert positions("b.pdb", pdb(renamed("OH2", "1H", "2H", "SOD"))) == pytest.approx(POSITION)
    repeats = renamed("O", "H", "H", "NA")
    assert positions("b.pdb", pdb(repeats), psf(repeats, **WATER_TERMS)) == pytest.approx(POSITION)
    assert "atom 1 is NA here, but O" in positions(
        "b.pdb", reordered(pdb, [3, 0, 1, 2], renumbered), status=2
    )
    assert positions("b.crd", crd(position=POSITION - 500)) == pytest.approx(POSITION - 500)
    assert "unknown position" in positions("b.crd", crd(position=0 * POSITION + 9999), status=2)


def test_a_pdb_gives_its_first_model_and_first_locations(tmp_path):
    lines = pdb().splitlines(keepends=True)
    first, second = (line[:16] + mark + line[17:] for line, mark in ((lines[4], "A"), (lines[4], "B")))
    text = "".join([*lines[:4], first, second.replace("12.5", "13.5"), "ENDMDL\n", *lines[1:]])
    assert convert(tmp_path, CHARMM | {"a.pdb": text})["particles/all/position"] == pytest.approx(
        POSITION / 10
    )
