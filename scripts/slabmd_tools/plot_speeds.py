"""The distribution of the atoms' speeds, beside Maxwell's for the same kinetic energy."""

from __future__ import annotations

import argparse

import numpy as np

from slabmd_tools.curves import save_table, wants_table
from slabmd_tools.frames import Array, Frames
from slabmd_tools.launch import UserError
from slabmd_tools.plot_structure import span
from slabmd_tools.style import colour, legend_beside, literal, new_figure, save, unit_of

BINS = 40
REACH = 5  # the last bin ends at this many times the spread of one component, or at the fastest atom


def read_speeds(run: Frames, name: str | None) -> tuple[str, Array]:
    """Those of one type in all chosen frames. The distribution depends on the mass, so types do not mix."""
    names, masses = run.types(), run.take("system/mass")
    present, counts = np.unique(names[masses > 0], return_counts=True)
    if not len(present):
        raise UserError(f"{run.path} holds only virtual sites, which have no speed of their own")
    name = name or str(present[counts.argmax()])
    if name not in present:
        raise UserError(f"{run.path} has no moving atom of type {name}; it has {', '.join(present)}")
    rows = (names == name) & (masses > 0)
    speeds = [np.linalg.norm(run.read("velocity", frame)[rows], axis=1) for frame in run.chosen]
    return name, np.concatenate(speeds, dtype=float)


def speeds(options: argparse.Namespace) -> None:
    from scipy.stats import chi

    run = Frames(options.files[0], wanted=options.frames)
    name, values = read_speeds(run, options.type)
    if not values.any():
        raise UserError(f"the atoms of {run.path} are at rest in the chosen frames")
    # Each component of the velocity is normal, with the variance kT/m. The length of a vector of such
    # components has what statisticians call the chi distribution, and physicists call Maxwell's.
    spread = np.sqrt(np.mean(values**2) / run.dimensions)
    maxwell = chi(run.dimensions, scale=spread)
    measured, edges = np.histogram(values, BINS, (0, max(REACH * spread, values.max())), density=True)
    if wants_table(options.output):
        expected = np.diff(maxwell.cdf(edges)) / np.diff(edges)
        middles = (edges[1:] + edges[:-1]) / 2
        save_table({"speed": middles, "measured": measured, "maxwell": expected}, options.output)
        return

    figure, (axes,) = new_figure()
    bars = axes.stairs(measured, edges, fill=True, color=colour(4))
    smooth = np.linspace(0, edges[-1], 200)
    (curve,) = axes.plot(smooth, maxwell.pdf(smooth), color="black")
    axes.set(xlabel=f"speed ({unit_of('speed', run)})", ylabel="probability density", xlim=(0, edges[-1]))
    axes.set_title(f"{literal(run.title)}\nspeeds{span(run)}")
    legend_beside(axes, [bars, curve], [name, "Maxwell"])
    save(figure, options.output)
