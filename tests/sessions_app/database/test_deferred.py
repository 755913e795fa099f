import threading

from sessions_app.database import deferred


def test_a_write_that_waits_or_fails_holds_up_neither_its_caller_nor_the_next_write(monkeypatch, caplog, db):
    monkeypatch.setattr(deferred, "_writer", None)  # put back after the test
    database_is_free, written = threading.Event(), threading.Event()
    deferred.start()
    deferred.defer(database_is_free.wait)
    deferred.defer(lambda: 1 / 0)
    deferred.defer(written.set)
    assert not written.is_set()
    database_is_free.set()
    assert written.wait(60) and "A deferred write failed" in caplog.text
