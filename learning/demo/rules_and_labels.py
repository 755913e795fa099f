"""What the demo's developer did with what was learned: one rule with a guard, three weeks ago, and a few labels."""

from collections.abc import Iterable
from datetime import timedelta

from django.utils import timezone

from learning.demo.sessions_from_plans import RULE, Plan
from learning.demo.transcript_writer import Transcript
from learning.guards.description import Description
from learning.guards.editing import set_guard
from learning.memories import curation
from learning.models.guards import Guard, GuardHit
from learning.models.memories import Memory
from learning.models.serving import Serving
from learning.quality.anchors import set_label
from sessions_app.accounts.tokens import create_token
from sessions_app.models import Session, User


def curate(user: User, history: Iterable[tuple[Plan, Transcript]]) -> None:
    shop = user.projects.get(slug="storefront")
    approved_at = timezone.now() - timedelta(days=22)
    rule = curation.remember(user, shop, RULE)
    curation.merge(rule, shop.memories.filter(text__icontains="pnpm"))
    set_guard(rule, Description(commands=("npm install",)), Guard.Mode.BLOCK)
    Memory.objects.filter(id=rule.pk).update(activated_at=approved_at)
    for plan, transcript in history:
        session = Session.objects.get(owner=user, sid=transcript.id)
        record = {"memory": rule, "user": user, "sid": session.sid, "at": session.started_at}
        if session.project == shop and session.started_at > approved_at:
            Serving.objects.create(**record, via="briefing")
        if command := plan.get("blocked"):
            call = session.events.get(tool_input__command=command)
            GuardHit.objects.create(**record, call_id=call.call_id, mode=Guard.Mode.BLOCK, subject=command)
        if "label" in plan:
            set_label(session, plan["label"])
    create_token(user, "robins-laptop")
    user.devices.update(created_at=approved_at, last_heard_at=timezone.now() - timedelta(hours=3))
