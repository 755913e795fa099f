"""The notices that an agent's client adds to a conversation, as text for a person: no tags and no JSON."""

import json
import re
from dataclasses import dataclass
from html import unescape
from textwrap import indent

from learning.text.formatting import listed
from sessions_app.common.colours import strip_colours
from sessions_app.transcripts.events import Event

# <local-command-stdout>, </subagent_notification>, <teammate-message teammate_id="lead">
_TAG = re.compile(r'</?[a-z]+(?:[-_][a-z]+)+(?: \w+="[^"]*")*>')
_SENDER = re.compile(r'<teammate-message teammate_id="([^"]*)"')  # <teammate-message teammate_id="lead">
_TITLES = {"<local-command": "Output", "<bash-std": "Output", "<subagent_notification": "Subagent"}


@dataclass(frozen=True)
class Notice:
    title: str
    text: str
    is_prose: bool = False  # Markdown; otherwise its spacing is kept


def notice_of(event: Event) -> Notice:
    text = event.text
    if text.startswith("<task-notification"):
        parts = (_inside(name, text) for name in ("summary", "event", "result"))
        body = "\n\n".join(filter(None, parts)) or plain(text)
        return Notice(f"Task {_inside('status', text)}".strip(), body, is_prose=True)
    if senders := _SENDER.findall(text):
        return Notice("From " + listed(list(dict.fromkeys(senders)), 2), plain(text), is_prose=True)
    title = next((title for start, title in _TITLES.items() if text.startswith(start)), event.kind.capitalize())
    return Notice(title, plain(text), is_prose=event.kind in ("compaction", "recap") or "plan" in event.detail)


def plain(text: str) -> str:
    """Return `text` without the tags that wrap its parts, and with any part that is JSON as an outline."""
    parts = (part.strip("\n") for part in _TAG.split(strip_colours(text)))
    return "\n\n".join(_written_out(part) for part in parts if part.strip())


def outline(value: object) -> str:
    """Return a JSON value as indented lines of `name: value`, with a dash before each item of a list."""
    if isinstance(value, list):
        return "\n".join("- " + indent(outline(item), "  ").lstrip() for item in value)
    if not isinstance(value, dict):
        return value if isinstance(value, str) else json.dumps(value)
    return "\n".join(
        f"{name}:\n{indent(outline(item), '  ')}" if isinstance(item, list | dict) else f"{name}: {outline(item)}"
        for name, item in value.items()
    )


def _written_out(text: str) -> str:
    try:
        return outline(json.loads(text)) if text.lstrip().startswith("{") else text
    except (ValueError, RecursionError):
        return text


def _inside(tag: str, text: str) -> str:
    """Return an element's text. Its closing tag may be missing, if the notice was shortened."""
    return unescape(text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip())
