"""Turns a trajectory into files for viewers. MDAnalysis writes DCD, ParmEd PSF, and ASE extended XYZ."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.sparse import coo_matrix, csgraph

from slabmd_tools.common import Parser, check_output
from slabmd_tools.frames import Array, Frames, add_frames_option
from slabmd_tools.launch import require

ANGSTROMS = {"molecular": 10, "reduced": 1}  # viewers know no reduced units, so sigma passes for an angstrom
EXAMPLES = """examples:
  slabmd-export run.h5md -o run.dcd                  also writes run.psf; then: vmd run.psf run.dcd
  slabmd-export run.h5md -o last.xyz --frames=-1     then: ase gui last.xyz"""


class Molecules:
    """Atoms that bonds and constraints join. Each follows its parent in a spanning tree by nearest image."""

    def __init__(self, run: Frames) -> None:
        self.run = run
        self.links = run.links()
        # One more node, tied to the first atom of every molecule, lets one search visit them all.
        top = run.atoms
        _, numbers = csgraph.connected_components(self.graph(self.links), directed=False)
        self.number: Array = numbers[:top]
        firsts = np.unique(self.number, return_index=True)[1]
        ties = np.column_stack([np.full(len(firsts), top), firsts])
        parent = csgraph.breadth_first_order(self.graph(np.concatenate([self.links, ties])), top, False)[1][
            :top
        ]
        self.parent = np.where(parent == top, np.arange(top), parent)

    def graph(self, pairs: Array) -> object:
        return coo_matrix((np.ones(len(pairs)), tuple(pairs.T)), shape=(self.run.atoms + 1,) * 2).tocsr()

    def whole(self, position: Array) -> Array:
        """From the box's corner, with each molecule in one piece and its centre in the box."""
        ancestor = self.parent
        offset = self.run.nearest_image(position - position[ancestor])
        while (ancestor != ancestor[ancestor]).any():  # each pass doubles the length of the summed paths
            offset = offset + offset[ancestor]
            ancestor = ancestor[ancestor]
        whole: Array = position[ancestor] + offset - self.run.origin
        sums = np.column_stack([np.bincount(self.number, column) for column in whole.T])
        centres = sums / np.bincount(self.number)[:, None]
        whole -= (self.run.edges * np.floor(centres / self.run.edges))[self.number]
        return whole

    def frames(self) -> Iterator[tuple[int, Array]]:
        for frame in self.run.chosen:
            yield frame, ANGSTROMS[self.run.units] * self.whole(self.run.read("position", frame))


def atom_columns(run: Frames) -> tuple[Array, Array, Array]:
    """Type names, masses and charges. Both formats split their lines at spaces."""
    names = np.array([re.sub(r"[^!-~]", "_", name) or "_" for name in run.type_names])
    return names[run.file["system/species"][:]], run.file["system/mass"][:], run.file["system/charge"][:]


def write_psf(molecules: Molecules, path: Path) -> None:
    import parmed

    names, masses, charges = atom_columns(molecules.run)
    structure = parmed.Structure()
    for index, name in enumerate(names.tolist()):
        atom = parmed.Atom(name=name[:8], type=name[:6], mass=masses[index], charge=charges[index])
        structure.add_atom(atom, "MOL", int(molecules.number[index]) + 1, segid="SYS")
    for first, second in molecules.links.tolist():
        structure.bonds.append(parmed.Bond(structure.atoms[first], structure.atoms[second]))
    structure.write_psf(str(path), vmd=True)


def write_dcd(molecules: Molecules, path: Path) -> None:
    import MDAnalysis

    run = molecules.run
    universe = MDAnalysis.Universe.empty(run.atoms, trajectory=True)
    universe.dimensions = [*(ANGSTROMS[run.units] * run.edges), 90, 90, 90]
    # DCD holds one interval for all frames, and a run's first and last may be shorter.
    gaps = np.diff(run.times[run.chosen])
    with MDAnalysis.Writer(str(path), run.atoms, dt=abs(np.median(gaps)) if len(gaps) else 1) as writer:
        for _, position in molecules.frames():
            universe.atoms.positions = position
            writer.write(universe.atoms)


def guess_elements(names: Array, masses: Array, units: str) -> Array:
    """slabmd knows no elements. Take the one of that mass, else the type's name if it is a symbol, else X."""
    from ase.data import atomic_masses, atomic_numbers

    numbers = np.array([atomic_numbers.get(name, 0) for name in names])
    if units == "molecular":
        for mass in np.unique(masses):
            nearest = np.abs(atomic_masses[1:] - mass).argmin() + 1
            if abs(atomic_masses[nearest] - mass) < 0.015:
                numbers[masses == mass] = nearest
    return numbers


def write_xyz(molecules: Molecules, path: Path) -> None:
    import ase.io
    import ase.units

    run, scale = molecules.run, ANGSTROMS[molecules.run.units]
    names, masses, charges = atom_columns(run)
    elements = guess_elements(names, masses, run.units)
    atoms = ase.Atoms(elements, masses=masses, charges=charges, cell=scale * run.edges, pbc=True)
    atoms.new_array("type_name", names)
    atoms.new_array("molecule", molecules.number)
    with path.open("w") as file:
        for frame, position in molecules.frames():
            atoms.positions = position
            atoms.info = {"step": int(run.steps[frame]), "time": float(run.times[frame])}
            if run.has("velocity"):
                picosecond = 1000 * ase.units.fs if run.units == "molecular" else 1
                atoms.set_velocities(run.read("velocity", frame).astype(float) * scale / picosecond)
            ase.io.write(file, atoms, format="extxyz")


def main() -> None:
    parser = Parser(
        description="Writes a trajectory for viewers, with molecules made whole.", epilog=EXAMPLES
    )
    parser.add_argument("trajectory", type=Path, metavar="TRAJECTORY")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, help="NAME.dcd (with NAME.psf) or NAME.xyz"
    )
    add_frames_option(parser, ":", "all")
    options = parser.parse_args()

    output = options.output
    check_output(output, (".dcd", ".xyz", ".extxyz"), [options.trajectory])
    if output.suffix == ".dcd":
        check_output(output.with_suffix(".psf"), (".psf",), [options.trajectory])
        require(["MDAnalysis", "parmed"], "PSF + DCD")
        writers = {output.with_suffix(".psf"): write_psf, output: write_dcd}
    else:
        require(["ase"], "extended XYZ")
        writers = {output: write_xyz}

    molecules = Molecules(Frames(options.trajectory, wanted=options.frames))
    # Older files of these names stay until the new ones are complete.
    with tempfile.TemporaryDirectory(dir=output.parent) as scratch:
        for path, write in writers.items():
            write(molecules, Path(scratch, path.name))
        for path in writers:
            os.replace(Path(scratch, path.name), path)
    run = molecules.run
    print(f"wrote {' and '.join(map(str, writers))}: {len(run.chosen)} frames of {run.atoms} atoms")
