"""Columns of a run's --log against time, with their means and errors, or against another column."""

from __future__ import annotations

import argparse
import csv
import math
from pathlib import Path

import numpy as np

from slabmd_tools.common import print_table, short_names
from slabmd_tools.curves import wants_table
from slabmd_tools.frames import Array
from slabmd_tools.launch import UserError
from slabmd_tools.means import FEWEST_VALUES, Mean, estimate
from slabmd_tools.plot_reports import save_runs
from slabmd_tools.style import legend_beside, line, literal, new_figure, save

USUAL_COLUMNS = ["temperature", "pressure", "potential"]


class Log:
    """The finished rows of a log. A job that still runs, or was killed, may have left half a line."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            lines = path.read_text(encoding="utf-8-sig").split("\n")
            self.header, *self.rows = [*csv.reader(lines[:-1])] or [[]]
        except OSError as error:
            raise UserError(f"{path}: {error.strerror}") from error
        except (UnicodeError, csv.Error):
            self.header = []
        if not {"step", "time"} <= set(self.header):
            raise UserError(f"{path} is not a file from slabmd's --log")
        self.steps, self.times = self.column("step"), self.column("time")

    def column(self, name: str) -> Array:
        if name not in self.header:
            raise UserError(f"{self.path} has no column '{name}'; it has {', '.join(self.header)}")
        place, values = self.header.index(name), []
        for number, row in enumerate(self.rows, 2):
            if not row:
                continue
            if len(row) != len(self.header):
                raise UserError(
                    f"{self.path}, line {number}: {len(row)} values for {len(self.header)} columns"
                )
            try:
                values.append(float(row[place]))
            except ValueError:
                values.append(math.nan)
            if not math.isfinite(values[-1]):
                raise UserError(
                    f"{self.path}, line {number}: {name} is '{row[place]}', which is not a number"
                )
        return np.array(values)

    def means(self, columns: list[str], from_step: int | None) -> dict[str, Mean]:
        if (back := np.flatnonzero(np.diff(self.steps) < 0)).size:
            raise UserError(
                f"{self.path} goes back after step {self.steps[back[0]]:.0f}, so it is not one run"
            )
        start = None if from_step is None else int(np.searchsorted(self.steps, from_step))
        if (count := len(self.steps[start:])) < FEWEST_VALUES:
            where = "" if from_step is None else f" from step {from_step} on"
            raise UserError(
                f"{self.path} has {count} rows{where}, and a mean takes {FEWEST_VALUES}: "
                "run longer, or with a smaller --energy-every"
            )
        return {name: estimate(self.column(name), start) for name in columns}

    def has_moving_box(self) -> bool:
        return "volume" in self.header and len(np.unique(self.column("volume"))) > 1


def rounded(mean: Mean) -> tuple[str, str]:
    """The error to two digits, and the mean to the same decimal place."""
    if mean.error == 0:
        return f"{mean.value:.10g}", "0"
    places = 1 - math.floor(math.log10(mean.error))
    value, error = (f"{round(number, places):.{max(places, 0)}f}" for number in (mean.value, mean.error))
    return value, error


def tell(logs: list[Log], names: list[str], results: list[dict[str, Mean]]) -> None:
    rows = []
    for run, name, means in zip(logs, names, results, strict=True):
        for column, mean in means.items():
            value, error = rounded(mean)
            row = {"column": column, "mean": value, "error": error}
            row |= {"from step": f"{run.steps[mean.start]:.0f}", "independent": f"{mean.independent:.0f}"}
            rows.append(({"run": name} if len(logs) > 1 else {}) | row | {"doubt": mean.doubt})
    print_table(rows)
    if any(row["doubt"] for row in rows):
        print("Where there is a doubt, the true error may be much larger: run for longer.")


def draw(
    logs: list[Log], names: list[str], results: list[dict[str, Mean]], options: argparse.Namespace
) -> None:
    columns = list(results[0])
    figure, panels = new_figure(len(columns), 1, (10, 1.2 + 1.7 * len(columns)), sharex=True)
    for axes, column in zip(panels, columns, strict=True):
        curves, labels = [], []
        for number, (run, name, means) in enumerate(zip(logs, names, results, strict=True)):
            mean, values = means[column], run.column(column)
            early, used = slice(mean.start + 1), slice(mean.start, None)
            axes.plot(run.times[early], values[early], linewidth=0.8, alpha=0.35, **line(number))
            curves += axes.plot(run.times[used], values[used], linewidth=0.8, **line(number))
            ends = run.times[[mean.start, -1]]
            axes.plot(ends, [mean.value] * 2, color="black", linewidth=1, zorder=4)
            band = mean.value - mean.error, mean.value + mean.error
            axes.fill_between(ends, *band, color="black", alpha=0.3, linewidth=0, zorder=3)
            label = f"{name}: {' ± '.join(rounded(mean))}"
            labels.append(f"{label} ({mean.doubt})" if mean.doubt else label)
        axes.set_ylabel(literal(column))
        axes.ticklabel_format(axis="y", useOffset=False)
        legend_beside(axes, curves, labels)
    panels[0].set_title("Means and their standard errors; the pale part of a curve is left out")
    panels[-1].set_xlabel("time")
    figure.align_ylabels()
    save(figure, options.output)


def draw_against(logs: list[Log], names: list[str], columns: list[str], options: argparse.Namespace) -> None:
    first = -math.inf if options.from_step is None else options.from_step
    keys = {"at_step": "step"} | {key: key for key in (options.against, *columns)}
    tables = [{name: run.column(key)[run.steps >= first] for name, key in keys.items()} for run in logs]
    if wants_table(options.output):
        save_runs(tables, names, options.output)
        return
    figure, panels = new_figure(len(columns), 1, (8, 1.5 + 3 * len(columns)), sharex=True)
    for axes, column in zip(panels, columns, strict=True):
        curves = [
            axes.plot(table[options.against], table[column], linewidth=1, **line(number))[0]
            for number, table in enumerate(tables)
        ]
        axes.set_ylabel(literal(column))
        legend_beside(axes, curves, names)
    panels[-1].set_xlabel(literal(options.against))
    figure.align_ylabels()
    save(figure, options.output)


def log(options: argparse.Namespace) -> None:
    logs, names = [Log(path) for path in options.files], short_names(options.files)
    if options.columns is None:
        columns = USUAL_COLUMNS + ["volume"] * any(run.has_moving_box() for run in logs)
    else:
        columns = [name.strip() for name in options.columns.split(",")]
    if options.against:
        draw_against(logs, names, columns, options)
        return
    results = [run.means(columns, options.from_step) for run in logs]
    tell(logs, names, results)
    if not wants_table(options.output):
        draw(logs, names, results, options)
        return
    tables = [
        {
            "column": list(means),
            "mean": [mean.value for mean in means.values()],
            "error": [mean.error for mean in means.values()],
        }
        for means in results
    ]
    save_runs(tables, names, options.output)
