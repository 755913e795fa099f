import math
from typing import Any

from django.core.management import CommandParser
from rich.text import Text

from learning.management import everyday
from learning.management.layout import hanging
from learning.management.session_lines import read_command, resume_command, short_ids
from learning.search.listing import listed_sessions
from learning.serializers import EventRow, SessionRow
from learning.serving.told import record_of
from learning.summaries.current import title_of
from learning.text.formatting import counted, day, moment, one_line
from sessions_app.common import tools
from sessions_app.models import Session
from sessions_app.step_pages import first_page, steps_from
from sessions_app.transcripts.events import Author, Event, Kind
from sessions_app.transcripts.plain_text import INTERRUPTED, SPEAKERS, describe_call, subject_of, went_wrong

PAGE_STEPS = 40
_INDENT = " " * 7


class Command(everyday.Command):
    help = "Print a session: what it was about, how to resume it, and its conversation."
    examples = ("show 4be1c2d0", "show 4be1c2d0 --all --full | less")

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("session", metavar="SESSION", help="the session's id, or any unique start of it")
        parser.add_argument("--at", default="", metavar="STEP", help="start at this step; `search` prints its id")
        parser.add_argument("--all", action="store_true", help=f"print every step, not only {PAGE_STEPS}")
        parser.add_argument("--full", action="store_true", help="print each tool call's whole input and output")
        parser.add_argument("--json", action="store_true", help="print JSON with every step, for a program")

    def handle(self, session: str, at: str, full: bool, **options: Any) -> None:
        found = listed_sessions(self.user).get(id=self.session(session).pk)
        steps = steps_from(found, at)
        if options["json"]:
            resume = resume_command(self.user, found) or None
            events = EventRow(steps, many=True).data
            self.print_json({**SessionRow(found).data, "resume": resume, **self._told_as_json(found), "events": events})
            return
        self._print_heading(found, with_summary=not at)
        if not at:
            self._print_told(found)
        page = first_page(steps, room=math.inf if options["all"] else PAGE_STEPS)
        current_day = day(found.started_at)
        for step in page.steps:
            if day(step.timestamp) != current_day:
                current_day = day(step.timestamp)
                self.console.print(f"\n{current_day}", style="bold")
            was_asked_for = bool(at) and step.uuid == page.steps[0].uuid
            self._print_step(step, full or was_asked_for)
        if page.next_uuid:
            left = counted(steps.count() - len(page.steps), "more step")
            command = read_command(found, short_ids(self.user, [found])[found.pk], page.next_uuid)
            self.note(f"\n{left}: `{command}`, or add --all.")

    def _print_heading(self, session: Session, with_summary: bool) -> None:
        facts = [session.project.slug, session.git_branch, session.agent_name, moment(session.started_at)]
        facts += [counted(session.user_messages, "turn"), counted(session.tool_calls, "tool call")]
        self.console.print(one_line(title_of(session)), style="bold")
        self.console.print(one_line(" · ".join(filter(None, facts)), 500), style="dim")
        if resume := resume_command(self.user, session):
            self.console.print(f"resume: {resume}", style="dim")
        if with_summary and (summary := getattr(session, "summary_text", "")):
            self.console.print()
            hanging(self.console, "", summary)

    def _print_told(self, session: Session) -> None:
        record = record_of(self.user, session)
        sections = {
            "Told": [(memory, f"{memory.text} ({how})") for memory, how in record.told.items()],
            "Left out": [(memory, f"{memory.text} ({why})") for memory, why in record.left_out.items()],
            "Guard hits": [(hit.memory, f"{hit.mode}: {hit.subject}") for hit in record.hits],
        }
        for heading, rows in sections.items():
            if rows:
                self.console.print(f"\n{heading}", style="bold")
            for memory, line in rows:
                hanging(self.console, Text(f"{memory.label:>6} ", "cyan"), line)

    def _told_as_json(self, session: Session) -> dict[str, object]:
        record = record_of(self.user, session)
        return {
            "told": [{"memory": one.pk, "text": one.text, "how": how} for one, how in record.told.items()],
            "left_out": [{"memory": one.pk, "text": one.text, "why": why} for one, why in record.left_out.items()],
            "guard_hits": [{"memory": hit.memory_id, "mode": hit.mode, "subject": hit.subject} for hit in record.hits],
        }

    def _print_step(self, step: Event, full: bool) -> None:
        if step.kind == Kind.TOOL:
            self._print_call(step, full)
        elif step.kind == Kind.INTERRUPT:
            self.console.print(_INDENT + INTERRUPTED, style="yellow")
        else:
            by_person = step.author == Author.PERSON
            speaker = Text(SPEAKERS[step.author].ljust(len(_INDENT)), "bold green" if by_person else "cyan")
            self.console.print()
            hanging(self.console, speaker, step.text.strip(), "bold" if by_person else "")

    def _print_call(self, call: Event, full: bool) -> None:
        if not full:
            line = one_line(describe_call(call), max(self.console.width - len(_INDENT), 20))
            self.console.print(_INDENT + line, style="yellow" if went_wrong(call) else "dim")
            return
        hanging(self.console, _INDENT, describe_call(call), "yellow" if went_wrong(call) else "")
        already_shown = (subject_of(call), tools.file_of(call.tool_input))
        for name, value in call.tool_input.items():
            if value not in already_shown:
                hanging(self.console, _INDENT + "  ", f"{name}: {value}", "dim")
        if output := call.tool_output.strip():
            hanging(self.console, _INDENT + "> ", output, "dim")
