"""Pairs a file's coordinates with a topology's atoms. Where the file has names, they must bear that out."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .findings import Findings, InputError
from .molecular import Coordinates
from .names import narrowed
from .system import Integers, Strings, distinct_rows


def labels(first: list[NDArray[Any]], second: list[NDArray[Any]]) -> list[Integers]:
    """A number for each row of two tables, given by their columns. Equal rows get equal numbers."""
    columns = [np.unique(np.concatenate(c), return_inverse=True)[1] for c in zip(first, second, strict=True)]
    return np.split(distinct_rows(np.column_stack(columns))[1], 2)


def permutation(wanted: Integers, found: Integers) -> Integers | None:
    """Where each wanted label is found, if they are all different and all there."""
    if (wanted == np.arange(len(wanted))).all() and (np.sort(found) == wanted).all():
        return np.argsort(found)
    return None


def residue_index(*columns: NDArray[Any]) -> Integers:
    return np.cumsum(np.append(False, np.any([column[1:] != column[:-1] for column in columns], axis=0)))


def order_of(
    names: dict[str, NDArray[Any]], residue_id: Strings | None, start: Coordinates, findings: Findings
) -> Integers | slice:
    """For each atom, its row of the coordinates. `names` and `residue_id` are as in a System."""
    if start.atom_names is None:
        return slice(None)
    theirs = np.char.upper(start.atom_names)
    width = max(4, int(np.char.str_len(theirs).max()))  # a file may have cut the names short
    ours = np.char.upper(names["atom"].astype(f"U{width}"))
    if residue_id is None:
        residue_id = narrowed(names["residue_number"].astype(str))
    segment = names.get("segment", np.full(len(ours), ""))
    residue = residue_index(segment, residue_id)
    same = (ours == theirs).all()

    if start.segments is not None and start.residue_ids is not None:
        order, their_segment = None, start.segments if "segment" in names else segment
        if not (same and (segment == their_segment).all() and (residue_id == start.residue_ids).all()):
            order = permutation(
                *labels([segment, residue_id, ours], [their_segment, start.residue_ids, theirs])
            )
        if order is None and not same:
            their_residue = residue_index(start.segments, start.residue_ids)
            order = permutation(*labels([residue, ours], [their_residue, theirs]))
        if order is not None:
            findings.notice(start.path, "the atoms are in another order than the topology's; matched by name")
            return order
    if same:
        return slice(None)

    # Programs name atoms differently (HN or H, OH2 or O, SOD or NA), and count hydrogens differently. But
    # the first letter of an atom in a molecule stays, and a heavy atom does not take a neighbour's name.
    letter, their_letter = (np.char.lstrip(words, "0123456789").astype("U1") for words in (ours, theirs))
    is_ion = np.bincount(residue)[residue] == 1
    our_label, their_label = labels([residue, ours], [residue, theirs])
    is_taken = (letter != "H") & np.isin(their_label, our_label)
    ion_is_taken = np.isin(theirs, ours)
    wrong = (ours != theirs) & np.where(is_ion, ion_is_taken, (letter != their_letter) | is_taken)
    i = int(np.argmax(wrong if wrong.any() else ours != theirs))
    difference = f"atom {i + 1} is {start.atom_names[i]} here, but {names['atom'][i]} in the topology"
    if wrong.any():
        raise InputError(
            start.path, f"{difference}; list the atoms in the same order, or under the same names"
        )
    findings.notice(start.path, f"{difference}; the atoms are taken in the order given")
    return slice(None)
