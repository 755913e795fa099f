from typing import Any

from django.core.management import CommandError, CommandParser

from learning.cleaning import clean_stored
from learning.encoders import downloads
from learning.jobs.catch_up import catch_up
from learning.llm.backfill import request_backfill
from learning.management.progress import progress_bar
from learning.models.memories import Memory
from learning.text.formatting import counted
from sessions_app.management import base
from sessions_app.models import Session


class Command(base.Command):
    help = "Bring summaries, feedback, memories and the rest up to date, and exit."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--session", metavar="ID", help="only this session and its project")
        parser.add_argument("--rebuild", action="store_true", help="derive everything again; curation is kept")
        parser.add_argument("--llm", action="store_true", help="also have the configured LLM go over past sessions")

    def handle(self, session: str | None, rebuild: bool, llm: bool, **options: Any) -> None:
        only = Session.objects.filter(id=self.session(session).pk) if session else None
        if llm:
            try:
                request_backfill(only or Session.objects.filter(owner=self.user))
            except ValueError as error:
                raise CommandError(error) from None
        with progress_bar("Learning") as show:
            clean_stored()
            downloads.fetch_missing()
            failed = catch_up(only, rebuild, show)
        if failed:
            raise CommandError(
                f"{counted(len(failed), 'job')} failed, and will be retried. {failed[0]}: {failed[0].error}"
            )
        waiting = Memory.objects.filter(owner=self.user, status=Memory.Status.SUGGESTED).count()
        review = f" {counted(waiting, 'suggested memory', 'suggested memories')} to review: `toldonce memories`."
        self.stdout.write("Everything is learned." + (review if waiting else ""))
