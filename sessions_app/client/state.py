"""The client's small files, kept in `client/` in the data folder. Each holds either text or one JSON object."""

import json
import os
import time
import zlib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, TypedDict, cast

from sessions_app.client import old_files
from sessions_app.common.files import write_atomically

CONNECTION = "connection.json"
LLM_RUNS = "llm-runs"  # in the data folder: where an agent is run as our LLM. Its sessions are never kept.
DAY = 86400
# Losing one of these would turn guards off or let ignored sessions in, so they are flushed to disk.
_VITAL = ("guards/", CONNECTION, "machine", "ignored")
_LONGEST_PAUSE = 10_000 * DAY  # `pause` takes four digits of days


class Connection(TypedDict, total=False):
    """What `connect` saved. It has no key if this machine is not connected."""

    url: str
    token: str
    mcp_token: str
    local: bool  # whether the server is this machine's own
    ca: str  # the certificates given with `--ca`, if any were


class State:
    """Reads and writes the files by name, such as `paused` or `queue/1`. A missing or damaged file reads as empty."""

    def __init__(self, data_folder: str | os.PathLike[str]) -> None:
        self.data_folder = os.fspath(data_folder)
        self.folder = os.path.join(self.data_folder, "client")

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def name_for(self, folder: str, key: str) -> str:
        """Returns the name of the file that `folder` has for a key, such as a repository's root."""
        name = f"{folder}/{file_name(key)}"
        if os.path.isdir(self.path(old_files.OLD)):
            old_files.adopt(self.folder, folder, key, self.path(name))
        return name

    def text(self, name: str) -> str:
        try:
            with open(self.path(name), encoding="utf-8-sig") as file:
                text = file.read()
        except (OSError, ValueError):
            return ""
        return "" if "\0" in text else text  # a power cut can leave a file full of zeros

    def save_text(self, name: str, text: str) -> None:
        self._write(name, text.replace("\0", "").encode(errors="replace"))

    def load(self, name: str) -> Any:
        """Returns the JSON object in a file, or an empty one. The module that saves it declares its type."""
        try:
            record = json.loads(self.text(name))
        except ValueError:
            return {}
        return record if isinstance(record, dict) else {}

    def load_all(self, folder: str) -> dict[str, Any]:
        """Returns the JSON objects in a folder, by name."""
        return {name: record for name in self.names(folder) if (record := self.load(name))}

    def save(self, name: str, record: Mapping[str, object]) -> None:
        """Saves a JSON object. On a full disk the old one stays and the hook carries on; `status` reports the disk."""
        with suppress(OSError):
            self._write(name, json.dumps(record).encode())

    def names(self, folder: str) -> list[str]:
        """Returns the names of the files in a folder, in order."""
        found = os.listdir(self.path(folder)) if os.path.isdir(self.path(folder)) else []
        return [f"{folder}/{name}" for name in sorted(found) if not name.startswith(".")]

    def remove(self, *names: str) -> None:
        for name in names:
            with suppress(FileNotFoundError):
                os.remove(self.path(name))

    def remove_older(self, folder: str, days: int) -> None:
        """Removes the files in a folder that have not been written for this many days."""
        for name in self.names(folder):
            with suppress(FileNotFoundError):  # another hook removed it first
                if os.path.getmtime(self.path(name)) < time.time() - days * DAY:
                    self.remove(name)

    def connection(self) -> Connection:
        saved = self.load(CONNECTION)
        return cast(Connection, saved if saved.keys() >= {"url", "token", "mcp_token", "local"} else {})

    def machine(self) -> str:
        """Returns a random name for this machine, since host names change with the network."""
        if not self.text("machine"):
            is_damaged = os.path.exists(self.path("machine"))
            # Of two hooks that make up a name at the same moment, the first wins.
            self._write("machine", os.urandom(8).hex().encode(), overwrite=is_damaged)
        return self.text("machine")

    def paused_until(self) -> float:
        """Returns when the pause ends, or 0 if there is none."""
        try:
            until = float(self.text("paused"))
        except ValueError:
            return 0
        return until if time.time() < until < time.time() + _LONGEST_PAUSE else 0

    def ignored(self) -> list[str]:
        """Returns the folders and remotes that are kept out."""
        return [line for line in self.text("ignored").splitlines() if line]

    def damaged(self) -> list[str]:
        """Returns the names of the vital files that are there but cannot be read."""
        records = [name for name in (CONNECTION, *self.names("guards")) if os.path.exists(self.path(name))]
        damaged = [name for name in records if not self.load(name)]
        if os.path.exists(self.path("ignored")) and os.path.getsize(self.path("ignored")) and not self.text("ignored"):
            damaged.append("ignored")
        return damaged

    def write_fault(self) -> str:
        """Returns why nothing can be saved here, such as a full disk, or nothing if saving works."""
        try:
            self._write("probe", bytes(4096))
            self.remove("probe")
        except OSError as error:
            return error.strerror or str(error)
        return ""

    def _write(self, name: str, data: bytes, overwrite: bool = True) -> None:
        os.makedirs(os.path.dirname(self.path(name)), 0o700, exist_ok=True)
        write_atomically(self.path(name), data, flush=name.startswith(_VITAL), overwrite=overwrite)


def file_name(key: str) -> str:
    """Returns a short, safe file name for any key. It is two checksums, since `hashlib` is slow to import."""
    data = key.encode(errors="replace")
    return f"{zlib.crc32(data):08x}{zlib.crc32(data[::-1]):08x}"
