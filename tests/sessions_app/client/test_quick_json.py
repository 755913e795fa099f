import json

import pytest

from sessions_app.client import quick_json

VALUE = {"a": [1.5, 2**70, None, True], "é": 'a "line"\n\ud800 😀', "told": {1: ()}}


def test_it_writes_and_reads_as_json_does():
    assert quick_json.dumps(VALUE) == (text := json.dumps(VALUE))
    assert quick_json.loads(f" {text}\n") == quick_json.loads(text.encode("utf-8-sig")) == json.loads(text)


@pytest.mark.parametrize("data", ["", "{", '{"a": }', "{} {}", "<html>", b"\xff{}", bytes(8)])
def test_what_is_not_json_is_a_value_error(data):
    with pytest.raises(ValueError):
        quick_json.loads(data)


def test_it_works_when_the_private_code_has_changed(monkeypatch):
    monkeypatch.delattr(quick_json._Settings, "parse_float")
    monkeypatch.delattr("_json.make_encoder")
    assert quick_json.loads(quick_json.dumps({"a": [1.5]})) == {"a": [1.5]}
