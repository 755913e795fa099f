"""One HTTP request. Importing `http.client` takes longer than all else in a hook, so only https pays for it."""

from __future__ import annotations

import _socket

Reply = tuple[int, dict[str, str], bytes]  # the status, the headers by their names in small letters, and the body


def send(method: str, url: str, headers: dict[str, str], body: bytes, seconds: float) -> Reply:
    """Raises `OSError` if no whole reply comes. No proxy is used and no redirect followed."""
    scheme, _, rest = url.partition("://")
    address, _, path = rest.partition("/")
    if scheme.lower() == "https":
        return _send_secure(method, address, f"/{path}", headers, body, seconds)
    headers = {"Host": address, "Connection": "close", "Content-Length": str(len(body))} | headers
    lines = [f"{method} /{path} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items()), "", ""]
    connection = _connect(address, seconds)
    try:
        connection.sendall("\r\n".join(lines).encode() + body)
        return _receive(connection)
    except (ValueError, IndexError):
        raise OSError("its reply is cut short, or is not HTTP") from None
    finally:
        connection.close()


def _send_secure(method: str, address: str, path: str, headers: dict[str, str], body: bytes, seconds: float) -> Reply:
    import http.client

    connection = http.client.HTTPSConnection(address, timeout=seconds)
    try:
        connection.request(method, path, body or None, headers)
        response = connection.getresponse()
        return response.status, {name.lower(): value for name, value in response.getheaders()}, response.read()
    except http.client.HTTPException as error:
        raise OSError(str(error)) from None
    finally:
        connection.close()


def _connect(address: str, seconds: float) -> _socket.socket:
    """Connect to such as `localhost:8000` or `[::1]`, trying each address that the name has."""
    host, _, port = address.rpartition(":") if ":" in address.rpartition("]")[2] else (address, "", "")
    name, failure = host.strip("[]").encode(), OSError()  # a `str` would load the IDNA codec
    for family, kind, protocol, _, target in _socket.getaddrinfo(name, port or "80", 0, _socket.SOCK_STREAM):
        connection = None
        try:
            connection = _socket.socket(family, kind, protocol)
            connection.settimeout(seconds)
            connection.connect(target)
            return connection
        except OSError as error:
            failure = error
            if connection:
                connection.close()
    raise failure


def _receive(connection: _socket.socket) -> Reply:
    received = b""
    while b"\r\n\r\n" not in received and (more := connection.recv(65536)):
        received += more
    head, start = received.split(b"\r\n\r\n", 1)
    first, *lines = head.decode("latin-1").split("\r\n")
    headers = {name.lower(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
    body, length = bytearray(start), int(headers.get("content-length", -1))
    while not 0 <= length <= len(body) and (more := connection.recv(65536)):
        body += more
    if len(body) < length:
        raise ValueError
    is_chunked = headers.get("transfer-encoding", "").lower() == "chunked"
    return int(first.split()[1]), headers, _join_chunks(bytes(body)) if is_chunked else bytes(body)


def _join_chunks(body: bytes) -> bytes:
    """`2\\r\\n{}\\r\\n0\\r\\n\\r\\n` is `{}`."""
    joined = b""
    while True:
        line, _, rest = body.partition(b"\r\n")
        if not (size := int(line.partition(b";")[0], 16)):
            return joined
        joined, body = joined + rest[:size], rest[size + 2 :]
