"""Asking the user's own coding agent, headless: with no tools, no hooks and no session left behind."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from django.conf import settings

from learning.encoders import openai_client
from learning.llm.questions import Completion, LlmUnavailable, NoAnswerInTime, Question
from learning.text.formatting import one_line
from sessions_app.client.state import LLM_RUNS
from sessions_app.common.agents import gemini, name_of
from sessions_app.common.json_lines import Record
from sessions_app.common.tools import part_of
from sessions_app.transcripts.fields import as_count, as_text
from sessions_app.transcripts.redaction import redact

_MENTION = re.compile(r"(?<!\w)@")  # an agent would read the file that "@/home/me/notes" names, and send it
# Codex and Gemini work in a child process, which would go on spending the user's plan if only the parent were killed.
# This runs a program beside a watchdog that kills the whole process group when the pipe closes, however it closes.
_WITH_WATCHDOG = '(read -r _ </dev/fd/{pipe}; kill -s KILL 0) >/dev/null 2>&1 & exec "$@"'


@dataclass(frozen=True)
class _Run:
    """One request, in an empty folder of its own."""

    program: str
    folder: Path
    env: dict[str, str]
    question: Question[Any]
    record: str

    def start(self, *arguments: str | Path, **env: str) -> subprocess.CompletedProcess[str]:
        """Runs the agent on the record. No process that it starts outlives the request, or this process."""
        read_end, write_end = os.pipe()
        try:
            return subprocess.run(
                ["/bin/sh", "-c", _WITH_WATCHDOG.format(pipe=read_end), "sh", self.program, *arguments],
                input=self.record,
                cwd=self.folder,
                env=self.env | env,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=self.question.timeout or openai_client.TIMEOUT,
                start_new_session=True,
                pass_fds=[read_end],
            )
        finally:
            os.close(read_end)
            os.close(write_end)

    def file(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.write_text(text, encoding="utf-8")
        return path


def search_path() -> str:
    """Where to look for an agent. A service's PATH lacks the folder that their installers use."""
    return os.pathsep.join([os.environ.get("PATH", os.defpath), str(Path.home() / ".local/bin")])


def complete(agent: str, path: str, question: Question[Any], record: str) -> Completion:
    """Returns the agent's answer about `record`. `path` is the PATH to find the agent on, and to run it with."""
    if not (program := shutil.which(agent, path=path)):
        raise LlmUnavailable(f"`{agent}` is not on the PATH. Install {name_of(agent)}, or run `toldonce reader off`.")
    # Claude Code refuses to start where CLAUDECODE says that it is inside one of its own sessions.
    env = {name: value for name, value in os.environ.items() if not name.startswith(("TOLDONCE_", "CLAUDECODE"))}
    runs = Path(settings.DATA_DIR) / LLM_RUNS
    runs.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=runs) as folder:
        run = _Run(program, Path(folder), env | {"PATH": path}, question, _MENTION.sub("＠", record))
        try:
            completion = _AGENTS[agent](run)
        except subprocess.TimeoutExpired:
            raise NoAnswerInTime(f"{name_of(agent)} did not answer in time.") from None
    return replace(completion, text=completion.text.replace("＠", "@"))


def _claude(run: _Run) -> Completion:
    done = run.start(
        *("-p", "--safe-mode", "--tools", "", "--no-session-persistence", "--output-format", "json"),
        *("--model", settings.LLM_MODEL or "sonnet", "--system-prompt", run.question.prompt),
        *("--json-schema", json.dumps(run.question.schema)),
    )
    result = _json(done.stdout)
    if done.returncode or result.get("is_error") or not result:
        raise _failure("claude", as_text(result.get("result")) or done.stderr or done.stdout)
    usage = part_of(result, "usage")
    read = sum(as_count(count) for name, count in usage.items() if name.endswith("input_tokens"))
    answer = result.get("structured_output")  # null, in a run that "succeeded", if the model only wrote text
    text = json.dumps(answer, ensure_ascii=False) if answer else as_text(result.get("result"))
    return Completion(text, read, as_count(usage.get("output_tokens")))


def _codex(run: _Run) -> Completion:
    schema = run.file("schema.json", json.dumps(run.question.schema))
    answer = run.file("answer.json", "")
    features = ("hooks", "shell_tool", "view_image", "goals", "sleep_tool")
    options = (
        "agents.enabled=false",
        "web_search=disabled",
        "project_doc_max_bytes=0",
        "skills.include_instructions=false",
        "include_environment_context=false",
        "include_permissions_instructions=false",
        f"model_instructions_file={run.file('system.md', run.question.prompt)}",  # in place of its own, which is long
    )
    done = replace(run, record=run.record.replace("$", "＄")).start(  # "$deploy" would load that skill
        *("exec", "--skip-git-repo-check", "--ephemeral", "--ignore-user-config", "--ignore-rules", "-s", "read-only"),
        *(word for feature in features for word in ("--disable", feature)),
        *(word for option in options for word in ("-c", option)),
        *(("--model", settings.LLM_MODEL) if settings.LLM_MODEL else ()),
        *("--json", "--output-schema", schema, "-o", answer, "-"),
    )
    last = _json(done.stdout.strip().rpartition("\n")[2])
    if done.returncode:
        raise _failure("codex", as_text(part_of(last, "error").get("message")) or done.stderr)
    usage = part_of(last, "usage")
    text = answer.read_text(encoding="utf-8").replace("＄", "$")
    return Completion(text, as_count(usage.get("input_tokens")), as_count(usage.get("output_tokens")))


def _gemini(run: _Run) -> Completion:
    """Gemini has no flags that turn its hooks and tools off, so the settings of its folder do.

    All requests run in one folder, since Gemini lists for good each folder that it has run in.
    """
    quiet = {"hooksConfig": {"enabled": False}, "tools": {"core": []}, "context": {"includeDirectoryTree": False}}
    folder = run.folder.with_name("gemini")
    (folder / ".gemini").mkdir(parents=True, exist_ok=True)
    run.file("settings.json", json.dumps(quiet)).replace(folder / ".gemini/settings.json")
    try:
        done = replace(run, folder=folder).start(
            *("-p", "Answer for the record above.", "-o", "json", "-e", "none", "--allowed-mcp-server-names", "none"),
            *(("--model", settings.LLM_MODEL) if settings.LLM_MODEL else ()),
            GEMINI_SYSTEM_MD=str(run.file("system.md", run.question.prompt)),
            GEMINI_CLI_TRUST_WORKSPACE="true",
        )
    finally:
        _remove_gemini_sessions(folder)
    result = _json(done.stdout)
    if done.returncode or "response" not in result:
        raise _failure("gemini", as_text(part_of(result, "error").get("message")) or done.stderr)
    models = part_of(result, "stats", "models")
    counts = [part_of(model, "tokens") for model in models.values()]
    read = sum(as_count(count.get("prompt")) for count in counts)
    total = sum(as_count(count.get("total")) for count in counts)
    return Completion(as_text(result["response"]), read, total - read)


def _remove_gemini_sessions(folder: Path) -> None:
    """Removes the sessions that ran in `folder`. Gemini saves every session, beside a file that names its folder."""
    for marker in Path(gemini.home()).glob("tmp/*/.project_root"):
        with suppress(OSError):  # the user's own Gemini may be removing its files meanwhile
            if Path(marker.read_text(encoding="utf-8").strip()) == folder.resolve():
                for session in marker.parent.glob("chats/session-*"):
                    session.unlink(missing_ok=True)


def _json(text: str) -> Record:
    try:
        return part_of(json.loads(text))
    except ValueError:
        return {}


def _failure(agent: str, cause: str) -> LlmUnavailable:
    return LlmUnavailable(f"{name_of(agent)} gave no answer: {one_line(redact(cause.strip()[-300:]), 300)}")


_AGENTS: dict[str, Callable[[_Run], Completion]] = {"claude": _claude, "codex": _codex, "gemini": _gemini}
