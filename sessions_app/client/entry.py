"""What the installed hooks run: `python -I -S entry.py DATA_FOLDER [codex | gemini | ship]`.

Its path is in users' settings, so it must stay where it is. It is compiled on every run, so it stays short.
"""

import gc
import os
import sys

if __name__ == "__main__":
    try:
        sys.path.append(os.path.dirname(os.path.dirname(os.path.dirname(__file__))))
        if "ship" not in sys.argv[2:]:
            gc.disable()  # a hook is over before it leaves much garbage, and looking for any would slow its imports
        from sessions_app.client.hook import main

        main(*sys.argv[1:])
        sys.stdout.flush()
    finally:
        os._exit(0)  # whatever went wrong, and without waiting for a thread that is stuck on a silent server
