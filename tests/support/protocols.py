"""Small systems with named groups, forces from outside, and open or strained boxes."""

import numpy as np

from support import samples
from support.files import unwrapped
from support.system import System


def item(path, **values):
    """An item of a protocol, for System.items. Tables are datasets, and all else is an attribute."""
    return {f"{path}{'/' if np.ndim(v) == 2 else '@'}{name}": v for name, v in values.items()}


def groups(**members):
    """From masks, or from rows."""
    return {
        f"/groups/{name}": np.flatnonzero(rows) if np.asarray(rows).dtype == bool else np.asarray(rows)
        for name, rows in members.items()
    }


def with_items(system, *items, **settings):
    merged = dict(system.items)
    for more in items:
        merged |= more
    return system.but(items=merged, settings=system.settings | settings)


def fluid(cells=(5, 5, 8), **changes):
    return samples.fluid(cells, **{"lj": samples.WCA, "settings": {"dt": 0.003}} | changes)


def moves(slabmd, system, **options):
    """The run's result, and how far each atom has gone."""
    result = slabmd.run(system, checkpoint="moved.h5", overwrite=True, **options)
    return result, unwrapped(slabmd.folder / "moved.h5") - system.position


def channel():
    """A fluid between a frozen and a sliding layer, with something of nearly every kind of item."""
    system = fluid()
    x, _, z = (system.position / system.edges).T
    inner = (z > 1 / 8) & (z < 7 / 8)
    return with_items(
        system,
        groups(floor=z < 1 / 8, lid=z > 7 / 8, left=inner & (x < 0.4), right=inner & (x > 0.4)),
        item("/boundary/z", follows=0),
        item("/holds/floor", group="floor"),
        item("/holds/lid", group="lid", axes="xy", velocity=[1.0, 0, 0]),
        item("/walls/roof", face="z_high", style="lj93", epsilon=1.0, sigma=0.6, cutoff=2.0),
        item("/walls/cellar", face="z_low", style="reflect", position=1.2, group="left"),
        item("/constant_forces/push", group="right", force=[0.3, 0, 0]),
        item("/pulls/apart", group="left", reference="right", axes="x", k=80.0, relative=1, rate=0.5),
        item(
            "/thermostats/left", group="left", axes="yz", schedule=[[0, 1.5], [0.2, 2.5]], coupling_time=0.1
        ),
        item("/thermostats/right", group="right", method="langevin", schedule=[[0, 1.5], [0.3, 0.5]]),
        item("/drift_removal/left", group="left", axes="y"),
    )


def pulled_slab():
    """Water under PME between walls and in a field, with frozen oxygens, and a molecule that is pulled."""
    system = samples.water(samples.REACTION_FIELD | {"method": "pme"}, (4, 4, 3))
    wall = {"style": "harmonic", "epsilon": 500.0, "cutoff": 0.15}
    return with_items(
        system,
        groups(anchors=[0, 9, 18], molecule=[63, 64, 65]),
        item("/boundary/z", follows=0),
        item("/holds/anchors", group="anchors"),
        item("/walls/floor", face="z_low", **wall),
        item("/walls/roof", face="z_high", **wall),
        item("/constant_forces/field", electric_field=[0, 0, 50.0]),
        item("/pulls/molecule", group="molecule", reference="anchors", k=2000.0, relative=1, rate=0.5),
        thermostat="langevin",
    )


def strained():
    """A fluid that is lengthened along x, while a barostat holds y and z."""
    settings = {"thermostat": "bussi", "barostat": "anisotropic", "pressure": 5.0, "barostat_time": 0.45}
    return with_items(fluid((6, 5, 5)), item("/deform/x", rate=0.02, duration=0.309), **settings)


def flying_apart():
    """A cluster with open faces that follow it. Two of its atoms leave fast, so that the box must grow."""
    cluster = fluid((4, 4, 4))
    position = np.vstack([cluster.position, [[2.0, 2.0, 6.0], [-1.5, 2.0, 2.0]]])
    velocity = np.vstack([cluster.velocity, [[0, 0, 20.0], [-18.0, 0, 0]]])
    system = System([8, 5, 7], position, origin=[-2, 0, 0], velocity=velocity, lj=samples.WCA)
    return with_items(system, *(item(f"/boundary/{axis}", follows=1) for axis in "xyz"), dt=0.004)
