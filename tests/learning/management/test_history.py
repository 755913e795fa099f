"""`sessions`, `show`, `projects` and `search`."""

import re
import shlex
from argparse import ArgumentTypeError
from datetime import date

import pytest
from django.core.management import CommandError

from learning.demo.transcript_writer import Transcript
from learning.management.arguments import past_day
from sessions_app.models import Session


@pytest.fixture
def kept(keep, shop):
    old = Transcript("/home/dev/blog", hours_ago=24 * 9).user("Add a feed").reply()
    new = Transcript(shop, hours_ago=1).user("Round the refunds").bash("pytest", "3 \x1b[2Jfailed", failed=True)
    return keep(old, new.reply("They are rounded.\n\nTwo files changed."))


def test_sessions_are_listed_latest_first_and_filtered(command, as_json, kept):
    old, new = kept
    assert re.findall(r"^\w{8}", command("sessions"), re.M) == [new.sid[:8], old.sid[:8]]
    assert "1 of 2 sessions" in command("sessions", "--limit", "1")
    for flags in (["--since", "yesterday"], ["--project", "."]):
        assert [row["id"] for row in as_json("sessions", *flags)] == [new.sid]
    assert as_json("sessions", "--agent", "codex") == []
    assert command("sessions", "--branch", "other") == "No session matches.\n"


def test_ids_that_start_alike_are_given_whole(command, kept):
    for number, session in enumerate(kept):
        Session.objects.filter(id=session.pk).update(sid=f"019a0000-{number}")
    assert {"019a0000-0", "019a0000-1"} <= set(command("sessions").split())


def test_show_prints_the_conversation_and_how_to_resume(command, as_json, kept, shop):
    sid = kept[1].sid
    said = command("show", sid[:6])
    assert f"cd {shop} && claude --resume {sid}" in said and "User   Round the refunds" in said
    assert "Bash (failed): pytest\n" in said and "Agent  They are rounded.\n\n       Two files changed." in said
    assert "> 3 " in (full := command("show", sid, "--full")) and "\x1b" not in full
    assert [event["role"] for event in as_json("show", sid)["events"]] == ["user", "tool", "assistant"]
    with pytest.raises(CommandError, match="no step 'nowhere'"):
        command("show", sid, "--at", "nowhere")


def test_a_long_session_says_how_to_read_on(command, keep):
    transcript = Transcript().user("Count")
    for number in range(45):
        transcript.bash(f"echo {number}")
    (session,) = keep(transcript, learn=False)
    first = command("show", session.sid)
    rest = command(*shlex.split(re.search(r"6 more steps: `toldonce (.*?)`", first)[1]))
    assert re.findall(r"echo (\d+)", first + rest) == [str(number) for number in range(45)]
    assert "echo 44" in command("show", session.sid, "--all")


def test_a_search_result_says_how_to_read_it_from_the_match(command, as_json, kept):
    found = command("search", "two files changed", "--limit", "1")
    assert f"claude --resume {kept[1].sid}" in found
    read = command(*shlex.split(re.search(r"read: +toldonce (.*)", found)[1]))
    assert "Two files changed." in read and "Bash" not in read
    assert as_json("search", "refunds")[0]["resume"].endswith(kept[1].sid)


def test_projects_are_listed_with_their_counts(command, as_json, kept):
    command("remember", "Use uv.")
    assert re.search(r"^shop +1 +1 +0 .* example.com/team/shop\nblog +1 +0 ", command("projects"), re.M)
    assert [(row["slug"], row["rules"]) for row in as_json("projects")] == [("shop", 1), ("blog", 0)]


@pytest.mark.parametrize("name", ["sessions", "search", "memories", "guards", "usage", "briefing", "forget"])
def test_an_unknown_project_lists_the_known_ones(command, kept, name):
    with pytest.raises(CommandError, match=r"no project named 'blgo'\. Your projects: blog, shop\."):
        command(name, "--project", "blgo")


@pytest.mark.parametrize("name", ["sessions", "search", "projects", "memories", "guards", "ignore"])
def test_an_empty_list_is_json_too(as_json, name):
    assert as_json(name) == []


def test_the_replay_is_json(as_json, kept):
    assert as_json("evaluate") == {"sessions": 2, "instructions": [], "failures": []}


@pytest.mark.parametrize(
    ("text", "day"),
    [
        *(("today", 18), ("Yesterday", 17), ("3d", 15), ("2 weeks ago", 4), ("last week", 11), ("a day ago", 17)),
        *(("monday", 16), ("wed", 18), ("last wednesday", 11), ("thursday", 12), ("2026-03-01", 1)),
    ],
)
def test_days_are_named_in_words(monkeypatch, text, day):
    monkeypatch.setattr("django.utils.timezone.localdate", lambda: date(2026, 3, 18))  # a Wednesday
    assert past_day(text) == date(2026, 3, day)


@pytest.mark.parametrize("text", ["", "tomorrow", "3m", "2026-13-01", "99999999d"])
def test_anything_else_is_no_day(text):
    with pytest.raises(ArgumentTypeError, match="such as yesterday"):
        past_day(text)
