import re

from learning.demo.transcript_writer import Transcript
from tests.installation import eventually


def test_the_demo_uses_nothing_of_the_users_and_leaves_nothing_behind(installation, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    (installation.data / "toldonce.sqlite3").unlink(missing_ok=True)  # the fixture's
    own = Transcript().user("Private").save(installation.folder)
    database = f"postgresql:///none?host={tmp_path}"  # using it would fail
    installation.env |= {"TMPDIR": str(scratch), "TOLDONCE_DATABASE_URL": database, "HF_HOME": str(tmp_path / "none")}
    (tmp_path / "sitecustomize.py").write_text("import sys\nif 'web' in sys.argv: print('web starts', flush=True)")
    installation.env["PYTHONPATH"] = str(tmp_path)
    with installation.process("demo", "--port", installation.port) as demo:
        eventually(lambda: demo.poll() is not None or installation.healthy())
        assert re.search(r"23 sessions left [6-9] suggest.*web starts.*/sign-in/link", installation.output, re.S)
        assert not list(scratch.rglob(own.name))
    assert demo.returncode == 0
    assert list(scratch.iterdir()) == []
    assert {file.name for file in installation.data.iterdir()} <= {"secret_key"}
    assert not installation.healthy()
