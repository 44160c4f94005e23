"""Systems with coupled constraints, and RATTLE with dense matrices to compare with."""

import itertools

import numpy as np

from support import samples
from support.reference import length, nearest_image, terms_of
from support.system import System

FAN = [[0, 0, 0], [1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1], [0, 0, 1.6]]
SHAPES = {
    "chain": ([[0, 0, 0], [4, 0, 0], [5, 4, 0], [8, 5, 3]], [(0, 1), (1, 2), (2, 3)]),
    "ring": ([[0, 0, 0], [5, 0, 1], [5, 5, 0], [0, 4, 2]], [(0, 1), (1, 2), (2, 3), (3, 0)]),
    # Two thin triangles on one edge, as in Martini's cholesterol.
    "hinge": ([[0, 0, 0], [9, 0, 0], [6, 2.5, 0], [7, -1.5, 2]], [(0, 1), (0, 2), (0, 3), (1, 2), (1, 3)]),
    "tetrahedron": (2.0 * np.array(FAN[1:5]), list(itertools.combinations(range(4), 2))),
    "five arms": (2.5 * np.array(FAN), [(0, n) for n in range(1, 6)]),
    # These two are groups, which the clusters must leave alone.
    "star": (2.5 * np.array(FAN[:4]), [(0, 1), (0, 2), (0, 3)]),
    "triangle": (2.5 * np.array(FAN[:3]), samples.TRIANGLE),
}
SOFT = {"epsilon": [[1.0]], "sigma": [[0.7]], "cutoff": 1.6, "modifier": "switch", "switch_distance": 1.2}


def small_clusters(cells=(3, 3, 4), shapes=tuple(SHAPES), spacing=1.9, **settings):
    """The shapes in turn, across every face of the box."""
    rng, position, molecules, links = np.random.default_rng(2), [], [], []
    for site, name in zip(samples.lattice(cells, spacing) - 0.5 * spacing, itertools.cycle(shapes)):
        points = 0.1 * np.array(SHAPES[name][0])
        molecules.append(len(position) + np.arange(len(points)))
        links.append(SHAPES[name][1])
        position.extend(site + samples.turned_at_random(rng, points - points.mean(0)))
    mass = rng.choice([1.0, 2.0, 4.0], len(position))
    system = System(
        np.multiply(cells, spacing), position, mass=mass, lj=SOFT, settings={"dt": 0.005} | settings
    )
    return samples.rigid(system, molecules, links, 1.0, 2)


def comb(units=220, **settings):
    """A zigzag with a light atom on each corner. It joins itself through the box, and is cut into pieces."""
    n = np.arange(units)
    side = 1 - 2 * (n % 2)
    spine = np.column_stack([0.28 * side, 0 * n, 0.8 * n])
    position = np.stack([spine, spine + np.column_stack([0.6 * side, 0.4 + 0 * n, 0 * n])], 1).reshape(-1, 3)
    before, here, after = (2 * ((n + k) % units) for k in (-1, 0, 1))
    pairs = np.concatenate([np.column_stack(ends) for ends in ((here, after), (here, here + 1))])
    angles = np.concatenate(
        [
            np.column_stack(ends)
            for ends in ((before, here, after), (here + 1, here, after), (before, here, here + 1))
        ]
    )
    topology = {
        "constraint": (pairs, [[np.hypot(0.56, 0.8)], [np.hypot(0.6, 0.4)]], np.repeat([0, 1], units)),
        "angle_harmonic": (angles, [[60.0, 2.0]]),
        "exclusion": (np.concatenate([pairs, angles[:, ::2]]), None),
    }
    system = System(
        [3.6, 3.6, 0.8 * units],
        position,
        mass=[4.0, 1.0] * units,
        lj=SOFT,
        topology=topology,
        settings={"dt": 0.005} | settings,
    )
    system = samples.heated(system, 1.0)
    return system.but(velocity=Rattle(system).projected(system.position, system.velocity))


class Rattle:
    def __init__(self, system):
        self.system = system
        self.pairs, (self.lengths,) = terms_of(system, "constraint")
        self.ends = np.zeros((len(self.pairs), len(system)))
        np.put_along_axis(self.ends, self.pairs, np.array([[-1.0, 1.0]]), 1)
        self.mobility = np.divide(1, system.mass, where=system.mass > 0, out=np.zeros(len(system)))[:, None]
        self.coupling = self.ends @ (self.mobility * self.ends.T)

    def bonds(self, position, box=None):
        return nearest_image(self.ends @ position, self.system.box if box is None else box)

    def length_error(self, position, box=None):
        return abs(length(self.bonds(position, box)) / self.lengths - 1).max()

    def impulses(self, probe, push, amounts):
        return np.linalg.solve(self.coupling * (probe @ push.T), amounts)[:, None] * push

    def projected(self, position, velocity):
        bonds = self.bonds(position)
        rates = (bonds * (self.ends @ velocity)).sum(1)
        return velocity - self.mobility * (self.ends.T @ self.impulses(bonds, bonds, rates))

    def drifted(self, position, velocity, dt):
        old, moved = self.bonds(position), position + dt * velocity
        for _ in range(5):
            new = self.bonds(moved)
            errors = (self.lengths**2 - (new**2).sum(1)) / 2
            moved = moved + self.mobility * (self.ends.T @ self.impulses(new, old, errors))
        return moved

    def virial(self, position, velocity, force):
        """The tensor, of the forces that keep the lengths from accelerating."""
        bonds = self.bonds(position)
        amounts = (bonds * (self.ends @ (self.mobility * force))).sum(1) + length(self.ends @ velocity) ** 2
        return bonds.T @ self.impulses(bonds, bonds, -amounts)
