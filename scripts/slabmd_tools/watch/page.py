"""One open page: the atoms on the left, and the controls and the curves on the right."""

from __future__ import annotations

import time
from typing import Any

from bokeh.document import Document
from bokeh.layouts import column, row
from bokeh.model import Model
from bokeh.models import BasicTickFormatter, ColumnDataSource, CustomJS, DataRange1d
from bokeh.models.widgets.markups import Div
from bokeh.plotting import figure

from slabmd_tools.common import harmless
from slabmd_tools.frames import Frames
from slabmd_tools.launch import UserError
from slabmd_tools.scene import Scene
from slabmd_tools.style import colour, moment, unit_of
from slabmd_tools.watch.controls import controls_of, menu, when_changed
from slabmd_tools.watch.film import Film
from slabmd_tools.watch.following import Following
from slabmd_tools.watch.stage import Stage, key_html

POLL_MILLISECONDS = 10
NUMBERS_SECONDS = 0.25  # curves and text cost the browser more than the atoms do, and are redrawn less often
FRAMES_UNDER_WAY = 2
SIDE_PIXELS = 470
MIDDLE, NO_CUT = "middle", "no cut"


def plain_text(name: str, **styles: str) -> Div:
    """Whatever is put here is shown as it is, and never read as HTML or as a formula."""
    look: Any = {name.replace("_", "-"): value for name, value in styles.items()}
    return Div(render_as_text=True, disable_math=True, css_classes=[name], styles=look)


class Receipts:
    """Counts the frames that the browser has yet to draw. A slow browser is sent fewer, and so never lags."""

    def __init__(self, document: Document, sent: Model, drawn: Model) -> None:
        """The counts travel in the tags of these two parts of the page."""
        self.sent, self.drawn = sent, drawn
        sent.tags, drawn.tags = [0], [0]
        code = "const count = sent.tags; requestAnimationFrame(() => { drawn.tags = count })"
        answer = CustomJS(args={"sent": sent, "drawn": drawn}, code=code)
        sent.js_on_change("tags", answer)
        document.js_on_event("document_ready", answer)  # for the frames that were sent while the page loaded

    def ask(self) -> None:
        self.sent.tags = [self.sent.tags[0] + 1]

    def are_late(self) -> bool:
        return bool(self.sent.tags[0] - self.drawn.tags[0] >= FRAMES_UNDER_WAY)


def curve_plots(source: ColumnDataSource, run: Frames) -> list[Any]:
    panels = {
        f"Temperature ({unit_of('temperature', run)})": ["temperature"],
        f"Pressure ({unit_of('pressure', run)})": ["pressure"],
        f"Energy per atom ({unit_of('energy', run)}): total, and potential (dashed)": ["total", "potential"],
        f"Volume per atom ({unit_of('volume', run)})": ["volume"],
    }
    plots, times = [], DataRange1d(range_padding=0)
    for title, names in panels.items():
        plot: Any = figure(title=title, x_range=times, tools="", toolbar_location=None)
        plot.update(sizing_mode="stretch_both", min_border_left=60, min_border_top=0, min_height=75)
        for number, name in enumerate(names):
            dashes = "dashed" if number else "solid"
            plot.line("time", name, source=source, color=colour(number), line_width=2, line_dash=dashes)
        plot.yaxis.formatter = BasicTickFormatter(use_scientific=False)
        plot.yaxis.ticker.desired_num_ticks = 3
        plot.xaxis.visible = False
        plots.append(plot)
    plots[-1].xaxis.update(visible=True, axis_label=f"time ({unit_of('time', run)})")
    plots[-1].min_height += 45
    plots[-1].y_range.default_span = 0.2 * source.data["volume"][0]  # while the volume is constant
    return plots


class Page:
    def __init__(self, document: Document, film: Film, colouring: str | None) -> None:
        self.document, self.film = document, film
        self.stage, self.controls = Stage(), controls_of(film)
        self.curves = ColumnDataSource(dict(film.history()), name="curves")
        self.status = plain_text("status", font_size="15px", font_variant_numeric="tabular-nums")
        self.message = plain_text("message", font_size="15px", color="#b00020")
        self.key = Div(disable_math=True, css_classes=["key"], min_height=24, sizing_mode="stretch_width")
        heading = plain_text("heading", font_size="20px", font_weight="bold")
        heading.text = document.title = harmless(film.title)

        self.colouring = menu("colour", "Colour by", film.colourings)
        self.colouring.value = colouring or film.usual_colouring
        self.halo = menu("halo", "Halo of rank", [MIDDLE])
        self.halo.value = MIDDLE
        self.drawn: int | None = None  # the film's count of changes, when it was last drawn
        self.numbers_drawn, self.fastest = 0.0, 0.0
        for choice in (self.colouring, self.halo):
            when_changed(choice, "value", self.look_again)

        rows = [*self.controls.rows, [self.colouring, self.halo]]
        side = [row(*widgets, sizing_mode="stretch_width") for widgets in rows]
        side += curve_plots(self.curves, film.run)
        left = [heading, self.status, self.message, self.stage.plot, self.key]
        halves = (
            column(*left, sizing_mode="stretch_both"),
            column(*side, width=SIDE_PIXELS, sizing_mode="stretch_height"),
        )
        document.add_root(row(*halves, sizing_mode="stretch_both", styles={"padding": "8px"}))
        self.receipts = Receipts(document, self.stage.atoms, self.curves)
        self.refresh()
        document.add_periodic_callback(self.refresh, POLL_MILLISECONDS)

    def look_again(self, _: str) -> None:
        self.drawn, self.fastest = None, 0

    def refresh(self) -> None:
        film = self.film
        if self.drawn == film.changes or self.receipts.are_late():
            return
        self.drawn = film.changes
        message = film.message
        try:
            if film.run.file:  # else it could not be opened again, and the film will say why
                self.draw()
        except UserError as error:
            message = str(error)
        self.message.update(text=harmless(message), visible=bool(message))
        self.controls.refresh()
        self.receipts.ask()

    def draw(self) -> None:
        film, run, frame = self.film, self.film.run, self.film.frame
        ranks = int(run.take("domains/ranks", frame))
        choices: Any = [MIDDLE, *map(str, range(ranks)), NO_CUT]
        halo = self.halo.value if self.halo.value in choices else MIDDLE
        self.halo.update(options=choices, value=halo, disabled=ranks == 1)
        rank = int(halo) if halo.isdigit() else None
        scene = Scene(run, frame, film.radii, self.colouring.value, rank, halo != NO_CUT, self.fastest)
        if self.colouring.value == "speed":  # the scale only grows, so that cooling shows
            self.fastest = scene.key.top
        self.stage.draw(scene, unit_of("length", run))

        is_newest = isinstance(film, Following) and frame == len(run.steps) - 1
        if film.paused or is_newest or time.monotonic() > self.numbers_drawn + NUMBERS_SECONDS:
            self.numbers_drawn = time.monotonic()
            grid = "x".join(map(str, scene.view.blocks.grid))
            where = "1 rank" if ranks == 1 else f"{ranks} ranks as {grid}"
            checksum = f"checksum {int(run.take('checksum', frame)):016x}"
            self.status.text = f"{run.atoms:,} atoms on {where} · {checksum} · {moment(run, frame)}"
            self.key.text = key_html(scene.key, scene.caption)
            self.curves.data = dict(film.history())
