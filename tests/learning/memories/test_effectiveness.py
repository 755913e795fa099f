from datetime import timedelta

import pytest
from django.utils import timezone

from learning.jobs.catch_up import catch_up
from learning.memories import curation, effectiveness, memory_lists
from learning.models.guards import GuardHit
from learning.models.memories import Memory
from learning.models.serving import Serving
from tests.learning.memories.conftest import failed, said

pytestmark = pytest.mark.usefixtures("no_embedder")
HABIT = "Write atomic commits."


def activated(days_ago):
    Memory.objects.update(status="active", activated_at=timezone.now() - timedelta(days=days_ago))
    return Memory.objects.get()


def test_repeats_are_counted_before_and_since(keep, user):
    keep(said(days_ago=20), *(said(HABIT, days_ago=days) for days in (12, 11, 10)), said(days_ago=9))
    memory = activated(days_ago=5)
    keep(said(days_ago=4), said(days_ago=3))
    Serving.objects.create(memory=memory, user=user, sid="s", via="briefing")
    GuardHit.objects.create(memory=memory, user=user, sid="s", call_id="c", mode="block")
    record = effectiveness.records([memory])[memory.pk]
    assert (str(record.before), str(record.since)) == ("3 of 4 sessions", "0 of 2 sessions")
    assert (record.servings, record.hits, record.overrides, record.not_working) == (1, 1, 0, False)
    keep(said(HABIT, days_ago=2), said(HABIT, days_ago=1))
    assert effectiveness.records([memory])[memory.pk].not_working
    assert sum(week.instructions for week in effectiveness.repeats_by_week(user)) == 4


def test_a_rule_added_by_hand_finds_its_past(keep, user):
    session, _ = keep(said("indent with tabs please"), said("indent with tabs", days_ago=3))
    memory = curation.remember(user, session.project, "Indent with tabs.")
    catch_up()
    assert effectiveness.records([memory])[memory.pk].before.repeats == 2


def test_records_take_five_queries(user, django_assert_num_queries):
    memories = [curation.remember(user, None, f"Rule {number}.") for number in range(6)]
    with django_assert_num_queries(5):
        effectiveness.records(memories)


def test_what_is_written_down_and_still_repeated_ranks_first(keep, user):
    keep(*(said(HABIT, days_ago=days) for days in (1, 2, 3)), said("Never edit the generated client."))
    Memory.objects.exclude(text=HABIT).update(score=99)
    Memory.objects.filter(text=HABIT).update(written_in="CLAUDE.md")
    assert memory_lists.for_review(user)[0].text == HABIT


def test_the_replay_does_not_look_ahead(keep, command):
    keep(*(failed(days_ago=days) for days in (4, 3, 2, 1)), said("Never edit the generated client.", days_ago=4))
    keep(said("never edit the generated client!"), said("Rename the basket.", days_ago=5), said("Rename the basket."))
    printed = command("evaluate")
    assert "Repeated failures: 2 of 3 already covered (67%)" in printed
    assert "Repeated instructions: 1 of 2 already covered" in printed


def test_sessions_that_overlap_learn_nothing_from_each_other(keep, command):
    keep(failed(), failed(), failed())
    assert "Repeated failures: none" in command("evaluate")
