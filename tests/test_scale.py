"""slabmd-scale and the Slurm script. Efficiencies are checked on reports with made-up times."""

import copy
import json
import re

import pytest

pytest.importorskip("matplotlib")

from slabmd_tools import scale, scale_model
from slabmd_tools.frames import Frames
from slabmd_tools.launch import UserError
from support import ROOT, Program
from support.scripts import LAUNCHER, call, shell, stand_in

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


def test_model_of_a_step_worked_by_hand(capsys):
    # 30,000 halo atoms at 1 GB/s: 360 us of coordinates, of which 10 are hidden; 720 of forces; 1440 / 10.
    network = ["--bandwidth", "1", "--latency-us", "0", "--message-us", "0"]
    call(scale, "model", *CUBE, *network, "--ranks", "50")
    row = rows_of(capsys.readouterr().out)[1]
    assert (row["pulses"], row["halo/home"]) == ("2", "1.50")
    assert (row["compute"], row["packing"], row["messages"]) == ("40", "30", "1214")


def test_transposes_get_cheaper_and_then_dearer(capsys):
    call(scale, "model", *CUBE, "--grid-spacing", "0.5")
    times = [float(row["transposes"]) for row in rows_of(capsys.readouterr().out)]
    assert times[0] == 0 and min(times[1:]) < min(times[1], times[-1])


def test_model_counts_the_bytes_that_slabmd_sends(slabmd):
    report = slabmd.run(slabmd.generate("lj", 500), steps=1, ranks=2).report
    halo = sum(domain["halo_atoms"] for domain in report["domains"])
    assert report["halo"]["bytes_per_step"] == halo * (scale_model.COORDINATE_BYTES + scale_model.FORCE_BYTES)


@pytest.mark.slow
def test_slurm_jobs_chain_to_the_bits_of_one_run(slabmd, tmp_path):
    system = slabmd.generate("lj", 500)
    stand_in(tmp_path, "srun", f'[[ $1 != --nodes* ]] || exec "${{@:3}}"\nexec {LAUNCHER} -n 2 "$@"')
    stand_in(tmp_path, "sbatch", 'printf "%q " "${@:2}" > queue')
    job = f"'{ROOT}/scripts/job.slurm' '{system}' 60 --trajectory-every 20"
    shell(tmp_path, job, MAX_TIME="0.000001", SLURM_JOB_NAME="chain")
    shell(tmp_path, "mv queue next; bash next", SLURM_JOB_NAME="chain")
    assert not (tmp_path / "queue").exists()
    assert "already at step 60" in shell(tmp_path, job, SLURM_JOB_NAME="chain").stdout
    assert (
        slabmd.run(tmp_path / "chain.checkpoint.h5", steps=0).checksum
        == slabmd.run(system, steps=60).checksum
    )
    assert {0, 20, 40, 60} <= set(Frames(tmp_path / "chain.h5md").steps)
