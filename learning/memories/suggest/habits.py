"""Instructions that a person gives in several projects."""

from collections.abc import Sequence
from functools import cached_property

from learning.memories import observations
from learning.memories.observations import CORRECTION, PREFERENCE, Observation
from learning.memories.suggest.drafts import CLEAR_RULE, Draft, draft
from learning.models.memories import Observation as StoredObservation
from learning.text.similarity import SimilarityIndex, drops_key_words
from sessions_app.models import Project, Session

SAME_HABIT = 0.65  # stricter than within a project, where the subject is already shared
LEAST_WEIGHT = 0.1  # leaves out two clauses in three, which are errands


class Habits:
    """Projects of the same name count as one: they are mostly clones of one repository."""

    def __init__(self, project: Project) -> None:
        self._others = Session.objects.filter(owner=project.owner_id).exclude(project__name=project.name)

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
        projects = {self._names.get(seen.session_id) for seen in habit.members}  # None for this one
        enough = 2 if habit.source.weight >= CLEAR_RULE else 3
        return habit if None in projects and len(projects) >= enough else None

    @cached_property
    def _names(self) -> dict[int, str]:
        return dict(self._others.values_list("id", "project__name"))

    @cached_property
    def _lines(self) -> SimilarityIndex[Observation]:
        lines, told = (
            SimilarityIndex[Observation](),
            StoredObservation.objects.filter(kind__in=(CORRECTION, PREFERENCE)),
        )
        for seen in observations.load(told.filter(session__in=self._others, weight__gte=LEAST_WEIGHT)):
            lines.add(seen.text, seen.vector, seen)
        return lines
