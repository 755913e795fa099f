"""Storing the hits that clients ship."""

from datetime import UTC, datetime

from django.utils import timezone

from learning.models.guards import GuardHit
from learning.models.memories import Memory
from learning.text.formatting import one_line
from sessions_app.common.guards.record import Hit
from sessions_app.models import Forgotten, Session, User
from sessions_app.projects.finding import project_for_folder
from sessions_app.transcripts.redaction import redact


def store_hits(user: User, hits: list[Hit]) -> int:
    """Store the hits whose memory, session and project are still kept, and return their number. Safe to repeat."""
    named = Memory.objects.visible_to(user).filter(id__in={hit["memory"] for hit in hits})
    memory_ids = set(named.exclude(project__ignored=True).values_list("id", flat=True))
    of_hits = {"owner": user, "sid__in": {hit["session"] for hit in hits}}
    unwanted_sids = set(Forgotten.objects.filter(**of_hits).values_list("sid", flat=True))
    unwanted_sids.update(Session.objects.filter(**of_hits, project__ignored=True).values_list("sid", flat=True))
    projects = {cwd: project_for_folder(user, cwd) for cwd in {hit["cwd"] for hit in hits}}
    ignored_folders = {cwd for cwd, project in projects.items() if project and project.ignored}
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
        if hit["memory"] in memory_ids and hit["session"] not in unwanted_sids and hit["cwd"] not in ignored_folders
    ]
    return len(GuardHit.objects.bulk_create(rows, ignore_conflicts=True))
