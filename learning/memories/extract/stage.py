"""Observing what is new in a session, and adding it to the memories that it repeats."""

from collections import defaultdict
from collections.abc import Iterator

from django.db import transaction
from django.db.models import Case, Q, TextField, When
from django.db.models.functions import Left

from learning.jobs import saved_state
from learning.memories import observations
from learning.memories.extract import observing
from learning.memories.extract.failures import WINDOW, failures
from learning.memories.observations import Observation
from learning.memories.suggest.known import attach
from learning.models.feedback import Feedback
from learning.models.memories import Form, StoredObservation
from sessions_app.common import tools
from sessions_app.ingest import storage
from sessions_app.models import Session
from sessions_app.transcripts.events import Author, Event, Kind, Outcome

VERSION = 5
BATCH = 500


def run(session: Session) -> bool:
    """Returns whether the person has just stated a rule or taken one back, which suggestions should show at once."""
    state = saved_state.load("observations", session)
    observed_turns = state.get("turns", {})  # by uuid, the feedback that each turn was observed with
    settled_call = state.get("settled_call", 0)  # the id of the last tool call that need not be read again
    feedback: dict[str, dict[str, Feedback]] = defaultdict(dict)
    for row in session.feedback.all():
        feedback[row.uuid][row.kind] = row
    turns = {uuid: _signature(feedback[uuid]) for uuid in _typed_turns(session)}
    changed = [uuid for uuid in turns.keys() | observed_turns.keys() if turns.get(uuid) != observed_turns.get(uuid)]
    calls = _calls(session, after=settled_call)

    found = [*_clauses(session, [uuid for uuid in changed if uuid in turns], feedback), *failures(calls)]
    for observation in found:
        observation.session_id = session.pk
    observations.embed(found)
    rows = observations.as_rows(found)
    old = StoredObservation.objects.filter(session=session)
    stale = changed + [call.uuid for call in calls if call.command]
    if found:
        attach(session.project, found)
    with transaction.atomic():
        if not state:  # all is read again
            old.delete()
            stale = []
        elif session.shares_history:
            old.filter(uuid__in=session.events.filter(inherited=True).values("uuid")).delete()
        for start in range(0, len(stale), BATCH):
            old.filter(uuid__in=stale[start : start + BATCH]).delete()
        StoredObservation.objects.bulk_create(rows, batch_size=200)
        # The last few calls are read again next time: their results and fixes may be yet to come.
        if len(calls) > WINDOW:
            settled_call = calls[-WINDOW - 1].id
        saved_state.save("observations", session, {"turns": turns, "settled_call": settled_call})
    return any(observation.form in (Form.RULE, Form.RETRACTION) for observation in found)


def _typed_turns(session: Session) -> set[str]:
    """Returns the uuids of the turns that a person typed."""
    if session.headless:
        return set()
    typed = Q(kind=Kind.PROMPT, author=Author.PERSON)
    return set(session.events.own().filter(typed).values_list("uuid", flat=True))


def _signature(feedback: dict[str, Feedback]) -> str:
    """Returns a text that changes whenever a turn's feedback does."""
    return " ".join(f"{kind} {row.frustration:.1f}" for kind, row in sorted(feedback.items()))


def _clauses(session: Session, uuids: list[str], feedback: dict[str, dict[str, Feedback]]) -> Iterator[Observation]:
    for start in range(0, len(uuids), BATCH):
        events = session.events.own().filter(kind=Kind.PROMPT, uuid__in=uuids[start : start + BATCH])
        for event in storage.load(events.order_by("id")):
            yield from observing.in_turn(event, feedback[event.uuid])


def _calls(session: Session, after: int) -> list[Event]:
    """Returns the shell commands and edits, with only as much input and output as is needed to find failures."""
    rows = (
        session.events.own().filter(tool_name__in=(*tools.SHELL_TOOLS, *tools.WRITE_TOOLS), id__gt=after).order_by("id")
    )
    shortened = rows.annotate(
        given=Case(When(tool_name__in=tools.SHELL_TOOLS, then="tool_input"), default=None),
        output=Case(
            When(outcome=Outcome.FAILED, then="tool_output"), default=Left("tool_output", 600), output_field=TextField()
        ),
    )
    return [
        Event(Kind.TOOL, Author.AGENT, tool_input=row.pop("given") or {}, tool_output=row.pop("output"), **row)
        for row in shortened.values(
            "id", "uuid", "timestamp", "agent", "tool_name", "outcome", "given", "output"
        ).iterator()
    ]
