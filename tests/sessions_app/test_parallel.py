import multiprocessing
import os
import sys
import threading
from types import SimpleNamespace

import pytest

from learning.management.progress import progress_bar
from sessions_app import parallel
from sessions_app.common.locks import is_locked, take_lock
from sessions_app.models import User

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it stands in for Linux's own files")


def process_id(_):
    return os.getpid()


def look_around(_):
    return type(multiprocessing.current_process()).__name__, User.objects.get().username


@pytest.mark.parametrize(("limit", "cores"), [("max 100000", 8), ("250000 100000", 2), ("50000 100000", 1), ("", 8)])
def test_a_containers_limit_counts(monkeypatch, tmp_path, limit, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)))
    monkeypatch.setattr(parallel, "CPU_LIMIT", tmp_path / "cpu.max")
    if limit:
        parallel.CPU_LIMIT.write_text(f"{limit}\n")
    assert parallel.usable_cores() == cores


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("platform", ["linux", "darwin"])
def test_other_processes_work_on_the_same_database_without_a_fork_beside_a_thread(monkeypatch, user, platform):
    monkeypatch.setattr(parallel, "usable_cores", lambda: 2)
    monkeypatch.setattr(parallel, "sys", SimpleNamespace(platform=platform))
    other = threading.Timer(600, print)
    if platform == "linux":
        other.start()
    try:
        seen = set(parallel.parallel_map(look_around, range(4), min_items=4))
    finally:
        other.cancel()
    assert seen == {("SpawnProcess", user.username)}


def test_a_spawned_process_imports_nothing_from_the_current_folder(monkeypatch, tmp_path):
    (tmp_path / "signal.py").write_text("open('imported', 'w').close()")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONSAFEPATH", "")
    monkeypatch.setattr(sys, "path", [folder for folder in sys.path if folder])  # as the launcher starts
    monkeypatch.setattr(parallel, "usable_cores", lambda: 2)
    monkeypatch.setattr(parallel, "sys", SimpleNamespace(platform="darwin"))
    assert os.getpid() not in set(parallel.parallel_map(process_id, range(2), min_items=2))
    assert not (tmp_path / "imported").exists() and not os.environ["PYTHONSAFEPATH"]


def test_a_helper_that_is_killed_is_reported_and_not_waited_for(monkeypatch, settings):
    monkeypatch.setattr(parallel, "usable_cores", lambda: 2)
    with pytest.raises(OSError, match="helper process was killed"):
        list(parallel.parallel_map(os._exit, [1, 1], min_items=2))
    assert not is_locked(settings.DATA_DIR / "cores.lock")


def test_it_goes_one_by_one_while_another_process_has_the_cores(monkeypatch, settings):
    monkeypatch.setattr(parallel, "usable_cores", lambda: 8)
    with take_lock(settings.DATA_DIR / "cores.lock"):
        assert set(parallel.parallel_map(process_id, range(4), min_items=4)) == {os.getpid()}


def test_the_progress_bar_is_drawn_without_a_thread(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    before = set(threading.enumerate())
    with progress_bar("Importing") as show:
        show(1, 3)
        assert set(threading.enumerate()) <= before and "25%" in capsys.readouterr().err
