"""What the server does for each of an agent's hooks."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from django.utils import timezone

from learning.jobs import queue
from learning.memories.instruction_files import note_instructions
from learning.memories.rules_files.offers import Version
from learning.memories.typed import note_typed
from learning.models.llm import any_llm
from learning.models.memories import Memory
from learning.serving import repeats, typed_commands
from learning.serving.briefing.build import build_briefing
from learning.serving.briefing.start import Start
from learning.serving.recall import DEADLINE, recall, typed_words, warm_up
from learning.serving.rules import LEFT_OUT, Told, active_rules, changes_since, presumed_told, told_of
from learning.serving.rules_file_notice import notice_for
from learning.serving.told import list_rules
from sessions_app.client.answer import HookAnswer, combine
from sessions_app.client.protocol import Served
from sessions_app.common.agents import CLAUDE_CODE
from sessions_app.database.deferred import defer
from sessions_app.models import Project, Session, User
from sessions_app.projects.finding import Place, ensure_project, find_project, project_for_folder
from sessions_app.projects.sharing import is_offered


@dataclass
class Caller:
    """The session whose hook is being answered."""

    user: User
    place: Place
    project: Project | None
    sid: str
    provider: str

    @property
    def review_with(self) -> str:
        """How the person reviews suggestions. Only Claude Code can ask them in the session."""
        return "/suggestions" if self.provider == CLAUDE_CODE else "`toldonce review`"

    @cached_property
    def rules(self) -> list[Memory]:
        """The active rules. They are read at first use, so they include one that this prompt has just made."""
        return active_rules(self.user, self.project)

    @property
    def project_if_owner(self) -> Project | None:
        """The project, if the user may add rules to it."""
        return self.project if self.project and self.project.owner_id == self.user.pk else None

    def own_project(self) -> Project:
        """Returns the project, creating it if none of its sessions has been sent yet."""
        return self.project or ensure_project(self.user, self.place)


@dataclass(frozen=True)
class Prompt:
    text: str
    by_person: bool  # as far as the client can tell
    command: str = ""  # which of our slash commands it is
    told: Told | None = None  # None if the session began before the hooks were installed


def caller_project(user: User, place: Place) -> Project | None:
    """Returns the project that a session in `place` belongs to, if it is known yet."""
    if not place.machine:  # not our own client, so only the folder is known
        return project_for_folder(user, place.cwd)
    if project := find_project(user, place):
        defer(lambda: ensure_project(user, place))  # so that it is known by a new remote or folder from now on
        return project
    # A teammate's first session in a shared repository must get its rules too.
    return ensure_project(user, place) if is_offered(user, place.remote) else None


def session_start(caller: Caller, start: Start, rules_file: Version | None = None) -> tuple[HookAnswer, Told]:
    """Returns the briefing, and the rules that it tells the session."""
    start = replace(start, review_with=caller.review_with)
    briefing = build_briefing(caller.user, caller.project, start, active=caller.rules)
    if LEFT_OUT in briefing.told.values():
        warm_up([rule.text for rule in caller.rules])  # for the first prompt's recall
    if (files := start.instructions) is not None and (project := caller.project):
        own_memory = {caller.provider: start.own_memory}
        defer(lambda: note_instructions(caller.user, project, files, own_memory, start.branch))
    if caller.project_if_owner:
        repeats.prepare(caller.project_if_owner)
    servings = _servings(briefing.memory_ids, "briefing", briefing.left_out)
    answers = [HookAnswer(briefing.text, briefing.notice, servings=servings)]
    if rules_file and (caller.project_if_owner or not caller.project):
        answers.append(HookAnswer(notice=notice_for(caller.user, caller.project, rules_file, caller.own_project)))
    return combine(answers), briefing.told


def subagent_start(caller: Caller) -> HookAnswer:
    """Returns a briefing with every rule, since some subagents load no instruction files."""
    start = Start(history=False, subagent=True)
    return HookAnswer(build_briefing(caller.user, caller.project, start, active=caller.rules).text)


def prompt_submitted(caller: Caller, prompt: Prompt) -> tuple[HookAnswer, Told]:
    """Acts on what the person typed, then adds the rules that changed, those that bear on it, and a repeat note.

    Returns the answer, and all the rules that the session has been told once it has that answer.
    """
    deadline = time.monotonic() + DEADLINE
    outcome = HookAnswer() if prompt.command == "rules" else _act_on(caller, prompt)
    told = presumed_told(caller.rules) if prompt.told is None else prompt.told
    if prompt.command == "rules":  # the list may take all the room, so what has changed is told with the next prompt
        return list_rules(caller.rules, told), told
    changes = changes_since(caller.rules, told)
    answers = [outcome, HookAnswer(changes.text, servings=_servings((rule.pk for rule in changes.sent), "prompt"))]
    if prompt.command:
        return combine(answers), changes.told
    recalled = recall(caller.project, prompt.text, caller.rules, changes.told)
    answers.append(HookAnswer(recalled.text, servings=_servings((rule.pk for rule in recalled.rules), "recall")))
    if prompt.by_person and caller.project_if_owner and not outcome.context:  # else a rule is being taken back
        typed = typed_words(prompt.text)
        answers.append(
            HookAnswer(repeats.repeat_note(caller.project_if_owner, caller.sid, caller.provider, typed, deadline))
        )
    return combine(answers), changes.told | told_of(recalled.rules)


def session_end(caller: Caller) -> None:
    for session in Session.objects.filter(owner=caller.user, provider=caller.provider, sid=caller.sid):
        Session.objects.filter(id=session.pk).update(closed_at=max(timezone.now(), session.ended_at))
        queue.request("memories", [session.project])
        if any_llm():  # so that its turns are read, and it is summarised, without the usual wait
            queue.request("llm session", [session], now=True)


def _act_on(caller: Caller, prompt: Prompt) -> HookAnswer:
    words = typed_words(prompt.text)
    if prompt.command == "remember":
        if not prompt.by_person:
            return typed_commands.report("nothing was saved, since only a person can make a rule.")
        caller.project = caller.own_project()
        return typed_commands.remember(caller.user, caller.project, words)
    # A bare slash command has no words of its own, and is quoted whole.
    typed = words or (prompt.text.strip() if prompt.command else "")
    if prompt.by_person and typed and (caller.project or caller.place.machine):
        defer(lambda: note_typed(caller.user, caller.own_project(), caller.sid, typed))
    if prompt.command == "suggestions":
        return typed_commands.suggestions(caller.user, caller.project, typed)
    if not prompt.by_person:
        return HookAnswer()
    return typed_commands.take_back(caller.user, caller.project, words, caller.provider)


def _servings(memory_ids: Iterable[int], via: str, left_out: dict[Memory, str] | None = None) -> tuple[Served, ...]:
    """Returns what the client's receipt will say, if it gets to print the answer."""
    told = (Served(memory=pk, via=via, left_out="") for pk in memory_ids)
    return (*told, *(Served(memory=rule.pk, via=via, left_out=why[:300]) for rule, why in (left_out or {}).items()))
