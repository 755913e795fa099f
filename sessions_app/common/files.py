"""Writing a file so that no reader ever sees half of it."""

import os
from contextlib import suppress


def write_atomically(
    path: str | os.PathLike[str], data: bytes, *, mode: int = 0o600, flush: bool = True, overwrite: bool = True
) -> None:
    """Write `data` to a draft beside `path`, then move the draft into place. The folder must exist.

    If that fails, as on a full disk, the old file is left as it was. With `flush`, the data also survives a power cut.
    Without `overwrite`, a file that is already there is kept.
    """
    draft = os.path.join(os.path.dirname(path), f".{os.urandom(6).hex()}")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            os.fchmod(file.fileno(), mode)  # whatever the umask is
            file.write(data)
            if flush:
                file.flush()
                os.fsync(file.fileno())
        if overwrite:
            os.replace(draft, path)
        else:
            with suppress(FileExistsError):
                os.link(draft, path)
    finally:
        with suppress(FileNotFoundError):
            os.remove(draft)
