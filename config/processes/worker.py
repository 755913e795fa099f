"""Celery: the app, beat's schedule, and running them inside this process."""

import logging
import os
import signal
import ssl
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

from celery import Celery
from celery.beat import Service
from celery.signals import task_prerun
from django.conf import settings
from django.db import Error, close_old_connections, connection
from django.utils import timezone
from django_celery_beat.models import IntervalSchedule, PeriodicTask
from django_celery_beat.schedulers import DatabaseScheduler

from config.processes import idle
from config.processes.supervisor import SUPERVISED

SCHEDULE = {
    "Find work": ("learning.tasks.dispatch", timedelta(seconds=2)),
    "Rescan transcripts": ("learning.tasks.rescan", timedelta(minutes=5)),
    "Send digests that are due": ("learning.tasks.send_digests", timedelta(minutes=1)),
    "Fetch the model and redo outdated learning": ("learning.tasks.prepare", timedelta(hours=6)),
}
THREADS = 9  # the lanes, and one for each scheduled task

app = Celery("toldonce", broker=settings.BROKER_URL or "memory://localhost/", include=["learning.tasks"])
app.conf.update(
    task_ignore_result=True,
    result_expires=None,
    worker_enable_remote_control=False,
    worker_prefetch_multiplier=0,  # a limit stalls the in-memory broker for seconds at a time
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    # Applications that share a Redis under Celery's default names take each other's tasks and discard them.
    task_default_queue="toldonce",
    broker_transport_options={"polling_interval": 0.5, "global_keyprefix": "toldonce:"},
    timezone=settings.TIME_ZONE,
)
if settings.BROKER_URL.startswith("rediss:"):  # Celery would check no certificate; `ssl_` options in the URL still win
    app.conf.broker_use_ssl = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
app.conf["CELERY_DB_REUSE_MAX"] = 10**9  # see `_check_connection`
app.set_default()  # or tasks started from a pool thread would look for another broker


@task_prerun.connect
def _check_connection(**_: object) -> None:
    """Reconnects to the database only if the connection is old or broken. Celery would do so for every task."""
    close_old_connections()


def run_worker(with_beat: bool) -> None:
    os.nice(5)  # hooks wait for the web process, but nobody waits for this one
    os.environ["CELERY_SKIP_CHECKS"] = "1"  # Django's checks would load every page
    if with_beat:
        threading.Thread(target=_beat_or_exit, daemon=True).start()
    worker = app.WorkController(
        pool_cls="threads", concurrency=THREADS, without_gossip=True, without_mingle=True, without_heartbeat=True
    )
    exit_on_signals()
    threading.Thread(target=_start_up, args=[idle.WorkerActivity()], daemon=True).start()
    try:
        worker.start()
    finally:
        os._exit(1)


def exit_on_signals() -> None:
    """Makes SIGTERM and SIGINT end the process at once, since every job is safe to cut short.

    The first process of a container ignores these signals unless it has a handler for them.
    """
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: os._exit(0))


def run_beat() -> None:
    # The rows are made only once. A schedule in Celery's settings would undo every edit made in the admin.
    for name, (task, interval) in SCHEDULE.items():
        if not PeriodicTask.objects.filter(task=task).exists():
            seconds = int(interval.total_seconds())
            every = IntervalSchedule.objects.get_or_create(every=seconds, period=IntervalSchedule.SECONDS)[0]
            PeriodicTask.objects.create(name=name, task=task, interval=every, expire_seconds=max(seconds, 30))
    Service(app, scheduler_cls=Scheduler).start()


def _start_up(activity: idle.WorkerActivity) -> None:
    """Runs the tasks that must not wait for their turn in the schedule. A supervised worker then ends when idle."""
    from learning import tasks

    chores = [threading.Thread(target=chore, daemon=True) for chore in (tasks.prepare, tasks.rescan)]
    for chore in chores:
        chore.start()
    if os.environ.get(SUPERVISED):
        _show_progress(chores)
        activity.exit_when_idle()


def _show_progress(chores: Sequence[threading.Thread]) -> None:
    """Prints how far learning has come, until the chores have ended and nothing is left to learn."""
    from learning.reports import health
    from sessions_app.accounts.tokens import local_user

    shown = ""
    busy = True
    while busy or shown:
        time.sleep(3)
        busy = any(chore.is_alive() for chore in chores)
        with suppress(Error):
            line = health.progress(local_user())
            if line != shown:
                print(line or "Up to date.", flush=True)
            shown = line
        connection.close()


def _beat_or_exit() -> None:
    try:
        run_beat()
    except Exception:
        logging.getLogger(__name__).exception("Beat stopped")
    os._exit(1)  # the supervisor starts both again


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
