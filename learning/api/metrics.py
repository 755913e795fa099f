"""Figures over time."""

from django.urls import path
from django.utils import timezone
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from learning.reports.metrics import metrics
from sessions_app.api.auth import user_of
from sessions_app.api.serializers import ProjectQuery, Serializer, route


class MetricsQuery(ProjectQuery):
    by = serializers.ChoiceField(["day", "week"], required=False, help_text="Default: week if the history is long.")


class FileRates(Serializer):
    hit_1 = serializers.FloatField()
    hit_3 = serializers.FloatField()
    hit_5 = serializers.FloatField()
    precision_5 = serializers.FloatField()
    recall_5 = serializers.FloatField()


class FileAccuracy(Serializer):
    steps = serializers.IntegerField()
    ranker = FileRates()
    recent = FileRates()
    transitions = FileRates()


class Period(Serializer):
    start = serializers.DateField()
    sessions = serializers.IntegerField()
    turns = serializers.IntegerField()
    input_tokens = serializers.IntegerField()
    output_tokens = serializers.IntegerField()
    corrections = serializers.IntegerField()
    correction_rate = serializers.FloatField(allow_null=True)
    quality = serializers.FloatField(allow_null=True)
    files = FileAccuracy(allow_null=True)
    files_rolling = FileAccuracy(allow_null=True, help_text="Over the four weeks that end with this period.")
    model_requests = serializers.IntegerField()
    model_tokens = serializers.IntegerField()


class RepeatsWeek(Serializer):
    start = serializers.DateField()
    sessions = serializers.IntegerField()
    instructions = serializers.IntegerField()
    failures = serializers.IntegerField()
    repeats = serializers.IntegerField()


class Metrics(Serializer):
    by = serializers.ChoiceField(["day", "week"])
    periods = Period(many=True)
    total = Period(allow_null=True)
    repeats = RepeatsWeek(many=True)
    backlog = serializers.IntegerField()


@route(Metrics, MetricsQuery)
@api_view()
def figures(request: Request) -> Response:
    """Returns sessions, corrections, quality, next-file accuracy, repeats and model spend, by day or week."""
    user = user_of(request)
    query = MetricsQuery.checked(request.query_params, user)
    with timezone.override(user.zone):
        return Response(Metrics(metrics(user, query["project"], query.get("by"))).data)


urlpatterns = [path("metrics", figures)]
