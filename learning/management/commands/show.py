from typing import Any

from django.core.management import CommandError, CommandParser
from django.db.models import QuerySet
from rich.text import Text

from learning.management import everyday
from learning.management.layout import hanging
from learning.management.session_lines import read_command, resume_command, short_ids
from learning.search.listing import listed_sessions
from learning.serializers import EventRow, SessionRow
from learning.summaries.reads import title_of
from learning.text.formatting import counted, day, moment, one_line
from sessions_app.common import tools
from sessions_app.models import Event, Session
from sessions_app.transcripts.events import Author, Kind, Outcome

STEPS = 40
_SHOWN = (Kind.PROMPT, Kind.COMMAND, Kind.INTERRUPT, Kind.REPLY, Kind.TOOL)
_INDENT = " " * 7


class Command(everyday.Command):
    help = "Print a session: what it was about, how to resume it, and its conversation."
    examples = ("show 4be1c2d0", "show 4be1c2d0 --all --full | less")

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("session", metavar="SESSION", help="its id, or any unique start of it")
        parser.add_argument("--at", default="", metavar="STEP", help="start at this step, as `search` names it")
        parser.add_argument("--all", action="store_true", help=f"every step, not only {STEPS}")
        parser.add_argument("--full", action="store_true", help="each tool call's whole input and output")
        parser.add_argument("--json", action="store_true", help="print JSON with every step, for a program")

    def handle(self, session: str, at: str, full: bool, **options: Any) -> None:
        found = listed_sessions(self.user).get(id=self.session(session).pk)
        steps = _steps(found, at)
        if options["json"]:
            resume = resume_command(self.user, found) or None
            self.print_json({**SessionRow(found).data, "resume": resume, "events": EventRow(steps, many=True).data})
            return
        self._heading(found, with_summary=not at)
        shown, following = (list(steps), None) if options["all"] else _page(steps)
        last_day = day(found.started_at)
        for event in shown:
            if last_day != (last_day := day(event.timestamp)):
                self.console.print(f"\n{last_day}", style="bold")
            self._print(event, full or bool(at and event.uuid == shown[0].uuid))
        if following:
            more = read_command(found, short_ids(self.user, [found])[found.pk], following.uuid)
            self.note(f"\n{counted(steps.count() - len(shown), 'more step')}: `{more}`, or add --all.")

    def _heading(self, session: Session, with_summary: bool) -> None:
        facts = [session.project.slug, session.git_branch, session.agent_name, moment(session.started_at)]
        facts += [counted(session.user_messages, "turn"), counted(session.tool_calls, "tool call")]
        self.console.print(one_line(title_of(session)), style="bold")
        self.console.print(one_line(" · ".join(filter(None, facts)), 500), style="dim")
        if resume := resume_command(self.user, session):
            self.console.print(f"resume: {resume}", style="dim")
        if with_summary and (summary := getattr(session, "summary_text", "")):
            self.console.print()
            hanging(self.console, "", summary)

    def _print(self, event: Event, full: bool) -> None:
        console = self.console
        if event.kind == Kind.TOOL:
            self._print_call(event, full)
        elif event.kind == Kind.INTERRUPT:
            console.print(f"{_INDENT}Interrupted.", style="yellow")
        elif event.author == Author.PERSON:
            console.print()
            hanging(console, Text("User".ljust(len(_INDENT)), "bold green"), event.text.strip(), "bold")
        else:
            name = "Agent" if event.author == Author.AGENT else "Script"
            console.print()
            hanging(console, Text(name.ljust(len(_INDENT)), "cyan"), event.text.strip())

    def _print_call(self, event: Event, full: bool) -> None:
        console, given = self.console, event.tool_input
        command = tools.command_of(event.tool_name, given)
        texts = [value for value in given.values() if isinstance(value, str)]
        subject = command or event.path or tools.file_of(given) or next(iter(texts), "")
        outcome = "" if event.outcome in (Outcome.OK, Outcome.PENDING) else f" ({event.outcome})"
        line, style = f"{event.tool_name}{outcome}: {subject}".removesuffix(": "), "yellow" if outcome else "dim"
        if not full:
            console.print(_INDENT + one_line(line, max(console.width - len(_INDENT), 20)), style=style)
            return
        hanging(console, _INDENT, line, style if outcome else "")
        for name, value in given.items():
            if value != subject and value != tools.file_of(given):
                hanging(console, _INDENT + "  ", f"{name}: {value}", "dim")
        if event.tool_output.strip():
            hanging(console, _INDENT + "> ", event.tool_output.strip(), "dim")


def _steps(session: Session, at: str) -> QuerySet[Event]:
    """The main conversation; or from the record `at` on, the one that holds it, which may be a subagent's."""
    events, agent = session.events.order_by("id"), ""
    if at:
        if not (first := events.filter(uuid=at).first() or events.filter(uuid__startswith=at).first()):
            raise CommandError(f"Session {session.sid} has no step {at!r}.")
        events, agent = events.filter(id__gte=first.pk), first.agent
    return events.filter(agent=agent, kind__in=_SHOWN).exclude(kind=Kind.REPLY, text="")


def _page(steps: QuerySet[Event]) -> tuple[list[Event], Event | None]:
    """The first steps, and the one that follows them. The steps of one record share a uuid, so they stay together."""
    shown: list[Event] = []
    for event in steps.iterator(2 * STEPS):
        if len(shown) >= STEPS and event.uuid != shown[-1].uuid:
            return shown, event
        shown.append(event)
    return shown, None
