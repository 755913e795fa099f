"""Celery's tasks. Each looks for its work in the database, so a lost or repeated message does no harm.

Beat's table stores their names, so renaming one takes a data migration.
"""

from celery import shared_task
from django.utils import timezone

from learning.reports.digest.delivery import deliver_due
from learning.upkeep import worker_duties


@shared_task
def dispatch() -> None:
    for lane in worker_duties.find_work():
        work.apply_async((lane,), expires=60)


@shared_task
def work(lane: str) -> None:
    worker_duties.drain_lane(lane)


@shared_task
def prepare() -> None:
    worker_duties.prepare_to_learn()
    worker_duties.help_with_backlog()


@shared_task
def rescan() -> None:
    worker_duties.scan_transcripts()
    worker_duties.help_with_backlog()


@shared_task
def send_digests() -> None:
    deliver_due(timezone.now())
