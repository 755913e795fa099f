from typing import Any

from django.core.management import CommandError, CommandParser, call_command
from django.db.models import Max, QuerySet

from learning.encoders import downloads
from learning.jobs.catch_up import catch_up, wait_for_llm
from learning.jobs.stages import Wave
from learning.llm.asking import llm_for
from learning.llm.backfill import NO_LLM, count_unread, request_backfill
from learning.llm.spend import USELESS_REMEDY
from learning.management.progress import progress_bar
from learning.models.jobs import Job
from learning.models.llm import LlmCall
from learning.models.memories import Memory
from learning.text.formatting import counted
from learning.upkeep.cleaning import clean_stored
from learning.upkeep.merging import tidy_projects
from sessions_app.management import base
from sessions_app.models import Session


class Command(base.Command):
    help = "Bring summaries, feedback, memories and the rest up to date, and exit."
    examples = ("learn", "learn --llm --only memories")
    stealth_options = ("until",)  # for `setup`, which leaves the last waves to the server

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--session", metavar="ID", help="learn only from this session and its project")
        parser.add_argument(
            "--rebuild", action="store_true", help="derive everything again, keeping your rules and labels"
        )
        parser.add_argument("--llm", action="store_true", help="also have the LLM read history, and wait for it")
        parser.add_argument(
            "--only", choices=["memories"], help="with --llm: look for memories, and have no summaries written"
        )

    def handle(self, session: str | None, rebuild: bool, llm: bool, only: str | None, **options: Any) -> None:
        if only and not llm:
            raise CommandError("--only goes with --llm.")
        if llm and not llm_for(self.user.pk):
            raise CommandError(NO_LLM)
        chosen = Session.objects.filter(id=self.session(session).pk) if session else None
        with progress_bar("Learning") as show:
            clean_stored()
            tidy_projects(self.user)
            if not rebuild:
                catch_up(chosen, on_progress=show, llm=False, until=Wave.WORDS)  # it needs no download
            downloads.fetch_missing()
            failed = catch_up(chosen, rebuild, show, llm=not llm, until=options.get("until", Wave.THE_REST))
        if llm and not failed:
            sessions = Session.objects.filter(owner=self.user) if chosen is None else chosen
            failed = self._read_with_llm(sessions, summaries=not only)
        if failed:
            raise CommandError(
                f"{counted(len(failed), 'job')} failed, and will be retried. {failed[0]}: {failed[0].error}"
            )
        waiting = Memory.objects.filter(owner=self.user, status=Memory.Status.SUGGESTED).count()
        review = f" {counted(waiting, 'suggestion')} to decide on: `toldonce review --all-projects`."
        self.stdout.write(("Done." if llm else "Everything is learned.") + (review if waiting else ""))
        call_command("reader", "ask", local=True, user=self.user.username, stdout=self.stdout)

    def _read_with_llm(self, sessions: QuerySet[Session], summaries: bool) -> list[Job]:
        """Has the LLM read `sessions`, learns from its answers and prints the cost. Returns the jobs that failed."""
        last_call = LlmCall.objects.aggregate(last=Max("id"))["last"] or 0
        calls = LlmCall.objects.filter(owner=self.user, id__gt=last_call)
        request_backfill(sessions, summaries)
        stages = ["llm memories", "llm session"] if summaries else ["llm memories"]
        total = count_unread(sessions)
        with progress_bar("Reading") as show:

            def show_unread() -> None:
                unread = count_unread(sessions)
                show(total - unread, unread)

            failed = wait_for_llm(sessions, stages, show_unread)
            failed += catch_up(sessions, llm=False)
        left = count_unread(sessions)
        spent = sum(call.input_tokens + call.output_tokens for call in calls)
        self.stdout.write(
            f"The LLM was sent {counted(total - left, 'turn')}, "
            f"and spent {counted(spent, 'token')} in {counted(len(calls), 'request')}."
        )
        if not failed and left:
            self.stdout.write(f"{counted(left, 'turn')} must wait, for the daily cap or the LLM's own limit.")
        if useless := sum(call.outcome in (LlmCall.Outcome.INVALID, LlmCall.Outcome.REFUSED) for call in calls):
            if not any(call.outcome == LlmCall.Outcome.OK for call in calls):
                raise CommandError(f"None of its answers could be used. {USELESS_REMEDY}")
            self.stdout.write(f"{counted(useless, 'answer')} could not be used; running this again asks again.")
        return failed
