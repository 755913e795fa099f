import shlex
import subprocess
import sys
import time
from typing import Any

from django.core.management import CommandError, CommandParser

from config.processes import background
from config.processes.autostart import NEVER_KEPT, service, shell_settings
from sessions_app.management import base

STILL_ENDING = 5  # launchctl's exit status while the job that `bootout` stopped has not ended
ENDING_SECONDS = 25  # launchd kills a job after 20


class Command(base.PlainCommand):
    help = "Start Toldonce now and at every login, with systemd or launchd."
    examples = ("autostart", "autostart --off")

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--off", action="store_true", help="stop it, and no longer start it at login")

    def handle(self, off: bool, **options: Any) -> None:
        wanted = service(sys.platform)
        if wanted.file.exists():
            _failure_of(wanted.disable)
        if off:
            wanted.file.unlink(missing_ok=True)
            stopped = " The server that `setup` started is stopped." if background.stop() else ""
            self.stdout.write(f"Toldonce no longer starts at login.{stopped}")
            return
        wanted.file.parent.mkdir(parents=True, exist_ok=True)
        wanted.file.touch()
        wanted.file.chmod(0o600)  # a setting may be a password
        wanted.file.write_bytes(wanted.content)
        if kept := sorted(shell_settings().keys() - NEVER_KEPT):
            self.stdout.write(f"Kept from this shell, ahead of settings.env: {', '.join(kept)}.")
        if dropped := sorted(shell_settings().keys() & NEVER_KEPT):
            self.stdout.write(f"Left out, since they are for development: {', '.join(dropped)}.")
        for command in wanted.enable:
            if cause := _failure_of(command):
                steps = " && ".join(map(shlex.join, wanted.enable))
                raise CommandError(f"Wrote {wanted.file}, but could not start it ({cause}). When you can, run: {steps}")
        self.stdout.write(f"Toldonce runs now and at every login ({wanted.file}). `toldonce open` signs you in.")


def _failure_of(command: list[str]) -> str:
    """Run a service manager's command. Returns why it failed, or nothing."""
    try:
        for _ in range(ENDING_SECONDS):
            done = subprocess.run(command, capture_output=True, text=True, timeout=30)
            if "bootstrap" not in command or done.returncode != STILL_ENDING:
                break
            time.sleep(1)
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    return (done.stderr.strip() or f"exit status {done.returncode}") if done.returncode else ""
