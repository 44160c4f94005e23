"""Looking into HDF5 files, and changing them."""

import h5py
import numpy as np


def items(path):
    """Every dataset and attribute, by names such as "/settings@dt"."""
    found = {}

    def take(name, item):
        if isinstance(item, h5py.Dataset):
            found[f"/{name}"] = item[()]
        found.update({f"/{name}@{key}": value for key, value in item.attrs.items()})

    with h5py.File(path) as file:
        file.visititems(take)
    return found


def assert_same_items(first, second, apart_from=()):
    """Bit for bit, except for names that start with one of `apart_from`."""
    a, b = (
        {n: v for n, v in items(path).items() if not n.startswith(apart_from)} for path in (first, second)
    )
    assert a.keys() == b.keys()
    different = [name for name in a if not np.array_equal(a[name], b[name])]
    assert not different, different


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def log_steps(path):
    return [int(row.split(",")[0]) for row in path.read_text().splitlines()[1:]]


def put(path, changes):
    """Sets items by name. None removes one, and a function is given its old value."""
    with h5py.File(path, "a") as file:
        for name, value in changes.items():
            group, _, attribute = name.partition("@")
            place, key = (file.require_group(group).attrs, attribute) if attribute else (file, name)
            new = value(place[key][()]) if callable(value) else value
            if key in place:
                del place[key]
            if new is not None:
                place[key] = new
    return path


def unwrapped(path):
    """The positions in a file that slabmd wrote."""
    with h5py.File(path) as file:
        atoms = file["particles/all"]
        box = atoms["box/edges"][()]
        return atoms["position"][()] + atoms["image"][()] @ (box if box.ndim == 2 else np.diag(box))
