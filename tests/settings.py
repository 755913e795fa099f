"""The real settings, pointed away from the home of whoever runs the tests."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

_scratch = Path(tempfile.mkdtemp(prefix="toldonce-tests-"))
atexit.register(shutil.rmtree, _scratch, ignore_errors=True)
for _name in [name for name in os.environ if name.startswith("TOLDONCE_") or name == "AUTH_DISABLED"]:
    del os.environ[_name]
os.environ.setdefault("HF_HOME", str(Path.home() / ".cache/huggingface"))
os.environ.update(
    TOLDONCE_HOME=str(_scratch / "data"),
    TOLDONCE_OFFLINE="1",
    TOLDONCE_TIME_ZONE="UTC",
    TOLDONCE_DATABASE_URL=os.environ.get("TEST_DATABASE_URL", ""),
    CLAUDE_CONFIG_DIR=str(_scratch / ".claude"),
    CODEX_HOME=str(_scratch / ".codex"),
    GEMINI_CLI_HOME=str(_scratch),
    TIKTOKEN_CACHE_DIR=str(Path(__file__).parents[1] / ".cache/tiktoken"),
    OPENBLAS_NUM_THREADS="1",
)

from config.settings import *  # noqa: E402, F403
from config.settings import DATABASE_URL, DATABASES  # noqa: E402

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
if not DATABASE_URL:  # a file, as threads and live servers need
    DATABASES["default"]["TEST"] = {"NAME": str(_scratch / "test.sqlite3")}
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA journal_mode=WAL"
