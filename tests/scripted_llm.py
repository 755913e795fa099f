"""A scripted chat server on loopback, configured as the LLM."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from learning.encoders import openai_client
from learning.llm import chat_api
from learning.memories.audit.reading import READ_FILE
from learning.memories.reader.question import READ
from learning.memories.reader.verdicts import JUDGE
from learning.summaries import llm_stage as summaries

SUMMARY = {
    "summary": "The user wanted a cart. It was added and works.",
    "title": "Shopping cart added",
    "topic": "checkout",
    "outcome": "Finished.",
    "bullets": ["Added cart.py"],
    "tags": ["Cart", "cart"],
}


def completion(content=None, usage=True, finish_reason="stop", **message):
    text = content if isinstance(content, str | None) else json.dumps(content)
    body = {"choices": [{"message": {"content": text, **message}, "finish_reason": finish_reason}]}
    return 200, {}, body | ({"usage": {"prompt_tokens": 500, "completion_tokens": 50}} if usage else {})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        task = next(
            one.task
            for one in (READ, READ_FILE, JUDGE, summaries.SUMMARY)
            if one.prompt == body["messages"][0]["content"]
        )
        self.server.requests.append((task, body, dict(self.headers)))
        scripted = self.server.dialect(body) or self.server.script[task]
        if (scripted := scripted(body) if callable(scripted) else scripted) == "hang":
            self.server.released.wait()
            return
        status, headers, answer = scripted
        data = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        with suppress(OSError):
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", "Content-Length": len(data), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.requests, self.released = f"http://127.0.0.1:{self.server_port}/v1", [], threading.Event()
        self.script = {
            "summary": completion(SUMMARY),
            "read": completion({"memories": []}),
            "audit": completion({"checked": []}),
            "pitfall": completion({"verdicts": []}),
        }
        self.dialect = lambda body: None  # the error that this kind of server gives for a request, if any

    def asked(self, task):
        """The records sent for one task."""
        return [body["messages"][1]["content"] for name, body, _ in self.requests if name == task]


@pytest.fixture
def llm(settings, no_embedder):
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        settings.LLM_MODEL, settings.LLM_URL, settings.LLM_API_KEY = "tiny", server.url, "the-configured-key"
        openai_client.connect.cache_clear()
        chat_api._refused.clear()
        yield server
        server.released.set()
        server.shutdown()
