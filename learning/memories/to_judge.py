"""Suggestions and their evidence, for the user's own agent to judge and word."""

from collections.abc import Iterator

from learning.memories.memory_lists import for_review, with_evidence
from learning.models.memories import OFFERED, Evidence, Memory
from learning.text.fence import UNTRUSTED, fence
from learning.text.formatting import one_line
from sessions_app.models import Project, Session, User

MAX_SUGGESTIONS = 12
MAX_QUOTES = 2
MAX_SETTLED = 15


def list_candidates(user: User, project: Project | None, session: Session | None = None) -> str:
    """Returns the waiting suggestions of a project or a session, and what is reviewed already, as fenced text."""
    own = for_review(user, project).filter(owner=user).exclude(OFFERED)
    waiting = own.filter(status=Memory.Status.SUGGESTED)
    if session:
        waiting = waiting.filter(id__in=Evidence.objects.filter(session=session).values("memory"))
    suggestions = [line for one in with_evidence(user, waiting)[:MAX_SUGGESTIONS] for line in _suggestion(one)]
    if not suggestions:
        return f"There are no candidates from this {'session' if session else 'project'}."
    settled = own.filter(status__in=(Memory.Status.ACTIVE, Memory.Status.DISMISSED))[:MAX_SETTLED]
    sections = {
        "Suggestions waiting for review (reword one by its id):": suggestions,
        "Already reviewed (do not suggest these again):": [
            f"- {one.status}: {one_line(one.text, 100)}" for one in settled
        ],
    }
    body = "\n\n".join("\n".join([title, *lines]) for title, lines in sections.items() if lines)
    return fence(body, UNTRUSTED)


def _suggestion(memory: Memory) -> Iterator[str]:
    scope = f"project {memory.project}" if memory.project else "everywhere"
    yield f"- {memory.label} ({memory.kind}, {scope}, {memory.support}): {memory.text}"
    others = dict.fromkeys(one.quote for one in memory.evidence.all() if one.quote != memory.text)
    yield from (f"    evidence: {one_line(quote, 160)}" for quote in list(others)[:MAX_QUOTES])
