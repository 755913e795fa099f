"""What a guard that has tripped says, to the agent and to the person."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from sessions_app.common.guards.judge import Match

    Record = dict[str, Any]

_OPENINGS = {
    "block": "blocked this call, which",
    "ask": "wants the user's consent for this call, which",
    "warn": "noticed that this call",
}
_NO_WAY_ROUND = "If that cannot be done, tell the user rather than working around the guard."


def about_call(guard: Record, match: Match) -> str:
    said = f"Toldonce guard m{guard['memory']} {_OPENINGS[guard['mode']]} {_what(guard, match)}."
    said += f" The user's rule: {guard['text']}"
    return f"{said}\n{_instead(guard, match)} {_NO_WAY_ROUND}" if guard["mode"] == "block" else said


def about_finish(guard: Record, missing: Sequence[str]) -> str:
    said = f"Toldonce guard m{guard['memory']}: the turn is ending {_without(missing)}."
    said += f" The user's rule: {guard['text']}"
    if guard["mode"] == "warn":
        return said
    return f"{said}\nRun it now, and fix what it finds. If it cannot succeed, tell the user why."


def _what(guard: Record, match: Match) -> str:
    if match.kind == "command":
        what = f"runs {_quoted([match.pattern])}"
        what += f" with {_quoted(guard['containing'])}" if guard["containing"] else ""
    elif match.kind == "path":
        what = f"changes {match.subject}, a file matching `{match.pattern}`"
    else:
        what = f"writes `{match.pattern}`"
    what += f" on the branch {_quoted(guard['on_branch'])}" if guard["on_branch"] else ""
    return what + (f" {_without(match.missing)}" if match.missing else "")


def _instead(guard: Record, match: Match) -> str:
    if match.missing:
        return f"Run {_quoted(match.missing, 'and')} first. Once that succeeds, with no edit after it, try again."
    if match.kind == "command" and guard["containing"]:
        return f"Run it again without {_quoted(guard['containing'])}."
    if guard["on_branch"]:
        return "Switch to another branch first, as with `git switch -c NAME`."
    allowed = f" {_quoted(guard['unless'])} is allowed." if guard["unless"] else ""
    return f"Do what the rule says instead.{allowed}"


def _without(missing: Sequence[str]) -> str:
    return f"without a successful {_quoted(missing, 'and')} since the last edit"


def _quoted(patterns: Sequence[str], joint: str = "or") -> str:
    return f" {joint} ".join(f"`{pattern.lstrip('=')}`" for pattern in patterns)
