"""A system file as plain data, written with h5py as docs/file-format.md describes it."""

from dataclasses import dataclass, field, replace

import h5py
import numpy as np
from numpy.typing import ArrayLike

from support.files import put


@dataclass
class System:
    """None leaves an item out of the file.

    `lj` holds tables and attributes alike. `coulomb` and `settings` hold attributes. `topology` maps a style
    to (atoms, parameters) or (atoms, parameters, type), where the parameters of `exclusion` are None.
    """

    edges: ArrayLike
    position: ArrayLike
    units: str = "reduced"
    origin: ArrayLike | None = None
    velocity: ArrayLike | None = None
    mass: ArrayLike = 1.0
    charge: ArrayLike | None = None
    species: ArrayLike | None = None
    friction: ArrayLike | None = None
    lj: dict = field(default_factory=lambda: {"epsilon": [[1.0]], "sigma": [[1.0]], "cutoff": 2.5})
    coulomb: dict | None = None
    topology: dict = field(default_factory=dict)
    settings: dict = field(default_factory=dict)
    tilt: ArrayLike = (0, 0, 0)  # xy, xz and yz; or give the box vectors as `edges`
    state: dict = field(default_factory=dict)  # attributes, as a checkpoint has them
    restraints: dict | None = None  # atom, position and k
    items: dict = field(default_factory=dict)  # any others, by names such as "/walls/floor@style"

    def __post_init__(self):
        if np.ndim(self.edges) == 2:
            self.edges, self.tilt = np.diag(self.edges), np.asarray(self.edges)[[1, 2, 2], [0, 0, 1]]
        self.edges = np.broadcast_to(self.edges, 3).astype(float)
        self.position = np.array(self.position, float)
        self.mass = np.broadcast_to(self.mass, len(self.position)).astype(float)

    def __len__(self):
        return len(self.position)

    @property
    def vectors(self):
        (lx, ly, lz), (xy, xz, yz) = self.edges, self.tilt
        return np.array([[lx, 0, 0], [xy, ly, 0], [xz, yz, lz]])

    @property
    def box(self):
        """As a file holds it: three edges, or the vectors of a tilted box."""
        return self.vectors if np.any(self.tilt) else self.edges

    def but(self, **changes):
        return replace(self, **changes)

    def write(self, path):
        items = {
            "particles/all/box/edges": self.box,
            "particles/all/box/origin": self.origin,
            "types/friction": self.friction,
        }
        for name in ("position", "velocity", "mass", "charge", "species"):
            items[f"particles/all/{name}"] = getattr(self, name)
        items |= {f"forcefield/restraints/{name}": table for name, table in (self.restraints or {}).items()}
        for style, arrays in self.topology.items():
            for name, array in zip(("atoms", "parameters", "type"), arrays, strict=False):
                items[f"topology/{style}/{name}"] = array
        with h5py.File(path, "w") as file:
            file.create_group("slabmd").attrs.update(version=3 if self.items else 1, units=self.units)
            file.create_group("settings").attrs.update(self.settings)
            if self.state:
                file.create_group("state").attrs.update(self.state)
            lj = file.create_group("forcefield/lj")
            for name, value in self.lj.items():
                (lj.attrs if name in ("modifier", "switch_distance", "tail", "tail_pressure") else lj)[
                    name
                ] = value
            if self.coulomb is not None:
                file.create_group("forcefield/coulomb").attrs.update(self.coulomb)
            for name, array in items.items():
                if array is not None:
                    file[name] = np.asarray(array)
        return put(path, self.items)
