"""docs/architecture.md: its reading list has the stated size, its names exist, and its recipes compile."""

import re
import shutil
import subprocess

import pytest

from support import ROOT
from support.scripts import code_blocks

PAGE = (ROOT / "docs" / "architecture.md").read_text()
PROSE = re.sub(r"^```.*?^```$", "", PAGE, flags=re.MULTILINE | re.DOTALL)
CHECK = ["-fsyntax-only", "-Wall", "-Wextra", "-Werror", "-D_GNU_SOURCE", "-Isrc"]


def path_of(name):
    return ROOT / name if name.startswith(("src/", "cuda/", "tests/", "scripts/")) else ROOT / "src" / name


def test_the_core_has_the_stated_size():
    rows = re.findall(r"^\| \d+ \|.*\|(.*)\| (\d+) \|$", PAGE, re.MULTILINE)
    counted = [
        sum(path_of(name).read_text().count("\n") for name in re.findall(r"`(.*?)`", files))
        for files, _ in rows
    ]
    assert counted == pytest.approx([int(lines) for _, lines in rows], rel=0.2)
    stated = re.search(r"about ([\d,]+) lines in all", PAGE)[1]
    assert sum(counted) == pytest.approx(int(stated.replace(",", "")), rel=0.05)


def test_the_files_and_functions_that_it_names_exist():
    paths = re.findall(r"`([\w/]+(?:/|\.(?:[ch]|cuh?|py)))`", PROSE)
    assert paths and [name for name in paths if not path_of(name).exists()] == []
    sources = "".join(path.read_text() for path in (ROOT / "src").rglob("*.[ch]"))
    functions = re.findall(r"`(\w+)\(", PROSE)
    assert functions and [name for name in functions if f" {name}(" not in sources] == []


def add_lines(path, changes):
    """Puts each run of lines that are marked + below the unmarked lines before it."""
    lines = path.read_text().splitlines()
    for context, added in re.findall(r"((?:^ .*\n)+)((?:^\+.*\n)+)", changes, re.MULTILINE):
        wanted = [line.split() for line in context.splitlines()]
        words = [line.split() for line in lines]
        ends = [n for n in range(len(wanted), len(words) + 1) if words[n - len(wanted) : n] == wanted]
        assert len(ends) == 1, f"{path.name} has these lines {len(ends)} times:\n{context}"
        lines[ends[0] : ends[0]] = [line[1:] for line in added.splitlines()]
    path.write_text("\n".join(lines) + "\n")


@pytest.fixture(scope="module")
def cooked(tmp_path_factory):
    """A copy of the sources with all recipes applied, and the names of the files that those touch."""
    folder = tmp_path_factory.mktemp("recipes")
    shutil.copytree(ROOT / "src", folder / "src")
    new = re.findall(r"^```c\n/\* (\S+) \*/\n(.*?)^```$", PAGE, re.MULTILINE | re.DOTALL)
    assert len(new) == PAGE.count("```c\n") > 0
    for name, text in new:
        (folder / name).write_text(text)
    edits = re.findall(r"^--- (\S+)\n((?:[ +].*\n)+)", code_blocks(PAGE, "diff"), re.MULTILINE)
    for name, changes in edits:
        add_lines(folder / name, changes)
    return folder, [name for name, _ in new + edits]


def compile_in(folder, *command):
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_the_recipes_compile_for_the_cpu(cooked):
    """With the files that expand the lists of modules and of kernels."""
    folder, touched = cooked
    sources = [name for name in touched if name.endswith(".c")]
    sources += ["src/forces/forces.c", "src/md/all_kernels.c", "src/cpu/simd/launch.c"]
    compile_in(folder, "cc", "-std=c11", "-Wshadow", "-DISA=portable", *CHECK, *sources)


def test_the_recipes_compile_for_the_emulated_gpu(cooked):
    folder, _ = cooked
    includes = [f"-I{ROOT / name}" for name in ("cuda", "tests/emulator/include")]
    lenient = ["-Wno-unknown-pragmas", "-Wno-missing-field-initializers"]  # as the Makefile is
    compile_in(folder, "c++", "-std=c++17", *CHECK, *lenient, *includes, "-xc++", ROOT / "cuda" / "launch.cu")
