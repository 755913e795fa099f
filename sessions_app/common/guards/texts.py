"""Whether a text pattern, which is literal or starts with `re:`, is found in a command or added to a file."""

import re

from sessions_app.common.guards.record import REGEX_PREFIX


def regex_of(pattern: str) -> re.Pattern[str] | None:
    """Return the expression of a pattern such as `re:^import`, or None if it has none. `^` and `$` match each line."""
    if not pattern.startswith(REGEX_PREFIX):
        return None
    return re.compile(pattern.removeprefix(REGEX_PREFIX), re.MULTILINE)


def line_holds(pattern: str, line: str) -> bool:
    """Return whether a shell line holds a pattern. Literal text is found in any case."""
    regex = regex_of(pattern)
    return bool(regex.search(line)) if regex else pattern.lower() in line.lower()


def without_removed_text(line: str) -> str:
    """Return a shell line without the text that it only takes out of something, with `sed` or `grep -v`."""
    removed = r"/[^/\n]*/I?d\b|\bs([/|#]).*?\1"  # `/TEXT/d`, and the first half of `s/TEXT/new/`
    line = re.sub(r"""\bsed( +(-\w+|'[^'\n]*'|"[^"\n]*"|[s/]\S+))+""", lambda sed: re.sub(removed, "", sed[0]), line)
    return re.sub(r"""(\bgrep( -\w+)* -\w*v\w*( -\w+)*) ('[^'\n]*'|"[^"\n]*"|\S+)""", r"\1", line)  # `grep -iv TEXT`


def is_added(pattern: str, old: str, new: str) -> bool:
    """Return whether `new` holds a pattern more often than `old`, so that keeping or removing it adds nothing."""
    regex = regex_of(pattern)
    if not regex:
        if pattern not in new:
            return False
        word_start = r"\b" if pattern[0].isalnum() else ""  # `pprint(` holds no `print(`
        regex = re.compile(word_start + re.escape(pattern))
    found = len(regex.findall(new))
    return found > 0 and found > len(regex.findall(old))
