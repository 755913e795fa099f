from django.contrib import admin
from django.urls import include, path, re_path
from drf_spectacular.views import SpectacularJSONAPIView

from sessions_app.api import ingest, service

admin.autodiscover()

SUBJECTS = ("sessions", "feedback", "memories", "guards", "search", "prediction", "metrics")

api = [
    path("ingest", ingest.upload),
    *(path("", include(f"learning.api.{subject}")) for subject in SUBJECTS),
    path("openapi.json", SpectacularJSONAPIView.as_view()),
    re_path("", service.no_such_route),
]
urlpatterns = [
    path("healthz", service.healthz),
    path("api/agents/", include(api)),
    path("", include("learning.api.mcp")),
    path("", include("sessions_app.sign_in")),
    path("", include("learning.views.urls")),
    path("admin/", admin.site.urls),
]
