"""The look of all pictures. Colour never stands alone: lines also differ in dashes, and bars in hatching."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

# Okabe and Ito's palette, whose colours stay apart under the common kinds of colour blindness.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#999999")
DASHES = ("-", "--", "-.", ":")
MARKERS = "osD^v"
HATCHES = ("", "///", "...", "xxx", "\\\\\\")
DOTS_PER_INCH = 110

UNITS = {
    "reduced": {"length": "σ", "time": "τ", "energy": "ε", "charge": "q"},
    "molecular": {"length": "nm", "time": "ps", "energy": "kJ/mol", "charge": "e"},
}


def colour(number: int) -> str:
    return COLOURS[number % len(COLOURS)]


def line(number: int) -> dict[str, Any]:
    return {"color": colour(number), "linestyle": DASHES[(number + number // len(COLOURS)) % len(DASHES)]}


def new_figure(rows: int = 1, columns: int = 1, size: tuple[float, float] = (8, 4.5), **options: Any) -> Any:
    """The figure and its axes, as a list. No window system is involved."""
    figure = Figure(figsize=size, dpi=DOTS_PER_INCH, layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False, **options).flat)


def literal(text: str) -> str:
    """Matplotlib takes what stands between dollar signs for a formula."""
    return text.replace("$", r"\$")


def legend_beside(axes: Any, **options: Any) -> None:
    axes.legend(loc="upper left", bbox_to_anchor=(1.01, 1), borderaxespad=0, frameon=False, **options)


def save(figure: Figure, path: Path) -> None:
    figure.savefig(path)
    print(f"wrote {path}")


def plot_scaling(
    curves: dict[str, list[tuple[int, float, float]]], unit: str, title: str, path: Path
) -> None:
    """Each curve is a list of (ranks, million atom-steps per second, efficiency)."""
    figure, (speed, efficiency) = new_figure(1, 2, (11.5, 4.2))
    for number, (name, points) in enumerate(curves.items()):
        look = {**line(number), "marker": MARKERS[number % len(MARKERS)], "label": name}
        ranks = [point[0] for point in points]
        speed.plot(ranks, [point[1] for point in points], **look)
        speed.plot(ranks, [point[1] / point[2] for point in points], color="0.6", linewidth=0.8, zorder=0)
        efficiency.plot(ranks, [100 * point[2] for point in points], **look)
    efficiency.axhline(100, color="0.6", linewidth=0.8, zorder=0, label="ideal")
    speed.set(yscale="log", ylabel="speed (million atom-steps/s)")
    efficiency.set(ylim=(0, 1.05 * efficiency.get_ylim()[1]), ylabel="parallel efficiency (%)")
    counts = sorted({point[0] for points in curves.values() for point in points})
    for axes in (speed, efficiency):
        axes.set_xscale("log", base=2)
        axes.set(xticks=counts, xticklabels=counts, xlabel=unit)
    legend_beside(efficiency)
    figure.suptitle(title)
    save(figure, path)
