from playwright.sync_api import expect

from learning.demo.transcript_writer import Transcript
from tests.browser.conftest import sign_in_link


def test_the_first_page_follows_import_and_connect_without_a_reload(open_page, installation, tmp_path):
    hostile = "<script>document.title = 'run'</script> ![pixel](http://127.0.0.1:1/pixel.png)"
    transcript = Transcript().user("Build the cart").reply(hostile)
    for number in range(60):
        transcript.user(f"Step {number}").bash("ls").reply(f"Finished {number}")
    with installation.process("serve", "--port", installation.port):
        page = open_page()
        page.goto(sign_in_link(installation))
        expect(page.get_by_text("has found no transcripts")).to_be_visible()
        installation.run("import", transcript.save(tmp_path / "elsewhere"), "--no-learn")
        expect(page.get_by_text("1 session kept and learned from")).to_be_visible()
        installation.run("connect")
        expect(page.get_by_text("A device has its token")).to_be_visible()

        page.get_by_role("link", name="Go to the dashboard").click()
        page.get_by_role("link", name="Build the cart").first.click()
        expect(page.locator(".prose").first).to_contain_text("<script>")
        assert page.locator("main img, main script").count() == 0
        page.get_by_role("link", name="Read on").evaluate("link => link.scrollIntoView()")
        expect(page.locator(".prose").last).to_contain_text("Finished 59")

        page.get_by_role("button", name="Sign out").click()
        page.goto(sign_in_link(installation))
        expect(page.get_by_role("alert")).to_contain_text("used already")
