import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from config import launcher

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def test_windows_is_pointed_to_wsl(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["toldonce", "serve"])
    with pytest.raises(SystemExit, match="WSL"), monkeypatch.context() as patch:
        patch.setattr("os.name", "nt")
        launcher.main()


def test_the_guide_names_the_pythons_that_it_installs_on():
    allowed = list(SpecifierSet(PROJECT["requires-python"]).filter(f"3.{minor}" for minor in range(8, 30)))
    assert f"Python {allowed[0]} to {allowed[-1]}" in (ROOT / "docs/guide.md").read_text()


def test_every_direct_dependency_is_pinned_to_a_version_that_the_project_allows():
    def applying(lines):
        return [one for one in map(Requirement, lines) if not one.marker or one.marker.evaluate()]

    pins = {one.name: one.specifier for one in applying((ROOT / "requirements.txt").read_text().splitlines())}
    for wanted in applying(PROJECT["dependencies"] + PROJECT["optional-dependencies"]["dev"]):
        (pin,) = pins[wanted.name]
        assert pin.operator == "==" and pin.version in wanted.specifier, wanted
