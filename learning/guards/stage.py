"""Keeping backtests in step with new sessions."""

from learning.guards.backtest import backtest_again
from learning.models.guards import Guard
from learning.models.memories import OFFERED, Memory
from sessions_app.models import Project

VERSION = 2


def run(project: Project) -> None:
    """Backtest again each guard that applies in the project, if the history has changed since its last backtest."""
    memories = (Memory.objects.in_scope(project.owner_id, project) | project.memories.filter(OFFERED)).filter(
        status__in=(Memory.Status.ACTIVE, Memory.Status.SUGGESTED)
    )
    for guard in Guard.objects.filter(memory__in=memories).select_related("memory"):
        backtest_again(guard, only_if_behind=True)
