"""Starting `serve` at login: a systemd user unit, or on macOS a launchd agent."""

import os
import plistlib
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings

from config.processes.supervisor import toldonce_command
from config.settings import env

LABEL = "toldonce"
NEVER_KEPT = {"TOLDONCE_AUTH_DISABLED", "TOLDONCE_DEBUG"}  # for one run in development, not for every login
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


@dataclass(frozen=True)
class Service:
    file: Path
    content: bytes
    enable: list[list[str]]
    disable: list[str]


def shell_settings() -> dict[str, str]:
    """Returns the settings that come from this shell's environment, and not from `settings.env`."""
    return {name: os.environ[name] for name in sorted(env.known) if name in os.environ}


def environment() -> dict[str, str]:
    """Returns this shell's folders and settings, for a server that is started elsewhere."""
    kept = {"TOLDONCE_HOME": str(settings.DATA_DIR), "CLAUDE_CONFIG_DIR": str(settings.CLAUDE_DIR)}
    kept |= {"CODEX_HOME": str(settings.CODEX_DIR), "GEMINI_CLI_HOME": str(settings.GEMINI_DIR.parent)}
    kept |= {name: os.environ[name] for name in ("HF_HOME", "TIKTOKEN_CACHE_DIR") if name in os.environ}
    return kept | {name: value for name, value in shell_settings().items() if name not in NEVER_KEPT}


def log_file() -> Path:
    """Where a server writes that has neither a terminal nor systemd's journal."""
    return Path(settings.DATA_DIR, "serve.log")


def service(platform: str) -> Service:
    """Returns what to install."""
    command = toldonce_command("serve")
    if platform == "darwin":
        file, domain = Path.home() / f"Library/LaunchAgents/{LABEL}.plist", f"gui/{os.getuid()}"
        log = str(log_file())
        agent = {"Label": LABEL, "ProgramArguments": command, "EnvironmentVariables": environment(), "RunAtLoad": True}
        agent |= {"KeepAlive": {"SuccessfulExit": False}, "StandardOutPath": log, "StandardErrorPath": log}
        enable = [["launchctl", "bootstrap", domain, str(file)]]
        return Service(file, plistlib.dumps(agent), enable, ["launchctl", "bootout", f"{domain}/{LABEL}"])
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd/user"
    unit = UNIT.format(
        command=" ".join(_quoted(word.replace("$", "$$")) for word in command),
        environment=" ".join(_quoted(f"{name}={value}") for name, value in environment().items()),
    )
    systemctl = ["systemctl", "--user"]
    enable = [[*systemctl, "daemon-reload"], [*systemctl, "enable", LABEL], [*systemctl, "restart", LABEL]]
    return Service(folder / f"{LABEL}.service", unit.encode(), enable, [*systemctl, "disable", "--now", LABEL])


def _quoted(word: str) -> str:
    return '"{}"'.format(word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%").replace("\n", "\\n"))
