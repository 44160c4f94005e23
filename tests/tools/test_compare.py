"""slabmd-scale compare, on real reports whose times are then altered."""

import copy
import json

import pytest

pytest.importorskip("matplotlib")

from slabmd_tools import scale
from slabmd_tools.launch import UserError
from support import Program, samples
from support.scripts import call


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    program = Program(tmp_path_factory.mktemp("compare"))
    program(
        "bench", "lj", "chain", "--atoms", 500, "--steps", 5, "--backend", "cpu", "--report", "bench.json"
    )
    bench = json.loads((program.folder / "bench.json").read_text())
    return {"bench": bench, "run": program.run(samples.fluid(), steps=5).report}


@pytest.fixture
def compare(tmp_path):
    def statuses(old, new, *options):
        for name, report in ("old", old), ("new", new):
            (tmp_path / name).write_text(json.dumps(report))
        return call(scale, "compare", tmp_path / "old", tmp_path / "new", *options)

    return statuses


def changed(report, factor=1.0, **keys):
    """With its last workload altered."""
    report = copy.deepcopy(report)
    run = report.get("workloads", [report])[-1]
    run["performance"]["ms_per_step"] *= factor
    run.update(keys)
    return report


@pytest.mark.parametrize("kind", ["bench", "run"])
def test_the_status_tells_whether_new_is_slower_by_more_than_the_threshold(reports, compare, capsys, kind):
    old = reports[kind]
    assert [compare(old, changed(old, factor)) for factor in (0.5, 1, 1.05, 1.06)] == [0, 0, 0, 3]
    assert compare(old, changed(old, 1.06), "--threshold", 7) == compare(old, old, "--threshold", 0) == 0
    capsys.readouterr()
    assert compare(old, changed(old, 1.2) | {"device": "Another \x1b[2J", "ranks": 8}) == 3
    output = capsys.readouterr().out
    assert all(text in output for text in ("+20.0%", "SLOWER", old["date"], old["device"], r"Another \x1b"))


def test_a_failure_or_other_bits_are_a_regression_too(reports, compare):
    old = reports["bench"]
    assert compare(old, changed(old, verdict="fail", performance={})) == 3
    name, build, machine, settings, _ = old["workloads"][-1]["checksum"].split("-")
    assert compare(old, changed(old, checksum="-".join([name, build, machine, settings, "0" * 16]))) == 3
    assert compare(old, changed(old, checksum="-".join([name, "other", machine, settings, "0" * 16]))) == 0


def test_what_cannot_be_compared_does_not_pass(reports, compare):
    old = reports["bench"]
    for first, second, message in [
        (old, changed(old, atoms=7), "different sizes"),
        (old, changed(old, name="water"), "NEW has no run of 'chain'"),
        (changed(old, verdict="fail", performance={}), old, "failed in OLD"),
        (old, reports["run"], "both reports must come from"),
        (old, {}, "not a report"),
    ]:
        with pytest.raises(UserError, match=message):
            compare(first, second)


def with_ranks(bench, times, hosts="ab"):
    """As `bench --each` would write it."""
    report = copy.deepcopy(bench) | {"suspects": []}
    for run in report["workloads"]:
        run["each"] = [
            {"rank": rank, "host": host, "checksum": run["checksum"], "ms_per_step": time}
            for rank, (host, time) in enumerate(zip(hosts, times, strict=True))
        ]
    return report


def test_every_rank_of_each_is_compared(reports, compare, capsys):
    old = with_ranks(reports["bench"], [2.0, 1.0])
    assert compare(old, old) == 0
    assert compare(old, with_ranks(reports["bench"], [2.0, 1.5])) == 3
    assert "1 on b" in capsys.readouterr().out
    assert [compare(old, with_ranks(reports["bench"], [1.0, time], "cd")) for time in (2.0, 2.2)] == [0, 3]
    flipped = copy.deepcopy(old)
    rank = flipped["workloads"][0]["each"][1]
    rank["checksum"] = rank["checksum"][:-16] + "0" * 16
    assert compare(old, flipped) == 3


def test_links_are_compared_by_their_worst_and_by_new_suspects(reports, compare, capsys):
    def with_links(*latencies, suspects=()):
        ends = {"from": 0, "from_host": "a", "to_host": "b", "kind": "between nodes", "bytes_per_second": 1e9}
        links = [ends | {"to": n + 1, "latency_us": latency} for n, latency in enumerate(latencies)]
        return reports["bench"] | {"workloads": [], "links": links, "suspects": list(suspects)}

    assert [compare(with_links(2, 3), with_links(3, latency)) for latency in (2, 4)] == [0, 3]
    assert "0 on a to 2 on b" in capsys.readouterr().out
    suspect = {"rank": 0, "host": "a", "peer": 2, "peer_host": "b", "reason": "link", "detail": "slow"}
    named = with_links(2, 3, suspects=[suspect])
    assert (compare(with_links(2, 3), named), compare(named, named)) == (3, 0)
    assert "NEW suspects rank 0 on a and rank 2 on b" in capsys.readouterr().out
    with pytest.raises(UserError, match="both reports must come from"):
        compare(named, reports["bench"])
