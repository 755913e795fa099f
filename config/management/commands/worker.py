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
        parser.add_argument("--beat", action="store_true", help="also run the scheduler; without Redis it always does")

    def handle(self, beat: bool, **options: Any) -> None:
        exit_with_supervisor()
        migrating.ensure_migrated()
        run_worker(with_beat=beat or not settings.BROKER_URL)
