import pytest

from sessions_app.common import slash_commands
from sessions_app.installers.slash_commands import FOR_CLAUDE_CODE, FOR_CODEX, FOR_GEMINI


def test_the_names_are_those_that_are_installed():
    installed = {"claude": set(FOR_CLAUDE_CODE), "codex": set(FOR_CODEX), "gemini": set(FOR_GEMINI)}
    assert {provider: set(names) for provider, names in slash_commands.NAMES.items()} == installed


@pytest.mark.parametrize(
    ("prompt", "provider", "command"),
    [
        (" /remember Use uv.", "claude", "remember"),
        ("remember Use uv.", "claude", ""),
        ("/toldonce-remember Use uv.", "claude", ""),
        ("/rules", "claude", ""),
        ("/toldonce-rules", "claude", "rules"),
        ("/audit", "claude", ""),
        ("/suggestions", "claude", "suggestions"),
        ("/suggestions", "gemini", ""),
        ("", "codex", ""),
    ],
)
def test_a_command_counts_only_under_its_installed_name(tmp_path, prompt, provider, command):
    (tmp_path / "commands").mkdir()
    (tmp_path / "commands/toldonce-rules.md").touch()
    assert slash_commands.typed_in(prompt, provider, str(tmp_path)) == command
