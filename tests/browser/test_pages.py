import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect


def card(page, words):
    return page.locator(".card").filter(has=page.locator("[id$=-text]", has_text=words))


def pressed(within, name):
    expect(within.get_by_role("button", name=name, exact=True)).to_have_attribute("aria-pressed", "true")


def test_review_by_keyboard(page):
    page.goto("/review?kind=preference")
    first, second = page.locator(".card").nth(0), page.locator(".card").nth(1)
    waiting = int(page.locator("#waiting").inner_text())
    page.keyboard.press("d")
    expect(first).to_contain_text("dismissed")
    expect(second).to_be_focused()
    expect(page.locator("#waiting")).to_have_text(str(waiting - 1))
    page.keyboard.press("u")
    expect(first).to_be_focused()

    for key in "ts":
        other = first.locator(f"[data-key={key}]").text_content()
        page.keyboard.press(key)
        pressed(first, other)
    page.keyboard.press("e")
    expect(first.get_by_role("textbox")).to_be_focused()
    page.keyboard.press("Escape")
    expect(first).to_be_focused()
    page.keyboard.press("e")
    first.get_by_role("textbox").fill("Say it once")
    page.keyboard.type(", and briefly.\n")
    expect(first.locator(".memory")).to_have_text("Say it once, and briefly.")
    page.keyboard.press("a")
    expect(first).to_contain_text("active")
    page.get_by_role("link", name="Memories").click()
    expect(card(page, "Say it once")).to_contain_text("no session yet")


def test_merging_removes_the_other_card_and_undo_brings_it_back(page, suggest):
    suggest("Money is kept as whole pennies.", "Money is never a float.", kind="decision")
    page.goto("/review?kind=decision")
    card(page, "whole pennies").focus()
    page.keyboard.press("m")
    page.get_by_role("checkbox", name="never a float").check()
    page.get_by_role("button", name="Show the result").click()
    page.get_by_role("button", name="Merge", exact=True).click()
    expect(card(page, "never a float")).to_have_count(0)
    expect(card(page, "whole pennies")).to_be_focused()
    page.keyboard.press("u")
    expect(card(page, "never a float")).to_have_count(1)


def test_a_guard_is_backtested_and_then_turned_on(page):
    page.goto("/memories")
    page.get_by_label("A new rule").fill("Leave the lockfile alone.")
    page.get_by_role("button", name="Remember").click()
    rule = card(page, "Leave the lockfile")
    rule.get_by_role("link", name="Add a guard").click()
    rule.get_by_label("Commands").fill("rm | x")
    page.keyboard.press("Enter")
    expect(rule.get_by_role("alert")).to_contain_text("no quotes, operators")
    rule.get_by_label("Commands").fill("rm package-lock.json")
    page.keyboard.press("Enter")
    expect(rule).to_contain_text("It matches 5 of")
    expect(rule.locator(".examples li")).to_have_count(3)
    pressed(rule, "off")
    for mode in ("warn", "ask", "block"):
        page.keyboard.press("g")
        pressed(rule, mode)
    page.keyboard.press("x")
    rule.locator(".examples a").first.click()
    expect(page.locator("#here")).to_contain_text("rm package-lock.json")
    expect(page.locator("#here")).to_be_in_viewport()


def test_home_leads_to_the_audit_of_the_demos_claude_md(page):
    page.goto("/")
    page.get_by_role("link", name="Audit of storefront").click()
    for rule, verdict in (("pnpm lint", "broken 5 times"), ("git reset", "broken 2 times"), ("git push", "not broken")):
        expect(page.get_by_role("article", name=rule)).to_contain_text(verdict)


def test_search_leads_to_the_turn_and_calls_unfold(page):
    page.goto("/")
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.wait_for_load_state()
    page.keyboard.type("customer charged twice")
    expect(page.locator(".session mark").first).to_be_visible()
    page.get_by_role("link", name="Stop double charges").click()
    expect(page.locator("#here")).to_contain_text("charged twice")
    for summary in page.locator(".run > summary").all():
        summary.click()
    page.locator(".call > summary", has_text="Edit").click()
    expect(page.locator(".diff ins").first).to_contain_text("Seen.record")
    page.locator(".call > summary", has_text="Agent").click()
    page.get_by_role("link", name="Show what the subagent did").click()
    expect(page.locator(".nested")).to_contain_text("Find everything that depends on")


def test_a_session_is_labelled_and_its_feedback_corrected_in_place(page):
    page.goto("/sessions")
    page.get_by_role("link", name="Replay failed webhooks").click()
    page.get_by_role("button", name="great").click()
    pressed(page, "great")
    turn = page.locator(".turn").first
    turn.hover()
    turn.get_by_role("button", name="correction").click()
    pressed(turn, "correction")
    page.reload()
    pressed(page, "great")
    pressed(turn, "correction")
    turn.get_by_role("button", name="correction").click()
    expect(turn.locator("[aria-pressed=true].correction")).to_have_count(0)
    expect(turn.locator("form.feedback")).to_have_count(1)
    page.get_by_role("button", name="Copy").click()
    expect(page.locator("#toast")).to_have_text("Copied")
    assert "claude --resume" in page.evaluate("navigator.clipboard.readText()")


def test_the_admin_promotes_and_approves_a_memory(page):
    page.goto("/admin/learning/memory/?kind__exact=pitfall")
    for action in ("Promote to anchors (told first)", "Approve"):
        page.locator(".action-select").check()
        page.locator("[name=action]").select_option(label=action)
        page.get_by_role("button", name="Go").click()
        expect(page.locator(".messagelist")).to_contain_text(f"{action}: done for 1 memory")
    page.get_by_role("link", name="docker-compose").click()
    expect(page.get_by_role("link", name="Read the turn")).to_have_count(5)
    page.locator("[name=commands]").fill("docker-compose")
    page.get_by_role("button", name="Save and continue").click()
    expect(page.locator(".field-backtest")).to_contain_text("It matches 5 of")
    page.goto("/projects/billing-api")
    expect(page.locator("#briefing")).to_contain_text(re.compile(r"Rules the user approved:[^<]*docker-compose"))


@pytest.mark.parametrize(("theme", "width"), [("light", 1280), ("dark", 375)])
def test_axe_finds_nothing_serious_and_nothing_overflows(open_page, demo, theme, width):
    page = open_page(**demo, color_scheme=theme, viewport={"width": width, "height": 900})
    page.goto("/review?kind=correction")
    memory, turn = (page.locator(f".card {part} a").first.get_attribute("href") for part in (".facts", ".evidence"))
    pages = "/ /welcome /review /memories /sessions?q=refund /projects /projects/storefront /metrics /status /digest"
    more = [f"{memory}?panel=edit", turn, "/sign-in", "/projects/storefront/forget", "/admin/learning/memory/"]
    for address in [*pages.split(), "/projects/storefront/audit", *more]:
        page.goto(address)
        found = Axe().run(page).response["violations"]
        serious = [(one["id"], one["nodes"][0]["html"]) for one in found if one["impact"] in ("serious", "critical")]
        assert serious == [], address
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), address


def test_no_page_has_a_script_error(page):
    """Follows the links of the whole site, and opens one page of each kind. The `page` fixture hears the errors."""
    waiting, kinds = ["/", "/admin/"], set()
    assert all(page.request.head(address).ok for address in waiting)  # a body after HEAD would break the next answer
    while waiting:
        address = waiting.pop()
        kind = re.sub(r"(?<=^/projects/)[^/]+|(?<=^/sessions/)[^/]+|\d+", "_", address)  # /sessions/_/forget
        if kind not in kinds and page.request.get(address).headers["content-type"].startswith("text/html"):
            assert page.goto(address).ok, address
            waiting += page.locator("a[href^='/']").evaluate_all("links => links.map(link => link.pathname)")
        kinds.add(kind)
    assert {"/status", "/memories/_", "/sessions/_/forget", "/admin/learning/memory/_/change/"} <= kinds
