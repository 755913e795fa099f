from django.urls import path
from rest_framework import serializers
from rest_framework.decorators import api_view, permission_classes
from rest_framework.request import Request
from rest_framework.response import Response

from learning.memories.reader.trial import try_llm
from sessions_app.api.auth import MayIngest, user_of
from sessions_app.api.serializers import Serializer, route


class TrialAnswer(Serializer):
    answered = serializers.BooleanField()


@route(TrialAnswer)
@api_view(["POST"])
@permission_classes([MayIngest])
def reader_trial(request: Request) -> Response:
    """Has the server put one small question to your LLM. If that fails, the answer is 400 with the cause."""
    try_llm(user_of(request))
    return Response({"answered": True})


urlpatterns = [path("reader/trial", reader_trial)]
