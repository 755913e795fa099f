"""Fitting whole items into a budget."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum

from sessions_app.transcripts import llm_tokens


class Rank(IntEnum):
    """Which lines stay when not all fit: the lowest first. Lists of earlier work count up from `CONTEXT`."""

    RULES = 0
    TASK = 1
    UNFINISHED = 2
    OUTCOME = 3
    USEFUL = 4
    CONTEXT = 5
    CHANGED_FILES = 6
    PASSED_TEST = 7
    DECISIONS = 8
    LIKELY_FILES = 9


@dataclass(frozen=True)
class Item:
    heading: str
    line: str
    rank: int  # see `Rank`
    memory_id: int = 0


def utf16_units(text: str) -> int:
    return len(text.encode("utf-16-le", errors="replace")) // 2


def fit(items: Sequence[Item], most_tokens: int, most_units: int) -> list[Item]:
    """Returns the items that fit, in their given order. The first item under a heading also pays for the heading."""
    kept: set[Item] = set()
    headings: set[str] = set()
    for item in sorted(items, key=lambda item: item.rank):
        text = f"- {item.line}\n" if item.heading in headings else f"\n{item.heading}\n- {item.line}\n"
        cost = llm_tokens.count(text, llm_tokens.CHAT)
        units = utf16_units(text)
        if cost <= most_tokens and units <= most_units:
            most_tokens -= cost
            most_units -= units
            kept.add(item)
            headings.add(item.heading)
    return [item for item in dict.fromkeys(items) if item in kept]


def render(items: Iterable[Item]) -> str:
    sections: dict[str, list[str]] = {}
    for item in items:
        sections.setdefault(item.heading, [item.heading]).append(f"- {item.line}")
    return "\n\n".join("\n".join(" ".join(line.split()) for line in lines) for lines in sections.values())
