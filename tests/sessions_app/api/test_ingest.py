import gzip
import json
import time
import zlib
from urllib.parse import urlencode

import pytest

from learning.demo.transcript_writer import Transcript
from sessions_app.accounts import tokens
from sessions_app.api.bodies import MAX_SENT, MAX_UNPACKED
from sessions_app.client import shipping
from sessions_app.client.server import Server
from sessions_app.client.state import State
from sessions_app.ingest import archive
from sessions_app.models import Device, Event, Session
from tests.conftest import Api
from tests.sessions_app.transcripts.writers import Codex, Gemini

WHEN = "2026-03-12T09:00:00Z"
GZIP = {"headers": {"Content-Encoding": "gzip"}}


def other_agent(*events, **fields):
    events = events or [{"role": "user", "timestamp": WHEN, "content_text": "Add a cart"}]
    return {"id": "s1", "provider": "other", "project": "shop", "started_at": WHEN, "events": events} | fields


def lines(api, data, **query):
    return api.send(f"ingest?{urlencode(query)}", data, "application/x-ndjson")


def test_another_agents_events_are_redacted_stored_once_and_read_back(api):
    secret = "ghp_" + "a1B2" * 9
    call = {"role": "tool", "timestamp": WHEN, "tool_name": "Bash", "tool_output_text": secret}
    body = other_agent(*other_agent()["events"], call | {"tool_input_json": json.dumps({"command": f"echo\n{secret}"})})
    first, second = (api.send("ingest", gzip.compress(json.dumps(body).encode()), **GZIP).json() for _ in range(2))
    assert (first["events_inserted"], first["session_created"]) == (2, True)
    assert (second["events_inserted"], second["events_skipped"], second["session_created"]) == (0, 2, False)
    (event,) = api.read("sessions/s1/events", roles="tool", tool="Bash")["events"]
    assert (event["tool_input_json"], event["tool_output_text"]) == ({"command": "echo\n[REDACTED]"}, "[REDACTED]")
    assert secret.encode() not in b"".join(archive.transcript(Session.objects.get()))
    assert api.read("sessions/s1/preview")["messages"] == [{"role": "user", "content": "Add a cart", "timestamp": WHEN}]
    assert api.read("filters") == {"projects": ["shop"], "providers": ["other"]}
    assert [api.read("sessions", **query)["total"] for query in ({"project": "shop"}, {"provider": "x"})] == [1, 0]


def test_lines_continue_from_the_cursor_and_a_bad_one_is_reported(api):
    transcript = Transcript().user("One")
    first, at = transcript.data(), {"session": transcript.id, "source": "a.jsonl"}
    rest = b"{broken\n" + transcript.user("Two").data()[len(first) :]
    assert lines(api, first, **at, offset=0).status_code == 200
    conflict = lines(api, rest, **at, offset=len(first), fingerprint=1)
    cursor = {"offset": len(first), "fingerprint": zlib.crc32(first)}
    assert conflict.status_code == 409 and cursor.items() <= conflict.json().items()
    receipt = lines(api, rest, **at, **cursor).json()
    assert (receipt["events_inserted"], receipt["lines_skipped"][0]["line"]) == (1, 2)


def test_a_whole_file_needs_no_parameters_and_its_folder_is_never_opened(api, home):
    (home / "shop/.git").mkdir(parents=True)
    (home / "shop/.git/config").write_text('[remote "origin"]\nurl = https://example.com/a/b')
    data = Transcript(home / "shop").user("One").data()
    assert [lines(api, data).json()["events_inserted"] for _ in range(2)] == [1, 0]
    assert Session.objects.get().project.remote == ""


@pytest.mark.parametrize(
    ("body", "options", "status", "cause"),
    [
        (b"{", {}, 400, "not valid JSON"),
        (b"[" * 100_000, {}, 400, "nested too deeply"),
        ([], {}, 400, "Expected a dictionary"),
        (other_agent(id="a/b"), {}, 400, "id:"),
        (other_agent(*other_agent()["events"], {"role": "user", "timestamp": "soon"}), {}, 400, "timestamp:"),
        (gzip.compress(b"{}")[:-5], GZIP, 400, "cut short"),
        (b"not gzip", GZIP, 400, "not valid gzip"),
        (b"{}\n", {"content_type": "application/x-ndjson"}, 400, "sessionId"),
        (b"{}", {"content_type": "text/plain"}, 415, "text/plain"),
        (b" " * (MAX_SENT + 1), {}, 413, "20 MiB"),
        (gzip.compress(b" " * (MAX_UNPACKED + 1), 1), GZIP, 413, "32 MiB once decompressed"),
    ],
    ids=range(11),
)
def test_a_bad_request_names_its_cause_and_stores_nothing(api, body, options, status, cause):
    response = api.send("ingest", body, **options)
    assert response.status_code == status and cause in response.json()["detail"]
    assert not Session.objects.exists()


def test_tokens_are_hashed_checked_and_revoked_with_their_mcp_token(client, user):
    def status(token):
        return client.get("/api/agents/sessions", headers={"Authorization": f"Bearer {token}"}).status_code

    token = tokens.create_token(user, "laptop")
    mcp = client.post("/api/agents/mcp-token", headers={"X-Agents-Token": token}).json()["token"]
    assert token not in str(list(Device.objects.values()))
    assert [status(one) for one in (token, mcp, "", "zdt_wrong")] == [200, 200, 401, 401]
    assert Api(user, may_ingest=False).send("ingest", other_agent()).status_code == 403
    tokens.revoke(Device.objects.filter(name="laptop"))
    assert [status(token), status(mcp)] == [401, 401]


def test_auth_disabled_serves_only_this_machine(client, db, settings):
    settings.AUTH_DISABLED = True
    assert [client.get("/api/agents/sessions", REMOTE_ADDR=a).status_code for a in ("::1", "192.0.2.1")] == [200, 403]


def test_a_device_past_its_allowance_is_told_how_long_to_wait(api, user, settings, time_machine):
    time_machine.move_to(time.time(), tick=False)
    settings.EVENTS_PER_MINUTE, settings.EVENTS_BURST = 60, 10
    many = other_agent(*({"role": "user", "timestamp": WHEN, "content_text": str(n)} for n in range(40)))
    assert api.send("ingest", many).status_code == 200
    refused = api.send("ingest", other_agent())
    assert (refused.status_code, refused["Retry-After"]) == (429, "30")
    assert Api(user).send("ingest", other_agent()).status_code == 200
    time_machine.shift(31)
    assert api.send("ingest", other_agent()).status_code == 200


def test_the_shipper_sends_bounded_pieces_once_and_waits_when_told(live_server, user, folder, settings, monkeypatch):
    settings.EVENTS_PER_MINUTE, settings.EVENTS_BURST = 60, 1
    waits, sizes = [], []

    def wait(seconds):
        waits.append(seconds)
        Device.objects.update(paid_until=0)

    class Watched(Server):
        def upload(self, query, gzipped):
            receipt = super().upload(query, gzipped)
            sizes.append(len(gzip.decompress(gzipped)))
            return receipt

    monkeypatch.setattr(shipping.time, "sleep", wait)
    transcript, server = Transcript(), Watched(live_server.url, tokens.create_token(user, "laptop"))
    for _ in range(2):
        for _ in range(20):
            transcript.user("word " * 20_000)
        shipping.ship_session(State(settings.DATA_DIR), server, str(transcript.save(folder)))
    assert Event.objects.count() == 40 and sum(sizes) == len(transcript.data()) and max(sizes) < 1_200_000
    assert waits and all(1 <= seconds <= 11 for seconds in waits)


def test_the_shipper_sends_each_agents_session_with_its_subagents(live_server, user, home, settings):
    codex, gemini = Codex().user("Explore"), Gemini().user("Explore")
    Codex(hours_ago=29, session_id=codex.id, source={"subagent": "review"}).user("Look").bash("ls").save(home)
    Codex(hours_ago=28).user("Another session").save(home)
    Gemini(kind="subagent").user("Look").bash("ls").save(home, parent=gemini)
    server = Server(live_server.url, tokens.create_token(user, "laptop"))
    for transcript in (codex, gemini):
        assert shipping.ship_session(State(settings.DATA_DIR), server, str(transcript.save(home))) == transcript.id
    found = Session.objects.order_by("provider").values_list(
        "provider", "user_messages", "tool_calls", "project__remote"
    )
    assert list(found) == [("codex", 1, 1, "example.com/acme/shop"), ("gemini", 1, 1, "example.com/acme/shop")]


def test_a_whole_transcript_tells_whose_it_is(api):
    for transcript in (Codex().user("Hi"), Gemini().user("Hi")):
        assert lines(api, transcript.data()).json()["session_id"] == transcript.id
    assert api.read("filters")["providers"] == ["codex", "gemini"]
    assert lines(api, b"{}\n", session="s", provider="other").status_code == 400


def test_another_agents_call_can_fail(api):
    call = {"role": "tool", "timestamp": WHEN, "tool_name": "Bash"}
    api.send("ingest", other_agent(call, call | {"tool_outcome": "failed"}))
    assert list(Event.objects.order_by("id").values_list("outcome", flat=True)) == ["ok", "failed"]
    assert api.send("ingest", other_agent(call | {"tool_outcome": "broke"})).status_code == 400


def test_very_many_empty_records_are_refused_but_braces_in_text_are_not(api):
    for body, limit in ((b"{}\n" * 100_001, "100,000 lines"), (b"{}" * 500_001, "500,000 JSON objects")):
        answer = lines(api, body, session="s")
        assert answer.status_code == 413 and limit in answer.json()["detail"]
    assert not Session.objects.exists()
    assert lines(api, Transcript().user('"{}' * 500_001).data()).status_code == 200
