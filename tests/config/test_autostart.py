import plistlib
import sys

import pytest
from django.core.management import CommandError

# As launchd does: for a while after `bootout`, the old job is still ending and `bootstrap` fails with error 5.
LAUNCHCTL = """#!/bin/sh
case $1 in
bootout) echo 3 > "$0.ending";;
bootstrap)
    read left < "$0.ending"
    if [ "$left" -gt 0 ]; then echo $((left - 1)) > "$0.ending"; echo "Bootstrap failed: 5" >&2; exit 5; fi;;
esac
"""


@pytest.fixture
def ending(tmp_path, monkeypatch):
    """Makes this a Mac. Returns the file that holds how many more tries of `bootstrap` fail."""
    (tmp_path / "launchctl").write_text(LAUNCHCTL)
    (tmp_path / "launchctl").chmod(0o755)
    (tmp_path / "launchctl.ending").write_text("0\n")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr("time.sleep", lambda _: None)
    return tmp_path / "launchctl.ending"


def test_a_repeat_waits_for_the_old_job_to_end(command, ending):
    command("autostart")
    assert "runs now" in command("autostart") and ending.read_text() == "0\n"


def test_a_job_that_never_ends_is_reported(command, ending):
    ending.write_text("999\n")
    with pytest.raises(CommandError, match="Bootstrap failed: 5"):
        command("autostart")


def test_the_shells_settings_are_kept_privately_and_named(command, ending, home, monkeypatch):
    monkeypatch.setenv("TOLDONCE_EMAIL_PASSWORD", "open sesame")
    monkeypatch.setenv("TOLDONCE_AUTH_DISABLED", "1")
    kept, dropped, _ = command("autostart").splitlines()
    assert "TOLDONCE_EMAIL_PASSWORD" in kept and "sesame" not in kept and "TOLDONCE_AUTH_DISABLED" in dropped
    file = home / "Library/LaunchAgents/toldonce.plist"
    written = plistlib.loads(file.read_bytes())["EnvironmentVariables"]
    assert written["TOLDONCE_EMAIL_PASSWORD"] == "open sesame" and "TOLDONCE_AUTH_DISABLED" not in written
    assert file.stat().st_mode & 0o777 == 0o600
