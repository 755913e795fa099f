import json
import sys
from typing import Any

from django.core.management import CommandError, CommandParser

from learning.management import everyday, keys
from learning.management.arguments import add_scope
from learning.models.memories import Memory
from learning.text.formatting import counted
from sessions_app.management import base

Row = dict[str, Any]  # as `memories --json` prints it
DECISIONS = {"a": "approve", "r": "replace", "d": "dismiss"}
EDITS = {"e": "edit", "t": "tier", "w": "where", "g": "guard"}
MODES = {"w": "warn", "a": "ask", "b": "block", "o": "off"}


class Command(base.PlainCommand):
    """Only reads keys. Each key runs an everyday command, so reviewing works on a connected laptop too."""

    help = "Go through this project's suggestions, best first, and decide on each with one key."
    examples = ("review", "review --all-projects")

    def add_arguments(self, parser: CommandParser) -> None:
        add_scope(parser)
        base.add_database_flags(parser)

    def handle(self, project: str | None, all_projects: bool, user: str | None, local: bool, **options: Any) -> None:
        if not sys.stdin.isatty():
            raise CommandError("`review` reads keys from a terminal. In a script, use `toldonce memories approve ID`.")
        self.database_flags = [f"--user={user}"] if user else []
        if local:
            self.database_flags.append("--local")
        scope_flags = [f"--project={project}"] if project else []
        if all_projects:
            scope_flags.append("--all-projects")
        self.queue = self._waiting(scope_flags)
        self.changed_positions: list[int] = []  # where in the queue each change was made, for undo
        self.first_project: dict[int, str | None] = {}  # by memory id, so that `w` can move it back
        position: int | None = 0
        while position is not None:
            position = self._review(position)
        self.stdout.write(self._what_is_left(scope_flags))

    def _waiting(self, scope_flags: list[str]) -> list[str]:
        """Returns the labels of the suggestions, best first."""
        return [f"m{row['id']}" for row in self._memories(*scope_flags) if row["status"] == Memory.Status.SUGGESTED]

    def _what_is_left(self, scope_flags: list[str]) -> str:
        if left := self._waiting(scope_flags):
            return f"{counted(len(left), 'suggestion')} left."
        if elsewhere := self._waiting(["--all-projects"]):
            return f"No suggestion waits here. Other projects have {len(elsewhere)}: `toldonce review --all-projects`."
        return "No suggestion waits here."

    def _review(self, position: int) -> int | None:
        """Shows the suggestion at `position` and acts on one key. Returns the next position, or None to end."""
        undo_choice = {"u": "undo"} if self.changed_positions else {}
        if position == len(self.queue):  # the last decision can be undone too
            wants_undo = undo_choice and keys.choose(undo_choice | {"q": "quit"}, "q") == "u"
            return self._undo(position) if wants_undo else None
        label = self.queue[position]
        try:
            (row,) = self._memories("show", label)
        except CommandError:  # learning took it back meanwhile
            return position + 1
        if row["status"] != Memory.Status.SUGGESTED:
            return position + 1
        self.console.print(f"\n{position + 1} of {len(self.queue)}", style="bold")
        self._run_and_print("memories", "show", label)
        decisions = {key: action for key, action in DECISIONS.items() if action != "replace" or row["replaces"]}
        key = keys.choose(decisions | {"s": "skip"} | EDITS | undo_choice | {"q": "quit"}, "q")
        if key == "q":
            return None
        if key == "s":
            return position + 1
        if key == "u":
            return self._undo(position)
        command = self._command_for(key, label, row)
        if not command or not self._run_and_print(*command, f"--seen={row['stamp']}"):
            return position
        self.changed_positions.append(position)
        return position + 1 if key in DECISIONS else position

    def _command_for(self, key: str, label: str, row: Row) -> list[str]:
        """Returns the command that a key stands for, after asking for its details. Empty if the person cancels."""
        edit = ["memories", "edit", label]
        if key in DECISIONS:
            return ["memories", DECISIONS[key], label, "--yes"]  # `memories show` has said what Replace takes away
        if key == "e":
            text = keys.edit_line("Rule", row["text"])
            return [*edit, f"--text={text}"] if text not in ("", row["text"]) else []
        if key == "t":
            other_tier = next(tier for tier in Memory.Tier.values if tier != row["tier"])
            return [*edit, f"--tier={other_tier}"]
        if key == "w":
            project = self.first_project.setdefault(row["id"], row["project"]) or "."
            return [*edit, f"--scope={'everywhere' if row['project'] else project}"]
        return self._guard_command(label, row["guard"])

    def _guard_command(self, label: str, guard: Row | None) -> list[str]:
        key = keys.choose(MODES | {"c": "another command", "x": "remove", "q": "back"}, "q") if guard else "c"
        if key == "x":
            return ["guards", "remove", label]
        command = ["guards", "set", label]
        if key == "c":
            pattern = keys.edit_line("The command to guard against, such as `pip install`")
            if not pattern:
                return []
            command.append(f"--command={pattern}")
            key = keys.choose(MODES | {"q": "back"}, "q")
        return [*command, f"--mode={MODES[key]}"] if key in MODES else []

    def _undo(self, position: int) -> int:
        """Takes back the last change, and returns its position. If that fails, returns `position`."""
        changed = self.changed_positions.pop()
        return changed if self._run_and_print("memories", "undo", self.queue[changed]) else position

    def _memories(self, *arguments: str) -> list[Row]:
        """Returns the rows that `memories --json` prints with these arguments."""
        result = everyday.run(["memories", *arguments, "--json", *self.database_flags])
        if result.status:
            raise CommandError(result.stderr.removeprefix("toldonce: "), returncode=result.status)
        return list(json.loads(result.stdout))

    def _run_and_print(self, *arguments: str) -> bool:
        """Runs an everyday command and prints its output. Returns whether it succeeded."""
        result = everyday.run([*arguments, *self.database_flags])
        is_edit = arguments[1] == "edit"  # its output is left out, since the suggestion is shown again
        self.stdout.write(("" if is_edit else result.stdout) + result.stderr, ending="")
        return not result.status
