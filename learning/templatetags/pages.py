"""Filters and tags for the dashboard's templates."""

from datetime import datetime, timedelta
from typing import Any
from urllib.parse import urlencode

from django import template
from django.urls import reverse
from django.utils import timezone
from django.utils.html import conditional_escape, escape, format_html
from django.utils.safestring import SafeString

from learning.guards import backtest
from learning.guards.records import sentence_of
from learning.models.memories import Memory
from learning.search.query import SearchHit
from learning.summaries.current import title_of
from learning.text import formatting
from learning.views import base, markup, notices, stretches
from sessions_app.models import Session, User
from sessions_app.transcripts.events import Event

register = template.Library()
register.filter("markdown", markup.markdown)
register.filter("with_code", markup.with_code)
register.filter("one_line", formatting.one_line)
register.filter("compact", formatting.compact)
register.filter("percent", formatting.percent)
register.filter("title_of", title_of)
register.filter("backtest_summary", backtest.summary)
register.filter("guard_sentence", sentence_of)
register.filter("highlighted", markup.highlighted)
register.filter("plain", notices.plain)
register.filter("is_shortened", stretches.is_shortened)
register.filter("turn_url", base.turn_url)


@register.filter
def counted(number: int, noun: str) -> str:
    """Return a number with its noun. An irregular plural follows a comma: "memory,memories"."""
    return formatting.counted(number, *noun.split(","))


@register.filter
def hit_url(hit: SearchHit) -> str:
    """Return the address of the event that a search found, with the words to highlight in it."""
    if not hit.uuid:
        return base.turn_url(hit.session.sid)
    words = " ".join(dict.fromkeys(piece for piece, matches in hit.pieces if matches))
    query = urlencode({"at": hit.uuid, "event": hit.event_id, "words": words})
    return f"{base.turn_url(hit.session.sid)}?{query}#here"


@register.simple_tag(takes_context=True)
def marked(context: template.Context, event: Event, text: str) -> str:
    """Return an event's text, with the search terms highlighted if this is the event that the search found."""
    return markup.highlighted(conditional_escape(text), context["terms"] if event.id == context.get("target") else ())


@register.filter
def breakable(path: str) -> str:
    """Return a path that wraps after a slash rather than inside a name."""
    return SafeString(escape(path).replace("/", "/<wbr>"))


@register.filter
def ago(moment: datetime | None) -> str:
    if moment is None:
        return "never"
    local = timezone.localtime(moment)
    passed = timezone.localtime() - local
    if not timedelta(minutes=-5) < passed < timedelta(days=7):
        words = formatting.day(moment)
    elif passed < timedelta(minutes=1):
        words = "just now"
    else:
        words = f"{_roughly(passed)} ago"
    return format_html('<time datetime="{}" title="{}">{}</time>', local.isoformat(), formatting.moment(moment), words)


@register.filter
def length_of(session: Session) -> str:
    return _roughly(max(session.ended_at - session.started_at, timedelta(minutes=1)))


@register.filter
def waiting_count(user: User) -> int:
    return Memory.objects.filter(owner=user, status=Memory.Status.SUGGESTED).count()


@register.simple_tag(takes_context=True)
def nav_link(context: template.RequestContext, text: str, *pages: str) -> str:
    """Return a link to the first of `pages`, marked as current while any of them is shown."""
    match = context.request.resolver_match
    current = "page" if match and match.url_name in pages else "false"
    return format_html('<a href="{}" aria-current="{}">{}</a>', reverse(pages[0]), current, text)


@register.inclusion_tag("parts/card_button.html", takes_context=True)
def card_button(context: template.Context, text: str, action: str, key: str, style: str = "") -> dict[str, Any]:
    return {"card": context["card"], "text": text, "action": action, "key": key, "style": style}


@register.simple_tag(takes_context=True)
def card_link(context: template.Context, text: str, panel: str, key: str, style: str = "button") -> str:
    """Return a link that opens a panel of the card in place."""
    url = f"{context['here']}?panel={panel}"
    return format_html('<a class="{}" href="{}" hx-get="{}" data-key="{}">{}</a>', style, url, url, key, text)


def _roughly(span: timedelta) -> str:
    minutes = int(span.total_seconds() // 60)
    if minutes < 60:
        return f"{minutes} min"
    return f"{minutes // 60} h" if span.days < 1 else formatting.counted(span.days, "day")
