"""What the converter's readers share: options, constraints, names, telling formats apart, and limits."""

import bz2
import gzip
import itertools
import lzma
import re

import numpy as np
import pytest

from slabmd_tools.convert import limits
from slabmd_tools.convert.checks import check_system
from slabmd_tools.convert.findings import Findings, InputError
from slabmd_tools.convert.formats import Inputs
from slabmd_tools.convert.molecular import find_waters, pairs_by_distance
from slabmd_tools.convert.names import elements, residue_numbers
from slabmd_tools.convert.system import LennardJones, System, Topology
from support.conversion import convert
from support.gromacs_samples import sample
from support.molecular_samples import (
    AMBER,
    ATOMS,
    C6,
    C12,
    CHARMM,
    POSITION,
    PRM,
    WATER_TERMS,
    pdb,
    prmtop,
    psf,
)
from support.reference import Reference

GRO = "{}\n4\n" + "".join(
    f"{atom[0]:5}{atom[1]:5}{atom[2]:>5}{i:5}" + "%8.3f" * 3 % tuple(POSITION[i] / 10) + "\n"
    for i, atom in enumerate(ATOMS)
)
GRO += "3 3 3\n"


def packed(files, ending, compress):
    return {name + ending: compress(text.encode()) for name, text in files.items()}


INPUTS = {
    "amber": AMBER,
    "amber-gzip": packed(AMBER, ".gz", gzip.compress),
    "amber-windows": {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in AMBER.items()},
    "amber-gro": {"a.prmtop": prmtop(), "a.gro": GRO.format("%FLAG")},
    "charmm": CHARMM,
    "charmm-xz": packed(CHARMM, ".xz", lzma.compress),
    "charmm-utf-16": {name.upper(): text.encode("utf-16") for name, text in CHARMM.items()},
}


@pytest.mark.parametrize("name", INPUTS)
def test_all_formats_give_the_textbook_energies_and_the_names(tmp_path, name):
    result = convert(tmp_path, INPUTS[name], "--constraints", "none")
    energy = Reference(result.system).energy
    first, second, ion = (np.linalg.norm(POSITION[i] - POSITION[0]) for i in (1, 2, 3))
    angle = np.arccos((POSITION[1] - POSITION[0]) @ (POSITION[2] - POSITION[0]) / first / second)
    assert energy["bond"] == pytest.approx(4.184 * 500 * ((first - 0.96) ** 2 + (second - 0.96) ** 2))
    assert energy["angle"] == pytest.approx(4.184 * 50 * (angle - np.radians(104)) ** 2)
    tail = 2 * np.pi * 2**2 / 30**3 * (C12 / 9e9 - C6 / 3e3) * name.startswith("amber")
    assert energy["lj"] == pytest.approx(4.184 * (C12 / ion**12 - C6 / ion**6 + tail), rel=1e-4)
    assert f"{'with' if tail else 'without'} the LJ tail" in result.messages
    assert result["particles/all/charge"] == pytest.approx([-0.8, 0.4, 0.4, 1])
    assert result["particles/all/box/edges"] == pytest.approx([3, 3, 3])
    names = [b" ".join(result[f"names/{key}"]) for key in ("atom", "residue", "element")]
    assert names == [b"O H1 H2 NA", b"HOH HOH HOH NA", b"O H H Na"]
    assert result["names/residue_number"].tolist() == [1, 1, 1, 2]


def test_defaults_and_options(tmp_path):
    result = convert(tmp_path, CHARMM)
    assert [result[f"forcefield/coulomb@{key}"] for key in ("method", "cutoff")] == ["pme", 1.2]
    assert (result["forcefield/lj@switch_distance"], result["names/segment"][0]) == (1, b"A")
    options = ["--coulomb", "reaction-field", "--cutoff", "1.1", "--switch", "0.9", "--box", "4", "5", "6"]
    result = convert(tmp_path, CHARMM, *options)
    assert [result[f"forcefield/coulomb@{key}"] for key in ("method", "cutoff")] == ["reaction_field", 1.1]
    assert result["forcefield/lj@switch_distance"] == 0.9
    assert result["particles/all/box/edges"].tolist() == [4, 5, 6]
    assert (
        "--define does not apply to CHARMM" in convert(tmp_path, CHARMM, "--define", "A", status=2).messages
    )


@pytest.mark.parametrize("level", ["h-bonds", "water"])
def test_water_is_rigid_whatever_its_name_and_masses(tmp_path, level):
    masses = [9.951, 4.032, 4.032, 22.99]
    atoms = [(atom[0], "W3", *atom[2:5], mass) for atom, mass in zip(ATOMS, masses, strict=True)]
    bridged = CHARMM | {"a.psf": psf(atoms, **WATER_TERMS | {"NBOND": [(1, 2), (1, 3), (2, 3)]})}
    bridged["a.prm"] = PRM.replace("ANGLES", "HW HW 0 1.5\nANGLES")
    for files, span in ((AMBER, 0.192 * np.sin(np.radians(52))), (bridged, 0.15)):
        result = convert(tmp_path, files, "--constraints", level)
        assert result.system.topology.keys() == {"constraint", "exclusion"}
        _, lengths, rows = result.system.topology["constraint"]
        assert lengths[rows, 0] == pytest.approx([0.096, 0.096, span])
        assert result["types/name"].tolist() == ["O", "H"]


def test_elements_and_waters():
    """Methane with heavy hydrogens, heavy water, helium, a hydroxyl on a united CH2, and hydronium."""
    mass = np.array([3.947, *[3.024] * 4, 15.999, 2.014, 2.014, 4.0026, 14.027, 16, 1.008, 16, 1, 1, 1])
    bonds = np.array([0, 1, 0, 2, 0, 3, 0, 4, 5, 6, 7, 5, 9, 10, 10, 11, 12, 13, 12, 14, 12, 15]).reshape(
        -1, 2
    )
    symbols = elements(mass, bonds)
    assert ",".join(symbols) == "C,H,H,H,H,O,H,H,He,,O,H,O,H,H,H"
    assert find_waters(bonds, symbols).tolist() == [[5, 6, 7]]
    assert elements(mass[:2], bonds[:0], np.array([74, 1])).tolist() == ["W", "H"]
    assert residue_numbers(np.array(["-1", "5", "5A", "9999", "A000", "A000"])).tolist()[2:] == [
        5,
        9999,
        10000,
        10000,
    ]


def test_pairs_by_distance_are_those_of_shortest_paths():
    random = np.random.RandomState(1)
    for _ in range(20):
        bonds = random.randint(12, size=(14, 2))
        distance = np.where(np.eye(12), 0, 99)
        distance[bonds[:, 0], bonds[:, 1]] = distance[bonds[:, 1], bonds[:, 0]] = 1
        for k in range(12):
            distance = np.minimum(distance, distance[:, k, None] + distance[k])
        for depth, pairs in enumerate(pairs_by_distance(bonds, 5, ""), 1):
            assert pairs.tolist() == np.argwhere(np.triu(distance == depth, 1)).tolist()
    with pytest.raises(InputError, match="over 1000 exclusions"):
        pairs_by_distance(np.column_stack([np.zeros(5000, int), np.arange(1, 5001)]), 3, "")


@pytest.mark.parametrize(
    ("files", "program"),
    [
        *(
            ({"a.top": "[ defaults ]", "a.gro": GRO.format(t)}, "GROMACS")
            for t in ("<a>", "units lj", "%FLAG")
        ),
        ({"a.top": "* banner\n[ system ]\nrun 1", "a.gro": GRO, "a.mdp": "dt = 1"}, "GROMACS"),
        ({"a.psf": psf(), "a.top": "* title\n*\n31 1", "a.inp": PRM, "a.pdb": pdb()}, "CHARMM"),
        ({"system.xml": "<System/>", "a.pdb": pdb()}, "OpenMM"),
        *(({name: "include setup\nrun 10\n"}, "LAMMPS") for name in ("in.x", "run.inp", "in.top", "in.rst")),
    ],
)
def test_the_program_is_recognised(tmp_path, files, program):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert Inputs([tmp_path / name for name in files]).program == program


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.prmtop": prmtop()}, "AMBER needs prmtop and inpcrd"),
        ({"a.pdb": pdb()}, "a.pdb: no topology comes with this file"),
        (AMBER | {"a.psf": psf()}, "not one program's input"),
        (AMBER | {"a.prm": PRM}, "a.prm: by its ending, this file has no use here"),
        (AMBER | {"a.pdb": pdb()}, "give only one of them"),
        (CHARMM | {"a.pdb": pdb().partition("\n")[2]}, "--box"),
    ],
)
def test_a_wrong_set_of_files(tmp_path, files, message):
    assert message in convert(tmp_path, files, status=2).messages


def test_damaged_input_is_converted_or_refused(tmp_path):
    random, statuses = np.random.RandomState(1), set()
    strange = ["", "0", "-1", "1e300", "*", "9" * 8, "x", "\n", "0.5", "é"]
    for files in itertools.islice(itertools.cycle([AMBER, CHARMM]), 120):
        name = random.choice(list(files))
        word = random.choice(list(re.finditer(r"\S+", files[name])))
        new = random.choice(strange).rjust(len(word[0])) + files[name][word.end() :] * (random.rand() < 0.9)
        statuses.add(convert(tmp_path, files | {name: files[name][: word.start()] + new}, status=None).status)
    assert statuses == {0, 2}


def test_unpacking_stops_at_the_limit(tmp_path, monkeypatch):
    assert [limits.unpacked_limit(2**n) / 2**20 for n in (10, 22, 30, 33)] == [256, 800, 2048, 8192]
    monkeypatch.setattr("slabmd_tools.convert.text.unpacked_limit", lambda size: 2**20)
    files = {"in.bz2": bz2.compress(b"#" * 2**18) * 100_000}
    assert "unpacks to over the limit of 1 MiB" in convert(tmp_path, files, status=2).messages


def test_atoms_must_fit_in_the_memory_allowed(monkeypatch):
    monkeypatch.setattr("resource.getrlimit", lambda _: (10**8, 10**8))
    limits.check_atom_count(10**5, "")
    for count, message in ((10**6, "memory"), (6 * 10**9, "a system file")):
        with pytest.raises(InputError, match=message):
            limits.check_atom_count(count, "")


def test_a_million_digits_are_no_number(tmp_path):
    files = CHARMM | {"a.prm": PRM.replace("500", "5" * 10**6 + "x")}
    assert "is not a number" in convert(tmp_path, files, status=2).messages


def test_terminal_escapes_stay_text(tmp_path):
    refused = convert(tmp_path, CHARMM | {"a.psf": CHARMM["a.psf"].replace("OW", "\x1b[2J")}, status=2)
    noted = convert(tmp_path, {"\x1b[2J\n.prmtop": prmtop(), "a.inpcrd": AMBER["a.inpcrd"]})
    for result in (refused, noted):
        assert "\x1b" not in result.messages and "\\x1b[2J" in result.messages


def test_only_overwrite_replaces_a_file_of_another_kind(tmp_path):
    (tmp_path / "out.h5").write_text("notes")
    assert "--overwrite" in convert(tmp_path, AMBER, status=2).messages
    assert (tmp_path / "out.h5").read_text() == "notes"
    assert len(convert(tmp_path, AMBER, "--overwrite")["particles/all/mass"]) == 4
    assert "is an input" in convert(tmp_path, AMBER, "--overwrite", output="a.inpcrd", status=2).messages


@pytest.mark.parametrize(
    ("changes", "term", "message"),
    [
        ({"settings": {"steps": 10**18}}, (), "the number of steps is 1e+18"),
        ({"coulomb": {"method": "pme", "cutoff": 1, "grid": [100_000] * 3}}, (), "over the limit"),
        ({"coulomb": {"method": "pme", "cutoff": 1}, "edges": np.full(3, 1e3)}, (), "over the limit"),
        ({"edges": np.array([3, 3, 2e6])}, (), "an edge of the box is 2000000"),
        ({"position": np.full((3, 3), 1e11)}, (), "a position"),
        ({"mass": -np.ones(3)}, (), "a mass is -1"),
        ({}, ("bond_harmonic", [0, 1], [-1, 1]), "the force constant of a term of bond_harmonic is -1"),
        ({}, ("bond_harmonic", [1, 1], [1, 1]), "names atom 1, counted from 0, twice"),
        (
            {},
            ("angle_harmonic", [0, 1, 2], [1, 109]),
            "the angle in radians of a term of angle_harmonic is 109",
        ),
        ({}, ("constraint", [0, 1], [2]), "half the box"),
    ],
)
def test_what_slabmd_would_refuse_is_not_written(changes, term, message):
    ones, topology, findings = np.ones(3), Topology(), Findings()
    lj = LennardJones(*np.ones((3, 1, 1)))
    system = System(
        "", "molecular", 3 * ones, ones, np.eye(3), None, None, ones, ones, ones, ["A"], lj, {}, topology
    )
    vars(system).update(changes)
    if term:
        topology.add(term[0], np.array([term[1]]), term[2])
    check_system(system, "input", findings)
    assert len(findings.problems) == 1 and message in findings.problems[0]


@pytest.mark.parametrize(
    ("bond", "constraints", "dt"),
    [
        ("3 7 1 0.1 462750", "h-bonds", 0.002),
        ("3 7 1 0.1 462750", "water", 0.001),  # it swings in 12 fs
        ("3 7 1 0.1 462750\n[ constraints ]\n3 7 2 0.1", "water", 0.002),
        ("3 7 2 0.1 1.87e7", "water", 0.001),  # as GROMOS has it
        ("3 7 1 0.1 2e6", "water", 0.0005),
        ("5 8 1 0.12 476976", "water", 0.002),  # a carbonyl group takes 24 fs
        ("5 8 1 0.12 476976", "none", 0.001),
    ],
)
def test_the_default_time_step_follows_the_quickest_free_bond(tmp_path, bond, constraints, dt):
    result = convert(
        tmp_path, sample(terms=bond), "--constraints", constraints, inputs=["topol.top", "conf.gro"]
    )
    assert result["settings@dt"] == dt


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("topol.tpr", b"\0\0\0\x0fVERSION", "give the .top, the .gro and the .mdp"),
        ("state.cpt", b"\0\x02\x9f)", "gmx trjconv"),
        ("traj.xtc", b"\0\0\x07\xcb", "one frame"),
        ("melt.restart", b"LammpS RestartT\0", "-restart2data"),
    ],
    ids=["tpr", "cpt", "xtc", "restart"],
)
def test_a_binary_file_is_told_what_to_give_instead(tmp_path, name, content, advice):
    assert advice in convert(tmp_path, {name: content}, status=2).messages


def test_all_bonds_become_constraints(tmp_path):
    """Here in a molecule that is no water, since its hydrogens are as heavy as carbons."""
    atoms = [(*atom[:5], 12.0) for atom in ATOMS]
    files = CHARMM | {"a.psf": psf(atoms, **WATER_TERMS)}
    topology = convert(tmp_path, files, "--constraints", "all-bonds").system.topology
    assert topology.keys() == {"constraint", "angle_harmonic", "exclusion"}
    assert topology["constraint"][0].tolist() == [[0, 1], [0, 2]]
