"""Talking to the server that `connect` named."""

import http.client
import json
import queue
import threading
from contextlib import closing
from typing import Any
from urllib.parse import urlencode, urlsplit

from sessions_app.client import protocol, saved_copies
from sessions_app.client.state import State

SERVER_IS_OLDER = "the server runs an older release than this machine, so it must be upgraded or restarted"


class Unavailable(Exception):
    """The server cannot be used just now; the message says why."""


class Refused(Unavailable):
    """The server answered with an error."""

    def __init__(self, status: int, answer: dict[str, Any], retry_after: str = "") -> None:
        super().__init__(f"the server answered {status}: {answer.get('detail', 'no cause given')}")
        self.status = status
        self.answer = answer
        self.retry_after = int(retry_after) if retry_after.isdigit() else 60


class Revoked(Unavailable):
    """The server no longer takes the token. Unlike an outage, this does not pass."""

    def __init__(self) -> None:
        super().__init__("this device's token is unknown or revoked, so the server's rules and guards are off here")


class Server:
    def __init__(self, url: str, token: str, state: State | None = None) -> None:
        """`state` holds the copies of rules and guards that this token fetched. They are removed if it is revoked."""
        self.url = url
        self.token = token
        self.state = state

    @classmethod
    def connected(cls, state: State) -> "Server | None":
        saved = state.connection()
        return cls(saved["url"], saved["token"], state) if saved else None

    def check_token(self) -> None:
        """Raises `Revoked` if the server refuses the token, and `Unavailable` if it cannot be used."""
        self.request("GET", "api/agents/filters", None, seconds=5)

    def post(self, route: str, body: object, seconds: float = 30) -> Any:
        return self.request("POST", f"api/agents/{route}", json.dumps(body).encode(), seconds)

    def post_within(self, route: str, body: object, seconds: float) -> Any:
        """Posts under a strict deadline. A socket's timeout covers neither a name lookup nor a trickling answer."""
        outcomes: queue.SimpleQueue[Any] = queue.SimpleQueue()

        def attempt() -> None:
            try:
                outcomes.put(self.post(route, body))
            except Exception as error:
                outcomes.put(error)

        threading.Thread(target=attempt, daemon=True).start()
        try:
            outcome = outcomes.get(timeout=seconds)
        except queue.Empty:
            raise Unavailable("the server did not answer in time") from None
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def upload(self, query: dict[str, object], gzipped: bytes) -> dict[str, Any]:
        headers = {"Content-Type": "application/x-ndjson", "Content-Encoding": "gzip"}
        return self.request("POST", f"api/agents/ingest?{urlencode(query, errors='replace')}", gzipped, 120, headers)

    def request(
        self, method: str, path: str, body: bytes | None, seconds: float, headers: dict[str, str] | None = None
    ) -> dict[str, Any]:
        """Returns the JSON answer. No proxy is used and no redirect followed, so the token goes nowhere else."""
        url = urlsplit(self.url)
        connection_class = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
        usual_headers = {
            "X-Agents-Token": self.token,
            "Content-Type": "application/json",
            protocol.VERSION_HEADER: str(protocol.VERSION),
        }
        try:
            with closing(connection_class(url.netloc, timeout=seconds)) as connection:
                connection.request(method, f"{url.path}/{path}", body, usual_headers | (headers or {}))
                response = connection.getresponse()
                data = response.read()
        except (OSError, http.client.HTTPException) as error:
            raise Unavailable(f"the server at {self.url} is not answering ({error})") from None
        try:
            answer = dict(json.loads(data))
        except (ValueError, TypeError):
            raise Refused(response.status, {"detail": "this is not a Toldonce answer"}) from None
        if response.status == 401 and "revoked" in str(answer.get("detail")):  # a proxy's own 401 is only an outage
            if self.state:
                saved_copies.drop_all(self.state)
            raise Revoked
        if response.status != 200:
            raise Refused(response.status, answer, response.getheader("Retry-After", ""))
        return answer
