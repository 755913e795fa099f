"""Words, and the cues of cues.toml among them."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path

_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+|[?!]|[\U0001f300-\U0001faff]")
_PLAIN = str.maketrans("？！", "?!", "'’")  # half of all people drop their apostrophes


def words(text: str) -> list[str]:
    """In lower case, with `?`, `!` and emoji as words. Chinese and Japanese are cut into characters."""
    return _WORD.findall(text.lower().translate(_PLAIN))


def cues(said: Sequence[str]) -> list[tuple[int, str]]:
    """Each cue in `said`, with the position of its first word."""
    phrases = _phrases()
    return [
        (start, cue)
        for start, word in enumerate(said)
        for phrase, cue in phrases.get(word, ())
        if said[start : start + len(phrase)] == phrase
    ]


def cues_in(text: str) -> set[str]:
    return {cue for _, cue in cues(words(text))}


@cache
def _phrases() -> dict[str, list[tuple[list[str], str]]]:
    by_first_word = defaultdict(list)
    for cue, phrases in tomllib.loads(Path(__file__).with_name("cues.toml").read_text("utf-8")).items():
        for phrase in map(words, phrases.split(",")):
            by_first_word[phrase[0]].append((phrase, cue))
    return dict(by_first_word)
