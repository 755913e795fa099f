"""Which clusters are worth a person's attention, and how each is worded and ranked."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import log

from learning.memories.extract.clauses import forbids
from learning.memories.extract.rule_score import for_now, inquires, is_errand, names_code, reaches_beyond, stands_alone
from learning.memories.observations import CORRECTION, DECISION, PITFALL, PREFERENCE, Observation
from learning.memories.suggest.pitfalls import pitfall_drafts
from learning.summaries.facts import TRUNKS
from learning.text.similarity import opposed
from learning.text.vocabulary import PRACTICE, stem
from learning.text.words import terms_of

# How much a clause must sound like a rule, by how often it was said: once, twice, more.
ENOUGH_WEIGHT = (0.4, 0.2, 0.01)
LONE_REMARK, CLEAR_RULE = 0.55, 0.8
PARAPHRASE = 0.8  # the cosine at which words in common no longer matter
FRUSTRATED = 0.5
MAX_FROM_ONE_TURN = MAX_FROM_ONE_CLUSTER = 3
MAX_LONE_DECISIONS = 3
MAX_WORDINGS = 30


@dataclass(frozen=True, eq=False)
class Draft:
    members: Sequence[Observation]  # oldest first
    source: Observation  # the one that it is worded from
    kind: str
    text: str
    score: float
    top_tier: bool = False
    command: str = ""
    helpful: bool = True  # false for a pitfall with no known remedy


def drafts(clusters: Iterable[Sequence[Observation]]) -> list[Draft]:
    """Best first. One long prompt gives only its best few, and of decisions taken once only the latest count."""
    found = sorted((one for members in clusters for one in drafts_of(members)), key=lambda one: -one.score)
    lone = [one for one in found if one.kind == DECISION and distinct_sessions(one.members) == 1]
    outdated = set(sorted(lone, key=lambda one: one.members[-1].timestamp)[:-MAX_LONE_DECISIONS])
    kept: list[Draft] = []
    taken = Counter[frozenset[str]]()
    for one in found:
        turns = frozenset(seen.uuid for seen in one.members)
        if (twin := next((at for at, better in enumerate(kept) if _restates(one, better)), None)) is not None:
            members = sorted([*kept[twin].members, *one.members], key=lambda seen: seen.timestamp)
            kept[twin] = replace(kept[twin], members=members)
        elif one not in outdated and taken[turns] < MAX_FROM_ONE_TURN:
            taken[turns] += 1
            kept.append(one)
    return kept


def drafts_of(cluster: Sequence[Observation]) -> Iterator[Draft]:
    """One subject may hold several instructions, and one of them may add a recurring detail to another."""
    for found in range(MAX_FROM_ONE_CLUSTER):
        if not cluster or not (best := draft(cluster)) or (found and best.source.weight < ENOUGH_WEIGHT[0]):
            return
        yield best
        taken, left_out = set(best.members), _recurring(cluster) - set(terms_of(best.text).words)
        cluster = [seen for seen in cluster if seen not in taken or len(left_out & {*terms_of(seen.text).words}) > 1]


def _recurring(cluster: Sequence[Observation]) -> set[str]:
    """The distinctive words that were said in three sessions or more."""
    said = {(word, seen.session_id) for seen in cluster for word in terms_of(seen.text).distinctive}
    return {word for word, sessions in Counter(word for word, _ in said).items() if sessions > 2}


def draft(members: Sequence[Observation]) -> Draft | None:
    """`members` are one cluster, oldest first."""
    if members[0].kind == PITFALL:
        return _pitfall(members)
    if members[0].kind == DECISION:
        return _decision(members)
    wordings = {seen.text: seen for seen in sorted(members, key=lambda seen: seen.weight)[-MAX_WORDINGS:]}
    found = filter(None, (_instruction(seen, members) for seen in wordings.values()))
    return max(found, key=_fitness, default=None)


def distinct_sessions(members: Sequence[Observation]) -> int:
    """Sessions, but a prompt that was sent again to start over counts once."""
    prompts = {seen.session_id: seen.detail.get("turn") or seen.detail.get("resent") for seen in members}
    return len({prompt or session for session, prompt in prompts.items()})


def _pitfall(members: Sequence[Observation]) -> Draft | None:
    found = pitfall_drafts(members, [])
    return Draft(members, members[-1], PITFALL, found[0].text, found[0].score) if found else None


def _decision(members: Sequence[Observation]) -> Draft:
    """Taken once, it is about the work of one branch, and the branch's name is the context that it needs."""
    last, times = members[-1], distinct_sessions(members)
    branch = last.detail.get("branch", "")
    text = last.text if times > 1 or branch in TRUNKS else f"On {branch[:60]}: {last.text}"
    return Draft(members, last, DECISION, text, (1 + log(times) / 3) * last.weight, top_tier=times > 2)


def _instruction(source: Observation, cluster: Sequence[Observation]) -> Draft | None:
    """A cluster is often only a subject. What supports a wording is the members that say most of it."""
    members = [seen for seen in cluster if seen is source or _supports(seen, source)]
    times = distinct_sessions(members)
    corrected = distinct_sessions([seen for seen in members if seen.kind == CORRECTION])
    if source.weight < min_rule_score(times, corrected) or not _is_worded_to_last(source, members):
        return None
    frustration = max(seen.frustration for seen in members)
    kind = CORRECTION if 2 * corrected >= times else PREFERENCE
    top_tier = times > 2 or (kind == CORRECTION and (times > 1 or frustration >= FRUSTRATED))
    score = (1 + log(times)) * (0.4 + source.weight) + 0.3 * frustration
    return Draft(members, source, kind, _without_asides(source, members), score, top_tier)


def _is_worded_to_last(source: Observation, members: Sequence[Observation]) -> bool:
    """The less often it was said, the more its words have to show that it lasts."""
    text, times = source.text, distinct_sessions(members)
    typed = distinct_sessions([seen for seen in members if not seen.detail.get("approved")])
    if stands_alone(text) < 0.7 or (times < 3 and not typed) or (is_errand(text) and (typed < 3 or names_code(text))):
        return False
    if source.weight < CLEAR_RULE and (for_now(text) or inquires(text) or text.count('"') > 2):
        return False
    if source.weight >= ENOUGH_WEIGHT[0] and reaches_beyond(text, source.detail.get("instructs", False)):
        return True
    return times > 1 and _is_way_of_working(source, members)


def min_rule_score(times: int, corrected: int) -> float:
    """A second correction counts as much as a third request, and a lone remark that corrects nothing least."""
    if times == 1 and not corrected:
        return LONE_REMARK
    return ENOUGH_WEIGHT[2 if corrected > 1 else min(times, 3) - 1]


def _supports(seen: Observation, source: Observation) -> bool:
    """Two clauses that both sound like rules may put it in quite different words."""
    if min(seen.weight, source.weight) >= CLEAR_RULE:
        return True
    if inquires(seen.text) or (for_now(seen.text) and not seen.detail.get("instructs")):
        return False
    if forbids(source.text) and opposed(terms_of(source.text), terms_of(seen.text)):
        return False
    if seen.vector is not None and source.vector is not None and seen.vector @ source.vector >= PARAPHRASE:
        return True
    wanted, own = terms_of(source.text), terms_of(seen.text).words
    shared = set(wanted.words).intersection(own)
    if wanted.distinctive and not shared.intersection(wanted.distinctive):
        return False
    if wanted.ruled_out and wanted.ruled_out <= terms_of(seen.text).ruled_out:
        return True
    return len(shared) >= max(0.4 * len(wanted.words), 3) or len(shared) >= 0.6 * len({*wanted.words, *own})


def _is_way_of_working(source: Observation, members: Sequence[Observation]) -> bool:
    """What recurs must be more than a routine order: it says how, and is about practice or had to be corrected."""
    terms, shared_words = terms_of(source.text), _shared_words(source, members)
    if len(shared_words) < max(2 - bool(terms.ruled_out), len(terms.words) / 2) or not shared_words & {
        *terms.distinctive,
        *terms.ruled_out,
    }:
        return False
    if source.detail.get("foreign"):
        return distinct_sessions(members) > 2
    verbatim = distinct_sessions([seen for seen in members if terms_of(seen.text) == terms])
    if not source.detail.get("instructs") or ("turn" in source.detail and verbatim < 2):
        return False
    corrected = distinct_sessions([seen for seen in members if seen.kind == CORRECTION])
    return bool(PRACTICE & shared_words) or corrected > 1 or verbatim > 2 or source.weight >= ENOUGH_WEIGHT[1]


def _shared_words(source: Observation, members: Sequence[Observation]) -> set[str]:
    """The words of `source` that most of the members have."""
    counts = Counter(word for seen in members for word in terms_of(seen.text).words)
    return {word for word in terms_of(source.text).words if 2 * counts[word] > len(members)}


def _without_asides(source: Observation, members: Sequence[Observation]) -> str:
    """What stands in brackets and does not recur was meant for one occasion."""
    shared_words = _shared_words(source, members)
    return re.sub(
        r" \([^()]*\)", lambda aside: aside[0] * bool(shared_words & set(terms_of(aside[0]).words)), source.text
    )


def _fitness(one: Draft) -> float:
    """The best wording has everything that recurs and little else, and is how the person usually puts it."""
    terms, shared_words = terms_of(one.source.text), _shared_words(one.source, one.members)
    distinctive = min(3, len(shared_words.intersection(terms.distinctive))) if len(one.members) > 1 else 0
    usual = min(3, sum(seen.text.lower() == one.text.lower() for seen in one.members))
    clutter = len(terms.words) - len(shared_words) + 2 * len(re.findall(r"[(+&]| - ", one.source.text))
    spellings = Counter(word for seen in one.members for word in set(re.findall(r"\w+", seen.text.lower())))
    odd = [word for word in re.findall(r"\w+", one.text.lower()) if spellings[word] == 1 and stem(word) in shared_words]
    typos = len(odd) if len(one.members) > 2 else 0
    return one.score * stands_alone(one.text) + 0.5 * distinctive + 0.1 * usual - 0.12 * clutter - 0.3 * typos


def _restates(one: Draft, better: Draft) -> bool:
    """A clause that rides along with different orders lands in several clusters, and a rule may be a decision too."""
    if PITFALL in (one.kind, better.kind) or opposed(terms_of(one.text), terms_of(better.text)):
        return False
    if DECISION in (one.kind, better.kind):
        return (one.source.uuid, one.source.text) == (better.source.uuid, better.source.text)
    own, others = set(terms_of(one.text).distinctive), set(terms_of(better.text).distinctive)
    return len(own & others) >= max(2, 0.7 * len(own)) or (len(others) > 1 and others < own)
