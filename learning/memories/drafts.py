"""Which clusters are worth a person's attention, and how each is worded and ranked."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import log

from learning.memories.lasting import for_now, stands_alone
from learning.memories.pitfalls import pitfall
from learning.memories.seen import CORRECTION, DECISION, PITFALL, PREFERENCE, Seen
from learning.memories.terms import terms_of
from learning.memories.vocabulary import PRACTICE

# How much a clause must sound like a rule, by how often it was said: once, twice, more.
ENOUGH_WEIGHT = (0.45, 0.2, 0.05)
FRUSTRATED = 0.5
MAX_FROM_ONE_TURN = 2
MAX_LONE_DECISIONS = 10


@dataclass(frozen=True, eq=False)
class Draft:
    members: Sequence[Seen]
    kind: str
    text: str
    score: float
    anchor: bool = False
    command: str = ""
    helpful: bool = True  # false for a pitfall with no known remedy


def drafts(clusters: Iterable[Sequence[Seen]]) -> list[Draft]:
    """Best first. One long prompt gives only its best few, and of decisions taken once only the latest count."""
    found = sorted(filter(None, map(draft, clusters)), key=lambda one: -one.score)
    lone = [one for one in found if one.kind == DECISION and occasions(one.members) == 1]
    outdated = set(sorted(lone, key=lambda one: one.members[-1].timestamp)[:-MAX_LONE_DECISIONS])
    kept, taken = [], Counter[frozenset[str]]()
    for one in found:
        turns = frozenset(seen.uuid for seen in one.members)
        if one not in outdated and taken[turns] < MAX_FROM_ONE_TURN:
            taken[turns] += 1
            kept.append(one)
    return kept


def draft(members: Sequence[Seen]) -> Draft | None:
    """`members` are oldest first."""
    times = occasions(members)
    support = 1 + log(times)
    if members[0].kind == PITFALL:
        if times < 2 or not ((found := pitfall(members)).helpful or times > 2):
            return None
        score = support * (0.8 if found.helpful else 0.3)
        return Draft(members, PITFALL, found.text, score, command=found.command, helpful=found.helpful)
    if members[0].kind == DECISION:
        last = members[-1]
        return Draft(members, DECISION, last.text, support * last.weight * 0.8, anchor=times > 1 and last.weight > 0.7)
    best, weight = wording(members), max(seen.weight for seen in members)
    if all(seen.detail.get("approved") for seen in members) and times < 3:
        return None
    if weight < ENOUGH_WEIGHT[min(times, 3) - 1] or stands_alone(best.text) < 0.7 or not _has_a_point(members):
        return None
    frustration = max(seen.frustration for seen in members)
    corrections = {seen.session_id for seen in members if seen.kind == CORRECTION}
    kind = CORRECTION if 2 * len(corrections) >= len({seen.session_id for seen in members}) else PREFERENCE
    anchor = times > 2 or (kind == CORRECTION and (times > 1 or frustration >= FRUSTRATED))
    return Draft(members, kind, best.text, support * (0.4 + weight) + 0.3 * frustration, anchor)


def occasions(members: Sequence[Seen]) -> int:
    """Sessions, but a long prompt that was pasted again to start over counts once."""
    by_session = {seen.session_id: seen.detail.get("turn", seen.session_id) for seen in members}
    return len(set(by_session.values()))


def wording(members: Sequence[Seen]) -> Seen:
    """The member with most of what they have in common and least else."""
    counts = Counter(word for seen in members for word in terms_of(seen.text).words)

    def fitness(seen: Seen) -> float:
        shares = [counts[word] / len(members) for word in terms_of(seen.text).words]
        typical = sum(share - 0.3 for share in shares) / (1 + 0.05 * len(shares))
        return typical + seen.weight + 2 * stands_alone(seen.text) - for_now(seen.text)

    return max(reversed(members), key=fitness)


def _has_a_point(members: Sequence[Seen]) -> bool:
    """What recurs must be more than a routine order, and about how to work unless it sounds like a rule."""
    if max(seen.weight for seen in members) >= ENOUGH_WEIGHT[0]:
        return True
    terms = [terms_of(seen.text) for seen in members]
    shared = [word for word, count in Counter(w for one in terms for w in one.words).items() if count * 2 > len(terms)]
    telling = any(word in one.telling or word in one.ruled_out for one in terms for word in shared)
    corrected = len({seen.session_id for seen in members if seen.kind == CORRECTION}) > 1
    return telling and (corrected or bool(PRACTICE.intersection(shared)) or occasions(members) > 2)
