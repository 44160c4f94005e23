"""The entry points of the slabmd-* commands. They turn every failure into a message.

Exit statuses are slabmd's: 1 if the machine failed, 2 for a bad option or input. With SLABMD_TRACEBACK=1 an
unexpected exception is shown in full. This module needs only the standard library.
"""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

MACHINE_FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130


class UserError(Exception):
    """A bad option or input. Its text is shown as it is."""


def enter_venv() -> None:
    """For scripts/slabmd-*: start again under the .venv of scripts/setup or make install, if there is one."""
    venv = Path(__file__).resolve().parents[2] / ".venv"
    python = venv / "bin" / "python3"
    if python.exists() and sys.executable != str(python) and Path(sys.prefix).resolve() != venv.resolve():
        os.execv(python, [str(python), *sys.argv])


def lacking(packages: Sequence[str], purpose: str) -> str:
    return (
        f"{purpose} needs {' and '.join(packages)}, which {sys.executable} lacks; "
        f"try: {sys.executable} -m pip install {' '.join(packages)}"
    )


def require(packages: Sequence[str], purpose: str) -> None:
    """For the packages of an extra, before any work is done."""
    if missing := [name for name in packages if importlib.util.find_spec(name) is None]:
        raise UserError(lacking(missing, purpose))


def fail(message: str, status: int) -> NoReturn:
    from slabmd_tools.common import harmless  # that module imports this one

    lines = f"{Path(sys.argv[0]).name}: {message}".split("\n")
    print(*map(harmless, lines), sep="\n", file=sys.stderr)
    sys.exit(status)


def launch(module: str) -> NoReturn:
    """Call the module's main(), which reads sys.argv and returns an exit status or None."""
    try:
        status = importlib.import_module(f"slabmd_tools.{module}").main()
        sys.stdout.flush()
    except UserError as error:
        fail(str(error), BAD_INPUT)
    except ModuleNotFoundError as error:
        fail(lacking([str(error.name).partition(".")[0]], "this command"), BAD_INPUT)
    except KeyboardInterrupt:
        fail("interrupted", INTERRUPTED)
    except BrokenPipeError:
        os._exit(MACHINE_FAILED)  # the reader has gone; a normal exit would try to flush once more
    except MemoryError:
        fail("out of memory", MACHINE_FAILED)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        fail(f"{where}{error.strerror or error}", MACHINE_FAILED)
    except Exception as error:
        if os.environ.get("SLABMD_TRACEBACK"):
            raise
        fail(
            f"internal error ({type(error).__name__}: {error}); SLABMD_TRACEBACK=1 shows where",
            MACHINE_FAILED,
        )
    sys.exit(status)


def convert() -> NoReturn:
    launch("convert.cli")


def export() -> NoReturn:
    launch("export")


def plot() -> NoReturn:
    launch("plot")


def scale() -> NoReturn:
    launch("scale")


def watch() -> NoReturn:
    launch("watch.cli")
