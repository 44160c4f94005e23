"""Tells which program the inputs are for, and what each file is.

The topology decides the program. Only then are the other files looked at, since a file of coordinates starts
with a title that may say anything.
"""

from __future__ import annotations

import re
from pathlib import Path

from slabmd_tools.launch import UserError

from .findings import InputError
from .text import decode, read_bytes

# For each program, the kinds of file and their usual endings. The first kind is the topology.
KINDS: dict[str, dict[str, tuple[str, ...]]] = {
    "AMBER": {
        "prmtop": (".prmtop", ".parm7", ".parm", ".prmtop7"),
        "inpcrd": (".inpcrd", ".rst7", ".rst", ".ncrst", ".restrt", ".crd", ".nc"),
    },
    "GROMACS": {"top": (".top",), "gro": (".gro",), "g96": (".g96",), "mdp": (".mdp",), "ndx": (".ndx",)},
    "CHARMM": {
        "psf": (".psf",),
        "pdb": (".pdb", ".ent"),
        "crd": (".crd", ".cor"),
        "parameters": (".prm", ".par", ".rtf", ".str", ".inp", ".top"),
    },
}
NEEDED = {
    "AMBER": "AMBER needs prmtop and inpcrd",
    "GROMACS": "GROMACS needs top, and gro or g96, and takes mdp files and an ndx",
    "CHARMM": "CHARMM needs psf, pdb or crd, and parameter files",
}
# Coordinates that serve beside any topology.
COORDINATES = ("gro", "g96", "inpcrd", "pdb", "crd", "state")
COMPRESSED = (".gz", ".xz", ".bz2")
# Binary files that people may take for input, and what to give instead.
ONE_FRAME = "a trajectory; write one frame of it as coordinates"
NOT_READ = {
    ".tpr": "GROMACS's run input; give the .top, the .gro and the .mdp that grompp made it from",
    ".cpt": "a GROMACS checkpoint; give the .gro that `gmx trjconv -f STATE.cpt -s RUN.tpr -o conf.gro` "
    "writes, with the .top and the .mdp",
    **dict.fromkeys((".xtc", ".trr", ".tng"), f"{ONE_FRAME}, as `gmx trjconv -dump TIME -o conf.gro` does"),
    ".dcd": f"{ONE_FRAME}, such as a .pdb",
    ".chk": "an OpenMM checkpoint; give the XML that Simulation.saveState() writes, with the system's",
}
LAMMPS_RESTART = b"LammpS RestartT"
HEAD_LENGTH = 65536
NETCDF = b"CDF"
HDF5 = "\x89HDF\r\n\x1a\n"

LAMMPS_COMMAND = re.compile(r"^[ \t]*(units|atom_style|read_data|pair_style|include|variable|run)\s", re.M)
GROMACS_LINE = re.compile(r'^[ \t]*(\[ *\w+ *\]|#[ \t]*include[ \t]*["<])', re.M)
INPCRD_START = re.compile(r".*\n *[0-9].*\n *-?[0-9]*\.[0-9]|CDF$")
OLD_PRMTOP_POINTERS = re.compile(r".*\n(([ 0-9]{5}[0-9]){12} *\n){2}")


def ending(path: Path) -> str:
    name = Path(path.name.lower())
    return Path(name.stem).suffix if name.suffix in COMPRESSED else name.suffix


def read_head(path: Path) -> str:
    content = read_bytes(path)
    if content.startswith(HDF5.encode("latin-1")):
        return HDF5
    if ending(path) in NOT_READ:
        raise InputError(path, f"this is {NOT_READ[ending(path)]}")
    if content.startswith(LAMMPS_RESTART):
        raise InputError(
            path,
            "this is a LAMMPS restart file; give a script that reads what `lmp -restart2data` makes of it",
        )
    if content.startswith(NETCDF) and content[3:4] < b"\t":
        return NETCDF.decode()
    text = decode(content, path)
    if not text or text.isspace():
        raise InputError(path, "the file is empty")
    return text[:HEAD_LENGTH]


def kind_by_name(path: Path, head: str, program: str | None) -> str | None:
    """Where kinds share an ending, the program's own comes first, and a .crd is told by its first lines."""
    if head == HDF5:
        return "state"
    if ending(path) == ".crd":
        is_charmm = program == "CHARMM" or head.lstrip().startswith("*")
        return "crd" if is_charmm and not INPCRD_START.match(head) else "inpcrd"
    tables = [KINDS[program]] if program else []
    for kinds in [*tables, *KINDS.values()]:
        for kind, endings in kinds.items():
            if ending(path) in endings:
                return kind
    return None


def program_of_topology(path: Path, head: str) -> str | None:
    """None if the file is no topology."""
    kind, start = kind_by_name(path, head, None), head.lstrip()
    if kind in COORDINATES:
        return None
    if start.startswith(("%VERSION", "%FLAG")) or OLD_PRMTOP_POINTERS.match(head) or kind == "prmtop":
        return "AMBER"
    if re.match(r"PSF\b", start) or kind == "psf":
        return "CHARMM"
    is_charmm = start.startswith("*") or re.search(r"^(MASS|RESI) ", head, re.M)
    if kind == "top" and (GROMACS_LINE.search(head) or not (is_charmm or LAMMPS_COMMAND.search(head))):
        return "GROMACS"
    return None


class Inputs:
    def __init__(self, paths: list[Path]) -> None:
        self.paths = paths
        heads = {path: read_head(path) for path in paths}
        topologies = {path: found for path in heads if (found := program_of_topology(path, heads[path]))}
        self.kinds: dict[Path, str] = {}
        if not topologies and any(head.lstrip().startswith("<") for head in heads.values()):
            self.kinds = {
                path: "pdb" for path in heads if ending(path) in KINDS["CHARMM"]["pdb"]
            }  # for names
        others = [item for item in heads.items() if item[0] not in self.kinds] or heads.items()
        programs = set(topologies.values()) or {self.program_without_topology(*item) for item in others}
        if len(programs) > 1:
            names = ", ".join(map(str, paths))
            raise UserError(f"{names} are not one program's input; see --help for examples")
        self.program = programs.pop()
        if topologies:
            own = list(KINDS[self.program])
            for path, head in heads.items():
                kind = own[0] if path in topologies else kind_by_name(path, head, self.program)
                if kind is None or (kind not in own and kind not in COORDINATES):
                    raise InputError(
                        path, f"by its ending, this file has no use here; {NEEDED[self.program]}"
                    )
                self.kinds[path] = kind

    @staticmethod
    def program_without_topology(path: Path, head: str) -> str:
        kind, start = kind_by_name(path, head, None), head.lstrip()
        is_script = LAMMPS_COMMAND.search(head.partition("\n")[2] if kind in COORDINATES else head)
        if kind == "state":
            raise InputError(
                path, "an HDF5 file can only give the coordinates for a GROMACS, AMBER or CHARMM topology"
            )
        if kind and (start.startswith("*") or not is_script):
            raise InputError(path, f"no topology comes with this file; {'; '.join(NEEDED.values())}")
        return "OpenMM" if start.startswith("<") else "LAMMPS"

    def all_of(self, *kinds: str) -> list[Path]:
        return [path for path, kind in self.kinds.items() if kind in kinds]

    def in_order(self, kind: str) -> list[Path]:
        """As often as the command line has them."""
        return [path for path in self.paths if self.kinds.get(path) == kind]

    def at_most_one(self, *kinds: str) -> Path | None:
        found = self.all_of(*kinds)
        if len(found) > 1:
            raise InputError(found[1], f"this does the job of {found[0]}; give only one of them")
        return found[0] if found else None

    def some(self, *kinds: str) -> list[Path]:
        if found := self.all_of(*kinds):
            return found
        raise UserError(f"a file is missing: {NEEDED[self.program]}")

    def one(self, *kinds: str) -> Path:
        return self.at_most_one(*kinds) or self.some(*kinds)[0]
