"""The state of the whole system at each frame of a trajectory."""

from __future__ import annotations

import numpy as np

from slabmd_tools.frames import Array, Frames


def state_series(run: Frames) -> dict[str, Array]:
    """Time, temperature and pressure, and the energies and the volume for each atom."""
    finished = slice(len(run.steps))
    series = {"time": run.times}
    for name in ("temperature", "pressure", "potential", "total"):
        series[name] = run.take(f"observables/{name}/value", finished)
    # The box vectors form a triangular matrix, so the volume is the product of its diagonal.
    vectors = run.take("particles/trajectory/box/edges/value", finished)
    series["volume"] = np.diagonal(vectors, axis1=1, axis2=2)[:, : run.dimensions].prod(axis=1)
    for name in ("potential", "total", "volume"):
        series[name] = series[name] / run.system_atoms
    return series
