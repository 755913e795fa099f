"""What a session was told: storing its hooks' receipts, and listing the rules for the person."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from django.utils import timezone

from learning.guards.records import sentence_of
from learning.models.guards import Guard, GuardHit
from learning.models.memories import Memory
from learning.models.serving import Serving
from learning.serving.rules import LEFT_OUT, NO_ROOM, WORKS_AGAIN, Told, in_briefing_order, told_of
from learning.text.fence import fence
from learning.text.formatting import counted, one_line
from sessions_app.client.answer import HookAnswer
from sessions_app.client.protocol import Receipt
from sessions_app.models import Forgotten, Session, User
from sessions_app.projects.finding import project_for_folder
from sessions_app.transcripts.redaction import redact

MAX_LISTING = 8000  # characters: an agent takes only so much text from a hook
HOW_TOLD = {
    "briefing": "in the briefing",
    "saved": "in the saved briefing",
    "prompt": "when it was approved or reworded",
    "recall": "when a prompt bore on it",
}


@dataclass
class SessionRecord:
    """What reached a session. Each memory comes with a few words on how it was told, or why it was not."""

    told: dict[Memory, str] = field(default_factory=dict)
    left_out: dict[Memory, str] = field(default_factory=dict)
    hits: list[GuardHit] = field(default_factory=list)


def store_receipts(user: User, receipts: Iterable[Receipt]) -> None:
    """Stores the servings whose memory, session and project are still kept. Safe to repeat."""
    memories = Memory.objects.visible_to(user).exclude(project__ignored=True)
    for receipt in receipts:
        sid = receipt["session"]
        at = datetime.fromtimestamp(receipt["at"], UTC)
        project = project_for_folder(user, receipt["cwd"])
        is_unwanted = (project and project.ignored) or Forgotten.objects.filter(owner=user, sid=sid).exists()
        if is_unwanted or Serving.objects.filter(user=user, sid=sid, at=at).exists():
            continue
        kept = set(memories.filter(id__in=[one["memory"] for one in receipt["servings"]]).values_list("id", flat=True))
        Serving.objects.bulk_create(
            Serving(
                memory_id=one["memory"],
                user=user,
                sid=sid,
                via=one["via"],
                left_out=one_line(redact(one["left_out"]), 300),
                at=min(at, timezone.now()),
            )
            for one in receipt["servings"]
            if one["memory"] in kept
        )


def record_of(user: User, session: Session) -> SessionRecord:
    """Returns what a session was told, as far as `user` may see those memories."""
    of_session = {"user": session.owner_id, "sid": session.sid, "memory__in": Memory.objects.visible_to(user)}
    record = SessionRecord(hits=list(GuardHit.objects.filter(**of_session).select_related("memory").order_by("at")))
    servings = Serving.objects.filter(**of_session).select_related("memory").order_by("at", "id")
    for serving in servings:
        if not serving.left_out:
            record.told.setdefault(serving.memory, HOW_TOLD.get(serving.via, serving.via))
    record.left_out = {serving.memory: serving.left_out for serving in servings if serving.memory not in record.told}
    return record


def list_rules(rules: list[Memory], told: Told) -> HookAnswer:
    """Answers `/rules`: every rule that applies, under whether this session has it, with its guard."""
    if not rules:
        return HookAnswer(fence("No rule applies here."), "Toldonce: no rule applies here. /remember TEXT makes one.")
    groups: dict[str, list[Memory]] = {}
    for rule in [*in_briefing_order(rules), *(rule for rule in rules if rule.cause_is_gone)]:
        groups.setdefault(_standing(rule, told), []).append(rule)
    # The lines are cut ever shorter until all fit.
    listings = (_listing(groups, width) for width in (1000, 300, 150, 80, 40, 20))
    too_many = "There are too many rules to list here. `toldonce memories` lists them."
    listing = next((text for text in listings if len(text) <= MAX_LISTING), too_many)
    counts = "; ".join(f"{len(members)} {standing}" for standing, members in groups.items())
    return HookAnswer(fence(listing), f"Toldonce: {counted(len(rules), 'rule')} ({counts}).")


def _standing(rule: Memory, told: Told) -> str:
    checksum = told.get(rule.pk)
    if rule.cause_is_gone and not checksum:
        return f"left out: {WORKS_AGAIN}"
    if checksum == LEFT_OUT:
        return f"left out: {NO_ROOM}"
    if checksum is None or abs(checksum) != told_of([rule])[rule.pk]:
        return "new or reworded, and told with the next prompt"
    return "told to this session" if checksum > 0 else "already in its instruction files"


def _listing(groups: dict[str, list[Memory]], width: int) -> str:
    lines = []
    for standing, rules in groups.items():
        lines.append(f"Rules {standing}:")
        for rule in rules:
            guard = getattr(rule, "guard", None)
            sentence = f" (Guard: {sentence_of(guard)})" if guard and guard.mode != Guard.Mode.OFF else ""
            lines.append(f"- {rule.label}: {one_line(rule.text + sentence, width)}")
    return "\n".join(lines)
