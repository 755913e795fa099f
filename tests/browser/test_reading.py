"""One long session, with a long subagent, read as a person would."""

from datetime import timedelta

import pytest
from playwright.sync_api import expect

from learning.demo.transcript_writer import Transcript
from tests.installation import Installation


@pytest.fixture(scope="module")
def long_session(browser, tmp_path_factory):
    """The options of a browser that is signed in, and the session's id."""
    transcript, inner = Transcript(hours_ago=100).user("Survey the shop"), {"isSidechain": True, "agentId": "a1"}
    transcript.tool("Agent", {"description": "Survey"}, result={"agentId": "a1"}).user("Look at each shelf", **inner)
    for number in range(130):
        transcript.reply(f"Shelf {number}.", **inner)
    for number in range(100):
        transcript.clock += timedelta(days=2 * (number == 50))
        transcript.user(f"Step {number}.").bash("ls").reply("Done.")
    transcript.bash("pwd").bash("make inventory").reply("Counted one crate.\n\n" * 80 + "A crate has a pelican.")
    folder = tmp_path_factory.mktemp("reading")
    installation = Installation(folder / "home", folder / "data")
    transcript.save(installation.folder)
    installation.run("import")
    with installation.serving("web"):
        with browser.new_context() as context:
            context.new_page().goto(installation.run("open").strip())
            options = {"base_url": installation.url, "storage_state": context.storage_state()}
        yield options, transcript.id


def test_search_lands_on_the_match_and_showing_earlier_keeps_the_place(open_page, long_session):
    page = open_page(**long_session[0])
    for words in ("crate pelican", "make inventory"):
        page.goto(f"/sessions?q={words}")
        page.locator(".session .title").click()
        expect(page.locator("#here mark").last).to_have_text(words.split()[-1])
        expect(page.locator("#here mark").last).to_be_in_viewport()
    turn, earlier = page.get_by_text("Step 99."), page.get_by_role("link", name="Show earlier")
    for step in (60, 20):
        earlier.scroll_into_view_if_needed()
        top = turn.bounding_box()["y"]
        earlier.click()
        expect(page.get_by_text(f"Step {step}.")).to_be_attached()
        assert turn.bounding_box()["y"] == pytest.approx(top, abs=2)
    days = page.locator(".day").all_inner_texts()
    assert len(days) == len(set(days)) >= 2


def test_on_a_phone_a_subagent_is_listed_above_the_conversation_and_reads_on_in_place(open_page, long_session):
    page = open_page(**long_session[0], viewport={"width": 375, "height": 800})
    page.goto(f"/sessions/{long_session[1]}")
    page.get_by_role("heading", name="Subagents").click()
    listed = page.get_by_role("link", name="Survey", exact=True)
    assert listed.bounding_box()["y"] < page.locator("#conversation").bounding_box()["y"]
    page.locator(".call > summary", has_text="Survey").click()
    page.get_by_role("link", name="Show what the subagent did").click()
    page.locator(".nested").get_by_role("link", name="Read on").click()
    expect(page.locator(".nested")).to_contain_text("Shelf 129.")
    reply = page.locator(".conversation:not(.nested) > .reply").first
    reply.click()
    reply.get_by_role("button", name="decision").click()
    expect(reply.get_by_role("button", name="decision")).to_have_attribute("aria-pressed", "true")
