"""The `toldonce` command. It loads Django only if no running server can do the work."""

import atexit
import gc
import os
import sys
from difflib import get_close_matches

from config.data_folder import data_folder
from sessions_app.client import old_files, terminal
from sessions_app.client.server import Unavailable
from sessions_app.client.state import State
from sessions_app.common.errors import UserError

COMMANDS = {
    "Get started": {
        "audit": "See how often this repository's CLAUDE.md was broken, and enforce it",
        "setup": "Start the server, connect your agents and read your history",
        "serve": "Keep and learn from this machine's sessions, and serve the dashboard",
        "connect": "Install the hooks into your agents",
        "open": "Print and open a sign-in link",
        "status": "Check every part and say how to fix it",
        "demo": "Try it on made-up sessions",
    },
    "Rules": {
        "review": "Decide on this project's suggestions, with one key each",
        "memories": "List, edit, approve or dismiss this project's memories",
        "remember": "Add a rule, with a guard if you like",
        "guards": "List guards, set one, or try them on a command",
        "briefing": "Print what a new session in this folder would be told",
        "pause": "Turn guards, briefings and recall off for a while",
    },
    "History": {
        "search": "Find a past session",
        "sessions": "List the latest sessions",
        "show": "Read a session",
        "projects": "List your projects",
        "usage": "Show tokens and their cost",
        "digest": "Print or send the daily digest",
    },
}
MORE_COMMANDS = {
    "Your data": ("import", "learn", "reader", "evaluate", "export", "ignore", "forget", "backup", "restore"),
    "This machine": ("autostart", "disconnect", "completion"),
    "For a team": ("web", "worker", "beat", "token", "createsuperuser", "changepassword"),
}
NAMES = [name for section in (COMMANDS | MORE_COMMANDS).values() for name in section]


def main() -> None:
    arguments = sys.argv[1:]
    if arguments in ([], ["help"], ["-h"], ["--help"]):
        print(_usage())
        return
    if arguments in (["version"], ["--version"]):
        from importlib.metadata import version

        print(version("toldonce"))
        return
    if arguments[0] == "help":
        arguments = [arguments[1], "--help"]

    if os.name == "nt":
        sys.exit("toldonce: Windows is not supported. Install it in WSL, and run your coding agent there too.")
    if sys.getfilesystemencoding() != "utf-8":  # transcripts, settings and what we print are UTF-8 in any locale
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    try:
        status = _run_on_server(arguments)
        if status is None:
            status = _run_here(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # as in `toldonce export sessions | head -1`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 0
    except (Unavailable, OSError) as error:
        status = _fail(error)
    except KeyboardInterrupt:
        status = 130
    sys.exit(status)


def _usage() -> str:
    sections = ["Toldonce: tell your coding agent once."]
    for title, commands in COMMANDS.items():
        sections.append("\n  ".join([title, *(f"{name:<11}{meaning}" for name, meaning in commands.items())]))
    sections += [f"{title}\n  {', '.join(names)}" for title, names in MORE_COMMANDS.items()]
    return "\n\n".join([*sections, "`toldonce COMMAND --help` describes one, with examples."])


def _run_on_server(arguments: list[str]) -> int | None:
    """Has a running server carry out the command. Returns its exit status, or None if no server will."""
    state = State(data_folder())
    old_files.convert(state.folder)
    if not (answer := terminal.hand_over(state, arguments)):
        return None
    sys.stdout.write(answer["stdout"])
    sys.stdout.flush()
    sys.stderr.write(answer["stderr"])
    return answer["status"]


def _run_here(arguments: list[str]) -> int:
    """Loads Django and carries out the command. Returns its exit status."""
    # The user's shell may be set up for a Django or Celery project of their own, whose variables would beat ours.
    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # our matrices are small; idle BLAS threads only spin
    gc.set_threshold(20_000)  # parsing makes many objects and no cycles
    # Looking for garbage among what imports made, while they load and again at exit, is a quarter of a short command.
    gc.disable()
    atexit.register(gc.freeze)
    import django
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import CommandError, execute_from_command_line, get_commands
    from django.db import OperationalError

    try:
        django.setup()  # left to itself, Django would hide a bad setting behind "Unknown command"
        from learning.serving.local_client import refresh_after_command

        gc.freeze()
        gc.enable()
        if arguments[0] not in get_commands():  # Django's own, such as `shell`, work but are never offered
            return _fail(_no_such_command(arguments[0]))
        if arguments[0] in ("createsuperuser", "changepassword") and not {"-h", "--help"} & set(arguments):
            from sessions_app.management.base import open_database

            open_database(local=False)
        try:
            execute_from_command_line(["toldonce", *arguments])
        finally:  # an interrupted `review` has made changes too
            refresh_after_command(arguments[0])
    except CommandError as error:
        if "--traceback" in arguments:
            raise
        return _fail(error, error.returncode)
    except (ImproperlyConfigured, UserError) as error:
        return _fail(error)
    except OperationalError as error:
        return _fail(f"the database could not be used: {error}")
    return 0


def _no_such_command(name: str) -> str:
    similar = " or ".join(f"`{match}`" for match in get_close_matches(name, NAMES, 2))
    hint = f"Did you mean {similar}?" if similar else "`toldonce --help` lists them."
    return f"There is no command {name!r}. {hint}"


def _fail(cause: object, status: int = 1) -> int:
    """Prints the cause on one line, and returns the exit status."""
    print("toldonce:", *str(cause).split(), file=sys.stderr)
    return status
