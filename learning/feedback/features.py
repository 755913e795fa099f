"""A typed turn and its surroundings, as groups of hashed features.

How the agent took the turn ("You're right", "Committed") tells about as much as the turn's own words. The shipped
weights depend on every feature's spelling: after any change, run `tools/fit_feedback.py --write`.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise, takewhile

from learning.encoders.linear import FeatureGroup, grams, hashed, letter_runs
from learning.feedback.actions import picked
from learning.feedback.cues import cues
from learning.text.wording import words
from sessions_app.transcripts.events import Event, Kind
from sessions_app.transcripts.turns import Turn

# The second item of a list of options: "2.", "B)"
_LIST = re.compile(r"^\W*(2|B|b|Option [2B])[.):]", re.M)
# "DO NOT", "WHY"
_SHOUTED = re.compile(r"\b[A-Z']{2,}(?: +[A-Z']{2,})+\b|\b(?:NO|NOT|NEVER|STOP|STILL|AGAIN|DON'?T|WHY|ALWAYS)\b")
# "??", "?!"
_INSISTENT = re.compile(r"[?!？！]{2}")


def features(turn: Turn) -> list[FeatureGroup]:
    turn = _until_sent_back(turn)
    text = turn.said
    before = turn.answered
    before = before and _until_sent_back(before)
    reply = before.replies[-1].text if before and before.replies else ""
    said = words(text[:1000])[:80]
    answer = words(turn.replies[0].text[:300] if turn.replies else "")[:40]
    thought = next((event.text for event in turn.events if event.kind == Kind.THINKING and event.text), "")
    moment = _moment(turn, before, reply)
    size = "short" if len(said) < 5 else "medium" if len(said) < 25 else "long"
    own_cues = _placed_cues(said[:60])
    # The name of each group, its scale, and its features
    wording = [
        ("said", 1.0, grams(["^", *said, "$"])),
        ("opening", 0.5, grams(["^", *said[:4]])),
        ("letters", 1.0, letter_runs(said)),
        ("phrasing", 0.7, _phrasing(said[:50])),
        ("answer", 1.0, grams(["^", *answer])),
        ("thought", 0.8, grams(words(thought[:150]))),
    ]
    marks: list[tuple[str, float, Iterable[str]]] = [
        ("cue", 0.24, own_cues),
        ("cue when", 0.1, [f"{when} {cue}" for cue in own_cues for when in (moment, size)]),
        ("answer cue", 0.24, _placed_cues(answer)),
        ("reply cue", 0.13, [cue for _, cue in cues(words(reply[-300:]))]),
        ("shape", 0.22, _shape(text, moment, size)),
        ("before", 0.22, _before(turn.prompt, before, reply, said, size) if turn.prompt and before else []),
        ("after", 0.16, _after(turn, moment, size)),
    ]
    return [hashed(*group) for group in wording] + [hashed(*group, wording=False) for group in marks]


def _until_sent_back(turn: Turn) -> Turn:
    """Return the turn up to where a guard sent the agent back. What follows answers the guard, not the person."""

    def is_before_guard(event: Event) -> bool:
        return event.kind != Kind.NOTICE or "Toldonce guard" not in event.text[:200]

    return replace(turn, events=list(takewhile(is_before_guard, turn.events)) or turn.events[:1])


def _placed_cues(said: list[str]) -> list[str]:
    """Return the cues in a list of words. One that opens the text is also given with `^` before it."""
    found = cues(said)
    return [cue for _, cue in found] + [f"^{cue}" for start, cue in found if start < 2]


def _phrasing(said: list[str]) -> list[str]:
    """Return pairs of words in which a cue stands in for its phrase: "yeah but" and "oui mais" are the same pair."""
    found = dict(cues(said))
    names = ["^", *(found[at].upper() if at in found else word for at, word in enumerate(said))]
    return [f"{one} {two}" for one, two in pairwise(names) if one.isupper() or two.isupper()]


def _moment(turn: Turn, before: Turn | None, reply: str) -> str:
    """Return when the turn was typed: first, on interrupting, mid-turn, after a question, or after a statement."""
    via = turn.prompt.detail.get("via") if turn.prompt else None
    if not before:
        return "first"
    if via == "refusal" or (turn.previous and turn.previous.interrupted):
        return "interrupted"
    if via:
        return "mid-turn"
    return "asked" if "?" in words(reply[-200:]) else "told"


def _shape(text: str, moment: str, size: str) -> Iterator[str]:
    """Yield features of the turn's length and punctuation. `bit_length` sorts a number into buckets that double."""
    question = "?" in words(text[:400])
    yield from (moment, f"{moment} {size}", f"question {question}", f"{moment} question {question}")
    yield f"length {len(text).bit_length()}"
    yield f"lines {min(len(text.splitlines()).bit_length(), 4)}"
    yield f"ends asking {text.endswith(('?', '？'))}"
    if picked(text):
        yield "picks"
    if _SHOUTED.search(text[:300]):
        yield f"shouts {size == 'long'}"
    if _INSISTENT.search(text[:300]):
        yield "insists"


def _before(prompt: Event, before: Turn, reply: str, said: list[str], size: str) -> Iterator[str]:
    """Yield features of what the agent did before the turn."""
    calls = before.calls
    pause = (prompt.timestamp - before.events[-1].timestamp).total_seconds()
    yield f"via {prompt.detail.get('via')}"
    yield f"edited {any(call.is_edit for call in calls)}"
    yield f"calls {min(len(calls).bit_length(), 4)}"
    yield f"reply {len(reply).bit_length() // 2}"
    yield f"listed {bool(_LIST.search(reply[-4000:]))}"
    yield f"pause {int(max(pause, 0)).bit_length() // 2}"
    if calls:
        yield from (f"last {calls[-1].tool_name}", f"ended {calls[-1].outcome}")
    if long_words := {word for word in said if len(word) > 3}:
        echoed = long_words.intersection(words(reply[-1500:]))
        yield f"echoes {int(3.99 * len(echoed) / len(long_words))} {size}"  # in quarters, 0 to 3


def _after(turn: Turn, moment: str, size: str) -> Iterator[str]:
    """Yield features of what the agent did in answer to the turn."""
    calls = turn.calls
    replies = turn.replies
    if not calls and not replies:
        return
    edits = [call for call in calls if call.is_edit]
    yield f"edits {min(len(edits).bit_length(), 3)}"
    yield f"calls {min(len(calls).bit_length(), 5)}"
    yield f"first {calls[0].tool_name if calls else ''}"
    yield f"answer {len(replies[0].text).bit_length() // 2 if replies else ''}"
    yield f"edited {bool(edits)} {moment} {size}"
    yield f"edited {bool(edits)} when asked {'?' in turn.said[:400]}"
    yield f"documented {any(call.subject.endswith('.md') for call in edits)}"
