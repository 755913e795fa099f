"""Saying who would lose a rule or its guard, before an action takes it away."""

from collections.abc import Iterable
from typing import Literal

from learning.models.guards import Guard
from learning.models.memories import Memory
from learning.text.formatting import listed
from sessions_app.common.errors import UserError
from sessions_app.models import Project

RuleChange = Literal["move", "replace", "retire", "unguard"]


class UnacceptedLossError(UserError):
    """An action waits until the person has seen and accepted this warning."""


def describe_loss(rule: Memory, change: RuleChange, scope: Project | None = None) -> str:
    """Returns a sentence that says who loses what by the change, or "" if the person loses only what they chose to.

    `scope` is where the rule moves to, or where the person is replacing it. None is everywhere.
    """
    guard = getattr(rule, "guard", None)
    its_guard = f"its guard ({guard.mode})" if guard and guard.mode != Guard.Mode.OFF else ""
    has_no_effect = (change == "move" and scope == rule.project) or (change == "unguard" and not its_guard)
    if rule.status != Memory.Status.ACTIVE or has_no_effect:
        return ""
    losers = []
    if change == "move" and scope:
        losers.append(str(rule.project or f"every project but {scope}"))
    elif change == "replace" and (its_guard or scope not in (None, rule.project)):
        losers.append(str(rule.project or "every project"))
    if rule.project and (members := [str(one.user) for one in rule.project.memberships.all() if one.accepted]):
        losers.append(f"the members of {rule.project} ({listed(members, 5)})")
    if change == "unguard":
        lost = f"the guard of {rule.label}"
    else:
        lost = f"the rule {rule.label} and {its_guard}" if its_guard else f"the rule {rule.label}"
    return f"This takes {lost} away from {' and '.join(losers)}." if losers else ""


def loss_by_action(memory: Memory, action: str) -> str:
    """Returns `describe_loss` for the action that has this name in `curation.ACTIONS`, or "" for any other name."""
    if action == "replace" and memory.replaces:
        return describe_loss(memory.replaces, "replace", memory.project)
    return describe_loss(memory, "retire") if action in ("retire", "dismiss", "restore") else ""


def check_accepted(losses: Iterable[str], accepted: str) -> None:
    """Raises UnacceptedLossError unless `accepted`, the warning that the person was shown, tells of every loss."""
    losses = [loss for loss in losses if loss]
    if any(loss not in accepted for loss in losses):
        raise UnacceptedLossError(" ".join(losses))
