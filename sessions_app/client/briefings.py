"""Each worktree's last briefing, saved for when the server is down."""

import re
import time
from typing import NamedTuple, TypedDict

from sessions_app.client.protocol import Checksums
from sessions_app.client.state import State

KEPT_DAYS = 60
_CITATION = re.compile(r"\[m(\d{1,9})(?:, [^\]]*)?\]$")  # "[m12]" or "[m12, 3 sessions]", at the end of a line
_EMPTY_SECTION = re.compile(r"(?m)^(?!- |<).*:\n(?!- )\n?")  # "Decisions:", with no item below it


class SavedBriefing(TypedDict):
    text: str
    at: float
    told: Checksums  # of the rules in the text


class DatedText(NamedTuple):
    text: str
    date: str


def save(state: State, root: str, text: str, told: Checksums) -> None:
    state.save(state.name_for("briefings", root), SavedBriefing(text=text, at=time.time(), told=told))
    state.remove_older("briefings", KEPT_DAYS)


def saved(state: State, root: str, history: bool) -> DatedText:
    """Returns the saved briefing, marked as old, or an empty one. Without `history`, it holds only the rules."""
    briefing: SavedBriefing = state.load(state.name_for("briefings", root))
    opening, _, rest = briefing.get("text", "").partition("\n")
    if not history and "<notes>" in rest:
        rest = rest.partition("<notes>")[0] + "</toldonce>"
    if "- " not in rest:
        return DatedText("", "")
    date = time.strftime("%Y-%m-%d %H:%M", time.localtime(briefing["at"]))
    warning = f"The Toldonce server did not answer. This briefing was saved on {date}."
    return DatedText(f"{opening}\n{warning}\n{rest}", date)


def memory_ids(state: State) -> set[int]:
    """Returns the ids of the memories that any saved briefing quotes."""
    lines = (line for briefing in _load_all(state).values() for line in briefing["text"].split("\n"))
    return set(filter(None, map(_cited_memory, lines)))


def drop_outdated(state: State, withdrawn: set[int], checksums: Checksums) -> None:
    """Takes the `withdrawn` memories out of the saved briefings, and the rules that have been reworded since."""
    for name, briefing in _load_all(state).items():
        told = briefing.get("told", {})
        outdated = withdrawn | {int(memory) for memory in told if checksums.get(memory, told[memory]) != told[memory]}
        lines = briefing["text"].split("\n")
        kept = [line for line in lines if _cited_memory(line) not in outdated]
        if kept != lines:
            state.save(name, {**briefing, "text": _EMPTY_SECTION.sub("", "\n".join(kept))})


def _load_all(state: State) -> dict[str, SavedBriefing]:
    return state.load_all("briefings")


def _cited_memory(line: str) -> int | None:
    citation = _CITATION.search(line)
    return int(citation[1]) if citation else None
