"""Corrections, approvals and decisions, and relabelling them."""

from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet
from django.urls import path
from rest_framework import serializers
from rest_framework.decorators import api_view, permission_classes
from rest_framework.exceptions import PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response

from learning.models.feedback import Feedback
from sessions_app.api.auth import SignedIn, user_of
from sessions_app.api.serializers import Page, Serializer, optional_text, route
from sessions_app.models import Session, User
from sessions_app.projects.finding import named_project


class FeedbackAction(Serializer):
    uuid = serializers.CharField()
    tool = serializers.CharField(allow_blank=True, help_text="Empty for something the agent said.")
    subject = serializers.CharField(allow_blank=True)


class FeedbackRow(Serializer):
    session = serializers.CharField(source="session.sid")
    project = serializers.CharField(source="session.project.slug")
    uuid = serializers.CharField()
    kind = serializers.CharField(help_text="correction, approval or decision")
    author = serializers.CharField(help_text="person or agent")
    timestamp = serializers.DateTimeField()
    text = serializers.CharField()
    reason = serializers.CharField(allow_blank=True)
    actions = FeedbackAction(many=True)
    confidence = serializers.FloatField()
    frustration = serializers.FloatField()
    labelled = serializers.BooleanField(help_text="Whether a person gave this verdict.")


class FeedbackQuery(Page):
    project = optional_text()
    session = optional_text()
    kind = serializers.ChoiceField(Feedback.Kind.values, default="", allow_blank=True)


class FeedbackList(Serializer):
    feedback = FeedbackRow(many=True)
    total = serializers.IntegerField()


class FeedbackVerdict(Serializer):
    kinds = serializers.ListField(child=serializers.ChoiceField(Feedback.Kind.values), max_length=3)


def export(user: User) -> Iterator[dict[str, Any]]:
    return map(FeedbackRow().to_representation, _visible(user).iterator())


@route(FeedbackList, FeedbackQuery, operation_id="feedback_list")
@api_view()
def feedback(request: Request) -> Response:
    """Corrections, approvals and decisions, newest first."""
    user, query = user_of(request), FeedbackQuery.checked(request.query_params)
    rows = _visible(user)
    if query["project"]:
        rows = rows.filter(session__project=named_project(user, query["project"]))
    if query["session"]:
        rows = rows.filter(session=Session.objects.find(user, query["session"]))
    if query["kind"]:
        rows = rows.filter(kind=query["kind"])
    return Response(FeedbackList({"feedback": rows[query["offset"] :][: query["limit"]], "total": rows.count()}).data)


@route(FeedbackList, body=FeedbackVerdict, operation_id="feedback_relabel")
@api_view(["PUT"])
@permission_classes([SignedIn])
def label(request: Request, sid: str, uuid: str) -> Response:
    """Say what one turn is, and get its rows. No kinds means that it is no feedback."""
    from learning.feedback.labels import relabel  # which loads NumPy

    user, kinds = user_of(request), FeedbackVerdict.checked(request.data)["kinds"]
    session = Session.objects.find(user, sid)
    if session.owner_id != user.pk:
        raise PermissionDenied("Only a session's owner may relabel its turns.")
    relabel(session, uuid, set(kinds))
    rows = list(_visible(user).filter(session=session, uuid=uuid))
    return Response(FeedbackList({"feedback": rows, "total": len(rows)}).data)


def _visible(user: User) -> QuerySet[Feedback]:
    rows = Feedback.objects.filter(session__in=Session.objects.visible_to(user))
    return rows.select_related("session__project").order_by("-timestamp", "session", "uuid", "kind")


urlpatterns = [path("feedback", feedback), path("feedback/<str:sid>/<str:uuid>", label)]
