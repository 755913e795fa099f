"""Having the LLM read a project's new turns and judge its pitfalls. It stores answers, and writes no suggestion."""

from datetime import timedelta

from django.utils import timezone

from learning.jobs import queue
from learning.llm.asking import Llm, ask, llm_for, room_for
from learning.llm.questions import TooLong
from learning.memories.reader.answers import store_answer
from learning.memories.reader.batches import next_batch
from learning.memories.reader.pitfalls import JUDGE, judge_pitfalls
from learning.memories.reader.question import READ
from learning.memories.suggest.pitfalls import pitfall_drafts
from learning.memories.suggest.stage import observed
from learning.models.llm import LlmPermit, LlmReply, Reading
from sessions_app.models import Project

VERSION = 2
GATHER = timedelta(hours=1)  # new turns wait this long for others, since a request for one costs as much as for ten
MIN_ROOM = 500  # tokens


def run(project: Project) -> None:
    if project.ignored or not (llm := llm_for(project.owner_id)):
        return
    before = _answers(project)
    try:
        judge_pitfalls(llm, project, pitfall_drafts(*observed(project, pitfalls=True)))
        _read_turns(llm, project)
    finally:  # also at the cap
        if _answers(project) != before:
            queue.request("memories", [project], now=True)


def _read_turns(llm: Llm, project: Project) -> None:
    sessions, room = project.sessions.filter(llm_permit__isnull=False), room_for(READ)
    while batch := next_batch(project, sessions, room):
        session, oldest = batch.turns[0]
        asked_for = LlmPermit.objects.filter(session=session, asked_at__gte=oldest.timestamp).exists()
        if not asked_for and timezone.now() - GATHER < oldest.timestamp <= timezone.now():
            raise queue.RetryAt(oldest.timestamp + GATHER)
        try:
            answer = ask(llm, READ, batch.record)
        except TooLong:
            if (room := room // 2) < MIN_ROOM:
                raise
            continue
        store_answer(batch, answer, llm.name)


def _answers(project: Project) -> tuple[int, int]:
    readings, replies = Reading.objects.filter(session__project=project), LlmReply.objects.filter(task=JUDGE.task)
    return readings.count(), replies.count()
