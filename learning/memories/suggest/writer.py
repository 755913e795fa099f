"""Storing a project's drafts as its suggestions. Learning writes suggestions nowhere else."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from django.db import transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Greatest

from learning.guards.description import Description
from learning.guards.proposals import propose_guard
from learning.jobs import queue
from learning.memories.evidence import cite
from learning.memories.instruction_files import agents_memory
from learning.memories.observations import DECISION, PITFALL, Observation, as_evidence
from learning.memories.suggest.draft import Draft
from learning.memories.suggest.known import MemoryIndex, precedence
from learning.memories.suggest.restating import names_something_else
from learning.models.memories import Evidence, Memory
from learning.text.similarity import share_of_words
from learning.text.wording import terms_of
from sessions_app.models import Project

NEAR_COPY = 0.8  # the likeness that joins two drafts from one source, which has compared them already
SAME_QUOTE = 0.7  # the share of the shorter quote's words that the other must have


def write_suggestions(project: Project, drafts: Iterable[Draft]) -> None:
    """Makes `drafts` the project's suggestions, and deletes the suggestions that no draft stands behind any more.

    A draft that says what another memory does only adds to that one's evidence, so nothing that a person has
    touched changes, and nothing dismissed comes back. Of two drafts that say the same, the first is kept.
    """
    memories = Memory.objects.in_scope(project.owner_id, project).in_bulk()
    citations = _Citations(memories, Evidence.objects.filter(session__project=project))
    rewritable = {pk: memory for pk, memory in memories.items() if _may_rewrite(project, memory, citations)}
    fixed = MemoryIndex(memory for pk, memory in memories.items() if pk not in rewritable)
    written = MemoryIndex([])
    agents_notes = agents_memory(project)  # what they hold is suggested only if it had to be said again
    decided = _decided_elsewhere(project)
    moved = Memory.objects.filter(id__in=decided.values("memory")).in_bulk()
    moved_from_here = _Citations(moved, decided.filter(session__project=project))
    moved_from_anywhere = _Citations(moved, decided)
    for draft in drafts:
        if draft.everywhere and moved_from_anywhere.of(draft):  # the person has said that it is not for everywhere
            draft = replace(draft, everywhere=False, members=_members_in(project, draft))
        citing = citations.of(draft)
        same = [
            memories.get(draft.repeats),
            *citing,
            fixed.saying(draft),
            _twin(draft, written),
            _dismissed_elsewhere(project, draft),
            *moved_from_here.of(draft),
        ]
        known = [memory for memory in same if memory and memory.pk not in (*rewritable, draft.overturns)]
        if known:
            _add_evidence(known[0], draft)
        elif len({member.session_id for member in draft.members}) > 1 or not agents_notes.stating(draft.text):
            previous = next((memory for memory in citing if memory.pk in rewritable), None)
            if previous:
                del rewritable[previous.pk]
                citations.memory_ids.remove(previous.pk)
            written.add(_write(project, draft, previous))
    for memory in rewritable.values():
        _delete_unsupported(memory)


class _Citations:
    """Which memories cite which turns. One turn can support several memories, so the words must match too."""

    def __init__(self, memories: dict[int, Memory], evidence: QuerySet[Evidence]) -> None:
        self.memory_ids: set[int] = set()
        self._by_turn: dict[str, list[tuple[Memory, str]]] = defaultdict(list)
        for pk, uuid, quote in evidence.values_list("memory", "uuid", "quote"):
            if pk in memories:
                self.memory_ids.add(pk)
                self._by_turn[uuid].append((memories[pk], quote))

    def of(self, draft: Draft) -> list[Memory]:
        """Returns the memories that cite any of the draft's evidence. One with the draft's own text comes first."""
        found = {
            memory
            for member in draft.members
            for memory, quote in self._by_turn.get(member.uuid, ())
            if memory.pk in self.memory_ids
            if draft.kind == PITFALL or _is_same_quote(quote, member.text)
        }
        return sorted(found, key=lambda memory: (memory.text != draft.text, precedence(memory)))


def _is_same_quote(one: str, other: str) -> bool:
    return share_of_words(terms_of(one), terms_of(other)) > SAME_QUOTE and not names_something_else(one, other)


def _may_rewrite(project: Project, memory: Memory, citations: _Citations) -> bool:
    """Returns whether this project's pass may reword the memory or delete it."""
    if not memory.derived:
        return False
    if memory.project_id or memory.drafted_in_id:
        return project.pk == (memory.project_id or memory.drafted_in_id)
    return memory.pk in citations.memory_ids  # for everywhere, and the project that worded it is gone


def _decided_elsewhere(project: Project) -> QuerySet[Evidence]:
    """Returns the evidence that memories had when a person chose another project than this one for them."""
    elsewhere = Memory.objects.filter(owner=project.owner_id).exclude(project=None).exclude(project=project)
    return Evidence.objects.filter(memory__in=elsewhere, timestamp__lte=F("memory__scope_chosen_at"))


def _members_in(project: Project, draft: Draft) -> list[Observation]:
    return [member for member in draft.members if member.project_id == project.pk] or list(draft.members)


def _dismissed_elsewhere(project: Project, draft: Draft) -> Memory | None:
    """Returns the pitfall that was dismissed in another project, if the draft would offer it again for everywhere."""
    if not (draft.key and draft.everywhere):
        return None
    dismissed = Memory.objects.filter(owner=project.owner_id, kind=PITFALL, status=Memory.Status.DISMISSED)
    return dismissed.filter(evidence__uuid__in=[member.uuid for member in draft.members]).first()


def _twin(draft: Draft, written: MemoryIndex) -> Memory | None:
    """Returns the suggestion, among those written in this pass, that says the same as the draft."""
    twin = written.saying(draft)
    has_same_source = twin and (twin.origin == Memory.Origin.LLM) == draft.by_llm
    return written.saying(draft, NEAR_COPY) if has_same_source else twin


def _add_evidence(memory: Memory, draft: Draft) -> None:
    raised = {
        "score": Greatest(F("score"), float(draft.score)),
        "peak_frustration": Greatest(F("peak_frustration"), max(member.frustration for member in draft.members)),
    }
    # A pitfall's key is derived from its failures, so it follows them when the naming of causes changes.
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
    } | {name: getattr(draft, name) for name in ("kind", "text", "score", "outright", "key", "command")}
    with transaction.atomic():
        # Read again, since a person may have reviewed it while the drafts were made.
        memory = previous and Memory.objects.select_for_update().filter(id=previous.pk).first()
        memory = memory or Memory(owner_id=project.owner_id, project_id=project.pk)
        if not memory.derived:
            return memory
        reworded = (memory.text, memory.command) != (draft.text, draft.command)
        widened = draft.everywhere and memory.project_id is not None
        vars(memory).update(fields)
        memory.save()
        (memory.evidence.all() if reworded else memory.evidence.filter(session__project=project)).delete()
        cite(memory, as_evidence(draft.members))
    if draft.guard and (reworded or not hasattr(memory, "guard")):
        propose_guard(memory, Description.from_dict(draft.guard))
    elif reworded and draft.kind != DECISION:
        propose_guard(memory)
    if widened:  # the other projects' own suggestions of it must go
        queue.request("memories", _other_projects(memory), now=True)
    return memory


def _delete_unsupported(memory: Memory) -> None:
    untouched = Memory.objects.untouched().filter(id=memory.pk).exclude(guard__proposed=False)
    others = _other_projects(memory)
    if untouched.delete()[0]:  # each other project may still have enough evidence of its own
        queue.request("memories", others, now=True)


def _other_projects(memory: Memory) -> list[Project]:
    """Returns the projects that a memory for everywhere cites, besides the one that worded it."""
    cited = Project.objects.filter(id__in=memory.evidence.values("session__project"))
    return [] if memory.project_id else [project for project in cited if project.pk != memory.drafted_in_id]
