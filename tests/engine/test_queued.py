"""The host code that a GPU needs, run by the stand-in of tests/queued: it must give the CPU's bits."""

import contextlib
import functools
import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from support import MPIRUN, SLABMD, Program, System, protocols, samples
from support.clusters import comb
from support.program import HANG_SECONDS
from test_potentials import everything
from test_sites import molecules
from test_verdict import gathering_ions

QUEUED = SLABMD.parent / "tests" / "slabmd-queued"
pytestmark = pytest.mark.skipif(not QUEUED.exists(), reason="not built: see `make unit`")

# A thin skin makes for many short cycles, and one row of energies for a long stretch of them.
SCENARIOS = {
    "nve": (samples.fluid, {"skin": 0.3}),
    "tuned": (samples.fluid, {"thermostat": "langevin", "remove_drift": "on"}),
    "bussi": (samples.fluid, {"thermostat": "bussi", "skin": 0.2}),
    "bonded": (samples.melt, {"skin": 0.2}),
    "constrained": (samples.clusters, {"thermostat": "langevin", "skin": 0.2}),
    "pme": (lambda: samples.water(samples.WATER_PME, (4, 4, 4)), {"thermostat": "langevin", "skin": 0.03}),
    "barostat": (
        lambda: samples.water(samples.WATER_PME, (4, 4, 4)),
        {"thermostat": "bussi", "barostat": "anisotropic", "barostat_time": 0.75, "steps": 240},
    ),
    "sites": (
        lambda: molecules(constrained=True, tilt=(1.8, 0, -1.8), thermostat="bussi", temperature=2.0).but(
            velocity=None
        ),
        {"skin": 0.1},
    ),
    "coupled": (comb, {"thermostat": "bussi", "barostat": "isotropic", "barostat_time": 2.0, "skin": 0.1}),
    "eam": (everything, {"skin": 0.2}),
    "channel": (protocols.channel, {"skin": 0.2}),
    "slab": (protocols.pulled_slab, {"skin": 0.03}),
    "strained": (protocols.strained, {"skin": 0.2}),
    "flying": (protocols.flying_apart, {}),
    # All atoms start in the lowest third of the box, and spread.
    "balanced": (lambda: samples.fluid((8, 8, 6)).but(edges=[9.01, 9.01, 21.0]), {"skin": 0.3}),
}
STEPS = 110


class Queued(Program):
    def __init__(self, folder):
        super().__init__(folder, "cuda", QUEUED)

    def run(self, system, *, grid="1x1x1", switches="", **options):
        """`switches` are settings of the environment, as for a shell."""
        env = {"QUEUED_COUNTS": "1"} | dict(switch.split("=") for switch in switches.split())
        ranks = int(np.prod([int(count) for count in grid.split("x")]))
        return super().run(system, ranks=ranks, grid=grid, env=env, **options)


@pytest.fixture
def queued(tmp_path):
    return Queued(tmp_path)


@pytest.fixture(scope="module")
def on_cpu(tmp_path_factory):
    """A scenario's file, its options, and its result on one CPU rank."""
    slabmd = Program(tmp_path_factory.mktemp("cpu"))

    @functools.cache
    def run(name):
        make, options = SCENARIOS[name]
        path = make().write(slabmd.folder / f"{name}.h5")
        steps = options.get("steps", STEPS)  # enough for segments to come again
        options = options | {"steps": steps, "energy_every": steps}
        return path, options, slabmd.run(path, **options)

    return run


def counts(result):
    """The fewest graphs that any rank ran, and the fewest times that any had to make room."""
    found = re.findall(r"ran (\d+) graphs and was full (\d+) times", result.stdout)
    return np.array(found, dtype=int).min(axis=0)


def assert_same(result, expected):
    assert (result.checksum, result.final) == (expected.checksum, expected.final)


@pytest.mark.parametrize(
    ("name", "grid", "switches"),
    [
        *[(name, "1x1x1", "") for name in SCENARIOS if name not in ("sites", "eam", "balanced")],
        ("pme", "1x1x1", "QUEUED_EAGER=1"),
        ("tuned", "1x1x2", ""),
        ("channel", "1x1x2", ""),
        ("slab", "2x1x1", ""),
        ("strained", "2x1x1", ""),
        ("flying", "1x1x2", ""),
        ("bussi", "2x1x1", ""),
        ("bonded", "1x2x2", "QUEUED_EAGER=1"),
        ("constrained", "3x1x1", ""),
        ("pme", "2x2x1", ""),
        ("barostat", "1x2x1", ""),
        ("pme", "1x1x2", "QUEUED_EAGER=1"),
    ],
)
@pytest.mark.slow
def test_graphs_give_the_bits_of_the_cpu(queued, on_cpu, name, grid, switches):
    path, options, expected = on_cpu(name)
    result = queued.run(path, grid=grid, switches=switches, **options)
    assert_same(result, expected)
    assert counts(result)[0] >= 3


def test_rows_couplings_and_samples_do_not_stop_the_device(queued, on_cpu):
    """The host waits for an empty queue only to plan, and after a stale list."""
    path, options, _ = on_cpu("nve")
    options = options | {"steps": 600, "energy_every": 600, "skin": 0.6}
    busy = {"energy_every": 5, "log": "log.csv", "fields": "fields.h5", "fields_average": 5}
    busy |= {
        "thermostat": "bussi",
        "coupling_time": 0.25,
        "barostat": "isotropic",
        "barostat_time": 0.625,
        "pressure": 3,
    }
    plain, loaded = (
        int(re.search(r"came to rest (\d+) times", queued.run(path, **options | more).stdout)[1])
        for more in ({}, busy)
    )
    assert loaded < plain + 60  # there are 120 of each


@pytest.mark.parametrize(
    ("transport", "switches"),
    [("ipc", "QUEUED_SLICED=1"), ("staged", "QUEUED_EAGER=1"), ("mpi", "SLABMD_GPU_AWARE_MPI=1")],
)
def test_messages_that_the_hosts_lead(queued, on_cpu, transport, switches):
    path, options, expected = on_cpu("pme")
    result = queued.run(path, grid="1x2x1", transport=transport, switches=switches, **options)
    assert_same(result, expected)
    assert result.report["transport"] == transport and counts(result)[0] == 0
    assert result.report["messages_led_by"] == "host"


@pytest.mark.parametrize(
    ("name", "grid", "switches"),
    [
        ("pme", "1x1x1", "QUEUED_TIGHT=all QUEUED_EAGER=1"),
        ("pme", "1x1x2", "QUEUED_TIGHT=1 QUEUED_EAGER=1"),
        ("bonded", "2x1x2", "QUEUED_TIGHT=all"),
        ("constrained", "1x1x3", "QUEUED_TIGHT=2"),
        ("sites", "1x2x1", "QUEUED_TIGHT=all QUEUED_EAGER=1"),
        ("eam", "2x1x1", "QUEUED_TIGHT=all"),
        ("bonded", "1x1x2", "QUEUED_TIGHT=0 QUEUED_SLICED=1"),
    ],
)
@pytest.mark.slow
def test_full_buffers_lose_nothing(queued, on_cpu, name, grid, switches):
    path, options, expected = on_cpu(name)
    result = queued.run(path, grid=grid, switches=switches, **options)
    assert_same(result, expected)
    assert counts(result)[1] >= (1 if grid == "1x1x1" else 6)


def test_the_minimiser_gives_the_bits_of_the_cpu(queued, slabmd, on_cpu):
    found = []
    for program, ranks in ((slabmd, 1), (queued, 2)):
        options = ["-o", "relaxed.h5", "--steps", 40, "--report", "report.json", "--backend", program.backend]
        program("minimize", on_cpu("constrained")[0], *options, ranks=ranks, status=4)
        found.append(json.loads((program.folder / "report.json").read_text())["checksum"])
    assert found[0] == found[1]


def test_faces_move_between_cycles(queued, on_cpu):
    path, options, expected = on_cpu("balanced")
    result = queued.run(path, grid="1x1x3", **options)
    assert_same(result, expected)
    assert max(domain["atoms"] for domain in result.report["domains"]) < 0.5 * result.report["atoms"]


def test_output_changes_nothing_and_a_restart_continues_exactly(queued, on_cpu):
    path, options, expected = on_cpu("pme")
    outputs = {
        "frames": 13,
        "fields": "fields.h5",
        "fields_every": 20,
        "trace": "trace.json",
        "energy_every": 7,
    }
    queued.run(path, grid="1x1x2", checkpoint="state.h5", **options | outputs | {"steps": 43})
    assert_same(queued.run("state.h5", **options | {"steps": STEPS - 43}), expected)


@pytest.mark.parametrize(("grid", "rank"), [("1x1x1", 0), ("1x1x2", 1)])
def test_a_stop_inside_a_segment_leaves_the_state_of_a_planned_end(queued, slabmd, on_cpu, grid, rank):
    path, options, _ = on_cpu("constrained")
    options = options | {"steps": 10**6, "energy_every": 10**6}
    stopped = queued.run(path, grid=grid, switches=f"QUEUED_SIGNAL={rank}:{signal.SIGTERM:d}:5", **options)
    assert stopped.report["stopped_by"] == "SIGTERM"
    assert_same(stopped, slabmd.run(path, **options | {"steps": stopped.report["steps"]}))


@pytest.mark.parametrize("grid", ["1x1x1", "1x1x3"])
def test_a_fault_inside_a_graph_names_the_step_and_atoms_that_the_cpu_does(queued, slabmd, grid):
    """Two atoms fly apart, across faces, until the feeble bond between them breaks."""
    topology = {"bond_fene": ([[1, 2]], [[1e-6, 4.0, 0.0, 1.0]])}
    system = System([9, 9, 12], [[1, 1, 1], [3, 3, 5], [3, 3, 6]], lj=samples.IDEAL, topology=topology)
    system = system.but(velocity=[[0, 0, 0], [0, 0, -2.1], [0, 0, 2.1]], settings={"dt": 0.01})
    options = {"steps": 200, "energy_every": 200, "skin": 0.3, "status": 3}
    expected, result = slabmd.run(system, **options), queued.run(system, grid=grid, **options)
    assert re.search(r"step 72: the FENE bond between atoms 1 and 2", expected.stderr)
    assert result.stderr == expected.stderr and counts(result)[0] >= 3


def test_an_overflow_of_the_grid_in_a_void_step_counts_when_that_step_is_taken(queued, slabmd):
    options = {"skin": 0, "status": 3}
    result = queued.run(gathering_ions(), grid="1x1x3", switches="QUEUED_EAGER=1 QUEUED_TIGHT=all", **options)
    assert result.report["reason"] == slabmd.run(gathering_ions(), **options).report["reason"]


def test_a_rank_that_stalls_ends_the_job(queued, on_cpu):
    path, options, _ = on_cpu("nve")
    switches = f"QUEUED_SIGNAL=1:{signal.SIGSTOP:d}:3 SLABMD_PATIENCE=2"
    result = queued.run(path, grid="1x1x2", switches=switches, status=None, **options)
    assert result.status != 0
    assert re.search(r"slabmd: step \d+: rank 1 has sent nothing to rank 0 for 2 s", result.stderr)


def test_a_rank_that_dies_ends_the_job(queued, on_cpu):
    """The launcher sees it first, and says so."""
    path, options, _ = on_cpu("nve")
    result = queued.run(
        path, grid="1x1x2", switches=f"QUEUED_SIGNAL=1:{signal.SIGKILL:d}:3", status=None, **options
    )
    assert result.status != 0 and "signal 9" in result.stdout + result.stderr


# ---- Across nodes


@pytest.mark.parametrize(
    ("name", "grid", "switches", "transport"),
    [
        ("pme", "1x2x2", "SLABMD_RANKS_PER_NODE=2 QUEUED_EAGER=1", "ipc"),
        ("barostat", "1x2x1", "SLABMD_RANKS_PER_NODE=1", "staged"),
        ("eam", "3x1x1", "SLABMD_RANKS_PER_NODE=2 QUEUED_TIGHT=2", "ipc"),
        ("pme", "1x1x2", "SLABMD_RANKS_PER_NODE=1 QUEUED_TIGHT=all SLABMD_GPU_AWARE_MPI=1", "staged"),
        ("bussi", "1x1x3", "QUEUED_UNREACHABLE=2:0", "ipc"),
        ("nve", "1x1x2", "QUEUED_UNHEARD=0:1 SLABMD_PATIENCE=2", "staged"),
    ],
)
@pytest.mark.slow
def test_graphs_run_while_a_courier_carries_the_messages(queued, on_cpu, name, grid, switches, transport):
    path, options, expected = on_cpu(name)
    result = queued.run(path, grid=grid, switches=switches, **options)
    assert_same(result, expected)
    assert (result.report["transport"], result.report["messages_led_by"]) == (transport, "courier")
    assert counts(result)[1] >= 6 if "TIGHT" in switches else counts(result)[0] >= 3


def test_ranks_that_take_turns_on_a_card_get_no_courier(queued, on_cpu):
    path, options, expected = on_cpu("bonded")
    result = queued.run(path, grid="1x1x3", switches="SLABMD_RANKS_PER_NODE=2 QUEUED_SLICED=1", **options)
    assert_same(result, expected)
    assert (result.report["transport"], result.report["messages_led_by"]) == ("ipc", "host")


def test_ipc_that_is_asked_for_must_reach_the_whole_node(queued, on_cpu):
    options = {"transport": "ipc", "switches": "QUEUED_UNREACHABLE=2:0", "status": 2}
    assert "cannot share their memory" in queued.run(on_cpu("nve")[0], grid="1x1x3", **options).stderr


def test_links_are_timed_in_graphs(queued):
    switches = {"SLABMD_RANKS_PER_NODE": "1", "QUEUED_COUNTS": "1"}
    result = queued("bench", "--links", "--backend", "cuda", ranks=2, env=switches)
    assert re.search(r"between nodes +1 ", result.stdout) and counts(result)[0] >= 3


def start_two(queued, path, options, first, second):
    """Two ranks, each with its own switches."""
    words = [QUEUED, path, "--backend", "cuda", "--quiet", "--checkpoint", "none"]
    words += [word for name, value in options.items() for word in ("--" + name.replace("_", "-"), value)]
    ranks = [["-n", "1", "env", *switches.split(), *map(str, words)] for switches in (first, second)]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen([*MPIRUN, *ranks[0], ":", *ranks[1]], cwd=queued.folder, text=True, **pipes)


@pytest.mark.parametrize("nodes", ["", "SLABMD_RANKS_PER_NODE=1"])
def test_cards_may_run_their_queues_in_different_orders(queued, on_cpu, nodes):
    path, options, expected = on_cpu("pme")
    job = start_two(queued, path, options, f"{nodes} QUEUED_EAGER=1", nodes)
    assert expected.checksum in job.communicate(timeout=HANG_SECONDS)[0]


def test_a_job_that_is_suspended_has_not_stalled(queued, on_cpu):
    """Rank 1 stops itself, and rank 0 is stopped while it waits. Both outsleep their patience."""
    path, options, expected = on_cpu("nve")
    mark = f"SUSPENDED={queued.folder}"
    patient = f"{mark} SLABMD_PATIENCE=2"
    job = start_two(queued, path, options, patient, f"{patient} QUEUED_SIGNAL=1:{signal.SIGSTOP:d}:3")

    def states():
        found = {}
        for folder in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if mark.encode() in (folder / "environ").read_bytes().split(b"\0"):
                    found[int(folder.name)] = (folder / "stat").read_text().rpartition(")")[2].split()[0]
        return found

    while "T" not in (ranks := states()).values():
        assert job.poll() is None
        time.sleep(0.02)
    waiting, stopped = sorted(ranks, key=lambda process: ranks[process] == "T")
    time.sleep(0.2)
    os.kill(waiting, signal.SIGSTOP)
    time.sleep(2.2)
    os.kill(waiting, signal.SIGCONT)
    time.sleep(0.1)
    os.kill(stopped, signal.SIGCONT)
    assert expected.checksum in job.communicate(timeout=HANG_SECONDS)[0]


def test_a_rank_that_stalls_on_another_node_ends_the_job(queued, on_cpu):
    path, options, _ = on_cpu("nve")
    switches = f"QUEUED_SIGNAL=1:{signal.SIGSTOP:d}:3 SLABMD_PATIENCE=1 SLABMD_RANKS_PER_NODE=1"
    result = queued.run(path, grid="1x1x2", switches=switches, status=None, **options)
    assert result.status != 0 and re.search(r"slabmd: step \d+: .* 1 s.* has stalled", result.stderr)
