from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser, call_command

from learning.management.progress import progress_bar
from learning.text.formatting import counted
from learning.upkeep.merging import tidy_projects
from sessions_app.ingest.scanner import local_transcripts, nothing_found, scan
from sessions_app.management import base


class Command(base.Command):
    help = "Read transcripts and learn from them."
    examples = ("import", "import ~/old-laptop/.claude/projects")

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "paths", nargs="*", type=Path, metavar="PATH", help="files or folders (default: every agent's)"
        )
        parser.add_argument(
            "--no-learn", action="store_true", help="store the transcripts, and leave learning for later"
        )

    def handle(self, paths: list[Path], no_learn: bool, **options: Any) -> None:
        if missing := [str(path) for path in paths if not path.exists()]:
            raise CommandError(f"No such file or folder: {', '.join(missing)}")
        with progress_bar("Importing") as show:
            report = scan(
                self.user, paths or local_transcripts(), lambda report: show(report.done, report.total - report.done)
            )
        for problem in report.problems:
            self.stderr.write(f"Skipped {problem}")
        if not report.found:
            self.stdout.write(nothing_found(paths))
            return
        new = f"{counted(report.sessions, 'new session')}, {counted(report.events, 'new event')}"
        self.stdout.write(f"Looked at {counted(report.found, 'file')}: {new}.")
        if joined := tidy_projects(self.user):
            self.stdout.write(f"Joined {counted(joined, 'worktree or clone', 'worktrees and clones')} to the rest.")
        if not no_learn:
            call_command("learn", local=True, user=self.user.username, stdout=self.output, stderr=self.stderr)
        if report.unreadable:
            raise CommandError("Could not read " + "; ".join(report.unreadable))
