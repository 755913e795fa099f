"""Enforcing guards: before a call, after it, and when the agent finishes a turn.

This runs around every command and edit, so it reads no transcript and asks no server.
"""

import glob
import os
import time

from sessions_app.client.answer import HookAnswer
from sessions_app.client.guards import messages
from sessions_app.client.guards.own_commands import needs_consent
from sessions_app.client.guards.progress import SessionProgress
from sessions_app.client.guards.saved_guards import guards_at
from sessions_app.client.hook_input import HookInput
from sessions_app.client.state import State
from sessions_app.common import repository, tools
from sessions_app.common.guards import judge
from sessions_app.common.guards.record import MAX_HITS, MAX_SUBJECT, GuardRecord, Hit
from sessions_app.common.shell.folders import Surroundings

MAX_FILES = 100  # judged of those that one line changes, so that `rm *` in a huge folder stays within the deadline


def check(state: State, given: HookInput) -> HookAnswer:
    """Return the answer before a call, and record a hit for each guard that the call trips."""
    call = _parse_call(given)
    if not call:
        return HookAnswer()
    by_mode: dict[str, list[str]] = {"block": [], "ask": [], "warn": []}
    if not state.paused_until():
        for guard, match in _tripped_guards(state, given, call):
            by_mode[guard.mode].append(messages.about_call(guard, match))
            _record_hit(state, guard, given, call.line or match.subject)
    if command := needs_consent(call.steps):
        by_mode["ask"].append(messages.about_own_command(command))
    warning = "\n".join(by_mode["warn"])
    return HookAnswer(
        context=warning, notice=warning, refusal="\n".join(by_mode["block"]), question="\n".join(by_mode["ask"])
    )


def call_finished(state: State, given: HookInput, succeeded: bool) -> None:
    """Note an edit, or the success of a required command, for the guards with `require`."""
    call = _parse_call(given)
    if not call:
        return
    # A command, and an edit to a file outside git, belong to the folder in which the call was made.
    folder = repository.find_root(os.path.dirname(call.file)) or call.around.cwd
    guards = [(guard, root) for guard, root in guards_at(state, folder) if guard.patterns.has_requirements]
    if not guards:
        return
    session = SessionProgress(state, given.session)
    session.by_memory |= {
        guard.memory: judge.progress_after(guard, call, root, succeeded, session.of(guard)) for guard, root in guards
    }
    session.save()


def turn_started(state: State, given: HookInput) -> None:
    """Forget the last turn, which may have been interrupted before it finished."""
    SessionProgress(state, given.session).end_turn(sent_back=False)


def turn_finished(state: State, given: HookInput) -> HookAnswer:
    """Return the answer when the agent wants to finish. The agent is sent back at most once a turn."""
    session = SessionProgress(state, given.session)
    by_mode: dict[str, list[str]] = {"block": [], "warn": []}
    if session.by_memory and not (given.was_sent_back or session.sent_back or state.paused_until()):
        guards = {guard.memory: guard for guard, _ in guards_at(state, given.cwd)}  # a submodule repeats some
        for guard in guards.values():
            if missing := judge.missing_at_finish(guard, session.of(guard), _LiveSurroundings(given.cwd)):
                mode = "warn" if guard.mode == "warn" else "block"  # there is no call to ask about
                by_mode[mode].append(messages.about_finish(guard, missing))
                _record_hit(state, guard._replace(mode=mode), given, f"finishing without {', '.join(missing)}")
    session.end_turn(sent_back=bool(by_mode["block"]))
    return HookAnswer(notice="\n".join(by_mode["warn"]), send_back="\n".join(by_mode["block"]))


def pending_hits(state: State) -> tuple[list[str], list[Hit]]:
    """Return the names of the files with the oldest hits not yet shipped, and the hits in them."""
    names = state.names("hits")[:MAX_HITS]
    return names, [hit for name in names if (hit := state.load(name))]


class _LiveSurroundings(Surroundings):
    """Where a call is being made, as this machine's files tell."""

    def worktree(self, folder: str) -> str:
        return repository.find_root(folder) or folder

    def branch_at(self, folder: str) -> str:
        return repository.resolve(self.worktree(folder))["branch"]

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path)

    def is_file(self, path: str) -> bool:
        return os.path.exists(path)

    def is_git_ignored(self, path: str) -> bool:
        from sessions_app.client import git  # too slow an import for every tool call

        root = repository.find_root(path)
        return bool(root and git.run(root, ("check-ignore", "--", path), seconds=5))

    def expand(self, path: str) -> list[str]:
        return glob.glob(path)[:MAX_FILES]


def _parse_call(given: HookInput) -> judge.ParsedCall | None:
    """Return the hook's call, or None if no guard watches its tool."""
    if given.tool not in (*tools.SHELL_TOOLS, *tools.WRITE_TOOLS):
        return None
    return judge.ParsedCall(given.tool, given.arguments, _LiveSurroundings(given.cwd))


def _tripped_guards(
    state: State, given: HookInput, call: judge.ParsedCall
) -> list[tuple[GuardRecord, judge.GuardMatch]]:
    """Return each guard that a call trips, once, with its first match."""
    by_memory = {}
    if call.steps:
        session = SessionProgress(state, given.session)
        for guard, root in guards_at(state, call.around.cwd):
            if match := judge.command_match(guard, call, root, session.of(guard)):
                by_memory[guard.memory] = (guard, match)
    # A file is judged by the guards of the project that holds it, which may not be the session's.
    files = [call.file] if call.file else [change.path for step in call.steps for change in step.changes][:MAX_FILES]
    guards_by_folder = {folder: guards_at(state, folder) for folder in set(map(os.path.dirname, files))}
    for file in files:
        for guard, root in guards_by_folder[os.path.dirname(file)]:
            if guard.memory not in by_memory and (match := judge.file_match(guard, call, root, only_file=file)):
                by_memory[guard.memory] = (guard, match)
    return list(by_memory.values())


def _record_hit(state: State, guard: GuardRecord, given: HookInput, subject: str) -> None:
    """Save a hit for the shipper to send."""
    name = f"{time.time_ns()}-{os.urandom(4).hex()}"
    hit = Hit(
        memory=guard.memory,
        mode=guard.mode,
        session=(given.session or "unknown")[:200],
        call_id=(given.call_id or name)[:200],
        subject=subject[:MAX_SUBJECT],
        at=time.time(),
    )
    state.save(f"hits/{name}", hit)
