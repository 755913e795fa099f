import os
from typing import Any

from django.core.management import CommandParser

from learning.serving.briefing.build import build_briefing
from learning.serving.briefing.start import GitNow, Start
from sessions_app.client import git, repository
from sessions_app.installation.client_state import local_state
from sessions_app.management import base
from sessions_app.projects import find_project, local_place


class Command(base.Command):
    help = "Print what a new session in this folder would be told."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--project", metavar="SLUG", help="another project than this folder's")

    def handle(self, project: str | None, **options: Any) -> None:
        state = local_state()
        if state.paused_until():
            self.stderr.write("Toldonce is paused, so no session is told this until `toldonce pause --off`.", str)
        if project:
            briefing = build_briefing(self.user, self.project(project))
        else:
            here = repository.resolve(os.getcwd())
            if state.ignores(os.getcwd(), here):
                self.stderr.write("This folder is ignored, so its sessions are told nothing.", str)
                return
            start = Start(root=here["root"], branch=here["branch"], git=GitNow(**git.look(here["root"], seconds=5)))
            briefing = build_briefing(self.user, find_project(self.user, local_place(os.getcwd())), start)
        if briefing.text:
            self.stdout.write(briefing.text)
        else:
            self.stderr.write("Nothing to tell yet: no session has been learned from here.", str)
