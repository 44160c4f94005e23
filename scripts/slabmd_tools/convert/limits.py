"""How large an input may be. docs/converting.md states each limit; input past one is refused at once."""

from __future__ import annotations

import os
import resource

from .findings import InputError

# Those of a system file.
MAX_ATOMS = 2**31 - 1
MAX_TYPES = 4096
MAX_STEPS = 10**15
MAX_MESH_POINTS = 2**31
MAX_EDGE = 1e5  # in cutoffs
LARGEST_NUMBER, SMALLEST_NUMBER = 1e30, 1e-30
MAX_STAGES, MAX_VELOCITY_CHANGES = 256, 64
MAX_GROUPS, MAX_GROUPS_ACTED_ON = 256, 32
MAX_ITEMS = 8  # of each kind in docs/protocols.md
MAX_SLAB = 100
MAX_CMAP_SIZE = 256
MAX_SITE_PARENTS = 4
MAX_SITE_LEVELS = 8  # of sites that are built on sites
MAX_SITE_GROUP = 64  # atoms that virtual sites and constraints join

# Those of the converter, which keep a small input from taking a long time or much memory.
MAX_NESTING = 64  # includes, conditionals, parentheses, and variables or macros that name others
MAX_INCLUDES = 10_000  # files read for one input, counted each time
MAX_EXPANSION = 1_000_000  # characters that variables or macros may add, beyond a multiple of the files' size
MAX_EXCLUSIONS_PER_ATOM = 1000  # on average, of those that are made by following bonds
BYTES_PER_ATOM = 400  # about the least that the converter needs
MAX_TORSION_TERMS = 100
MAX_LMP_CALLS, MAX_LMP_SECONDS = 200, 600  # commands that are handed to LAMMPS, and the time for each


def unpacked_limit(file_size: int) -> int:
    """The bytes that a file may unpack to: 200 times its size, but at least 256 MiB and at most 2 GiB."""
    return max(file_size, min(max(200 * file_size, 2**28), 2**31))


def memory_limit() -> int:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    allowed = resource.getrlimit(resource.RLIMIT_AS)[0]  # by ulimit -v, or a batch system
    return memory if allowed == resource.RLIM_INFINITY else min(memory, allowed)


def check_atom_count(count: float, where: object) -> None:
    """Call this before making that many atoms."""
    if not count <= MAX_ATOMS:
        raise InputError(where, f"{count:.4g} atoms are too many for a system file, which holds {MAX_ATOMS}")
    if count * BYTES_PER_ATOM > memory_limit():
        raise InputError(
            where, f"{count:.4g} atoms are too many for this machine's memory; slabmd --replicate needs less"
        )


def check_type_count(count: int, where: object) -> None:
    """Call this before making tables for all pairs of types."""
    if count > MAX_TYPES:
        raise InputError(where, f"{count} atom types; slabmd takes up to {MAX_TYPES}")
