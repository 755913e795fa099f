"""Removing what the client, an editor or Toldonce itself wrapped around the conversation."""

import re

from sessions_app.common.colours import strip_colours

_TAGS = (
    r"system[-_]reminder|system[-_]instructions?|function_results|function_calls|env|claude_background_info"
    r"|fast_mode_info|local-command-caveat|user-prompt-submit-hook|session-start-hook|ide_[a-z_]+|hook_context|toldonce"
)
_OPENING = re.compile(rf"<({_TAGS})(?:\s[^<>]{{0,500}})?>")  # <system-reminder>


def strip_noise(text: str) -> str:
    """Return `text` without colour codes and tagged insertions. An unclosed tag stays: someone may be quoting it."""
    text = strip_colours(text)
    if "<" not in text:
        return text.strip()
    kept = []
    position = 0
    unclosed = set()
    for opening in _OPENING.finditer(text):
        tag = opening[1]
        if opening.start() < position or tag in unclosed:
            continue
        closing = f"</{tag}>"
        end = text.find(closing, opening.end())
        if end < 0:
            unclosed.add(tag)
        else:
            kept.append(text[position : opening.start()])
            position = end + len(closing)
    return ("".join(kept) + text[position:]).strip()
