"""The page's controls. Each tells the film what the user did, and shows what the film is set to."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from bokeh.models.widgets.buttons import Button
from bokeh.models.widgets.inputs import Select
from bokeh.models.widgets.sliders import Slider

from slabmd_tools.style import unit_of
from slabmd_tools.watch.film import Film
from slabmd_tools.watch.following import Following
from slabmd_tools.watch.simulation import Simulation

# A slider's usual end and its step. It reaches further if the system's own value asks for that.
TEMPERATURES = {"reduced": (4, 0.05), "molecular": (1000, 10)}
PRESSURES = {"reduced": (20, 0.1), "molecular": (10_000, 50)}
MOST_RANKS = 8
STRIDES = (1, 2, 5, 10, 20, 50, 100, 200, 500)


def when_changed(widget: Any, attribute: str, action: Callable[[Any], None]) -> None:
    widget.on_change(attribute, lambda attr, old, new: action(new))


def menu(name: str, title: str, choices: Sequence[object]) -> Select:
    options: Any = [str(choice) for choice in choices]
    return Select(title=title, options=options, name=name, css_classes=[name], sizing_mode="stretch_width")


def slider(name: str, title: str, start: float, end: float, step: float) -> Slider:
    """Its value is only a place holder, until the controls are first refreshed."""
    look: dict[str, Any] = {"format": "0[.][000000]", "css_classes": [name], "sizing_mode": "stretch_width"}
    return Slider(title=title, start=start, end=end, step=step, value=start, tooltips=False, **look)


class Controls:
    """`rows` holds the widgets as they are laid out."""

    def __init__(self, film: Film) -> None:
        self.film = film
        self.pause = Button(label="Pause", button_type="primary", width=90, align="end")
        self.pause.on_click(lambda: film.pause(not film.paused))
        self.rows: list[list[Any]] = []

    def refresh(self) -> None:
        self.pause.label = "Play" if self.film.paused else "Pause"


class FollowingControls(Controls):
    film: Following

    def __init__(self, film: Following) -> None:
        super().__init__(film)
        self.frame = slider("frame", "Frame", 0, max(1, len(film.run.steps) - 1), 1)
        self.shown = 0
        when_changed(self.frame, "value", self.choose)
        self.rows = [[self.pause, self.frame]]

    def choose(self, frame: float) -> None:
        if round(frame) != self.shown:  # else the slider was moved by refresh(), and not by the user
            self.shown = round(frame)
            self.film.show(self.shown)

    def refresh(self) -> None:
        super().refresh()
        self.shown = self.film.frame
        # During a pause the scale is kept, or a growing file would pull the handle from the user's hand.
        if not self.film.paused or self.shown > self.frame.end:
            self.frame.end = max(1, len(self.film.run.steps) - 1)
        self.frame.value = self.shown


class SimulationControls(Controls):
    film: Simulation

    def __init__(self, film: Simulation) -> None:
        super().__init__(film)
        initial, run = film.initial, film.run

        def scale(name: str, usual: tuple[float, float]) -> Slider:
            end, step = usual
            twice = step * math.ceil(2 * abs(value := getattr(initial, name)) / step)
            title = f"{name.capitalize()} ({unit_of(name, run)})"
            return slider(name, title, -twice if value < 0 else 0, max(end, twice), step)

        self.widgets: dict[str, Any] = {
            "thermostat": menu("thermostat", "Thermostat", ("none", "langevin", "bussi")),
            "temperature": scale("temperature", TEMPERATURES[run.units]),
            "barostat": menu("barostat", "Barostat", ("none", "isotropic", "semiisotropic", "anisotropic")),
            "pressure": scale("pressure", PRESSURES[run.units]),
            "stride": menu("stride", "Steps per frame", STRIDES),
            "dt": slider(
                "dt", f"Time step ({unit_of('time', run)})", initial.dt / 5, 10 * initial.dt, initial.dt / 5
            ),
            "ranks": menu("ranks", "Ranks", range(1, max(MOST_RANKS, initial.ranks) + 1)),
        }
        self.shown: dict[str, Any] = {}
        for name, widget in self.widgets.items():
            if isinstance(widget, Slider):  # which acts when it is let go
                when_changed(widget, "value_throttled", partial(self.turn, name))
            else:
                widget.update(sizing_mode=None, width=130)
                when_changed(widget, "value", partial(self.turn, name))
        restart = Button(label="Start again", align="end")
        restart.on_click(film.restart)
        pairs = ("thermostat", "temperature"), ("barostat", "pressure"), ("stride", "dt")
        self.rows = [[self.pause, restart, self.widgets["ranks"]]]
        self.rows += [[self.widgets[name] for name in pair] for pair in pairs]

    def turn(self, name: str, value: Any) -> None:
        if isinstance(self.widgets[name], Slider):
            value = float(f"{value:.10g}")  # without the rounding errors of the slider's steps
        elif value.isdigit():
            value = int(value)
        if value != self.shown[name]:  # else it was set by refresh(), and not by the user
            self.shown[name] = value
            self.film.turn(**{name: value})

    def refresh(self) -> None:
        """A widget is set only if the film disagrees with it, so a slider stays under the user's hand."""
        super().refresh()
        for name, widget in self.widgets.items():
            if (value := getattr(self.film.wanted, name)) != self.shown.get(name):
                self.shown[name] = value
                if isinstance(widget, Slider):
                    widget.value = value
                    # Or the browser would not report a slider that is let go where it was the last time.
                    widget.set_from_json("value_throttled", value)
                else:
                    widget.value = str(value)


def controls_of(film: Film) -> Controls:
    if isinstance(film, Simulation):
        return SimulationControls(film)
    assert isinstance(film, Following)
    return FollowingControls(film)
