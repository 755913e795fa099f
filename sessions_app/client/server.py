"""Talking to the server that `connect` named."""

from __future__ import annotations

import _thread

from sessions_app.client import briefings, quick_json, transport
from sessions_app.client.state import State

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Unavailable(Exception):
    """The server cannot be used just now; the message says why."""


class Refused(Unavailable):
    def __init__(self, status: int, answer: dict[str, Any], retry_after: str) -> None:
        super().__init__(f"the server answered {status}: {answer.get('detail', 'no cause given')}")
        self.status, self.answer = status, answer
        self.retry_after = int(retry_after) if retry_after.isdigit() else 60


class Revoked(Unavailable):
    """The server no longer takes the token. Unlike an outage, this does not pass."""

    def __init__(self) -> None:
        super().__init__("this device's token is unknown or revoked, so the server's rules and guards are off here")


class Server:
    def __init__(self, url: str, token: str, state: State | None = None) -> None:
        """`state` holds the copies of rules and guards that this token fetched. They go when it is revoked."""
        self.url, self.token, self.state = url, token, state

    @classmethod
    def connected(cls, state: State) -> Server | None:
        saved = state.connection()
        return cls(saved["url"], saved["token"], state) if saved else None

    def check_token(self) -> None:
        """Raises `Revoked` if the server refuses the token, and `Unavailable` if it cannot be asked."""
        self.request("GET", "api/agents/filters", None, seconds=5)

    def post(self, route: str, body: object, seconds: float = 30) -> dict[str, Any]:
        return self.request("POST", f"api/agents/{route}", quick_json.dumps(body).encode(), seconds)

    def post_within(self, route: str, body: object, seconds: float) -> dict[str, Any]:
        """A socket's timeout covers neither looking a name up nor an answer that trickles in; this does."""
        outcome: list[dict[str, Any] | Unavailable] = []
        running = _thread.allocate_lock()  # `threading` is too slow an import for a hook

        def attempt() -> None:
            try:
                outcome.append(self.post(route, body))
            except Unavailable as error:
                outcome.append(error)
            finally:
                running.release()

        running.acquire()
        _thread.start_new_thread(attempt, ())
        running.acquire(timeout=max(seconds, 0))
        result = outcome[0] if outcome else Unavailable("the server did not answer in time")
        if isinstance(result, Unavailable):
            raise result
        return result

    def upload(self, query: dict[str, Any], gzipped: bytes) -> dict[str, Any]:
        from urllib.parse import urlencode

        headers = {"Content-Type": "application/x-ndjson", "Content-Encoding": "gzip"}
        return self.request("POST", f"api/agents/ingest?{urlencode(query, errors='replace')}", gzipped, 120, headers)

    def request(
        self, method: str, path: str, body: bytes | None, seconds: float, headers: dict[str, str] | None = None
    ) -> dict[str, Any]:
        """No proxy is used and no redirect followed: the token goes only where the user said."""
        sent = {"X-Agents-Token": self.token, "Content-Type": "application/json"} | (headers or {})
        try:
            status, received, data = transport.send(method, f"{self.url}/{path}", sent, body or b"", seconds)
        except OSError as error:
            raise Unavailable(f"the server at {self.url} is not answering ({error})") from None
        try:
            answer = dict(quick_json.loads(data))
        except (ValueError, TypeError):
            raise Refused(status, {"detail": "this is not a Toldonce answer"}, "") from None
        if status == 401 and "revoked" in str(answer.get("detail")):  # a proxy's own 401 is only an outage
            if self.state:
                drop_copies(self.state)
            raise Revoked
        if status != 200:
            raise Refused(status, answer, received.get("retry-after", ""))
        return answer


def drop_copies(state: State) -> None:
    """Remove this machine's copies of a server's rules, guards and remedies."""
    briefings.drop_all(state)
    state.remove(*state.names("guards"))
