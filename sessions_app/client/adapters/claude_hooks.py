"""What the hooks must know about Claude Code. For the other agents, see `translating`.

A hook's input is handled in Claude Code's spelling, as tools are. Its answer is neutral: see `events.handle`.
Text is read without `re`, which is too slow an import for a hook.
"""

from __future__ import annotations

import os

from sessions_app.client import instruction_files, quick_json
from sessions_app.common.agents import CLAUDE_CODE, COMMAND_PREFIX
from sessions_app.common.agents.claude import home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]

PROVIDER = CLAUDE_CODE
READS_AGENTS_MD_SINCE = (2, 1, 277)
MEMORY_LINES, MEMORY_BYTES = 200, 25_000  # of MEMORY.md, that a session starts with
_AGENTS_MD_IMPORTS = ("@AGENTS.md", "@./AGENTS.md", "@../AGENTS.md")
_MEMORY_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")


def read_hook(given: Json) -> Json:
    """Adds the folder that the session was `launched_in`, whether it is `scripted`, and the prompts it `scheduled`."""
    scripted = os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk") or bool(given.get("agent_id"))
    scheduled = [cron.get("prompt") for cron in given.get("session_crons") or ()]
    if given["hook_event_name"] == "PreToolUse":
        scheduled.append(given["tool_input"].get("prompt"))
    return given | {
        "launched_in": os.environ.get("CLAUDE_PROJECT_DIR") or given["cwd"],
        "scripted": scripted,
        "scheduled": [prompt for prompt in scheduled if isinstance(prompt, str)],
    }


def command_name(name: str) -> str:
    """What the user types for one of our slash commands, without the slash."""
    renamed = COMMAND_PREFIX + name
    return renamed if os.path.isfile(os.path.join(home(), "commands", f"{renamed}.md")) else name


def write_hook(event: str, answer: Json) -> Json:
    """The hook's output for a neutral answer."""
    names = {"context": "additionalContext", "arguments": "updatedInput"}
    specific = {theirs: answer[ours] for ours, theirs in names.items() if answer.get(ours)}
    if answer.get("refusal"):
        specific |= {"permissionDecision": "deny", "permissionDecisionReason": answer["refusal"]}
    output: Json = {"hookSpecificOutput": {"hookEventName": event, **specific}} if specific else {}
    return output | ({"systemMessage": answer["notice"]} if answer.get("notice") else {})


def instructions(root: str, transcript: str) -> dict[str, str]:
    """The text, by name, of the files that a session is sure to start with. Those of `~/` apply to every project."""
    config, settings = home(), _settings(root)
    paths = {"~/.claude/CLAUDE.md": os.path.join(config, "CLAUDE.md")}
    if root:
        paths |= {name: os.path.join(root, name) for name in (*_MEMORY_FILES, "AGENTS.md")}
        paths |= instruction_files.markdown_in(os.path.join(root, ".claude/rules"), ".claude/rules")
    paths |= instruction_files.markdown_in(os.path.join(config, "rules"), "~/.claude/rules")
    if excluded := [glob for one in settings for glob in one.get("claudeMdExcludes") or ()]:
        from fnmatch import fnmatch

        paths = {name: path for name, path in paths.items() if not any(fnmatch(path, str(glob)) for glob in excluded)}
    forgetful = any(one.get("autoMemoryEnabled") is False for one in settings)
    if transcript and not forgetful and os.environ.get("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "0") in ("", "0"):
        paths["memory/MEMORY.md"] = os.path.join(os.path.dirname(transcript), "memory/MEMORY.md")
    return loaded_part(instruction_files.read(paths), _falls_back_on_agents_md(root))


def loaded_part(files: dict[str, str], falls_back: bool) -> dict[str, str]:
    """What Claude Code loads of `files`. AGENTS.md counts if it is imported, or if Claude Code `falls_back` on it."""
    files = {name: _without_comments(text) for name, text in files.items() if not _is_scoped(text)}
    own = [files[name] for name in _MEMORY_FILES if name in files]
    if (own or not falls_back) and not any(map(_imports_agents_md, own)):
        files.pop("AGENTS.md", None)
    if index := files.get("memory/MEMORY.md"):
        start = index.encode(errors="replace")[:MEMORY_BYTES].decode(errors="ignore")
        files["memory/MEMORY.md"] = "\n".join(start.split("\n")[:MEMORY_LINES])
    return files


def own_memory(transcript: str) -> dict[str, str]:
    """The text, by name, of what the agent has noted for itself about the project."""
    folder = os.path.join(os.path.dirname(transcript), "memory")
    return instruction_files.read(instruction_files.markdown_in(folder, "memory")) if transcript else {}


def _is_scoped(text: str) -> bool:
    """Whether it has front matter with such as "paths: [src/**]"."""
    first, _, rest = text.partition("\n")
    lines = f"\n{rest}".partition("\n---")[0].split("\n") if first.rstrip(" \t") == "---" else []
    return any(":" in line and line.partition(":")[0].rstrip(" \t") == "paths" for line in lines)


def _without_comments(text: str) -> str:
    """Without such as "<!-- for people only -->". One that is never closed runs to the end."""
    kept = []
    while text:
        before, _, rest = text.partition("<!--")
        kept.append(before)
        text = rest.partition("-->")[2]
    return "".join(kept)


def _imports_agents_md(text: str) -> bool:
    words = (word for word in text.split() if word.startswith(_AGENTS_MD_IMPORTS))
    return any(not word.partition(".md")[2][:1].replace("_", "a").isalnum() for word in words)


def _falls_back_on_agents_md(root: str) -> bool:
    name, _, rest = os.environ.get("AI_AGENT", "").partition("_")  # "claude-code_2-1-358_…"
    version = tuple(int(part) for part in rest.partition("_")[0].split("-")[:3] if part.isdecimal())
    if name == "claude-code" and len(version) == 3 and version < READS_AGENTS_MD_SINCE:
        return False
    parts = root.split("/")
    folders = ["/".join(parts[: at + 1]) for at, part in enumerate(parts) if part]
    found = (os.path.join(folder, name) for folder in folders for name in _MEMORY_FILES)
    return not any(os.path.isfile(path) and os.path.dirname(path) != home() for path in found)


def _settings(root: str) -> list[Json]:
    found = []
    in_project = (os.path.join(root, ".claude", name) for name in ("settings.json", "settings.local.json"))
    for path in filter(os.path.isfile, (os.path.join(home(), "settings.json"), *in_project)):
        try:
            with open(path, "rb") as file:
                found.append(dict(quick_json.loads(file.read())))
        except (OSError, ValueError, TypeError):
            continue
    return found
