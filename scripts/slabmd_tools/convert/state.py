"""A system file or checkpoint of slabmd, as the coordinates for another program's topology."""

from __future__ import annotations

from pathlib import Path

import h5py
import numpy as np

from .findings import InputError
from .molecular import Coordinates
from .system import Floats


def table(file: h5py.File, name: str, path: Path, *shapes: tuple[int, ...]) -> Floats:
    """A dataset of /particles/all in one of these shapes."""
    values = np.asarray(file[f"particles/all/{name}"][()], dtype=np.float64)
    if values.shape not in shapes or not np.isfinite(values).all():
        raise InputError(path, f"/particles/all/{name} should hold finite numbers in the shape {shapes[0]}")
    return values


def coordinates_in(file: h5py.File, path: Path) -> Coordinates:
    header = {key: np.asarray(value).astype(str).ravel()[0] for key, value in file["slabmd"].attrs.items()}
    if header.get("content", "system") != "system":
        raise InputError(
            path,
            f"this is a {header['content']} file; give a checkpoint, or a frame that slabmd-export wrote",
        )
    if header["units"] != "molecular" or header.get("dimensions") == "2":
        raise InputError(path, "coordinates need molecular units and three dimensions")
    atoms = file["particles/all"]
    rows = (len(atoms["position"]), 3)
    edges, position = table(file, "box/edges", path, (3,), (3, 3)), table(file, "position", path, rows)
    vectors = np.diag(edges) if edges.ndim == 1 else edges
    image = table(file, "image", path, rows) if "image" in atoms else np.zeros(rows)
    origin = table(file, "box/origin", path, (3,)) if "box/origin" in atoms else np.zeros(3)
    unwrapped = position + image @ vectors
    for axis, name in enumerate("xyz"):  # the box of an open axis has room beyond its faces
        if f"boundary/{name}" in file and "faces" in file[f"boundary/{name}"].attrs:
            low, high = file[f"boundary/{name}"].attrs["faces"]
            origin[axis], vectors[axis, axis], image[:, axis] = low, high - low, 0
    return Coordinates(
        path,
        unwrapped,
        table(file, "velocity", path, rows) if "velocity" in atoms else None,
        vectors,
        origin=origin,
        wrapped=(position, image.astype(np.int64)),
    )


def read_state(path: Path) -> Coordinates:
    """The atoms are taken to be in the topology's order, as the converter has left them."""
    try:
        with h5py.File(path, "r", locking=False) as file:
            return coordinates_in(file, path)
    except (OSError, KeyError, TypeError, ValueError, IndexError):
        raise InputError(path, "this is no system file or checkpoint of slabmd, or it is damaged") from None
