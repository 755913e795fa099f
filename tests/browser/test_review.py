import re

from playwright.sync_api import expect

WAITING = ".card:not([data-settled])"


def test_keys_act_only_on_a_card_that_is_visible_and_up_to_date(open_page, demo, suggest):
    suggest("Name things plainly.", "Keep the docs short.", "Sort the imports.")
    page = open_page(**demo, viewport={"width": 1100, "height": 500})
    page.goto("/review")
    label, waiting = page.locator(".card").first.get_attribute("id"), page.locator("#waiting").inner_text()
    first = page.locator(f"#{label}")
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    page.keyboard.press("a")
    expect(page.locator("#toast")).to_contain_text("nothing was done")
    expect(first).to_be_in_viewport()

    own = open_page(**demo)
    own.goto(f"/memories/{label[1:]}")
    expect(own.locator("#waiting")).to_have_text(waiting)
    own.keyboard.press("t")
    expect(own.get_by_role("button", name="Undo")).to_be_visible()
    page.keyboard.press("a")
    expect(first.get_by_role("alert")).to_contain_text("changed since this page was loaded")

    page.keyboard.press("a")
    expect(first).to_contain_text("active")
    page.get_by_role("link", name="Projects").click()
    page.go_back()
    expect(page.get_by_role("heading", name="Review")).to_be_visible()
    expect(first).to_have_count(0)


def test_home_refills_and_ticked_suggestions_are_dismissed_together(page, suggest):
    suggest("Prefer tables.", "Log in UTC.", "Pin the linter.", "Wrap at eighty.")
    page.goto("/")
    page.locator(".card").first.get_by_role("button", name="Dismiss").click()
    expect(page.locator(".card")).to_have_count(4)
    expect(page.locator(WAITING)).to_have_count(3)
    expect(page.locator(".card").nth(1)).to_be_focused()

    page.goto("/review")
    waiting = page.locator("#waiting").inner_text()
    for key in "vjv":
        page.keyboard.press(key)
    page.get_by_role("button", name="Dismiss the ticked").click()
    expect(page.locator("#waiting")).to_have_text(str(int(waiting) - 2))
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#waiting")).to_have_text(waiting)


def test_a_phone_shows_the_whole_menu_a_files_name_and_the_admins_text(open_page, demo):
    page = open_page(**demo, viewport={"width": 320, "height": 700})
    page.goto("/sessions")
    expect(page.get_by_role("link", name="Status", exact=True)).to_be_in_viewport(ratio=1)
    page.goto("/sessions?q=customer+charged+twice")
    page.get_by_role("link", name="Stop double charges").click()
    page.locator(".run").evaluate_all("runs => runs.forEach(run => run.open = true)")
    path = page.locator(".call > summary", has_text=re.compile("^Edit")).locator(".subject").first
    assert path.evaluate("path => (path.prepend('long/'.repeat(12)), path.scrollWidth <= path.clientWidth)")
    page.goto("/admin/learning/memory/")
    assert page.locator(".field-line").first.bounding_box()["width"] > 200
