"""What a guard that has tripped says, to the agent and to the person."""

from collections.abc import Sequence

from sessions_app.client.answer import HookAnswer
from sessions_app.common.guards.judge import GuardMatch, Progress
from sessions_app.common.guards.record import REGEX_PREFIX, GuardRecord, Patterns, alternatives, quoted

DAMAGED = "Toldonce: a saved copy of the guards is damaged, so some may be off. `toldonce connect` replaces it."
_OPENING_BY_MODE = {
    "block": "blocked this call, which",
    "ask": "wants the user's consent for this call, which",
    "warn": "noticed that this call",
}
_HOW_A_RUN_COUNTS = (
    "A run counts once it is known to have passed: run it in the foreground, with no `;` or `||` after it, "
    "and put `set -o pipefail;` first if you pipe it."
)


def about_call(guard: GuardRecord, match: GuardMatch, progress: Progress) -> HookAnswer:
    """Return what the call did and the rule, and for a blocked call what to do instead."""
    what = _what_the_call_does(guard.patterns, match)
    message = f"Toldonce guard m{guard.memory} {_OPENING_BY_MODE[guard.mode]} {what}. The user's rule: {guard.text}"
    if guard.mode == "warn":
        return HookAnswer(context=message, notice=message)
    if guard.mode == "ask":
        return HookAnswer(question=message)
    way_out = (
        "If that cannot be done, tell the user rather than working around the guard. "
        f"They can type `/allow m{guard.memory}` to let one call through."
    )
    return HookAnswer(refusal=f"{message}\n{_what_to_do_instead(guard.patterns, match, progress)} {way_out}")


def about_finish(guard: GuardRecord, missing: Sequence[str], progress: Progress, elsewhere: str) -> HookAnswer:
    """Return which requirements the turn left out, and the rule. `elsewhere` is the worktree, if not the session's."""
    what = _without(guard.patterns, missing) + (f" in {elsewhere}" if elsewhere else "")
    message = f"Toldonce guard m{guard.memory}: the turn is ending {what}. The user's rule: {guard.text}"
    if guard.mode == "warn":
        return HookAnswer(notice=message)
    how = _how_to_meet(guard.patterns, missing, progress, "there now" if elsewhere else "now")
    return HookAnswer(send_back=f"{message}\n{how} If that cannot be done, tell the user why.")


def about_own_command(command: str) -> str:
    """Return the question for the person when the agent runs a `toldonce` command that needs consent."""
    return f"Toldonce guard: `{command}` is for you to decide, and the agent wants to run it."


def _what_the_call_does(patterns: Patterns, match: GuardMatch) -> str:
    if match.kind == "command":
        parts = [f"runs {_commands([match.pattern])}"]
        if patterns.containing:
            parts.append(f"with {_texts(patterns.containing)}")
    elif match.kind == "path":
        parts = [f"changes {match.subject}, a file matching `{match.pattern}`"]
    else:
        parts = [f"writes {_texts([match.pattern])} in {match.subject}"]
    if patterns.on_branch:
        parts.append(f"on the branch {quoted(patterns.on_branch)}")
    if match.missing:
        parts.append(_without(patterns, match.missing))
    return " ".join(parts)


def _what_to_do_instead(patterns: Patterns, match: GuardMatch, progress: Progress) -> str:
    if match.missing:
        return _how_to_meet(patterns, match.missing, progress, "first")
    if match.kind == "command" and patterns.containing:
        return f"Run it again without {_texts(patterns.containing)}."
    if patterns.on_branch:
        return "Switch to another branch first, as with `git switch -c NAME`."
    advice = "Do what the rule says instead."
    if commands := [pattern for pattern in patterns.unless if not pattern.startswith(REGEX_PREFIX)]:
        advice += f" {_commands(commands)} is allowed."
    if expressions := [pattern for pattern in patterns.unless if pattern.startswith(REGEX_PREFIX)]:
        advice += f" A command with {_texts(expressions)} is allowed."
    return advice


def _without(patterns: Patterns, missing: Sequence[str]) -> str:
    parts = []
    if commands := [one for one in missing if one in patterns.require]:
        parts.append(f"a successful {_required(commands)} since the last edit")
    if files := [one for one in missing if one in patterns.require_edit]:
        parts.append(f"an edit to {quoted(files, 'and')}")
    return "without " + " and ".join(parts)


def _how_to_meet(patterns: Patterns, missing: Sequence[str], progress: Progress, when: str) -> str:
    sentences = []
    if files := [one for one in missing if one in patterns.require_edit]:
        sentences.append(f"Edit {quoted(files, 'and')} {when}.")
    if commands := [one for one in missing if one in patterns.require]:
        tried = [one for one in commands if one in progress.why_not_passed]
        sentences += [f"The last {_required([one])} {progress.why_not_passed[one]}." for one in tried]
        sentences += [f"Run {_required(commands)} {when}. Fix what it finds.", _HOW_A_RUN_COUNTS]
    return " ".join(sentences)


def _required(values: Sequence[str]) -> str:
    """Return values of `require` as they stand in a sentence, such as "`mypy` and `make test` or `pytest`"."""
    return " and ".join(_commands(alternatives(value)) for value in values)


def _commands(patterns: Sequence[str]) -> str:
    """Return command patterns without the `=` of an exact one, which the agent would take for part of the command."""
    return quoted(pattern.removeprefix("=") for pattern in patterns)


def _texts(patterns: Sequence[str]) -> str:
    return " or ".join(
        f"text matching `{one.removeprefix(REGEX_PREFIX)}`" if one.startswith(REGEX_PREFIX) else f"`{one}`"
        for one in patterns
    )
