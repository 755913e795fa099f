"""Talking to the server that `connect` named."""

import base64
import http.client
import ipaddress
import json
import ssl
import threading
from contextlib import closing
from typing import Any
from urllib.parse import unquote, urlencode, urlsplit

from sessions_app.client import protocol, saved_copies
from sessions_app.client.state import Connection, State

SERVER_IS_OLDER = "the server runs an older release than this machine, so it must be upgraded or restarted"
BAD_PROXY = "HTTPS_PROXY is not an address such as http://proxy.example.com:3128"


class Unavailable(Exception):
    """The server cannot be used just now; the message says why."""


class NoAnswer(Unavailable):
    """A request may have arrived, so the server may have acted on it, or may still."""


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
    def __init__(self, url: str, token: str, state: State | None = None, ca: str = "", is_own: bool = False) -> None:
        """`state` holds the copies of rules and guards that this token fetched. They are removed if it is revoked."""
        self.url = url
        self.token = token
        self.state = state
        self.ca = ca
        self.is_own = is_own  # whatever goes to any other server than this machine's is redacted first

    @classmethod
    def of(cls, saved: Connection, state: State | None = None) -> "Server":
        return cls(saved["url"], saved["token"], state, saved.get("ca", ""), saved["local"])

    @classmethod
    def connected(cls, state: State) -> "Server | None":
        saved = state.connection()
        return cls.of(saved, state) if saved else None

    def check_token(self) -> None:
        """Raises `Revoked` if the server refuses the token, and `Unavailable` if it cannot be used."""
        self.request("GET", "api/agents/filters", None, seconds=5)

    def post(self, route: str, body: object, seconds: float = 30) -> Any:
        return self.request("POST", f"api/agents/{route}", json.dumps(body).encode(), seconds)

    def post_within(self, route: str, body: object, seconds: float) -> Any:
        """Posts under a strict deadline. A socket's timeout covers neither a name lookup nor a trickling answer."""
        outcomes: list[Any] = []

        def attempt() -> None:
            try:
                outcomes.append(self.post(route, body))
            except Exception as error:
                outcomes.append(error)

        thread = threading.Thread(target=attempt, daemon=True)
        thread.start()
        thread.join(seconds)
        if not outcomes:
            raise NoAnswer("the server did not answer in time")
        if isinstance(outcomes[0], Exception):
            raise outcomes[0]
        return outcomes[0]

    def upload(self, query: dict[str, object], gzipped: bytes) -> dict[str, Any]:
        headers = {"Content-Type": "application/x-ndjson", "Content-Encoding": "gzip"}
        return self.request("POST", f"api/agents/ingest?{urlencode(query, errors='replace')}", gzipped, 120, headers)

    def request(
        self, method: str, path: str, body: bytes | None, seconds: float, headers: dict[str, str] | None = None
    ) -> dict[str, Any]:
        """Returns the JSON answer. No redirect is followed, so the token goes nowhere else."""
        usual_headers = {
            "X-Agents-Token": self.token,
            "Content-Type": "application/json",
            "User-Agent": "toldonce",  # firewalls refuse a request that has none
            protocol.VERSION_HEADER: str(protocol.VERSION),
        }
        with closing(self._connect(seconds)) as connection:
            try:
                connection.request(method, f"{urlsplit(self.url).path}/{path}", body, usual_headers | (headers or {}))
                response = connection.getresponse()
                data = response.read()
            except (OSError, http.client.HTTPException) as error:
                raise NoAnswer(f"the server at {self.url} is not answering ({error})") from None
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

    def _connect(self, seconds: float) -> http.client.HTTPConnection:
        url = urlsplit(self.url)
        try:
            if url.scheme == "https":
                connection: http.client.HTTPConnection = _secure_connection(url.netloc, self.ca, seconds)
            else:
                connection = http.client.HTTPConnection(url.netloc, timeout=seconds)
            connection.connect()
        except ssl.SSLCertVerificationError as error:
            raise Unavailable(
                f"the certificate of {self.url} is not trusted ({error.verify_message}). "
                "For a private authority, give its certificate to `toldonce connect --ca FILE`"
            ) from None
        except (OSError, http.client.HTTPException) as error:
            raise Unavailable(f"the server at {self.url} is not answering ({error})") from None
        return connection


def may_have_acted(error: Exception) -> bool:
    """Returns whether the server may have done what a failed request asked."""
    return isinstance(error, NoAnswer) or (isinstance(error, Refused) and error.status >= 500)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _secure_connection(address: str, ca: str, seconds: float) -> http.client.HTTPSConnection:
    """Returns a connection, tunnelled through `HTTPS_PROXY` if that applies. A tunnel shows the proxy no token."""
    import urllib.request  # a slow import, which a hook that asks this machine's own server can do without

    context = ssl.create_default_context()
    if ca:
        context.load_verify_locations(cadata=ca)
    direct = http.client.HTTPSConnection(address, timeout=seconds, context=context)
    setting = urllib.request.getproxies().get("https")
    if not setting or is_loopback(direct.host) or urllib.request.proxy_bypass(address):
        return direct
    try:
        proxy = urlsplit(setting if "://" in setting else f"http://{setting}")
        port = proxy.port or 80
    except ValueError:
        raise Unavailable(BAD_PROXY) from None
    if proxy.scheme != "http" or not proxy.hostname:
        raise Unavailable(BAD_PROXY)
    login = base64.b64encode(unquote(f"{proxy.username}:{proxy.password or ''}").encode()).decode()
    tunnelled = http.client.HTTPSConnection(proxy.hostname, port, timeout=seconds, context=context)
    tunnelled.set_tunnel(direct.host, direct.port, {"Proxy-Authorization": f"Basic {login}"} if proxy.username else {})
    return tunnelled
