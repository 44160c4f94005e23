"""`slabmd bench --links`, with an MPI whose messages from one rank to another are late or spoilt."""

import itertools
import json
import socket

import pytest

from support.preload import preload

# Passes each send on to MPI. Only the ranks matter here, so the other arguments are taken as whole registers.
FAULTY_LINK = """#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>
typedef int Send(char *, int, long, int, int, long, void *);
int MPI_Isend(char *data, int count, long type, int to, int tag, long comm, void *request) {
    const char *rank = getenv("PMI_RANK") ? getenv("PMI_RANK") : getenv("OMPI_COMM_WORLD_RANK");
    if (atoi(rank) == 2 && to == 1 && !getenv("SPOILS"))
        usleep(5000);
    else if (atoi(rank) == 2 && to == 1 && count > 100000)
        data[count / 2] ^= 4;
    return ((Send *)dlsym(RTLD_NEXT, "PMPI_Isend"))(data, count, type, to, tag, comm, request);
}"""


def links(slabmd, *words, env, ranks=3, status=0):
    words = ["bench", "--links", "--backend", slabmd.backend, "--report", "links.json", *words]
    result = slabmd(*words, ranks=ranks, env=env, status=status)
    result.report = json.loads((slabmd.folder / "links.json").read_text())
    return result


def test_every_pair_of_neighbours_is_timed_both_ways(slabmd, backend):
    report = links(slabmd, env={"SLABMD_RANKS_PER_NODE": "2"}).report
    kinds = {(link["from"], link["to"]): link["kind"] for link in report["links"]}
    assert kinds == {
        pair: "between nodes" if 2 in pair else "ipc" for pair in itertools.permutations(range(3), 2)
    }
    assert all(link["latency_us"] > 0 and link["bytes_per_second"] > 0 for link in report["links"])
    assert report["verdict"] == "pass" and report["workloads"] == []


def test_slabs_have_only_two_neighbours_and_a_named_workload_runs_too(slabmd):
    report = links(slabmd, "lj", "--atoms", 500, "--steps", 2, "--grid", "1x1x4", ranks=4, env={}).report
    assert {(link["to"] - link["from"]) % 4 for link in report["links"]} == {1, 3}
    assert len(report["links"]) == 8 and report["workloads"][0]["verdict"] == "pass"


@pytest.mark.parametrize("per_node", ["1", "3"])
def test_a_delay_in_one_link_is_named_by_its_hosts(slabmd, per_node):
    env = preload(slabmd.folder, "link", FAULTY_LINK) | {"SLABMD_RANKS_PER_NODE": per_node}
    result = links(slabmd, env=env)
    (suspect,) = (entry for entry in result.report["suspects"] if {entry["rank"], entry["peer"]} == {1, 2})
    host = socket.gethostname()
    assert (suspect["reason"], suspect["host"], suspect["peer_host"]) == ("link", host, host)
    assert (
        f"between rank {suspect['rank']} on {host} and rank {suspect['peer']} on {host} is slow"
        in result.stdout
    )


def test_a_link_that_spoils_a_bit_is_a_fail(slabmd):
    env = preload(slabmd.folder, "link", FAULTY_LINK) | {"SPOILS": "1"}
    result = links(slabmd, "--transport", "mpi", env=env, status=3)
    wrong = [
        {entry["rank"], entry["peer"]} for entry in result.report["suspects"] if entry["reason"] == "wrong"
    ]
    assert wrong == [{1, 2}] and "changes the contents" in result.stderr


def test_an_option_for_workloads_needs_one(slabmd):
    assert "--steps needs a workload" in slabmd("bench", "--links", "--steps", 5, ranks=2, status=2).stderr
