"""Keeping the web and worker processes running, and stopping them together.

This file is also run as a script, without site-packages, so it imports only the standard library.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

# With `python -m`, a config.py in the user's folder would be taken for our package.
_LAUNCH = f"import sys; sys.path.append({str(Path(__file__).parents[2])!r}); from config.launcher import main; main()"
SUPERVISED = "TOLDONCE_SUPERVISED"  # set in the environment of the supervisor's children
HEALTHY_SECONDS = 30  # a process that ends sooner has failed to start
LONGEST_PAUSE_SECONDS = 30


def toldonce_command(*arguments: str) -> list[str]:
    """Returns a command line that runs `toldonce` with these arguments, whatever is on the PATH."""
    return [sys.executable, "-P", "-c", _LAUNCH, *arguments]


class Child:
    """A `toldonce` command that is started again when it ends, after a pause that grows while it keeps failing."""

    def __init__(self, *arguments: str, pass_fds: Sequence[int] = ()) -> None:
        self.arguments = arguments
        self.pass_fds = pass_fds
        self.failures = 0
        self._start()

    def keep_running(self) -> None:
        if self.process.poll() is None:
            return
        now = time.monotonic()
        if self.restart_at is None:
            self.failures = self.failures + 1 if now - self.started_at < HEALTHY_SECONDS else 0
            self.restart_at: float | None = now + min(2**self.failures - 1, LONGEST_PAUSE_SECONDS)
            if self.process.returncode:
                print(f"The {self.arguments[0]} process ended ({self.process.returncode}); restarting it.", flush=True)
        if now >= self.restart_at:
            self._start()

    def _start(self) -> None:
        environment = os.environ | {SUPERVISED: "1", "MALLOC_ARENA_MAX": "2"}  # or glibc keeps a heap for each thread
        # Only the supervisor holds this pipe open: see `exit_with_supervisor`.
        self.process = subprocess.Popen(
            toldonce_command(*self.arguments), stdin=subprocess.PIPE, pass_fds=self.pass_fds, env=environment
        )
        self.started_at = time.monotonic()
        self.restart_at = None


def become_supervisor(listener: int, lock: int) -> NoReturn:
    """Replaces this process with the supervisor, which keeps the socket and the lock but does not load Django."""
    for descriptor in (listener, lock):
        os.set_inheritable(descriptor, True)
    os.execv(sys.executable, [sys.executable, "-P", "-S", __file__, str(listener)])


def _supervise(listener: int) -> None:
    """Keeps the web and worker processes running until a signal says to stop."""
    exit_with_supervisor()  # in the demo, this process is itself a child
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: stop.set())
    children = [Child("web", "--socket", str(listener), pass_fds=[listener]), Child("worker", "--beat")]
    try:
        while not stop.wait(0.5):
            for child in children:
                child.keep_running()
    finally:
        for child in children:
            child.process.terminate()
        for child in children:
            with suppress(subprocess.TimeoutExpired):
                child.process.wait(5)
            child.process.kill()


def exit_with_supervisor() -> None:
    """Makes a child process end when its supervisor does, even if the supervisor is killed outright."""

    def wait_for_pipe_to_close() -> None:
        os.read(0, 1)
        os._exit(0)

    if os.environ.get(SUPERVISED):
        signal.signal(signal.SIGINT, lambda *_: os._exit(0))
        threading.Thread(target=wait_for_pipe_to_close, daemon=True).start()


if __name__ == "__main__":
    _supervise(int(sys.argv[1]))
