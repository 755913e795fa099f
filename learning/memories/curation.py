"""What a person does to memories, and how an agent or a model suggests one. Bad input raises UserError."""

from collections.abc import Callable, Iterable
from functools import partial

from django.db import transaction
from django.db.models import Count, Exists, F, OuterRef, Q
from django.utils import timezone

from learning.guards.backtest import backtest_again
from learning.guards.proposals import propose_guard
from learning.jobs import queue
from learning.memories.evidence import cite, recount, turn_evidence
from learning.memories.merge_plan import plan_merge
from learning.memories.suggest.known import show_conflicts
from learning.models.guards import Guard
from learning.models.memories import OFFERED, Memory, Undo
from learning.models.serving import TypedWords
from learning.text.formatting import one_line
from learning.text.wording import has_quote
from sessions_app.common.errors import UserError
from sessions_app.models import Project, Session, User
from sessions_app.transcripts.redaction import redact

MAX_TEXT = 500
MAX_WAITING = 200  # suggestions by agents and models that one owner has not reviewed
SCORE_BY_HAND = 2.0  # on the scale of `Draft.score`
SCORE_BY_MODEL = 1.3
Status = Memory.Status
Origin = Memory.Origin
_STRONGEST_IN_A_MERGE = ("score", "peak_frustration", "outright", "guard_removed")


@transaction.atomic
def approve(memory: Memory, replace: bool = False) -> None:
    """Makes the memory a rule. With `replace`, the memory that it is shown beside is retired or dismissed."""
    if (replace or memory.is_offered) and memory.replaces:  # a rules file's change is always a replacement
        was_a_rule = memory.replaces.status == Status.ACTIVE
        _set_inactive(memory.replaces, Status.RETIRED if was_a_rule else Status.DISMISSED)
    if memory.status != Status.ACTIVE:
        _change(memory, repeated_despite_file=bool(memory.written_in) and memory.session_count >= 2)
        _change(memory, status=Status.ACTIVE, activated_at=timezone.now(), replaces=None)
    _change(memory, taken_back_at=None, removed_from_file=False)
    if memory.line_text:  # the audit stores no backtest
        transaction.on_commit(lambda: _backtest_again(memory, only_if_behind=True))


def dismiss(memory: Memory) -> None:
    _set_inactive(memory, Status.DISMISSED)


def retire(memory: Memory) -> None:
    _set_inactive(memory, Status.RETIRED)


def restore(memory: Memory) -> None:
    """Puts the memory back among the suggestions, or a file's rule back among those that only the audit lists."""
    _set_inactive(memory, Status.WRITTEN if memory.line else Status.SUGGESTED)
    _change(memory, curated=True)


# Every change of status, by the name that pages, commands and the admin give it.
ACTIONS: dict[str, Callable[[Memory], None]] = {
    "approve": approve,
    "replace": partial(approve, replace=True),
    "dismiss": dismiss,
    "retire": retire,
    "restore": restore,
}


def edit(memory: Memory, text: str | None = None, tier: str | None = None, kind: str | None = None) -> None:
    if tier and tier not in Memory.Tier.values:
        raise UserError(f"The tier must be one of: {', '.join(Memory.Tier.values)}.")
    if kind and kind not in Memory.Kind.values:
        raise UserError(f"The kind must be one of: {', '.join(Memory.Kind.values)}.")
    before = memory.text
    _change(
        memory,
        text=before if text is None else clean_text(text),
        tier=Memory.Tier(tier or memory.tier),
        kind=Memory.Kind(kind or memory.kind),
        curated=True,
    )
    if memory.text != before:
        _change(memory, origin=Origin.PERSON)
        transaction.on_commit(lambda: propose_guard(memory))


def set_scope(memory: Memory, project: Project | None) -> None:
    """Moves the memory to one of its owner's projects, or with None to all of them."""
    _check_owned(memory.owner_id, project)
    if memory.line_text and project != memory.project:  # it is no longer the rule of one project's file
        _change(memory, line=None, line_text="", written_in="")
        if memory.status == Status.WRITTEN:
            _change(memory, status=Status.SUGGESTED)
    _change(memory, project=project, curated=True, scope_chosen_at=timezone.now())
    transaction.on_commit(lambda: _backtest_again(memory))


@transaction.atomic
def merge(keep: Memory, others: Iterable[Memory], everywhere: bool = False) -> None:
    """Gives `keep` the others' evidence, servings and hits, makes it what `plan_merge` shows, and deletes the others.

    Rules of different projects are merged only if `everywhere` is asked for.
    """
    others = [other for other in others if other.pk != keep.pk]
    if not others:
        return
    plan = plan_merge(keep, others, everywhere)
    memories = [keep, *others]
    if plan.spans:
        raise UserError(
            f"These belong to {' and '.join(map(str, plan.spans))}, and a project would lose its rule. "
            "Merge them into a rule for everywhere, or keep them apart."
        )
    guarded = Guard.objects.filter(memory__in=memories)
    guarded.exclude(id__in=[guard.pk for guard in plan.guards[:1]]).delete()
    if plan.guards:
        guarded.update(memory=keep, mode=plan.mode, patterns=plan.description.as_dict())
    for other in others:
        _move_history(other, keep)
    keep.refresh_from_db()
    chosen_at = [timezone.now() if one.project != plan.project else one.scope_chosen_at for one in memories]
    _change(
        keep,
        status=plan.status,
        activated_at=plan.activated_at,
        tier=plan.tier,
        project=plan.project,
        scope_chosen_at=max(filter(None, chosen_at), default=None),
        former_labels=keep.former_labels + "".join(f" {other.label} {other.former_labels}" for other in others),
        replaces=None if plan.status == Status.ACTIVE or keep.replaces in memories else keep.replaces,
        curated=True,
        **{name: max(getattr(memory, name) for memory in memories) for name in _STRONGEST_IN_A_MERGE},
    )
    recount(keep)
    for other in others:
        other.delete()
    transaction.on_commit(lambda: _backtest_again(keep))


def remember(user: User, project: Project | None, text: str, tier: str = Memory.Tier.ANCHORS) -> Memory:
    """Adds a rule. Saying the same words again activates the memory that has them."""
    _check_owned(user.pk, project)
    text = clean_text(text)
    memory = _with_text(user, project, text) or Memory.objects.create(
        owner=user, project=project, text=text, origin=Origin.PERSON, score=SCORE_BY_HAND
    )
    edit(memory, tier=tier)
    approve(memory)
    if project and project.sessions.exists():
        queue.request("memories", [project], now=True)  # which finds how often it was said before
    return memory


def suggest(
    user: User,
    project: Project | None,
    text: str,
    origin: str,
    kind: str | None = None,
    evidence: Iterable[tuple[Session, str]] = (),
    rewords: int | None = None,
) -> Memory:
    """Adds a suggestion, or gives new words to the suggestion whose id is `rewords`. Nothing is ever activated.

    Words that a memory already has add evidence to that one, whatever its status.
    """
    _check_owned(user.pk, project)
    text = clean_text(text)
    cited = turn_evidence(evidence)
    if any(one.session.owner_id != user.pk for one in cited):
        raise UserError("Evidence must come from your own sessions.")
    fields = {"text": text, "origin": Origin(origin)} | ({"kind": Memory.Kind(kind)} if kind else {})
    with transaction.atomic():
        if rewords is not None:
            candidate = Memory.objects.filter(id=rewords, owner=user, status=Status.SUGGESTED, curated=False)
            if not candidate.update(**fields):
                raise UserError(f"m{rewords} is not a suggestion of yours that a person has left as it was.")
            memory = Memory.objects.get(id=rewords)
        elif known := _with_text(user, project, text):
            memory = known
        else:
            waiting = Memory.objects.filter(owner=user, status=Status.SUGGESTED).exclude(origin__in=Memory.BY_LEARNING)
            if waiting.count() >= MAX_WAITING:
                raise UserError(f"{MAX_WAITING} suggestions are waiting already. Review them with `toldonce review`.")
            memory = Memory.objects.create(owner=user, project=project, score=SCORE_BY_MODEL, **fields)
        cite(memory, cited)
    if memory.status == Status.SUGGESTED:
        propose_guard(memory)
        show_conflicts(user.pk, memory.project)
        memory.refresh_from_db()
    return memory


def after_forgetting(owner: User) -> None:
    """Deletes suggestions that only forgotten sessions supported, and rewords the rest from the evidence left.

    Rules, and wording that a person edited, stay.
    """
    # What Undo would put back may quote those sessions: the owner's memories, or their guard hits on a teammate's rule.
    Undo.objects.filter(Q(owner=owner) | Q(before__has_key="GuardHit")).delete()
    thinned = Memory.objects.filter(owner=owner).annotate(left=Count("evidence__session", distinct=True))
    for memory in thinned.filter(left__lt=F("session_count")):
        recount(memory)
        if memory.origin == Origin.PERSON or memory.status in (Status.ACTIVE, Status.RETIRED):
            continue
        quotes = list(memory.evidence.order_by("-timestamp").values_list("quote", flat=True))
        if not quotes:
            memory.delete()
        elif not any(has_quote(quote, memory.text) for quote in quotes):
            _change(memory, text=quotes[0], origin=Origin.LEARNED)


def _set_inactive(memory: Memory, status: str) -> None:
    _change(memory, status=status)
    memory.replacements.update(replaces=None)


def _move_history(source: Memory, target: Memory) -> None:
    """Gives `target` the evidence, servings and hits that it lacks, and the suggestions shown beside `source`."""
    cited = target.evidence.filter(session=OuterRef("session"), uuid=OuterRef("uuid"))
    source.evidence.exclude(Exists(cited)).update(memory=target)
    hit = target.hits.filter(user=OuterRef("user"), sid=OuterRef("sid"), call_id=OuterRef("call_id"))
    source.hits.exclude(Exists(hit)).update(memory=target)
    source.servings.update(memory=target)
    TypedWords.objects.filter(memory=source).update(memory=target)
    source.replacements.update(replaces=target)


def _backtest_again(memory: Memory, only_if_behind: bool = False) -> None:
    for guard in Guard.objects.filter(memory=memory):
        backtest_again(guard, only_if_behind)


def _change(memory: Memory, **fields: object) -> None:
    for name, value in fields.items():
        setattr(memory, name, value)
    memory.save(update_fields=list(fields))


def _with_text(user: User, project: Project | None, text: str) -> Memory | None:
    same = Memory.objects.filter(Q(text=text) | Q(text__iexact=text), owner=user, project=project).exclude(OFFERED)
    return same.filter(status=Status.ACTIVE).first() or same.first()


def _check_owned(owner_id: int, project: Project | None) -> None:
    if project and project.owner_id != owner_id:
        raise UserError(f"Only the owner of {project} can add memories to it.")


def clean_text(text: str) -> str:
    """Returns a memory's text as it is stored: on one line, and redacted."""
    line = one_line(redact(text.encode(errors="replace").decode()), 2 * MAX_TEXT)
    if not 0 < len(line) <= MAX_TEXT:
        raise UserError(f"A memory is one line of 1 to {MAX_TEXT} characters.")
    return line
