"""The converter and its files: untidy input, damaged input, safe output, installation and scale."""

import gzip
import os
import re
import subprocess
import sys

import numpy as np
import pytest

from support import ROOT
from support.conversion import convert
from support.gromacs_samples import gro, sample
from support.lammps_samples import PLAIN, SCRIPTS, data_file, data_sections, script
from support.molecular_samples import (
    ATOMS,
    POSITION,
    PRM,
    WATER_PRMTOP,
    WATER_TERMS,
    inpcrd,
    pdb,
    prmtop,
    psf,
)

CONVERTER = ROOT / "scripts" / "slabmd-convert"
FILES = {"in.lammps": script(PLAIN), "rings.data": data_file()}
RESAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "tabs": lambda text: text.replace(" ", "\t "),
    "byte-order mark": lambda text: "\ufeff" + text,
    "utf-16": lambda text: text.encode("utf-16"),
    "comments": lambda text: text.replace("\n", " # it's 3 Å\n"),
    "latin-1": lambda text: text.replace("\n", " # Å\n").encode("latin-1"),
    "blank lines": lambda text: text.replace("\n", "\n  \n"),
    "no last newline": str.rstrip,
    "gzip": lambda text: gzip.compress(text.encode()),
}


def lammps(folder, changes=(), **options):
    return convert(folder, FILES | dict(changes), inputs=["in.lammps"], **options)


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return lammps(tmp_path_factory.mktemp("clean")).contents


@pytest.mark.parametrize("way", RESAVED)
def test_how_files_are_saved_does_not_matter(tmp_path, clean, way):
    assert lammps(tmp_path, {name: RESAVED[way](text) for name, text in FILES.items()}).contents == clean


def test_continuations_includes_and_another_folder(tmp_path, clean):
    files = {
        "job/in.lammps": "variable part string 'my settings/all'\ninclude &  \n  'my settings/all'\n",
        "job/my settings/all": FILES["in.lammps"].replace(" 0.07 ", " &\n 0.0&\n7 "),
        "job/rings.data.gz": gzip.compress(FILES["rings.data"].encode()),
    }
    assert convert(tmp_path, files, inputs=["job/in.lammps"]).contents == clean


def test_section_order_shuffled_ids_with_gaps_and_zero_tilt(tmp_path, clean):
    sections, random = data_sections(), np.random.RandomState(1)
    for name in ("Atoms", "Velocities"):
        sections[name] = [[7 * row[0] + 3, *row[1:]] for row in sections[name]]
        random.shuffle(sections[name])
    for name in ("Bonds", "Angles", "Dihedrals", "Impropers"):
        sections[name] = [[*row[:2], *(7 * atom + 3 for atom in row[2:])] for row in sections[name]]
    text = data_file(dict(reversed(sections.items()))).replace("zhi\n", "zhi\n0 0.0 -0 xy xz yz\n")
    assert lammps(tmp_path, {"rings.data": text}).contents == clean


def test_type_labels(tmp_path, clean):
    sections, atom, bond = data_sections(), " CNHO", ["", "ring", "N-H", "O-H"]
    sections["Atom Type Labels"] = [(t, atom[t]) for t in (1, 2, 3, 4)]
    sections["Bond Type Labels"] = [(t, bond[t]) for t in (1, 2, 3)]
    for name, column, labels in (("Masses", 0, atom), ("Atoms", 2, atom), ("Bonds", 1, bond)):
        for row in sections[name]:
            row[column] = labels[row[column]]
    commands = FILES["in.lammps"].replace("coeff 2 2", "coeff N N").replace("bond_coeff 1", "bond_coeff ring")
    contents = lammps(tmp_path, {"in.lammps": commands, "rings.data": data_file(sections)}).contents
    assert contents.pop("names/atom")[:10] == b"C C N C C N H O H H".split()
    assert contents == clean


def test_a_title_stays_valid_text(tmp_path):
    text = data_file(title='a "b"\x07 \\ ' + "é" * 300).encode("latin-1")
    assert lammps(tmp_path, {"rings.data": text})["slabmd@title"] == 'a "b" \\ ' + "é" * 123


@pytest.mark.parametrize(
    ("section", "column", "value", "message"),
    [
        ("Atoms", 0, 2, "the id 2 is repeated"),
        ("Atoms", 0, 2.5, "2.5 is not a whole number"),
        ("Atoms", 2, 5, "unknown type 5"),
        ("Atoms", 2, "Xe", "unknown type 'Xe'"),
        ("Atoms", 4, "nan", "'nan' is not a number"),
        ("Atoms", 4, "1,5", "'1,5' is not a number"),
        ("Atoms", 4, 1e30, "too far from the box"),
        ("Atoms", 9, "", "expected 10 values"),
        ("Velocities", 0, 1, "the id 1 is repeated"),
        ("Bonds", 1, 0, "unknown type 0"),
        ("Bonds", 2, 81, "no atom with id 81"),
        ("Bonds", 2, 4, "atom 4 appears twice"),
        ("Masses", 0, 1, "the type 1 is repeated"),
        ("Masses", 1, 0, "above 0"),
    ],
)
def test_a_wrong_value_is_named_with_its_line(tmp_path, section, column, value, message):
    sections = data_sections()
    sections[section][2][column] = value
    text = data_file(sections)
    line = text.splitlines().index(section) + 5
    messages = lammps(tmp_path, {"rings.data": text}, status=2).messages
    assert re.search(rf"rings.data:{line}: .*{message}", messages), messages


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("80 atoms", "81 atoms", r"rings.data:\d+: Atoms has 80 lines, but the header declares 81"),
        ("80 atoms", "1000000000000 atoms", "declares 1000000000000"),
        ("72 bonds\n", "", "Bonds has 72 lines, but the header declares 0"),
        ("zhi\n", "zhi\n9 0 0 avec\n", "general triclinic"),
        ("\nMasses", "\nBondBond Coeffs", "'BondBond Coeffs' is not supported"),
        ("\nAtoms", "\nAtoms # charge", "of style charge, but the script says full"),
        ("Rings and waters\n\n", "", "no 'atoms' line"),
    ],
)
def test_a_wrong_header_or_section(tmp_path, old, new, message):
    messages = lammps(tmp_path, {"rings.data": data_file().replace(old, new)}, status=2).messages
    assert re.search(message, messages), messages


def test_unreadable_inputs(tmp_path):
    cut_short = gzip.compress(FILES["rings.data"].encode())[:-40]
    assert "rings.data: cannot be read" in lammps(tmp_path, {"rings.data": cut_short}, status=2).messages
    assert "not a text file" in convert(tmp_path, {"x": bytes(range(256))}, status=2).messages
    assert "empty" in convert(tmp_path, {"x": ""}, status=2).messages
    assert "No such file" in convert(tmp_path, {}, inputs=["absent"], status=2).messages
    assert "give the LAMMPS script" in convert(tmp_path, {"x": data_file()}, status=2).messages


def mutated(text, random):
    """One word replaced, dropped or doubled."""
    pieces = re.split(r"([ \n])", text)
    place = 2 * random.randint(len(pieces) // 2)
    strange = [
        "",
        "0",
        "-1",
        "1e400",
        "1e300",
        "*",
        "9" * 15,
        "x",
        "$",
        "(",
        '"',
        "&",
        "0.5",
        "\n",
        "3*1",
        "''",
    ]
    pieces[place] = random.choice([*strange, f"{pieces[place]} {pieces[place]}", random.choice(pieces)])
    return "".join(pieces)


@pytest.mark.parametrize("attempts", [150, pytest.param(6000, marks=pytest.mark.stress)])
def test_mutated_input_is_converted_or_refused(tmp_path, attempts):
    random = np.random.RandomState(3)
    statuses = set()
    for _ in range(attempts):
        commands = SCRIPTS[random.choice(list(SCRIPTS))]
        commands += "; fix s all shake 1e-6 9 0 m 1 a 2; fix t all langevin 1 1 9 1; run 9" * random.randint(
            2
        )
        files = FILES | {"in.lammps": script(commands)}
        name = random.choice(["in.lammps", "in.lammps", "rings.data"])
        result = lammps(tmp_path, files | {name: mutated(files[name], random)}, status=None)
        assert result.status in (0, 2), result.messages
        statuses.add(result.status)
    assert statuses == {0, 2}


def test_output_never_replaces_an_input(tmp_path):
    lammps(tmp_path)
    (tmp_path / "link.h5").symlink_to("rings.data")
    for output in ("in.lammps", "rings.data", "link.h5"):
        lammps(tmp_path, output=output, status=2)
        assert {name: (tmp_path / name).read_text() for name in FILES} == FILES
    assert "there is no folder" in lammps(tmp_path, output="absent/out.h5", status=2).messages


def test_a_full_disk_leaves_the_old_output(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, os.strerror(28))

    before = lammps(tmp_path).path.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    result = lammps(tmp_path, {"in.lammps": script(PLAIN + "timestep 3")}, status=1)
    assert "out.h5: cannot be written: No space left" in result.messages
    assert result.path.read_bytes() == before
    assert {path.name for path in tmp_path.iterdir()} == {*FILES, "out.h5"}


def test_the_script_runs_from_anywhere_and_slabmd_runs_its_output(tmp_path, slabmd):
    (tmp_path / "link").symlink_to(CONVERTER)
    lammps(tmp_path, {"in.lammps": script(SCRIPTS["charmm"] + "timestep 0.25")})
    subprocess.run([sys.executable, "link", "in.lammps", "-o", "new.h5"], cwd=tmp_path, check=True)
    assert slabmd.run(tmp_path / "new.h5", steps=5).report["atoms"] == 80


def write_large_lammps(folder, count):
    """Chains of ten, with shuffled ids."""
    random = np.random.RandomState(1)
    ids, first = random.permutation(count) + 1, np.flatnonzero(np.arange(count) % 10 < 9) + 1
    with open(folder / "big.data", "w") as file:
        file.write(f"big\n{count} atoms\n1 atom types\n{len(first)} bonds\n1 bond types\n")
        file.write("0 100 xlo xhi\n0 100 ylo yhi\n0 100 zlo zhi\nAtoms\n")
        np.savetxt(file, np.column_stack([ids, random.uniform(0, 100, (count, 3))]), "%d 1 1 %f %f %f")
        file.write("Bonds\n")
        np.savetxt(file, np.column_stack([first, first, first + 1]), "%d 1 %d %d")
    commands = """atom_style bond; read_data big.data; mass 1 1; pair_style lj/cut 2.5; pair_coeff 1 1 1 1;
        bond_style harmonic; bond_coeff 1 1 1; special_bonds lj 0 0 0.5"""
    (folder / "in.big").write_text(script(commands))
    return ["in.big"]


def write_large_openmm(folder, count):
    vectors = '<A x="9" y="0" z="0"/><B x="0" y="9" z="0"/><C x="0" y="0" z="9"/>'
    box = f"<PeriodicBoxVectors>{vectors}</PeriodicBoxVectors>"
    exceptions = "".join(
        f'<Exception eps="0" p1="{i}" p2="{i + 1}" q="{i}" sig="1"/>\n' for i in range(count - 1)
    )
    masses, particles = '<Particle mass="40"/>\n' * count, '<Particle eps="1" q="0" sig=".3"/>\n' * count
    (folder / "system.xml").write_text(
        f'<System>{box}<Particles>{masses}</Particles><Forces><Force type="NonbondedForce" method="2" '
        f'cutoff="1" rfDielectric="78"><Particles>{particles}</Particles>'
        f"<Exceptions>{exceptions}</Exceptions></Force></Forces></System>"
    )
    positions = '<Position x="1" y="2" z="3"/>\n' * count
    (folder / "state.xml").write_text(f"<State><Positions>{positions}</Positions></State>")
    return ["system.xml", "state.xml"]


def write_large_amber(folder, count):
    """Waters and ions."""
    cells = np.arange(count // 4)[:, None]
    steps = {
        "RESIDUE_POINTER": 4,
        "BONDS_INC_HYDROGEN": [12, 12, 0] * 2,
        "ANGLES_INC_HYDROGEN": [12, 12, 12, 0],
    }
    steps["EXCLUDED_ATOMS_LIST"] = [4, 4, 4, 0, 0]
    sections = {name: (cells * step + WATER_PRMTOP[name]).ravel().tolist() for name, step in steps.items()}
    for name in ("ATOM_NAME", "CHARGE", "MASS", "ATOM_TYPE_INDEX", "NUMBER_EXCLUDED_ATOMS", "RESIDUE_LABEL"):
        sections[name] = WATER_PRMTOP[name] * len(cells)
    (folder / "a.prmtop").write_text(prmtop(WATER_PRMTOP | sections))
    (folder / "a.inpcrd").write_text(inpcrd(np.tile(POSITION, (len(cells), 1))))
    return ["a.prmtop", "a.inpcrd"]


def write_large_charmm(folder, count):
    atoms = [(atom[0] + 2 * cell, *atom[1:]) for cell in range(count // 4) for atom in ATOMS]
    first = np.arange(0, count, 4)[:, None, None]
    terms = {name: np.concatenate(first + rows) for name, rows in WATER_TERMS.items()}
    (folder / "a.psf").write_text(psf(atoms, **terms))
    (folder / "a.pdb").write_text(pdb(atoms, np.tile(POSITION, (count // 4, 1))))
    (folder / "a.prm").write_text(PRM)
    return ["a.psf", "a.pdb", "a.prm"]


def write_large_gromacs(folder, count):
    cell = [("Water", 1), ("NA", 1)]
    files, rows = sample(molecules=[(name, count // 4) for name, _ in cell]), gro(cell).splitlines(True)
    files["conf.gro"] = f"\n{count}\n" + "".join(
        rows[2:5] * (count // 4) + rows[5:6] * (count // 4) + rows[6:]
    )
    (folder / "small.ff").mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    return ["topol.top", "conf.gro", "run.mdp"]


MEASURED = """
import cProfile, sys, tracemalloc
from slabmd_tools.convert.cli import main
tracemalloc.start()
with cProfile.Profile() as profile:
    main()
print(tracemalloc.get_traced_memory()[1], sum(entry.callcount for entry in profile.getstats()))
"""


@pytest.mark.stress
@pytest.mark.parametrize(
    "write",
    [write_large_lammps, write_large_openmm, write_large_amber, write_large_charmm, write_large_gromacs],
)
def test_memory_and_work_grow_linearly(tmp_path, write):
    def per_atom(count):
        """Peak bytes and function calls."""
        command = [sys.executable, "-c", MEASURED, *write(tmp_path, count), "-o", "big.h5"]
        environment = os.environ | {"PYTHONPATH": str(ROOT / "scripts")}
        output = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
        return np.array(output.split()[-2:], float) / count

    small, large = per_atom(100_000), per_atom(1_000_000)
    assert (large < 1.15 * small).all()
    assert large[0] < 1000
