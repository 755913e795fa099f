"""Refusing a regular expression that is malformed, or so slow that the hook would run out of time."""

import json
import re
import signal
import subprocess
import sys
from functools import lru_cache

from sessions_app.common.errors import UserError
from sessions_app.common.guards.texts import regex_of

_TRIAL_LENGTH = 1000  # characters, about a long line of code
# A search cannot be stopped from another thread, so it runs in a process that dies after 0.2 seconds of CPU time.
_TRIAL = """
import json, re, signal, sys
expression, flags, texts = json.load(sys.stdin)
for text in texts:
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.2)
    re.search(expression, text, flags)
"""
# Replacing these in order leaves a text like those that an expression matches: `if\s+\d{2}` becomes "if 1".
_TO_PLAIN_TEXT = (
    (r"\[\^(?:\\.|[^]])*]|\\[wSD]", "a"),  # [^"], \w
    (r"\[(\\.|.)(?:\\.|[^]])*]", r"\1"),  # [a-z]
    (r"\\[sW]", " "),
    (r"\\d", "1"),
    (r"\\n", "\n"),
    (r"\\t", "\t"),
    (r"\\[bBAZ]|\\(.)|\(\?[a-z]*[:=!)]|\{[\d,]+}|[()*+?^$|]", r"\1"),  # operators go, and `\.` becomes a dot
)
_LATER_CHOICES = re.compile(r"\|[^()]*")  # the `|b|c` of `(a|b|c)`


@lru_cache(256)
def checked_text(pattern: str) -> str:
    """Return a text pattern as it is. Raises UserError if it starts with `re:` and its expression cannot be used."""
    try:
        regex = regex_of(pattern)
    except (re.error, OverflowError) as error:
        raise UserError(f"`{pattern}` is no regular expression: {error}.") from None
    if not regex:
        return pattern
    if regex.search("") and regex.search("\0"):
        raise UserError(f"`{pattern}` matches every text, even an empty one.")
    given = json.dumps([regex.pattern, regex.flags, _hard_texts(regex.pattern)])
    trial = subprocess.run([sys.executable, "-I", "-S", "-c", _TRIAL], input=given, text=True, capture_output=True)
    if trial.returncode == -signal.SIGVTALRM:
        raise UserError(
            f"`{pattern}` takes too long on some texts, so the guard would run out of time. "
            "Take out repeats that are nested or that overlap, as in `(a+)+` and `.*.*`."
        )
    trial.check_returncode()
    return pattern


def _hard_texts(expression: str) -> list[str]:
    """Return texts that start like a match, repeat one piece of it many times, and then fail to match."""
    texts = set()
    for plain in {expression, _LATER_CHOICES.sub("", expression)}:
        for syntax, replacement in _TO_PLAIN_TEXT:
            plain = re.sub(syntax, replacement, plain)
        for start in range(len(plain)):
            for length in (1, 2, 3, 4, 6, 8):
                piece = plain[start : start + length]
                texts.add(plain[:start] + piece * (_TRIAL_LENGTH // len(piece)) + "\0")
    return sorted(texts)
