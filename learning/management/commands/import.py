from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser, call_command
from django.db import transaction

from learning.management import everyday
from learning.management.memory_lines import print_change, where
from learning.management.progress import progress_bar
from learning.memories.rules_files.file_format import read_rules
from learning.memories.rules_files.importing import import_rules
from learning.serving.rules import left_out_lines
from learning.text.formatting import counted
from learning.upkeep.merging import tidy_projects
from sessions_app.client import rules_file
from sessions_app.ingest.scanner import local_transcripts, nothing_found, scan


class Command(everyday.Command):
    help = "Read transcripts and learn from them, or merge a rules file into this project's rules."
    examples = ("import", "import ~/old-laptop/.claude/projects", "import rules.toml")

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "paths",
            nargs="*",
            type=Path,
            metavar="PATH",
            help="transcripts or folders (default: every agent's), or FILE.toml",
        )
        parser.add_argument(
            "--no-learn", action="store_true", help="store the transcripts, and leave learning for later"
        )

    def handle(self, paths: list[Path], no_learn: bool, **options: Any) -> None:
        if self.token_user or any(rules_file.is_rules_file(path.name) for path in paths):
            self._import_rules(paths)
            return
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

    def _import_rules(self, paths: list[Path]) -> None:
        if len(paths) != 1:
            raise CommandError("Import one rules file at a time, and with no transcripts.")
        [path] = paths
        rules = read_rules(self._text_of(path), str(path))
        with transaction.atomic():
            needs_project = any(not (rule.project or rule.everywhere) for rule in rules)
            here = self.project(create=True) if needs_project else None
            imported = import_rules(self.user, here, rules, str(path), by_token=bool(self.token_user))
        for verb, memories in (("Added", imported.added), ("Changed", imported.changed)):
            for memory in memories:
                print_change(self.console, f"{verb} {memory.label}, {where(memory.project)}", memory)
        for line in (str(imported), *left_out_lines(self.user)):
            self.stdout.write(line)

    def _text_of(self, path: Path) -> str:
        """Returns a rules file's text. A server never opens the path: the connected machine has sent the text."""
        if not self.token_user:
            if not path.is_file():
                raise CommandError(f"No such file: {path}")
            return rules_file.read(str(path))
        sent = {Path(name): text for name, text in self.terminal.files.items()}
        if path not in sent:
            raise CommandError("From a connected machine, only a rules file can be imported.")
        return sent[path]
