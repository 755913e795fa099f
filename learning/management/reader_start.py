"""Turning the reader on from a terminal: the offer, a trial in the server, and the wait for the first suggestions."""

import sys
import time
from contextlib import suppress
from datetime import timedelta

from django.utils import timezone
from rich.console import Console
from rich.prompt import Confirm

from learning.jobs.catch_up import catch_up
from learning.jobs.stages import Wave
from learning.llm.backfill import count_unread
from learning.management.progress import progress_bar
from learning.memories.reader.offer import Offer, accept, decline
from learning.memories.reader.trial import TRIAL_SECONDS, try_llm
from learning.models.jobs import Job
from sessions_app import local_server
from sessions_app.accounts.tokens import create_token
from sessions_app.client.server import Refused, Server, Unavailable
from sessions_app.common.errors import UserError
from sessions_app.models import Device, Project, User

MAX_WAIT = timedelta(minutes=5)
TRIAL_DEVICE = "trial of the reader"


def put_offer(console: Console, user: User, offer: Offer, ask: bool) -> None:
    """Shows the offer, and at a terminal asks for the answer. It spends the person's plan, so nothing else answers."""
    console.print(f"\n{offer.text}")
    if not (ask and sys.stdin.isatty() and console.file.isatty()):
        console.print("To turn it on: `toldonce reader on`. To hear no more of it: `toldonce reader off`.")
    elif Confirm.ask("Turn it on?", default=True, console=console):
        turn_on(console, user, offer)
    else:
        decline(user)
        console.print("It stays off. `toldonce reader on` turns it on.")


def turn_on(console: Console, user: User, offer: Offer) -> None:
    accept(user, offer, trial=_try_in_server)
    console.print(f"{offer.name} is on, and answered a test question. The server reads your newest project first.")


def _try_in_server(user: User) -> None:
    """Has the server try the user's LLM, since a service lacks the shell's environment. With no server, tries here."""
    if not local_server.running_version():
        try_llm(user)
        return
    try:
        Server(local_server.url(), create_token(user, TRIAL_DEVICE)).post("reader/trial", {}, TRIAL_SECONDS + 10)
    except Refused as refusal:
        raise UserError(refusal.answer.get("detail") or str(refusal)) from None
    except Unavailable as error:
        raise UserError(f"It could not be tried, since {error}.") from None
    finally:
        Device.objects.filter(owner=user, name=TRIAL_DEVICE).delete()


def follow_reading(project: Project) -> int:
    """Shows the server's progress in reading a project, and returns how many of its turns are left.

    The wait ends when the reading is done, fails or meets the daily cap, after `MAX_WAIT`, or on Ctrl-C.
    """
    sessions = project.sessions.all()
    total = count_unread(sessions)
    give_up_at = timezone.now() + MAX_WAIT
    under_way = Job.objects.filter(stage="llm memories", project=project, error="", due_at__lt=give_up_at)
    with progress_bar(f"Reading {project.name}") as show, suppress(KeyboardInterrupt):
        while under_way.exists() and timezone.now() < give_up_at:
            left = count_unread(sessions)
            show(total - left, left)
            time.sleep(0.5)
    catch_up(sessions, llm=False, until=Wave.MEMORIES)
    return count_unread(sessions)
