"""Runs the real Claude Code, offline, against a model that says what it is told to."""

import json
import subprocess
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

KEY = "not-a-key"


def call(name, **given):
    return {"type": "tool_use", "id": f"toolu_{uuid4().hex}", "name": name, "input": given}


def _stream(block, model):
    is_call = block["type"] == "tool_use"
    usage = {"input_tokens": 10, "output_tokens": 5}
    message = {"id": f"msg_{uuid4().hex}", "type": "message", "role": "assistant", "model": model, "content": []}
    delta = (
        {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        if is_call
        else block | {"type": "text_delta"}
    )
    events = {
        "message_start": {"message": message | {"usage": usage}},
        "content_block_start": {"index": 0, "content_block": block | ({"input": {}} if is_call else {"text": ""})},
        "content_block_delta": {"index": 0, "delta": delta},
        "content_block_stop": {"index": 0},
        "message_delta": {"delta": {"stop_reason": "tool_use" if is_call else "end_turn"}, "usage": usage},
        "message_stop": {},
    }
    return "".join(f"event: {name}\ndata: {json.dumps(data | {'type': name})}\n\n" for name, data in events.items())


@contextmanager
def scripted_model(home, waiting, sent, for_subagent=None):
    """Yields the client's environment. The model makes the `waiting` calls in turn and then says "Done.".

    `for_subagent` is a subagent's task, and the calls to make in the conversation that starts with it.
    A call with `once_sent` waits until the conversation holds that text.
    """

    class Model(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if not body.get("stream"):
                return self.send_error(404)
            if body.get("tools"):  # the client also asks for a title, with none
                sent.append(json.dumps(body["messages"], ensure_ascii=False))
            is_subagent = for_subagent and for_subagent[0] in json.dumps(body["messages"][0])
            calls = for_subagent[1] if is_subagent else waiting
            is_due = calls and body.get("tools") and calls[0].get("once_sent", "") in sent[-1]
            block = calls.pop(0) if is_due else {"type": "text", "text": "Done."}
            block.pop("once_sent", None)
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            return self.wfile.write(_stream(block, body["model"]).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as model:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        (home / "tmp").mkdir(exist_ok=True)
        env = {"PATH": "/usr/bin:/bin", "SHELL": "/bin/bash", "LANG": "C.UTF-8", "HOME": str(home)}
        env |= {"CLAUDE_CONFIG_DIR": str(home / ".claude"), "TMPDIR": str(home / "tmp")}
        env |= {"CLAUDE_CODE_TMPDIR": str(home / "tmp"), "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        try:
            yield env | {"ANTHROPIC_BASE_URL": f"http://127.0.0.1:{model.server_port}", "ANTHROPIC_API_KEY": KEY}
        finally:
            model.shutdown()


def run_claude(binary, home, cwd, prompt, *calls, flags=(), shell=None):
    """Runs one headless session. Returns the conversation of each request that the model was sent."""
    sent = []
    with scripted_model(home, list(calls), sent) as env:
        env |= shell or {}
        command = [binary, "-p", prompt, *flags]
        done = subprocess.run(command, env=env, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    return sent


class Terminal:
    """An interactive session in tmux. `sent` is the conversation of each request to the model."""

    def __init__(self, env, waiting, sent):
        self.env, self.waiting, self.sent, self.name = env, waiting, sent, uuid4().hex[:12]

    def tmux(self, *arguments):
        command = ["tmux", "-L", self.name, *map(str, arguments)]
        return subprocess.run(command, env=self.env, capture_output=True, text=True, check=True).stdout

    def screen(self):
        """What the terminal shows, as one line."""
        return " ".join(self.tmux("capture-pane", "-p", "-S", "-200").replace("│", " ").split())

    def shows(self, text, seconds=90):
        """Waits for `text`, and returns the screen. The limit only ends a test that hangs."""
        deadline = time.monotonic() + seconds
        while text not in (screen := self.screen()):
            assert time.monotonic() < deadline, f"{text!r} never appeared in: {screen}"
            time.sleep(0.2)
        return screen

    def say(self, prompt, *calls):
        """Types a prompt, to which the model answers with `calls`."""
        self.waiting += calls
        self.tmux("send-keys", "-l", prompt)
        self.shows(prompt)
        self.press("Enter")

    def press(self, key):
        time.sleep(1)  # the client ignores a key that comes just after a dialog opens, or with pasted text
        self.tmux("send-keys", key)


@contextmanager
def open_claude(binary, home, cwd, flags=()):
    """Starts an interactive session, past the questions of a first start."""
    file = home / ".claude/.claude.json"
    answered = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": [KEY], "rejected": []},
        "projects": {str(cwd): {"hasTrustDialogAccepted": True}},
    }
    file.write_text(json.dumps((json.loads(file.read_text()) if file.exists() else {}) | answered))
    waiting, sent = [], []
    with scripted_model(home, waiting, sent) as env:
        terminal = Terminal(env, waiting, sent)
        terminal.tmux(
            "new-session", "-d", "-x", 160, "-y", 60, "-c", cwd, binary, "--permission-mode", "manual", *flags
        )
        try:
            terminal.shows("❯")
            yield terminal
        finally:
            terminal.tmux("kill-server")
