"""Suggestions and their evidence, for the user's own agent to judge and word."""

from collections.abc import Iterator

from django.db.models import Exists, OuterRef

from learning.memories.observations import CORRECTION, PITFALL
from learning.memories.reads import for_review, with_evidence
from learning.models.memories import Evidence, Memory
from learning.models.memories import Observation as StoredObservation
from learning.text.fence import UNTRUSTED, fence
from learning.text.formatting import one_line
from sessions_app.models import Project, Session, User

MAX_SUGGESTIONS, MAX_LEADS, MAX_QUOTES, MAX_SETTLED = 12, 10, 2, 15
LEAD_WEIGHT = 0.15


def list_candidates(user: User, project: Project | None, session: Session | None = None) -> str:
    """Besides the suggestions, it gives leads too weak to suggest: an agent can tell a rule where word lists cannot."""
    own = for_review(user, project).filter(owner=user)
    waiting = own.filter(status=Memory.Status.SUGGESTED)
    if session:
        waiting = waiting.filter(id__in=Evidence.objects.filter(session=session).values("memory"))
    suggestions = [line for one in with_evidence(user, waiting)[:MAX_SUGGESTIONS] for line in _suggestion(one)]
    leads = [f"- {one.text} {_citation(one)}" for one in _leads(user, project, session)]
    if not suggestions and not leads:
        return f"There are no candidates from this {'session' if session else 'project'}."
    settled = own.filter(status__in=(Memory.Status.ACTIVE, Memory.Status.DISMISSED))[:MAX_SETTLED]
    sections = {
        "Suggestions waiting for review (reword one by its id):": suggestions,
        "Weaker leads, not suggested (cite their session and uuid):": leads,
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


def _leads(user: User, project: Project | None, session: Session | None) -> list[StoredObservation]:
    cited = Evidence.objects.filter(session=OuterRef("session"), uuid=OuterRef("uuid"))
    rows = (
        StoredObservation.objects.filter(~Exists(cited), session__owner=user).select_related("session").defer("vector")
    )
    rows = rows.filter(session=session) if session else rows.filter(session__project=project)
    said = rows.exclude(kind=PITFALL).filter(weight__gte=LEAD_WEIGHT) | rows.filter(kind=CORRECTION)
    fixed = rows.filter(kind=PITFALL, detail__has_key="remedy").order_by("-timestamp")[:3]
    return [*said.order_by("-weight")[: MAX_LEADS - len(fixed)], *fixed]


def _citation(observation: StoredObservation) -> str:
    return f"({observation.kind}, session {observation.session.sid}, uuid {observation.uuid})"
