"""What a past release stored and installed works with this one. Only commands, routes and hooks are used."""

import json
import urllib.request

import pytest

from learning.demo.transcript_writer import Transcript
from tests.installation import DIRECT, Installation, eventually, needs, repository
from tests.system.releases.installing import RELEASES, ReleasedInstallation, in_git_history
from tests.system.signing_in import Browser

pytestmark = pytest.mark.parametrize(
    "version",
    [
        pytest.param(version, marks=needs(in_git_history(commit), f"git history with release {version} ({commit})"))
        for version, commit in RELEASES.items()
    ],
)

APPROVED = "From now on, always store money as integer cents."
DISMISSED = "Never write docstrings for private helpers."
EDITED = "From now on, never mix migrations with other changes."
NEW_WORDING = "Commit each migration on its own."
GUARDED = "Use uv add for dependencies."
SCHEDULE = "django_celery_beat.PeriodicTask"


def test_upgrading_in_place_keeps_the_data_the_backup_the_hooks_and_the_schedule(version, tmp_path, new_database):
    machine = ReleasedInstallation(version, tmp_path / "machine", new_database())
    shop = repository(machine.home / "shop")
    history = import_history(machine, shop)
    machine.run("remember", GUARDED, "--command", "pip install", "--mode", "block", cwd=shop)
    # Outside the agent's folder, so that only the hooks can deliver it.
    ongoing = Transcript(shop, hours_ago=2).user("Move the invoices to the ledger service").edit("ledger.py").reply()
    with machine.serving():
        curate(machine, history[0])
        machine.run("connect")
        assert_ships(machine, machine, ongoing, turns=1)
        assert_briefs(machine, shop, APPROVED, NEW_WORDING, "ledger service")
        eventually(lambda: stored_schedule(machine))
    assert_blocks(machine, shop, "pip install before-the-upgrade")  # its hit waits to be sent
    schedule = make_schedule_overdue(machine)
    machine.run("backup", tmp_path / "backup")
    stored, hooks = originals(machine, history[0]), (machine.home / ".claude/settings.json").read_bytes()
    assert {(text, status) for text, status, *_ in stored["memories"].values()} == {
        (APPROVED, "active"),
        (DISMISSED, "dismissed"),
        (NEW_WORDING, "active"),
        (GUARDED, "active"),
    }
    assert stored["quality labels"] and stored["feedback labels"]

    machine.upgrade()

    # Until the server is started again, the new hooks have only the files that the old ones saved.
    assert_blocks(machine, shop, "pip install while-it-is-down")
    assert_briefs(machine, shop, APPROVED, "ledger service")

    assert originals(machine, history[0]) == stored
    machine.run("learn", "--rebuild")
    assert originals(machine, history[0]) == stored

    with machine.serving():
        suggested = [row["text"] for row in machine.api("memories?status=suggested")["memories"]]
        assert not {APPROVED, DISMISSED, EDITED} & set(suggested)
        assert machine.api("search?q=coupon")["results"][0]["session"] == history[0].id
        assert_ships(machine, machine, ongoing.user("Now the credit notes").edit("notes.py").reply(), turns=2)
        later = Transcript(shop, hours_ago=1).user("Add gift wrapping to the checkout").edit("wrap.py").reply()
        assert_ships(machine, machine, later, turns=1)
        assert DISMISSED not in assert_briefs(machine, shop, APPROVED, NEW_WORDING, "gift wrapping")
        assert_blocks(machine, shop, "pip install with-the-new-server")
        assert_agent_can_ask(machine, shop, "coupon", history[0])
        eventually(lambda: "pip install before-the-upgrade" in guard_hits(machine))
    assert (machine.home / ".claude/settings.json").read_bytes() == hooks

    # Beat sent every stored task at start, since all were overdue. A worker logs one whose name it does not know.
    assert "unregistered task" not in machine.output and "Traceback" not in machine.output, machine.output
    assert [row["pk"] for row in stored_schedule(machine)] == [row["pk"] for row in schedule]

    other = Installation(tmp_path / "other-home", tmp_path / "other-data", new_database())
    other.run("restore", tmp_path / "backup")
    assert originals(other, history[0]) == stored


def test_an_old_laptop_is_told_so_and_keeps_its_guards_through_its_own_upgrade(version, tmp_path, new_database):
    server = ReleasedInstallation(version, tmp_path / "server", new_database())
    laptop = ReleasedInstallation(version, tmp_path / "laptop")
    shop = repository(laptop.home / "shop", "git@example.com:acme/shop.git")
    ongoing = Transcript(shop, hours_ago=3).user("Move the invoices to the ledger service").edit("ledger.py").reply()
    server.run("remember", GUARDED, "--command", "pip install", "--mode", "block", cwd=shop)
    with server.serving("web"):
        laptop.run("connect", "--url", server.url, "--token", server.token)
        assert_ships(laptop, server, ongoing, turns=1)
        assert_briefs(laptop, shop, GUARDED)

    server.upgrade()

    with server.serving():
        eventually(lambda: "too old for its server" in start_notice(laptop, shop))
        assert "too old for its server" in " ".join(laptop.run("status").split())
        assert_blocks(laptop, shop, "pip install with-the-old-laptop")
        assert_ships(laptop, server, ongoing.user("Now the credit notes").edit("notes.py").reply(), turns=2)
    assert_blocks(laptop, shop, "pip install just-before-the-upgrade")  # its hit waits to be sent

    laptop.upgrade()

    assert_blocks(laptop, shop, "pip install while-it-is-down")
    with server.serving():
        assert_ships(laptop, server, ongoing.user("And the refunds").edit("refunds.py").reply(), turns=3)
        assert_briefs(laptop, shop, GUARDED, "ledger service")
        assert_blocks(laptop, shop, "pip install with-the-new-laptop")
        eventually(lambda: "pip install just-before-the-upgrade" in guard_hits(server))

        # Connecting again, with a token of the new server's, also sends the laptop's history.
        unsent = Transcript(shop, hours_ago=1).user("Add gift wrapping to the checkout").edit("wrap.py").reply()
        unsent.save(laptop.folder)
        laptop.run("connect", "--url", server.url, "--token", server.run("token", "laptop").strip())
        assert_briefs(laptop, shop, GUARDED, "gift wrapping")
        assert_agent_can_ask(laptop, shop, "gift wrapping", unsent)
        laptop.run("status", "--check")
    assert "read_turns" in (laptop.home / ".claude/commands/learn-from-project.md").read_text()
    assert not (laptop.data / "client/old").exists()


def test_a_laptop_that_is_upgraded_before_its_server_says_so_and_keeps_its_guards(version, tmp_path, new_database):
    server = ReleasedInstallation(version, tmp_path / "server", new_database())
    laptop = ReleasedInstallation(version, tmp_path / "laptop")
    shop = repository(laptop.home / "shop", "git@example.com:acme/shop.git")
    server.run("remember", GUARDED, "--command", "pip install", "--mode", "block", cwd=shop)
    with server.serving("web"):
        laptop.run("connect", "--url", server.url, "--token", server.token)
        assert_briefs(laptop, shop, GUARDED)

        laptop.upgrade()

        eventually(lambda: "older release" in start_notice(laptop, shop))
        assert_blocks(laptop, shop, "pip install with-the-old-server")
        waiting = Transcript(shop, hours_ago=3).user("Add a cart").edit("cart.py").reply()
        laptop.hook("SessionEnd", shop, waiting.id, transcript_path=str(waiting.save(laptop.home / "elsewhere")))
        eventually(lambda: "older release" in " ".join(laptop.run("status").split()))

    server.upgrade()

    # The old server would have lost its place in a redacted file, so the laptop has held the transcript back.
    with server.serving("web"):
        eventually(lambda: start_notice(laptop, shop) is not None and server.api(f"sessions/{waiting.id}"))


def start_notice(client, folder):
    return client.hook("SessionStart", folder, source="startup").get("systemMessage", "")


def import_history(machine, shop):
    """Imports and returns three sessions, in each of which the person states a rule."""
    tasks = {APPROVED: "Fix the coupon totals", DISMISSED: "Tidy the search page", EDITED: "Add a stock table"}
    history = []
    for number, (rule, task) in enumerate(tasks.items()):
        transcript = Transcript(shop, hours_ago=90 - 24 * number).user(task).edit(f"part{number}.py").reply()
        history.append(transcript.user(rule).edit(f"part{number}.py").commit(task).reply())
        transcript.save(machine.folder)
    machine.run("import")
    return history


def curate(machine, session):
    """Approves, dismisses and edits a suggestion each, and labels `session` and one of its turns."""
    browser = Browser(machine)
    ids = {row["text"]: row["id"] for row in machine.api("memories?status=suggested")["memories"]}
    browser.send("PATCH", f"memories/{ids[APPROVED]}", {"status": "active", "tier": "anchors"})
    browser.send("PATCH", f"memories/{ids[DISMISSED]}", {"status": "dismissed"})
    browser.send("PATCH", f"memories/{ids[EDITED]}", {"status": "active", "tier": "anchors", "text": NEW_WORDING})
    browser.send("PUT", f"sessions/{session.id}/label", {"label": "great"})
    browser.send("PUT", f"feedback/{session.id}/{session.records[0]['uuid']}", {"kinds": ["decision"]})


def guard_in(exported):
    """Returns an exported guard's mode and patterns. Release 1.0.0 exports one `kind` and `pattern`."""
    lists = exported if "commands" in exported else {exported["kind"] + "s": [exported["pattern"]]}
    return exported["mode"], {name: value for name, value in lists.items() if value and isinstance(value, list)}


def originals(machine, session):
    """Returns what no release may change: the sessions, what a person curated, and the transcript of `session`."""
    sessions = machine.export("sessions")
    fields = ("provider", "project", "cwd", "git_branch", "started_at", "ended_at", "user_messages", "tool_calls")
    return {
        "sessions": {row["id"]: [row[field] for field in fields] for row in sessions},
        "quality labels": {row["id"]: row["quality_label"] for row in sessions if row["quality_label"]},
        "feedback labels": {(row["uuid"], row["kind"]) for row in machine.export("feedback") if row["labelled"]},
        "memories": {
            row["id"]: (
                *(row[field] for field in ("text", "status", "tier", "kind", "project")),
                row["guard"] and guard_in(row["guard"]),
                {(turn["session"], turn["uuid"]) for turn in row["evidence"]},
            )
            for row in machine.export("memories")
            if row["status"] != "suggested"
        },
        "transcript": machine.run("export", "transcript", session.id),
    }


def stored_schedule(machine):
    return json.loads(machine.run("dumpdata", SCHEDULE))


def make_schedule_overdue(machine):
    """Dates each scheduled task's last run long ago, as if the machine had been off, and returns the schedule."""
    schedule = stored_schedule(machine)
    for row in schedule:
        row["fields"]["last_run_at"] = "2020-01-01T00:00:00Z"
    machine.run("loaddata", "--format", "json", "-", input=json.dumps(schedule))
    return schedule


def guard_hits(server):
    """Returns the guarded memory's page, which lists its hits."""
    (id,) = (row["id"] for row in server.api("memories")["memories"] if row["text"] == GUARDED)
    return Browser(server).read(f"{server.url}/memories/{id}")


def assert_ships(client, server, transcript, turns):
    path = transcript.save(client.home / "elsewhere")
    client.hook("SessionEnd", transcript.cwd, transcript.id, transcript_path=str(path))
    eventually(lambda: server.api(f"sessions/{transcript.id}")["user_messages"] == turns)


def assert_briefs(client, folder, *expected):
    """Returns a new session's briefing, once it holds every expected text."""

    def briefing():
        output = client.hook("SessionStart", folder, source="startup")
        text = output.get("hookSpecificOutput", {}).get("additionalContext", "")
        return all(part in text for part in expected) and text

    return eventually(briefing)


def assert_blocks(client, folder, command):
    def check(command):
        return client.hook("PreToolUse", folder, tool_name="Bash", tool_input={"command": command})

    answer = eventually(lambda: check(command))["hookSpecificOutput"]  # on a busy machine, a hook gives up in silence
    assert answer["permissionDecision"] == "deny" and GUARDED in answer["permissionDecisionReason"]
    assert check("uv pip install rich") == {}


def assert_agent_can_ask(client, folder, query, session):
    """Checks the MCP server, as `connect` left it."""
    server = json.loads((client.home / ".claude/.claude.json").read_text())["mcpServers"]["toldonce"]

    def call(tool, **arguments):
        params = {"name": tool, "arguments": arguments | {"cwd": str(folder)}}
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).encode()
        headers = server["headers"] | {"Content-Type": "application/json"}
        with DIRECT.open(urllib.request.Request(server["url"], body, headers), timeout=60) as response:
            return json.load(response)["result"]["content"][0]["text"]

    assert GUARDED in call("recall_memories")
    eventually(lambda: session.id[:8] in call("search_sessions", query=query))
