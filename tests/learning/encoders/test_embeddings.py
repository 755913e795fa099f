import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from learning.demo.transcript_writer import Transcript
from learning.encoders import embeddings
from learning.jobs.catch_up import catch_up
from learning.models.search import SessionVector
from learning.reports import health
from sessions_app.transcripts import llm_tokens


class Endpoint(BaseHTTPRequestHandler):
    """Embeds a text as its length and 1, and answers in reverse order. Like Gemini, it omits an index of 0."""

    def do_POST(self):
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        self.server.batches.append(texts)
        rows = [{"embedding": [len(text), 1]} | ({"index": at} if at else {}) for at, text in enumerate(texts)]
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"data": rows[self.server.dropped :][::-1]}).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def endpoint(settings):
    with HTTPServer(("127.0.0.1", 0), Endpoint) as server:
        server.batches, server.dropped = [], 0
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        settings.EMBEDDING_MODEL, settings.EMBEDDING_URL = "remote", f"http://127.0.0.1:{server.server_port}/v1"
        yield server
        server.shutdown()


def test_an_endpoint_gets_at_most_100_texts_a_request_and_their_order_is_kept(endpoint):
    texts = ["x" * (1 + number % 7) for number in range(102)]
    vectors = embeddings.embedder().embed(texts)
    assert [len(batch) for batch in endpoint.batches] == [100, 2]
    assert np.allclose(vectors[:, 0] / vectors[:, 1], [len(text) for text in texts])


def test_long_texts_are_cut_and_spread_over_requests(endpoint):
    embeddings.embedder().embed(["word " * 9000] * 40 + [""])
    sizes = [[llm_tokens.count(text, llm_tokens.EMBEDDING) for text in batch] for batch in endpoint.batches]
    assert [(len(batch), max(batch)) for batch in sizes] == [(33, 7500), (8, 7500)]
    assert all(endpoint.batches[-1])


def test_a_short_answer_is_an_error(endpoint):
    endpoint.dropped = 1
    with pytest.raises(ValueError, match="1 vectors for 2 texts"):
        embeddings.embedder().embed(["one", "two"])


def test_a_change_of_model_embeds_everything_again(endpoint, keep, settings):
    keep(Transcript().user("Add a cart to the shop").reply())
    settings.EMBEDDING_MODEL = "another"
    assert catch_up() == []
    assert set(SessionVector.objects.values_list("model", flat=True)) == {"another"}


def test_with_no_model_status_says_so(no_embedder, command):
    assert "by words alone" in command("status")


def test_the_local_model_puts_paraphrases_together(embedder):
    asked, same, other = embedder.embed(["the login fails", "cannot sign in", "make the footer blue"])
    assert asked @ same > asked @ other + 0.2


def test_the_local_model_is_unloaded_only_when_idle_and_comes_back(embedder):
    before = embedder.embed(["the login fails"])
    assert [embedder.unload(3600), embedder.unload(0), embedder.unload(0)] == [False, True, False]
    assert np.array_equal(embedder.embed(["the login fails"]), before)


@pytest.mark.parametrize("name", ["./models/mini", "models/all/mini", "~/mini"])
def test_a_folder_that_holds_no_embedder_is_explained(settings, user, name):
    settings.EMBEDDING_MODEL = name
    embeddings.fetch_model()
    assert any("no embedding model" in problem.text for problem in health.problems(user))


def test_texts_embedded_together_come_back_in_order_and_nearly_as_alone(embedder):
    texts = [f"Step {number}: " + "round the invoice totals " * (number % 5) for number in range(20)]
    alike = embedder.embed(texts) @ embedder.embed(texts, exact=False).T
    assert alike.diagonal().min() > 0.98 and alike.argmax(axis=1).tolist() == list(range(20))


def test_without_onnx_runtime_it_goes_by_words_and_says_what_to_install(monkeypatch, settings, tmp_path, user):
    for name in ("tokenizer.json", "model.onnx"):
        (tmp_path / name).touch()
    settings.EMBEDDING_MODEL = str(tmp_path)
    monkeypatch.setattr(embeddings, "find_spec", lambda name: None)
    assert embeddings.embedder() is None
    assert any("Python 3.13" in problem.remedy for problem in health.problems(user))
