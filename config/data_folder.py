"""Where everything is kept. The launcher needs this before Django is loaded."""

import os
from pathlib import Path

import platformdirs


def data_folder() -> Path:
    return Path(os.environ.get("TOLDONCE_HOME") or platformdirs.user_data_dir("toldonce")).expanduser().absolute()
