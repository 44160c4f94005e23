"""The command line of slabmd-watch."""

from __future__ import annotations

import argparse
import asyncio
import contextlib
import signal
import tempfile
from pathlib import Path

from slabmd_tools.common import Parser, harmless, kind_of
from slabmd_tools.launch import UserError
from slabmd_tools.scene import add_scene_options
from slabmd_tools.watch.film import Film
from slabmd_tools.watch.following import Following
from slabmd_tools.watch.page import Page
from slabmd_tools.watch.server import ADDRESS, listen, serve, shut_down
from slabmd_tools.watch.simulation import Simulation

EXAMPLES = """examples:
  slabmd-watch input/disks.h5 --ranks 2     run a system, with controls
  slabmd-watch run.h5md                     follow a job, or play its trajectory

The page is served to this machine alone, until Ctrl-C. Nothing that is run here is saved."""


def parse() -> argparse.Namespace:
    parser = Parser(description="Shows a simulation on a live page in your browser.", epilog=EXAMPLES)
    parser.add_argument("file", type=Path, metavar="FILE", help="a system file, checkpoint or trajectory")
    parser.add_argument("--ranks", type=int, metavar="N", help="to start a system on (default: 1)")
    parser.add_argument("--port", type=int, default=0, metavar="N", help="default: any that is free")
    add_scene_options(parser)
    options = parser.parse_args()
    if options.ranks is not None and options.ranks < 1:
        raise UserError("--ranks must be 1 or more")
    if not 0 <= options.port <= 65535:
        raise UserError("--port must be from 0 to 65535")
    if not options.file.is_file():
        raise UserError(f"{options.file}: no such file")
    return options


async def open_film(options: argparse.Namespace, folder: Path) -> Film:
    if kind_of(options.file) != "trajectory":
        if options.system:
            raise UserError(f"--system goes with a trajectory, and {options.file} is not one")
        return await Simulation.open(options.file, folder, options.ranks or 1)
    if options.ranks:
        raise UserError(f"--ranks goes with a system file, and {options.file} is a trajectory")
    film = Following(options.file, options.system)
    if options.colour == "speed":
        film.run.read("velocity", 0)  # which says what to do if there are none
    return film


async def watch(options: argparse.Namespace, folder: Path) -> None:
    task = asyncio.current_task()
    assert task

    def stop() -> None:
        """A second signal must not cut short the wait for the job to end."""
        if not stopping.is_set():
            stopping.set()
            task.cancel()

    stopping = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, stop)
    with listen(options.port) as listener, contextlib.suppress(asyncio.CancelledError):
        film = await open_film(options, folder)
        server = serve(listener, lambda document: Page(document, film, options.colour))
        address = f"http://{ADDRESS}:{listener.getsockname()[1]}/"
        print(f"Open {address} to watch {harmless(options.file)}. Ctrl-C ends it.", flush=True)
        try:
            await film.play()
        finally:
            shut_down(server)


def main() -> None:
    options = parse()
    with tempfile.TemporaryDirectory(prefix="slabmd-watch-") as folder:
        asyncio.run(watch(options, Path(folder)))
