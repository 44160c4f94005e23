"""Fixtures for whole runs, and the closing line that counts all tests.

SLABMD names the program and MPIRUN its launcher; `make test` sets both.
"""

import os

# Tests already run side by side; numpy's own threads would only fight the ranks for cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest

from support.program import Program, why_no_gpu


@pytest.fixture
def gpu():
    """Skips the test where the CUDA back end cannot run."""
    if reason := why_no_gpu():
        pytest.skip(reason)


@pytest.fixture(params=["cpu", "cuda"])
def backend(request):
    """Runs the test once per back end; `-k cuda` selects the GPU's half."""
    if request.param == "cuda":
        request.getfixturevalue("gpu")
    return request.param


@pytest.fixture
def slabmd(request, tmp_path):
    """The program, working in tmp_path: on `backend` if the test takes that fixture, else on the CPU."""
    chosen = request.getfixturevalue("backend") if "backend" in request.fixturenames else "cpu"
    return Program(tmp_path, chosen)


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is None or hasattr(config, "workerinput") or not reporter.stats:
        return

    def count(*outcomes):
        return sum(len(reporter.stats.get(outcome, [])) for outcome in outcomes)

    skipped = f", {count('skipped')} skipped" if count("skipped") else ""
    reporter.write_line(f"{count('passed')} passed, {count('failed', 'error')} failed{skipped}")
