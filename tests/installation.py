"""The product as a user runs it: real processes, in the test's own home."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
import traceback
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit
from uuid import uuid4

import psycopg
import pytest

from tests.migrated import copy_migrated, postgresql_template

TOLDONCE = os.environ.get("TEST_TOLDONCE") or str(Path(sys.executable).with_name("toldonce"))
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(condition, seconds=120):
    """Returns the first true value of `condition`. The limit only ends a test that hangs."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if outcome := condition():
                return outcome
        except OSError as error:
            outcome = error
        if time.monotonic() > deadline:
            caller = traceback.extract_stack(limit=2)[0]
            pytest.fail(f"Waited {seconds} s for `{caller.line}`. The last try gave {outcome!r}.")
        time.sleep(0.1)


def git(folder, *arguments):
    identity = ["-c", "user.name=Dev", "-c", "user.email=dev@example.com"]
    done = subprocess.run(["git", "-C", folder, *identity, *arguments], check=True, capture_output=True, text=True)
    return done.stdout.strip()


def repository(path, remote=""):
    path.mkdir(parents=True)
    git(path, "init", "-b", "main")
    git(path, "commit", "--allow-empty", "-m", "Start")
    if remote:
        git(path, "remote", "add", "origin", remote)
    return path


class Installation:
    def __init__(self, home, data, database_url="", program=TOLDONCE):
        self.home, self.data, self.port, self.program = home, data, free_port(), program
        self.url, self.token = f"http://127.0.0.1:{self.port}", ""
        self.folder = home / ".claude/projects/-folder"
        self.env = {name: os.environ[name] for name in ("PATH", "HF_HOME", "TIKTOKEN_CACHE_DIR")}
        self.env |= {"HOME": str(home), "CLAUDE_CONFIG_DIR": str(home / ".claude"), "LANG": "C.UTF-8"}
        self.env |= {"CODEX_HOME": str(home / ".codex"), "GEMINI_CLI_HOME": str(home)}
        self.env |= {"TOLDONCE_HOME": str(data), "TOLDONCE_OFFLINE": "1", "TOLDONCE_DATABASE_URL": database_url}
        home.mkdir(parents=True, exist_ok=True)

    def attempt(self, *arguments, cwd=None, input=""):
        command = [self.program, *map(str, arguments)]
        return subprocess.run(
            command, env=self.env, cwd=cwd or self.home, input=input, capture_output=True, text=True, timeout=300
        )

    def run(self, *arguments, **options):
        done = self.attempt(*arguments, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def export(self, what):
        return [json.loads(line) for line in self.run("export", what).split("\n") if line]

    @contextmanager
    def process(self, *arguments):
        with (self.home / "output.log").open("ab") as log:
            options = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, "start_new_session": True}
            process = subprocess.Popen([self.program, *map(str, arguments)], env=self.env, cwd=self.home, **options)
        try:
            yield process
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(20)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

    @property
    def output(self):
        return (self.home / "output.log").read_text()

    @contextmanager
    def serving(self, command="serve"):
        self.token = self.token or self.run("token", "tests").strip()
        with self.process(command, "--port", self.port) as server:
            eventually(lambda: server.poll() is not None or self.healthy())
            assert server.poll() is None, self.output
            yield server

    @contextmanager
    def set_up(self, tools, *flags):
        """Runs `setup` where the service manager refuses, as in a container, and yields what it printed."""
        tools.mkdir(exist_ok=True)
        for name in ("systemctl", "launchctl"):
            (tools / name).write_text("#!/bin/sh\necho 'Failed to connect to bus' >&2; exit 1\n")
            (tools / name).chmod(0o755)
        self.env["PATH"] = f"{tools}:{self.env['PATH']}"
        try:
            yield self.run("setup", "--yes", "--port", self.port, "--agent", "claude", *flags)
        finally:
            self.run("autostart", "--off")

    def healthy(self):
        with suppress(OSError), DIRECT.open(f"{self.url}/healthz", timeout=5):
            return True

    def api(self, route, body=None):
        headers = {"X-Agents-Token": self.token, "Content-Type": "application/json"}
        request = urllib.request.Request(f"{self.url}/api/agents/{route}", body and json.dumps(body).encode(), headers)
        with DIRECT.open(request, timeout=60) as response:
            return json.load(response)

    def hook(self, event, cwd, /, session_id="a-new-session", **fields):
        """Runs the installed hook as Claude Code does, and returns what it printed."""
        hooks = json.loads((self.home / ".claude/settings.json").read_text())["hooks"]
        given = {"hook_event_name": event, "cwd": str(cwd), "session_id": session_id} | fields
        given.setdefault("transcript_path", f"{self.folder}/{session_id}.jsonl")
        env = {name: self.env[name] for name in ("PATH", "HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME")}
        line = hooks[event][-1]["hooks"][0]["command"]
        done = subprocess.run(line, shell=True, input=json.dumps(given).encode(), env=env, cwd=cwd, capture_output=True)
        assert (done.returncode, done.stderr) == (0, b"")
        return json.loads(done.stdout or "{}")


@pytest.fixture
def new_database():
    """Makes empty databases on the PostgreSQL server under test. With none, the URL is empty: SQLite."""
    server, names = os.environ.get("TEST_DATABASE_URL"), []

    def execute(statement):
        with psycopg.connect(server, autocommit=True) as connection:
            connection.execute(statement)

    def new_database(migrated=False):
        if not server:
            return ""
        names.append(f"toldonce_{uuid4().hex}")
        execute(f"CREATE DATABASE {names[-1]} TEMPLATE {postgresql_template(server) if migrated else 'DEFAULT'}")
        return urlsplit(server)._replace(path=names[-1]).geturl()

    yield new_database
    for name in names:
        execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def installation(home, tmp_path, new_database):
    """The built wheel starts with no database. Any other installation gets one that is migrated already."""
    is_wheel = "TEST_TOLDONCE" in os.environ
    data, database_url = tmp_path / "installation", new_database(migrated=not is_wheel)
    if not (database_url or is_wheel):
        copy_migrated(data / "toldonce.sqlite3")
    return Installation(home, data, database_url)


def needs(available, what):
    """Skips a test whose outside part is missing, except in CI, which installs them all."""
    assert available or not os.environ.get("CI"), f"CI lacks {what}"
    return pytest.mark.skipif(not available, reason=f"needs {what}")
