from typing import Any

from django.core.management import CommandError, CommandParser

from learning.guards.description import Description
from learning.guards.editing import extend_guard
from learning.management import arguments, everyday
from learning.management.memory_lines import print_backtest, where
from learning.memories import curation
from learning.memories.instruction_files import mark_written
from learning.models.guards import Guard
from learning.models.memories import Memory
from learning.serving.rules import describe_left_out, is_left_to_file, rules_left_out


class Command(everyday.Command):
    help = "Add a rule to the current folder's project, with a guard if one is given."
    examples = (
        'remember "Money is stored as integer cents."',
        'remember "Use uv, not pip." --everywhere --command "pip install" --mode block',
        'remember "Run the tests before you finish." --require "make test"',
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("text", help="the rule, in one line")
        parser.add_argument("--everywhere", action="store_true", help="make it a rule in all your projects")
        parser.add_argument(
            "--longterm", action="store_true", help="put it in a briefing only if there is room (default: put it first)"
        )
        arguments.add_guard_flags(
            parser,
            "Each flag may be repeated. Remembering the same rule again adds to its guard.",
            "warn; for --require alone, block",
        )

    def handle(self, text: str, everywhere: bool, longterm: bool, mode: str | None, **options: Any) -> None:
        description = Description.from_dict(options)
        if mode and not description:
            raise CommandError("--mode needs a guard: give --command, --path, --content or --require.")
        project = None if everywhere else self.project(create=True)
        self.check_reach(project)
        tier = Memory.Tier.LONGTERM if longterm else Memory.Tier.ANCHORS
        if description:  # refuse a bad guard before the rule is stored
            same = Memory.objects.filter(owner=self.user, project=project, text__iexact=text.strip())
            old = Guard.objects.filter(memory__in=same, proposed=False).first()
            (Description.of(old).joined(description) if old else description).checked()
        memory = curation.remember(self.user, project, text, tier)
        guard = extend_guard(memory, description, mode) if description else None
        self.stdout.write(f"Remembered as {memory.label}, {where(project)}: {memory.text}")
        if guard:
            print_backtest(self.console, guard)
        if project:
            mark_written(project)
            memory.refresh_from_db(fields=["written_in"])
        if is_left_to_file(memory):
            self.stdout.write(f"{memory.written_in} says this already, so a session that loads it is not told again.")
        if left_out := describe_left_out(rules_left_out(self.user, project)):
            self.stdout.write(left_out)
        if project and not project.sessions.exists():
            self.stdout.write("No session has been kept for this folder yet. For all your projects, add --everywhere.")
