from typing import Any

from django.conf import settings
from django.core.management import CommandError, CommandParser
from rich.text import Text

from learning.guards.description import Description
from learning.guards.editing import default_mode, remove_guard, set_guard
from learning.guards.records import record_of, sentence_of
from learning.management import arguments, curating
from learning.management.layout import hanging
from learning.management.memory_lines import INDENT, guard_as_json, label_of, print_backtest, where
from learning.memories.losses import describe_loss
from learning.memories.memory_lists import for_review
from learning.models.guards import Guard
from learning.models.memories import Memory
from learning.text.formatting import counted
from sessions_app.common import tools
from sessions_app.common.guards import judge
from sessions_app.common.guards.record import quoted
from sessions_app.common.shell.folders import Surroundings
from sessions_app.models import Project

EFFECTS = {"block": "blocks it", "ask": "asks you first", "warn": "warns the agent", "off": "matches, but is off"}


class Command(curating.Command):
    help = "List this project's guards, try them on a command without running it, or set or remove a memory's guard."
    examples = (
        "guards",
        "guards try 'cd web && npm install'",
        "guards set m12 --command 'npm install' --mode block",
        "guards set m12 --mode off",
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", nargs="?", choices=["try", "set", "remove"])
        parser.add_argument("subject", nargs="?", metavar="COMMAND|ID", help="a quoted line to try, or a memory: m12")
        super().add_arguments(parser)
        arguments.add_json(parser)
        arguments.add_guard_flags(
            parser,
            "For set. Each flag may be repeated. Together they replace all of the guard's patterns.",
            "unchanged, or warn for a new guard",
        )

    def handle(self, action: str | None, subject: str | None, mode: str | None, **options: Any) -> None:
        description = Description.from_dict(options)
        if action and not subject:
            example = "'npm install'" if action == "try" else "m12"
            raise CommandError(f"Say what to {action}, as in `toldonce guards {action} {example}`.")
        if (action == "set") != bool(mode or description):
            raise CommandError("`set` goes with a pattern or a mode: `toldonce guards set m12 --mode block`.")
        if subject and action != "try":
            memory = self.memory(subject)
            with self.changing([memory], options["seen"]):
                if action == "remove" or mode == Guard.Mode.OFF:
                    self.check_accepted([describe_loss(memory, "unguard")], options["yes"])
                if action == "set":
                    self._set(memory, description, mode)
                else:
                    self._remove(memory)
            return
        project = self.scope(options["project"], options["all_projects"])
        guards = self._guards(project, only_here=bool(subject) and not options["all_projects"])
        if subject:
            self._try(guards, subject, options["json"])
        elif options["json"]:
            self.print_json([_as_json(guard) for guard in guards])
        elif guards:
            for guard in guards:
                self._print(guard, sentence_of(guard))
        else:
            self.stdout.write("No rule here has a guard. `toldonce guards set ID --command PATTERN` gives one.")

    def _guards(self, project: Project | None, only_here: bool) -> list[Guard]:
        """Return the guards of the active memories in `project`.

        With no project, that is every project's guards, or with `only_here` just the guards for everywhere.
        """
        rules = Memory.objects.active_for(self.user, project) if only_here else for_review(self.user, project, "active")
        return list(Guard.objects.filter(memory__in=rules).select_related("memory__project").order_by("memory"))

    def _try(self, guards: list[Guard], line: str, as_json: bool) -> None:
        """Print the guards that a shell line would trip."""
        root = self.place.root
        around = Surroundings(self.place.cwd, root, self.terminal.branch, wrappers=settings.GUARD_WRAPPERS)
        call = judge.ParsedCall(tools.SHELL, {"command": line}, around)
        tripped = []
        for guard in guards:
            record = record_of(guard)
            match = judge.command_match(record, call, root, judge.Progress()) or judge.file_match(record, call, root)
            if match:
                tripped.append((guard, match))
        if as_json:
            self.print_json([_as_json(guard) | {"matched": match.subject} for guard, match in tripped])
            return
        for guard, match in tripped:
            unless = f", if {quoted(match.missing, 'or')} is still due" if match.missing else ""
            self._print(guard, f"{EFFECTS[guard.mode]}{unless}: `{match.subject}` fits `{match.pattern}`")
        if not tripped:
            self.stdout.write(f"It would run. Tried on {counted(len(guards), 'guard')}, and none matches.")
        elif self.terminal.paused:
            self.note("Toldonce is paused, so no guard acts until `toldonce pause --off`.")

    def _print(self, guard: Guard, line: str) -> None:
        memory = guard.memory
        hanging(self.console, label_of(memory), Text.assemble(memory.text, (f" ({where(memory.project)})", "dim")))
        hanging(self.console, INDENT, line, {"block": "red", "off": "dim"}.get(guard.mode, "yellow"))

    def _set(self, memory: Memory, description: Description, mode: str | None) -> None:
        old = Guard.objects.filter(memory=memory).first()
        if not description:
            if not old:
                raise CommandError(f"{memory.label} has no guard. Give --command, --path, --content or --require too.")
            description = Description.of(old)
        if not mode:
            mode = old.mode if old and not old.proposed else default_mode(description)
        guard = set_guard(memory, description, mode)
        print_backtest(self.console, guard)
        if memory.status != Memory.Status.ACTIVE:
            self.stdout.write(f"{memory.label} is {memory.status}, so its guard acts only once it is approved.")

    def _remove(self, memory: Memory) -> None:
        if not (guard := Guard.objects.filter(memory=memory).first()):
            raise CommandError(f"{memory.label} has no guard.")
        remove_guard(memory)
        self.stdout.write(f"Removed {memory.label}'s guard. It read: {sentence_of(guard)}")


def _as_json(guard: Guard) -> dict[str, Any]:
    memory = guard.memory
    about = {"memory": memory.pk, "text": memory.text, "project": memory.project.slug if memory.project else None}
    return about | guard_as_json(guard)
