"""The manual names every command, flag and setting, and links only to what exists."""

import re
from argparse import SUPPRESS
from pathlib import Path

import pytest
from django.core.management import get_commands, load_command_class

from config import settings

ROOT = Path(__file__).parents[2]
OURS = {name: app for name, app in get_commands().items() if app in ("config", "learning", "sessions_app")}


@pytest.mark.parametrize("name", sorted(OURS))
def test_each_command_is_listed_with_its_flags(name):
    actions = load_command_class(OURS[name], name).create_parser("toldonce", name)._actions
    flags = {flag for action in actions if action.help != SUPPRESS for flag in action.option_strings}
    (row,) = re.findall(rf"^\| `{name}\b.*", (ROOT / "docs/commands.md").read_text(), re.M)
    assert flags - {"-h", "-y", "--help", "--user", "--local"} == set(re.findall(r"--[a-z-]+", row))


def test_each_setting_is_listed():
    listed = set(re.findall(r"TOLDONCE_\w+", (ROOT / "docs/settings.md").read_text()))
    assert listed == {"TOLDONCE_HOME", *settings.env.known}


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]
