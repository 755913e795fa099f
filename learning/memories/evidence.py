"""Citing turns, and the counts and dates that follow from them."""

from collections.abc import Iterable, Sequence

from django.db.models import Count, Max, Min

from learning.models.memories import Evidence, Memory, StoredObservation
from learning.text.formatting import one_line
from sessions_app.common.errors import UserError
from sessions_app.ingest import storage
from sessions_app.models import Session


def turn_evidence(cited: Iterable[tuple[Session, str]]) -> list[Evidence]:
    """Returns unsaved evidence for the events named. Raises UserError for one that its session does not hold."""
    found = []
    for session, uuid in cited:
        events = storage.load(session.events.filter(uuid=uuid).order_by("id")[:1])
        if not events:
            raise UserError(f"Session {session.sid} has no event {uuid!r}.")
        event = events[0]
        quote = one_line(event.text or event.subject or event.tool_name)
        found.append(Evidence(session=session, uuid=uuid, quote=quote, timestamp=event.timestamp))
    return found


def cite(memory: Memory, evidence: Iterable[Evidence]) -> None:
    """Adds copies of `evidence` to `memory`, skipping the turns that it cites already."""
    copies = [
        Evidence(memory=memory, session_id=one.session_id, uuid=one.uuid, quote=one.quote, timestamp=one.timestamp)
        for one in evidence
    ]
    Evidence.objects.bulk_create(copies, ignore_conflicts=True)
    recount(memory)


def recount(memory: Memory) -> None:
    """Sets the memory's session count and dates from its evidence."""
    counts = memory.evidence.aggregate(
        session_count=Count("session", distinct=True), first_seen_at=Min("timestamp"), last_seen_at=Max("timestamp")
    )
    vars(memory).update(counts)
    Memory.objects.filter(id=memory.pk).update(**counts)


def causes_of(pitfalls: Sequence[Memory]) -> dict[int, list[str]]:
    """Returns each pitfall's causes by its id. One that was merged from several has those of all that it cites."""
    evidence = Evidence.objects.filter(memory__in=pitfalls)
    failures = StoredObservation.objects.filter(session__in=evidence.values("session")).exclude(key="")
    cause_of_call = {(session, uuid): key for session, uuid, key in failures.values_list("session", "uuid", "key")}
    causes = {pitfall.pk: {pitfall.key} for pitfall in pitfalls}
    for pk, session, uuid in evidence.values_list("memory", "session", "uuid"):
        if cause := cause_of_call.get((session, uuid)):
            causes[pk].add(cause)
    return {pk: sorted(keys) for pk, keys in causes.items()}
