"""The charts, and the digest as a page."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from learning.memories.effectiveness import Week
from learning.reports import mailing
from learning.reports.digest.compose import compose
from learning.reports.metrics import By, Metrics, metrics
from learning.text.formatting import compact, percent
from learning.views.base import chosen_project, view
from learning.views.charts import Chart
from learning.views.usage import usage_context
from sessions_app.models import Project, User

SPANS: dict[str, By] = {"day": "day", "week": "week"}
FEW_WEEKS = 5
TREND_SESSIONS = 5  # in each half, before a trend is named


@view("GET")
def page(request: HttpRequest, user: User) -> HttpResponse:
    project, by = chosen_project(request, user), SPANS.get(request.GET.get("by", ""))
    try:
        until = date.fromisoformat(request.GET.get("until", ""))
    except ValueError:
        until = date.max
    found = metrics(user, project, by or "week", until)
    if not by and len(found.periods) < FEW_WEEKS:
        found = metrics(user, project, "day", until)
    teammate = project.owner.username if project and project.owner_id != user.pk else ""
    projects = Project.objects.visible_to(user)
    context = {"charts": list(_charts(found, teammate)), "by": found.by, "projects": projects, "teammate": teammate}
    usage = usage_context(user, project, found.by, until)
    earlier = max(filter(None, (found.earlier, usage.get("usage_earlier"))), default=None)
    shown = {"periods": found.periods, "earlier": earlier and earlier.isoformat(), "is_latest": until == date.max}
    return render(request, "pages/metrics.html", context | usage | shown)


@view("GET")
def digest(request: HttpRequest, user: User) -> HttpResponse:
    context = {"digest": compose(user, timezone.now()), "mail": settings.EMAIL_HOST and mailing.describe(user)}
    return render(request, "pages/digest.html", context)


def repeats_chart(weeks: Sequence[Week], who: str = "you") -> Chart:
    """The chart of repeats, with their trend: the later half of the last eight weeks against the earlier."""
    half = min(4, len(weeks) // 2)
    halves = [weeks[-2 * half : -half], weeks[-half:]] if half else [[], []]
    sessions = [sum(week.sessions for week in some) for some in halves]
    figure, note = "", f"Things that {who} had to say again, and failures that came back, by week."
    if min(sessions) >= TREND_SESSIONS:
        before, now = (sum(week.repeats for week in some) / size for some, size in zip(halves, sessions, strict=True))
        figure = "Falling" if now < before * 0.85 else "Rising" if now > before * 1.15 else "Steady"
        note = (
            f"{now:.2f} a session in the last {f'{half} weeks' if half > 1 else 'week'} of work, {before:.2f} before."
        )
    series = {"Said again": [week.instructions for week in weeks], "Failed again": [week.failures for week in weeks]}
    return Chart("Repeats", [week.start for week in weeks], dict(series), compact, figure=figure, note=note)


def _charts(found: Metrics, teammate: str) -> Iterator[Chart]:
    """`teammate` names the owner of the sessions, if they are not the user's."""
    if not (total := found.total):
        return
    periods, days = found.periods, [period.start for period in found.periods]

    def chart(title: str, field: str, note: str, share: bool = False) -> Chart:
        word = percent if share else compact
        series = {title: [getattr(period, field) for period in periods]}
        return Chart(title, days, dict(series), word, share, word(getattr(total, field)), note)

    yield replace(repeats_chart(found.repeats, teammate or "you"), title="Repeats, in the latest 52 weeks")
    whose = f"{teammate}'s" if teammate else "your"
    yield chart("Correction rate", "correction_rate", f"The share of {whose} turns that correct the agent.", share=True)
    yield chart("Sessions", "sessions", f"With {total.turns:,} turns typed.")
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
        yield Chart("Next file, Hit@5", days, dict(hits), percent, True, percent(total.files.ranker.hit_5), note)
    spent = f"Tokens, in {total.model_requests:,} requests to your LLM, in all projects."
    yield chart("LLM spend", "model_tokens", spent if total.model_requests else "No LLM was used, and none is needed.")
