"""Writing made-up transcripts as Claude Code would, for the demo, the tests and the benchmarks."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Self
from uuid import uuid4

from sessions_app.common.json_lines import Record

REFUSAL = "The user doesn't want to proceed with this tool use. The tool use was rejected."


class Transcript:
    """Each method adds records and returns the transcript. Keyword arguments become fields of the record."""

    def __init__(self, cwd: str | Path = "/home/dev/shop", branch: str = "main", hours_ago: float = 30) -> None:
        self.id = str(uuid4())
        self.cwd = str(cwd)
        self.branch = branch
        self.clock = datetime.now(UTC) - timedelta(hours=hours_ago)
        self.records: list[Record] = []

    @property
    def last_uuid(self) -> str:
        return next((record["uuid"] for record in reversed(self.records) if "uuid" in record), "")

    def add(self, type: str, **fields: Any) -> Self:
        self.clock += timedelta(seconds=5)
        common = {"parentUuid": self.last_uuid or None, "isSidechain": False, "cwd": self.cwd, "sessionId": self.id}
        common |= {"gitBranch": self.branch, "type": type, "uuid": str(uuid4()), "timestamp": self.clock.isoformat()}
        self.records.append(common | fields)
        return self

    def on(self, branch: str) -> Self:
        self.branch = branch
        return self

    def user(self, content: str | list[Record], **fields: Any) -> Self:
        return self.add("user", message={"role": "user", "content": content}, **fields)

    def reply(self, block: str | Record = "Done.", id: str = "", tokens: int = 10, **fields: Any) -> Self:
        content = [{"type": "text", "text": block} if isinstance(block, str) else block]
        usage = {"input_tokens": 100, "output_tokens": tokens}
        message = {"id": id or f"msg_{uuid4().hex}", "role": "assistant", "content": content, "usage": usage}
        return self.add("assistant", message=message, **fields)

    def tool(
        self, name: str, given: Record, output: str = "", failed: bool = False, result: Any = None, **fields: Any
    ) -> Self:
        call = f"toolu_{uuid4().hex}"
        self.reply({"type": "tool_use", "id": call, "name": name, "input": given}, **fields)
        block = {"type": "tool_result", "tool_use_id": call, "content": output, "is_error": failed}
        return self.user([block], toolUseResult=result or output, **fields)

    def bash(self, command: str, output: str = "", failed: bool = False, **fields: Any) -> Self:
        return self.tool("Bash", {"command": command}, output, failed, **fields)

    def read(self, path: str, **fields: Any) -> Self:
        return self.tool("Read", {"file_path": f"{self.cwd}/{path}"}, "…", **fields)

    def edit(self, path: str, old: str = "before", new: str = "after", **fields: Any) -> Self:
        return self.tool("Edit", {"file_path": f"{self.cwd}/{path}", "old_string": old, "new_string": new}, **fields)

    def commit(self, subject: str) -> Self:
        return self.bash(f'git commit -am "{subject}"', f"[{self.branch} {uuid4().hex[:7]}] {subject}\n 1 file changed")

    def refuse(self, command: str, said: str) -> Self:
        return self.bash(command, f"{REFUSAL} To tell you how to proceed, the user said:\n{said}", failed=True)

    def data(self) -> bytes:
        lines = (json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n" for record in self.records)
        return "".join(lines).encode(errors="backslashreplace")

    def save(self, folder: Path, name: str = "") -> Path:
        path = folder / (name or f"{self.id}.jsonl")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(self.data())
        return path
