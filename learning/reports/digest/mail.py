"""A digest as text and HTML, and sending it."""

import re
import smtplib
import socket
import ssl
from base64 import b64encode

from django.conf import settings
from django.core.mail import EmailMultiAlternatives, get_connection
from django.template.loader import render_to_string
from django.utils import timezone

from learning.reports.digest.compose import Digest
from learning.text.formatting import day, one_line
from sessions_app import local_server

SIGNED_IN = 235  # SMTP's reply code
_BACKTICKS = re.compile(r"`([^`<>\n]{1,80})`")  # `uv add` in the rendered HTML, never across a tag
_CODE = r'<code style="font:.92em ui-monospace,Menlo,Consolas,monospace">\1</code>'


class NotSent(Exception):
    """A digest could not be mailed. The message says why, in words for the user."""


def as_text(digest: Digest) -> str:
    return _render("mail/digest.txt", digest).strip() + "\n"


def as_html(digest: Digest) -> str:
    return _BACKTICKS.sub(_CODE, _render("mail/digest.html", digest))


def send(digest: Digest, address: str, message_id: str = "") -> None:
    """Hand the digest to the mail server, or raise `NotSent`."""
    subject = f"Toldonce, {digest.until:%a} {day(digest.until.date(), digest.until)}: {digest.headline}"
    headers = {"Auto-Submitted": "auto-generated"} | ({"Message-ID": message_id} if message_id else {})
    message = EmailMultiAlternatives(subject, as_text(digest), to=[address], headers=headers)
    message.attach_alternative(as_html(digest), "text/html")
    try:
        _deliver(message)
    except (OSError, ValueError) as error:
        raise NotSent(one_line(_cause(error), 300).rstrip(".")) from error


def _deliver(message: EmailMultiAlternatives) -> None:
    credentials = f"\0{settings.EMAIL_HOST_USER}\0{settings.EMAIL_HOST_PASSWORD}"
    if credentials.isascii():
        message.send()
        return
    # smtplib signs in only with ASCII, though AUTH PLAIN takes UTF-8 (RFC 4616).
    with get_connection(username="", password="") as backend:
        server: smtplib.SMTP = backend.connection
        server.ehlo_or_helo_if_needed()
        code, reply = server.docmd("AUTH", f"PLAIN {b64encode(credentials.encode()).decode()}")
        if code != SIGNED_IN:
            raise smtplib.SMTPAuthenticationError(code, reply)
        backend.send_messages([message])


def _cause(error: Exception) -> str:
    server = f"{settings.EMAIL_HOST}:{settings.EMAIL_PORT}"
    match error:
        case smtplib.SMTPAuthenticationError():
            return f"{server} refused the user name or password ({_reply(error.smtp_code, error.smtp_error)})"
        case smtplib.SMTPRecipientsRefused():
            address, reply = next(iter(error.recipients.items()))
            return f"{server} refused the address {address} ({_reply(*reply)})"
        case smtplib.SMTPResponseException():
            return f"{server} refused the mail ({_reply(error.smtp_code, error.smtp_error)})"
        case ssl.SSLCertVerificationError():
            return f"the certificate of {server} is not trusted ({error.verify_message})"
        case ssl.SSLError():
            return f"{server} does not speak TLS as TOLDONCE_EMAIL_SECURITY says"
        case socket.gaierror():
            return f"the name {settings.EMAIL_HOST} could not be looked up"
        case OSError():
            return f"{server} could not be used ({error.strerror or error})"
    return "the sender's or the recipient's address is not valid"


def _reply(code: int, text: bytes | str) -> str:
    return f"{code} {text.decode(errors='replace') if isinstance(text, bytes) else text}"


def _render(template: str, digest: Digest) -> str:
    dashboard = settings.PUBLIC_URL or local_server.url()
    with timezone.override(digest.until.tzinfo):
        return render_to_string(template, {"digest": digest, "dashboard": dashboard.rstrip("/")})
