"""Signing in, by one-time link or by password."""

from datetime import timedelta
from typing import Any

from django.contrib.auth import views
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import AuthenticationForm
from django.core.exceptions import ValidationError
from django.http import HttpResponse, HttpResponseRedirect
from django.urls import path, reverse
from django.utils import timezone
from django.views.generic import RedirectView
from sesame.views import LoginView as SesameView

from sessions_app.models import SignInAttempt

WINDOW = timedelta(minutes=15)
TRIES_PER_USER = 10
TRIES_PER_ADDRESS = 30


class LimitedForm(AuthenticationForm):
    def clean(self) -> dict[str, Any]:
        """Checks the password. The attempt is recorded first, so that many at once cannot slip under the limit."""
        assert self.request
        username = self.cleaned_data.get("username", "")
        address = self.request.META["REMOTE_ADDR"]
        now = timezone.now()
        SignInAttempt.objects.filter(at__lt=now - WINDOW).delete()
        attempt = SignInAttempt.objects.create(username=username, address=address)
        tries_for_user = SignInAttempt.objects.filter(username=username).count()
        tries_from_address = SignInAttempt.objects.filter(address=address).count()
        if tries_for_user > TRIES_PER_USER or tries_from_address > TRIES_PER_ADDRESS:
            attempt.delete()
            raise ValidationError("Too many wrong passwords. Try again in 15 minutes.", code="limited")
        cleaned = super().clean()
        attempt.delete()
        return cleaned


class PasswordView(views.LoginView):
    template_name = "sign_in.html"
    form_class = LimitedForm

    def form_invalid(self, form: AuthenticationForm) -> HttpResponse:
        status = 429 if form.has_error("__all__", "limited") else 200
        return self.render_to_response(self.get_context_data(form=form), status=status)


class LinkView(SesameView):  # type: ignore[misc]
    def login_failed(self) -> HttpResponse:
        return HttpResponseRedirect("/" if self.request.user.is_authenticated else reverse("sign-in") + "?expired=1")


urlpatterns = [
    path("sign-in", PasswordView.as_view(), name="sign-in"),
    path("sign-in/link", login_not_required(LinkView.as_view()), name="sign-in-link"),
    path("sign-out", views.LogoutView.as_view(), name="sign-out"),
    # The admin's own form would be a way round the limit.
    path("admin/login/", login_not_required(RedirectView.as_view(pattern_name="sign-in", query_string=True))),
]
