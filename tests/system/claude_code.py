"""Runs the real Claude Code, offline, against a model that says what it is told to."""

import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4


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


def run_claude(binary, home, cwd, prompt, *calls, flags=()):
    """The model makes `calls` in turn and then says "Done.". Returns the conversation of each request it was sent."""
    waiting, sent = list(calls), []

    class Model(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if not body.get("stream"):
                return self.send_error(404)
            sent.append(json.dumps(body["messages"], ensure_ascii=False))
            block = waiting.pop(0) if waiting and body.get("tools") else {"type": "text", "text": "Done."}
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
        env |= {"ANTHROPIC_BASE_URL": f"http://127.0.0.1:{model.server_port}", "ANTHROPIC_API_KEY": "not-a-key"}
        command = [binary, "-p", prompt, *flags]
        done = subprocess.run(command, env=env, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, timeout=120)
        model.shutdown()
    assert done.returncode == 0, done.stdout + done.stderr
    return sent
