"""Running `serve` apart from the terminal, where there is no service manager to do it."""

import os
import signal
import subprocess
from pathlib import Path

from django.conf import settings

from config.processes.autostart import environment, log_file
from config.processes.supervisor import toldonce_command
from sessions_app.common import locks
from sessions_app.common.errors import UserError


def start() -> subprocess.Popen[bytes]:
    """Starts the server. It inherits a lock on the file that holds its process id, so a stale id is never believed."""
    pid_file = locks.take_lock(_pid_file())
    if not pid_file:
        raise UserError("Toldonce is already running in the background. `toldonce autostart --off` stops it.")
    with pid_file, log_file().open("ab") as log:
        pid_file.truncate(0)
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
    return locks.is_locked(_pid_file())


def stop() -> bool:
    """Stops the server and waits for it to end. Returns whether it was running."""
    if not is_running():
        return False
    os.kill(int(_pid_file().read_text()), signal.SIGTERM)
    locks.wait_for_lock(_pid_file()).close()
    return True


def _pid_file() -> Path:
    return Path(settings.DATA_DIR, "background.pid")
