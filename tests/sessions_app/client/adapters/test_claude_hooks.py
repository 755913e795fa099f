import pytest

from sessions_app.client import instruction_files
from sessions_app.client.adapters import claude_hooks

RULE = "Invoices live in Quetzal."
MEMORY = ".claude/projects/-folder/memory"


@pytest.fixture
def loaded(home, folder, monkeypatch):
    """Writes files below the home folder, and returns what a session in `shop` would start with."""
    for name in ("AI_AGENT", "CLAUDE_CODE_DISABLE_AUTO_MEMORY"):
        monkeypatch.delenv(name, raising=False)

    def loaded(files):
        for name, text in files.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(text)
        return claude_hooks.instructions(str(home / "shop"), str(folder / "session.jsonl"))

    return loaded


@pytest.mark.parametrize(
    ("files", "is_loaded"),
    [
        ({".claude/CLAUDE.md": RULE}, True),
        ({"shop/CLAUDE.md": RULE}, True),
        ({"shop/CLAUDE.md": f"<!-- {RULE} -->"}, False),
        ({"shop/CLAUDE.md": RULE, ".claude/settings.json": '{"claudeMdExcludes": ["**/shop/CLAUDE.md"]}'}, False),
        ({"shop/AGENTS.md": RULE, ".claude/CLAUDE.md": "Be brief."}, True),
        ({"shop/AGENTS.md": RULE, "shop/CLAUDE.md": "# Shop"}, False),
        ({"shop/AGENTS.md": RULE, "CLAUDE.md": "# All my code"}, False),
        ({"shop/AGENTS.md": RULE, "shop/CLAUDE.md": "See @AGENTS.md"}, True),
        ({"shop/.claude/rules/web/style.md": f"---\nname: style\n---\n{RULE}"}, True),
        ({"shop/.claude/rules/gen.md": f'\ufeff---\r\npaths: ["src/**"]\r\n---\r\n{RULE}'}, False),
        ({f"{MEMORY}/MEMORY.md": "- A note\n" * 199 + RULE}, True),
        ({f"{MEMORY}/MEMORY.md": "- A note\n" * 200 + RULE}, False),
        ({f"{MEMORY}/MEMORY.md": RULE, "shop/.claude/settings.json": '{"autoMemoryEnabled": false}'}, False),
        ({f"{MEMORY}/invoices.md": RULE}, False),
    ],
)
def test_only_what_claude_code_loads_at_its_start_counts(loaded, files, is_loaded):
    assert (RULE in "".join(loaded(files).values())) == is_loaded


def test_an_older_claude_code_does_not_load_agents_md(loaded, monkeypatch):
    monkeypatch.setenv("AI_AGENT", "claude-code_2-1-200_harness")
    assert loaded({"shop/AGENTS.md": RULE}) == {}


def test_a_long_file_is_cut_and_a_link_to_another_kind_is_not_followed(loaded, home):
    loaded({"shop/CLAUDE.md": "A rule.\n" * 9000, "id_rsa": "A key"})
    (home / "shop/CLAUDE.local.md").symlink_to(home / "id_rsa")
    found = loaded({})
    assert set(found) == {"CLAUDE.md"} and len(found["CLAUDE.md"]) <= instruction_files.MAX_FILE
