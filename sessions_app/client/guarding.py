"""Enforcing guards from a local copy, so that they need no server. This runs before every command and edit."""

from __future__ import annotations

import os
import time

from sessions_app.client import repository, tools
from sessions_app.client.state import State, file_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Record = dict[str, Any]

MAX_HITS = 200  # in one request
MAX_SUBJECT = 4000

_SAYS = {
    "block": "blocked this call, which {what}. The user's rule: {text}\n"
    "Do what the rule says instead. If that cannot be done, tell the user rather than working around the guard.",
    "ask": "wants the user's consent for this call, which {what}. The user's rule: {text}",
    "warn": "noticed that this call {what}. The user's rule: {text}",
}
_WHAT = {"command": "runs `{}`", "path": "changes a file matching `{}`", "content": "writes `{}`"}


def save(state: State, root: str, guards: list[Record]) -> None:
    """Replace the copy for the repository at `root`, if one is given, and that of the guards for everywhere."""
    copies = {"": [guard for guard in guards if guard["everywhere"]]}
    if root:
        copies[_key(repository.resolve(root))] = [guard for guard in guards if not guard["everywhere"]]
    for key, copy in copies.items():
        if state.cached(_name(key)) != {"guards": copy}:
            state.cache(_name(key), {"guards": copy})


def check(state: State, given: Record) -> Record | None:
    """The hook's output for a PreToolUse input, or None to say nothing. It never answers `allow`."""
    tool, call, cwd = given.get("tool_name"), given.get("tool_input") or {}, given.get("cwd") or ""
    if tool in tools.SHELL_TOOLS:
        subject, path = tools.command_of(tool, call), ""
        guards = [
            guard
            for guard in _guards_at(state, cwd)[1]
            if guard["kind"] == "command" and program_of(guard["pattern"]) in subject
        ]
    elif tool in tools.WRITE_TOOLS:  # the file says which project this is: it may lie in another worktree
        file = os.path.normpath(os.path.join(cwd, tools.file_of(call)))
        root, found = _guards_at(state, os.path.dirname(file))
        subject = path = repository.relative_path(file, root)
        guards = [guard for guard in found if guard["kind"] != "command"]
    else:
        return None
    if not guards:
        return None

    from sessions_app.client.matcher import matches

    tripped = [guard for guard in guards if matches(guard["kind"], guard["pattern"], call, path)]
    for guard in tripped:
        _record(state, guard, given, subject)
    return _output(tripped)


def program_of(pattern: str) -> str:
    """Text that every line matching a command pattern holds."""
    return pattern.split()[0].lstrip("=").rpartition("/")[2]


def pending_hits(state: State) -> tuple[list[str], list[Record]]:
    """The oldest hits not yet shipped, and the names to remove once they are."""
    names = state.names("hits")[:MAX_HITS]
    return names, [hit for name in names if (hit := state.cached(name))]


def _guards_at(state: State, folder: str) -> tuple[str, list[Record]]:
    """The root of the project that holds `folder`, and the guards that apply in it."""
    place = repository.resolve(folder)
    root, copy = place["root"], state.cached(_name(_key(place)))
    if not copy and not repository.find_root(folder):  # outside git, the nearest folder that a session began in
        while not copy and (above := os.path.dirname(folder)) != folder:
            folder, copy = above, state.cached(_name(above))
        root = folder if copy else root
    return root, copy.get("guards", []) + state.cached(_name("")).get("guards", [])


def _key(place: dict[str, str]) -> str:
    return place["remote"] or place["main"]


def _name(key: str) -> str:
    return "guards/" + file_name(key)


def _record(state: State, guard: Record, given: Record, subject: str) -> None:
    name = f"{time.time_ns()}-{os.urandom(4).hex()}"
    hit = {
        "memory": guard["memory"],
        "mode": guard["mode"],
        "session": str(given.get("session_id") or "unknown")[:200],
        "call_id": str(given.get("tool_use_id") or name)[:200],
        "subject": subject[:MAX_SUBJECT],
        "at": time.time(),
    }
    try:
        state.cache(f"hits/{name}", hit)
    except OSError:  # a full disk loses the record, not the guard
        return


def _output(tripped: list[Record]) -> Record | None:
    for mode, decision in (("block", "deny"), ("ask", "ask"), ("warn", "")):
        if any(guard["mode"] == mode for guard in tripped):
            said = "\n".join(_message(guard) for guard in tripped if guard["mode"] == mode)
            answer = {"permissionDecision": decision, "permissionDecisionReason": said} if decision else {}
            if warnings := "\n".join(_message(guard) for guard in tripped if guard["mode"] == "warn"):
                answer["additionalContext"] = warnings
            return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **answer}}
    return None


def _message(guard: Record) -> str:
    what = _WHAT[guard["kind"]].format(guard["pattern"].lstrip("=") if guard["kind"] == "command" else guard["pattern"])
    return f"Toldonce guard m{guard['memory']} " + _SAYS[guard["mode"]].format(what=what, text=guard["text"])
