import pytest

from sessions_app.client import project_lists
from sessions_app.client.state import State
from sessions_app.common.guards.record import GuardRecord, Patterns
from tests.hooks import before_call
from tests.installation import git, repository


def guard(pattern="pip install", mode="block", field="commands", memory=1, everywhere=False):
    return GuardRecord(Patterns(**{field: (pattern,)}), memory, mode, "Use uv.", everywhere).to_json()


@pytest.fixture
def state(tmp_path):
    return State(tmp_path / "data")


@pytest.fixture
def shop(home):
    return repository(home / "shop")


@pytest.fixture
def check(state):
    def check(cwd, tool="Bash", **call):
        given = {"cwd": str(cwd), "session_id": "s1", "tool_use_id": "t1", "tool_name": tool}
        output = before_call(state, given | {"tool_input": call or {"command": "pip install x"}})
        return output and output["hookSpecificOutput"]

    return check


@pytest.mark.parametrize(("mode", "decision"), [("block", "deny"), ("ask", "ask"), ("warn", None)])
def test_each_mode_gives_its_decision_and_the_rule(state, shop, check, mode, decision):
    project_lists.save(state, "guards", str(shop), [guard(mode=mode)])
    output = check(shop)
    said = output["permissionDecisionReason" if decision else "additionalContext"]
    assert (output["hookEventName"], output.get("permissionDecision")) == ("PreToolUse", decision)
    assert said.startswith("Toldonce guard m1 ") and "Use uv." in said and "`pip install`" in said
    assert check(shop, command="pip list") is None


def test_the_strictest_guard_decides_and_a_warning_still_arrives(state, shop, check):
    project_lists.save(state, "guards", str(shop), [guard(mode="warn"), guard("pip", "ask", memory=2), guard(memory=3)])
    output = check(shop)
    assert output["permissionDecision"] == "deny"
    assert "m3" in output["permissionDecisionReason"] and "m1" in output["additionalContext"]


def test_guards_follow_the_repository_and_no_further(state, shop, home, check):
    (shop / "src").mkdir()
    git(shop, "worktree", "add", home / "hotfix")
    project_lists.save(state, "guards", str(shop), [guard()])
    assert check(shop / "src") and check(home / "hotfix")
    assert not check(repository(home / "other")) and not check(repository(shop / "nested")) and not check(home)


def test_a_folder_outside_git_is_guarded_down_to_the_next_project(state, home, check):
    for name in ("notes/drafts", "notes/own"):
        (home / name).mkdir(parents=True)
    project_lists.save(state, "guards", str(home / "notes"), [guard(), guard("drafts/*.md", field="paths")])
    project_lists.save(state, "guards", str(home / "notes/own"), [])
    assert check(home / "notes/drafts") and not check(home / "notes/own")
    assert check(home / "notes", "Write", file_path=f"{home}/notes/drafts/a.md")


def test_a_path_is_judged_in_the_repository_that_holds_it(state, shop, home, check):
    git(shop, "worktree", "add", home / "hotfix")
    other = repository(home / "other")
    project_lists.save(state, "guards", str(shop), [guard("src/gen/**", field="paths")])
    assert check(shop, "Write", file_path=f"{home}/hotfix/src/gen/new/a.py")
    assert check(other, "Edit", file_path=f"{shop}/docs/../src/gen/a.py")
    assert not check(shop, "Write", file_path=f"{other}/src/gen/a.py")
    assert not check(shop, "Read", file_path=f"{shop}/src/gen/a.py")


def test_a_guard_for_everywhere_acts_and_ends_in_every_project_at_once(state, shop, home, check):
    project_lists.save(state, "guards", str(shop), [guard(everywhere=True)])
    assert check(shop) and check(home)
    project_lists.save(state, "guards", str(repository(home / "other")), [])
    assert not check(shop)


def test_hits_wait_until_they_are_shipped(state, shop, check):
    project_lists.save(state, "guards", str(shop), [guard()])
    check(shop)
    state.save_text("hits/damaged", "?")
    names = state.names("hits")
    [hit] = state.load_all("hits").values()
    assert (hit["memory"], hit["session"], hit["call_id"], hit["subject"]) == (1, "s1", "t1", "pip install x")
    state.remove(*names)
    assert state.names("hits") == []


def test_a_guard_still_acts_when_its_hit_cannot_be_recorded(state, shop, check):
    project_lists.save(state, "guards", str(shop), [guard()])
    state.save_text("hits", "a file where the folder should be")
    assert check(shop)["permissionDecision"] == "deny"


def test_a_guard_holds_in_an_ignored_repository_but_records_nothing(state, shop, home, check):
    project_lists.save(state, "guards", "", [guard(everywhere=True)])
    state.save_text("ignored", f"{shop}\n")
    other = repository(home / "other")
    for cwd, line in ((shop, "pip install x"), (other, "cd ../shop && pip install x"), (other, "pip install y")):
        assert check(cwd, command=line)["permissionDecision"] == "deny"
    assert [hit["subject"] for hit in state.load_all("hits").values()] == ["pip install y"]
