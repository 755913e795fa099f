"""What the person chose in the agent's dialog."""

import re

from learning.text.formatting import one_line
from learning.text.sentences import split_sentences
from learning.text.wording import terms_of
from sessions_app.transcripts.events import Event
from sessions_app.transcripts.fields import as_dict

MAX_CHOICE = 220  # characters
# Questions about what to do next, or about what happened, settle nothing: "Ready to proceed?"
_PASSING = re.compile(
    r"\b(proceed|continue|next|ready|start|begin|work on|looks? (good|right)|correct|approve|accept|confirm"
    r"|anything else|like (me )?to do|do you have|already|failing|failed|skip|cancel)\b",
    re.I,
)
_RECOMMENDED = re.compile(r"\s*\(Recommended[^)]*\)")  # "Redis (Recommended)"


def choices(call: Event) -> list[str]:
    """Returns each choice in `call` that means something later, as "Which queue for invoices? → Redis"."""
    found = []
    for question, answer in as_dict(call.detail.get("answers")).items():
        asked = next((one for one in split_sentences(question) if one.endswith(("?", "？"))), "")
        chosen = _RECOMMENDED.sub("", str(answer))
        line = one_line(f"{asked} → {chosen}", MAX_CHOICE + 1)
        settles = len(terms_of(asked).distinctive) > 1 and chosen.strip() and "?" not in chosen
        fits = len(line) <= MAX_CHOICE and not line.endswith("…")
        if settles and fits and not _PASSING.search(line):
            found.append(line)
    return found
