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
    page.wait_for_load_state()
    page.keyboard.press("u")
    expect(page.locator("#waiting")).to_have_text(waiting)


def test_a_decision_lands_only_on_the_chosen_card_and_can_be_undone(page, suggest):
    suggest("Quote the shell.", "Date the notes.", "Trim the logs.", "Sign the tags.", kind="correction")
    page.goto("/review?kind=correction")
    cards, decided = page.locator(".card"), page.locator(".card[data-settled]")
    first, second, third = (page.locator(f"#{cards.nth(number).get_attribute('id')}") for number in range(3))
    page.keyboard.press("j")
    page.goto("/projects")
    page.go_back()
    page.keyboard.press("a")
    expect(second).to_have_attribute("data-settled", "")

    box = first.get_by_role("button", name="Approve", exact=True).bounding_box()
    page.mouse.click(box["x"] + 5, box["y"] + 5)
    expect(decided).to_have_count(2)
    third.get_by_role("button", name="Dismiss", exact=True).dispatch_event("click", {"detail": 2})  # a double click
    third.focus()
    page.keyboard.press("v")
    page.keyboard.press("t")
    expect(third.get_by_role("button", name="Undo")).to_be_visible()
    expect(third.locator(".tick")).to_be_checked()
    expect(decided).to_have_count(2)

    page.keyboard.press("u")
    expect(third.get_by_role("button", name="Undo")).to_have_count(0)
    first.scroll_into_view_if_needed()
    page.keyboard.press("u")
    expect(decided).to_have_count(1)
    page.reload()
    expect(second).to_have_count(0)
    page.get_by_role("button", name="Undo").scroll_into_view_if_needed()
    page.keyboard.press("u")
    expect(second).to_have_count(1)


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
    expect(page.locator(".field-wording", has_text="Use pnpm")).to_have_count(1)
    assert page.locator(".field-wording").first.bounding_box()["width"] > 200
    page.goto("/admin/learning/feedback/")
    assert page.locator(".field-said").first.bounding_box()["width"] > 200
