from typing import Any

from django.core.management import CommandError, CommandParser
from rich.text import Text

from learning.guards.backtest import summary
from learning.guards.reads import describe
from learning.management import everyday
from learning.memories import curation, effectiveness, reads
from learning.models.memories import Memory
from learning.text.formatting import counted, day, one_line
from sessions_app.models import Project

DONE = {
    "approve": "Approved",
    "replace": "Approved",
    "dismiss": "Dismissed",
    "retire": "Retired",
    "restore": "Restored to the suggestions",
}
SHOWN = 15
REPLACE = "replace approves a suggestion and retires the rule shown beside it"


class Command(everyday.Command):
    help = "List this project's memories, show their evidence, or approve, dismiss, retire or restore them."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("action", nargs="?", choices=["show", *curation.ACTIONS], help=REPLACE)
        parser.add_argument("ids", nargs="*", metavar="ID", help="such as m12 or 12")
        parser.add_argument("--project", metavar="SLUG", help="instead of the current folder's")
        parser.add_argument("--all", action="store_true", help="every suggestion, and the dismissed and retired too")
        parser.add_argument("--markdown", action="store_true", help="the active ones, as a list for CLAUDE.md")

    def handle(self, action: str | None, ids: list[str], project: str | None, **options: Any) -> None:
        if action and not ids:
            raise CommandError(f"Name the memories to {action}, as in `toldonce memories {action} m12`.")
        memories = [self._find(id, own=action != "show") for id in ids]
        if action in curation.ACTIONS:
            self.check_reach(*(one.project for memory in memories for one in (memory, memory.replaces) if one))
        for memory in memories:
            if action in curation.ACTIONS:
                curation.ACTIONS[action](memory)
                self.stdout.write(f"{DONE[action]} {memory.label}: {memory.text}")
            else:
                self._show(memory)
        if action:
            return
        scope = self.project(project) if project else self.project_here()
        if options["markdown"]:
            self.stdout.write(reads.as_markdown(Memory.objects.active_for(self.user, scope)), ending="")
        else:
            self._list(scope, options["all"])

    def _find(self, id: str, own: bool) -> Memory:
        number = id.removeprefix("m")
        memories = Memory.objects.filter(owner=self.user) if own else Memory.objects.visible_to(self.user)
        if not (number.isdecimal() and len(number) < 18 and (memory := memories.filter(id=int(number)).first())):
            raise CommandError(f"You have no memory {id}. `toldonce memories` lists them.")
        return memory

    def _list(self, project: Project | None, everything: bool) -> None:
        memories = list(reads.for_review(self.user, project))
        statuses = ["active", "suggested", *(["dismissed", "retired"] if everything else [])]
        if not any(memory.status in statuses for memory in memories):
            self.stdout.write('No memories yet. They come from what recurs, or from `toldonce remember "TEXT"`.')
        for status in statuses:
            if not (group := [memory for memory in memories if memory.status == status]):
                continue
            shown = group if everything or status == "active" else group[:SHOWN]
            self.console.print(f"{status.capitalize()} in {project or 'all projects'}", style="bold")
            records = effectiveness.records(shown)
            for memory in shown:
                self._print(memory, project, records[memory.pk])
            if more := len(group) - len(shown):
                self.console.print(f"  and {counted(more, 'weaker one')}: `toldonce memories --all`", style="dim")
            self.console.print()
        if waiting := next((memory for memory in memories if memory.status == "suggested"), None):
            self.stdout.write(f"Next: `toldonce memories show|approve|dismiss {waiting.label}`")

    def _print(self, memory: Memory, project: Project | None, record: effectiveness.Record) -> None:
        notes = [memory.kind, memory.tier, memory.support]
        if memory.last_seen_at:
            notes.append(f"last {day(memory.last_seen_at)}")
        if memory.project is None or memory.project != project:
            notes.append(str(memory.project or "everywhere"))
        if guard := getattr(memory, "guard", None):
            notes.append(f"guard ({guard.mode}): {describe(guard)}")
        if memory.written_in:
            notes.append(f"already in {memory.written_in}")
        lines = [Text(one_line(", ".join(notes), 400), "dim")]
        if record.since:
            repeats = f"came up in {record.before} before it was active, {record.since} since"
            lines.append(Text(f"{repeats}; served {counted(record.servings, 'time')}", "dim"))
        if record.flags:
            lines.append(Text(", ".join(record.flags), "yellow"))
        if memory.is_taken_back:
            lines.append(Text("You asked to forget it: `retire` it, or `approve` it again to keep it.", "yellow"))
        if old := memory.replaces:
            lines.append(Text(f"`toldonce memories replace {memory.label}` retires {old.label}: {old.text}", "yellow"))
        self.console.print(Text.assemble((f"{memory.label:>6}  ", "cyan"), memory.text))
        for line in lines:
            self.console.print(" " * 8, line, sep="")

    def _show(self, memory: Memory) -> None:
        self._print(memory, None, effectiveness.records([memory])[memory.pk])
        self.console.print(f"        It is {memory.status}.")
        for one in reads.evidence_for(self.user, memory):
            self.console.print(f"        {day(one.timestamp)}, session {one.session.sid[:8]}: {one.quote}")
        if memory.owner_id == self.user.pk and (guard := getattr(memory, "guard", None)):
            self.console.print(f"        {summary(guard)}")
        hits = memory.hits.filter(user=self.user).order_by("-at")
        if count := hits.count():
            self.console.print(f"        {counted(count, 'guard hit')}, the latest first:")
        for hit in hits[:SHOWN]:
            self.console.print(f"        {day(hit.at)}, session {hit.sid[:8]}, {hit.mode}: {hit.subject}")
