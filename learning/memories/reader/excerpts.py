"""The little of a turn that the reader is shown: the person's own words, and what they were answering."""

from itertools import groupby

from learning.text.formatting import one_line
from learning.text.sentences import without_code
from learning.text.wording import count_words
from sessions_app.transcripts.events import Outcome
from sessions_app.transcripts.turns import Turn

# In characters:
SHOWN_WHOLE = 500  # a turn up to this long is never cut
MAX_TURN = 2400
MAX_PASTE = 120  # of each pasted log or piece of code
SHORT_TURN = 80  # a turn this short means little without what it answers


def own_words(text: str) -> str:
    """Returns a typed turn as one line. In a long turn, what was pasted is cut first, wherever it stands."""
    if len(text) <= SHOWN_WHOLE:
        return one_line(text, SHOWN_WHOLE)
    lines = [line for line in without_code(text, instead="\n[code]\n").splitlines() if line.strip()]
    parts = []
    for is_prose, run in groupby(lines, _is_prose):
        parts.append(one_line(" ".join(run), len(text) if is_prose else MAX_PASTE))
    shown = " ".join(parts)
    if len(shown) <= MAX_TURN:
        return shown
    return f"{shown[: MAX_TURN // 2]} […] {shown[-MAX_TURN // 2 :]}"


def _is_prose(line: str) -> bool:
    """Whether a line reads as a sentence, and not as output, code, a table or a quotation."""
    if line.startswith(("    ", "\t", ">", "|", "$ ")) or count_words(line) < 3:
        return False
    return sum(character.isalpha() or character.isspace() for character in line) >= 0.8 * len(line)


def what_it_answers(turn: Turn, typed: str) -> str:
    """Returns a bracketed line with the call that the turn stopped, or with the agent's last words before it."""
    before = turn.previous
    if not before:
        return ""
    if before.calls and (before.interrupted or not before.closing):
        refused = [call for call in before.calls[-3:] if call.outcome == Outcome.REFUSED]
        call = (refused or before.calls)[-1]
        what = one_line(call.subject or call.plan or " ".join(call.questions), 120)
        return f"[{'the user stopped' if before.interrupted else 'the agent was at'} {call.tool_name}: {what}]"
    if not before.replies:
        return ""
    reply = without_code(before.replies[-1].text).replace("**", "")
    size = 220 if len(typed) < SHORT_TURN else 130
    ending = reply if len(reply) <= size else "…" + reply[-size:].split(" ", 1)[-1]
    return f"[agent: {one_line(ending, size + 1)}]"
