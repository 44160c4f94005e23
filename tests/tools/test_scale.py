"""slabmd-scale. Efficiencies are checked on reports with made-up times."""

import copy
import json
import os
import re
from unittest import mock

import numpy as np
import pytest

pytest.importorskip("matplotlib")

from slabmd_tools import grids, scale, scale_model
from slabmd_tools.launch import UserError
from support import Program, System, samples
from support.program import SLABMD
from support.scripts import LAUNCHER, call, shell

TINY = "lj --atoms 500 --steps 10 --repeats 1"
CUBE = ["--atoms", "1e6", "--density", "1", "--halo-width", "3", "--atom-ns", "1"]


def rows_of(output):
    head, _, *rows = [re.split(r" *\| *", line)[1:-1] for line in output.splitlines() if line.startswith("|")]
    return [dict(zip(head, row, strict=True)) for row in rows]


@pytest.fixture(scope="module")
def real_report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scale")
    Program(folder)("bench", *TINY.split(), "--backend", "cpu", "--report", "bench.json")
    return json.loads((folder / "bench.json").read_text())


@pytest.fixture
def gpu_report(real_report, tmp_path):
    def write(ranks, ms, atoms=10**6, **changes):
        report = copy.deepcopy(real_report) | {"ranks": ranks, "backend": "cuda", "ranks_per_device": 1}
        report["workloads"][0]["atoms"] = atoms
        report["workloads"][0]["performance"].update(ms_per_step=ms, atom_steps_per_second=1e3 * atoms / ms)
        report["workloads"][0]["domains"][0]["halo_atoms"] = 1000 * (ranks - 1)
        path = tmp_path / f"{ranks}-{atoms}.json"
        path.write_text(json.dumps(report | changes))
        return path

    return write


@pytest.mark.slow
@pytest.mark.parametrize(("scaling", "atoms", "same"), [("strong", "500", "yes"), ("weak", "1,000", "-")])
def test_sweep(tmp_path, scaling, atoms, same):
    result = shell(tmp_path, f"slabmd-scale sweep --ranks 2,1 --scaling {scaling} -- {TINY}")
    one, two = rows_of(result.stdout)
    assert (one["ranks"], one["efficiency"]) == ("1", "100%")
    assert (two["atoms"], two["verdict"], two["same bits"]) == (atoms, "PASS", same)
    assert (tmp_path / "scaling" / f"{scaling}.png").stat().st_size


@pytest.mark.slow
def test_weak_sweep_by_blocks(tmp_path):
    result = shell(tmp_path, f"slabmd-scale sweep --ranks 4 --scaling weak --grid blocks -- {TINY}")
    (row,) = rows_of(result.stdout)
    assert (row["grid"], row["atoms"], row["verdict"]) == ("1x2x2", "2,000", "PASS")
    edges = json.loads((tmp_path / "scaling" / "weak-4.json").read_text())["workloads"][0]["box"]["edges"]
    assert np.divide(edges, edges[0]) == pytest.approx([1, 2, 2])


@pytest.mark.slow
def test_a_sweep_of_a_file_shows_what_a_rank_sends(tmp_path):
    samples.fluid().write(tmp_path / "fluid.h5")
    bench = "fluid.h5 --steps 10 --repeats 1 --transport mpi"
    one, two = rows_of(shell(tmp_path, f"slabmd-scale sweep --ranks 1,2 -- {bench}").stdout)
    assert (one["messages"], one["kB"], two["same bits"]) == ("0.0", "0.0", "yes")
    halo = json.loads((tmp_path / "scaling" / "strong-2.json").read_text())["workloads"][0]["halo"]
    assert float(two["messages"]) >= 3 and 1 < 1e3 * float(two["kB"]) / (halo["bytes_per_step"] / 2) < 3


@pytest.mark.slow
def test_sweep_finds_a_faulty_rank(tmp_path):
    result = shell(tmp_path, f"slabmd-scale sweep --ranks 1,2 -- {TINY}", status=3, SLABMD_FLIP_BIT="1,9")
    _, two = rows_of(result.stdout)
    assert (two["verdict"], two["same bits"], two["ms/step"]) == ("FAIL", "NO", "-")


def test_efficiency_leaves_out_ranks_that_share_a_gpu(gpu_report, capsys):
    reports = [gpu_report(8, 1.0, ranks_per_device=2), gpu_report(2, 8.0), gpu_report(4, 5.0)]
    assert call(scale, "table", *reports) == 0
    found = [(row["speed-up"], row["efficiency"]) for row in rows_of(capsys.readouterr().out)]
    assert found == [("1.00", "100%"), ("1.60", "80%"), ("shared GPU", "shared GPU")]


def test_weak_efficiency_is_the_ratio_of_times(gpu_report, capsys):
    call(scale, "table", gpu_report(1, 3.0, scaling="weak"), gpu_report(4, 4.0, 4 * 10**6, scaling="weak"))
    assert rows_of(capsys.readouterr().out)[1]["efficiency"] == "75%"


def test_unlike_reports_are_refused(gpu_report):
    with pytest.raises(UserError, match="different sizes"):
        call(scale, "table", gpu_report(1, 1.0), gpu_report(2, 1.0, atoms=500))
    with pytest.raises(UserError, match="backend"):
        call(scale, "table", gpu_report(1, 1.0), gpu_report(2, 1.0, backend="cpu"))
    with pytest.raises(UserError, match="on a GPU"):
        call(scale, "model", gpu_report(1, 1.0, backend="cpu"))
    with pytest.raises(UserError, match="--atom-ns"):
        call(scale, "model", *CUBE[:-2])


def test_model_fits_its_inputs_and_says_where_they_came_from(gpu_report, capsys):
    call(scale, "model", gpu_report(1, 0.035, atoms=10**5), gpu_report(1, 0.215), "--bandwidth", "50")
    output = capsys.readouterr().out
    inputs = ["step-us +15 +from the reports", "atom-ns +0.2 +from the reports", "bandwidth +50 +given"]
    for line in [*inputs, "latency-us +5 +ASSUMED", "MODELLED"]:
        assert re.search(line, output)
    rows = rows_of(output)
    assert [row["GPUs"] for row in rows] == ["1", "8", "16", "32", "64", "128", "256", "512"]
    assert rows[0]["modelled us/step"] == "215"


def modelled(capsys, *options):
    call(scale, "model", *CUBE, *options)
    return rows_of(capsys.readouterr().out)[1]


def test_model_of_slabs_worked_by_hand(capsys):
    # 30,000 halo atoms at 1 GB/s, and as long again in copies: 720 + 7 us of coordinates, of which 10 are
    # hidden; as much for narrowed forces; and a rebuild of (7 + 1927 + 7) / 10.
    network = ["--bandwidth", "1", "--staging-ns", "1", "--latency-us", "0", "--message-us", "0"]
    row = modelled(capsys, *network, "--pack-us", "30", "--step-us", "20", "--ranks", "50", "--grid", "slabs")
    assert (row["neighbours"], row["halo/home"]) == ("2", "1.50")
    assert (row["compute"], row["packing"], row["messages"]) == ("40", "30", "1638")


def test_the_model_sends_only_a_bricks_margin_between_two_nodes(capsys):
    # Of 100^3 points, each of two ranks sends 7 planes of its brick, and a quarter of all in the transpose.
    network = ["--bandwidth", "1", "--staging-ns", "0", "--courier-us", "0", "--latency-us", "0"]
    row = modelled(capsys, *network, "--grid-spacing", "1", "--gpus-per-node", "1", "--ranks", "2")
    assert row["transposes"] == f"{2 * 4 * (7 * 100**2 + 100**3 / 4) / 1000:.0f}"


def test_the_model_takes_its_network_from_bench_links(gpu_report, capsys):
    links = [{"kind": "between nodes", "latency_us": us, "bytes_per_second": 4e9} for us in (9, 12, 90)]
    call(scale, "model", gpu_report(1, 1.0), gpu_report(2, 1.0, workloads=[], links=links, suspects=[]))
    output = capsys.readouterr().out
    for line in (
        "-latency-us +12 +from",
        "-bandwidth +4 +from",
        "courier-us +0 +from",
        "node-bandwidth +200 +ASS",
    ):
        assert re.search(line, output)


def test_model_of_blocks_worked_by_hand(capsys):
    # A block of edge 50 imports 3 * 7500 + 3 * 353.4 + 14.1 = 23,574 atoms. At 1 GB/s and 2 us a message,
    # coordinates take 284.9 us, of which 62.5 are hidden; forces 567.8; a rebuild (2 + 756.4 + 2) / 10.
    node = ["--node-bandwidth", "1", "--node-latency-us", "2", "--node-pack-us", "9"]
    row = modelled(capsys, *node, "--ranks", "8", "--grid", "blocks")
    assert (row["grid"], row["neighbours"], row["halo/home"]) == ("2x2x2", "7", "0.19")
    assert (row["packing"], row["messages"], row["reduction"]) == ("9", "866", "2")
    row = modelled(
        capsys, *node, "--ranks", "64", "--grid", "blocks", "--scaling", "weak", "--latency-us", "4"
    )
    assert (row["grid"], row["atoms/GPU"], row["halo/home"]) == ("4x4x4", "1,000,000", "0.09")
    assert row["reduction"] == "31"  # six rounds, and the courier


@pytest.mark.parametrize(("edges", "ranks"), [([20, 20, 20], 4), ([30, 30, 10], 6)])
def test_the_model_takes_the_grid_and_the_halo_that_slabmd_takes(slabmd, edges, ranks):
    position = np.random.default_rng(1).uniform(0, edges, (8000, 3))
    system = System(edges, position, lj=samples.IDEAL | {"cutoff": 2.5})
    report = slabmd.run(system, steps=0, ranks=ranks, balance="off").report
    grid = grids.automatic_grid(edges, report["halo_width"], ranks)
    assert list(grid) == report["grid"]
    share = sum(grids.halo_pieces(edges, report["halo_width"], grid).values()) / np.prod(edges)
    imported = sum(domain["halo_atoms"] for domain in report["domains"])
    assert imported == pytest.approx(8000 * share * ranks, rel=0.05)


def test_transposes_get_cheaper_and_then_dearer(capsys):
    call(scale, "model", *CUBE, "--grid-spacing", "0.5", "--gpus-per-node", "1")
    times = [float(row["transposes"]) for row in rows_of(capsys.readouterr().out)]
    assert times[0] == 0 and min(times[1:]) < min(times[1], times[-1])


def test_model_counts_the_bytes_that_slabmd_sends(slabmd):
    report = slabmd.run(slabmd.generate("lj", 500), steps=1, ranks=2).report
    halo = sum(domain["halo_atoms"] for domain in report["domains"])
    assert report["halo"]["bytes_per_step"] == halo * (scale_model.COORDINATE_BYTES + scale_model.FORCE_BYTES)


@pytest.mark.parametrize("command", ["table", "model"])
def test_instruction_sets_and_builds_are_not_mixed(gpu_report, real_report, command):
    with pytest.raises(UserError, match="instruction set, portable and avx2"):
        call(scale, command, gpu_report(1, 1.0, isa="portable"), gpu_report(2, 1.0, isa="avx2"))
    with pytest.raises(UserError, match="build's flags"):
        call(
            scale,
            command,
            gpu_report(1, 1.0),
            gpu_report(2, 1.0, build=real_report["build"] | {"flags": "-O0"}),
        )
    rebuilt = gpu_report(2, 1.0)
    rebuilt.write_text(re.sub(r"lj-\w{6}", "lj-abcdef", rebuilt.read_text()))
    with pytest.raises(UserError, match="different builds"):
        call(scale, command, gpu_report(1, 1.0), rebuilt)


@pytest.mark.parametrize(("sharing", "source"), [(1, "from the reports"), (2, "ASSUMED")])
def test_packing_costs_come_only_from_ranks_with_their_own_card(gpu_report, capsys, sharing, source):
    call(scale, "model", gpu_report(1, 1.0), gpu_report(2, 1.0, ranks_per_device=sharing))
    assert re.search(rf"pack-ns +\S+ +{source}", capsys.readouterr().out)


def test_a_devices_name_stays_text(gpu_report, tmp_path, capsys):
    reports = [gpu_report(ranks, 1.0, device="$\\foo$ \x1b[2J") for ranks in (1, 2)]
    assert call(scale, "table", *reports, "--plot", tmp_path / "plot.svg") == 0
    assert r"$\foo$ \x1b[2J" in capsys.readouterr().out


def test_a_sweep_that_fails_destroys_nothing(tmp_path):
    sweep = ["sweep", "--ranks", "1", "--launcher", LAUNCHER, "-o", tmp_path, "--", *TINY.split()]
    with mock.patch.dict(os.environ, SLABMD=str(SLABMD)):
        assert call(scale, *sweep) == 0
        before = {path: path.read_bytes() for path in tmp_path.iterdir()}
        with pytest.raises(SystemExit, match="2"):
            call(scale, *sweep, "--stpes", "5")
        assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before and len(before) == 2
        (tmp_path / "strong-1.log").write_text("my notes")
        with pytest.raises(UserError, match=r"strong-1\.log exists and is not a log"):
            call(scale, *sweep)
