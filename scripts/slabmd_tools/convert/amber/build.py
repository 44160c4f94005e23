"""Makes a System of a prmtop, as sander and pmemd read it. Those made by chamber hold CHARMM's terms too."""

from __future__ import annotations

import argparse
import re
from pathlib import Path
from typing import Any

import numpy as np

from ..assembly import assemble
from ..conventions import CHARMM36, TRUNCATED
from ..findings import Findings, InputError
from ..limits import MAX_TORSION_TERMS, check_type_count
from ..molecular import (
    KCAL,
    LJ_UNITS,
    SPRING_UNITS,
    Atoms,
    Coordinates,
    add_cmaps,
    choose,
    runs,
)
from ..system import Floats, Integers, System, Topology
from .box import complete_box
from .prmtop import Prmtop
from .sites import add_extra_points

# A prmtop's charges are multiplied by the root of its program's Coulomb constant.
AMBER_CHARGE, CHARMM_CHARGE = 18.2223, 332.0716**0.5
HARMLESS = re.compile(
    r"C?TITLE|FORCE_FIELD_TYPE|AMBER_ATOM_TYPE|SOLTY|HBCUT|HBOND_[AB]COEF|TREE_CHAIN_CLASSIFICATION|JOIN_ARRAY"
    r"|IROTAT|SOLVENT_POINTERS|ATOMS_PER_MOLECULE|BOX_DIMENSIONS|RADIUS_SET|RADII|SCREEN|RESIDUE_ICODE"
    r"|ATOM_(ELEMENT|OCCUPANCY|BFACTOR|NUMBER|ALTLOC)|(CHARMM_)?CMAP_PARAMETER_\d+"
    r"|POLARIZABILITY|DIPOLE_DAMP_FACTOR"  # these act only with IPOL
)
UNSUPPORTED_COUNTS = {
    "IFPERT": "perturbed topologies are",
    "IFCAP": "solvent caps are",
    "NPARM": "locally enhanced sampling is",
}
UNSUPPORTED_UNLESS_ZERO = {"IPOL": "polarisation", "LENNARD_JONES_CCOEF": "the 12-6-4 potential"}


def is_chamber(file: Prmtop) -> bool:
    """Whether the file holds a CHARMM force field, which has 1-4 parameters of its own."""
    return "CTITLE" in file or "LENNARD_JONES_14_ACOEF" in file


def check_features(file: Prmtop, findings: Findings) -> None:
    if any(name.startswith("AMOEBA") for name in file.blocks):
        raise InputError(file.path, "the polarisable AMOEBA force field is not supported")
    for name, feature in UNSUPPORTED_COUNTS.items():
        if file.count[name]:
            findings.refuse(file.path, f"{feature} not supported ({name} is {file.count[name]})")
    for name, feature in UNSUPPORTED_UNLESS_ZERO.items():
        if name in file and file.numbers(name).any():
            findings.refuse(file.blocks[name].where(), f"{feature} is not supported ({name})")


def read_names(file: Prmtop) -> dict[str, Any]:
    count, residues = file.count["NATOM"], file.count["NRES"]
    first = file.indices("RESIDUE_POINTER", residues, count)[:, 0]
    if first[:1].tolist() != [0] or (np.diff(first) < 0).any():
        raise file.error("RESIDUE_POINTER", "should start at 1 and rise")
    by_residue: dict[str, Any] = {"residue": file.words("RESIDUE_LABEL", residues)}
    by_residue["residue_number"] = np.arange(1, residues + 1)
    if "RESIDUE_NUMBER" in file:  # this and the next come from ParmEd's addPDB
        by_residue["residue_number"] = file.integers("RESIDUE_NUMBER", residues)
    if "RESIDUE_CHAINID" in file:
        by_residue["segment"] = file.words("RESIDUE_CHAINID", residues)
    sizes = np.diff(first, append=count)
    return {"atom": file.words("ATOM_NAME", count)} | {k: np.repeat(v, sizes) for k, v in by_residue.items()}


def lj_tables(file: Prmtop, prefix: str) -> Floats:
    """[type, type, c12 or c6]. A negative index stands for a 10-12 term, which TIP3P has with no strength."""
    types = file.count["NTYPES"]
    table = file.table(types * (types + 1) // 2, f"{prefix}_ACOEF", f"{prefix}_BCOEF") * LJ_UNITS
    index = file.integers("NONBONDED_PARM_INDEX", types**2)
    file.reject("NONBONDED_PARM_INDEX", (index == 0) | (index > len(table)), "names no coefficient")
    for name in ("HBOND_ACOEF", "HBOND_BCOEF"):
        if name in file and np.isin(np.flatnonzero(file.numbers(name)) + 1, -index).any():
            raise file.error(name, "holds 10-12 hydrogen bond terms, which are not supported")
    return np.asarray(np.vstack([[0, 0], table])[index.clip(0)].reshape(types, types, 2))


def read_terms(file: Prmtop, kind: str, type_count: int) -> tuple[Integers, Integers]:
    """Each term's atoms, with the signs that dihedrals use as flags, and its type."""
    parts = []
    for name in (f"{kind}_INC_HYDROGEN", f"{kind}_WITHOUT_HYDROGEN"):
        count, columns = file.term_lists()[name]
        rows = file.integers(name, count * columns).reshape(count, columns)
        wrong = (rows % 3 != 0) | (abs(rows) >= 3 * file.count["NATOM"])  # offsets into x, y, z, x, y, z, ...
        wrong[:, -1] = (rows[:, -1] < 1) | (rows[:, -1] > type_count)
        file.reject(name, wrong, "names an atom or a type that does not exist")
        parts.append(rows)
    rows = np.concatenate(parts)
    return rows[:, :-1] // 3, rows[:, -1] - 1


def add_bonds_and_angles(file: Prmtop, topology: Topology) -> None:
    for kind, count, units in (("BOND", "NUMBND", SPRING_UNITS), ("ANGLE", "NUMANG", [2 * KCAL, 1])):
        table = file.table(file.count[count], f"{kind}_FORCE_CONSTANT", f"{kind}_EQUIL_VALUE") * units
        atoms, rows = read_terms(file, f"{kind}S", len(table))
        topology.add(f"{kind.lower()}_harmonic", abs(atoms), table, rows)


def add_dihedrals(file: Prmtop, topology: Topology) -> tuple[Integers, Integers]:
    """Returns the 1-4 pairs, and the dihedral type whose scale factors each takes."""
    names = (f"DIHEDRAL_{name}" for name in ("FORCE_CONSTANT", "PERIODICITY", "PHASE"))
    table = file.table(file.count["NPTRA"], *names) * [KCAL, 1, 1]
    atoms, first = read_terms(file, "DIHEDRALS", len(table))
    # A negative periodicity says that the next type is a further term of the same torsion.
    chain_ends = np.append(np.flatnonzero(table[:, 1] >= 0), len(table))
    last = chain_ends[np.searchsorted(chain_ends, first)]
    if (last == len(table)).any():
        raise file.error("DIHEDRAL_PERIODICITY", "ends on a negative value, which promises a further term")
    if (last - first).max(initial=0) >= MAX_TORSION_TERMS:
        raise file.error("DIHEDRAL_PERIODICITY", f"chains over {MAX_TORSION_TERMS} terms into one torsion")
    table[:, 1] = abs(table[:, 1]).round(5)
    torsion, rows = runs(first, last - first + 1)
    acting = table[rows, 0] != 0
    topology.add("dihedral_periodic", abs(atoms[torsion[acting]]), table, rows[acting])
    has_pair = (atoms[:, 2:] >= 0).all(
        axis=1
    )  # the third atom's sign marks a repeat, the fourth's an improper
    return abs(atoms[has_pair][:, ::3]), last[has_pair]


def add_pairs(file: Prmtop, atoms: Atoms, pairs: Integers, rows: Integers, topology: Topology) -> None:
    is_charmm = "LENNARD_JONES_14_ACOEF" in file
    divisors = []
    for name, default in (("SCEE_SCALE_FACTOR", 1.2), ("SCNB_SCALE_FACTOR", 2.0)):
        count = file.count["NPTRA"]
        values = file.numbers(name, count) if name in file else np.full(count, 1.0 if is_charmm else default)
        if (values[rows] <= 0).any():
            raise file.error(name, "divides a 1-4 pair by 0 or less")
        divisors.append(values[rows])
    table = lj_tables(file, "LENNARD_JONES_14") if is_charmm else atoms.lj
    c12, c6 = table[tuple(atoms.lj_type[pairs].T)].T / divisors[1]
    topology.add_pairs(pairs, c12, c6, atoms.charge[pairs].prod(axis=1) / divisors[0])


def add_exclusions(file: Prmtop, topology: Topology) -> None:
    count = file.count["NATOM"]
    sizes = file.integers("NUMBER_EXCLUDED_ATOMS", count)
    file.reject("NUMBER_EXCLUDED_ATOMS", (sizes < 0) | (sizes > count), "has an impossible count")
    partner = file.integers("EXCLUDED_ATOMS_LIST", int(sizes.sum()))
    file.reject("EXCLUDED_ATOMS_LIST", (partner < 0) | (partner > count), "names an atom that does not exist")
    pairs = np.column_stack([np.repeat(np.arange(count), sizes), partner - 1])
    topology.add("exclusion", pairs[partner > 0])  # an atom without exclusions lists a 0


def plain_terms(file: Prmtop, name: str, count: int, size: int, types: int) -> tuple[Integers, Integers]:
    """The atoms and types in a later kind of list, which counts atoms from 1."""
    rows = file.indices(name, count, np.array([file.count["NATOM"]] * size + [types]), size + 1)
    return rows[:, :-1], rows[:, -1]


def add_charmm_terms(file: Prmtop, topology: Topology) -> None:
    if "CHARMM_UREY_BRADLEY_COUNT" in file:
        count, types = file.integers("CHARMM_UREY_BRADLEY_COUNT", 2).tolist()
        table = file.table(types, "CHARMM_UREY_BRADLEY_FORCE_CONSTANT", "CHARMM_UREY_BRADLEY_EQUIL_VALUE")
        atoms, rows = plain_terms(file, "CHARMM_UREY_BRADLEY", count, 2, types)
        topology.add("urey_bradley", atoms, table * SPRING_UNITS, rows)
    if "CHARMM_NUM_IMPROPERS" in file:
        count, types = (int(file.integers(f"CHARMM_NUM_{n}", 1)[0]) for n in ("IMPROPERS", "IMPR_TYPES"))
        k, phase = file.table(types, "CHARMM_IMPROPER_FORCE_CONSTANT", "CHARMM_IMPROPER_PHASE").T
        if (abs(phase) > 2 * np.pi).any():  # early versions of ParmEd wrote degrees
            phase = np.radians(phase)
        atoms, rows = plain_terms(file, "CHARMM_IMPROPERS", count, 4, types)
        topology.add("improper_harmonic", atoms, np.column_stack([2 * KCAL * k, phase]), rows)
    for prefix in ("CMAP", "CHARMM_CMAP"):
        if f"{prefix}_COUNT" in file:
            count, types = file.integers(f"{prefix}_COUNT", 2).tolist()
            sizes = file.integers(f"{prefix}_RESOLUTION", types).tolist()
            maps = [file.numbers(f"{prefix}_PARAMETER_{i:02}", size**2) for i, size in enumerate(sizes, 1)]
            add_cmaps(topology, *plain_terms(file, f"{prefix}_INDEX", count, 5, types), maps, file.path)


def read_amber(path: Path, start: Coordinates, options: argparse.Namespace, findings: Findings) -> System:
    file = Prmtop(path)
    check_features(file, findings)
    count = file.count["NATOM"]
    check_type_count(file.count["NTYPES"], path)
    atoms = Atoms(
        mass=file.numbers("MASS", count),
        charge=file.numbers("CHARGE", count) / (CHARMM_CHARGE if "CTITLE" in file else AMBER_CHARGE),
        lj_type=file.indices("ATOM_TYPE_INDEX", count, file.count["NTYPES"])[:, 0],
        lj=lj_tables(file, "LENNARD_JONES"),
        names=read_names(file),
        atomic_number=file.integers("ATOMIC_NUMBER", count) if "ATOMIC_NUMBER" in file else None,
    )
    topology = Topology()
    add_bonds_and_angles(file, topology)
    add_pairs(file, atoms, *add_dihedrals(file, topology), topology)
    add_exclusions(file, topology)
    add_charmm_terms(file, topology)
    with findings.gathering():
        add_extra_points(atoms, topology, path)
    for name, block in file.blocks.items():
        if name not in file.used and not HARMLESS.fullmatch(name):
            findings.refuse(block.where(), f"the section {name} is not supported")
    with findings.gathering():
        complete_box(start, file, options.box)
    choices = choose(options, CHARMM36 if is_chamber(file) else TRUNCATED, path, findings)
    return assemble(path, atoms, topology, start, options.box, choices, findings)
