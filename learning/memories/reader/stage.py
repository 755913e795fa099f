"""Having the LLM read a project's new turns and judge its pitfalls. It stores answers, and writes no suggestion."""

from datetime import datetime, timedelta

from django.utils import timezone

from learning.jobs import queue
from learning.llm.asking import ask, llm_for, room_for
from learning.llm.questions import TooLong
from learning.memories.audit.reading import read_files
from learning.memories.reader.answers import store_answer
from learning.memories.reader.batches import UnreadTurn, next_batch
from learning.memories.reader.question import READ
from learning.memories.reader.verdicts import judge_pitfalls
from learning.memories.suggest.pitfalls import pitfall_drafts
from learning.memories.suggest.stage import observed
from sessions_app.models import Project
from sessions_app.projects.ignored import is_ignored

VERSION = 2
GATHER = timedelta(hours=1)  # new turns wait this long for others, since a request for one costs as much as for ten
MIN_ROOM = 500  # tokens


def run(project: Project) -> None:
    if is_ignored(project) or not (llm := llm_for(project.owner_id)):
        return
    read_files(llm, project)
    judge_pitfalls(llm, project, pitfall_drafts(*observed(project, pitfalls=True)))
    sessions = project.sessions.filter(llm_permit__isnull=False)
    room = room_for(READ)
    while batch := next_batch(project, sessions, room):
        due_at = min(map(_due_at, batch.turns))
        if due_at > timezone.now():
            raise queue.RetryAt(due_at)
        try:
            answer = ask(llm, READ, batch.record)
        except TooLong:
            room //= 2
            if room < MIN_ROOM:
                raise
            continue
        store_answer(batch, answer, llm.name)
        queue.request("memories", [project], now=True)


def _due_at(turn: UnreadTurn) -> datetime:
    """Returns when a turn should be read: at once if its session has ended or a person asked, else after `GATHER`."""
    typed_at = turn.prompt.timestamp
    wanted_at = (turn.session.closed_at, turn.session.llm_permit.asked_at)
    if typed_at > timezone.now() or any(moment and moment >= typed_at for moment in wanted_at):
        return timezone.now()
    return typed_at + GATHER
