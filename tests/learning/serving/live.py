"""A running session, as the hooks' route sees it."""

import time

from sessions_app.client_state import local_state


def place():
    """Where a `Transcript` is written by default."""
    return {"cwd": "/home/dev/shop", "machine": local_state().machine()}


class LiveSession:
    def __init__(self, api, sid="live", provider="claude"):
        self.api, self.told = api, {}
        self.body = {"session_id": sid, "provider": provider, "repository": place()}

    def hook(self, event, printed=True, **fields):
        response = self.api.send("hooks", self.body | {"hook_event_name": event} | self.told | fields)
        assert response.status_code == 200, response.content
        if "told" in (answer := response.json()):
            self.told = {"told": answer["told"]}
        if printed and "servings" in answer:
            receipt = {"session": self.body["session_id"], "at": time.time(), "servings": answer["servings"]}
            assert self.api.send("receipts", {"receipts": [receipt]}).status_code == 200
        return answer

    def start(self, **fields):
        return self.hook("SessionStart", **{"source": "startup", "instructions": {}} | fields)

    def say(self, prompt, **fields):
        command = prompt.split()[0][1:] if prompt.startswith(("/remember", "/suggestions", "/rules")) else ""
        return self.hook("UserPromptSubmit", prompt=prompt, command=command, **fields)
