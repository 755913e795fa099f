"""The client's small files, kept in `client/` in the data folder."""

from __future__ import annotations

import marshal
import os
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

CONNECTION = "connection.json"


class State:
    """Values by name. Caches use `marshal`, which needs no import: `json` alone would double a hook's time."""

    def __init__(self, data_folder: str | os.PathLike[str]) -> None:
        self.data_folder = os.fspath(data_folder)
        self.folder = os.path.join(self.data_folder, "client")

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def text(self, name: str) -> str:
        return self._read(name).decode(errors="replace")

    def save_text(self, name: str, text: str) -> None:
        self._write(name, text.encode(errors="replace"))

    def cached(self, name: str) -> dict[str, Any]:
        try:
            value = marshal.loads(self._read(name))
        except (EOFError, ValueError, TypeError):
            return {}
        return value if isinstance(value, dict) else {}

    def cache(self, name: str, value: dict[str, Any]) -> None:
        self._write(name, marshal.dumps(value, 4))

    def names(self, folder: str) -> list[str]:
        found = os.listdir(self.path(folder)) if os.path.isdir(self.path(folder)) else []
        return [f"{folder}/{name}" for name in sorted(found) if not name.startswith(".")]

    def remove(self, *names: str) -> None:
        for name in names:
            try:  # noqa: SIM105 - contextlib is too slow an import for a hook
                os.remove(self.path(name))
            except FileNotFoundError:
                pass

    def connection(self) -> dict[str, Any]:
        """The `url`, `token` and `mcp_token` that `connect` saved, and whether the server is `local`. Empty if none."""
        import json

        return dict(json.loads(self.text(CONNECTION) or "{}"))

    def machine(self) -> str:
        """A random name for this machine. Host names change with the network."""
        if not self.text("machine"):
            self._write("machine", os.urandom(8).hex().encode(), replace=False)
        return self.text("machine")

    def paused_until(self) -> float:
        """When the pause ends, or 0 if there is none."""
        until = float(self.text("paused") or 0)
        return until if until > time.time() else 0

    def ignored(self) -> list[str]:
        """Folders and remotes that are kept out."""
        return [line for line in self.text("ignored").split("\n") if line]

    def ignores(self, cwd: str, repository: dict[str, str]) -> bool:
        if not (entries := self.ignored()):
            return False
        folders = (cwd, os.path.realpath(cwd) if os.path.isabs(cwd) else cwd, repository["main"])
        return any(
            entry == repository["remote"] or any(f"{folder}/".startswith(entry.rstrip("/") + "/") for folder in folders)
            for entry in entries
        )

    def _read(self, name: str) -> bytes:
        try:
            with open(self.path(name), "rb") as file:
                return file.read()
        except FileNotFoundError:
            return b""

    def _write(self, name: str, data: bytes, replace: bool = True) -> None:
        folder = os.path.dirname(self.path(name))
        os.makedirs(folder, 0o700, exist_ok=True)
        draft = os.path.join(folder, f".{os.urandom(6).hex()}")
        try:
            with open(os.open(draft, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
                file.write(data)
            (os.replace if replace else os.link)(draft, self.path(name))
        except FileExistsError:
            pass
        finally:
            self.remove(draft)


def file_name(key: str) -> str:
    """A short, safe file name for any key."""
    number = int.from_bytes(key.encode(errors="replace")) % (2**127 - 2**63 - 25)
    return f"{number:x}"
