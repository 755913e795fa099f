"""Instructions that a person gives in several projects."""

from collections.abc import Sequence

from learning.memories.observations import CORRECTION, PREFERENCE, Observation
from learning.memories.suggest.drafts import CLEAR_RULE, Draft, draft
from learning.text.similarity import SimilarityIndex, drops_key_words

SAME_HABIT = 0.65  # stricter than within a project, where the subject is already shared
LEAST_WEIGHT = 0.1  # leaves out two clauses in three, which are errands


class Habits:
    def __init__(self, elsewhere: Sequence[Observation]) -> None:
        self._lines = SimilarityIndex[Observation]()
        for seen in elsewhere:
            if seen.kind in (CORRECTION, PREFERENCE) and seen.weight >= LEAST_WEIGHT:
                self._lines.add(seen.text, seen.vector, seen)

    def widened(self, members: Sequence[Observation]) -> Draft | None:
        """With what other projects add, if that makes three projects, or two for what sounds like a rule."""
        best = max(members, key=lambda seen: seen.weight)
        if best.kind not in (CORRECTION, PREFERENCE) or best.weight < LEAST_WEIGHT:
            return None
        alike = [seen for seen, _ in self._lines.near(best.text, best.vector, SAME_HABIT)]
        if not alike or not (habit := draft(sorted([*members, *alike], key=lambda seen: seen.timestamp))):
            return None
        if drops_key_words(habit.text, best.text):
            return None  # what the projects have in common is only the subject
        projects = {seen.project_id for seen in habit.members}
        enough = 2 if habit.source.weight >= CLEAR_RULE else 3
        return habit if best.project_id in projects and len(projects) >= enough else None
