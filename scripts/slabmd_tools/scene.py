"""What a picture of the atoms shows, whether Matplotlib draws it or the live page does."""

from __future__ import annotations

import argparse
from dataclasses import dataclass, field
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.colors import to_rgba_array
from matplotlib.ticker import MaxNLocator

from slabmd_tools.blocks import Blocks, View, halo_caption
from slabmd_tools.frames import Array, Frames
from slabmd_tools.order import MOST_ORDER, ORDER_NAMES, local_order
from slabmd_tools.style import COLOURS, RANK_COLOURS, colour, unit_of

COLOURINGS = ("rank", "speed", "type", "order")
MOST_ATOMS = 50_000  # in three dimensions, where they hide those behind them
DIMMEST = 0.45  # the brightness of the farthest atom


def add_scene_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--colour",
        choices=COLOURINGS,
        help="default: rank if there are several, else type if there are several, else order",
    )
    parser.add_argument(
        "--system", type=Path, metavar="FILE", help="a trajectory's system file, which tells the atoms' sizes"
    )


def usual_colouring(run: Frames, frame: int) -> str:
    if run.take("domains/ranks", frame) > 1:
        return "rank"
    return "type" if len(run.type_names) > 1 else "order"


@dataclass
class Key:
    """What the colours mean: each has a name, or they form a scale from 0 to `top`."""

    title: str
    names: list[tuple[str, str]] = field(default_factory=list)  # each with its colour
    scale: str = ""  # one of Matplotlib's colour maps
    top: float = 0


def paint(run: Frames, frame: int, colouring: str, owners: Array, fastest: float) -> tuple[Array, Key]:
    """Each atom's red, green, blue and opacity, from 0 to 1. A scale of speeds reaches `fastest` at least."""
    if colouring == "rank":
        return to_rgba_array(RANK_COLOURS)[owners % len(RANK_COLOURS)], Key("rank")
    if colouring == "type":
        species = run.take("system/species")
        counts = np.bincount(species)
        # The commonest types get a colour each, and all the others share the last one, which is grey.
        commonest = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        own = sorted(commonest[: len(COLOURS) - 1])
        places = np.full(len(counts), len(COLOURS) - 1)
        places[own] = range(len(own))
        names = [(run.type_names[kind], colour(place)) for place, kind in enumerate(own)]
        names += [("others", COLOURS[-1])] * (len(own) < len(commonest))
        return to_rgba_array(COLOURS)[places[species]], Key("type", names)
    if colouring == "speed":
        values = np.linalg.norm(run.read("velocity", frame), axis=1)
        top = MaxNLocator(4).tick_values(0, float(np.quantile(values, 0.99)) or 1)[-1]
        key = Key(f"speed ({unit_of('speed', run)})", scale="plasma", top=max(top, fastest))
    else:
        values = local_order(run, frame)
        title = f"local order {ORDER_NAMES[run.dimensions]}"
        key = Key(title, scale="viridis", top=MOST_ORDER[run.dimensions])
    return np.asarray(matplotlib.colormaps[key.scale](values / key.top)), key


class Scene:
    """The atoms of one frame as disks, listed from the back to the front.

    The halo of `rank` is marked, or else that of the middle rank. If all three axes are cut, only that rank's
    layer of blocks is shown. Without `with_cut`, all atoms are shown and none is marked.
    """

    def __init__(
        self,
        run: Frames,
        frame: int,
        radii: Array,
        colouring: str,
        rank: int | None = None,
        with_cut: bool = True,
        fastest: float = 0,
    ) -> None:
        blocks = Blocks(run, frame)
        points = blocks.fractions(run.read("position", frame))
        owners = blocks.owners(points)
        self.view = view = View(blocks)
        self.rank = blocks.middle_rank if rank is None else rank
        self.has_cut = with_cut and len(blocks.low) > 1
        self.caption = halo_caption(run, frame, view, self.rank) if self.has_cut else ""

        shown = np.flatnonzero((radii > 0) & (np.isin(owners, view.layer(self.rank)) | (not with_cut)))
        colours, self.key = paint(run, frame, colouring, owners, fastest)
        if not blocks.is_flat and len(shown) > 1:
            # The eye is on the side from which the axes look right-handed, so that nothing is mirrored.
            nearness = points[:, view.depth] * (1 if (view.up - view.across) % 3 == 1 else -1)
            shown = shown[np.argsort(nearness[shown])][-MOST_ATOMS:]
            colours[:, :3] *= np.interp(nearness, nearness[shown[[0, -1]]], (DIMMEST, 1))[:, None]
        self.across, self.up = view.place(points[shown])
        self.radii, self.colours = radii[shown], colours[shown]
        self.ringed = blocks.imports(self.rank, points[shown]) & self.has_cut
