"""The manual names every command, setting, route and tool, links only to what exists, and its examples work."""

import re
import shlex
import subprocess
import tomllib
from contextlib import ExitStack
from itertools import takewhile
from pathlib import Path

import pytest
from django.core.management import get_commands, load_command_class

from config import settings, urls
from config.launcher import NAMES
from learning.demo.transcript_writer import Transcript
from learning.mcp.agent_tools import TOOLS
from tests.installation import TOLDONCE, git, repository
from tools import command_reference

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
NEED_A_PERSON = {"demo", "open", "review"}  # they wait for a key or open a browser, and have tests of their own


def examples(page):
    """Yields each line of the page's shell blocks that runs `toldonce`, with the arguments that it is given."""
    for block in re.findall(r"```(?:sh|console)\n(.*?)```", page.read_text(), re.S):
        for line in block.splitlines():
            # "toldonce status", "$ toldonce audit" or "mkdir x && toldonce export rules > x/rules.toml"
            if found := re.search(r"(?:^|^\$ |&& )toldonce (.*)", line):
                words = shlex.split(found[1], comments=True)
                yield line, list(takewhile(lambda word: word not in (">", "|", "&&"), words))


def command_named(name):
    assert name in NAMES
    return load_command_class(get_commands()[name], name)


def test_the_command_reference_is_current():
    assert command_reference.PAGE.read_text() == command_reference.page(), "Run `python -m tools.command_reference`."


def test_the_launcher_lists_every_command():
    ours = {name for name, app in get_commands().items() if app in ("config", "learning", "sessions_app")}
    assert ours <= set(NAMES)


def test_each_setting_is_listed():
    listed = set(re.findall(r"TOLDONCE_\w+", (ROOT / "docs/settings.md").read_text()))
    assert listed == {"TOLDONCE_HOME", *settings.env.known}


def test_each_route_is_listed():
    text = (ROOT / "docs/api.md").read_text()
    routes = [str(route.pattern) for entry in urls.api for route in getattr(entry, "url_patterns", [entry])]
    for route in filter(None, routes):
        documented = re.sub(r"<.*?>", "[A-Z]+", route)  # sessions/<str:sid> is written sessions/ID
        assert re.search(rf"[ /]{documented}[`?]", text), route


@pytest.mark.parametrize("name", TOOLS)
def test_each_mcp_tool_is_listed_with_its_arguments(name):
    (row,) = re.findall(rf"^\| `{name}` .*", (ROOT / "docs/mcp.md").read_text(), re.M)
    listed = set(re.findall(r"`(\w+)`", row.split("|")[-2]))
    assert listed == set(TOOLS[name].listing()["inputSchema"]["properties"]) - {"project", "cwd"}


@each_page
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]


@each_page
def test_examples_parse(page, user):
    for _, arguments in examples(page):
        command = command_named(arguments[0])
        if hasattr(command, "parse"):
            command.parse(arguments)
        else:  # one of Django's own
            command.create_parser("toldonce", arguments[0]).parse_args(arguments[1:])


@each_page
def test_commands_in_sentences_have_the_flags_shown(page):
    for name, rest in re.findall(r"`toldonce ([a-z]+)\b([^`]*)`", page.read_text()):  # `toldonce pause --off`
        usage = command_named(name).create_parser("toldonce", name).format_help()
        assert set(re.findall(r"(?<= )--[a-z-]+", rest)) <= set(re.findall(r"--[a-z-]+", usage)), name


def test_the_examples_of_the_readme_and_the_guide_work_in_order(installation, tmp_path):
    shop = repository(tmp_path / "shop")
    (shop / "CLAUDE.md").write_text("- Never run `git stash`.\n")
    git(shop, "add", "CLAUDE.md")
    git(shop, "commit", "--date", "2020-01-01T12:00:00Z", "-m", "Add a rule")
    session = Transcript(shop).user("Refunds are off by a cent").bash("git stash").bash("pip install rich").reply()
    session.save(installation.folder.with_name(re.sub(r"\W|_", "-", str(shop))))
    installation.env["PATH"] = f"{Path(TOLDONCE).parent}:{installation.env['PATH']}"
    printed = {}
    with ExitStack() as running:
        for line, arguments in [*examples(ROOT / "docs/guide.md"), *examples(ROOT / "README.md")]:
            example = " ".join(arguments)
            if example in printed or arguments[0] in NEED_A_PERSON:
                continue
            if arguments == ["setup"]:
                printed[example] = running.enter_context(installation.set_up(tmp_path / "tools"))
                continue
            done = subprocess.run(line, shell=True, env=installation.env, cwd=shop, capture_output=True, text=True)
            assert done.returncode == 0, line + done.stdout + done.stderr
            printed[example] = done.stdout

    assert "broken" in printed["audit"] and "not broken" not in printed["audit"]
    assert "Money is stored as integer cents." in printed["briefing"]
    assert "Use uv add, not pip." in printed["guards try cd api && pip install rich"]
    assert session.id[:8] in printed["search refunds off by a cent"]
    shared = tomllib.loads((shop / ".toldonce/rules.toml").read_text())["rule"]
    assert [rule["guard"]["commands"] for rule in shared if "guard" in rule] == [["pip install"]]
