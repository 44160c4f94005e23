"""slabmd-watch without a browser: the run behind the page, the server's guards, and how it ends."""

import asyncio
import http.client
import shutil
import signal
import socket
import time
from urllib.parse import urlsplit

import pytest

pytest.importorskip("bokeh")
pytest.importorskip("freud")
pytest.importorskip("matplotlib")

from bokeh.util.token import generate_jwt_token, generate_session_id

from slabmd_tools.launch import UserError
from slabmd_tools.watch import cli
from slabmd_tools.watch.following import Following
from slabmd_tools.watch.simulation import Simulation
from support import ROOT
from support.files import put
from support.program import HANG_SECONDS
from support.scripts import call
from support.watching import environment, jobs_in, watching

DISKS = ROOT / "input" / "disks.h5"
OLD_TRAJECTORY = ROOT / "tests" / "data" / "version1-trajectory.h5md"


@pytest.fixture
def here(tmp_path, monkeypatch):
    """For the script's code in this process."""
    for name, value in environment(tmp_path).items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)


def drive(system, folder, turns, last_step):
    """Turns the knobs at the steps that are the keys of `turns`. Gives the simulation at its last step."""

    async def main():
        film = await Simulation.open(system, folder / "tmp", 1)
        while (step := film.run.steps[film.frame]) < last_step:
            film.turn(**turns.pop(step, {}))
            await film.tick()
            await asyncio.sleep(0.001)
        await film.drop_upcoming()
        return film

    return asyncio.run(main())


def test_a_study_is_watched_in_its_first_run_once_it_has_been_minimised(slabmd, tmp_path, here):
    steps = {f"stages/{n}/settings@steps": count for n, count in ((1, 20), (2, 30), (3, 5))}
    study = put(
        slabmd.generate("lj", 500), steps | {"stages/1@task": "minimize", "stages/3/settings@dt": 0.001}
    )
    film = drive(study, tmp_path, {}, 30)
    assert film.run.take("checksum", film.frame) == int(slabmd.run(study).report["stages"][1]["checksum"], 16)


def test_turned_knobs_give_the_bits_of_plain_runs_with_those_options(slabmd, tmp_path, here):
    system = slabmd.generate("lj", 500)
    turns = {30: {"temperature": 1.0, "pressure": 2.0}, 140: {"dt": 0.002, "stride": 50, "ranks": 2}}
    film = drive(system, tmp_path, turns | {250: {"pressure": 3.0}}, 900)
    assert len(list((tmp_path / "tmp").glob("tmp*"))) <= 4  # old legs are removed
    assert film.history()["time"][[0, 3, 14, 15, -1]] == pytest.approx([0, 0.15, 0.7, 0.72, 2.22])

    bath = {"thermostat": "langevin", "temperature": 1, "barostat": "isotropic", "barostat_time": 2.5}
    slabmd.run(system, steps=30, checkpoint="a.h5")
    slabmd.run("a.h5", steps=110, **bath, pressure=2, checkpoint="b.h5")
    slabmd.run("b.h5", steps=110, dt=0.002, checkpoint="c.h5")
    plain = slabmd.run("c.h5", steps=650, pressure=3)
    assert film.run.take("checksum", film.frame) == int(plain.checksum, 16)
    assert film.history()["volume"][-1] == pytest.approx(plain.final["volume"] / 500)


def test_a_checkpoint_between_frames_goes_on_at_the_end_of_its_ramp_and_is_not_changed(
    slabmd, tmp_path, here
):
    slabmd.run(DISKS, steps=7, thermostat="bussi", final_temperature=2, checkpoint="state.h5")
    before = (tmp_path / "state.h5").read_bytes()
    film = drive(tmp_path / "state.h5", tmp_path, {}, 200)
    assert film.knobs.temperature == 2 and (tmp_path / "state.h5").read_bytes() == before
    plain = slabmd.run("state.h5", steps=193)
    assert film.run.take("checksum", film.frame) == int(plain.checksum, 16)


def test_the_outputs_that_a_system_asks_for_are_not_written(tmp_path, here):
    asked = {f"/settings@{name}_every": 7 for name in ("trajectory", "log", "checkpoint")}
    put(shutil.copy(DISKS, "system.h5"), asked | {"/slabmd@version": 3})
    film = drive(tmp_path / "system.h5", tmp_path, {}, 30)
    assert film.history()["time"] == pytest.approx([0, 0.05, 0.1, 0.15])
    assert {path.name for path in tmp_path.iterdir()} == {"system.h5", "tmp"}


def test_a_trajectory_that_is_replaced_is_read_again_unless_it_is_of_another_system(slabmd, tmp_path):
    slabmd.run(DISKS, steps=30, frames=10, trajectory="run.h5md")
    film = Following(tmp_path / "run.h5md", None)
    assert film.frame == 3
    slabmd.run(DISKS, steps=10, frames=10, trajectory="run.h5md", overwrite=True)
    film.read_again()
    assert film.frame == 1 and film.history()["time"] == pytest.approx([0, 0.05])
    shutil.copy(OLD_TRAJECTORY, tmp_path / "run.h5md")
    with pytest.raises(UserError, match="now holds another system"):
        film.read_again()


def ask(url, path, **headers):
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=HANG_SECONDS)
    connection.request("GET", path, headers={name.replace("_", "-"): text for name, text in headers.items()})
    with connection.getresponse() as response:
        connection.close()
        return response


def test_only_its_own_page_is_served_and_obeyed(tmp_path):
    with watching(tmp_path, OLD_TRAJECTORY, BOKEH_ALLOW_WS_ORIGIN="*") as server:
        url, port = server.url, urlsplit(server.url).port
        assert urlsplit(url).hostname == "127.0.0.1"
        with socket.create_server(("127.0.0.2", port)):  # which fails if the script listens everywhere
            pass
        page = ask(url, "/", Host=f"localhost:{port}")
        assert page.status == 200 and page.headers["Content-Security-Policy"] == "frame-ancestors 'none'"
        for host in "other.example", "localhost.other.example":
            assert ask(url, "/", Host=f"{host}:{port}").status == 403
        handshake = {
            "Connection": "Upgrade",
            "Upgrade": "websocket",
            "Sec_WebSocket_Version": "13",
            "Sec_WebSocket_Key": "AAAAAAAAAAAAAAAAAAAAAA==",
            "Sec_WebSocket_Protocol": f"bokeh, {generate_jwt_token(generate_session_id())}",
        }
        for origin in "http://other.example", f"http://127.0.0.1:{port + 1}", "null":
            assert ask(url, "/ws", Origin=origin, **handshake).status == 403
        assert ask(url, "/ws", Origin=url.rstrip("/"), **handshake).status == 101


def wait_until(condition):
    deadline = time.monotonic() + HANG_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=lambda ending: ending.name)
def test_no_job_stays_behind(tmp_path, ending):
    scratch = tmp_path / "tmp"
    with watching(tmp_path, DISKS, "--ranks", 2) as server:
        wait_until(lambda: len(jobs_in(scratch)) >= 3)  # the launcher and its ranks
        server.send_signal(ending)
        server.wait()
    if ending == signal.SIGKILL:
        wait_until(lambda: not jobs_in(scratch))
    else:
        assert jobs_in(scratch) == [] == list(scratch.glob("slabmd-*"))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["absent.h5"], "no such file"),
        ([ROOT / "README.md"], "HDF5"),
        ([DISKS, "--ranks", 0], "--ranks must be 1 or more"),
        ([DISKS, "--port", 70000], "--port must be from"),
        ([DISKS, "--system", DISKS], "--system goes with a trajectory"),
        ([OLD_TRAJECTORY, "--ranks", 2], "--ranks goes with a system"),
    ],
)
def test_wrong_input_is_named(here, words, message):
    with pytest.raises(UserError, match=message):
        call(cli, *words)


def test_a_bad_system_and_a_port_in_use_are_named(here):
    with pytest.raises(UserError, match="/settings@dt"):
        call(cli, put(shutil.copy(DISKS, "bad.h5"), {"/settings@dt": -1.0}))
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(UserError, match="already in use"):
        call(cli, DISKS, "--port", taken.getsockname()[1])
