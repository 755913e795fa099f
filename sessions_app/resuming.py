"""Shell lines that take a session up again in the agent that it ran in. Each is empty for an unknown agent."""

import shlex

from sessions_app.common.agents import AGENTS
from sessions_app.models import Session


def resume_command(session: Session) -> str:
    """Return the line that resumes the session in the folder that it began in."""
    resume = _resume(session)
    return f"cd {shlex.quote(session.cwd)} && {resume}" if resume and session.cwd else resume


def resume_elsewhere(session: Session) -> str:
    """Return the line that resumes the session in the current folder, if its agent can do that."""
    agent = AGENTS.get(session.provider)
    return _resume(session) if agent and agent.RESUMES_IN_ANY_FOLDER else ""


def restore_command(session: Session) -> str:
    """Return the line that gives the agent a transcript in ~/Downloads, and resumes it in the current folder."""
    if session.provider not in AGENTS:
        return ""
    downloaded = "~/Downloads/" + shlex.quote(download_name(session))
    folder = AGENTS[session.provider].restore_folder(session)
    if not folder:
        return f"gemini --session-file {downloaded}"
    # The agent's own file, should it still be there, has nothing redacted and is never replaced.
    return f"mkdir -p {folder} && mv -n {downloaded} {folder}/; {_resume(session)}"


def download_name(session: Session) -> str:
    """Return the name under which the agent looks for the session's transcript."""
    agent = AGENTS.get(session.provider)
    return agent.download_name(session) if agent else f"{session.sid}.jsonl"


def _resume(session: Session) -> str:
    agent = AGENTS.get(session.provider)
    return f"{agent.RESUME_COMMAND} {shlex.quote(session.sid)}" if agent else ""
