"""A file of frames is whole after a kill at any write.

A preloaded library records every write to the file. Making the first n of them to a copy of the file gives
what a kill after the n-th would leave. Writes are cut at each page boundary, as a kill can cut them.
"""

import itertools
import os
import shutil
import struct
import subprocess
import warnings

import h5py
import numpy as np
import pytest

from support.files import assert_same_items

pytestmark = pytest.mark.skipif(
    os.environ.get("SLABMD_SANITIZED") == "1", reason="AddressSanitizer must be loaded first"
)

RECORDER = r"""
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static void record(int file, long long place, long long size, const void *bytes) {
    static FILE *log;
    struct stat written, watched;
    if (fstat(file, &written) || stat(getenv("WATCHED"), &watched) || written.st_ino != watched.st_ino)
        return;
    log = log ? log : fopen("writes", "w");
    fwrite((long long[]){place, size}, 8, 2, log);
    fwrite(bytes, 1, size, log);
    fflush(log);
}

ssize_t pwrite(int file, const void *bytes, size_t size, off_t place) {
    record(file, place, size, bytes);
    return syscall(SYS_pwrite64, file, bytes, size, place);
}

int ftruncate(int file, off_t size) {
    record(file, size, 0, "");
    return syscall(SYS_ftruncate, file, size);
}
"""
PAGE = 4096
COUNTED = {"trajectory": "particles/trajectory/position/value", "fields": "density"}


def recorded_commits(path):
    """The writes of each commit, as (place, bytes); no bytes set the length. The first page ends a commit."""
    log, at, commits = memoryview(path.read_bytes()), 0, [[]]
    while at < len(log):
        place, size = struct.unpack_from("qq", log, at)
        commits[-1].append((place, log[at + 16 : at + 16 + size]))
        at += 16 + size
        if (place, size) == (0, PAGE):
            commits.append([])
    return commits


def pieces(place, data):
    cuts = [0, *range(PAGE - place % PAGE, len(data), PAGE), len(data)]
    return [(place + start, data[start:end]) for start, end in itertools.pairwise(cuts)]


def makes_node(commit, length, level):
    """Whether a node of that height in an index is written beyond the file's old length: a split."""
    return any(place >= length and data[:6] == b"TREE\x01" + bytes([level]) for place, data in commit)


def series_of(path):
    found = {}

    def take(name, item):
        if isinstance(item, h5py.Dataset) and item.maxshape[0] is None:
            found[name] = item[()]

    with h5py.File(path) as file:
        file.visititems(take)
    return found


def whole_frames(path, final, counted):
    """The number of frames, all of which must be as in the final file."""
    with h5py.File(path) as file:
        frames = len(file["step"])
        assert len(file[counted]) == frames
        for name, values in final.items():
            dataset = h5py.h5d.open(file.id, name.encode())
            read = np.zeros(dataset.shape, values.dtype)
            dataset.read(h5py.h5s.ALL, h5py.h5s.ALL, read)
            assert np.array_equal(read[:frames], values[:frames]), name
    return frames


def frames_in_mdanalysis(path):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        with pytest.importorskip("MDAnalysis").Universe(str(path), to_guess=()).trajectory as frames:
            assert frames[-1].data["step"] == len(frames) - 1
            return len(frames)


@pytest.mark.parametrize(
    ("output", "precision", "first", "last", "level", "splits"),
    [
        ("trajectory", None, 58, 61, 0, 1),  # the root splits
        ("trajectory", 0.001, 58, 61, 0, 1),
        pytest.param(
            "trajectory", None, 0, 62, None, 1, marks=pytest.mark.stress
        ),  # frames without a split too
        pytest.param("trajectory", None, 116, 122, 0, 1, marks=pytest.mark.stress),  # a leaf splits
        pytest.param("fields", None, 0, 250, 0, 1, marks=pytest.mark.stress),
        pytest.param(
            "trajectory", None, 3500, 3600, 1, 1, marks=pytest.mark.stress
        ),  # the tree gets a third level
    ],
)
def test_a_kill_at_any_write_leaves_whole_frames(slabmd, output, precision, first, last, level, splits):
    """With so many atoms, each frame's positions are a chunk. A node of the index holds 60."""
    folder, counted = slabmd.folder, COUNTED[output]
    path, killed = folder / "out.h5md", folder / "killed.h5md"
    compiler = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", folder / "recorder.so"]
    subprocess.run(compiler, input=RECORDER, text=True, check=True)
    options = {output: path, f"{output}_every": 1, "trajectory_precision": precision, "report": None}
    slabmd.run(slabmd.generate("lj", 2916), steps=first, checkpoint="state.h5", **options)
    shutil.copy(path, killed)
    recording = {"LD_PRELOAD": str(folder / "recorder.so"), "WATCHED": str(path)}
    slabmd.run("state.h5", steps=last - first, append=True, env=recording, **options)

    final, counts, seen = series_of(path), [], 0
    with killed.open("r+b", buffering=0) as file:
        for commit in recorded_commits(folder / "writes"):
            is_split = makes_node(commit, killed.stat().st_size, level or 0)
            seen += is_split
            writes = [piece for write in commit for piece in pieces(*write)]
            for number, (place, data) in enumerate(writes, 1):
                if len(data):
                    os.pwrite(file.fileno(), data, place)
                else:
                    file.truncate(place)
                if is_split or level is None:
                    counts.append(whole_frames(killed, final, counted))
                if is_split and output == "trajectory" and number >= len(writes) - 1:
                    assert frames_in_mdanalysis(killed) == counts[-1]
                if is_split and data[:6] == b"TREE\x01\x01":
                    shutil.copy(killed, folder / "in-a-split.h5md")
    assert killed.read_bytes() == path.read_bytes(), "some write was not recorded"
    assert seen >= splits and counts == sorted(counts) and counts[-1] > counts[0] > first

    slabmd.run("state.h5", steps=last - first, append=True, **options | {output: "in-a-split.h5md"})
    assert_same_items(folder / "in-a-split.h5md", path, apart_from="/domains")
