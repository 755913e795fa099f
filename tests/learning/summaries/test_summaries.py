import pytest

from learning.demo.transcript_writer import Transcript
from learning.models.summaries import Summary
from learning.summaries import prose
from learning.summaries.branch_reader import BranchReader
from tests.sessions_app.transcripts.test_parser import events_of


def facts_of(transcript, remote=""):
    reader = BranchReader(remote)
    reader.read(events_of(transcript))
    return {name: facts for name, (_, facts) in reader.finish().items()}


def test_work_is_kept_by_branch_and_a_prompt_goes_with_its_work():
    transcript = Transcript().user("Refunds are a cent short on split orders").bash("git switch -c fix/refunds")
    transcript.on("fix/refunds").edit("refunds.py").commit("Round once per order").bash("git push -u origin HEAD")
    transcript.bash("gh pr create --fill", "https://example.com/acme/shop/pull/214").reply("Opened the pull request.")
    transcript.on("feat/labels").user("Now print thermal labels for each parcel").edit("labels.py")
    transcript.bash("pytest -q | tail -1", "1 failed, 211 passed").reply("Drafted. Still open: the barcode is blank.")
    refunds, labels = (found := facts_of(transcript)).values()
    assert list(found) == ["fix/refunds", "feat/labels"]
    assert (refunds.title, refunds.asked) == ("Round once per order", "Refunds are a cent short on split orders")
    assert (refunds.pushed, refunds.pull_request, refunds.uncommitted) == (True, 214, [])
    assert (labels.uncommitted, labels.test_failed, labels.test_verdict) == (
        ["labels.py"],
        True,
        "1 failed, 211 passed",
    )
    assert labels.still_open == "Still open: the barcode is blank."


def test_what_failed_or_was_only_mentioned_is_not_claimed():
    transcript = Transcript(branch="fix").user("Ship it").bash("git commit -m 'Fix' | tail", "nothing to commit")
    transcript.bash("git push 2>&1 | tail", "! [rejected] fix -> fix").bash("echo 'git push; gh pr merge 3'")
    transcript.bash("gh pr merge 3 --auto").add("pr-link", prNumber=9, prRepository="other/repo")
    facts = facts_of(transcript, "example.com/acme/shop")["fix"]
    assert (facts.commits, facts.pushed, facts.merges, facts.pull_request) == ([], False, [], 0)


def test_a_quiet_commit_is_known_by_its_message():
    transcript = Transcript().user("Commit").bash("git commit -q -m \"$(cat <<'EOF'\nAdd tax\n\nWhy.\nEOF\n)\"")
    assert facts_of(transcript)["main"].commits == [["", "Add tax"]]


def test_a_recap_counts_only_after_the_last_turn_and_ticked_tasks_close():
    transcript = Transcript().user("Add tax")
    for number, subject in enumerate(["Rates", "Rounding"], 1):
        transcript.tool("TaskCreate", {"subject": subject}, f"Task #{number} created")
    transcript.tool("TaskUpdate", {"taskId": "1", "status": "completed"}).reply()
    transcript.add("system", subtype="away_summary", content="Rates are in. (disable recaps in /config)")
    assert (facts_of(transcript)["main"].recap, facts_of(transcript)["main"].open_tasks) == (
        "Rates are in.",
        ["Rounding"],
    )
    assert facts_of(transcript.user("Go on").reply())["main"].recap == ""


@pytest.mark.parametrize(
    ("reply", "left"),
    [
        ("Done.\n\n## Next steps\n- Add the index\n- Backfill", "Next steps: Add the index; Backfill"),
        ("The cart works. The checkout test still fails.", "The checkout test still fails."),
        ("All done. Shall I do the next step: docs?", ""),
        ("Remaining: none.", ""),
        ("I used the next free port.", ""),
    ],
)
def test_what_is_left_open_is_told_from_an_offer(reply, left):
    assert prose.still_open(reply) == left


def test_a_gist_skips_pleasantries_and_lists():
    reply = (
        "Perfect! ## Done\n\nRefunds now **round** once per order, so the totals match. Changes:\n\n"
        + "- a long item " * 40
    )
    assert prose.gist(reply.replace(" ## ", "\n## ")) == "Refunds now round once per order, so the totals match."


def test_a_summary_follows_its_session_however_short(keep):
    transcript = Transcript().user("Hi")
    keep(transcript)
    assert Summary.objects.get().title == "Hi"
    transcript.edit("cart.py").commit("Add a cart").reply("The cart is in.").records.append(
        {"type": "ai-title", "aiTitle": "Carts"}
    )
    keep(transcript)
    summary = Summary.objects.get()
    assert (summary.title, summary.text) == ("Carts", "Asked: “Hi” Changed cart.py; made 1 commit. The cart is in.")


@pytest.mark.parametrize(
    "later",
    [
        "No, that is the wrong folder for these files",
        "we use pnpm in this repo, never npm",
        "From now on, keep every component in its own file",
        "/remember Invoices live in the ledger service, not here",
    ],
)
@pytest.mark.parametrize("edits", [True, False])
def test_a_short_task_is_not_displaced_by_a_correction(later, edits):
    transcript = Transcript().user("Add a cart")
    facts = facts_of((transcript.edit("cart.py") if edits else transcript).reply().user(later).reply())["main"]
    assert (facts.asked, facts.title, facts.last_asked) == ("Add a cart", "Add a cart", "")


def test_a_task_may_open_a_session_in_the_words_of_a_correction():
    task = "Don't crash when the cart is empty"
    assert facts_of(Transcript().user(task).edit("cart.py").reply().user("ok").reply())["main"].asked == task


def test_a_bare_command_and_a_scripts_prompt_are_not_what_was_asked():
    task = "Split the refund logic out of the order model"
    command = Transcript().user("<command-name>/review</command-name>").bash("git diff").reply("Two totals disagree.")
    facts = facts_of(command)["main"]
    assert (facts.asked, facts.title) == ("", "Two totals disagree.")
    assert facts_of(command.user(task).reply())["main"].asked == task
    script = Transcript().user("You are a release bot. Check the changelog.", entrypoint="sdk-cli").bash("ls")
    assert facts_of(script.reply("The changelog is complete."))["main"].title == "The changelog is complete."
    assert facts_of(script.user(task).reply())["main"].asked == task
