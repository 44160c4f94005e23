"""Runs the very commands of the lessons and the demo, and checks what the reader is told to observe."""

import json
import math
import re

import numpy as np
import pytest

pytest.importorskip("matplotlib")

from PIL import Image

from support import ROOT
from support.scripts import code_blocks, shell

pytestmark = pytest.mark.slow
LESSONS = (ROOT / "docs" / "lessons.md").read_text().split("\n## ")[1:]


@pytest.fixture
def lesson(tmp_path):
    def run(number):
        commands = code_blocks(LESSONS[number - 1])
        output = shell(tmp_path, commands).stdout
        for picture in re.findall(r"\S+\.png", commands):
            Image.open(tmp_path / picture).verify()
        return output, {path.stem: json.loads(path.read_text()) for path in tmp_path.glob("*.json")}

    return run


def checksums(output):
    return re.findall(r"Checksum +(\w+)", output)


def test_every_lesson_is_complete_and_has_a_test():
    assert len(LESSONS) == sum(name.startswith("test_lesson_") for name in globals())
    assert all("**Observe.**" in text and "**Question.**" in text for text in LESSONS)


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
    shares = {
        name: np.array([4 * domain["atoms"] / report["atoms"] for domain in report["domains"]])
        for name, report in reports.items()
    }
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
    assert fine > 100 * coarse
    timeline = (tmp_path / "timeline.json").read_text()
    assert "transpose" in timeline and "grid halo" in timeline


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
