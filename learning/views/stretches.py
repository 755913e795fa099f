"""A stretch of a session's events, arranged for reading. Its cost does not depend on the session's length."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby

from django.db.models import QuerySet
from django.utils import timezone

from learning.models.feedback import Feedback, FeedbackLabel
from learning.text.formatting import listed
from learning.views import notices
from learning.views.markup import diff
from sessions_app import models
from sessions_app.common import tools
from sessions_app.common.tools import part_of
from sessions_app.ingest import storage
from sessions_app.transcripts.events import Author, Event, Kind, Outcome
from sessions_app.transcripts.fields import blocks_of
from sessions_app.transcripts.parsed import MAX_INPUT, was_shortened

MAX_EVENTS = 120
MAX_TEXT = 30_000  # characters of replies in one stretch, since rendering their Markdown is slow
LEAD_IN = 8  # events shown before the one that a link points at


@dataclass(frozen=True)
class DialogQuestion:
    """One question of a dialog."""

    text: str
    options: list[tuple[str, str]]  # label and description
    answer: str


@dataclass
class Block:
    """One thing said, or a run of tool calls and thinking."""

    events: list[Event]
    kinds: set[str] = field(default_factory=set)  # of feedback

    @property
    def first(self) -> Event:
        return self.events[0]

    @property
    def folded(self) -> bool:
        return _is_folded(self.first)

    @property
    def text(self) -> str:
        """A person's text as they typed it, or a subagent's brief without its tags."""
        return self.first.text if self.first.author == Author.PERSON else notices.plain(self.first.text)

    @property
    def notice(self) -> notices.Notice:
        return notices.notice_of(self.first)

    @property
    def questions(self) -> list[DialogQuestion]:
        answers = part_of(self.first.detail, "answers")
        found = []
        for text, asked in zip(self.first.questions, blocks_of(self.first.tool_input["questions"]), strict=True):
            offered = blocks_of(asked.get("options"))
            options = [(tools.text_of(one, "label"), tools.text_of(one, "description")) for one in offered]
            found.append(DialogQuestion(text, options, notices.outline(answers.get(text, ""))))
        return found

    @property
    def ids(self) -> list[int]:
        return [event.id for event in self.events]

    @property
    def tools(self) -> str:
        counts = Counter(event.tool_name or "Thinking" for event in self.events)
        return listed([f"{name} ×{count}" if count > 1 else name for name, count in counts.most_common()], 4)

    @property
    def failures(self) -> int:
        return sum(event.outcome not in (Outcome.OK, Outcome.PENDING) for event in self.events)


@dataclass
class Stretch:
    """As many consecutive events as a page shows at once."""

    blocks: list[Block]
    agent: str  # the subagent's id; empty for the main conversation
    earlier: int | None  # the id to read back from, if there is more
    later: int | None  # the id to read on from, if there is more


def readable(session: models.Session) -> models.EventQuerySet:
    return session.events.exclude(kind=Kind.SNAPSHOT).exclude(kind__in=(Kind.THINKING, Kind.REPLY), text="")


def stretch_from(session: models.Session, agent: str, start: int, reach: int = 0) -> Stretch:
    """Return the stretch that starts at the event `start`, and goes at least as far as the event `reach`."""
    rows = readable(session).filter(agent=agent)
    events, more = _load_page(rows.filter(id__gte=start).order_by("id"), reach)
    earlier = start if rows.filter(id__lt=start).exists() else None
    return Stretch(_blocks(session, events), agent, earlier, events[-1].id + 1 if more else None)


def stretch_before(session: models.Session, agent: str, end: int) -> Stretch:
    rows = readable(session).filter(agent=agent)
    events, more = _load_page(rows.filter(id__lt=end).order_by("-id"))
    later = end if rows.filter(id__gte=end).exists() else None
    return Stretch(_blocks(session, events[::-1]), agent, events[-1].id if more else None, later)


def stretch_around(session: models.Session, agent: str, target: int) -> Stretch:
    before = readable(session).filter(agent=agent, id__lt=target).order_by("-id").values_list("id", flat=True)
    return stretch_from(session, agent, min(before[:LEAD_IN], default=target), target)


def feedback_kinds(session: models.Session, uuids: Iterable[str]) -> dict[str, set[str]]:
    """Return the kinds of feedback by uuid. A person's label shows at once, before learning has taken it in."""
    kinds: dict[str, set[str]] = {uuid: set() for uuid in uuids}
    for uuid, kind in Feedback.objects.filter(session=session, uuid__in=kinds).values_list("uuid", "kind"):
        kinds[uuid].add(kind)
    labels = FeedbackLabel.objects.filter(session=session, uuid__in=kinds)
    return kinds | {label.uuid: set(label.kinds) for label in labels}


def changes(call: Event) -> list[list[tuple[str, str]]]:
    """Return a diff for each edit that the call made."""
    return [list(diff(_whole_lines(old), _whole_lines(new))) for old, new in call.edits if old or new]


def arguments(call: Event) -> list[tuple[str, str]]:
    return [(name, notices.outline(value)) for name, value in call.tool_input.items()]


def is_shortened(event: Event) -> bool:
    """Return whether anything that the page shows of the event was shortened when it was stored."""
    edited = [text for edit in event.edits for text in edit]
    output = "" if edited and event.outcome == Outcome.OK else event.tool_output
    given = (value for value in (*event.tool_input.values(), *edited) if isinstance(value, str))
    return any(map(was_shortened, (event.text, output))) or any(len(one) == MAX_INPUT for one in given)


def _whole_lines(text: str) -> str:
    """Return `text` without its last line, if it was cut off in that line."""
    return (text.rpartition("\n")[0] or text) if len(text) == MAX_INPUT else text


def _is_folded(event: Event) -> bool:
    """Return whether the page folds the event: thinking, and any call but a question to the person."""
    return event.kind in (Kind.TOOL, Kind.THINKING) and not any(event.questions)


def _load_page(rows: QuerySet[models.Event], reach: int = 0) -> tuple[list[Event], bool]:
    """Return as many events as fit in a stretch, and whether there are more."""
    events = storage.load(rows[: MAX_EVENTS + 1])
    characters = 0
    for count, event in enumerate(events):
        if (count == MAX_EVENTS or characters > MAX_TEXT) and event.id > reach:
            return events[:count], True
        if event.kind == Kind.REPLY:
            characters += len(event.text)
    return events, False


def _blocks(session: models.Session, events: list[Event]) -> list[Block]:
    kinds = feedback_kinds(session, (event.uuid for event in events))
    # Folded events of one day share a key, and so a block. Any other event is a block by itself.
    grouped = groupby(events, key=lambda event: timezone.localdate(event.timestamp) if _is_folded(event) else event.id)
    runs = (list(run) for _, run in grouped)
    return [Block(run, kinds[run[0].uuid]) for run in runs]
