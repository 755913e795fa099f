"""Each worktree's last briefing, for when the server is down."""

from __future__ import annotations

import time

from sessions_app.client import remedies
from sessions_app.client.state import State, file_name

_EMPTY_SECTION = r"(?m)^(?!- |<).*:\n(?!- )\n?"  # "Decisions:", with no item below it
_KEPT_DAYS = 60


def save(state: State, root: str, text: str) -> None:
    state.save(f"briefings/{file_name(root)}", {"text": text, "at": time.time()})


def saved(state: State, root: str, history: bool) -> tuple[str, str]:
    """The text, marked as old, and its date. Without `history`, only the rules."""
    cached = state.load(f"briefings/{file_name(root)}")
    opening, _, rest = cached.get("text", "").partition("\n")
    if not history and "<notes>" in rest:
        rest = rest.partition("<notes>")[0] + "</toldonce>"
    if "- " not in rest:
        return "", ""
    date = time.strftime("%Y-%m-%d %H:%M", time.localtime(cached["at"]))
    return f"{opening}\nThe Toldonce server did not answer. This briefing was saved on {date}.\n{rest}", date


def memory_ids(state: State) -> list[int]:
    """The memories that any saved briefing quotes. Briefings of worktrees long unused are dropped."""
    found: set[int] = set()
    for name in state.names("briefings"):
        cached = state.load(name)
        if time.time() - cached.get("at", 0) > _KEPT_DAYS * 86400:
            state.remove(name)
        else:
            found.update(map(_cited, cached["text"].split("\n")))
    return sorted(number for number in found if 0 < number < 2**31)[:2000]


def drop_memories(state: State, ids: list[int]) -> None:
    """Take them out of the saved briefings and remedies."""
    if not ids:
        return
    import re

    remedies.drop_memories(state, ids)
    for name in state.names("briefings"):
        if cached := state.load(name):
            lines = cached["text"].split("\n")
            kept = [line for line in lines if _cited(line) not in ids]
            if kept != lines:
                state.save(name, cached | {"text": re.sub(_EMPTY_SECTION, "", "\n".join(kept))})


def drop_all(state: State) -> None:
    """Remove every saved text for the model: briefings, remedies, and what is held for a next prompt."""
    state.remove(*state.names("briefings"), *state.names("remedies"), *state.names("held"))


def _cited(line: str) -> int:
    """The id of the memory that a line ends by citing, as in "[m12, 3 sessions]", or 0."""
    _, opening, citation = line.rpartition("[m")
    number = citation.removesuffix("]").partition(",")[0]
    return int(number) if opening and citation.endswith("]") and number.isdecimal() else 0
