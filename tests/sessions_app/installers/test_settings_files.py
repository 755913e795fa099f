import json
import random
import re

import pytest

from sessions_app.common.commented_json import without_comments
from sessions_app.installers.settings_files import copy_comments, write_json

COMMENTED = """\
// Mine
{
  "url": "http://example.com/*", /* not a comment above */
  "hooks": {
    "BeforeTool": [
      // First
      {"hooks": []} // and only
    ] // "quoted", }
  }
  // "off": true
}
"""


def value_of(text):
    return json.loads(without_comments(text))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_each_comment_stays_with_what_it_was_about(tmp_path, newline):
    file = tmp_path / "settings.json"
    file.write_text(COMMENTED, newline=newline)
    write_json(file, {"name": "é"} | value_of(COMMENTED))
    lines = [line.strip() for line in file.read_text().splitlines()]
    assert lines[:5] == ["// Mine", "{", '"name": "é",', "/* not a comment above */", '"url": "http://example.com/*",']
    assert lines[6:9] == ['"BeforeTool": [', "// First", "{"] and lines[-2:] == ['// "off": true', "}"]


def test_a_file_whose_settings_do_not_change_is_not_touched(tmp_path):
    (tmp_path / "settings.json").write_text(COMMENTED)
    write_json(tmp_path / "settings.json", value_of(COMMENTED))
    assert (tmp_path / "settings.json").read_text() == COMMENTED


@pytest.mark.parametrize("text", ["", "{}\n", "// Nothing yet"])
def test_an_empty_file_is_laid_out_as_usual(tmp_path, text):
    (tmp_path / "settings.json").write_text(text)
    write_json(tmp_path / "settings.json", {"a": {"b": [1]}})
    written = (tmp_path / "settings.json").read_text()
    assert json.dumps({"a": {"b": [1]}}, indent=2) + "\n" in written and text.strip("{}\n") in written


def test_any_change_gives_the_new_value_and_keeps_every_comment():
    chance = random.Random(1)

    def space():
        return chance.choice(["", " ", "\n  ", f" // {chance.random()},\n", f"/* {chance.random()}] */"])

    def written(depth, kind=None):
        kind = kind or chance.choice("{[1" if depth else "1")
        if kind == "1":
            return chance.choice(["1", '"//"', "null"])
        keys = [f'"{key}":' if kind == "{" else "" for key in chance.sample("abcd", chance.randrange(4))]
        inside = ",".join(space() + key + written(depth - 1) + space() for key in keys)
        return kind + inside + space() + "}]"[kind == "["]

    def comments_in(text):
        return sorted(re.findall(r"// [\d.e-]+,|/\* [\d.e-]+] \*/", text))

    def changed(value):
        if isinstance(value, dict):
            kept = {key: changed(one) for key, one in value.items() if chance.random() < 0.7}
            return kept | chance.choice([{}, {"e": [2]}])
        if isinstance(value, list):
            return [one for one in value if chance.random() < 0.7] + chance.choice([[], [2]])
        return value

    for _ in range(500):
        new = changed(value_of(text := written(3, "{")))
        after = copy_comments(text, json.dumps(new, indent=2))
        assert (value_of(after), comments_in(after)) == (new, comments_in(text)), text
