"""The part of the Metrics page that shows tokens and their cost."""

from collections import defaultdict
from datetime import date
from typing import Any

from learning.reports import usage
from learning.reports.metrics import By, day_before, period_starts
from learning.text.formatting import compact, listed
from learning.views.charts import Chart
from sessions_app.models import Project, User

ROWS = 10  # of each table


def usage_context(user: User, project: Project | None, by: By, until: date) -> dict[str, Any]:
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
    note = "At API list prices, which a subscription does not pay."
    if unpriced := usage.unpriced(lines):
        note += f" No price is known for {listed(unpriced, 3)}."
    costs = [sums[start].cost for start in starts]
    return {
        "usage_charts": [
            Chart("Cost", starts, {"Cost": costs}, _money, figure=total.price, note=note),
            Chart("Tokens", starts, dict(tokens), compact, figure=figure, note=f"In {total.requests:,} requests."),
        ],
        "usage_tables": [(name, usage.grouped(lines, name)) for name in usage.GROUPINGS if name != "day"],
        "usage_rows": ROWS,
        "usage_since": starts[0],
        "usage_earlier": day_before(days, starts),
    }


def _money(amount: float) -> str:
    return usage.dollars(amount) if amount < 100 else f"${compact(amount)}"
