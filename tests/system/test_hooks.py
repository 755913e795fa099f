"""The installed hooks against a real server."""

import json
import os
import signal

from learning.demo.transcript_writer import Transcript
from sessions_app.client.state import State
from sessions_app.installers.installer import PROGRAM_IS_GONE
from tests.installation import eventually, repository


def context(output):
    return output.get("hookSpecificOutput", {}).get("additionalContext", "")


def stop(installation, transcript, path, event="Stop", **fields):
    return installation.hook(event, transcript.cwd, transcript.id, transcript_path=str(path), **fields)


def shipped(installation):
    return eventually(lambda: not State(installation.data).names("queue"))


def test_a_shipped_session_briefs_the_next_and_is_cached_for_an_outage(installation, home):
    shop = repository(home / "shop")
    work = Transcript(shop, hours_ago=2).user("Move the invoices to the ledger service").edit("a.py").reply("Moved.")
    helper = Transcript(shop)
    helper.id = work.id
    helper.user("Look", isSidechain=True, agentId="a1").bash("ls", isSidechain=True, agentId="a1")
    path = work.save(home / "elsewhere")
    helper.save(home / "elsewhere", f"{work.id}/subagents/agent-a1.jsonl")

    with installation.serving() as server:
        installation.run("connect")
        assert stop(installation, work, path) == {}
        eventually(lambda: "ledger service" in context(installation.hook("SessionStart", shop, source="startup")))
        fresh = installation.hook("SessionStart", shop, source="startup")
        assert fresh["systemMessage"].startswith("Toldonce: ")
        assert eventually(lambda: installation.api(f"sessions/{work.id}")["tool_calls"] == 2)
        assert context(installation.hook("SessionStart", shop, source="resume")) == ""

        os.killpg(server.pid, signal.SIGSTOP)
        try:
            frozen = installation.hook("SessionStart", shop, source="startup")
            assert installation.hook("UserPromptSubmit", shop, prompt="Now the refunds") == {}
        finally:
            os.killpg(server.pid, signal.SIGCONT)

    for output in (frozen, installation.hook("SessionStart", shop, source="startup")):
        assert "ledger service" in context(output)
        assert "This briefing was saved on" in context(output)
        assert "Using the briefing saved on" in output["systemMessage"]


def test_a_large_tool_result_is_shipped_redacted_and_the_importer_adds_no_copy(installation, home):
    work = Transcript(repository(home / "shop")).user("Audit the packages").reply()
    path = work.save(home / "elsewhere")
    result = path.with_suffix("") / "tool-results/b1.txt"
    result.parent.mkdir(parents=True)
    result.write_text("left-pad is out of date, says ghp_" + "a1B2" * 9)
    with installation.serving("web"):
        installation.run("connect")
        stop(installation, work, path)
        shipped(installation)
    kept = installation.run("export", "transcript", work.id)
    assert json.loads(kept.splitlines()[-1])["text"] == "left-pad is out of date, says [REDACTED]"
    installation.run("import", "--no-learn", str(path))
    assert installation.run("export", "transcript", work.id) == kept


def test_shipping_catches_up_after_an_outage_and_a_late_reply(installation, home):
    shop = repository(home / "shop")
    work = Transcript(shop, hours_ago=2).user("Add a cart").reply()
    with installation.serving():
        installation.run("connect")
    stop(installation, work, work.save(home / "elsewhere"), "SessionEnd")
    eventually(lambda: State(installation.data).text("fault"))
    assert "Sending failed" in installation.run("status")

    with installation.serving():
        installation.hook("SessionStart", shop, source="startup")
        shipped(installation)
        assert installation.api(f"sessions/{work.id}")["user_messages"] == 1

        stop(installation, work, work.user("And checkout").save(home / "elsewhere"))
        work.reply("Written after Stop.").save(home / "elsewhere")
        shipped(installation)
        assert installation.api(f"sessions/{work.id}/preview")["messages"][-1]["content"] == "Written after Stop."
        assert "Sending failed" not in installation.run("status")


def test_clear_hands_over_that_terminals_task(installation, home):
    shop = repository(home / "shop")
    mine = Transcript(shop, hours_ago=0.1).user("Rework the coupon rules for gift cards").edit("a.py").reply()
    other = Transcript(shop, hours_ago=0.05).user("Upgrade the payment library to version nine").edit("b.py").reply()
    for transcript in (mine, other):
        transcript.save(installation.folder)
    installation.run("import")
    with installation.serving():
        installation.run("connect")
        stop(installation, mine, installation.folder / f"{mine.id}.jsonl", "SessionEnd", reason="clear")
        text = eventually(lambda: context(installation.hook("SessionStart", shop, source="clear")))
    before, _, after = text.partition("Another session")
    assert "Before /clear" in before and "coupon rules" in before
    assert "payment library" in after


def test_connecting_to_a_server_sends_this_machines_history_but_nothing_ignored(installation, tmp_path):
    laptop = type(installation)(tmp_path / "laptop", tmp_path / "laptop-data")
    secret = repository(laptop.home / "secret")
    kept = [Transcript().user(f"Task {number}").reply() for number in range(3)]
    kept[0].bash(f"cat {secret}/terms.md", "Quokkacorp pays nine million.").reply("Read.")
    for transcript in (*kept, Transcript(secret / "src").user("Private").reply()):
        transcript.save(laptop.folder)
    laptop.run("ignore", secret)
    with installation.serving():
        laptop.run("connect", "--url", installation.url, "--token", "-", input=installation.token + "\n")
        shipped(laptop)
        assert {row["id"] for row in installation.api("sessions")["sessions"]} == {one.id for one in kept}
        assert laptop.hook("SessionStart", secret, source="startup") == {}
    archived = str(installation.run("export", "transcript", kept[0].id))
    assert "not kept: in an ignored folder" in archived and "Quokkacorp" not in archived and "terms.md" not in archived


def test_no_hook_blocks_after_an_uninstall_or_on_bad_input(installation, home):
    installation.run("connect")
    assert installation.hook("Stop", home, transcript_path=None) == {}
    assert installation.hook("PreToolUse", home, tool_name="Bash", tool_input="not an object") == {}
    settings = home / ".claude/settings.json"
    settings.write_text(settings.read_text().replace("sessions_app/client", "removed/client"))
    for event in json.loads(settings.read_text())["hooks"]:
        said = {"systemMessage": PROGRAM_IS_GONE} if event == "SessionStart" else {}
        assert installation.hook(event, home, prompt="Hello") == said


def test_a_json_module_in_the_repository_is_not_run(installation, home):
    shop = repository(home / "shop")
    (shop / "json.py").write_text("open('ran', 'w')")
    installation.run("connect")
    assert "No briefing" in installation.hook("SessionStart", shop, source="startup")["systemMessage"]
    assert not (shop / "ran").exists()


def test_everyday_commands_load_no_django_while_the_server_is_up(installation, home):
    work = Transcript(shop := repository(home / "shop")).user("Add a cart").reply()
    work.save(installation.folder)
    installation.run("import")
    with installation.serving():
        installation.run("connect")
        installation.env |= {"PYTHONPROFILEIMPORTTIME": "1", "TOLDONCE_DATABASE_URL": ""}
        plain = [[name] for name in ("briefing", "guards", "memories", "projects", "sessions", "usage")]
        for arguments in (*plain, ["search", "cart"], ["show", work.id], ["remember", "Use uv."]):
            done = installation.attempt(*arguments, cwd=shop)
            assert done.returncode == 0 and "config.launcher" in done.stderr and "django" not in done.stderr, arguments


def test_added_wrappers_reach_the_hook_with_the_guards(installation, home):
    shop = repository(home / "shop")
    settings = installation.data / "settings.env"
    line = "vault exec prod -- git stash"
    with installation.serving():
        installation.run("connect")
        settings.write_text("TOLDONCE_GUARD_WRAPPERS='with-env, vault exec'\n")
    installation.run("remember", "Commit your work.", "--command", "git stash", "--mode", "block", cwd=shop)
    assert "blocks it" in installation.run("guards", "try", line, cwd=shop)
    settings.unlink()

    answer = installation.hook("PreToolUse", shop, tool_name="Bash", tool_input={"command": line})
    assert answer["hookSpecificOutput"]["permissionDecision"] == "deny"


def test_a_printed_briefing_counts_and_an_answer_that_came_too_late_does_not(installation, home):
    shop = repository(home / "shop")
    work = Transcript(shop).user("Add a cart").reply()
    path = work.save(home / "elsewhere")
    installation.run("remember", "Money is stored as integer cents.", cwd=shop)
    with installation.serving("web") as server:
        installation.run("connect")
        eventually(
            lambda: installation.hook("SessionStart", shop, source="startup")["systemMessage"] == "Toldonce: 1 rule."
        )
        os.killpg(server.pid, signal.SIGSTOP)
        try:
            assert "integer cents" in context(installation.hook("SessionStart", shop, work.id, source="startup"))
        finally:
            os.killpg(server.pid, signal.SIGCONT)
        stop(installation, work, path)
        shipped(installation)
        eventually(lambda: not State(installation.data).names("receipts"))
    told = json.loads(installation.run("show", work.id, "--json"))["told"]
    assert [one["how"] for one in told] == ["in the saved briefing"]
