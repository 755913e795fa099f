"""Codex's tool calls, joined to their results, which may come in a later run of records.

One call can become several events, its parts: one for each file of a patch, and one for each call that a script makes.
A command that outlasts its call stays pending, and gathers the output of the later calls that poll it.
"""

from collections.abc import Callable
from typing import NotRequired, TypedDict

from sessions_app.common import tools
from sessions_app.common.agents import codex
from sessions_app.common.json_lines import Record
from sessions_app.common.tools import part_of
from sessions_app.transcripts.branches import branch_in, may_name_branch
from sessions_app.transcripts.decoding import as_object
from sessions_app.transcripts.events import PART, Author, Event, Kind, Outcome, event_key
from sessions_app.transcripts.fields import as_name, as_text, blocks_of
from sessions_app.transcripts.parsed import Parsed, Result, shorten_input
from sessions_app.transcripts.readers.codex_output import HOOK_DENIAL, Output, calls_in_script, exited, parse_output

_SCRIPT = "exec"  # the tool that runs JavaScript, which calls other tools
_POLLING_TOOLS = ("write_stdin", "wait")
_MAX_OPEN = 100  # calls that wait for a result; a client that was killed leaves some for good


class _OpenCall(TypedDict):
    """A call that waits for its result."""

    name: str
    parts: list[list[str]]  # for each part that has no result yet, its event's call id and its `_signature`
    made: int  # the number of events so far
    ours: NotRequired[bool]  # it calls one of our own MCP tools
    git: NotRequired[bool]  # its output may name the branch
    polls: NotRequired[str]  # the running process that it asks about
    asked: NotRequired[dict[str, str]]  # its questions to the person, by id


class CodexCalls:
    """It keeps `open`, `running` and `script`, the id of the latest script, in the reader's state."""

    def __init__(self, parsed: Parsed, add_event: Callable[[Kind, Author], Event]) -> None:
        self.parsed = parsed
        self.state = parsed.state
        self.add_event = add_event
        self.open: dict[str, _OpenCall] = self.state.setdefault("open", {})  # by call id
        self.running: dict[str, str] = self.state.setdefault("running", {})  # the call that started each process

    def read_call(self, item: Record) -> None:
        name = _tool_name(item)
        text = as_text(item.get("input"))
        if name == _SCRIPT:  # the script's text stands in for arguments that cannot be read from it
            given = {"description": text}
            inner_calls = calls_in_script(text)
        else:
            given = as_object(item.get("arguments", item.get("action"))) or ({"input": text} if text else {})
            inner_calls = []
        call = _OpenCall(name=name, parts=[], made=0)
        call_id = as_name(item.get("call_id") or item.get("id"))
        for native_name, arguments in inner_calls or [(name, given)]:
            translated = codex.calls(native_name, arguments or given, self.state["cwd"])
            call_id = self._add_parts(call_id, call, native_name, translated)
            if native_name in _POLLING_TOOLS and len(inner_calls) <= 1:
                call["polls"] = as_name(f"{native_name} {arguments.get('session_id', arguments.get('cell_id'))}")
        if name == "request_user_input":
            questions = blocks_of(given.get("questions"))
            call["asked"] = {as_name(one.get("id")): as_text(one.get("question"))[:1000] for one in questions}
        self.open[call_id] = call
        if item.get("type") == "web_search_call":  # it has no output
            self._give_output(call_id, Output("", Outcome.OK))
        for table in (self.open, self.running):
            if len(table) > _MAX_OPEN:
                del table[min(table)]

    def read_output(self, item: Record) -> None:
        """Read the output that the agent was given for a call."""
        call_id = as_name(item.get("call_id"))
        call = self.open.get(call_id)
        if not call:
            return
        output = parse_output(item.get("output"))
        polled_call = self.running.get(call.get("polls", ""))
        if polled_call and polled_call in self.open:  # the output is that of the command which it polls
            self._give_output(polled_call, output, continues=True)
            output = Output("", Outcome.OK)
        elif "polls" in call and output.outcome != Outcome.REFUSED:
            output = Output(output.text, Outcome.OK)
        elif output.running:
            polling_tool = "wait" if call["name"] == _SCRIPT else "write_stdin"
            self.running[f"{polling_tool} {output.running}"] = call_id
        self._give_output(call_id, output)

    def read_end(self, note: Record) -> None:
        """Read Codex's own note that a command or a patch ended. Nothing else says how a script's calls went."""
        call_id = as_name(note.get("call_id") or note.get("id"))
        declined = note.get("status") == "declined"
        text = as_text(note.get("aggregated_output")) or as_text(note.get("stdout")) + as_text(note.get("stderr"))
        if declined:
            output = Output(text, Outcome.REFUSED)
        elif type(note.get("exit_code")) is int:
            output = exited(note["exit_code"], text)
        else:
            failed = note.get("status") == "failed" or note.get("success") is False
            output = exited(int(failed), text)
        if call_id in self.open and (declined or call_id in self.running.values()):
            self._give_output(call_id, output)
        elif call_id.startswith(f"{_SCRIPT}-") and "changes" in note:
            for path, change in part_of(note["changes"]).items():
                self._end_script_part("apply_patch", _edit(path, change), output)
        elif call_id.startswith(f"{_SCRIPT}-"):
            command = codex.shell_line(note.get("command"))
            self._end_script_part("exec_command", (tools.SHELL, {"command": command}), output)

    def _end_script_part(self, native_name: str, ended: tools.Call, output: Output) -> None:
        """Give `output` to the part of an open script that ran the same command or patched the same file."""
        latest_id = self.state.get("script", "")
        latest = self.open.get(latest_id)
        scripts = [call for call in self.open.values() if call["name"] == _SCRIPT]
        signature = _signature(ended)
        matches = [(script, part) for script in scripts for part in script["parts"] if part[1] == signature]
        if matches:  # the latest script goes first, and then the lowest call id
            script, part = min(matches, key=lambda match: (match[0] is not latest, match[1][0]))
        elif latest:  # the script computed this call, so it has no part yet
            self._add_parts(latest_id, latest, native_name, [ended])
            script, part = latest, latest["parts"][-1]
        else:
            return
        script["parts"].remove(part)
        self.parsed.set_result(part[0], Result(output.text, output.outcome, {}))
        self._follow_branch(script, output)

    def _add_parts(self, call_id: str, call: _OpenCall, native_name: str, translated: list[tools.Call]) -> str:
        """Add an event for each translated call. Return the call's id, which is its first event's if it had none."""
        for name, arguments in translated:
            event = self.add_event(Kind.TOOL, Author.AGENT)
            call_id = call_id or event.uuid
            self.parsed.set_call(event, native_name, name, arguments)
            event.call_id = f"{call_id[:190]}{PART}{call['made']}" if call["made"] else call_id
            call["made"] += 1
            call["parts"].append([event.call_id, _signature((name, arguments))])
            if name == tools.SHELL and may_name_branch(arguments, self.state["cwd"]):
                call["git"] = True
            if name.startswith(tools.OWN_PREFIX):
                call["ours"] = True
        if call["name"] == _SCRIPT:
            self.state["script"] = call_id
        return call_id

    def _follow_branch(self, call: _OpenCall, output: Output) -> None:
        if call.get("git") and (branch := branch_in(output.text)):
            self.state["branch"] = branch

    def _give_output(self, call_id: str, output: Output, continues: bool = False) -> None:
        """Give `output` to the parts of an open call, and close the call unless something in it is still running."""
        call = self.open.get(call_id)
        if not call:
            return
        self._follow_branch(call, output)
        is_script = call["name"] == _SCRIPT
        text = "" if call.get("ours") else output.text
        outcome = output.outcome
        still_running = []
        if is_script and outcome == Outcome.OK and self.state.get("notes_ends"):
            # The parts that ran have ended by their own notes. Those that are left were denied, or are still running.
            if HOOK_DENIAL in text:
                outcome = Outcome.BLOCKED
            else:
                still_running = [part for part in call["parts"] if part[1].startswith(tools.SHELL)]
        for number, part in enumerate(call["parts"]):
            result = Result(text, Outcome.PENDING if part in still_running else outcome, _detail(call, text), continues)
            if is_script and number > 0:  # the first part has the script's one output, and its failure stopped the rest
                result.output = ""
                if outcome != Outcome.OK:
                    result.outcome = Outcome.PENDING
            self.parsed.set_result(part[0], result)
        if outcome != Outcome.PENDING:
            call["parts"] = still_running
            if not still_running:
                del self.open[call_id]
            for process in [process for process, starter in self.running.items() if starter == call_id]:
                del self.running[process]


def _tool_name(item: Record) -> str:
    name = as_name(item.get("name"))
    namespace = as_name(item.get("namespace"))
    if namespace.startswith("mcp__"):
        return f"{namespace.rstrip('_')}__{name}"
    return name or as_name(item.get("type")).removesuffix("_call")


def _detail(call: _OpenCall, output: str) -> Record:
    """Return what an event keeps of a call's output besides its text: a subagent's id, or the person's answers."""
    if call["name"] == "spawn_agent" and (subagent := as_name(as_object(output).get("agent_id"))):
        return {"subagent": subagent}
    answers = {}
    for question_id, question in call.get("asked", {}).items():
        chosen = part_of(as_object(output), "answers", question_id).get("answers")
        if isinstance(chosen, list):
            answers[question] = ", ".join(map(str, chosen))
    return {"answers": shorten_input(answers)} if answers else {}


def _edit(path: str, change: object) -> tools.Call:
    """Return the call for one file of a patch that Codex noted as ended."""
    if tools.text_of(change, "type") == "add":
        return tools.WRITE, {"file_path": path, "content": tools.text_of(change, "content")}
    return tools.edit(tools.text_of(change, "move_path") or path, codex.hunks(tools.text_of(change, "unified_diff")))


def _signature(call: tools.Call) -> str:
    """Return a hash of a call's command or file, by which the note of its end is matched to it."""
    name, arguments = call
    if command := tools.command_of(name, arguments):
        return f"{tools.SHELL} {event_key(command)}"
    return str(event_key(tools.file_of(arguments)))
