"""The groups that an .mdp can name: those of an index file, and GROMACS's default ones."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..findings import InputError
from ..limits import MAX_GROUPS
from ..protocol import Group
from ..system import Integers, Mask, Strings
from ..text import read_text
from .mdp import Mdp

HEADER = re.compile(r"^[ \t]*\[([^\]\n]*)\]?.*$", re.MULTILINE)
NO_NUMBER = re.compile(r"[^\s0-9]|[0-9]{11}")

# The residues that GROMACS's residuetypes.dat knows. Those in TERMINAL also come with an N or C in front.
TERMINAL = """ALA ARG ASN ASP ASPH CYS CYS2 DAB GLN GLU GLUH GLY HID HIE HIP HISD HISE HISH HYP ILE LEU LYS
LYSN MET ORN PHE PRO SER THR TRP TYR VAL"""
OTHER_AMINO_ACIDS = """ABU ACE AIB ARGN ASH ASN1 ASP1 ASPP CT3 CYM CYN CYS1 CYSH CYX DALA GLH GLUP HIS HIS1
HISA HISB HISP HSD HSE HSP LSN LYN LYP LYSH MELEU MEVAL NAC NH2 NHE NME PGLU PHEH PHEU PHL TRPH TRPU TYRH
TYRU"""
IONS = "BR CA CAL CL CL- CS CU CU1 F I IB+ K LI MG NA NA+ OH RB ZN"
RESIDUES = {
    "Protein": [end + name for name in TERMINAL.split() for end in ("", "N", "C")]
    + OTHER_AMINO_ACIDS.split(),
    "DNA": [f"D{base}{end}" for base in "ACGT" for end in ("", "3", "5", "N")],
    "RNA": [*"ACGU", "RA", "RC", "RG", "RU", *(f"R{base}{end}" for base in "ACGTU" for end in "35N")],
    "Water": ["SOL", "WAT", "HOH", "OHH", "TIP", "T3P", "T4P", "T5P", "T3H"],
    "Ion": IONS.split(),
}
KIND_OF = {name: kind for kind, names in RESIDUES.items() for name in names}
MAIN_CHAIN = ["N", "CA", "C", "O", "O1", "O2", "OC1", "OC2", "OT", "OXT"]
MAIN_HYDROGENS = ["H1", "H2", "H3", "H", "HN"]
DUMMY_MASSES = "MN1 MN2 MCB1 MCB2 MCG1 MCG2 MCD1 MCD2 MCE1 MCE2 MNZ1 MNZ2"


def read_ndx(path: Path, atom_count: int) -> Iterator[tuple[str, Integers]]:
    """Each group's name, and its rows in the file's order."""
    text = re.sub(r";.*", "", read_text(path))
    headers = list(HEADER.finditer(text))

    def place(offset: int) -> str:
        return f"{path}:{text.count(chr(10), 0, offset) + 1}"

    if not headers or text[: headers[0].start()].strip():
        raise InputError(path, "an index file starts with a group's name in brackets, as in [ System ]")
    for header, end in zip(headers, [*(h.start() for h in headers[1:]), len(text)], strict=True):
        if wrong := NO_NUMBER.search(text, header.end(), end):
            raise InputError(place(wrong.start()), "expected the numbers of atoms")
        rows = np.array(text[header.end() : end].split(), dtype=np.int64) - 1
        name = "".join(header[1].split()[:1])
        if len(outside := rows[(rows < 0) | (rows >= atom_count)]):
            message = f"[ {name[:40]} ] has atom {outside[0] + 1}, but the topology has 1 to {atom_count}"
            raise InputError(place(header.start()), message)
        yield name, rows


def protein_groups(protein: Mask, atoms: Strings) -> Iterator[tuple[str, Mask]]:
    names, which = np.unique(atoms, return_inverse=True)
    names = np.char.upper(names)

    def among(*lists: list[str]) -> Mask:
        return np.asarray(np.isin(names, np.concatenate(lists))[which] & protein)

    hydrogens = among([name for name in names.tolist() if name.lstrip("0123456789").startswith("H")])
    side_chain = protein & ~among(MAIN_CHAIN, MAIN_HYDROGENS)
    yield "Protein-H", protein & ~hydrogens
    yield "C-alpha", among(["CA"])
    yield "Backbone", among(MAIN_CHAIN[:3])
    yield "MainChain", among(MAIN_CHAIN)
    yield "MainChain+Cb", among(MAIN_CHAIN, ["CB"])
    yield "MainChain+H", among(MAIN_CHAIN, MAIN_HYDROGENS)
    yield "SideChain", side_chain
    yield "SideChain-H", side_chain & ~hydrogens
    yield "Prot-Masses", protein & ~among(DUMMY_MASSES.split())
    yield "non-Protein", ~protein


def default_groups(atoms: Strings, residues: Strings) -> Iterator[tuple[str, Mask]]:
    """Those that `gmx make_ndx` starts with."""
    names, which = np.unique(residues, return_inverse=True)
    kinds = np.array([KIND_OF.get(name.upper(), "Other") for name in names.tolist()])
    of_kind = {kind: (kinds == kind)[which] for kind in (*RESIDUES, "Other")}
    yield "System", np.ones(len(atoms), dtype=bool)
    yield from of_kind.items()
    if of_kind["Protein"].any():
        yield from protein_groups(of_kind["Protein"], atoms)
    if of_kind["Water"].any():
        yield "SOL", of_kind["Water"]
        yield "non-Water", ~of_kind["Water"]
        yield "Water_and_ions", (of_kind["Water"] | of_kind["Ion"]) & of_kind["Ion"].any()
    for number in np.flatnonzero(np.isin(kinds, ["Ion", "Other"]))[:MAX_GROUPS]:
        yield str(names[number]), which == number


class Index:
    """As in GROMACS, case does not matter, and the first of two groups with one name counts."""

    def __init__(self, path: Path | None, atoms: Strings, residues: Strings) -> None:
        self.path, self.atom_count = path, len(atoms)
        self.listed: dict[str, tuple[str, Integers]] = {}
        for name, rows in read_ndx(path, len(atoms)) if path else ():
            self.listed.setdefault(name.lower(), (name, rows))
        self.defaults = {
            name.lower(): Group(name, members)
            for name, members in reversed(list(default_groups(atoms, residues)))
            if members.any() and name.lower() not in self.listed
        }

    def __contains__(self, name: str) -> bool:
        return name.lower() in self.listed or name.lower() in self.defaults

    def __getitem__(self, name: str) -> Group:
        if name.lower() in self.defaults:
            return self.defaults[name.lower()]
        spelt, rows = self.listed[name.lower()]
        return Group(spelt, np.bincount(rows, minlength=self.atom_count) > 0)

    def groups(self) -> Iterator[Group]:
        """The index file's come first."""
        return (self[name] for name in [*self.listed, *reversed(self.defaults)])

    def rows(self, name: str) -> Integers:
        return (
            self.listed[name.lower()][1]
            if name.lower() in self.listed
            else np.flatnonzero(self[name].members)
        )

    def named_in(self, mdp: Mdp, key: str) -> list[Group]:
        """The groups of one key, which may not share atoms."""
        names = mdp.values[key].split()
        if len(names) > MAX_GROUPS:
            raise InputError(mdp.where(key), f"{key} names over the limit of {MAX_GROUPS} groups")
        if unknown := [name for name in names if name not in self]:
            lack = f"which {self.path} lacks" if self.path else "which is no default group; give the .ndx too"
            raise InputError(mdp.where(key), f"{key} names {unknown[0][:40]}, {lack}")
        groups = [self[name] for name in names]
        if groups and (times := np.sum([group.members for group in groups], axis=0)).max() > 1:
            raise InputError(mdp.where(key), f"atom {times.argmax() + 1} is in two groups of {key}")
        return groups
