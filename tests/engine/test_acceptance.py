"""Accepting a cluster: `bench --each`, what a report says of its making, and the ReFrame check."""

import datetime
import json
import os
import re
import shlex
import socket

import pytest

from support import ROOT, SLABMD, samples
from support.scripts import code_blocks, shell

SMALL = ["--atoms", 500, "--steps", 10]


def each(slabmd, *arguments, **keywords):
    words = ["--each", "--backend", slabmd.backend, "--report", "each.json", *SMALL, *arguments]
    result = slabmd("bench", *words, **keywords)
    result.report = json.loads((slabmd.folder / "each.json").read_text())
    result.report["wrong"] = [
        entry["rank"] for entry in result.report["suspects"] if entry["reason"] == "wrong"
    ]
    return result


def test_sound_ranks_each_end_on_the_bits_of_one_job(slabmd, backend):
    report = each(slabmd, "lj", "water", "--repeats", 1, ranks=2).report
    assert (report["verdict"], report["ranks"], report["wrong"]) == ("pass", 2, [])
    for workload in report["workloads"]:
        assert workload["checks"]["each"]["result"] == "pass" and workload["grid"] == [1, 1, 1]
        assert [rank["checksum"] for rank in workload["each"]] == [workload["checksum"]] * 2
    slabmd(
        "bench", "lj", "water", *SMALL, "--repeats", 1, "--backend", backend, "--expect", report["checksum"]
    )


@pytest.mark.parametrize(("ranks", "faulty", "repeats"), [(3, 1, 1), (3, 0, 1), (2, 1, 2)])
def test_a_flipped_bit_is_named_with_its_host_and_device(slabmd, backend, ranks, faulty, repeats):
    """By the other ranks' vote, or by the rank's own repeats."""
    result = each(
        slabmd, "lj", "--repeats", repeats, ranks=ranks, status=3, env={"SLABMD_FLIP_BIT": f"{faulty},3"}
    )
    assert result.report["wrong"] == [faulty] and result.report["verdict"] == "fail"
    (suspect,) = (entry for entry in result.report["suspects"] if entry["rank"] == faulty)
    assert (suspect["host"], suspect["device"]) == (socket.gethostname(), result.report["device"])
    assert (suspect["card"] or "").startswith("GPU-") == (backend == "cuda")
    name = f"rank {faulty} on {suspect['host']} ({suspect['device']}, "
    assert name in result.stdout and result.stderr.count(name) == 1


def test_the_closing_table_has_the_speed_of_the_slowest_rank(slabmd):
    result = each(slabmd, "lj", ranks=3)
    slowest = max(result.report["workloads"][0]["each"], key=lambda rank: rank["ms_per_step"])
    time, rank = re.search(r"^lj +\d+ +(\S+) +\S+ +PASS; .* rank (\d) on ", result.stdout, re.M).groups()
    assert (float(time), int(rank)) == (pytest.approx(slowest["ms_per_step"], rel=1e-3), slowest["rank"])


def test_a_failed_expect_points_to_each(slabmd):
    checksum = each(slabmd, "lj", "--repeats", 1).report["checksum"]
    words = ["bench", "lj", *SMALL, "--repeats", 1, "--backend", "cpu", "--expect", checksum]
    assert "bench --each" in slabmd(*words, status=3, env={"SLABMD_FLIP_BIT": "0,3"}).stderr


@pytest.mark.parametrize("words", [["--scaling", "weak"], ["--grid", "2x1x1"]])
def test_each_refuses_to_share_the_work(slabmd, words):
    assert f"so {words[0]}" in slabmd("bench", "--each", *words, status=2).stderr


def test_a_report_says_when_how_and_where_it_was_made(slabmd):
    core = min(os.sched_getaffinity(0))
    samples.fluid().write(slabmd.folder / "it's a fluid.h5")
    words = ["it's a fluid.h5", "--steps", "0", "--backend", "cpu", "--report", "run.json"]
    before = datetime.datetime.now(datetime.timezone.utc) - datetime.timedelta(seconds=2)
    result = slabmd(*words, preexec_fn=lambda: os.sched_setaffinity(0, {core}))
    report = json.loads((slabmd.folder / "run.json").read_text())
    assert shlex.split(report["command"]) == [str(SLABMD), *words] and report["input"] == words[0]
    assert (
        before
        <= datetime.datetime.fromisoformat(report["date"])
        <= datetime.datetime.now(datetime.timezone.utc)
    )
    assert report["domains"][0]["binding"] == str(core)
    assert not report["oversubscribed"] and "oversubscribed" not in result.stdout
    commit = report["build"]["commit"]
    assert (f"Commit       {commit}\n" in result.stdout) if commit else ("Commit " not in result.stdout)


def test_two_ranks_on_one_core_are_called_oversubscribed(slabmd):
    core = {min(os.sched_getaffinity(0))}
    result = each(slabmd, "lj", ranks=2, preexec_fn=lambda: os.sched_setaffinity(0, core))
    assert result.report["oversubscribed"] and "more ranks than cores" in result.stdout
    workload = result.report["workloads"][0]
    fastest, median, slowest = sorted(workload["repeats_ms_per_step"])
    assert workload["repeats_scatter"] == pytest.approx((slowest - fastest) / median)
    assert ("the repeats scatter by" in result.stdout) == (workload["repeats_scatter"] > 0.1)


def test_waiting_for_a_sum_is_not_booked_as_measuring(slabmd):
    """Every measurement adds up over the ranks, so its bar on the timeline is broken by one of waiting."""
    slabmd.run(samples.fluid(), steps=3, energy_every=1, ranks=2, trace="trace.json")
    events = json.loads((slabmd.folder / "trace.json").read_text())["traceEvents"]
    names = " ".join(event["name"] for event in events if event["ph"] == "X" and event["tid"] == 1)
    assert names.count("measure reduce measure") >= 4 and "output reduce output" in names


@pytest.mark.stress
def test_the_reframe_check_passes_and_names_a_faulty_rank(tmp_path):
    pytest.importorskip("reframe")
    manual = (ROOT / "docs" / "benchmarking.md").read_text().partition("## ReFrame")[2]
    (tmp_path / "site.py").write_text(code_blocks(manual, "python"))
    (tmp_path / "scripts").symlink_to(ROOT / "scripts")
    command = code_blocks(manual).strip() + " -S workloads=lj -S options='--atoms 500 --steps 10' --nocolor"
    output = shell(tmp_path, command, HOME=str(tmp_path)).stdout
    assert "Ran 2/2 test case(s) from 2 check(s) (0 failure(s)" in output and "M atom-steps/s" in output
    output = shell(tmp_path, command, status=1, HOME=str(tmp_path), SLABMD_FLIP_BIT="1,3").stdout
    assert f"rank 1 on {socket.gethostname()}" in output and "failed the repeats check" in output
