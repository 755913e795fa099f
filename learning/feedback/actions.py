"""What a turn corrects or approves: up to three of the agent's tool calls, or something it said."""

import re
from typing import TypedDict

from learning.feedback import branch
from learning.feedback.cues import cues_in, words
from learning.feedback.sentences import sentences
from learning.wording import one_line
from sessions_app.transcripts.events import WRITE_TOOLS, Event, Outcome
from sessions_app.transcripts.turns import Turn

MAX_ACTIONS = 3
_BOOKKEEPING = re.compile(r"Todo|Task[A-Z]|ToolSearch|AskUserQuestion|EnterPlanMode|mcp__toldonce__")
_LOOKING = re.compile(
    r"(cd \S+ *(&&|;|\n) *)?(ls|cat|head|tail|grep|rg|find|wc|echo|sed -n|git (status|diff|log|show))\b"
)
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
    if not (before := branch.answered(turn)):
        return []
    text, calls = branch.said(turn), before.calls
    if refused := [call for call in calls[-MAX_ACTIONS:] if call.outcome == Outcome.REFUSED]:
        return _linked(refused)
    changes = _changes(calls)
    if chosen := _named(changes, text) or changes or (calls[-1:] if not before.closing else []):
        return _linked(chosen)
    reply, own = before.replies[-1], set(words(text[:1000]))
    nearest = max(sentences(reply.text), key=lambda one: sum(len(word) for word in own & set(words(one))), default="")
    return [_quoted(reply, nearest or reply.text)]


def approved(turn: Turn) -> list[Action]:
    """What the agent proposed, if it asked and the person is not praising its work; else that work."""
    if not (before := branch.answered(turn)):
        return []
    changes, offered = _changes(before.calls), proposal(turn)
    if offered and not (changes and cues_in(branch.said(turn)[:40]) & {"praise", "agreed"}):
        return offered
    if changes or not before.replies:
        return _linked(changes or before.calls[-1:])
    reply = before.replies[-1]
    return [_quoted(reply, next(iter(sentences(reply.text)), reply.text))]


def proposal(turn: Turn) -> list[Action]:
    """The option that the turn picks, else the question that it answers, if there is one."""
    if not (before := branch.answered(turn)) or not (reply := before.closing):
        return []
    if (label := picked(branch.said(turn))) and (option := _option(reply.text, label)):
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
    """A list of options comes last, unless its items say "Option" themselves."""
    for start in (rf"(?:option|approach|方案|案) ?{label}\b", rf"{label}[.):]"):
        if found := re.findall(rf"^[#*\-( ]*{start}[*.):—–\- ]*(\S.*(?:\n[ \-]+\S.*)?)", reply[-8000:], re.I | re.M):
            return " ".join(sentences(found[-1]))
    return ""


def _changes(calls: list[Event]) -> list[Event]:
    return [
        call
        for call in calls
        if call.tool_name in WRITE_TOOLS
        or (call.command and not _LOOKING.match(call.command))
        or (call.tool_name.startswith("mcp__") and not _BOOKKEEPING.match(call.tool_name))
    ]


def _named(calls: list[Event], text: str) -> list[Event]:
    """The calls that share the rarest words with `text`. A word that most of them hold singles none out."""
    own = {word for word in words(text[:2000]) if len(word) > 2}
    shared = [own.intersection(words(call.subject[:80] if call.command else call.subject[-60:])) for call in calls]
    spread = {word: sum(word in one for one in shared) for word in set().union(*shared)}
    scores = [sum(1 / spread[word] for word in one) for one in shared]
    best = max(scores, default=0)
    return [call for call, score in zip(calls, scores, strict=True) if score > best * 0.7]


def _linked(calls: list[Event]) -> list[Action]:
    """The last few, each subject once."""
    last = {(call.tool_name, call.subject): call for call in reversed(calls)}
    order = {call.uuid: at for at, call in enumerate(calls)}
    kept = sorted(last.values(), key=lambda call: order[call.uuid])[-MAX_ACTIONS:]
    return [Action(uuid=call.uuid, tool=call.tool_name, subject=one_line(call.subject)) for call in kept]


def _quoted(reply: Event, text: str) -> Action:
    return Action(uuid=reply.uuid, tool="", subject=one_line(text, 300))
