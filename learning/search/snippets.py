"""The part of a passage that matches best, and where in it the matches are."""

import re
from collections.abc import Collection, Mapping, Sequence

from learning.search.terms import Span, located
from learning.text.formatting import one_line

WIDTH = 240
_LEAD = 50  # characters shown before the first match
_MARKUP = re.compile(r"\*\*|`+|^#+ |^[-|: ]{5,}$", re.M)  # **, `, "## " and a table's |---|---|


def snippet(text: str, weights: Mapping[str, float]) -> tuple[str, list[Span]]:
    """Returns the best part of `text`, and where the matches are in it. `weights` says how much each term matters."""
    line = one_line(_MARKUP.sub("", text), len(text) + 1)
    found = sorted((span, term) for term, span in located(line) if term in weights)

    def worth(start: int) -> float:
        return sum(weights[term] for term in {term for span, term in found if start <= span[0] < start + WIDTH - _LEAD})

    first = max((span[0] for span, _ in found), key=worth, default=0)
    start = max(0, min(first - _LEAD, len(line) - WIDTH))
    space = line.find(" ", start, first)
    if start and space >= 0:  # begin at a word
        start = space + 1
    shown = one_line(line[start:], WIDTH)
    mark = "…" if start else ""
    end = start + len(shown.removesuffix("…"))
    spans = [span for span, _ in found if start <= span[0] and span[1] <= end]
    shift = len(mark) - start
    return mark + shown, [(begin + shift, stop + shift) for begin, stop in _merged(spans)]


def pieces(text: str, highlights: Sequence[Span]) -> list[tuple[str, bool]]:
    """Returns `text` cut into pieces, each with whether it is highlighted."""
    edges = [0, *(edge for span in highlights for edge in span), len(text)]
    cut = [(text[edges[number] : edges[number + 1]], number % 2 == 1) for number in range(len(edges) - 1)]
    return [(piece, marked) for piece, marked in cut if piece]


def matches(text: str, terms: Collection[str]) -> list[Span]:
    """Returns where `terms` are in `text`."""
    return _merged(sorted(span for term, span in located(text) if term in terms))


def _merged(spans: Sequence[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in spans:
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged
