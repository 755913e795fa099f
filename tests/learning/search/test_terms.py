import pytest
from hypothesis import given
from hypothesis import strategies as st

from learning.search.parsing import parse
from learning.search.snippets import WIDTH, pieces, snippet
from learning.search.terms import index_terms, located, stem


@pytest.mark.parametrize(
    "forms",
    [
        "retry retries retried retrying",
        "use uses used using",
        "cache caches cached caching",
        "commit commits committed committing",
        "migrate migrated migrating migration migrations",
        "configure configured configuration config",
        "install installs installed installation",
        "add adds added adding",
        "fix fixes fixed",
        "class classes",
        "connect connection connecting",
        "apply applies applied",
        "validate validator validation valid",
        "implement implemented implementation",
        "create created creating",
    ],
)
def test_forms_of_a_word_share_a_stem(forms):
    assert len({stem(word) for word in forms.split()}) == 1


@pytest.mark.parametrize("pair", ["note not", "theme them", "plane plan", "string str", "state stat", "need ne"])
def test_different_words_stay_apart(pair):
    assert len({stem(word) for word in pair.split()}) == 2


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("call parseHTTPHeader here", "http header"),
        ("call parseHTTPHeader here", "parse_http_header"),
        ("MAX_RETRY_COUNT", "retries"),
        ("see src/billing/invoice_pdf.py:12", "billing/invoice_pdf.py"),
        ("on GitHub", "github"),
        ("the userIDs", "user"),
        ("Café Größe", "cafe grösse"),
        ("ＡＰＩ", "api"),
        ("Ошибка входа", "ошибка"),
        ("请修复登录页面的bug", "登录 bug"),
        ("请修复登录页面", "页"),
        ("データベースの接続を直す", "データベース 接続"),
        ("로그인을 고쳐", "로그인"),
    ],
)
def test_a_text_holds_the_terms_of_a_query_for_it(text, query):
    assert index_terms(query) and index_terms(query) <= index_terms(text)


@given(st.text())
def test_no_term_holds_anything_that_an_index_would_take_for_syntax(text):
    for term, (start, end) in located(text):
        assert term and start < end
        assert all(letter.isalnum() for letter in term if letter.isascii())


def test_common_words_are_dropped_unless_there_are_no_others():
    assert parse("why did we drop the theme").terms == ["drop", "theme"]
    assert parse("to be").terms == ["to", "be"]


def test_a_snippet_shows_the_place_with_most_of_the_query():
    text = "The cache is warm. " + "Nothing here. " * 50 + "Stale caches\nexpire hourly. " + "Nor here. " * 50
    shown, highlights = snippet(text, dict.fromkeys(index_terms("cache expiring"), 1))
    assert [piece for piece, marked in pieces(shown, highlights) if marked] == ["caches", "expire"]
    assert shown[0] == shown[-1] == "…" and len(shown) <= WIDTH + 1


def test_overlapping_matches_are_one_highlight():
    assert snippet("请修复登录页面吧", dict.fromkeys(index_terms("登录页面"), 1)) == ("请修复登录页面吧", [(3, 7)])


@given(st.text(" ab.\n登录", max_size=600))
def test_highlights_lie_in_order_within_the_snippet(text):
    shown, highlights = snippet(text, {"a": 1, "ab": 2, "登录": 1})
    assert "".join(piece for piece, _ in pieces(shown, highlights)) == shown
    assert all(end <= len(shown) and shown[start] in "ab登" for start, end in highlights)


def test_no_character_gives_a_term_that_a_database_would_split():
    terms = index_terms(" ".join(f"{chr(code)} あ{chr(code)}あ a{chr(code)}a" for code in range(0x10000)))
    assert [term for term in terms if any(letter.isascii() and not letter.isalnum() for letter in term)] == []
