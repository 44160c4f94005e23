"""The README's commands, and the manual's links."""

import re

import pytest

from support import ROOT, SLABMD
from support.scripts import shell

README = (ROOT / "README.md").read_text()
FIRST, THEN = re.findall(r"```sh\n(.*?)```", README, re.DOTALL)
CRYSTAL = """lattice fcc 0.8
region box block 0 4 0 4 0 4
create_box 1 box
create_atoms 1 box
mass 1 1
pair_style lj/cut 2.5
pair_coeff 1 1 1 1
"""


def test_ci_runs_the_first_commands():
    for line in FIRST.splitlines():
        assert line.split("#")[0].strip() in (ROOT / ".ci" / "run").read_text()


@pytest.mark.slow
def test_the_further_commands_run(tmp_path):
    demo, commands = THEN.split("\n", 1)
    assert demo.startswith("make demo")  # which test_lessons.py runs
    for name, target in {
        "build": SLABMD.parent,
        "input": ROOT / "input",
        "scripts": ROOT / "scripts",
    }.items():
        (tmp_path / name).symlink_to(target)
    (tmp_path / "in.lammps").write_text(CRYSTAL)
    assert "PASS" in shell(tmp_path, commands).stdout
    assert (tmp_path / "water.h5md").is_file() and (tmp_path / "system.h5").is_file()


def anchors(page):
    titles = re.findall(r"^#+ (.*)$", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def test_every_link_of_the_manual_leads_somewhere():
    broken = []
    for page in [ROOT / "README.md", ROOT / "input" / "README.md", *(ROOT / "docs").glob("*.md")]:
        for name, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []
