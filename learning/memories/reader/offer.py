"""Offering to have the user's own agent read their history. It spends their plan, so it is off until they agree."""

import shutil
from dataclasses import dataclass
from math import ceil

from django.conf import settings

from learning.llm import agents
from learning.llm.backfill import request_backfill
from learning.memories.reader.batches import count_unread, unread_sessions
from learning.models.llm import AgentConsent
from learning.text.formatting import compact, counted
from sessions_app.accounts.tokens import local_user
from sessions_app.models import Session, User

TOKENS_A_TURN, TOKENS_A_PROJECT = 150, 2000  # see docs/measurements.md


@dataclass(frozen=True)
class Offer:
    agent: str
    turns: int
    tokens: int

    @property
    def name(self) -> str:
        return agents.NAMES[self.agent]

    @property
    def text(self) -> str:
        cap, days = compact(settings.LLM_DAILY_TOKENS), ceil(self.tokens / settings.LLM_DAILY_TOKENS)
        history = f"Your {counted(self.turns, 'turn')} so far will take about {compact(self.tokens)} tokens"
        history += f", over {days} days. " if days > 1 else ". "
        return (
            f"{self.name} can read what you typed, and finds many more of your rules than Toldonce does alone. "
            f"{history if self.turns else ''}It then reads and summarises new sessions. "
            f"This uses your own plan, and at most {cap} tokens a day."
        )


def offer_for(user: User, again: bool = False, agent: str = "") -> Offer | None:
    """The offer, if an agent is installed and no LLM is set. Unless `again`, none once the user has answered."""
    if settings.BROKER_URL or user != local_user():  # a team's server is nobody's own machine
        return None
    if settings.LLM_MODEL or settings.LLM_AGENT or (not again and AgentConsent.objects.filter(user=user).exists()):
        return None
    installed = (name for name in agents.NAMES if agent in ("", name) and shutil.which(name, path=agents.search_path()))
    if not (found := next(installed, "")):
        return None
    sessions = Session.objects.filter(owner=user)
    turns, projects = count_unread(sessions), len({session.project_id for session in unread_sessions(sessions)})
    return Offer(found, turns, turns * TOKENS_A_TURN + projects * TOKENS_A_PROJECT)


def accept(user: User, offer: Offer) -> None:
    """Turn the agent on, and queue the user's history for it. A running server needs no restart."""
    AgentConsent.objects.update_or_create(user=user, defaults={"agent": offer.agent, "path": agents.search_path()})
    request_backfill(Session.objects.filter(owner=user), summaries=False)


def decline(user: User) -> None:
    """Turn the agent off, and do not offer it again."""
    AgentConsent.objects.update_or_create(user=user, defaults={"agent": "", "path": ""})
