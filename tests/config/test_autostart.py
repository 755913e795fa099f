import plistlib
import shutil
import subprocess
import sys

import pytest
from django.core.management import CommandError

from config.processes import autostart
from tests.installation import needs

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
    kept, dropped, *_ = command("autostart").splitlines()
    assert "TOLDONCE_EMAIL_PASSWORD" in kept and "sesame" not in kept and "TOLDONCE_AUTH_DISABLED" in dropped
    file = home / "Library/LaunchAgents/toldonce.plist"
    written = plistlib.loads(file.read_bytes())["EnvironmentVariables"]
    assert written["TOLDONCE_EMAIL_PASSWORD"] == "open sesame" and "TOLDONCE_AUTH_DISABLED" not in written
    assert file.stat().st_mode & 0o777 == 0o600


def test_the_service_gets_the_shells_network_and_only_the_agent_folders_that_it_names(monkeypatch, home, settings):
    shell = {"https_proxy": "http://127.0.0.1:9", "NO_PROXY": "wiki", "HF_ENDPOINT": "http://127.0.0.1:8"}
    for name, value in (shell | {"NODE_EXTRA_CA_CERTS": "~/ca.pem", "GEMINI_API_KEY": "not-a-key"}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("CLAUDE_CONFIG_DIR")
    monkeypatch.setattr(sys, "platform", "darwin")
    written = plistlib.loads(autostart.service().content)["EnvironmentVariables"]
    paths = {"NODE_EXTRA_CA_CERTS": str(home / "ca.pem"), "CODEX_HOME": str(home / ".codex")}
    assert written.items() >= (shell | paths).items()
    assert not {"CLAUDE_CONFIG_DIR", "GEMINI_API_KEY"} & written.keys()


@needs(bool(shutil.which("systemd-analyze")), "systemd-analyze")
def test_systemd_accepts_a_unit_with_awkward_paths(settings, tmp_path, monkeypatch):
    settings.DATA_DIR = tmp_path / 'a "100%" folder'
    monkeypatch.setattr(sys, "executable", "/home/o'brien/$py/python")
    unit = tmp_path / "toldonce.service"
    unit.write_bytes(autostart.service().content)
    assert f'"TOLDONCE_HOME={tmp_path}/a \\"100%%\\" folder"' in unit.read_text()
    done = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert done.returncode == 0 and "toldonce" not in done.stderr, done.stderr


@pytest.mark.parametrize(("status", "note"), [(0, "outlast your logout"), (1, "sudo loginctl enable-linger")])
def test_over_ssh_the_service_is_made_to_outlast_the_session(command, tmp_path, monkeypatch, status, note):
    for program, script in (("systemctl", "exit 0"), ("loginctl", f'echo "$@" > "$0.calls"; exit {status}')):
        (tmp_path / program).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / program).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.delenv("SSH_CONNECTION", raising=False)
    assert "linger" not in command("autostart") and not (tmp_path / "loginctl.calls").exists()
    monkeypatch.setenv("SSH_CONNECTION", "127.0.0.1 50000 127.0.0.1 22")
    assert note in command("autostart") and "enable-linger" in (tmp_path / "loginctl.calls").read_text()
