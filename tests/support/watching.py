"""Starts slabmd-watch as a user does, and works its page in a browser."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.program import HANG_SECONDS, ROOT, SLABMD
from support.scripts import LAUNCHER

WATCH = [sys.executable, ROOT / "scripts" / "slabmd-watch"]
WAIT_MILLISECONDS = 60_000


def environment(folder):
    """The script's temporary files go to folder/tmp, where a test can look for them."""
    (folder / "tmp").mkdir(exist_ok=True)
    places = {"SLABMD": str(SLABMD), "MPIRUN": LAUNCHER, "TMPDIR": str(folder / "tmp")}
    return os.environ | places | {"CUDA_VISIBLE_DEVICES": ""}


@contextlib.contextmanager
def watching(folder, *arguments, **env):
    """Gives the process, with the page's address as its `url`. It must end quietly, unless it was killed."""
    with (folder / "errors.txt").open("w+") as errors:
        pipes = {"stdout": subprocess.PIPE, "stderr": errors, "text": True}
        command = [*WATCH, *map(str, arguments)]
        with subprocess.Popen(command, cwd=folder, env=environment(folder) | env, **pipes) as process:
            try:
                address = re.search(r"http://\S+", process.stdout.readline())
                assert address, Path(errors.name).read_text()
                process.url = address[0]
                yield process
            finally:
                process.terminate()
                process.wait(HANG_SECONDS)
        said = Path(errors.name).read_text()
        assert process.returncode in (0, -9) and "Traceback" not in said, said


def jobs_in(folder):
    """The processes whose command lines name a file in this folder."""
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if os.fsencode(folder) in path.read_bytes():
                found.append(int(path.parent.name))
    return found


@contextlib.contextmanager
def chromium():
    playwright = pytest.importorskip("playwright.sync_api")
    program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    if not program:
        pytest.skip("no Chromium; scripts/setup --browser installs it")
    playwright.expect.set_options(timeout=WAIT_MILLISECONDS)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


class Tab:
    """The page, open in a browser. `problems` has its scripts' errors, and whatever it fetched elsewhere."""

    def __init__(self, browser, url):
        self.page = page = browser.new_page(viewport={"width": 1200, "height": 760})
        self.problems = []
        page.set_default_timeout(WAIT_MILLISECONDS)
        page.on("pageerror", lambda error: self.problems.append(str(error)))
        page.on("request", lambda asked: asked.url.startswith(url) or self.problems.append(asked.url))
        page.goto(url)
        self.expect("status", "checksum")

    def text(self, part):
        return self.page.locator(f".{part} .bk-clearfix")

    def expect(self, part, text):
        self.text(part).filter(has_text=text).wait_for()

    def press(self, label):
        """Pause and Play are one button. When its label has changed, the page shows the run as it stands."""
        self.page.get_by_role("button", name=label).click()
        if other := {"Pause": "Play", "Play": "Pause"}.get(label):
            self.page.get_by_role("button", name=other).wait_for()

    def choose(self, name, value):
        self.page.locator(f".{name} select").select_option(str(value))

    def slide(self, name, fraction):
        """Drags the handle with the mouse."""
        track = self.page.locator(f".{name} .noUi-base").bounding_box()
        self.page.locator(f".{name} .noUi-handle").hover()
        self.page.mouse.down()
        self.page.mouse.move(track["x"] + fraction * track["width"], track["y"], steps=2)
        self.page.mouse.up()

    def slider(self, name):
        return self.page.locator(f".{name} .bk-slider-value")

    def state(self):
        """The step and the checksum."""
        checksum, step = re.search(r"checksum (\w+) · step (\d+)", self.text("status").inner_text()).groups()
        return int(step), checksum

    def data(self, source, column):
        """Numbers that the browser draws."""
        return self.page.evaluate(f"Array.from({self.source(source)}.{column})")

    def wait_for_data(self, source, condition):
        self.page.wait_for_function(f"(data => {condition})({self.source(source)})")

    @staticmethod
    def source(name):
        return f"Bokeh.documents[0].get_model_by_name('{name}').data"
