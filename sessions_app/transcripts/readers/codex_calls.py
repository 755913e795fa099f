"""Codex's tool calls, joined to their results, which may come in a later run of records.

One call can become several events: one for each file of a patch, and for each call that a script makes. A command
that outlasts its call stays pending, and gathers what the calls that poll it are told.
"""

from __future__ import annotations

from collections.abc import Callable

from sessions_app.common import tools
from sessions_app.common.agents import codex
from sessions_app.transcripts.branches import branch_in, may_name_branch
from sessions_app.transcripts.decoding import as_object
from sessions_app.transcripts.event_keys import event_key
from sessions_app.transcripts.events import PART, Author, Event, Kind, Outcome
from sessions_app.transcripts.fields import Record, as_dict, as_name, as_text, blocks_of
from sessions_app.transcripts.parsed import Parsed, Result, shorten_input
from sessions_app.transcripts.readers.codex_output import HOOK_DENIAL, Output, calls_in_script, exited, read_output

_SCRIPT = "exec"
_MAX_OPEN = 100  # calls that wait for a result; a client that was killed leaves some for good


class Calls:
    """The state keeps `open` calls by id, and the id of the call that started each `running` process.

    An open call lists its `parts`, each as its event's call id and a digest of what it does.
    """

    def __init__(self, parsed: Parsed, new_event: Callable[[Kind, Author], Event]) -> None:
        self.parsed, self.new_event = parsed, new_event
        self.open: dict[str, Record] = parsed.state.setdefault("open", {})
        self.running: dict[str, str] = parsed.state.setdefault("running", {})

    def start(self, item: Record) -> None:
        kind, name = as_name(item.get("type")), as_name(item.get("name"))
        if namespace := as_name(item.get("namespace")):
            name = f"{namespace.rstrip('_')}__{name}" if namespace.startswith("mcp__") else name
        text = as_text(item.get("input"))
        given = as_object(item.get("arguments", item.get("action"))) or ({"input": text} if text else {})
        name = name or kind.removesuffix("_call")
        inner = calls_in_script(text) if name == _SCRIPT else []
        if name == _SCRIPT:  # the script stands in for arguments that were not read from it
            given = {"description": text}
        call: Record = {"name": name, "parts": [], "made": 0}
        call_id = as_name(item.get("call_id") or item.get("id"))
        for native, arguments in inner or [(name, given)]:
            call_id = self._add(
                call_id, call, native, codex.calls(native, arguments or given, self.parsed.state["cwd"])
            )
            if native in ("write_stdin", "wait") and len(inner) <= 1:
                call["polls"] = as_name(f"{native} {arguments.get('session_id', arguments.get('cell_id'))}")
        if name == "request_user_input":
            asked = blocks_of(given.get("questions"))
            call["asked"] = {as_name(one.get("id")): as_text(one.get("question"))[:1000] for one in asked}
        self.open[call_id] = call
        if kind == "web_search_call":  # it has no output
            self._settle(call_id, Output("", Outcome.OK))
        for table in (self.open, self.running):
            if len(table) > _MAX_OPEN:
                del table[min(table)]

    def answer(self, item: Record) -> None:
        """Take the output that the agent was given."""
        call_id, output = as_name(item.get("call_id")), read_output(item.get("output"))
        if (polled := self.running.get(self.open.get(call_id, {}).get("polls", ""))) in self.open:
            self._settle(polled or "", output, continues=True)
            output = Output("", Outcome.OK)
        elif call_id in self.open and "polls" in self.open[call_id] and output.outcome != Outcome.REFUSED:
            output = Output(output.text, Outcome.OK)
        elif call_id in self.open and output.running:
            poller = "wait" if self.open[call_id]["name"] == _SCRIPT else "write_stdin"
            self.running[f"{poller} {output.running}"] = call_id
        self._settle(call_id, output)

    def end(self, item: Record) -> None:
        """Take Codex's own note that a command or a patch ended: the only record of how a script's calls went."""
        call_id, declined = as_name(item.get("call_id") or item.get("id")), item.get("status") == "declined"
        text = as_text(item.get("aggregated_output")) or as_text(item.get("stdout")) + as_text(item.get("stderr"))
        if declined:
            output = Output(text, Outcome.REFUSED)
        elif type(code := item.get("exit_code")) is int:
            output = exited(code, text)
        else:
            output = exited(item.get("status") == "failed" or item.get("success") is False, text)
        if call_id in self.open and (declined or call_id in self.running.values()):
            self._settle(call_id, output)
        elif call_id.startswith(f"{_SCRIPT}-"):
            self._end_inner(item, output)

    def _end_inner(self, item: Record, output: Output) -> None:
        if "changes" in item:
            native, done = "apply_patch", [_edit(*change) for change in as_dict(item["changes"]).items()]
        else:
            native, done = "exec_command", [(tools.SHELL, {"command": codex.shell_line(item.get("command"))})]
        latest = self.parsed.state.get("script", "")
        for translated in done:
            waiting = [call for call in self.open.values() if call["name"] == _SCRIPT]
            found = [(call, part) for call in waiting for part in call["parts"] if part[1] == _digest(translated)]
            if not found and latest in self.open:  # the script computed it
                self._add(latest, self.open[latest], native, [translated])
                found = [(self.open[latest], self.open[latest]["parts"][-1])]
            if found:
                call, part = min(found, key=lambda one: (one[0] is not self.open.get(latest), one[1][0]))
                call["parts"].remove(part)
                self.parsed.settle(part[0], Result(output.text, output.outcome, {}))
                self._follow_branch(call, output)

    def _add(self, call_id: str, call: Record, native: str, translated: list[tools.Call]) -> str:
        """Make an event for each translated call. Returns the call's id, which is the first event's if it had none."""
        for name, arguments in translated:
            event = self.new_event(Kind.TOOL, Author.AGENT)
            call_id = call_id or event.uuid
            self.parsed.set_call(event, native, name, arguments)
            event.call_id = f"{call_id[:190]}{PART}{call['made']}" if call["made"] else call_id
            call["made"] += 1
            call["parts"].append([event.call_id, _digest((name, arguments))])
            if name == tools.SHELL and may_name_branch(arguments, self.parsed.state["cwd"]):
                call["git"] = True
            call["ours"] = call.get("ours") or name.startswith(tools.OWN_PREFIX)
        if call["name"] == _SCRIPT:
            self.parsed.state["script"] = call_id
        return call_id

    def _follow_branch(self, call: Record, output: Output) -> None:
        if "git" in call and (branch := branch_in(output.text)):
            self.parsed.state["branch"] = branch

    def _settle(self, call_id: str, output: Output, continues: bool = False) -> None:
        if not (call := self.open.get(call_id)):
            return
        self._follow_branch(call, output)
        script, parts = call["name"] == _SCRIPT, call["parts"]
        text, outcome = "" if call["ours"] else output.text, output.outcome
        if script and outcome == Outcome.OK and HOOK_DENIAL in text and self.parsed.state.get("notes_ends"):
            outcome = Outcome.BLOCKED  # the script caught the denial; what did run has been settled
        # In a script that went well, a command whose end is not yet noted is still running.
        waits = [part for part in parts if script and outcome == Outcome.OK and self.parsed.state.get("notes_ends")]
        waits = [part for part in waits if part[1].startswith(tools.SHELL)]
        for number, (part_id, _) in enumerate(parts):
            result = Result(text, outcome, _detail(call, text), continues)
            if parts[number] in waits:
                result.outcome = Outcome.PENDING
            if script and number:  # one output serves them all, and a failure stopped those after the first
                result.output, result.outcome = "", result.outcome if outcome == Outcome.OK else Outcome.PENDING
            self.parsed.settle(part_id, result)
        if outcome != Outcome.PENDING:
            call["parts"] = waits
            if not waits:
                del self.open[call_id]
            for process in [process for process, starter in self.running.items() if starter == call_id]:
                del self.running[process]


def _detail(call: Record, output: str) -> Record:
    if call["name"] == "spawn_agent" and (child := as_name(as_object(output).get("agent_id"))):
        return {"subagent": child}
    given = as_dict(as_object(output).get("answers")) if "asked" in call else {}
    chosen = {question: as_dict(given.get(key)).get("answers") for key, question in call.get("asked", {}).items()}
    answers = {question: ", ".join(map(str, ones)) for question, ones in chosen.items() if isinstance(ones, list)}
    return {"answers": shorten_input(answers)} if answers else {}


def _edit(path: str, change: object) -> tools.Call:
    if tools.text_of(change, "type") == "add":
        return tools.WRITE, {"file_path": path, "content": tools.text_of(change, "content")}
    return tools.edit(tools.text_of(change, "move_path") or path, codex.hunks(tools.text_of(change, "unified_diff")))


def _digest(call: tools.Call) -> str:
    """What a call is known by when its end is noted: its command or its file."""
    if command := tools.command_of(*call):
        return f"{tools.SHELL} {event_key(command)}"
    return str(event_key(tools.file_of(call[1])))
