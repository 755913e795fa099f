import pytest

from learning.memories.curation import remember
from learning.memories.instruction_files import mark_written, note_instructions, statements
from learning.models.guards import Instructions
from learning.text.similarity import already_states
from learning.text.words import terms_of
from sessions_app.client import instruction_files
from sessions_app.client.agents import claude_hooks
from sessions_app.projects import Place, ensure_project


@pytest.mark.parametrize(
    ("written", "memory", "expected"),
    [
        ("- Always use `pnpm`, never npm.", "Use pnpm, not npm.", True),
        (
            "**Style**: write commit messages in\n  the imperative. Sign them.",
            "Write imperative commit messages.",
            True,
        ),
        ("Never edit generated files, since the schema overwrites them.", "Don't edit generated files.", True),
        ("Use npm, not pnpm.", "Use pnpm, not npm.", False),
        ("Never squash merge commits.", "Squash merge commits.", False),
        ("Indent Python source files with tabs.", "Indent Python source files with spaces.", False),
        ("Log commit messages, prompts and timings to the audit file.", "Make a nice commit message.", False),
        ("## Invoice rounding", "Round invoices.", False),
    ],
)
def test_a_file_states_a_memory_only_in_nearly_its_words(written, memory, expected):
    assert any(already_states(one, terms_of(memory)) for one in statements(written)) == expected


@pytest.fixture
def project(user):
    return ensure_project(user, Place(name="shop"))


def written_in(memory):
    memory.refresh_from_db()
    return memory.written_in


def test_the_mark_follows_the_file(user, project):
    memory = remember(user, project, "Use pnpm, not npm.")
    note_instructions(user, project, {"AGENTS.md": "Use pnpm, not npm."})
    assert written_in(memory) == "AGENTS.md"
    note_instructions(user, project, {})
    assert written_in(memory) == ""


def test_one_projects_file_does_not_silence_a_memory_for_all(user, project):
    memory = remember(user, None, "Use pnpm, not npm.")
    note_instructions(user, project, {"CLAUDE.md": memory.text})
    assert written_in(memory) == ""
    note_instructions(user, project, {"~/.claude/CLAUDE.md": memory.text})
    mark_written(ensure_project(user, Place(name="blog")))
    assert written_in(memory) == "~/.claude/CLAUDE.md"


def test_the_owners_private_file_does_not_silence_a_shared_memory(user, other_user, project):
    project.memberships.create(user=other_user, accepted=True)
    memory = remember(user, project, "Use pnpm, not npm.")
    note_instructions(user, project, {"CLAUDE.local.md": memory.text})
    assert written_in(memory) == ""


def test_files_are_kept_redacted_for_later_memories_and_only_from_the_owner(user, other_user, project):
    secret = "ghp_" + "a1B2" * 9
    note_instructions(user, project, {"CLAUDE.md": f"Use pnpm, not npm.\nToken: {secret}"})
    note_instructions(other_user, project, {})
    memory = remember(user, project, "Use pnpm, not npm.")
    mark_written(project)
    assert written_in(memory) == "CLAUDE.md" and secret not in str(Instructions.objects.get().files)


def test_the_client_reads_what_claude_code_loads(home, folder):
    files = {
        "~/.claude/CLAUDE.md": home / ".claude/CLAUDE.md",
        "CLAUDE.md": home / "shop/CLAUDE.md",
        ".claude/rules/web/style.md": home / "shop/.claude/rules/web/style.md",
        "memory/MEMORY.md": folder / "memory/MEMORY.md",
    }
    for path in [*files.values(), home / "id_rsa"]:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("A rule.\n" * 9000)
    (home / "shop/AGENTS.md").symlink_to(home / "id_rsa")
    found = claude_hooks.instructions(str(home / "shop"), str(folder / "session.jsonl"))
    assert set(found) == set(files) and max(map(len, found.values())) <= instruction_files.MAX_FILE
