"""Removing what the client, an editor or Toldonce itself wrapped around the conversation."""

import re

_TAGS = (
    r"system[-_]reminder|system[-_]instructions?|function_results|function_calls|env|claude_background_info"
    r"|fast_mode_info|local-command-caveat|user-prompt-submit-hook|session-start-hook|ide_[a-z_]+|hook_context|toldonce"
)
_OPENING = re.compile(rf"<({_TAGS})(?:\s[^<>]{{0,500}})?>")
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


def strip_noise(text: str) -> str:
    """A tag that is never closed stays, since someone may be talking about it."""
    if "\x1b" in text:
        text = _COLOUR.sub("", text)
    if "<" not in text:
        return text.strip()
    kept, position, unclosed = [], 0, set()
    for opening in _OPENING.finditer(text):
        tag = opening[1]
        if opening.start() < position or tag in unclosed:
            continue
        end = text.find(f"</{tag}>", opening.end())
        if end < 0:
            unclosed.add(tag)
        else:
            kept.append(text[position : opening.start()])
            position = end + len(tag) + 3
    return ("".join(kept) + text[position:]).strip()
