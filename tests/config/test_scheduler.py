from datetime import timedelta

import pytest
from django.utils import timezone
from django_celery_beat.models import IntervalSchedule, PeriodicTask

from config.processes.worker import Scheduler, app


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("restarted", [False, True])
def test_beat_goes_on_after_the_clock_is_set_back(time_machine, monkeypatch, restarted):
    def sends(scheduler):
        sent.clear()
        for _ in range(3):
            scheduler.tick()
            time_machine.shift(3)
        scheduler.sync()
        return len(sent)

    sent = []
    monkeypatch.setattr(Scheduler, "apply_entry", lambda self, entry, producer: sent.append(entry.task))
    time_machine.move_to(timezone.now() + timedelta(days=1))
    every = IntervalSchedule.objects.create(every=2, period="seconds")
    PeriodicTask.objects.create(name="Find work", task="learning.tasks.dispatch", interval=every)
    assert sends(running := Scheduler(app)) == 2
    time_machine.shift(-timedelta(days=1))
    assert sends(Scheduler(app) if restarted else running) == 2
