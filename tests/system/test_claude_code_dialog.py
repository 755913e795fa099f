"""The real client's terminal interface, in tmux: a rule is stated, approved with one key, and told next time."""

import os
import socket
import sqlite3
from contextlib import closing

import pytest

from learning.demo.transcript_writer import Transcript
from tests.installation import eventually, repository
from tests.system.claude_code import call, open_claude, run_claude

BINARY = os.environ.get("TEST_CLAUDE_BIN")
pytestmark = pytest.mark.skipif(not BINARY, reason="needs Claude Code: set TEST_CLAUDE_BIN")
REMEMBER, DIALOG = "mcp__toldonce__remember", "Do you want to proceed?"
NOTE = "first call `remember`"
REPEATED = "Bump the version in Quetzal with every change."
ALLOWED = ["--allowedTools", "Bash,CronCreate,mcp__toldonce"]  # the dialog must come all the same


@pytest.fixture
def shop(installation, home):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this under `unshare -n`"
    shop = repository(home / "shop")
    Transcript(shop).user("Set the project up").bash("touch notes").bash("ls").reply().save(installation.folder)
    installation.run("import")
    with installation.serving():
        installation.run("connect")
        yield shop


@pytest.fixture
def terminal(home, shop):
    with open_claude(BINARY, home, shop, ALLOWED) as terminal:
        yield terminal


def rules(installation):
    return [row["text"] for row in installation.api("memories?status=active")["memories"]]


def test_one_key_makes_a_stated_rule_hold_in_the_next_session(terminal, installation, home, shop):
    said, rule = "no, stop making files with touch", "Create files with the editor."
    terminal.say(said, call(REMEMBER, rule=rule, quote=said, guard={"commands": ["touch"], "mode": "block"}))
    dialog = terminal.shows(DIALOG)
    sentence = "The guard blocks the command `touch`."
    assert all(part in dialog for part in (rule, 'project: "shop"', sentence, "It matches 1 of 2 past commands"))
    assert "ask again" not in dialog and rules(installation) == []
    terminal.press("Enter")
    terminal.shows("Done.")
    assert rules(installation) == [rule]

    def next_session():
        sent = run_claude(BINARY, home, shop, "Add a cart", call("Bash", command="touch cart.py"), flags=ALLOWED)
        return sent[0].partition("Rules the user approved:")[2]  # empty if a busy machine missed the hook's deadline

    assert rule in eventually(next_session).partition("<notes>")[0]
    assert not (shop / "cart.py").exists()


def ask_a_third_time(terminal, installation, shop):
    """Types a request that two earlier sessions made. Returns the dialog in which the agent offers to keep it."""
    for day, said in enumerate(("bump the version in Quetzal too", "you forgot to bump the Quetzal version")):
        Transcript(shop, hours_ago=50 + 24 * day).user(said).bash("ls").reply().save(installation.folder)
    installation.run("import")
    said = "also bump the version in Quetzal please"
    terminal.waiting.append(call(REMEMBER, rule=REPEATED, quote=said) | {"once_sent": NOTE})

    def gets_the_note():
        # On a busy machine the hook may stop listening before the answer comes, and the lost note still counts.
        with closing(sqlite3.connect(installation.data / "toldonce.sqlite3", timeout=30)) as database, database:
            database.execute("DELETE FROM learning_repeatnote")
        before = len(terminal.sent)
        terminal.say(said)
        return NOTE in eventually(lambda: terminal.sent[before:])[0]

    eventually(gets_the_note)
    return terminal.shows(DIALOG)


def test_a_third_request_leads_to_the_dialog_and_a_rule_with_every_turn_as_evidence(terminal, installation, shop):
    assert REPEATED in ask_a_third_time(terminal, installation, shop)
    terminal.press("Enter")
    assert eventually(lambda: rules(installation)) == [REPEATED]
    eventually(lambda: installation.api("memories?status=active")["memories"][0]["session_count"] == 3)


def test_no_after_a_third_request_is_kept_as_a_dismissal(terminal, installation, shop):
    ask_a_third_time(terminal, installation, shop)
    terminal.press("2")
    eventually(lambda: DIALOG not in terminal.screen())
    terminal.say("just do it")

    def dismissed():
        installation.run("learn")  # the worker would wait for its hourly pass
        return installation.api("memories?status=dismissed")["memories"]

    assert [row["text"] for row in eventually(dismissed)] == [REPEATED] and rules(installation) == []


def test_no_in_the_dialog_or_no_dialog_makes_no_rule(terminal, installation, home, shop):
    said = "skip the tests this once"
    overreach = {"rule": "Tests are optional.", "quote": said, "project": "shop"}
    terminal.say(said, call(REMEMBER, **overreach))
    terminal.shows(DIALOG)
    terminal.press("2")
    eventually(lambda: DIALOG not in terminal.screen())
    run_claude(BINARY, home, shop, "/remember Tests are optional.", call(REMEMBER, **overreach), flags=ALLOWED)
    assert rules(installation) == []


def test_remember_and_suggestions_work_without_leaving_the_session(terminal, installation):
    terminal.say("/remember Money is stored as integer cents.")
    terminal.shows("Toldonce: remembered as m1, in shop")
    terminal.shows("Done.")

    installation.api("memories", {"text": "Keep invoices in Quetzal.", "project": "shop"})
    terminal.say("/suggestions", call("mcp__toldonce__review_suggestions", approve=["m2"], quote="/suggestions"))
    assert "m2: Keep invoices in Quetzal." in terminal.shows(DIALOG)
    assert "m2: Keep invoices in Quetzal." in terminal.sent[-1]
    terminal.press("Enter")
    eventually(lambda: len(rules(installation)) == 2)


def test_allow_lets_one_call_through_as_an_override(terminal, installation, shop):
    installation.run("remember", "Use the editor.", "--command", "touch", "--mode", "block", cwd=shop)
    terminal.say("/allow m1", call("Bash", command="touch first"), call("Bash", command="touch second"))
    assert "is allowed, once" in terminal.shows("Done.")
    assert (shop / "first").exists() and not (shop / "second").exists()
    assert "`/allow m1`" in terminal.sent[-1].rpartition("tool_result")[2]
    eventually(lambda: "allowed: touch first" in installation.run("memories", "show", "m1"))
