from datetime import timedelta

import pytest
from django.utils import timezone

from learning.demo.transcript_writer import Transcript
from learning.memories import curation, effectiveness
from learning.models.serving import Serving
from learning.serving.briefing.build import build_briefing

pytestmark = pytest.mark.usefixtures("no_embedder")


@pytest.mark.parametrize("minutes", [3, 120])
def test_work_dated_ahead_of_the_clock_is_briefed(keep, user, time_machine, minutes):
    (session,) = keep(Transcript(hours_ago=0.01).user("Round the prices").edit("cart.py").reply("Done."))
    time_machine.move_to(timezone.now() - timedelta(minutes=minutes))
    assert "Round the prices" in build_briefing(user, session.project).text


def test_a_serving_dated_by_a_fast_clock_is_counted_but_is_not_the_last(user):
    rule, now = curation.remember(user, None, "Use uv."), timezone.now()
    for at in (now, now + timedelta(days=400)):
        Serving.objects.create(memory=rule, user=user, sid="s", via="briefing", at=at)
    record = effectiveness.records([rule])[rule.pk]
    assert (record.servings, record.last_served_at) == (2, now)
