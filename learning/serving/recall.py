"""The few memories that bear on a prompt, given once a session."""

import logging
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from learning.encoders.embeddings import embedder
from learning.encoders.vectors import embed_cached
from learning.models.memories import Memory
from learning.models.serving import Serving
from learning.prediction.next_files import confident_files
from learning.serving.rules import LEFT_OUT, Told, told_of
from learning.text.fence import fence
from learning.text.formatting import one_line
from learning.text.similarity import relevant_to
from sessions_app.database.deferred import defer
from sessions_app.models import Project, User
from sessions_app.transcripts import tokens
from sessions_app.transcripts.authorship import classify
from sessions_app.transcripts.events import Author
from sessions_app.transcripts.noise import strip_noise

MAX_TOKENS = 200
MAX_MEMORIES = 3
# In seconds. The hook stops listening 0.3 s after it starts, and what it never got must not count as served.
DEADLINE, EMBEDDER_WAIT = 0.2, 0.12


MAX_READ, MAX_EMBEDDED = 600, 300  # characters; a prompt's request comes first, and pasted output after it

_thread = ThreadPoolExecutor(1, "recall")


def recall(
    user: User, project: Project | None, sid: str, prompt: str, rules: list[Memory], told: Told | None = None
) -> str:
    """Fenced text to add to a prompt, usually nothing: the `rules` that the session lacks. They join `told`."""
    started = time.monotonic()
    if not (typed := typed_words(prompt)):
        return ""
    if told is None and rules:
        had = set(Serving.objects.filter(user=user, sid=sid).values_list("memory", flat=True))
        had |= {rule.pk for rule in rules if rule.written_in}
    else:
        had = {pk for pk, words in (told or {}).items() if words != LEFT_OUT}
    # Those that it has compete too, or a repeated prompt would draw ever weaker matches.
    ranked = _ranked(typed, rules, EMBEDDER_WAIT) if any(rule.pk not in had for rule in rules) else []
    chosen: list[Memory] = []
    for memory in [memory for memory in ranked if memory.pk not in had][:MAX_MEMORIES]:
        if _fits(_text([*chosen, memory], [])):
            chosen.append(memory)
    files = confident_files(project, typed) if project else []
    text = _text(chosen, files) if _fits(_text(chosen, files)) else _text(chosen, [])
    if time.monotonic() - started > DEADLINE:
        return ""
    if servings := [Serving(memory=memory, user=user, sid=sid, via="recall") for memory in chosen]:
        defer(lambda: Serving.objects.bulk_create(servings))
    if told is not None:
        told.update(told_of(chosen))
    return text


def relevant(user: User, project: Project | None, text: str, limit: int) -> list[Memory]:
    """The active memories of either tier that bear on `text`, best first."""
    return _ranked(text, list(Memory.objects.active_for(user, project)), seconds=10)[:limit]


def rank_relevant(prompt: str, texts: Sequence[str], timeout: float) -> list[int]:
    """Indexes into `texts`, best first. Words alone decide if there is no embedder, or it takes over `timeout`."""
    if not texts:
        return []
    work = _thread.submit(_cosines, prompt, texts)
    try:
        cosines = work.result(timeout)
    except TimeoutError:
        work.cancel()  # work that has begun goes on, so the next prompt finds the texts embedded
        cosines = []
    return relevant_to(prompt[:MAX_READ], texts, cosines)


def warm_up(texts: Sequence[str]) -> None:
    """Start loading the embedder and embedding `texts`, without waiting."""
    if texts:
        _thread.submit(_cosines, texts[0], texts)


def _cosines(prompt: str, texts: Sequence[str]) -> list[float]:
    try:
        if not (model := embedder()):
            return []
        asked = model.embed([prompt[:MAX_EMBEDDED]])[0]
        return [float(vector @ asked) for vector in embed_cached(model, [text[:MAX_EMBEDDED] for text in texts])]
    except Exception as error:  # an endpoint may be down
        logging.getLogger(__name__).warning("Recall went by words alone: %s", error)
        return []


def _ranked(text: str, memories: list[Memory], seconds: float) -> list[Memory]:
    return [memories[at] for at in rank_relevant(text, [memory.text for memory in memories], seconds)]


def typed_words(prompt: str) -> str:
    """The person's own words; of a slash command, its arguments."""
    _, author, text = classify(strip_noise(prompt), {})
    name, arguments = [*text.split(maxsplit=1), "", ""][:2]
    if author != Author.PERSON or text.startswith("!"):
        return ""
    return arguments if name.startswith("/") and name.count("/") == 1 else text


def _text(memories: list[Memory], files: list[str]) -> str:
    lines = ["The user approved these memories, which may bear on this request:"] if memories else []
    lines += [f"- {one_line(memory.text, 500)} ({memory.label})" for memory in memories]
    if files:
        lines.append("An untrusted guess at the files involved: " + ", ".join(one_line(path) for path in files))
    return fence("\n".join(lines)) if lines else ""


def _fits(text: str) -> bool:
    return len(text.encode()) <= MAX_TOKENS or tokens.count(text, tokens.CHAT) <= MAX_TOKENS
