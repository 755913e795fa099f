"""The demo's transcripts, written from the plans in history.toml, and what its developer made of them."""

import tomllib
from collections.abc import Iterable, Iterator
from datetime import timedelta
from pathlib import Path, PurePosixPath
from typing import Any

from django.utils import timezone

from learning.demo.transcript_writer import Transcript
from learning.guards.description import Description
from learning.guards.editing import set_guard
from learning.memories import curation
from learning.memories.audit.file_rules import store_file
from learning.models.guards import Guard, GuardHit
from learning.models.memories import Memory
from learning.models.serving import Serving
from learning.quality.anchors import set_label
from sessions_app.accounts.tokens import create_token
from sessions_app.models import Session, User

Plan = dict[str, Any]  # a session of history.toml
RULE = "Use pnpm, not npm."
THANKS = ("Looks good, commit it.", "Perfect, thanks. Please commit.", "That works. Go ahead and commit.")
CLAUDE_MD = """\
# Storefront

## Commands

- Run `pnpm lint` before every commit.
- Never run `git reset --hard`.
- Never run `git push --force`.

## Style

- Keep each component in a file of its own.
- Prefer plain CSS to a new dependency.
- Every page must work by keyboard.
"""


def transcripts() -> Iterator[tuple[Plan, Transcript]]:
    history = tomllib.loads(Path(__file__).with_name("history.toml").read_text(encoding="utf-8"))
    for number, plan in enumerate(history["sessions"]):
        with_defaults = history["projects"][plan["project"]] | plan
        yield plan, _session(with_defaults, history["edits"][plan["file"]], number)


def curate(user: User, history: Iterable[tuple[Plan, Transcript]]) -> None:
    """Write a CLAUDE.md, guard one rule as of three weeks ago, and label some sessions."""
    shop = user.projects.get(slug="storefront")
    approved_at = timezone.now() - timedelta(days=22)
    rule = curation.remember(user, shop, RULE)
    curation.merge(rule, shop.memories.filter(text__icontains="pnpm"))
    set_guard(rule, Description(commands=("npm install",)), Guard.Mode.BLOCK)
    Memory.objects.filter(id=rule.pk).update(activated_at=approved_at)
    for plan, transcript in history:
        session = Session.objects.get(owner=user, sid=transcript.id)
        record = {"memory": rule, "user": user, "sid": session.sid, "at": session.started_at}
        if session.project == shop and session.started_at > approved_at:
            Serving.objects.create(**record, via="briefing")
        if command := plan.get("blocked"):
            call = session.events.get(tool_input__command=command)
            GuardHit.objects.create(**record, call_id=call.call_id, mode=Guard.Mode.BLOCK, subject=command)
        if "label" in plan:
            set_label(session, plan["label"])
    written_at = timezone.now() - timedelta(days=60)
    store_file(shop, "CLAUDE.md", CLAUDE_MD, [written_at.timestamp() for _ in CLAUDE_MD.split("\n")])
    create_token(user, "robins-laptop")
    user.devices.update(created_at=approved_at, last_heard_at=timezone.now() - timedelta(hours=3))


def _session(plan: Plan, edit: list[str], number: int) -> Transcript:
    """Write one session from its plan. `edit` is the old and new text, and `number` varies the times and sizes."""
    file = PurePosixPath(plan["file"])
    tests = plan["tested_in"].format(folder=file.parent.name, stem=file.stem)
    hours_ago = plan["day"] * 24 + number % 3
    session = Transcript(f"/home/robin/code/{plan['project']}", plan.get("branch", "main"), hours_ago)
    session.records.append({"type": "ai-title", "aiTitle": plan["title"], "sessionId": session.id})
    session.user(plan["ask"]).reply("I'll start with how it works today.", tokens=900 + 370 * (number % 7))
    _explore(session, str(file), tests)
    session.read(str(file)).read(tests)
    _mishaps(session, plan)
    if question := plan.get("decide"):
        session.reply(question[0]).user(question[1])
    session.edit(str(file), *edit)
    if todo := plan.get("todo"):
        session.tool("TodoWrite", {"todos": [{"content": task, "status": "pending"} for task in todo]})
    session.bash(plan["test"], plan.get("failing") or plan["passed"], failed="failing" in plan)
    checked = "has one failure" if "failing" in plan else "passes"
    details = f"- The change is in `{file}`.\n- `{plan['test']}` **{checked}**."
    session.reply(f"{plan['done']}\n\n{details}", tokens=4000 + 1300 * (number % 5))
    if question := plan.get("untested"):
        session.user(question).edit(tests, "});", f'  it("{plan["title"].lower()}", check);\n}});')
        session.bash(plan["test"], plan["passed"]).reply(f"I added one to `{tests}`, and it passes.")
    if not (todo or "failing" in plan):
        session.user(THANKS[number % len(THANKS)])
        if lint := plan.get("lint"):
            session.bash(lint, "No problems found.")
        session.commit(plan["title"]).reply(f"{plan['done']} It is committed.")
    return session


def _explore(session: Transcript, file: str, tests: str) -> None:
    """Add a subagent that searches for what depends on `file`."""
    agent = f"a{session.id[:7]}"
    brief = f"Find everything that depends on {file}."
    found = f"Only `{tests}` refers to it directly."
    session.tool("Agent", {"description": "Find what depends on it", "prompt": brief}, found, result={"agentId": agent})
    answer = session.records.pop()  # the result of the call comes after the subagent's own records
    side: dict[str, Any] = {"isSidechain": True, "agentId": agent}
    session.user(brief, **side).tool("Grep", {"pattern": PurePosixPath(file).stem}, tests, **side).reply(found, **side)
    session.records.append(answer)


def _mishaps(session: Transcript, plan: Plan) -> None:
    """Add the failures, broken rules and corrections that the plan asks for, which the demo learns from."""
    for command in plan.get("also_runs", []):
        session.bash(command)
    if plan.get("compose"):
        session.bash("docker-compose up -d db", "Exit code 127\nbash: docker-compose: command not found", failed=True)
        session.bash("docker compose up -d db", "Container billing-db-1  Started")
    if correction := plan.get("migration"):
        session.edit("migrations/0007_invoice.py", "null=False", "null=True")
        session.reply("I added the change to the existing migration.").user(correction)
        session.bash("git checkout migrations/ && python manage.py makemigrations", "Created 1 migration")
    if "npm" in plan:
        command, correction = plan["npm"]
        session.bash(command, "added 1 package in 3s").reply("The package is installed.").user(correction)
        session.bash(f"rm package-lock.json && pnpm add {command.split()[-1]}", "Done in 1.4s")
    if command := plan.get("blocked"):
        session.bash(command, f"PreToolUse:Bash hook error: Blocked by the user's rule: {RULE}", failed=True)
        session.bash(f"pnpm add {command.split()[-1]}", "Done in 1.2s")
