"""Whether one line only says again what another does. A wrong yes loses a rule, so these err towards no."""

import re

from learning.text.vocabulary import stem
from learning.text.wording import terms_of

_REASON = re.compile(r"\b(because|since)\b.*|[,;.] (it|they|that)\b.*", re.I)  # "…, it breaks the build"
_CONDITION = re.compile(r"\b(if|unless|until|except)\b", re.I)  # "push if the tests pass"
# Words that say how long or where a rule holds, and not what it asks for.
_SCOPE_WORDS = set(terms_of("repo repository project codebase rule convention future forward time whenever").words)
# Verbs that can stand for each other: "open a draft PR", "create a draft PR".
_LIGHT_VERBS = {stem(verb) for verb in ("add", "create", "execute", "open", "raise", "run", "write")}


def adds_nothing(new: str, known: str) -> bool:
    """Returns whether `known` names all that `new` does, leaving aside a reason that `new` gives."""
    return _subject(new) <= set(terms_of(known).words)


def names_something_else(one: str, other: str) -> bool:
    """Returns whether each line names something that the other lacks.

    "Run the typecheck before committing" and "Run the tests before committing" do.
    """
    return bool(object_of(one) - _subject(other)) and bool(object_of(other) - _subject(one))


def asks_for_all_of(clause: str, order: str) -> bool:
    """Returns whether `clause` asks for all that `order` does, and no more narrowly."""
    if _CONDITION.search(clause) and not _CONDITION.search(order):
        return False
    asked = terms_of(clause)
    ruled_out = terms_of(order).ruled_out
    if 0 < len(ruled_out) < 3 and ruled_out < asked.ruled_out:
        return False  # "don't commit to main" does not ask for "don't commit"
    return object_of(order) <= set(asked.words) and (object_of(order) & asked.ruled_out) <= ruled_out


def _subject(line: str) -> set[str]:
    return set(terms_of(_REASON.sub("", line)).words) - _SCOPE_WORDS


def object_of(line: str) -> set[str]:
    """Returns the subject without a light verb that leads it, unless that would leave only one word."""
    subject = _subject(line)
    verb = _LIGHT_VERBS.intersection(terms_of(line).words[:1])
    return subject - verb if len(subject) > 2 else subject
