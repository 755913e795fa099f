"""Enforcing guards: before a call, after it, and when the agent finishes a turn.

Each function takes a hook's input with its tool named as in `tools`, and reads no transcript. What `require` needs to
know is kept in one small file a session. This runs around every command and edit, so it imports little.
"""

from __future__ import annotations

import os
import time

from sessions_app.client.answer import HookAnswer
from sessions_app.client.guards.saved_guards import guards_at
from sessions_app.client.hook_input import HookInput
from sessions_app.client.state import State, file_name
from sessions_app.common import repository, tools
from sessions_app.common.guards import judge
from sessions_app.common.shell.steps import Surroundings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Record = dict[str, Any]

MAX_HITS = 200  # in one request
MAX_SUBJECT = 4000
MAX_FILES = 100  # of those that one line changes, so that `rm *` in a huge folder stays within the hook's deadline
PROGRESS_KEPT_DAYS = 14


def check(state: State, given: HookInput) -> HookAnswer:
    """The answer before a call."""
    if not (call := _call(given)):
        return HookAnswer()
    said = _messages(state, given, call) if not state.paused_until() else []
    if "toldonce" in call.line:
        from sessions_app.client.guards.own_commands import needs_consent

        if command := needs_consent(call.steps):
            said.append(("ask", f"Toldonce guard: `{command}` is for you to decide, and the agent wants to run it."))
    by_mode = {mode: "\n".join(text for one, text in said if one == mode) for mode in ("block", "ask", "warn")}
    return HookAnswer(by_mode["warn"], by_mode["warn"], refusal=by_mode["block"], question=by_mode["ask"])


def call_finished(state: State, given: HookInput, succeeded: bool) -> None:
    """Note an edit, or the success of a required command."""
    if (call := _call(given)) and (guards := _requiring(state, call)):
        session = state.load(_session_name(given))
        _advance(state, given, session if session.get("reported") else {"reported": True}, guards, call, succeeded)


def turn_started(state: State, given: HookInput) -> None:
    """Forget the last turn, which may have been interrupted before it finished."""
    if session := state.load(_session_name(given)):
        _end_turn(state, given, session, sent_back=False)


def turn_finished(state: State, given: HookInput) -> HookAnswer:
    """The answer when the agent wants to finish. It sends the agent back at most once a turn."""
    if not (session := state.load(_session_name(given))):
        return HookAnswer()
    from sessions_app.client.guards.messages import about_finish

    around, said = _Disk(given.cwd), {"warn": list[str](), "block": list[str]()}
    if not (given.was_sent_back or session.get("sent_back") or state.paused_until()):
        for guard in {guard["memory"]: guard for guard, _ in guards_at(state, around.cwd)}.values():
            if missing := judge.missing_at_finish(guard, _progress(session, guard), around):
                mode = "warn" if guard["mode"] == "warn" else "block"  # there is no call to ask about
                said[mode].append(about_finish(guard, missing))
                _record(state, guard | {"mode": mode}, given, f"finishing without {', '.join(missing)}")
    _end_turn(state, given, session, sent_back=bool(said["block"]))
    return HookAnswer(notice="\n".join(said["warn"]), send_back="\n".join(said["block"]))


def pending_hits(state: State) -> tuple[list[str], list[Record]]:
    """The oldest hits not yet shipped, and the names to remove once they are."""
    names = state.names("hits")[:MAX_HITS]
    return names, [hit for name in names if (hit := state.load(name))]


class _Disk(Surroundings):
    """Where a call is being made, as this machine's files tell."""

    def worktree(self, folder: str) -> str:
        return repository.find_root(folder) or folder

    def branch_at(self, folder: str) -> str:
        return repository.resolve(self.worktree(folder))["branch"]

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path)

    def is_file(self, path: str) -> bool:
        return os.path.exists(path)

    def expand(self, path: str) -> list[str]:
        import glob

        return glob.glob(path)[:MAX_FILES]


def _call(given: HookInput) -> judge.Call | None:
    if given.tool not in (*tools.SHELL_TOOLS, *tools.WRITE_TOOLS):
        return None
    return judge.Call(given.tool, given.arguments, _Disk(given.cwd))


def _messages(state: State, given: HookInput, call: judge.Call) -> list[tuple[str, str]]:
    """The mode and message of each guard that trips. Their hits are recorded."""
    session, tripped = state.load(_session_name(given)), {}
    for guard, root in guards_at(state, call.around.cwd) if call.steps else []:
        if match := judge.command_match(guard, call, root, _progress(session, guard).get("passed", [])):
            tripped[guard["memory"]] = guard, match
    # A file says which project it belongs to: it may lie in another worktree.
    files = [call.file] if call.file else [file for step in call.steps for file, _ in step.changes][:MAX_FILES]
    by_folder = {folder: guards_at(state, folder) for folder in set(map(os.path.dirname, files))}
    for file in files:
        for guard, root in by_folder[os.path.dirname(file)]:
            if (guard["paths"] or guard["contents"]) and (match := judge.file_match(guard, call, root, file)):
                tripped.setdefault(guard["memory"], (guard, match))
    # Hooks installed by 1.0.0 report no finished call. Until one is reported, a call that starts counts as a success.
    if not session.get("reported") and all(guard["mode"] != "block" for guard, _ in tripped.values()):
        _advance(state, given, session, _requiring(state, call), call, succeeded=True)
    if not tripped:
        return []
    from sessions_app.client.guards.messages import about_call

    for guard, match in tripped.values():
        _record(state, guard, given, call.line or match.subject)
    return [(guard["mode"], about_call(guard, match)) for guard, match in tripped.values()]


def _requiring(state: State, call: judge.Call) -> list[tuple[Record, str]]:
    """The guards with `require` that a call concerns. A file outside git is judged from the call's folder."""
    folder = repository.find_root(os.path.dirname(call.file)) or call.around.cwd
    return [(guard, root) for guard, root in guards_at(state, folder) if guard["require"]]


def _progress(session: Record, guard: Record) -> Record:
    return dict(session.get("guards", {}).get(str(guard["memory"]), {}))


def _advance(
    state: State, given: HookInput, session: Record, guards: list[tuple[Record, str]], call: judge.Call, succeeded: bool
) -> None:
    if guards:
        after = {
            str(guard["memory"]): judge.progress_after(guard, call, root, succeeded, _progress(session, guard))
            for guard, root in guards
        }
        state.save(_session_name(given), session | {"guards": session.get("guards", {}) | after})


def _end_turn(state: State, given: HookInput, session: Record, sent_back: bool) -> None:
    guards = {memory: progress | {"edited": False} for memory, progress in session["guards"].items()}
    state.save(_session_name(given), session | {"guards": guards, "sent_back": sent_back})
    state.remove_older("progress", PROGRESS_KEPT_DAYS)


def _session_name(given: HookInput) -> str:
    return "progress/" + file_name(given.session)


def _record(state: State, guard: Record, given: HookInput, subject: str) -> None:
    name = f"{time.time_ns()}-{os.urandom(4).hex()}"
    hit = {
        "memory": guard["memory"],
        "mode": guard["mode"],
        "session": (given.session or "unknown")[:200],
        "call_id": (given.call_id or name)[:200],
        "subject": subject[:MAX_SUBJECT],
        "at": time.time(),
    }
    state.save(f"hits/{name}", hit)
