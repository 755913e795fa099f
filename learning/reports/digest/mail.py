"""A digest as text and HTML, and whom it goes to."""

import re

from django.conf import settings
from django.core.mail import EmailMultiAlternatives
from django.template.loader import render_to_string
from django.utils import timezone

from learning.reports.digest.compose import Digest
from learning.text.formatting import day
from sessions_app.accounts.tokens import local_user
from sessions_app.installation import local_server
from sessions_app.models import User

_BACKTICKS = re.compile(r"`([^`<>\n]{1,80})`")  # in text that has been escaped, and never across a tag
_CODE = r'<code style="font:.92em ui-monospace,Menlo,Consolas,monospace">\1</code>'


def address_of(user: User) -> str:
    return user.email or (settings.EMAIL_TO if settings.EMAIL_TO and user == local_user() else "")


def as_text(digest: Digest) -> str:
    return _render("mail/digest.txt", digest).strip() + "\n"


def as_html(digest: Digest) -> str:
    return _BACKTICKS.sub(_CODE, _render("mail/digest.html", digest))


def send(digest: Digest, address: str, message_id: str = "") -> None:
    """Raises `OSError` if the server cannot be reached or refuses it, and `ValueError` for a malformed address."""
    subject = f"Toldonce, {digest.until:%a} {day(digest.until.date(), digest.until)}: {digest.headline}"
    headers = {"Auto-Submitted": "auto-generated"} | ({"Message-ID": message_id} if message_id else {})
    message = EmailMultiAlternatives(subject, as_text(digest), to=[address], headers=headers)
    message.attach_alternative(as_html(digest), "text/html")
    message.send()


def _render(template: str, digest: Digest) -> str:
    dashboard = settings.PUBLIC_URL or local_server.url()
    with timezone.override(digest.until.tzinfo):
        return render_to_string(template, {"digest": digest, "dashboard": dashboard.rstrip("/")})
