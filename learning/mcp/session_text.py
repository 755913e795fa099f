"""Part of a session as plain lines, short enough for an agent to read."""

from learning.summaries.current import with_summary
from learning.text.formatting import day, one_line
from sessions_app.models import Session
from sessions_app.step_pages import first_page, steps_from
from sessions_app.transcripts.events import Author, Event, Kind
from sessions_app.transcripts.parsed import shorten
from sessions_app.transcripts.plain_text import step_text, went_wrong

# In characters. Claude Code cuts a result at 25,000 tokens.
BRIEF_MESSAGE, BRIEF_PAGE = 400, 5000
FULL_MESSAGE, FULL_PAGE = 6000, 16_000


def heading(session: Session) -> str:
    branch = f", branch {session.git_branch}" if session.git_branch else ""
    return f"session {session.sid} ({session.project.slug}, {day(session.started_at)}{branch})"


def excerpt(session: Session, start: str, detail: bool) -> str:
    """Returns the page that starts at the record `start`. With no `start`, the summary and then the first page."""
    steps = steps_from(session, start)
    if not detail:
        steps = steps.exclude(kind=Kind.TOOL)
    page = first_page(steps, FULL_PAGE if detail else BRIEF_PAGE, size_of=lambda step: len(_text(step, detail)))
    lines = [heading(session)]
    if not start and (summary := _title_and_summary(session)):
        lines += [*summary, ""]
    lines += [_text(step, detail) for step in page.steps]
    lines.append(f"There is more: start={page.next_uuid}" if page.next_uuid else "The end.")
    return "\n".join(lines)


def _title_and_summary(session: Session) -> list[str]:
    rows = with_summary(Session.objects.filter(id=session.pk)).values_list("summary_title", "summary_text")  # type: ignore[misc]
    return list(filter(None, rows.get()))


def _text(step: Event, detail: bool) -> str:
    """Returns one step. A person's comes after its uuid, by which the agent can cite it."""
    text = step_text(step, with_output=went_wrong(step) or not step.path)  # a file's content is left out
    text = shorten(text, FULL_MESSAGE) if detail else one_line(text, BRIEF_MESSAGE)
    return f"[{step.uuid}] {text}" if step.author == Author.PERSON else text
