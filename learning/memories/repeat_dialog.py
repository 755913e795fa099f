"""What follows a repeat note: the dialog, and then a rule with the earlier turns as its evidence, or a No."""

from functools import partial

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from learning.memories.evidence import cite
from learning.memories.extract.clauses import clauses
from learning.memories.observations import as_evidence
from learning.memories.typed import JUST_NOW, cite_when_stored, shows_typing
from learning.models.memories import Evidence, Memory, StoredObservation
from learning.models.serving import RepeatNote, TypedWords
from learning.text.formatting import one_line
from learning.text.similarity import share_of_words, word_cosine
from learning.text.wording import has_quote, terms_of
from sessions_app.common.tools import OWN_PREFIX
from sessions_app.models import Event, Project, User
from sessions_app.transcripts.events import Outcome
from sessions_app.transcripts.redaction import redact

SAME_CLAUSE = 0.7  # the share of the shorter one's words that a quote and a clause must have in common


def prompt_noted_with(user: User, quote: str, project: Project | None) -> TypedWords | None:
    """Returns the recent prompt that got a repeat note, if `quote` is from one of the earlier wordings."""
    notes = _recent_notes(user)
    for note in notes.filter(project=project) if project else notes:
        if any(shows_typing(clause.text, quote) for clause in _earlier(note)):
            prompts = TypedWords.objects.filter(user=user, sid=note.sid, memory=None).order_by("-id")
            return next((prompt for prompt in prompts if has_quote(prompt.text, note.clause)), None)
    return None


def note_behind(prompt: TypedWords, quote: str, rule: str) -> RepeatNote | None:
    """Returns the note that a call of `remember` answers. A prompt may also state a rule on another subject."""
    for note in _recent_notes(prompt.user).filter(sid=prompt.sid):
        # Of a quote with several clauses, the rule is from the one most like it. The noted one wins a tie.
        quoted = sorted(clauses(quote) or [quote], key=lambda clause: clause != note.clause)
        source = max(map(terms_of, quoted), key=partial(word_cosine, terms_of(rule)))
        is_the_clause = share_of_words(source, terms_of(note.clause)) >= SAME_CLAUSE
        if is_the_clause or any(shows_typing(clause.text, quote) for clause in _earlier(note)):
            return note
    return None


def record_question(prompt: TypedWords, quote: str, rule: str) -> None:
    """Records that the person is being asked about `rule`, so that a No can be found in the transcript later."""
    note = note_behind(prompt, quote, rule) or RepeatNote(
        user=prompt.user, project=prompt.project, sid=prompt.sid, clause=one_line(redact(quote), 300)
    )
    note.asked = one_line(redact(rule), 500)
    note.save()


def cite_what_was_said(memory: Memory, prompt: TypedWords, quote: str) -> None:
    """Makes the quoted prompt evidence for `memory`, and with it the earlier turns that its note pointed out."""
    if note := note_behind(prompt, quote, memory.text):
        _settle(note, memory)
        quote = note.clause
    cite_when_stored(memory, prompt, quote)


def dismiss_refused(project: Project) -> None:
    """Keeps each rule that the person refused in the dialog as a dismissed memory, so that it is not suggested."""
    for note in RepeatNote.objects.filter(project=project, user=project.owner_id, settled=False).exclude(asked=""):
        calls = Event.objects.filter(session__owner=note.user_id, session__sid=note.sid, outcome=Outcome.REFUSED)
        rules = calls.filter(tool_name=OWN_PREFIX + "remember").values_list("tool_input", flat=True)
        if any(one_line(str(given.get("rule")), 500) == note.asked for given in rules):
            _dismiss(note)


@transaction.atomic
def _dismiss(note: RepeatNote) -> None:
    memories = Memory.objects.in_scope(note.user_id, note.project)
    memory = memories.filter(text=note.asked).first() or note.suggestion
    memory = memory or memories.create(
        owner=note.user, project=note.project, text=note.asked, origin=Memory.Origin.AGENT
    )
    if memories.filter(id=memory.pk, status=Memory.Status.SUGGESTED).update(status=Memory.Status.DISMISSED):
        memory.replacements.update(replaces=None)
    _settle(note, memory)
    cite_when_stored(memory, note, note.clause)


def _settle(note: RepeatNote, memory: Memory) -> None:
    cite(memory, [*as_evidence(_earlier(note)), *Evidence.objects.filter(memory=note.suggestion_id)])
    RepeatNote.objects.filter(id=note.pk).update(settled=True)


def _recent_notes(user: User) -> QuerySet[RepeatNote]:
    return RepeatNote.objects.filter(user=user, at__gte=timezone.now() - JUST_NOW).order_by("-id")


def _earlier(note: RepeatNote) -> QuerySet[StoredObservation]:
    return StoredObservation.objects.filter(id__in=note.earlier, session__owner=note.user_id)
