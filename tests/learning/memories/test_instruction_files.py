import pytest

from learning.demo.transcript_writer import Transcript
from learning.jobs.catch_up import catch_up
from learning.memories.curation import remember
from learning.memories.instruction_files import Written, mark_written, note_instructions
from learning.models.memories import Memory
from learning.models.serving import Instructions
from sessions_app.projects.finding import Place, ensure_project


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
    assert bool(Written({"CLAUDE.md": written}).stating(memory)) == expected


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


def test_what_the_agents_own_memory_holds_is_suggested_only_if_it_is_said_again(keep, user):
    rule = "From now on, always keep invoices in Quetzal storage."
    (session,) = keep(Transcript().user("Add a cart").reply().user(rule).reply())
    assert Memory.objects.exists()
    note_instructions(user, session.project, {}, {"claude": {"memory/invoices.md": rule}})
    note_instructions(user, session.project, {}, {"codex": {}})
    catch_up()
    assert not Memory.objects.exists()
    keep(Transcript(hours_ago=3).user("Add a till").reply().user(rule).reply())
    assert Memory.objects.get().session_count == 2
