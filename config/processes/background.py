"""Running `serve` apart from the terminal, where there is no service manager to do it."""

import fcntl
import os
import signal
import subprocess
from pathlib import Path

from django.conf import settings

from config.processes.autostart import environment, log_file
from config.processes.supervisor import toldonce_command
from sessions_app.database.locks import is_locked


def start() -> subprocess.Popen[bytes]:
    """Start it. It inherits a lock on the file that holds its process id, so a stale id is never believed."""
    with _pid_file().open("w") as pid_file, log_file().open("ab") as log:
        fcntl.flock(pid_file, fcntl.LOCK_EX)
        server = subprocess.Popen(
            toldonce_command("serve"),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd=settings.DATA_DIR,
            env=os.environ | environment(),
            pass_fds=[pid_file.fileno()],
            start_new_session=True,
        )
        pid_file.write(str(server.pid))
    return server


def is_running() -> bool:
    return is_locked(_pid_file())


def stop() -> bool:
    """Stop it and wait for it to end. Returns whether it was running."""
    if not is_running():
        return False
    with _pid_file().open() as pid_file:
        os.kill(int(pid_file.read()), signal.SIGTERM)
        fcntl.flock(pid_file, fcntl.LOCK_EX)
    return True


def _pid_file() -> Path:
    return Path(settings.DATA_DIR, "background.pid")
