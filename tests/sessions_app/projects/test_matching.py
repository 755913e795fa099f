import pytest

from learning.demo.transcript_writer import Transcript
from learning.memories import curation
from learning.upkeep.merging import join_unidentified
from sessions_app.models import Location, Membership, Project, Session
from sessions_app.projects.matching import find_matches


def pushed(cwd, remote="acme/shop", before=""):
    session = Transcript(cwd).user("Go")
    if before:
        session.bash(before)
    return session.bash("git push -u origin work", f"To example.com:{remote}.git\n * [new branch] work -> work")


def logged(cwd):
    return Transcript(cwd).user("Go").bash("git log --oneline", "1a2b3c4 Add the first page")


def linked(cwd, before="ls"):
    session = Transcript(cwd).user("Go").bash(before)
    return session.add("pr-link", prUrl="https://example.com/acme/shop/pull/7", prNumber=7, prRepository="acme/shop")


def opened(cwd):
    return Transcript(cwd).user("Go").bash("gh pr create --fill", "https://example.com/acme/shop/pull/7")


def plain(cwd, branch="main"):
    return Transcript(cwd, branch).user("Go")


@pytest.mark.parametrize(
    ("sessions", "projects", "offers"),
    [
        pytest.param([pushed("/a/shop"), pushed("/b/second")], 1, 0, id="pushed to one remote"),
        pytest.param([pushed("/a/shop"), linked("/b/issue-57")], 1, 0, id="a pull request"),
        pytest.param([pushed("/a/shop"), opened("/b/issue-57")], 1, 0, id="a pull request opened by a command"),
        pytest.param([pushed("/a/shop"), linked("/b/notes", "pushd ../x")], 2, 1, id="a pull request after pushd"),
        pytest.param([pushed("/a/shop"), linked("/b/notes", "cd ../x")], 2, 1, id="a pull request made elsewhere"),
        pytest.param([pushed("/a/shop"), pushed("/b/notes", before="cd /a/shop")], 2, 1, id="a push made elsewhere"),
        pytest.param([plain("/a/shop"), plain("/a/worktrees/shop/issue-57")], 1, 0, id="named as a worktree"),
        pytest.param([plain("/a/shop"), plain("/a/.codex/worktrees/1f3a/shop")], 1, 0, id="Codex's worktree"),
        pytest.param([plain("/a/wt/shop/one"), plain("/a/wt/shop/two")], 1, 0, id="worktrees alone"),
        pytest.param([plain("/a/wt/fix/one"), plain("/a/wt/fix/two")], 2, 0, id="a branch's prefix"),
        pytest.param([plain("/a/x/api"), plain("/a/y/api"), plain("/a/wt/api/one")], 3, 2, id="either of two"),
        pytest.param([pushed("/a/shop"), plain("/a/shop/docs")], 1, 0, id="inside a repository"),
        pytest.param([plain("/a/code"), plain("/a/code/shop")], 2, 1, id="inside what may be none"),
        pytest.param([pushed("/home/dev", "dev/dotfiles"), plain("/home/dev/shop")], 2, 0, id="inside a home"),
        pytest.param([logged("/a/shop"), logged("/b/shop-2")], 1, 0, id="commits and a name"),
        pytest.param([logged("/a/shop"), logged("/a/blog")], 2, 1, id="commits alone"),
        pytest.param([plain("/a/api"), plain("/b/api")], 2, 1, id="a name alone"),
        pytest.param([pushed("/a/api", "acme/api"), pushed("/b/api", "rival/api")], 2, 0, id="namesakes"),
        pytest.param([pushed("/a/shop"), pushed("/a/wt/shop/x", "acme/blog")], 2, 1, id="the remote disagrees"),
        pytest.param(
            [pushed("/a/shop"), pushed("/a/blog", "acme/blog"), pushed("/a/tmp"), pushed("/a/tmp", "acme/blog")],
            3,
            None,
            id="a folder that held two",
        ),
    ],
)
def test_good_evidence_joins_and_weaker_is_offered(keep, user, sessions, projects, offers):
    keep(*sessions, learn=False)
    join_unidentified(user)
    assert Project.objects.count() == projects
    assert offers is None or len(find_matches(user)) == offers


def test_an_unidentified_project_brings_its_rules_to_the_repository_and_a_new_clone_finds_them(
    keep, user, slugs, new_repository
):
    deleted, _ = keep(pushed("/gone/issue-57"), pushed("/gone/shop"), learn=False)
    rule = curation.remember(user, deleted.project, "Use uv.")
    join_unidentified(user)
    assert slugs(new_repository("clone", "acme/shop"), "/gone/issue-57") == ["shop", "shop"]
    assert list(Project.objects.get().memories.all()) == [rule]


def test_nothing_joins_a_shared_project_unasked(keep, user, other_user):
    shop, _ = keep(pushed("/a/shop"), pushed("/a/private"), learn=False)
    Membership.objects.create(project=shop.project, user=other_user, accepted=True)
    assert join_unidentified(user) == 0
    assert [(match.project.slug, match.target.slug) for match in find_matches(user)] == [("private", "shop")]


def test_two_stored_spellings_of_one_windows_folder_are_joined(keep, user):
    _, second = keep(plain(r"c:\shop"), plain(r"c:\other"), learn=False)
    Location.objects.filter(project=second.project).update(address=r"C:\shop")
    assert join_unidentified(user) == 1


def test_an_offer_is_on_the_projects_page_until_turned_down(keep, signed_in):
    keep(plain("/a/shop"), plain("/a/shop-2"), learn=False)
    assert "/projects/shop/merge?other=shop-2" in signed_in.get("/projects").text
    signed_in.post("/projects/shop/apart", {"other": "shop-2"})
    assert "merge?other" not in signed_in.get("/projects").text


def test_a_folder_that_was_joined_can_be_separated_for_good(keep, user, signed_in):
    keep(pushed("/a/shop"), pushed("/a/second"), learn=False)
    join_unidentified(user)
    signed_in.post(f"/projects/shop/separate?folder={Location.objects.get(address='/a/second').pk}")
    assert join_unidentified(user) == 0 and find_matches(user) == []
    assert dict(Session.objects.values_list("cwd", "project__slug")) == {"/a/shop": "shop", "/a/second": "a-second"}


@pytest.mark.parametrize("parent", ["/a/tool/workspaces", "/a/worktrees"])
def test_deleted_worktrees_side_by_side_are_one_project_named_for_their_repository(slugs, user, signed_in, parent):
    slugs(*(f"{parent}/{name}" for name in ("shop/lima", "shop/oslo", "shop/shop", "blog/perth", "blog/quito")))
    join_unidentified(user)
    assert [(project.slug, project.sessions.count()) for project in user.projects.all()] == [("blog", 2), ("shop", 3)]
    assert signed_in.get("/projects/perth").url == "/projects/blog"
