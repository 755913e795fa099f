"""Bringing a project's file history up to date with its sessions."""

from heapq import nlargest
from typing import Any, NamedTuple

from django.db import transaction
from django.utils import timezone

from learning.jobs import saved_state
from learning.models.prediction import FileHistory, FileScore
from learning.prediction.accuracy import FIGURES
from learning.prediction.file_history import File, History
from learning.prediction.online_learning import Replay, Totals
from learning.prediction.unlearned import Unlearned, learned_last
from sessions_app.models import Project

VERSION = 1  # raise it with every change to the features or the weights
LATE = 3600  # seconds behind what has been learned; sessions that run side by side are closer than this
LATE_SHARE = 0.2  # of file calls learned out of order, before all are learned again; this keeps the cost linear
PREDICTED = 1500  # the latest file calls of a history; what the ranker learns from earlier ones would have faded
BRANCH_WEIGHT = 5  # a branch's most opened file counts as this many recent sessions


class Cursor(NamedTuple):
    """How far one session has been learned, and its counts at that time."""

    last_id: int = 0
    tool_calls: int = 0
    user_messages: int = 0


def run(project: Project) -> None:
    rows = project.sessions.values_list("id", "root", "git_branch", "tool_calls", "user_messages", named=True)
    sessions = {row.id: row for row in rows.order_by("-ended_at")}
    state = saved_state.load("files", project)
    stored = FileHistory.objects.filter(project=project, version=VERSION).first() if state else None
    cursors = {int(pk): Cursor(*cursor) for pk, cursor in state["cursors"].items()} if stored else {}

    def unlearned() -> Unlearned:
        known = {pk: cursors.get(pk, Cursor()) for pk in sessions}
        return Unlearned({pk: cursor.last_id for pk, cursor in known.items() if cursor[1:] != sessions[pk][-2:]})

    # Counts cannot be taken back. A session loses calls when it turns out to be a fork of another.
    if any(pk not in sessions or sessions[pk].tool_calls < cursor.tool_calls for pk, cursor in cursors.items()):
        stored, cursors = None, {}
    events = unlearned()
    if stored and not events.last_ids:
        return
    history = History.unpack(bytes(stored.packed)) if stored else History()
    history.calls += events.file_calls()
    history.late_calls += events.file_calls(before=history.clock - LATE)
    if history.late_calls > LATE_SHARE * history.calls:
        stored, cursors, history = None, {}, History(calls=history.calls)
        events = unlearned()

    replay = Replay(history, timezone.get_default_timezone())
    left = events.file_calls()
    for session, at, event in events:
        if session not in replay.conversations:
            replay.resume(session, sessions[session].root, learned_last(session, cursors.get(session, Cursor())[0]))
        # A late step would be predicted with knowledge of what came after it.
        replay.learn(session, event, scored=at >= history.clock - LATE, predicted=left <= PREDICTED)
        left -= bool(event.path)
        history.clock = max(history.clock, at)
        events.counts[session] -= 1
        if not events.counts[session]:
            replay.leave(session)

    cursors |= {pk: Cursor(last_id, *sessions[pk][-2:]) for pk, last_id in events.last_ids.items()}
    branches = list(dict.fromkeys(["", *(session.git_branch for session in sessions.values())]))[:20]
    learned = FileHistory(project=project, version=VERSION, learned_at=timezone.now())
    learned.likely = {branch: _likely(history, branch) for branch in branches}
    learned.hot, learned.packed = _hot(history), history.pack()
    scores = _scores(project, replay.totals, add=bool(stored))
    with transaction.atomic():
        if not stored:
            FileScore.objects.filter(project=project).delete()
        learned.save()
        saved_state.save("files", project, {"cursors": cursors})
        unique = ["project", "session", "day", "method"]
        FileScore.objects.bulk_create(scores, update_conflicts=True, unique_fields=unique, update_fields=FIGURES)


def reset(project: Project) -> None:
    FileHistory.objects.filter(project=project).delete()


def _scores(project: Project, totals: Totals, add: bool) -> list[FileScore]:
    if add and totals:
        for row in FileScore.objects.filter(project=project, day__gte=min(day for _, day, _ in totals)):
            if (key := (row.session_id, row.day, row.method)) in totals:
                totals[key].update({name: getattr(row, name) for name in FIGURES})
    return [
        FileScore(project=project, session_id=session, day=day, method=method, **figures)
        for (session, day, method), figures in totals.items()
    ]


def _likely(history: History, branch: str) -> list[str]:
    """Five files for a new session on `branch`. Over a whole session, this beats the ranker's first file."""
    on_branch = history.row("branch", branch) if branch else {}
    weight = BRANCH_WEIGHT / max(on_branch.values(), default=1)
    files = _present(history)
    return nlargest(5, files, key=lambda path: history.heat(files[path]) + weight * on_branch.get(path, 0))


def _hot(history: History) -> list[dict[str, Any]]:
    return [
        {"path": path, "edits": file.edits}
        for path, file in nlargest(50, _present(history).items(), key=lambda item: history.heat(item[1]))
    ]


def _present(history: History) -> dict[str, File]:
    return {path: file for path, file in history.files.items() if file.steps and not file.missing}
