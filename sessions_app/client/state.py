"""The client's small files, kept in `client/` in the data folder."""

from __future__ import annotations

import marshal
import os
import time

from sessions_app.client import quick_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

CONNECTION = "connection.json"
LLM_RUNS = "llm-runs"  # in the data folder: where an agent is run as our LLM. Its sessions are never kept.
# Losing one of these would turn guards off or let ignored sessions in, so each is flushed to disk and has a spare.
_VITAL = ("guards/", CONNECTION, "machine", "ignored")
_LONGEST_PAUSE = 10_000 * 86400  # `pause` takes four digits of days


class State:
    """Values by name. Caches use `marshal`, which needs no import."""

    def __init__(self, data_folder: str | os.PathLike[str]) -> None:
        self.data_folder = os.fspath(data_folder)
        self.folder = os.path.join(self.data_folder, "client")

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def text(self, name: str) -> str:
        return str(self._load(name, _as_text) or "")

    def save_text(self, name: str, text: str) -> None:
        self._write(name, text.replace("\0", "").encode(errors="replace"))

    def cached(self, name: str) -> dict[str, Any]:
        value = self._load(name, marshal.loads)
        return value if isinstance(value, dict) else {}

    def cache(self, name: str, value: dict[str, Any]) -> None:
        """On a full disk the old value stays and the hook carries on; `status` reports the disk."""
        try:
            self._write(name, marshal.dumps(value, 4))
        except OSError:
            return

    def names(self, folder: str) -> list[str]:
        found = os.listdir(self.path(folder)) if os.path.isdir(self.path(folder)) else []
        return [f"{folder}/{name}" for name in sorted(found) if not name.startswith(".")]

    def remove(self, *names: str) -> None:
        for path in (path for name in names for path in self._copies(name)):
            try:  # noqa: SIM105 - contextlib is too slow an import for a hook
                os.remove(path)
            except FileNotFoundError:
                pass

    def connection(self) -> dict[str, Any]:
        """The `url`, `token` and `mcp_token` that `connect` saved, and whether the server is `local`. Empty if none."""
        saved = self._load(CONNECTION, quick_json.loads)
        return saved if isinstance(saved, dict) and {"url", "token", "mcp_token", "local"} <= saved.keys() else {}

    def machine(self) -> str:
        """A random name for this machine. Host names change with the network."""
        if not self.text("machine"):
            damaged = os.path.exists(self.path("machine"))
            self._write("machine", os.urandom(8).hex().encode(), replace=damaged)
        return self.text("machine")

    def paused_until(self) -> float:
        """When the pause ends, or 0 if there is none."""
        until = self._load("paused", float) or 0
        return until if time.time() < until < time.time() + _LONGEST_PAUSE else 0

    def ignored(self) -> list[str]:
        """Folders and remotes that are kept out."""
        return [line for line in self.text("ignored").splitlines() if line]

    def ignores(self, cwd: str, repository: dict[str, str]) -> bool:
        if not self.ignored():
            return False
        from sessions_app.client import ignoring

        ignoring.note_seen(self, found := ignoring.covering(self, cwd, repository), cwd, repository)
        return bool(found)

    def damaged(self) -> list[str]:
        """The names of the vital files that cannot be read, and have no spare that can."""
        readers: dict[str, Callable[[bytes], Any]] = {CONNECTION: quick_json.loads, "ignored": _as_text}
        readers |= dict.fromkeys(self.names("guards"), marshal.loads)
        return [
            name
            for name, parse in readers.items()
            if os.path.exists(self.path(name)) and self._load(name, parse) is None
        ]

    def write_fault(self) -> str:
        """Why nothing can be saved here, such as a full disk; empty if it can."""
        try:
            self._write("probe", bytes(4096))
            self.remove("probe")
        except OSError as error:
            return error.strerror or str(error)
        return ""

    def _copies(self, name: str) -> list[str]:
        folder, base = os.path.split(path := self.path(name))
        return [path, os.path.join(folder, f".{base}.spare")] if name.startswith(_VITAL) else [path]

    def _load(self, name: str, parse: Callable[[bytes], Any]) -> Any:
        """The file's value, or its spare's if it is damaged. None if it is missing, or neither can be read."""
        for path in self._copies(name):
            try:
                with open(path, "rb") as file:
                    return parse(file.read())
            except FileNotFoundError:
                break
            except (OSError, EOFError, ValueError, TypeError):
                continue
        return None

    def _write(self, name: str, data: bytes, replace: bool = True) -> None:
        folder = os.path.dirname(self.path(name))
        os.makedirs(folder, 0o700, exist_ok=True)
        for path in self._copies(name):
            draft = os.path.join(folder, f".{os.urandom(6).hex()}")
            try:
                with open(os.open(draft, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
                    file.write(data)
                    if name.startswith(_VITAL):
                        file.flush()
                        os.fsync(file.fileno())
                (os.replace if replace else os.link)(draft, path)
            except FileExistsError:
                return
            finally:
                self.remove(draft)


def _as_text(data: bytes) -> str:
    if b"\0" in data:
        raise ValueError("Zeros, as a power cut leaves them.")
    return data.decode().removeprefix("\ufeff")


def file_name(key: str) -> str:
    """A short, safe file name for any key."""
    number = int.from_bytes(key.encode(errors="replace")) % (2**127 - 2**63 - 25)
    return f"{number:x}"
