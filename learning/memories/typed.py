"""The prompts of the last hour, kept as proof that a rule which an agent worded came from a person."""

from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from learning.memories.evidence import cite
from learning.models.memories import Evidence, Memory
from learning.models.serving import RepeatNote, TypedWords
from learning.text.formatting import one_line
from learning.text.wording import count_words, has_quote
from sessions_app.models import Event, Project, User
from sessions_app.transcripts.events import Author
from sessions_app.transcripts.redaction import redact

JUST_NOW = timedelta(hours=1)  # an agent may work for long before it asks, and the person may be away when it does
MIN_QUOTED_WORDS = 3  # from a longer prompt, since one or two words are found in almost any


def note_typed(user: User, project: Project, sid: str, text: str) -> None:
    TypedWords.objects.create(user=user, project=project, sid=sid, text=redact(text))


def drop_old_words() -> None:
    """Deletes old prompts. A memory's quote is kept for a week, since a laptop may close before its turn is sent."""
    now = timezone.now()
    TypedWords.objects.filter(Q(memory=None, at__lt=now - JUST_NOW) | Q(at__lt=now - timedelta(days=7))).delete()


def find_typed(user: User, quote: str, project: Project | None = None) -> TypedWords | None:
    """Returns the latest recent prompt with the words of `quote` in a row."""
    recent = TypedWords.objects.filter(user=user, memory=None, at__gte=timezone.now() - JUST_NOW)
    recent = recent.filter(project=project) if project else recent
    prompts = recent.select_related("project").order_by("-id")[:200]
    return next((prompt for prompt in prompts if shows_typing(prompt.text, redact(quote))), None)


def cite_when_stored(memory: Memory, prompt: TypedWords | RepeatNote, quote: str) -> None:
    """Makes `quote` evidence for `memory` once its turn is stored, so that the turn is not suggested again."""
    fields = {"user": prompt.user, "project": prompt.project, "sid": prompt.sid}
    TypedWords.objects.create(**fields, text=redact(quote), memory=memory)
    cite_stored_turns(prompt.project)


def cite_stored_turns(project: Project) -> None:
    """Turns each waiting quote into evidence for its memory, if the quoted turn has been stored."""
    for quoted in TypedWords.objects.filter(project=project).exclude(memory=None).select_related("memory"):
        turns = Event.objects.filter(session__owner=quoted.user_id, session__sid=quoted.sid, author=Author.PERSON)
        turn = next((one for one in turns.order_by("-id")[:50] if shows_typing(one.text, quoted.text)), None)
        if turn and quoted.memory:
            where = {"session_id": turn.session_id, "uuid": turn.uuid, "timestamp": turn.timestamp}
            cite(quoted.memory, [Evidence(**where, quote=one_line(quoted.text))])
            quoted.delete()


def shows_typing(text: str, quote: str) -> bool:
    """Returns whether `text` has `quote`, and the quote is the whole text or long enough to prove something."""
    return has_quote(text, quote) and (count_words(quote) >= MIN_QUOTED_WORDS or has_quote(quote, text))
