"""What an output may replace, and what --append may continue."""

import json
import shutil
import signal
import subprocess

import h5py
import numpy as np
import pytest

from support import ROOT, samples
from support.files import contents, items, put
from support.program import HANG_SECONDS, Program

DATA = ROOT / "tests" / "data"
KINDS = ["system", "checkpoint", "trajectory", "fields", "log", "report", "trace"]


@pytest.fixture(scope="module")
def one_of_each(tmp_path_factory):
    """The system lj.h5, and a file of each kind, named after it. The run had 20 steps and a frame every 5."""
    slabmd = Program(tmp_path_factory.mktemp("kinds"))
    shutil.copy(slabmd.generate("lj", 108).rename(slabmd.folder / "lj.h5"), slabmd.folder / "system")
    slabmd.run("lj.h5", steps=20, trajectory_every=5, fields_every=5, **{kind: kind for kind in KINDS[1:]})
    (slabmd.folder / "notes").write_text('{"verdict": "guilty"}')
    return slabmd.folder


@pytest.fixture
def slabmd(one_of_each, tmp_path):
    shutil.copytree(one_of_each, tmp_path, dirs_exist_ok=True)
    return Program(tmp_path)


def run(system="lj.h5", steps=20):
    return [system, "--backend", "cpu", "--steps", steps]


WRITERS = {kind: (kind, [*run(), f"--{kind}"]) for kind in KINDS[1:]} | {
    "generate": ("system", ["generate", "lj", "--atoms", 256, "-o"]),
    "bench": ("report", ["bench", "lj", "--backend", "cpu", "--atoms", 1, "--steps", 1, "--report"]),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_only_overwrite_replaces_a_file_of_another_kind(slabmd, writer):
    own, command = WRITERS[writer]
    (slabmd.folder / "link").symlink_to("notes")
    for other in {*KINDS, "link"} - {own}:
        assert "would replace a" in slabmd.refusal(*command, other)
    if own in ("trajectory", "fields", "log"):
        assert "--append" in slabmd.refusal(*command, own)
    else:
        (slabmd.folder / own).chmod(0o600)
        slabmd(*command, own)
        assert (slabmd.folder / own).stat().st_mode & 0o777 == 0o600
    slabmd(*command, "link", "--overwrite")
    assert b"guilty" not in (slabmd.folder / "notes").read_bytes()


def test_a_later_or_foreign_checkpoint_is_kept(slabmd):
    to = ["--checkpoint", "checkpoint"]
    for earlier in run(steps=19), [*run(steps=40), "--checkpoint-every", 10], [*run(), "--max-time", 100]:
        assert "the later step 20" in slabmd.refusal(*earlier, *to)
    for name in "particles/all/mass", "particles/all/box/edges", "forcefield/lj/c6":
        other = put(
            shutil.copy(slabmd.folder / "lj.h5", slabmd.folder / "other.h5"), {name: lambda x: 1.1 * x}
        )
        assert "another system" in slabmd.refusal(*run(other), *to)
    put(shutil.copy(slabmd.folder / "checkpoint", slabmd.folder / "odd"), {"/settings@dt": -1})
    assert "cannot be read" in slabmd.refusal(*run(), "--checkpoint", "odd")
    slabmd(*run(steps=21), *to, ranks=2)
    slabmd(*run(steps=1), *to, "--overwrite")
    assert items(slabmd.folder / "checkpoint")["/state@step"] == 1


def test_a_checkpoint_replaces_one_of_its_own_run_and_no_replicas(slabmd):
    heated = ["--thermostat", "langevin", "--checkpoint", "a"]
    slabmd(*run(), *heated)
    slabmd(*run("a", 0), "--checkpoint", "edited")
    edited = put(slabmd.folder / "edited", {"/settings@seed": 2})
    for replica in (
        ["--seed", 2],
        ["--temperature", 2],
        ["--friction", 3],
        ["--dt", 0.004],
        ["--new-velocities"],
    ):
        assert "another run" in slabmd.refusal(*run(), *heated, *replica)
    assert "another run" in slabmd.refusal(*run(edited), "--checkpoint", "a")
    assert "another run" in slabmd.refusal(*run(), *heated[:2], "--checkpoint", edited)
    # Two checkpoints may take turns, and the first command may be given again for longer.
    slabmd(*run("a"), "--checkpoint", "b")
    slabmd(*run("b"), "--checkpoint", "a", ranks=2)
    slabmd(*run(steps=61), *heated)
    assert items(slabmd.folder / "a")["/state@step"] == 61


def test_a_run_that_is_stopped_early_keeps_a_later_checkpoint(slabmd):
    put(slabmd.folder / "checkpoint", {"/state@step": 10**9})
    before = contents(slabmd.folder)
    command = slabmd.command(*run(steps=10**9), "--checkpoint", "checkpoint")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=slabmd.folder, **pipes) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGUSR1)
        stdout, stderr = process.communicate(timeout=HANG_SECONDS)
    assert "no checkpoint is written" in stderr and "\nCheckpoint " not in stdout
    assert contents(slabmd.folder) == before


@pytest.mark.parametrize("output", ["checkpoint", "report"])
def test_files_named_like_a_draft_or_a_lock_are_the_users(slabmd, output):
    folder, command = slabmd.folder, [*run(), f"--{output}", "out"]
    (folder / "out.partial").symlink_to("notes")
    assert "out.partial" in slabmd.refusal(*command)
    (folder / "out.lock").touch()  # as a killed job leaves it
    slabmd(*command)
    assert not list(folder.glob("out.*")) and "guilty" in (folder / "notes").read_text()
    assert "the same file" in slabmd.refusal(*command, "--trace", "out.lock")
    (folder / "out.lock").write_text("mine")
    slabmd(*command)
    assert (folder / "out.lock").read_text() == "mine"


def test_a_report_on_standard_output_does_not_replace_the_log(slabmd):
    log = slabmd.folder / "log"
    log.write_text("earlier\n")
    with log.open("a") as file:
        slabmd(*run(), "--report", "/dev/stdout", stdout=file)
    text = log.read_text()
    assert text.startswith("earlier\nslabmd ") and text.endswith("Verdict      pass\n")
    assert json.loads(text[text.index("{") : text.rindex("}") + 1])["last_step"] == 20


def appending(kind, path=None):
    return [f"--{kind}", path or kind, f"--{kind}-every", 5, "--append"]


@pytest.mark.parametrize("kind", ["trajectory", "fields"])
def test_append_drops_frames_only_for_the_files_own_checkpoint(slabmd, kind):
    assert "4 of its frames would be lost" in slabmd.refusal(*run(), *appending(kind))
    slabmd(*run(steps=0), "--checkpoint", "start")
    assert "4 of its frames would be lost" in slabmd.refusal(*run("start"), *appending(kind))

    slabmd(*run("checkpoint", 12), *appending(kind))
    slabmd(*run("checkpoint", 2), "--dt", 0.001, "--checkpoint", "branch")
    assert "2 of its frames would be lost" in slabmd.refusal(*run("branch"), *appending(kind))

    put(slabmd.folder / kind, {"/analysis/result": 42, "/alias": h5py.SoftLink("/analysis/result")})
    assert "drops the last 2 frames" in slabmd(*run("checkpoint", 5), *appending(kind)).stdout
    with h5py.File(slabmd.folder / kind) as file:
        assert file["step"][()].tolist() == [0, 5, 10, 15, 20, 25] and file["alias"][()] == 42


@pytest.mark.parametrize("kind", ["trajectory", "fields"])
def test_append_joins_no_other_system_and_no_other_run(slabmd, kind):
    heavy = put(
        shutil.copy(slabmd.folder / "checkpoint", slabmd.folder / "heavy"),
        {"particles/all/mass": np.full(108, 7)},
    )
    assert "another system" in slabmd.refusal(*run(heavy), *appending(kind))
    for steps in 20, 22:
        other = ["--checkpoint", "other", f"--{kind}", "its-own", "--overwrite"]
        slabmd(*run(steps=steps), "--thermostat", "langevin", *other)
        assert "another run" in slabmd.refusal(*run("other"), *appending(kind))


def test_a_refusal_of_the_fields_file_spares_the_trajectory(slabmd):
    slabmd(*run("checkpoint", 5), *appending("trajectory"))
    assert "not an HDF5" in slabmd.refusal(*run("checkpoint"), *appending("trajectory"), "--fields", "notes")


def test_a_trajectory_of_the_first_release_is_judged_by_its_frames(slabmd):
    old = ["--trajectory", "old.h5md", "--trajectory-every", 10, "--append"]
    shutil.copyfile(DATA / "version1-trajectory.h5md", slabmd.folder / "old.h5md")
    assert "would be lost" in slabmd.refusal(*run(DATA / "version1-system.h5"), *old)
    for name, words in ("mass", "another system"), ("position", "another run"):
        edited = shutil.copyfile(DATA / "version1-checkpoint.h5", slabmd.folder / "edited.h5")
        put(edited, {f"particles/all/{name}": lambda x: x + 0.001})
        assert words in slabmd.refusal(*run(edited), *old)
    for _ in range(2):
        slabmd(*run(DATA / "version1-checkpoint.h5", 10), *old)
    with h5py.File(slabmd.folder / "old.h5md") as file:
        assert file["step"][()].tolist() == [0, 20, 30]
        assert file["observables/dt/value"][()] == pytest.approx([0.08, 0.08, 0.04])


def fingerprint(slabmd, path, ranks=1):
    return slabmd("info", path, ranks=ranks).stdout.split("\nFingerprint  ")[1].strip()


def test_the_fingerprint_follows_the_system_and_not_its_state(slabmd):
    """Trajectories store it, so the value must never change."""
    assert fingerprint(slabmd, DATA / "version1-system.h5") == "e316e13ee9dea825"
    assert fingerprint(slabmd, DATA / "version1-checkpoint.h5", ranks=3) == "e316e13ee9dea825"
    edited = shutil.copyfile(DATA / "version1-checkpoint.h5", slabmd.folder / "edited.h5")
    put(edited, {"topology/angle_harmonic/parameters": [[61.0, 2.0]]})
    assert fingerprint(slabmd, edited) != "e316e13ee9dea825"

    water = samples.water(samples.REACTION_FIELD).write(slabmd.folder / "water.h5")
    slabmd.run(water, steps=1, checkpoint="water-1.h5", thermostat="langevin", temperature=300, friction=3)
    assert fingerprint(slabmd, water) == fingerprint(slabmd, "water-1.h5")


def test_titles_names_and_paths_stay_text(slabmd):
    hostile = "a\x1b[2J\nVerdict\x9b\u202e\xe9"
    system = (slabmd.folder / "lj.h5").rename(slabmd.folder / f"{hostile}\udcff.h5")
    put(system, {"/slabmd@title": hostile, "/types/name": [hostile]})
    result = slabmd.run(system, steps=0, checkpoint=f"{hostile}.out", report="text.json")
    shown = "a [2J Verdict  \xe9"
    assert result.stdout.count(shown) == 4 and f"{shown}?.h5" in result.stdout
    assert result.report["title"].endswith("Verdict\x9b\u202e\xe9")
    texts = [
        result.stdout,
        (slabmd.folder / "text.json").read_text(),
        slabmd("info", system, "--overwrite").stdout,
        slabmd("info", f"{system}-absent", status=2).stderr,
        slabmd("generate", "lj", "--atoms", 1, "-o", f"{hostile}.new").stdout,
    ]
    assert all(line.isprintable() for text in texts for line in text.split("\n"))
