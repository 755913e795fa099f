"""What a stage keeps between runs, so that it can carry on from where it stopped.

The state is JSON in the stage's job. A stage that finds none starts from the beginning, so clearing it is always safe.
It is cleared when the stage's version changes, and ignored once its session has been parsed or redacted again.
"""

from typing import Any

from django.db.models import QuerySet

from learning.models.jobs import Job, Target
from sessions_app.models import Session


def load(stage: str, target: Target) -> dict[str, Any]:
    """Returns what the stage last saved for a session or project. It is empty if the stage must start afresh."""
    saved = _job(stage, target).values_list("state", flat=True).first()
    if saved and saved["event_versions"] == _event_versions(target):
        return dict(saved["values"])
    return {}


def save(stage: str, target: Target, values: dict[str, Any]) -> None:
    """Keeps `values` for the next run. Call it in the transaction that stores the stage's results, or after it."""
    state = {"event_versions": _event_versions(target), "values": values}
    if not _job(stage, target).update(state=state):  # the stage was called directly, and has no job yet
        Job.objects.create(stage=stage, state=state, **_target_field(target))


def clear(stage: str, target: Target) -> None:
    _job(stage, target).update(state={})


def _job(stage: str, target: Target) -> QuerySet[Job]:
    return Job.objects.filter(stage=stage, **_target_field(target))


def _target_field(target: Target) -> dict[str, Target]:
    return {"session" if isinstance(target, Session) else "project": target}


def _event_versions(target: Target) -> list[int]:
    """Returns the versions of the code that made a session's events."""
    return [target.parser_version, target.redaction_version] if isinstance(target, Session) else []
