"""`slabmd bench`: its reference energies, its verdicts and its checksums."""

import json
import re
import subprocess

import h5py
import numpy as np
import pytest

from support import SLABMD, System
from support.reference import Reference

SMALL = ["--atoms", 1000, "--steps", 10]


def bench(slabmd, *arguments, **keywords):
    """The terminal output, and the report with its workloads by name."""
    result = slabmd("bench", "--backend", slabmd.backend, "--report", "bench.json", *arguments, **keywords)
    result.report = json.loads((slabmd.folder / "bench.json").read_text())
    result.report["workloads"] = {workload["name"]: workload for workload in result.report["workloads"]}
    return result


def results(run, workload):
    return {name: check["result"] for name, check in run.report["workloads"][workload]["checks"].items()}


def lennard_jones(epsilon, sigma, cutoff):
    return {"epsilon": epsilon, "sigma": sigma, "cutoff": cutoff, "modifier": "shift"}


def as_documented(kind, position, edges):
    """Generated coordinates, under the force field that docs/benchmarking.md gives."""
    ids = np.arange(len(position))
    if kind == "lj":
        return System(edges, position, lj=lennard_jones([[1.0]], [[1.0]], 2.5))
    if kind == "chain":
        bonds = np.column_stack([ids - 1, ids])[ids % 100 != 0]
        topology = {"bond_fene": (bonds, [[30, 1.5, 1, 1]]), "exclusion": (bonds, None)}
        return System(edges, position, lj=lennard_jones([[1.0]], [[1.0]], 1.12), topology=topology)
    return System(
        edges,
        position,
        units="molecular",
        species=(ids % 3 > 0).astype(int),
        charge=np.where(ids % 3 > 0, 0.417, -0.834),
        lj=lennard_jones([[0.635968, 0], [0, 0]], np.full((2, 2), 0.315075), 0.9),
        coulomb={"method": "pme", "cutoff": 0.9},
        topology={"exclusion": (np.column_stack([ids, ids - ids % 3 + (ids + 1) % 3]), None)},
    )


@pytest.mark.parametrize("kind", ["lj", "chain", "water"])
def test_the_stored_reference_energy_is_what_numpy_computes(slabmd, kind):
    with h5py.File(slabmd.generate(kind, 1)) as file:
        system = as_documented(
            kind, file["particles/all/position"][...], file["particles/all/box/edges"][...]
        )
    computed = sum(Reference(system).energy.values()) / len(system)
    workload = bench(slabmd, kind, "--atoms", 1, "--steps", 1, "--repeats", 1).report["workloads"][kind]
    assert workload["reference_potential_per_atom"] == pytest.approx(computed, rel=2e-7)
    assert workload["checks"]["energy"]["result"] == "pass"


@pytest.mark.slow
def test_all_workloads_pass_every_check_and_report_the_median_repeat(slabmd, backend):
    run = bench(slabmd, "--atoms", 600, "--steps", 100)
    assert run.report["verdict"] == "pass" and list(run.report["workloads"]) == ["lj", "chain", "water"]
    assert run.stdout.endswith(f"\n{run.report['checksum']}\n")
    for name, workload in run.report["workloads"].items():
        expected = ["energy", "temperature", "repeats"] + ["conservation"] * (name != "chain")
        assert results(run, name) == dict.fromkeys(expected, "pass")
        assert workload["performance"]["timed_steps"] == 80
        assert workload["performance"]["ms_per_step"] == np.median(workload["repeats_ms_per_step"])
        assert re.search(rf"^{name} +{workload['atoms']} .* PASS$", run.stdout, re.M)


def test_a_checksum_holds_on_another_rank_count_with_pme_too(slabmd, backend):
    one = bench(slabmd, *SMALL, "--repeats", 1)
    two = bench(slabmd, *SMALL, "--repeats", 1, "--expect", one.report["checksum"], ranks=2)
    assert [results(two, name)["expect"] for name in two.report["workloads"]] == ["pass"] * 3
    water = [run.report["workloads"]["water"] for run in (one, two)]
    assert "pme" in water[1] and len(water[1]["domains"]) == 2
    assert water[0]["checksum"] == water[1]["checksum"]
    assert two.report["workloads"]["lj"]["halo"]["bytes_per_step"] > 0 and "slowest rank" in two.stdout


def test_one_flipped_bit_on_one_rank_is_a_fail(slabmd, backend):
    checksum = bench(slabmd, "lj", *SMALL, "--repeats", 1).report["checksum"]
    faulty = {"ranks": 2, "env": {"SLABMD_FLIP_BIT": "1,3"}, "status": 3}

    run = bench(slabmd, "lj", "chain", *SMALL, "--repeats", 2, **faulty)
    assert results(run, "lj")["repeats"] == "fail" and results(run, "lj")["energy"] == "pass"
    assert run.report["verdict"] == "fail" and "performance" not in run.report["workloads"]["lj"]
    assert re.search(r"^lj +\d+ +- +- +FAIL\nchain .* PASS$", run.stdout, re.M)
    assert run.stderr.count("lj failed the repeats check") == 1 and run.report["checksum"].startswith(
        "chain-"
    )

    run = bench(slabmd, "lj", *SMALL, "--repeats", 1, "--expect", checksum, **faulty)
    assert results(run, "lj")["expect"] == "fail"


def test_a_checksum_from_other_conditions_is_not_comparable(slabmd):
    def why_not(checksum, *arguments):
        run = bench(slabmd, "lj", *SMALL, "--repeats", 1, "--expect", checksum, *arguments, status=2)
        verdicts = (
            results(run, "lj")["expect"],
            run.report["workloads"]["lj"]["verdict"],
            run.report["verdict"],
        )
        assert verdicts == ("not comparable",) * 3 and "cannot be compared" in run.stderr
        assert re.search(r"^lj .*  not comparable$", run.stdout, re.M)
        return run.report["workloads"]["lj"]["checks"]["expect"]["detail"]

    first = bench(slabmd, "lj", *SMALL, "--repeats", 1).report
    name, build, machine, settings, _ = first["checksum"].split("-")
    assert "another build" in why_not(
        "-".join([name, f"{int(build, 16) ^ 1:06x}", machine, settings, "0" * 16])
    )
    assert "steps" in why_not(first["checksum"], "--steps", 11)
    assert "no part" in why_not(first["checksum"].replace("lj", "chain"))
    if first["isa"] != "portable":
        assert "instruction set" in why_not(first["checksum"], "--isa", "portable")


def test_a_stripped_program_is_the_same_build(slabmd):
    arguments = ["lj", "--atoms", "1", "--steps", "2", "--repeats", "1"]
    checksum = bench(slabmd, *arguments).report["checksum"]
    stripped = slabmd.folder / "stripped"
    subprocess.run(["strip", "-o", stripped, SLABMD], check=True)
    command = [stripped, "bench", "--backend", "cpu", *arguments, "--expect", checksum]
    assert "expect        PASS" in subprocess.check_output(command, text=True)


def test_weak_scaling_lengthens_the_box_with_the_rank_count(slabmd):
    one, three = (
        bench(slabmd, "lj", *SMALL, "--scaling", "weak", "--repeats", 1, ranks=ranks).report["workloads"][
            "lj"
        ]
        for ranks in (1, 3)
    )
    assert three["atoms"] == 3 * one["atoms"] and three["verdict"] == "pass"
    assert three["box"]["edges"] == pytest.approx(np.multiply(one["box"]["edges"], [1, 1, 3]))
