"""Converting, once, the files that releases before 1.2.0 left in the client's folder.

Those releases wrote `marshal`, and named a file by a hash of its key that cannot be reversed. Such a file waits in
`old/` until its key is next asked for. The first refresh from the server replaces them all, and removes the folder.
"""

import json
import marshal
import os
from contextlib import suppress
from typing import Any

from sessions_app.common.files import write_atomically
from sessions_app.common.locks import wait_for_lock

OLD = "old"
_CONVERTED = "converted"  # an empty file, written when `convert` is done
_KEPT_BY_KEY = ("guards", "briefings", "remedies", "scheduled")
_KEPT_BY_NAME = ("hits", "queue", "clones")
_DROPPED = ("cursors", "progress", "told", "cleared", "held", "attended")  # each is rebuilt when it is missing


def convert(client_folder: str) -> None:
    """Converts or sets aside every old file. If that is cut short, as by a full disk, the next call carries on."""
    done = os.path.join(client_folder, _CONVERTED)
    if os.path.exists(done):
        return
    with suppress(OSError), wait_for_lock(os.path.join(client_folder, "converting.lock")):
        if os.path.exists(done):  # by the hook that held the lock
            return
        for folder in (*_KEPT_BY_KEY, *_KEPT_BY_NAME, *_DROPPED, ""):
            with suppress(FileNotFoundError):
                for name in os.listdir(os.path.join(client_folder, folder)):
                    _convert_file(client_folder, folder, name)
        write_atomically(done, b"")


def adopt(client_folder: str, folder: str, key: str, path: str) -> None:
    """Converts the old file that `folder` had for `key`, if there is one, unless `path` has been written since."""
    number = int.from_bytes(key.encode(errors="replace")) % (2**127 - 2**63 - 25)
    old_path = os.path.join(client_folder, OLD, folder, f"{number:x}")
    with suppress(OSError):
        if data := (b"1" if folder == "scheduled" and os.path.exists(old_path) else _as_json(old_path)):
            os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
            write_atomically(path, data, overwrite=False)
        os.remove(old_path)


def _convert_file(client_folder: str, folder: str, name: str) -> None:
    path = os.path.join(client_folder, folder, name)
    if name.endswith(".spare"):
        os.remove(path)
    elif not folder or name.startswith(".") or _is_json_object(path):
        return
    elif folder in _KEPT_BY_KEY:
        os.makedirs(os.path.join(client_folder, OLD, folder), 0o700, exist_ok=True)
        os.rename(path, os.path.join(client_folder, OLD, folder, name))
    elif folder in _KEPT_BY_NAME and (data := _as_json(path)):
        write_atomically(path, data, flush=False)
    else:
        os.remove(path)


def _is_json_object(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(2) in (b'{"', b"{}")


def _as_json(path: str) -> bytes:
    """Returns the record in a `marshal` file as JSON, or nothing if the file is damaged."""
    try:
        with open(path, "rb") as file:
            record = dict(marshal.load(file))
        if "guards" in record:
            record["guards"] = [_with_lists(guard) for guard in record["guards"]]
        return json.dumps(record).encode()
    except (EOFError, ValueError, TypeError):
        return b""


def _with_lists(guard: dict[str, Any]) -> dict[str, Any]:
    """Returns a guard of 1.0.0, which had one `kind` and `pattern`, with a list in their place."""
    if "kind" not in guard:
        return guard
    about = {name: guard[name] for name in ("memory", "mode", "text", "everywhere")}
    # It did not look into runners, and must not start to, since its rule may recommend one.
    pattern = "=" + guard["pattern"].removeprefix("=") if guard["kind"] == "command" else guard["pattern"]
    return about | {f"{guard['kind']}s": [pattern]}
