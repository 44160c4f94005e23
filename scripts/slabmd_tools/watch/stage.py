"""The page's picture of the atoms, and the key to its colours."""

from __future__ import annotations

import html
from typing import Any

import contourpy
import matplotlib
import numpy as np
from bokeh.models import ColumnDataSource, DataRange1d
from bokeh.plotting import figure
from matplotlib.colors import to_hex

from slabmd_tools.frames import Array
from slabmd_tools.scene import Key, Scene
from slabmd_tools.style import HALO_COLOUR, rank_colour

RIM_PIXELS, RING_PIXELS = 0.4, 2


def update(source: ColumnDataSource, **columns: Any) -> None:
    """For columns that are plain lists. They are sent to the browser only if they have changed."""
    if dict(source.data) != columns:
        source.data = columns


def packed(colours: Array) -> Array:
    """Bokeh takes a colour as one number, whose four bytes are red, green, blue and opacity."""
    return np.asarray((255 * colours).round().astype(np.uint8).view(">u4")[:, 0], np.uint32)


def key_html(key: Key, caption: str) -> str:
    def swatch(background: str, width: int) -> str:
        return (
            f'<span style="display: inline-block; width: {width}em; background: {background}">&nbsp;</span>'
        )

    parts = [f"{swatch(colour, 1)} {html.escape(name)}" for name, colour in key.names]
    if key.scale:
        stops = ", ".join(
            to_hex(tuple(rgba)) for rgba in matplotlib.colormaps[key.scale](np.linspace(0, 1, 9))
        )
        parts.append(f"{key.title}: 0 {swatch(f'linear-gradient(to right, {stops})', 10)} {key.top:g}")
    return " &emsp; ".join([*parts, caption.replace("\n", "; ")])


class Stage:
    def __init__(self) -> None:
        self.atoms = ColumnDataSource(
            {name: [] for name in ("x", "y", "radius", "colour", "rim")}, name="atoms"
        )
        self.blocks = ColumnDataSource({"xs": [], "ys": []}, name="blocks")
        self.tags = ColumnDataSource({name: [] for name in ("x", "y", "text", "colour")})
        self.halo = ColumnDataSource({"xs": [], "ys": []})
        self.corners = ColumnDataSource({"x": [], "y": []})
        self.axes: list[int] = []

        # The plain canvas is several times faster than WebGL where there is no graphics card.
        plot: Any = figure(
            match_aspect=True,
            sizing_mode="stretch_both",
            tools="pan,wheel_zoom,reset,save",
            active_scroll="wheel_zoom",
            toolbar_location="right",
            outline_line_color=None,
        )
        self.plot = plot
        plot.toolbar.logo = None
        plot.grid.visible = False
        plot.multi_polygons("xs", "ys", source=self.halo, color=HALO_COLOUR, level="underlay")
        plot.circle(
            "x", "y", "radius", source=self.atoms, fill_color="colour", line_color="black", line_width="rim"
        )
        plot.multi_line("xs", "ys", source=self.blocks, line_color="black", line_width=2)
        plot.text(
            "x",
            "y",
            "text",
            source=self.tags,
            anchor="center",
            padding=5,
            text_color="black",
            text_font_size="18px",
            background_fill_color="white",
            border_line_color="colour",
            border_line_width=3,
        )
        extent = plot.scatter("x", "y", source=self.corners, alpha=0)
        plot.x_range = DataRange1d(renderers=[extent], range_padding=0.01)
        plot.y_range = DataRange1d(renderers=[extent], range_padding=0.01)

    def draw(self, scene: Scene, length: str) -> None:
        numbers = {"x": scene.across, "y": scene.up, "radius": scene.radii}
        numbers["rim"] = np.where(scene.ringed, RING_PIXELS, RIM_PIXELS)
        columns = {name: values.astype(np.float32) for name, values in numbers.items()}
        self.atoms.data = {**columns, "colour": packed(scene.colours)}
        self.draw_cut(scene)
        self.fit(scene)
        self.plot.xaxis.axis_label, self.plot.yaxis.axis_label = scene.view.axis_labels(length)

    def draw_cut(self, scene: Scene) -> None:
        view, ranks = scene.view, scene.view.layer(scene.rank) if scene.has_cut else np.zeros(0, int)
        low, high = view.blocks.low[ranks], view.blocks.high[ranks]
        outlines = [*map(view.outline, low, high)] or [view.outline(np.zeros(3), np.ones(3))]
        update(self.blocks, xs=[x.tolist() for x, _ in outlines], ys=[y.tolist() for _, y in outlines])
        x, y = view.place((low + high) / 2).tolist()
        update(self.tags, x=x, y=y, text=[*map(str, ranks)], colour=rank_colour(ranks).tolist())

        # The halo may wrap around the box into several pieces. Each has a rim, and perhaps a hole.
        pieces = []
        if scene.has_cut:
            contours = contourpy.contour_generator(*view.halo(scene.rank), fill_type="OuterOffset")
            filled: Any = contours.filled(0.5, 1.5)
            pieces = [np.split(points, starts[1:-1]) for points, starts in zip(*filled, strict=True)]
        xs, ys = ([[[ring[:, axis].tolist() for ring in piece]] for piece in pieces] for axis in (0, 1))
        update(self.halo, xs=xs, ys=ys)

    def fit(self, scene: Scene) -> None:
        """The picture makes room for a box that grows, but keeps its scale when the box shrinks."""
        outline = scene.view.outline(np.zeros(3), np.ones(3))
        margin = scene.radii.max(initial=0)
        outline = np.column_stack([outline - margin, outline + margin])
        if scene.view.axes == self.axes:
            outline = np.column_stack([outline, [self.corners.data["x"], self.corners.data["y"]]])
        self.axes = scene.view.axes
        x, y = np.column_stack([outline.min(axis=1), outline.max(axis=1)]).tolist()
        update(self.corners, x=x, y=y)
