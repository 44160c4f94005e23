"""The live page in a real browser."""

import re
import shlex
import signal
import subprocess

import numpy as np
import pytest

pytest.importorskip("bokeh")
pytest.importorskip("freud")
pytest.importorskip("matplotlib")

import matplotlib

from slabmd_tools.frames import Frames
from support import ROOT
from support.files import put
from support.scripts import code_blocks, shell
from support.watching import Tab, chromium, jobs_in, watching

pytestmark = pytest.mark.slow
GENERATE, WATCH, *_ = code_blocks((ROOT / "docs" / "watching.md").read_text()).splitlines()


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def order_shown(tab):
    """The mean local order, read back from the atoms' colours."""
    colours = np.array(tab.data("atoms", "colour"), ">u4").view(np.uint8).reshape(-1, 1, 4)
    scale = 255 * matplotlib.colormaps["viridis"](np.arange(256))
    return abs(colours - scale).sum(axis=2).argmin(axis=1).mean() / 255


def test_the_flat_crystal_melts_and_the_ranks_change_the_cut_but_not_the_trajectory(
    browser, slabmd, tmp_path
):
    shell(tmp_path, GENERATE)
    with watching(tmp_path, *shlex.split(WATCH)[1:]) as server:
        tab = Tab(browser, server.url)
        tab.choose("stride", 50)
        tab.press("Pause")
        cold_step, _ = tab.state()
        assert order_shown(tab) > 0.9 and set(tab.data("atoms", "radius")) == {0.5}
        tab.slide("temperature", 1.05)
        tab.page.wait_for_function("Bokeh.documents[0].get_model_by_name('thermostat').value == 'langevin'")
        tab.press("Play")
        tab.wait_for_data("curves", "data.temperature.at(-1) > 2")

        # While it runs, and then during a pause, in which the very same atoms must be cut anew.
        tab.choose("ranks", 3)
        tab.expect("status", "on 3 ranks")
        tab.press("Pause")
        before, faces = (tab.state(), tab.data("atoms", "x")), tab.data("blocks", "ys")
        tab.choose("ranks", 2)
        tab.expect("status", "on 2 ranks")
        assert (tab.state(), tab.data("atoms", "x")) == before
        assert (len(faces), len(tab.data("blocks", "ys"))) == (3, 2)
        assert 0.05 < np.mean(np.array(tab.data("atoms", "rim")) > 1) < 0.15  # the halo's share

        tab.press("Play")
        tab.wait_for_data("curves", f"data.time.at(-1) > {0.005 * (before[0][0] + 1500)}")
        tab.press("Pause")
        assert order_shown(tab) < 0.7
        last_step, checksum = tab.state()
        tab.choose("colour", "rank")
        tab.wait_for_data("atoms", "new Set(data.colour).size == 2")
        assert tab.problems == []
    assert jobs_in(tmp_path / "tmp") == [] == list((tmp_path / "tmp").glob("slabmd-*"))

    # The same history on one rank, with no page and a single stop.
    slabmd.run("crystal.h5", steps=cold_step, checkpoint="cold.h5")
    plain = slabmd.run("cold.h5", thermostat="langevin", temperature=4, steps=last_step - cold_step)
    assert plain.checksum == checksum


def test_an_unsound_step_is_reported_and_can_be_tried_again_and_names_stay_text(browser, slabmd, tmp_path):
    title, name = "</title><img src=x> $$x^2$$ {{1+1}}", "<img src=y>$$y$$"
    system = put(slabmd.generate("lj", 256), {"/slabmd@title": title, "/types/name": [name]})
    with watching(tmp_path, system, "--colour", "type") as server:
        tab = Tab(browser, server.url)
        assert tab.text("heading").inner_text() == title == tab.page.title()
        assert name in tab.text("key").inner_text() and tab.page.locator("img").count() == 0
        for _ in range(2):
            tab.slide("dt", 1.05)
            tab.expect("message", re.compile(r"step \d+"))
            tab.slider("dt").filter(has_text="0.005").wait_for()
            tab.press("Play")
            tab.text("message").wait_for(state="hidden")
        tab.press("Pause")
        assert tab.state()[0] > 0
        tab.press("Start again")
        tab.expect("status", "step 0,")
        assert tab.problems == []


def test_the_page_follows_a_job_and_leaves_it_running(browser, slabmd, tmp_path):
    system = slabmd.generate("disks", 200)
    slabmd.run(system, steps=0, trajectory="run.h5md", checkpoint="state.h5")
    words = (
        "state.h5 --backend cpu --steps 1e9 --trajectory run.h5md --trajectory-every 2000 --append --quiet"
    )
    with watching(tmp_path, "run.h5md") as server:
        tab = Tab(browser, server.url)
        assert tab.state()[0] == 0 and tab.page.locator(".ranks").count() == 0
        job = subprocess.Popen(slabmd.command(*words.split()), cwd=tmp_path, stdout=subprocess.DEVNULL)
        try:
            tab.wait_for_data("curves", "data.time.length > 20")
            tab.press("Pause")
            step, checksum = tab.state()
            tab.slide("frame", -0.05)
            tab.expect("status", "step 0,")
            server.terminate()
            assert server.wait() == 0 and job.poll() is None and tab.problems == []
        finally:
            job.send_signal(signal.SIGUSR1)
            assert job.wait() == 0
    run = Frames(tmp_path / "run.h5md")
    assert int(checksum, 16) == run.take("checksum", run.steps.tolist().index(step))
