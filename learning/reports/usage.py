"""The tokens that a user's agents used, and what they would cost at list prices."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

from django.db.models import Case, Count, F, IntegerField, Min, QuerySet, Sum, TextField, When
from django.db.models.functions import Cast, Substr
from django.utils import timezone

from learning.reports import prices
from learning.text.formatting import listed, one_line
from sessions_app.common.agents import name_of
from sessions_app.models import Project, Usage, User

GROUPINGS = ("day", "project", "agent", "model")
UNKNOWN_LLM = "unknown"
_TOKEN_COLUMNS = prices.RequestSums._fields[1:]


@dataclass(frozen=True)
class Tokens:
    requests: int = 0
    input_tokens: int = 0  # without those read from the cache
    cached_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None  # in US dollars, of the requests that have a price; None if none has
    unpriced_requests: int = 0

    def __add__(self, other: "Tokens") -> "Tokens":
        costs = [one.cost for one in (self, other) if one.cost is not None]
        counts = {name: value + getattr(other, name) for name, value in vars(self).items() if name != "cost"}
        return Tokens(**counts, cost=sum(costs) if costs else None)

    @property
    def price(self) -> str:
        """The cost in words, with a plus if some of the requests have no price."""
        return "–" if self.cost is None else dollars(self.cost) + ("+" if self.unpriced_requests else "")


@dataclass(frozen=True)
class Line:
    day: date
    project: str
    agent: str
    model: str
    tokens: Tokens


def usage(
    user: User, project: Project | None = None, provider: str = "", since: date | None = None, until: date | None = None
) -> list[Line]:
    """Return the usage of the user's own sessions. A request counts on the day it was made, in the current zone."""
    filters = {
        "session__owner": user,
        "session__project": project,
        "session__provider": provider,
        "timestamp__date__gte": since,
        "timestamp__date__lte": until,
    }
    requests = Usage.objects.own().filter(**{name: value for name, value in filters.items() if value})
    zone = timezone.get_current_timezone()
    days: dict[tuple[date, str, str, str, int], Counter[str]] = defaultdict(Counter)
    for row in _sums_by_quarter_hour(requests):
        sums = days[row["at"].astimezone(zone).date(), row["slug"], row["provider"], row["llm"], row["tier"]]
        sums["requests"] += row["requests"]
        for name in _TOKEN_COLUMNS:
            sums[name] += row[f"all_{name}"]
    return [
        Line(day, slug, name_of(agent), llm or UNKNOWN_LLM, _priced(llm, day, prices.RequestSums(**sums)))
        for (day, slug, agent, llm, _), sums in days.items()
    ]


def grouped(lines: Iterable[Line], by: str) -> list[tuple[Any, Tokens]]:
    """Return the sums by one of `GROUPINGS`. Days are in order, and anything else is by cost, highest first."""
    sums: dict[Any, Tokens] = defaultdict(Tokens)
    for line in lines:
        sums[getattr(line, by)] += line.tokens
    if by == "day":
        return sorted(sums.items())
    return sorted(sums.items(), key=lambda one: (-(one[1].cost or 0), -one[1].output_tokens, one[0]))


def total(lines: Iterable[Line]) -> Tokens:
    return sum((line.tokens for line in lines), Tokens())


def unpriced(lines: Iterable[Line]) -> list[str]:
    """Return the LLMs that have no known price."""
    return sorted({line.model for line in lines if line.tokens.cost is None})


def price_note(lines: Iterable[Line]) -> str:
    """Return what to say beside a cost: whose prices it goes by, and which LLMs it leaves out."""
    note = "At API list prices, which a subscription does not pay."
    names = unpriced(lines)
    return f"{note} No price is known for {one_line(listed(names, 5))}." if names else note


def dollars(amount: float) -> str:
    return f"${amount:,.2f}"


def _sums_by_quarter_hour(requests: QuerySet[Usage]) -> Iterable[Mapping[str, Any]]:
    """Return the sums for each LLM, price tier, project, agent and quarter of an hour.

    SQLite would call Python to find each request's day. A quarter of an hour lies within one day in every time zone.
    """
    llms = requests.values_list("llm", flat=True).distinct()
    tier_starts = sorted({start for llm in llms for start in prices.tier_starts(llm)}, reverse=True)
    time_text = Cast("timestamp", TextField())  # "2026-03-06 18:47:09"
    groups = requests.values(
        "llm",
        tier=Case(*(When(input_tokens__gt=start, then=start) for start in tier_starts), default=0),
        slug=F("session__project__slug"),
        provider=F("session__provider"),
        hour=Substr(time_text, 1, 13),
        quarter=Cast(Substr(time_text, 15, 2), IntegerField()) / 15,
    )
    token_sums = {f"all_{name}": Sum(name) for name in _TOKEN_COLUMNS}
    return groups.annotate(at=Min("timestamp"), requests=Count("id"), **token_sums)


def _priced(llm: str, day: date, sums: prices.RequestSums) -> Tokens:
    cost = prices.cost(llm, day, sums)
    return Tokens(
        requests=sums.requests,
        input_tokens=max(sums.input_tokens - sums.cached_tokens, 0),
        cached_tokens=sums.cached_tokens,
        output_tokens=sums.output_tokens,
        cost=cost,
        unpriced_requests=sums.requests if cost is None else 0,
    )
