import orjson

from learning.prediction import file_history as limits
from learning.prediction.candidates import Moment, candidates
from learning.prediction.file_history import History
from learning.prediction.next_files import name_files
from learning.prediction.ranker import WEIGHTS_FILE, Ranker, shipped


def test_the_shipped_weights_are_for_these_features():
    assert list(orjson.loads(WEIGHTS_FILE.read_bytes())["hidden"]) == candidates(History(), Moment([], "")).names


def test_with_nothing_to_go_by_nothing_is_named():
    assert name_files(History(), Moment([], ""), 5) == []


def test_a_failing_file_that_was_never_opened_comes_first():
    found = name_files(History(), Moment(["a/one.go", "a/two.go"], "pkg/tax/rate.go:12:3: undefined: Round"), 5)
    assert (found[0].path, found[0].reason) == ("pkg/tax/rate.go", "named in the conversation")
    assert "a/two.go" not in [one.path for one in found]
    assert 0 < sum(one.score for one in found) < 1


def test_weights_adapt_to_what_a_project_really_opens():
    found = candidates(History(), Moment(["a.py", "b.py", "c.py"], "see docs/plan.md"))
    ranker, last = Ranker(shipped(), []), found.paths.index("test_c.py")
    assert ranker.chances(found.features).argmax() != last
    for _ in range(60):
        ranker.learn(found.features, last)
    assert ranker.chances(found.features).argmax() == last


def test_a_history_stays_bounded_and_survives_packing(monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILES", 40)
    monkeypatch.setattr(limits, "MAX_CUES", 40)
    history = History()
    for number in range(300):
        history.open(f"src/{number}.py", 0, first_in_session=True)
        history.link("after", [str(number), "always"], f"src/{number}.py")
        history.trim()
    assert len(history.files) <= 40 and len(history.cues) <= 40
    assert len(history.row("after", "always")) <= 2 * limits.ROW_FILES
    assert "src/299.py" in history.row("after", "always")
    assert History.unpack(history.pack()) == history
