"""Listing, suggesting and curating memories."""

from collections.abc import Iterator
from typing import Any

from django.db import transaction
from django.urls import path
from rest_framework import serializers
from rest_framework.decorators import api_view, permission_classes
from rest_framework.request import Request
from rest_framework.response import Response

from learning.api.guards import StoredGuard
from learning.api.reach import check_reach
from learning.memories import curation
from learning.memories.reads import for_review, with_evidence
from learning.models.memories import Memory
from sessions_app.api.auth import MayCurate, user_of
from sessions_app.api.serializers import Page, Serializer, optional_text, route
from sessions_app.models import Project, Session, User
from sessions_app.projects.finding import named_project

ACTION_FOR = {"active": "approve", "dismissed": "dismiss", "retired": "retire", "suggested": "restore"}
MAX_ID = 2**31 - 1


class Citation(Serializer):
    session = serializers.CharField(max_length=200)
    uuid = serializers.CharField(max_length=200)


class EvidenceRow(Serializer):
    session = serializers.CharField(source="session.sid")
    uuid = serializers.CharField()
    quote = serializers.CharField(allow_blank=True)
    timestamp = serializers.DateTimeField()


class MemoryRow(Serializer):
    id = serializers.IntegerField()
    project = serializers.CharField(source="project.slug", allow_null=True)
    kind = serializers.CharField()
    tier = serializers.CharField()
    status = serializers.CharField()
    origin = serializers.CharField()
    text = serializers.CharField()
    session_count = serializers.IntegerField()
    peak_frustration = serializers.FloatField()
    first_seen_at = serializers.DateTimeField(allow_null=True)
    last_seen_at = serializers.DateTimeField(allow_null=True)
    written_in = serializers.CharField(allow_blank=True)
    replaces = serializers.IntegerField(source="replaces_id", allow_null=True)
    evidence = EvidenceRow(many=True)
    guard = StoredGuard(allow_null=True)


class MemoriesQuery(Page):
    project = optional_text()
    status = serializers.ChoiceField(Memory.Status.values, required=False)


class Memories(Serializer):
    memories = MemoryRow(many=True)
    total = serializers.IntegerField()


class Suggestion(Serializer):
    text = serializers.CharField(max_length=curation.MAX_TEXT)
    project = serializers.CharField(max_length=200, allow_null=True, default=None, help_text="Null: everywhere.")
    kind = serializers.ChoiceField(Memory.Kind.values, required=False)
    evidence = serializers.ListField(child=Citation(), max_length=20, required=False)
    rewords = serializers.IntegerField(min_value=1, max_value=MAX_ID, required=False, help_text="A suggestion's id.")


class MemoryChange(Serializer):
    status = serializers.ChoiceField(Memory.Status.values, required=False)
    text = serializers.CharField(max_length=curation.MAX_TEXT, required=False)
    tier = serializers.ChoiceField(Memory.Tier.values, required=False)
    kind = serializers.ChoiceField(Memory.Kind.values, required=False)
    project = serializers.CharField(max_length=200, allow_null=True, required=False, help_text="Null: everywhere.")
    merge = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=MAX_ID),
        max_length=100,
        required=False,
        help_text="Ids to merge into this one. For rules of different projects, give `project` too.",
    )


def export(user: User) -> Iterator[dict[str, Any]]:
    return map(MemoryRow().to_representation, with_evidence(user, for_review(user)).iterator(200))


@route(Memories, MemoriesQuery, methods=["GET"], operation_id="memories_list")
@route(MemoryRow, body=Suggestion, methods=["POST"], operation_id="memories_suggest")
@api_view(["GET", "POST"])
def memories(request: Request) -> Response:
    """List memories, best first, or suggest one for a person to review."""
    user = user_of(request)
    if request.method == "POST":
        return _suggest(user, Suggestion.checked(request.data))
    query = MemoriesQuery.checked(request.query_params)
    rows = with_evidence(user, for_review(user, _project(user, query["project"]), query.get("status")))
    return Response(Memories({"memories": rows[query["offset"] :][: query["limit"]], "total": rows.count()}).data)


@route(MemoryRow, body=MemoryChange, operation_id="memories_curate")
@api_view(["PATCH"])
@permission_classes([MayCurate])
def memory(request: Request, id: int) -> Response:
    """Approve, dismiss, edit, move or merge into one of your memories."""
    user, change = user_of(request), MemoryChange.checked(request.data)
    own = Memory.objects.filter(owner=user)
    with transaction.atomic():
        found = own.get(id=id)
        merged = own.filter(id__in=change.get("merge", ()))
        check_reach(request, found.project, _project(user, change.get("project")), *(one.project for one in merged))
        # First, so that a tier or a scope given with it has the last word.
        others = [own.get(id=other) for other in sorted(set(change.get("merge", ())))]
        curation.merge(found, others, everywhere="project" in change)
        if edits := {name: change[name] for name in ("text", "tier", "kind") if name in change}:
            curation.edit(found, **edits)
        if "project" in change:
            curation.set_scope(found, _project(user, change["project"]))
        if "status" in change:
            curation.ACTIONS[ACTION_FOR[change["status"]]](found)
    return _row(user, found)


def _suggest(user: User, given: dict[str, Any]) -> Response:
    cited = [(Session.objects.find(user, one["session"]), one["uuid"]) for one in given.get("evidence", ())]
    project, origin = _project(user, given["project"]), Memory.Origin.AGENT
    made = curation.suggest(user, project, given["text"], origin, given.get("kind"), cited, given.get("rewords"))
    return _row(user, made)


def _row(user: User, memory: Memory) -> Response:
    return Response(MemoryRow(with_evidence(user, for_review(user)).get(id=memory.pk)).data)


def _project(user: User, name: str | None) -> Project | None:
    if name and not (project := named_project(user, name)):
        raise Project.DoesNotExist(f"There is no project named {name!r}.")
    return project if name else None


urlpatterns = [path("memories", memories), path("memories/<int:id>", memory)]
