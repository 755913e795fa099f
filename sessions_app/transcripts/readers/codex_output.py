"""What Codex's tool output says, and which calls one of its scripts makes."""

import json
import re
from dataclasses import dataclass

from sessions_app.common.json_lines import Record
from sessions_app.common.tools import part_of
from sessions_app.transcripts.decoding import as_object, storable
from sessions_app.transcripts.events import Outcome
from sessions_app.transcripts.fields import as_text, blocks_of
from sessions_app.transcripts.noise import strip_noise

HOOK_DENIAL = "blocked by PreToolUse hook"

# How an output starts that has lines about the run, and then "Output:"
_RUN_HEADERS = ("Chunk ID:", "Command:", "Exit code:", "Wall time", "Script ")
_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,9})$", re.MULTILINE)  # Exit code: 2
# Process running with session ID 7
_RUNNING = re.compile(r"^(?:Process running with session|Script running with cell) ID (\w+)$", re.MULTILINE)
# The whole of an output, since a tool's own text may start alike: aborted by user after 9.1s
_REFUSED = re.compile(
    r"(Wall time.*\n)?aborted( by user( after [\d.]+s)?)?|((exec command|patch) )?rejected by user"
    r'|(\w+ failed|execution error)\b.*Rejected\(\\*"(exec command |patch )?rejected by user.*'
)
_BLOCKED = re.compile(rf"{HOOK_DENIAL}|Rejected\(|^patch rejected: writing")  # Command blocked by PreToolUse hook: …
# apply_patch verification failed: …
_FAILED = re.compile(r"(\w+ ){0,2}(failed|error)\b|unsupported (custom tool )?call|patch rejected|Script failed")
_SANDBOXED = re.compile(r"failed in sandbox.{0,100}exit code: (\d{1,9}), stdout: (.*)", re.DOTALL)  # …: 1, stdout: …

_STRING = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`(?:[^`\\]|\\[\s\S])*+`"""  # "a", 'a' or `a`
_SCRIPT_PART = re.compile(  # tools.exec_command(   or   cmd: "ls"   or   session_id: 7   or a string
    rf"""tools\.(?P<tool>\w+)\(|["']?\b(?P<key>cmd|workdir|session_id)["']?\s*:\s*(?P<value>{_STRING}|\d+)"""
    rf"|(?P<string>{_STRING})"
)
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)  # \n
_MAX_SCRIPT = 200_000


@dataclass(frozen=True, slots=True)
class Output:
    text: str
    outcome: Outcome
    running: str = ""  # the id of a process or script that has not ended


def parse_output(value: object) -> Output:
    """Return the text and the outcome in a call's output. Codex wraps it in JSON, in lines about the run, or not."""
    text = "\n".join(as_text(block.get("text")) for block in blocks_of(part_of(value).get("content", value)))
    wrapped = as_object(text) if text.startswith('{"output":') else {}
    exit_code = part_of(wrapped, "metadata").get("exit_code")
    if type(exit_code) is int:
        return exited(exit_code, as_text(wrapped["output"]))
    header, has_body, body = text.partition("\nOutput:")
    if has_body and header.startswith(_RUN_HEADERS):
        return _output_of_run(header, body)
    if sandboxed := _SANDBOXED.match(text):
        return exited(int(sandboxed[1]), sandboxed[2].replace(", stderr: ", "\n", 1))
    if _REFUSED.fullmatch(text.strip()):
        return Output(text, Outcome.REFUSED)
    failed = _FAILED.match(text)
    if HOOK_DENIAL in text[:60] or (failed and _BLOCKED.search(text)):
        return Output(strip_noise(text), Outcome.BLOCKED)
    return Output(strip_noise(text), Outcome.FAILED if failed else Outcome.OK)


def _output_of_run(header: str, body: str) -> Output:
    if running := _RUNNING.search(header):
        return Output(strip_noise(body), Outcome.PENDING, running[1])
    if exit_codes := _EXIT_CODE.findall(header):
        return exited(int(exit_codes[-1]), body)
    printed = as_object(body)  # a script may print a command's whole result
    if type(printed.get("exit_code")) is int:
        return exited(printed["exit_code"], as_text(printed.get("output")))
    body = strip_noise(body)
    if header.startswith("Script failed"):
        return Output(body, Outcome.BLOCKED if _BLOCKED.search(body) else Outcome.FAILED)
    return Output(body, Outcome.OK)


def exited(code: int, text: str) -> Output:
    """Return the output of a command that ended. As for every agent, a failure's text starts with its exit code."""
    text = strip_noise(text)
    return Output(f"Exit code {code}\n{text}".strip(), Outcome.FAILED) if code else Output(text, Outcome.OK)


def calls_in_script(script: str) -> list[tuple[str, Record]]:
    """Return, in order, the calls that a script for `exec` spells out. Calls that the script computes are missed."""
    calls: list[tuple[str, Record]] = []
    for part in _SCRIPT_PART.finditer(script[:_MAX_SCRIPT]):
        if part["tool"] and part["tool"] not in ("exec_command", "apply_patch", "write_stdin"):
            calls.append((part["tool"], {}))
        elif part["key"] == "cmd":
            calls.append(("exec_command", {"cmd": _literal(part["value"])}))
        elif part["key"] == "session_id":
            calls.append(("write_stdin", {"session_id": part["value"]}))
        elif part["key"] and calls:
            calls[-1][1]["workdir"] = _literal(part["value"])
        elif part["string"] and part["string"][1:].startswith("*** Begin Patch"):
            calls.append(("apply_patch", {"input": _literal(part["string"])}))
    return [(name, given) for name, given in calls if "${" not in given.get("cmd", "")]


def _literal(source: str) -> str:
    """Return the value of a JavaScript string."""
    try:
        return str(storable(json.loads(source)))
    except ValueError:
        return _ESCAPE.sub(lambda escape: {"n": "\n", "t": "\t"}.get(escape[1], escape[1]), source[1:-1])
