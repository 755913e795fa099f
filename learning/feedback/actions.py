"""What a turn corrects or approves: up to three of the agent's tool calls, or something it said."""

import re
from collections import Counter
from typing import TypedDict

from learning.feedback import earlier_turns
from learning.feedback.cues import cues_in
from learning.text.formatting import one_line
from learning.text.sentences import sentences
from learning.text.vocabulary import STOP_WORDS
from learning.text.words import words
from sessions_app.common.shell.commands import commands
from sessions_app.transcripts.events import Event, Outcome
from sessions_app.transcripts.turns import Turn

MAX_ACTIONS = 3
_ONLY_LOOKS = re.compile(
    r"(ls|cat|head|tail|grep|rg|find|wc|sort|echo|which|cd|sleep|sed -n|git (status|diff|log|show|rev))\b"
)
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
    """The call that the person refused, else those they name, else the last changes, else what the agent said."""
    if not (before := earlier_turns.answered(turn)):
        return []
    text, calls = earlier_turns.said(turn), before.calls
    if refused := [call for call in calls[-MAX_ACTIONS:] if call.outcome == Outcome.REFUSED]:
        return _linked(refused)
    changes = _changing_calls(calls)
    if chosen := _named(changes, text) or _edits(changes) or changes or (calls[-1:] if not before.closing else []):
        return _linked(chosen)
    return [_nearest_sentence(before.replies[-1], text)]


def approved(turn: Turn) -> list[Action]:
    """What the agent proposed, if it asked and the person is not praising its work; else that work."""
    if not (before := earlier_turns.answered(turn)):
        return []
    text, changes, offered = earlier_turns.said(turn), _changing_calls(before.calls), proposal(turn)
    if offered and not (changes and cues_in(text[:40]) & {"praise", "agreed"}):
        return offered
    if changes or not before.replies:
        return _linked(_edits(changes) or changes or before.calls[-1:])
    return [_nearest_sentence(before.replies[-1], text)]


def proposal(turn: Turn) -> list[Action]:
    """The option that the turn picks, else the question that it answers, if there is one."""
    if not (before := earlier_turns.answered(turn)) or not (reply := before.closing):
        return []
    if (label := picked(earlier_turns.said(turn))) and (option := _option(reply.text, label)):
        return [_quoted(reply, option)]
    ending = sentences(reply.text[-2000:])[-4:]
    for at in reversed(range(len(ending))):
        if ending[at].endswith(("?", "？")) or "offer" in cues_in(ending[at]):
            # "Want me to do that?" says nothing without the sentence before it.
            return [_quoted(reply, " ".join(ending[max(at - (len(ending[at]) < 50), 0) : at + 1]))]
    return []


def picked(text: str) -> str:
    """The number or letter of the option that `text` chooses, if it does."""
    return (found[1] or found[2]) if (found := _PICK.search(text[:80])) else ""


def _option(reply: str, label: str) -> str:
    """The heading and first line of the option that `label` names: the last so listed, unless some say "Option"."""
    named = rf"(?:option|approach|方案|案) ?{label}\** ?(?:[.):：—–\-]|(?=\())"
    for start in (named, rf"{label}[.):]"):
        item = rf"^[#*\-(| ]*{start}[* ]*(\S.*)(?:\n(?![#*\-( ]*(?:option |\w[.):]|\|))(.+))?"
        if found := re.findall(item, reply[-8000:], re.I | re.M):
            parts = (" ".join(sentences(cell)).rstrip(":") for cell in "|".join(found[-1]).split("|"))
            return " — ".join(filter(None, parts))
    return ""


def _changing_calls(calls: list[Event]) -> list[Event]:
    """The calls that change something: edits, and commands that do more than look."""
    return [call for call in calls if call.is_edit or _changing_commands(call)]


def _edits(calls: list[Event]) -> list[Event]:
    return [call for call in calls if call.is_edit]


def _changing_commands(call: Event) -> list[str]:
    """The first words of each command of a shell line that does more than look."""
    starts = (" ".join(command[:3]) for command in commands(call.command[:1000]))
    return [start for start in starts if not _ONLY_LOOKS.match(start)]


def _named(calls: list[Event], text: str) -> list[Event]:
    """The calls whose file name or command shares the most with `text`, a rare word counting for more."""
    own = {word for word in words(text[:500].replace("_", " ")) if len(word) > 2} - _COMMON
    names = [" ".join(_changing_commands(call)) or call.subject.rpartition("/")[2] for call in calls]
    shared = [own.intersection(words(name.replace("_", " "))) for name in names]
    spread = Counter(word for one in dict(zip(names, shared, strict=True)).values() for word in one)
    scores = [sum(1 / spread[word] for word in one) for one in shared]
    least = max(0.7 * max(scores, default=0), 0.3)
    return [call for call, score in zip(calls, scores, strict=True) if score >= least]


def _nearest_sentence(reply: Event, text: str) -> Action:
    """The sentence that shares the most with `text`, else the first that is more than a pleasantry."""
    own, said = {word for word in words(text[:1000]) if len(word) > 3}, sentences(reply.text[:8000])
    return _quoted(
        reply, max(said, key=lambda one: (len(own.intersection(words(one))), len(one) > 40), default=reply.text)
    )


def _linked(calls: list[Event]) -> list[Action]:
    """Actions for the last few calls, each subject once."""
    last = {(call.tool_name, call.subject): call for call in calls}
    order = {call.uuid: at for at, call in enumerate(calls)}
    kept = sorted(last.values(), key=lambda call: order[call.uuid])[-MAX_ACTIONS:]
    return [Action(uuid=call.uuid, tool=call.tool_name, subject=one_line(_subject(call))) for call in kept]


def _quoted(reply: Event, text: str) -> Action:
    return Action(uuid=reply.uuid, tool="", subject=one_line(text, 300))


def _subject(call: Event) -> str:
    """What the call was about. Plans and questions to the person get refused too."""
    return call.subject or call.plan.lstrip("# \n").partition("\n")[0] or next(iter(call.questions), "")
