"""What all commands share: help, errors, pipes and completion."""

import shlex
import subprocess
import sys
from itertools import takewhile

import pytest
from django.core.management import get_commands, load_command_class

from config import launcher
from learning.demo.transcript_writer import Transcript
from learning.jobs.stages import STAGES

OURS = {name: app for name, app in get_commands().items() if app in ("config", "learning", "sessions_app")}


def test_the_overview_names_every_command():
    assert sorted(launcher.NAMES) == sorted([*OURS, "createsuperuser", "changepassword"])


@pytest.mark.parametrize("name", sorted(OURS))
def test_each_help_ends_with_examples_that_parse(name, user):
    command = load_command_class(OURS[name], name)
    examples = command.create_parser("toldonce", name).format_help().partition("\nexamples:\n")[2].splitlines()
    assert examples
    for example in examples:
        _, *arguments = takewhile(lambda word: word not in ("|", ">"), shlex.split(example))
        assert arguments[0] == name and command.parse(arguments)


def test_an_operand_may_follow_a_flag():
    assert load_command_class("learning", "guards").parse(["guards", "set", "--mode", "ask", "m12"])["subject"] == "m12"
    assert load_command_class("learning", "search").parse(["search", "--", "--force"])["words"] == ["--force"]


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (["project"], 1, "There is no command 'project'. Did you mean `projects`?"),
        (["show", "nothing"], 1, "No session has the id 'nothing'."),
        (["sessions", "--limit"], 2, "--limit: expected one argument. See `toldonce sessions --help`."),
    ],
)
def test_an_error_is_one_plain_line(installation, arguments, status, said):
    done = installation.attempt(*arguments)
    assert (done.returncode, done.stdout, done.stderr) == (status, "", f"toldonce: {said}\n")


def test_a_pipe_that_closes_early_is_no_error(installation):
    for _ in range(40):
        Transcript("/" + "deep/" * 100).user("Add a cart").reply().save(installation.folder)
    installation.run("import", "--no-learn")
    command = [installation.program, "export", "sessions"]
    with subprocess.Popen(command, env=installation.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as export:
        export.stdout.close()
        assert (export.stderr.read(), export.wait()) == (b"", 0)


@pytest.mark.parametrize(
    ("line", "offered"),
    [("toldonce rev", "review"), ("toldonce memories app", "approve"), ("toldonce remember x --mode b", "block")],
)
def test_bash_completes_commands_and_choices(command, line, offered):
    words = f"COMP_WORDS=({line}); COMP_CWORD={line.count(' ')}; _shtab_toldonce; echo ${{COMPREPLY[@]}}"
    script = f"{command('completion', 'bash')}\n{words}"
    assert subprocess.run(["bash"], input=script, capture_output=True, text=True).stdout.split() == [offered]


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_the_other_shells_get_the_flags_too(command, shell):
    assert "all-projects" in command("completion", shell)


def test_status_loads_only_what_it_reports_on_and_leaves_the_collector_on(installation):
    installation.run("status")  # the first command creates the database
    at_exit = "atexit.register(lambda: print(gc.isenabled(), gc.get_freeze_count() > 0, *sys.modules))"
    program = f"import atexit, gc, sys; {at_exit}; from config.launcher import main; main()"
    printed = subprocess.check_output([sys.executable, "-c", program, "status"], env=installation.env, text=True)
    collecting, frozen, *modules = printed.splitlines()[-1].split()
    assert collecting == frozen == "True"
    slow = {"rest_framework", "config.urls", "learning.admin", "onnxruntime", "openai", "genai_prices"}
    assert not (slow | {stage.module for stage in STAGES.values()}) & set(modules)
