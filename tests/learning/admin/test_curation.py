from datetime import time

import pytest
from django.contrib.admin.models import LogEntry
from django_celery_beat.models import IntervalSchedule, PeriodicTask

from learning.demo.transcript_writer import Transcript
from learning.memories import curation
from learning.models.memories import Memory
from learning.models.quality import QualityAnchor
from sessions_app.models import User
from tests.learning.views.furniture import furnish


@pytest.fixture
def things(keep, user):
    return furnish(keep, user, "words", "shop")


@pytest.fixture
def act(signed_in):
    def act(action, *rows):
        listing = f"/admin/{rows[0]._meta.app_label}/{rows[0]._meta.model_name}/"
        return signed_in.post(listing, {"action": action, "_selected_action": [row.pk for row in rows]}, follow=True)

    return act


@pytest.mark.parametrize(
    ("action", "field", "value"),
    [("approve", "status", "active"), ("dismiss", "status", "dismissed"), ("promote", "tier", "anchors")],
)
def test_memories_are_curated_in_bulk(act, things, action, field, value):
    assert "done for 2 memories" in act(action, things.suggestion, things.rule).text
    assert set(Memory.objects.values_list(field, flat=True)) == {value}


def sorted_by(client, listing, column):
    return list(client.get(listing, {"o": column}).context["cl"].result_list)


def test_a_session_with_no_quality_sorts_below_the_others(signed_in, keep, things):
    [unscored] = keep(Transcript().user("Go"), learn=False)
    assert sorted_by(signed_in, "/admin/sessions_app/session/", "5") == [unscored, things.session]
    assert sorted_by(signed_in, "/admin/sessions_app/session/", "-5") == [things.session, unscored]


def test_a_memory_with_no_guard_sorts_after_the_others(signed_in, user, things):
    unguarded = curation.remember(user, things.project, "Keep answers short.")
    assert sorted_by(signed_in, "/admin/learning/memory/", "7") == [things.rule, things.suggestion, unguarded]


def test_merging_asks_and_keeps_the_active_memory_with_all_the_evidence(act, signed_in, things):
    assert f'action="/memories/{things.rule.pk}/merge"' in act("merge", things.suggestion, things.rule).text
    assert Memory.objects.count() == 2
    signed_in.post(f"/memories/{things.rule.pk}/merge", {"other": things.suggestion.pk})
    assert [(one.text, one.evidence.count()) for one in Memory.objects.all()] == [("Rule words", 1)]


def test_the_form_edits_a_memory_and_backtests_its_guard(signed_in, things, django_capture_on_commit_callbacks):
    address = f"/admin/learning/memory/{things.rule.pk}/change/"
    form = {"text": "No npm", "kind": "pitfall", "tier": "longterm", "guard_kind": "command", "guard_mode": "ask"}
    form |= {"evidence-TOTAL_FORMS": 0, "evidence-INITIAL_FORMS": 0}
    assert "no quotes, operators" in signed_in.post(address, form | {"commands": "a | b"}).text
    with django_capture_on_commit_callbacks(execute=True):
        signed_in.post(address, form | {"commands": "npm"})
    memory = Memory.objects.get(id=things.rule.pk)
    assert (memory.text, memory.project, memory.guard.mode) == ("No npm", None, "ask")
    assert "It matches 1 of 1" in signed_in.get(address).text
    assert LogEntry.objects.get().object_repr == f"memory {memory.pk}"


def test_feedback_is_relabelled_in_bulk(act, things):
    act("approval", things.session.feedback.get(uuid=things.turn))
    assert things.session.feedback.get(uuid=things.turn).kind == "approval"
    act("none", things.session.feedback.get(uuid=things.turn))
    assert not things.session.feedback.filter(uuid=things.turn).exists()


def test_sessions_are_labelled_and_anchors_removed(act, things):
    act("bad", things.session)
    assert QualityAnchor.objects.get().label == "bad"
    act("unlabel", QualityAnchor.objects.get())
    assert not QualityAnchor.objects.exists()


def test_projects_are_merged_after_asking_and_devices_revoked(act, keep, user, things):
    assert "Choose two" in act("merge", things.project).text
    assert "Merge blog into shop?" in act("merge", things.project, furnish(keep, user, "more", "blog").project).text
    assert "Revoked 1 token" in act("revoke", things.device).text


def test_staff_set_their_own_digest_and_nothing_more(client, user, other_user):
    User.objects.filter(id=other_user.pk).update(is_staff=True)
    client.force_login(other_user)
    form = {"email": "sam@example.com", "time_zone": "Europe/Paris", "is_superuser": "on"}
    inline = {"TOTAL_FORMS": 1, "INITIAL_FORMS": 0, "0-enabled": "on", "0-at": "07:30"}
    form |= {f"digest_schedule-{name}": value for name, value in inline.items()}
    for pk in (user.pk, other_user.pk):
        client.post(f"/admin/sessions_app/user/{pk}/change/", form)
    sam = User.objects.get(email="sam@example.com")
    assert (sam, sam.time_zone, sam.digest_schedule.at) == (other_user, "Europe/Paris", time(7, 30))
    assert not sam.is_superuser
    for page in ("sessions_app/user/add", f"sessions_app/user/{sam.pk}/password", "django_celery_beat/periodictask"):
        assert client.get(f"/admin/{page}/").status_code == 403


def test_a_superuser_adds_users_and_edits_schedules(signed_in):
    passwords = dict.fromkeys(("password1", "password2"), "a long enough password")
    signed_in.post("/admin/sessions_app/user/add/", {"username": "kim", "usable_password": "true", **passwords})
    assert User.objects.get(username="kim").is_staff
    every = IntervalSchedule.objects.create(every=5, period="minutes")
    task = PeriodicTask.objects.create(name="Rescan", task="learning.tasks.rescan", interval=every)
    signed_in.post(f"/admin/django_celery_beat/periodictask/{task.pk}/change/", {"name": "Off", "interval": every.pk})
    assert not PeriodicTask.objects.get().enabled


@pytest.mark.parametrize(("address", "heading"), [("learning/memory", "Memories"), ("sessions_app/user", "Users")])
def test_a_whole_list_is_headed_by_its_name_and_offers_no_show_all(signed_in, user, address, heading):
    Memory.objects.create(owner=user, text="Use uv, not pip.")
    page = signed_in.get(f"/admin/{address}/").text
    assert f"<h1>{heading}</h1>" in page and "Show all" not in page


def test_feedback_links_to_its_turn(signed_in, keep, no_embedder):
    [session] = keep(Transcript().user("Add a cart").bash("npm install").reply().user("No, use pnpm, never npm."))
    link = f'<a href="/sessions/{session.sid}?at={session.feedback.first().uuid}#here">No, use pnpm'
    assert link in signed_in.get("/admin/learning/feedback/").text
