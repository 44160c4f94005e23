"""The formats of GROMACS, the Protein Data Bank and LAMMPS. MDAnalysis and ASE write them.

Each writer takes frames: a frame's number, and its positions and box vectors in Å.
"""

from __future__ import annotations

import errno
import string
import sys
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from slabmd_tools.common import MARK, harmless
from slabmd_tools.export_names import Speller, elements, residue_numbers
from slabmd_tools.frames import Array
from slabmd_tools.launch import UserError
from slabmd_tools.molecules import Molecules

Placed = Iterable[tuple[int, Array, Array]]
ANGSTROMS = {"molecular": 10, "reduced": 1}  # viewers know no reduced units, so sigma passes for an angstrom
XTC_DECIMALS = {"molecular": 3, "reduced": 4}  # of a nanometre
NAME_BYTES = {".gro": 5, ".pdb": 4}


def write_xtc(molecules: Molecules, path: Path, frames: Placed) -> None:
    from MDAnalysis.lib.formats.libmdaxdr import XTCFile

    run = molecules.run
    with XTCFile(str(path), "w") as file:
        for frame, position, vectors in frames:
            if abs(position).max() / 10 * 10 ** XTC_DECIMALS[run.units] > 2**30:
                raise UserError(f"the positions of {run.path} are too large for an XTC file: write .dcd")
            step, time = int(run.steps[frame]) % 2**31, float(run.times[frame])
            file.write(position / 10, vectors / 10, step, time, 10 ** XTC_DECIMALS[run.units])
    try:  # MDAnalysis does not notice a full disk
        with XTCFile(str(path)) as file:
            file.seek(len(run.chosen) - 1)
            file.read()
    except (OSError, EOFError, StopIteration):
        raise OSError(errno.ENOSPC, "the disk is full") from None


def named_universe(molecules: Molecules, speller: Speller) -> Any:
    import MDAnalysis
    from ase.data import chemical_symbols

    run = molecules.run

    def column(name: str, default: Any) -> Array:
        names = run.names(name)
        return np.broadcast_to(default, run.atoms) if names is None else np.where(names == "", default, names)

    numbers, segments = residue_numbers(run, molecules.number), column("segment", "")
    residues = speller.column("residue", column("residue", "MOL"))
    begins = np.append(
        True, np.any([part[1:] != part[:-1] for part in (numbers, residues, segments)], axis=0)
    )
    universe = MDAnalysis.Universe.empty(
        run.atoms, begins.sum(), atom_resindex=np.cumsum(begins) - 1, trajectory=True
    )
    chains = np.cumsum(np.append(False, segments[1:] != segments[:-1])) % len(string.ascii_uppercase)
    symbols = np.array(["", *chemical_symbols[1:]])[elements(run)]
    for name, values in {
        "names": speller.column("atom", column("atom", run.types())),
        "resnames": residues[begins],
        "resids": numbers[begins],
        "chainIDs": np.array(list(string.ascii_uppercase))[chains],
        "elements": symbols,
    }.items():
        universe.add_TopologyAttr(name, values)
    return universe


def write_structure(molecules: Molecules, path: Path, frames: Placed) -> None:
    """A .gro or a .pdb."""
    from MDAnalysis.lib.mdamath import triclinic_box

    run, speller = molecules.run, Speller(NAME_BYTES[path.suffix])
    ((frame, position, vectors),) = frames
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of each column of a PDB that gets its default
        universe = named_universe(molecules, speller)
        universe.dimensions, universe.atoms.positions = triclinic_box(*vectors), position
        if run.has("velocity"):
            universe.trajectory.ts.velocities = run.read("velocity", frame) * ANGSTROMS[run.units]
        try:
            universe.atoms.write(
                str(path), **({"remarks": f"{MARK}-export"} if path.suffix == ".pdb" else {})
            )
        except ValueError:
            raise UserError(f"the positions of {run.path} are too large for a {path.suffix} file") from None
    speller.tell(path.name)


def lammps_types(species: Array, mass: Array, count: int) -> tuple[Array, list[tuple[int, float]]]:
    """Each atom's type, and each type's species and mass. A type with several masses is split."""
    kinds, kind_of_atom = np.unique(np.column_stack([species, mass]), axis=0, return_inverse=True)
    table = [(number, 1.0) for number in range(count)]
    places: list[int] = []
    for row, (number, value) in enumerate(kinds.tolist()):
        is_further = row > 0 and kinds[row - 1, 0] == number
        places.append(len(table) if is_further else int(number))
        table[places[-1] : places[-1] + 1] = [(int(number), value)]
    return np.array(places)[kind_of_atom.ravel()], table


def bond_column(pairs: Array, count: int) -> Array:
    """As ASE spells an atom's partners, each with the type of its bond."""
    partners: list[list[str]] = [[] for _ in range(count)]
    for first, second in pairs.tolist():
        partners[first].append(f"{second}(1)")
    return np.array([",".join(words) or "_" for words in partners], dtype=object)


def write_data(molecules: Molecules, path: Path, frames: Placed, units: str) -> None:
    """LAMMPS takes no atoms without mass, and places TIP4P's site itself from a charged oxygen."""
    import ase.io
    import ase.units

    run = molecules.run
    ((frame, position, vectors),) = frames
    mass, charge, sites = run.take("system/mass"), run.take("system/charge").copy(), run.sites()
    np.add.at(charge, sites[:, 1], charge[sites[:, 0]])
    kept = mass > 0
    bonds = (np.cumsum(kept) - 1)[molecules.links[kept[molecules.links].all(axis=1)]]
    types, table = lammps_types(run.take("system/species")[kept], mass[kept], len(run.type_names))

    atoms = ase.Atoms(positions=position[kept], cell=vectors, pbc=True, charges=charge[kept])
    if run.dimensions == 2:  # LAMMPS wants the plane within the box
        atoms.positions[:, 2] = vectors[2, 2] / 2
    atoms.new_array("type", types + 1)
    atoms.new_array("mol-id", molecules.number[kept] + 1)
    if len(bonds):
        atoms.new_array("bonds", bond_column(bonds, len(atoms)))
    if run.has("velocity"):
        atoms.set_velocities(run.read("velocity", frame)[kept] * ANGSTROMS[run.units] / (1000 * ase.units.fs))
    style = "full" if len(bonds) else "charge" if charge.any() else "atomic"
    with path.open("w", encoding="utf-8") as file:
        options = {"atom_style": style, "velocities": run.has("velocity"), "specorder": ["X"] * len(table)}
        ase.io.write(
            file, atoms, format="lammps-data", units="metal" if run.units == "reduced" else units, **options
        )
        file.write("\nMasses\n\n")  # ASE would take them from the elements
        names = Speller().column("type", np.array(run.type_names))
        file.writelines(f"{n} {value!r} # {names[source]}\n" for n, (source, value) in enumerate(table, 1))

    notes = [f"atom_style {style}", f"units {'lj' if run.units == 'reduced' else units}"]
    notes += ["one type for all bonds and constraints, and no other terms"] * bool(len(bonds))
    notes += ["further atom types for other masses"] * (len(table) > len(run.type_names))
    notes += ["each virtual site's charge on its parent"] * bool(len(sites))
    print(f"notice: {harmless(path.name)} has {', '.join(notes)}", file=sys.stderr)
