from typing import Any

from django.core.management import CommandParser

from learning.management import everyday
from learning.serving.briefing.build import build_briefing
from learning.serving.briefing.preview import preview
from learning.serving.briefing.start import Start


class Command(everyday.Command):
    help = "Print what a new session in this folder would be told."
    examples = ("briefing", "briefing --project shop")

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--project", metavar="SLUG", help="this project, instead of the current folder's")

    def handle(self, project: str | None, **options: Any) -> None:
        if self.terminal.paused:
            self.note("Toldonce is paused, so no session is told this until `toldonce pause --off`.")
        if project:
            briefing = preview(self.user, self.project(project), branch=None)
        elif self.terminal.ignored:
            self.note("This folder is ignored, so its sessions are told nothing.")
            return
        else:
            start = Start(root=self.place.root, branch=self.terminal.branch, git=self.terminal.git)
            briefing = build_briefing(self.user, self.project_here(), start)
        if briefing.text:
            self.stdout.write(briefing.text)
        elif not briefing.left_out:
            self.note("Nothing to tell yet: no session has been learned from here.")
        for rule, why in briefing.left_out.items():
            self.note(f"Left out ({why}): {rule.label} {rule.text}")
