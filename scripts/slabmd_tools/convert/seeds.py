"""A system file has one seed for all its random numbers, where other programs have several."""

from __future__ import annotations

import secrets

from .findings import Findings


def new_seed(where: object, findings: Findings) -> int:
    """For an input that leaves its seed to chance, so that each conversion gives an independent run."""
    seed = 1 + secrets.randbelow(2**31 - 1)  # which every program takes as a seed of its own
    findings.notice(where, f"the input asks for a new seed; storing {seed}")
    return seed


def joined_seed(seeds: list[int]) -> int:
    """A number that changes with each of the seeds. One seed, however often it is given, stays itself."""
    joined = 0
    for seed in dict.fromkeys(seeds):
        joined = (joined * (2**32 + 1) + seed) % 2**63
    return joined
