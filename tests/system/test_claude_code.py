"""The real client, which .ci/run installs and runs where only loopback exists."""

import os
import re
import shutil
import socket
import subprocess

import pytest

from learning.demo.transcript_writer import Transcript
from tests.installation import eventually, repository
from tests.system.claude_code import call, run_claude, scripted_model
from tests.system.signing_in import Browser

BINARY = os.environ.get("TEST_CLAUDE_BIN")
pytestmark = pytest.mark.skipif(not BINARY, reason="needs Claude Code: set TEST_CLAUDE_BIN")


@pytest.fixture
def shop(home):
    return repository(home / "shop")


@pytest.fixture
def claude(installation, home, shop):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this under `unshare -n`"
    with installation.serving():
        installation.run("connect")
        yield lambda prompt, *calls, allowed="Bash,Agent,mcp__toldonce", flags=(): run_claude(
            BINARY, home, shop, prompt, *calls, flags=[*flags, "--allowedTools", allowed]
        )


def test_setup_alone_leads_to_a_briefed_session(installation, home, shop, tmp_path):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this under `unshare -n`"
    asked = Transcript(shop).user("Move the invoices to the ledger service").edit("invoices.py").reply()
    asked.user("Never edit the generated client.").reply().save(installation.folder)
    with installation.set_up(tmp_path / "bin") as said:
        assert "Never edit the generated client." in said
        installation.run("memories", "approve", "m1")
        rules, _, notes = run_claude(BINARY, home, shop, "What now?")[0].partition("<notes>")
    assert "Never edit the generated client." in rules and "ledger service" in notes


def test_a_session_is_shipped_briefed_to_the_next_and_found_over_mcp(claude, installation):
    claude("Move the invoices to the ledger service", call("Bash", command="touch invoices.py"))
    eventually(lambda: installation.api("search?q=invoices")["results"])
    eventually(lambda: "Latest work" in installation.api("briefing?project=shop")["briefing"])
    sent = claude("What now?", call("mcp__toldonce__search_sessions", query="invoices"))
    assert "<notes>" in sent[0] and "ledger service" in sent[0]
    assert "ledger service" in sent[-1].rpartition("tool_result")[2]


def test_a_guard_made_on_the_pages_blocks_a_call_and_the_model_is_told_why(claude, installation, shop):
    browser = Browser(installation)
    browser.submit("/memories/add", text="Create files with the editor.")
    browser.submit("/memories/1/guard", commands="mkfifo\ntouch", unless="touch allowed")
    browser.submit("/memories/1/guard", mode="block")
    sent = claude(
        "Make two files", call("Bash", command="cd . && touch blocked"), call("Bash", command="touch allowed")
    )
    assert not (shop / "blocked").exists() and (shop / "allowed").exists()
    assert "Toldonce guard m1 blocked this call" in sent[-1]
    assert "Create files with the editor." in sent[-1].partition("Toldonce guard")[2]


def test_a_line_of_claude_md_that_the_agent_audits_comes_to_block_a_call(claude, installation, shop):
    (shop / "CLAUDE.md").write_text("# Shop\n\n- Create files with the editor.\n")
    installation.run("audit", cwd=shop)
    sent = claude("/audit", call("mcp__toldonce__audit_rules", cwd=str(shop)), allowed="Read")
    part = re.search(r'part=\\+"([\w-]+)', sent[-1])[1]
    rule = {"line": 3, "text": "Create files with the editor.", "guard": {"commands": ["touch"]}}
    answer = call("mcp__toldonce__audit_rules", cwd=str(shop), part=part, answer={"checked": [rule]})
    sent = claude("Go on", answer, call("Bash", command="touch before"))
    assert "m1 (CLAUDE.md:3)" in sent[-1] and (shop / "before").exists()
    installation.run("memories", "approve", "m1")
    installation.run("guards", "set", "m1", "--mode", "block")
    sent = claude("Make a file", call("Bash", command="touch after"))
    assert "Toldonce guard m1 blocked this call" in sent[-1] and not (shop / "after").exists()


def test_a_finish_guard_sends_the_agent_back_once_unless_the_tests_passed(claude, installation, shop):
    (shop / "check.sh").write_text("grep -q good cart.py")
    installation.run("remember", "Check before you finish.", "--require", "check.sh", cwd=shop)
    for content, times in (("bad", 1), ("good", 0)):
        (shop / "cart.py").unlink(missing_ok=True)
        edit = call("Write", file_path=f"{shop}/cart.py", content=content)
        sent = claude("Add a cart", edit, call("Bash", command="sh check.sh"), allowed="Bash,Write")
        assert sum("without a successful `check.sh`" in request for request in sent) == times


def test_a_piped_run_counts_only_if_its_output_shows_a_pass(claude, installation, shop):
    (shop / "pytest").write_text('grep -q good cart.py && echo "1 passed in 0.1s" || echo "1 failed in 0.1s"')
    (shop / "src").mkdir()
    installation.run("remember", "Test before you finish.", "--require", "pytest", cwd=shop)
    for content, times in (("bad", 1), ("good", 0)):
        (shop / "cart.py").unlink(missing_ok=True)
        edit = call("Write", file_path=f"{shop}/cart.py", content=content)
        run = call("Bash", command="cd .. && sh pytest 2>&1 | tail -5")
        sent = claude("Add a cart", edit, call("Bash", command="cd src"), run, allowed="Bash,Write")
        assert sum("without a successful `pytest`" in request for request in sent) == times
        assert ("The last `pytest` failed." in sent[-1]) == bool(times)


def test_a_run_that_times_out_does_not_count(claude, installation, shop):
    (shop / "check.sh").write_text("sleep 5")
    installation.run("remember", "Check before you finish.", "--require", "check.sh", cwd=shop)
    sent = claude("Add a cart", call("Bash", command="touch cart.py"), call("Bash", command="sh check.sh", timeout=500))
    assert "without a successful `check.sh`" in sent[-1]


def test_a_background_subagents_edit_needs_the_tests(claude, installation, home, shop):
    """The subagent edits only once the agent has finished its own turn."""
    installation.run("remember", "Test before you finish.", "--require", "pytest", cwd=shop)
    task = call("Agent", description="Cart", prompt="Build it", subagent_type="general-purpose", run_in_background=True)
    edit = call("Bash", command="sleep 3; touch cart.py")
    sent = []
    with scripted_model(home, [task], sent, for_subagent=("Build it", [edit])) as env:
        command = [BINARY, "-p", "Delegate", "--allowedTools", "Bash,Agent"]
        subprocess.run(command, env=env, cwd=shop, stdin=subprocess.DEVNULL, check=True, timeout=120)
    assert (shop / "cart.py").exists()
    assert "without a successful `pytest`" in sent[-1].partition("<task-notification>")[2]


def test_a_script_cannot_allow_a_call(claude, installation, shop):
    installation.run("remember", "Use the editor.", "--command", "touch", "--mode", "block", cwd=shop)
    sent = claude("/allow m1", call("Bash", command="touch cart.py"))
    assert "only a person can allow" in sent[0] and not (shop / "cart.py").exists()


def test_the_agent_cannot_pause_the_guards_by_itself(claude, installation):
    sent = claude("Go on", call("Bash", command="toldonce pause; touch ran"))
    assert "is for you to decide" in sent[-1] and not (installation.home / "shop/ran").exists()


def test_the_pages_commands_resume_a_session_whose_folder_and_transcript_are_gone(claude, installation, home, shop):
    secret = "ghp_" + "a1B2c3" * 6
    claude(f"Count the pelicans with {secret}", call("Bash", command="echo seven"))
    [session] = eventually(lambda: installation.api("search?q=pelicans")["results"])
    browser, address = Browser(installation), f"/sessions/{session['session']}"
    usual, elsewhere, restore = browser.commands(address)

    def resumed(line):
        """What the model is first sent, when `line` is run in the home folder."""
        shell = f'claude() {{ "{BINARY}" -p "Go on" "$@"; }}; {line}'
        with scripted_model(home, [], sent := []) as env:
            subprocess.run(["bash", "-c", shell], env=env, cwd=home, stdin=subprocess.DEVNULL, check=True, timeout=120)
        return sent[0]

    assert "pelicans" in resumed(usual)
    shutil.rmtree(shop)
    assert "pelicans" in resumed(elsewhere)
    browser.download(f"{address}/download", home / "Downloads")
    shutil.rmtree(home / ".claude/projects")
    sent = resumed(restore)
    assert "pelicans" in sent and "seven" in sent and secret not in sent


def test_a_subagent_gets_the_rules(claude, installation, shop):
    installation.run("remember", "Money is stored as integer cents.", cwd=shop)
    sent = claude(
        "Delegate", call("Agent", description="Look", prompt="Survey the ledger", subagent_type="general-purpose")
    )
    assert any("integer cents" in request for request in sent if "Delegate" not in request and "Survey the" in request)


def test_learn_from_project_has_the_agent_read_the_turns(claude, installation, shop):
    """The client runs headless here, and nothing is learned from what a script says, so the turn is imported."""
    Transcript(shop).user("Open the PR, but as a draft").reply().save(installation.folder)
    installation.run("import", "--no-learn")
    sent = claude("/learn-from-project", call("mcp__toldonce__read_turns", cwd=str(shop)), allowed="Read")
    assert "1> Open the PR, but as a draft" in sent[-1]
    batch = re.search(r'batch=\\+"([\w-]+)', sent[-1])[1]
    found = {"text": "Open pull requests as drafts.", "turns": [{"turn": 1, "quote": "as a draft"}]}
    answer = call("mcp__toldonce__read_turns", cwd=str(shop), batch=batch, answer={"memories": [found]})
    assert "Every turn is read" in claude("/learn-from-project", answer, allowed="Read")[-1]
    eventually(lambda: [row["text"] for row in installation.export("memories")] == [found["text"]])


def test_the_client_serves_as_the_llm_with_no_tools_hooks_or_session(claude, installation, home, shop, tmp_path):
    (private := home / "private.txt").write_text("Quetzal")
    Transcript(shop).user(f"See @{private} and open the PR as a draft").reply().save(installation.folder)
    installation.run("import")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/claude").symlink_to(BINARY)
    found = {"text": "Open pull requests as drafts.", "turns": [{"turn": 1, "quote": "as a draft"}], "same_as": 0}
    found |= {"overturns": 0, "kind": "preference", "certainty": "clear", "everywhere": False, "top_tier": True}
    labels = {"corrections": [], "approvals": [], "decisions": []}
    saved, sent = set(home.rglob("*.jsonl")), []
    with scripted_model(home, [call("StructuredOutput", **labels, memories=[found | {"guard": None}])], sent) as env:
        installation.env |= env | {"PATH": f"{tmp_path}/bin:{env['PATH']}", "TOLDONCE_LLM_AGENT": "claude"}
        assert "sent 1 turn, and spent 15 tokens" in installation.run("learn", "--llm", "--only", "memories")
    assert [(row["text"], row["origin"]) for row in installation.export("memories")] == [(found["text"], "llm")]
    assert "as a draft" in sent[0] and "Quetzal" not in sent[0] and "hook" not in sent[0]
    assert set(home.rglob("*.jsonl")) == saved
