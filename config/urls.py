from django.urls import URLPattern, URLResolver, include, path, re_path
from drf_spectacular.views import SpectacularJSONAPIView

from learning.admin.site import site as admin_site
from sessions_app.api import ingest, service

SUBJECTS = ("sessions", "briefing", "hooks", "feedback", "memories", "guards", "search", "prediction", "metrics")

api: list[URLPattern | URLResolver] = [
    path("ingest", ingest.upload),
    path("mcp-token", service.mcp_token),
    path("", include("learning.api.command_line")),
    *(path("", include(f"learning.api.{subject}")) for subject in SUBJECTS),
    path("openapi.json", SpectacularJSONAPIView.as_view()),
    re_path("", service.no_such_route),
]
handler500 = service.server_error
urlpatterns = [
    path("healthz", service.healthz),
    path("api/agents/", include(api)),
    path("", include("learning.api.mcp")),
    path("", include("sessions_app.accounts.sign_in")),
    path("", include("learning.views.urls")),
    path("admin/", admin_site.urls),
]
