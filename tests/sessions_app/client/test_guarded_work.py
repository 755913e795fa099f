"""Guards over a whole piece of work: files and links, results of runs, worktrees, `/allow`, and failing with a word."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from sessions_app.client import briefings, project_lists
from sessions_app.client.shipper import ENTRY
from sessions_app.client.state import State
from sessions_app.common.guards.record import GuardRecord, Patterns
from tests.hooks import hook_answer
from tests.installation import git, repository


def record(memory=1, everywhere=False, **fields):
    patterns = Patterns(**{name: (value,) if isinstance(value, str) else value for name, value in fields.items()})
    return GuardRecord(patterns, memory, "block", "There is a better way.", everywhere).to_json()


class Session:
    def __init__(self, state, folder, name="s1"):
        self.state = state
        self.folder = folder
        self.name = name

    def guard(self, *others, **fields):
        project_lists.save(self.state, "guards", str(self.folder), [record(**fields), *others])

    def payload(self, event, **fields):
        return {"hook_event_name": event, "session_id": self.name, "cwd": str(self.folder)} | fields

    def hook(self, event, provider="claude", **fields):
        return hook_answer(self.state, self.payload(event, **fields), provider)

    def refusal(self, line):
        return self.hook("PreToolUse", tool_name="Bash", tool_input={"command": line}).refusal

    def refusal_to_write(self, name, content):
        arguments = {"file_path": str(self.folder / name), "content": content}
        return self.hook("PreToolUse", tool_name="Write", tool_input=arguments).refusal

    def ran(self, line, cwd=None, **response):
        call = {"tool_name": "Bash", "tool_input": {"command": line}, "cwd": str(cwd or self.folder)}
        self.hook("PostToolUse", tool_response=response, **call)

    def edited(self, name="cart.py"):
        return self.hook("PostToolUse", tool_name="Write", tool_input={"file_path": str(self.folder / name)})

    def sent_back(self, **fields):
        self.hook("UserPromptSubmit")
        return self.hook("Stop", **fields).send_back

    def in_a_process(self, event, **fields):
        command = [sys.executable, "-I", "-S", ENTRY, self.state.data_folder]
        done = subprocess.run(command, input=json.dumps(self.payload(event, **fields)), capture_output=True, text=True)
        return json.loads(done.stdout or "{}")


@pytest.fixture
def shop(home):
    shop = repository(home / "shop")
    (shop / ".gitignore").write_text("build/\n")
    return shop


@pytest.fixture
def session(tmp_path, shop):
    return Session(State(tmp_path / "data"), shop)


@pytest.fixture
def worktree(shop, home):
    git(shop, "worktree", "add", home / "cart")
    return home / "cart"


def test_content_is_watched_in_code_unless_files_are_named(session):
    names = [
        "a.js",
        "requirements.txt",
        "README.md",
        "notes.txt",
        "build/a.js",
        "api/a.js",
        "api/a.test.js",
        "api/a.md",
    ]
    session.guard(contents="left-pad")
    stopped = [name for name in names if session.refusal_to_write(name, "left-pad")]
    assert stopped == ["a.js", "requirements.txt", "api/a.js", "api/a.test.js"]
    session.guard(contents="left-pad", only_in="api/**", not_in="*.test.js")
    assert [name for name in names if session.refusal_to_write(name, "left-pad")] == ["api/a.js", "api/a.md"]


def test_only_text_that_a_file_gains_trips_a_guard(session, shop):
    session.guard(contents=r"re:: *any\b")
    (shop / "a.ts").write_text("let a: any;\nlet b: string;\n")
    assert not session.refusal_to_write("a.ts", "let a: any;\n")
    assert "text matching" in session.refusal_to_write("a.ts", "let a: any;\nlet b: any;\n")
    edit = {"file_path": f"{shop}/a.ts", "old_string": "string", "new_string": "any"}
    assert session.hook("PreToolUse", tool_name="Edit", tool_input=edit).refusal
    stopped = ["echo 'let c: any' >> a.ts", "cat > b.ts <<'EOF'\nlet c: any\nEOF"]
    passed = ["echo 'let a: any' > a.ts", "echo 'let c: any' > b.md", "echo 'let c: any'"]
    assert list(filter(session.refusal, stopped + passed)) == stopped


def test_expressions_narrow_a_command(session):
    session.guard(commands="git commit", containing=r"re:-m\b", unless=r"re:-m .(feat|fix):")
    lines = ["git commit -m 'Cart'", "git commit -m 'fix: cart'", "git commit --amend"]
    assert list(filter(session.refusal, lines)) == lines[:1]


def test_a_link_hides_no_path_but_may_be_removed(session, shop):
    (shop / "gen").mkdir()
    (shop / "alias").symlink_to("gen")
    (shop / ".env").symlink_to("../shared.env")
    session.guard(paths=("gen/**", ".env"))
    lines = ["touch alias/a", "cd alias && rm a", "date > .env", "rm alias"]
    assert list(filter(session.refusal, lines)) == lines[:3]


def test_every_file_of_a_wildcard_is_judged(session, shop):
    for number in range(300):
        (shop / f"{number}.json").touch()
    others = [record(number, paths=f"**/*.part{number}.ts") for number in range(2, 500)]
    for name in ("0.json", "299.json"):
        session.guard(*others, paths=name)
        assert name in session.refusal("rm *.json")


@pytest.mark.parametrize(
    ("line", "response", "why"),
    [
        ("pytest | tail", {"stdout": "1 failed, 2 passed in 0.1s"}, "failed"),
        ("pytest | tail -1", {}, "had its exit status hidden"),
        ("pytest", {"backgroundTaskId": "b1"}, "was left in the background"),
        ("pytest", {"interrupted": True}, "did not finish"),
    ],
)
def test_the_agent_is_told_why_its_run_did_not_count(session, line, response, why):
    session.guard(require="make test || pytest")
    session.edited()
    session.ran(line, **response)
    assert f"The last `make test` or `pytest` {why}" in session.sent_back()
    session.ran("pytest | tail", stdout="3 passed in 0.1s")
    assert not session.sent_back()


@pytest.mark.parametrize(
    ("arguments", "result", "counts"),
    [
        ({}, "Output: (empty)", True),
        ({}, "Output: (empty)\nExit Code: 1", False),
        ({}, "Output: (empty)\nSignal: 9", False),
        ({}, "Command was automatically cancelled because it exceeded the timeout", False),
        ({"is_background": True}, "Output: (empty)", False),
    ],
)
def test_gemini_tells_how_a_run_ended(session, arguments, result, counts):
    session.guard(commands="git commit", require="mypy")
    call = {"tool_name": "run_shell_command", "tool_input": {"command": "mypy"} | arguments}
    session.hook("AfterTool", "gemini", tool_response={"llmContent": result}, **call)
    assert bool(session.refusal("git commit")) != counts


@pytest.mark.parametrize(("output", "counts"), [("", False), ("3 passed in 0.1s", True)])
def test_with_no_exit_code_from_codex_the_output_decides(session, output, counts):
    session.guard(commands="git commit", require="pytest")
    session.hook("PostToolUse", "codex", tool_name="Bash", tool_input={"command": "pytest"}, tool_response=output)
    assert bool(session.refusal("git commit")) != counts


def test_a_later_failure_and_an_edit_during_the_run_undo_a_pass(session):
    session.guard(commands="git commit", require="pytest")
    session.ran("pytest a.py")
    session.ran("pytest | tail", stdout="1 failed in 0.1s")
    assert session.refusal("git commit")
    session.refusal("pytest")
    session.edited()
    session.ran("pytest")
    assert "still running when a file was edited" in session.refusal("git commit")


def test_prose_and_ignored_files_make_no_tests_due(session):
    session.guard(require="pytest")
    session.edited("README.md")
    session.edited("build/a.py")
    session.ran("rm -rf build .pytest_cache")
    assert not session.sent_back()


def test_an_edit_is_required_anew_for_each_commit(session):
    session.guard(commands="git commit", require_edit="CHANGELOG.md", only_in="src/**")
    session.edited("tests/a.py")
    assert not session.refusal("git commit")
    for _ in range(2):
        session.edited("src/a.py")
        assert "Edit `CHANGELOG.md` first." in session.refusal("git commit")
        assert not session.refusal("echo Cart >> CHANGELOG.md; git commit")
        session.edited("CHANGELOG.md")
        assert not session.refusal("git commit")
        session.ran("git commit")


def test_a_command_meets_the_guards_of_the_repository_that_it_runs_in(session, home):
    session.guard(commands="git stash")
    beside = Session(session.state, repository(home / "wiki"))
    assert beside.refusal("cd ../shop && git stash") and beside.refusal("git -C ../shop stash")
    assert not session.refusal("ls; git -C ../wiki stash") and not beside.refusal("(cd ../shop && ls); git stash")
    assert session.refusal('cd "$somewhere" && git stash')


def test_each_worktree_answers_for_its_own_edits_and_runs(session, worktree):
    session.guard(record(2, require="pytest"), commands="git commit", require="mypy")
    session.ran("mypy")
    session.ran("cd ../cart && sed -i s/a/b/ cart.py")
    session.ran("pytest")
    assert not session.refusal("git commit") and session.refusal("mypy && git -C ../cart commit")
    assert f"in {worktree}" in session.sent_back()
    shutil.rmtree(worktree)
    assert not session.sent_back()


def test_a_line_is_followed_from_the_folder_that_it_began_in(session, shop, home):
    session.guard(require="pytest")
    session.edited()
    assert session.sent_back(cwd=str(home))
    (shop / "src").mkdir()
    Session(session.state, shop / "src").refusal("cd .. && pytest")
    session.ran("cd .. && pytest", cwd=shop)
    assert not session.sent_back()


def test_another_sessions_edit_needs_a_new_run_before_a_commit_but_not_before_finishing(session, shop):
    session.guard(record(2, require="mypy"), commands="git commit", require="mypy")
    other = Session(session.state, shop, "s2")
    session.edited()
    session.ran("mypy")
    assert other.refusal("git commit") and not other.sent_back()
    other.edited()
    assert session.refusal("git commit") and not session.sent_back()


def test_a_scratch_file_makes_nothing_due_for_a_guard_for_everywhere(session):
    session.guard(require="pytest", everywhere=True)
    session.edited("../scratch.py")
    assert not session.sent_back()


def test_parallel_calls_lose_no_edit(session, shop):
    session.guard(require="pytest")
    sessions = [Session(session.state, shop, f"s{number}") for number in range(12)]
    with ThreadPoolExecutor(len(sessions)) as pool:
        list(pool.map(Session.edited, sessions))
    assert all(one.sent_back() for one in sessions)


def test_a_mapped_subfolder_adds_to_its_repositorys_guards(session, shop):
    (shop / "docs").mkdir()
    session.guard(commands="npm install")
    project_lists.save(session.state, "guards", str(shop), [record(2, commands="yarn")], subfolder=f"{shop}/docs")
    lines = ["npm install", "cd docs && npm install", "cd docs && yarn", "yarn"]
    assert list(filter(session.refusal, lines)) == lines[:3]


def test_allow_lets_one_call_of_one_session_through(session, shop):
    session.guard(record(2, commands="git push"), commands="git stash")
    assert "`/allow m1`" in session.refusal("git stash")
    assert "is allowed, once" in session.hook("UserPromptSubmit", prompt="/allow m1, then go on").notice
    assert Session(session.state, shop, "s2").refusal("git stash")
    assert session.refusal("git stash; git push")  # which does not use it up
    assert not session.refusal("git stash") and session.refusal("git stash")
    assert [hit["mode"] for hit in session.state.load_all("hits").values()].count("allowed") == 1


@pytest.mark.parametrize(
    "typed", [{"prompt": "/allow"}, {"prompt": "/allow m1 m7"}, {"prompt": "/allow m1", "agent_id": "a1"}]
)
def test_allow_needs_a_person_and_a_guard(session, typed):
    session.guard(commands="git stash")
    assert "nothing was allowed" in session.hook("UserPromptSubmit", **typed).notice
    assert session.refusal("git stash")


def test_what_has_tripped_is_answered_when_time_runs_out(session):
    session.guard(record(2, contents="re:(a+)+b"), commands="pip install")
    line = f"echo {'a' * 60} > a.py; pip install x"
    output = session.in_a_process("PreToolUse", tool_name="Bash", tool_input={"command": line})
    assert output["hookSpecificOutput"]["permissionDecision"] == "deny" and "out of time" in output["systemMessage"]


def test_an_edit_that_cannot_be_saved_is_told_and_undoes_the_pass(session, monkeypatch):
    def full_disk(*_, **__):
        raise OSError(28, os.strerror(28))

    session.guard(record(2, require="mypy"), commands="git commit", require="mypy")
    session.ran("mypy")
    monkeypatch.setattr("sessions_app.client.state.write_atomically", full_disk)
    assert "No space left on device" in session.edited().notice
    assert "No space left on device" in session.hook("Stop").notice
    assert session.refusal("git commit")


def test_a_data_folder_that_is_gone_is_told_and_not_made_again(session):
    output = session.in_a_process("PreToolUse", tool_name="Bash", tool_input={"command": "ls"})
    assert "is gone" in output["systemMessage"] and not os.path.exists(session.state.folder)


def test_damaged_guards_are_told(session):
    session.guard(commands="git stash")
    for name in session.state.names("guards"):
        session.state.save_text(name, "?")
    assert "damaged" in session.hook("PreToolUse", tool_name="Bash", tool_input={"command": "ls"}).notice


def test_a_new_worktree_gets_the_saved_rules(session, shop, worktree):
    rule = {"memory": 1, "everywhere": False, "is_anchor": False, "line": "Money is in cents. [m1]"}
    project_lists.save(session.state, "rules", str(shop), [rule])
    assert "- Money is in cents. [m1]" in briefings.saved(session.state, str(worktree), history=True).text
