import re
from datetime import UTC, datetime
from html import unescape

import pytest

from learning.views.markup import diff
from sessions_app.models import Session
from sessions_app.transcripts.writer import Transcript
from tests.learning.views.furniture import HTMX


@pytest.fixture
def long_talk(keep):
    transcript = Transcript()
    for number in range(100):
        transcript.user(f"Step {number}.").bash("ls").reply("Done.")
    return keep(transcript, learn=False)[0]


def steps(page):
    return [int(number) for number in re.findall(r'typed">Step (\d+)', page)]


def follow(client, page, words):
    """The fragments that the link with `words` leads to, one after another."""
    while link := re.search(rf'hx-get="([^"]+)"[^>]*>{words}<', page):
        yield (page := client.get(unescape(link[1]), headers=HTMX).text)


def test_reading_both_ways_from_a_linked_turn_shows_every_turn_once(signed_in, long_talk):
    page = signed_in.get(f"/sessions/{long_talk.sid}", {"at": long_talk.events.get(text="Step 50.").uuid}).text
    assert steps(page.partition('id="here"')[2])[0] == 50
    pieces = [*reversed(list(follow(signed_in, page, "Show earlier"))), page, *follow(signed_in, page, "Read on")]
    assert [step for piece in pieces for step in steps(piece)] == list(range(100))


def test_a_search_result_opens_its_event_unfolded_with_the_words_marked(no_embedder, signed_in, keep):
    keep(Transcript().user("Go").bash("ls").bash("grep '<amp>' a && make mark").bash("pwd").reply())
    link = re.search(r'data-key="o" href="([^"#]+)', signed_in.get("/sessions", {"q": "amp mark"}).text)[1]
    opened = signed_in.get(unescape(link)).text.partition('open id="here"')[2].partition("</details>")[0]
    assert "&lt;<mark>amp</mark>&gt;&#x27; a &amp;&amp; make <mark>mark</mark></dd>" in opened


def test_search_results_are_counted_and_paged(no_embedder, signed_in, keep, monkeypatch):
    monkeypatch.setattr("learning.views.sessions.HITS", 2)
    keep(*(Transcript().user("Fix the feed") for _ in range(3)))
    first, second = (signed_in.get("/sessions", {"q": "feed", "page": page}).text for page in (1, 2))
    assert "3 sessions, best match first" in first and "?q=feed&amp;page=2" in first
    assert (first.count('class="session"'), second.count('class="session"')) == (2, 1)


def test_it_opens_at_the_start_or_at_the_end(signed_in, long_talk):
    assert steps(signed_in.get(f"/sessions/{long_talk.sid}?at=gone").text)[0] == 0
    assert steps(signed_in.get(f"/sessions/{long_talk.sid}?before=").text)[-1] == 99


def test_a_link_reaches_a_subagents_edit_and_shows_its_diff(signed_in, keep):
    transcript = Transcript().user("Go").edit("a.py", "keep\nold", "keep\nnew", isSidechain=True, agentId="a1")
    [session] = keep(transcript, learn=False)
    page = signed_in.get(f"/sessions/{session.sid}", {"at": session.events.get(tool_name="Edit").uuid}).text
    assert "<del>old</del><ins>new</ins>" in page
    assert "Back to the session" in page


def test_a_call_with_odd_input_still_opens(signed_in, keep):
    transcript = Transcript().user("Go").tool("MultiEdit", {"edits": [1, {"new_string": 2}]}).tool("Write", {})
    [session] = keep(transcript, learn=False)
    for event in session.events.all():
        assert signed_in.get(f"/sessions/{session.sid}/calls/{event.pk}").status_code == 200


def test_a_diff_leaves_out_what_is_far_from_a_change():
    middle = "\n".join(map(str, range(20)))
    changes = [change for change, _ in diff(f"a\n{middle}\nb", f"A\n{middle}\nB")]
    assert changes == ["removed", "added", *["same"] * 3, "gap", *["same"] * 3, "removed", "added"]


def test_a_resumed_copy_opens_at_its_own_first_turn(signed_in, keep):
    first, copy = Transcript().user("Step 1.").reply(), Transcript(hours_ago=2)
    copy.records = [record | {"sessionId": copy.id} for record in first.records]
    keep(first, copy.user("Step 2.").reply(), learn=False)
    page = signed_in.get(f"/sessions/{copy.id}").text
    assert steps(page) == [2]
    assert "from an earlier session" in next(follow(signed_in, page, "Show earlier"))


def test_feedback_is_turned_on_and_off_in_place(signed_in, keep):
    [session] = keep(Transcript().user("Add a footer to the page").reply())
    address = f"/sessions/{session.sid}/feedback/{session.events.get(kind='prompt').pk}"
    assert 'aria-pressed="true">correction' in signed_in.post(address, {"kind": "correction"}, headers=HTMX).text
    assert session.feedback.get(kind="correction").labelled
    signed_in.post(address, {"kind": "correction"})
    assert not session.feedback.filter(kind="correction").exists()


def test_the_resume_command_is_quoted_for_the_shell(signed_in, keep):
    [session] = keep(Transcript("/home/dev/my shop; ls").user("Go"), learn=False)
    command = f"cd '/home/dev/my shop; ls' && claude --resume {session.sid}"
    assert command in unescape(signed_in.get(f"/sessions/{session.sid}").text)


def test_the_transcript_downloads_after_its_file_is_gone(signed_in, keep, folder):
    [session] = keep(transcript := Transcript().user("Go").reply(), learn=False)
    (folder / f"{session.sid}.jsonl").unlink()
    assert signed_in.get(f"/sessions/{session.sid}/transcript").getvalue() == transcript.data()


def test_times_are_in_the_users_zone(signed_in, keep, user):
    user.time_zone, transcript = "Asia/Tokyo", Transcript()
    user.save()
    transcript.clock = datetime(2025, 3, 1, 20, tzinfo=UTC)
    keep(transcript.user("Go"), learn=False)
    assert "2 Mar 2025, 05:00" in signed_in.get(f"/sessions/{transcript.id}").text


def test_forgetting_asks_first(signed_in, long_talk):
    assert "Forget this session?" in signed_in.get(f"/sessions/{long_talk.sid}/forget").text
    assert "forgotten" in signed_in.post(f"/sessions/{long_talk.sid}/forget", follow=True).text
    assert not Session.objects.exists()


def test_filters_narrow_the_list_and_a_bad_one_is_named(signed_in, keep):
    keep(Transcript(branch="cart").user("Build the cart").edit("cart.py"), Transcript("/a/blog").user("Write a post"))
    for query in ({"project": "shop"}, {"branch": "cart"}, {"file": "cart.py"}):
        page = signed_in.get("/sessions", query).text
        assert "Build the cart" in page and "Write a post" not in page
    assert "No session matches" in signed_in.get("/sessions", {"quality": "great"}).text
    assert "Enter a valid date" in signed_in.get("/sessions", {"since": "soon"}).text
