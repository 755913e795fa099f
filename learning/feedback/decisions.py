"""The reason for a decision, and the decisions that the agent states in its replies."""

import re
from dataclasses import dataclass

from learning.feedback.sentences import sentences
from learning.wording import one_line

_BECAUSE = re.compile(
    r"(?:\b(?:because|since(?! (?:\d|then|last|yesterday))|the reason is|parce que?|porque|ya que|weil"
    r"|perché|потому что|так как)\b|因为|なぜなら)[ ,:]*(?P<cause>.{8,})"
    r"|\b(?P<purpose>(?:so that|so (?:we|it|they|users?) (?:can|do|does|don['’]?t|doesn['’]?t|won['’]?t)|to avoid|to prevent|in order to|that way|otherwise"
    r"|para que|damit|чтобы)\b.{8,})",
    re.I,
)
_EXPLAINED = re.compile(r" [—–-] (?!and |but |I )(.{15,})")
_I = r"(?:^|\bI(?:['’]ve| have|['’]ll| will|['’]m| am)? )(?:\w+ly )?"
_CHOSE = re.compile(
    rf"{_I}(?:chose|chosen|decided (?:to|on|against)|opted|settled on|picked(?! up)|(?:went|gone|go|going) with)\b"
    r"|\bI(?:['’]ve)? (?:deliberately|intentionally)\b|^(?:key )?(?:design )?decision: \w",
    re.I,
)
# Verbs that only report work, unless an alternative or a cause comes with them.
_DID = re.compile(r"(?:^|[,:—] )I(?:['’]ve| have)? (?:used|kept|left|put|made|switched|stored|placed)\b")
_OVER = re.compile(r"\b(?:rather than|instead of|over)\b", re.I)
_WEIGHED = re.compile(r"\b(?:because|since|rather than)\b")
_HEDGED = re.compile(r"\?|^(?:if|should|shall|once|unless)\b|\b(?:my mistake|by mistake|sorry|should have)\b", re.I)
_MAYBE = re.compile(r"[Cc]hose|ecided|pted|ettled|icked|[toge] with|ately|nally|ecision|because|since|rather than")


@dataclass(frozen=True)
class Decision:
    text: str
    reason: str
    confidence: float


def reason_in(text: str) -> str:
    """The first cause or purpose that `text` gives, in its own words."""
    for sentence in sentences(text[:1500]):
        if found := _BECAUSE.search(sentence):
            reason = found["cause"] or found["purpose"]
            in_brackets = sentence.count("(", 0, found.start()) > sentence.count(")", 0, found.start())
            return one_line(reason.partition(")")[0] if in_brackets else reason, 300).rstrip(".?。")
    return ""


def reason_offered(option: str) -> str:
    """The reason that the agent gave along with a choice: "SQLite — no server to run"."""
    return reason_in(option) or (one_line(found[1], 300).rstrip(".") if (found := _EXPLAINED.search(option)) else "")


def stated_decision(reply: str) -> Decision | None:
    """The first choice that the agent says it made, if it also says why or over what."""
    for sentence in sentences(reply) if _MAYBE.search(reply) else []:
        if not 30 <= len(sentence) <= 500 or _HEDGED.search(sentence):
            continue
        if _CHOSE.search(sentence) and ((reason := reason_offered(sentence)) or _OVER.search(sentence)):
            return Decision(sentence, reason, 0.8 if reason else 0.6)
        if (did := _DID.search(sentence)) and _WEIGHED.search(sentence, did.end()):
            return Decision(sentence, reason_offered(sentence), 0.6)
    return None
