from types import SimpleNamespace

from celery.signals import task_postrun, task_prerun

from config.processes import idle
from learning import tasks


def announce(signal, task):
    signal.send(sender=None, task_id=task.name, task=SimpleNamespace(name=task.name))


def test_a_worker_is_idle_only_after_it_has_learned_and_never_amid_a_task(monkeypatch, db):
    monkeypatch.setattr(task_prerun, "receivers", [])
    monkeypatch.setattr(task_postrun, "receivers", [])
    activity = idle.WorkerActivity()
    monkeypatch.setattr(idle, "WORKER_IDLE_SECONDS", -1)
    announce(task_postrun, tasks.dispatch)
    assert not activity.is_idle()
    announce(task_prerun, tasks.rescan)
    announce(task_postrun, tasks.work)
    assert not activity.is_idle()
    announce(task_postrun, tasks.rescan)
    assert activity.is_idle()
