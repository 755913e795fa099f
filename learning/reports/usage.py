"""The tokens that a user's agents used, and what they would cost at list prices."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from functools import lru_cache
from typing import Any

from django.db.models import Case, Count, F, IntegerField, Min, Sum, TextField, When
from django.db.models.functions import Cast, Substr
from django.utils import timezone

from sessions_app.common.agents import name_of
from sessions_app.models import Project, Usage, User

GROUPINGS = ("day", "project", "agent", "model")
UNKNOWN_LLM = "unknown"

# A request with more input than one of these may cost more for every token, so such requests are summed apart.
_LONG_REQUESTS = (272_000, 200_000, 128_000)
_PRICED_AS = {  # each column's name in genai-prices
    "input_tokens": "input_tokens",
    "output_tokens": "output_tokens",
    "cached_tokens": "cache_read_tokens",
    "cache_write_tokens": "cache_write_tokens",
    "hour_cache_write_tokens": "cache_write_1h_tokens",
}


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
    """The usage of the user's own sessions. A request counts on the day it was made, in the server's time zone."""
    wanted: dict[str, object] = {"session__project": project, "session__provider": provider}
    wanted |= {"timestamp__date__gte": since, "timestamp__date__lte": until}
    length = Case(*(When(input_tokens__gt=size, then=size) for size in _LONG_REQUESTS), default=0)
    # SQLite would call Python to find each request's day. A quarter of an hour lies within one day in every zone.
    when = Cast("timestamp", TextField())  # "2026-03-06 18:47:09"
    hour, quarter = Substr(when, 1, 13), Cast(Substr(when, 15, 2), IntegerField()) / 15
    rows = (
        Usage.objects.own()
        .filter(session__owner=user, **{name: value for name, value in wanted.items() if value})
        .values(
            "llm",
            slug=F("session__project__slug"),
            provider=F("session__provider"),
            length=length,
            hour=hour,
            quarter=quarter,
        )
        .annotate(at=Min("timestamp"), requests=Count("id"), **{f"all_{name}": Sum(name) for name in _PRICED_AS})
    )
    zone = timezone.get_current_timezone()
    days: dict[tuple[Any, ...], dict[str, Any]] = defaultdict(lambda: defaultdict(int))
    for row in rows:
        sums = days[row["at"].astimezone(zone).date(), row["slug"], row["provider"], row["llm"], row["length"]]
        for name in ("requests", *(f"all_{name}" for name in _PRICED_AS)):
            sums[name] += row[name]
    return [
        Line(day, slug, name_of(agent), llm or UNKNOWN_LLM, _tokens(sums | {"day": day, "llm": llm}))
        for (day, slug, agent, llm, _), sums in days.items()
    ]


def grouped(lines: Iterable[Line], by: str) -> list[tuple[Any, Tokens]]:
    """The sums by one of `GROUPINGS`: days in order, anything else the dearest first."""
    sums: dict[Any, Tokens] = defaultdict(Tokens)
    for line in lines:
        sums[getattr(line, by)] += line.tokens
    if by == "day":
        return sorted(sums.items())
    return sorted(sums.items(), key=lambda one: (-(one[1].cost or 0), -one[1].output_tokens, one[0]))


def total(lines: Iterable[Line]) -> Tokens:
    return sum((line.tokens for line in lines), Tokens())


def unpriced(lines: Iterable[Line]) -> list[str]:
    """The LLMs that have no known price."""
    return sorted({line.model for line in lines if line.tokens.cost is None})


def dollars(amount: float) -> str:
    return f"${amount:,.2f}"


def _tokens(row: dict[str, Any]) -> Tokens:
    cost, cached = _cost(**row), row["all_cached_tokens"]
    fresh, unpriced_requests = max(row["all_input_tokens"] - cached, 0), row["requests"] if cost is None else 0
    return Tokens(row["requests"], fresh, cached, row["all_output_tokens"], cost, unpriced_requests)


@lru_cache(4096)  # past days do not change
def _cost(**row: Any) -> float | None:
    """Price a group of like requests as that many of their mean, at that day's prices."""
    import genai_prices  # half a second and 25 MB, which a server that is never asked should not pay

    mean = {theirs: row[f"all_{ours}"] / row["requests"] for ours, theirs in _PRICED_AS.items()}
    mean["input_tokens"] += 1e-6  # or rounding can make its parts add up to more, which is refused
    noon = datetime.combine(row["day"], time(12), UTC)
    try:
        price = genai_prices.calc_price(genai_prices.Usage(**mean), row["llm"], genai_request_timestamp=noon)
    except (LookupError, ValueError):  # an unknown LLM, or counts that contradict each other
        return None
    return float(price.total_price * row["requests"])
