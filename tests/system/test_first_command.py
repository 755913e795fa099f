import os
import pty
import subprocess

from tests.installation import Installation


def test_a_terminal_is_told_that_the_database_is_being_created(tmp_path):
    fresh = Installation(tmp_path / "fresh-home", tmp_path / "fresh-data")
    screen, terminal = pty.openpty()
    with os.fdopen(screen, "rb", buffering=0) as shown, os.fdopen(terminal, "wb") as stderr:
        subprocess.run([fresh.program, "token", "tests"], env=fresh.env, cwd=fresh.home, stderr=stderr, check=True)
        stderr.write(b"\n")  # so that reading never waits
        stderr.flush()
        assert b"Creating the database" in shown.read(1000)
