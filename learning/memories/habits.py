"""Instructions that a person gives in several projects."""

from collections.abc import Sequence

from learning.memories import store
from learning.memories.drafts import ENOUGH_WEIGHT, Draft, draft, wording
from learning.memories.likeness import Lines
from learning.memories.seen import CORRECTION, PREFERENCE, Seen
from learning.models.memories import Observation
from sessions_app.models import Project, Session

SAME_HABIT = 0.65  # stricter than within a project, where the subject is already shared


class Habits:
    """Projects of the same name count as one: they are mostly clones of one repository."""

    def __init__(self, project: Project) -> None:
        others = Session.objects.filter(owner=project.owner_id).exclude(project__name=project.name)
        self._names = dict(others.values_list("id", "project__name"))
        self._lines = Lines[Seen]()
        for seen in store.load(Observation.objects.filter(session__in=others, kind__in=(CORRECTION, PREFERENCE))):
            self._lines.add(seen.text, seen.vector, seen)

    def widened(self, members: Sequence[Seen]) -> Draft | None:
        """With what other projects add, if that makes three projects, or two for what sounds like a rule."""
        if members[0].kind not in (CORRECTION, PREFERENCE):
            return None
        best = wording(members)
        alike = [seen for seen, _ in self._lines.near(best.text, best.vector, SAME_HABIT)]
        if len({self._names.get(seen.session_id) for seen in alike}) < (1 if best.weight >= ENOUGH_WEIGHT[0] else 2):
            return None
        return draft(sorted([*members, *alike], key=lambda seen: seen.timestamp))
