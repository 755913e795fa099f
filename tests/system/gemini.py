"""Runs the real Gemini, offline, against a model that says what it is told to."""

from contextlib import contextmanager

from tests.installation import eventually
from tests.system.scripted import Client, serving

MODEL = "gemini-2.5-pro"  # with "auto", each prompt would first go to a routing model
SETTINGS = """\
{
  // Nothing leaves this machine.
  "privacy": {"usageStatisticsEnabled": false},
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
  "security": {"auth": {"selectedType": "gemini-api-key"}}
}
"""


class Gemini(Client):
    provider = "gemini"

    @staticmethod
    def call(name, **arguments):
        return {"functionCall": {"name": name, "args": arguments}}

    def shell(self, line):
        return self.call("run_shell_command", command=line)

    def write(self, path, text):
        return self.call("write_file", file_path=path, content=text)

    def search(self, query):
        return self.call("mcp_toldonce_search_sessions", query=query)

    def run(self, prompt, *replies):
        return self.headless(["--yolo", "-p", prompt], replies)

    @contextmanager
    def open(self):
        with self.interactive(["--yolo"]) as terminal:
            terminal.shows("Type your message")
            yield terminal

    @staticmethod
    def wait_until_idle(terminal):
        """It drops the keys that come while a command runs, and takes no command during a turn."""

        def is_idle():
            screen = terminal.tmux("capture-pane", "-p")
            return "Type your message" in screen and "esc to cancel" not in screen and "Executing Hook" not in screen

        eventually(is_idle, seconds=60)

    @contextmanager
    def with_model(self):
        (self.home / ".gemini").mkdir(exist_ok=True)
        (self.home / ".gemini/settings.json").write_text(SETTINGS)
        with serving(self._answer) as url:
            self.env |= {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "not-a-key", "GEMINI_MODEL": MODEL}
            self.env |= {"GEMINI_CLI_HOME": str(self.home), "GEMINI_CLI_TRUST_WORKSPACE": "true"}
            self.env |= {"GEMINI_CLI_NO_RELAUNCH": "true"}
            yield self

    def _answer(self, path, request):
        if ":streamGenerateContent" not in path:
            return None
        part = {"text": reply} if isinstance(reply := self.reply_to(request), str) else reply
        usage = {"promptTokenCount": 10, "candidatesTokenCount": 5, "totalTokenCount": 15}
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        return [{"candidates": [candidate], "usageMetadata": usage, "modelVersion": MODEL}]
