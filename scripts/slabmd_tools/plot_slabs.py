"""The box from the side: who owns which atoms, and what one rank imports. One row per trajectory."""

from __future__ import annotations

import argparse
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.patches import Patch
from matplotlib.transforms import offset_copy
from PIL import Image

from slabmd_tools.blocks import Blocks, View, check_rank, halo_caption
from slabmd_tools.common import MARK, short_names
from slabmd_tools.frames import Frames, at_most
from slabmd_tools.launch import UserError
from slabmd_tools.style import HALO_COLOUR, UNITS, drawing, literal, moment, new_figure, rank_colour, save

MOST_DOTS = 20_000
MOST_FRAMES = 100
SECONDS_PER_LOOP = 6


def draw_faces(axes: Any, view: View, rank: int) -> None:
    """The outlines of the blocks in the rank's layer, with their numbers if there are several."""
    blocks = view.blocks
    for number in view.layer(rank):
        low, high = blocks.low[number], blocks.high[number]
        axes.plot(*view.outline(low, high), color="black", linewidth=1)
        if len(blocks.low) > 1 and (high - low)[view.across] > 0.025 * len(str(number)):
            tag = {"boxstyle": "round,pad=0.2", "facecolor": "white", "edgecolor": rank_colour(number)}
            axes.text(*view.place((low + high) / 2), number, ha="center", va="center", bbox=tag)


def draw_halo(axes: Any, view: View, rank: int, label: str) -> None:
    axes.contourf(*view.halo(rank), levels=(0.5, 1.5), colors=HALO_COLOUR, zorder=0)
    below = offset_copy(axes.transAxes, axes.figure, y=-16, units="points")  # clear of the tick labels
    place = {"loc": "upper right", "bbox_to_anchor": (1, 0), "bbox_transform": below, "borderaxespad": 0}
    axes.legend([Patch(color=HALO_COLOUR)], [label], frameon=False, fontsize="small", **place)


def frame_the_box(axes: Any, view: View, units: str, margin: float = 0) -> None:
    across, up = view.outline(np.zeros(3), np.ones(3))
    axes.set_xlim(across.min() - margin, across.max() + margin)
    axes.set_ylim(up.min() - margin, up.max() + margin)
    axes.set_aspect("equal")
    labels = view.axis_labels(UNITS[units]["length"])
    axes.set_xlabel(labels[0], loc="left")
    axes.set_ylabel(labels[1])


def draw_box(axes: Any, run: Frames, frame: int, rank: int | None) -> None:
    """If all three axes are cut, only the layer of blocks that holds the rank is drawn."""
    blocks = Blocks(run, frame)
    points = blocks.fractions(run.read("position", frame, stride=-(-run.atoms // MOST_DOTS)))
    view = View(blocks)
    rank = blocks.middle_rank if rank is None else rank
    points = points[np.isin(blocks.owners(points), view.layer(rank))]
    colours, halo = rank_colour(blocks.owners(points)), blocks.imports(rank, points)
    size = float(np.clip(30_000 / max(len(points), 1), 2, 8))
    axes.scatter(*view.place(points[~halo]), size, colours[~halo], linewidths=0)
    axes.scatter(*view.place(points[halo]), 1.3 * size, colours[halo], edgecolors="black", linewidths=0.5)

    draw_faces(axes, view, rank)
    if len(blocks.low) > 1:
        draw_halo(axes, view, rank, halo_caption(run, frame, view, rank))
    frame_the_box(axes, view, run.units)


def draw_counts(axes: Any, run: Frames, frame: int, most: int) -> None:
    owned, imported = run.domains("atoms", frame), run.domains("halo_atoms", frame)
    ranks = range(len(owned))
    axes.bar(ranks, owned, color=rank_colour(ranks), edgecolor="black", linewidth=0.5)
    axes.bar(
        ranks, imported, bottom=owned, color=HALO_COLOUR, edgecolor="black", linewidth=0.5, label="imported"
    )
    axes.set(xlabel="rank", ylabel="atoms", xticks=at_most(8, list(ranks)), ylim=(0, 1.25 * most))
    axes.legend(loc="upper right", frameon=False, fontsize="small", borderaxespad=0.1)
    axes.set_title(f"fullest: {owned.max() / owned.mean():.2f} × mean", fontsize="medium")


class Sheet:
    """The figure, which can be redrawn for any frame."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.runs = [Frames(path, wanted=options.frames) for path in options.files]
        self.labels = short_names(options.files)
        self.rank: int | None = options.rank
        self.frames = self.runs[0].chosen
        self.most = 0
        self.with_bars = []  # the bars compare ranks, so a run on one rank has none
        for run in self.runs:
            if not np.array_equal(run.steps[run.chosen], self.runs[0].steps[self.frames]):
                raise UserError(f"{run.path} and {self.runs[0].path} have frames at different steps")
            check_rank(run, self.rank)
            held = (
                run.file["domains/atoms"][: len(run.steps)] + run.file["domains/halo_atoms"][: len(run.steps)]
            )
            self.with_bars.append(run.take("domains/ranks")[run.chosen].max() > 1)
            self.most = max(self.most, held[run.chosen].max() if self.with_bars[-1] else 1)
        view = View(Blocks(self.runs[0], self.frames[-1]))
        across, up = np.abs(view.vectors).sum(axis=0)
        height = float(np.clip(6.3 * up / across, 1.6, 4.5))  # inches
        width = float(np.clip(height * across / up, 4.5, 6.3))
        widths = (width, 1.8) if any(self.with_bars) else (width,)
        size = (sum(widths) + 0.7 * len(widths), (height + 1.1) * len(self.runs))
        self.figure, axes = new_figure(len(self.runs), len(widths), size, width_ratios=widths)
        self.rows = [axes[start : start + len(widths)] for start in range(0, len(axes), len(widths))]

    def draw(self, index: int) -> None:
        for row, run in enumerate(self.runs):
            frame = run.chosen[index]
            box, *beside = self.rows[row]
            box.clear()
            draw_box(box, run, frame, self.rank)
            for counts in beside:
                counts.clear()
                counts.set_visible(self.with_bars[row])
                draw_counts(counts, run, frame, self.most)
            title = literal(f"{self.labels[row]}: atoms by owning rank at {moment(run, frame)}")
            box.set_title(title, loc="left", fontsize="medium")


def slabs(options: argparse.Namespace) -> None:
    sheet = Sheet(options)
    sheet.draw(-1)
    save(sheet.figure, options.output)


def animation(options: argparse.Namespace) -> None:
    sheet = Sheet(options)
    canvas: Any = FigureCanvasAgg(sheet.figure)
    images = []
    with drawing(options.output) as path:
        for index in at_most(MOST_FRAMES, list(range(len(sheet.frames)))):
            sheet.draw(index)
            canvas.draw()
            images.append(Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB"))
            sheet.figure.set_layout_engine("none")  # or the axes would jitter
        milliseconds = min(500, 1000 * SECONDS_PER_LOOP // len(images))
        images[0].save(
            path, save_all=True, append_images=images[1:], duration=milliseconds, loop=0, comment=MARK
        )
