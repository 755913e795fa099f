"""The briefing for when the server is down: the project's saved rules, and the worktree's last notes."""

import re
import time
from typing import NamedTuple, TypedDict

from sessions_app.client import project_lists
from sessions_app.client.protocol import Served
from sessions_app.client.state import State
from sessions_app.common import repository

KEPT_DAYS = 60
MAX_RULES_LENGTH = 7000  # characters, as on the server
MAX_LENGTH = 9000  # an agent takes only so much text from a hook
_CITATION = re.compile(r"\[m(\d{1,9})(?:, [^\]]*)?\]$")  # "[m12]" or "[m12, 3 sessions]", at the end of a line
_EMPTY_SECTION = re.compile(r"(?m)^(?!- |<).*:\n(?!- )\n?")  # "Decisions:", with no item below it


class SavedBriefing(TypedDict):
    text: str
    at: float


class OfflineBriefing(NamedTuple):
    text: str
    source: str  # such as "the saved rules"


def save(state: State, folder: str, text: str) -> None:
    """Saves the briefing of a worktree, or of a subfolder that is mapped to a project of its own."""
    state.save(state.name_for("briefings", folder), SavedBriefing(text=text, at=time.time()))
    state.remove_older("briefings", KEPT_DAYS)


def saved(state: State, cwd: str, history: bool) -> OfflineBriefing:
    """Returns what is saved for a session in `cwd`, marked as such. Without `history`, that is only the rules."""
    root = repository.find_root(cwd)
    # The key of a mapped subfolder, or of a project outside git, is its folder.
    folders = project_lists.folders_above(cwd, root)
    folder = next((one for one in folders if project_lists.load(state, "rules", one) is not None), "")
    briefing: SavedBriefing = state.load(state.name_for("briefings", folder or root or cwd))
    opening, _, rest = briefing.get("text", "").removesuffix("</toldonce>").partition("\n")
    rules, notes_tag, notes = rest.partition("<notes>")
    if project_lists.load(state, "rules", "") is not None:  # otherwise the server has sent none since an upgrade
        rules = _saved_rules(state, project_lists.keys(root, folder))
    if history and "- " in notes and len(rules + notes) <= MAX_LENGTH:
        date = time.strftime("%Y-%m-%d %H:%M", time.localtime(briefing["at"]))
        warning = f"The Toldonce server did not answer. This briefing was saved on {date}."
        text = f"{opening}\n{warning}\n{rules}{notes_tag}{notes}</toldonce>"
        return OfflineBriefing(text, f"the briefing saved on {date}")
    if "- " not in rules:
        return OfflineBriefing("", "")
    warning = "The Toldonce server did not answer. These rules were saved earlier."
    return OfflineBriefing(f"<toldonce>\n{warning}\n{rules.rstrip()}\n</toldonce>", "the saved rules")


def servings_in(text: str) -> tuple[Served, ...]:
    """Returns the memories that a saved briefing tells."""
    cited = filter(None, map(_cited_memory, text.split("\n")))
    return tuple(Served(memory=memory, via="saved", left_out="") for memory in cited)


def memory_ids(state: State) -> set[int]:
    """Returns the ids of the memories that any saved briefing quotes."""
    lines = (line for briefing in state.load_all("briefings").values() for line in briefing["text"].split("\n"))
    return set(filter(None, map(_cited_memory, lines)))


def drop_memories(state: State, withdrawn: set[int]) -> None:
    for name, briefing in state.load_all("briefings").items():
        lines = briefing["text"].split("\n")
        kept = [line for line in lines if _cited_memory(line) not in withdrawn]
        if kept != lines:
            state.save(name, {**briefing, "text": _EMPTY_SECTION.sub("", "\n".join(kept))})


def _saved_rules(state: State, keys: list[str]) -> str:
    """Returns the section with as many of a project's rules, and of those for everywhere, as there is room for."""
    copies = (project_lists.load(state, "rules", key) for key in keys)
    rules = next((copy for copy in copies if copy is not None), []) + (project_lists.load(state, "rules", "") or [])
    text = ""
    for rule in sorted(rules, key=lambda rule: not rule["is_anchor"]):
        if len(text + rule["line"]) < MAX_RULES_LENGTH:
            text += f"- {rule['line']}\n"
    return f"Rules the user approved:\n{text}\n" if text else ""


def _cited_memory(line: str) -> int | None:
    citation = _CITATION.search(line)
    return int(citation[1]) if citation else None
