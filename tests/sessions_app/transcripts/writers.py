"""Small Codex and Gemini transcripts, in the shapes that the clients write."""

import json
import random
from datetime import UTC, datetime, timedelta
from uuid import UUID, uuid4


class Lines:
    def __init__(self, cwd, hours_ago):
        self.cwd, self.records = str(cwd), []
        self.clock = datetime.now(UTC) - timedelta(hours=hours_ago)

    def tick(self, seconds=2):
        self.clock += timedelta(seconds=seconds)
        return self.clock.isoformat()

    def data(self):
        return "".join(json.dumps(record) + "\n" for record in self.records).encode()

    def write(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(self.data())
        return path


class Codex(Lines):
    """As 0.177 writes, or with `older` as 0.118 does."""

    def __init__(self, cwd="/home/dev/shop", hours_ago=30, older=False, model="gpt-5", **header):
        super().__init__(cwd, hours_ago)
        self.id, self.older, self.model, self.total = self.new_id(), older, model, 0
        git = {"branch": "main", "repository_url": "git@example.com:acme/shop.git"}
        self.add("session_meta", **{"id": self.id, "cwd": self.cwd, "source": "cli", "git": git} | header)
        self.message("user", f"<environment_context>\n  <cwd>{cwd}</cwd>\n</environment_context>")

    def new_id(self):
        return str(UUID(int=int(self.clock.timestamp() * 1000) << 80 | random.getrandbits(80)))

    def add(self, kind, /, **payload):
        ordinal = {} if self.older else {"ordinal": len(self.records)}
        self.records.append({"timestamp": self.tick(), **ordinal, "type": kind, "payload": payload})
        return self

    def item(self, type, **fields):
        return self.add("response_item", type=type, **fields)

    def note(self, type, **fields):
        return self.add("event_msg", type=type, **fields)

    def completed(self, type, **fields):
        return self.note("item_completed", item={"type": type, **fields})

    def message(self, role, text):
        kind = "output_text" if role == "assistant" else "input_text"
        return self.item("message", role=role, content=[{"type": kind, "text": text}])

    def user(self, text):
        self.note("task_started", turn_id=self.new_id()).add("turn_context", cwd=self.cwd, model=self.model)
        self.message("user", text)
        if self.older:
            return self.note("user_message", message=text)
        return self.completed("UserMessage", content=[{"type": "text", "text": text}])

    def reply(self, text="Done.", **tokens):
        return self.message("assistant", text).tokens(**tokens)

    def tokens(self, read=100, cached=0, written=10):
        self.total += read + written
        last = {"input_tokens": read, "cached_input_tokens": cached, "output_tokens": written}
        return self.note(
            "token_count", info={"total_token_usage": {"total_tokens": self.total}, "last_token_usage": last}
        )

    def call(self, name, given, **fields):
        self.call_id, self.custom = f"call_{uuid4().hex}", isinstance(given, str)
        if self.custom:
            return self.item("custom_tool_call", name=name, input=given, call_id=self.call_id)
        return self.item("function_call", name=name, arguments=json.dumps(given), call_id=self.call_id, **fields)

    def output(self, output):
        kind = "custom_tool_call_output" if self.custom else "function_call_output"
        return self.item(kind, call_id=self.call_id, output=output)

    def printed(self, text, code=0):
        """With no `code`, the process is still running."""
        state = "running with session ID 7" if code is None else f"exited with code {code}"
        return self.output(f"Chunk ID: a1\nWall time: 0.1 seconds\nProcess {state}\nOutput:\n{text}")

    def bash(self, command, text="", code=0):
        return self.call("exec_command", {"cmd": command}).printed(text, code)

    def script_output(self, text, how="completed"):
        parts = (f"Script {how}\nWall time 0.1 seconds\nOutput:\n", text)
        return self.output([{"type": "input_text", "text": part} for part in parts])

    def ran(self, command, text="", code=0):
        """The note that a command of a script ended."""
        words = ["/bin/bash", "-lc", command]
        return self.completed(
            "CommandExecution", id=f"exec-{uuid4()}", command=words, aggregated_output=text, exit_code=code
        )

    def save(self, home, folder="sessions/2026/03/05"):
        return self.write(home / ".codex" / folder / f"rollout-2026-03-05T09-00-00-{self.id}.jsonl")


class Gemini(Lines):
    def __init__(self, cwd="/home/dev/shop", hours_ago=30, **header):
        super().__init__(cwd, hours_ago)
        self.id = str(uuid4())
        self.records.append({"sessionId": self.id, "projectHash": "0" * 64, "startTime": self.tick()} | header)
        self.add("user", [{"text": "<session_context>\nToday is Monday.\n</session_context>"}], id="c" * 32)

    def raw(self, record):
        self.records.append(record)
        return self

    def add(self, type, content, **fields):
        self.last = {"id": str(uuid4()), "timestamp": self.tick(), "type": type, "content": content} | fields
        return self.raw(self.last).raw({"$set": {"lastUpdated": self.last["timestamp"]}})

    def user(self, text, **fields):
        return self.add("user", [{"text": text}], **fields)

    def reply(self, text="Done.", model="gemini-3-flash-preview"):
        tokens = {"input": 100, "output": 7, "cached": 40, "thoughts": 3, "tool": 0, "total": 110}
        return self.add("gemini", text, thoughts=[], tokens=tokens, model=model)

    def call(self, name, arguments, text="", status="success"):
        """The reply is written three times: alone, with the call, and with the result."""
        message, call = self.reply("").last, {"id": f"{name}_{uuid4().hex}", "name": name, "args": arguments}
        response = {"output" if status == "success" else "error": text}
        result = [{"functionResponse": {"id": call["id"], "name": name, "response": response}}]
        self.raw(message | {"toolCalls": [call | {"status": "scheduled"}]})
        return self.raw(message | {"toolCalls": [call | {"status": status, "result": result}]}).add("user", result)

    def bash(self, command, text="", code=0):
        exit_line = f"Exit Code: {code}\n" if code else ""
        output = f"<untrusted_context>\nOutput: {text}\n{exit_line}Process Group PGID: 9\n</untrusted_context>"
        return self.call("run_shell_command", {"command": command}, output)

    def save(self, home, parent=None):
        project = home / ".gemini/tmp/shop"
        name = f"{parent.id}/{self.id}" if parent else f"session-2026-03-05T09-00-{self.id[:8]}"
        path = self.write(project / f"chats/{name}.jsonl")
        (project / ".project_root").write_text(self.cwd)
        return path
