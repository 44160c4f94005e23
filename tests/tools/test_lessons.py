"""Runs the very commands of the lessons and the demo, and checks what the reader is told to observe."""

import json
import math
import os
import re

import numpy as np
import pytest

pytest.importorskip("matplotlib")

from PIL import Image

from slabmd_tools import plot
from support import ROOT, SLABMD
from support.scripts import call, code_blocks, shell

pytestmark = pytest.mark.slow
LESSONS = (ROOT / "docs" / "lessons.md").read_text().split("\n## ")[1:]


@pytest.fixture
def lesson(tmp_path):
    def run(number):
        commands = code_blocks(LESSONS[number - 1])
        output = shell(tmp_path, commands, CHECKOUT=str(ROOT)).stdout
        for picture in re.findall(r"\S+\.png", commands):
            Image.open(tmp_path / picture).verify()
        return output, {path.stem: json.loads(path.read_text()) for path in tmp_path.glob("*.json")}

    return run


def checksums(output):
    return re.findall(r"Checksum +(\w+)", output)


def test_every_lesson_is_complete_and_has_a_test():
    assert len(LESSONS) == sum(name.startswith("test_lesson_") for name in globals())
    assert all("**Observe.**" in text and "**Question.**" in text for text in LESSONS)
    answers = (ROOT / "docs" / "lesson-answers.md").read_text().split("\n## ")[1:]
    assert [text.split("\n")[0] for text in answers] == [text.split("\n")[0] for text in LESSONS]


def test_the_last_lesson_names_files_that_exist_and_its_edit_takes_effect(tmp_path):
    """The whole lesson builds the program again, so only `make stress` runs it."""
    named = re.findall(r"`(src/\S+)`", LESSONS[-1])
    assert named and all((ROOT / name).is_file() for name in named)
    before_building = code_blocks(LESSONS[-1]).partition("\nmake ")[0]
    commands = before_building + '\ndiff -r "$CHECKOUT/src" mine/src'
    changes = shell(tmp_path, commands, status=1, CHECKOUT=str(ROOT)).stdout
    assert len(re.findall(r"^> ", changes, re.MULTILINE)) == 1


def test_lesson_on_the_time_step(lesson):
    output, reports = lesson(1)
    errors = [
        np.ptp([row["conserved"] for row in reports[f"dt-{dt}"]["energy"]["table"]])
        for dt in (0.0025, 0.005, 0.01)
    ]
    assert np.divide(errors[1:], errors[:-1]) == pytest.approx([4, 4], rel=0.1)
    assert output.endswith("exit status 3\n") and output.count("\nSpeed") == 3


def test_lesson_on_halos(lesson):
    _, reports = lesson(2)
    for ranks in (2, 4, 8):
        halos = [domain["halo_atoms"] for domain in reports[f"slabs-{ranks}"]["domains"]]
        assert halos == pytest.approx([667] * ranks, rel=0.1)


def test_lesson_on_returned_forces(lesson):
    output, _ = lesson(3)
    assert re.search(r"rank 1 -> rank 0: 1 atoms?, 12 bytes", output)
    assert re.search(r"rank 0 -> rank 1: 1 forces?, 24 bytes", output)
    assert "(0, 0, 24)" in output


def test_lesson_on_imbalance(lesson):
    output, reports = lesson(4)
    work = {
        name: np.array([domain["work"] for domain in report["domains"]]) for name, report in reports.items()
    }
    shares = {name: each / each.mean() for name, each in work.items()}
    assert shares["off"].max() > 3
    assert shares["on"] == pytest.approx([1] * 4, rel=0.15)
    off, on = checksums(output)
    assert off == on


def test_lesson_on_sums(lesson):
    output, _ = lesson(5)
    assert len(set(re.findall(r"floats (\S+)", output))) == 3
    assert len(set(re.findall(r"integers (\S+)", output))) == 1
    one, two, three, flipped = checksums(output)
    assert one == two == three != flipped


def test_lesson_on_pme(lesson, tmp_path):
    _, reports = lesson(6)
    coarse, fine = (math.prod(reports[f"pme-{name}"]["pme"]["grid"]) for name in ("1e-2", "1e-6"))
    assert fine > 10 * coarse
    timeline = (tmp_path / "timeline.json").read_text()
    assert "transpose" in timeline and "grid halo" in timeline


def mean_halo(report):
    return np.mean([domain["halo_atoms"] for domain in report["domains"]])


def test_lesson_on_blocks(lesson):
    _, reports = lesson(7)
    halos = [mean_halo(reports[f"grid-{grid}"]) for grid in ("1x1x8", "1x2x4", "2x2x2")]
    assert halos == pytest.approx([670, 590, 640], rel=0.03)


def test_lesson_on_the_skin(lesson):
    output, reports = lesson(8)
    thin, usual, thick = (reports[f"skin-{skin}"]["rebuilds"] for skin in (0.03, 0.3, 1.5))
    assert thin >= 190 and thin > 3 * usual > 9 * thick
    assert len(set(checksums(output))) == 1


def test_lesson_on_scaling(lesson, tmp_path):
    lesson(9)
    ratios = {}
    for path in tmp_path.glob("*/*.json"):
        (run,) = (report := json.loads(path.read_text()))["workloads"]
        ratios[path.parent.name, report["ranks"]] = mean_halo(run) * report["ranks"] / run["atoms"]
    assert ratios["strong", 2] / ratios["weak", 2] == pytest.approx(2, rel=0.2)


def coefficients(output):
    return [float(value) for value in re.findall(r"^D = (\S+)", output, re.MULTILINE)]


@pytest.mark.stress  # the page on viewing has the same liquid
def test_lesson_on_diffusion(lesson):
    output, _ = lesson(10)
    short, long = output.split("wrote short.png")
    assert "not diffusion" in short and "not diffusion" not in long
    assert coefficients(long) == pytest.approx([0.03], rel=0.2)


def test_lesson_on_melting(lesson, tmp_path):
    lesson(11)
    for frames, least, most in (("1:5", 1, math.inf), ("-5:", 0, 0.5)):
        rdf = table(tmp_path, "rdf", tmp_path / "disks.h5md", f"--frames={frames}", "--range", 8)
        assert least < np.ptp(rdf["gAr_Ar"][rdf["r"] > 6]) < most


def table(tmp_path, *words):
    """The numbers behind a picture, by their headings."""
    call(plot, *words, "-o", tmp_path / "numbers.csv")
    return np.genfromtxt(tmp_path / "numbers.csv", delimiter=",", names=True, dtype=None, encoding="utf-8")


def test_lesson_on_maxwell(lesson, tmp_path):
    lesson(12)
    first, early, late = (
        table(tmp_path, "speeds", tmp_path / "gas.h5md", "--frames", frames) for frames in ("0", "2", "40:")
    )
    assert np.count_nonzero(first["measured"]) == 1
    assert early["measured"].max() > 3 * early["maxwell"].max() and np.count_nonzero(early["measured"]) > 10
    assert late["measured"] == pytest.approx(late["maxwell"], abs=0.025)
    assert 4 < np.average(late["speed"] ** 2, weights=late["measured"]) < 5  # a little hotter than at first


def test_notebook_on_maxwell(tmp_path):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    pytest.importorskip("ipykernel")
    notebook = nbformat.read(ROOT / "docs" / "maxwell.ipynb", as_version=4)
    probe = "print(fast_share, entropy[0] - largest, entropy[late].mean() - largest)"
    notebook.cells.append(nbformat.v4.new_code_cell(probe))
    settings = {"PATH": f"{SLABMD.parent}:{os.environ['PATH']}", "IPYTHONDIR": str(tmp_path)}
    nbclient.NotebookClient(notebook).execute(cwd=tmp_path, env=os.environ | settings)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 2
    fast_share, at_first, at_last = map(float, outputs[-1].text.split())
    assert fast_share == pytest.approx(math.exp(-4), rel=0.2)
    assert at_first < -2 and at_last == pytest.approx(0, abs=0.03)


def test_lesson_on_melting_at_constant_pressure(lesson, tmp_path):
    lesson(13)
    heating, cooling = (
        table(tmp_path, "order", tmp_path / f"{name}.h5md") for name in ("heating", "cooling")
    )
    last_solid = np.flatnonzero(heating["order"] > 0.35)[-1]
    first_liquid = np.flatnonzero(heating["order"] < 0.2)[0]
    solid, liquid = heating[last_solid - 10 : last_solid], heating[first_liquid : first_liquid + 10]
    assert solid["temperature"].mean() == pytest.approx(0.9, abs=0.1)
    assert liquid["volume_per_atom"].mean() > 1.1 * solid["volume_per_atom"].mean()
    assert cooling["order"].max() < 0.25

    logs = tmp_path / "crystal.csv", tmp_path / "liquid.csv"
    crystal, melt = table(tmp_path, "log", *logs, "--columns", "volume,total")["mean"].reshape(2, 2) / 500
    assert melt - crystal == pytest.approx([0.13, 0.93], rel=0.1)


def tensile_curve(tmp_path, log):
    """The first slopes of the stress and of the relative volume, and then the strain and the stress."""
    curve = table(tmp_path, "log", tmp_path / log, "--against", "strain_x", "--columns", "stress_x,volume")
    strain, stress, volume = (curve[name] for name in ("strain_x", "stress_x", "volume"))
    early = strain < 0.04
    modulus, swelling = (np.polyfit(strain[early], y[early], 1)[0] for y in (stress, volume / volume[0]))
    return modulus, swelling, strain, stress


def test_lesson_on_a_tensile_test(lesson, tmp_path):
    lesson(14)
    modulus, swelling, strain, stress = tensile_curve(tmp_path, "T-0.1.csv")
    assert [modulus, stress.max()] == pytest.approx([47, 5], rel=0.1)
    assert [swelling, strain[stress.argmax()]] == pytest.approx([0.4, 0.1], rel=0.2)
    assert stress[stress.argmax() :].min() < stress.max() / 2
    modulus, _, _, stress = tensile_curve(tmp_path, "T-0.4.csv")
    assert [modulus, stress.max()] == pytest.approx([31, 3], rel=0.25)


def test_the_page_on_a_tensile_test(tmp_path):
    shell(tmp_path, code_blocks((ROOT / "docs" / "tensile-test.md").read_text()))
    Image.open(tmp_path / "stress.png").verify()
    modulus, _, strain, stress = tensile_curve(tmp_path, "pull.csv")
    assert [modulus, stress.max(), strain[stress.argmax()]] == pytest.approx([80e4, 8e4, 0.1], rel=0.2)


@pytest.mark.stress
def test_lesson_in_the_code(lesson):
    output, _ = lesson(15)
    thin, thick, my_thin, my_thick = checksums(output)
    assert thin == thick and my_thin != my_thick
    assert output.count("pass\n") == 4


def test_results_of_the_page_on_viewing(tmp_path):
    page = (ROOT / "docs" / "viewing.md").read_text()
    assert coefficients(shell(tmp_path, code_blocks(page, "bash")).stdout) == pytest.approx(
        [0.029], rel=0.15
    )  # four standard errors
    volume = float(re.search(r"^volume,(.*),", (tmp_path / "means.csv").read_text(), re.MULTILINE)[1])
    assert volume == pytest.approx(735, rel=0.015)
    z, density = np.loadtxt(tmp_path / "profile.csv", delimiter=",", skiprows=1).T
    assert density[abs(z - z.mean()) < 2.5].mean() == pytest.approx(0.73, abs=0.04)
    assert density[z < 3].mean() < 0.05


def test_commands_of_the_page_on_viewing(tmp_path):
    pytest.importorskip("ase")
    pytest.importorskip("MDAnalysis")
    page = (ROOT / "docs" / "viewing.md").read_text()
    (tmp_path / "input").symlink_to(ROOT / "input")
    (tmp_path / "example.py").write_text(code_blocks(page, "python"))
    assert shell(tmp_path, code_blocks(page)).stdout.count("\nwrote ") == 4
    assert shell(tmp_path, "python3 example.py").stdout.count("[18.7 37.4 37.4") == 3


def test_demo(tmp_path):
    pytest.importorskip("scipy")
    output = shell(tmp_path, "demo pictures").stdout
    _, fixed, balanced = checksums(output)
    assert fixed == balanced
    for name in re.findall(r"\w+\.png", output):
        Image.open(tmp_path / "pictures" / name).verify()
    assert Image.open(tmp_path / "pictures" / "balancing.gif").n_frames > 10
