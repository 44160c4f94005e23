"""Makes a System of a PSF, by looking up each term's parameters as CHARMM does."""

from __future__ import annotations

import argparse
import itertools
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..assembly import assemble
from ..conventions import CHARMM36, Convention, has_charmm_types
from ..findings import AlreadyReportedError, Findings, InputError
from ..limits import check_type_count
from ..molecular import (
    ANGSTROM,
    KCAL,
    LJ_UNITS,
    SPRING_UNITS,
    Atoms,
    Coordinates,
    add_cmaps,
    choose,
    contains,
    pairs_by_distance,
    runs,
)
from ..names import residue_numbers
from ..sites import inherited, sites_and_hosts, within_families
from ..system import Floats, Integers, System, Topology, distinct, distinct_rows, mix, pair_keys
from .parameters import Entry, Key, Parameters, canonical, read_parameters
from .psf import Psf
from .sites import add_lone_pairs

IMPROPER_PATTERNS = ("ABCD", "AXXD", "XBCD", "XBCX", "XXCD")  # in CHARMM's order of precedence
WILDCARDS = {"*": ".*", "%": ".", "#": "[0-9]*", "+": "[0-9]"}  # in the types of NONBONDED and NBFIX


def ranked_patterns(section: str, size: int) -> list[list[str]]:
    """Where a term's types may be X, in groups from the best match to the worst."""
    if section == "CMAP":
        return [["ABCDEFGH"]]
    patterns = ["".join(p) for p in itertools.product(*(letter + "X" for letter in "ABCD"[:size]))]
    groups = [[p for p in patterns if p.count("X") == count] for count in range(size + 1)]
    return [[p] for p in IMPROPER_PATTERNS] + groups if section == "improper" else groups


class ForceField:
    def __init__(self, psf: Psf, parameters: Parameters, findings: Findings) -> None:
        self.psf, self.parameters, self.findings = psf, parameters, findings
        self.types = [name.upper() for name in psf.types]
        if len(set(self.types)) < len(self.types):
            raise InputError(psf.path, "two atom types differ only in case, which CHARMM cannot tell apart")
        if all(re.fullmatch(r"[0-9]{1,9}", name) for name in self.types):
            self.types = [self.type_numbered(name) for name in self.types]
        self.numbers = {name: t for t, name in enumerate(self.types)}

    def type_numbered(self, word: str) -> str:
        names = sorted(self.parameters.numbered_types[int(word)])
        if len(names) == 1:
            return names[0]
        if word in self.parameters.declared_types:
            return word
        found = f"MASS lines give it to {' and '.join(names)}" if names else "no MASS line has that number"
        raise InputError(
            self.psf.path, f"an atom has type {word}, but {found}; a PSF with named types avoids this"
        )

    def use(self, section: str, types: Key, entry: Entry) -> list[list[float]]:
        term = f"{section} {' '.join(types)}"
        if entry.ambiguous:
            message = f"the {term} has this multiplicity at {entry.where} too; join the lines, or drop one"
            self.findings.refuse(entry.ambiguous, message)
        if entry.replaced:
            self.findings.notice(entry.where, f"this {term} replaces the one at {entry.replaced}")
        return entry.rows

    def match(self, section: str, types: Key, groups: list[list[str]]) -> list[list[float]]:
        table = self.parameters.entries[section]
        for patterns in groups:
            keys = [
                canonical(tuple("X" if letter == "X" else name for letter, name in zip(p, way, strict=True)))
                for p in patterns
                for way in ([types] if section == "CMAP" else [types, types[::-1]])
            ]
            if found := [table[key] for key in keys if key in table]:
                for other in found:
                    if other.rows != found[0].rows:
                        message = (
                            f"this wildcard fits the {section} {' '.join(types)} as well as {found[0].where}"
                        )
                        self.findings.refuse(other.where, message)
                return self.use(section, types, found[0])
        self.findings.refuse(self.psf.path, f"no parameters for the {section} {' '.join(types)}")
        return []

    def look_up(self, section: str, terms: Integers) -> tuple[Integers, list[list[float]], Integers]:
        """The terms, repeated for each row of parameters that they have; those rows; and each term's row."""
        combinations, which = distinct_rows(self.psf.type[terms])
        groups = ranked_patterns(section, terms.shape[1])
        found = [
            self.match(section, tuple(self.types[t] for t in row), groups) for row in combinations.tolist()
        ]
        sizes = np.array([len(rows) for rows in found], dtype=np.int64)
        term, rows = runs((np.cumsum(sizes) - sizes)[which], sizes[which])
        return terms[term], [row for rows in found for row in rows], rows

    def add_bonded_terms(self, topology: Topology) -> None:
        atoms, table, rows = self.look_up("bond", self.psf.bonds())
        topology.add("bond_harmonic", atoms, np.reshape(table, (-1, 2)) * SPRING_UNITS, rows)

        atoms, table, rows = self.look_up("angle", self.psf.terms("NTHETA"))
        angles = np.reshape([[*row, 0, 0][:4] for row in table], (-1, 4))
        topology.add("angle_harmonic", atoms, angles[:, :2] * [2 * KCAL, np.pi / 180], rows)
        acting = angles[rows, 2] != 0
        topology.add("urey_bradley", atoms[acting, ::2], angles[:, 2:] * SPRING_UNITS, rows[acting])

        for section, name in (("dihedral", "NPHI"), ("improper", "NIMPHI")):
            atoms, table, rows = self.look_up(section, self.psf.terms(name))
            torsions = np.reshape(table, (-1, 3)) * [KCAL, 1, np.pi / 180]
            acting, is_well = torsions[rows, 0] != 0, torsions[rows, 1] == 0  # multiplicity 0 is harmonic
            topology.add(f"{section}_periodic", atoms[acting & ~is_well], torsions, rows[acting & ~is_well])
            wells = torsions[:, ::2] * [2, 1]
            topology.add("improper_harmonic", atoms[acting & is_well], wells, rows[acting & is_well])

        if (
            "CMAP" in self.psf.flags
            and "NCRTERM" not in self.psf.sections
            and self.parameters.entries["CMAP"]
        ):
            raise InputError(
                self.psf.path, "the first line promises CMAP, but the section NCRTERM is missing"
            )
        atoms, table, rows = self.look_up("CMAP", self.psf.terms("NCRTERM"))
        if (atoms[:, 1:4] != atoms[:, 4:7]).any():
            raise self.psf.error(
                "NCRTERM", "has torsions that do not share three atoms, which is not supported"
            )
        add_cmaps(topology, atoms[:, [0, 1, 2, 3, 7]], rows, [np.array(row) for row in table], self.psf.path)

    def types_called(self, name: str) -> list[int]:
        """A name that no MASS line declares may hold wildcards."""
        if name in self.numbers:
            return [self.numbers[name]]
        if name in self.parameters.declared_types or len(name) > 8 or WILDCARDS.keys().isdisjoint(name):
            return []
        pattern = "".join(WILDCARDS.get(letter, re.escape(letter)) for letter in name)
        return [t for t, kind in enumerate(self.types) if re.fullmatch(pattern, kind[:16])]

    def wells(self, section: str, types: Key, entry: Entry) -> Floats:
        """[ordinary or 1-4, depth or size]. Without values of their own, 1-4 pairs take the ordinary ones."""
        row = self.use(section, types, entry)[0]
        width = 3 if section == "NONBONDED" else 2  # there, each pair follows a number that is not used
        values = np.reshape(row, (-1, width))[[0, -1], -2:] * [-1, 1]
        if (values < 0).any():
            self.findings.refuse(entry.where, "a positive well depth or a negative radius is not supported")
        return np.asarray(values)

    def lj_tables(self) -> Floats:
        """[ordinary or 1-4, type, type, c12 or c6], from depth ((Rmin/r)^12 - 2 (Rmin/r)^6)."""
        lines = self.parameters.entries["NONBONDED"]
        entries = {t: entry for (name,), entry in lines.items() for t in self.types_called(name)}
        own = np.zeros((len(self.types), 2, 2))
        for t, name in enumerate(self.types):
            if t in entries:
                own[t] = self.wells("NONBONDED", (name,), lines.get((name,), entries[t]))
            else:
                self.findings.refuse(self.psf.path, f"no NONBONDED parameters for the type {name}")
        rule = "geometric" if self.parameters.options.get("GEOM") else "arithmetic"
        mixed = np.array([np.stack(mix(rule, own[:, i, 0], 2 * own[:, i, 1]), axis=-1) for i in (0, 1)])
        for names, entry in self.parameters.entries["NBFIX"].items():
            a, b = np.ix_(*map(self.types_called, names))
            if a.size and b.size:
                mixed[:, a, b] = mixed[:, b, a] = self.wells("NBFIX", names, entry)[:, None, None]
        depth, size = mixed[..., 0], mixed[..., 1]
        return np.asarray(np.stack([depth * size**12, 2 * depth * size**6], axis=-1) * LJ_UNITS)

    def add_exclusions_and_pairs(self, lj_14: Floats, topology: Topology) -> None:
        """NBXMOD 2, 3 and 4 exclude up to 1-2, 1-3 and 1-4 pairs, and 5 gives the last their own parameters.

        A negative one passes over the PSF's own exclusions. A lone pair counts as its host.
        """
        mode = int(self.parameters.options.get("NBXM", 5))
        shells = pairs_by_distance(self.psf.bonds(), min(max(abs(mode) - 1, 0), 3), self.psf.path)
        hosted = sites_and_hosts(topology)
        shells = [inherited(shell, hosted)[0] for shell in shells]
        listed = self.psf.exclusions()[: None if mode >= 0 else 0]
        topology.add("exclusion", np.concatenate([listed, within_families(hosted), *shells]))
        if abs(mode) == 5 and len(shells) == 3:
            pairs = shells[2][~contains(distinct(pair_keys(listed)), pair_keys(shells[2]))]
            c12, c6 = lj_14[tuple(self.psf.type[pairs].T)].T
            charges = self.psf.charge[pairs].prod(axis=1)
            topology.add_pairs(pairs, c12, c6, charges * self.parameters.options.get("E14F", 1))


def convention_of(parameters: Parameters) -> Convention:
    """That of the NONBONDED lines. CHARMM36 needs the force switch, which some of its files do not say."""
    cutting = parameters.cutting
    rows = [entry.rows[0][1:3] for entry in parameters.entries["NONBONDED"].values()]
    depth, radius = np.reshape(rows, (-1, 2)).T
    convention = CHARMM36
    if "VFSW" not in cutting and not has_charmm_types(-depth, radius):
        convention = replace(convention, modifier="charmm" if "VSWI" in cutting else "switch")
    if cutoff := cutting.get("CTOF"):
        convention = replace(convention, cutoff=round(cutoff * ANGSTROM, 9))
        if 0 < cutting.get("CTON", 0) < cutoff:
            convention = replace(convention, switch_share=cutting["CTON"] / cutoff)
    return convention


def read_charmm(
    path: Path, start: Coordinates, files: list[Path], options: argparse.Namespace, findings: Findings
) -> System:
    psf = Psf(path, findings)
    check_type_count(len(psf.types), path)
    parameters = read_parameters(files, findings)
    if findings.problems:
        raise AlreadyReportedError
    force_field, topology = ForceField(psf, parameters, findings), Topology()
    add_lone_pairs(psf, topology)
    force_field.add_bonded_terms(topology)
    lj, lj_14 = force_field.lj_tables()
    force_field.add_exclusions_and_pairs(lj_14, topology)
    names: dict[str, Any] = dict(psf.names)
    residue_id = names.pop("residue_id")
    names["residue_number"] = residue_numbers(residue_id)
    atoms = Atoms(psf.mass, psf.charge, psf.type, lj, names, residue_id=residue_id)
    choices = choose(options, convention_of(parameters), path, findings)
    return assemble(path, atoms, topology, start, options.box, choices, findings)
