"""The look of all pictures. Colour never stands alone: lines also differ in dashes, and bars in hatching."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from slabmd_tools.common import MARK, Output, harmless

if TYPE_CHECKING:
    from slabmd_tools.frames import Frames

# Okabe and Ito's palette, whose colours stay apart under the common kinds of colour blindness.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#999999")
RANK_COLOURS = np.array(COLOURS[:7])  # the eighth is a grey, like the halo
HALO_COLOUR = "#d1d1d1"
DASHES = ("-", "--", "-.", ":")
MARKERS = "osD^v"
# A phase looks the same in every picture. Related ones share a colour, and differ in hatching.
PHASE_LOOKS: dict[str, dict[str, Any]] = {
    "integrate": {"color": COLOURS[2]},
    "migrate": {"color": COLOURS[1], "hatch": "///"},
    "halo_plan": {"color": COLOURS[1], "hatch": "xxx"},
    "lists": {"color": COLOURS[1], "hatch": "..."},
    "pack": {"color": COLOURS[6], "hatch": "|||"},
    "unpack": {"color": COLOURS[6], "hatch": "---"},
    "pairs": {"color": COLOURS[0], "hatch": "/"},
    "halo_pairs": {"color": COLOURS[4], "hatch": "\\\\"},
    "bonded": {"color": COLOURS[5], "hatch": "++"},
    "pme": {"color": COLOURS[3], "hatch": "oo"},
    "measure": {"color": "0.75", "hatch": "x"},
    "output": {"color": "0.75", "hatch": "."},
}
DOTS_PER_INCH = 110

UNITS = {
    "reduced": {"length": "σ", "time": "τ", "energy": "ε", "charge": "q", "temperature": "ε/k"},
    "molecular": {"length": "nm", "time": "ps", "energy": "kJ/mol", "charge": "e", "temperature": "K"},
}


def colour(number: int) -> str:
    return COLOURS[number % len(COLOURS)]


def rank_colour(rank: Any) -> Any:
    return RANK_COLOURS[np.asarray(rank) % len(RANK_COLOURS)]


def moment(run: Frames, frame: int) -> str:
    return f"step {run.steps[frame]}, {run.times[frame]:.10g} {UNITS[run.units]['time']}"


def unit_of(quantity: str, run: Frames) -> str:
    """The unit of a speed, a volume, a pressure, or anything that UNITS names."""
    units = UNITS[run.units]
    volume = units["length"] + ("²" if run.dimensions == 2 else "³")
    derived = {
        "speed": f"{units['length']}/{units['time']}",
        "volume": volume,
        "pressure": "bar" if run.units == "molecular" else f"{units['energy']}/{volume}",
    }
    return (units | derived)[quantity]


def line(number: int) -> dict[str, Any]:
    return {"color": colour(number), "linestyle": DASHES[(number + number // len(COLOURS)) % len(DASHES)]}


def new_figure(rows: int = 1, columns: int = 1, size: tuple[float, float] = (8, 4.5), **options: Any) -> Any:
    """The figure and its axes, as a list. No window system is involved."""
    matplotlib.rcParams["text.usetex"] = False  # whatever the user's settings: titles must not go to TeX
    figure = Figure(figsize=size, dpi=DOTS_PER_INCH, layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False, **options).flat)


def literal(text: str) -> str:
    """One line of the user's text. Matplotlib takes what stands between dollar signs for a formula."""
    return harmless(text).replace("$", r"\$")


def legend_beside(axes: Any, lines: Sequence[Any], labels: Sequence[str], **options: Any) -> None:
    """The labels go in afterwards, as Matplotlib drops one that starts with an underscore."""
    place = {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "borderaxespad": 0}
    legend = axes.legend(lines, ["label"] * len(labels), frameon=False, **place, **options)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(literal(label))


@contextlib.contextmanager
def drawing(output: Output) -> Iterator[Path]:
    """Gives the path to draw to. A letter that the font lacks is drawn as a box."""
    with output.writing() as path, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        yield path
    print(f"wrote {harmless(output.path)}")


def save(figure: Figure, output: Output) -> None:
    with drawing(output) as path:
        figure.savefig(path, metadata={"Creator": MARK})


def plot_scaling(
    curves: dict[str, list[tuple[int, float, float]]], unit: str, title: str, output: Output
) -> None:
    """Each curve is a list of (ranks, million atom-steps per second, efficiency)."""
    figure, (speed, efficiency) = new_figure(1, 2, (11.5, 4.2))
    for number, points in enumerate(curves.values()):
        look = {**line(number), "marker": MARKERS[number % len(MARKERS)]}
        ranks = [point[0] for point in points]
        speed.plot(ranks, [point[1] for point in points], **look)
        speed.plot(ranks, [point[1] / point[2] for point in points], color="0.6", linewidth=0.8, zorder=0)
        efficiency.plot(ranks, [100 * point[2] for point in points], **look)
    efficiency.axhline(100, color="0.6", linewidth=0.8, zorder=0)
    speed.set(yscale="log", ylabel="speed (million atom-steps/s)")
    efficiency.set(ylim=(0, 1.05 * efficiency.get_ylim()[1]), ylabel="parallel efficiency (%)")
    counts = sorted({point[0] for points in curves.values() for point in points})
    for axes in (speed, efficiency):
        axes.set_xscale("log", base=2)
        axes.set(xticks=counts, xticklabels=counts, xlabel=unit)
    legend_beside(efficiency, efficiency.get_lines(), [*curves, "ideal"])
    figure.suptitle(literal(title))
    save(figure, output)
