"""Reading the fields of records, which may hold anything. A value of the wrong type reads as an empty one."""

from datetime import UTC, datetime

from sessions_app.common.json_lines import Record


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def as_name(value: object) -> str:
    """Return an id or a name, cut short enough to index."""
    return value[:200] if isinstance(value, str) else ""


def as_count(value: object) -> int:
    """Return a count that fits an integer column."""
    return value if type(value) is int and 0 <= value < 2**31 else 0


def as_time(value: object) -> datetime | None:
    """Return an ISO 8601 time in UTC. A time with no zone is taken to be UTC."""
    try:
        moment = datetime.fromisoformat(as_text(value))
    except ValueError:
        return None
    if not 1970 < moment.year < 3000:
        return None
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def blocks_of(content: object) -> list[Record]:
    """Return the objects in a message's content. A plain string is one block of text."""
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []


def text_in(content: object) -> str:
    """Return the text blocks of a message's content, joined."""
    if isinstance(content, str):
        return content
    return "\n".join(as_text(block.get("text")) for block in blocks_of(content) if block.get("type") == "text")
