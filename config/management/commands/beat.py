from typing import Any

from django.conf import settings
from django.core.management import CommandError

from config.processes.worker import exit_on_signals, run_beat
from sessions_app.database import migrating
from sessions_app.management import base


class Command(base.PlainCommand):
    help = "Run the scheduler, for a team's server. One is enough."

    def handle(self, **options: Any) -> None:
        if not settings.BROKER_URL:
            raise CommandError("`beat` needs TOLDONCE_BROKER_URL. Without it, each worker runs its own scheduler.")
        migrating.ensure_migrated()
        exit_on_signals()
        run_beat()
