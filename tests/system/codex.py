"""Runs the real Codex, offline, against a model that says what it is told to."""

import json
from contextlib import contextmanager
from uuid import uuid4

from tests.system.scripted import Client, serving

OFFLINE = (
    'model_provider="scripted"',
    "check_for_update_on_startup=false",
    "analytics.enabled=false",
    "feedback.enabled=false",
    "features.plugins=false",
    "features.apps=false",
)


class Codex(Client):
    provider = "codex"

    @staticmethod
    def script(tool, arguments):
        """Its default model calls every tool from JavaScript."""
        code = f"text(await tools.{tool}({json.dumps(arguments)}))"
        return {"type": "custom_tool_call", "call_id": f"call_{uuid4().hex}", "name": "exec", "input": code}

    def shell(self, line):
        return self.script("exec_command", {"cmd": line, "yield_time_ms": 30000})

    def write(self, path, text):
        return self.script("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+{text}\n*** End Patch")

    def search(self, query):
        return self.script("mcp__toldonce__search_sessions", {"query": query})

    def run(self, prompt, *replies, trusting=True):
        """`trusting` stands in for the user's trust in the hooks, for this run."""
        trust = ["--dangerously-bypass-hook-trust"] if trusting else []
        return self.headless(["exec", *self.flags, *trust, "-s", "danger-full-access", prompt], replies)

    @contextmanager
    def open(self):
        """A first interactive session, in which the user trusts the hooks when asked."""
        folder = f'projects={{"{self.cwd}"={{trust_level="trusted"}}}}'
        with self.interactive([*self.flags, "-c", folder, "-s", "danger-full-access", "-a", "never"]) as terminal:
            terminal.shows("2. Trust all and continue")
            terminal.press("Down")
            terminal.press("Enter")
            terminal.shows("Ask Codex")
            yield terminal

    @contextmanager
    def with_model(self):
        with serving(self._answer) as url:
            provider = f'model_providers.scripted={{name="scripted",base_url="{url}/v1",env_key="SCRIPTED_KEY"}}'
            self.flags = [word for setting in (*OFFLINE, provider) for word in ("-c", setting)]
            self.env |= {"CODEX_HOME": str(self.home / ".codex"), "SCRIPTED_KEY": "not-a-key"}
            (self.home / ".codex").mkdir(exist_ok=True)
            yield self

    def _answer(self, path, request):
        asked_for = request.get("text", {}).get("format", {}).get("schema", {}).get("properties", {})
        if path != "/v1/responses" or "title" in asked_for:  # the terminal client also asks for a session's title
            return None
        if isinstance(item := self.reply_to(request), str):
            item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": item}]}
        response = {"id": f"resp_{uuid4().hex}"}
        usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
        return [
            {"type": "response.created", "response": response},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": response | {"usage": usage}},
        ]
