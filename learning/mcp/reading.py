"""Part of a session as plain lines, short enough for an agent to read."""

from django.db.models import QuerySet

from learning.summaries.reads import with_summary
from learning.text.formatting import day, one_line
from sessions_app.common import tools
from sessions_app.common.errors import UserError
from sessions_app.models import Event, Session
from sessions_app.transcripts.events import Author, Kind, Outcome
from sessions_app.transcripts.parsed import shorten

# In characters. Claude Code cuts a result at 25,000 tokens.
BRIEF_MESSAGE, BRIEF_PAGE = 400, 5000
FULL_MESSAGE, FULL_PAGE = 6000, 16_000
MAX_LINES = 60


def heading(session: Session) -> str:
    branch = f", branch {session.git_branch}" if session.git_branch else ""
    return f"session {session.sid} ({session.project.slug}, {day(session.started_at)}{branch})"


def excerpt(session: Session, start: str, detail: bool) -> str:
    """From the record whose uuid starts with `start`; with none, the summary and then the beginning."""
    events, lines = _shown(session, start, detail), [heading(session)]
    if not start and (summary := _summary(session)):
        lines += [*summary, ""]
    room, last = FULL_PAGE if detail else BRIEF_PAGE, None
    for number, event in enumerate(events[: 2 * MAX_LINES]):
        # The blocks of one record share its uuid, so a page cannot start among them.
        if (room <= 0 or number >= MAX_LINES) and event.uuid != last:
            return "\n".join([*lines, f"There is more: start={event.uuid}"])
        lines.append(
            line := f"[{event.uuid}] {_line(event, detail)}" if event.author == Author.PERSON else _line(event, detail)
        )
        room, last = room - len(line), event.uuid
    return "\n".join([*lines, "The end."])


def _summary(session: Session) -> list[str]:
    rows = with_summary(Session.objects.filter(id=session.pk)).values_list("summary_title", "summary_text")  # type: ignore[misc]
    return list(filter(None, rows.get()))


def _shown(session: Session, start: str, detail: bool) -> QuerySet[Event]:
    events, agent = session.events.order_by("id"), ""
    if start:
        if not (first := events.filter(uuid__startswith=start).first()):
            raise UserError(f"Session {session.sid} has no turn {start!r}.")
        events, agent = events.filter(id__gte=first.pk), first.agent
    kinds = [Kind.PROMPT, Kind.COMMAND, Kind.REPLY, *([Kind.TOOL] if detail else [])]
    return events.filter(agent=agent, kind__in=kinds).exclude(text="", tool_name="")


def _line(event: Event, detail: bool) -> str:
    if event.kind == Kind.TOOL:
        subject = event.path or tools.command_of(event.tool_name, event.tool_input) or event.tool_input
        outcome = "" if event.outcome in (Outcome.OK, Outcome.PENDING) else f" ({event.outcome})"
        output = "" if event.path and not outcome else f"\n{shorten(event.tool_output, 500)}"
        return f"Tool {event.tool_name}{outcome}: {one_line(str(subject), 400)}{output}".rstrip()
    text = shorten(event.text, FULL_MESSAGE) if detail else one_line(event.text, BRIEF_MESSAGE)
    return f"{'User' if event.author == Author.PERSON else 'Agent'}: {text}"
