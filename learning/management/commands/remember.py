from typing import Any

from django.core.management import CommandError, CommandParser

from learning.guards.backtest import describe_backtest
from learning.guards.description import Description
from learning.guards.editing import extend_guard
from learning.guards.reads import describe
from learning.management import everyday
from learning.memories import curation
from learning.models.guards import Guard
from learning.models.memories import Memory
from learning.serving.rules import describe_left_out, rules_left_out

GUARD_FLAGS = (
    ("--command", "commands", "P", "a program and the words that follow it"),
    ("--path", "paths", "GLOB", "files being changed, relative to the repository"),
    ("--content", "contents", "TEXT", "text being written"),
    ("--containing", "containing", "TEXT", "the command matches only if its line holds this text"),
    ("--unless", "unless", "P", "the command does not match if it also matches this"),
    ("--on-branch", "on_branch", "GLOB", "only on these branches"),
    ("--require", "require", "P", "must succeed after the last edit: before the command, or with none, the finish"),
)


class Command(everyday.Command):
    help = "Add an active memory to the current folder's project, with a guard if one is given."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("text", help="the rule, in one line")
        parser.add_argument("--everywhere", action="store_true", help="in all your projects")
        parser.add_argument("--longterm", action="store_true", help="when not all rules fit, others go first")
        guard = parser.add_argument_group("guard", "Each may be repeated. The same rule again adds to its guard.")
        for flag, field, metavar, meaning in GUARD_FLAGS:
            guard.add_argument(flag, dest=field, action="append", metavar=metavar, help=meaning)
        parser.add_argument(
            "--mode", choices=Guard.Mode.values, help="what the guard does (default: warn; at the finish, block)"
        )

    def handle(self, text: str, everywhere: bool, longterm: bool, mode: str | None, **options: Any) -> None:
        description = Description.from_dict(options)
        if mode and not description:
            raise CommandError("--mode needs a guard: give --command, --path, --content or --require.")
        project = None if everywhere else self.project(create=True)
        self.check_reach(project)
        tier = Memory.Tier.LONGTERM if longterm else Memory.Tier.ANCHORS
        try:
            if description:  # before anything is stored
                same = Memory.objects.filter(owner=self.user, project=project, text__iexact=text.strip())
                old = Guard.objects.filter(memory__in=same, proposed=False).first()
                (Description.of(old).joined(description) if old else description).checked()
            memory = curation.remember(self.user, project, text, tier)
            guard = extend_guard(memory, description, mode) if description else None
        except ValueError as error:
            raise CommandError(error) from None
        self.stdout.write(
            f"Remembered as {memory.label}, {f'in {project}' if project else 'everywhere'}: {memory.text}"
        )
        if guard:
            self.stdout.write(f"Guard ({guard.mode}) on {describe(guard)}.\n{describe_backtest(guard)}")
        if left_out := describe_left_out(rules_left_out(self.user, project)):
            self.stdout.write(left_out)
        if project and not project.sessions.exists():
            self.stdout.write("No session has been kept for this folder yet. For all your projects, add --everywhere.")
