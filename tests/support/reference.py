"""The force field of docs/file-format.md, the slow and obvious way: float64, all pairs and a plain Ewald sum.

It shares nothing with slabmd. Only energies are written down; the force of every pair and bonded term is a
central difference of its energy. Beside each answer stands the error that slabmd's arithmetic may make.
"""

import math
from collections import defaultdict

import numpy as np

BOLTZMANN = {"reduced": 1.0, "molecular": 0.00831446261815}
PRESSURE_UNIT = {"reduced": 1.0, "molecular": 16.6053907}
COULOMB_CONSTANT = {"reduced": 1.0, "molecular": 138.935457644}
TERMS = ("bond", "angle", "dihedral", "improper", "cmap", "lj", "coulomb", "restraint")

# slabmd rounds each force term to a multiple of this, where epsilon / sigma is near 1, and for water.
FORCE_QUANTUM = {"reduced": 2.0**-13, "molecular": 2.0**-9}
# It computes each term in float32: roundings of 6e-8 in r, raised to the 14th power and partly cancelled.
TERM_ERROR = 1e-5
# A pair this near its cutoff, relatively, may fall on either side.
CUTOFF_BLUR = 1e-6
STEP = 1e-6

erf, erfc = (np.vectorize(function, otypes=[float]) for function in (math.erf, math.erfc))


def nearest_image(vectors, box):
    """`box` is three edges, or the vectors of a tilted box as rows, in which case 27 images are tried."""
    if np.ndim(box) < 2:
        return vectors - box * np.round(vectors / box)
    near = vectors - np.round(vectors @ np.linalg.inv(box)) @ box
    shifts = (np.indices((3, 3, 3)).reshape(3, -1).T - 1) @ box
    return near + shifts[(2 * near @ shifts.T + dot(shifts, shifts)).argmin(-1)]


def dot(a, b):
    return (a * b).sum(-1)


def length(vectors):
    return np.linalg.norm(vectors, axis=-1)


def cosine(links):
    """Of the angle at the middle atom; links[:, k] leads from atom k to atom k + 1."""
    return -dot(links[:, 0], links[:, 1]) / length(links[:, 0]) / length(links[:, 1])


def torsion(links):
    a, b, c = links[:, 0], links[:, 1], links[:, 2]
    return np.arctan2(length(b) * dot(a, np.cross(b, c)), dot(np.cross(a, b), np.cross(b, c)))


def harmonic(difference, k):
    return k * difference**2 / 2


def spring(links, p):
    return harmonic(length(links[:, 0]) - p[1], p[0])


def fene(links, p):
    k, reach, epsilon, sigma = p
    r = length(links[:, 0])
    core = 4 * epsilon * ((sigma / r) ** 12 - (sigma / r) ** 6) + epsilon
    return -k * reach**2 * np.log(1 - (r / reach) ** 2) / 2 + core * (r < 2 ** (1 / 6) * sigma)


def periodic(links, p):
    return p[0] * (1 + np.cos(p[1] * torsion(links) - p[2]))


def opls(links, p):
    return sum(k * (1 - (-1) ** n * np.cos(n * torsion(links))) / 2 for n, k in enumerate(p, 1))


def ryckaert_bellemans(links, p):
    return sum(c * np.cos(torsion(links) - np.pi) ** n for n, c in enumerate(p))


def restricted(cosines, p):
    return harmonic(cosines - np.cos(p[1]), p[0]) / (1 - cosines**2)


def bending_torsion(links, p):
    sines = np.sqrt((1 - cosine(links) ** 2) * (1 - cosine(links[:, 1:]) ** 2))
    return p[0] * sines**3 * sum(a * np.cos(torsion(links)) ** n for n, a in enumerate(p[1:]))


def improper_harmonic(links, p):
    return harmonic(nearest_image(torsion(links) - p[1], 2 * np.pi), p[0])


def dihedral_restraint(links, p):
    offset = (torsion(links) - p[1] + np.pi) % (2 * np.pi) - np.pi
    return harmonic(np.maximum(abs(offset) - p[2], 0), p[0])


def spline_weights(angles, size):
    """[angle][knot]: each knot's share in the periodic cubic spline through `size` evenly spaced knots."""
    own = np.eye(size)
    neighbours = np.roll(own, 1, 0) + np.roll(own, -1, 0)
    curvature = np.linalg.solve(neighbours + 4 * own, neighbours - 2 * own)
    knot, part = np.divmod(angles * size / (2 * np.pi), 1)
    ends = (knot.astype(int) % size, 1 - part[:, None]), ((knot.astype(int) + 1) % size, part[:, None])
    return sum(near * own[end] + (near**3 - near) * curvature[end] for end, near in ends)


def cmap(links, p):
    """Bicubic patches with slopes from periodic splines are the product of those splines."""
    size = round(len(p) ** 0.5)
    phi, psi = spline_weights(torsion(links), size), spline_weights(torsion(links[:, 1:]), size)
    return np.einsum("jin,ni,nj->n", p.reshape(size, size, -1), phi, psi)


# style: (where it is reported, its energy from the links and the columns of parameters)
BONDED = {
    "bond_harmonic": ("bond", spring),
    "bond_fene": ("bond", fene),
    "urey_bradley": ("angle", spring),
    "angle_harmonic": ("angle", lambda links, p: harmonic(np.arccos(cosine(links)) - p[1], p[0])),
    "angle_cosine": ("angle", lambda links, p: p[0] * (1 + cosine(links))),
    "angle_cosine_squared": ("angle", lambda links, p: harmonic(cosine(links) - np.cos(p[1]), p[0])),
    "dihedral_periodic": ("dihedral", periodic),
    "dihedral_opls": ("dihedral", opls),
    "dihedral_rb": ("dihedral", ryckaert_bellemans),
    "improper_harmonic": ("improper", improper_harmonic),
    "improper_unsigned": ("improper", lambda links, p: harmonic(abs(torsion(links)) - p[1], p[0])),
    "improper_periodic": ("improper", periodic),
    "dihedral_restraint": ("restraint", dihedral_restraint),
    "cmap": ("cmap", cmap),
    "angle_restricted": ("angle", lambda links, p: restricted(cosine(links), p)),
    "dihedral_restricted": ("dihedral", lambda links, p: restricted(np.cos(torsion(links)), p)),
    "dihedral_bending": ("dihedral", bending_torsion),
    "bond_gromos": ("bond", lambda links, p: p[0] * (dot(links[:, 0], links[:, 0]) - p[1] ** 2) ** 2 / 4),
}


def force_switched(r, power, start, cutoff, modifier):
    """What becomes of r^-power."""
    if modifier == "charmm_force_switch":
        half = power // 2
        outer = cutoff**half / (cutoff**half - start**half) * (r**-half - cutoff**-half) ** 2
        return np.where(r < start, r**-power - (start * cutoff) ** -half, outer)
    # a x^3 + b x^4 cancels the first two derivatives at the cutoff.
    width, slope, curve = (
        cutoff - start,
        -power / cutoff ** (power + 1),
        power * (power + 1) / cutoff ** (power + 2),
    )
    a, b = (curve * width - 3 * slope) / (3 * width**2), (2 * slope - curve * width) / (4 * width**3)
    x = np.maximum(r - start, 0)
    return r**-power + a * x**3 + b * x**4 - (cutoff**-power + a * width**3 + b * width**4)


def terms_of(system, style):
    """The atoms [term][atom] and the parameters [parameter][term] of one style."""
    atoms, parameters, *rows = system.topology[style]
    parameters = np.asarray(parameters, float)
    rows = rows[0] if rows else np.arange(len(atoms)) % len(parameters)
    return np.asarray(atoms), parameters[rows].T


def kinetic_energy(system, velocity):
    return dot(np.square(velocity, dtype=float).sum(-1), system.mass) / 2


class Reference:
    """Energies, forces and pressure of a System.

    Under PME this is the Ewald sum with the stored `alpha` and cutoff, as other programs compute it.
    If a `grid` is stored, or no `alpha`, the sum is converged, and slabmd may err as much as that grid would.

    `dt` is the time step that has led to this state, if any has. The pressure then counts the half kicks.
    """

    def __init__(self, system, dt=0.0):
        self.system, self.dt = system, dt
        self.volume = system.edges.prod()
        self.species = np.zeros(len(system), int) if system.species is None else np.asarray(system.species)
        self.coulomb = {"method": "none", "constant": COULOMB_CONSTANT[system.units]} | (system.coulomb or {})
        self._asked = None
        if self.coulomb["method"] == "pme" and ("grid" in self.coulomb or "alpha" not in self.coulomb):
            half_box = 0.5 / length(np.linalg.inv(system.vectors).T).max()
            self._asked, self.coulomb = (
                self.coulomb,
                self.coulomb | {"cutoff": half_box, "alpha": 4 / half_box},
            )
        self.energy, self.energy_error = defaultdict(float), defaultdict(float)
        self.force, self.virial = np.zeros((len(system), 3)), 0.0
        self._force_error, self._roundings = np.zeros(len(system)), np.zeros(len(system))
        self._virial_error = self._rounded_links = 0.0

        self._ordinary_pairs()
        self._special_pairs()
        for style in system.topology.keys() & BONDED.keys():
            atoms, parameters = terms_of(system, style)
            name, formula = BONDED[style]
            self._add(name, atoms, lambda links, f=formula, p=parameters: f(links, p))
        if system.restraints:
            self._restraints()
        if system.lj.get("tail"):
            self._tail()
        if self.coulomb["method"] == "pme":
            self._reciprocal()

    # What the tests ask.

    @property
    def force_error(self):
        """Per atom. Roundings to the quantum add as a random walk, of which five deviations are allowed."""
        return self._force_error + 5 * FORCE_QUANTUM[self.system.units] * np.sqrt(self._roundings / 12)

    @property
    def kinetic(self):
        return 0.0 if self.system.velocity is None else kinetic_energy(self.system, self.system.velocity)

    @property
    def pressure(self):
        mass = np.broadcast_to(self.system.mass, len(self.system))[:, None]
        kicks = kinetic_energy(self.system, self.dt / 2 * self.force / np.where(mass > 0, mass, np.inf))
        return (
            (2 * (self.kinetic + kicks) + self.virial) * PRESSURE_UNIT[self.system.units] / (3 * self.volume)
        )

    @property
    def pressure_error(self):
        rounding = 5 * FORCE_QUANTUM[self.system.units] * np.sqrt(self._rounded_links / 12)
        error = self._virial_error + rounding + 1e-6 * self.kinetic
        return error * PRESSURE_UNIT[self.system.units] / (3 * self.volume)

    def check_forces(self, force):
        excess = abs(force - self.force).max(1) - self.force_error
        atom = excess.argmax()
        assert excess[atom] <= 0, (
            f"{(excess > 0).sum()} atoms are off; atom {atom} has {force[atom]}, "
            f"not {self.force[atom]} +- {self.force_error[atom]:.2g}"
        )

    def check_energies(self, reported):
        expected = {name: (self.energy[name], self.energy_error[name]) for name in TERMS}
        expected["potential"] = tuple(np.sum(list(expected.values()), axis=0))
        expected["kinetic"] = (self.kinetic, 1e-6 * self.kinetic)
        expected["total"] = tuple(np.add(expected["potential"], expected["kinetic"]))
        if "constraint" not in self.system.topology:
            expected["pressure"] = (self.pressure, self.pressure_error)
        for name, (value, error) in expected.items():
            assert abs(reported[name] - value) <= error, (
                f"{name} is {reported[name]}, not {value} +- {error:.2g}"
            )

    # Terms.

    def _links(self, atoms):
        return nearest_image(np.diff(self.system.position[atoms], axis=1), self.system.box)

    def _add(self, name, atoms, energy_of, doubtful=False):
        """Adds terms with the energies energy_of(links); doubtful ones may as well be absent."""
        links = self._links(atoms)
        slope = np.empty_like(links)
        for link, axis in np.ndindex(links.shape[1:]):
            nudge = np.zeros(links.shape[1:])
            nudge[link, axis] = STEP
            slope[:, link, axis] = (energy_of(links + nudge) - energy_of(links - nudge)) / (2 * STEP)
        energy, error = energy_of(links), TERM_ERROR + doubtful
        self.energy[name] += energy.sum()
        self.energy_error[name] += (error * abs(energy)).sum() + 2.0**-32 * len(energy)
        np.add.at(self.force, atoms[:, :-1], slope)
        np.add.at(self.force, atoms[:, 1:], -slope)
        np.add.at(self._force_error, atoms, (error * length(slope).sum(1))[:, None])
        np.add.at(self._roundings, atoms, links.shape[1])
        self.virial -= (links * slope).sum()
        self._virial_error += (error * (length(links) * length(slope)).sum(1)).sum()
        self._rounded_links += (links**2).sum()

    def _restraints(self):
        atom, point, k = (np.asarray(self.system.restraints[name]) for name in ("atom", "position", "k"))
        away = nearest_image(self.system.position[atom] - point, self.system.box)
        energy = harmonic(away, k).sum()
        self.energy["restraint"], self.energy_error["restraint"] = energy, TERM_ERROR * energy
        np.add.at(self.force, atom, -k * away)
        np.add.at(self._force_error, atom, TERM_ERROR * length(k * away))
        np.add.at(self._roundings, atom, 1)
        self.virial -= 2 * energy
        self._virial_error += 2 * TERM_ERROR * energy

    def _add_pairs(self, name, atoms, cutoff, energy_of):
        """energy_of(r, rows) is for the rows of `atoms` that lie within their cutoffs."""
        reach = length(self._links(atoms)[:, 0]) / cutoff
        rows = np.flatnonzero(reach < 1 + CUTOFF_BLUR)
        doubtful = reach[rows] > 1 - CUTOFF_BLUR
        self._add(name, atoms[rows], lambda links: energy_of(length(links[:, 0]), rows), doubtful)

    def _lj_tables(self):
        lj = self.system.lj
        if "c12" in lj:
            c12, c6 = np.asarray(lj["c12"]), np.asarray(lj["c6"])
        else:
            c12, c6 = (4 * np.asarray(lj["epsilon"]) * np.asarray(lj["sigma"]) ** n for n in (12, 6))
        return c12, c6, np.broadcast_to(lj["cutoff"], c12.shape)

    def _lj_energy(self, r, c12, c6, cutoff):
        energy = c12 / r**12 - c6 / r**6
        modifier, start = self.system.lj.get("modifier"), self.system.lj.get("switch_distance")
        if modifier == "shift":
            return energy - (c12 / cutoff**12 - c6 / cutoff**6)
        if modifier == "switch":
            x = np.clip((r - start) / (cutoff - start), 0, 1)
            return energy * (1 - 10 * x**3 + 15 * x**4 - 6 * x**5)
        if modifier in ("gromacs_force_switch", "charmm_force_switch"):
            return sum(c * force_switched(r, n, start, cutoff, modifier) for c, n in ((c12, 12), (-c6, 6)))
        if modifier == "charmm":
            x = np.clip((r**2 - start**2) / (cutoff**2 - start**2), 0, 1)
            return energy * (1 - 3 * x**2 + 2 * x**3)
        return energy

    def _add_lj(self, atoms, scale=1.0):
        c12, c6, cutoff = (table[tuple(self.species[atoms].T)] for table in self._lj_tables())
        c12, c6 = scale * c12, scale * c6
        self._add_pairs("lj", atoms, cutoff, lambda r, n: self._lj_energy(r, c12[n], c6[n], cutoff[n]))

    def _add_coulomb(self, atoms, cutoff, shape, scale=1.0):
        product = scale * self.coulomb["constant"] * np.asarray(self.system.charge)[atoms].prod(1)
        self._add_pairs("coulomb", atoms, cutoff, lambda r, n: product[n] * shape(r))

    def _coulomb_shape(self, r):
        if self.coulomb["method"] == "pme":
            return erfc(self.coulomb["alpha"] * r) / r
        if self.coulomb["method"] == "cutoff":
            return 1 / r
        dielectric, cutoff = self.coulomb.get("dielectric", 78.3), self.coulomb["cutoff"]
        k = (dielectric - 1) / (2 * dielectric + 1) / cutoff**3
        return 1 / r + k * r**2 - (1 / cutoff + k * cutoff**2)

    def _ordinary_pairs(self):
        count = len(self.system)
        excluded = np.zeros((count, count), bool)
        if "exclusion" in self.system.topology:
            excluded[tuple(np.sort(self.system.topology["exclusion"][0], axis=1).T)] = True
        pairs = np.argwhere(np.triu(~excluded, 1))
        self._add_lj(pairs)
        if self.coulomb["method"] != "none":
            self._add_coulomb(pairs, self.coulomb["cutoff"], self._coulomb_shape)
        if self.coulomb["method"] == "pme":
            self._add_coulomb(np.argwhere(excluded), np.inf, lambda r: -erf(self.coulomb["alpha"] * r) / r)
        elif self.coulomb.get("excluded_pairs"):
            self._add_coulomb(
                np.argwhere(excluded), self.coulomb["cutoff"], lambda r: self._coulomb_shape(r) - 1 / r
            )
            own = (
                self.coulomb["constant"]
                * np.square(self.system.charge).sum()
                / 2
                * (self._coulomb_shape(1e-5) - 1e5)
            )
            self.energy["coulomb"] += own
            self.energy_error["coulomb"] += 1e-6 * abs(own)

    def _special_pairs(self):
        if "pair" in self.system.topology:
            atoms, (c12, c6, product) = terms_of(self.system, "pair")
            lj, shift = self.system.lj, 0
            if lj.get("modifier") == "charmm_force_switch":
                reach = lj["switch_distance"] * np.max(lj["cutoff"])
                shift = c12 / reach**6 - c6 / reach**3
            self._add_pairs("lj", atoms, np.inf, lambda r, _: c12 / r**12 - c6 / r**6 - shift)
            self._add_pairs("coulomb", atoms, np.inf, lambda r, _: self.coulomb["constant"] * product / r)
        if "scaled_pair" in self.system.topology:
            atoms, (lj_scale, coulomb_scale) = terms_of(self.system, "scaled_pair")
            self._add_lj(atoms, lj_scale)
            if self.coulomb["method"] == "pme" or self.coulomb.get("excluded_pairs"):
                self._add_coulomb(atoms, np.inf, np.reciprocal, coulomb_scale)
            elif self.coulomb["method"] != "none":
                self._add_coulomb(atoms, self.coulomb["cutoff"], self._coulomb_shape, coulomb_scale)

    def _tail(self):
        """What the cutoff and a switch remove, integrated over a uniform fluid."""
        tables = self._lj_tables()
        counts = np.bincount(self.species, minlength=len(tables[0]))
        for a, b in np.ndindex(tables[0].shape):
            c12, c6, cutoff = (table[a, b] for table in tables)

            def removed(r, c12=c12, c6=c6, cutoff=cutoff):
                return c12 / r**12 - c6 / r**6 - self._lj_energy(r, c12, c6, cutoff) * (r < cutoff)

            start = self.system.lj.get("switch_distance", cutoff)
            nodes, shares = np.polynomial.legendre.leggauss(20)
            r = start + (cutoff - start) * (nodes + 1) / 2
            integral = dot(shares, r * r * removed(r)) * (cutoff - start) / 2
            integral += c12 / (9 * cutoff**9) - c6 / (3 * cutoff**3)
            if self.system.lj.get("modifier", "").endswith("force_switch"):  # which shifts all inside it
                integral, start = integral + removed(start) * start**3 / 3, 0.0
            weight = 2 * np.pi * counts[a] * counts[b] / self.volume
            self.energy["lj"] += weight * integral
            # The integral of -r^3 du/dr, by parts; a switched energy leaves no step at its start.
            self.virial += weight * (3 * integral + (start and start**3 * removed(start)))

    def _reciprocal(self):
        system, alpha, k = self.system, self.coulomb["alpha"], self.coulomb["constant"]
        charge = np.asarray(system.charge)
        self.wave_energy, self.wave_force, virial = ewald_waves(system, alpha, k)
        own = -k * alpha / np.sqrt(np.pi) * dot(charge, charge)
        background = -np.pi * k * charge.sum() ** 2 / (2 * self.volume * alpha**2)
        self.energy["coulomb"] += self.wave_energy + own + background
        self.energy_error["coulomb"] += TERM_ERROR * self.wave_energy + 1e-6 * abs(own)
        self.force += self.wave_force
        self.virial += virial + 3 * background
        self._roundings += 1
        # A force from the mesh is a difference of float32 potentials, each about as large as an atom's own.
        self._force_error += TERM_ERROR * k * abs(charge) * abs(charge).max() * alpha**2
        self._virial_error += 3 * TERM_ERROR * self.wave_energy
        if self._asked and "grid" in self._asked:
            self._allow_for_mesh((self.wave_energy, self.wave_force, virial))

    def _allow_for_mesh(self, waves):
        """slabmd may err by one and a half times what the textbook method does with the stored settings."""
        system, asked = self.system, self._asked
        mesh = textbook_pme(system, **{name: asked[name] for name in ("alpha", "constant", "grid", "order")})
        parts = zip(mesh, ewald_pairs(system, asked), waves, ewald_pairs(system, self.coulomb), strict=True)
        energy, force, virial = (abs(a + b - c - d) for a, b, c, d in parts)
        self.energy_error["coulomb"] += 1.5 * energy
        self._force_error += 1.5 * force.max()
        self._virial_error += 1.5 * virial


def ewald_pairs(system, coulomb):
    """Energy, forces and virial of all but the waves, as if no pair were excluded."""
    alpha, charge = coulomb["alpha"], np.sqrt(coulomb["constant"]) * np.asarray(system.charge)
    i, j = np.triu_indices(len(system), 1)
    apart = nearest_image(system.position[i] - system.position[j], system.box)
    near = length(apart) < coulomb["cutoff"]
    i, j, apart, r = i[near], j[near], apart[near], length(apart[near])
    energy = charge[i] * charge[j] * erfc(alpha * r) / r
    virial = energy + charge[i] * charge[j] * 2 * alpha / np.sqrt(np.pi) * np.exp(-((alpha * r) ** 2))
    force = np.zeros((len(system), 3))
    np.add.at(force, i, apart * (virial / r**2)[:, None])
    np.add.at(force, j, -apart * (virial / r**2)[:, None])
    background = -np.pi * charge.sum() ** 2 / (2 * system.edges.prod() * alpha**2)
    own = -alpha / np.sqrt(np.pi) * dot(charge, charge)
    return energy.sum() + own + background, force, virial.sum() + 3 * background


def _waves(system, alpha, constant, numbers):
    """For a block of wave numbers: the energy per squared structure factor, and the virial per energy."""
    waves = 2 * np.pi * np.stack(np.meshgrid(*numbers, indexing="ij"), -1) @ np.linalg.inv(system.vectors).T
    squared = dot(waves, waves)
    weight = np.exp(-squared / (4 * alpha**2)) / np.where(squared > 0, squared, np.inf)
    return 2 * np.pi * constant / system.edges.prod() * weight, 1 - squared / (2 * alpha**2)


def _sum_over_waves(system, weight, virial_factor, phases, slopes):
    """phases[axis][atom][wave] multiply to plane waves; slopes are their derivatives by fraction."""
    charge = np.asarray(system.charge)
    structure = np.einsum(
        "n,nx,ny,nz->xyz", charge, *phases, optimize=["einsum_path", (0, 1), (0, 2), (0, 1)]
    )
    energies = weight * abs(structure) ** 2
    force = np.empty((len(system), 3))
    for axis in range(3):
        x, y, z = (slopes[n] if n == axis else phases[n] for n in range(3))
        along_z = (weight * structure.conj()) @ z.T
        force[:, axis] = -2 * charge * np.einsum("xyn,nx,ny->n", along_z, x, y).real
    return energies.sum(), force @ np.linalg.inv(system.vectors).T, (energies * virial_factor).sum()


def _fractions(system):
    return (system.position @ np.linalg.inv(system.vectors)).T


def ewald_waves(system, alpha, constant):
    """Energy, forces and virial of the reciprocal sum, to where its terms have fallen by exp(-20)."""
    numbers = [
        np.arange(-most, most + 1) for most in np.ceil(np.sqrt(20) * alpha * length(system.vectors) / np.pi)
    ]
    waves = [2 * np.pi * n for n in numbers]
    phases = [np.exp(1j * np.outer(x, wave)) for x, wave in zip(_fractions(system), waves, strict=True)]
    slopes = [1j * wave * phase for wave, phase in zip(waves, phases, strict=True)]
    return _sum_over_waves(system, *_waves(system, alpha, constant, numbers), phases, slopes)


def textbook_pme(system, alpha, constant, grid, order):
    """The same sum with each plane wave replaced by its B-spline (Essmann and others, 1995).

    It serves only to say how large the error of a mesh should be.
    """

    def spline(u, n):
        if n == 1:
            return ((u >= 0) & (u < 1)).astype(float)
        return (u * spline(u, n - 1) + (n - u) * spline(u - 1, n - 1)) / (n - 1)

    numbers = [np.fft.fftfreq(points, 1 / points) for points in grid]
    phases, slopes = [], []
    for x, points in zip(_fractions(system), grid, strict=True):
        u = (x[:, None] * points - np.arange(points)) % points
        norm = abs(np.fft.fft(spline(np.arange(points), order)))
        norm[norm < 1e-7] = np.inf
        phases.append(np.fft.fft(spline(u, order)) / norm)
        slopes.append(np.fft.fft(spline(u, order - 1) - spline(u - 1, order - 1)) / norm * points)
    return _sum_over_waves(system, *_waves(system, alpha, constant, numbers), phases, slopes)
