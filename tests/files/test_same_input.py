"""Ranks that find different files under one name, as on nodes with disks of their own."""

import json
import shutil
import socket
import subprocess

import h5py
import pytest

from support import SLABMD, samples
from support.files import put
from support.program import HANG_SECONDS, MPIRUN

POSITION = "/particles/all/position"


@pytest.fixture
def nodes(tmp_path):
    """Two folders, each with a copy of in.h5."""
    first, second = tmp_path / "first", tmp_path / "second"
    first.mkdir()
    samples.melt().write(first / "in.h5")
    shutil.copytree(first, second)
    return first, second


def run_on(nodes, *more):
    """Two ranks work in the first folder, and one in the second, which also gets the further options."""
    job = [SLABMD, "in.h5", "--backend", "cpu", "--steps", "3", "--report", "report.json"]
    command = [*MPIRUN, "-n", "2", "-wdir", nodes[0], *job, ":", "-n", "1", "-wdir", nodes[1], *job, *more]
    return subprocess.run(command, capture_output=True, text=True, timeout=HANG_SECONDS)


def assert_blames_the_second_node(result, words="not the file that rank 0 has read"):
    assert result.returncode == 2
    assert f"rank 2 on {socket.gethostname()}: in.h5" in result.stderr and words in result.stderr


def move_first_atom(positions):
    positions[0] += 0.01
    return positions


def test_equal_copies_give_the_result_of_one_file(slabmd, nodes):
    assert run_on(nodes).returncode == 0
    report = json.loads((nodes[0] / "report.json").read_text())
    assert report["checksum"] == slabmd.run(nodes[0] / "in.h5", steps=3).checksum


@pytest.mark.parametrize(
    "changes",
    [
        {POSITION: move_first_atom},  # which the second node's rank does not even need
        {"/state@step": 2},
        {"/topology/bond_fene/parameters": lambda rows: 1.01 * rows},
        {"/topology/bond_fene/atoms": lambda rows: rows[[1, 0, *range(2, len(rows))]]},
    ],
)
def test_another_file_is_refused(nodes, changes):
    put(nodes[1] / "in.h5", changes)
    assert_blames_the_second_node(run_on(nodes))


@pytest.mark.parametrize("option", [["--dt", "0.001"], ["--steps", "4"], ["--energy-every", "2"]])
def test_other_options_are_refused(nodes, option):
    result = run_on(nodes, *option)
    assert result.returncode == 2 and "was given other options than rank 0" in result.stderr


def test_a_missing_file_names_its_host(nodes):
    (nodes[1] / "in.h5").unlink()
    assert_blames_the_second_node(run_on(nodes), "No such file")


def test_one_file_whose_data_lies_in_different_ones_is_refused(nodes):
    with h5py.File(nodes[0] / "in.h5", "a") as file:
        positions = file.pop(POSITION)[()]
        file.create_dataset(POSITION, positions.shape, positions.dtype, external="positions")
    positions.tofile(nodes[0] / "positions")
    move_first_atom(positions).tofile(nodes[1] / "positions")
    (nodes[1] / "in.h5").unlink()
    (nodes[1] / "in.h5").symlink_to(nodes[0] / "in.h5")
    assert_blames_the_second_node(run_on(nodes))
