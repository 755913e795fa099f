import unicodedata
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from learning.demo.transcript_writer import Transcript
from learning.quality.anchors import set_label
from learning.search.filters import Filters
from learning.search.query import find
from sessions_app.models import Membership


def found(user, text, **filters):
    return [hit.session for hit in find(user, text, Filters(**filters))[:10]]


def about(words, **options):
    return Transcript(**options).user(words).reply("Done.")


def test_a_session_is_found_once_with_its_matching_turn_highlighted(keep, user):
    transcript = about("Add a cart").user("Why are the invoices retried twice?")
    uuid = transcript.last_uuid
    session, _ = keep(transcript.reply("Each invoice has two jobs."), about("Style the footer"))
    [hit] = find(user, "invoice retries", Filters())[:10]
    assert (hit.session, hit.uuid, hit.role) == (session, uuid, "user")
    assert [piece for piece, marked in hit.pieces if marked] == ["invoices", "retried"]


def test_a_hit_is_the_very_event_of_the_many_that_a_passage_joins(no_embedder, keep, user):
    transcript = Transcript().user("Push it to main at origin with git")
    for line in ("git status", "git fetch origin main && echo push", "git push origin main", "git log"):
        transcript.bash(line)
    [session] = keep(transcript)
    [hit] = find(user, "git push origin main", Filters())[:10]
    event = session.events.get(id=hit.event_id)
    assert (event.tool_input["command"], event.uuid) == ("git push origin main", hit.uuid)
    assert hit.snippet.startswith("git push")


def test_a_session_with_a_pasted_command_outranks_one_about_its_words(no_embedder, keep, user):
    ran, _ = keep(about("Go").bash("make ledger export"), about("Make an export of the ledger"))
    assert found(user, "make ledger export")[0] == ran


def test_pages_of_results_hold_each_match_once(keep, api, user, embedder, monkeypatch):
    monkeypatch.setattr("learning.search.ranking.CANDIDATES", 2)
    sessions = keep(*(about("Fix the feed" + " and more" * number) for number in range(7)))
    assert len(find(user, "feed", Filters())) == 7
    pages = [api.read("search", q="feed", limit=3, offset=offset) for offset in (0, 3, 6, 9)]
    assert {page["count"] for page in pages} == {7}
    assert sorted(one["session"] for page in pages for one in page["results"]) == sorted(one.sid for one in sessions)


def test_a_full_path_finds_the_file_as_words_and_as_a_filter(no_embedder, keep, user):
    transcript = Transcript("/home/dev/shop").user("Go").edit("src/cart.py").tool("Read", {"file_path": "/etc/hosts"})
    session, _ = keep(transcript, Transcript("/home/dev/shop").user("Go").bash("ls /home/dev/shop").edit("a.txt"))
    for path in ("/home/dev/shop/src/cart.py", "~/shop/src/cart.py", "/etc/hosts"):
        assert found(user, path) == found(user, f'"{path}"') == found(user, "", file=path) == [session], path
    assert found(user, "", file="/home/dev/shop/src/") == [session]
    assert found(user, "", file="shop") == found(user, "", file="/home/dev/blog/src/cart.py") == []


def test_a_phrase_is_found_whatever_its_apostrophes_spacing_and_markdown(no_embedder, keep, user):
    both = keep(about("Please don't run make (yet)"), about("Don’t run\n`make` (yet)"))
    for phrase in ('"don\'t run make (yet)"', "“don’t run make”"):
        assert set(found(user, phrase)) == set(both)


def test_other_words_for_the_same_thing_find_it(keep, user, embedder):
    session, _ = keep(about("The database queries are too slow"), about("Make the logo purple"))
    assert found(user, "sluggish SQL performance") == [session]
    assert found(user, "zxqv") == []


def test_words_are_enough_without_a_model(no_embedder, keep, user):
    session, _ = keep(about("The database queries are too slow"), about("Make the logo purple"))
    assert found(user, "slow query") == [session]


def test_words_are_enough_when_the_model_fails(keep, user, embedder, monkeypatch):
    [session] = keep(about("The database queries are too slow"))
    monkeypatch.setattr(embedder, "embed", lambda texts: 1 / 0)
    assert found(user, "slow query") == [session]


def test_a_session_about_a_thing_outranks_one_that_mentions_it(no_embedder, keep, user):
    long = about("Tidy the shop").reply("The webhook can wait.")
    for number in range(20):
        long.user(f"Now rename helper {number} and its callers").reply("Renamed it everywhere.")
    passing, focused = keep(long, about("The webhook drops events"))
    assert found(user, "webhook") == [focused, passing]


@pytest.mark.parametrize(
    "text", ["ledger_export.py", "ECONNRESET", "pnpm", "reconcileAccounts", "reconc", "结算", "請求書", "fix/rounding"]
)
def test_paths_errors_commands_identifiers_and_unspaced_text_are_found(no_embedder, keep, user, text):
    transcript = Transcript(branch="fix/rounding").user("修复结算页面").edit("src/ledger_export.py")
    transcript.bash("pnpm test", "Error: ECONNRESET", failed=True).reply("reconcile_accounts が請求書を作ります")
    session, _ = keep(transcript, about("Style the footer"))
    [hit] = find(user, text, Filters())[:10]
    assert hit.session == session and hit.highlights


def test_a_session_is_found_by_its_id(no_embedder, keep, user):
    session, _ = keep(about("Add a cart"), about("Add a cart"))
    assert found(user, session.sid)[0] == session


def test_a_quoted_phrase_must_occur(keep, user):
    exact, _ = keep(about("We hit the Rate Limit again"), about("Limit the refresh rate"))
    assert found(user, '"rate limit" again') == [exact]
    assert found(user, '"limit rate"') == []


def test_our_own_searches_are_not_indexed(no_embedder, keep, user):
    keep(about("Look it up").tool("mcp__toldonce__search", {"query": "pelican"}, "pelican"))
    assert found(user, "pelican") == []


def test_any_text_is_a_safe_query(keep, api, user):
    keep(about("Add a cart"))
    odd = [
        '"',
        '""',
        "'",
        "\\",
        "*",
        "%_",
        "a:b",
        "NEAR(a b)",
        "a AND OR NOT",
        "a & !b | (",
        "^-",
        "\0",
        '"a\0b"',
        "🙂",
    ]
    for text in [*odd, "'; DROP TABLE x; --", "x" * 5000, "登录" * 900, " ".join(map(str, range(900))), "\u0301"]:
        assert isinstance(api.read("search", q=text)["results"], list)
    assert found(user, '"cart \ud800"') == []


def test_each_filter_narrows(no_embedder, keep, user):
    old = Transcript("/home/dev/blog", "drafts", hours_ago=24 * 20).user("Fix the feed").edit("site/feed.xml")
    old, new = keep(old.on("main").reply("Fixed."), about("Fix the feed"))
    set_label(old, "bad")
    between = timezone.localdate() - timedelta(days=10)
    for filters in (
        {"project": old.project.slug},
        {"branch": "drafts"},
        {"until": between},
        {"file": "./site/feed.xml"},
        {"label": "bad"},
        {"max_quality": 0.2},
    ):
        assert found(user, "feed", **filters) == found(user, "", **filters) == [old], filters
    assert found(user, "feed", since=between) == found(user, "feed", min_quality=0.2) == [new]
    assert found(user, "feed", provider="other") == found(user, "feed", project="none") == []
    assert found(user, "", provider="claude") == [new, old]


def test_only_own_and_shared_sessions_are_found(keep, user, other_user):
    [theirs] = keep(about("Rotate the signing keys"), owner=other_user)
    assert found(user, "signing keys") == found(user, "") == found(user, "keys", project=theirs.project.slug) == []
    Membership.objects.create(project=theirs.project, user=user, accepted=True)
    assert found(user, "signing keys") == [theirs]


def test_more_results_take_no_more_queries(no_embedder, keep, user):
    keep(*(about("Fix the feed") for _ in range(4)))
    find(user, "feed", Filters())[:1]  # the first also reads the passages' weights
    counts = set()
    for limit in (1, 4):
        with CaptureQueriesContext(connection) as queries:
            assert len(find(user, "feed", Filters())[:limit]) == limit
        counts.add(len(queries))
    assert len(counts) == 1


def test_the_route_answers_sessions_with_snippets(keep, api):
    [session] = keep(about("Fix the feed"))
    [result] = api.read("search", q="feeds", since="2001-01-01", limit=5)["results"]
    assert (result["session"], result["snippet"], result["highlights"]) == (session.sid, "Fix the feed", [[8, 12]])
    for bad in ({"since": "soon"}, {"min_quality": "nan"}, {"limit": 0}, {"file": "\0"}):
        assert api.get("/api/agents/search", bad).status_code == 400
    assert api.read("search", since="0001-01-01", until="9999-12-31")["results"]


def test_the_command_prints_sessions_and_takes_filters(keep, command):
    [session] = keep(about("Fix the \x1b[2Jfeed"))
    printed = command("search", "fix", "--project", session.project.slug)
    assert session.sid in printed and "user: Fix the" in printed and "\x1b" not in printed
    assert command("search", "fix", "--branch", "other") == "No session matches.\n"


NOISE = "collecting the usual items\n" * 100


def test_an_error_is_found_wherever_a_long_output_has_it(no_embedder, keep, user):
    at_end, in_middle, piped, _, _ = keep(
        about("Go").bash("python load.py", NOISE + "the zeppelin is unplugged", failed=True),
        about("Go").bash("cargo build", f"{NOISE[:900]}error[E0308]: mismatched walrus\n{NOISE}", failed=True),
        about("Go").bash("python load.py 2>&1 | tail -99", NOISE + "app.db.LockError: the quokka is held"),
        about("Go").bash("cat load.py | tail", "print('Error: the quokka is held')"),
        about("Go").bash("python load.py", "the zeppelin, the walrus and the quokka are fine"),
    )
    assert [found(user, word) for word in ("zeppelin", "walrus", "quokka")] == [[at_end], [in_middle], [piped]]


def test_a_question_after_a_long_paste_is_found(no_embedder, keep, user):
    assert keep(about(NOISE * 30 + "Why does the zeppelin stall?")) == found(user, "zeppelin")


@pytest.mark.parametrize("word", ["장바구니", "データベース", '"café crème"'])
def test_either_unicode_form_finds_both(no_embedder, keep, user, word):
    forms = [unicodedata.normalize(form, word) for form in ("NFC", "NFD")]
    sessions = keep(*(about(f"Fix the {form} page") for form in forms))
    assert [set(found(user, form)) for form in forms] == [set(sessions)] * 2


def test_a_session_is_found_by_its_id_before_those_that_mention_it(keep, user):
    wanted = about("Add a cart")
    session, mentioning = keep(wanted, about(f"Look at {wanted.id}").user(f"Read {wanted.id} again"))
    for text in (wanted.id, wanted.id[:8], wanted.id.upper()):
        assert found(user, text)[0] == session
    assert found(user, wanted.id) == [session, mentioning]
