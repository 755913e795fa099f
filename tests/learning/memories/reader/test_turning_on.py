"""The offer and the trial, with a script as the agent. tests/system/test_claude_code.py runs the real one."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import psutil
import pytest
from django.core.management import CommandError

from learning.llm import headless
from learning.llm.questions import NoAnswerInTime
from learning.memories.reader.trial import TRIAL
from learning.models.llm import AgentConsent, LlmPermit
from tests.installation import eventually
from tests.learning.memories.conftest import said

ANSWERS = f"echo '{json.dumps({'structured_output': {'words': 5}})}'"
SIGNED_OUT = f"echo '{json.dumps({'is_error': True, 'result': 'Not logged in'})}'; exit 1"


@pytest.fixture
def claude(tmp_path, monkeypatch, no_embedder):
    """Installs a shell script under that name."""
    program = tmp_path / "bin/claude"
    program.parent.mkdir()
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.defpath}")

    def claude(script):
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o700)

    return claude


def test_the_agent_is_offered_with_its_cost_until_the_person_answers(claude, keep, command, signed_in):
    claude(ANSWERS)
    keep(said("one", "two"))
    for shown in (command("learn"), command("connect"), signed_in.get("/review").text):
        assert "Claude Code can read what you typed" in shown and "3 turns so far will take about" in shown
    signed_in.post("/reader", {"answer": "off"})
    assert "can read" not in command("learn") + signed_in.get("/review").text
    assert "Claude Code is on" in command("reader", "on")
    assert "Claude Code reads your sessions" in command("reader")


def test_until_it_is_on_review_and_status_say_that_it_is_off(claude, command, signed_in):
    claude(ANSWERS)
    command("reader", "off")
    assert "The reader is off. It finds the rules" in signed_in.get("/review").text
    assert "\nok The reader is off; `toldonce reader` says how to turn it on\n" in command("status")
    command("reader", "on")
    assert "The reader is off" not in command("status") + signed_in.get("/review").text


def test_an_agent_that_cannot_answer_is_not_turned_on(claude, keep, command, signed_in):
    claude(SIGNED_OUT)
    keep(said("one"))
    with pytest.raises(CommandError, match=r"was not turned on.*Not logged in"):
        command("reader", "on")
    assert "Not logged in" in signed_in.post("/reader", {"answer": "on"}, follow=True).text
    assert not AgentConsent.objects.exists() and not LlmPermit.objects.exists()


def test_the_trial_runs_with_the_servers_environment_and_not_the_shells(claude, installation):
    claude(f'if [ -n "$KEY_OF_THE_SHELL" ]; then {ANSWERS}; else {SIGNED_OUT}; fi')
    installation.env["PATH"] = os.environ["PATH"]
    with installation.serving():
        installation.env["KEY_OF_THE_SHELL"] = "set"
        refused = installation.attempt("reader", "on")
        assert refused.returncode == 1 and "Not logged in" in refused.stderr
        claude(ANSWERS)
        assert "answered a test question" in installation.run("reader", "on")


def test_an_agent_that_times_out_leaves_no_process(claude, tmp_path):
    claude(f"sleep 600 & echo $! > {tmp_path}/child; wait")
    with pytest.raises(NoAnswerInTime):
        headless.complete("claude", os.environ["PATH"], replace(TRIAL, timeout=2), "words")
    child = int((tmp_path / "child").read_text())
    eventually(lambda: not psutil.pid_exists(child) or psutil.Process(child).status() == psutil.STATUS_ZOMBIE)


def test_nobody_else_is_offered_this_machines_agent(claude, client, other_user):
    claude(ANSWERS)
    client.force_login(other_user)
    assert "can read" not in client.get("/review").text
    client.post("/reader", {"answer": "on"})
    assert not AgentConsent.objects.exists()


def test_the_offer_and_the_spend_load_no_slow_library():
    script = (
        "import sys, django; django.setup(); import learning.llm.spend, learning.memories.reader.offer; "
        "print(*sys.modules.keys() & {'pydantic', 'numpy', 'openai', 'onnxruntime'})"
    )
    env = os.environ | {"DJANGO_SETTINGS_MODULE": "config.settings"}
    assert subprocess.check_output([sys.executable, "-c", script], env=env, text=True).split() == []
