"""Finding, for a statement, everything else that the person said to the same effect."""

import re
from collections.abc import Iterable, Sequence

from learning.memories.observations import Observation
from learning.text.similarity import SAME_SUBJECT, SimilarityIndex
from learning.text.words import terms_of

MIN_SHARE = 0.7  # of a statement's words, by weight, that another must have
PARAPHRASE = 0.85  # the cosine at which words in common no longer matter
_CONDITION = re.compile(r"(?i)\b(if|unless|until|except)\b")  # "push if the tests pass"
_FILE_NAME = re.compile(r"\w+\.[a-z]{2,4}\b")  # "notes.md"


class Statements:
    """Observations, to look up by what they say."""

    def __init__(self, observations: Iterable[Observation] = ()) -> None:
        self._index = SimilarityIndex[Observation]()
        for one in observations:
            self.add(one)

    def add(self, one: Observation) -> None:
        self._index.add(one.text, one.vector, one)

    def supporting(self, source: Observation) -> list[Observation]:
        """Those of which the words of `source` are true, and none that says the opposite."""
        near = self._index.near(source.text, source.vector, SAME_SUBJECT)
        return [one for one, _ in near if one is source or supports(one, source)]


def count_sessions(members: Sequence[Observation]) -> int:
    """In how many sessions they were said. A prompt that was sent again to start over counts once."""
    prompts = {one.session_id: one.prompt for one in members}
    return len({prompt or session for session, prompt in prompts.items()})


def supports(one: Observation, source: Observation) -> bool:
    """Whether `one` says all that `source` does. "Don't commit to main" is narrower than "Don't commit"."""
    said, claimed = terms_of(one.text), terms_of(source.text)
    if _CONDITION.search(one.text) and not _CONDITION.search(source.text):
        return False
    if claimed.ruled_out and claimed.ruled_out < said.ruled_out and len(claimed.ruled_out) < 3:
        return False
    if any(name not in one.text.lower() for name in _FILE_NAME.findall(source.text.lower())):
        return False
    if one.vector is not None and source.vector is not None and one.vector @ source.vector >= PARAPHRASE:
        return True
    shared = [weight for word, weight in claimed.weights.items() if word in said.words]
    return len(shared) > 1 and sum(weight**2 for weight in shared) >= MIN_SHARE
