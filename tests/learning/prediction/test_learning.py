import pytest

from learning.demo.transcript_writer import Transcript
from learning.models.prediction import FileHistory, FileScore
from learning.prediction import stage
from learning.prediction.accuracy import accuracy
from learning.prediction.file_history import History
from learning.prediction.next_files import confident_files, hot_files, likely_files, predict
from learning.upkeep.forgetting import forget_session
from sessions_app.ingest import storage
from sessions_app.models import Project
from tests.conftest import Api

ROUND = ("api/orders.py", "db/schema.sql", "web/basket.ts")


def visit(*paths, **options):
    transcript = Transcript(**options).user("Carry on with the work")
    for path in paths:
        transcript.edit(path)
    return transcript


@pytest.fixture
def learn(keep):
    """Returns the last transcript's project."""

    def learn(*transcripts):
        project = keep(*transcripts, learn=False)[-1].project
        stage.run(project)
        return project

    return learn


def history_of(project):
    return History.unpack(bytes(FileHistory.objects.get(project=project).packed))


def hot(project):
    return {file.path for file in hot_files(project)}


def test_of_a_long_history_every_file_is_counted_and_only_the_last_steps_are_scored(learn, monkeypatch):
    monkeypatch.setattr(stage, "PREDICTED", len(ROUND))
    project = learn(visit("old/a.py", "old/b.py", hours_ago=50), visit(*ROUND, hours_ago=30))
    assert hot(project) == {"old/a.py", "old/b.py", *ROUND}
    assert FileScore.objects.get(method="ranker").steps == len(ROUND) - 1


def test_a_habit_is_learned_and_served(learn, api):
    learn(*(visit(*ROUND, hours_ago=hours) for hours in (50, 40, 30)))
    answer = api.send("context", {"cwd": "/home/dev/shop/api", "files": ["/home/dev/shop/api/orders.py"], "limit": 2})
    assert answer.json()["project"] == "shop"
    assert [file["path"] for file in answer.json()["files"]] == ["db/schema.sql", "web/basket.ts"]
    assert answer.json()["files"][0]["reason"] == "has followed orders.py"


def test_another_user_learns_nothing_of_a_folder(learn, other_user):
    learn(visit(*ROUND))
    answer = Api(other_user).send("context", {"cwd": "/home/dev/shop", "text": "fix docs/own.md"}).json()
    assert (answer["project"], [file["path"] for file in answer["files"]]) == (None, ["docs/own.md"])


@pytest.mark.parametrize("body", [{}, [], {"cwd": "/a", "files": "x"}, {"cwd": "/a", "limit": 0}, {"cwd": None}])
def test_a_malformed_question_is_refused(api, body):
    assert api.send("context", body).status_code == 400


def test_odd_paths_and_text_do_no_harm(api, client):
    body = {"cwd": "", "files": ["", "..", "/", "a//b", ".", "C:\\x", "{current}"], "text": "\0 ./.../.py"}
    assert api.send("context", body).status_code == 200
    assert client.post("/api/agents/context", body, "application/json").status_code == 401


def test_worktrees_and_subagents_share_what_is_learned(learn):
    helper = visit("a.py", cwd="/home/dev/shop/.claude/worktrees/fix").read("b.py", isSidechain=True, agentId="one")
    project = learn(visit("a.py", hours_ago=40), helper)
    assert {file.path: file.edits for file in hot_files(project)} == {"a.py": 2, "b.py": 0}
    assert history_of(project).row("after", "a.py") == {}


def test_each_step_is_scored_before_it_is_learned(learn):
    first = accuracy([learn(visit(*ROUND, hours_ago=40))])
    assert (first.steps, first.ranker.hit_5, first.transitions.hit_5) == (2, 0, 0)
    both = accuracy([learn(visit(*ROUND, ROUND[0]))])
    assert (both.steps, both.ranker.hit_5, both.transitions.hit_1, both.recent.hit_5) == (5, 3 / 5, 2 / 5, 1 / 5)
    assert both.transitions.precision_5 == pytest.approx((1 / 5 + 1 / 5) / 5)
    assert both.transitions.recall_5 == pytest.approx((1 / 3 + 1 / 2) / 5)


def test_a_snapshot_does_not_give_the_next_edit_away(learn):
    transcript = visit("a.md").add("file-history-snapshot", snapshot={"trackedFileBackups": {"new/b.md": {}}})
    project = learn(transcript.edit("new/b.md").user("Thanks"))
    assert accuracy([project]).ranker.hit_5 == 0
    assert history_of(project).files["new/b.md"].snapshots == 1


def test_turn_by_turn_ends_where_all_at_once_does(learn):
    transcript = visit(*ROUND)
    for path in ("a.py", "b.py", "a.py"):
        learn(transcript)
        transcript.user(f"Now {path}").bash("pytest", f"{path}:3: failed").edit(path).edit(ROUND[0])
    project = learn(transcript)
    gradually = history_of(project), accuracy([project])
    stage.reset(project)
    stage.run(project)
    assert (history_of(project), accuracy([project])) == gradually


def test_a_new_turn_reads_no_other_session(learn, monkeypatch, django_assert_max_num_queries):
    live = visit("a.py", hours_ago=1)
    project = learn(*(visit(*ROUND, hours_ago=hours) for hours in (50, 40)), live)
    with django_assert_max_num_queries(3):
        stage.run(project)
    loaded, load = [], storage.load
    monkeypatch.setattr(storage, "load", lambda rows: loaded.extend(events := load(rows)) or events)
    learn(live.user("More").edit("b.py"))
    assert {event.path for event in loaded} == {"", "a.py", "b.py"}


def test_sessions_that_arrive_newest_first_are_learned_oldest_first(learn):
    for hours in (30, 40, 50):
        project = learn(visit(*ROUND, f"only/{hours}.md", hours_ago=hours))
    assert list(history_of(project).files)[-1] == "only/30.md"
    assert accuracy([project]).steps == 9


def test_a_straggler_is_learned_but_not_scored(learn):
    learn(visit(*ROUND * 5))
    project = learn(visit("old.py", "older.py", hours_ago=500))
    assert "older.py" in hot(project)
    assert accuracy([project]).steps == 14


def test_a_fork_counts_once_whichever_arrives_first(learn):
    original, fork = visit(*ROUND), Transcript()
    fork.records, fork.clock = [record | {"sessionId": fork.id} for record in original.records], original.clock
    learn(fork.user("Another way").edit("fork.py"))
    assert {file.edits for file in hot_files(learn(original))} == {1}


def test_forgotten_and_moved_sessions_leave_nothing(learn, user):
    learn(visit("secret.py", "b.py", hours_ago=50), visit("moved.py", "b.py", hours_ago=40))
    project = learn(visit("kept.py"))
    secret, moved, _ = project.sessions.order_by("started_at")
    forget_session(secret)
    assert predict(project, ["x.md"], "") == []
    stage.run(project)
    moved.project = other = Project.objects.create(owner=user, slug="other", name="other")
    moved.save()
    stage.run(project)
    stage.run(other)
    assert (hot(project), accuracy([project])) == ({"kept.py"}, None)
    assert (hot(other), accuracy([other]).steps) == ({"moved.py", "b.py"}, 1)


def test_a_file_that_is_gone_is_not_named(learn):
    gone = Transcript().tool("Read", {"file_path": "/home/dev/shop/db/schema.sql"}, "File does not exist.", failed=True)
    project = learn(visit(*ROUND, hours_ago=40), gone)
    assert [found.path for found in predict(project, [ROUND[0]], "") if found.path in ROUND] == ["web/basket.ts"]
    assert "db/schema.sql" not in likely_files(project, "main")


def test_likely_files_follow_the_branch_in_one_query(learn, django_assert_num_queries):
    project = learn(visit("tax.py", branch="tax", hours_ago=50), visit("a.py", hours_ago=40), visit("a.py"))
    with django_assert_num_queries(1):
        assert likely_files(project, "tax") == ["tax.py", "a.py"]
    assert likely_files(project, "brand-new") == ["a.py", "tax.py"]


def test_a_prompt_gets_files_only_when_it_points_at_them(learn):
    project = learn(*(visit(*ROUND, hours_ago=hours) for hours in (50, 40, 30)))
    assert confident_files(project, "The total in basket.ts is wrong") == ["web/basket.ts"]
    assert confident_files(project, "The total in web/basket.ts is wrong") == []
    assert confident_files(project, "Thanks, now commit it") == []


def test_a_search_pattern_leads_to_the_file_that_it_led_to_before(learn):
    searched = visit(*ROUND, hours_ago=40).tool("Grep", {"pattern": "roundHalfEven"}).read("lib/money.py")
    project = learn(searched, visit(*ROUND))
    assert predict(project, [], "where is roundHalfEven?")[0].path == "lib/money.py"
