"""Real PostgreSQL and Redis servers on loopback, from the folder that TEST_SERVICES_BIN names.

`python -m tests.services COMMAND…` runs a command with TEST_DATABASE_URL set to a throwaway PostgreSQL.
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg
import redis

from tests.installation import eventually, free_port

BIN = Path(os.environ.get("TEST_SERVICES_BIN", "/nonexistent"))
UNPRIVILEGED = {"user": "nobody"} if os.geteuid() == 0 else {}  # PostgreSQL refuses to run as root


class Service:
    def __init__(self, url, command, answers, stop_signal):
        self.url, self.command, self.answers, self.stop_signal = url, command, answers, stop_signal

    def start(self):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(self.command, cwd="/", **quiet, **UNPRIVILEGED)
        eventually(self._is_up)

    def stop(self):
        """Abruptly, as a crash would."""
        self.process.send_signal(self.stop_signal)
        self.process.wait()

    def _is_up(self):
        assert self.process.poll() is None, f"{self.command[0]} did not start"
        with suppress(psycopg.Error, redis.RedisError):
            return self.answers()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()


@contextmanager
def open_folder():
    """A temporary folder that a service may use."""
    with tempfile.TemporaryDirectory() as folder:
        if UNPRIVILEGED:
            shutil.chown(folder, **UNPRIVILEGED)
        yield Path(folder)


@contextmanager
def postgresql():
    with open_folder() as folder:
        initdb = [BIN / "initdb", "--no-sync", "-U", "postgres", "-E", "UTF8", "--locale=C.UTF-8", folder]
        subprocess.run(initdb, check=True, capture_output=True, cwd="/", **UNPRIVILEGED)
        url = f"postgresql://postgres@127.0.0.1:{(port := free_port())}/postgres"
        command = [BIN / "postgres", "-D", folder, "-p", str(port), "-k", folder, "-N", "200", "-c", "fsync=off"]
        with Service(url, command, lambda: psycopg.connect(url).close() is None, signal.SIGQUIT) as service:
            yield service


def redis_server(*options):
    url = f"redis://127.0.0.1:{(port := free_port())}/0"
    command = [BIN / "redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", "", *options]
    return Service(url, command, lambda: redis.from_url(url).ping(), signal.SIGKILL)


if __name__ == "__main__":
    with postgresql() as server:
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | {"TEST_DATABASE_URL": server.url}))
