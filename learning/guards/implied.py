"""The checks that a rule's own words imply, such as `npm` in "use pnpm, not npm". English only."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from learning.text.vocabulary import STOP_WORDS

_NEVER = r"\b(?:never|don'?t|do not|(?:must|should)(?: not|n'?t)|not to|stop|avoid|no more)(?: ever| just| directly)? "
_USE = r"(?:use|using|run|running|call|calling|do|doing) "
_CHANGE = r"(?:(?:manually|hand)[ -])?(?:edit|editing|touch|touching|modify|modifying|change|changing|write to|update) "
_WRITE = r"(?:use|using|add|adding|write|writing|leave|leaving|put|putting) "
_RATHER = r"(?:\b(?:instead of|rather than)|(?:[,;(—-]|\band) ?(?:not|never)) "
_THING = r"(?:the |a |any )?(`[^`]+`|[^\s,;()]+)"

_COMMAND = re.compile(
    rf"(?:{_NEVER}|{_RATHER}|\buse \S+(?: \S+)? not )({_USE})?(?:bare |plain |raw )?(?=(`[^`]+`|[^,;()]+))", re.I
)
_PATH = re.compile(
    rf"{_NEVER}{_CHANGE}(?:(?:any )?(?:files|anything) (?:in|under) )?{_THING}|leave {_THING} alone", re.I
)
_CONTENT = re.compile(rf"(?:{_NEVER}{_WRITE}|\buse \S+ ?{_RATHER}|(?:^|[.,] )no ){_THING}", re.I)
_FILE = re.compile(r"[\w.*@-]+(/[\w.*@-]*)+|[\w.*-]*\.[a-z]{1,8}")
_CODE = re.compile(r"@[a-z-]+|![a-z]+|[A-Za-z]{2,}\.[a-z]\w{2,}|[\w.]+\(\)?")
# Programs named like English words count only after "use" or "run", or in backticks.
_ENGLISH = re.compile(
    r"make|find|test|touch|open|go|sleep|kill|echo|read|set|cut|sort|head|tail|which|wait|export|source|file|date"
    r"|install|print|less|more|diff|patch|say|just|task|code|tree|time|for|exit|type|convert|split|join|yes|script"
)
# Any other word after a command is taken for part of it. A rule with a condition so matches nothing, and gets no guard.
_AFTER_COMMAND = re.compile(
    r"\. | [-—] | (?:here|anymore|again|directly|yourself|manually|ever|at all|commands?|in this|because|since|unless"
    r"|without|use|to|or|and|for (?:this|everything|packages?|dependencies))\b"
)
_ONLY = r"(?: anything| changes| yet| automatically)?(?=$|[.,;!]| (?:or|and|without|unless|until|before|yet)\b)"
# Things that people forbid without naming the command or the text.
_SAYINGS = [
    (re.compile(words, re.I), kind, pattern)
    for words, kind, pattern in (
        (rf"(?:{_NEVER}(?:{_USE})?|\bno )(?:a )?force[- ]?push", "command", "git push --force|-f"),
        (rf"{_NEVER}push(?:ing)?(?: directly)? (?:to|on) main\b", "command", "git push main|*:main"),
        (rf"{_NEVER}push(?:ing)?(?: directly)? (?:to|on) master\b", "command", "git push master|*:master"),
        (rf"{_NEVER}(?:commit or )?push(?:ing)?{_ONLY}", "command", "git push"),
        (rf"{_NEVER}(?:{_USE})?(?:--)?amend", "command", "git commit --amend"),
        (rf"{_NEVER}commit(?:ting)?{_ONLY}", "command", "git commit"),
        (rf"{_NEVER}(?:\w+ ){{0,3}}`?--no-verify", "command", "git --no-verify"),
        (rf"(?:{_NEVER}(?:{_WRITE})?|\bno )(?:any )?em[- ]?dash", "content", "—"),
    )
]


@dataclass(frozen=True)
class Implied:
    kind: str
    pattern: str
    certain: bool  # otherwise it counts only if some past call matches it


def implied_guards(text: str) -> Iterator[Implied]:
    """The likeliest first."""
    text = text.replace("’", "'")
    yield from (Implied(kind, pattern, True) for words, kind, pattern in _SAYINGS if words.search(text))
    for found in _PATH.finditer(text):
        if _FILE.fullmatch(path := _bare(found[1] or found[2])):
            yield Implied("path", path, "/" in path or found[0].endswith("`"))
    for found in _COMMAND.finditer(text):
        yield from _commands(found[2], named=bool(found[1]))
    for found in _CONTENT.finditer(text):
        if found[1].startswith("`") or _CODE.fullmatch(_bare(found[1])):
            yield Implied("content", _bare(found[1]).replace("()", "("), False)


def _commands(phrase: str, named: bool) -> Iterator[Implied]:
    if phrase.startswith("`"):
        yield Implied("command", _bare(phrase), bool(re.search(r"^\w+ .*-", _bare(phrase))))
        return
    words = _bare(_AFTER_COMMAND.split(phrase)[0]).split()
    if words and words[0].lower() not in STOP_WORDS and (named or not _ENGLISH.fullmatch(words[0])):
        yield Implied("command", " ".join(words), False)


def _bare(thing: str) -> str:
    return thing.strip("`") if thing.startswith("`") else thing.strip("\"'").rstrip(".!?:\"' ")
