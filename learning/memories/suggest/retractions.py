"""Which suggestions the person has taken back: "forget what I said about docstrings"."""

from collections.abc import Sequence
from datetime import datetime

from learning.memories.extract.forms import retracted_subject
from learning.memories.observations import Observation
from learning.models.memories import Form
from learning.text.vocabulary import ROUTINE
from learning.text.wording import terms_of


class Retractions:
    """What was taken back in one project, and when. `clauses` are the project's, oldest first."""

    def __init__(self, clauses: Sequence[Observation]) -> None:
        self._subjects = [
            (retraction.timestamp, subject)
            for retraction in clauses
            if retraction.form == Form.RETRACTION
            for subject in _subjects_of(retraction, clauses)
        ]

    def cover(self, text: str, said_at: datetime) -> bool:
        """Returns whether `text`, which was last said at `said_at`, has been taken back since."""
        words = set(terms_of(text).words)
        return any(at > said_at and _is_about(subject, words) for at, subject in self._subjects)


def _subjects_of(retraction: Observation, clauses: Sequence[Observation]) -> list[set[str]]:
    """Returns the terms of what is taken back. "Scratch that" names nothing, and means the turn before it."""
    if named := retracted_subject(retraction.text):
        return [set(terms_of(named).words)]
    in_session = [one for one in clauses if one.session_id == retraction.session_id]
    earlier = [one for one in in_session if one.timestamp < retraction.timestamp]
    return [set(terms_of(one.text).words) for one in earlier if one.uuid == earlier[-1].uuid and one.form == Form.RULE]


def _is_about(subject: set[str], words: set[str]) -> bool:
    """Returns whether `words` have most of the subject. Routine words count only if it has no others."""
    telling = subject - ROUTINE or subject
    return 3 * len(telling & words) >= 2 * len(telling) > 0
