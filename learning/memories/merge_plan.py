"""What merging memories would give: the strongest status, tier, scope and guard among them. Nothing is stored."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import reduce

from learning.guards.description import Description
from learning.memories.losses import describe_loss
from learning.models.guards import Guard
from learning.models.memories import Memory
from sessions_app.common.errors import UserError
from sessions_app.common.guards.sentence import describe
from sessions_app.models import Project

Status = Memory.Status


@dataclass(frozen=True)
class MergePlan:
    keep: Memory
    others: Sequence[Memory]
    status: str
    activated_at: datetime | None
    tier: Memory.Tier
    project: Project | None
    spans: list[Project]  # if set, only a rule for everywhere serves all of these, and the person must ask for that
    guards: list[Guard]  # the guards that are joined into one
    description: Description
    mode: str

    @property
    def sentence(self) -> str:
        return describe(self.description, self.mode)

    @property
    def could_widen(self) -> bool:
        return self.project is not None and any(other.project != self.project for other in self.others)

    @property
    def dropped_guards(self) -> list[Guard]:
        """The guards that a person set and left off. Joining them to a guard that is on would turn them on."""
        return [guard for guard in _guards([self.keep, *self.others]) if not (guard.proposed or guard in self.guards)]

    @property
    def losses(self) -> list[str]:
        """A warning for each rule that someone would lose."""
        return list(filter(None, (describe_loss(one, "move", self.project) for one in (self.keep, *self.others))))


def plan_merge(keep: Memory, others: Sequence[Memory], everywhere: bool = False) -> MergePlan:
    """Returns what merging `others` into `keep` would give. Raises UserError if they cannot be one memory."""
    if any(other.owner_id != keep.owner_id for other in others):
        raise UserError("Only memories of the same owner can be merged.")
    memories = [keep, *others]
    rules = [memory for memory in memories if memory.status == Status.ACTIVE]
    # A suggestion never widens a rule, and has no project to lose.
    counted = rules or [memory for memory in others if memory.status == Status.SUGGESTED and not memory.project]
    scopes = list(dict.fromkeys(memory.project for memory in (keep, *counted)))
    projects = [] if everywhere or None in scopes else list(filter(None, scopes))
    guards = _strongest(memories)
    return MergePlan(
        keep=keep,
        others=others,
        status=Status.ACTIVE if rules else keep.status,
        activated_at=min(filter(None, (rule.activated_at for rule in rules)), default=keep.activated_at),
        tier=Memory.Tier(min((memory.tier for memory in memories), key=Memory.Tier.values.index)),
        project=projects[0] if len(projects) == 1 else None,
        spans=projects if len(projects) > 1 else [],
        guards=guards,
        description=_joined(guards),
        mode=max((guard.mode for guard in guards), key=Guard.Mode.values.index, default=Guard.Mode.OFF),
    )


def _guards(memories: Sequence[Memory]) -> list[Guard]:
    return [guard for memory in memories for guard in Guard.objects.filter(memory=memory)]


def _strongest(memories: Sequence[Memory]) -> list[Guard]:
    """Returns the guards that are on; else those that a person set; else one proposal, unless a person removed one."""
    guards = _guards(memories)
    proposal = [] if any(memory.guard_removed for memory in memories) else guards[:1]
    on = [guard for guard in guards if guard.mode != Guard.Mode.OFF]
    return on or [guard for guard in guards if not guard.proposed] or proposal


def _joined(guards: list[Guard]) -> Description:
    """Returns one description that matches exactly the calls that any of the guards matches."""
    parts = [Description.of(guard) for guard in guards]
    if len(parts) < 2:
        return parts[0] if parts else Description()
    # A condition narrows every pattern of its guard, so the guards that it could narrow must agree on it.
    conditions: list[set[object]] = [
        {frozenset(part.containing) for part in parts if part.commands},
        {frozenset(part.unless) for part in parts if part.commands or part.paths},
        {frozenset(part.on_branch) for part in parts},
        {part.is_finish or (frozenset(part.require), frozenset(part.require_edit)) for part in parts},
        {frozenset(part.only_in) for part in parts if part.contents or part.has_requirements},
        {frozenset(part.not_in) for part in parts if part.paths or part.contents or part.has_requirements},
    ]
    if any(len(values) > 1 for values in conditions):
        labels = " and ".join(f"m{guard.memory_id}" for guard in guards)
        raise UserError(
            f"The guards of {labels} have different conditions, so one guard cannot do the work of them all. "
            "Give them the same conditions, or remove one, and then merge."
        )
    return reduce(Description.joined, parts).checked()
