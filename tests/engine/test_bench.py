"""`slabmd bench`: its reference energies, its verdicts and its checksums."""

import json
import re
import subprocess

import h5py
import numpy as np
import pytest

from support import ROOT, SLABMD, System, protocols, samples
from support.reference import Reference
from test_sites import molecules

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


@pytest.mark.parametrize(("ranks", "grid"), [(3, [1, 1, 3]), (8, [2, 2, 2])])
def test_weak_scaling_grows_the_box_towards_a_cube(slabmd, ranks, grid):
    options = ["lj", *SMALL, "--scaling", "weak", "--repeats", 1]
    one, many = (bench(slabmd, *options, ranks=count).report["workloads"]["lj"] for count in (1, ranks))
    assert (many["atoms"], many["grid"], many["verdict"]) == (ranks * one["atoms"], grid, "pass")
    assert many["box"]["edges"] == pytest.approx(np.multiply(one["box"]["edges"], grid))


# ---- A system file as the workload


def test_a_file_ends_on_the_bits_of_its_run_on_any_rank_count(slabmd, backend):
    """It is a checkpoint, whose steps do not start from 0, and it has virtual sites."""
    system = molecules(constrained=True, thermostat="bussi", temperature=2.0)
    slabmd.run(system, steps=7, checkpoint="state.h5")
    words = ["state.h5", "--steps", 10, "--repeats", 1]
    one = bench(slabmd, *words)
    run = one.report["workloads"]["state.h5"]
    assert (run["first_step"], run["last_step"], run["performance"]["timed_steps"]) == (7, 17, 8)
    assert run["checksum"].endswith(slabmd.run("state.h5", steps=10).checksum)
    for more in [], ["--each"]:
        two = bench(slabmd, *words, "--expect", one.report["checksum"], *more, ranks=2)
        assert results(two, "state.h5")["expect"] == "pass"


def test_a_file_keeps_its_strain(slabmd):
    path = protocols.strained().write(slabmd.folder / "strained.h5")
    run = bench(slabmd, path.name, "--steps", 40, "--repeats", 1).report["workloads"][path.name]
    strained, unstrained = (slabmd.run(path, steps=40, strain_rate=rate).checksum for rate in (None, 0))
    assert strained != unstrained and run["checksum"].endswith(strained)


def test_files_that_differ_only_in_a_velocity_do_not_compare(slabmd):
    system = samples.fluid()
    system.write(slabmd.folder / "a.h5")
    system.velocity[3, 0] += 0.01
    system.write(slabmd.folder / "b.h5")
    words = ["--steps", 2, "--repeats", 1]
    checksum = bench(slabmd, "a.h5", "b.h5", *words).report["checksum"]
    assert [part.split("-")[0] for part in checksum.split(",")] == ["file", "fileb"]
    assert "another system" in bench(slabmd, "b.h5", *words, "--expect", checksum, status=2).stderr


def test_a_flat_file_is_tiled_in_its_plane(slabmd):
    words = [ROOT / "input" / "disks.h5", "--steps", 2, "--repeats", 1, "--replicate", "2x1x1"]
    one, two = (bench(slabmd, *words, "--scaling", "weak", ranks=ranks) for ranks in (1, 2))
    one, two = one.report["workloads"]["disks.h5"], two.report["workloads"]["disks.h5"]
    assert (two["atoms"], two["grid"]) == (2 * one["atoms"], [1, 2, 1])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("lj absent.h5", "absent.h5"),
        ("waters", "unknown workload 'waters'"),
        ("fluid.h5 ./fluid.h5", "named twice"),
        ("fluid.h5 --atoms 100", "--replicate tiles one"),
        ("lj --replicate 2x1x1", "needs a system file"),
        ("fluid.h5 --report fluid.h5 --overwrite", "would replace the input"),
        ("--links", "at least two ranks"),
        ("--links --each", "--links has no meaning"),
    ],
)
def test_a_bad_request_is_refused_before_anything_runs(slabmd, words, message):
    samples.fluid().write(slabmd.folder / "fluid.h5")
    assert message in slabmd.refusal("bench", "--backend", "cpu", *words.split())


# ---- Burning in


def test_a_burn_in_lasts_as_long_as_asked_and_catches_a_bit_that_flips_once(slabmd):
    words = ["lj", *SMALL, "--repeats", 1, "--burn-in", 0.2]
    check = bench(slabmd, *words).report["workloads"]["lj"]["checks"]["burn-in"]
    assert check["result"] == "pass" and float(re.search(r"in (\S+) s", check["detail"])[1]) >= 0.2
    faulty = bench(slabmd, *words, "--each", ranks=2, env={"SLABMD_FLIP_BIT": "1,3"}, status=3)
    (suspect,) = (entry for entry in faulty.report["suspects"] if entry["reason"] == "wrong")
    assert suspect["rank"] == 1 and "burn-in" in suspect["detail"]
