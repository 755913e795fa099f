"""The tools that change rules. The client asks the person about each call, and shows them its arguments.

The server cannot see that dialog. So a call counts as approved only if it comes from a client that is known to ask,
and quotes words that the person typed in that project just now. Any other call can only suggest.
"""

import re
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from django.utils import timezone
from rest_framework import serializers

from learning.guards.advice import with_advice
from learning.guards.backtest import backtest, summarise
from learning.guards.description import FIELDS, MAX_PATTERN, Description
from learning.guards.editing import default_mode, set_guard
from learning.guards.explanation import FIELDS_EXPLAINED
from learning.guards.proposals import propose_guard
from learning.guards.records import sentence_of
from learning.mcp.json_rpc import Json
from learning.mcp.scope import InProject, project_of
from learning.memories import curation, repeat_dialog
from learning.memories.losses import describe_loss
from learning.memories.memory_lists import reaches_others
from learning.memories.typed import find_typed
from learning.models.guards import Guard, ShownGuard
from learning.models.memories import Memory
from learning.models.serving import TypedWords
from learning.serving.typed_commands import describe_new_rule
from learning.text.formatting import listed, one_line
from sessions_app.api.serializers import Serializer
from sessions_app.common.errors import UserError
from sessions_app.common.guards.sentence import describe
from sessions_app.common.tools import OWN_PREFIX
from sessions_app.database.deferred import defer
from sessions_app.models import Project, User

# A person is at the client unless a program drives it: "claude-code/2.1.358 (cli)", but not "… (sdk-ts)".
_CLAUDE_CODE = re.compile(r"claude-code/(\d{1,9})\.(\d{1,9})\.(\d{1,9})\S* \((?!sdk)")
ASKS_SINCE = (2, 1, 199)  # the first Claude Code that honours `requiresUserInteraction`
VERDICTS = ("approve", "dismiss", "retire")
HOW_TO_REVIEW = "The user can decide on the dashboard's Review page, or with `toldonce review`."
SHOWN_FOR = timedelta(days=3)  # a dialog may stay open over a weekend


def _quote_field() -> serializers.CharField:
    meaning = "The user's own words that ask for this, exactly as typed: three or more in a row."
    return serializers.CharField(max_length=2000, help_text=meaning)


class GuardArguments(Serializer):
    mode = serializers.ChoiceField([mode for mode in Guard.Mode.values if mode != Guard.Mode.OFF], required=False)

    def get_fields(self) -> Json:
        lists = {
            name: serializers.ListField(child=serializers.CharField(max_length=MAX_PATTERN), required=False)
            for name in FIELDS
        }
        return lists | super().get_fields()

    def to_internal_value(self, data: object) -> object:
        """Returns the checked fields, or the sentence that the dialog has put in their place."""
        return {"sentence": data} if isinstance(data, str) else super().to_internal_value(data)


class RememberArguments(InProject):
    rule = serializers.CharField(
        default="",
        allow_blank=True,
        max_length=curation.MAX_TEXT,
        help_text="One line that is clear with no context. Empty: only retire `replaces`.",
    )
    scope = serializers.ChoiceField(["project", "everywhere"], default="project")
    quote = _quote_field()
    replaces = serializers.CharField(
        default="", allow_blank=True, max_length=1000, help_text='The rule that it ends, as "m12: its words".'
    )
    guard = GuardArguments(required=False, help_text=f"Only if a check could enforce the rule. {FIELDS_EXPLAINED}")


class ReviewArguments(InProject):
    quote = _quote_field()

    def get_fields(self) -> Json:
        meaning = 'Each as "m12: its words".'
        entries = {
            verdict: serializers.ListField(
                child=serializers.CharField(max_length=1000), default=list, max_length=20, help_text=meaning
            )
            for verdict in VERDICTS
        }
        return entries | super().get_fields()


@dataclass
class RuleChange:
    """What a call of `remember` asks for, once its arguments are checked."""

    project: Project | None  # where the person said it
    scope: Project | None  # where the new rule is to hold; None for everywhere
    typed: TypedWords | None  # the person's prompt that holds the quote
    replaced: Memory | None
    guard: Description | None
    mode: str  # of the guard

    @property
    def scopes(self) -> list[Project | None]:
        """Returns the projects whose rules would change."""
        return [self.scope, self.replaced.project if self.replaced else None]

    def keeps_replaced(self, text: str) -> bool:
        """Returns whether the new rule, worded `text`, is the replaced rule itself, as when only its guard changes."""
        old = self.replaced
        return bool(old and old.project == self.scope and old.text.lower() == text.lower())


def is_known_to_ask(user_agent: str) -> bool:
    """Returns whether this client is known to ask a person before each call of these tools."""
    version = _CLAUDE_CODE.match(user_agent)
    return bool(version and tuple(map(int, version.groups())) >= ASKS_SINCE)


def remember(user: User, given: Json) -> str:
    """Make this a rule for every later session, or retire one. Call it as soon as the user states something meant
    to outlast this task (a preference, a correction, a decision), keeps asking for the same way of working, or takes
    a rule back. Not for one-off requests, nor for anything that the user did not say themselves. The user confirms
    each call, so do not ask first."""
    change = _checked_change(user, given)
    if change.replaced:
        _check_words(change.replaced, given["replaces"])
    if obstacle := _obstacle(given["client_asks"], change.typed, change.scopes):
        return _only_suggest(user, given, change, obstacle)
    lines = []
    if given["rule"]:
        rule = curation.remember(user, change.scope, given["rule"])
        if change.typed:
            repeat_dialog.cite_what_was_said(rule, change.typed, given["quote"])
        lines.append(f"The user approved it; {describe_new_rule(user, change.project, rule, change.replaced)}")
        if change.guard:
            guard = set_guard(rule, change.guard, change.mode)
            lines.append(f"{sentence_of(guard)} {summarise(change.guard, guard.backtest)}")
        if change.replaced == rule:  # the same words, with a new guard
            return "\n".join(lines)
    if replaced := change.replaced:
        if replaced.status == Memory.Status.ACTIVE:
            curation.retire(replaced)
        else:
            curation.dismiss(replaced)
        lines.append(f"{replaced.label} is {replaced.status}: “{replaced.text}”")
    return "\n".join(lines)


def review_suggestions(user: User, given: Json) -> str:
    """Carry out the user's decisions on suggestions and rules. The user confirms each call."""
    typed, decided = _checked_decisions(user, given)
    for verdict in VERDICTS:
        for memory, entry in zip(decided[verdict], given[verdict], strict=True):
            _check_words(memory, entry)
    scopes = [memory.project for memories in decided.values() for memory in memories]
    if obstacle := _obstacle(given["client_asks"], typed, scopes):
        raise UserError(f"Nothing was changed, since {obstacle}. {HOW_TO_REVIEW}")
    for verdict, memories in decided.items():
        for memory in memories:
            curation.ACTIONS[verdict](memory)
    outcomes = [f"{memory.label} is {memory.status}" for memories in decided.values() for memory in memories]
    return f"{listed(outcomes, len(outcomes))}."


def shown_arguments(user: User, project: Project | None, tool: str, arguments: Json) -> Json:
    """Returns a call's arguments for the person to see: with its project, the stored words and a guard's backtest.

    Raises what the call itself would, so that nobody is asked about a call that cannot work.
    """
    if project:  # the session's own, whatever the agent took it for
        arguments = arguments | {"project": project.slug}
    if tool == OWN_PREFIX + "review_suggestions":
        given = ReviewArguments.checked(arguments)
        typed, decided = _checked_decisions(user, given)
        shown: Json = {verdict: list(map(_label_and_text, memories)) for verdict, memories in decided.items()}
        said_in = project_of(user, given)
        ended = [*decided["retire"], *decided["dismiss"]]
        scopes = [memory.project for memories in decided.values() for memory in memories]
    else:
        given = RememberArguments.checked(arguments)
        change = _checked_change(user, given)
        typed = change.typed
        said_in = change.project
        scopes = change.scopes
        ended = [change.replaced] if change.replaced and not change.keeps_replaced(given["rule"]) else []
        if typed and given["rule"]:
            defer(partial(repeat_dialog.record_question, typed, given["quote"], given["rule"]))
        shown = {"rule": given["rule"], "scope": given["rule"] and given["scope"]}
        shown["replaces"] = change.replaced and _label_and_text(change.replaced)
        if guard := change.guard:
            result = backtest(Memory(owner=user, project=change.scope, text=given["rule"]), guard)
            shown["guard"] = _show_guard(user, guard, change.mode)
            shown["backtest"] = summarise(guard, result)
    obstacle = _obstacle(client_asks=True, typed=typed, scopes=scopes)
    shown |= {"project": said_in and said_in.slug, "quote": given["quote"]}
    losses = filter(None, (describe_loss(rule, "replace", said_in) for rule in ended))
    shown["note"] = f"Yes will change no rule, since {obstacle}." if obstacle else " ".join(losses)
    return {name: value for name, value in shown.items() if value}


def _checked_change(user: User, given: Json) -> RuleChange:
    if not given["rule"] and not given["replaces"]:
        raise UserError("Give the `rule`, or the one that it `replaces`, or both.")
    named = project_of(user, given)
    typed = find_typed(user, given["quote"], named) or repeat_dialog.prompt_noted_with(user, given["quote"], named)
    for_project = bool(given["rule"]) and given["scope"] == "project"
    project = typed.project if typed else project_of(user, given, required=for_project)
    replaced = _memory_named(user, project, given["replaces"]) if given["replaces"] else None
    guard, mode = _checked_guard(user, given)
    return RuleChange(project, project if for_project else None, typed, replaced, guard, mode)


def _checked_guard(user: User, given: Json) -> tuple[Description | None, str]:
    """Returns the new rule's guard and its mode, if it has one."""
    arguments = given.get("guard", {}) if given["rule"] else {}
    if "sentence" in arguments:
        return _guard_shown_as(user, arguments["sentence"])
    description = Description.from_dict(arguments)
    if not description:
        return None, ""
    return with_advice(description, given["rule"]), arguments.get("mode") or default_mode(description)


def _show_guard(user: User, description: Description, mode: str) -> str:
    """Returns the guard's sentence, and keeps what it stands for.

    The dialog shows a call's arguments, and Yes sends the same ones. For the person to read only a sentence, the
    sentence takes the guard's place among them.
    """
    sentence = describe(description, mode)
    ShownGuard.objects.filter(at__lt=timezone.now() - SHOWN_FOR).delete()
    ShownGuard.objects.create(user=user, sentence=sentence, patterns=description.as_dict(), mode=mode)
    return sentence


def _guard_shown_as(user: User, sentence: str) -> tuple[Description, str]:
    """Returns the patterns and the mode that a sentence stood for. Raises UserError if no dialog has shown it."""
    shown = ShownGuard.objects.filter(user=user, sentence=sentence).order_by("id").last()
    if not shown:
        raise UserError('Give `guard` as an object, such as {"commands": ["git stash"]}.')
    return Description.from_dict(shown.patterns), shown.mode


def _checked_decisions(user: User, given: Json) -> tuple[TypedWords | None, dict[str, list[Memory]]]:
    """Returns the person's prompt that holds the quote, and the memories named under each verdict."""
    project = project_of(user, given)
    typed = find_typed(user, given["quote"], project)
    project = typed.project if typed else project
    decided = {verdict: [_memory_named(user, project, entry) for entry in given[verdict]] for verdict in VERDICTS}
    ids = [memory.pk for memories in decided.values() for memory in memories]
    if not ids or len(set(ids)) < len(ids):
        raise UserError(f"Name each memory once, under one of {', '.join(VERDICTS)}.")
    return typed, decided


def _obstacle(client_asks: bool, typed: TypedWords | None, scopes: list[Project | None]) -> str:
    """Returns why the call cannot count as the person's approval, or an empty string if it can."""
    if not typed:
        return "the quote is not something that the user typed in this project in the last hour"
    if any(map(reaches_others, scopes)):
        return "the project is shared, and its rules are changed only when signed in"
    return "" if client_asks else "this client is not known to ask the user"


def _only_suggest(user: User, given: Json, change: RuleChange, obstacle: str) -> str:
    """Records a change that was not approved for the person to review, and returns what to tell the agent."""
    if change.replaced and change.typed and change.replaced.status == Memory.Status.ACTIVE:
        Memory.objects.filter(id=change.replaced.pk).update(taken_back_at=timezone.now())
    if not given["rule"]:
        label = change.replaced.label if change.replaced else "ID"
        return f"It is not retired, since {obstacle}. The user can run `toldonce memories retire {label}`."
    memory = curation.suggest(user, change.scope, given["rule"], Memory.Origin.AGENT)
    if memory.status != Memory.Status.SUGGESTED:
        return f"{memory.label} already says that, and is {memory.status}. Nothing was changed, since {obstacle}."
    if change.typed:
        if not repeat_dialog.note_behind(change.typed, given["quote"], memory.text):  # a repeat is not a stated rule
            Memory.objects.filter(id=memory.pk).update(outright=True)
        repeat_dialog.cite_what_was_said(memory, change.typed, given["quote"])
    if change.guard:
        propose_guard(memory, change.guard)
    return f"Suggested as {memory.label}, and not yet a rule, since {obstacle}. {HOW_TO_REVIEW}"


def _memory_named(user: User, project: Project | None, entry: str) -> Memory:
    """Returns the rule or suggestion whose label is in `entry`."""
    statuses = (Memory.Status.ACTIVE, Memory.Status.SUGGESTED)
    candidates = Memory.objects.in_scope(user, project).filter(status__in=statuses)
    label = re.search(r"\bm(\d{1,9})\b", entry)  # the "m12" of "m12: Use uv."
    memory = candidates.filter(id=int(label[1])).first() if label else None
    if not memory:
        raise UserError(f"“{one_line(entry, 60)}” names no rule or suggestion here. `recall_memories` lists the rules.")
    return memory


def _check_words(memory: Memory, entry: str) -> None:
    """Raises UserError unless `entry` has the memory's stored words, since the person agreed to what it showed."""
    if entry.split() != _label_and_text(memory).split():
        raise UserError(
            f"Nothing was changed. Name it with its exact words, for the user to see: {_label_and_text(memory)}"
        )


def _label_and_text(memory: Memory) -> str:
    return f"{memory.label}: {memory.text}"
