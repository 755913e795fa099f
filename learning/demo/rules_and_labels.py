"""What the demo's developer did: wrote a CLAUDE.md, guarded one rule three weeks ago, and labelled some sessions."""

from collections.abc import Iterable
from datetime import timedelta

from django.utils import timezone

from learning.demo.sessions_from_plans import RULE, Plan
from learning.demo.transcript_writer import Transcript
from learning.guards.description import Description
from learning.guards.editing import set_guard
from learning.memories import curation
from learning.memories.audit.file_rules import store_file
from learning.models.guards import Guard, GuardHit
from learning.models.memories import Memory
from learning.models.serving import Serving
from learning.quality.anchors import set_label
from sessions_app.accounts.tokens import create_token
from sessions_app.models import Session, User

CLAUDE_MD = """\
# Storefront

## Commands

- Run `pnpm lint` before every commit.
- Never run `git reset --hard`.
- Never run `git push --force`.

## Style

- Keep each component in a file of its own.
- Prefer plain CSS to a new dependency.
- Every page must work by keyboard.
"""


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
    written_at = timezone.now() - timedelta(days=60)
    store_file(shop, "CLAUDE.md", CLAUDE_MD, [written_at.timestamp() for _ in CLAUDE_MD.split("\n")])
    create_token(user, "robins-laptop")
    user.devices.update(created_at=approved_at, last_heard_at=timezone.now() - timedelta(hours=3))
