"""Converting old files when things go wrong. `tests/system/test_upgrade.py` has the files of the real releases."""

import marshal
from pathlib import Path

from sessions_app.client import old_files
from sessions_app.client.state import State


def test_damaged_files_and_spares_go_and_the_rest_is_kept(tmp_path):
    state = State(tmp_path)
    state.save("guards/new", {"guards": []})
    state.save("hits/new", {"memory": 1})
    files = {"hits/old": marshal.dumps({"memory": 2}, 4), "hits/zeros": bytes(9), ".connection.json.spare": b"token"}
    for name, data in files.items():
        Path(state.path(name)).write_bytes(data)
    old_files.convert(state.folder)
    assert {name: state.load(name) for name in state.names("hits")} == {
        "hits/new": {"memory": 1},
        "hits/old": {"memory": 2},
    }
    assert state.names("guards") == ["guards/new"] and not list(tmp_path.rglob("*.spare"))


def test_a_machine_that_was_never_connected_gets_no_folder(tmp_path):
    old_files.convert(State(tmp_path / "unused").folder)
    assert not (tmp_path / "unused").exists()
