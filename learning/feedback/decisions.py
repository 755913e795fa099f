"""The reason for a decision, and the decisions that the agent states in its replies."""

import re
from dataclasses import dataclass

from learning.text.formatting import one_line
from learning.text.sentences import sentences

# "because the carrier rounds", "so that we can retry"
_BECAUSE = re.compile(
    r"(?:\b(?:because|since(?! (?:\d|then|last|yesterday))|the reason is|parce que?|porque|ya que|weil"
    r"|perché|потому что|так как)\b|因为|なぜなら)[ ,:]*(?P<cause>.{8,})"
    r"|\b(?P<purpose>(?:so that|so (?:we|it|they|users?) (?:can|(?:do|does|wo)n['’]?t)|to avoid|to prevent"
    r"|in order to|that way|otherwise|para que|damit|чтобы)\b.{8,})",
    re.I,
)
# "I chose Redis - it is already deployed"
_EXPLAINED = re.compile(r" [—–-] (?!and |but )(.{15,})")
# "I ", "I've deliberately ", or the start of the sentence
_I = r"(?:^|\bI(?:['’]ve| have|['’]ll| will|['’]m| am)? )(?:\w+ly )?"
# "I went with SQLite", "Decision: keep it"
_CHOSE = re.compile(
    rf"{_I}(?:chose|chosen|decided (?:to|on|against)|opted|settled on|picked(?! up)|(?:went|gone|go|going) with)\b"
    r"|\bI(?:['’]ve)? (?:deliberately|intentionally)\b|^(?:key )?(?:design )?decision: \w",
    re.I,
)
# "I kept the index". These verbs only report work, unless an alternative or a cause comes with them.
_DID = re.compile(r"(?:^|[,:—] )I(?:['’]ve| have)? (?:used|kept|left|put|made|switched|stored|placed)\b")
# "SQLite rather than Redis"
_OVER = re.compile(r"\b(?:rather than|instead of|over)\b", re.I)
# "I kept it because…"
_WEIGHED = re.compile(r"\b(?:because|since|rather than)\b")
# "Should I…?", "sorry, I used…"
_HEDGED = re.compile(r"\?|^(?:if|should|shall|once|unless)\b|\b(?:my mistake|by mistake|sorry|should have)\b", re.I)
# A fragment of each phrase above. Most replies have none, and skip the slower patterns.
_MAYBE = re.compile(r"[Cc]hose|ecided|pted|ettled|icked|[toge] with|ately|nally|ecision|because|since|rather than")


@dataclass(frozen=True)
class Decision:
    text: str
    reason: str
    confidence: float


def reason_in(text: str) -> str:
    """Return the first cause or purpose that `text` gives, in its own words, or ""."""
    for sentence in sentences(text[:1500]):
        if found := _BECAUSE.search(sentence):
            reason = found["cause"] or found["purpose"]
            in_brackets = sentence.count("(", 0, found.start()) > sentence.count(")", 0, found.start())
            return one_line(reason.partition(")")[0] if in_brackets else reason, 300).rstrip(".?。")
    return ""


def stated_decision(reply: str) -> Decision | None:
    """Return the first choice that the agent says it made, if it also gives a reason or an alternative."""
    if not _MAYBE.search(reply):
        return None
    for sentence in sentences(reply):
        if not 30 <= len(sentence) <= 500 or _HEDGED.search(sentence):
            continue
        if chose := _CHOSE.search(sentence):
            aside = _EXPLAINED.search(sentence, chose.end())
            reason = reason_in(sentence) or (one_line(aside[1], 300).rstrip(".") if aside else "")
            if reason or _OVER.search(sentence):
                return Decision(sentence, reason, 0.8 if reason else 0.6)
        elif (did := _DID.search(sentence)) and _WEIGHED.search(sentence, did.end()):
            return Decision(sentence, reason_in(sentence), 0.6)
    return None
