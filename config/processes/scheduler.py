"""Beat's scheduler."""

from typing import Any

from django.utils import timezone
from django_celery_beat.schedulers import DatabaseScheduler


class Scheduler(DatabaseScheduler):  # type: ignore[misc]
    sync_every = 60  # seconds; saved before an idle worker ends, or its successor would repeat a task

    def tick(self, *args: Any, **options: Any) -> float:
        """Send one task that is due. After the clock is set back, beat would send none until it had caught up."""
        entries, now = self.schedule.values(), timezone.now()
        if ahead := [entry for entry in entries if entry.last_run_at > now]:
            for entry in ahead:
                entry.last_run_at = entry.model.last_run_at = now
            self.populate_heap()
        return float(super().tick(*args, **options))
