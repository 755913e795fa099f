import json
from datetime import UTC, datetime

import genai_prices
import pytest
import time_machine
from django.utils import timezone

from learning.demo.transcript_writer import Transcript
from learning.jobs.queue import notice_upgrades
from learning.reports import usage
from sessions_app.ingest.scanner import local_transcripts, scan
from sessions_app.models import Session, Usage
from tests.sessions_app.ingest.test_import import fork_of
from tests.sessions_app.transcripts.writers import Codex, Gemini

SONNET = "claude-sonnet-4-5-20250929"  # $3 a million in, $15 out; past 200,000 in, $6 and $22.50


@pytest.fixture(autouse=True)
def _one_day():
    with time_machine.travel(datetime(2026, 3, 6, 18, tzinfo=UTC)):
        yield


def claude(*requests, **options):
    transcript = Transcript(**options).user("Add a cart")
    for used in requests:
        transcript.reply().records[-1]["message"] |= {"model": SONNET, "usage": used}
    return transcript


@pytest.fixture
def history(user, home, folder):
    claude({"input_tokens": 100_000, "output_tokens": 10_000}, hours_ago=54).save(folder)
    Codex("/home/dev/blog", model="house-blend").user("Hi").reply(read=900, cached=800, written=50).save(home)
    Gemini().user("Hi").reply().save(home)
    scan(user, local_transcripts())


def test_cache_and_long_requests_have_their_own_prices(keep, user):
    cache = {"cache_read_input_tokens": 100_000, "cache_creation_input_tokens": 30_000}
    cache["cache_creation"] = {"ephemeral_1h_input_tokens": 10_000}
    keep(claude(cache, {"input_tokens": 1000}, {"input_tokens": 250_000, "output_tokens": 1000}), learn=False)
    cost = (0.03 + 0.075 + 0.06) + 0.003 + (1.5 + 0.0225)
    assert usage.total(usage.usage(user)) == usage.Tokens(3, 281_000, 100_000, 1000, pytest.approx(cost))


def test_requests_whose_input_was_all_cached_have_a_price(keep, user):
    first = {"cache_read_input_tokens": 999, "cache_creation_input_tokens": 100}  # their thirds are rounded up
    keep(claude(first, *[{"cache_read_input_tokens": 1}] * 2), learn=False)
    assert usage.total(usage.usage(user)).cost == pytest.approx((1001 * 0.3 + 100 * 3.75) / 1e6)


def test_a_request_counts_once_whatever_repeats_it_and_only_for_its_owner(keep, user, other_user):
    parent = Transcript().user("Hi").reply("a", "m1", 9).reply("b", "m1", 150).reply("c", "m1", 9)
    keep(fork_of(parent).user("More").reply(tokens=20), parent, learn=False)
    found = usage.total(usage.usage(user))
    assert (found.requests, found.output_tokens, usage.usage(other_user)) == (2, 170, [])


def test_the_command_groups_filters_and_names_what_has_no_price(history, command):
    rows = [line.split() for line in command("usage", "--by", "model").splitlines()]
    assert rows[1] == [SONNET, "1", "100k", "0", "10k", "$0.45"]
    assert rows[3:5] == [
        ["house-blend", "1", "100", "800", "50", "–"],
        ["Total", "3", "100k", "840", "10.1k", "$0.45+"],
    ]
    assert " ".join(rows[-1]).endswith("No price is known for house-blend.")

    def names(by, *filters):
        return [row[by] for row in json.loads(command("usage", "--json", "--by", by, *filters))["rows"]]

    assert names("day") == ["2026-03-04", "2026-03-05"]
    assert names("agent", "--since", "2026-03-05") == ["Gemini", "Codex"]
    assert names("agent", "--until", "2026-03-04") == ["Claude Code"]
    assert names("project", "--agent", "gemini") == ["shop"]
    assert "No kept session" in command("usage", "--since", "2026-03-06")


def test_the_pages_show_usage_and_each_sessions_agent(history, signed_in):
    page = signed_in.get("/metrics").text
    assert all(text in page for text in ("$0.45+", "<td>Codex</td>", f"<td>{SONNET}</td>", "<td>shop</td>"))
    page = signed_in.get("/sessions?provider=codex").text
    assert "<span>Codex</span>" in page and "<span>Gemini</span>" not in page
    for provider, resume in (("codex", "codex resume"), ("gemini", "gemini --resume")):
        sid = Session.objects.get(provider=provider).sid
        assert f"{resume} {sid}" in signed_in.get(f"/sessions/{sid}").text


def test_sessions_stored_by_an_older_release_get_their_usage(history, user):
    before = usage.total(usage.usage(user))
    Usage.objects.all().delete()
    Session.objects.update(parser_version=1)
    notice_upgrades()
    assert usage.total(usage.usage(user)) == before


def test_a_day_ends_at_the_zones_own_midnight(keep, user):
    keep(claude({"input_tokens": 1}, {"input_tokens": 10}, {"input_tokens": 100}), learn=False)
    for tokens, minute in ((1, 0), (10, 14), (100, 15)):  # midnight in Nepal is at 18:15 UTC
        Usage.objects.filter(input_tokens=tokens).update(timestamp=datetime(2026, 3, 4, 18, minute, 59, tzinfo=UTC))
    with timezone.override("Asia/Kathmandu"):
        assert sorted((line.day.day, line.tokens.input_tokens) for line in usage.usage(user)) == [(4, 11), (5, 100)]


def test_an_advisors_requests_count_once_under_its_own_model(keep, user):
    advice = {"type": "advisor_message", "model": "claude-opus-4-6", "input_tokens": 40_000, "output_tokens": 3000}
    own = {"type": "message", "input_tokens": 5, "output_tokens": 50}
    transcript = claude(*[{"input_tokens": 10, "output_tokens": 100, "iterations": [own, advice, advice, own]}] * 2)
    for record in transcript.records[1:]:
        record["message"]["id"] = "one reply"
    keep(transcript, fork_of(transcript), learn=False)
    by_model = {llm: (one.requests, one.output_tokens) for llm, one in usage.grouped(usage.usage(user), "model")}
    assert by_model == {SONNET: (1, 100), "claude-opus-4-6": (2, 6000)}


@pytest.mark.parametrize(
    ("llm", "dollars"),
    [
        (f"global.anthropic.{SONNET}-v1:0", 0.3),
        (f"us.anthropic.{SONNET}-v1:0", 0.33),  # a region's own endpoint costs a tenth more
        (f"arn:aws:bedrock:us-east-1:1:inference-profile/us.anthropic.{SONNET}-v1:0", 0.33),
        ("claude-sonnet-4-5@20250929", 0.3),
    ],
)
def test_bedrocks_and_vertexs_model_ids_have_prices(keep, user, llm, dollars):
    keep(claude({"input_tokens": 100_000}), learn=False)
    Usage.objects.update(llm=llm)
    assert usage.total(usage.usage(user)).cost == pytest.approx(dollars)


@pytest.mark.parametrize("llm", [SONNET, "claude-haiku-5-5", "gemini-2.5-pro", "gpt-5.4"])
def test_a_sum_costs_what_its_requests_cost_one_by_one(keep, user, llm):
    sizes = (20_000, 100_000, 110_000, 130_000, 200_000, 200_001, 280_000)
    keep(claude(*({"input_tokens": size} for size in sizes)), learn=False)
    Usage.objects.update(llm=llm)
    one_by_one = [genai_prices.calc_price(genai_prices.Usage(input_tokens=size), llm).total_price for size in sizes]
    assert usage.total(usage.usage(user)).cost == pytest.approx(float(sum(one_by_one)))
