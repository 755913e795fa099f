import sys
from datetime import date, datetime, time
from typing import Any

from django.core.management import CommandError, CommandParser
from django.utils import timezone
from rich.console import Console

from learning.guards.records import sentence_of
from learning.jobs.queue import RetryAt
from learning.llm.asking import llm_for
from learning.llm.backfill import NO_LLM
from learning.llm.questions import LlmUnavailable
from learning.llm.spend import USELESS_REMEDY
from learning.management import arguments, keys
from learning.management.audit_lines import print_calls, print_rules
from learning.management.layout import hanging
from learning.management.memory_lines import INDENT, guard_as_json
from learning.management.progress import progress_bar
from learning.memories import undo
from learning.memories.audit.breaks import AuditedRule, audit, enforce, remarks
from learning.memories.audit.on_disk import store_files_in, transcripts_of
from learning.memories.audit.reading import read_files, unread_files
from learning.models.audit import InstructionFile
from learning.models.guards import Guard
from learning.text.formatting import counted, listed, moment
from learning.upkeep.merging import tidy_projects
from sessions_app.client import ignoring
from sessions_app.client.workplaces import workplace
from sessions_app.client_state import local_state
from sessions_app.ingest.scanner import scan
from sessions_app.management import base
from sessions_app.models import Project, User

MODE_BY_KEY = {"e": Guard.Mode.BLOCK, "a": Guard.Mode.ASK}


class Command(base.Command):
    help = "Show how often each rule was broken here, those in CLAUDE.md, AGENTS.md and GEMINI.md included."
    examples = ("audit", "audit --llm", "audit --since 2w --json")

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--llm", action="store_true", help="have the LLM read the files first, for more guards")
        arguments.add_since(parser)
        arguments.add_json(parser)

    def find_user(self, name: str | None, local: bool) -> User:
        if not local and (url := base.team_server()):
            raise CommandError(
                f"This machine's sessions and rules are kept at {url}. Type /audit in your agent, or open the "
                "project there and choose Audit. `toldonce audit --local` counts here, but can enforce nothing."
            )
        return super().find_user(name, local)

    def handle(self, llm: bool, since: date | None, **options: Any) -> None:
        project = self._import_project()
        store_files_in(project, self.place.root)
        if llm:
            self._read_with_llm(project)
        start = timezone.make_aware(datetime.combine(since, time.min), self.user.zone) if since else None
        rules = audit(self.user, project, start)
        if options["json"]:
            self.print_json([_as_json(rule) for rule in rules])
            return
        self._print(project, rules)
        to_decide = [rule for rule in rules if rule.guard and rule.memory.owner_id == self.user.pk]
        if not to_decide or base.team_server():
            return
        if sys.stdin.isatty() and self.output.isatty():
            self._walk_through(to_decide)
        elif waiting := next((rule.memory.label for rule in to_decide if not rule.is_enforced), None):
            enforcing = f"toldonce memories approve {waiting} && toldonce guards set {waiting} --mode block"
            self.stdout.write(f"To enforce one, run this in a terminal, or: {enforcing}")

    def _import_project(self) -> Project:
        """Returns this folder's project, having imported what is new in its transcripts."""
        place = self.place
        if ignoring.is_ignored(local_state(), place.cwd, workplace(local_state(), place.cwd)):
            raise CommandError(f"{place.root} is ignored, so nothing in it is read. See `toldonce ignore --help`.")
        project = self.project(create=True)
        with progress_bar("Reading this repository's sessions") as show:
            show(0, 1)
            report = scan(self.user, transcripts_of(project, place), lambda so: show(so.done, so.total - so.done))
        for problem in report.problems + report.unreadable:
            self.stderr.write(f"Skipped {problem}")
        if report.sessions:
            tidy_projects(self.user)
        return self.project()

    def _read_with_llm(self, project: Project) -> None:
        if not (llm := llm_for(self.user.pk)):
            raise CommandError(NO_LLM)
        try:
            with Console(stderr=True).status("The LLM is reading the instruction files"):
                failed = read_files(llm, project, retry=True)
        except RetryAt as wait:
            raise CommandError(f"The daily cap, or the LLM's own limit, holds until {moment(wait.when)}.") from None
        except LlmUnavailable as error:
            raise CommandError(f"The LLM did not read the files. {error}") from None
        if failed:
            raise CommandError(f"The LLM's answer on {listed(failed, 3)} could not be used. {USELESS_REMEDY}")

    def _print(self, project: Project, rules: list[AuditedRule]) -> None:
        names = list(InstructionFile.objects.filter(project=project).exclude(text="").values_list("name", flat=True))
        sessions = counted(project.sessions.with_content().count(), "session")
        files = listed(names, 4) or "no CLAUDE.md, AGENTS.md or GEMINI.md"
        self.console.print(f"{project.name}: {sessions}, {files}\n", style="bold")
        checked = [rule for rule in rules if rule.guard]
        print_rules(self.console, checked)
        if unchecked := len(rules) - len(checked):
            count = counted(unchecked, "more rule" if checked else "rule")
            self.stdout.write(
                f"{count} {'needs judgement, and is' if unchecked == 1 else 'need judgement, and are'} not checked."
            )
        elif not rules:
            self.stdout.write("There is no rule to check. `toldonce remember` adds one.")
        for remark in remarks(project):
            self.stdout.write(remark)
        if unread_files(project):
            first = "" if llm_for(self.user.pk) else "`toldonce reader on`, then "
            self.stdout.write("A model can check many more of them.")
            self.stdout.write(f"Run {first}`toldonce audit --llm`, or type /audit in a connected agent.")

    def _walk_through(self, rules: list[AuditedRule]) -> None:
        """Shows each rule with its guard, and acts on one key."""
        if keys.choose({"g": "go through them, to see the calls and enforce", "q": "quit"}, "q") == "q":
            return
        for rule in rules:
            self.console.print()
            print_rules(self.console, [rule])
            hanging(self.console, INDENT, sentence_of(rule.memory.guard), "yellow")
            choices = {} if rule.is_enforced else {"e": "enforce", "a": "ask me each time"}
            choices |= {"n": "next", "q": "quit"}
            key = keys.choose(({"c": "calls"} if rule.breaks else {}) | choices, "q")
            if key == "c":
                print_calls(self.console, rule)
                key = keys.choose(choices, "q")
            if key == "q":
                return
            if key in MODE_BY_KEY:
                self._enforce(rule, MODE_BY_KEY[key])

    def _enforce(self, rule: AuditedRule, mode: str) -> None:
        with undo.recorded(self.user, [rule.memory]):
            guard = enforce(rule.memory, mode)
        self.console.print(f"        {sentence_of(guard)}", style="green")
        if not local_state().connection():
            self.console.print("        It acts once your agent is connected: run `toldonce setup`.")


def _as_json(rule: AuditedRule) -> dict[str, Any]:
    memory = rule.memory
    return {
        "id": memory.pk,
        "text": memory.text,
        "file": memory.written_in if memory.line else None,
        "line": memory.line,
        "guard": rule.guard and guard_as_json(rule.guard),
        "enforced": rule.is_enforced,
        "broken": len(rule.breaks),
        "sessions": rule.sessions,
    }
