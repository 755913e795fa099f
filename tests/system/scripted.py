"""What the scripted models of Codex and Gemini share."""

import json
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.system.claude_code import Terminal


@contextmanager
def serving(answer):
    """Yields the address of a server that streams the events which `answer(path, body)` returns."""

    class Model(BaseHTTPRequestHandler):
        def do_POST(self):
            events = answer(self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            if not events:
                return self.send_error(404)
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            return self.wfile.write("".join(f"data: {json.dumps(event)}\n\n" for event in events).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Client:
    """A real client in a home of its own. `sent` has each request of its latest session, as JSON.

    The model gives the scripted replies in turn, each a call or a text, and then says "Done.".
    """

    def __init__(self, binary, home, cwd):
        self.binary, self.home, self.cwd = binary, home, cwd
        self.waiting, self.sent = [], []
        (home / "tmp").mkdir(exist_ok=True)
        self.env = {"PATH": "/usr/local/bin:/usr/bin:/bin", "SHELL": "/bin/bash", "LANG": "C.UTF-8"}
        self.env |= {"HOME": str(home), "TMPDIR": str(home / "tmp")}

    def reply_to(self, request):
        self.sent.append(json.dumps(request, ensure_ascii=False))
        return self.waiting.pop(0) if self.waiting else "Done."

    def headless(self, arguments, replies):
        self.waiting[:], self.sent[:] = replies, []
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": 300}
        done = subprocess.run([self.binary, *arguments], env=self.env, cwd=self.cwd, **options)
        assert done.returncode == 0 and not self.waiting, done.stdout + done.stderr
        return list(self.sent)

    @contextmanager
    def interactive(self, arguments):
        self.sent.clear()
        terminal = Terminal(self.env, self.waiting, self.sent)
        terminal.tmux("new-session", "-d", "-x", 200, "-y", 60, "-c", self.cwd, self.binary, *arguments)
        try:
            yield terminal
        finally:
            terminal.tmux("kill-server")
