"""A project's events that have not been learned yet, in order of time and a page at a time."""

import time
from array import array
from collections.abc import Iterator

import numpy as np
from django.db.models import QuerySet

from learning.prediction.conversation import KINDS
from sessions_app import models
from sessions_app.ingest import storage
from sessions_app.transcripts.events import Event

PAGE = 300
RESUMED_FROM = 400  # events; they hold more text and files than the features look at


class Unlearned:
    def __init__(self, after: dict[int, int]) -> None:
        """`after` holds the id of each session's last learned event."""
        self.last_ids = dict(after)
        self.counts = dict.fromkeys(after, 0)
        times = array("d")  # arrays, since a history may have millions of events
        rows = array("q")
        now = time.time()
        for session, last_id in after.items():
            clocks: dict[str, float] = {}  # by agent
            events = _events(session).filter(id__gt=last_id).order_by("id")
            for pk, agent, timestamp, path in events.values_list("id", "agent", "timestamp", "path").iterator():
                # Within a conversation the written order holds, whatever the timestamps say.
                clocks[agent] = max(clocks.get(agent, 0), min(timestamp.timestamp(), now))
                times.append(clocks[agent])
                rows.extend((pk, session, bool(path)))
                self.last_ids[session] = pk
                self.counts[session] += 1
        order = np.argsort(times, kind="stable")
        self.times = np.asarray(times)[order]
        self.ids, self.sessions, self.on_file = np.asarray(rows).reshape(-1, 3)[order].T

    def file_calls(self, before: float = np.inf) -> int:
        return int(self.on_file[self.times < before].sum())

    def __iter__(self) -> Iterator[tuple[int, float, Event]]:
        """Yield the session, the time and the event itself for each event."""
        for start in range(0, len(self.ids), PAGE):
            page = slice(start, start + PAGE)
            ids = self.ids[page].tolist()
            events = {event.id: event for event in storage.load(models.Event.objects.filter(id__in=ids))}
            for pk, session, at in zip(ids, self.sessions[page].tolist(), self.times[page].tolist(), strict=True):
                yield session, at, events[pk]


def learned_last(session: int, last_id: int) -> list[Event]:
    """Return a session's last learned events, oldest first."""
    if not last_id:
        return []
    return storage.load(_events(session).filter(id__lte=last_id).order_by("-id")[:RESUMED_FROM])[::-1]


def _events(session: int) -> QuerySet[models.Event]:
    return models.Event.objects.own().filter(session=session, kind__in=KINDS)
