from collections.abc import Callable
from ipaddress import ip_address

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse

from sessions_app.accounts.tokens import local_user

View = Callable[[HttpRequest], HttpResponse]
POLICY = "default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"


def security_policy(view: View) -> View:
    """Adds a content security policy, so that HTML that slips through from a transcript can run and load nothing."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = view(request)
        response.headers["Content-Security-Policy"] = POLICY
        return response

    return middleware


def head_without_body(view: View) -> View:
    """Empties the answer to HEAD. Django leaves that to the server, and waitress would send the body."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = view(request)
        if request.method == "HEAD":
            setattr(response, "streaming_content" if response.streaming else "content", b"")
        return response

    return middleware


def development_sign_in(view: View) -> View:
    """With AUTH_DISABLED, signs requests from this machine in as the local user, and refuses all others."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if settings.AUTH_DISABLED:
            if not ip_address(request.META["REMOTE_ADDR"]).is_loopback or "X-Forwarded-For" in request.headers:
                return JsonResponse({"detail": "AUTH_DISABLED serves only this machine."}, status=403)
            request.user = local_user()
        return view(request)

    return middleware
