"""Suggestions from what the person said, found without an LLM."""

from collections.abc import Sequence

from learning.memories.observations import Observation
from learning.memories.suggest.clusters import Clusters
from learning.memories.suggest.draft import Draft
from learning.memories.suggest.drafts import CLEAR_RULE, drafts
from learning.memories.suggest.habits import Habits


def said_drafts(here: Sequence[Observation], elsewhere: Sequence[Observation]) -> list[Draft]:
    """Best first. `here` are one project's observations, and `elsewhere` those of its owner's other projects."""
    habits, found = Habits(elsewhere), []
    for own in drafts(Clusters(here).all):
        one = habits.widened(own.members) or own
        outright, branch = one.source.weight >= CLEAR_RULE, one.source.detail.get("branch", "")
        found.append(
            Draft(one.members, one.kind, one.text, one.score, one.top_tier, one is not own, outright, branch=branch)
        )
    return found
