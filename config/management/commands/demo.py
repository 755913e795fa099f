import os
import signal
import subprocess
import sys
import tempfile
from io import StringIO
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import CommandParser, call_command

from config.environment import PREFIX
from config.management.commands import serve
from config.processes.supervisor import SUPERVISED, exit_with_supervisor, toldonce_command
from learning.demo.history import curate, transcripts
from learning.models.memories import Memory
from learning.text.formatting import counted
from sessions_app.accounts.tokens import local_user
from sessions_app.common.agents import AGENTS
from sessions_app.ingest.scanner import default_folder
from sessions_app.models import User

DEMO_MARKER = "demo"  # a file of this name marks a data folder as the demo's
# Cookies ignore the port: under 127.0.0.1, signing in here would sign the user out of their own Toldonce.
HOST = "localhost"


class Command(serve.Command):
    help = "Try Toldonce on made-up sessions, in a folder that is removed when you stop it."
    examples = ("demo --port 8700",)

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--port", type=int, default=0, help="by default, any free port")

    def handle(self, *, port: int, **options: Any) -> None:  # type: ignore[override]
        if not (os.environ.get(SUPERVISED) and (settings.DATA_DIR / DEMO_MARKER).exists()):
            sys.exit(_run_in_temporary_folder(port))
        exit_with_supervisor()
        self._say("Making up seven weeks of sessions, and learning from them…")
        history = list(transcripts())
        for plan, transcript in history:
            transcript.save(default_folder() / plan["project"])
        call_command("import", stdout=StringIO(), stderr=self.stderr)  # its hints name commands for the real data
        curate(local_user(), history)
        waiting = Memory.objects.filter(status=Memory.Status.SUGGESTED).count()
        self._say(f"{counted(len(history), 'session')} left {counted(waiting, 'suggestion')} to decide on.")
        super().handle(HOST, port)

    def _greet(self, user: User) -> None:
        self._say("The demo reads none of your own sessions. Ctrl-C stops it and removes it.")


def _run_in_temporary_folder(port: int) -> int:
    """Runs the demo in a new process, with a data folder and settings of its own. Returns the exit status."""
    with tempfile.TemporaryDirectory(prefix="toldonce-demo-", ignore_cleanup_errors=True) as folder:
        Path(folder, DEMO_MARKER).touch()
        env = {name: value for name, value in os.environ.items() if not name.startswith((PREFIX, "AUTH_DISABLED"))}
        env |= {"TOLDONCE_HOME": folder, SUPERVISED: "1"}
        env |= {agent.HOME_VARIABLE: f"{folder}/{provider}" for provider, agent in AGENTS.items()}
        env |= {"TOLDONCE_OFFLINE": str(settings.OFFLINE), "TOLDONCE_TIME_ZONE": settings.TIME_ZONE}
        if not settings.EMBEDDING_URL:
            env["TOLDONCE_EMBEDDING_MODEL"] = settings.EMBEDDING_MODEL
        with subprocess.Popen(toldonce_command("demo", "--port", str(port)), stdin=subprocess.PIPE, env=env) as child:
            for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
                signal.signal(number, lambda *_: child.terminate())
            return max(child.wait(), 0)
