import sys
import webbrowser
from typing import Any

from sessions_app import local_server
from sessions_app.management import base


class Command(base.Command):
    help = "Print a one-time sign-in link, and open it in the browser."

    def handle(self, **options: Any) -> None:
        link = local_server.sign_in_link(self.user)
        self.stdout.write(link)
        if not local_server.running_version():
            self.stderr.write("Toldonce is not running. Start it with `toldonce serve`.")
        elif sys.stdout.isatty():
            webbrowser.open(link)
