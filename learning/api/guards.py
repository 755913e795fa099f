"""Guards: the copy that a client enforces, its hits, and a person's changes."""

from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view, permission_classes
from rest_framework.request import Request
from rest_framework.response import Response

from learning.api.memories import own_memory
from learning.guards.backtest import COUNTS, examples, summary
from learning.guards.description import Description
from learning.guards.editing import remove_guard, set_guard
from learning.guards.hits import store_hits
from learning.guards.records import client_copy
from learning.memories.losses import describe_loss
from learning.memories.reach import check_reach
from learning.models.guards import Guard
from learning.serializers import PatternsAndMode, StoredGuard, pattern_field, warnings_field
from sessions_app.api.auth import MayCurate, MayIngest, user_of
from sessions_app.api.error_answers import Error
from sessions_app.api.serializers import ProjectQuery, Serializer, optional_text, route
from sessions_app.common.guards.record import ALLOWED, MAX_HITS, MAX_SUBJECT

# A guard of one pattern may be given as `kind` and `pattern`. These are the fields that the kinds stand for.
_FIELD_BY_KIND = {"command": "commands", "path": "paths", "content": "contents", "finish": "require"}


class GuardSetting(PatternsAndMode):
    """The lists of patterns, or `kind` and `pattern` for a guard of one pattern."""

    kind = serializers.ChoiceField(list(_FIELD_BY_KIND), required=False)
    pattern = pattern_field(required=False)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        """Return the setting with its `pattern`, if it has one, first in the list that `kind` stands for."""
        if ("kind" in attrs) != ("pattern" in attrs):
            raise serializers.ValidationError({"pattern": "Give both `kind` and `pattern`, or neither."})
        if "kind" in attrs:
            field = _FIELD_BY_KIND[attrs.pop("kind")]
            attrs[field] = [attrs.pop("pattern"), *attrs.get(field, [])]
        return attrs


class EnforcedGuard(PatternsAndMode):
    """A guard that is on, with its rule, as a client enforces it."""

    memory = serializers.IntegerField()
    text = serializers.CharField(allow_blank=True)
    everywhere = serializers.BooleanField()


class Guards(Serializer):
    guards = EnforcedGuard(many=True)


class BacktestExample(Serializer):
    session = serializers.CharField()
    uuid = serializers.CharField()
    verdict = serializers.CharField()
    subject = serializers.CharField()
    timestamp = serializers.DateTimeField()


class Backtested(PatternsAndMode):
    summary = serializers.CharField()
    counts = serializers.DictField(child=serializers.IntegerField())
    examples = BacktestExample(many=True)
    warnings = warnings_field()


class ShippedHit(Serializer):
    memory = serializers.IntegerField(min_value=1, max_value=2**31 - 1)
    mode = serializers.ChoiceField([*Guard.Mode.values, ALLOWED])
    session = serializers.CharField(max_length=200)
    call_id = serializers.CharField(max_length=200)
    subject = optional_text(MAX_SUBJECT)
    cwd = optional_text(4096)
    at = serializers.FloatField(min_value=0, max_value=10**10, help_text="Seconds since 1970.")


class ShippedHits(Serializer):
    hits = serializers.ListField(child=ShippedHit(), max_length=MAX_HITS)


class HitsAccepted(Serializer):
    accepted = serializers.IntegerField()


@route(Guards, ProjectQuery)
@api_view()
def guards(request: Request) -> Response:
    """The guards that are on in a project, and those for everywhere."""
    user = user_of(request)
    project = ProjectQuery.checked(request.query_params, user)["project"]
    return Response({"guards": client_copy(user, project)})


@route(HitsAccepted, body=ShippedHits)
@api_view(["POST"])
@permission_classes([MayIngest])
def hits(request: Request) -> Response:
    """Record hits. Sending one again changes nothing."""
    return Response({"accepted": store_hits(user_of(request), ShippedHits.checked(request.data)["hits"])})


@route(Backtested, body=GuardSetting, methods=["PUT"])
@extend_schema(methods=["DELETE"], responses={204: None, "4XX": Error, 503: Error})
@api_view(["PUT", "DELETE"])
@permission_classes([MayCurate])
def guard(request: Request, id: int) -> Response:
    """Set or remove a memory's guard. To see only what a guard would have done, set it with the mode `off`.

    The answer to a removal has no body, so any warning of who lost the guard is in its `Toldonce-Warning` header.
    """
    memory = own_memory(user_of(request), id)
    check_reach(memory.project, by_token=bool(request.auth))
    loss = describe_loss(memory, "unguard")
    if request.method == "DELETE":
        remove_guard(memory)
        return Response(status=204, headers={"Toldonce-Warning": loss} if loss else None)
    setting = GuardSetting.checked(request.data)
    stored = set_guard(memory, Description.from_dict(setting), setting["mode"])
    counts = {name: stored.backtest[name] for name in COUNTS}
    warnings = [loss] if loss and stored.mode == Guard.Mode.OFF else []
    shown = {"summary": summary(stored), "counts": counts, "examples": examples(stored), "warnings": warnings}
    return Response(Backtested(StoredGuard().to_representation(stored) | shown).data)


urlpatterns = [path("guards", guards), path("guards/hits", hits), path("memories/<int:id>/guard", guard)]
