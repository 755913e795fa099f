"""Storing a project's drafts as its suggestions. Learning writes suggestions nowhere else."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from django.db import transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Greatest

from learning.guards.description import Description
from learning.guards.proposals import propose_guard
from learning.jobs import queue
from learning.memories.curation import withdraw
from learning.memories.evidence import cite
from learning.memories.instruction_files import agents_memory
from learning.memories.observations import DECISION, PITFALL, as_evidence
from learning.memories.suggest.draft import Draft
from learning.memories.suggest.known import MemoryIndex, precedence
from learning.models.memories import Evidence, Memory
from learning.text.similarity import SAME, share_of_words
from learning.text.words import terms_of
from sessions_app.models import Project

NEAR_COPY = 0.8  # whoever made two drafts has compared them already, so it takes more to join those
SAME_QUOTE = 0.7  # of the words of the shorter


def write_suggestions(project: Project, drafts: Iterable[Draft], read: Collection[str]) -> None:
    """Make `drafts` the project's suggestions, and take back those that no draft stands behind any more.

    A draft that says what another memory does only adds to that one's evidence, so nothing that a person has
    touched changes, and nothing dismissed comes back. Of two drafts that say the same, the first is kept.
    `read` holds the uuids of the turns that the reader has read.
    """
    memories = Memory.objects.in_scope(project.owner_id, project).in_bulk()
    citations = _Citations(memories, Evidence.objects.filter(session__project=project))
    ours = {
        pk: memory for pk, memory in memories.items() if _is_ours(memory, project, citations.turns.get(pk, set()), read)
    }
    others, written = MemoryIndex(one for pk, one in memories.items() if pk not in ours), MemoryIndex([])
    noted = agents_memory(project)  # what it holds is suggested only if it had to be said again
    for draft in drafts:
        citing = citations.of(draft)
        same = [memories.get(draft.repeats), *citing, others.saying(draft.text, draft.key), _twin(draft, written)]
        same.append(_dismissed_elsewhere(project, draft))
        if known := next((memory for memory in same if memory and memory.pk not in (*ours, draft.overturns)), None):
            _add_evidence(known, draft)
        elif len({member.session_id for member in draft.members}) > 1 or not noted.stating(draft.text):
            previous = next((memory for memory in citing if memory.pk in ours), None)
            written.add(_write(project, draft, previous and ours.pop(previous.pk)))
            citations.forget(previous)
    for memory in ours.values():
        _take_back(memory)


class _Citations:
    """Which memories cite which turns. One turn can hold several, so the words must match too."""

    def __init__(self, memories: dict[int, Memory], evidence: QuerySet[Evidence]) -> None:
        self.turns: dict[int, set[str]] = defaultdict(set)  # by memory
        self._by_turn: dict[str, list[tuple[Memory, str]]] = defaultdict(list)
        for pk, uuid, quote in evidence.values_list("memory", "uuid", "quote"):
            if pk in memories:
                self.turns[pk].add(uuid)
                self._by_turn[uuid].append((memories[pk], quote))

    def of(self, draft: Draft) -> list[Memory]:
        found = {
            memory
            for member in draft.members
            for memory, quote in self._by_turn.get(member.uuid, ())
            if memory.pk in self.turns
            if draft.kind == PITFALL or share_of_words(terms_of(quote), terms_of(member.text)) > SAME_QUOTE
        }
        return sorted(found, key=lambda memory: (memory.text != draft.text, precedence(memory)))

    def forget(self, memory: Memory | None) -> None:
        self.turns.pop(memory.pk if memory else 0, None)


def _is_ours(memory: Memory, project: Project, cited_here: set[str], read: Collection[str]) -> bool:
    """Whether this project's pass may reword the memory or take it back."""
    if not memory.derived:
        return False
    if memory.origin == Memory.Origin.LLM and not memory.drafted_in_id:  # bought before there was a reader
        return any(uuid in read for uuid in cited_here)
    if memory.project_id or memory.drafted_in_id:
        return project.pk == (memory.project_id or memory.drafted_in_id)
    return bool(cited_here)


def _dismissed_elsewhere(project: Project, draft: Draft) -> Memory | None:
    """The same pitfall as another project's, if it was dismissed there and would now be offered for all."""
    if not (draft.key and draft.everywhere):
        return None
    dismissed = Memory.objects.filter(owner=project.owner_id, kind=PITFALL, status=Memory.Status.DISMISSED)
    return dismissed.filter(evidence__uuid__in=[member.uuid for member in draft.members]).first()


def _twin(draft: Draft, written: MemoryIndex) -> Memory | None:
    near = written.saying(draft.text, draft.key, SAME)
    if near and (near.origin == Memory.Origin.LLM) == draft.by_llm:
        return written.saying(draft.text, draft.key, NEAR_COPY)
    return near


def _add_evidence(memory: Memory, draft: Draft) -> None:
    raised = {
        "score": Greatest(F("score"), float(draft.score)),
        "peak_frustration": Greatest(F("peak_frustration"), max(member.frustration for member in draft.members)),
    }
    # An earlier release named a pitfall's cause differently, and failures are matched to it by that name.
    cause = {"key": draft.key} if draft.key and memory.key else {}
    with transaction.atomic():
        if Memory.objects.filter(id=memory.pk).update(**raised, **cause):
            cite(memory, as_evidence(draft.members))


def _write(project: Project, draft: Draft, previous: Memory | None) -> Memory:
    fields = {
        "project_id": None if draft.everywhere else project.pk,
        "drafted_in_id": project.pk,
        "replaces_id": Memory.objects.filter(id=draft.overturns).values_list("id", flat=True).first(),
        "origin": Memory.Origin.LLM if draft.by_llm else Memory.Origin.LEARNED,
        "tier": Memory.Tier.ANCHORS if draft.top_tier else Memory.Tier.LONGTERM,
        "peak_frustration": max(member.frustration for member in draft.members),
    } | {name: getattr(draft, name) for name in ("kind", "text", "score", "outright", "key", "command", "branch")}
    with transaction.atomic():
        # Read again, since a person may have reviewed it while the drafts were made.
        memory = previous and Memory.objects.select_for_update().filter(id=previous.pk).first()
        memory = memory or Memory(owner_id=project.owner_id, project_id=project.pk)
        if not memory.derived:
            return memory
        reworded = (memory.text, memory.command) != (draft.text, draft.command)
        widened = draft.everywhere and memory.project_id is not None
        if reworded and memory.pk:
            withdraw(memory)
        vars(memory).update(fields)
        memory.save()
        (memory.evidence.all() if reworded else memory.evidence.filter(session__project=project)).delete()
        cite(memory, as_evidence(draft.members))
    if draft.guard and (reworded or not hasattr(memory, "guard")):
        propose_guard(memory, Description.from_dict(draft.guard))
    elif reworded and draft.kind != DECISION:
        propose_guard(memory)
    if widened:  # their own suggestions of it are now said twice
        queue.request("memories", _other_projects(memory), now=True)
    return memory


def _take_back(memory: Memory) -> None:
    untouched = Memory.objects.untouched().filter(id=memory.pk).exclude(guard__proposed=False)
    others = _other_projects(memory)
    withdraw(memory)
    if untouched.delete()[0]:  # they may each still have enough to suggest it for themselves
        queue.request("memories", others, now=True)


def _other_projects(memory: Memory) -> list[Project]:
    cited = Project.objects.filter(id__in=memory.evidence.values("session__project"))
    return [] if memory.project_id else [project for project in cited if project.pk != memory.drafted_in_id]
