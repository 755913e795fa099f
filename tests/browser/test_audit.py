from playwright.sync_api import expect

from learning.demo.transcript_writer import Transcript
from tests.browser.conftest import sign_in_link
from tests.installation import eventually, repository


def test_a_line_of_claude_md_is_enforced_with_one_button(open_page, installation, home):
    shop = repository(home / "shop")
    (shop / "CLAUDE.md").write_text("# Shop\n\n- Never run `git rebase`.\n")
    Transcript(shop).user("Catch up with main").bash("git rebase origin/main").reply().save(installation.folder)
    assert "broken once" in installation.run("audit", cwd=shop)

    def is_blocked():
        output = installation.hook("PreToolUse", shop, tool_name="Bash", tool_input={"command": "git rebase main"})
        return "deny" in str(output)

    with installation.serving():
        installation.run("connect")
        assert not is_blocked()
        page = open_page()
        link = sign_in_link(installation)
        page.goto(link)
        page.goto(f"{link.partition('/sign-in')[0]}/projects/shop")
        page.get_by_role("link", name="audit", exact=True).click()
        rule = page.get_by_role("article")
        expect(rule).to_contain_text("CLAUDE.md:3")
        expect(page.get_by_role("img", name="By week")).to_be_visible()
        rule.get_by_text("The calls").click()
        expect(rule.get_by_role("link", name="git rebase origin/main")).to_be_visible()
        rule.get_by_role("button", name="Enforce").click()
        expect(page.get_by_role("status").first).to_contain_text("m1 is enforced")
        eventually(is_blocked)
