"""Listing, suggesting and curating memories."""

from typing import Any

from django.db import transaction
from django.urls import path
from rest_framework import serializers
from rest_framework.decorators import api_view, permission_classes
from rest_framework.request import Request
from rest_framework.response import Response

from learning.memories import curation
from learning.memories.losses import describe_loss, loss_by_action
from learning.memories.memory_lists import for_review, with_evidence
from learning.memories.merge_plan import plan_merge
from learning.memories.reach import check_reach
from learning.models.memories import Memory
from learning.serializers import Citation, MemoryRow, cited_turns, warnings_field
from sessions_app.api.auth import MayCurate, user_of
from sessions_app.api.serializers import PageQuery, Pagination, ProjectField, ProjectQuery, Serializer, route
from sessions_app.models import User

ACTION_FOR_STATUS = {"active": "approve", "dismissed": "dismiss", "retired": "retire", "suggested": "restore"}
MAX_ID = 2**31 - 1
MEMORIES = Pagination("memories", MemoryRow)


class MemoriesQuery(PageQuery, ProjectQuery):
    status = serializers.ChoiceField(Memory.Status.values, required=False)


class NewSuggestion(Serializer):
    text = serializers.CharField(max_length=curation.MAX_TEXT)
    project = ProjectField(allow_null=True, default=None, help_text="Null: everywhere.")
    kind = serializers.ChoiceField(Memory.Kind.values, required=False)
    evidence = serializers.ListField(child=Citation(), max_length=20, required=False)
    rewords = serializers.IntegerField(min_value=1, max_value=MAX_ID, required=False, help_text="The id to reword.")


class MemoryChange(Serializer):
    status = serializers.ChoiceField(list(ACTION_FOR_STATUS), required=False)
    text = serializers.CharField(max_length=curation.MAX_TEXT, required=False)
    tier = serializers.ChoiceField(Memory.Tier.values, required=False)
    kind = serializers.ChoiceField(Memory.Kind.values, required=False)
    project = ProjectField(allow_null=True, required=False, help_text="Null: everywhere.")
    merge = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=MAX_ID),
        max_length=100,
        required=False,
        help_text="The ids of memories to merge into this one. If their projects differ, give `project` too.",
    )


class ChangedMemory(MemoryRow):
    warnings = warnings_field()

    class Meta(MemoryRow.Meta):
        fields = (*MemoryRow.Meta.fields, "warnings")  # type: ignore[assignment]


@route(MEMORIES.schema, MemoriesQuery, methods=["GET"], operation_id="memories_list")
@route(MemoryRow, body=NewSuggestion, methods=["POST"], operation_id="memories_suggest")
@api_view(["GET", "POST"])
def memories(request: Request) -> Response:
    """Lists memories, best first, or suggests one for a person to review."""
    user = user_of(request)
    if request.method == "POST":
        given = NewSuggestion.checked(request.data, user)
        cited = cited_turns(user, given)
        suggestion = curation.suggest(
            user, given["project"], given["text"], Memory.Origin.AGENT, given.get("kind"), cited, given.get("rewords")
        )
        return Response(_row(user, suggestion))
    query = MemoriesQuery.checked(request.query_params, user)
    rows = for_review(user, query["project"], query.get("status"))
    return MEMORIES.answer(with_evidence(user, rows), query)


@route(ChangedMemory, body=MemoryChange, operation_id="memories_curate")
@api_view(["PATCH"])
@permission_classes([MayCurate])
def memory(request: Request, id: int) -> Response:
    """Approves, dismisses, edits or moves one of your memories, or merges others into it."""
    user = user_of(request)
    change = MemoryChange.checked(request.data, user)
    with transaction.atomic():
        found = own_memory(user, id)
        others = [own_memory(user, other_id) for other_id in sorted(set(change.get("merge", ())) - {id})]
        projects = [found.project, change.get("project"), *(other.project for other in others)]
        check_reach(*projects, by_token=bool(request.auth))
        scope = change["project"] if "project" in change else plan_merge(found, others).project
        losses = [describe_loss(one, "move", scope) for one in (found, *others)]
        # The merge comes first, so that a tier or a project given with it has the last word.
        curation.merge(found, others, everywhere="project" in change)
        if edits := {name: change[name] for name in ("text", "tier", "kind") if name in change}:
            curation.edit(found, **edits)
        if "project" in change:
            curation.set_scope(found, change["project"])
        if "status" in change:
            action = ACTION_FOR_STATUS[change["status"]]
            if action == "approve" and found.is_offered:  # a rules file's change is always a replacement
                action = "replace"
            losses.append(loss_by_action(found, action))
            curation.ACTIONS[action](found)
    return Response(_row(user, found) | {"warnings": list(filter(None, losses))})


def own_memory(user: User, id: int) -> Memory:
    """Returns the user's memory with this id, or raises an error that is answered with 404."""
    found = Memory.objects.filter(owner=user, id=id).first()
    if not found:
        raise Memory.DoesNotExist(f"You have no memory {id}.")
    return found


def _row(user: User, memory: Memory) -> dict[str, Any]:
    return MemoryRow().to_representation(with_evidence(user, for_review(user)).get(id=memory.pk))


urlpatterns = [path("memories", memories), path("memories/<int:id>", memory)]
