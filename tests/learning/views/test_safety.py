import re

import pytest
from django.test import Client

from learning.views.markup import markdown, with_code
from tests.learning.views.furniture import addresses, crawl, furnish

HOSTILE = '"><script>alert(1)</script><img src=x onerror=alert(2)>'


@pytest.fixture
def things(keep, user):
    return furnish(keep, user, HOSTILE, "shop")


def test_html_in_a_transcript_stays_text_on_every_page_and_in_the_admin(signed_in, things):
    pages = crawl(signed_in, "/", "/sessions?q=alert", "/admin/")
    html = {address: text for address, text in pages.items() if not re.search(r"\.md|/transcript", address)}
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
