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
MODES = {"w": "warn", "a": "ask", "b": "block", "o": "off"}


class Command(base.PlainCommand):
    """It only reads keys. Each one runs an everyday command, so it works on a connected laptop too."""

    help = "Go through this project's suggestions, best first, and decide on each with one key."
    examples = ("review", "review --all-projects")

    def add_arguments(self, parser: CommandParser) -> None:
        add_scope(parser)
        base.add_database_flags(parser)

    def handle(self, project: str | None, all_projects: bool, user: str | None, local: bool, **options: Any) -> None:
        if not sys.stdin.isatty():
            raise CommandError("`review` reads keys from a terminal. In a script, use `toldonce memories approve ID`.")
        self.flags = ([f"--user={user}"] if user else []) + (["--local"] if local else [])
        self.changed: list[int] = []  # for undo: the place in the queue of each change
        self.first_scope: dict[int, str | None] = {}
        scope = ["--all-projects"] if all_projects else [f"--project={project}"] if project else []
        queue, at = self._waiting(scope), 0
        while queue and (at := self._step(queue, at)) >= 0:
            pass
        left = len(self._waiting(scope))
        elsewhere = 0 if left else len(self._waiting(["--all-projects"]))
        said = f"{counted(left, 'suggestion')} left." if left else "No suggestion waits here."
        others = f" Other projects have {elsewhere}: `toldonce review --all-projects`." if elsewhere else ""
        self.stdout.write(said + others)

    def _waiting(self, scope: list[str]) -> list[str]:
        return [f"m{row['id']}" for row in self._rows(*scope) if row["status"] == Memory.Status.SUGGESTED]

    def _step(self, queue: list[str], at: int) -> int:
        """Show the suggestion at that place in the queue and act on one key. Returns the next place, or -1 to end."""
        undo = {"u": "undo"} if self.changed else {}
        if at == len(queue):  # the last decision can be undone too
            return self._undo(queue, at) if undo and keys.choose(undo | {"q": "quit"}, "q") == "u" else -1
        try:
            (row,) = self._rows("show", queue[at])
        except CommandError:  # learning took it back meanwhile
            return at + 1
        if row["status"] != Memory.Status.SUGGESTED:
            return at + 1
        self.console.print(f"\n{at + 1} of {len(queue)}", style="bold")
        self._say("memories", "show", queue[at])
        choices = {"a": "approve", **({"r": "replace"} if row["replaces"] else {}), "d": "dismiss", "s": "skip"}
        key = keys.choose(choices | {"e": "edit", "t": "tier", "w": "where", "g": "guard", **undo, "q": "quit"}, "q")
        if key in "qsu":
            return -1 if key == "q" else at + 1 if key == "s" else self._undo(queue, at)
        done = (change := self._change(key, queue[at], row)) and self._say(*change, f"--seen={row['stamp']}")
        if done:
            self.changed.append(at)
        return at + 1 if done and key in DECISIONS else at

    def _change(self, key: str, label: str, row: Row) -> list[str]:
        """The command that a key stands for, asking for the rest of it. Nothing if the person thinks better of it."""
        edit = ["memories", "edit", label]
        if key in DECISIONS:
            return ["memories", DECISIONS[key], label]
        if key == "e":
            text = keys.edit_line("Rule", row["text"])
            return [*edit, f"--text={text}"] if text not in ("", row["text"]) else []
        if key == "t":
            return [*edit, f"--tier={next(tier for tier in Memory.Tier.values if tier != row['tier'])}"]
        if key == "w":
            project = self.first_scope.setdefault(row["id"], row["project"]) or "."
            return [*edit, f"--scope={'everywhere' if row['project'] else project}"]
        return self._guard(label, row["guard"])

    def _guard(self, label: str, guard: Row | None) -> list[str]:
        key = keys.choose(MODES | {"c": "another command", "x": "remove", "q": "back"}, "q") if guard else "c"
        if key == "c":
            if not (command := keys.edit_line("The command to guard against, such as `pip install`")):
                return []
            key = keys.choose(MODES | {"q": "back"}, "q")
            return ["guards", "set", label, f"--command={command}", f"--mode={MODES[key]}"] if key in MODES else []
        if key == "x":
            return ["guards", "remove", label]
        return ["guards", "set", label, f"--mode={MODES[key]}"] if key in MODES else []

    def _undo(self, queue: list[str], at: int) -> int:
        last = self.changed.pop()
        return last if self._say("memories", "undo", queue[last]) else at

    def _rows(self, *arguments: str) -> list[Row]:
        outcome = everyday.run(["memories", *arguments, "--json", *self.flags])
        if outcome.status:
            raise CommandError(outcome.stderr.removeprefix("toldonce: "), returncode=outcome.status)
        return list(json.loads(outcome.stdout))

    def _say(self, *arguments: str) -> bool:
        """Run an everyday command and print what it says. Returns whether it succeeded."""
        outcome = everyday.run([*arguments, *self.flags])
        is_edit = arguments[1] == "edit"  # the suggestion is shown again, and that says it all
        self.stdout.write(("" if is_edit else outcome.stdout) + outcome.stderr, ending="")
        return not outcome.status
