import pytest

from learning.prediction.file_history import History
from learning.prediction.mentions import mentions
from learning.prediction.paths import counterpart


def named(text, known=("src/shop/cart.py", "src/shop/tax.py", "src/shop/pay.py", "lib/tax.py"), files=("lib/io.py",)):
    history = History()
    for path in known:
        history.file(path)
    return mentions(text, history, files, "/home/dev/shop")


@pytest.mark.parametrize(
    ("text", "paths"),
    [
        ("look at cart.py.", ["src/shop/cart.py"]),
        ("请修改cart.py的内容", ["src/shop/cart.py"]),
        ("tax.py", ["src/shop/tax.py", "lib/tax.py"]),
        ("shop/tax.py:12: oops", ["src/shop/tax.py"]),
        ("+++ b/src/shop/cart.py", ["src/shop/cart.py"]),
        ("@docs/never-opened.md", ["docs/never-opened.md"]),
        ("shop/new.py", ["src/shop/new.py"]),
        ("new.py", ["lib/new.py", "new.py"]),
        ("/home/dev/shop/.claude/worktrees/fix/web/app.test.ts", ["web/app.test.ts"]),
        ("/other/worktree/src/shop/cart.py", ["src/shop/cart.py"]),
        ("(app/[id]/page.tsx)", ["app/[id]/page.tsx"]),
        ("src\\shop\\cart.py", ["src/shop/cart.py"]),
        ("docker/Dockerfile", ["docker/Dockerfile"]),
        ("long output\n…\nop/cart.py", []),
        ("/etc/other.toml", []),
        ("cart.total, response.json() and v1.2 at https://example.com/a/b.html", []),
        ("a" * 8000 + ".py " + "/" * 8000 + "x.y" * 2000, []),
    ],
)
def test_names_in_text_become_paths_in_the_repository(text, paths):
    assert list(named(text)) == paths


def test_a_new_name_in_a_listing_lies_with_the_rest():
    assert "src/shop/stock.py" in named("cart.py\npay.py\nstock.py\ntax.py")


def test_how_a_file_is_named_is_noted():
    found = named("cart.py:7: error: no such name\n M src/shop/pay.py")
    assert found["src/shop/cart.py"].spelling.at_line and found["src/shop/cart.py"].spelling.in_trouble
    assert found["src/shop/pay.py"].spelling.changed and not found["src/shop/pay.py"].spelling.in_trouble


@pytest.mark.parametrize(
    ("path", "other"),
    [("a/cart.go", "a/cart_test.go"), ("test_cart.py", "cart.py"), ("a/Cart.spec.tsx", "a/Cart.tsx"), ("a.md", "")],
)
def test_tests_and_sources_are_paired_by_name(path, other):
    assert counterpart(path) == other
