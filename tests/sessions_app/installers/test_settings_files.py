import json
import random

import pytest

from sessions_app.common.commented_json import comments_in, without_comments
from sessions_app.installers.settings_files import changed_to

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
def test_adding_and_removing_leaves_the_text_as_it_was(newline):
    text = COMMENTED.replace("\n", newline)
    more = value_of(text) | {"servers": {"a": {"url": "é"}}}
    more["hooks"] = {"BeforeTool": [{"hooks": []}, {"hooks": [1]}], "AfterTool": [{}]}
    changed = changed_to(text, more)
    assert value_of(changed) == more and comments_in(changed) == comments_in(text)
    assert changed.count(newline) == changed.count("\n")
    assert changed_to(changed, value_of(text)) == text


@pytest.mark.parametrize("text", ["", "{}\n", "// Nothing yet"])
def test_an_empty_file_is_laid_out_as_usual(text):
    assert changed_to(text, {"a": {"b": [1]}}).endswith(json.dumps({"a": {"b": [1]}}, indent=2) + "\n")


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

    def changed(value):
        if isinstance(value, dict):
            kept = {key: changed(one) for key, one in value.items() if chance.random() < 0.7}
            return kept | chance.choice([{}, {"e": [2]}])
        if isinstance(value, list):
            return [one for one in value if chance.random() < 0.7] + chance.choice([[], [2]])
        return value

    for _ in range(500):
        new = changed(value_of(text := written(3, "{")))
        after = changed_to(text, new)
        assert (value_of(after), sorted(comments_in(after))) == (new, sorted(comments_in(text))), text
