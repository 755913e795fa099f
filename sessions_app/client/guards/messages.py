"""What a guard that has tripped says, to the agent and to the person."""

from collections.abc import Sequence

from sessions_app.common.guards.judge import GuardMatch
from sessions_app.common.guards.record import GuardRecord, Patterns, quoted

_OPENING_BY_MODE = {
    "block": "blocked this call, which",
    "ask": "wants the user's consent for this call, which",
    "warn": "noticed that this call",
}
_NO_WAY_ROUND = "If that cannot be done, tell the user rather than working around the guard."


def about_call(guard: GuardRecord, match: GuardMatch) -> str:
    """Return what the call did and the rule, and for a blocked call what to do instead."""
    what = _what_the_call_does(guard.patterns, match)
    message = f"Toldonce guard m{guard.memory} {_OPENING_BY_MODE[guard.mode]} {what}. The user's rule: {guard.text}"
    if guard.mode != "block":
        return message
    return f"{message}\n{_what_to_do_instead(guard.patterns, match)} {_NO_WAY_ROUND}"


def about_finish(guard: GuardRecord, missing: Sequence[str]) -> str:
    """Return which required commands the turn left out, and the rule."""
    message = f"Toldonce guard m{guard.memory}: the turn is ending {_without(missing)}. The user's rule: {guard.text}"
    if guard.mode == "warn":
        return message
    return f"{message}\nRun it now, and fix what it finds. If it cannot succeed, tell the user why."


def about_own_command(command: str) -> str:
    """Return the question for the person when the agent runs a `toldonce` command that needs consent."""
    return f"Toldonce guard: `{command}` is for you to decide, and the agent wants to run it."


def _what_the_call_does(patterns: Patterns, match: GuardMatch) -> str:
    if match.kind == "command":
        parts = [f"runs {quoted(_as_typed([match.pattern]))}"]
        if patterns.containing:
            parts.append(f"with {quoted(patterns.containing)}")
    elif match.kind == "path":
        parts = [f"changes {match.subject}, a file matching `{match.pattern}`"]
    else:
        parts = [f"writes `{match.pattern}`"]
    if patterns.on_branch:
        parts.append(f"on the branch {quoted(patterns.on_branch)}")
    if match.missing:
        parts.append(_without(match.missing))
    return " ".join(parts)


def _what_to_do_instead(patterns: Patterns, match: GuardMatch) -> str:
    if match.missing:
        required = quoted(_as_typed(match.missing), "and")
        return f"Run {required} first. Once that succeeds, with no edit after it, try again."
    if match.kind == "command" and patterns.containing:
        return f"Run it again without {quoted(patterns.containing)}."
    if patterns.on_branch:
        return "Switch to another branch first, as with `git switch -c NAME`."
    allowed = f" {quoted(_as_typed(patterns.unless))} is allowed." if patterns.unless else ""
    return f"Do what the rule says instead.{allowed}"


def _without(missing: Sequence[str]) -> str:
    return f"without a successful {quoted(_as_typed(missing), 'and')} since the last edit"


def _as_typed(command_patterns: Sequence[str]) -> list[str]:
    """Return command patterns without the `=` of an exact one, which the agent would take for part of the command."""
    return [pattern.removeprefix("=") for pattern in command_patterns]
