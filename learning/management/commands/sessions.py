from typing import Any

from django.core.management import CommandParser

from learning.management import arguments, everyday
from learning.management.layout import table
from learning.management.session_lines import short_ids
from learning.search.filters import Filters, matching_sessions
from learning.search.listing import listed_sessions
from learning.serializers import SessionRow
from learning.summaries.current import title_of
from learning.text.formatting import counted, moment
from sessions_app.models import Session


class Command(everyday.Command):
    help = "List the sessions of every project, the latest first."
    examples = ("sessions --project .", "sessions --since yesterday --agent codex --json")

    def add_arguments(self, parser: CommandParser) -> None:
        arguments.add_session_filters(parser, limit=20)
        arguments.add_json(parser)

    def handle(self, limit: int, **options: Any) -> None:
        filters = self.filters(options)
        matching = Session.objects.with_content() & matching_sessions(self.user, filters)
        sessions = list(listed_sessions(self.user).filter(id__in=matching).order_by("-ended_at", "-id")[:limit])
        if options["json"]:
            self.print_json(SessionRow(sessions, many=True).data)
        elif sessions:
            sids = short_ids(self.user, sessions)
            self._print(sessions, sids, in_one_project=bool(filters.project))
            total = matching.count()
            shown = (
                f"{limit} of {total:,} sessions; --limit N shows more" if total > limit else counted(total, "session")
            )
            self.note(f"\n{shown}. To read one: `toldonce show {sids[sessions[0].pk]}`")
        elif filters == Filters():
            self.stdout.write(f"No session has been kept yet. {self.history_advice}")
        else:
            self.stdout.write("No session matches.")

    def _print(self, sessions: list[Session], sids: dict[int, str], in_one_project: bool) -> None:
        """Prints a table with only the columns that tell the sessions apart, to leave room for their titles."""
        columns = {"ID": [sids[one.pk] for one in sessions], "Title": [title_of(one) for one in sessions]}
        if in_one_project:
            columns["Branch"] = [one.git_branch for one in sessions]
        else:
            columns["Project"] = [one.project.slug for one in sessions]
        if len({one.provider for one in sessions}) > 1:
            columns["Agent"] = [one.provider for one in sessions]
        columns["Last active"] = [moment(one.ended_at) for one in sessions]
        table(self.console, list(columns), zip(*columns.values(), strict=True), flexible=("Title", "Project", "Branch"))
