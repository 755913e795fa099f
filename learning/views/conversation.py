"""A stretch of a session, arranged for reading. Its cost does not depend on the session's length."""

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
from sessions_app.ingest import storage
from sessions_app.transcripts.events import Author, Event, Kind, Outcome
from sessions_app.transcripts.fields import as_dict, blocks_of
from sessions_app.transcripts.parsed import MAX_INPUT, was_shortened

MAX_EVENTS = 120
MAX_TEXT = 30_000  # characters; rendering Markdown is what takes the time
LEAD_IN = 8  # events shown before the one that a link points at


@dataclass(frozen=True)
class Question:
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
        """What a person typed, as they typed it; an agent's brief without its wrapping."""
        return self.first.text if self.first.author == Author.PERSON else notices.plain(self.first.text)

    @property
    def notice(self) -> notices.Notice:
        return notices.notice_of(self.first)

    @property
    def questions(self) -> list[Question]:
        answers, found = as_dict(self.first.detail.get("answers")), []
        for text, asked in zip(self.first.questions, blocks_of(self.first.tool_input["questions"]), strict=True):
            offered = blocks_of(asked.get("options"))
            options = [(tools.text_of(one, "label"), tools.text_of(one, "description")) for one in offered]
            found.append(Question(text, options, notices.outline(answers.get(text, ""))))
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
    blocks: list[Block]
    agent: str  # whose conversation it is; empty for the main one
    earlier: int | None  # the id to read back from, if there is more
    later: int | None


def readable(session: models.Session) -> models.EventQuerySet:
    return session.events.exclude(kind=Kind.SNAPSHOT).exclude(kind__in=(Kind.THINKING, Kind.REPLY), text="")


def stretch_from(session: models.Session, agent: str, start: int, reach: int = 0) -> Stretch:
    """From the event whose id is `start`, at least as far as `reach`."""
    rows = readable(session).filter(agent=agent)
    events, more = _fill(rows.filter(id__gte=start).order_by("id"), reach)
    earlier = start if rows.filter(id__lt=start).exists() else None
    return Stretch(_blocks(session, events), agent, earlier, events[-1].id + 1 if more else None)


def stretch_before(session: models.Session, agent: str, end: int) -> Stretch:
    rows = readable(session).filter(agent=agent)
    events, more = _fill(rows.filter(id__lt=end).order_by("-id"))
    later = end if rows.filter(id__gte=end).exists() else None
    return Stretch(_blocks(session, events[::-1]), agent, events[-1].id if more else None, later)


def stretch_around(session: models.Session, agent: str, target: int) -> Stretch:
    before = readable(session).filter(agent=agent, id__lt=target).order_by("-id").values_list("id", flat=True)
    return stretch_from(session, agent, min(before[:LEAD_IN], default=target), target)


def feedback_kinds(session: models.Session, uuids: Iterable[str]) -> dict[str, set[str]]:
    """By uuid. A person's label shows at once, before learning has taken it in."""
    kinds: dict[str, set[str]] = {uuid: set() for uuid in uuids}
    for uuid, kind in Feedback.objects.filter(session=session, uuid__in=kinds).values_list("uuid", "kind"):
        kinds[uuid].add(kind)
    labels = FeedbackLabel.objects.filter(session=session, uuid__in=kinds)
    return kinds | {label.uuid: set(label.kinds) for label in labels}


def changes(call: Event) -> list[list[tuple[str, str]]]:
    """A diff for each edit that the call made."""
    return [list(diff(_whole_lines(old), _whole_lines(new))) for old, new in call.edits if old or new]


def arguments(call: Event) -> list[tuple[str, str]]:
    return [(name, notices.outline(value)) for name, value in call.tool_input.items()]


def is_shortened(event: Event) -> bool:
    """Whether the event holds only part of something that the page shows of it."""
    edited = [text for edit in event.edits for text in edit]
    output = "" if edited and event.outcome == Outcome.OK else event.tool_output
    given = (value for value in (*event.tool_input.values(), *edited) if isinstance(value, str))
    return any(map(was_shortened, (event.text, output))) or any(len(one) == MAX_INPUT for one in given)


def _whole_lines(text: str) -> str:
    """`text` without the line in which it was cut off, if it was."""
    return (text.rpartition("\n")[0] or text) if len(text) == MAX_INPUT else text


def _is_folded(event: Event) -> bool:
    """Calls and thinking are, but not a dialog, which is part of the conversation."""
    return event.kind in (Kind.TOOL, Kind.THINKING) and not any(event.questions)


def _fill(rows: QuerySet[models.Event], reach: int = 0) -> tuple[list[Event], bool]:
    """As many as a page takes, and whether there are more."""
    events, text = storage.load(rows[: MAX_EVENTS + 1]), 0
    for count, event in enumerate(events):
        if (count == MAX_EVENTS or text > MAX_TEXT) and event.id > reach:
            return events[:count], True
        text += len(event.text) if event.kind == Kind.REPLY else 0
    return events, False


def _blocks(session: models.Session, events: list[Event]) -> list[Block]:
    kinds = feedback_kinds(session, (event.uuid for event in events))
    grouped = groupby(events, key=lambda event: timezone.localdate(event.timestamp) if _is_folded(event) else event.id)
    runs = (list(run) for _, run in grouped)
    return [Block(run, kinds[run[0].uuid]) for run in runs]
