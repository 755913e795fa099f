from typing import Any

from django.core.management import CommandError, CommandParser

from learning.guards.backtest import describe_backtest
from learning.guards.editing import checked_pattern, set_guard
from learning.memories import curation
from learning.models.guards import Guard
from learning.models.memories import Memory
from sessions_app.management import base


class Command(base.Command):
    help = "Add an active memory to the current folder's project, with a guard if one is given."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("text", help="the rule, in one line")
        parser.add_argument("--everywhere", action="store_true", help="in all your projects")
        parser.add_argument("--longterm", action="store_true", help="recall it when relevant, not in every briefing")
        check = parser.add_mutually_exclusive_group()
        check.add_argument("--command", metavar="P", help="guard a program and the words that follow it")
        check.add_argument("--path", metavar="GLOB", help="guard files, relative to the repository")
        check.add_argument("--content", metavar="TEXT", help="guard text being written")
        parser.add_argument("--mode", choices=Guard.Mode.values, help="what the guard does (default: warn)")

    def handle(self, text: str, everywhere: bool, longterm: bool, mode: str | None, **options: Any) -> None:
        kind = next((kind for kind in Guard.Kind.values if options[kind] is not None), None)
        if mode and not kind:
            raise CommandError("--mode needs a guard: give --command, --path or --content.")
        project = None if everywhere else self.project(create=True)
        tier = Memory.Tier.LONGTERM if longterm else Memory.Tier.ANCHORS
        try:
            pattern = checked_pattern(kind, options[kind]) if kind else ""
            memory = curation.remember(self.user, project, text, tier)
            old = Guard.objects.filter(memory=memory, proposed=False).first()
            guard = set_guard(memory, kind, pattern, mode or Guard.Mode.WARN) if kind else None
        except ValueError as error:
            raise CommandError(error) from None
        self.stdout.write(
            f"Remembered as {memory.label}, {f'in {project}' if project else 'everywhere'}: {memory.text}"
        )
        if guard:
            self.stdout.write(
                f"Guard ({guard.mode}) on the {guard.kind} `{guard.pattern}`.\n{describe_backtest(guard)}"
            )
        if guard and old and (old.kind, old.pattern) != (guard.kind, guard.pattern):
            self.stdout.write(
                f"It replaces the guard ({old.mode}) on `{old.pattern}`. For both, remember that in other words."
            )
        if project and not project.sessions.exists():
            self.stdout.write("No session has been kept for this folder yet. For all your projects, add --everywhere.")
