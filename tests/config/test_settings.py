import pytest
from django.core.exceptions import ImproperlyConfigured

from config.environment import Environment


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_the_file_is_read_as_people_save_it_and_the_environment_wins(tmp_path, monkeypatch, encoding):
    text = '# Mine\r\n\r\nexport TOLDONCE_A = "two words"  # why\r\nTOLDONCE_B=Yes\r\nTOLDONCE_C=1'
    (tmp_path / "settings.env").write_bytes(text.encode(encoding))
    monkeypatch.setenv("TOLDONCE_C", "2")
    env = Environment(tmp_path / "settings.env")
    assert (env.text("A"), env.flag("B"), env.number("C", 9), env.number("D", 9)) == ("two words", True, 2, 9)


@pytest.mark.parametrize("line", ["TOLDONCE_B: 2", "TOLDONCE_B", 'TOLDONCE_B="open'])
def test_a_line_that_is_no_setting_is_named(tmp_path, line):
    (tmp_path / "settings.env").write_text(f"TOLDONCE_A=1\n\n{line}\n")
    with pytest.raises(ImproperlyConfigured, match="line 3: expected NAME=value"):
        Environment(tmp_path / "settings.env")


def test_a_file_in_another_encoding_is_refused(tmp_path):
    (tmp_path / "settings.env").write_text("TOLDONCE_A=1", encoding="utf-16")
    with pytest.raises(ImproperlyConfigured, match="Save it as UTF-8"):
        Environment(tmp_path / "settings.env")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("TOLDONCE_EMAIL_PORT=many", "TOLDONCE_EMAIL_PORT must be a whole number above 0, not 'many'"),
        ("TOLDONCE_TIME_ZONE=Mars/Olympus", "a zone such as Europe/Paris"),
        ("TOLDONCE_BROKER_URL=amqp://me:hunter2@queue", "starts with redis://. It is set"),
        ("TOLDONCE_EMAIL_HSOT=mail", "Did you mean TOLDONCE_EMAIL_HOST?"),
    ],
)
def test_a_bad_setting_stops_every_command_with_its_name(installation, line, message):
    installation.data.mkdir(exist_ok=True)
    (installation.data / "settings.env").write_text(line)
    done = installation.attempt("status")
    assert done.returncode == 1 and message in done.stderr and "Traceback" not in done.stderr


def test_autostart_writes_a_unit_and_says_what_it_could_not_do(installation, home, tmp_path):
    installation.env["PATH"] = str(tmp_path / "no-service-manager")
    assert "When you can, run:" in installation.attempt("autostart").stderr
    (file,) = (path for path in home.rglob("toldonce.*") if path.is_file())
    assert str(installation.data) in file.read_text() and "serve" in file.read_text()
    installation.run("autostart", "--off")
    assert not file.exists()
