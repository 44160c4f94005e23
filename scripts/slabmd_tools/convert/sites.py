"""Virtual sites, in the three styles of docs/file-format.md.

In each `atoms`, a row is a site and then its parents. An arm leads from the first parent to another, and
weights are those of the arms: one row for all sites, or a row for each.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from .findings import Findings
from .limits import MAX_SITE_GROUP, MAX_SITE_LEVELS, MAX_SITE_PARENTS
from .molecular import runs
from .system import Floats, Integers, Mask, Topology, distinct_rows

SITE_STYLES = {"site_average": 5, "site_out_of_plane": 4, "site_local": 5}  # and their atoms
ARMS = MAX_SITE_PARENTS - 1
MOST_ARMS = 4  # of a star of constraints that slabmd keeps on one rank


def with_all_parents(atoms: Integers) -> Integers:
    """The first parent stands in for those that are missing."""
    return np.column_stack([atoms, *[atoms[:, 1]] * (1 + MAX_SITE_PARENTS - atoms.shape[1])])


def triples(count: int, *parts: ArrayLike) -> Floats:
    """The parts side by side, each filled up with zeros to three columns."""
    table = np.zeros((count, len(parts), ARMS))
    for i, part in enumerate(map(np.atleast_2d, parts)):
        table[:, i, : part.shape[1]] = part
    return table.reshape(count, len(parts) * ARMS)


def add_averages(topology: Topology, atoms: Integers, weights: ArrayLike) -> None:
    topology.add("site_average", with_all_parents(atoms), triples(len(atoms), weights))


def add_local_sites(
    topology: Topology, atoms: Integers, at: ArrayLike, x: ArrayLike, y: ArrayLike = 0, origin: ArrayLike = 0
) -> None:
    topology.add("site_local", with_all_parents(atoms), triples(len(atoms), origin, x, y, at))


def sites_and_hosts(topology: Topology) -> Integers:
    """Each site, with its first parent."""
    return np.concatenate([topology.atoms_of(style, size)[:, :2] for style, size in SITE_STYLES.items()])


def types_apart_from_sites(types: Integers, mass: Floats) -> tuple[Integers, Integers]:
    """Numbers the types anew, so that none has both atoms and sites. Returns each one's old number, and each
    atom's new type."""
    used, species = distinct_rows(np.column_stack([types, mass == 0]))
    return used[:, 0], species


def inherited(pairs: Integers, hosted: Integers) -> tuple[Integers, Integers]:
    """The pairs, and all that arise if sites take their hosts' places. Also which pair each comes from."""
    sites, hosts = hosted[np.argsort(hosted[:, 1], kind="stable")].T
    source = np.arange(len(pairs))
    for end in (0, 1):
        first, last = (np.searchsorted(hosts, pairs[:, end], side) for side in ("left", "right"))
        pair, guest = runs(first, last - first)
        copies = pairs[pair]
        copies[:, end] = sites[guest]
        pairs, source = np.concatenate([pairs, copies]), np.concatenate([source, source[pair]])
    return pairs, source


def within_families(hosted: Integers) -> Integers:
    """The pairs of a site with its host, and with its host's other sites."""
    pairs = inherited(np.unique(hosted[:, 1])[:, None].repeat(2, axis=1), hosted)[0]
    return np.asarray(pairs[pairs[:, 0] < pairs[:, 1]])


def largest_group(sites: Integers, links: Integers, count: int) -> tuple[int, int]:
    """The site that has most atoms linked to it, and their number as far as the limit."""
    label = np.arange(count)
    for _ in range(MAX_SITE_GROUP):  # each round takes the lowest label at least one link further
        lowest = label[links].min(axis=1)
        if (lowest == label[links].max(axis=1)).all():
            break
        for ends in links.T:
            np.minimum.at(label, ends, lowest)
    sizes = np.bincount(label)[label[sites]]
    return int(sites[sizes.argmax()]), int(sizes.max())


def in_small_groups(pairs: Integers, count: int) -> Mask:
    """Which constraints form stars or lone triangles. Only those tie their atoms to a site's rank."""
    degree = np.bincount(pairs.ravel(), minlength=count)
    partner_sum = np.bincount(pairs.ravel(), weights=pairs[:, ::-1].ravel(), minlength=count)
    ends = degree[pairs]
    in_chain = np.bincount(pairs[ends.min(axis=1) > 1].ravel(), minlength=count) > 0
    other_partner = partner_sum[pairs] - pairs[:, ::-1]  # meaningful for atoms with two partners
    in_star = ~in_chain[pairs].any(axis=1) & (ends.max(axis=1) <= MOST_ARMS)
    closes = (ends == 2).all(axis=1) & (other_partner[:, 0] == other_partner[:, 1])
    closes[closes] = degree[other_partner[closes, 0].astype(np.int64)] == 2
    return np.asarray(in_star | closes)


def nested_too_deeply(links: Integers, is_site: Mask) -> Integers:
    """The sites whose line of parents has too many sites, or no end. A link is a site and a parent."""
    for _ in range(MAX_SITE_LEVELS):
        is_site = np.bincount(links[is_site[links[:, 1]], 0], minlength=len(is_site)) > 0
        if not is_site.any():
            break
    return np.flatnonzero(is_site)


def check_sites(mass: Floats, topology: Topology, where: object, findings: Findings) -> None:
    terms = [topology.atoms_of(style, size) for style, size in SITE_STYLES.items()]
    links = np.concatenate([atoms[:, [0, k]] for atoms in terms for k in range(1, atoms.shape[1])])
    constraints, sites = topology.atoms_of("constraint", 2), sites_and_hosts(topology)[:, 0]
    placed = np.bincount(sites, minlength=len(mass))
    faults = {
        "an atom without mass that is no virtual site": np.flatnonzero((mass == 0) & (placed == 0)),
        "a virtual site with a mass": sites[mass[sites] != 0],
        "a virtual site that is placed twice": np.flatnonzero(placed > 1),
        f"a circle of virtual sites, or a line of over {MAX_SITE_LEVELS},": nested_too_deeply(
            links, placed > 0
        ),
        "a constraint on a virtual site": constraints[placed[constraints] > 0],
    }
    for fault, atoms in faults.items():
        if len(atoms):
            findings.refuse(where, f"{fault} is not supported (atom {atoms.min()}, counted from 0)")
    if len(sites):
        grouped = constraints[in_small_groups(constraints, len(mass))]
        site, size = largest_group(sites, np.concatenate([links, grouped]), len(mass))
        if size > MAX_SITE_GROUP:
            findings.refuse(
                where,
                f"virtual hydrogens, and other sites that chain over {MAX_SITE_GROUP} atoms together, "
                f"are not supported (atom {site}, counted from 0)",
            )
