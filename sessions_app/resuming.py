"""Shell lines that take a session up again in the agent that it ran in. Each is empty for an unknown agent."""

import re
import shlex

from sessions_app.common import agents
from sessions_app.models import Session


def resume_command(session: Session) -> str:
    """Resumes the session in the folder that it began in."""
    resume = _resume(session)
    return f"cd {shlex.quote(session.cwd)} && {resume}" if resume and session.cwd else resume


def resume_elsewhere(session: Session) -> str:
    """Resumes the session in the current folder. Gemini cannot: it lists only the sessions that began there."""
    return "" if session.provider == "gemini" else _resume(session)


def restore_command(session: Session) -> str:
    """Gives the agent a transcript that was downloaded to ~/Downloads, and resumes it in the current folder."""
    downloaded = "~/Downloads/" + shlex.quote(download_name(session))
    match session.provider:
        case "claude":
            folder = '"${CLAUDE_CONFIG_DIR:-$HOME/.claude}"/projects/' + (
                re.sub(r"\W|_", "-", session.cwd, flags=re.A)[:200] or "-"
            )
        case "codex":
            folder = f'"${{CODEX_HOME:-$HOME/.codex}}"/sessions/{session.started_at:%Y/%m/%d}'
        case "gemini":
            return f"gemini --session-file {downloaded}"
        case _:
            return ""
    # The agent's own file, should it still be there, has nothing redacted and is never replaced.
    return f"mkdir -p {folder} && mv -n {downloaded} {folder}/; {_resume(session)}"


def download_name(session: Session) -> str:
    """The name under which the agent looks for the session's transcript."""
    prefix = f"rollout-{session.started_at:%Y-%m-%dT%H-%M-%S}-" if session.provider == "codex" else ""
    return f"{prefix}{session.sid}.jsonl"


def _resume(session: Session) -> str:
    known = session.provider in agents.PROVIDERS
    return shlex.join([*agents.agent(session.provider).RESUME, session.sid]) if known else ""
