from datetime import timedelta

import pytest
from django.core.management import CommandError
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from learning.models.guards import GuardHit
from learning.models.memories import Memory
from learning.reports.digest import mail
from learning.reports.digest.compose import MAX_SESSIONS, compose
from learning.reports.health import Problem
from sessions_app.models import Membership, Session

HOSTILE = '`<script>alert(1)</script>`<img src="http://example.com/x"> {{ 7|add:7 }} & more'


def fire(user, project, text, subject="git push --force", **fields):
    memory = Memory.objects.create(owner=project.owner, project=project, text=text, **{"status": "active"} | fields)
    GuardHit.objects.create(memory=memory, user=user, sid="s", call_id="c", mode="block", subject=subject)


def test_it_tells_of_sessions_loose_ends_memories_guards_and_problems(work, user, broken):
    project = work(reply="Half of it works.\nNext step: round the tax too.", hours_ago=5).project
    work("Rename the blog's tags to topics", cwd="/home/dev/blog")
    work("Something from last week entirely", hours_ago=150)
    Memory.objects.create(owner=user, project=project, text="Use Decimal for money")
    fire(user, project, "Never force a push")
    broken.append(Problem("A device is silent.", "Look at it."))
    digest = compose(user, timezone.now())
    assert digest.headline == "2 sessions, 1 unfinished, 1 memory to review, 1 guard hit, 1 problem"
    for body in (mail.as_text(digest), mail.as_html(digest)):
        for words in ("tags to topics", "round the tax too", "Use Decimal", "Blocked once", "A device is silent"):
            assert words in body
        assert "last week" not in body and body.count("tags to topics") == 1


def test_memories_that_were_already_waiting_are_no_news(user):
    Memory.objects.create(owner=user, text="Use Decimal", created_at=timezone.now() - timedelta(days=2))
    assert compose(user, timezone.now()) is None


def test_transcript_text_stays_text(work, user, broken):
    project = work(HOSTILE, f"{HOSTILE}\nNext step: {HOSTILE}", branch=HOSTILE, hours_ago=5).project
    Memory.objects.create(owner=user, text=f"\x1b[2J{HOSTILE}")
    fire(user, project, HOSTILE, HOSTILE)
    broken.append(Problem(HOSTILE, HOSTILE))
    digest = compose(user, timezone.now())
    html, text = mail.as_html(digest), mail.as_text(digest)
    assert "<script" not in html and "<img" not in html and "&lt;script&gt;" in html
    assert HOSTILE in text and "\x1b" not in text


def test_a_digest_holds_nothing_of_another_user(work, user, other_user):
    work()
    theirs = work("Their secret plan for the launch", "Next step: a secret.", owner=other_user, hours_ago=5).project
    Membership.objects.create(project=theirs, user=user, accepted=True)
    Memory.objects.create(owner=other_user, project=theirs, text="A secret suggestion")
    fire(other_user, theirs, "A shared rule", "a secret command")
    fire(user, theirs, "A rule that is secret again", status="dismissed")
    digest = compose(user, timezone.now())
    assert digest.headline == "1 session"
    assert "secret" not in mail.as_text(digest) + mail.as_html(digest)


def test_a_busy_day_is_cut_short_at_no_more_queries(work, user):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            compose(user, timezone.now())
        return len(captured)

    work()
    before = queries()
    for _ in range(MAX_SESSIONS + 1):
        work()
    assert queries() == before
    assert "And 2 more." in mail.as_text(compose(user, timezone.now()))


def test_a_headless_run_is_not_listed_as_work(work, user):
    script = work("Label the nightly issues", "Half of it works.\nNext step: label the rest.", hours_ago=5)
    Session.objects.filter(id=script.pk).update(headless=True)
    assert compose(user, timezone.now()) is None
    work(branch="cart")
    assert compose(user, timezone.now()).headline == "1 session"


def test_a_later_day_can_show_friday(work, command, signed_in):
    work("Translate the checkout into Welsh", hours_ago=4 * 24)
    work("Write the first page of the manual", hours_ago=5 * 24)
    page = signed_in.get("/digest?since=2030-03-22").text
    for told in (command("digest", "--since", "friday"), page):
        assert "Welsh" in told and "manual" not in told
    assert '<option value="2030-03-22" selected>Since Fri 22 Mar' in page
    assert command("digest", "--since", "monday") == "Nothing to say since 25 Mar.\n"
    assert "manual" in command("digest", "--since", "0001-01-01")
    with pytest.raises(CommandError, match="in the future"):
        command("digest", "--since", "2030-03-27")
    assert signed_in.get("/digest?since=soon").status_code == 400
