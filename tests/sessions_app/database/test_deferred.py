import threading

import pytest
from django.core.signals import request_finished, request_started

from sessions_app.database import deferred


@pytest.fixture
def web_process(transactional_db):
    deferred.start()
    yield
    request_started.disconnect(deferred._hold)
    request_finished.disconnect(deferred._release)


def test_a_write_that_waits_or_fails_holds_up_neither_its_request_nor_the_next_write(web_process, caplog):
    database_is_free, written = threading.Event(), threading.Event()
    request_started.send(None)
    deferred.defer(database_is_free.wait)
    deferred.defer(lambda: 1 / 0)
    deferred.defer(written.set)
    request_finished.send(None)
    assert not written.is_set()
    database_is_free.set()
    assert written.wait(60) and "A deferred write failed" in caplog.text


def test_outside_a_request_a_write_is_done_at_once(web_process):
    request_started.send(None)
    request_finished.send(None)
    deferred.defer((written := threading.Event()).set)
    assert written.is_set()
