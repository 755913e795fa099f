"""The hooks of Codex and Gemini, in this process, with the inputs that those clients give."""

import json
import os

import pytest

from learning.models.memories import Memory
from sessions_app.accounts.tokens import create_token
from sessions_app.client import shipper
from sessions_app.client_state import local_state
from sessions_app.common.failure_causes import cause_of
from tests.hooks import hook_output
from tests.installation import repository


class Session:
    def __init__(self, home, shop, attended=True):
        self.home, self.shop, self.attended, self.id = home, shop, attended, "s1"
        self.transcript = home / self.TRANSCRIPT
        self.transcript.parent.mkdir(parents=True, exist_ok=True)

    def fire(self, event, **fields):
        given = {"session_id": self.id, "cwd": str(self.shop), "transcript_path": str(self.transcript)}
        return hook_output(local_state(), given | {"hook_event_name": event} | fields, self.PROVIDER)

    def start(self, source="startup"):
        return context(self.fire("SessionStart", source=source))


class Codex(Session):
    PROVIDER, TRANSCRIPT, REMEMBER = "codex", ".codex/sessions/rollout-s1.jsonl", "$remember"

    def record(self, kind, **payload):
        with self.transcript.open("a") as file:
            file.write(json.dumps({"type": kind, "payload": payload}, separators=(",", ":")) + "\n")

    def start(self, source="startup"):
        self.record("session_meta", id=self.id, source="cli" if self.attended else "exec")
        return super().start(source)

    def say(self, prompt):
        return context(self.fire("UserPromptSubmit", prompt=prompt))

    def run(self, line, code=0, output=""):
        """Returns what the model is told about the call, led by `denied` if it did not run."""
        return self.call("Bash", line, {"exit_code": code, "aggregated_output": output}, output)

    def write(self, *paths, text="pass"):
        files = "".join(f"*** Add File: {path}\n+{text}\n" for path in paths)
        return self.call("apply_patch", f"*** Begin Patch\n{files}*** End Patch", {}, "Success.")

    def call(self, tool, command, end, response):
        call = {"tool_name": tool, "tool_input": {"command": command}, "tool_use_id": f"exec-{os.urandom(4).hex()}"}
        before = self.fire("PreToolUse", **call)
        assert before.keys() <= {"hookSpecificOutput", "systemMessage"}  # any other key voids a denial
        if decision := before.get("hookSpecificOutput", {}).get("permissionDecision"):
            assert decision == "deny"  # any other lets the call run
            return "denied " + before["hookSpecificOutput"]["permissionDecisionReason"]
        self.record("event_msg", type="item_completed", item={"id": call["tool_use_id"]} | end)
        return context(before) + context(self.fire("PostToolUse", **call, tool_response=response))

    def finish(self):
        output = self.fire("Stop", stop_hook_active=False)
        return output["reason"] if output.get("decision") == "block" else ""


class Gemini(Session):
    PROVIDER, TRANSCRIPT, REMEMBER = "gemini", ".gemini/tmp/shop/chats/session-s1.jsonl", "/remember"

    def say(self, prompt):
        if self.attended:
            entry = {"sessionId": "s1", "type": "user", "message": prompt}
            (self.transcript.parents[1] / "logs.json").write_text(json.dumps([entry]))
        sent = f"The command's text.\n\n{prompt}" if prompt.startswith("/") else prompt
        return context(self.fire("BeforeAgent", prompt=sent))

    def run(self, line, code=0, output=""):
        lines = [f"Output: {output or '(empty)'}", *[f"Exit Code: {code}"] * bool(code), "Process Group PGID: 7"]
        return self.call("run_shell_command", {"command": line}, "\n".join(lines))

    def write(self, *paths, text="pass"):
        return "".join(self.call("write_file", {"file_path": path, "content": text}, "Done.") for path in paths)

    def call(self, tool, arguments, result):
        before = self.fire("BeforeTool", tool_name=tool, tool_input=arguments)
        if decision := before.get("decision"):
            return f"denied {before['reason']}" if decision == "deny" else f"{decision} {before['systemMessage']}"
        response = {"llmContent": f"<untrusted_context>\n{result}\n</untrusted_context>"}
        return context(self.fire("AfterTool", tool_name=tool, tool_input=arguments, tool_response=response))

    def finish(self):
        if reason := self.fire("AfterAgent", stop_hook_active=False).get("reason", ""):
            assert self.fire("BeforeAgent", prompt=reason) == {}
        return reason


def context(output):
    return output.get("hookSpecificOutput", {}).get("additionalContext", "")


@pytest.fixture
def shop(command, user, home, live_server, monkeypatch, no_embedder):
    monkeypatch.setattr(shipper, "start", lambda state: None)
    monkeypatch.chdir(shop := repository(home / "shop"))
    token = create_token(user, "laptop")
    command("connect", "--agent", "codex", "--agent", "gemini", "--url", live_server.url, "--token", token)
    return shop


@pytest.fixture(params=[Codex, Gemini])
def session(request, home, shop):
    return request.param(home, shop)


@pytest.fixture
def gemini(home, shop):
    return Gemini(home, shop)


def test_guards_of_every_kind_block(session, command):
    for rule, *flags in (
        ("Use uv.", "--command", "pip install", "--unless", "pip install uv"),
        ("Leave the vendored code.", "--path", "vendor/**"),
        ("No debugger.", "--content", "breakpoint()"),
        ("Name no tool.", "--command", "git commit", "--containing", "Co-Authored"),
        ("Work on a branch.", "--command", "git merge", "--on-branch", "main"),
        ("Test before you push.", "--command", "git push", "--require", "pytest"),
    ):
        command("remember", rule, *flags, "--mode", "block")
    assert "Use uv." in session.start()
    stopped = [
        session.run("cd . && pip install x"),
        session.write("cart.py", "vendor/a.py"),
        session.write("cart.py", text="breakpoint()"),
        session.run("git commit -m 'Co-Authored-By: x'"),
        session.run("git merge fix"),
        session.run("git push"),
    ]
    assert [said.split()[:4] for said in stopped] == [
        ["denied", "Toldonce", "guard", rule.label] for rule in Memory.objects.order_by("id")
    ]
    assert len(local_state().names("hits")) == 6
    assert session.run("pytest", 1, '"exit_code":0') == "" and session.run("git push").startswith("denied")
    assert [session.run(line) for line in ("pip install uv", "git commit -m x", "pytest", "git push")] == [""] * 4


def test_a_warning_reaches_the_model_once(session, command):
    command("remember", "Use uv.", "--command", "pip install", "--mode", "warn")
    session.start()
    assert session.run("pip install x").startswith("Toldonce guard") and session.run("ls") == ""


def test_the_agent_is_sent_back_once_a_turn_unless_the_check_passed(session, command):
    command("remember", "Test before you finish.", "--require", "pytest")
    session.start()
    for code in (1, 0, 2):
        session.say("Add a cart")
        session.write("cart.py")
        session.run("pytest", code)
        assert ("without a successful `pytest`" in session.finish()) == bool(code)
        session.write("cart.py")
        assert not (code and session.finish())


@pytest.mark.parametrize("attended", [True, False])
def test_only_an_attended_gemini_is_asked(session, command, attended):
    command("remember", "Use uv.", "--command", "pip install", "--mode", "ask")
    session.attended = attended
    session.start()
    session.say("Go on")
    for line in ("pip install x", "toldonce pause"):
        said = session.run(line)
        if attended and isinstance(session, Gemini):
            assert said.startswith("ask Toldonce guard")
        else:
            assert said.startswith("denied") and "cannot ask the user" in said


def test_a_known_failure_gets_its_remedy(session, user):
    error = "bash: yarn: command not found"
    Memory.objects.create(owner=user, text="Use pnpm.", key=cause_of("yarn build", error))
    session.start()
    assert "Use pnpm." in session.run("yarn test", 127, error)
    assert session.run("yarn test || true", 0, error) == ""


@pytest.mark.parametrize("attended", [True, False])
def test_only_a_person_makes_a_rule(session, attended):
    session.attended = attended
    session.start()
    assert ("remembered as" in session.say(f"{session.REMEMBER} Use uv.")) == attended
    assert [memory.text for memory in Memory.objects.all()] == ["Use uv."] * attended


def test_a_rule_is_left_out_only_for_the_agent_that_reads_its_file(session, command, shop):
    files = {"CLAUDE.md": "Store money as cents.", "AGENTS.md": "Write atomic commits.", "GEMINI.md": "Use tabs in Go."}
    for name, rule in files.items():
        (shop / name).write_text(f"- {rule}\n")
        command("remember", rule)
    briefing, own = session.start(), "AGENTS.md" if isinstance(session, Codex) else "GEMINI.md"
    assert [name for name, rule in files.items() if rule not in briefing] == [own]
    (shop / "AGENTS.override.md").write_text("- Store money as cents.\n")
    (shop / ".gemini").mkdir()
    (shop / ".gemini/settings.json").write_text('{"context": {"fileName": ["CLAUDE.md"]}} // shared')
    briefing = session.start()
    assert [name for name, rule in files.items() if rule not in briefing] == ["CLAUDE.md"]


def test_a_rule_made_elsewhere_arrives_with_the_next_prompt(session, command):
    session.start()
    command("remember", "Use uv.")
    assert ["Use uv." in session.say("carry on") for _ in "12"] == [True, False]


def test_the_notice_names_no_command_that_the_agent_lacks(session, user):
    Memory.objects.create(owner=user, text="Use uv.", origin=Memory.Origin.AGENT)
    assert "to review with `toldonce review`" in session.fire("SessionStart", source="startup")["systemMessage"]


def test_a_rule_taken_back_is_given_the_command_that_retires_it(home, shop, command):
    command("remember", "Use uv.")
    label = Memory.objects.get().label
    (codex := Codex(home, shop)).start()
    answer = codex.fire("UserPromptSubmit", prompt="forget the rule about uv")
    assert f"`toldonce memories retire {label}`" in answer["systemMessage"]


def test_a_codex_session_without_a_transcript_is_still_guarded(home, shop, command):
    command("remember", "Use uv.", "--command", "pip install", "--mode", "block")
    codex = Codex(home, shop)
    assert "Use uv." in context(codex.fire("SessionStart", source="startup", transcript_path=None))
    call = {"tool_name": "Bash", "tool_input": {"command": "pip install x"}, "transcript_path": None}
    assert codex.fire("PreToolUse", **call)["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert codex.fire("PostToolUse", **call, tool_response="") == {}


def test_gemini_is_briefed_again_after_clear_and_compress_and_so_is_its_subagent(gemini, command):
    command("remember", "Use uv.")
    gemini.id = "after-clear"
    assert gemini.start("clear") == "" and "Use uv." in gemini.say("carry on") and gemini.say("and on") == ""
    gemini.fire("PreCompress", trigger="manual")
    assert "Use uv." in gemini.say("carry on")
    output = gemini.fire("BeforeTool", tool_name="invoke_agent", tool_input={"agent_name": "a", "prompt": "Look"})
    task = output["hookSpecificOutput"]["tool_input"]["prompt"]
    assert task.startswith("Look\n\n<toldonce") and "Use uv." in task
    gemini.start("clear")
    gemini.fire("SessionEnd", reason="exit")
    assert local_state().names("held") + local_state().names("attended") == []


def test_a_line_typed_earlier_does_not_make_a_headless_gemini_attended(gemini):
    gemini.say("Go on")
    os.utime(gemini.transcript.parents[1] / "logs.json", (0, 0))
    gemini.attended = False
    gemini.say("Go on")
    assert gemini.run("toldonce pause").startswith("denied")
