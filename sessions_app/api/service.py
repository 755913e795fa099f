"""The health check, and the answers to an unknown route and to a fault."""

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import Error, connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views import defaults
from django.views.decorators.csrf import csrf_exempt

from sessions_app.local_server import installation_id


@login_not_required
def healthz(request: HttpRequest) -> JsonResponse:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
    except Error:
        return JsonResponse({"detail": "The database does not answer."}, status=503)
    return JsonResponse({"status": "ok", "version": settings.VERSION, "installation": installation_id()})


@csrf_exempt
@login_not_required
def no_such_route(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"detail": "No such route. Routes have no trailing slash."}, status=404)


def server_error(request: HttpRequest) -> HttpResponse:
    """Answers 500, in JSON to a program and with a page to a browser. Django logs the exception."""
    if request.path_info.startswith(("/api/", "/mcp")):
        return JsonResponse({"detail": "Toldonce failed. The server's log has the cause."}, status=500)
    return defaults.server_error(request)
