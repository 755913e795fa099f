"""Clustering a project's observations, and bringing its memories in line with the clusters."""

from collections import defaultdict
from collections.abc import Sequence

from django.db import transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Greatest

from learning.guards.proposals import propose_guard
from learning.memories import observations
from learning.memories.curation import withdraw
from learning.memories.evidence import cite
from learning.memories.instruction_files import mark_written
from learning.memories.observations import DECISION, PITFALL, Observation
from learning.memories.suggest.clusters import Clusters
from learning.memories.suggest.drafts import Draft, drafts
from learning.memories.suggest.habits import Habits
from learning.memories.suggest.known import MemoryIndex, precedence, show_beside_active
from learning.models.memories import Evidence, Memory, MemoryQuerySet
from learning.models.memories import Observation as StoredObservation
from learning.text.similarity import drops_key_words, share_of_words
from learning.text.words import terms_of
from sessions_app.models import Project

VERSION = 1


class Citations:
    """Which memories cite which observations. One turn can hold several, so the words must match too."""

    def __init__(self, evidence: QuerySet[Evidence]) -> None:
        memories = Memory.objects.filter(id__in=evidence.values("memory")).in_bulk()
        self._by_turn: dict[tuple[int, str], list[tuple[Memory, str]]] = defaultdict(list)
        for memory, session, uuid, quote in evidence.values_list("memory", "session", "uuid", "quote"):
            if memory in memories:
                self._by_turn[session, uuid].append((memories[memory], quote))

    def of(self, members: Sequence[Observation]) -> list[Memory]:
        found = {
            memory
            for seen in members
            for memory, quote in self._by_turn.get((seen.session_id, seen.uuid), ())
            if seen.kind == PITFALL or share_of_words(terms_of(quote), terms_of(seen.text)) > 0.7
            if not (memory.derived and (memory.kind == DECISION) != (seen.kind == DECISION))
        }
        return sorted(found, key=precedence)


def run(project: Project) -> None:
    clusters = Clusters(observations.load(StoredObservation.objects.filter(session__project=project))).all
    citations, habits = Citations(Evidence.objects.filter(session__project=project)), Habits(project)
    known = MemoryIndex(
        memory for memory in Memory.objects.in_scope(project.owner_id, project) if _accepts_only_evidence(memory)
    )
    kept: set[int] = set()
    for draft in (worthy := drafts(clusters)):
        alike = filter(None, [*citations.of(draft.members), known.saying(draft.source)])
        citing = [memory for memory in alike if not _is_vaguer_habit(memory, draft)]
        if settled := next(filter(_accepts_only_evidence, citing), None):
            _support(settled, draft.members, draft.score)
            continue
        previous = next((memory for memory in citing if memory.pk not in kept), None)
        if (habit := habits.widened(draft.members)) and (everywhere := _offer_everywhere(project, habit, previous)):
            known.add(everywhere)
        else:
            kept.add(_suggest(project, draft, previous).pk)
    # What is too weak to suggest here may still repeat a memory, or be a habit along with other projects.
    drafted = {seen for draft in worthy for seen in draft.members}
    for seen in (seen for members in clusters for seen in members if seen not in drafted):
        if settled := known.saying(seen):
            _support(settled, [seen], 0)
        elif (habit := habits.widened([seen])) and (everywhere := _offer_everywhere(project, habit, None)):
            known.add(everywhere)
    _take_back(Memory.objects.filter(project=project).exclude(id__in=kept))
    mark_written(project)
    for scope in (project, None):
        show_beside_active(project.owner_id, scope)


def _accepts_only_evidence(memory: Memory) -> bool:
    """True if someone has edited or reviewed it, or it applies to every project.

    Learning may cite more turns, but not reword or delete it.
    """
    return not memory.derived or memory.project_id is None


def _is_vaguer_habit(memory: Memory, draft: Draft) -> bool:
    return memory.derived and memory.project_id is None and drops_key_words(memory.text, draft.text)


def _support(memory: Memory, members: Sequence[Observation], score: float) -> None:
    raised = {
        "score": Greatest(F("score"), float(score)),
        "peak_frustration": Greatest(F("peak_frustration"), max(seen.frustration for seen in members)),
    }
    with transaction.atomic():
        if Memory.objects.filter(id=memory.pk).update(**raised):
            cite(memory, observations.as_evidence(members))


def _suggest(project: Project, draft: Draft, previous: Memory | None, everywhere: bool = False) -> Memory:
    fields = {
        "project_id": None if everywhere else project.pk,
        "kind": draft.kind,
        "text": draft.text,
        "tier": Memory.Tier.ANCHORS if draft.top_tier else Memory.Tier.LONGTERM,
        "score": draft.score,
        "peak_frustration": max(seen.frustration for seen in draft.members),
        "key": draft.source.key,
        "command": draft.command,
        "branch": draft.source.detail.get("branch", ""),
    }
    with transaction.atomic():
        # Read again, since a person may have reviewed it while the clusters were made.
        memory = previous and Memory.objects.select_for_update().filter(id=previous.pk).first()
        memory = memory or Memory(owner_id=project.owner_id)
        if not memory.derived:
            return memory
        reworded = (memory.text, memory.command) != (draft.text, draft.command)
        vars(memory).update(fields)
        memory.save()
        memory.evidence.all().delete()
        cite(memory, observations.as_evidence(draft.members))
    if reworded and draft.kind != DECISION:
        propose_guard(memory)
    return memory


def _offer_everywhere(project: Project, habit: Draft, previous: Memory | None) -> Memory | None:
    """It takes the place of each project's own suggestion, unless the person has dismissed one of those."""
    cited = Evidence.objects.filter(memory__owner=project.owner_id, uuid__in={seen.uuid for seen in habit.members})
    citing = Citations(cited).of(habit.members)
    if any(memory.status == Memory.Status.DISMISSED or memory.project_id is None for memory in citing):
        return None
    citing = [memory for memory in citing if not drops_key_words(habit.text, memory.text)]
    memory = _suggest(project, habit, previous or next((one for one in citing if one.derived), None), everywhere=True)
    _take_back(Memory.objects.filter(id__in=[one.pk for one in citing]).exclude(id=memory.pk))
    return memory


def _take_back(memories: MemoryQuerySet) -> None:
    untouched = memories.untouched()
    for memory in untouched.exclude(guard__proposed=False):
        withdraw(memory)
        untouched.filter(id=memory.pk).delete()
