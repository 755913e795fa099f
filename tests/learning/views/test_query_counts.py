from django.db import connection
from django.test.utils import CaptureQueriesContext

from learning.admin.site import site
from learning.demo.transcript_writer import Transcript
from tests.learning.views.furniture import furnish

PAGES = "/ /review /memories /memories.md /sessions /sessions?q=build /projects /projects/shop /metrics /status /digest"


def queries(client, address):
    with CaptureQueriesContext(connection) as made:
        assert client.get(address).status_code == 200
    return len(made)


def test_query_counts_stay_flat_as_lists_grow(signed_in, keep, user, monkeypatch):
    monkeypatch.setattr("learning.reports.digest.compose.MAX_PROJECTS", 1)  # it audits each project that it shows
    lists = [f"/admin/{model._meta.app_label}/{model._meta.model_name}/" for model in site._registry]

    def counts():
        return {address: queries(signed_in, address) for address in [*PAGES.split(), *lists]}

    furnish(keep, user, "first", "shop")
    counts()  # fills Django's caches
    few = counts()
    for number, folder in enumerate(["shop", "blog", "api"]):
        furnish(keep, user, f"more{number}", folder)
    counts()  # and search's, of the new passages
    assert counts() == few


def test_a_long_session_costs_what_a_short_one_does(signed_in, keep):
    def talk(turns):
        transcript = Transcript()
        for number in range(turns):
            transcript.user(f"Step {number}").bash("ls").reply(f"Did {number}")
        return transcript

    short, long = (f"/sessions/{session.sid}" for session in keep(talk(50), talk(1000), learn=False))
    assert queries(signed_in, long) == queries(signed_in, short)
    assert len(signed_in.get(long).content) < 1.1 * len(signed_in.get(short).content)
