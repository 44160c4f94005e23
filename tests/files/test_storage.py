"""Data that HDF5 would read as zeros because it is absent, and sizes that are only declared."""

import os
import resource

import h5py
import numpy as np
import pytest

from support import samples
from support.files import items, put

CHARGE = "/particles/all/charge"
BONDS = "/topology/bond_harmonic/"


@pytest.fixture
def water(tmp_path):
    (tmp_path / "inputs").mkdir()
    return samples.water(samples.WATER_PME).write(tmp_path / "inputs" / "water.h5")


def store(path, how):
    """Takes the charges out of the file, and lets `how` put them back."""
    charges = items(path)[CHARGE]
    with h5py.File(put(path, {CHARGE: None}), "a") as file, h5py.File(path.parent / "q.h5", "w") as source:
        source["q"], source["short"] = charges, charges[:200]
        source.create_dataset("unwritten", charges.shape, "f8")
        how(file, charges)
    return path


def virtual(path="q.h5", name="q", parts=(slice(0, None, 2), slice(1, None, 2))):
    def how(file, charges):
        layout = h5py.VirtualLayout(charges.shape, "f8")
        for part in parts:
            layout[part] = h5py.VirtualSource(path, name, charges.shape)[part]
        file.create_virtual_dataset(CHARGE, layout, fillvalue=0)

    return how


def linked(link):
    return lambda file, charges: file.update({CHARGE: link})


def external(kept):
    def how(file, charges):
        raw = file.filename + ".raw"
        file.create_dataset(CHARGE, charges.shape, "f8", external=[(raw, 0, h5py.h5f.UNLIMITED)])
        if kept:
            charges[:kept].tofile(raw)

    return how


def partly(rows, **options):
    def how(file, charges):
        dataset = file.create_dataset(CHARGE, charges.shape, "f8", **options)
        if rows:
            dataset[:rows] = charges[:rows]

    return how


def unknown_filter(file, charges):
    dataset = file.create_dataset(
        CHARGE, (288,), "f8", chunks=288, compression=499, allow_unknown_filter=True
    )
    dataset.id.write_direct_chunk((0,), charges.tobytes())


def test_data_that_is_elsewhere_but_whole_gives_the_same_run(slabmd, water):
    expected, original = slabmd.run(water, steps=0).initial, water.read_bytes()
    large_chunk = partly(288, chunks=200_000, maxshape=(None,), compression="gzip")
    for how in virtual(), linked(h5py.ExternalLink("q.h5", "q")), external(288), large_chunk:
        water.write_bytes(original)
        assert slabmd.run(store(water, how), steps=0).initial == expected


def test_a_chosen_fill_value_is_data(slabmd, tmp_path):
    path = samples.fluid().but(mass=3).write(tmp_path / "fluid.h5")
    expected = slabmd.run(path, steps=0).initial
    with h5py.File(put(path, {"/particles/all/mass": None}), "a") as file:
        file.create_dataset("/particles/all/mass", len(samples.fluid()), "f8", fillvalue=3)
    assert slabmd.run(path, steps=0).initial == expected


ABSENT = [
    (partly(0), "288 rows, but they were never written"),
    (partly(200, chunks=100, compression="gzip"), "some were never written"),
    (virtual("gone.h5"), "source q in gone.h5 is missing"),
    (virtual(name="gone"), "source gone in q.h5 is missing"),
    (virtual(name="short"), "source short in q.h5 has the wrong shape"),
    (virtual(name="unwritten"), "source unwritten in q.h5 has 288 rows, but they were never written"),
    (virtual(parts=[slice(200), slice(100, 200)]), "some of its values have no source"),
    (virtual(".", CHARGE), "nested 4 deep"),
    (linked(h5py.ExternalLink("gone.h5", "q")), "a link to q in gone.h5, which is missing"),
    (linked(h5py.SoftLink("/gone")), "a link to /gone in this file"),
    (external(0), "water.h5.raw, which is missing"),
    (external(287), "water.h5.raw, which is too short"),
    (unknown_filter, "filter 499"),
]


@pytest.mark.parametrize(("how", "words"), ABSENT, ids=[words for _, words in ABSENT])
def test_absent_data_is_refused_by_name(slabmd, water, how, words):
    (line,) = slabmd("info", store(water, how), status=2).stderr.splitlines()
    assert CHARGE in line and words in line


def test_a_missing_group_does_not_mean_its_defaults(slabmd, water):
    put(water, {"/settings": h5py.ExternalLink("gone.h5", "settings")})
    assert "/settings is a link to" in slabmd("info", water, status=2).stderr


def limit_memory():
    if os.environ.get("SLABMD_SANITIZED") != "1":  # the sanitizer reserves terabytes
        resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9,) * 2)


POSITION = "/particles/all/position"
DECLARED = [
    ({BONDS + "atoms": (9, 2), BONDS + "parameters": (2 * 10**9, 2)}, "to the limit of 1048576"),
    ({BONDS + "atoms": (2 * 10**9, 2)}, "the limit for 288 atoms is 16777216"),
    ({"/topology/cmap/atoms": (9, 5), "/topology/cmap/parameters": (10**6, 256**2)}, "the limit of 2048"),
    ({"/forcefield/lj/epsilon": (10**5, 10**5)}, "1 to 4096 atom types"),
    ({POSITION: (10**12, 3)}, "1 to 2147483647 atoms"),
    pytest.param({POSITION: (3 * 10**7, 3)}, "30000000 atoms need over 3", marks=pytest.mark.slow),
]


@pytest.mark.parametrize(("shapes", "words"), DECLARED)
def test_a_size_past_a_limit_is_refused_before_it_is_read(slabmd, water, shapes, words):
    with h5py.File(put(water, dict.fromkeys(shapes)), "a") as file:
        for name, shape in shapes.items():
            file.create_dataset(name, shape, np.int8, chunks=True, fillvalue=1)
    assert words in slabmd("info", water, status=2, preexec_fn=limit_memory).stderr
