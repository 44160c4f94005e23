"""Starts a script: finds a Python that has its packages, and turns every failure into a message.

Exit statuses are slabmd's: 1 if the machine failed, 2 for a bad option or input. With SLABMD_TRACEBACK=1 an
unexpected exception is shown in full. This module needs only the standard library.
"""

from __future__ import annotations

import importlib
import importlib.util
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

MACHINE_FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130
PACKAGE = Path(__file__).resolve().parent
INTERPRETERS = (
    PACKAGE.parent / "venv/bin/python3",  # from make install
    PACKAGE.parents[1] / ".venv/bin/python3",  # from scripts/setup, in a checkout
    Path("/usr/bin/python3"),
)
RESTARTED = "SLABMD_RESTARTED_FOR"  # in the environment, so that one need causes at most one restart


class UserError(Exception):
    """A bad option or input. Its text is shown as it is."""


def require(packages: Sequence[str], purpose: str = "this script") -> None:
    """Return if the packages are there; else start the script again under a Python that has them."""
    missing = [name for name in packages if importlib.util.find_spec(name) is None]
    if not missing:
        return
    names = ", ".join(packages)
    if os.environ.get(RESTARTED) != names:
        for python in INTERPRETERS:
            probe = [str(python), "-c", f"import {names}"]
            if (
                os.access(python, os.X_OK)
                and not subprocess.run(probe, capture_output=True, check=False).returncode
            ):
                os.execve(python, [str(python), *sys.argv], {**os.environ, RESTARTED: names})
    raise UserError(
        f"{purpose} needs {' and '.join(missing)}, which {sys.executable} lacks; "
        f"try: python3 -m pip install {' '.join(missing)}"
    )


def fail(message: str, status: int) -> NoReturn:
    print(f"{Path(sys.argv[0]).name}: {message}", file=sys.stderr)
    sys.exit(status)


def launch(module: str, needs: Sequence[str]) -> NoReturn:
    """Call the module's main(), which reads sys.argv and returns an exit status or None."""
    try:
        require(needs)
        status = importlib.import_module(module).main()
        sys.stdout.flush()
    except UserError as error:
        fail(str(error), BAD_INPUT)
    except KeyboardInterrupt:
        fail("interrupted", INTERRUPTED)
    except BrokenPipeError:
        os._exit(MACHINE_FAILED)  # the reader has gone; a normal exit would try to flush once more
    except MemoryError:
        fail("out of memory", MACHINE_FAILED)
    except OSError as error:
        fail(str(error), MACHINE_FAILED)
    except Exception as error:
        if os.environ.get("SLABMD_TRACEBACK"):
            raise
        fail(
            f"internal error ({type(error).__name__}: {error}); SLABMD_TRACEBACK=1 shows where",
            MACHINE_FAILED,
        )
    sys.exit(status)
