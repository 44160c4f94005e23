"""Small seeded systems for the physics tests."""

import itertools

import numpy as np

from support.reference import BOLTZMANN, nearest_image
from support.system import System

WCA = {"epsilon": [[1.0]], "sigma": [[1.0]], "cutoff": 2 ** (1 / 6), "modifier": "shift"}
IDEAL = {"epsilon": [[0.0]], "sigma": [[1.0]], "cutoff": 1.0}
MIXTURE = {
    "epsilon": [[1.0, 1.5, 0.0], [1.5, 0.5, 0.8], [0.0, 0.8, 1.2]],
    "sigma": [[1.0, 0.8, 1.0], [0.8, 0.88, 0.9], [1.0, 0.9, 0.95]],
    "cutoff": [[2.5, 2.0, 1.5], [2.0, 2.2, 2.4], [1.5, 2.4, 1.1]],
}


def lattice(cells, spacing):
    return (np.indices(cells).reshape(3, -1).T + 0.5) * spacing


def turned_at_random(rng, vectors):
    """By a random unit quaternion: one for all rows, or with [n][1][3] one for each of n."""
    quaternion = rng.normal(size=(*np.shape(vectors)[:-2], 1, 4))
    quaternion /= np.linalg.norm(quaternion, axis=-1, keepdims=True)
    axis, cosine = quaternion[..., :3], quaternion[..., 3:]
    return vectors + 2 * np.cross(axis, np.cross(axis, vectors) + cosine * vectors)


def heated(system, temperature, seed=1):
    """With Maxwell velocities and no total momentum."""
    mass = system.mass[:, None]
    velocity = np.random.default_rng(seed).normal(size=(len(system), 3))
    velocity *= np.sqrt(BOLTZMANN[system.units] * temperature / mass)
    velocity -= (mass * velocity).sum(0) / mass.sum()
    return system.but(velocity=velocity, settings=system.settings | {"temperature": temperature})


def fluid(cells=(5, 5, 8), density=0.7, temperature=1.5, seed=1, **changes):
    """Lennard-Jones atoms near the sites of a cubic lattice, in shuffled order."""
    rng, spacing = np.random.default_rng(seed), density ** (-1 / 3)
    sites = rng.permutation(lattice(cells, spacing))
    position = sites + rng.uniform(-0.08, 0.08, sites.shape)
    return heated(System(np.multiply(cells, spacing), position, **changes), temperature, seed)


def scattered(rng, edges, count, closest=0.85):
    """Random points, no two of them nearer than `closest`."""
    points = np.empty((0, 3))
    while len(points) < count:
        point = rng.uniform(0, edges)
        if (np.square(nearest_image(points - point, np.asarray(edges))).sum(1) > closest**2).all():
            points = np.vstack([points, point])
    return points


def salt(coulomb, seed=1, net_charge=0.0):
    """A disordered mixture with unequal charges, in a box with three different edges."""
    rng, edges, count = np.random.default_rng(seed), (6.1, 6.7, 8.3), 120
    charge = rng.uniform(-2, 2, count)
    charge += (net_charge - charge.sum()) / count
    system = System(edges, scattered(rng, edges, count), lj=MIXTURE, species=rng.integers(3, size=count))
    return heated(system.but(charge=charge, coulomb=coulomb, mass=rng.uniform(1, 3, count)), 1.0, seed)


def runs(molecules, count):
    """Every `count` consecutive atoms of each row of `molecules`."""
    return np.lib.stride_tricks.sliding_window_view(molecules, count, axis=1).reshape(-1, count)


def coils(rng, molecules=40, edges=(7.0, 8.0, 9.0)):
    """Five-atom chains of random shape, with no forces yet, and a row of atom numbers for each.

    Bonds are 0.9 to 1.25 long and angles 70 to 130 degrees, so that every dihedral is well defined.
    """
    links = np.empty((molecules, 4, 3))
    direction = turned_at_random(rng, np.tile([0, 0, 1], (molecules, 1, 1)))[:, 0]
    for link in range(4):
        links[:, link] = direction * rng.uniform(0.9, 1.25, (molecules, 1))
        axis = np.cross(direction, rng.normal(size=(molecules, 3)))
        sideways = np.cross(axis, direction) / np.linalg.norm(axis, axis=1, keepdims=True)
        bend = np.radians(rng.uniform(50, 110, (molecules, 1)))
        direction = np.cos(bend) * direction + np.sin(bend) * sideways
    places = np.concatenate([rng.uniform(0, edges, (molecules, 1, 3)), links], axis=1).cumsum(1)
    atoms = rng.permutation(5 * molecules)
    position = np.empty((5 * molecules, 3))
    position[atoms] = places.reshape(-1, 3) % edges
    return System(edges, position, lj=IDEAL), atoms.reshape(molecules, 5)


def melt(cells=(4, 4, 12), seed=1):
    """Zigzag chains that lie along z, with bonds, angles, dihedrals, exclusions and scaled 1-4 pairs."""
    rng, spacing = np.random.default_rng(seed), np.array([1.35, 1.35, 0.85])
    position = lattice(cells, spacing)
    position[::2, 0] += 0.5
    chains = np.arange(len(position)).reshape(-1, 6)
    ends = [runs(chains, count)[:, [0, -1]] for count in (2, 3, 4)]
    topology = {
        "bond_fene": (ends[0], [[30.0, 1.5, 1.0, 1.0]]),
        "angle_harmonic": (runs(chains, 3), [[60.0, 2.0]]),
        "dihedral_periodic": (runs(chains, 4), [[0.5, 3.0, 0.3]]),
        "scaled_pair": (ends[2], [[0.5, 0.5]]),
        "exclusion": (np.concatenate(ends), None),
    }
    position += rng.uniform(-0.03, 0.03, position.shape) + np.array([0, 0, 2.0])
    system = System(cells * spacing, position, lj=WCA, topology=topology, settings={"dt": 0.004})
    return heated(system, 1.0, seed)


def rigid(system, molecules, links, temperature, seed):
    """Constrains the `links` of each molecule at their present lengths, and heats what is left free."""
    pairs = np.concatenate([row[np.array(own)] for row, own in zip(molecules, links, strict=True)])
    vectors = system.position[pairs[:, 1]] - system.position[pairs[:, 0]]
    lengths, rows = np.unique(np.linalg.norm(vectors, axis=1).round(12), return_inverse=True)
    within = np.array([pair for row in molecules for pair in itertools.combinations(row, 2)])
    topology = {"constraint": (pairs, lengths[:, None], rows), "exclusion": (within, None)}
    system = heated(system.but(topology=topology), temperature, seed)

    stretch = np.zeros((len(pairs), len(system), 3))
    stretch[np.arange(len(pairs)), pairs[:, 0]] = -vectors
    stretch[np.arange(len(pairs)), pairs[:, 1]] = vectors
    stretch = stretch.reshape(len(pairs), -1)
    response = stretch / system.mass.repeat(3)
    impulse = np.linalg.solve(response @ stretch.T, stretch @ system.velocity.ravel())
    return system.but(velocity=system.velocity - (impulse @ response).reshape(-1, 3))


TRIANGLE = [(0, 1), (0, 2), (1, 2)]
REACTION_FIELD = {"method": "reaction_field", "cutoff": 0.6}
WATER_PME = {"method": "pme", "cutoff": 0.6, "alpha": 4.5, "grid": [16, 15, 24], "order": 4}


def water(coulomb, cells=(4, 4, 6), seed=1):
    """Rigid SPC/E molecules, turned at random on a lattice."""
    rng, half_angle = np.random.default_rng(seed), np.radians(109.47) / 2
    shape = 0.1 * np.array(
        [[0, 0, 0], *([side * np.sin(half_angle), np.cos(half_angle), 0] for side in (1, -1))]
    )
    sites = lattice(cells, 0.32)
    position = np.concatenate([site + turned_at_random(rng, shape) for site in sites])
    count = len(sites)
    system = System(
        np.multiply(cells, 0.32),
        position,
        units="molecular",
        mass=[15.9994, 1.008, 1.008] * count,
        charge=np.tile([-0.8476, 0.4238, 0.4238], count),
        species=np.tile([0, 1, 1], count),
        lj={"epsilon": [[0.65, 0], [0, 0]], "sigma": np.full((2, 2), 0.3166), "cutoff": 0.6},
        coulomb=coulomb,
        settings={"dt": 0.001},
    )
    return rigid(system, np.arange(3 * count).reshape(-1, 3), [TRIANGLE] * count, 300.0, seed)


def clusters(cells=(3, 3, 5), seed=1, lj=None):
    """Every shape of constraint group in turn: stars of one to four arms, and the triangle of water."""
    rng, spacing = np.random.default_rng(seed), 1.9
    corners = np.array([[0, 0, 0], [1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]]) / np.sqrt(3)
    shapes = [
        (
            corners[: arms + 1] * np.array([0, 0.4, 0.42, 0.38, 0.44])[: arms + 1, None],
            [(0, n + 1) for n in range(arms)],
        )
        for arms in range(1, 5)
    ] + [(0.4 * corners[:3], TRIANGLE)]
    position, mass, molecules, links = [], [], [], []
    for site, (shape, own) in zip(lattice(cells, spacing), itertools.cycle(shapes)):
        molecules.append(len(position) + np.arange(len(shape)))
        links.append(own)
        position.extend(site + turned_at_random(rng, shape))
        mass.extend([4.0] + [1.0] * (len(shape) - 1))
    lj = lj or {
        "epsilon": np.ones((2, 2)),
        "sigma": [[1.2, 0.9], [0.9, 0.6]],
        "cutoff": 1.8,
        "modifier": "shift",
    }
    species = np.equal(mass, 1.0).astype(int) * (len(lj["epsilon"]) - 1)
    system = System(np.multiply(cells, spacing), position, mass=mass, species=species, lj=lj)
    return rigid(system, molecules, links, 1.5, seed)
