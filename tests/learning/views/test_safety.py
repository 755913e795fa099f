import re
from itertools import product
from unittest.mock import Mock

import pytest
from django.test import Client

from learning.views.markup import markdown, with_code
from sessions_app.common.errors import UserError
from tests.learning.views.furniture import HTMX, addresses, crawl, furnish

HOSTILE = '"><script>alert(1)</script><img src=x onerror=alert(2)>'


@pytest.fixture
def things(keep, user):
    return furnish(keep, user, HOSTILE, "shop")


def test_html_in_a_transcript_stays_text_on_every_page_and_in_the_admin(signed_in, things):
    pages = crawl(signed_in, "/", "/sessions?q=alert", "/admin/")
    html = {
        address: text for address, text in pages.items() if not re.search(r"\.md|\.toml|/transcript|/download", address)
    }
    assert sum("&lt;script&gt;alert" in text for text in html.values()) > 20
    for address, text in html.items():
        assert not re.search(r"<script>|<img src=x| style=\"", text), address


def test_every_page_needs_sign_in_and_sends_the_policy(client, things):
    for address in [*addresses(things).values(), "/admin/", "/admin/learning/memory/"]:
        for response in (client.get(address, follow=True), client.post(address, follow=True)):
            assert response.request["PATH_INFO"] == "/sign-in", address
            assert "default-src 'self'" in response["Content-Security-Policy"]


def test_no_form_is_accepted_without_its_csrf_token(user, things):
    client = Client(enforce_csrf_checks=True)
    client.force_login(user)
    for address in addresses(things).values():
        assert "That form has expired" in client.post(address).text, address


def test_nothing_changes_on_get(signed_in, things):
    for address in addresses(things).values():
        signed_in.get(address)
    things.suggestion.refresh_from_db()
    things.device.refresh_from_db()
    assert (things.suggestion.status, things.device.revoked_at) == ("suggested", None)
    assert things.project.sessions.exists()


def test_bad_input_is_never_a_server_error(signed_in, things):
    names = "project page from before at agent panel other by since quality kind status branch scope folder remove"
    for value in ("\0", "9" * 30, "²"):
        given = dict.fromkeys([*names.split(), "label", "tier", "mode", "text", "q"], value)
        memory = f"/memories/{things.rule.pk}"
        for address in [*addresses(things).values(), f"{memory}/edit", f"{memory}/guard", f"{memory}/merge"]:
            if not address.endswith("forget"):
                assert signed_in.get(address, given).status_code < 500
                assert signed_in.get(address, {name: given[name] for name in ("from", "page", "q")}).status_code < 500
                assert signed_in.post(address, given).status_code < 500


@pytest.mark.parametrize("headers", [{}, HTMX])
def test_each_field_of_a_form_is_checked_by_itself(signed_in, things, headers):
    routes = addresses(things)
    memory = f"/memories/{things.rule.pk}"
    fields = {
        routes["label"]: ["label"],
        routes["feedback"]: ["kind", "without"],
        routes["undo"]: ["record"],
        routes["dismiss-many"]: ["ticked", "all"],
        routes["share"]: ["username", "remove"],
        routes["add-memory"]: ["text", "scope"],
        f"{memory}/edit": ["tier", "kind", "scope", "text"],
        f"{memory}/guard": ["mode"],
        f"{memory}/merge": ["other"],
        f"{memory}/undo": ["record"],
    }
    for address, names in fields.items():
        for name, value in product(names, ("", "nonsense", "-1", "9" * 30)):
            response = signed_in.post(address, {"text": "Use uv.", name: value}, headers=headers)
            assert response.status_code < 500, (address, name, value)


def test_a_bad_choice_is_answered_with_the_good_ones(signed_in, things):
    routes = addresses(things)
    for address, given, allowed in (
        (routes["label"], {"label": "fine"}, "great, good"),
        (routes["feedback"], {"kind": "praise"}, "correction, approval"),
        (f"/memories/{things.rule.pk}/edit", {"tier": "top"}, "anchors, longterm"),
    ):
        assert f"must be one of: {allowed}" in signed_in.post(address, given, follow=True).text


def test_an_admin_action_on_a_malformed_id_is_a_bad_request(signed_in, things):
    given = {"action": "approve", "_selected_action": "nonsense"}
    assert signed_in.post("/admin/learning/memory/", given).status_code == 400


def test_a_user_error_while_showing_a_page_is_shown(signed_in, monkeypatch):
    monkeypatch.setattr("learning.views.digest.compose", Mock(side_effect=UserError("Set a time zone.")))
    response = signed_in.get("/digest")
    assert (response.status_code, "Set a time zone." in response.text) == (400, True)


@pytest.mark.parametrize("where", ["page", "admin"])
def test_a_programming_error_is_logged_and_not_shown(signed_in, things, monkeypatch, caplog, where):
    monkeypatch.setattr("learning.quality.stage.run", Mock(side_effect=ValueError("an internal slip")))
    signed_in.raise_request_exception = False
    if where == "page":
        response = signed_in.post(addresses(things)["label"], {"label": "bad"})
    else:
        given = {"action": "bad", "_selected_action": things.session.pk}
        response = signed_in.post("/admin/sessions_app/session/", given)
    assert response.status_code == 500
    assert "an internal slip" in caplog.text
    assert "an internal slip" not in response.text + signed_in.get("/").text


def test_an_unknown_host_is_refused_with_the_remedy(signed_in):
    response = signed_in.get("/", headers={"Host": "other.example"})
    assert response.status_code == 400
    assert "TOLDONCE_ALLOWED_HOSTS" in response.text


def test_a_used_link_says_how_to_get_another(client, db):
    page = client.get("/sign-in/link?sesame=used", follow=True).text
    assert "used already" in page
    assert "toldonce open" in page


@pytest.mark.parametrize(
    ("text", "absent"),
    [
        ("![x](https://example.com/pixel.png)", "<img"),
        ("<b>bold</b>", "<b>"),
        ("[x](javascript:alert(1))", "href"),
        ("[x](/projects/shop/forget)", "href"),
        ("[x](//example.com)", "href"),
        ("| a |\n|--:|\n| 1 |", "style"),
        ("# Title", "<h1"),
        ('```"><script>\ncode\n```', "<script"),
    ],
)
def test_markdown_loads_and_runs_nothing(text, absent):
    assert absent not in markdown(text)


def test_markdown_keeps_web_links_and_code():
    assert '<a href="https://example.com" rel="noreferrer nofollow">' in markdown("[x](https://example.com)")
    assert with_code("use `<T>` here") == "use <code>&lt;T&gt;</code> here"
