"""All three real clients, which .ci/run installs and runs where only loopback exists."""

import json
import os
import shlex
import shutil
import socket
import socketserver
import threading

import pytest

from learning.demo.transcript_writer import Transcript
from tests.installation import eventually, repository
from tests.system.claude_code import call, open_claude, run_claude
from tests.system.codex import Codex
from tests.system.gemini import Gemini
from tests.system.signing_in import Browser

CLAUDE, CODEX, GEMINI = (os.environ.get(f"TEST_{name}_BIN") for name in ("CLAUDE", "CODEX", "GEMINI"))
pytestmark = pytest.mark.skipif(
    not (CLAUDE and CODEX and GEMINI), reason="needs the clients: set TEST_CLAUDE_BIN, TEST_CODEX_BIN, TEST_GEMINI_BIN"
)


@pytest.fixture
def shop(home):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this under `unshare -n`"
    return repository(home / "shop")


@pytest.fixture
def codex(home, shop):
    with Codex(CODEX, home, shop).with_model() as codex:
        yield codex


@pytest.fixture
def gemini(home, shop):
    with Gemini(GEMINI, home, shop).with_model() as gemini:
        yield gemini


@pytest.fixture(params=["codex", "gemini"])
def agent(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def connected(installation, codex, gemini):
    """With `web`, nothing scans the agents' folders, so a session arrives only if its hooks ship it."""
    installation.env["TOLDONCE_RULE_TOKENS"] = "20000"
    with installation.serving("web"):
        installation.run("connect")
        yield installation


def rules(installation):
    return [row["text"] for row in installation.api("memories?status=active")["memories"]]


def test_told_once_in_claude_code_holds_in_the_others_and_their_work_comes_back(connected, codex, gemini, home, shop):
    said, rule = "no, stop making files with touch", "Create files with the editor."
    guard = {"commands": ["touch"], "paths": ["vendor/**"], "mode": "block"}
    with open_claude(CLAUDE, home, shop) as terminal:
        terminal.say(said, call("mcp__toldonce__remember", rule=rule, quote=said, guard=guard))
        terminal.shows("Do you want to proceed?")
        terminal.press("Enter")
        terminal.shows("Done.")
    assert rules(connected) == [rule]
    (shop / "CLAUDE.md").write_text(f"- {rule}\n")  # which neither of the others reads

    tasks = {codex: "Move the invoices to the ledger service", gemini: "Add coupon codes to the checkout page"}
    for agent, task in tasks.items():
        allowed = f"{agent.provider}.py"
        calls = agent.shell("cd . && touch blocked"), agent.write("vendor/a.py", "pass"), agent.write(allowed, "pass")
        with agent.open() as terminal:
            terminal.say(task, *calls, f"Finished {allowed}.")
            terminal.shows(f"Finished {allowed}.")
            eventually(lambda agent=agent: connected.api(f"sessions?provider={agent.provider}")["total"])
        sent = agent.sent
        assert rule in sent[0]
        assert "blocked this call, which runs `touch`" in sent[1] and "which changes vendor/a.py" in sent[2]
        assert [(shop / name).exists() for name in ("blocked", "vendor", allowed)] == [False, False, True]

    connected.run("learn")
    titles = {row["provider"]: row["summary_title"] for row in connected.export("sessions")}
    assert [titles["codex"], titles["gemini"]] == list(tasks.values())
    briefing = run_claude(CLAUDE, home, shop, "What now?")[0].partition("<notes>")[2]
    assert all(task in briefing for task in tasks.values()), briefing
    for agent, query, other in ((codex, "coupon", gemini), (gemini, "invoices", codex)):
        before, after = agent.run("Look it up", agent.search(query))
        assert after.count(tasks[other]) > before.count(tasks[other])


def test_guards_warn_ask_and_send_back_and_a_failure_gets_its_remedy(connected, agent, shop):
    for _ in range(3):
        failing = (
            Transcript(shop).user("Build the site").bash("yarnx build", "bash: yarnx: command not found", failed=True)
        )
        failing.bash("pnpm build").reply().save(connected.folder)
    connected.run("import")
    (shop / "check.sh").write_text("grep -q good cart.py")
    connected.run("remember", "Check before you finish.", "--require", "check.sh", cwd=shop)
    connected.run("remember", "Prefer printf.", "--command", "echo", "--mode", "warn", cwd=shop)
    connected.run("remember", "Ask before making folders.", "--command", "mkdir", "--mode", "ask", cwd=shop)

    lines = ("echo hello", "mkdir asked", "yarnx test", "sh check.sh")
    sent = agent.run("Add a cart", agent.write("cart.py", "bad"), *map(agent.shell, lines))
    assert "noticed that this call runs `echo`" in sent[2]
    assert "cannot ask the user" in sent[3] and not (shop / "asked").exists()
    assert sent[4].count("pnpm") > sent[3].count("pnpm")
    assert len(sent) == 7 and "without a successful `check.sh`" in sent[6]
    (shop / "cart.py").unlink()
    assert len(agent.run("Try again", agent.write("cart.py", "good"), agent.shell("sh check.sh"))) == 3


def test_codex_is_trusted_by_the_user_and_remembers_what_is_typed(connected, codex, shop):
    # Together they pass the 10,000 bytes beyond which Codex cuts a hook's text, unless told otherwise.
    long_rules = [f"第{number}条：" + chr(0x4E00 + number) * 490 for number in range(7)]
    for rule in long_rules:
        connected.run("remember", rule, cwd=shop)
    assert "until you trust them" in connected.run("status")
    with codex.open() as terminal:
        terminal.say("$remember Use uv, not pip.")
        assert "Toldonce: remembered as" in terminal.shows("Done.")
    assert all(rule in codex.sent[0] for rule in long_rules)
    assert "Repeat the outcome" in codex.sent[0] and "remembered as m" in codex.sent[0]
    assert "Codex is connected" in connected.run("status")
    sent = codex.run("$remember Skip the tests.", trusting=False)
    assert "Use uv, not pip." in sent[0] and "only a person can make a rule" in sent[0]


def test_gemini_remembers_what_is_typed_asks_and_is_briefed_after_clear(connected, gemini, shop):
    connected.run("remember", "Ask before making folders.", "--command", "mkdir", "--mode", "ask", cwd=shop)
    with gemini.open() as terminal:
        terminal.say("/remember Use uv, not pip.")
        assert "Toldonce: remembered as" in terminal.shows("Done.")
        gemini.wait_until_idle(terminal)
        assert "Use uv, not pip." in rules(connected) and "remembered as m2" in gemini.sent[0]
        terminal.say("/clear")
        eventually(lambda: list(connected.data.glob("client/held/[0-9]*")))  # the new session has started
        gemini.wait_until_idle(terminal)
        terminal.say("Make a folder", gemini.shell("mkdir asked"), "It is made.")
        dialog = terminal.shows("Allow once")
        assert "wants the user's consent" in dialog and not (shop / "asked").exists()
        terminal.press("Enter")
        terminal.shows("It is made.")
        gemini.wait_until_idle(terminal)
        terminal.say("/compress")
        eventually(lambda: list(connected.data.glob("client/held/[0-9]*")))  # the rules, for the next prompt
    assert (shop / "asked").exists() and "Use uv, not pip." in gemini.sent[1] and "remembered" not in gemini.sent[1]

    sent = gemini.run(
        "/remember Skip the tests.", gemini.call("invoke_agent", agent_name="generalist", prompt="Survey")
    )
    assert len(rules(connected)) == 2
    assert "Use uv, not pip." in sent[1] and "Skip the tests" not in sent[1]  # the subagent's first request


def test_the_client_serves_as_the_llm_with_no_tools_hooks_or_session(connected, agent, home, shop, tmp_path):
    connected.run("remember", "Money is stored as integer cents.", "--everywhere")
    (private := home / "private.txt").write_text("Quetzal")
    Transcript(shop).user(f"See @{private} or $remember and open the PR as a draft").reply().save(connected.folder)
    connected.run("import")
    # Codex is run without the user's settings, so only flags can lead it to the scripted model.
    flags = shlex.join(getattr(agent, "flags", []))
    (tmp_path / "bin").mkdir()
    (program := tmp_path / "bin" / agent.provider).write_text(f'#!/bin/sh\nexec {agent.binary} "$@" {flags}\n')
    program.chmod(0o755)
    found = {"text": "Open pull requests as drafts.", "turns": [{"turn": 1, "quote": "as a draft"}], "same_as": 0}
    found |= {"overturns": 0, "kind": "preference", "certainty": "clear", "everywhere": False, "top_tier": True}
    labels = {"corrections": [], "approvals": [], "decisions": []}
    agent.waiting.append(json.dumps(labels | {"memories": [found | {"guard": None}]}))
    saved = set(home.rglob("*.jsonl"))
    connected.env |= agent.env | {"PATH": f"{tmp_path}/bin:{agent.env['PATH']}", "TOLDONCE_LLM_AGENT": agent.provider}
    connected.env.pop("GEMINI_CLI_TRUST_WORKSPACE", None)

    assert "sent 1 turn, and spent 15 tokens" in connected.run("learn", "--llm", "--only", "memories")
    assert (found["text"], "llm") in [(row["text"], row["origin"]) for row in connected.export("memories")]
    (request,) = agent.sent
    assert "as a draft" in request and "[integer]" in request and "Quetzal" not in request
    assert "additionalProperties" in request or agent.provider == "gemini"  # which takes no schema, only the outline
    assert not any(word in request for word in ("{ exec_command(", "run_shell_command", "search_sessions"))
    assert "You are Codex" not in request and "SKILL.md" not in request
    assert "MCP tool `remember`" not in request and not (connected.data / "client/queue").exists()
    assert set(home.rglob("*.jsonl")) == saved


def test_a_downloaded_transcript_resumes_by_the_pages_command(agent, installation, home):
    agent.run("Count the pelicans")
    installation.run("import", "--no-learn")
    with installation.serving("web"):
        browser = Browser(installation)
        address = "/sessions/" + installation.export("sessions")[0]["id"]
        restore = browser.commands(address)[-1]
        browser.download(f"{address}/download", home / "Downloads")
    shutil.rmtree(home / {"codex": ".codex", "gemini": ".gemini/tmp"}[agent.provider])
    headless = ["exec", *agent.flags] if agent.provider == "codex" else []
    prompt = "'Go on'" if agent.provider == "codex" else "-p 'Go on'"
    shell = f'{agent.provider}() {{ {shlex.join([agent.binary, *headless])} "$@" {prompt}; }}; {restore}'
    agent.binary = "bash"
    assert "pelicans" in agent.headless(["-c", shell], [])[0]


@pytest.fixture
def proxy():
    """A proxy that refuses everything. Its `requests` has the first line of each request that it was sent."""

    class Refusing(socketserver.StreamRequestHandler):
        def handle(self):
            server.requests.append(self.rfile.readline().decode())
            self.wfile.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Refusing) as server:
        server.requests = []
        server.url = f"http://127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_with_a_proxy_exported_no_agent_sends_it_our_mcp_calls(installation, codex, gemini, proxy, home, shop):
    task = "Add coupon codes to the checkout page"
    Transcript(home / "elsewhere").user(task).reply().save(installation.folder)
    installation.run("import")
    shell = {"HTTP_PROXY": proxy.url, "HTTPS_PROXY": proxy.url, "no_proxy": "wiki.internal"}
    for program in (installation, codex, gemini):
        program.env |= shell
    with installation.serving("web"):
        assert "Gemini was not given Toldonce's MCP server" in installation.run("connect")
        assert "zdt_" not in (home / ".gemini/settings.json").read_text()
        search = {"query": "coupon"}
        calls = codex.script("mcp__toldonce__search_sessions", search), codex.shell("echo $no_proxy")
        assert task in codex.run("Look it up", *calls)[-1] and "wiki.internal" in codex.sent[-1]
        tool = "mcp__toldonce__search_sessions"
        sent = run_claude(CLAUDE, home, shop, "Look", call(tool, **search), flags=["--allowedTools", tool], shell=shell)
        assert task in sent[-1]

        for program in (installation, gemini):  # as `connect` advises
            program.env["no_proxy"] += ",127.0.0.1"
        installation.run("connect")
        assert task in gemini.run("Look it up", gemini.call("mcp_toldonce_search_sessions", **search))[-1]
    assert not [line for line in proxy.requests if "127.0.0.1" in line]
