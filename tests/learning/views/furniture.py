"""One of everything that a page can show, and a visitor who follows every link."""

import re
from html import unescape
from types import SimpleNamespace
from urllib.parse import parse_qs, urljoin, urlsplit

from django.urls import reverse
from django.utils import timezone

from learning.demo.transcript_writer import Transcript
from learning.feedback.labels import relabel
from learning.guards.description import Description
from learning.guards.editing import set_guard
from learning.memories import curation
from learning.models.guards import GuardHit
from learning.models.jobs import Job
from learning.quality.anchors import set_label
from learning.views import urls
from sessions_app.models import Device, Membership, SkippedLine, User

HTMX = {"HX-Request": "true"}


def furnish(keep, owner, words, folder):
    """A project of `owner`'s in which every text holds `words`."""
    transcript = Transcript(f"/home/dev/{folder}", branch=f"branch {words}", hours_ago=3).user(f"Build {words}")
    turn = transcript.last_uuid
    transcript.reply({"type": "thinking", "thinking": words}).edit(f"src/{words}.py", words, f"{words} 2")
    transcript.tool("Agent", {"prompt": words}, words, result={"agentId": "a1"})
    transcript.user(words, isSidechain=True, agentId="a1").bash(f"npm install '{words}'", words, failed=True)
    transcript.tool("TodoWrite", {"todos": [{"content": words, "status": "pending"}]}).reply(f"Done: {words}")
    [session] = keep(transcript, owner=owner)
    project = session.project
    relabel(session, turn, {"correction"})
    set_label(session, "good")
    suggestion = curation.suggest(owner, project, f"Suggested {words}", "agent", evidence=[(session, turn)])
    rule = curation.remember(owner, project, f"Rule {words}")
    set_guard(suggestion, Description(commands=("npm install",)), "off")
    set_guard(rule, Description(contents=(words,)), "block")
    GuardHit.objects.create(memory=rule, user=owner, sid=session.sid, call_id="c", mode="block", subject=words)
    SkippedLine.objects.create(source=session.sources.get(), line=1, cause=words)
    Job.objects.filter(session=session, stage="summary").update(error=words, due_at=timezone.now().replace(year=2999))
    device = Device.objects.create(owner=owner, name=words, token_hash=session.sid)
    guest = User.objects.create_user(f"guest-{session.pk}")
    return SimpleNamespace(
        session=session,
        turn=turn,
        project=project,
        suggestion=suggestion,
        rule=rule,
        device=device,
        membership=Membership.objects.create(project=project, user=guest),
    )


def addresses(things):
    """Every route of the pages by name, aimed at `things`."""
    event = things.session.events.get(uuid=things.turn).pk
    pks = {"call": event, "feedback": event, "revoke": things.device.pk, "invitation": things.membership.pk}
    found = {}
    for route in urls.urlpatterns:
        for one in getattr(route, "url_patterns", [route]):
            values = {"sid": things.session.sid, "slug": things.project.slug, "action": "approve"}
            values["pk"] = pks.get(one.name, things.suggestion.pk)
            names = {*route.pattern.converters, *one.pattern.converters}
            found[one.name] = reverse(one.name, kwargs={name: values[name] for name in names})
    return found


def crawl(client, *starts):
    """Each page's text by address. Of addresses that differ only in their query's values, it takes one."""
    pages, seen, waiting = {}, set(), list(starts)
    while waiting:
        parts = urlsplit(address := waiting.pop(0))
        query = parse_qs(parts.query)
        key = (parts.path, *sorted(query), *query.get("panel", []))
        if key in seen or parts.netloc or parts.path.startswith("/static/") or (len(query) > 1 and "admin" in address):
            continue
        seen.add(key)
        response = client.get(address, follow=True)
        assert response.status_code == 200, address
        pages[address] = text = response.getvalue().decode()
        if "text/html" in response["Content-Type"]:
            waiting += [urljoin(address, unescape(link)) for link in re.findall(r'(?:href|hx-get)="([^"#]+)', text)]
    return pages
