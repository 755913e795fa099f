"""Keeping the web and worker processes running, and taking them down together."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NoReturn

# With `-m`, a config.py in the user's folder would be taken for our package.
_LAUNCH = f"import sys; sys.path.append({str(Path(__file__).parents[2])!r}); from config.launcher import main; main()"
SUPERVISED = "TOLDONCE_SUPERVISED"
READY, IDLE = b"r", b"i"  # what a web process writes to the supervisor's pipe
STAND_DOWN = signal.SIGUSR1  # to a web process, once the one that replaces it is ready


def launcher(*arguments: str) -> list[str]:
    return [sys.executable, "-P", "-c", _LAUNCH, *arguments]


class Child:
    def __init__(self, *arguments: str, pass_fds: Sequence[int] = ()) -> None:
        self.arguments, self.pass_fds, self.failures, self.restart_at = arguments, pass_fds, 0, 0.0
        self._start()

    def keep_running(self) -> None:
        if self.process.poll() is None:
            return
        if not self.restart_at:
            self.failures = self.failures + 1 if time.monotonic() - self.started_at < 30 else 0
            self.restart_at = time.monotonic() + min(2**self.failures - 1, 30)
            if self.process.returncode:
                print(f"The {self.arguments[0]} process ended ({self.process.returncode}); restarting it.", flush=True)
        if time.monotonic() >= self.restart_at:
            self._start()

    def _start(self) -> None:
        # Its standard input is a pipe that only we hold open: see `exit_with_supervisor`.
        env = os.environ | {SUPERVISED: "1", "MALLOC_ARENA_MAX": "2"}
        self.process = subprocess.Popen(
            launcher(*self.arguments), stdin=subprocess.PIPE, pass_fds=self.pass_fds, env=env
        )
        self.started_at, self.restart_at = time.monotonic(), 0.0


class Web:
    """The web process. An idle one is replaced, which frees all that it loaded, and answers until the new one can."""

    def __init__(self, listener: int) -> None:
        self.news, pipe = os.pipe()
        os.set_blocking(self.news, False)
        self.start = partial(Child, "web", "--socket", str(listener), "--pipe", str(pipe), pass_fds=[listener, pipe])
        self.children = [self.start()]  # the last is the one to keep running

    def keep_running(self) -> None:
        *old, current = self.children
        current.keep_running()
        self.children = [child for child in old if child.process.poll() is None] + [current]
        with suppress(BlockingIOError):
            if os.read(self.news, 1) == IDLE:
                self.children.append(self.start())
            else:
                for child in old:
                    child.process.send_signal(STAND_DOWN)


def become_supervisor(listener: int, lock: int) -> NoReturn:
    """Start afresh in this process, keeping two open files: without Django it needs a fifth of the memory."""
    for descriptor in (listener, lock):
        os.set_inheritable(descriptor, True)
    os.execv(sys.executable, [sys.executable, "-P", "-S", __file__, str(listener)])


def _supervise(listener: int) -> None:
    """Keep the web and worker processes running until told to stop."""
    exit_with_supervisor()  # the demo's has one of its own
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: stop.set())
    web, worker = Web(listener), Child("worker", "--beat")
    try:
        while not stop.wait(0.5):
            web.keep_running()
            worker.keep_running()
    finally:
        children = [*web.children, worker]
        for child in children:
            child.process.terminate()
        for child in children:
            with suppress(subprocess.TimeoutExpired):
                child.process.wait(5)
            child.process.kill()


def exit_with_supervisor() -> None:
    """In a child: end when the supervisor does, even if it was killed outright."""

    def watch() -> None:
        os.read(0, 1)
        os._exit(0)

    if os.environ.get(SUPERVISED):
        signal.signal(signal.SIGINT, lambda *_: os._exit(0))
        threading.Thread(target=watch, daemon=True).start()


if __name__ == "__main__":
    _supervise(int(sys.argv[1]))
