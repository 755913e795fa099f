import re
from datetime import UTC, datetime, timedelta
from html import unescape

import pytest

from learning.demo.transcript_writer import Transcript
from learning.models.feedback import Feedback
from learning.quality.anchors import set_label
from learning.views.markup import diff
from sessions_app.models import Session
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
    monkeypatch.setattr("learning.views.sessions.HITS_PER_PAGE", 2)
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
    signed_in.post(address, {"kind": "correction"})  # from a tab that is out of date
    assert session.feedback.get(kind="correction").labelled
    signed_in.post(address, {"without": "correction"})
    signed_in.post(address, {"without": "correction"})
    assert not session.feedback.filter(kind="correction").exists()


def test_a_label_taken_off_a_reply_can_be_put_back(signed_in, keep):
    [session] = keep(Transcript().user("Add a footer").reply("I chose a grid."), learn=False)
    reply = session.events.get(kind="reply").pk
    signed_in.post(f"/sessions/{session.sid}/feedback/{reply}", {"without": "decision"})
    assert f'id="decision-{reply}" name="kind"' in signed_in.get(f"/sessions/{session.sid}").text
    signed_in.post(f"/sessions/{session.sid}/feedback/{reply}", {"kind": "decision"})
    assert session.feedback.get().kind == "decision"


def test_a_subagent_whose_file_is_missing_says_so(signed_in, keep):
    [session] = keep(Transcript().user("Go").tool("Agent", {"prompt": "Look"}, result={"agentId": "a1"}), learn=False)
    for address in (f"/calls/{session.events.get(tool_name='Agent').pk}", "?agent=a1"):
        page = signed_in.get(f"/sessions/{session.sid}{address}").text
        assert "transcript was not kept" in page and "Show what the subagent did" not in page


def test_a_session_with_only_subagents_says_so(signed_in, keep):
    [session] = keep(Transcript().bash("ls", isSidechain=True, agentId="a1"), learn=False)
    assert "the main one was missing" in signed_in.get(f"/sessions/{session.sid}").text


def test_every_changed_file_correction_and_subagent_is_listed(no_embedder, signed_in, keep):
    transcript = Transcript().user("Go")
    for number in range(52):
        transcript.edit(f"f{number}.py").user(f"Brief {number}", isSidechain=True, agentId=f"a{number}")
    [session] = keep(transcript)
    Feedback.objects.bulk_create(
        Feedback(
            session=session,
            uuid=number,
            kind="correction",
            text=f"No {number}",
            timestamp=session.ended_at,
            confidence=1,
        )
        for number in range(14)
    )
    page = signed_in.get(f"/sessions/{session.sid}").text
    assert len(set(re.findall(r"<code>f\d+.py", page))) == 52 and len(re.findall(r">No \d+<", page)) == 14
    assert signed_in.get(f"/sessions/{session.sid}/related").text.count(">Brief ") == 52


def test_what_is_shortened_says_so_and_links_to_all_of_it(signed_in, keep):
    content, inner = "".join(f"line {number} ends\n" for number in range(3000)), {"isSidechain": True, "agentId": "a1"}
    transcript = Transcript().user("Go").tool("Write", {"file_path": "a", "content": content}, **inner)
    [session] = keep(transcript.bash("make", content).bash("ls").edit("b").reply(content * 2), learn=False)
    events = session.events.exclude(kind="prompt").order_by("id")
    pages = [signed_in.get(f"/sessions/{session.sid}", {"at": one.uuid}).text for one in events]
    opened = [page.partition('id="here"')[2].partition("</details>")[0] for page in pages]
    assert ["Only part of this is shown" in part for part in opened] == [True, True, False, False, True]
    assert re.findall("<ins>(.*?)</ins>", opened[0])[-1].endswith(" ends")
    link = re.search(r'href="([^"]+)">The transcript', opened[0])[1]
    assert b'"content":"line 0 ends' in signed_in.get(link).getvalue().partition(b'"file_path":"a"')[2]


def test_each_day_is_marked_even_within_a_run_of_calls(signed_in, keep, user):
    user.time_zone, transcript = "UTC", Transcript()
    user.save()
    transcript.clock = datetime(2025, 3, 1, 20, tzinfo=UTC)
    transcript.user("Go").bash("ls").clock += timedelta(days=2)
    keep(transcript.bash("pwd").reply(), learn=False)
    days = re.findall(r'class="day">([^<]+)', signed_in.get(f"/sessions/{transcript.id}").text)
    assert days == ["Saturday 1 March 2025", "Monday 3 March 2025"]


def test_notifications_and_dialogs_read_as_text(signed_in, keep):
    asked = {"questions": [{"question": "Which queue?", "options": [{"label": "Redis", "description": "Fast"}]}]}
    transcript = Transcript().user("Go").tool("AskUserQuestion", asked, result={"answers": {"Which queue?": "Redis"}})
    transcript.user(
        "<task-notification>\n<task-id>b1</task-id>\n<status>completed</status>\n<summary>Build &amp; test</summary>\n"
        "<result>All **green**</result>\n</task-notification>"
    )
    transcript.user('<teammate-message teammate_id="ada">\n{"type":"idle","tasks":[1,2]}\n</teammate-message>')
    keep(transcript.user("<local-command-stdout>Set to \x1b[1mdark\x1b[22m</local-command-stdout>"), learn=False)
    page = signed_in.get(f"/sessions/{transcript.id}").text.partition('id="conversation"')[2]
    for text in ("Which queue?", "You:</strong> Redis", "Task completed", "Build &amp; test", "All <strong>green"):
        assert text in page
    assert "From ada" in page and "type: idle" in page and "Set to dark" in page
    assert "&lt;" not in page and "{" not in page


def test_the_nearest_labelled_sessions_have_their_titles(no_embedder, signed_in, keep):
    labelled, other = keep(*(Transcript().user(f"Build the {thing} page").reply() for thing in ("cart", "home")))
    set_label(labelled, "good")
    nearest = signed_in.get(f"/sessions/{other.sid}").text.partition("Nearest labelled")[2].partition("</ul>")[0]
    assert "Build the cart page" in nearest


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
