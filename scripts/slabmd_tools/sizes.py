"""How large an atom is drawn."""

from __future__ import annotations

from pathlib import Path

import h5py
import numpy as np

from slabmd_tools.common import kind_of
from slabmd_tools.export_names import elements
from slabmd_tools.frames import Array, Frames
from slabmd_tools.launch import UserError

BEAD_DIAMETER = 0.4  # nm, for what is no element, such as a CH₂ group


def usual_diameters(run: Frames) -> Array:
    """One σ in reduced units, and otherwise twice the van der Waals radius of the element."""
    if run.units == "reduced":
        return np.ones(run.atoms)
    from ase import data

    # Many metals have only a covalent radius. The tables are in ångström, of which ten make a nanometre.
    table = 2 * np.fmax(data.vdw_radii, data.covalent_radii[: len(data.vdw_radii)]) / 10
    numbers = elements(run)
    return np.where(numbers > 0, table.take(numbers, mode="clip"), BEAD_DIAMETER)


def sigmas(system: Path, types: int) -> Array:
    """Each type's Lennard-Jones σ with its own kind, or 0 if it has none."""
    if not system.is_file() or kind_of(system) not in ("system file", "checkpoint"):
        raise UserError(f"{system} is not a system file")
    with h5py.File(system, "r", locking=False) as file:
        if "forcefield/lj" not in file:
            return np.zeros(types)
        tables = {name: np.asarray(table, float) for name, table in file["forcefield/lj"].items()}
    first, second = ("sigma", "epsilon") if "sigma" in tables else ("c12", "c6")
    if any(name not in tables or tables[name].size != types**2 for name in (first, second)):
        raise UserError(f"{system} is not the system of this trajectory, which has {types} types of atoms")
    a, b = (tables[name].reshape(types, types).diagonal() for name in (first, second))
    if first == "sigma":
        return np.where(b > 0, a, 0)
    return np.asarray(np.divide(a, b, out=np.zeros(types), where=b > 0) ** (1 / 6))


def radii(run: Frames, system: Path | None) -> Array:
    """A trajectory holds no force field, so σ is known only with the system. Virtual sites have no size."""
    masses = run.take("system/mass")
    diameters = usual_diameters(run)
    if system:
        known = sigmas(system, len(run.type_names))[run.take("system/species")]
        diameters = np.where(known > 0, known, diameters)
    return np.where(masses > 0, diameters / 2, 0)
