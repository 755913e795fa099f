from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, time, timedelta
from threading import Barrier

import pytest
from django.core.management import CommandError
from django.db import connection
from django_celery_beat.models import IntervalSchedule, PeriodicTask

from learning.models.digest import Delivery, DigestSchedule
from learning.models.guards import GuardHit
from learning.models.memories import Memory
from learning.reports.digest import compose, delivery, mail
from learning.reports.health import Problem, problems
from learning.reports.mailing import describe, fault
from learning.tasks import send_digests
from learning.upkeep.clock import clamp_future_dates
from sessions_app.models import Heartbeat, Session
from tests.installation import free_port


@pytest.fixture
def beat(clock, mailbox):
    """Runs the worker's chore and task at a time in March 2030 (UTC), and counts the mail so far."""

    def beat(day, hour, minute=0):
        clock.move_to(datetime(2030, 3, day, hour, minute, tzinfo=UTC))
        clamp_future_dates()
        send_digests()
        return len(mailbox)

    return beat


def failure(user):
    return (fault(user) or [""])[0]


def text_of(message):
    return message.get_body(["plain"]).get_content()


def test_it_goes_once_at_eight_as_text_and_html(work, beat, mailbox):
    work()
    assert [beat(26, 7, 59), beat(26, 8), beat(26, 8, 1), beat(26, 23, 59)] == [0, 1, 1, 1]
    assert (mailbox[0]["To"], mailbox[0]["Subject"]) == ("me@example.com", "Toldonce, Tue 26 Mar: 1 session")
    for kind in ("plain", "html"):
        assert "Round the prices" in mailbox[0].get_body([kind]).get_content()


def test_each_user_has_an_hour_a_zone_and_a_switch(work, beat, user, other_user, mailbox):
    other_user.email, other_user.time_zone = "sam@example.com", "America/New_York"
    other_user.save()
    DigestSchedule.objects.create(user=user, enabled=False)
    DigestSchedule.objects.create(user=other_user, at=time(6, 30))
    work()
    work(owner=other_user)
    assert [beat(26, 10, 29), beat(26, 10, 30)] == [0, 1]
    assert mailbox[0]["To"] == "sam@example.com"
    assert "Tue 02:30" in text_of(mailbox[0])


def test_the_configured_address_is_the_first_users_alone(work, beat, other_user):
    work(owner=other_user)
    assert beat(26, 8) == 0


def test_an_unknown_zone_is_the_servers(work, beat, user):
    user.time_zone = "../Nowhere"
    user.save()
    work()
    assert beat(26, 8) == 1


@pytest.mark.django_db(transaction=True)
def test_two_workers_send_one(work, clock, mailbox, monkeypatch):
    work()
    clock.shift(timedelta(hours=1))
    together, claim = Barrier(2, timeout=30), delivery._claim
    monkeypatch.setattr(delivery, "_claim", lambda *given: (together.wait(), claim(*given))[1])

    def worker():
        send_digests()
        connection.close()

    with ThreadPoolExecutor(2) as pool:
        for running in [pool.submit(worker), pool.submit(worker)]:
            running.result()
    assert len(mailbox) == 1


def test_a_worker_that_dies_is_taken_over_after_its_lease(work, beat, monkeypatch):
    def die(*_):
        raise SystemExit

    work()
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(mail, "send", die)
        beat(26, 8)
    assert [beat(26, 8, 5), beat(26, 8, 10), beat(26, 8, 30)] == [0, 1, 1]


def test_a_clock_set_back_or_a_new_zone_brings_no_second_one(work, beat, user):
    beat(27, 7)
    work()
    assert [beat(27, 20), beat(27, 8), beat(26, 9), beat(25, 9)] == [1, 1, 1, 1]
    user.time_zone = "Pacific/Auckland"
    user.save()
    beat(27, 20, 59)
    work()
    assert beat(27, 21) == 1


def test_an_hour_that_summer_time_skips_still_comes(work, beat, user):
    user.time_zone = "Europe/Paris"
    user.save()
    DigestSchedule.objects.create(user=user, at=time(2, 30))
    beat(31, 0)
    work()
    assert [beat(31, 0, 59), beat(31, 1), beat(31, 1, 30)] == [0, 1, 1]


def test_after_a_sleep_one_late_digest_covers_what_was_missed(work, beat, mailbox):
    work("Write the first page of the manual")
    beat(26, 8)
    beat(26, 17)
    work("Translate the checkout into Welsh")
    Heartbeat.record("worker")
    assert [beat(29, 14), beat(29, 14, 1), beat(29, 14, 2)] == [1, 2, 2]
    assert "Welsh" in text_of(mailbox[1]) and "manual" not in text_of(mailbox[1])


def test_a_refused_digest_is_tried_again_ever_less_often(work, beat, mailbox, user):
    work()
    mailbox.reply = "451 Try again later"
    assert [beat(26, 8, minute) for minute in range(4)] == [0] * 4
    assert Delivery.objects.get().attempts == 3 and "451" in failure(user)
    mailbox.reply = "250 OK"
    assert [beat(26, 8, 6), beat(26, 8, 7), beat(26, 9)] == [0, 1, 1]
    assert failure(user) == ""


def test_one_bad_address_does_not_stop_the_others(work, beat, user, other_user, mailbox):
    for person, address in ((user, "not\nan address"), (other_user, "sam@example.com")):
        person.email = address
        person.save()
        work(owner=person)
    assert beat(26, 8) == 1


def test_a_day_with_nothing_to_say_stays_silent(work, beat):
    work(hours_ago=30)
    assert beat(26, 8) == 0
    beat(26, 12)
    work()
    assert [beat(26, 13), beat(27, 8)] == [0, 1]


def test_a_standing_problem_alone_is_mailed_once_a_week(work, beat, broken):
    work(hours_ago=500)
    broken.append(Problem("A device is silent.", "Look at it."))
    assert [beat(day, 8) for day in range(20, 29)] == [1] * 7 + [2, 2]
    broken.append(Problem("The disk is full.", "Make room."))
    assert beat(29, 8) == 3


def test_with_nothing_due_it_costs_next_to_nothing(work, beat, settings, django_assert_num_queries):
    work()
    beat(26, 8)
    with django_assert_num_queries(2):
        send_digests()
    settings.EMAIL_HOST = ""
    with django_assert_num_queries(0):
        send_digests()


def test_the_command_prints_sends_and_explains(work, command, mailbox, settings):
    assert command("digest") == "Nothing to say about the last 24 hours.\n"
    work()
    assert "Round the prices" in command("digest") and not mailbox
    assert command("digest", "--send") == "Sent to me@example.com.\n" and len(mailbox) == 1
    mailbox.reply = "554 No"
    for setting, message in (("EMAIL_HOST_USER", "554"), ("EMAIL_TO", "no address"), ("EMAIL_HOST", "No mail server")):
        setattr(settings, setting, "")
        with pytest.raises(CommandError, match=message):
            command("digest", "--send")


def test_status_says_where_it_goes_and_when_it_last_went(work, beat, user, other_user, signed_in, settings):
    assert describe(other_user) == "Not being mailed: you have no email address"
    assert beat(25, 8) == 0
    assert describe(user) == "By mail to me@example.com, but none has gone yet. The next is due on 26 Mar 08:00"
    beat(26, 7)
    work()
    assert [beat(26, 8), beat(27, 8)] == [1, 1]
    signed_in.force_login(user)
    for page in ("/status", "/digest"):
        assert "By mail to me@example.com, last on 26 Mar. The next is due on 28 Mar 08:00" in signed_in.get(page).text
    DigestSchedule.objects.create(user=user, enabled=False)
    assert "turned off" in describe(user)
    settings.EMAIL_HOST = ""
    assert "no mail server" in describe(user)


def test_a_failure_is_told_in_words_and_not_in_the_mail_that_gets_through(work, beat, mailbox, user, monkeypatch):
    monkeypatch.setattr(compose, "problems", problems)
    work()
    mailbox.reply = "451 Try again later"
    beat(26, 8)
    (told,) = (problem.text for problem in problems(user) if "mailed" in problem.text)
    assert told.endswith("refused the mail (451 Try again later).") and "Error" not in told
    mailbox.reply = "250 OK"
    assert beat(26, 8, 1) == 1 and "not being mailed" not in text_of(mailbox[0])


@pytest.mark.parametrize(("setting", "cause"), [("EMAIL_PORT", "(Connection refused)"), ("EMAIL_USE_SSL", "speak TLS")])
def test_other_failures_are_told_in_words(work, beat, user, settings, setting, cause):
    work()
    setattr(settings, setting, free_port())
    beat(26, 8)
    assert cause in failure(user) and "Err" not in failure(user)


def test_a_failure_ends_with_a_mail_sent_by_hand_or_with_mail_turned_off(work, beat, mailbox, user, command):
    work()
    mailbox.reply = "554 No"
    beat(26, 8)
    schedule = DigestSchedule.objects.create(user=user, enabled=False)
    assert not failure(user)
    schedule.enabled = True
    schedule.save()
    mailbox.reply = "250 OK"
    assert failure(user)
    command("digest", "--send")
    assert not failure(user) and "last on 26 Mar" in describe(user)
    assert beat(26, 8, 1) == 2


def test_a_day_that_a_fast_clock_used_up_still_gets_its_digest(work, beat, mailbox):
    work("Write the first page of the manual")
    assert [beat(26, 8), beat(27, 9), beat(26, 9)] == [1, 1, 1]
    work("Translate the checkout into Welsh", hours_ago=0.1)
    assert [beat(26, 9, 1), beat(27, 8), beat(27, 9)] == [1, 2, 2]
    assert "Welsh" in text_of(mailbox[1]) and "manual" not in text_of(mailbox[1])


def test_a_clock_set_back_does_not_put_a_retry_off(work, beat, mailbox):
    work()
    mailbox.reply = "451 Try again later"
    beat(26, 20)
    mailbox.reply = "250 OK"
    assert beat(26, 9) == 1


def test_a_session_three_minutes_ahead_is_in_it(work, beat):
    work()
    ahead = datetime(2030, 3, 26, 8, 3, tzinfo=UTC)
    Session.objects.update(started_at=ahead, ended_at=ahead)
    assert beat(26, 8) == 1


def test_a_first_day_that_began_empty_gets_its_mail_at_the_hour_chosen(work, beat, user, command):
    assert beat(26, 10) == 0
    work(hours_ago=3)
    command("digest", "--send")
    DigestSchedule.objects.create(user=user, at=time(10, 5))
    assert describe(user).endswith("The next is due on 26 Mar 10:05")
    assert [beat(26, 10, 4), beat(26, 10, 5), beat(26, 10, 30)] == [1, 2, 2]
    DigestSchedule.objects.update(at=time(20))
    assert beat(26, 20) == 2


@pytest.mark.parametrize("cause", ["554 No", "is switched off", "no email address", "no worker has tried"])
def test_status_is_never_well_while_no_digest_can_go(work, mailbox, signed_in, command, settings, clock, cause):
    work()
    assert "not being mailed" not in signed_in.get("/status").text
    if cause == "554 No":
        mailbox.reply = cause
        with pytest.raises(CommandError):
            command("digest", "--send")
    elif cause == "is switched off":
        every = IntervalSchedule.objects.create(every=60, period="seconds")
        PeriodicTask.objects.create(name="Digests", task=send_digests.name, interval=every, enabled=False)
    elif cause == "no email address":
        settings.EMAIL_TO = ""
    else:
        clock.shift(timedelta(hours=2))
    for told in (signed_in.get("/status").text, signed_in.get("/digest").text, command("status")):
        assert cause in told and "By mail" not in told and "othing is broken" not in told


def test_a_failure_outlasts_a_day_with_nothing_to_say(work, beat, mailbox, user):
    work()
    mailbox.reply = "554 No"
    beat(26, 8)
    beat(28, 8)
    assert "554" in failure(user)


def test_what_arrives_after_its_days_digest_is_in_the_next_one_and_no_other(work, beat, mailbox, user):
    work("Write the first page of the manual", branch="manual")
    beat(26, 8)
    beat(26, 12)
    late = work("Translate the checkout into Welsh", "Half is done.\nNext step: translate the cart.", hours_ago=20)
    work("Something from last month entirely", hours_ago=700)
    rule = Memory.objects.create(owner=user, text="Never force a push", status="active")
    GuardHit.objects.create(memory=rule, user=user, sid="s", call_id="c", mode="block", at=late.ended_at)
    assert [beat(27, 8), beat(28, 8)] == [2, 2]
    assert mailbox[1]["Subject"].endswith(": 1 session, 1 unfinished, 1 guard hit") and "Welsh" in text_of(mailbox[1])
