from typing import Any

from django.core.management import CommandError, CommandParser
from django.db import transaction

from learning.management import arguments, curating
from learning.management.layout import hanging
from learning.management.memory_lines import print_change, print_in_full, print_memories, where
from learning.memories import curation, memory_lists, undo
from learning.memories.losses import describe_loss, loss_by_action
from learning.memories.rules_files import offers
from learning.memories.tidying import reasons_to_tidy
from learning.models.memories import Memory, MemoryQuerySet
from learning.serializers import MemoryRow
from learning.serving.rules import describe_left_out, rules_left_out
from learning.text.formatting import counted
from sessions_app.client import rules_file
from sessions_app.models import Project

PAST_TENSE = {
    "approve": "Approved",
    "replace": "Approved",
    "dismiss": "Dismissed",
    "retire": "Retired",
    "restore": "Restored to the suggestions",
}
MAX_LISTED = 15
EDIT_OPTIONS = ("text", "tier", "scope")


class Command(curating.Command):
    help = "List this project's memories, show their evidence, or change them. For suggestions, try `toldonce review`."
    examples = (
        "memories",
        "memories --tidy",
        "memories approve m12 m15",
        'memories edit m12 --text "Use uv, not pip." --tier anchors --scope everywhere',
        "memories undo m12",
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "action",
            nargs="?",
            choices=["show", *curation.ACTIONS, "edit", "undo", "accept"],
            help="accept takes all that .toldonce/rules.toml offers; "
            "replace approves a suggestion and retires the rule shown beside it; undo takes the last change back",
        )
        parser.add_argument("ids", nargs="*", metavar="ID", help="such as m12 or 12")
        super().add_arguments(parser)
        parser.add_argument(
            "--all", action="store_true", help="list every suggestion, and the dismissed and retired memories too"
        )
        parser.add_argument(
            "--tidy", action="store_true", help="list the rules never served, always overridden, or about what is gone"
        )
        parser.add_argument("--markdown", action="store_true", help="print the rules as a list for CLAUDE.md")
        arguments.add_json(parser)
        edit = parser.add_argument_group("edit")
        edit.add_argument("--text", help="the memory's new text")
        edit.add_argument("--tier", choices=Memory.Tier.values, help=" or ".join(Memory.Tier.labels))
        edit.add_argument(
            "--scope", metavar="SLUG", help="where it holds: a project, . for this folder's, or everywhere"
        )

    def handle(self, action: str | None, ids: list[str], **options: Any) -> None:
        if action == "accept":
            self._accept_offers(ids, options)
            return
        if action and not ids:
            raise CommandError(f"Name the memories to {action}, as in `toldonce memories {action} m12`.")
        if (action == "edit") != any(options[name] is not None for name in EDIT_OPTIONS):
            raise CommandError("`edit` goes with --text, --tier or --scope: `toldonce memories edit m12 --text WORDS`.")
        memories = list(dict.fromkeys(self.memory(id, own=action != "show") for id in ids))
        if not action:
            self._list(self.scope(options["project"], options["all_projects"]), options)
            return
        if action == "show":
            lines = []
        elif action == "undo":
            lines = [line for memory in memories for line in self._undo(memory)]
        else:
            lines = self._change_all(memories, action, options)
        if options["json"]:
            self._print_as_json(memory_lists.for_review(self.user).filter(id__in=[memory.pk for memory in memories]))
        elif action == "show":
            for memory in memories:
                print_in_full(self.console, self.user, memory, options["all"])
        else:
            for line in lines:
                hanging(self.console, "", line)

    def _accept_offers(self, ids: list[str], options: dict[str, Any]) -> None:
        if ids:
            raise CommandError(
                "`accept` takes all that the rules file offers. For some of it, use `approve` or `retire`."
            )
        project = None if options["all_projects"] else self.project(options["project"])
        waiting = list(offers.waiting_offers(self.user, project))
        if not waiting:
            self.stdout.write(f"Nothing of {rules_file.NAME} waits. It is read when a session starts.")
            return
        accepted = offers.describe_offers(waiting)
        with self.changing(waiting, options["seen"]), transaction.atomic():
            for memory in waiting:
                offers.accept(memory)
        for memory in waiting:
            verb = "Approved" if memory.status == Memory.Status.ACTIVE else "Retired"
            print_change(self.console, f"{verb} {memory.label}", memory)
        self.stdout.write(f"Accepted {accepted}. `toldonce memories undo {waiting[0].label}` takes that back.")
        if warning := describe_left_out(rules_left_out(self.user, project)):
            self.stdout.write(warning)

    def _change_all(self, memories: list[Memory], action: str, options: dict[str, Any]) -> list[str]:
        """Changes all the memories or none. Returns what was done, and which rules do not fit the briefing."""
        replaced = [memory.replaces for memory in memories if memory.replaces and action == "replace"]
        with self.changing(memories, options["seen"], replaced), transaction.atomic():
            self.check_accepted([loss_by_action(memory, action) for memory in memories], options["yes"])
            lines = [line for memory in memories for line in self._change(memory, action, options)]
        if action in ("approve", "replace") or options["tier"]:
            for project in dict.fromkeys(memory.project for memory in memories):
                if warning := describe_left_out(rules_left_out(self.user, project)):
                    lines.append(warning)
        return lines

    def _change(self, memory: Memory, action: str, options: dict[str, Any]) -> list[str]:
        """Carries out one action on a memory, and returns lines that say what was done."""
        if action == "edit":
            self._edit(memory, options["text"], options["tier"], options["scope"], options["yes"])
            state = f"{memory.status}, {where(memory.project)}, {memory.get_tier_display()}"
            return [f"{memory.label} is {state}: {memory.text}"]
        old = memory.replaces if action == "replace" else None
        curation.ACTIONS[action](memory)
        lines = [f"{PAST_TENSE[action]} {memory.label}: {memory.text}"]
        if old:
            lines.append(f"{old.status.capitalize()} {old.label}: {old.text}")
        elif action == "replace":
            lines.append("No rule was shown beside it, so none was retired.")
        return lines

    def _edit(self, memory: Memory, text: str | None, tier: str | None, scope: str | None, yes: bool) -> None:
        if scope is not None:
            project = None if scope == "everywhere" else self.project(scope, create=True)
            self.check_reach(project)
            self.check_accepted([describe_loss(memory, "move", project)], yes)
            if project != memory.project:
                curation.set_scope(memory, project)
        curation.edit(memory, text, tier)

    def _undo(self, memory: Memory) -> list[str]:
        """Takes back the last change to `memory` and to those changed with it. Returns a line for each memory."""
        record = undo.last_change(self.user, memory.pk)
        if not record:
            raise CommandError(f"There is no change to {memory.label} that can be undone.")
        with transaction.atomic():
            restored = list(Memory.objects.filter(id__in=undo.undo(self.user, record.pk)))
            self.check_reach(memory.project, *(one.project for one in restored))
        return [f"Undone. {one.label} is {one.status}: {one.text}" for one in restored]

    def _list(self, project: Project | None, options: dict[str, Any]) -> None:
        statuses = ["active", "suggested", *(["dismissed", "retired"] if options["all"] else [])]
        memories = memory_lists.for_review(self.user, project).filter(status__in=statuses)
        if options["tidy"]:
            self._list_to_tidy(memories.filter(owner=self.user, status="active"), project, options["json"])
        elif options["markdown"]:
            if options["all_projects"]:
                rules = memories.filter(status="active")
            else:
                rules = Memory.objects.active_for(self.user, project)
            self.stdout.write(memory_lists.as_markdown(rules), ending="")
        elif options["json"]:
            self._print_as_json(memories)
        elif not memories:
            self.stdout.write('No memories yet. They come from what recurs, or from `toldonce remember "TEXT"`.')
        else:
            for status in statuses:
                self._print_group([one for one in memories if one.status == status], project, options["all"])
            if waiting := next((memory for memory in memories if memory.status == "suggested"), None):
                self.note(f"Next: `toldonce review`, or `toldonce memories show|approve|dismiss {waiting.label}`")

    def _list_to_tidy(self, rules: MemoryQuerySet, project: Project | None, as_json: bool) -> None:
        reasons = reasons_to_tidy(list(rules))
        if as_json:
            self._print_as_json(rules.filter(id__in=reasons))
        elif reasons:
            print_memories(self.console, [rule for rule in rules if rule.pk in reasons], project, reasons)
            self.note(f"Next: `toldonce memories retire|edit m{next(iter(reasons))}`")
        else:
            self.stdout.write("No rule needs tidying.")

    def _print_group(self, group: list[Memory], project: Project | None, everything: bool) -> None:
        """Prints memories of one status, under a heading."""
        if not group:
            return
        shown = group if everything or group[0].status == "active" else group[:MAX_LISTED]
        self.console.print(f"{group[0].status.capitalize()} in {project or 'all projects'}", style="bold")
        print_memories(self.console, memory_lists.as_seen_by(self.user, shown), project)
        if more := len(group) - len(shown):
            self.console.print(f"  and {counted(more, 'weaker one')}: add --all", style="dim")
        self.console.print()

    def _print_as_json(self, memories: MemoryQuerySet) -> None:
        serialize = MemoryRow().to_representation
        found = memory_lists.with_evidence(self.user, memories)
        self.print_json([serialize(memory) | {"stamp": memory.stamp} for memory in found])
