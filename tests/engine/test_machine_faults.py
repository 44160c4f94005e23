"""When the machine or the paths let a run down: one message, the right status, no hang and no damage."""

import os
import re
import resource
import shutil
import subprocess

import pytest

from support import MPIRUN, SLABMD
from support.program import HANG_SECONDS

OUTPUTS = ["trajectory", "fields", "checkpoint", "report", "trace"]
# The atoms fit, so the run is not refused; their lists do not.
LONG_LISTS = ["--steps", 0, "--replicate", "8x8x8", "--skin", 14]
OUT_OF_MEMORY = r"slabmd: out of (?:host )?memory.*\n"


@pytest.fixture
def tight_kilobytes():
    """A limit on data that leaves some 100 MB beyond what the libraries take."""
    if os.environ.get("SLABMD_SANITIZED") == "1":
        pytest.skip("AddressSanitizer needs unlimited address space")

    def starts(kilobytes):
        command = ["sh", "-c", f'ulimit -d {kilobytes} && exec "$0" --version', SLABMD]
        return subprocess.run(command, capture_output=True).returncode == 0

    if starts(100):
        pytest.skip("this kernel does not enforce limits on data")
    return next(filter(starts, range(50_000, 2_000_000, 50_000))) + 100_000


@pytest.fixture
def system(slabmd):
    return slabmd.generate("lj", 256)


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


def run_unlike_ranks(slabmd, arguments, prelude_of_rank_1):
    """Two ranks, of which the second first runs a shell command."""
    command = [str(SLABMD), *map(str, arguments), "--backend", "cpu"]
    wrapped = ["sh", "-c", f'{prelude_of_rank_1} && exec "$@"', "sh", *command]
    return subprocess.run(
        [*MPIRUN, "-n", "1", *command, ":", "-n", "1", *wrapped],
        cwd=slabmd.folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=HANG_SECONDS,
    )


@pytest.mark.parametrize("output", OUTPUTS)
def test_an_unwritable_path_is_found_before_any_step(slabmd, system, output):
    (slabmd.folder / "folder").mkdir()
    before = contents(slabmd.folder)
    for path in "absent/out", "folder":
        result = slabmd.run(system, status=2, **{name: f"fine.{name}" for name in OUTPUTS} | {output: path})
        assert path in result.stderr and "potential" not in result.stdout
        assert contents(slabmd.folder) == before


@pytest.mark.parametrize("output", OUTPUTS)
def test_no_output_replaces_the_input_under_any_name(slabmd, system, output):
    (slabmd.folder / "soft").symlink_to(system)
    (slabmd.folder / "hard").hardlink_to(system)
    shutil.copy(system, slabmd.folder / "out.partial")
    before = contents(slabmd.folder)
    for source, path in (system, "soft"), (system, "hard"), ("out.partial", "out"):
        assert (
            "would replace the input" in slabmd(source, f"--{output}", path, "--overwrite", status=2).stderr
        )
    assert contents(slabmd.folder) == before


def test_two_outputs_cannot_share_a_file(slabmd, system):
    (slabmd.folder / "here").symlink_to(".")
    result = slabmd.run(system, checkpoint="out", report="here/out", ranks=2, status=2)
    assert result.stderr.count("would write the same file") == 1 and not (slabmd.folder / "out").exists()


def test_a_checkpoint_replaces_only_the_checkpoint_that_it_continues(slabmd, system):
    slabmd.run(system, steps=0, checkpoint="state.h5")
    slabmd.run("state.h5", steps=3, checkpoint="./state.h5")
    slabmd.run("state.h5", checkpoint="state.h5", replicate="1x1x2", status=2)
    report = slabmd.run("state.h5", steps=0).report
    assert (report["first_step"], report["atoms"]) == (3, 256)


def test_an_existing_trajectory_is_refused_unless_told(slabmd, system):
    options = {"steps": 2, "trajectory": "out.h5md", "report": None}
    slabmd.run(system, trajectory_every=1, **options)
    before = contents(slabmd.folder)
    assert "--overwrite" in slabmd.run(system, fields="fields.h5", status=2, **options).stderr
    assert contents(slabmd.folder) == before
    assert list(slabmd.run(system, overwrite=True, **options).frames("position", "step")) == [0]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="no /dev/full")
def test_output_lost_to_a_full_disk_gives_status_1(slabmd, system):
    for output in "report", "trace":
        result = slabmd.run(system, steps=2, ranks=2, status=1, **{output: "/dev/full"})
        assert result.stderr.count("cannot write /dev/full: No space left") == 1
    with open("/dev/full", "w") as full:
        assert "standard output" in slabmd("info", system, stdout=full, status=1).stderr


def test_too_little_host_memory_gives_status_1(slabmd, system, tight_kilobytes):
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (tight_kilobytes << 10,) * 2)

    arguments = [system, "--backend", "cpu", *LONG_LISTS]
    assert re.fullmatch(OUT_OF_MEMORY, slabmd(*arguments, preexec_fn=limit, status=1).stderr)


def test_ranks_that_all_run_out_of_memory_say_so_once(slabmd, system, tight_kilobytes):
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (tight_kilobytes << 10,) * 2)

    arguments = [system, "--backend", "cpu", *LONG_LISTS]
    stderr = slabmd(*arguments, ranks=2, preexec_fn=limit, status=1).stderr
    assert len(re.findall(OUT_OF_MEMORY, stderr)) == 1 and "Abort(" not in stderr


def test_too_little_cuda_memory_gives_status_1(gpu, slabmd):
    """With so thick a skin, an atom's row of the pair list takes 16 kB."""
    query = ["nvidia-smi", "--query-gpu=memory.total", "--format=csv,noheader,nounits"]
    mebibytes = max(map(int, subprocess.check_output(query, text=True).split()))
    copies = round((70 * mebibytes / 4000) ** (1 / 3) + 0.5)
    arguments = ["--backend", "cuda", "--skin", 9, "--replicate", f"{copies}x{copies}x{copies}"]
    result = slabmd(slabmd.generate("lj", 4000), *arguments, status=1)
    assert re.fullmatch(r"slabmd: out of GPU memory.*use more cards or fewer atoms\n", result.stderr)


def test_one_rank_out_of_memory_ends_the_job(slabmd, system, tight_kilobytes):
    arguments = [system, *LONG_LISTS]
    result = run_unlike_ranks(slabmd, arguments, f"ulimit -d {tight_kilobytes}")
    assert result.returncode == 1 and len(re.findall(OUT_OF_MEMORY, result.stderr)) == 1


def test_ranks_that_cannot_share_memory_use_mpi(slabmd, system):
    """Shared memory counts as a file. The limit leaves room for MPI's own."""
    arguments, limit = [system, "--steps", 20], "ulimit -f 2000000"
    result = run_unlike_ranks(slabmd, arguments, limit)
    assert result.returncode == 0 and "transport mpi" in result.stdout
    assert slabmd.run(system, steps=20).checksum in result.stdout
    result = run_unlike_ranks(slabmd, [*arguments, "--transport", "ipc"], limit)
    assert result.returncode == 2 and "cannot share their memory" in result.stderr


@pytest.mark.parametrize(
    ("prelude", "words"), [("cd elsewhere", "No such file"), ('set -- "$@" --setps 1', "--setps")]
)
def test_an_error_on_one_rank_alone_is_told_once(slabmd, system, prelude, words):
    (slabmd.folder / "elsewhere").mkdir()
    result = run_unlike_ranks(slabmd, [system.name, "--steps", 1], prelude)
    assert result.returncode == 2 and result.stderr.count("slabmd: ") == 1 and words in result.stderr


def test_another_mpis_launcher_is_refused_by_its_first_copy(slabmd, system):
    other = "PMI" if "Open MPI" in slabmd("--version").stdout else "OMPI_COMM_WORLD"
    first, second = (
        slabmd.run(system, env={f"{other}_SIZE": "2", f"{other}_RANK": rank}, status=2) for rank in "01"
    )
    assert "launcher started 2 separate copies" in first.stderr and second.stderr == ""
    assert first.report is None


def test_separate_copies_under_srun_are_refused(slabmd, system):
    step = {"SLURM_STEP_NUM_TASKS": "2", "SLURM_PROCID": "0"}
    assert "srun started 2 separate copies" in slabmd.run(system, env=step, status=2).stderr
    assert slabmd.run(system, env=step | {"SLURM_PROCID": "1"}, status=2).stderr == ""
    slabmd.run(system, steps=0, env=step | {"SLURM_PTY_PORT": "1"})  # typed in an interactive shell
