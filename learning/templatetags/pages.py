"""Filters and tags for the dashboard's templates."""

import re
from datetime import datetime, timedelta
from typing import Any

from django import template
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html

from learning import wording
from learning.guards import backtest
from learning.models.memories import Memory
from learning.views import base, markup
from sessions_app.models import Session, User

register = template.Library()
register.filter("markdown", markup.markdown)
register.filter("with_code", markup.with_code)
register.filter("one_line", wording.one_line)
register.filter("backtest_summary", backtest.summary)
register.filter("turn_url", base.turn_url)


@register.filter
def counted(number: int, noun: str) -> str:
    """`noun` may bring its plural: "memory,memories"."""
    return wording.counted(number, *noun.split(","))


@register.filter
def gist(notice: str) -> str:
    """Without the tags that Claude Code wraps its own messages in."""
    return wording.one_line(re.sub(r"</?[a-z]+(-[a-z]+)+>", " ", notice[:2000]), 140)


@register.filter
def compact(number: float) -> str:
    for size, letter in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if number >= size * 0.9995:
            return f"{number / size:.3g}{letter}"
    return f"{number:.3g}"


@register.filter
def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.0%}"


@register.filter
def ago(moment: datetime | None) -> str:
    if moment is None:
        return "never"
    local, now = timezone.localtime(moment), timezone.localtime()
    passed, day = now - local, f"{local.day} {local:%b}"
    if not timedelta(minutes=-5) < passed < timedelta(days=7):
        words = day if local.year == now.year else f"{day} {local.year}"
    else:
        words = f"{_roughly(passed)} ago" if passed >= timedelta(minutes=1) else "just now"
    return format_html('<time datetime="{}" title="{}">{}</time>', local.isoformat(), f"{day} {local:%Y, %H:%M}", words)


@register.filter
def length_of(session: Session) -> str:
    return _roughly(max(session.ended_at - session.started_at, timedelta(minutes=1)))


@register.filter
def title_of(session: Any) -> str:
    """Takes a session with or without its `summary_title`."""
    return session.custom_title or getattr(session, "summary_title", "") or session.title or "Untitled session"


@register.filter
def waiting_count(user: User) -> int:
    return Memory.objects.filter(owner=user, status=Memory.Status.SUGGESTED).count()


@register.simple_tag(takes_context=True)
def nav_link(context: template.RequestContext, text: str, *pages: str) -> str:
    """A link to the first of `pages`, marked while any of them is shown."""
    match = context.request.resolver_match
    current = "page" if match and match.url_name in pages else "false"
    return format_html('<a href="{}" aria-current="{}">{}</a>', reverse(pages[0]), current, text)


@register.inclusion_tag("parts/card_button.html", takes_context=True)
def card_button(context: template.Context, text: str, action: str, key: str, style: str = "") -> dict[str, Any]:
    return {"memory": context["memory"], "text": text, "action": action, "key": key, "style": style}


@register.simple_tag(takes_context=True)
def card_link(context: template.Context, text: str, panel: str, key: str, style: str = "button") -> str:
    """Opens a panel of the card in place."""
    url = f"{context['here']}?panel={panel}"
    return format_html('<a class="{}" href="{}" hx-get="{}" data-key="{}">{}</a>', style, url, url, key, text)


def _roughly(span: timedelta) -> str:
    minutes = int(span.total_seconds() // 60)
    if minutes < 60:
        return f"{minutes} min"
    return f"{minutes // 60} h" if span.days < 1 else wording.counted(span.days, "day")
