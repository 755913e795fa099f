"""Whether an instruction file says what a memory does. A wrong yes silences the memory, so it errs towards no."""

import re
from collections.abc import Iterator

from learning.memories.terms import Terms, opposed, terms_of

ENOUGH = 0.8  # of the memory's words
MAX_OTHER_WORDS = 12  # a long passage holds any few words by chance
_CLAUSE_END = re.compile(r"(?<=[.!?;。])\s+|\*\*:|:\*\*| [-—] | because ")
_WRAPPED = re.compile(r"(?<=[\w,`])\n *(?=[a-z`])")


def statements(text: str) -> Iterator[Terms]:
    """Each line of a Markdown file, and each clause of a line that has several."""
    for line in _WRAPPED.sub(" ", text).split("\n"):
        for part in dict.fromkeys([line, *_CLAUSE_END.split(line)]):
            if not line.startswith("#") and len(part) < 1000 and (terms := terms_of(part)).words:
                yield terms


def states(written: Terms, memory: Terms) -> bool:
    """It has nearly all the memory's words and not many others, and of those rules out the same ones."""
    shared = set(memory.words).intersection(written.words)
    others = len(written.words) - len(shared)
    if len(shared) < ENOUGH * len(memory.words) or others > min(len(shared) ** 2 // 3, MAX_OTHER_WORDS):
        return False
    return memory.ruled_out == written.ruled_out & shared and not opposed(written, memory)
