from types import SimpleNamespace

from sessions_app.database import deferred


def test_a_requests_writes_begin_once_it_is_answered(monkeypatch):
    begun = []
    monkeypatch.setattr(deferred, "_writer", SimpleNamespace(submit=lambda _, write: begun.append(write)))
    deferred._hold()
    deferred.defer(print)
    assert begun == []
    deferred._release()
    deferred.defer(repr)
    assert begun == [print, repr]
