"""The command line: tell what kind each input is, call its reader, check, write."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from slabmd_tools.common import Output, Parser, add_overwrite_option, harmless, positive
from slabmd_tools.launch import UserError

from .amber.build import read_amber
from .amber.coordinates import read_inpcrd
from .barostat import settle_barostat
from .charmm.build import read_charmm
from .charmm.coordinates import names_in_pdb, read_crd, read_pdb
from .checks import check_system
from .findings import Findings, shown
from .formats import Inputs, kind_by_name, read_head
from .gromacs.build import check_names
from .gromacs.coordinates import read_g96, read_gro
from .gromacs.stages import read_stages
from .lammps.build import read_lammps
from .limits import MAX_STAGES
from .molecular import Coordinates
from .openmm.build import read_openmm
from .order import order_of
from .restraints import Reference, settle_restraints
from .state import read_state
from .study import Study
from .system import System
from .time_step import default_time_step

EXAMPLES = """examples:
  slabmd-convert in.melt -o melt.h5                           LAMMPS; the script names its data file
  slabmd-convert system.xml state.xml --dt 0.002 -o dhfr.h5   OpenMM; an integrator.xml and a .pdb may follow
  slabmd-convert protein.prmtop protein.inpcrd -o protein.h5  AMBER
  slabmd-convert topol.top conf.gro run.mdp -o protein.h5     GROMACS; the .mdp is optional, as is an .ndx
  slabmd-convert topol.top conf.gro em.mdp md.mdp -o all.h5   a stage for each .mdp, in this order
  slabmd-convert topol.top state.h5 md.mdp -o more.h5         a checkpoint gives the coordinates
  slabmd-convert a.psf a.pdb top.rtf par.prm -o protein.h5    CHARMM

Unsupported features are listed, with exit status 2."""
COORDINATE_READERS = {
    "gro": read_gro,
    "g96": read_g96,
    "inpcrd": read_inpcrd,
    "pdb": read_pdb,
    "crd": read_crd,
    "state": read_state,
}
MOLECULAR = ("cutoff", "switch", "force_switch", "coulomb", "constraints", "box", "reference")
OPTIONS_OF = {
    "LAMMPS": ("var", "first_run"),
    "OpenMM": (),
    "GROMACS": (*MOLECULAR, "include", "define"),
    "AMBER": MOLECULAR,
    "CHARMM": MOLECULAR,
}


def parse_options() -> argparse.Namespace:
    parser = Parser(description="Turns another program's input into a slabmd system file.", epilog=EXAMPLES)
    parser.add_argument(
        "inputs",
        nargs="+",
        type=Path,
        metavar="INPUT",
        help="in any order, but for stages; may be compressed",
    )
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="SYSTEM.h5")
    parser.add_argument(
        "--dt", type=positive, help="time step in ps or tau (default: the input's, or 1 or 2 fs)"
    )
    parser.add_argument("--title", help="stored in the file")
    add_overwrite_option(parser)

    add = parser.add_argument_group("position restraints, beside those that the input has").add_argument
    add("--restrain", choices=("heavy", "backbone"), help="these atoms; water and single ions stay free")
    add("--restraint-k", type=positive, metavar="K", help="in K d^2/2 (default: 1000 kJ/mol/nm^2)")
    add("--reference", type=Path, metavar="FILE", help="coordinates of the points (default: the start)")

    add = parser.add_argument_group("for LAMMPS").add_argument
    add("--var", nargs=2, action="append", metavar=("NAME", "VALUE"), help="set a variable, as lmp -var does")
    add("--first-run", action="store_true", help="stop reading the script at its first run command")

    add = parser.add_argument_group("for AMBER, CHARMM and GROMACS").add_argument
    add("--cutoff", type=positive, metavar="NM", help="default: 1, or 1.2 for CHARMM's force fields")
    add(
        "--switch",
        type=positive,
        metavar="NM",
        help="where the LJ switch begins (default: the force field's)",
    )
    add("--force-switch", type=positive, metavar="NM", help="where the force switch begins (CHARMM36: 1)")
    add("--coulomb", choices=("pme", "reaction-field"), help="default: pme")
    add(
        "--constraints",
        choices=("all-bonds", "h-bonds", "water", "none"),
        help="default: h-bonds, and rigid water",
    )
    add(
        "--box",
        type=positive,
        nargs=3,
        metavar=("X", "Y", "Z"),
        help="edges in nm; the angles stay the files'",
    )
    add("--include", type=Path, action="append", metavar="FOLDER", help="where GROMACS's force fields are")
    add("--define", action="append", metavar="NAME", help="a GROMACS preprocessor symbol")
    return parser.parse_intermixed_args()


def check_options(inputs: Inputs, options: argparse.Namespace) -> None:
    if options.switch and options.force_switch:
        raise UserError("--switch and --force-switch contradict each other; give one")
    for name in dict.fromkeys(name for names in OPTIONS_OF.values() for name in names):
        if getattr(options, name) and name not in OPTIONS_OF[inputs.program]:
            raise UserError(
                f"--{name.replace('_', '-')} does not apply to {inputs.program} input; see --help"
            )
    if len(inputs.in_order("mdp")) > MAX_STAGES:
        raise UserError(f"there are more .mdp files than the limit of {MAX_STAGES} stages")


def read_start(inputs: Inputs) -> Coordinates | None:
    """LAMMPS and OpenMM have their coordinates in their own files."""
    if inputs.program in ("LAMMPS", "OpenMM"):
        return None
    inputs.one("prmtop", "top", "psf")
    path = inputs.one(*COORDINATE_READERS)
    return COORDINATE_READERS[inputs.kinds[path]](path)


def read(
    inputs: Inputs, start: Coordinates | None, options: argparse.Namespace, findings: Findings
) -> Iterable[System]:
    """One for each stage."""
    if inputs.program == "LAMMPS":
        return read_lammps(options.inputs, dict(options.var or []), options.first_run, findings)
    if start is None:
        pdb = inputs.at_most_one("pdb")
        system = read_openmm([path for path in options.inputs if path != pdb], findings)
        if pdb:
            system.names |= names_in_pdb(pdb, len(system.mass))
        return [system]
    topology = inputs.one("prmtop", "top", "psf")
    if inputs.program == "GROMACS":
        return read_stages(
            topology, start, inputs.in_order("mdp"), inputs.at_most_one("ndx"), options, findings
        )
    if inputs.program == "AMBER":
        return [read_amber(topology, start, options, findings)]
    return [read_charmm(topology, start, inputs.some("parameters"), options, findings)]


def read_reference(
    program: str, system: System, options: argparse.Namespace, findings: Findings
) -> Reference:
    """Its atoms are matched to the topology's by the same rule as those of the start."""
    path = options.reference
    kind = kind_by_name(path, read_head(path), None)
    if kind not in COORDINATE_READERS:
        raise UserError(f"--reference {path} is no file of coordinates")
    findings.files_read.append(path)
    reference = COORDINATE_READERS[kind](path)
    reference.check_count(len(system.mass), "--reference")
    position, box = reference.position, system.box
    if program == "GROMACS":
        check_names(reference, system.names["atom"], findings)
    else:
        position = position[order_of(system.names, system.residue_id, reference, findings)]
    if reference.vectors is not None and reference.vectors.any() and not options.box:
        box = reference.box(None)
        if not reference.has_angles:
            box = system.box.with_lengths(box.edges)
    return Reference(position, box)


def choose_time_step(system: System, options: argparse.Namespace, findings: Findings) -> None:
    if options.dt:
        system.settings["dt"] = options.dt
    if "dt" not in system.settings:
        dt = system.settings["dt"] = default_time_step(system)
        findings.notice(options.inputs[0], f"no time step given; storing {dt} ps (see --dt)")


def summary(system: System) -> str:
    counts = {"atoms": len(system.mass), "types": len(system.type_names)}
    counts.update(
        {style: sum(len(t.atoms) for t in terms) for style, terms in system.topology.batches.items()}
    )
    return ", ".join(f"{count} {name}" for name, count in counts.items())


def convert(options: argparse.Namespace, study: Study, findings: Findings) -> str:
    """Adds the stages to the study, and returns a summary of the first."""
    inputs = Inputs(options.inputs)
    check_options(inputs, options)
    start, where = read_start(inputs), options.inputs[0]
    summaries, uses_reference = [], False
    for system in read(inputs, start, options, findings):
        system.title = options.title or system.title
        if start and start.origin is not None:
            system.origin = start.origin
        choose_time_step(system, options, findings)
        settle_barostat(system, where, findings)
        reference = read_reference(inputs.program, system, options, findings) if options.reference else None
        uses_reference |= settle_restraints(system, options, reference, findings)
        if start and start.wrapped and not options.box:
            system.position, system.image = start.wrapped
        check_system(system, where, findings)
        summaries.append(summary(system))
        if not findings.problems:
            study.add(system, where)
    findings.stop_if_refused()
    if options.reference and not uses_reference:
        raise UserError("--reference needs restraints: give --restrain, or in GROMACS --define POSRES")
    return summaries[0] + (f"; {len(summaries)} stages" if len(summaries) > 1 else "")


def main() -> None:
    options = parse_options()
    output = Output(options.output, "system file", options.overwrite, options.inputs)
    findings, study = Findings(), Study()
    with findings.gathering(), np.errstate(all="ignore"):  # check_system looks for overflow
        contents = convert(options, study, findings)
    findings.stop_if_refused()

    output.inputs = [*options.inputs, *findings.files_read]
    study.write(output)
    for notice in shown(findings.notices):
        print(f"notice: {notice}", file=sys.stderr)
    print(harmless(f"{options.output}: {contents}"))
