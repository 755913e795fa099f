"""A team's server, on real PostgreSQL and Redis."""

import os
import pty
import re
import select
import shlex
import shutil
import subprocess
import urllib.request
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlencode

import pytest
import redis
from celery import Celery

from tests import services
from tests.installation import Installation, eventually, free_port, needs
from tests.system.history import history, learned

pytestmark = needs(services.BIN.is_dir(), "PostgreSQL and Redis: set TEST_SERVICES_BIN")
GUIDE = (Path(__file__).parents[2] / "docs/team.md").read_text()
PASSWORD = "a long enough password"


def at_a_terminal(installation, arguments):
    """Runs a command that asks questions, and answers them as the first user would."""
    answers = {"Username": "me", "Email": "me@example.com", "Password": PASSWORD}
    keyboard, terminal = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    screen, answered = "", 0
    with subprocess.Popen(
        [installation.program, *arguments], env=installation.env, start_new_session=True, **streams
    ) as run:
        while run.poll() is None:
            if select.select([keyboard], [], [], 0.1)[0]:
                screen += os.read(keyboard, 4096).decode()
            if asked := re.search(r"(Username|Email|Password).*: $", screen[answered:]):
                answered = len(screen)
                os.write(keyboard, f"{answers[asked[1]]}\n".encode())
    os.close(keyboard), os.close(terminal)
    assert run.returncode == 0, screen


def add_user(server, name):
    """Signs in as the superuser with their password, and adds a user in the admin."""
    browser = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor())

    def submit(page, **fields):
        token = re.search(r'csrfmiddlewaretoken" value="(\w+)', browser.open(server.url + page).read().decode())[1]
        browser.open(server.url + page, urlencode(fields | {"csrfmiddlewaretoken": token}).encode())

    submit("/sign-in", username="me", password=PASSWORD)
    submit(
        "/admin/sessions_app/user/add/", username=name, usable_password="true", password1=PASSWORD, password2=PASSWORD
    )


def test_the_guides_commands_work_in_order_on_an_empty_database(home, tmp_path):
    server, laptop = (
        Installation(tmp_path / "server", tmp_path / "server/data"),
        Installation(home, tmp_path / "laptop"),
    )
    for transcript in history(2):
        transcript.save(laptop.folder)
    with services.postgresql() as postgresql, services.redis_server() as broker, ExitStack() as running:
        ours = {"DATABASE_URL": postgresql.url, "BROKER_URL": broker.url, "URL": server.url, "SECRET_KEY": "x" * 50}
        script = "".join(block for block in re.findall(r"```sh\n(.*?)```", GUIDE, re.S) if "docker" not in block)
        script = script.replace("https://toldonce.example.com", server.url).replace("0.0.0.0", "127.0.0.1")
        for line in filter(None, script.replace("mine.sqlite3", str(tmp_path / "mine.sqlite3")).splitlines()):
            match shlex.split(line, comments=True)[1:]:
                case [setting] if line.startswith("export"):
                    name = setting.partition("=")[0]
                    server.env[name] = ours[name.removeprefix("TOLDONCE_")]
                case ["createsuperuser" | "changepassword", *_] as arguments:
                    at_a_terminal(server, arguments)
                case ["web", *_] as arguments:
                    running.enter_context(server.process(*arguments, "--port", server.port))
                    eventually(server.healthy)
                    add_user(server, "sam")
                case ["worker" | "beat"] as arguments:
                    running.enter_context(server.process(*arguments))
                case ["token", *_] as arguments:
                    server.token = server.run(*arguments).strip()
                case ["connect", *_] as arguments:
                    assert "Connected" in laptop.run(*arguments, input=f"{server.token}\n")
                    eventually(lambda: sum(bool(row["summary"]) for row in server.api("sessions")["sessions"]) == 2)
                case ["backup", *_] as arguments:  # on a laptop that has been running for one person
                    alone = Installation(home, tmp_path / "alone")
                    alone.run("import")
                    alone.run(*arguments)
                case ["restore", *_] as arguments:
                    running.close()
                    server.run(*arguments)
                case _:
                    pytest.fail(f"This test does not yet run: {line}")
        assert len(server.export("sessions")) == 2
    assert "Traceback" not in server.output


def test_another_celery_application_on_the_same_redis_keeps_its_tasks(installation):
    for transcript in history(1):
        transcript.save(installation.folder)
    with services.redis_server() as broker, Celery("theirs", broker=broker.url, set_as_current=False) as theirs:
        sent = theirs.send_task("billing.send_invoice")
        before = set((store := redis.from_url(broker.url)).keys())
        installation.env |= {"TOLDONCE_BROKER_URL": broker.url, "TOLDONCE_SCAN": "1"}
        installation.env["CELERY_BROKER_URL"] = f"redis://127.0.0.1:{free_port()}"  # the shell is set up for theirs
        with installation.serving():
            learned(installation, 1)
        assert (ours := set(store.keys()) - before) and all(key.startswith(b"toldonce:") for key in ours)
        with theirs.connection() as connection:
            assert connection.default_channel.basic_get("celery").headers["id"] == sent.id


@pytest.fixture
def tls_redis():
    """A Redis with a self-signed certificate for 127.0.0.1. Yields its port and the certificate's file."""
    with services.open_folder() as folder:
        certificate, key, port = folder / "certificate.pem", folder / "key.pem", free_port()
        request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=redis -addext subjectAltName=IP:127.0.0.1"
        subprocess.run([*request.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
        key.chmod(0o644)
        tls = ["--tls-port", str(port), "--tls-cert-file", certificate, "--tls-key-file", key]
        with services.redis_server(*tls, "--tls-auth-clients", "no"):
            yield port, certificate


@needs(shutil.which("openssl"), "openssl")
def test_the_certificate_of_a_tls_redis_is_checked(installation, tls_redis):
    port, certificate = tls_redis
    for address, refusal in (
        (f"127.0.0.1:{port}/0", "certificate verify failed: self"),
        (f"localhost:{port}/0?ssl_ca_certs={certificate}", "Hostname mismatch"),
    ):
        installation.env["TOLDONCE_BROKER_URL"] = f"rediss://{address}"
        with installation.process("worker"):
            eventually(lambda refusal=refusal: refusal in installation.output)
    installation.env["TOLDONCE_BROKER_URL"] = f"rediss://127.0.0.1:{port}/0?ssl_ca_certs={certificate}"
    store = redis.from_url(installation.env["TOLDONCE_BROKER_URL"])
    with installation.process("beat") as beat:
        eventually(lambda: store.llen("toldonce:toldonce"))
        beat.terminate()
        assert beat.wait(60) == 0, "a container's first process is stopped only by a signal that it handles"
