from typing import Any

from django.core.management import CommandParser

from config.processes import autostart, background
from sessions_app.management import base


class Command(base.PlainCommand):
    help = "Start Toldonce now and at every login, with systemd or launchd."
    examples = ("autostart", "autostart --off")

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--off", action="store_true", help="stop it, and no longer start it at login")

    def handle(self, off: bool, **options: Any) -> None:
        if off:
            autostart.uninstall()
            stopped = " The server that `setup` started is stopped." if background.stop() else ""
            self.stdout.write(f"Toldonce no longer starts at login.{stopped}")
            return
        for note in autostart.install():
            self.stdout.write(note)
        file = autostart.service().file
        self.stdout.write(f"Toldonce runs now and at every login ({file}). `toldonce open` signs you in.")
