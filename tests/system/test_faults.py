"""Each fault ends with nothing acknowledged lost and nothing counted twice."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psutil
import pytest

from sessions_app.client import shipping
from sessions_app.client.server import Server, Unavailable
from sessions_app.client.state import State
from sessions_app.ingest.scanner import ENOUGH_FILES
from tests import services
from tests.installation import Installation, eventually, needs
from tests.system.history import assert_whole, history, learned


def child(server, name):
    return eventually(
        lambda: next((one for one in psutil.Process(server.pid).children() if name in one.cmdline()), None)
    )


def ship(installation, state_folder, paths):
    """As a client does: what was not acknowledged is sent again."""

    def sent(path):
        try:
            return shipping.ship_session(State(state_folder), Server(installation.url, installation.token), str(path))
        except Unavailable:
            return False

    for path in paths:
        eventually(lambda path=path: sent(path))


def test_killing_web_worker_and_supervisor_during_import_and_learning(installation, tmp_path):
    transcripts = history(60)
    for transcript in transcripts[:40]:
        transcript.save(installation.folder)
    to_ship = [transcript.save(tmp_path / "elsewhere") for transcript in transcripts[40:]]

    def total():
        return installation.api("sessions?limit=1")["total"]

    with ThreadPoolExecutor() as pool:
        with installation.serving() as server:
            eventually(total)
            child(server, "worker").kill()
            shipping, before = pool.submit(ship, installation, tmp_path / "client", to_ship), total()
            eventually(lambda: total() > before)
            child(server, "web").kill()
            eventually(lambda: any(row["summary"] for row in installation.api("sessions")["sessions"]))
            child(server, "worker").kill()
            eventually(lambda: installation.output.count("restarting it") == 3)
            orphans = [child(server, "web"), child(server, "worker")]
            server.kill()
            eventually(lambda: not any(one.is_running() and one.status() != "zombie" for one in orphans))
        with installation.serving():
            shipping.result()
            assert_whole(learned(installation, 60), transcripts)


def test_killing_the_import_command(installation):
    transcripts = history(ENOUGH_FILES + 20, turns=2)
    for transcript in transcripts:
        transcript.save(installation.folder)
    installation.run("export", "sessions")
    with installation.process("import") as process:
        eventually(lambda: installation.export("sessions"))
        helpers = psutil.Process(process.pid).children()
        process.kill()
        eventually(lambda: not any(one.is_running() and one.status() != "zombie" for one in helpers))
    installation.run("import")
    assert_whole(installation.export("sessions"), transcripts)


@pytest.mark.parametrize("sessions", [1, 16])
def test_eight_shippers_at_once(installation, tmp_path, sessions):
    transcripts = history(sessions, turns=160 // sessions)
    paths = [transcript.save(tmp_path / "elsewhere") for transcript in transcripts]
    with installation.serving(), ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: ship(installation, tmp_path / f"client-{n}", paths[2 * n :] + paths), range(8)))
        assert_whole(learned(installation, sessions), transcripts)
    assert installation.run("export", "transcript", transcripts[0].id).encode() == transcripts[0].data()
    assert "Traceback" not in installation.output


CAN_MOUNT = (
    sys.platform == "linux" and subprocess.run("unshare -m true", shell=True, capture_output=True).returncode == 0
)


@pytest.mark.skipif(not CAN_MOUNT or bool(os.environ.get("TEST_DATABASE_URL")), reason="needs root, and SQLite")
def test_a_full_disk(home, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=40m", "tmpfs", disk], check=True)
    try:
        installation, transcripts = Installation(home, disk / "data"), history(6)
        paths = [transcript.save(tmp_path / "elsewhere") for transcript in transcripts]
        with installation.serving():
            ship(installation, tmp_path / "client", paths[:1])
            learned(installation, 1)
            subprocess.run(f"cat /dev/zero > {disk}/filler", shell=True, capture_output=True)
            server = Server(installation.url, installation.token)
            with pytest.raises(Unavailable, match=r"503.*(full|I/O)"):
                for path in paths:
                    shipping.ship_session(State(tmp_path / "client"), server, str(path))
            assert "0 MB is free" in installation.run("status")
            (disk / "filler").unlink()
            ship(installation, tmp_path / "client", paths)
            assert_whole(learned(installation, 6), transcripts)
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


@needs(services.BIN.is_dir(), "PostgreSQL and Redis: set TEST_SERVICES_BIN")
def test_a_team_with_two_workers_outlives_restarts_of_redis_and_postgresql(home, tmp_path):
    transcripts = history(30)
    paths = [transcript.save(tmp_path / "elsewhere") for transcript in transcripts]
    with services.postgresql() as postgresql, services.redis_server() as redis, ExitStack() as stack:
        team = Installation(home, tmp_path / "team", postgresql.url)
        team.env["TOLDONCE_BROKER_URL"] = redis.url
        processes = [stack.enter_context(team.process(name)) for name in ("worker", "worker", "beat")]
        stack.enter_context(team.serving("web"))
        ship(team, tmp_path / "client", paths[:10])
        learned(team, 10)
        for service, batch in ((redis, paths[10:20]), (postgresql, paths[20:])):
            ship(team, tmp_path / "client", batch[:5])
            service.stop()
            shipping = stack.enter_context(ThreadPoolExecutor()).submit(ship, team, tmp_path / "client", batch[5:])
            eventually(lambda: service is redis or not team.healthy())  # noqa: B023
            service.start()
            shipping.result()
        assert_whole(learned(team, 30), transcripts)
        assert [process.poll() for process in processes] == [None] * 3
