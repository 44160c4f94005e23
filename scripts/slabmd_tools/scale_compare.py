"""Sets two reports side by side: two machines, or one machine on two dates."""

from __future__ import annotations

import argparse
import itertools
from collections.abc import Callable
from pathlib import Path

from slabmd_tools.common import Report, harmless, is_from_each, print_table, read_report
from slabmd_tools.grids import grid_name
from slabmd_tools.launch import UserError
from slabmd_tools.scale_model import amount

DESCRIPTION = """Sets two reports of slabmd bench, or of slabmd run, side by side.

The exit status is 3 if anything in NEW has failed, takes longer by more than the threshold, ends on
other bits where it must not, or has become a suspect. That goes for every rank of bench --each, and for the
slowest links of bench --links. It is 2 if the two cannot be compared."""
SMALL_SHARE = 0.01  # of a step; such phases are left out


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", type=Path, metavar="OLD.json")
    parser.add_argument("new", type=Path, metavar="NEW.json")
    text = "by which a step may take longer (default: 5)"
    parser.add_argument("--threshold", type=amount, default=5.0, metavar="PERCENT", help=text)


def workloads_of(report: Report) -> dict[str, Report]:
    """A report of `run` is one workload, which its title names."""
    if "workloads" in report:
        return {run["name"]: run for run in report["workloads"]}
    return {report["title"] or "system": report}


def is_timed(run: Report) -> bool:
    return bool(run.get("performance", {}).get("ms_per_step"))


def circumstances(report: Report) -> dict[str, object]:
    """None where a report does not say."""
    facts = {key: report.get(key) for key in ("date", "backend", "device", "isa", "ranks", "transport")}
    runs = workloads_of(report).values()
    seats = [seat for run in runs for seat in run.get("each") or run.get("domains") or []]
    hosts = sorted({seat["host"] for seat in seats} | {link["from_host"] for link in report.get("links", [])})
    facts["hosts"] = " ".join(hosts if len(hosts) < 3 else [hosts[0], "...", hosts[-1]])
    facts["grids"] = " ".join(sorted({grid_name(run["grid"]) for run in runs if "grid" in run}))
    return facts | {key: report.get("build", {}).get(key) for key in ("version", "commit", "compiler", "mpi")}


def check_pair(name: str, old: Report, new: Report | None) -> Report:
    if new is None:
        raise UserError(f"NEW has no run of '{name}', which OLD has")
    if not is_timed(old):
        raise UserError(f"'{name}' failed in OLD or timed no step, so there is no speed to compare with")
    if new["verdict"] == "fail":
        return new
    if not is_timed(new):
        raise UserError(f"'{name}' timed no step in NEW")
    if old["atoms"] != new["atoms"]:
        raise UserError(
            f"'{name}' has {old['atoms']:,} atoms in OLD and {new['atoms']:,} in NEW, and different sizes "
            "do not compare; give bench the same --atoms"
        )
    return new


def same_bits(old: Report, new: Report) -> str:
    """Only a checksum of bench says under which conditions it must recur."""
    (ours, _, our_bits), (theirs, _, their_bits) = (run["checksum"].rpartition("-") for run in (old, new))
    return "yes" if our_bits == their_bits else "NO" if ours and ours == theirs else "-"


def percent_longer(before: float, after: float) -> float:
    return round(100 * (after / before - 1), 9)


def rank_pairs(old: Report, new: Report) -> list[tuple[Report, Report]]:
    """Each rank of NEW, after the one of OLD that had its number and host, or else OLD's slowest."""
    before = {(rank["rank"], rank["host"]): rank for rank in old["each"]}
    slowest = max(old["each"], key=lambda rank: rank["ms_per_step"])
    return [(before.get((rank["rank"], rank["host"]), slowest), rank) for rank in new["each"]]


def summary_row(name: str, old: Report, new: Report, threshold: float) -> dict[str, str]:
    """Under --each, the times are those of the rank that has lost most."""
    row = {"workload": name, "atoms": f"{old['atoms']:,}"} | ({"rank": "-"} if "each" in old else {})
    if new["verdict"] == "fail":
        row["OLD ms/step"] = f"{old['performance']['ms_per_step']:.4g}"
        return row | {"NEW ms/step": "-", "change": "-", "same bits": "-", "verdict": "FAIL"}
    pairs = rank_pairs(old, new) if "each" in old else [(old | old["performance"], new | new["performance"])]
    ours, theirs = max(pairs, key=lambda pair: pair[1]["ms_per_step"] / pair[0]["ms_per_step"])
    if "each" in old:
        row["rank"] = f"{theirs['rank']} on {theirs['host']}"
    before, after = ours["ms_per_step"], theirs["ms_per_step"]
    change = percent_longer(before, after)
    row |= {"OLD ms/step": f"{before:.4g}", "NEW ms/step": f"{after:.4g}", "change": f"{change:+.1f}%"}
    row["same bits"] = min((same_bits(*pair) for pair in pairs), key=["NO", "-", "yes"].index)
    return row | {"verdict": "FAIL" if row["same bits"] == "NO" else "SLOWER" if change > threshold else "ok"}


def link_rows(old: Report, new: Report, threshold: float) -> list[dict[str, str]]:
    """For each kind of link that both have: the longest latency, and the least bandwidth."""
    times: dict[str, Callable[[Report], float]] = {
        "latency, us": lambda link: link["latency_us"],
        "us a MB": lambda link: 1e12 / link["bytes_per_second"],
    }
    rows = []
    kinds = [{link["kind"] for link in report.get("links", [])} for report in (old, new)]
    for kind, (what, time) in itertools.product(sorted(kinds[0] & kinds[1]), times.items()):
        ours, theirs = (
            max((link for link in report["links"] if link["kind"] == kind), key=time) for report in (old, new)
        )
        change = percent_longer(time(ours), time(theirs))
        row = {"links": kind, "the worst": what, "OLD": f"{time(ours):.4g}", "NEW": f"{time(theirs):.4g}"}
        row["in NEW"] = "{from} on {from_host} to {to} on {to_host}".format_map(theirs)
        rows.append(row | {"change": f"{change:+.1f}%", "verdict": "SLOWER" if change > threshold else "ok"})
    return rows


def suspects_of(report: Report) -> dict[object, str]:
    """Each in words, by what tells it from the others."""
    found: dict[object, str] = {}
    for entry in report.get("suspects", []):
        ends = [f"rank {entry['rank']} on {entry['host']}"]
        ends += [f"rank {entry['peer']} on {entry['peer_host']}"] if "peer" in entry else []
        found[frozenset(ends), entry["reason"]] = f"{' and '.join(ends)}: {entry['detail']}"
    return found


def phase_rows(name: str, old: Report, new: Report) -> list[dict[str, str]]:
    before, after = (
        {
            phase: 1e3 * timer["mean"] / run["performance"]["timed_steps"]
            for phase, timer in run["timers"].items()
        }
        for run in (old, new)
    )
    least = SMALL_SHARE * old["performance"]["ms_per_step"]
    return [
        {"workload": name, "phase": phase, "OLD ms/step": f"{ours:.4f}", "NEW ms/step": f"{theirs:.4f}"}
        for phase in before | after
        if max(ours := before.get(phase, 0), theirs := after.get(phase, 0)) > least
    ]


def doubts(label: str, report: Report, threshold: float) -> list[str]:
    found = [f"{label} ran on more ranks than cores."] * bool(report.get("oversubscribed"))
    for name, run in workloads_of(report).items():
        if (scatter := 100 * (run.get("repeats_scatter") or 0)) > threshold:
            found.append(
                f"In {label}, the repeats of {name} scatter by {scatter:.0f}%, more than the threshold."
            )
    return found


def compare(old_path: Path, new_path: Path, threshold: float) -> bool:
    """Whether NEW is as good as OLD."""
    old, new = read_report(old_path), read_report(new_path)
    if len({("workloads" in report, is_from_each(report), "links" in report) for report in (old, new)}) > 1:
        raise UserError(
            "both reports must come from run, from bench, from bench --each or from bench --links"
        )
    newer = workloads_of(new)
    pairs = {name: (run, check_pair(name, run, newer.get(name))) for name, run in workloads_of(old).items()}

    ours, theirs = circumstances(old), circumstances(new)
    print_table([{"": key, "OLD": str(ours[key] or "-"), "NEW": str(theirs[key] or "-")} for key in ours])
    if phases := [
        row for name, pair in pairs.items() if is_timed(pair[1]) for row in phase_rows(name, *pair)
    ]:
        print()
        print_table(phases)
    tables = [
        link_rows(old, new, threshold),
        [summary_row(name, *pair, threshold) for name, pair in pairs.items()],
    ]
    for table in filter(None, tables):
        print()
        print_table(table)
    for doubt in doubts("OLD", old, threshold) + doubts("NEW", new, threshold):
        print(harmless(doubt))
    known, suspects = suspects_of(old), suspects_of(new)
    for key, words in suspects.items():
        print(harmless(f"{'Both suspect' if key in known else 'NEW suspects'} {words}"))
    if new["verdict"] == "fail":
        print(harmless(f"NEW failed: {new.get('reason')}"))
    is_as_fast = all(row["verdict"] == "ok" for table in tables for row in table)
    return new["verdict"] != "fail" and is_as_fast and suspects.keys() <= known.keys()
