from datetime import timedelta

from django.utils import timezone

from sessions_app.accounts.sign_in import TRIES_PER_USER
from sessions_app.local_server import sign_in_link


def test_a_link_works_once(client, user):
    link = "/" + sign_in_link(user).split("/", 3)[3]
    assert client.get(link).url == "/"
    client.logout()
    assert client.get(link).url == "/sign-in?expired=1"


def test_guessing_passwords_is_limited_for_a_while(client, other_user, time_machine):
    def attempt(password):
        return client.post("/sign-in", {"username": "sam", "password": password}).status_code

    assert {attempt("wrong") for _ in range(TRIES_PER_USER)} == {200}
    assert attempt("a long enough password") == 429
    assert client.post("/admin/login/", {"username": "sam", "password": "a long enough password"}).url == "/sign-in"
    time_machine.move_to(timezone.now() + timedelta(minutes=16))
    assert attempt("a long enough password") == 302
