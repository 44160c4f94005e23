"""GROMACS topologies and coordinates, against answers stored from GROMACS itself."""

import gzip
import json
import re

import numpy as np
import pytest

from support.conversion import convert
from support.gromacs_samples import ANSWERS, MIXTURE, PME, SALT, SAMPLES, WATCHED, gro, sample
from support.reference import Reference

STORED = json.loads(ANSWERS.read_text())
PLAIN = sample()


def gromacs(folder, files, *options, status=0):
    inputs = [name for name in files if not name.endswith(".itp")]
    return convert(folder, files, *options, inputs=inputs, status=status)


def without_mdp(files):
    return {name: text for name, text in files.items() if name != "run.mdp"}


def edited(name, old, new, files=PLAIN):
    assert old in files[name]
    return files | {name: files[name].replace(old, new, 1)}


@pytest.mark.parametrize("name", SAMPLES)
def test_energies_and_forces_are_those_of_gromacs(tmp_path, name):
    system, expected = gromacs(tmp_path, SAMPLES[name]).system, STORED[name]
    system.coulomb.pop("grid", None)  # the reference then does only the exact sum
    found = Reference(system)
    energy = found.energy | {"nonbonded": found.energy["lj"] + found.energy["coulomb"]}
    for term, value in expected["energy"].items():
        assert energy.get(term, 0) == pytest.approx(value, rel=1e-6, abs=2e-3), term
    assert found.force[:WATCHED].ravel() == pytest.approx(expected["force"], rel=1e-6, abs=0.02)
    constraints = len(system.topology.get("constraint", [[]])[0])
    assert 3 * len(system) - constraints - 3 == expected["freedom"]


def test_names_and_elements(tmp_path):
    result = gromacs(tmp_path, PLAIN)
    names = {
        key: result[f"names/{key}"].astype(str).tolist() for key in ("atom", "residue", "segment", "element")
    }
    assert names["atom"][5:11] == ["C6", "HN", "O", "OW", "HW1", "HW2"]
    assert names["residue"][2:9] == ["ALA", *["GLY"] * 5, "W"]
    assert names["segment"][7:9] + names["segment"][14:16] == ["Chain", "Water", "NA", "Chain"]
    assert names["element"][:11] == list("CCNCCCHOOHH")  # the nitrogen and a hydrogen have traded mass
    chain = [7] * 3 + [8] * 5
    assert result["names/residue_number"].tolist() == [*chain, 9, 9, 9, 10, 10, 10, 11, *chain, 12]
    assert result["types/name"].tolist() == ["C1", "C2", "N", "H", "O", "Na", "Cl"]
    assert result["particles/all/mass"][:4].tolist() == [12.011, 12.011, 13.0, 12.011]
    assert result["slabmd@title"] == "A sample"


def g96(text):
    rows = [line[20:].split() for line in text.split("\n")[2:-2]]
    positions = "".join(
        f"    1 RES   {name}  1 {' '.join(row)}\n" for name, row in zip(ATOMS, rows, strict=True)
    )
    return f"TITLE\nx\nEND\nPOSITION\n# a comment\n{positions}END\nBOX\n2.5 2.6 2.7\nEND\n"


ATOMS = [line[10:15] for line in PLAIN["conf.gro"].split("\n")[2:-2]]
SAME = {
    "five decimals": PLAIN | {"conf.gro": gro(MIXTURE, 5)},
    "blank lines": PLAIN | {"conf.gro": PLAIN["conf.gro"] + "\n \n"},
    "no title": edited("conf.gro", "a sample", ""),
    "two frames": PLAIN | {"conf.gro": PLAIN["conf.gro"] + gro(SALT)},
    "nine box numbers": edited("conf.gro", "2.7\n", "2.7 0 0 0 0 0 0\n"),
    "g96": {name: text for name, text in PLAIN.items() if name != "conf.gro"}
    | {"a.g96": g96(PLAIN["conf.gro"])},
    "windows": {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in PLAIN.items()},
    "latin-1": PLAIN | {"small.ff/types.itp": ("; Åqvist\n" + PLAIN["small.ff/types.itp"]).encode("latin-1")},
    "gzip": {f"{name}.gz": gzip.compress(text.encode()) for name, text in PLAIN.items() if "/" not in name}
    | {name: text for name, text in PLAIN.items() if "/" in name},
    "molecule's case": edited("topol.top", "Water 2\nNA", "WATER 1\nwater 1\nNA 0\nNA"),
    "unused molecule": edited(
        "topol.top",
        "[ system ]",
        "[ moleculetype ]\nM 1\n[ atoms ]\n1 O 1 M M 1 0 0\n[ virtual_sites2 ]\n1 2 3 1 0.5\n[ system ]",
    ),
    "include left open": edited("topol.top", 'all.itp"', "all.itp"),
    "empty section": sample(terms="[ position_restraints ]"),
    "state B": edited("topol.top", "-0.35 13.0", "-0.35 13.0 O 1 2"),
}


@pytest.mark.parametrize("name", SAME)
def test_other_spellings_give_the_same_file(tmp_path, name):
    expected = gromacs(tmp_path, PLAIN).contents
    assert gromacs(tmp_path, SAME[name]).contents == expected


def test_velocities_may_touch_and_may_be_missing(tmp_path):
    lines = PLAIN["conf.gro"].split("\n")
    lines[3] += "  0.3000-10.2500  0.0000"
    velocity = gromacs(tmp_path, PLAIN | {"conf.gro": "\n".join(lines)})["particles/all/velocity"]
    assert velocity[:3].tolist() == [[0, 0, 0], [0.3, -10.25, 0], [0, 0, 0]]


def test_g96_velocities(tmp_path):
    block = "VELOCITYRED\n" + "0.3 -10.25 0\n" * len(ATOMS) + "END\nBOX"
    result = gromacs(tmp_path, edited("a.g96", "BOX", block, SAME["g96"]))
    assert result["particles/all/velocity"][3].tolist() == [0.3, -10.25, 0]


@pytest.mark.parametrize("way", ["option", "GMXLIB", "mdp"])
def test_force_field_is_found(tmp_path, monkeypatch, way):
    files = {name.replace("small.ff", "library/small.ff"): text for name, text in PLAIN.items()}
    assert "topol.top:1: cannot find small.ff/all.itp" in gromacs(tmp_path, files, status=2).messages
    monkeypatch.setenv("GMXLIB", f"/absent:{tmp_path / 'library'}" * (way == "GMXLIB"))
    files["run.mdp"] += "include = -Iabsent -Ilibrary\n" * (way == "mdp")
    result = gromacs(tmp_path, files, *["--include", tmp_path / "library"] * (way == "option"))
    assert len(result["particles/all/mass"]) == len(ATOMS)


def test_include_prefers_the_folder_of_its_own_file(tmp_path):
    gromacs(tmp_path, PLAIN | {"types.itp": "[ wrong ]\n"}, "--include", tmp_path)


@pytest.mark.parametrize(
    ("options", "constraints"),
    [
        ("", 8),
        ("--constraints water", 6),
        ("--constraints none", 0),
        ("--define FLEXIBLE", 6),
        ("--define FLEXIBLE --constraints h-bonds", 8),
    ],
)
def test_constraints_without_an_mdp(tmp_path, options, constraints):
    topology = gromacs(tmp_path, without_mdp(PLAIN), *options.split()).system.topology
    assert len(topology.get("constraint", [[]])[0]) == constraints


def test_water_without_settles_is_rigid_unless_it_is_called_flexible(tmp_path):
    bonded = edited("topol.top", "#ifndef FLEXIBLE", "#ifdef RIGID", without_mdp(PLAIN))
    lengths = gromacs(tmp_path, bonded)["topology/constraint/parameters"].ravel()
    assert sorted(lengths) == pytest.approx([0.098, 0.1, 2 * 0.098 * np.sin(np.radians(52))])
    flexible = without_mdp(sample(terms="#define FLEXIBLE"))
    assert sorted(gromacs(tmp_path, flexible)["topology/constraint/parameters"].ravel()) == [0.098, 0.1]


def test_settings_without_an_mdp(tmp_path):
    result = gromacs(tmp_path, without_mdp(PLAIN))
    assert "--coulomb pme --cutoff 1 --constraints h-bonds, with the LJ tail correction" in result.messages
    assert [result[f"forcefield/lj@{key}"] for key in ("modifier", "tail")] == ["none", 1]
    assert [result[f"settings@{key}"] for key in ("dt", "remove_drift")] == [0.002, None]
    options = "--coulomb reaction-field --cutoff 1.1 --switch 0.9 --box 4 5 6"
    result = gromacs(tmp_path, without_mdp(PLAIN), *options.split())
    assert result.system.coulomb == {
        "method": "reaction_field",
        "cutoff": 1.1,
        "dielectric": 78.3,
        "excluded_pairs": 1,
    }
    assert result["forcefield/lj@switch_distance"] == 0.9
    assert result["particles/all/box/edges"].tolist() == [4, 5, 6]
    result = gromacs(tmp_path, without_mdp(PLAIN), "--force-switch", "0.9")
    assert result["forcefield/lj@modifier"] == "gromacs_force_switch"


def test_a_bond_that_becomes_a_constraint_may_have_any_form(tmp_path):
    files = edited("topol.top", "3 7\n", "3 7 3 0.1 400 20\n", sample(mdp=PME + "; constraints = h-bonds"))
    assert len(gromacs(tmp_path, files)["topology/constraint/atoms"]) == 8


def defines(count, text):
    return "".join(f"#define M{i} {text.format(f'M{i + 1}')}\n" for i in range(count)) + "M0\n"


REFUSED = {
    # What slabmd cannot compute.
    "topol.top:22: [ position_restraints ]: the flat-bottomed": sample(
        terms="[ position_restraints ]\n1 2 1 1 9"
    ),
    "[ distance_restraints ]: restraints": sample(terms="[ distance_restraints ]\n1 2 1 0 1 0 1 2 1"),
    "topol.top:22: virtual hydrogens": sample(terms="[ virtual_sites3 ]\n4 1 2 3 -4"),
    "[ polarization ]": sample(terms="[ polarization ]\n1 2 1 0.001"),
    "topol.top:21: [ bonds ]: the Morse bond": sample(terms="1 6 3 0.1 400 20"),
    "the linear angle": sample(terms="[ angles ]\n1 2 3 9 0.5 25"),
    "particle type S": sample("[ atomtypes ]\nCL 1 0 S 0 0"),
    "an atom without mass": edited("topol.top", "13.0", "0"),
    "non-bonded function 2": edited("small.ff/all.itp", "1 2 yes", "2 2 yes"),
    "repulsion power of 9": sample(defaults="yes 1 1 9"),
    "constraints on angles": sample(terms="[ angles ]\n1 2 3 1 110 300", mdp="constraints = h-angles"),
    "must lie along x": edited("conf.gro", "2.7\n", "2.7 1 0 0 0 0 0\n"),
    "or of an odd size": sample("[ cmaptypes ]\nCX CX N CX CX 1 3 3" + " 0" * 9, "[ cmap ]\n1 2 3 4 5 1"),
    # Mistakes.
    "topol.top:21: [ angle ] is not a section": sample(terms="[ angle ]\n1 2 3"),
    "topol.top:22: [ angletypes ] has no line for the harmonic angle CX CX N": sample(
        terms="[ angles ]\n1 2 3"
    ),
    "topol.top:22: [ pairtypes ] has no line": sample(terms="[ pairs ]\n1 4", defaults="no"),
    "needs its 5 parameters": sample(terms="[ pairs ]\n1 4 2"),
    "types.itp:17: a second block": sample("[ dihedraltypes ]\nN CX 9 0 1 1\nO CX 9 0 1 1\nN CX 9 0 1 2"),
    "types.itp:14: the atom type cx is not": sample("cx N 1 0.1 1"),
    "topol.top:21: 'gb_2' is neither a number nor a defined macro": sample(terms="1 6 1 gb_2"),
    "'0,1' is not a number": sample(terms="1 6 1 0,1 1000"),
    "3 parameters, but a harmonic bond has 2, or 4": sample(terms="1 6 1 0.1 1 000"),
    "'0.1' is no function type of [ bonds ]": sample(terms="1 6 0.1 1000"),
    "topol.top:21: a harmonic bond has a negative": sample(terms="1 6 1 0.1 -5"),
    "topol.top:21: an atom's number is not from 1 to 8": sample(terms="1 9"),
    "topol.top:22: an atom's number is not from 1 to 8": sample(terms="[ settles ]\n7 1 0.1 0.16"),
    "topol.top:21: this line names one atom twice": sample(terms="2 2"),
    "topol.top:22: expected the numbers of 2 atoms": sample(terms="1 3\n4\n1 5"),
    "continued by a # directive": sample(terms="1 3 \\\n#define A"),
    "a # directive cannot be continued": sample(terms="#define A 1 \\\n2"),
    "are not atoms' numbers": sample(terms="1 " + "9" * 30),
    "this is atom 2 of Chain, not 3": edited("topol.top", "2 cb", "3 cb"),
    "must have function type 6": sample(end="[ intermolecular_interactions ]\n[ bonds ]\n1 9 1 0.1 1"),
    "[ bonds ] belongs to no [ moleculetype ]": sample(end="[ bonds ]\n1 2"),
    "there is no [ moleculetype ] SOL": sample(end="SOL 1"),
    "25 atoms, but coordinates for 24": sample(end="NA 1"),
    "atom 15 is NA here, but CL": edited("topol.top", "NA 1\nChain 1\nCL 1", "CL 1\nChain 1\nNA 1"),
    "topol.top:21: #if is not a directive": sample(terms="#if 1\n#endif"),
    "topol.top:21: #endif has no #ifdef": sample(terms="#endif"),
    "text after #ifdef A": sample(terms="#define A\n#ifdef A ; so\n#endif"),
    "conf.gro:2: expected the number of atoms": edited("conf.gro", "a sample\n", ""),
    "conf.gro:26: expected the box": edited("conf.gro", "\n24\n", "\n23\n"),
    "too few for 25 atoms": edited("conf.gro", "\n24\n", "\n25\n"),
    "conf.gro:4: columns 21 to 28: '********'": edited("conf.gro", "C2    2", "C2    2********"),
    "conf.gro:3: expected x, y and z": PLAIN | {"conf.gro": re.sub(" +", " ", PLAIN["conf.gro"])},
    # Limits.
    "too many for a system file": sample(end="Water 2000000000"),
    "does a file include itself": sample(terms='#include "a.itp"') | {"a.itp": '#include "a.itp"'},
    "#ifdef is nested over 64": sample(terms="#ifdef A\n" * 65),
    "macros are nested over 64": sample(terms=defines(70, "{}")),
    "expand the topology past the limit": sample(terms=defines(40, "{0} {0} " + "x" * 500)),
    "over 10,000 files are included": sample(terms='#include "0.itp"')
    | {f"{i}.itp": f'#include "{i + 1}.itp"\n' * 30 * (i < 3) for i in range(4)},
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusal_names_the_cause(tmp_path, message):
    result = gromacs(tmp_path, REFUSED[message], status=2)
    assert message in result.messages
    assert not result.path.exists()


def test_damaged_input_is_converted_or_refused(tmp_path):
    random, statuses = np.random.RandomState(1), set()
    words = ["", "0", "-1", "9", "1e300", "X", "[", "\\", "#else", "\n", "nan", "= =", "99999999999"]
    for attempt in range(60):
        files = dict(SAMPLES[random.choice([name for name in SAMPLES if name != "cmap"])])
        name = random.choice(list(files))
        parts = re.split(r"(\s+)", files[name])
        parts[2 * random.randint(len(parts) // 2)] = random.choice(words)
        files[name] = "".join(parts)
        statuses.add(gromacs(tmp_path, files, "-o", tmp_path / f"{attempt}.h5", status=None).status)
    assert statuses == {0, 2}
