import pytest

from learning.memories.audit.plain import plain_rules

COMMIT = ["git commit"]


def guards(text):
    return [
        {name: one for name, one in rule.guard.as_dict().items() if one} for rule in plain_rules(text) if rule.guard
    ]


@pytest.mark.parametrize(
    ("text", "guard"),
    [
        ("- **Never** run `fly deploy` or `git rebase`.", {"commands": ["fly deploy", "git rebase"]}),
        ("Don’t use `npm install`, use `bun add`.", {"commands": ["npm install"]}),
        ("- Use `pnpm`, not `npm` or `yarn`.", {"commands": ["npm", "yarn"]}),
        ("Always use `uv add` instead of `pip install`.", {"commands": ["pip install"]}),
        ("## Banned commands\n\n- `git rebase` (it rewrites history)", {"commands": ["git rebase"]}),
        ("Never run these:\n```sh\n$ terraform apply  # ask Sam\n```", {"commands": ["terraform apply"]}),
        ("Always run `tox`\nbefore you commit.", {"commands": COMMIT, "require": ["tox"]}),
        ("Before opening a PR:\n\n1. `tox && mypy`", {"commands": ["gh pr create"], "require": ["tox", "mypy"]}),
        ("Run `tox` before finishing.", {"require": ["tox"]}),
    ],
)
def test_a_plain_ban_or_requirement_gets_a_guard(text, guard):
    assert guards(text) == [guard]


@pytest.mark.parametrize(
    "text",
    [
        "Build with `make build`.",
        "Never run `git commit` on main.",
        "Never use `eval()` or `Any`.",
        "Use `const`, not `var`.",
        "In web/, use `pnpm`, not `npm`.",
        "Use `pnpm`, not `npm` for the docs site.",
        "Use `git pull --rebase`, not `git pull`.",
        "If you change the schema, run `make gen` before committing.",
        "Run `tox` before committing Python changes.",
        "There is no need to run `tox` before committing.",
        "Never run `git push <remote>`.",
        "## Forbidden commands\n\nUse these instead:\n- `git switch`",
    ],
)
def test_anything_less_plain_gets_none(text):
    assert guards(text) == []
