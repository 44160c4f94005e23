"""Means with error bars, on series whose correlation time and transient are known, and slabmd-plot log."""

import csv

import numpy as np
import pytest

pytest.importorskip("matplotlib")
pytest.importorskip("tidynamics")
pytest.importorskip("scipy")

import matplotlib
from scipy import signal

from slabmd_tools import plot
from slabmd_tools.launch import UserError
from slabmd_tools.means import estimate
from support.scripts import call

LENGTH, TRIALS = 4000, 300


def noise(correlation_time, trials=TRIALS, length=LENGTH):
    """Series of mean 0 and variance 1, whose autocorrelation is exp(-lag / correlation_time)."""
    memory = np.exp(-1 / correlation_time)
    kicks = np.random.default_rng(1).normal(size=(trials, length + 1000))
    return signal.lfilter([np.sqrt(1 - memory**2)], [1, -memory], kicks)[:, -length:]


def transient(height, time):
    return height * np.exp(-np.arange(LENGTH) / time)


def exact_error(correlation_time, length):
    return np.sqrt(1 / np.tanh(0.5 / correlation_time) / length)


@pytest.mark.parametrize(
    ("correlation_time", "height", "time"),
    [(0.01, 0, 1), (3, 0, 1), (20, 0, 1), (10, 10, 100), (10, -3, 200), (10, 1000, 30), (0.01, 5, 200)],
)
def test_errors_have_the_exact_size_and_cover_the_true_mean(correlation_time, height, time):
    means = [estimate(7 + series + transient(height, time)) for series in noise(correlation_time)]
    ratios = [mean.error / exact_error(correlation_time, LENGTH - mean.start) for mean in means]
    assert np.mean(ratios) == pytest.approx(1, abs=0.05)
    # Two standard errors should cover 95%, which 300 trials tell to within 1.3%.
    assert np.mean([abs(mean.value - 7) < 2 * mean.error for mean in means]) == pytest.approx(0.95, abs=0.04)
    assert np.mean([bool(mean.doubt) for mean in means]) < 0.05
    start = np.median([mean.start for mean in means])
    assert abs(height) * np.exp(-start / time) < 0.25 and start <= 25 * time  # gone, and little is wasted


def test_the_error_of_an_oscillating_series_is_not_too_small():
    """A solid's pressure rings like this. Its swings cancel in the mean, so the error is on the safe side."""
    kicks = np.random.default_rng(2).normal(size=(TRIALS, LENGTH))
    means = [estimate(series) for series in signal.lfilter([1], [1, -1.8, 0.9], kicks)]
    assert 1 <= np.mean([mean.error for mean in means]) / np.std([mean.value for mean in means]) < 2.5


@pytest.mark.parametrize(
    ("correlation_time", "height", "time"), [(300, 0, 1), (10, 10, 1000), (10, 4, 4000)], ids=str
)
def test_a_run_that_is_too_short_is_doubted(correlation_time, height, time):
    doubts = [estimate(series + transient(height, time)).doubt for series in noise(correlation_time, 100)]
    assert np.mean([bool(doubt) for doubt in doubts]) > 0.75


def test_a_large_offset_costs_no_digits_and_a_constant_has_no_error():
    (series,) = noise(5, 1) + transient(10, 50)
    plain, shifted = estimate(series), estimate(1e9 + series)
    assert (shifted.start, shifted.error) == (plain.start, pytest.approx(plain.error))
    constant = estimate(np.full(50, 0.1))
    assert (constant.value, constant.error, constant.doubt) == (0.1, 0, "")


def write_log(path, **columns):
    count = len(next(iter(columns.values())))
    table = np.column_stack([10 * np.arange(count), 0.05 * np.arange(count), *columns.values()])
    np.savetxt(path, table, delimiter=",", header=",".join(["step", "time", *columns]), comments="")
    return path


def means_of(*words):
    output = words[0].with_name("means.csv")
    call(plot, "log", *words, "-o", output)
    return list(csv.DictReader(output.read_text().splitlines()))


def test_the_command_saves_means_and_errors_and_ignores_half_a_line(tmp_path):
    first, second = noise(10, 2)
    log = write_log(tmp_path / "a.csv", temperature=2 + first + transient(20, 100), pressure=second)
    with log.open("a") as file:
        file.write("40000,200,1e9,1")
    (row,) = means_of(log, "--columns", "temperature")
    assert list(row) == ["column", "mean", "error"]
    assert float(row["error"]) == pytest.approx(exact_error(10, LENGTH), rel=0.4)
    assert float(row["mean"]) == pytest.approx(2, abs=3 * float(row["error"]))
    (row,) = means_of(log, "--columns", "pressure", "--from-step", 30000)
    assert float(row["mean"]) == pytest.approx(second[3000:].mean())


def test_the_logs_of_real_runs_give_the_thermostats_temperature(slabmd, tmp_path):
    system = slabmd.generate("lj", 256)
    bath = {"thermostat": "langevin", "friction": 5, "steps": 3000, "energy_every": 5}
    slabmd.run(system, **bath, temperature=2, log="fixed.csv")
    slabmd.run(system, **bath, temperature=1, barostat="isotropic", log="free.csv")
    assert "volume" not in [row["column"] for row in means_of(tmp_path / "fixed.csv")]
    rows = {
        (row["run"], row["column"]): row for row in means_of(tmp_path / "fixed.csv", tmp_path / "free.csv")
    }
    for name, temperature in ("fixed", 2), ("free", 1):
        mean, error = (float(rows[name, "temperature"][key]) for key in ("mean", "error"))
        assert 0 < error < 0.02 * temperature and mean == pytest.approx(temperature, abs=5 * error)
    assert float(rows["fixed", "volume"]["error"]) == 0 < float(rows["free", "volume"]["error"])


def test_names_stay_text_and_a_doubt_is_shown(tmp_path, capsys):
    log = write_log(tmp_path / "_$a$.csv", **{"=$x^$": np.arange(100.0)})
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        call(plot, "log", log, "--columns", "=$x^$", "-o", tmp_path / "a.svg")
    picture = (tmp_path / "a.svg").read_text()
    assert ">=$x^$</text>" in picture and ">_$a$: 74." in picture and "(still drifting)" in picture
    assert "run for longer" in capsys.readouterr().out
    assert means_of(log, "--columns", "=$x^$")[0]["column"] == "'=$x^$"


@pytest.mark.parametrize(
    ("text", "words", "message"),
    [
        (b"", "", "not a file from slabmd's --log"),
        (b"\x89HDF\r\n\xff", "", "not a file from slabmd's --log"),
        (b"step,time,a\n" + b"0,0,1\n" * 9, "", "has 9 rows, and a mean takes 10"),
        (b"step,time,a\n" + b"0,0,1\n" * 20, "--from-step 1", "0 rows from step 1 on"),
        (b"step,time,b\n" + b"0,0,1\n" * 20, "", "no column 'a'; it has step, time, b"),
        (b"step,time,a\n" + b"0,0,1\n" * 20 + b"1,1,nan\n", "", "line 22: a is 'nan'"),
        (b"step,time,a\n0,0\n", "", "line 2: 2 values for 3 columns"),
        (b"step,time,a\n5,0,1\n0,0,1\n", "", "goes back after step 5"),
        (b"step,time,a\n", "-o a.csv", "is an input"),
    ],
    ids=range(9),
)
def test_a_bad_log_is_named(tmp_path, monkeypatch, text, words, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").write_bytes(text)
    with pytest.raises(UserError, match=message):
        call(plot, "log", "a.csv", "--columns", "a", *words.split())
