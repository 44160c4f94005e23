"""AMBER's coordinate and restart files, as text or NetCDF."""

from __future__ import annotations

import io
import re
from pathlib import Path
from typing import Any

import numpy as np

from ..findings import InputError
from ..molecular import ANGSTROM, Coordinates, box_vectors
from ..system import Floats
from ..text import decode, read_bytes
from .columns import Block

TIME_UNITS_PER_PS = 20.455
UNITS = {
    "coordinates": "angstrom",
    "velocities": "angstrom/picosecond",
    "cell_lengths": "angstrom",
    "cell_angles": "degree",
}
TRAJECTORY = "is this a trajectory? Write one frame of it as a restart file"


def read_inpcrd(path: Path) -> Coordinates:
    content = read_bytes(path)
    if re.match(rb"CDF[\x01-\x05]", content):
        return read_netcdf(path, content)
    _, second, body = [*decode(content, path).split("\n", 2), "", ""][:3]
    header = re.match(r"\s*([0-9]{1,10})(\s|$)", second)
    if not header or not int(header[1]):
        raise InputError(f"{path}:2", f"expected the number of atoms; {TRAJECTORY}")
    size = 3 * int(header[1])
    values = Block(path, 3, body, 6, 12).numbers()
    position, rest = values[:size], values[size:]
    # With one or two atoms, only their size tells a box's edges and angles from velocities.
    has_velocity = len(rest) >= size and (len(rest) > 6 or not (len(rest) == 6 and rest[3:].min() > 20))
    velocity, box = (rest[:size], rest[size:]) if has_velocity else (None, rest)
    if len(position) < size or len(box) not in (0, 3, 6):
        raise InputError(
            path, f"{len(values)} numbers do not make the positions, velocities and box of {size // 3} atoms"
        )
    return Coordinates(
        path,
        ANGSTROM * position.reshape(-1, 3),
        None if velocity is None else ANGSTROM * TIME_UNITS_PER_PS * velocity.reshape(-1, 3),
        box_vectors(box[:3], box[3:] if len(box) == 6 else [90] * 3) if len(box) else None,
        has_angles=len(box) == 6,
    )


def read_netcdf(path: Path, content: bytes) -> Coordinates:
    from scipy.io import netcdf_file  # slow to import, and seldom needed

    try:
        with netcdf_file(io.BytesIO(content), mmap=False) as file:
            found = {
                name: scaled(path, name, file.variables[name]) for name in UNITS if name in file.variables
            }
    except (ValueError, TypeError, LookupError, OverflowError, MemoryError):
        raise InputError(path, "this NetCDF file is cut short or damaged") from None
    position, velocity, lengths, angles = (found.get(name) for name in UNITS)
    if position is None or position.shape[1:] != (3,):
        raise InputError(path, f"expected one set of coordinates; {TRAJECTORY}")
    for name, values in found.items():
        if values.shape != ((3,) if name.startswith("cell") else position.shape):
            raise InputError(path, f"the variable {name} has the wrong shape")
    return Coordinates(
        path,
        ANGSTROM * position,
        None if velocity is None else ANGSTROM * velocity,
        None if lengths is None else box_vectors(lengths, [90] * 3 if angles is None else angles),
        has_angles=angles is not None,
    )


def scaled(path: Path, name: str, variable: Any) -> Floats:
    units = bytes(getattr(variable, "units", UNITS[name].encode())).decode("latin-1")
    if units.lower().rstrip("s") != UNITS[name]:
        raise InputError(path, f"the variable {name} is in {units[:40]!r}, but should be in {UNITS[name]}")
    values = np.array(variable.data, dtype=np.float64) * float(getattr(variable, "scale_factor", 1))
    if not (abs(values) < 1e30).all():  # NetCDF fills what was never written with 1e37
        raise InputError(path, f"the variable {name} has values that are missing, NaN or infinite")
    return values
