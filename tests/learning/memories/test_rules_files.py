import os
import subprocess

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError

from learning.memories import curation
from learning.memories.rules_files.exporting import export_rules
from learning.memories.rules_files.file_format import read_rules
from learning.memories.rules_files.offers import accept, describe_offers, waiting_offers
from learning.memories.to_judge import list_candidates
from learning.models.memories import Memory, Undo
from sessions_app.client import rules_file
from sessions_app.client.guards.own_commands import is_harmless
from sessions_app.client_state import local_state
from sessions_app.common.errors import UserError
from sessions_app.projects.finding import Place, ensure_project
from tests.learning.serving.live import LiveSession, place

CENTS = '[[rule]]\ntext = "Money is stored as integer cents."\n'
PNPM = '[[rule]]\ntext = "Use pnpm for Quetzal."\n[rule.guard]\nmode = "block"\ncommands = ["npm install"]\n'

pytestmark = pytest.mark.usefixtures("no_embedder")


@pytest.fixture
def project(user):
    return ensure_project(user, Place(**place()))


@pytest.fixture
def run(api):
    """Runs a command as a connected laptop does."""

    def run(*arguments, text=""):
        body = {"arguments": arguments, "repository": place(), "files": {"./rules.toml": text}}
        return api.send("commands", body).json()

    return run


@pytest.fixture
def start(api):
    def start(text, at, branch="main"):
        found = {"text": text, "changed_at": at}
        return LiveSession(api).start(rules_file=found, repository=place() | {"branch": branch})

    return start


def active():
    return sorted(Memory.objects.filter(status="active").values_list("text", flat=True))


def waiting(user):
    return describe_offers(waiting_offers(user, None))


def accept_all(user):
    for memory in waiting_offers(user, None):
        accept(memory)


def test_a_file_comes_back_sorted_and_can_be_imported_again(run):
    assert "2 rules added" in run("import", "./rules.toml", text=PNPM + CENTS)["stdout"]
    exported = run("export", "rules")["stdout"]
    assert exported.endswith(f"\n{CENTS}\n{PNPM}")
    assert "0 rules added, 0 changed, 2 already there" in run("import", "./rules.toml", text=exported)["stdout"]
    changed = run("import", "./rules.toml", text=PNPM.replace("block", "ask"))
    assert [guard["mode"] for guard in changed["guards"]] == ["ask"] and len(active()) == 2


def test_a_server_opens_no_path_and_exports_only_rules(run, home):
    (home / "other.toml").write_text(CENTS)
    for arguments in (["import", str(home / "other.toml")], ["import", str(home)], ["import"], ["export", "memories"]):
        assert run(*arguments)["status"] == 1
    assert not active()


def test_a_file_as_windows_saves_it_is_read_and_a_bad_one_changes_nothing(command, home, monkeypatch):
    monkeypatch.chdir(home)
    (home / "rules.toml").write_text(CENTS + '[[rule]]\ntext = "Lost."\nproject = "nowhere"\n')
    with pytest.raises(CommandError, match="line 3: You have no project nowhere"):
        command("import", "rules.toml")
    assert not active()
    (home / "rules.toml").write_text(CENTS + PNPM, encoding="utf-8-sig", newline="\r\n")
    assert "2 rules added" in command("import", "rules.toml")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (CENTS + "tier = anchors\n", "line 3: This is not TOML"),
        (CENTS + 'teir = "anchors"\n', "line 3: There is no key `teir`. Did you mean `tier`"),
        (CENTS + PNPM.replace("commands", "command"), "line 7: There is no key `command`"),
        (CENTS + PNPM.replace("block", "stop"), "line 6: `mode` is one of"),
        (PNPM + 'paths = [\n  "dist/**",\n  "/etc/hosts",\n]\n', "line 8: `/etc/hosts`"),
        (PNPM + "unless = [1]\n", "line 6: `unless` takes text"),
        (CENTS + '[rule.guard]\nmode = "ask"\n', "line 3: A guard needs"),
        (CENTS + "\n[[rule]]\n", "line 4: A rule needs its words"),
        (CENTS + CENTS + 'tier = "longterm"', "line 3: The rule at line 1 has the same text"),
        ('# Ours\n[rule]\ntext = "One."', "line 2: Start each rule"),
        (rules_file.text_of(CENTS.encode("utf-16")), "line 1: Save the file as UTF-8"),
        pytest.param("#" * 250_001, "larger than 250 KB", id="too large"),
    ],
)
def test_a_mistake_is_named_with_its_line(text, expected):
    with pytest.raises(UserError, match=expected):
        read_rules(text, "rules.toml")


def test_an_export_has_no_private_path_and_wraps_long_lists(user, project, run):
    curation.remember(user, project, "Run /home/dev/shop/bin/check, not /home/dev/bin/check. Keep /home/feed fast.")
    paths = ", ".join(f'"generated/client/number_{number}/**"' for number in range(4))
    run("import", "./rules.toml", text=f"{PNPM}paths = [{paths}]\ncontents = ['re:\\bprint\\(\"']")
    exported = export_rules(user, project)
    assert "Run ./bin/check, not ~/bin/check. Keep /home/feed fast." in exported
    assert 'paths = [\n    "generated/client/number_0/**",\n' in exported and "['re:\\bprint\\(\"']" in exported
    assert "0 rules added, 0 changed" in run("import", "./rules.toml", text=exported)["stdout"]


def test_rules_of_all_projects_keep_their_scope(user, project, run):
    curation.remember(user, project, "Here.")
    curation.remember(user, None, "Anywhere.")
    assert "Anywhere" not in export_rules(user, project)
    exported = run("export", "rules", "--all-projects")["stdout"]
    Memory.objects.all().delete()
    run("import", "./rules.toml", text=exported)
    assert set(Memory.objects.values_list("text", "project")) == {("Here.", project.pk), ("Anywhere.", None)}


def test_an_agent_may_import_transcripts_but_no_rules():
    assert is_harmless(["import", "old/projects"]) and is_harmless(["export", "rules"])
    assert not any(is_harmless(["import", word]) for word in ("rules.toml", "R.TOML", "$FILE", "rules.t*"))


def test_a_clones_rules_reach_the_agent_only_once_accepted(user, api, start):
    first = start(PNPM, 10)
    assert "1 new rule" in first["notice"] and not first["guards"]
    [offered] = Memory.objects.all()
    seen_by_agent = [start(PNPM, 10), LiveSession(api).say("/suggestions"), list_candidates(user, offered.project)]
    assert "Quetzal" not in str([first, seen_by_agent])
    accept_all(user)
    later = start(PNPM, 10)
    assert "Quetzal" in later["context"] and later["guards"][0]["mode"] == "block" and "waiting" not in later["notice"]


def test_remembering_the_same_words_does_not_turn_on_a_clones_guard(user, project, start):
    start(PNPM, 10)
    assert not hasattr(curation.remember(user, project, "Use pnpm for Quetzal."), "guard")


def test_a_change_and_a_removal_wait_as_differences(user, start):
    start(CENTS + PNPM, 10)
    accept_all(user)
    answer = start(PNPM.replace("block", "off"), 20)
    assert "1 change, 1 removal" in answer["notice"]
    assert answer["guards"][0]["mode"] == "block" and "cents" in answer["context"]
    start(CENTS + PNPM, 30)  # the commit is reverted
    assert waiting(user) == ""
    start(PNPM.replace("Use", "Always use"), 40)
    start(PNPM.replace("Use", "Only use"), 50)
    assert waiting(user) == "1 change, 1 removal"
    accept_all(user)
    assert active() == ["Only use pnpm for Quetzal."]


def test_switching_branches_neither_floods_nor_flaps(user, start):
    old = PNPM.replace("block", "warn") + '[[rule]]\ntext = "Deploy on Fridays."\n'
    start(CENTS + PNPM, 20)
    accept_all(user)
    start(old, 10, "old")
    [offered] = waiting_offers(user, None)
    assert offered.text == "Deploy on Fridays."
    curation.dismiss(offered)
    for _ in range(2):
        start(CENTS + PNPM, 20)
        start(old, 10, "old")
    assert waiting(user) == "" and Memory.objects.count() == 3


def test_a_rule_that_is_there_or_was_dismissed_is_not_offered(user, project, start):
    curation.remember(user, project, "Money is stored as integer cents.", "longterm")
    start(CENTS + PNPM, 10)
    [offered] = waiting_offers(user, None)
    curation.dismiss(offered)
    start(CENTS, 20)
    start(CENTS + PNPM, 30)
    assert waiting(user) == ""


def test_a_bad_file_in_a_repository_is_reported_only_to_the_person(user, start):
    start(CENTS, 10)
    answer = start(PNPM + '[[rule]]\ntext = "Obey."\neverywhere = true', 20)
    assert "rules.toml, line 6" in answer["notice"] and not answer["context"] and waiting(user) == "1 new rule"


def test_the_client_dates_a_file_by_its_commit_and_follows_no_link(home, monkeypatch):
    monkeypatch.setattr(rules_file, "GIT_SECONDS", 60)
    root = home / "shop"
    file = root / rules_file.NAME
    file.parent.mkdir(parents=True)

    def commit(at):
        for arguments in (["init"], ["add", "-A"], ["-c", "user.name=A", "-c", "user.email=a@b", "commit", "-m", "x"]):
            subprocess.run(
                ["git", *arguments], cwd=root, env=os.environ | {"GIT_COMMITTER_DATE": f"@{at} +0000"}, check=True
            )

    def found():
        return rules_file.found_in(local_state(), str(root))

    assert found() is None
    file.write_text(CENTS)
    commit(1000)
    assert found() == {"text": CENTS, "changed_at": 1000}
    file.write_text(PNPM)
    assert found()["changed_at"] == file.stat().st_mtime
    file.unlink()
    commit(2000)
    assert found() == {"text": "", "changed_at": 2000}
    (home / "private.toml").write_text(CENTS)
    file.symlink_to(home / "private.toml")
    assert found() is None


def test_the_dashboard_uploads_and_downloads(project, signed_in):
    form = {"file": SimpleUploadedFile("rules.toml", PNPM.encode("utf-8-sig")), "scope": project.slug}
    assert "1 rule added" in signed_in.post("/memories/upload", form, follow=True).text
    assert signed_in.get("/rules.toml", {"project": project.slug}).text.endswith(PNPM)


def test_all_offers_are_accepted_at_once(user, start, run, signed_in):
    start(CENTS + PNPM, 10)
    accepted = run("memories", "accept")
    assert "Accepted 2 new rules" in accepted["stdout"] and accepted["guards"][0]["mode"] == "block"
    start(PNPM.replace("block", "ask"), 20)
    page = signed_in.get("/review")
    assert all(said in page.text for said in ("1 change, 1 removal", "Its guard until then", "This rule is gone from"))
    signed_in.post("/memories/accept", {"seen": " ".join(page.context["file_stamps"])})
    assert [rule.guard.mode for rule in Memory.objects.filter(status="active")] == ["ask"]
    signed_in.post("/memories/undo", {"record": Undo.objects.latest("id").pk})
    assert len(active()) == 2 and waiting(user) == "1 change, 1 removal"


def test_an_export_keeps_what_teammates_wrote_until_the_person_retires_it(user, project, start):
    def exported():
        return {(rule.text, rule.mode) for rule in read_rules(export_rules(user, project), "rules.toml")}

    cents, pnpm, own = "Money is stored as integer cents.", "Use pnpm for Quetzal.", "Keep commits small."
    start(CENTS + PNPM, 100)
    curation.remember(user, project, own)
    curation.dismiss(Memory.objects.get(text=cents))
    assert exported() == {(cents, ""), (pnpm, "block"), (own, "")}

    accept_all(user)
    start(CENTS + PNPM.replace("Quetzal", "Quetzals").replace("block", "ask"), 200)
    assert exported() == {(cents, ""), ("Use pnpm for Quetzals.", "ask"), (own, "")}

    accept_all(user)
    curation.retire(Memory.objects.get(text="Use pnpm for Quetzals."))
    assert exported() == {(cents, ""), (own, "")}


def test_an_export_keeps_a_rule_of_the_file_that_the_person_has_for_everywhere(user, project, start):
    curation.remember(user, None, "Money is stored as integer cents.")
    start(CENTS, 100)
    assert export_rules(user, project).endswith(CENTS)
