"""Turns frames into files for viewers and other programs. MDAnalysis writes DCD, and ASE extended XYZ."""

from __future__ import annotations

import argparse
import contextlib
import errno
import functools
import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from slabmd_tools.common import MARK, Output, Parser, add_overwrite_option, check_ending, harmless
from slabmd_tools.export_frames import ANGSTROMS, Placed, write_data, write_structure, write_xtc
from slabmd_tools.export_names import Speller, elements, residue_numbers
from slabmd_tools.frames import Array, Frames, add_frames_option
from slabmd_tools.launch import UserError, require
from slabmd_tools.molecules import Molecules
from slabmd_tools.state import open_frames

PSF_NAME_BYTES = 7  # VMD reads no longer ones
DCD_HEADER_BYTES = 356
LARGEST_DCD_STEP = 2**31 - 1
EXAMPLES = """examples:
  slabmd-export run.h5md -o run.dcd                  also writes run.psf; then: vmd run.psf run.dcd
  slabmd-export run.h5md -o last.xyz --frames=-1     then: ase gui last.xyz
  slabmd-export run.h5md --centre -o run.xtc
  slabmd-export run.checkpoint.h5 -o conf.gro        or .pdb or .data"""


def placed(molecules: Molecules, way: str) -> Iterator[tuple[int, Array, Array]]:
    """Each frame's number, and its positions and box vectors in Å."""
    run, scale = molecules.run, ANGSTROMS[molecules.run.units]
    ways = {"wrap": molecules.wrapped, "unwrap": molecules.unwrapped, "centre": molecules.centred}
    for frame, position in zip(run.chosen, ways[way](), strict=True):
        yield frame, scale * position, scale * run.box(frame).vectors


def write_psf(molecules: Molecules, path: Path) -> None:
    """In NAMD's dialect, whose columns are split at spaces. CHARMM's would cut type names to four letters."""
    run, speller = molecules.run, Speller(PSF_NAME_BYTES)
    types = speller.column("type", run.types())

    def column(name: str, default: Any) -> Array:
        names = run.names(name)
        if names is None:
            return np.broadcast_to(default, run.atoms)
        return speller.column(name, np.where(names == "", default, names))

    columns = [column("segment", "SYS"), residue_numbers(run, molecules.number), column("residue", "MOL")]
    columns += [column("atom", types), types, run.take("system/charge"), run.take("system/mass")]
    remarks = [f"{MARK}-export", *speller.changes]
    with path.open("w", encoding="utf-8") as file:
        file.write(f"PSF NAMD\n\n{len(remarks):8} !NTITLE\n")
        file.writelines(f" REMARKS {remark}\n" for remark in remarks)
        file.write(f"\n{run.atoms:8} !NATOM\n")
        line = "{:8} {:7} {:<7} {:7} {:7} {:7} {:14.8g} {:14.8g} 0\n"
        file.writelines(line.format(number, *row) for number, row in enumerate(zip(*columns, strict=True), 1))
        file.write(f"\n{len(molecules.links):8} !NBOND: bonds\n")
        ends = molecules.links.ravel() + 1
        for start in range(0, len(ends), 8):
            file.write("".join(f" {end:7}" for end in ends[start : start + 8].tolist()) + "\n")
        for section in ("NTHETA: angles", "NPHI: dihedrals", "NIMPHI: impropers", "NDON", "NACC"):
            file.write(f"\n{0:8} !{section}\n")
    speller.tell(path.name)


def dcd_clock(run: Frames) -> dict[str, float]:
    """A DCD holds no times. Frame n is at (n + istart / nsavc) * dt, with 32-bit istart and nsavc."""
    times, steps = run.times[run.chosen], run.steps[run.chosen]
    start, gaps = float(times[0]), np.diff(times)
    if not len(gaps):
        return {"dt": start or 1, "istart": int(start != 0), "nsavc": 1}
    gap = float(np.mean(gaps))
    if np.ptp(gaps) > 1e-4 * abs(gap):
        odd = np.abs(gaps - np.sort(gaps)[len(gaps) // 2]).argmax()
        raise UserError(
            f"a DCD file cannot hold unevenly spaced frames, such as those of steps {steps[odd]} and "
            f"{steps[odd + 1]} in {run.path}: choose even ones with --frames, or write .xyz"
        )
    first, interval = int(steps[0]), int(steps[1] - steps[0])
    # The steps themselves serve, unless they are too large or the time step was once another.
    if not (interval > 0 and steps[-1] <= LARGEST_DCD_STEP and math.isclose(first / interval, start / gap)):
        room = max(1, int(LARGEST_DCD_STEP / (abs(start / gap) + len(times) + 1)))
        first, interval = Fraction(start / gap).limit_denominator(room).as_integer_ratio()
    if abs(first) > LARGEST_DCD_STEP:
        raise UserError(f"a DCD file cannot start {first} intervals after time 0: write .xyz")
    return {"dt": gap, "istart": first, "nsavc": interval}


def write_dcd(molecules: Molecules, path: Path, frames: Placed) -> None:
    import MDAnalysis
    from MDAnalysis.lib.mdamath import triclinic_box

    run = molecules.run
    universe = MDAnalysis.Universe.empty(run.atoms, trajectory=True)
    with MDAnalysis.Writer(str(path), run.atoms, **dcd_clock(run)) as writer:
        for _, position, vectors in frames:
            universe.dimensions = triclinic_box(*vectors)
            universe.atoms.positions = position
            writer.write(universe.atoms)
    # MDAnalysis does not notice a full disk. Each frame has the box and three coordinates, in four records.
    if path.stat().st_size < DCD_HEADER_BYTES + len(run.chosen) * (48 + 12 * run.atoms + 4 * 8):
        raise OSError(errno.ENOSPC, "the disk is full")


def write_xyz(molecules: Molecules, path: Path, frames: Placed) -> None:
    import ase.io
    import ase.units

    run, scale, speller = molecules.run, ANGSTROMS[molecules.run.units], Speller()
    atoms = ase.Atoms(elements(run), pbc=[True, True, run.dimensions == 3])
    atoms.set_masses(run.take("system/mass"))
    atoms.set_initial_charges(run.take("system/charge"))
    atoms.new_array("type_name", speller.column("type", run.types()))
    atoms.new_array("molecule", molecules.number)
    for column in ("atom", "residue", "segment"):
        if (names := run.names(column)) is not None:
            atoms.new_array(f"{column}_name", speller.column(column, names))
    if (numbers := run.names("residue_number")) is not None:
        atoms.new_array("residue_number", numbers)
    with path.open("w", encoding="utf-8") as file:
        for frame, position, vectors in frames:
            atoms.set_cell(vectors)
            atoms.positions = position
            atoms.info = {"step": int(run.steps[frame]), "time": float(run.times[frame])}
            if run.has("velocity"):
                picosecond = 1000 * ase.units.fs if run.units == "molecular" else 1
                atoms.set_velocities(run.read("velocity", frame).astype(float) * scale / picosecond)
            ase.io.write(file, atoms, format="extxyz")
    speller.tell(path.name)


class Format(NamedTuple):
    kind: str  # as kind_of() calls it
    packages: list[str]
    write: Callable[..., None]
    has_one_frame: bool = False


FORMATS = {
    ".dcd": Format("DCD file", ["MDAnalysis"], write_dcd),
    ".xtc": Format("XTC file", ["MDAnalysis"], write_xtc),
    ".xyz": Format("XYZ file", ["ase"], write_xyz),
    ".extxyz": Format("XYZ file", ["ase"], write_xyz),
    ".gro": Format("GRO file", ["MDAnalysis", "ase"], write_structure, True),
    ".pdb": Format("PDB file", ["MDAnalysis", "ase"], write_structure, True),
    ".data": Format("LAMMPS data file", ["ase"], write_data, True),
}


def write_frames(form: Format, options: argparse.Namespace, molecules: Molecules, path: Path) -> None:
    units = {"units": options.units or "real"} if options.output.suffix == ".data" else {}
    form.write(molecules, path, placed(molecules, options.way), **units)


def parse_options() -> argparse.Namespace:
    parser = Parser(
        description="Writes frames for other programs, with molecules made whole.", epilog=EXAMPLES
    )
    parser.add_argument("file", type=Path, metavar="FILE", help="a trajectory, a checkpoint or a system file")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        help="NAME.dcd (with NAME.psf), .psf, .xtc or .xyz; or for one frame .gro, .pdb or .data",
    )
    add_frames_option(parser, ":", "all, or the last where one is written")
    parser.set_defaults(frames=None)
    parser.add_argument(
        "--units", choices=("real", "metal"), help="of a .data file's velocities (default: real)"
    )
    ways = parser.add_mutually_exclusive_group()
    for way, text in (
        ("unwrap", "let molecules leave the box, for displacements"),
        ("centre", "put the largest molecule in the middle and the others around it, for an RMSD"),
    ):
        ways.add_argument(f"--{way}", dest="way", action="store_const", const=way, default="wrap", help=text)
    add_overwrite_option(parser)
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    path = options.output
    check_ending(path, (*FORMATS, ".psf"))
    if options.units and path.suffix != ".data":
        raise UserError("--units goes with a .data file")
    form = FORMATS.get(path.suffix)
    jobs: list[tuple[Output, Callable[[Molecules, Path], None]]] = []
    if form:
        output = Output(path, form.kind, options.overwrite, [options.file])
        jobs.append((output, functools.partial(write_frames, form, options)))
    if path.suffix in (".dcd", ".psf"):
        # Another program's PSF holds a whole topology, so even one that is named must be slabmd's own.
        output = Output(path.with_suffix(".psf"), "PSF file", options.overwrite, [options.file], named=False)
        jobs.append((output, write_psf))
    if form:
        require(form.packages, f"a {form.kind}")

    has_one_frame = bool(form and form.has_one_frame)
    run = open_frames(options.file, options.frames or slice(-1 if has_one_frame else None, None))
    if has_one_frame and len(run.chosen) > 1:
        raise UserError(f"a {path.suffix} file holds one frame, and --frames chooses {len(run.chosen)}")
    molecules = Molecules(run)
    with contextlib.ExitStack() as stack:  # no file is replaced until all are complete
        for output, write in jobs:
            write(molecules, stack.enter_context(output.writing()))
    names = " and ".join(harmless(output.path) for output, _ in jobs)
    frames = f"{len(run.chosen)} frames of " if form and not has_one_frame else ""
    print(f"wrote {names}: {frames}{run.atoms} atoms")
