"""Virtual sites for support/reference.py. Only their positions are written down; the chain rule comes from
central differences."""

import numpy as np

from support.reference import STEP, Reference, length, nearest_image, terms_of


def unit(vectors):
    return vectors / length(vectors)[:, None]


def weighted(arms, weights):
    return np.einsum("nkx,kn->nx", arms, weights)


def out_of_plane(arms, p):
    return weighted(arms, p[:2]) + p[2][:, None] * np.cross(arms[:, 0], arms[:, 1])


def local(arms, p):
    origin, x, y = (weighted(arms, p[first : first + 3]) for first in (0, 3, 6))
    z = np.where(p[10:].any(0)[:, None], np.cross(x, y), np.roll(x, 1, 1))  # on the x axis, any will do
    return origin + weighted(np.stack([unit(x), unit(np.cross(z, x)), unit(z)], 1), p[9:])


# From the first parent to the site, given the arms from there to the other parents.
OFFSETS = {"site_average": weighted, "site_out_of_plane": out_of_plane, "site_local": local}


def levels_of(system):
    """For each level and style: the sites, their parents, and their offsets as a function of the arms."""
    styles = {style: terms_of(system, style) for style in system.topology.keys() & OFFSETS.keys()}
    waiting = system.mass == 0
    while waiting.any():
        ready = {
            style: waiting[atoms[:, 0]] & ~waiting[atoms[:, 1:]].any(1)
            for style, (atoms, _) in styles.items()
        }
        for style, (atoms, parameters) in styles.items():
            rows = ready[style]
            if not rows.any():
                continue
            waiting[atoms[rows, 0]] = False
            yield (
                atoms[rows, 0],
                atoms[rows, 1:],
                lambda arms, f=OFFSETS[style], p=parameters[:, rows]: f(arms, p),
            )


def arms_of(position, parents, box):
    return nearest_image(position[parents[:, 1:]] - position[parents[:, :1]], box)


def placed(system):
    position = system.position.copy()
    for sites, parents, offset in levels_of(system):
        position[sites] = position[parents[:, 0]] + offset(arms_of(position, parents, system.box))
    return system.but(position=position)


class SiteReference(Reference):
    def __init__(self, system):
        super().__init__(placed(system))
        for sites, parents, offset in reversed(list(levels_of(system))):
            arms = arms_of(self.system.position, parents, system.box)
            force, slopes = self.force[sites], np.empty((*arms.shape, 3))
            for arm, axis in np.ndindex(arms.shape[1:]):
                nudge = np.zeros(arms.shape[1:])
                nudge[arm, axis] = STEP
                slopes[:, arm, axis] = (offset(arms + nudge) - offset(arms - nudge)) / (2 * STEP)
            shares = np.einsum("nkax,nx->nka", slopes, force)
            np.add.at(self.force, parents[:, 1:], shares)
            np.add.at(self.force, parents[:, 0], force - shares.sum(1))
            leverage = 1 + np.linalg.norm(slopes, 2, (2, 3)).sum(1)
            np.add.at(self._force_error, parents, (leverage * self.force_error[sites])[:, None])
            self.force[sites] = 0
            self.virial += (arms * shares).sum() - (offset(arms) * force).sum()
