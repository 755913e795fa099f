"""The next typed turns that the reader has not read, as text, beside the memories so far."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from django.db.models import Count, F, QuerySet

from learning.memories.reader.findings import Finding, topic_of, topics_in
from learning.models.memories import Evidence, Memory
from learning.text.formatting import one_line
from learning.text.sentences import without_code
from sessions_app.ingest import storage
from sessions_app.models import Project, Session
from sessions_app.transcripts import tokens
from sessions_app.transcripts.events import Event, Outcome
from sessions_app.transcripts.turns import Turn, split_turns

MAX_TURNS = 120
MAX_RULES, MAX_DISMISSED, MAX_TOPICS = 60, 15, 90
HEAD, TAIL = 700, 200  # characters kept of a long turn, whose own words are mostly around what was pasted
SHORT_TURN = 80  # characters; a turn this short means little without what it answers
UNREAD = F("user_messages") - Count("readings")


@dataclass
class Batch:
    """The reader names memories and turns by their place in these lists, counting from 1."""

    memories: list[Finding] = field(default_factory=list)
    turns: list[tuple[Session, Event]] = field(default_factory=list)
    record: str = ""


def unread_sessions(sessions: QuerySet[Session]) -> QuerySet[Session]:
    """Those in which a person typed something that is not read yet."""
    return sessions.filter(headless=False).alias(unread=UNREAD).filter(unread__gt=0)


def count_unread(sessions: QuerySet[Session]) -> int:
    """How many typed turns of `sessions` are not read yet."""
    return sum(count for _, count in unread_sessions(sessions).values_list("id", UNREAD))


def next_batch(project: Project, sessions: QuerySet[Session], room: int, most: int = 0) -> Batch | None:
    """The earliest unread turns of `sessions`, a session at a time, in about `room` tokens. None if all are read."""
    batch, lines = Batch(), ["Memories so far:"]
    for finding, standing in _known(project):
        line = f"M{len(batch.memories) + 1} ({standing}) {one_line(finding.text, 240)}"
        if tokens.count("\n".join([*lines, line]), tokens.CHAT) > room // 3:
            break
        batch.memories.append(finding)
        lines.append(line)
    lines = lines if batch.memories else ["No memories so far."]
    room -= tokens.count("\n".join(lines), tokens.CHAT)
    for session, turn, prompt in _unread(sessions):
        opens = not batch.turns or batch.turns[-1][0] != session
        heading = f"\n## A session of {prompt.timestamp:%Y-%m-%d}" if opens else ""
        text = "\n".join(
            filter(None, (heading, _before(turn, prompt), f"{len(batch.turns) + 1}> {_typed(prompt.text)}"))
        )
        room -= tokens.count(text, tokens.CHAT)
        if batch.turns and (room < 0 or len(batch.turns) == (most or MAX_TURNS)):
            break
        batch.turns.append((session, prompt))
        lines.append(text)
    batch.record = "\n".join(lines)
    return batch if batch.turns else None


def _known(project: Project) -> Iterator[tuple[Finding, str]]:
    """Each memory to list, with how it stands: rules, what the reader has found, and what was last turned down."""
    memories = Memory.objects.in_scope(project.owner_id, project).exclude(kind=Memory.Kind.PITFALL)
    reviewed = memories.exclude(id__in=memories.untouched())
    standing = reviewed.filter(status__in=(Memory.Status.ACTIVE, Memory.Status.SUGGESTED))
    for memory in standing[:MAX_RULES]:
        yield _as_finding(memory), "rule" if memory.status == Memory.Status.ACTIVE else "suggested"
    cited = set(Evidence.objects.filter(memory__in=reviewed).values_list("uuid", "quote"))
    topics = [one for one in topics_in(project) if not cited & {(member.uuid, member.text) for member in one.members}]
    for topic in topics[:MAX_TOPICS]:
        yield topic.latest, topic.latest.certainty
    for memory in reviewed.exclude(id__in=standing).order_by("-id")[:MAX_DISMISSED]:
        yield _as_finding(memory), "dismissed"


def _as_finding(memory: Memory) -> Finding:
    return Finding(topic_of(memory.pk), memory.text, memory.kind, "clear")


def _unread(sessions: QuerySet[Session]) -> Iterator[tuple[Session, Turn, Event]]:
    for session in unread_sessions(sessions).order_by("started_at", "sid"):
        read = set(session.readings.values_list("uuid", flat=True))
        for turn in split_turns(storage.timeline(session)):
            if turn.prompt and turn.typed and turn.prompt.uuid not in read:
                read.add(turn.prompt.uuid)
                yield session, turn, turn.prompt


def _before(turn: Turn, prompt: Event) -> str:
    """The little that shows what a turn answers: the call that it stopped, or the agent's last command and words."""
    if not (before := turn.previous):
        return ""
    if before.calls and (before.interrupted or not before.closing):
        call = next((one for one in before.calls[::-1][:3] if one.outcome == Outcome.REFUSED), before.calls[-1])
        stopped = "the user stopped" if before.interrupted else "the agent was at"
        return f"[{stopped} {call.tool_name}: {one_line(call.subject or call.plan or ' '.join(call.questions), 120)}]"
    if not before.replies:
        return ""
    said, size = without_code(before.replies[-1].text).replace("**", ""), 220 if len(prompt.text) < SHORT_TURN else 130
    ending = said if len(said) <= size else "…" + said[-size:].split(" ", 1)[-1]
    return f"[agent: {one_line(ending, size + 1)}]"


def _typed(text: str) -> str:
    if len(text) <= HEAD + TAIL:
        return one_line(text, HEAD + TAIL)
    return f"{one_line(text[:HEAD], HEAD)} […] {one_line(text[-TAIL:], TAIL)}"
