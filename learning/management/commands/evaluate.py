from typing import Any

from django.core.management import CommandParser
from rich.table import Table

from learning.management.arguments import add_json
from learning.memories import observations
from learning.memories.repeat_replay import PastRepeat, replay_repeats
from learning.models.memories import StoredObservation
from learning.prediction.accuracy import Accuracy, accuracy
from learning.text.formatting import counted
from sessions_app.management import base
from sessions_app.models import Project


class Command(base.Command):
    help = (
        "Replay your history in time order. Report the repeats that memories cover, and how well files are predicted."
    )
    examples = ("evaluate --project . --list",)

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--project", metavar="SLUG", help="only this project")
        parser.add_argument("--list", action="store_true", help="print every repeat, and what covered it")
        add_json(parser)

    def handle(self, project: str | None, **options: Any) -> None:
        projects = [self.project(project)] if project else list(Project.objects.filter(owner=self.user))
        instructions: list[PastRepeat] = []
        failures: list[PastRepeat] = []
        sessions = 0
        for one in projects:
            found = observations.load(StoredObservation.objects.filter(session__project=one))
            spans = {pk: (start, end) for pk, start, end in one.sessions.values_list("id", "started_at", "ended_at")}
            result = replay_repeats(found, spans)
            instructions += result.instructions
            failures += result.failures
            sessions += len(spans)
        if options["json"]:
            self.print_json({"sessions": sessions, "instructions": _rows(instructions), "failures": _rows(failures)})
            return
        self.stdout.write(
            f"Replayed {counted(sessions, 'session')} of {counted(len(projects), 'project')} in time order, "
            "as if every suggestion had been approved at once.\n"
        )
        self._print_repeats("Repeated instructions", instructions, options["list"])
        self._print_repeats("Repeated failures", failures, options["list"])
        self.stdout.write(
            "\nThese are Toldonce's own counts, made without an LLM. A repeat is anything that it finds alike, even an "
            "order that nobody would keep as a memory, and a repeat in quite other words is missed. Covered means that "
            "a suggestion said so beforehand, not that it was right or that the agent would have obeyed."
        )
        if files := accuracy(projects):
            self._print_file_accuracy(files)

    def _print_repeats(self, title: str, repeats: list[PastRepeat], list_each: bool) -> None:
        self.console.print(f"\n{title}: {_coverage(repeats)}", style="bold")
        if repeats:
            self.console.print(f"  the second time: {_coverage([one for one in repeats if one.earlier_sessions == 1])}")
            self.console.print(f"  after that: {_coverage([one for one in repeats if one.earlier_sessions > 1])}")
        if not list_each:
            return
        for one in repeats:
            self.console.print(f"  - {one.observation.text}\n      {one.covered_by or '(not covered)'}")

    def _print_file_accuracy(self, files: Accuracy) -> None:
        table = Table("", "Hit@1", "Hit@3", "Hit@5", "Precision@5", "Recall@5", box=None)
        methods = {"Toldonce": files.ranker, "Most recent files": files.recent, "Transitions": files.transitions}
        for name, rates in methods.items():
            table.add_row(name, *(f"{rate:.2f}" for rate in vars(rates).values()))
        self.console.print(f"\nNext file, over {counted(files.steps, 'step')}", style="bold")
        self.console.print(table)


def _rows(repeats: list[PastRepeat]) -> list[dict[str, Any]]:
    return [
        {"text": one.observation.text, "earlier_sessions": one.earlier_sessions, "covered_by": one.covered_by or None}
        for one in repeats
    ]


def _coverage(repeats: list[PastRepeat]) -> str:
    covered = sum(bool(one.covered_by) for one in repeats)
    return f"{covered} of {len(repeats)} already covered ({covered / len(repeats):.0%})" if repeats else "none"
