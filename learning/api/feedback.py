"""Corrections, approvals and decisions, and relabelling them."""

from django.urls import path
from rest_framework import serializers
from rest_framework.decorators import api_view, permission_classes
from rest_framework.request import Request
from rest_framework.response import Response

from learning.api.sessions import own_session
from learning.models.feedback import Feedback
from learning.search.listing import listed_feedback
from learning.serializers import FeedbackRow
from sessions_app.api.auth import SignedIn, user_of
from sessions_app.api.serializers import PageQuery, Pagination, ProjectQuery, Serializer, optional_text, route
from sessions_app.models import Session

FEEDBACK = Pagination("feedback", FeedbackRow)


class FeedbackQuery(PageQuery, ProjectQuery):
    session = optional_text()
    kind = serializers.ChoiceField(Feedback.Kind.values, default="", allow_blank=True)


class FeedbackVerdict(Serializer):
    kinds = serializers.ListField(child=serializers.ChoiceField(Feedback.Kind.values), max_length=3)


@route(FEEDBACK.schema, FeedbackQuery, operation_id="feedback_list")
@api_view()
def feedback(request: Request) -> Response:
    """Lists corrections, approvals and decisions, newest first."""
    user = user_of(request)
    query = FeedbackQuery.checked(request.query_params, user)
    rows = listed_feedback(user)
    if query["project"]:
        rows = rows.filter(session__project=query["project"])
    if query["session"]:
        rows = rows.filter(session=Session.objects.find(user, query["session"]))
    if query["kind"]:
        rows = rows.filter(kind=query["kind"])
    return FEEDBACK.answer(rows, query)


@route(FEEDBACK.schema, body=FeedbackVerdict, operation_id="feedback_relabel")
@api_view(["PUT"])
@permission_classes([SignedIn])
def label(request: Request, sid: str, uuid: str) -> Response:
    """Sets which kinds of feedback one turn is, and returns its feedback. With no kinds, the turn is not feedback."""
    from learning.feedback.labels import relabel  # imported late, since it loads NumPy

    user = user_of(request)
    kinds = FeedbackVerdict.checked(request.data)["kinds"]
    session = own_session(user, sid)
    relabel(session, uuid, set(kinds))
    rows = listed_feedback(user).filter(session=session, uuid=uuid)
    return FEEDBACK.answer(rows, {"offset": 0, "limit": len(Feedback.Kind)})


urlpatterns = [path("feedback", feedback), path("feedback/<str:sid>/<str:uuid>", label)]
