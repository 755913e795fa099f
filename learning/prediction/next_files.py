"""Which files a session is likely to open."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from itertools import groupby

from django.db.models import Count

from learning.models.prediction import FileHistory
from learning.models.search import TouchedFile
from learning.prediction.candidates import Moment
from learning.prediction.file_history import File, History
from learning.prediction.predict import Prediction, name_files
from learning.prediction.stage import VERSION
from sessions_app.common.repository import relative_path
from sessions_app.models import Project

CONFIDENT = 0.3  # the least chance at which a file is named unasked


@dataclass(frozen=True)
class HotFile:
    path: str
    sessions: int  # as many as the list of sessions has for this file
    edits: int


def predict(
    project: Project | None, files: Sequence[str], text: str, branch: str = "", limit: int = 5, cwd: str = ""
) -> list[Prediction]:
    """Return the likely next files after `files` (oldest first), given the latest `text` of the conversation.

    With `cwd`, paths may be absolute. With no project, only the files and the text are used.
    """
    root = _root(project, cwd)
    inside = filter(None, (relative_path(path, root) for path in files))
    steps = [path for path, _ in groupby(inside)]
    return name_files(_history(project), Moment(steps, text, branch, root), limit)


def confident_files(project: Project, text: str) -> list[str]:
    """Return the files that a prompt is very likely about but does not name. Usually there are none."""
    history = _history(project)

    def sure(text: str) -> list[str]:
        return [found.path for found in name_files(history, Moment([], text), 3) if found.score >= CONFIDENT]

    opened = [path for path in sure(text) if path not in text and history.files.get(path, File()).steps]
    # A small project's favourite file would otherwise be named at every prompt.
    return [path for path in opened if path not in sure("")]


def likely_files(project: Project, branch: str) -> list[str]:
    """Return up to five files that a new session on `branch` is likely to open."""
    likely = FileHistory.objects.filter(project=project).values_list("likely", flat=True).first() or {}
    return list(likely.get(branch) or likely.get("", []))


def hot_files(project: Project, limit: int = 10) -> list[HotFile]:
    """Return the files most worked on lately, at most 50."""
    rows = FileHistory.objects.filter(project=project).values_list("hot", flat=True).first() or []
    edits = {row["path"]: row["edits"] for row in rows[:limit]}
    touched = TouchedFile.objects.filter(session__in=project.sessions.with_content(), path__in=edits)
    sessions = dict(touched.values_list("path").annotate(Count("session", distinct=True)))
    return [HotFile(path, sessions.get(path, 0), count) for path, count in edits.items()]


def _root(project: Project | None, cwd: str) -> str:
    """Return the top of the worktree that holds `cwd`, as far as the project's known folders tell."""
    folders = project.locations.values_list("address", flat=True) if project and cwd else []
    above = (folder for folder in folders if f"{cwd}/".startswith((f"{folder}/", f"{folder}\\")))
    return max(above, key=len, default=cwd)


def _history(project: Project | None) -> History:
    rows = FileHistory.objects.filter(project=project, version=VERSION)
    learned_at = rows.values_list("learned_at", flat=True).first() if project else None
    return _unpacked(project.pk, learned_at) if project and learned_at else History()


@lru_cache(3)
def _unpacked(project: int, learned_at: datetime) -> History:
    """Load a project's history. `learned_at` is only there to make the cache miss once the history has changed."""
    packed = FileHistory.objects.filter(project=project).values_list("packed", flat=True).first()
    return History.unpack(bytes(packed)) if packed else History()
