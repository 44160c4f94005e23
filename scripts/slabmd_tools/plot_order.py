"""Melting and freezing: the volume and the mean local order of each frame, against its temperature."""

from __future__ import annotations

import argparse

import numpy as np

from slabmd_tools.common import short_names
from slabmd_tools.curves import wants_table
from slabmd_tools.frames import Array, Frames
from slabmd_tools.launch import UserError
from slabmd_tools.observables import state_series
from slabmd_tools.order import ORDER_NAMES, local_order
from slabmd_tools.plot_reports import save_runs
from slabmd_tools.style import MARKERS, colour, legend_beside, new_figure, save, unit_of


def order_series(run: Frames) -> dict[str, Array]:
    state = {name: values[run.chosen] for name, values in state_series(run).items()}
    return {
        "time": state["time"],
        "temperature": state["temperature"],
        "volume_per_atom": state["volume"],
        "order": np.array([local_order(run, frame).mean() for frame in run.chosen]),
    }


def order(options: argparse.Namespace) -> None:
    runs = [Frames(path, wanted=options.frames) for path in options.files]
    if len({(run.units, run.dimensions) for run in runs}) > 1:
        raise UserError("the files differ in their units or their number of dimensions")
    tables, names = [order_series(run) for run in runs], short_names(options.files)
    if wants_table(options.output):
        save_runs(tables, names, options.output)
        return

    figure, (above, below) = new_figure(2, 1, (8, 6), sharex=True)
    for number, table in enumerate(tables):
        look = {"color": colour(number), "marker": MARKERS[number % len(MARKERS)], "markersize": 3.5}
        above.plot(table["temperature"], table["volume_per_atom"], linestyle="", **look)
        below.plot(table["temperature"], table["order"], linestyle="", **look)
    first = runs[0]
    above.set(title="Volume and order of each frame", ylabel=f"volume per atom ({unit_of('volume', first)})")
    below.set_xlabel(f"temperature ({unit_of('temperature', first)})")
    below.set(ylabel=f"mean local order {ORDER_NAMES[first.dimensions]}", ylim=(0, None))
    legend_beside(above, above.get_lines(), names)
    figure.align_ylabels()
    save(figure, options.output)
