"""The suggestions that a briefing may mention: rules just stated outright, and pitfalls that recur."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from learning.memories.extract.forms import form_of
from learning.models.memories import Evidence, Form, Memory
from sessions_app.models import Project, Session, User

RULES_SINCE = timedelta(days=7)
PITFALLS_SINCE = timedelta(days=30)  # before the project's last work
PITFALL_SESSIONS = 3


@dataclass(frozen=True)
class StatedRule:
    memory: Memory
    quote: str  # the person's own words, whoever worded the memory


def stated_rules(user: User, project: Project, now: datetime) -> list[StatedRule]:
    """Returns the rules stated outright in the last week, latest first, without those that a later one contradicts."""
    waiting = Memory.objects.in_scope(user, project).filter(status=Memory.Status.SUGGESTED, outright=True)
    standing = waiting.exclude(replacements__status=Memory.Status.SUGGESTED)
    evidence = Evidence.objects.filter(memory__in=standing, timestamp__gte=now - RULES_SINCE).select_related("memory")
    found: dict[int, StatedRule] = {}
    for cited in evidence.order_by("-timestamp", "-id"):
        # An agent heard its quote in the conversation. Other evidence may be a question, or an order for one day.
        heard_by_agent = cited.memory.origin == Memory.Origin.AGENT and cited.timestamp == cited.memory.first_seen_at
        if heard_by_agent or form_of(cited.quote) == Form.RULE:
            found.setdefault(cited.memory_id, StatedRule(cited.memory, cited.quote))
    return list(found.values())


def recurring_pitfalls(user: User, project: Project, now: datetime) -> list[Memory]:
    """Returns the pitfalls that three sessions met, and one in the project's last 30 days of work, best first."""
    waiting = Memory.objects.in_scope(user, project).filter(status=Memory.Status.SUGGESTED, kind=Memory.Kind.PITFALL)
    pitfalls = [one for one in waiting.filter(session_count__gte=PITFALL_SESSIONS) if not one.cause_is_gone]
    if not pitfalls:
        return []
    sessions = Session.objects.filter(project=project, ended_at__lte=now).order_by("-ended_at")
    last_work = sessions.values_list("ended_at", flat=True).first() or now
    return [pitfall for pitfall in pitfalls if pitfall.last_said_at >= last_work - PITFALLS_SINCE]
