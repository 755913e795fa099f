import os
import sys
import threading

import pytest

from learning.management.progress import progress_bar
from sessions_app.installation import parallel

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


def process_id(_):
    return os.getpid()


@pytest.mark.parametrize(("limit", "cores"), [("max 100000", 8), ("250000 100000", 2), ("50000 100000", 1), ("", 8)])
def test_a_containers_limit_counts(monkeypatch, tmp_path, limit, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)))
    monkeypatch.setattr(parallel, "CPU_LIMIT", tmp_path / "cpu.max")
    if limit:
        parallel.CPU_LIMIT.write_text(f"{limit}\n")
    assert parallel.usable_cores() == cores


def test_it_does_not_fork_beside_another_thread(monkeypatch):
    monkeypatch.setattr(parallel, "usable_cores", lambda: 8)
    (other := threading.Timer(600, print)).start()
    try:
        assert set(parallel.spread(process_id, range(parallel.WORTHWHILE))) == {os.getpid()}
    finally:
        other.cancel()


def test_the_progress_bar_is_drawn_without_a_thread(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    before = set(threading.enumerate())
    with progress_bar("Importing") as show:
        show(1, 3)
        assert set(threading.enumerate()) <= before and "25%" in capsys.readouterr().err
