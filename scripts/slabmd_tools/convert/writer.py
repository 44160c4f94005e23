"""Stores a System in an open HDF5 file."""

from __future__ import annotations

import h5py
import numpy as np
from numpy.typing import NDArray

from .restraints import ANCHOR, POINT, RESTRAINT, K
from .system import Strings, System
from .text import printable

FORMAT_VERSION = 3
TITLE_BYTES, NAME_BYTES, ATOM_NAME_BYTES = 255, 31, 15  # what slabmd keeps of each


def fixed_strings(names: Strings) -> NDArray[np.bytes_]:
    different, index = np.unique(names, return_inverse=True)
    words = [printable(name, ATOM_NAME_BYTES).encode() for name in different.astype(str).tolist()]
    return np.array(words, dtype=h5py.string_dtype("utf-8", max(1, *map(len, words))))[index]


def fill(file: h5py.File, system: System) -> None:
    title = printable(system.title, TITLE_BYTES)
    file.create_group("slabmd").attrs.update(version=FORMAT_VERSION, units=system.units, title=title)
    if system.dimensions == 2:
        file["slabmd"].attrs["dimensions"] = 2
    file.create_group("settings").attrs.update(system.settings)
    for key, values in system.names.items():
        file[f"names/{key}"] = values.astype(np.int32) if key == "residue_number" else fixed_strings(values)

    atoms = file.create_group("particles/all")
    atoms["box/edges"] = system.box.vectors if system.tilt.any() else system.edges
    atoms["box/origin"] = system.origin
    atoms["box"].attrs.update(dimension=3, boundary=["periodic"] * 3)
    atoms["position"], atoms["mass"] = system.position, system.mass
    atoms["species"] = system.species.astype(np.int32)
    if system.image is not None and system.image.any():
        atoms["image"] = system.image
    if system.velocity is not None:
        atoms["velocity"] = system.velocity
    if system.charge.any():
        atoms["charge"] = system.charge

    file["types/name"] = [printable(name, NAME_BYTES) for name in system.type_names]
    if system.friction is not None:
        file["types/friction"] = system.friction

    lj = file.create_group("forcefield/lj")
    lj["c12"], lj["c6"], lj["cutoff"] = system.lj.c12, system.lj.c6, system.lj.cutoff
    lj.attrs.update(system.lj.attributes)
    for name, values in system.potentials.datasets().items():
        file[f"forcefield/{name}"] = values
    if system.potentials.eam:
        file["forcefield/eam"].attrs.update(system.potentials.eam.attributes)
    if system.coulomb:
        file.create_group("forcefield/coulomb").attrs.update(system.coulomb)

    system.protocol.write(file)

    for style in system.topology.batches:
        terms = system.topology.merged(style)
        if style == RESTRAINT:
            group = file.create_group("forcefield/restraints")
            group["atom"] = terms.atoms[:, 0].astype(np.int32)
            rows = terms.parameters[terms.rows]
            group["k"], group["position"] = rows[:, K], rows[:, POINT]
            if not np.isnan(rows[:, ANCHOR]).all():
                group["anchor"] = rows[:, ANCHOR]
            continue
        group = file.create_group(f"topology/{style}")
        group["atoms"] = terms.atoms.astype(np.int32)
        if style != "exclusion":
            group["parameters"], group["type"] = terms.parameters, terms.rows.astype(np.int32)
