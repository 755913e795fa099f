"""The page of charts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from learning.memories.effectiveness import Week
from learning.reports import usage
from learning.reports.metrics import By, Metrics, day_before, metrics, period_starts
from learning.text.formatting import compact, percent
from learning.views.base import chosen_project, view
from learning.views.charts import Chart
from sessions_app.models import Project, User

SPANS: dict[str, By] = {"day": "day", "week": "week"}
FEW_WEEKS = 5  # a shorter history is shown by day, unless weeks are asked for
TREND_SESSIONS = 5  # in each half, before a trend is named
USAGE_ROWS = 10  # of each table


@view("GET")
def page(request: HttpRequest, user: User) -> HttpResponse:
    project = chosen_project(request, user)
    by = SPANS.get(request.GET.get("by", ""))
    try:
        until = date.fromisoformat(request.GET.get("until", ""))
    except ValueError:
        until = date.max
    found = metrics(user, project, by or "week", until)
    if not by and len(found.periods) < FEW_WEEKS:
        found = metrics(user, project, "day", until)
    teammate = project.owner.username if project and project.owner_id != user.pk else ""
    tokens = _usage_context(user, project, found.by, until)
    earlier = max(filter(None, (found.earlier, tokens.get("usage_earlier"))), default=None)
    context = {
        "charts": list(_charts(found, teammate)),
        "by": found.by,
        "periods": found.periods,
        "earlier": earlier and earlier.isoformat(),
        "is_latest": until == date.max,
        "project": project,
        "projects": Project.objects.visible_to(user),
        "teammate": teammate,
    }
    return render(request, "pages/metrics.html", context | tokens)


def repeats_chart(weeks: Sequence[Week], who: str = "you") -> Chart:
    """Return the chart of repeats, with their trend if there are enough sessions to tell one."""
    series = {"Said again": [week.instructions for week in weeks], "Failed again": [week.failures for week in weeks]}
    note = f"Things that {who} had to say again, and failures that came back, by week."
    chart = Chart("Repeats", [week.start for week in weeks], dict(series), compact, note=note)
    half = min(4, len(weeks) // 2)  # the trend compares the two halves of the last eight weeks
    before = _repeats_per_session(weeks[-2 * half : -half]) if half else None
    now = _repeats_per_session(weeks[-half:])
    if before is None or now is None:
        return chart
    if now < before * 0.85:
        trend = "Falling"
    elif now > before * 1.15:
        trend = "Rising"
    else:
        trend = "Steady"
    span = f"{half} weeks" if half > 1 else "week"
    return replace(chart, figure=trend, note=f"{now:.2f} a session in the last {span} of work, {before:.2f} before.")


def _repeats_per_session(weeks: Sequence[Week]) -> float | None:
    sessions = sum(week.sessions for week in weeks)
    return sum(week.repeats for week in weeks) / sessions if sessions >= TREND_SESSIONS else None


def _charts(found: Metrics, teammate: str) -> Iterator[Chart]:
    """Yield the page's charts. `teammate` names the owner of the sessions, if they are not the user's."""
    total = found.total
    if not total:
        return
    periods = found.periods
    days = [period.start for period in periods]

    def chart(title: str, field: str, note: str, share: bool = False) -> Chart:
        format_value = percent if share else compact
        series = {title: [getattr(period, field) for period in periods]}
        figure = format_value(getattr(total, field))
        return Chart(title, days, dict(series), format_value, lines=share, figure=figure, note=note)

    yield replace(repeats_chart(found.repeats, teammate or "you"), title="Repeats, in the latest 52 weeks")
    whose = f"{teammate}'s" if teammate else "your"
    yield chart("Correction rate", "correction_rate", f"The share of {whose} turns that correct the agent.", share=True)
    yield chart("Sessions", "sessions", f"With {total.turns:,} turns typed.")
    if teammate:  # the user's own tokens are in the usage charts, which count each on the day of its request
        yield chart("Tokens written", "output_tokens", f"And {compact(total.input_tokens)} read, cached ones included.")
    yield chart("Quality", "quality", "The mean score of the sessions.", share=True)
    if total.files:
        methods = {"Toldonce": "ranker", "Recent files": "recent", "Transitions": "transitions"}
        rolling = [period.files_rolling for period in periods]
        hits = {name: [getattr(one, how).hit_5 if one else None for one in rolling] for name, how in methods.items()}
        note = (
            f"How often the next file was among five named, over four weeks. In all, recent files get "
            f"{percent(total.files.recent.hit_5)} and transitions {percent(total.files.transitions.hit_5)}."
        )
        figure = percent(total.files.ranker.hit_5)
        yield Chart("Next file, Hit@5", days, dict(hits), percent, lines=True, figure=figure, note=note)
    spent = f"Tokens, in {total.model_requests:,} requests to your LLM, in all projects."
    yield chart("LLM spend", "model_tokens", spent if total.model_requests else "No LLM was used, and none is needed.")


def _usage_context(user: User, project: Project | None, by: By, until: date) -> dict[str, Any]:
    """Return the context for two charts, and for tables by project, agent and model over the same periods."""
    lines = [line for line in usage.usage(user, project) if line.day <= until]
    days = [line.day for line in lines]
    starts = period_starts(days, by)
    if not starts:
        return {}
    lines = [line for line in lines if line.day >= starts[0]]
    sums: dict[Any, usage.Tokens] = defaultdict(usage.Tokens)
    for line in lines:
        sums[max(start for start in starts if start <= line.day)] += line.tokens
    total = usage.total(lines)
    names = {"Input": "input_tokens", "Cached": "cached_tokens", "Output": "output_tokens"}
    tokens = {name: [getattr(sums[start], field) for start in starts] for name, field in names.items()}
    figure = compact(sum(getattr(total, field) for field in names.values()))
    costs = [sums[start].cost for start in starts]
    return {
        "usage_charts": [
            Chart("Cost", starts, {"Cost": costs}, _money, figure=total.price, note=usage.price_note(lines)),
            Chart("Tokens", starts, dict(tokens), compact, figure=figure, note=f"In {total.requests:,} requests."),
        ],
        "usage_tables": [(name, usage.grouped(lines, name)) for name in usage.GROUPINGS if name != "day"],
        "usage_rows": USAGE_ROWS,
        "usage_since": starts[0],
        "usage_earlier": day_before(days, starts),
    }


def _money(amount: float) -> str:
    return usage.dollars(amount) if amount < 100 else f"${compact(amount)}"
