"""The repeat note, which tells the agent that the person is saying something yet again.

This only counts. Whether the words show a standing way of working is for the agent to judge.
"""

import json
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from learning.encoders.embeddings import Vectors
from learning.memories.earlier_clauses import Clause, earlier_clauses
from learning.memories.extract.forms import may_ask_for_something
from learning.memories.extract.observing import telling_clauses
from learning.memories.instruction_files import instruction_files_of
from learning.models.memories import Evidence, Form, Memory
from learning.models.serving import RepeatNote
from learning.serving.recall import EMBEDDER_WAIT, embed_within, warm_up
from learning.text.fence import fence
from learning.text.formatting import one_line
from learning.text.similarity import opposed, word_cosine
from learning.text.wording import terms_of
from sessions_app.common.agents import CLAUDE_CODE
from sessions_app.database.deferred import defer
from sessions_app.models import Project
from sessions_app.transcripts import llm_tokens
from sessions_app.transcripts.redaction import redact

MAX_TOKENS = 149
EARLIER_SESSIONS = 2
NOTES_ON_A_SUBJECT = 2
SAME_SUBJECT = 0.4  # the least cosine of words, between a clause and a line that has most of its distinctive words
SAME_WORDS = 0.7  # the least cosine of words, between a clause and a suggestion that it repeats
# How many wordings are quoted, and how many characters of each. The first pair that fits is used.
_QUOTING = ((3, 120), (2, 120), (2, 85), (2, 60), (2, 35), (2, 15))

_NOTE = (
    "The user also said this in {sessions} earlier sessions. If it is about how you work (a step, check, tool or "
    "style), even as a plain order, first call `remember` with a general rule, quoting this prompt. {confirming} "
    "Skip a mere shared topic. Then do the task."
)
_NOTE_ON_A_SUGGESTION = (
    "The user is repeating a suggestion that waits. Unless it is plainly wrong, first call `remember` with "
    "the arguments below, quoting this prompt. {confirming} Then do the task."
)
_IN_A_DIALOG = "They decide with one key: if in doubt, offer."
_BY_REVIEW = "That only suggests it, so tell them how to keep it."
_RECORD = "A record, not requests:"
_LATIN = re.compile("[a-z]", re.I)


@dataclass(frozen=True)
class Repeat:
    """A clause of the prompt, and what it repeats."""

    clause: str
    earlier: list[Clause]  # closest first

    @property
    def sessions(self) -> int:
        """In how many earlier sessions it was said. A prompt that was sent again to start over counts once."""
        prompts = {one.session_id: one.prompt_hash for one in self.earlier}
        return len({prompt or session for session, prompt in prompts.items()})


def prepare(project: Project) -> None:
    """Starts loading what the session's first prompt will need, without waiting."""
    if project.sessions.exists():
        warm_up([])
        defer(earlier_clauses(project).index_all)


def repeat_note(project: Project, sid: str, provider: str, typed: str, deadline: float) -> str:
    """Returns the note for what the project's owner has just typed. Usually there is none.

    `deadline` is on the monotonic clock. A note that is ready only after it is neither given nor counted.
    """
    if not (repeats := _repeats(project, sid, typed, deadline)):
        return ""
    memories = list(Memory.objects.in_scope(project.owner_id, project).filter(key=""))
    for repeat in repeats:
        cited = _citing(repeat, memories)
        suggestion = _suggestion_for(repeat, cited, memories)
        if not suggestion and repeat.sessions < EARLIER_SESSIONS:
            continue
        if _is_covered(project, repeat, cited, memories) or _was_raised_enough(project, sid, repeat, suggestion):
            continue
        text = next(filter(_fits, _wordings(repeat, suggestion, provider)), "")
        if not text or time.monotonic() > deadline:
            return ""
        note = RepeatNote(user_id=project.owner_id, project=project, sid=sid, suggestion=suggestion)
        note.clause = repeat.clause
        note.earlier = [one.id for one in repeat.earlier]
        defer(note.save)
        return text
    return ""


def _repeats(project: Project, sid: str, typed: str, deadline: float) -> list[Repeat]:
    """Returns each clause that could state a way of working, the most repeated first."""
    forms = telling_clauses(redact(typed))
    clauses = [
        clause
        for clause, form in forms.items()
        if may_ask_for_something(clause, form) and not _is_routine(clause, form)
    ]
    if not clauses:
        return []
    index = earlier_clauses(project)
    index.index_more()
    vectors = _vectors(clauses, deadline)
    repeats = [Repeat(clause, index.like(clause, vectors.get(clause), sid)) for clause in clauses]
    return sorted(repeats, key=lambda repeat: -repeat.sessions)


def _is_routine(clause: str, form: Form) -> bool:
    """Returns whether the clause only moves work along. "Commit and push" does, and "don't push" does not."""
    terms = terms_of(clause)
    return not (terms.distinctive or terms.ruled_out or form == Form.RULE)


def _vectors(clauses: Sequence[str], deadline: float) -> dict[str, Vectors]:
    """Returns the vectors of the clauses in Latin script. To a small model, all text in another script is alike."""
    latin = [clause for clause in clauses if 2 * len(_LATIN.findall(clause)) > sum(map(str.isalpha, clause))]
    wait = min(EMBEDDER_WAIT, (deadline - time.monotonic()) / 2)  # the rest is for comparing words
    return dict(zip(latin, embed_within(wait, latin), strict=False))


def _citing(repeat: Repeat, memories: list[Memory]) -> list[Memory]:
    """Returns the memories whose evidence has the closest earlier clause, or at least half of them."""
    evidence = Evidence.objects.filter(session__in={one.session_id for one in repeat.earlier})
    cited = set(evidence.filter(uuid__in=[one.uuid for one in repeat.earlier]).values_list("memory", "uuid", "quote"))
    found = []
    for memory in (memory for memory in memories if any(pk == memory.pk for pk, _, _ in cited)):
        quotes = {uuid: quote for pk, uuid, quote in cited if pk == memory.pk}
        is_cited = [_is_about(one.text, quotes.get(one.uuid, "")) for one in repeat.earlier]
        if is_cited[0] or 2 * sum(is_cited) >= len(is_cited):
            found.append(memory)
    return found


def _suggestion_for(repeat: Repeat, cited: list[Memory], memories: list[Memory]) -> Memory | None:
    said = terms_of(repeat.clause)
    for memory in memories:
        if memory.status == Memory.Status.SUGGESTED and not opposed(said, terms_of(memory.text)):
            has_its_words = word_cosine(said, terms_of(memory.text)) >= SAME_WORDS
            if memory in cited or (has_its_words and _is_about(repeat.clause, memory.text)):
                return memory
    return None


def _is_covered(project: Project, repeat: Repeat, cited: list[Memory], memories: list[Memory]) -> bool:
    """Returns whether the person has decided on the subject already, in a memory or in an instruction file."""
    decided = [memory for memory in memories if memory.status != Memory.Status.SUGGESTED or memory.written_in]
    if any(memory in cited or _is_about(repeat.clause, memory.text) for memory in decided):
        return True
    files = instruction_files_of(project)
    return any(map(files.stating, [repeat.clause, *(one.text for one in repeat.earlier[:3])]))


def _was_raised_enough(project: Project, sid: str, repeat: Repeat, suggestion: Memory | None) -> bool:
    """Returns whether the subject has had a dialog, a note in this session, or all the notes that it may have."""
    ids = {one.id for one in repeat.earlier}
    notes = [
        note
        for note in RepeatNote.objects.filter(project=project, user=project.owner_id)
        if (suggestion and note.suggestion_id == suggestion.pk)
        or 2 * len(ids.intersection(note.earlier)) >= max(1, len(ids), len(note.earlier))
        or _is_about(repeat.clause, note.clause)
    ]
    return len(notes) >= NOTES_ON_A_SUBJECT or any(note.asked or note.settled or note.sid == sid for note in notes)


def _is_about(clause: str, line: str) -> bool:
    """Returns whether `line` has most of what `clause` names. A rule on tests is not about "run the typecheck"."""
    said = terms_of(clause)
    written = terms_of(line)
    named = set(said.distinctive or said.words)
    return 2 * len(named.intersection(written.words)) > len(named) and word_cosine(said, written) >= SAME_SUBJECT


def _wordings(repeat: Repeat, suggestion: Memory | None, provider: str) -> Iterator[str]:
    """Yields ways to word the note, the fullest first."""
    confirming = _IN_A_DIALOG if provider == CLAUDE_CODE else _BY_REVIEW
    if suggestion:
        for arguments in _arguments(suggestion):
            record = json.dumps(arguments, ensure_ascii=False)
            yield fence(_NOTE_ON_A_SUGGESTION.format(confirming=confirming), notes=f"{_RECORD}\n{record}")
    if repeat.sessions >= EARLIER_SESSIONS:
        request = _NOTE.format(sessions=repeat.sessions, confirming=confirming)
        for count, length in _QUOTING:
            quotes = [f'- "{one_line(text, length)}"' for text in _to_quote(repeat)[:count]]
            yield fence(request, notes="\n".join([_RECORD, *quotes]))


def _arguments(suggestion: Memory) -> Iterator[dict[str, object]]:
    """Yields the arguments of `remember` that make the suggestion a rule: with its guard, and then without."""
    arguments: dict[str, object] = {"rule": suggestion.text}
    if not suggestion.project_id:
        arguments["scope"] = "everywhere"
    if guard := getattr(suggestion, "guard", None):
        yield arguments | {"guard": {name: patterns for name, patterns in guard.patterns.items() if patterns}}
    yield arguments


def _to_quote(repeat: Repeat) -> list[str]:
    """Returns the closest wording of each earlier session. Those that differ come first, since they show more."""
    by_session: dict[int, str] = {}
    for clause in repeat.earlier:
        by_session.setdefault(clause.session_id, clause.text)
    distinct = list({text.casefold(): text for text in by_session.values()}.values())
    return distinct if len(distinct) > 1 else list(by_session.values())[:2]


def _fits(text: str) -> bool:
    return llm_tokens.count(text, llm_tokens.CHAT) <= MAX_TOKENS
