"""The next typed turns that the reader has not read, as text, beside the memories so far."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from difflib import SequenceMatcher
from itertools import groupby

from django.db.models import QuerySet

from learning.llm.backfill import unread_sessions
from learning.memories.reader.findings import Finding, topic_of, topics_in
from learning.models.memories import Evidence, Memory
from learning.text.formatting import one_line
from learning.text.sentences import without_code
from learning.text.wording import count_words
from sessions_app.ingest import storage
from sessions_app.models import Project, Session
from sessions_app.transcripts import llm_tokens
from sessions_app.transcripts.events import Event, Outcome
from sessions_app.transcripts.turns import Turn, split_turns

MAX_TURNS = 120
MAX_RULES = 60
MAX_TOPICS = 90
MAX_DISMISSED = 15
RESEND_WITHIN = timedelta(minutes=30)
MIN_RESENT_LENGTH = 60  # characters; a shorter turn, such as "run the tests", is typed anew each time

# Of a turn, the reader is shown the person's own words and what they were answering. In characters:
SHOWN_WHOLE = 500  # a turn up to this long is never cut
MAX_TURN = 2400
MAX_PASTE = 120  # of each pasted log or piece of code
SHORT_TURN = 80  # a turn this short means little without what it answers


@dataclass
class UnreadTurn:
    session: Session
    prompt: Event
    context: str  # what the agent had just done or said
    copies: list[tuple[Session, Event]] = field(default_factory=list)  # other sendings of it, which are not shown


@dataclass
class Batch:
    """The reader names memories and turns by their place in these lists, counting from 1."""

    memories: list[Finding] = field(default_factory=list)
    turns: list[UnreadTurn] = field(default_factory=list)
    record: str = ""


def next_batch(project: Project, sessions: QuerySet[Session], room: int, max_turns: int = 0) -> Batch | None:
    """Returns the earliest unread turns of `sessions` that fit in about `room` tokens, or None if all are read."""
    batch = Batch()
    lines: list[str] = []
    for finding, standing in _known(project):
        line = f"M{len(lines) + 1} ({standing}) {one_line(finding.text, 240)}"
        if llm_tokens.count("\n".join([*lines, line]), llm_tokens.CHAT) > room // 3:
            break
        batch.memories.append(finding)
        lines.append(line)
    lines.insert(0, "Memories so far:" if lines else "No memories so far.")
    room -= llm_tokens.count("\n".join(lines), llm_tokens.CHAT)
    for turn in _unread_turns(sessions):
        if original := next((shown for shown in batch.turns if _is_sent_again(shown.prompt, turn.prompt)), None):
            original.copies += [(turn.session, turn.prompt), *turn.copies]
            continue
        opens_session = not batch.turns or batch.turns[-1].session != turn.session
        heading = f"\n## A session of {turn.prompt.timestamp:%Y-%m-%d}" if opens_session else ""
        typed = f"{len(batch.turns) + 1}> {_own_words(turn.prompt.text)}"
        text = "\n".join(filter(None, (heading, turn.context, typed)))
        room -= llm_tokens.count(text, llm_tokens.CHAT)
        if batch.turns and (room < 0 or len(batch.turns) == (max_turns or MAX_TURNS)):
            break
        batch.turns.append(turn)
        lines.append(text)
    batch.record = "\n".join(lines)
    return batch if batch.turns else None


def _known(project: Project) -> Iterator[tuple[Finding, str]]:
    """Yields each memory to list, with its status: rules, the reader's own findings, and the latest dismissals."""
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


def _unread_turns(sessions: QuerySet[Session]) -> Iterator[UnreadTurn]:
    """Yields the unread typed turns in order. A turn that the person stopped and sent again is yielded once."""
    for session in unread_sessions(sessions).order_by("started_at", "sid"):
        read = set(session.readings.values_list("uuid", flat=True))
        unread: list[UnreadTurn] = []
        last_was_answered = True
        for turn in split_turns(storage.timeline(session)):
            prompt = turn.prompt
            if not prompt or not turn.typed or prompt.uuid in read:
                continue
            read.add(prompt.uuid)
            if not last_was_answered and _is_retyped(unread[-1].prompt.text, prompt.text):
                unread[-1].copies.append((session, unread[-1].prompt))
                unread[-1].prompt = prompt
            else:
                unread.append(UnreadTurn(session, prompt, _what_it_answers(turn, prompt.text)))
            last_was_answered = bool(turn.closing) and not turn.abandoned
        yield from unread


def _is_retyped(first: str, second: str) -> bool:
    """Whether `second` is `first` with more added to it, or with a few characters changed."""
    return second.startswith(first) or SequenceMatcher(None, first[:1000], second[:1000], autojunk=False).ratio() > 0.9


def _is_sent_again(first: Event, second: Event) -> bool:
    """Whether one prompt was pasted twice, as into a restarted session or into several at once."""
    is_same = first.text == second.text and len(first.text) >= MIN_RESENT_LENGTH
    return is_same and abs(second.timestamp - first.timestamp) < RESEND_WITHIN


def _own_words(text: str) -> str:
    """Returns a typed turn as one line. In a long turn, what was pasted is cut first, wherever it stands."""
    if len(text) <= SHOWN_WHOLE:
        return one_line(text, SHOWN_WHOLE)
    lines = [line for line in without_code(text, instead="\n[code]\n").splitlines() if line.strip()]
    parts = []
    for is_prose, run in groupby(lines, _is_prose):
        parts.append(one_line(" ".join(run), len(text) if is_prose else MAX_PASTE))
    shown = " ".join(parts)
    if len(shown) <= MAX_TURN:
        return shown
    return f"{shown[: MAX_TURN // 2]} […] {shown[-MAX_TURN // 2 :]}"


def _is_prose(line: str) -> bool:
    """Whether a line reads as a sentence, and not as output, code, a table or a quotation."""
    if line.startswith(("    ", "\t", ">", "|", "$ ")) or count_words(line) < 3:
        return False
    return sum(character.isalpha() or character.isspace() for character in line) >= 0.8 * len(line)


def _what_it_answers(turn: Turn, typed: str) -> str:
    """Returns a bracketed line with the call that the turn stopped, or with the agent's last words before it."""
    before = turn.previous
    if not before:
        return ""
    if before.calls and (before.interrupted or not before.closing):
        refused = [call for call in before.calls[-3:] if call.outcome == Outcome.REFUSED]
        call = (refused or before.calls)[-1]
        what = one_line(call.subject or call.plan or " ".join(call.questions), 120)
        return f"[{'the user stopped' if before.interrupted else 'the agent was at'} {call.tool_name}: {what}]"
    if not before.replies:
        return ""
    reply = without_code(before.replies[-1].text).replace("**", "")
    size = 220 if len(typed) < SHORT_TURN else 130
    ending = reply if len(reply) <= size else "…" + reply[-size:].split(" ", 1)[-1]
    return f"[agent: {one_line(ending, size + 1)}]"
