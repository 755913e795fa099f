"""Offering to have the user's own agent read their history. It spends their plan, so it is off until they agree."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from math import ceil

from django.conf import settings

from learning.llm import headless
from learning.llm.asking import llm_for
from learning.llm.backfill import count_unread, request_backfill, unread_sessions
from learning.models.llm import AgentConsent
from learning.text.formatting import compact, counted
from sessions_app.accounts.tokens import local_user
from sessions_app.common.agents import PROVIDERS, name_of
from sessions_app.common.errors import UserError
from sessions_app.models import Session, User

TOKENS_A_TURN = 150  # see docs/measurements.md
TOKENS_A_PROJECT = 2000
WHAT_IT_ADDS = (
    "It finds the rules that you gave as questions, corrections or passing remarks, and proposes their guards. "
    "Without it, Toldonce suggests only what you state outright or keep repeating."
)


@dataclass(frozen=True)
class Offer:
    agent: str
    turns: int
    tokens: int

    @property
    def name(self) -> str:
        return name_of(self.agent)

    @property
    def text(self) -> str:
        days = ceil(self.tokens / settings.LLM_DAILY_TOKENS)
        history = f"Your {counted(self.turns, 'turn')} so far will take about {compact(self.tokens)} tokens"
        history += f", over {days} days. " if days > 1 else ". "
        return (
            f"{self.name} can read what you typed. {WHAT_IT_ADDS} "
            f"{history if self.turns else ''}It then reads and summarises new sessions. "
            "It also reads instruction files such as CLAUDE.md, for the audit. "
            f"This uses your own plan, and at most {compact(settings.LLM_DAILY_TOKENS)} tokens a day."
        )


def offer_for(user: User, again: bool = False, agent: str = "") -> Offer | None:
    """Returns the offer, if an agent is installed and no LLM is set. Once the user has answered, only with `again`."""
    if settings.BROKER_URL or user != local_user():  # a team's server is nobody's own machine
        return None
    if settings.LLM_MODEL or settings.LLM_AGENT:
        return None
    if not again and AgentConsent.objects.filter(user=user).exists():
        return None
    wanted = [agent] if agent else PROVIDERS
    installed = [name for name in wanted if shutil.which(name, path=headless.search_path())]
    if not installed:
        return None
    sessions = Session.objects.filter(owner=user)
    turns = count_unread(sessions)
    projects = len({session.project_id for session in unread_sessions(sessions)})
    return Offer(installed[0], turns, turns * TOKENS_A_TURN + projects * TOKENS_A_PROJECT)


def reader_off_notice(user: User) -> str:
    """Returns what the reader would add for this user, or "" if it is on."""
    if llm_for(user.pk):
        return ""
    how = "To have the agent in a session read your turns, type /learn-from-project."
    if offer_for(user, again=True):
        how = "To turn it on, run `toldonce reader on`."
    return f"The reader is off. {WHAT_IT_ADDS} {how}"


def accept(user: User, offer: Offer, trial: Callable[[User], None]) -> None:
    """Turns the agent on and queues the user's history for it. If `trial` fails, nothing is changed."""
    before = AgentConsent.objects.filter(user=user).first()
    consent = AgentConsent(user=user, agent=offer.agent, path=headless.search_path())
    consent.save()
    try:
        trial(user)
    except BaseException as error:
        consent.delete()
        if before:
            before.save()
        if isinstance(error, UserError):
            raise UserError(f"{offer.name} was not turned on. {error}") from None
        raise
    request_backfill(Session.objects.filter(owner=user), summaries=False)


def decline(user: User) -> None:
    """Turns the agent off, and does not offer it again."""
    AgentConsent(user=user, agent="", path="").save()
