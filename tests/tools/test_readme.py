"""The README's commands, and the manual's links."""

import re
import shlex
from urllib.request import ProxyHandler, build_opener

import pytest

from support import ROOT, SLABMD
from support.scripts import shell
from support.watching import watching

README = (ROOT / "README.md").read_text()
FIRST, THEN = re.findall(r"```sh\n(.*?)```", README, re.DOTALL)
DEMO, *FURTHER, WATCH = THEN.splitlines()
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


def test_make_demo_starts_the_script_that_the_lessons_test_runs(tmp_path):
    make, *words = shlex.split(DEMO, comments=True)
    dry_run = shlex.join([make, "-ns", "-o", "all", "-C", str(ROOT), f"BUILD={tmp_path}", *words])
    assert shell(tmp_path, dry_run, MAKEFLAGS="").stdout.split()[-1] == "scripts/demo"


@pytest.mark.slow
def test_the_further_commands_run(tmp_path):
    for name, target in {
        "build": SLABMD.parent,
        "input": ROOT / "input",
        "scripts": ROOT / "scripts",
    }.items():
        (tmp_path / name).symlink_to(target)
    (tmp_path / "in.lammps").write_text(CRYSTAL)
    assert "PASS" in shell(tmp_path, "\n".join(FURTHER)).stdout
    assert (tmp_path / "water.h5md").is_file() and (tmp_path / "system.h5").is_file()


@pytest.mark.slow
def test_the_live_page_is_served(tmp_path):
    for package in ("bokeh", "freud", "matplotlib"):
        pytest.importorskip(package)
    script, *arguments = shlex.split(WATCH, comments=True)
    assert script == "scripts/slabmd-watch"
    (tmp_path / "input").symlink_to(ROOT / "input")
    with watching(tmp_path, *arguments) as server, build_opener(ProxyHandler({})).open(server.url) as page:
        assert b"Bokeh" in page.read()


PAGES = [ROOT / "README.md", ROOT / "input" / "README.md", *(ROOT / "docs").glob("*.md")]


def anchors(page):
    titles = re.findall(r"^#+ (.*)$", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def test_every_link_of_the_manual_leads_somewhere():
    broken = []
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []


def test_every_path_that_the_manual_names_exists():
    pattern = r"(?<![\w/.-])(?:src|cuda|tests|scripts|input|docs)/[\w./*-]*[\w/]"
    named = {(page.name, path) for page in PAGES for path in re.findall(pattern, page.read_text())}
    missing = [
        (page, path)
        for page, path in named
        if not list(ROOT.glob(path)) and not re.search("ripple|cooling", path)  # which the recipes make
    ]
    assert named and missing == []
