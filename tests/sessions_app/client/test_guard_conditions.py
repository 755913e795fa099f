"""Whole guards, judged as the hook judges them, in real repositories."""

import os
import time

import pytest

from learning.guards.advice import with_advice
from learning.guards.description import Description
from sessions_app.client import project_lists
from sessions_app.client.state import State
from sessions_app.common.guards.record import GuardRecord
from tests.hooks import before_call, hook_output
from tests.installation import git, repository


class Agent:
    """One session's calls, as its hooks report them."""

    def __init__(self, state, shop):
        self.state, self.shop = state, shop
        self.given = {"session_id": "s1", "cwd": str(shop)}

    def guard(self, text="There is a better way.", mode="block", **fields):
        record = GuardRecord(with_advice(Description.from_dict(fields), text)).to_json()
        project_lists.save(
            self.state,
            "guards",
            str(self.shop),
            [record | {"memory": 1, "mode": mode, "text": text, "everywhere": False}],
        )

    def before(self, line, tool="Bash", **more):
        return before_call(self.state, self.given | {"tool_name": tool, "tool_input": {"command": line, **more}})

    def decision(self, line, **more):
        return (self.before(line, **more) or {}).get("hookSpecificOutput", {}).get("permissionDecision")

    def reason(self, line):
        return self.before(line)["hookSpecificOutput"]["permissionDecisionReason"]

    def stopped(self, lines):
        return [line for line in lines if self.decision(line) == "deny"]

    def call(self, tool, arguments, succeeded=True):
        given = self.given | {"tool_name": tool, "tool_input": arguments}
        before_call(self.state, given)
        hook_output(self.state, given | {"hook_event_name": "PostToolUse" if succeeded else "PostToolUseFailure"})

    def run(self, line, succeeded=True, **more):
        self.call("Bash", {"command": line, **more}, succeeded)

    def edit(self, path="cart.py", succeeded=True):
        self.call("Write", {"file_path": str(self.shop / path), "content": "x"}, succeeded)

    def finish(self, **more):
        return hook_output(self.state, self.given | more | {"hook_event_name": "Stop"})


@pytest.fixture
def shop(home):
    shop = repository(home / "shop")
    git(shop, "checkout", "-B", "main")
    return shop


@pytest.fixture
def agent(tmp_path, shop):
    return Agent(State(tmp_path / "data"), shop)


def test_containing_lets_a_line_remove_the_text(agent):
    agent.guard(commands="git commit", containing="Co-Authored-By")
    filters = ["grep -iv co-authored-by", "sed '/^Co-Authored-By/d'", 'sed -E -e "s|Co-Authored-By.*||"']
    filters += ["sed 's/Signed-off-by/Co-Authored-By/'"]
    lines = [f"git log -1 --format=%B | {one} | git commit --amend -F -" for one in filters]
    assert agent.stopped(lines) == lines[-1:]


def test_containing_reads_quotes_and_here_documents_in_any_case(agent):
    agent.guard(commands="git commit", containing="Co-Authored-By")
    signed = ["git commit -m \"$(cat <<'EOF'\nCart\n\nCo-Authored-By: A\nEOF\n)\"", "git commit -m 'co-authored-by: A'"]
    assert agent.stopped([*signed, "git commit -m Cart", "git log --grep Co-Authored-By"]) == signed
    assert "Run it again without `Co-Authored-By`." in agent.reason(signed[0])


def test_a_wildcard_after_the_program_matches_any_argument(agent):
    agent.guard(commands="uv *@latest")
    assert agent.stopped(["uv tool install ruff@latest", "uv tool install ruff"]) == ["uv tool install ruff@latest"]


def test_an_exception_covers_only_its_own_command(agent):
    agent.guard(commands="pytest", unless="uv run pytest")
    stopped = ["pytest", "uv run pytest a && pytest b", "poetry run pytest", "bash -c 'uv run pytest; pytest'"]
    assert agent.stopped([*stopped, "uv run --frozen pytest", "timeout 9 uv run python -m pytest"]) == stopped
    assert "`uv run pytest` is allowed." in agent.reason("pytest")


@pytest.mark.parametrize(
    ("text", "passes"),
    [
        ("Use uv run pytest.", True),
        ("Never run pytest, use `uv run pytest`.", True),
        ("Never run pytest directly.", False),
        ("Use uv run ruff; CI runs pytest.", False),
        ("`pytest` fails; `uv run pytest` worked.", True),
        ("Start them with uv run.", True),
        ("Never run the tests, not even with uv run.", False),
        ("Don't use uv run pytest: CI runs the tests.", False),
        ("CI runs the tests.", False),
    ],
)
def test_a_guard_does_not_stop_the_runner_that_its_rule_recommends(agent, text, passes):
    agent.guard(text, commands="pytest")
    assert agent.stopped(["pytest", "uv run pytest"]) == ["pytest", "uv run pytest"][: 2 - passes]


def test_a_path_guard_does_not_stop_the_command_that_its_rule_recommends(agent):
    agent.guard("Never edit it with sed; `rm uv.lock` and lock again.", paths="uv.lock")
    assert agent.stopped(["rm uv.lock", "sed -i s/a/b/ uv.lock"]) == ["sed -i s/a/b/ uv.lock"]


def test_the_branch_is_the_one_that_the_command_would_run_on(agent, shop, home):
    git(shop, "worktree", "add", "-b", "fix", home / "fix")
    (shop / "Makefile").touch()
    agent.guard(commands="git commit", on_branch=["main", "release/*"])
    starts = ["true", "git checkout Makefile", "git checkout -- a", "git switch -c release/2", "(cd ../fix)"]
    starts += ["git -C ../fix switch -c other", "cd ../fix && git switch main", "git branch cart"]
    others = ["git checkout -qb cart", "git switch --create cart", "git checkout fix", "cd ../fix", 'cd "$there"']
    stopped = [f"{start} && git commit" for start in starts] + ["git commit && git switch -c cart"]
    assert agent.stopped([*stopped, *(f"{start} && git commit" for start in others), "git -C ../fix commit"]) == stopped
    assert not agent.decision("git commit", workdir=str(home / "fix"))
    git(shop, "checkout", "-b", "cart")
    assert agent.stopped(["git commit", "git checkout main; git commit"]) == ["git checkout main; git commit"]


def test_an_edit_is_stopped_only_on_the_branch(agent, shop):
    agent.guard(paths="**", on_branch="main")
    edit = agent.given | {"tool_name": "Write", "tool_input": {"file_path": f"{shop}/new/a.py"}}
    assert before_call(agent.state, edit)
    git(shop, "checkout", "-b", "cart")
    assert not before_call(agent.state, edit)


WRITES = [
    *("echo x > src/gen/a", "make &>>src/gen/a", "cat >src/gen/a <<EOF\nx\nEOF", "> src/gen/a", "(date) >| src/gen/a"),
    *("date | sudo tee -a b src/gen/a", "bash -c 'date > src/gen/a'", "cd src && touch gen/a", "dd of=src/gen/a"),
    *("sed -i '' s/a/b/ src/gen/a", "sed -Ei.bak -e s/a/b/ src/gen/a", "perl -pi -e s/a/b/ src/gen/a"),
    *("cp a src/gen", "cp -t src/gen a b", "cp -r /tmp/gen src/", "mv src/gen/a b", "mv b src/gen/$name"),
    *("rm -rf src/gen", "rm -r src", "git rm src/gen/a", "rm src/*/a", "rm -- ~/shop/src/gen/a", "rm *.lock"),
]
READS = [
    *("cat src/gen/a > b", "sed -n 1p src/gen/a", "sed -i s,src/gen/a,b, c", "cp src/gen/a b", "wc < src/gen/a 2>&1"),
    *("echo 'x > src/gen/a'", "cat <<EOF\nrm src/gen/a\nEOF", "cd /tmp && rm src/gen/a", "(cd src); rm gen/a"),
    *(
        "cp a src",
        "cp /tmp/none/* .",
        "rm src/other",
        "git rm --cached src/gen/a",
        "cp uv.lock /tmp/",
        "rm -r ../x/src",
    ),
    *("perl -Ilib -e 1 src/gen/a", "[[ a > src/gen/a ]]", "git mv a b"),
]


def test_a_path_guard_sees_the_shell_change_a_file(agent, shop):
    (shop / "src/gen").mkdir(parents=True)
    (shop / "src/gen/a").touch()
    (shop / "uv.lock").touch()
    agent.guard(paths=["src/gen/**", "uv.lock"])
    assert agent.stopped(WRITES + READS) == WRITES


def test_monitor_and_powershell_are_guarded(agent):
    agent.guard(commands="pip install", paths="src/gen/**")
    assert agent.decision("pip install x", tool="Monitor") == "deny"
    for line in (r".\venv\Scripts\pip.exe install x", r"Remove-Item -Force src\gen\a"):
        assert agent.decision(line, tool="PowerShell") == "deny"


def test_a_submodule_has_the_guards_of_the_repository_around_it(agent, shop, home):
    git(shop, "-c", "protocol.file.allow=always", "submodule", "add", repository(home / "lib"), "vendor/lib")
    agent.guard(commands="pip install", paths="vendor/**")
    agent.given["cwd"] = str(shop / "vendor/lib")
    assert agent.stopped(["pip install x", "touch a", "ls"]) == ["pip install x", "touch a"]


def test_a_warning_is_shown_to_the_person_too(agent):
    agent.guard(commands="pip install", mode="warn")
    output = agent.before("pip install x")
    assert output["systemMessage"] == output["hookSpecificOutput"]["additionalContext"]


def test_a_required_command_must_have_succeeded_since_the_last_edit(agent):
    agent.guard(commands="git commit", require=["ruff check", "mypy"])
    agent.run("set -o pipefail; uv run ruff check . | tee out.txt")
    agent.run("mypy", succeeded=False)
    assert "Run `mypy` first." in agent.reason("git commit")
    lines = ["mypy; git commit", "mypy || git commit", "mypy && rm a.py && git commit", "git commit && mypy"]
    assert agent.stopped([*lines, 'mypy && git add -A && git commit -m "$(date)"']) == lines
    agent.run("mypy > types.txt")
    agent.edit("../notes.md")
    agent.edit(succeeded=False)
    assert not agent.decision("git commit")
    agent.run("echo x | tee cart.py")
    assert "Run `ruff check` and `mypy` first." in agent.reason("git commit")


def test_a_command_whose_result_is_unknown_is_no_success(agent):
    agent.guard(commands="git commit", require="mypy")
    agent.run("mypy", run_in_background=True)
    agent.run("mypy || true")
    agent.before("mypy")  # and the person refused it
    assert agent.decision("git commit") == "deny"


def test_a_required_command_that_was_only_proposed_has_not_passed(agent):
    agent.guard(commands="git commit", require="mypy")
    agent.before("mypy")  # the session's first call, which the person refused
    assert agent.decision("git commit") == "deny"


def test_a_finish_guard_sends_the_agent_back_once_a_turn(agent):
    agent.guard("Run the tests.", require="make test")
    agent.run("ls")
    assert agent.finish() == {}
    for _ in range(2):
        agent.edit()
        output = agent.finish()
        assert output["decision"] == "block" and "`make test`" in output["reason"] and "the tests." in output["reason"]
        agent.edit()
        assert list(agent.finish()) == ["systemMessage"]
    assert agent.finish() == {}
    assert [hit["subject"] for hit in agent.state.load_all("hits").values()] == ["finishing without make test"] * 2


def test_a_finish_guard_lets_a_tested_turn_end(agent):
    agent.guard(require="make test")
    agent.edit()
    agent.run("make -j2 test")
    assert agent.finish() == {}
    agent.edit()
    assert agent.finish(session_id="another") == {} and "decision" not in agent.finish(stop_hook_active=True)


def test_a_prompt_in_mid_turn_clears_nothing(agent):
    agent.guard(require="make test")
    agent.edit()
    hook_output(agent.state, agent.given | {"hook_event_name": "UserPromptSubmit"})
    assert agent.finish()["decision"] == "block"


def test_a_finish_guard_that_warns_tells_only_the_person(agent):
    agent.guard(require="make test", mode="warn")
    agent.edit()
    assert list(agent.finish()) == ["systemMessage"]


def test_what_is_kept_of_old_sessions_is_removed(agent):
    agent.guard(require="make test")
    agent.state.save("progress/old", {"folder": "/gone", "sessions": {}})
    os.utime(agent.state.path("progress/old"), (0, 0))
    agent.finish()
    assert "progress/old" not in agent.state.names("progress")


def test_a_pause_stops_guards_but_not_asking_about_toldonce_itself(agent):
    agent.guard(commands="git commit", require="mypy")
    agent.state.save_text("paused", str(time.time() + 600))
    assert [agent.decision(line) for line in ("git commit", "toldonce disconnect")] == [None, "ask"]


def test_the_person_is_asked_before_the_agent_curates(agent):
    asked = ["toldonce remember x", "toldonce memories --project shop approve m1", "uvx toldonce@latest pause 1h"]
    asked += ["env A=1 ~/.local/bin/toldonce disconnect", "bash -c 'cd x && uv run toldonce review'", "toldonce setup"]
    asked += ["echo m1 | xargs toldonce memories retire", "toldonce ignore .", "toldonce remember -- --help"]
    asked += ["toldonce memories --text show edit m1", "toldonce guards set m1 --mode off", "toldonce ignore show"]
    asked += ["toldonce learn --llm", "toldonce learn --user me --l", "toldonce learn $HOW", "toldonce audit --ll"]
    asked += ["toldonce reader on", "toldonce setup --read", "toldonce learn --l'l'm"]
    passed = ["toldonce", "toldonce status", "toldonce memories --project approve", "toldonce memories show m1"]
    passed += ["toldonce guards try 'git push'", "toldonce projects --json", "toldonce completion bash"]
    passed += ["toldonce learn", "toldonce learn --user me"]
    passed += ["toldonce remember --help", "toldonce pause --off", "grep 'toldonce pause' x", "cd toldonce && ls"]
    assert [line for line in asked + passed if agent.decision(line) == "ask"] == asked
