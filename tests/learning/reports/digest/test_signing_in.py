import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from django.core.mail import EmailMultiAlternatives

from learning.reports.digest import mail
from tests.installation import free_port
from tests.learning.reports.digest.conftest import Mailbox


@pytest.mark.parametrize("password", ["password", "pässword", "pass\xa0word"])
def test_a_mail_password_need_not_be_ascii(mailbox, settings, password):
    def check(server, session, envelope, mechanism, given):
        return AuthResult(success=(given.login, given.password) == (b"me", password.encode()), handled=False)

    received = Mailbox()
    options = {"authenticator": check, "auth_require_tls": False, "server_hostname": "localhost"}
    server = Controller(received, hostname="127.0.0.1", port=free_port(), **options)
    server.start()
    try:
        settings.EMAIL_PORT, settings.EMAIL_HOST_USER, settings.EMAIL_HOST_PASSWORD = server.port, "me", password
        mail._deliver(EmailMultiAlternatives("First", to=["me@example.com"]))
        settings.EMAIL_HOST_PASSWORD += "x"
        with pytest.raises(OSError, match="535"):
            mail._deliver(EmailMultiAlternatives("Second", to=["me@example.com"]))
    finally:
        server.stop()
    assert [message["Subject"] for message in received] == ["First"]
