"""What a conversion has to say. Problems are gathered, so that one attempt names all of them."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from slabmd_tools.common import harmless
from slabmd_tools.launch import UserError

MOST_SHOWN = 100


class InputError(UserError):
    """A mistake or an unsupported feature; `where` is a file, usually with a line."""

    def __init__(self, where: object, message: str) -> None:
        super().__init__(f"{where}: {message}")


class AlreadyReportedError(Exception):
    """The work cannot go on because of a problem that is on the list already."""


@dataclass
class Findings:
    problems: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    files_read: list[Path] = field(default_factory=list)  # none of them may become the output
    lmp_calls: int = 0

    def refuse(self, where: object, message: str) -> None:
        self.problems.append(f"{where}: {message}")

    def notice(self, where: object, message: str) -> None:
        self.notices.append(f"{where}: {message}")

    @contextlib.contextmanager
    def gathering(self) -> Iterator[None]:
        """Put an error on the list and carry on after the block."""
        try:
            yield
        except InputError as error:
            self.problems.append(str(error))
        except AlreadyReportedError:
            if not self.problems:
                raise

    def stop_if_refused(self) -> None:
        if self.problems:
            raise UserError("\n  ".join(["cannot convert this input:", *shown(self.problems)]))


def shown(messages: list[str]) -> list[str]:
    """Each once, and fit for a terminal."""
    lines = list(dict.fromkeys(messages))
    rest = [f"and {len(lines) - MOST_SHOWN} more"] if len(lines) > MOST_SHOWN else []
    return [harmless(line) for line in lines[:MOST_SHOWN]] + rest
