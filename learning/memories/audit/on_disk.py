"""Reading a repository's instruction files and transcripts on this machine. Never pass a folder from a request."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from learning.memories.audit.file_rules import retire_removed, store_file
from learning.memories.instruction_files import redacted_files
from learning.models.audit import InstructionFile
from sessions_app.client import git
from sessions_app.client.adapters import claude_files, codex_hooks, gemini_hooks
from sessions_app.common import transcript_files
from sessions_app.common.errors import UserError
from sessions_app.common.repository import is_within, resolve
from sessions_app.ingest.scanner import local_transcripts
from sessions_app.models import Project, User
from sessions_app.projects.finding import Place, find_project, local_place

BLAME_SECONDS = 30


def store_files_in(project: Project, root: str) -> None:
    """Stores the files that any agent loads in `root`, and withdraws the rules of those that are gone."""
    files: dict[str, str] = {}
    for instructions in (claude_files.instructions, codex_hooks.instructions, gemini_hooks.instructions):
        for name, text in redacted_files(instructions(root, root, "")).items():
            if text not in files.values():  # AGENTS.md is often a link to CLAUDE.md
                files.setdefault(name, text)
    for name, text in files.items():
        store_file(project, name, text, _line_dates(root, name, text.count("\n") + 1))
    for gone in InstructionFile.objects.filter(project=project).exclude(name__in=files):
        store_file(project, gone.name, "")
    retire_removed(project, resolve(root)["branch"])


def store_files_of_latest(user: User, most: int) -> list[Project]:
    """Stores the files of the user's latest projects that are on this machine, and returns those projects."""
    found = []
    for project in Project.objects.filter(owner=user, ignored=False).latest_first()[:most]:
        folders = project.clones.order_by("id").values_list("folder", flat=True)
        for folder in folders:
            if os.path.isdir(folder) and find_project(user, local_place(folder)) == project:
                store_files_in(project, folder)
                found.append(project)
                break
    return found


def transcripts_of(project: Project, place: Place) -> Iterator[Path]:
    """Yields the transcripts of the sessions that began in the project, whose folder here is `place`."""

    @cache
    def is_in_project(cwd: str) -> bool:
        if not os.path.isdir(cwd) and is_within(cwd, place.main or place.root):  # a worktree that was removed
            return True
        return find_project(project.owner, local_place(cwd)) == project

    for path in local_transcripts():
        with suppress(OSError, UserError):  # `import` reports those that cannot be read
            about = transcript_files.describe(str(path))
            if about and (is_in_project(about["cwd"]) or about["remote"] == project.remote != ""):
                yield path


def _line_dates(root: str, name: str, count: int) -> list[float]:
    """Returns when each line was written, in seconds since 1970. In a file that git does not track, that is 0."""
    path = os.path.realpath(os.path.join(root, name))
    blame = ("blame", "-w", "-M", "--line-porcelain", "--", path)
    try:
        printed = [] if name.startswith("~/") else git.run(root, blame, BLAME_SECONDS)
    except git.TooSlow:
        raise UserError(f"`git blame {name}` took over {BLAME_SECONDS} seconds, so its rules have no dates.") from None
    times = [float(line.split()[1]) for line in printed if line.startswith("author-time ")]
    dates = [min(time, os.path.getmtime(path)) for time in times]  # git dates an uncommitted line to now
    return (dates + [0] * count)[:count]
