"""Starting `serve` at login: a systemd user unit, or on macOS a launchd agent."""

import os
import plistlib
import shlex
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings

from config.processes.supervisor import toldonce_command
from config.settings import env
from sessions_app.common.agents import AGENTS
from sessions_app.common.errors import UserError
from sessions_app.common.files import write_atomically
from sessions_app.installers.proxies import EXEMPTION_VARIABLES, PROXY_VARIABLES

LABEL = "toldonce"
DEVELOPMENT_SETTINGS = {"TOLDONCE_AUTH_DISABLED", "TOLDONCE_DEBUG"}  # meant for one run, not for every login
# A service reads no shell profile, so it is given these variables, but only those that the shell has. Claude Code
# looks for its sign-in elsewhere as soon as CLAUDE_CONFIG_DIR is set, even to the default folder.
PATH_VARIABLES = (
    *(agent.HOME_VARIABLE for agent in AGENTS.values()),
    *("HF_HOME", "HF_HUB_CACHE", "TIKTOKEN_CACHE_DIR", "XDG_CACHE_HOME"),
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE"),
)
NETWORK_VARIABLES = (*PROXY_VARIABLES, *EXEMPTION_VARIABLES, "SSL_CERT_DIR")
STILL_ENDING = 5  # launchctl's exit status while the job that `bootout` stopped has not ended
ENDING_SECONDS = 25  # launchd kills a job after 20
UNIT = """\
[Unit]
Description=Toldonce

[Service]
ExecStart={command}
Environment={environment}
Restart=on-failure
RestartSec=30

[Install]
WantedBy=default.target
"""
MAC_FOLDERS_NOTE = (
    "If macOS asks whether Python may read Documents, Desktop or Downloads, allow it: "
    "the server looks at each session's repository to find its project."
)


@dataclass(frozen=True)
class Service:
    """A service's file, and the service manager's commands that start and stop it."""

    file: Path
    content: bytes
    enable: list[list[str]]
    disable: list[str]


def service() -> Service:
    return _launchd_agent() if sys.platform == "darwin" else _systemd_unit()


def install() -> list[str]:
    """Writes the service's file and starts the service anew. Returns notes for the user, one line each."""
    wanted = service()
    if wanted.file.exists():
        _run(wanted.disable)
    wanted.file.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(wanted.file.resolve(), wanted.content, mode=0o600)  # a setting may be a password
    for command in wanted.enable:
        if failure := _run(command):
            steps = " && ".join(map(shlex.join, wanted.enable))
            raise UserError(f"Wrote {wanted.file}, but could not start it ({failure}). When you can, run: {steps}")

    notes = []
    if kept := sorted(_shell_settings().keys() - DEVELOPMENT_SETTINGS):
        notes.append(f"Kept from this shell, ahead of settings.env: {', '.join(kept)}.")
    if dropped := sorted(_shell_settings().keys() & DEVELOPMENT_SETTINGS):
        notes.append(f"Left out, since they are for development: {', '.join(dropped)}.")
    if sys.platform == "darwin":
        notes.append(MAC_FOLDERS_NOTE)
    elif "SSH_CONNECTION" in os.environ:
        notes.append(_outlast_logout())
    return notes


def uninstall() -> None:
    installed = service()
    if installed.file.exists():
        _run(installed.disable)
        installed.file.unlink()


def environment() -> dict[str, str]:
    """Returns the part of this shell's environment that a server started outside the shell needs."""
    kept = {"TOLDONCE_HOME": str(settings.DATA_DIR)}
    for name, value in os.environ.items():
        if name in PATH_VARIABLES and value:
            kept[name] = os.path.abspath(os.path.expanduser(value))  # the server starts in another folder
        elif name in NETWORK_VARIABLES or name.startswith("HF_"):
            kept[name] = value
    return kept | {name: value for name, value in _shell_settings().items() if name not in DEVELOPMENT_SETTINGS}


def log_file() -> Path:
    """Returns the log of a server that has neither a terminal nor systemd's journal."""
    return Path(settings.DATA_DIR, "serve.log")


def _shell_settings() -> dict[str, str]:
    """Returns the settings that come from this shell's environment, and not from `settings.env`."""
    return {name: os.environ[name] for name in sorted(env.known) if name in os.environ}


def _launchd_agent() -> Service:
    file = Path.home() / f"Library/LaunchAgents/{LABEL}.plist"
    domain = f"gui/{os.getuid()}"
    agent = {
        "Label": LABEL,
        "ProgramArguments": toldonce_command("serve"),
        "EnvironmentVariables": environment(),
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "StandardOutPath": str(log_file()),
        "StandardErrorPath": str(log_file()),
    }
    enable = [["launchctl", "bootstrap", domain, str(file)]]
    return Service(file, plistlib.dumps(agent), enable, ["launchctl", "bootout", f"{domain}/{LABEL}"])


def _systemd_unit() -> Service:
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd/user"
    # systemd refuses some characters in a program's path, as in /home/o'brien, but takes any in an argument.
    command = ["/bin/sh", "-c", 'exec "$@"', "sh", *toldonce_command("serve")]
    unit = UNIT.format(
        command=" ".join(_quoted(word.replace("$", "$$")) for word in command),
        environment=" ".join(_quoted(f"{name}={value}") for name, value in environment().items()),
    )
    systemctl = ["systemctl", "--user"]
    enable = [[*systemctl, "daemon-reload"], [*systemctl, "enable", LABEL], [*systemctl, "restart", LABEL]]
    return Service(folder / f"{LABEL}.service", unit.encode(), enable, [*systemctl, "disable", "--now", LABEL])


def _quoted(word: str) -> str:
    """Returns one word as a systemd unit writes it."""
    escaped = word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%").replace("\n", "\\n")
    return f'"{escaped}"'


def _outlast_logout() -> str:
    """Asks systemd to keep the user's services running when their last session ends. Returns a note on the outcome."""
    if failure := _run(["loginctl", "--no-ask-password", "enable-linger"]):
        return f"It stops when you log out ({failure}). To keep it running: sudo loginctl enable-linger $USER"
    return "Since you are on SSH, your services now outlast your logout. `loginctl disable-linger` undoes that."


def _run(command: list[str]) -> str:
    """Runs a service manager's command. Returns why it failed, or "" if it worked."""
    try:
        for _ in range(ENDING_SECONDS):
            done = subprocess.run(command, capture_output=True, text=True, timeout=30)
            if "bootstrap" not in command or done.returncode != STILL_ENDING:
                break
            time.sleep(1)
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    if done.returncode == 0:
        return ""
    return done.stderr.strip() or f"exit status {done.returncode}"
