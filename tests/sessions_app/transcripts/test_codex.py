import json
from datetime import UTC, datetime

import pytest

from sessions_app.transcripts.parsed import Parsed, TokenCounts
from sessions_app.transcripts.readers import READERS
from tests.sessions_app.transcripts.writers import Codex

PATCH = """*** Begin Patch
*** Update File: cart.py
@@ def total():
 keep
-old
+new
*** Add File: docs/cart.md
+Cart
*** Update File: a.py
*** Move to: b.py
@@
-x
+y
@@
+z
*** Delete File: gone.py
*** End Patch"""


def read(transcript):
    parsed = Parsed(transcript.id, transcript.cwd, datetime.now(UTC), cwd=transcript.cwd)
    READERS["codex"](transcript.records, parsed)
    return parsed


def said(transcript):
    return [(event.kind, event.author, event.text) for event in read(transcript).events if event.text]


def calls(transcript):
    events = (event for event in read(transcript).events if event.kind == "tool")
    return [(call.tool_name, call.subject, call.outcome, call.tool_output) for call in events]


@pytest.mark.parametrize("older", [False, True])
def test_only_what_was_typed_is_the_persons(older):
    codex = Codex(older=older).message("developer", "<toldonce>Use pnpm</toldonce>")
    codex.message("user", "# AGENTS.md instructions for /shop").message("user", "<hook_prompt>Run tests</hook_prompt>")
    codex.user("# Context from my IDE setup:\n\n## Open tabs:\n- a.py\n\n## My request for Codex:\nAdd a cart").reply()
    codex.note("turn_aborted", reason="interrupted").message("user", "<turn_aborted>Stopped</turn_aborted>")
    codex.message("user", "<user_shell_command>\n<command>\nls -l\n</command>\n<result>a</result></user_shell_command>")
    codex.note("entered_review_mode").user("Review the changes").note("exited_review_mode")
    codex.add("compacted", message="So far", replacement_history=[{"type": "message", "role": "user", "content": "x"}])
    assert said(codex) == [
        ("prompt", "person", "Add a cart"),
        ("reply", "agent", "Done."),
        ("interrupt", "person", "[Request interrupted by user]"),
        ("command", "person", "!ls -l"),
        ("command", "person", "/review"),
        ("notice", "machine", "Review the changes"),
        ("compaction", "machine", "So far"),
    ]


def test_the_first_format_has_no_envelope_and_no_times():
    codex = Codex().message("user", "Go on").message("user", "Go on")
    codex.call("shell", {"command": ["grep", "-r", "a b"]}).output('{"output":"none","metadata":{"exit_code":1}}')
    header = {"id": codex.id, "timestamp": "2025-08-20T10:00:00Z", "instructions": None}
    codex.records = [header, {"record_type": "state"}, *(record["payload"] for record in codex.records[1:])]
    assert len({event.key for event in read(codex).events if event.typed}) == 2
    assert {event.timestamp.year for event in read(codex).events} == {2025}
    assert calls(codex) == [("Bash", "grep -r 'a b'", "failed", "Exit code 1\nnone")]


@pytest.mark.parametrize(
    ("output", "outcome", "kept"),
    [
        ("Exit code: 0\nWall time: 1 seconds\nOutput:\nerror: 0 found", "ok", "error: 0 found"),
        ("Command: sh\nChunk ID: 1\nProcess exited with code 2\nOutput:\nno", "failed", "Exit code 2\nno"),
        (
            "failed in sandbox X with execution error: denied, exit code: 1, stdout: , stderr: no",
            "failed",
            "Exit code 1\nno",
        ),
        ("execution error: No such file", "failed", None),
        ("aborted by user after 3.1s", "refused", None),
        ("Wall time: 6.4 seconds\naborted by user", "refused", None),
        ("exec command rejected by user", "refused", None),
        ("Order 7 was rejected by user kim", "ok", None),
        ("aborted by user kim, says the build log", "ok", None),
        ("Command blocked by PreToolUse hook: use pnpm", "blocked", None),
    ],
)
def test_how_a_command_ended(output, outcome, kept):
    codex = Codex().call("shell_command", {"command": "make"}).output(output)
    assert calls(codex) == [("Bash", "make", outcome, kept or output)]


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("apply_patch", PATCH),
        ("apply_patch", {"input": PATCH}),
        ("shell", {"command": ["apply_patch", PATCH]}),
        ("shell", {"command": ["bash", "-lc", f"apply_patch <<'EOF'\n{PATCH}\nEOF"]}),
        ("exec", f"const patch = {json.dumps(PATCH)};\ntext(await tools.apply_patch(patch));"),
    ],
)
def test_a_patch_is_an_edit_of_each_file(name, given):
    events = read(Codex().call(name, given).output("Success")).events
    assert [(event.path, event.edits, event.outcome) for event in events] == [
        ("cart.py", [("keep\nold", "keep\nnew")], "ok"),
        ("docs/cart.md", [("", "Cart")], "ok"),
        ("a.py", [], "ok"),
        ("b.py", [("x", "y"), ("", "z")], "ok"),
        ("gone.py", [], "ok"),
    ]


def test_a_command_that_outlasts_its_call_gets_its_later_output():
    codex = Codex().bash("pytest", "collecting", code=None)
    assert calls(codex) == [("Bash", "pytest", "", "collecting")]
    codex.call("write_stdin", {"session_id": 7}).printed("...", None)
    codex.call("write_stdin", {"session_id": 7}).printed("1 failed", 1)
    assert calls(codex)[0] == ("Bash", "pytest", "failed", "collecting\n...\nExit code 1\n1 failed")
    assert [outcome for _, _, outcome, _ in calls(codex)[1:]] == ["ok", "ok"]


def test_each_command_of_a_script_has_its_own_result():
    script = """await tools.exec_command({cmd: 'yarn build'}); await tools.exec_command({"cmd": "echo \\"hi\\""});
    for (const name of names) await tools.exec_command({cmd: `cat ${name}`});"""
    codex = Codex().call("exec", script).ran("yarn build", "no yarn", 127).ran('echo "hi"', "hi").ran("cat a", "A")
    assert calls(codex.script_output("no yarn hi A")) == [
        ("Bash", "yarn build", "failed", "Exit code 127\nno yarn"),
        ("Bash", 'echo "hi"', "ok", "hi"),
        ("Bash", "cat a", "ok", "A"),
    ]


def test_a_denied_command_stops_its_script():
    codex = Codex().call(
        "exec", ";".join(f'await tools.exec_command({{cmd:"{one}"}})' for one in ("ls", "npm i", "ls -l"))
    )
    codex.ran("ls").script_output("Script error:\nCommand blocked by PreToolUse hook: use pnpm", "failed")
    assert [(command, outcome) for _, command, outcome, _ in calls(codex)] == [
        ("ls", "ok"),
        ("npm i", "blocked"),
        ("ls -l", ""),
    ]


def test_an_older_script_has_only_what_it_printed():
    codex = Codex(older=True).call("exec", 'text(await tools.exec_command({cmd: "make"}))')
    codex.script_output(json.dumps({"chunk_id": "a1", "exit_code": 2, "output": "no rule"}))
    assert calls(codex) == [("Bash", "make", "failed", "Exit code 2\nno rule")]


def test_our_own_answers_are_not_kept():
    codex = Codex().call("search", {"query": "cart"}, namespace="mcp__toldonce").output("Use pnpm")
    codex.call("exec", 'await tools.exec_command({cmd: "ls"}); text(await tools.mcp__toldonce__search({}))')
    assert [output for *_, output in calls(codex.script_output("Use pnpm"))] == ["", "", ""]


def test_plans_and_questions_are_in_the_common_vocabulary():
    steps = [{"step": "Model", "status": "completed"}, {"step": "Page", "status": "pending"}]
    codex = Codex().call("update_plan", {"plan": steps}).output("Plan updated")
    codex.call("request_user_input", {"questions": [{"id": "db", "question": "Which database?"}]})
    plan, question = read(codex.output('{"answers":{"db":{"answers":["SQLite"]}}}')).events
    assert (plan.tasks, plan.detail) == ({"0": "Page"}, {"tool": "update_plan"})
    assert question.detail["answers"] == {"Which database?": "SQLite"}


def test_a_repeated_count_of_tokens_is_one_request():
    codex = Codex().user("Hi").note("token_count", info=None).reply(cached=60)
    codex.records.append(codex.records[-1])
    usage = [used for _, used in read(codex.tokens(written=5)).usage.values()]
    assert usage == [TokenCounts("gpt-5", 100, 10, 60), TokenCounts("gpt-5", 100, 5)]


@pytest.mark.parametrize("ends_at", ["ordinal", "turn", "second"])
def test_copied_history_is_left_to_its_own_session(ends_at):
    parent = Codex(older=ends_at != "ordinal").user("Add a cart").bash("ls").reply()
    copied = [one for one in parent.records if ends_at != "second" or one["payload"].get("type") != "task_started"]
    stated = {"subagent_history_start_ordinal": len(copied) + 1} if ends_at == "ordinal" else {}
    fork = Codex(hours_ago=20, older=parent.older, **stated)
    fork.records[1:] = [one | {"timestamp": fork.records[0]["timestamp"]} for one in copied]
    fork.user("Now tax").reply(written=3)
    assert said(fork) == [("prompt", "person", "Now tax"), ("reply", "agent", "Done.")]
    assert [used.output_tokens for _, used in read(fork).usage.values()] == [3]


def test_the_prompt_behind_init_is_not_the_persons_words():
    codex = Codex().user("Generate a file named AGENTS.md that serves as a contributor guide. Always be brief.")
    assert said(codex) == [("prompt", "person", "/init")]
