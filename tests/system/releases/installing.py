"""Installing a past release from git history, and upgrading it in place to the code in this checkout."""

import shutil
import subprocess
import tomllib
import venv
from pathlib import Path

import django

from tests.installation import Installation, git

# Version: commit. A package that one of these imports must stay installed for the tests, if only in the `dev` extra.
RELEASES = {
    "1.0.0": "eecd071",
    "1.1.0": "665528a",
}
CHECKOUT = Path(__file__).parents[3]
DEPENDENCIES = Path(django.__file__).parents[1]


def in_git_history(commit):
    """False without git, in a source archive, and in a shallow clone."""
    command = ["git", "-C", CHECKOUT, "cat-file", "-e", f"{commit}^{{commit}}"]
    return bool(shutil.which("git")) and subprocess.run(command, capture_output=True).returncode == 0


class ReleasedInstallation(Installation):
    """A machine with a past release in a virtual environment of its own, which borrows the tests' dependencies."""

    def __init__(self, version, folder, database_url=""):
        self.venv = folder / "venv"
        super().__init__(folder / "home", folder / "data", database_url, program=self.venv / "bin/toldonce")
        self.env |= {"CODEX_HOME": str(self.home / ".codex"), "GEMINI_CLI_HOME": str(self.home)}
        self.env["ORT_DISABLE_TELEMETRY"] = "1"  # 1.0.0 does not set it itself
        venv.create(self.venv, symlinks=True)
        git(CHECKOUT, "archive", "--output", folder / "release.tar", RELEASES[version])
        (source := folder / "release").mkdir()
        subprocess.run(["tar", "-xf", folder / "release.tar", "-C", source], check=True)
        self._install(source)
        assert self.run("--version").strip() == version

    def upgrade(self):
        """Replaces the code and nothing else, so every path in the installed hooks stays the same."""
        self._install(CHECKOUT)

    def _install(self, source):
        """Lays out `source` as pip would its wheel, without the build tools and network that pip needs."""
        pyproject = tomllib.loads((source / "pyproject.toml").read_text())
        project, wheel = pyproject["project"], pyproject["tool"]["hatch"]["build"]["targets"]["wheel"]
        (site_packages,) = self.venv.glob("lib/python*/site-packages")
        shutil.rmtree(site_packages)
        for origin, target in ({name: name for name in wheel["packages"]} | wheel["force-include"]).items():
            shutil.copytree(source / origin, site_packages / target, ignore=shutil.ignore_patterns("__pycache__"))
        # Python reads no .pth file in a folder added this way, so an editable install of the checkout stays unseen.
        (site_packages / "dependencies.pth").write_text(f"{DEPENDENCIES}\n")
        (dist_info := site_packages / f"toldonce-{project['version']}.dist-info").mkdir()
        (dist_info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: toldonce\nVersion: {project['version']}\n")
        module, function = project["scripts"]["toldonce"].split(":")
        self.program.write_text(f"#!{self.venv}/bin/python\nfrom {module} import {function}\n{function}()\n")
        self.program.chmod(0o755)
