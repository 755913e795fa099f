"""Guards with several patterns and conditions: stored, backtested, edited and handed to clients."""

import json

import pytest
from django.core.management import CommandError

from learning.demo.transcript_writer import Transcript
from learning.guards.backtest import backtest, describe_backtest, summarise
from learning.guards.description import FIELDS, Description
from learning.guards.editing import remove_guard, set_guard
from learning.guards.explanation import GUARDS_EXPLAINED
from learning.guards.proposals import propose_guard
from learning.jobs.catch_up import catch_up
from learning.memories import curation
from learning.memories.reader.question import ProposedGuard
from learning.models.guards import Guard, GuardHit
from learning.models.memories import Memory
from learning.serving import typed_commands
from learning.serving.local_client import refresh_after_command
from sessions_app.accounts.tokens import create_token
from sessions_app.client.state import CONNECTION
from sessions_app.client_state import local_state
from sessions_app.common.errors import UserError
from sessions_app.common.guards.record import GuardRecord
from tests.hooks import before_call
from tests.installation import repository

COMMIT = Description(commands=("git commit",), on_branch=("main",), require=("ruff check", "mypy"))


@pytest.fixture
def memory(user):
    return curation.remember(user, None, "There is a better way.")


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"on_branch": "main"}, "needs a command"),
        ({"paths": "a", "containing": "x"}, "narrows a command"),
        ({"require": "make", "unless": "ls"}, "there is neither"),
        ({"paths": "a", "require": "make"}, "goes with a command"),
        ({"commands": "git push --force", "unless": "git push"}, "would never match"),
        ({"commands": "make", "require": "make test"}, "could never succeed"),
        ({"commands": "git push.*--force"}, "no regular expression"),
        ({"require": "make lint && make test"}, "one program"),
        ({"commands": "curl|sh"}, "one program"),
        ({"paths": ".claude/worktrees/**"}, "inside that worktree"),
        ({"commands": "ls", "on_branch": "main|master"}, "one name"),
        ({"require": "CHANGELOG.md"}, "--require-edit"),
        ({"require": "make test ||"}, "each side"),
        ({"commands": "mcp__github__create_issue"}, "only shell commands and edits"),
        ({"commands": "WebFetch(domain:example.com)"}, "only shell commands and edits"),
        ({"commands": "re:^git"}, "take a regular expression"),
        ({"commands": "ls", "only_in": "src/**"}, "there is neither"),
        ({"contents": "x", "only_in": "src/api/*.py", "not_in": "src/"}, "leaves out all"),
        ({"contents": "re:print("}, "no regular expression: missing"),
        ({"contents": "re:todo|"}, "matches every text"),
        ({"contents": "re:(a+)+$"}, "takes too long"),
        ({"commands": "ls", "unless": r"re:(fix|feat): (\w+\s?)+$"}, "takes too long"),
        ({"commands": "ls", "containing": "re:a.*b.*c.*d.*e!"}, "takes too long"),
        ({"commands": [7]}, "list of texts"),
    ],
)
def test_a_guard_that_could_never_trip_is_refused_with_the_reason(fields, reason):
    with pytest.raises(UserError, match=reason):
        Description.from_dict(fields).checked()


def test_a_choice_of_programs_becomes_a_pattern_for_each():
    given = Description(("=npm|yarn add|ci",), unless=("npm|yarn add -g",), require=("tox|nox -e lint || ruff",))
    assert given.checked() == Description(
        ("=npm add|ci", "=yarn add|ci"),
        unless=("npm add -g", "yarn add -g"),
        require=("tox -e lint || nox -e lint || ruff",),
    )


def test_sound_patterns_are_kept_as_they_are():
    sound = Description(("git push -f|--force", "cat .env.*"), ("./a", ".github/**", "**"), unless=("git push -f x",))
    assert sound.checked() == sound
    expressions = (r"re::\s*any\b", r"re:\s+$", r"re:^import .* from ['\"]\.\./", r"re:(?i)\b(\w+) \1\b")
    sound = Description(contents=expressions, only_in=("src/**",), not_in=("*.test.ts", "src/gen/"))
    assert sound.checked() == sound


@pytest.mark.parametrize(
    ("flags", "sentence"),
    [
        ("--command =python --mode ask", "asks you about the command `python` (by exactly that name)."),
        ("--path gen/ --not-in *.md --mode off", "is off, and would catch changes to `gen/` (but not `*.md`)."),
        ("--content re:a+b --in web/", "warns about adding text that matches `a+b` to `web/`."),
        ("--require tox||pytest", "blocks finishing a turn after an edit to code, until `tox` or `pytest` has passed."),
        (
            "--require tox --mode off",
            "is off, and would keep the agent from finishing a turn after an edit to code, until `tox` has passed.",
        ),
        ("--require-edit NEWS --in a/", "blocks finishing a turn after an edit to `a/`, until `NEWS` is edited too."),
        ("--command ls --unless re:x", "warns about the command `ls`, unless the command holds text that matches `x`."),
    ],
)
def test_a_guard_is_shown_as_one_sentence(command, user, flags, sentence):
    assert f"The guard {sentence}" in " ".join(command("remember", "A rule.", "--everywhere", *flags.split()).split())


def test_models_are_shown_every_field_and_only_sound_examples():
    assert tuple(ProposedGuard.model_fields) == FIELDS
    examples = [json.loads(line[line.index("{") :]) for line in GUARDS_EXPLAINED.splitlines() if line.startswith("- ")]
    assert {field for example in examples for field in example} == set(FIELDS)
    for example in examples:
        assert Description.from_dict(ProposedGuard(**example).model_dump()).checked()


def test_each_kind_is_backtested_without_being_saved(keep, user):
    work = Transcript().user("Add a cart").edit("cart.py").bash("make test").bash("git commit -m a")
    work.user("And tax").bash("sed -i s/a/b/ src/gen/tax.py").bash("make test", "1 failed", failed=True)
    work.on("tax").bash("git commit -m 'b\n\nSigned-off-by: A'").user("Thanks").bash("uv run pytest").bash("pytest")
    [session] = keep(work, learn=False)
    rule = Memory(owner=user, project=session.project, text="A rule.")
    for fields, expected in (
        ({"commands": ["git commit", "pytest"]}, "4 of 7 past commands"),
        ({"commands": "git commit", "on_branch": "main"}, "1 of 7 past commands"),
        ({"commands": "git commit", "containing": "signed-off-by"}, "1 of 7 past commands"),
        ({"commands": "pytest", "unless": "uv run"}, "1 of 7 past commands"),
        ({"commands": "git commit", "require": "make test"}, "1 of 7 past commands"),
        ({"require": "make test"}, "1 of 2 past editing turns"),
        ({"paths": ["src/gen/**", "cart.py"]}, "2 of 8 past calls"),
    ):
        description = Description.from_dict(fields)
        assert f"It matches {expected}" in summarise(description, backtest(rule, description)), fields
    assert not Guard.objects.exists()
    rule.save()
    assert "sed -i" in describe_backtest(set_guard(rule, Description(require=("make test",)), "off"))


def test_a_backtest_follows_new_sessions(memory, keep):
    set_guard(memory, Description(commands=("pip install",)), "warn")
    keep(Transcript().user("Set up").bash("pip install a"), learn=False)
    catch_up()
    assert Guard.objects.get().backtest["matched"] == 1


def test_remember_takes_every_part_and_show_lists_the_hits(command, user):
    flags = ["--command", "git commit", "--on-branch", "main", "--require", "ruff check", "--require", "mypy"]
    said = command("remember", "Lint first.", "--everywhere", *flags)
    assert "`git commit` on the branch `main` until `ruff check` has passed and `mypy` has passed." in said
    guard = Guard.objects.get()
    assert (guard.mode, Description.of(guard)) == ("warn", COMMIT)
    with pytest.raises(CommandError, match="never match"):
        command("remember", "Lint first.", "--everywhere", "--unless", "git")
    GuardHit.objects.create(memory=guard.memory, user=user, sid="s", call_id="t", mode="warn", subject="git commit -a")
    assert "warn: git commit -a" in command("memories", "show", guard.memory.label)
    assert "The guard blocks finishing" in command("remember", "Test first.", "--everywhere", "--require", "pytest")


def test_the_api_sets_and_shows_a_whole_guard(memory, signed_in, api):
    url = f"/api/agents/memories/{memory.pk}/guard"
    assert signed_in.put(url, {"mode": "ask"}, "application/json").status_code == 400
    shown = signed_in.put(url, COMMIT.as_dict() | {"mode": "ask"}, "application/json").json()
    expected = COMMIT.as_dict() | {"mode": "ask"}
    assert shown.items() >= expected.items()
    assert api.read("memories")["memories"][0]["guard"] == expected


def test_the_page_edits_every_part(memory, signed_in):
    url, htmx = f"/memories/{memory.pk}", {"HX-Request": "true"}
    form = {"commands": "git commit", "on_branch": "main\r\n", "require": "ruff check\r\nmypy"}
    refused = signed_in.post(f"{url}/guard", form | {"unless": "git"}, headers=htmx).text
    assert "would never match" in refused and "ruff check" in refused
    signed_in.post(f"{url}/guard", form)
    signed_in.post(f"{url}/guard", {"mode": "block"})
    signed_in.post(f"{url}/guard", form)
    assert (Description.of(Guard.objects.get()), Guard.objects.get().mode) == (COMMIT, "block")
    assert "ruff check\nmypy</textarea>" in signed_in.get(url, {"panel": "guard"}).text


def test_a_client_reads_the_record_that_the_server_sends(memory, api):
    set_guard(memory, COMMIT, "block")
    [sent] = api.read("guards")["guards"]
    assert GuardRecord.from_json(sent) == GuardRecord(COMMIT, memory.pk, "block", memory.text, everywhere=True)


def test_a_change_on_this_machine_acts_at_once_with_no_server(command, user, home, monkeypatch):
    monkeypatch.chdir(shop := repository(home / "shop"))
    connection = {"url": "", "token": create_token(user, "laptop"), "mcp_token": "", "local": True}
    local_state().save_text(CONNECTION, json.dumps(connection))

    def blocks_after(*arguments):
        command(*arguments)
        refresh_after_command(arguments[0])
        given = {"tool_name": "Bash", "tool_input": {"command": "pip install x"}}
        return [bool(before_call(local_state(), given | {"cwd": str(cwd)})) for cwd in (shop, home)]

    assert blocks_after("remember", "Use uv.", "--command", "pip install", "--mode", "block") == [True, False]
    label = Memory.objects.get().label
    assert blocks_after("memories", "retire", label) == [False, False]
    assert blocks_after("memories", "approve", label) == [True, False]
    assert blocks_after("remember", "No pip.", "--everywhere", "--command", "pip") == [True, True]


def test_the_readers_proposal_is_off_and_stays_until_a_person_removes_it(memory):
    assert propose_guard(memory, Description(commands=("a && b",))) is None
    guard = propose_guard(memory, COMMIT)
    assert (Description.of(guard), guard.mode, guard.proposed) == (COMMIT, "off", True)
    assert propose_guard(memory) == guard
    remove_guard(memory)
    memory.text = "Never force-push."
    assert propose_guard(memory, COMMIT) is None and propose_guard(memory) is None and not Guard.objects.exists()


def test_advice_is_written_once_and_later_words_change_nothing(user):
    rule = curation.remember(user, None, "Use uv run pytest.")
    advised = Description(commands=("pytest",), unless=("uv run pytest",))
    assert Description.of(set_guard(rule, Description(commands=("pytest",)), "block")) == advised
    curation.edit(rule, "Use poetry run pytest.")
    assert Description.of(Guard.objects.get()) == advised
    assert not Description.of(set_guard(rule, Description(commands=("pytest",)), "block")).unless


def test_a_typed_remember_proposes_its_guard(user, keep):
    [session] = keep(Transcript().user("Go").bash("git status"), learn=False)
    notice = typed_commands.remember(user, session.project, "Never run git stash").notice
    guard = Guard.objects.get()
    assert (guard.mode, guard.proposed) == ("off", True)
    assert "would catch the command `git stash`. It matches none of 1 past command." in notice
    assert f"`toldonce guards set {guard.memory.label} --mode block`" in notice
