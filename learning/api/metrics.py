"""Figures over time."""

from django.urls import path
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from learning.reports.metrics import metrics
from sessions_app.api.auth import user_of
from sessions_app.api.serializers import Serializer, optional_text, route
from sessions_app.projects.finding import named_project


class MetricsQuery(Serializer):
    project = optional_text()
    by = serializers.ChoiceField(["day", "week"], required=False, help_text="By default, week for a long history.")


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
    """Sessions, corrections, quality, next-file accuracy, repeats and model spend, by day or week."""
    user, query = user_of(request), MetricsQuery.checked(request.query_params)
    project = named_project(user, query["project"]) if query["project"] else None
    if query["project"] and not project:
        raise NotFound(f"There is no project named {query['project']!r}.")
    return Response(Metrics(metrics(user, project, query.get("by"))).data)


urlpatterns = [path("metrics", figures)]
