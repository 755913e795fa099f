import shlex
import subprocess
import sys
from typing import Any

from django.core.management import CommandError, CommandParser

from config.autostart import service
from sessions_app.management import base


class Command(base.PlainCommand):
    help = "Start Toldonce now and at every login, with systemd or launchd."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--off", action="store_true", help="stop it, and no longer start it at login")

    def handle(self, off: bool, **options: Any) -> None:
        wanted = service(sys.platform)
        if wanted.file.exists():
            _failure_of(wanted.disable)
        if off:
            wanted.file.unlink(missing_ok=True)
            self.stdout.write("Toldonce no longer starts at login.")
            return
        wanted.file.parent.mkdir(parents=True, exist_ok=True)
        wanted.file.write_bytes(wanted.content)
        for command in wanted.enable:
            if cause := _failure_of(command):
                steps = " && ".join(map(shlex.join, wanted.enable))
                raise CommandError(f"Wrote {wanted.file}, but could not start it ({cause}). When you can, run: {steps}")
        self.stdout.write(f"Toldonce runs now and at every login ({wanted.file}). `toldonce open` signs you in.")


def _failure_of(command: list[str]) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=30)
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    return (done.stderr.strip() or f"exit status {done.returncode}") if done.returncode else ""
