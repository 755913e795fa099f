"""Picking the few words worth repeating from a prompt, a reply or the agent's dialog."""

import re

from learning.text.formatting import one_line
from learning.text.sentences import sentences as markdown_sentences
from learning.text.sentences import split_sentences, without_code
from learning.text.wording import count_words, terms_of
from sessions_app.common.tools import part_of
from sessions_app.transcripts.events import Event

# In characters:
MAX_REQUEST = 220
MAX_GIST = 240
MAX_STILL_OPEN = 260
MAX_CHOICE = 220

_PASTED = re.compile(r"\[(Image|Pasted text) #\d+[^\]]*\]")  # "[Image #1]"
_DECORATION = re.compile("[✅✔✓🎉⚠\ufe0f]")
_LINK = re.compile(r"\[([^\]\n]{1,200})\]\([^)\s]{1,500}\)")  # "[the docs](https://example.com)"
# "Perfect!", "Now let me check…"
_FILLER = re.compile(
    r"(perfect|great|excellent|done|all done|all set|ok(ay)?|sure|got it|understood|good( \w+)?|summary|yes|right"
    r"|you'?re (absolutely )?right|here'?s (a |the )?(summary|what)\b.*|(now )?let me\b.*)\W*$",
    re.I,
)
# "Shall I push?", "let me know if…"
_OFFER = re.compile(r"\?|\b(if you('d)? (want|like|prefer)|let me know|say the word|feel free|happy to)\b", re.I)
# "Next steps:", "two tests are still failing"
_OPEN = re.compile(
    r"^(next( steps?| up)?|remaining( \w+)?|still (open|to do|needed)|to ?do|outstanding|open (items?|questions?)"
    r"|what'?s (left|next)|not (yet )?done|left to do|follow-ups?)\s*(:|$|[—–])"
    r"|\b(the next (step|task) (is|would be)|still (needs? to|fails?|failing|open|missing|to be)|not yet \w+ed"
    r"|(is|are) not (started|implemented)|remains? (open|to be)|(have|has)(n't| not) \w+( \w+){0,4} yet"
    r"|blocked (on|by))\b",
    re.I,
)
# "nothing remains open", "Remaining: none"
_NOTHING_OPEN = re.compile(
    r"\b(no|nothing|none|zero|if)\b[^.]{0,30}\b(still|remain|left|open)|:\s*(none|nothing)\b", re.I
)
# "No, use tabs", "don't mock it", "from now on…", "we use pnpm, never npm", "why did you delete that?"
_REACTION = re.compile(
    r"\W*(?:(?:ok(?:ay)?|hm+|ugh|oh|also|and|but|please|sorry|hey)\W+)*"
    r"(?:no+(?:pe)?\s*[,.!—–-]|no+ (?:no|i|we|that|not|use)\b|(?:don['’]?t|do not|never|always|not (?:that|like|quite)"
    r"|stop(?: \w+ing|(?=\s*[,.!]))|wait(?=\s*[,.!])|wrong|actually|from now on|going forward|remember"
    r"|why (?:did|are) you"
    r"|(?:that|this)(?:['’]?s| is) (?:not|wrong)|i (?:said|told|meant|asked|didn['’]?t|don['’]?t want)"
    r"|you (?:forgot|missed|broke|didn['’]?t|should(?:n['’]?t| not| have))|(?:undo|revert) (?:that|it)"
    r"|we (?:use|never|always|don['’]?t))\b|use [^.?]{1,40}(?:, (?:not|never)| instead)\b)",
    re.I,
)
# "# Plan: Add a cart"
_HEADING = re.compile(r"^#+\s*(?:(?:implementation )?plan\s*[:—–-]\s*)?(.+)", re.M | re.I)
# Questions about what to do next, or about what happened, settle nothing: "Ready to proceed?"
_PASSING = re.compile(
    r"\b(proceed|continue|next|ready|start|begin|work on|looks? (good|right)|correct|approve|accept|confirm"
    r"|anything else|like (me )?to do|do you have|already|failing|failed|skip|cancel)\b",
    re.I,
)
_RECOMMENDED = re.compile(r"\s*\(Recommended[^)]*\)")  # "Redis (Recommended)"


def request_of(text: str) -> str:
    """Returns a prompt without the logs and images pasted into it."""
    words = _PASTED.sub("", without_code(text[:4000], " … ")).strip()
    if is_substantial(words):
        return one_line(words, MAX_REQUEST)
    with_code = _PASTED.sub("", text).replace("```", "").strip()  # too little is left without what was pasted
    return one_line(with_code or text, MAX_REQUEST)


def is_substantial(request: str) -> bool:
    """Whether a request says what the work is, unlike "yes, go on" or "commit and push"."""
    return count_words(request) > 5


def is_reaction(request: str) -> bool:
    """Whether a request corrects the agent or lays down a rule, and so does not say what the work is."""
    return bool(_REACTION.match(request))


def is_bare_command(request: str) -> bool:
    """Whether a request is a slash command with no arguments."""
    return request.startswith("/") and len(request.split()) == 1


def plan_title(plan: str) -> str:
    return one_line(heading[1], 120) if (heading := _HEADING.search(plan)) else ""


def gist(reply: str) -> str:
    """Returns a reply's first real paragraph, without pleasantries, headings and offers."""
    kept = ""
    for paragraph in re.split(r"\n\s*\n", _without_headings(without_code(reply[:3000]))):
        sentences = [one for one in _sentences(paragraph) if not _FILLER.match(one) and not _OFFER.search(one)]
        if len(kept) >= 50 and not kept.endswith(":"):
            break
        for sentence in sentences:
            if len(kept) >= 50 and len(kept) + len(sentence) > MAX_GIST:
                return _rounded_off(kept)
            kept = _join(kept, sentence)
    return _rounded_off(kept)


def _rounded_off(text: str) -> str:
    """Returns `text` cut to `MAX_GIST`, without a last sentence that only announces a list."""
    before, stop, _ = text.rpartition(". ")
    return one_line(before + "." if stop and text.endswith(":") else text.rstrip(":"), MAX_GIST)


def still_open(reply: str) -> str:
    """Returns what the end of a reply says is left to do. An offer to do more does not count."""
    ending = reply[-1200:].partition("\n")[2] if len(reply) > 1200 else reply  # from the start of a line
    sentences = _sentences(ending)
    for number, sentence in enumerate(sentences):
        if not _OPEN.search(sentence) or _OFFER.search(sentence) or _NOTHING_OPEN.search(sentence):
            continue
        if sentence.endswith(":") or len(sentence.split()) <= 2:  # a heading: its items follow
            items = [item for item in sentences[number + 1 : number + 4] if not _OFFER.search(item)]
            if not items or re.match(r"(?i)none|nothing", items[0]):
                continue
            sentence = sentence.rstrip(":") + ": " + "; ".join(item.rstrip(".") for item in items)
        return one_line(sentence, MAX_STILL_OPEN)
    return ""


def _without_headings(text: str) -> str:
    """Returns `text` without lines such as "## Summary" and "**Changes:**"."""
    return re.sub(r"^\s*(#{1,6} .*|\*\*[^*\n]{1,40}\*\*:?\s*)$", "", text, flags=re.M)


def _join(kept: str, sentence: str) -> str:
    if not kept:
        return sentence
    separator = " " if kept[-1] in ".!:。" else "; "
    return kept + separator + sentence


def _sentences(text: str) -> list[str]:
    found = markdown_sentences(_DECORATION.sub("", _LINK.sub(r"\1", text)))
    return [sentence for sentence in found if not sentence.startswith(("`★", "`─"))]


def choices(call: Event) -> list[str]:
    """Returns each choice in `call` that means something later, as "Which queue for invoices? → Redis"."""
    found = []
    for question, answer in part_of(call.detail, "answers").items():
        asked = next((one for one in split_sentences(question) if one.endswith(("?", "？"))), "")
        chosen = _RECOMMENDED.sub("", str(answer))
        line = one_line(f"{asked} → {chosen}", MAX_CHOICE + 1)
        settles = len(terms_of(asked).distinctive) > 1 and chosen.strip() and "?" not in chosen
        fits = len(line) <= MAX_CHOICE and not line.endswith("…")
        if settles and fits and not _PASSING.search(line):
            found.append(line)
    return found
