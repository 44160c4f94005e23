"""The mean of a series in time, and its standard error.

Two things set this apart from the mean of independent samples. A run begins away from equilibrium, so its
first part must be left out. And each value resembles those just before it, so that many count for one.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from slabmd_tools.frames import Array

FEWEST_VALUES = 10
FEWEST_INDEPENDENT = 25  # with fewer, the error is itself too uncertain to be trusted
DRIFT_ERRORS = 3


@dataclass
class Mean:
    value: float
    error: float
    start: int  # the first value that was used
    independent: float  # how many independent samples would give the same error
    doubt: str  # why the error should not be trusted, if there is a reason


def equilibration(values: Array) -> int:
    """Where the series has settled, by the marginal standard error rule (MSER).

    Leaving out a value from the start shortens the series, which raises the error of its mean. It pays only
    while the values still lie far from the rest. So the rule takes the start that gives the least
    variance / length, and looks no further than the middle.
    """
    backwards = (values - values[len(values) // 2 :].mean())[::-1]
    lengths = np.arange(1, len(values) + 1)
    variances = np.cumsum(backwards**2) / lengths - (np.cumsum(backwards) / lengths) ** 2
    return int((variances / lengths)[::-1][: len(values) // 2 + 1].argmin())


def inefficiency(values: Array) -> float:
    """How many successive values count for one: 1 + 2 (ρ₁ + ρ₂ + ...), with ρ the autocorrelation.

    At long lags ρ is only noise, so the sum stops where two successive terms first add up to less than 0.
    """
    import tidynamics

    if np.ptp(values) == 0:
        return 1.0
    count = len(values)
    # The library divides each lag's sum by its number of terms. Dividing by the length damps the noise.
    covariances = tidynamics.acf(values - values.mean()) * (1 - np.arange(count) / count)
    pairs = covariances[: count // 2 * 2].reshape(-1, 2).sum(axis=1) / covariances[0]
    kept = np.logical_and.accumulate(pairs > 0)
    return max(1.0, float(2 * pairs[kept].sum() - 1))


def standard_error(values: Array) -> float:
    return float(values.std(ddof=1) * np.sqrt(inefficiency(values) / len(values)))


def is_drifting(values: Array) -> bool:
    """Whether a straight line through the values slopes more than their scatter about it can explain."""
    ramp = np.arange(len(values)) - (len(values) - 1) / 2
    ramp /= ramp.std()
    slope = np.mean((values - values.mean()) * ramp)  # on this scale it has the error of a mean
    return bool(abs(slope) > DRIFT_ERRORS * standard_error(values - slope * ramp))


def estimate(values: Array, start: int | None = None) -> Mean:
    """The mean from the index `start` on, or else from where the series has settled."""
    has_settled = True
    if start is None:
        settled, middle = equilibration(values), len(values) // 2
        has_settled = settled < 0.8 * middle
        # At that point the transient has only sunk into the noise of single values. The mean is far more
        # exact than those, so the transient is given three times as long to die away.
        start = min(3 * settled, middle)
    values = values[start:]
    if np.ptp(values) == 0:
        return Mean(float(values[0]), 0.0, start, len(values), "")
    independent = len(values) / inefficiency(values)
    doubt = "too short" if independent < FEWEST_INDEPENDENT else ""
    if not has_settled or is_drifting(values):
        doubt = "still drifting"
    return Mean(float(values.mean()), standard_error(values), start, independent, doubt)
