import json
import subprocess
import sys
from pathlib import Path

from tests.system.history import history, learned


def test_schemathesis_finds_no_crash_and_no_answer_outside_the_schema(installation, tmp_path):
    for transcript in history(2):
        transcript.save(installation.folder)
    checks = (
        "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance,ignored_auth"
    )
    with installation.serving():
        learned(installation, 2)
        (tmp_path / "openapi.json").write_text(json.dumps(installation.api("openapi.json")))
        command = [Path(sys.executable).with_name("schemathesis"), "run", "openapi.json", "--url", installation.url]
        command += ["--header", f"Authorization: Bearer {installation.token}", "--checks", checks, "--seed", "1"]
        command += ["--max-examples", "15", "--phases", "coverage,fuzzing", "--suppress-health-check", "all"]
        done = subprocess.run([*command, "--request-timeout", "60"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-6000:] + installation.output[-3000:]
    assert "Warning" not in installation.output
