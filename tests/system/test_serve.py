import os
import socket
import stat
from contextlib import suppress

import psutil

from learning.demo.transcript_writer import Transcript
from tests.installation import eventually, repository


def test_serve_imports_learns_refuses_a_second_and_leaves_nothing_behind(installation, home):
    (home / "config.py").write_text("raise SystemExit('the user\\'s own config.py was imported')")
    Transcript().user("Add a cart to the shop").reply().save(installation.folder)
    with installation.serving() as server:
        eventually(lambda: [row for row in installation.api("sessions")["sessions"] if row["summary"]])
        assert "Add a cart" in installation.api("briefing?project=shop")["briefing"]
        assert f"{installation.url}/sign-in/link?" in installation.output
        assert installation.run("open").startswith(f"{installation.url}/sign-in/link?")
        assert f"already running at {installation.url}" in installation.attempt("serve").stderr
        children = psutil.Process(server.pid).children(recursive=True)
        assert len(children) == 2 and {os.getpgid(child.pid) for child in children} == {server.pid}
        server.terminate()
        assert server.wait() == 0
        assert not any(child.is_running() for child in children)
    assert stat.S_IMODE(installation.data.stat().st_mode) == 0o700
    assert "Traceback" not in installation.output


def test_an_idle_worker_ends_and_the_next_one_goes_on_learning(installation, home):
    (home / "sitecustomize.py").write_text(
        "import sys\nif 'worker' in sys.argv:\n"
        "    from config.processes import idle\n    idle.WORKER_IDLE_SECONDS = 1\n"
    )
    installation.env["PYTHONPATH"] = str(home)
    Transcript().user("Add a search page to the shop").reply().save(installation.folder)
    with installation.serving() as server:

        def workers():
            with suppress(psutil.Error):
                return [child for child in psutil.Process(server.pid).children() if "worker" in child.cmdline()]

        (first,) = eventually(workers)
        eventually(lambda: not first.is_running())
        Transcript().user("Add a cart to the shop").reply().save(installation.folder)
        installation.run("import", "--no-learn")
        eventually(lambda: sum(bool(row["summary"]) for row in installation.api("sessions")["sessions"]) == 2)
    assert "Traceback" not in installation.output and "restarting" not in installation.output


def test_with_no_transcripts_it_says_where_it_looked(installation, home):
    with installation.serving():
        assert f"No transcripts in {home}/.claude/projects" in installation.output
        assert "toldonce demo" in installation.output


def test_a_taken_port_and_an_open_address_without_auth_are_refused(installation):
    with socket.create_server(("127.0.0.1", installation.port)):
        assert "another program is using it" in installation.attempt("serve", "--port", installation.port).stderr
    installation.env["AUTH_DISABLED"] = "1"
    assert "refuses to listen" in installation.attempt("serve", "--host", "0.0.0.0").stderr


def test_any_text_is_read_and_printed_in_an_ascii_locale(installation, home):
    installation.env |= {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    shop = repository(home / "shop")
    installation.run("remember", "Prices are in € — 不要用浮点数", cwd=shop)
    assert "Prices are in € — 不要用浮点数" in installation.run("memories", cwd=shop)
