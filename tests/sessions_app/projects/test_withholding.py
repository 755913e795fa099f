import json

import pytest

from learning.demo.transcript_writer import Transcript
from sessions_app.common.withholding import Withholder, touches
from sessions_app.ingest import archive
from sessions_app.ingest.scanner import scan
from sessions_app.models import Event, Source


def in_client(path):
    return f"{path}/".startswith(("/w/client/", "/w/my client/"))


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"file_path": "/w/client/a.md"}, True),
        ({"file_path": "/w/my client/a.md"}, True),
        ({"command": "cat ../client/a.md | head"}, True),
        ({"command": "cd .. && cat client/a.md"}, True),
        ({"command": 'cat "../my client/a.md"'}, True),
        ({"command": ["bash", "-lc", "git -C /w/client log"]}, True),
        ({"cmd": "ls", "workdir": "/w/client"}, True),
        ({"input": "*** Begin Patch\n*** Add File: ../my client/a.md\n+x"}, True),
        ({"command": "cat client/a.md /w/clientele/b.md"}, False),
        ({"file_path": "/w/shop/a.md", "content": "See /w/client/a.md"}, False),
    ],
)
def test_a_call_is_recognised_by_its_paths(arguments, expected):
    assert touches(arguments, "/w/shop", in_client) == expected


def claude(role, block, **more):
    return {"uuid": "u", "type": role, "cwd": "/w/shop", "message": {"id": "m", "content": [block]}, **more}


def codex(kind="response_item", **payload):
    return {"type": kind, "payload": payload}


READ = {"file_path": "/w/client/Quokka.md"}
RESPONSE = {"functionResponse": {"id": "c1", "name": "read_file", "response": {"output": "Quokka"}}}
TRANSCRIPTS = {
    "claude": [
        claude("assistant", {"type": "tool_use", "id": "c1", "name": "Read", "input": READ}),
        {"uuid": "p", "type": "progress", "parentToolUseID": "c1", "data": {"output": "Quokka"}},
        claude(
            "user", {"type": "tool_result", "tool_use_id": "c1", "content": "Quokka"}, toolUseResult={"a": "Quokka"}
        ),
        {"uuid": "a", "type": "attachment", "attachment": {"filename": "/w/client/a.md", "snippet": "Quokka"}},
        {"type": "file-history-snapshot", "snapshot": {"trackedFileBackups": {"/w/client/Quokka.md": {}}}},
        claude("user", {"type": "tool_result", "tool_use_id": "c2", "content": "../client/a.md:3:Quokka"}),
    ],
    "codex": [
        codex(
            type="function_call",
            call_id="c1",
            name="exec_command",
            arguments='{"cmd": "./Quokka", "workdir": "/w/client"}',
        ),
        codex(type="function_call_output", call_id="c1", output="Process running with session ID 47\nQuokka"),
        codex(type="function_call", call_id="c2", name="write_stdin", arguments='{"session_id": 47}'),
        codex(type="function_call_output", call_id="c2", output="Quokka"),
        codex(
            "event_msg",
            type="item_completed",
            item={"id": "exec-1", "command": ["ls"], "cwd": "file:///w/client", "stdout": "Quokka"},
        ),
        codex("event_msg", type="patch_apply_end", call_id="c3", changes={"/w/client/a.md": {"content": "Quokka"}}),
    ],
    "gemini": [
        {
            "id": "m1",
            "type": "gemini",
            "toolCalls": [{"id": "c1", "name": "read_file", "args": READ, "result": [RESPONSE]}],
        },
        {"$set": {"messages": [{"id": "m2", "type": "user", "content": [RESPONSE]}]}},
    ],
}


@pytest.mark.parametrize("agent", TRANSCRIPTS)
def test_each_agents_copies_of_a_call_are_withheld(agent):
    data = "".join(json.dumps(record) + "\n" for record in TRANSCRIPTS[agent]).encode()
    kept = Withholder("/w/shop", in_client).apply(data)
    assert b"Quokka" not in kept and b'"c1"' in kept and kept.count(b"\n") == data.count(b"\n")
    assert Withholder("/w/shop", lambda path: False).apply(data) == data


def test_a_later_result_and_its_saved_output_are_withheld_too(new_repository, command, user, folder):
    command("ignore", client := new_repository("client"))
    session = Transcript(new_repository("shop")).user("Go").bash("ls", "Pangolin")
    path = session.bash(f"cat {client}/Quokka.md", "Quokka, saved to: /x/tool-results/b7x2.txt").save(folder)
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(lines[:-1]))
    scan(user, [folder])
    path.write_bytes(b"".join(lines))
    (saved := path.with_suffix("") / "tool-results").mkdir(parents=True)
    (saved / "b7x2.txt").write_text("Quokka")
    (saved / "other.txt").write_text("Wombat")
    scan(user, [folder])
    archived = b"".join(chunk.lines for source in Source.objects.all() for chunk in archive.chunks_of(source)).decode()
    events = str(list(Event.objects.values()))
    assert "Quokka" not in archived + events and "Wombat" in archived and "Pangolin" in events
    assert list(Event.objects.filter(tool_name="Bash").values_list("outcome", flat=True)) == ["ok", "ok"]
