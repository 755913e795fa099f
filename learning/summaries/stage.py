"""Keeping a session's summary, and its work on each branch, up to date."""

from dataclasses import asdict

from django.db import transaction
from django.db.models import Q

from learning.jobs import checkpoints
from learning.models.summaries import Summary, Work
from learning.summaries.branch_reader import MAX_CHOICES, BranchReader
from learning.summaries.facts import Facts
from learning.text.formatting import counted, file_names, listed, one_line
from sessions_app.common import tools
from sessions_app.models import Session
from sessions_app.transcripts.events import Kind

VERSION = 2
_TOOLS = (*tools.SHELL_TOOLS, *tools.TASK_TOOLS, *tools.WRITE_TOOLS)


def run(session: Session) -> None:
    events = session.events.own().exclude(kind__in=(Kind.THINKING, Kind.SNAPSHOT))
    this_run = checkpoints.begin("summary", session)
    settled, latest = this_run.load_events(events.filter(Q(agent="") | Q(tool_name__in=_TOOLS)))
    reader = BranchReader(session.project.remote)
    if this_run.resumed.start:
        reader.resume(this_run.resumed.known)
    reader.read(settled)
    this_run.finish(reader.state())
    reader.read(latest)
    branches = reader.finish()
    parts = [facts for _, facts in branches.values()]
    given_title = session.custom_title or session.title
    if given_title:
        # The agent titles a session once, by how it began.
        first = next((facts for facts in parts if facts.changed_code), parts[0] if parts else Facts())
        first.title = one_line(given_title, 90)
    # A script that only asked the model something did no work worth handing on.
    did_no_work = session.headless and not session.tool_calls
    work = [
        Work(session=session, project_id=session.project_id, branch=name, ended_at=ended_at, facts=asdict(facts))
        for name, (ended_at, facts) in branches.items()
        if facts.title and not did_no_work
    ]
    with transaction.atomic():
        Summary.objects.filter(session=session).delete()
        session.work.all().delete()
        if any(facts.title for facts in parts):
            _summary(session, parts, given_title).save(force_insert=True)
            Work.objects.bulk_create(work)


def _summary(session: Session, parts: list[Facts], title: str) -> Summary:
    main = max(parts, key=lambda facts: (bool(facts.title), facts.changed_code))
    goal = next((facts.asked for facts in [main, *parts] if facts.asked), "")
    files = list(dict.fromkeys(path for facts in parts for path in facts.files))
    commits = [commit for facts in parts for commit in facts.commits]
    pulls = [f"#{facts.pull_request}" for facts in parts if facts.pull_request]
    last = parts[-1]
    outcome = last.recap or last.closing or ("It stopped before the last turn was finished." if last.cut_short else "")
    done = [
        f"changed {file_names(files, 3)}" if files else "",
        f"made {counted(len(commits), 'commit')}" if commits else "",
        f"PR {listed(pulls, 4)}" if pulls else "",
    ]
    changes = "; ".join(filter(None, done))
    chosen = [f"Chose: “{choice}”" for facts in parts for choice in facts.choices][-MAX_CHOICES:]
    asked = f"{'A script asked' if main.scripted else 'Asked'}: “{goal}”" if goal else ""
    changed = f"{changes[0].upper()}{changes[1:]}." if changes else ""
    sentences = [asked, *chosen, changed, outcome]
    text = " ".join(filter(None, sentences)) or main.title
    return Summary(session=session, title=title or main.title, text=text, goal=goal, outcome=outcome, files=files)
