"""The command line of slabmd-plot: one command for each kind of picture."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from pathlib import Path

from slabmd_tools import (
    plot_atoms,
    plot_diffusion,
    plot_log,
    plot_order,
    plot_reports,
    plot_slabs,
    plot_speeds,
    plot_structure,
)
from slabmd_tools.common import PICTURES, Output, Parser, add_overwrite_option, check_ending, positive
from slabmd_tools.frames import add_frames_option
from slabmd_tools.scene import add_scene_options

# name: (what draws it, its input, how many of them, what it shows)
KINDS: dict[str, tuple[Callable[[argparse.Namespace], None], str, int | str, str]] = {
    "atoms": (plot_atoms.atoms, "TRAJECTORY", 1, "the atoms at their true size, as slabmd-watch shows them"),
    "slabs": (plot_slabs.slabs, "TRAJECTORY", "+", "the box from the side: owners, faces and one halo"),
    "animation": (plot_slabs.animation, "TRAJECTORY", "+", "the same, frame by frame, as a GIF"),
    "energy": (plot_reports.energy, "FILE", "+", "energy against time, from reports or trajectories"),
    "log": (plot_log.log, "LOG", "+", "columns of a run's --log, with their means and the errors of those"),
    "phases": (plot_reports.phases, "REPORT", "+", "time per phase and rank"),
    "rdf": (plot_structure.rdf, "TRAJECTORY", 1, "radial distribution functions"),
    "order": (plot_order.order, "TRAJECTORY", "+", "volume and local order against temperature"),
    "speeds": (plot_speeds.speeds, "TRAJECTORY", 1, "the distribution of speeds, beside Maxwell's"),
    "msd": (plot_diffusion.msd, "TRAJECTORY", 1, "mean squared displacement, with the diffusion coefficient"),
    "fields": (plot_structure.fields, "FIELDS", 1, "profiles of density, charge, potential and field"),
}
EXAMPLES = """examples:
  slabmd-plot atoms run.h5md --colour order
  slabmd-plot log run.csv --columns temperature,volume
  slabmd-plot slabs run.h5md --rank 2
  slabmd-plot animation fixed.h5md balanced.h5md -o droplet.gif
  slabmd-plot energy short-step.json long-step.json -o energy.pdf
  slabmd-plot rdf brine.h5md --pair O O --pair Na O --frames 10:
  slabmd-plot msd liquid.h5md -o msd.csv

Each command has its own --help."""


def default_output(kind: str) -> Path:
    return Path(kind + (".gif" if kind == "animation" else ".png"))


def endings(kind: str) -> tuple[str, ...]:
    return {"animation": (".gif",), "slabs": PICTURES, "atoms": PICTURES}.get(kind, (*PICTURES, ".csv"))


def main() -> None:
    parser = Parser(description="Draws pictures from a run's files.", epilog=EXAMPLES)
    commands = parser.add_subparsers(dest="kind", required=True)
    kinds = {}
    for name, (_, source, count, shows) in KINDS.items():
        kinds[name] = commands.add_parser(name, help=shows, description=f"Draws {shows}.")
        kinds[name].add_argument("files", type=Path, nargs=count, metavar=source)
        kinds[name].add_argument(
            "-o", "--output", type=Path, help=f"{', '.join(endings(name))} (default: {default_output(name)})"
        )
        add_overwrite_option(kinds[name])
    for name in ("atoms", "slabs"):
        add_frames_option(kinds[name], "-1", "the last")
    for name in ("animation", "rdf", "order", "speeds", "msd", "fields"):
        add_frames_option(kinds[name], ":", "all")
    for name in ("atoms", "slabs", "animation"):
        kinds[name].add_argument("--rank", type=int, help="whose halo is marked (default: the middle one)")
    add_scene_options(kinds["atoms"])
    kinds["log"].add_argument(
        "--columns",
        metavar="A,B",
        help="default: temperature, pressure, potential, and volume if it changes",
    )
    kinds["log"].add_argument(
        "--from-step",
        type=int,
        metavar="STEP",
        help="average from this step on (default: from where each column has settled)",
    )
    kinds["log"].add_argument(
        "--against", metavar="COLUMN", help="draw the columns against this one, and give no means"
    )
    kinds["speeds"].add_argument("--type", help="the atoms' type (default: the commonest)")
    kinds["rdf"].add_argument(
        "--pair",
        nargs=2,
        action="append",
        metavar="TYPE",
        help="repeatable (default: the two commonest types)",
    )
    kinds["rdf"].add_argument("--range", type=positive, metavar="LENGTH", help="default: 4 sigma or 1 nm")
    kinds["msd"].add_argument("--type", action="append", help="only atoms of this type; repeatable")
    kinds["msd"].add_argument(
        "--molecules", action="store_true", help="follow their molecules' centres of mass"
    )
    kinds["fields"].add_argument("--axis", choices=("x", "y", "z"), default="z", help="default: z")

    options = parser.parse_args()
    path = options.output or default_output(options.kind)
    check_ending(path, endings(options.kind))
    content = "table" if path.suffix == ".csv" else "picture"
    options.output = Output(path, content, options.overwrite, options.files, named=bool(options.output))
    KINDS[options.kind][0](options)
