"""What a laptop sends to a team's server, and what it does when sending fails."""

import gzip
import json
import os
import subprocess
import sys
import time

import pytest

from learning.demo.transcript_writer import Transcript
from learning.models.memories import Memory
from sessions_app.client import shipper, shipping, terminal
from sessions_app.client.server import NoAnswer, Refused, Server, Unavailable
from sessions_app.client.state import DAY
from sessions_app.client_state import local_state
from sessions_app.common.pieces import read_pieces
from sessions_app.models import Event, Session, Source
from sessions_app.transcripts.decoding import redact_lines
from tests.sessions_app.client.test_handlers import fire  # noqa: F401

SECRET = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"


@pytest.fixture
def state(fire, monkeypatch):  # noqa: F811
    monkeypatch.setattr(shipping, "LINGER", 0)
    return local_state()


@pytest.fixture
def hook(fire, state):  # noqa: F811
    return fire


@pytest.fixture
def sent(state, monkeypatch):
    """The path and the body of each request, as text."""
    requests = []
    request = Server.request

    def record(self, method, path, body, *rest, **options):
        plain = gzip.decompress(body) if "ingest" in path else body or b""
        requests.append(f"{path} {plain.decode()}")
        return request(self, method, path, body, *rest, **options)

    monkeypatch.setattr(Server, "request", record)
    return requests


def ship(state, *paths):
    for path in paths:
        shipper.enqueue(state, str(path))
    shipping.run(state)


def own_files(state):
    return "".join(state.text(f"{folder}/{name}") for folder, _, names in os.walk(state.folder) for name in names)


def test_no_secret_is_sent_or_left_in_the_clients_files(hook, state, sent, home, folder):
    (home / "shop/CLAUDE.md").write_text(f"Deploy with {SECRET}")
    terminal.hand_over(state, ["remember", f"No curl, {SECRET}", "--everywhere", "--command", "curl"])
    hook("SessionStart", source="startup")
    hook("UserPromptSubmit", prompt=f"Use {SECRET}")
    hook("UserPromptSubmit", prompt="x" * 7980 + f" {SECRET}")
    hook("PreToolUse", tool_name="mcp__toldonce__remember", tool_input={"rule": f"Keep {SECRET}", "quote": "a b c"})
    hook("PreToolUse", tool_name="CronCreate", tool_input={"prompt": f"Poll with {SECRET}"})
    hook("PreToolUse", tool_name="Bash", tool_input={"command": f"curl -H 'Authorization: Bearer {SECRET}' x"})
    assert "Bearer [REDACTED]" in own_files(state) and SECRET[:12] not in own_files(state)
    transcript = Transcript().user(f"The key is {SECRET}")
    (results := folder / transcript.id / "tool-results").mkdir(parents=True)
    (results / "a.txt").write_text(f"printed {SECRET}")
    ship(state, transcript.save(folder))
    for words in ("No curl,", "Deploy with", "Use", "Keep", "Bearer", "The key is", "printed"):
        assert f"{words} [REDACTED]" in "".join(sent)
    assert SECRET[:12] not in "".join(sent)


def test_a_guard_is_not_made_of_a_redacted_pattern(state):
    reply = terminal.hand_over(state, ["remember", "No keys.", "--everywhere", "--content", SECRET])
    assert "looks like a secret" in reply["stderr"] and not Memory.objects.exists()


def test_the_cursor_is_the_files_own_also_after_a_release_that_sent_lines_unredacted(state, sent, folder):
    transcript = Transcript().user(f"First {SECRET}")
    path = str(transcript.save(folder))
    query = {"session": transcript.id, "source": path, "offset": 0, "cwd": transcript.cwd}
    Server.connected(state).upload(query, gzip.compress(transcript.data()))
    for turn in ("Second", "Third"):
        ship(state, transcript.user(f"{turn} {SECRET}").save(folder))
    [whole] = read_pieces(path, 0, 0)
    source = Source.objects.get()
    assert (source.offset, source.fingerprint, source.generation) == (whole.end, whole.end_fingerprint, 0)
    assert (source.lines, Event.objects.count()) == (transcript.data().count(b"\n"), 3)


def test_redaction_keeps_each_line_in_its_place():
    record = json.dumps({"text": SECRET}).encode()
    data = b'{"a": 1}\r\n\n' + record + b"\n" + record + record + b"\ntorn " + SECRET.encode() + b"\n" + record
    clean = b'{"text":"[REDACTED]"}'
    assert redact_lines(data).split(b"\n") == [b'{"a": 1}\r', b"", clean, clean * 2, b"torn [REDACTED]", clean]


def test_redaction_loads_in_a_process_started_as_the_hook_is():
    root = shipper.ENTRY.removesuffix("sessions_app/client/entry.py")
    code = f"import sys; sys.path.append({root!r}); from sessions_app.client.redacting import redacted_lines as r\n"
    code += "assert 're2' not in sys.modules; sys.stdout.buffer.write(r(sys.stdin.buffer.read()))"
    done = subprocess.run([sys.executable, "-I", "-S", "-c", code], input=SECRET, capture_output=True, text=True)
    assert done.stdout == "[REDACTED]", done.stderr


def test_without_redaction_nothing_is_sent_and_the_queue_waits(hook, state, sent, folder, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setitem(sys.modules, "sessions_app.transcripts.redaction", None)
        broken.setitem(sys.modules, "sessions_app.transcripts.decoding", None)
        assert "redaction cannot be loaded" in hook("UserPromptSubmit", prompt=f"/remember {SECRET}").notice
        with pytest.raises(Unavailable, match="redaction cannot be loaded"):
            terminal.hand_over(state, ["search", SECRET])
        ship(state, Transcript().user(SECRET).save(folder))
    assert SECRET not in "".join(sent) and "redaction cannot be loaded" in state.text("fault")
    ship(state)
    assert Session.objects.count() == 1 and not state.text("fault")


def test_a_session_whose_terminal_was_killed_is_sent_by_the_next(hook, state, folder, monkeypatch):
    killed = Transcript().user("Add a cart")
    hook("UserPromptSubmit", prompt="Add a cart", transcript_path=str(killed.save(folder)))
    monkeypatch.setattr(shipper, "start", shipping.run)
    monkeypatch.setattr(shipping, "WATCHED_SECONDS", 0)
    hook("SessionStart", source="startup", session_id="next")
    assert Session.objects.get().sid == killed.id and not state.names("watched")


@pytest.mark.parametrize("error", [Refused(500, {}), NoAnswer("connection reset"), KeyError(SECRET)])
def test_one_bad_entry_holds_up_no_other_and_is_tried_again(state, folder, monkeypatch, error):
    good, bad = (Transcript().user("Add a cart") for _ in range(2))
    upload = Server.upload

    def fail_one(self, query, gzipped):
        if query["session"] == bad.id:
            raise error
        return upload(self, query, gzipped)

    with monkeypatch.context() as failing:
        failing.setattr(Server, "upload", fail_one)
        shipper.enqueue(state, str(good.save(folder)))
        shipper.enqueue(state, None)
        ship(state, bad.save(folder), bad.save(folder))
    assert Session.objects.get().sid == good.id and shipper.waiting(state) == {str(bad.save(folder))}
    assert bad.id in state.text("fault") and SECRET not in state.text("fault")
    ship(state)
    assert Session.objects.count() == 2 and not state.text("fault") and not state.names("queue")


def test_status_counts_transcripts_and_not_turns(hook, command):
    for _ in range(3):
        hook("Stop")
    assert "1 transcript waiting" in command("status")


def test_words_count_as_typed_again_once_they_are_not_scheduled(hook, state):
    hook("Stop", session_crons=[{"prompt": "/remember Gone."}, {"prompt": "/remember Listed."}])
    for name in state.names("scheduled"):
        os.utime(state.path(name), (time.time() - 8 * DAY,) * 2)
    hook("Stop", session_crons=[{"prompt": "/remember Listed."}])
    for prompt in ("/remember Gone.", "/remember Listed."):
        hook("UserPromptSubmit", prompt=prompt)
    assert [memory.text for memory in Memory.objects.all()] == ["Gone."]


def test_remember_reports_no_failure_when_only_the_answer_is_lost(hook, state, monkeypatch):
    post = Server.post

    def lose_answer(*arguments):
        post(*arguments)
        raise NoAnswer("the server did not answer in time")

    monkeypatch.setattr(Server, "post", lose_answer)
    assert "may have been saved" in hook("UserPromptSubmit", prompt="/remember Use uv.").notice
    with pytest.raises(Unavailable, match="may have been carried out"):
        terminal.hand_over(state, ["remember", "Money is in cents.", "--everywhere"])
    assert Memory.objects.count() == 2
