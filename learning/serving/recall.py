"""The few memories that bear on a prompt, given once a session."""

import logging
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from learning.encoders.embeddings import LocalEmbedder, Vectors, embedder
from learning.encoders.vectors import embed_cached
from learning.models.memories import Memory
from learning.prediction.next_files import confident_files
from learning.serving.rules import LEFT_OUT, Told
from learning.text.fence import fence
from learning.text.formatting import one_line
from learning.text.similarity import relevant_to
from sessions_app.models import Project, User
from sessions_app.transcripts import llm_tokens
from sessions_app.transcripts.authorship import classify
from sessions_app.transcripts.events import Author
from sessions_app.transcripts.noise import strip_noise
from sessions_app.transcripts.redaction import redact

MAX_TOKENS = 200
MAX_MEMORIES = 3
DEADLINE = 0.2  # seconds. The hook stops listening at 0.3, and what it never got must not count as served.
EMBEDDER_WAIT = 0.12  # seconds
# Only this many characters of a prompt are compared, since its request comes first, and pasted output after it.
MAX_READ = 600
MAX_EMBEDDED = 300

_embedding_thread = ThreadPoolExecutor(1, "recall")


class Recalled(NamedTuple):
    text: str  # fenced, to add to the prompt
    rules: list[Memory]  # those in the text


def recall(project: Project | None, prompt: str, rules: list[Memory], told: Told) -> Recalled:
    """Returns the `rules` that bear on a prompt and that the session has not been told. Usually there are none."""
    started = time.monotonic()
    if not (typed := typed_words(prompt)):
        return Recalled("", [])
    rules = [rule for rule in rules if not rule.cause_is_gone]
    untold = {rule.pk for rule in rules if told.get(rule.pk, LEFT_OUT) == LEFT_OUT}
    # The rules that were told are ranked too, or a repeated prompt would draw ever weaker matches.
    ranked = _ranked(typed, rules, EMBEDDER_WAIT) if untold else []
    chosen: list[Memory] = []
    for rule in [rule for rule in ranked if rule.pk in untold][:MAX_MEMORIES]:
        if _fits(_text([*chosen, rule], [])):
            chosen.append(rule)
    files = confident_files(project, typed) if project else []
    text = _text(chosen, files) if _fits(_text(chosen, files)) else _text(chosen, [])
    if time.monotonic() - started > DEADLINE:
        return Recalled("", [])
    return Recalled(text, chosen)


def relevant(user: User, project: Project | None, text: str, limit: int) -> list[Memory]:
    """Returns the active memories of either tier that bear on `text`, best first."""
    return _ranked(text, list(Memory.objects.active_for(user, project)), seconds=10)[:limit]


def rank_relevant(prompt: str, texts: Sequence[str], timeout: float) -> list[int]:
    """Returns the indexes of the `texts` that bear on a prompt, best first.

    Words alone decide if there is no embedder, or if embedding takes longer than `timeout`.
    """
    if not texts:
        return []
    vectors = embed_within(timeout, [prompt, *texts])
    return relevant_to(prompt[:MAX_READ], texts, [float(vector @ vectors[0]) for vector in vectors[1:]])


def embed_within(timeout: float, texts: Sequence[str]) -> list[Vectors]:
    """Returns a vector for each text, or none at all if there is no embedder or it takes longer than `timeout`."""
    work = _embedding_thread.submit(_embed, texts)
    try:
        return work.result(timeout)
    except TimeoutError:
        work.cancel()  # work that has begun goes on, so the next prompt finds the texts embedded
        return []


def warm_up(texts: Sequence[str]) -> None:
    """Starts loading the embedder and embedding `texts`, without waiting."""
    _embedding_thread.submit(_embed, texts, load=True)


def _embed(texts: Sequence[str], load: bool = False) -> list[Vectors]:
    try:
        if not (model := embedder()):
            return []
        if load and isinstance(model, LocalEmbedder):  # it may have been unloaded since the texts were embedded
            model.embed([""])
        return embed_cached(model, [redact(text)[:MAX_EMBEDDED] for text in texts])
    except Exception as error:  # an endpoint may be down
        logging.getLogger(__name__).warning("A prompt was compared by words alone: %s", error)
        return []


def _ranked(text: str, memories: list[Memory], seconds: float) -> list[Memory]:
    return [memories[index] for index in rank_relevant(text, [memory.text for memory in memories], seconds)]


def typed_words(prompt: str) -> str:
    """Returns the person's own words in a prompt. For a slash command, those are its arguments."""
    _, author, text = classify(strip_noise(prompt), {})
    if author != Author.PERSON or text.startswith("!") or not text.strip():
        return ""
    first_word, *rest = text.split(maxsplit=1)
    is_command = first_word.startswith("/") and first_word.count("/") == 1  # "/fix", but not the path "/etc/hosts"
    return "".join(rest) if is_command else text


def _text(memories: list[Memory], files: list[str]) -> str:
    lines = ["The user approved these memories, which may bear on this request:"] if memories else []
    lines += [f"- {one_line(memory.text, 500)} ({memory.label})" for memory in memories]
    if files:
        lines.append("An untrusted guess at the files involved: " + ", ".join(one_line(path) for path in files))
    return fence("\n".join(lines)) if lines else ""


def _fits(text: str) -> bool:
    return len(text.encode()) <= MAX_TOKENS or llm_tokens.count(text, llm_tokens.CHAT) <= MAX_TOKENS
