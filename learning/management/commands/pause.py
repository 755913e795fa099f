import re
import time
from datetime import UTC, datetime
from typing import Any

from django.core.management import CommandError, CommandParser

from learning.text.formatting import moment
from sessions_app.client_state import local_state
from sessions_app.management.base import PlainCommand

SECONDS_PER_UNIT = {"s": 1, "m": 60, "": 60, "h": 3600, "d": 86400}
_DURATION = re.compile(r"(\d{1,4}(?:\.\d+)?)([smhd]?)")  # 30m, 1.5h


class Command(PlainCommand):
    help = "Turn guards, briefings and recall off on this machine for a while. Sessions are still kept."
    examples = ("pause 30m", "pause --off")

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("duration", nargs="?", default="1h", help="such as 30m, 2h or 1d (default: 1h)")
        parser.add_argument("--off", action="store_true", help="end the pause now")

    def handle(self, *args: Any, duration: str, off: bool, **options: Any) -> None:
        state = local_state()
        if off:
            state.remove("paused")
            self.stdout.write("Guards, briefings and recall are on.")
            return
        given = _DURATION.fullmatch(duration.lower())
        if not given:
            raise CommandError(f"{duration!r} is no duration. Try 30m, 2h or 1d.")
        number, unit = given.groups()
        until = time.time() + float(number) * SECONDS_PER_UNIT[unit]
        state.save_text("paused", str(until))
        self.stdout.write(
            f"Guards, briefings and recall are off until {moment(datetime.fromtimestamp(until, UTC))}."
            " `toldonce pause --off` ends that sooner."
        )
