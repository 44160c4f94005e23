"""The JSON report, and the terminal output that tells the same."""

import json
import os
import re

import h5py
import numpy as np
import pytest

from support import samples

TERMS = ["bond", "angle", "dihedral", "improper", "cmap", "lj", "coulomb"]


def read_strictly(path):
    def refuse(constant):
        raise ValueError(f"{constant} is not JSON")

    return json.loads(path.read_bytes().decode("utf-8"), parse_constant=refuse)


def test_the_figures_agree_with_each_other_and_with_the_terminal(slabmd, backend):
    result = slabmd.run(slabmd.generate("chain", 1000), steps=50, warmup=15, energy_every=20, ranks=2)
    report, atoms = result.report, result.report["atoms"]
    assert (report["verdict"], report["ranks"], report["backend"], report["steps"]) == (
        "pass",
        2,
        backend,
        50,
    )
    assert re.fullmatch("[0-9a-f]{16}", result.checksum) and result.checksum in result.stdout

    table = report["energy"]["table"]
    shown = np.array(re.findall(r"^ +(\d+)" + r" +([-+.\de]+)" * 7 + "$", result.stdout, re.M), float)
    columns = ["step", "time", "potential", "kinetic", "total", "conserved", "temperature", "pressure"]
    assert [row["step"] for row in table] == [0, 20, 40, 50]
    assert shown == pytest.approx(np.array([[row[name] for name in columns] for row in table]), rel=1e-4)
    assert (table[0], table[-1]) == (result.initial, result.final)
    for row in table:
        assert row["potential"] == pytest.approx(sum(row[term] for term in TERMS))
        assert row["total"] == pytest.approx(row["potential"] + row["kinetic"])

    speed = report["performance"]
    assert speed["timed_steps"] == 35 and speed["ns_per_day"] is None
    assert speed["ms_per_step"] == pytest.approx(1e3 * speed["seconds"] / 35)
    assert speed["atom_steps_per_second"] == pytest.approx(1e3 * atoms / speed["ms_per_step"])
    assert f"{speed['ms_per_step']:.4g} ms/step" in result.stdout
    for timer in report["timers"].values():
        each = timer["per_rank"]
        assert (timer["min"], timer["max"]) == (min(each), each[timer["slowest_rank"]]) and timer[
            "max"
        ] == max(each)
        assert timer["mean"] == pytest.approx(np.mean(each))

    low, high = report["domains"]
    assert low["atoms"] + high["atoms"] == atoms and low["z_high"] == pytest.approx(high["z_low"])
    assert min(low["halo_atoms"], high["halo_atoms"], report["halo"]["bytes_per_step"]) > 0
    assert ("share one card" in result.stdout) == (report["ranks_per_device"] > 1)


@pytest.mark.parametrize("ranks", [1, 2])
def test_phase_times_are_not_negative_and_add_up(slabmd, backend, ranks):
    """With PME, angles and frequent pauses, a GPU stamps its phases on several queues."""
    system = samples.melt().but(charge=np.resize([0.2, -0.2], 192), coulomb={"method": "pme", "cutoff": 2.5})
    report = slabmd.run(system, steps=60, thermostat="bussi", ranks=ranks).report
    times = np.array([timer["per_rank"] for timer in report["timers"].values()])
    assert times.min() >= 0
    assert times.sum(0).max() == pytest.approx(report["performance"]["seconds"], rel=0.2, abs=0.05)


def test_explain_tells_the_real_messages(slabmd, backend):
    """With a fixed skin and fixed faces, a halo changes only at a rebuild."""
    system, options = slabmd.generate("lj", 2000), {"ranks": 3, "skin": 0.3, "balance": "off"}
    told = slabmd.run(system, steps=30, explain=True, **options)
    stories = re.findall(r"Step (\d+) is the first (\w+) step\.(.*?)Kick: the new", told.stdout, re.S)
    assert [kind for _, kind, _ in stories] == ["ordinary", "rebuild"]
    for step, _, story in stories:
        domains = slabmd.run(system, steps=step, **options).report["domains"]
        for rank, domain in enumerate(domains):
            above, count = (rank + 1) % 3, domain["halo_atoms"]
            assert f"rank {above} -> rank {rank}: {count} atoms" in story
            assert f"rank {rank} -> rank {above}: {count} forces" in story
    assert re.findall(r"now owns (\d+)", story) == [str(domain["atoms"]) for domain in domains]
    assert told.checksum == slabmd.run(system, steps=30).checksum


def test_ns_per_day_follows_from_the_time_step(slabmd):
    speed = slabmd.run(slabmd.generate("water", 700), steps=2, dt=0.001).report["performance"]
    assert speed["ns_per_day"] == pytest.approx(1e-6 * 86400e3 / speed["ms_per_step"])


def test_no_steps_have_no_speed_and_any_title_stays_valid(slabmd):
    system = slabmd.generate("lj", 256)
    with h5py.File(system, "r+") as file:
        file["slabmd"].attrs["title"] = np.bytes_('"Å"\\\n\x1b'.encode() + b"caf\xe9 " + "水".encode() * 100)
    result = slabmd.run(system, steps=0, report="report.json")
    report = read_strictly(slabmd.folder / "report.json")
    assert report["title"].startswith('"Å"\\') and "水水" in report["title"] and "\x1b" not in result.stdout
    assert report["performance"]["ms_per_step"] is None and "ms/step" not in result.stdout
    assert result.initial == result.final


def test_an_unsound_run_has_a_reason_no_speed_and_spares_the_checkpoint(slabmd):
    slabmd.run(slabmd.generate("lj", 256), steps=20, checkpoint="state.h5")
    good = (slabmd.folder / "state.h5").read_bytes()
    options = {
        "checkpoint": "state.h5",
        "checkpoint_every": 10,
        "report": "report.json",
        "trace": "trace.json",
    }
    result = slabmd.run("state.h5", steps=200, dt=0.1, ranks=2, status=3, **options)
    report = read_strictly(slabmd.folder / "report.json")
    assert report["verdict"] == "fail" and result.stderr.count(f"slabmd: {report['reason']}\n") == 1
    assert not {"performance", "checksum", "timers"} & set(report) and "atom-steps" not in result.stdout
    assert (slabmd.folder / "state.h5").read_bytes() == good
    assert read_strictly(slabmd.folder / "trace.json")["traceEvents"]


def test_a_report_goes_down_a_pipe_or_through_a_link_and_leaves_both_in_place(slabmd):
    system = slabmd.generate("lj", 256)
    pipe, link = slabmd.folder / "pipe", slabmd.folder / "link.json"
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        slabmd(system, "--steps", 0, "--backend", "cpu", "--report", pipe)
        assert json.load(reader)["verdict"] == "pass" and pipe.is_fifo()
    link.symlink_to("target.json")
    assert slabmd.run(system, steps=0, report=link).report["verdict"] == "pass" and link.is_symlink()
    assert sorted(os.listdir(slabmd.folder)) == sorted([system.name, "pipe", "link.json", "target.json"])
