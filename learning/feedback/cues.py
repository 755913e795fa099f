"""Finding the phrases of cues.toml in a text."""

import tomllib
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from learning.text.wording import words


def cues(said: Sequence[str]) -> list[tuple[int, str]]:
    """Return each cue in a list of words, with the position of its first word."""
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
    """Return each phrase with its cue, by the first word of the phrase."""
    by_first_word = defaultdict(list)
    for cue, phrases in tomllib.loads(Path(__file__).with_name("cues.toml").read_text("utf-8")).items():
        for phrase in map(words, phrases.split(",")):
            by_first_word[phrase[0]].append((phrase, cue))
    return dict(by_first_word)
