"""Storing the hits that clients ship."""

from datetime import UTC, datetime

from django.utils import timezone

from learning.models.guards import GuardHit
from learning.models.memories import Memory
from learning.text.formatting import one_line
from sessions_app.common.guards.record import Hit
from sessions_app.models import Forgotten, User
from sessions_app.transcripts.redaction import redact


def store_hits(user: User, hits: list[Hit]) -> int:
    """Store the hits whose memory and session are still kept, and return how many those are. Safe to repeat."""
    named = Memory.objects.visible_to(user).filter(id__in={hit["memory"] for hit in hits})
    memory_ids = set(named.exclude(project__ignored=True).values_list("id", flat=True))
    forgotten = Forgotten.objects.filter(owner=user, sid__in={hit["session"] for hit in hits})
    forgotten_sids = set(forgotten.values_list("sid", flat=True))
    rows = [
        GuardHit(
            memory_id=hit["memory"],
            user=user,
            sid=hit["session"],
            call_id=hit["call_id"],
            mode=hit["mode"],
            subject=one_line(redact(hit["subject"]), 300),
            at=min(datetime.fromtimestamp(hit["at"], UTC), timezone.now()),
        )
        for hit in hits
        if hit["memory"] in memory_ids and hit["session"] not in forgotten_sids
    ]
    return len(GuardHit.objects.bulk_create(rows, ignore_conflicts=True))
