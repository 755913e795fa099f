"""The `toldonce` command."""

import gc
import os
import sys
from importlib.metadata import version

USAGE = """\
Toldonce: tell your coding agent once.

Get started
  serve        Keep and learn from this machine's sessions, and serve the dashboard
  connect      Install the Claude Code hooks (disconnect removes them)
  open         Print and open a sign-in link
  status       Check every part and say how to fix it
  demo         Try it on made-up sessions
  autostart    Start at login

Every day
  briefing     Print what a new session in this folder would be told
  search       Find a past session
  memories     List, approve or dismiss this project's memories
  remember     Add a rule, with a guard if you like
  pause        Turn guards and injection off for a while
  digest       Print or send the daily digest

Your data
  import, learn, reader, evaluate, export, ignore, forget, backup, restore, token

For a team
  web, worker, beat, createsuperuser, changepassword

`toldonce COMMAND --help` describes one."""


def main() -> None:
    arguments = sys.argv[1:]
    if arguments in ([], ["help"], ["-h"], ["--help"]):
        print(USAGE)
        return
    if arguments in (["version"], ["--version"]):
        print(version("toldonce"))
        return

    if os.name == "nt":
        sys.exit("toldonce: Windows is not supported. Install it in WSL, and run your coding agent there too.")
    if sys.getfilesystemencoding() != "utf-8":  # transcripts, settings and what we print are UTF-8 in any locale
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])

    # The user's shell may be set up for a Django or Celery project of their own, whose variables would beat ours.
    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # our matrices are small; idle BLAS threads only spin
    gc.set_threshold(20_000)  # parsing makes many objects and no cycles
    from django.conf import settings
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import CommandError, execute_from_command_line
    from django.db import OperationalError

    try:
        if not settings.DATABASE_URL:  # read here, since Django would hide a bad setting behind "Unknown command"
            sys.modules["psycopg"] = None  # type: ignore[assignment]  # DRF would load its 10 MB in every process
        if arguments[0] in ("createsuperuser", "changepassword") and not {"-h", "--help"} & set(arguments):
            _migrate()
        execute_from_command_line(["toldonce", *arguments])
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (CommandError, ImproperlyConfigured, OSError) as error:
        sys.exit(f"toldonce: {error}")
    except OperationalError as error:
        sys.exit(f"toldonce: the database could not be used: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def _migrate() -> None:
    """Get the database ready for one of Django's own commands, as each of ours does for itself."""
    import django

    django.setup()
    from sessions_app.installation import database

    database.ensure_migrated()
