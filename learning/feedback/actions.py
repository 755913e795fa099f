"""What a turn corrects or approves: up to three of the agent's tool calls, or something it said."""

import re
from collections import Counter
from typing import TypedDict

from learning.feedback.cues import cues_in
from learning.text.formatting import one_line
from learning.text.sentences import sentences
from learning.text.vocabulary import STOP_WORDS
from learning.text.wording import words
from sessions_app.common.shell.commands import commands
from sessions_app.common.shell.looking import only_looks
from sessions_app.transcripts.events import Event, Outcome
from sessions_app.transcripts.turns import Turn

MAX_ACTIONS = 3
_COMMON = STOP_WORDS | {"not", "run", "git", "add", "all", "src"}
# "option B", "方案2", or a turn that is little more than "ok, 2"
_PICK = re.compile(
    r"(?:\b(?:option|approach|opción|opção|variante|вариант)|方案|案) ?([1-9a-d])\b"
    r"|^\W*(?:(?:yes|yeah|ok|okay|sure|let['’]?s|go|do|with|try)\W+)*([1-9b-d]|a(?! \w))(?![\w'’]|\.\d)",
    re.I,
)


class Action(TypedDict):
    uuid: str
    tool: str  # empty for something the agent said
    subject: str


def corrected(turn: Turn) -> list[Action]:
    """Return what a correction is about.

    That is the calls that the person refused, else those they name, else the last changes, else what the agent said.
    """
    before = turn.answered
    if not before:
        return []
    text = turn.said
    refused = [call for call in before.calls[-MAX_ACTIONS:] if call.outcome == Outcome.REFUSED]
    if refused:
        return _as_actions(refused)
    changes = _changing_calls(before.calls)
    if changes:
        return _as_actions(_named_calls(changes, text) or _edits(changes) or changes)
    if before.calls and not before.closing:
        return _as_actions(before.calls[-1:])
    return [_nearest_sentence(before.replies[-1], text)]


def approved(turn: Turn) -> list[Action]:
    """Return what an approval is about: the agent's proposal, unless there is none or the person praises its work."""
    before = turn.answered
    if not before:
        return []
    text = turn.said
    changes = _changing_calls(before.calls)
    offered = proposal(turn)
    if offered and not (changes and cues_in(text[:40]) & {"praise", "agreed"}):
        return offered
    if changes or not before.replies:
        return _as_actions(_edits(changes) or changes or before.calls[-1:])
    return [_nearest_sentence(before.replies[-1], text)]


def proposal(turn: Turn) -> list[Action]:
    """Return the option that the turn picks, else the question or offer that it answers, else nothing."""
    before = turn.answered
    reply = before.closing if before else None
    if not reply:
        return []
    label = picked(turn.said)
    if label and (option := _option(reply.text, label)):
        return [_quoted(reply, option)]
    ending = sentences(reply.text[-2000:])[-4:]
    for at, sentence in reversed(list(enumerate(ending))):
        if sentence.endswith(("?", "？")) or "offer" in cues_in(sentence):
            # "Want me to do that?" says nothing without the sentence before it.
            needs_context = len(sentence) < 50 and at > 0
            return [_quoted(reply, f"{ending[at - 1]} {sentence}" if needs_context else sentence)]
    return []


def picked(text: str) -> str:
    """Return the number or letter of the option that `text` chooses, or ""."""
    found = _PICK.search(text[:80])
    return (found[1] or found[2]) if found else ""


def _option(reply: str, label: str) -> str:
    """Return the heading and first line of the last option in `reply` with this number or letter, or ""."""
    called_option = rf"(?:option|approach|方案|案) ?{label}\** ?(?:[.):：—–\-]|(?=\())"  # "Option 2:"
    numbered = rf"{label}[.):]"  # "2."
    for start in (called_option, numbered):
        # "## Option 2: Redis", and the next line unless that starts another option
        item = rf"^[#*\-(| ]*{start}[* ]*(\S.*)(?:\n(?![#*\-( ]*(?:option |\w[.):]|\|))(.+))?"
        if found := re.findall(item, reply[-8000:], re.I | re.M):
            cells = "|".join(found[-1]).split("|")  # the option may be a row of a table
            parts = (" ".join(sentences(cell)).rstrip(":") for cell in cells)
            return " — ".join(filter(None, parts))
    return ""


def _changing_calls(calls: list[Event]) -> list[Event]:
    """Return the calls that change something: edits, and commands that do more than look."""
    return [call for call in calls if call.is_edit or _changing_commands(call)]


def _edits(calls: list[Event]) -> list[Event]:
    return [call for call in calls if call.is_edit]


def _changing_commands(call: Event) -> list[str]:
    """The first words of each command of a shell line that does more than look."""
    return [" ".join(command[:3]) for command in commands(call.command[:1000]) if not only_looks(command)]


def _named_calls(calls: list[Event], text: str) -> list[Event]:
    """Return the calls whose file name or command shares the most words with `text`. A rare word counts for more."""
    typed = {word for word in words(text[:500].replace("_", " ")) if len(word) > 2} - _COMMON
    names = [" ".join(_changing_commands(call)) or call.subject.rpartition("/")[2] for call in calls]
    shared = {name: typed.intersection(words(name.replace("_", " "))) for name in names}
    names_with = Counter(word for found in shared.values() for word in found)
    scores = [sum(1 / names_with[word] for word in shared[name]) for name in names]
    threshold = max(0.7 * max(scores, default=0), 0.3)
    return [call for call, score in zip(calls, scores, strict=True) if score >= threshold]


def _nearest_sentence(reply: Event, text: str) -> Action:
    """Return the reply's sentence that shares the most words with `text`, else its first long one."""
    typed = {word for word in words(text[:1000]) if len(word) > 3}

    def closeness(sentence: str) -> tuple[int, bool]:
        return len(typed.intersection(words(sentence))), len(sentence) > 40

    return _quoted(reply, max(sentences(reply.text[:8000]), key=closeness, default=reply.text))


def _as_actions(calls: list[Event]) -> list[Action]:
    """Return the last few calls as actions, each subject once."""
    last = {(call.tool_name, call.subject): call for call in calls}
    order = {call.uuid: at for at, call in enumerate(calls)}
    kept = sorted(last.values(), key=lambda call: order[call.uuid])[-MAX_ACTIONS:]
    return [Action(uuid=call.uuid, tool=call.tool_name, subject=one_line(_subject(call))) for call in kept]


def _quoted(reply: Event, text: str) -> Action:
    return Action(uuid=reply.uuid, tool="", subject=one_line(text, 300))


def _subject(call: Event) -> str:
    """Return a call's file or command, or else the first line of its plan or question."""
    return call.subject or call.plan.lstrip("# \n").partition("\n")[0] or next(iter(call.questions), "")
