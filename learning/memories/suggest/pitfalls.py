"""One line for a command that failed the same way in several sessions."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from math import log

from learning.memories.extract.failures import MISUSE, Words, head_of
from learning.memories.observations import PITFALL, Observation
from learning.memories.suggest.draft import Draft
from learning.text.formatting import one_line


@dataclass(frozen=True)
class Pitfall:
    text: str
    command: str  # the words that every failure had, for a guard
    helpful: bool  # it says what to do, or the error does


def pitfall_drafts(here: Sequence[Observation], elsewhere: Sequence[Observation]) -> list[Draft]:
    """Best first. `here` are one project's failures, and `elsewhere` those of its owner's other projects."""
    by_key, drafts = defaultdict(list), []
    for failure in here:
        by_key[failure.key].append(failure)
    for key, members in by_key.items():
        times, found = len({one.session_id for one in members}), pitfall(members)
        if times > (1 if found.helpful else 2):
            score = (1 + log(times)) * (0.8 if found.helpful else 0.3)
            drafts.append(Draft(members, PITFALL, found.text, score, key=key, command=found.command))
    return sorted(drafts, key=lambda draft: -draft.score)


def pitfall(failures: Sequence[Observation]) -> Pitfall:
    """The commands are cut down to the words that most sessions had in common."""
    fixed = [one for one in failures if "instead" in one.detail or "after" in one.detail]
    first_in_session = {one.session_id: one for one in [*reversed(failures), *reversed(fixed)]}.values()
    failed = _common([one.detail["words"] for one in first_in_session])
    error = failures[-1].detail["error"]
    if error.startswith(("no matches found", "=")):
        return Pitfall(
            f"The shell (zsh) expands unquoted arguments: `{failed[0]}` fails with “{error}”; quote them.", "", True
        )
    remedy = _remedy(failed, list(first_in_session))
    text = f"`{_shown(failed)}` fails with “{error}”{remedy}."
    command = " ".join(word for word in failed if word != "…" and "N" not in word)
    return Pitfall(text, command[:500], bool(remedy or MISUSE.search(error)))


def _remedy(failed: Words, failures: Sequence[Observation]) -> str:
    instead = [one.detail["instead"] for one in failures if "instead" in one.detail]
    after = [one.detail["after"] for one in failures if "after" in one.detail]
    if instead and len(instead) >= len(after):
        worked = _common(instead)
        if set(worked) - set(failed) - {"…", "N"}:
            return f"; `{_shown(worked)}` worked"
        if dropped := [word for word in failed if word.startswith("-") and word not in worked]:
            return f"; it worked without `{_shown(dropped)}`"
    return f"; it worked after `{_shown(_common(after))}`" if after else ""


def _common(commands: Sequence[Words]) -> Words:
    """The most typical command, with only the words that more than half of those like it have."""
    head = Counter(tuple(head_of(words)) for words in commands).most_common(1)[0][0]
    alike = [words for words in commands if tuple(head_of(words)) == head]
    counts = Counter(word for words in alike for word in set(words))
    usual = {word for word, count in counts.items() if count * 2 > len(alike)}
    typical = max(alike, key=lambda words: (len(usual & set(words)), -len(words)))
    return [typical[0], *(word if word in usual else "…" for word in typical[1:])]


def _shown(words: Words) -> str:
    return one_line(" ".join(word for word, _ in groupby(words)), 80)
