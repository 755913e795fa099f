"""Celery's tasks. Each looks for its work in the database, so a lost or repeated message does no harm.

Beat's table stores their names, so renaming one takes a data migration.
"""

from celery import shared_task
from django.utils import timezone

from learning.reports.digest.delivery import deliver_due
from learning.upkeep import background


@shared_task
def dispatch() -> None:
    for lane in background.find_work():
        work.apply_async((lane,), expires=60)


@shared_task
def work(lane: str) -> None:
    background.drain_lane(lane)


@shared_task
def prepare() -> None:
    background.prepare_to_learn()
    background.help_with_backlog()


@shared_task
def rescan() -> None:
    background.scan_transcripts()
    background.help_with_backlog()


@shared_task
def send_digests() -> None:
    deliver_due(timezone.now())
