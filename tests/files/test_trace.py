"""The timeline that --trace writes."""

import json

import numpy as np
import pytest


@pytest.mark.parametrize("transport", ["auto", "staged"])
def test_the_timeline_tiles_each_rank_and_shows_the_overlap(slabmd, backend, transport):
    system = slabmd.generate("lj", 2000)
    result = slabmd.run(system, steps=20, trace="trace.json", ranks=2, transport=transport)
    assert result.checksum == slabmd.run(system, steps=20).checksum
    events = json.loads((slabmd.folder / "trace.json").read_text())["traceEvents"]
    processes = {event["pid"]: event["args"]["name"] for event in events if event["name"] == "process_name"}
    tracks = {(e["pid"], e["args"]["name"]): e["tid"] for e in events if e["name"] == "thread_name"}
    assert [processes[rank].split(" on ")[0] for rank in (0, 1)] == ["rank 0", "rank 1"]
    assert min(event["ts"] for event in events if event["ph"] == "X") == 0

    def bars(rank, track, name=None):
        chosen = [e for e in events if e["ph"] == "X" and (e["pid"], e["tid"]) == (rank, tracks[rank, track])]
        return np.array(sorted((e["ts"], e["ts"] + e["dur"]) for e in chosen if name in (None, e["name"])))

    assert {e["name"] for e in events if e.get("tid") == tracks[0, "phases"] and e["ph"] == "X"} <= set(
        result.report["timers"]
    )
    for rank in 0, 1:
        # Cards that signal each other by IPC leave the hosts no messages to see.
        hosts_lead = result.report["transport"] != "ipc" or len(bars(rank, "messages")) > 0
        for track in ["phases", "messages"] if hosts_lead else ["phases"]:
            start, end = bars(rank, track).T
            assert np.all(end >= start) and np.all(start[1:] >= end[:-1] - 0.01), (
                "Perfetto drops crossing bars"
            )
        pairs = bars(rank, "phases", "pairs")
        assert len(pairs) >= 20 and len(bars(rank, "phases", "exchange")) >= 20
        if backend == "cpu":  # on a GPU the order of the two is a matter of timing
            for name in "halo coordinates", "halo forces":
                sent = bars(rank, "messages", name)
                assert sum(np.any((pairs[:, 0] > start) & (pairs[:, 1] < end)) for start, end in sent) >= 10
        # The same clock readings make both, but the report leaves out the forces of step 0.
        seconds = result.report["timers"]["pairs"]["per_rank"][rank]
        lengths = np.diff(pairs)[::-1, 0]
        assert pytest.approx(1e6 * seconds, abs=1) in list(np.cumsum(lengths))
