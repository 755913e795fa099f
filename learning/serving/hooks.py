"""What the server does for each of Claude Code's hooks."""

from dataclasses import dataclass
from typing import Any

from django.utils import timezone

from learning.jobs import queue
from learning.memories.instruction_files import note_instructions
from learning.models.guards import Serving
from learning.serving.briefing.build import build_briefing
from learning.serving.briefing.start import Start
from learning.serving.recall import prepare_recall, recall
from sessions_app.installation.deferred import defer
from sessions_app.models import CLAUDE_CODE, Project, Session, User
from sessions_app.projects import Place, ensure_project, find_project, is_offered, project_for_folder

Output = dict[str, Any]


@dataclass
class Caller:
    user: User
    project: Project | None
    sid: str


def caller_project(user: User, place: Place) -> Project | None:
    if not place.machine:  # not our own client, so only the folder is known
        return project_for_folder(user, place.cwd)
    # A teammate's first session in a shared repository must get its rules too.
    return find_project(user, place) or (ensure_project(user, place) if is_offered(user, place.remote) else None)


def session_start(caller: Caller, start: Start, instructions: dict[str, str] | None) -> Output:
    briefing = build_briefing(caller.user, caller.project, start)
    servings = [Serving(memory_id=pk, user=caller.user, sid=caller.sid, via="briefing") for pk in briefing.memory_ids]
    if servings:
        defer(lambda: Serving.objects.bulk_create(servings))
    prepare_recall(caller.user, caller.project)
    if instructions is not None and (project := caller.project):
        defer(lambda: note_instructions(caller.user, project, instructions))
    return _context("SessionStart", briefing.text) | ({"systemMessage": briefing.notice} if briefing.text else {})


def subagent_start(caller: Caller) -> Output:
    return _context("SubagentStart", build_briefing(caller.user, caller.project, Start(history=False)).text)


def prompt_submitted(caller: Caller, prompt: str) -> Output:
    return _context("UserPromptSubmit", recall(caller.user, caller.project, caller.sid, prompt))


def session_end(caller: Caller) -> Output:
    for session in Session.objects.filter(owner=caller.user, provider=CLAUDE_CODE, sid=caller.sid):
        Session.objects.filter(id=session.pk).update(closed_at=max(timezone.now(), session.ended_at))
        queue.request("memories", [session.project])
    return {}


def _context(event: str, text: str) -> Output:
    return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}} if text else {}
