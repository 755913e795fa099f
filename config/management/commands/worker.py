from argparse import SUPPRESS
from typing import Any

from django.conf import settings
from django.core.management import CommandParser

from config.processes.supervisor import exit_with_supervisor
from config.processes.worker import run_worker
from sessions_app.database import migrating
from sessions_app.management import base


class Command(base.PlainCommand):
    help = "Run one worker, for a team's server."
    examples = ("worker --beat",)

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--beat", action="store_true", help="run beat inside it, as it always is without Redis")
        parser.add_argument("--replaces", default="", help=SUPPRESS)

    def handle(self, beat: bool, replaces: str, **options: Any) -> None:
        exit_with_supervisor()
        migrating.ensure_migrated()
        run_worker(with_beat=beat or not settings.BROKER_URL, replaces=replaces)
