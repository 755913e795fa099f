import pytest

from learning.demo.transcript_writer import Transcript
from learning.jobs.catch_up import catch_up
from learning.memories import curation
from learning.models.memories import Memory, StoredObservation
from learning.serving.briefing.build import build_briefing
from learning.serving.remedies import pitfalls_for
from sessions_app.common.failure_causes import failure_of
from sessions_app.models import Project
from tests.learning.memories.conftest import REFUSED, failed, texts

pytestmark = pytest.mark.usefixtures("no_embedder")


def twice(*calls):
    transcripts = [Transcript(hours_ago=hours).user("Go on.") for hours in (30, 50)]
    for transcript in transcripts:
        for call in calls:
            transcript.bash(*call)
    return transcripts


def test_a_failure_in_two_sessions_is_a_pitfall_with_what_worked_and_a_guard(keep):
    keep(failed())
    assert texts() == []
    keep(failed(days_ago=1))
    memory = Memory.objects.get()
    assert memory.text == f"`ship release web --direct` fails with “{REFUSED}”; `ship release web --staged` worked."
    assert (memory.kind, memory.tier, memory.session_count) == ("pitfall", "longterm", 2)
    assert (memory.guard.patterns["commands"][0].lstrip("="), memory.guard.mode) == ("ship release web --direct", "off")


def test_a_step_that_was_missing_is_named(keep):
    keep(*twice(("make test-db", "FATAL: role shop does not exist", True), ("make db-up",), ("make test-db", "ok")))
    assert texts() == ["`make test-db` fails with “FATAL: role shop does not exist”; it worked after `make db-up`."]


def test_a_missing_program_is_seen_through_a_pipe(keep):
    keep(*twice(("python seed.py | tail", "bash: python: command not found"), ("python3 seed.py | tail", "ok")))
    assert texts() == ["`python` fails with “python: command not found”; `python3` worked."]


@pytest.mark.parametrize(
    ("then", "remedy"),
    [
        (["/opt/kit/bin/flash app.bin"], "; `/opt/kit/bin/flash` worked"),
        (["which flash", "uv run flash app.bin"], "; `uv run flash` worked"),
        (["export PATH=/opt/kit/bin:$PATH && flash app.bin"], "; it worked with `PATH=/opt/kit/bin:$PATH`"),
        (["source env/bin/activate && flash app.bin"], "; it worked with `source env/bin/activate`"),
        (["brew install flash", "flash app.bin"], "; it worked after `brew install flash`"),
        (["git add app.bin"], ""),
        (["brew install flash"], ""),
    ],
)
def test_a_remedy_keeps_what_made_it_work(keep, then, remedy):
    keep(*twice(("flash app.bin", "bash: flash: command not found", True), *((line, "ok") for line in then)))
    assert texts() == [f"`flash` fails with “flash: command not found”{remedy}."]


@pytest.mark.parametrize(
    "then",
    [
        ("ship release 7 --staged", "ok"),  # another target
        ("ship release 12 --staged | tail", "error: no such stage"),
        ("ship release 12 --staged", "Command running in background"),
        ("ship release 12 --help", "Releases a build."),
        ("tag add 12", "ok"),
    ],
)
def test_what_only_ran_next_is_no_remedy(keep, then):
    keep(*twice(("ship release 12 --direct", REFUSED, True), then))
    assert texts() == [f"`ship release` fails with “{REFUSED}”."]


@pytest.mark.parametrize("script", ["go run ./seed", "python3 seed.py", "python3 -m seed"])
def test_an_option_of_a_script_is_not_blamed_on_what_runs_it(keep, script):
    keep(*twice((f"{script} --all", "unknown flag: --all", True), (script, "ok")))
    assert texts() == [f"`{script} --all` fails with “unknown flag: --all”; it worked without `--all`."]


def test_an_observation_stands_alone(keep):
    keep(failed())
    assert StoredObservation.objects.get(kind="pitfall").text == (
        f"`ship release web --direct` failed with “{REFUSED}”; `ship release web --staged` worked."
    )


def unmatched(command, cwd, hours_ago):
    return Transcript(cwd, hours_ago=hours_ago).user("Go on.").bash(command, "zsh: no matches found: *.md", True)


def test_a_quirk_of_the_shell_is_one_pitfall_across_commands_and_projects(keep):
    keep(unmatched("ls *.md", "/home/dev/shop", 50), unmatched("wc -l *.md", "/home/dev/blog", 30))
    memory = Memory.objects.get()
    assert (memory.project, memory.session_count, memory.key) == (None, 2, "glob")
    assert "Quote" in memory.text


def test_projects_that_reach_a_program_differently_each_keep_their_remedy(keep):
    for cwd, runner in (("/home/dev/shop", "uv"), ("/home/dev/blog", "poetry")):
        sessions = [Transcript(cwd, hours_ago=hours).user("Go on.") for hours in (30, 50)]
        for session in sessions:
            session.bash("mkdocs serve", "sh: mkdocs: not found", True).bash(f"{runner} run mkdocs serve", "ok")
        keep(*sessions)
    assert texts(project=None) == []
    assert texts(project__name="shop")[0].endswith("`uv run mkdocs` worked.")
    assert texts(project__name="blog")[0].endswith("`poetry run mkdocs` worked.")


@pytest.mark.parametrize("status", ["active", "dismissed"])
def test_a_pitfall_reviewed_under_an_earlier_key_is_not_suggested_again(keep, status):
    keep(failed(), failed(days_ago=3))
    key = Memory.objects.get().key
    Memory.objects.update(status=status, key="ship release web : as 1.0.0 had it", text="As it was.")
    catch_up(rebuild=True)
    keep(failed(days_ago=1))
    memory = Memory.objects.get()
    assert (memory.status, memory.text, memory.key, memory.evidence.count()) == (status, "As it was.", key, 3)


def test_a_quirk_dismissed_in_one_project_does_not_return_for_all(keep):
    keep(*(unmatched("ls *.md", "/home/dev/shop", hours) for hours in (60, 50)))
    Memory.objects.update(status="dismissed", key="ls : no matches found: _", project=Project.objects.get())
    keep(unmatched("ls *.md", "/home/dev/blog", 30))
    assert texts(status="suggested") == []


@pytest.mark.parametrize(
    "calls",
    [
        [("pytest -q", "FAILED test_cart - AssertionError", True), ("pytest -q -x", "ok")],
        [("npm run lint", "error: unused variable", True), ("npm run lint -- --fix", "ok")],
        [("prettier --check a.ts", "error: not formatted", True), ("git add a.ts", "ok")],
        [("git commit -m x", "error: semicolon required\nhusky - script failed", True), ("git commit -am x", "ok")],
        [("ship release web", "error: a lease is required", True), ("ship release web", "ok")],
        [("git merge main", "Automatic merge failed; fix conflicts", True), ("git merge --continue",)],
        [("ship release web", "PreToolUse: error: not allowed", True), ("ship release web --later",)],
    ],
)
def test_ordinary_work_and_blocked_calls_are_no_pitfalls(keep, calls):
    keep(*twice(*calls))
    assert texts() == []


@pytest.mark.parametrize(
    "fix",
    [
        "ship release web --force",
        "ship release web --no-verify",
        "ship release web -f",
        "sudo ship release web --staged",
        "SKIP_CHECKS=1 ship release web --staged",
    ],
)
def test_a_way_round_a_safeguard_is_never_taught(keep, fix):
    keep(*(failed(fix, days) for days in (1, 2, 3)))
    assert texts() == [f"`ship release web` fails with “{REFUSED}”."]


def test_a_fix_that_arrives_in_a_later_upload_is_found(keep):
    live = failed(fix="", days_ago=1)
    keep(failed(fix=""), live)
    keep(live.bash("ship release web --staged", "released"))
    assert texts()[0].endswith("`ship release web --staged` worked.")
    for _ in range(3):
        for _ in range(6):
            live.bash("ls")
        keep(live)
    grown = sorted(map(str, StoredObservation.objects.values_list("uuid", "detail")))
    catch_up(rebuild=True)
    assert sorted(map(str, StoredObservation.objects.values_list("uuid", "detail"))) == grown


def test_another_tool_for_the_same_job_is_shown_doing_it(keep):
    def session(days_ago):
        transcript = Transcript(hours_ago=24 * days_ago).user("Start it.")
        transcript.bash("docker-compose up -d", "Exit code 127\nbash: docker-compose: command not found", failed=True)
        return transcript.bash("docker compose up -d", "Started")

    keep(session(3), session(2))
    assert texts()[0].endswith("`docker compose` worked, as in `docker compose up`.")


def missing_flash(hours_ago):
    transcript = Transcript(hours_ago=hours_ago).user("Go on.")
    return transcript.bash("flash app.bin", "bash: flash: command not found", True)


@pytest.mark.parametrize(
    ("later", "is_gone"),
    [
        (("flash boot.bin", "written"), True),
        (("/opt/kit/bin/flash app.bin", "written"), False),
        (("PATH=/opt/kit/bin flash app.bin", "written"), False),
        (("flash app.bin 2>/dev/null || true", ""), False),
        (("which flash", ""), False),
    ],
)
def test_a_suggested_pitfall_goes_once_its_command_works_unaided(keep, later, is_gone):
    keep(missing_flash(50), missing_flash(40), Transcript(hours_ago=30).user("Go on.").bash(*later))
    assert len(texts()) == (0 if is_gone else 1)


def test_a_command_that_works_after_its_remedy_is_still_a_pitfall(keep):
    fixed = ("make db-up",), ("make test-db", "ok")
    later = Transcript(hours_ago=10).user("Go on.").bash(*fixed[0]).bash(*fixed[1])
    keep(*twice(("make test-db", "FATAL: role shop does not exist", True), *fixed), later)
    assert len(texts()) == 1


def test_an_approved_pitfall_is_not_told_from_a_success_until_the_next_failure(keep, user):
    session, _ = keep(missing_flash(50), missing_flash(40))
    curation.approve(pitfall := Memory.objects.get())
    assert pitfall.text in build_briefing(user, session.project).text
    keep(Transcript(hours_ago=30).user("Go on.").bash("flash app.bin", "written"))
    assert pitfall.text not in build_briefing(user, session.project).text
    keep(missing_flash(20))
    assert pitfall.text in build_briefing(user, session.project).text


def test_a_merged_pitfall_answers_the_error_of_each_of_its_parts(user, keep):
    calls = [("ship release", "error: a VPN is required"), ("stock sync", "fatal: you must be on the VPN")]
    keep(*twice(*((*call, True) for call in calls)))
    first, second = Memory.objects.all()
    curation.merge(first, [second])
    answered = {one["cause"]: one["memory"] for one in pitfalls_for(user, first.project, [])}
    assert answered == {failure_of(*call).key: first.pk for call in calls}
