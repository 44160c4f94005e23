"""The energy that a table's column of forces gives."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ..system import Floats

STEEPEST = 3  # a spline's ringing fades by a factor of 3.7 from row to row


def first_gentle_row(values: Floats) -> int:
    """Before this row, a repulsive wall rises faster from row to row than a spline can follow."""
    size = abs(values)
    largest_later = np.maximum.accumulate(size[::-1])[::-1][1:]
    steep = np.flatnonzero(size[:-1] > STEEPEST * np.maximum(largest_later, np.median(size)))
    return int(steep[-1]) + 1 if len(steep) else 0


def slopes(r: Floats, values: Floats) -> Floats:
    """Those of a cubic spline. On the wall each comes from its neighbours alone, so that nothing rings."""
    from scipy.interpolate import CubicSpline, PchipInterpolator  # slow to import, and seldom needed

    found, gentle = np.asarray(PchipInterpolator(r, values)(r, 1)), slice(first_gentle_row(values), None)
    if len(r[gentle]) > 1:
        found[gentle] = CubicSpline(r[gentle], values[gentle])(r[gentle], 1)
    return found


def integrated(r: Floats, energy: Floats, force: Floats, cutoff: float) -> Callable[[Floats], Floats]:
    """The work is summed inward from the energy at the cutoff, so that the wall's size does not drown it."""
    from scipy.interpolate import CubicHermiteSpline

    work = CubicHermiteSpline(-r[::-1], force[::-1], -slopes(r, force)[::-1]).antiderivative()
    offset = CubicHermiteSpline(r, energy, slopes(r, energy))(cutoff) - work(-cutoff)
    return lambda x: np.asarray(work(-x) + offset)
