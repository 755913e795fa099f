from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import Error, connection
from django.http import HttpRequest, JsonResponse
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
