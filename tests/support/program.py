"""Starts slabmd as a user does, and reads what it leaves behind."""

import functools
import itertools
import json
import os
import shlex
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

from support.files import contents
from support.system import System

ROOT = Path(__file__).resolve().parents[2]
SLABMD = Path(os.environ.get("SLABMD", ROOT / "build" / "slabmd")).resolve()
MPIRUN = shlex.split(os.environ.get("MPIRUN", "mpirun.mpich" if shutil.which("mpirun.mpich") else "mpirun"))
WRAPPER = shlex.split(os.environ.get("SLABMD_WRAPPER", ""))  # a checker that starts each rank on a GPU

# Open MPI starts neither as root nor with more ranks than cores unless told to; other launchers ignore these.
os.environ.setdefault("OMPI_ALLOW_RUN_AS_ROOT", "1")
os.environ.setdefault("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1")
os.environ.setdefault("OMPI_MCA_rmaps_base_oversubscribe", "1")
# Tests that run side by side must not all be pinned to the first cores.
os.environ.setdefault("OMPI_MCA_hwloc_base_binding_policy", "none")
# Nor may they share Open MPI's folder, which a job that ends can remove just as another starts.
_OPEN_MPI_FOLDER = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
os.environ["OMPI_MCA_orte_tmpdir_base"] = _OPEN_MPI_FOLDER.name  # noqa: SIM112
# LeakSanitizer would report what hwloc's plugins leave behind when MPI unloads them.
if os.environ.get("SLABMD_SANITIZED") == "1":
    os.environ.setdefault("HWLOC_PLUGINS_PATH", os.devnull)

HANG_SECONDS = 300


@functools.cache
def why_no_gpu():
    """The reason that the CUDA back end cannot be tested here, or None."""
    if SLABMD.name in ("slabmd-queued", "slabmd-emulated"):  # which have stand-ins for one
        return None
    if not shutil.which("nvidia-smi"):
        return "no GPU"
    if "GPU" not in subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True).stdout:
        return "no GPU"
    if b"cudaLaunchKernel" not in SLABMD.read_bytes():
        return "slabmd was built without CUDA"
    return None


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str
    report: dict | None = None
    trajectory: Path | None = None

    @property
    def checksum(self):
        return self.report["checksum"]

    @property
    def initial(self):
        return self.report["energy"]["initial"]

    @property
    def final(self):
        return self.report["energy"]["final"]

    def frames(self, name, part="value"):
        """`name` is position, velocity, force or image; the array is [frame][atom][3]."""
        with h5py.File(self.trajectory) as file:
            return file[f"particles/trajectory/{name}/{part}"][...]

    def series(self, name):
        """One of the report's energies, at every row of its table."""
        return np.array([row[name] for row in self.report["energy"]["table"]])


class Program:
    """slabmd, working in one folder. `status` is the exit status that must come back; None takes any."""

    def __init__(self, folder, backend="cpu", path=SLABMD):
        self.folder = Path(folder)
        self.backend = backend
        self.path = path
        self._numbers = itertools.count()

    def command(self, *arguments, ranks=1):
        """The command line, for tests that manage the process themselves. One rank needs no launcher."""
        launcher = [*MPIRUN, "-n", str(ranks)] if ranks > 1 else []
        checker = WRAPPER if "cuda" in arguments else []
        return [*launcher, *checker, str(self.path), *map(str, arguments)]

    def __call__(self, *arguments, ranks=1, status=0, env=None, **popen):
        """Runs exactly these arguments."""
        command = self.command(*arguments, ranks=ranks)
        popen = {"cwd": self.folder, "stdin": subprocess.DEVNULL, "env": os.environ | (env or {})} | popen
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "errors": "replace"}
        with subprocess.Popen(command, **pipes | popen) as process:
            try:
                stdout, stderr = process.communicate(timeout=HANG_SECONDS)
            except subprocess.TimeoutExpired:
                _stop(process)
                raise
        told = f"{shlex.join(command)}\nended with status {process.returncode}\n{stdout}\n{stderr}"
        assert "Sanitizer" not in stderr and "runtime error:" not in stderr, told
        assert status is None or process.returncode == status, told
        return Result(process.returncode, stdout, stderr)

    def run(self, system, *arguments, ranks=1, status=0, env=None, frames=None, **options):
        """Simulates a System or a file on this back end, and reads the report.

        Keywords become options: steps=10 is `--steps 10`, and check_halo=True is `--check-halo`.
        frames=N writes positions, velocities and forces every N steps, for Result.frames().
        """
        stem = self.folder / f"run{next(self._numbers)}"
        if isinstance(system, System):
            system = system.write(stem.with_suffix(".h5"))
        defaults = {"backend": self.backend, "report": stem.with_suffix(".json")}
        if frames:
            defaults |= {"trajectory": stem.with_suffix(".h5md"), "trajectory_every": frames}
            defaults |= {"write": "position,velocity,force"}
        options = defaults | options
        words = []
        for name, value in options.items():
            if value is not None and value is not False:
                words += ["--" + name.replace("_", "-")] + ([] if value is True else [value])
        result = self(system, *words, *arguments, ranks=ranks, status=status, env=env)
        if options["report"] and (report := self.folder / options["report"]).is_file():
            result.report = json.loads(report.read_text() or "null")
        if options.get("trajectory"):
            result.trajectory = self.folder / options["trajectory"]
        return result

    def refusal(self, *arguments):
        """The message of a command that must end with status 2 and change nothing."""
        before = contents(self.folder)
        stderr = self(*arguments, status=2).stderr
        assert contents(self.folder) == before
        return stderr

    def generate(self, kind, atoms, *arguments):
        path = self.folder / f"{kind}{next(self._numbers)}.h5"
        self("generate", kind, "--atoms", atoms, *arguments, "-o", path)
        return path


def _stop(process):
    """A launcher takes its ranks with it on SIGTERM; SIGKILL is the last resort."""
    process.terminate()
    try:
        process.wait(timeout=10)
    except subprocess.TimeoutExpired:
        process.kill()
