import subprocess
import sys
from pathlib import Path

import pytest

from sessions_app.client import instruction_files
from sessions_app.client.adapters import claude_hooks, codex_hooks
from sessions_app.common.agents import codex

RULE = "Invoices live in Quetzal."
MEMORY = ".claude/projects/-folder/memory"


@pytest.fixture
def loaded(home, folder, monkeypatch):
    """Writes files below the home folder, and returns what a session in `shop` would start with."""
    for name in ("AI_AGENT", "CLAUDE_CODE_DISABLE_AUTO_MEMORY"):
        monkeypatch.delenv(name, raising=False)

    def loaded(files, started_in="shop"):
        for name, text in files.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(text)
        return claude_hooks.instructions(str(home / "shop"), str(home / started_in), str(folder / "session.jsonl"))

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


@pytest.mark.parametrize(
    ("name", "text", "started_in", "is_loaded"),
    [
        ("CLAUDE.md", "See @AGENTS.md for more.", "shop", True),
        ("CLAUDE.md", "```\nmake\n```\n@./AGENTS.md", "shop", True),
        ("CLAUDE.md", "@AGENTS.md", "shop/web", False),
        ("web/CLAUDE.md", "# Web", "shop/web", False),
        (".claude/CLAUDE.md", "@../AGENTS.md", "shop", True),
        (".claude/CLAUDE.md", "@AGENTS.md", "shop", False),
        ("CLAUDE.md", "@../AGENTS.md", "shop", False),
        ("CLAUDE.md", "```md\n@AGENTS.md\n```", "shop", False),
        ("CLAUDE.md", "Write `see @AGENTS.md there`.", "shop", False),
    ],
)
def test_agents_md_counts_only_where_it_is_sure_to_load(loaded, name, text, started_in, is_loaded):
    assert ("AGENTS.md" in loaded({"shop/AGENTS.md": RULE, f"shop/{name}": text}, started_in)) == is_loaded


def test_a_script_may_load_no_file(loaded, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "sdk-cli")
    assert loaded({"shop/CLAUDE.md": RULE}) is None


def test_chosen_setting_sources_may_leave_any_file_out(loaded, monkeypatch):
    with subprocess.Popen([sys.executable, "-c", "input()", "--setting-sources"], stdin=subprocess.PIPE) as agent:
        monkeypatch.setenv("CLAUDE_PID", str(agent.pid))
        assert loaded({"shop/CLAUDE.md": RULE}) is None
        agent.communicate(b"\n")


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ("", RULE),
        ("project_doc_max_bytes = 0", None),
        ("project_doc_max_bytes = 5", RULE[:5]),
        ('[projects."ROOT"]\ntrust_level = "untrusted"', None),
        ('[projects."/elsewhere"]\ntrust_level = "untrusted"', RULE),
    ],
)
def test_codex_loads_what_its_settings_allow(home, config, expected):
    root = home / "shop"
    root.mkdir()
    (root / "AGENTS.md").write_text(RULE)
    Path(codex.home()).mkdir(exist_ok=True)
    Path(codex.home(), "config.toml").write_text(config.replace("ROOT", str(root)))
    assert codex_hooks.instructions(str(root), str(root), "").get("AGENTS.md") == expected
