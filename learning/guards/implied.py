"""The checks that a rule's own words imply, such as `npm` in "use pnpm, not npm". English only."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from learning.text.vocabulary import STOP_WORDS

# Parts of the expressions below.
_NEVER = r"\b(?:never|don'?t|do not|(?:must|should)(?: not|n'?t)|not to|stop|avoid|no more)(?: ever| just| directly)? "
_USE = r"(?:use|using|run|running|call|calling|do|doing) "
_CHANGE = r"(?:(?:manually|hand)[ -])?(?:edit|editing|touch|touching|modify|modifying|change|changing|write to|update) "
_WRITE = r"(?:use|using|add|adding|write|writing|leave|leaving|put|putting) "
_RATHER = r"(?:\b(?:instead of|rather than)|(?:[,;(—-]|\band) ?(?:not|never)) "
_THING = r"(?:the |a |any )?(`[^`]+`|[^\s,;()]+)"

# "never run pip install", "use pnpm, not npm". The groups are the verb, if any, and the words after it.
_COMMAND = re.compile(
    rf"(?:{_NEVER}|{_RATHER}|\buse \S+(?: \S+)? not )({_USE})?(?:bare |plain |raw )?(?=(`[^`]+`|[^,;()]+))", re.I
)
# "don't edit src/gen/", "leave uv.lock alone"
_PATH = re.compile(
    rf"{_NEVER}{_CHANGE}(?:(?:any )?(?:files|anything) (?:in|under) )?{_THING}|leave {_THING} alone", re.I
)
# "never add console.log", "no @ts-ignore"
_CONTENT = re.compile(rf"(?:{_NEVER}{_WRITE}|\buse \S+ ?{_RATHER}|(?:^|[.,] )no ){_THING}", re.I)
_FILE = re.compile(r"[\w.*@-]+(/[\w.*@-]*)+|[\w.*-]*\.[a-z]{1,8}")  # src/gen/, *.lock
_CODE = re.compile(r"@[a-z-]+|![a-z]+|[A-Za-z]{2,}\.[a-z]\w{2,}|[\w.]+\(\)?")  # @ts-ignore, console.log, print()
_HAS_OPTION = re.compile(r"^\w+ .*-")  # git push --force
_ENDS_IN_DOT = re.compile(r" \.\.?$")  # git add .
# A well-known program with at most a subcommand and options, such as "git stash" or "rm -rf".
_PLAIN_COMMAND = re.compile(
    r"(git|gh|npm|npx|pnpm|yarn|bun|pip3?|uv|poetry|cargo|docker|kubectl|terraform|brew|sudo|rm)( [a-z-]+)?( -\S+| \.)*"
)
# Programs named like English words count only after "use" or "run", or in backticks.
_ENGLISH = re.compile(
    r"make|find|test|touch|open|go|sleep|kill|echo|read|set|cut|sort|head|tail|which|wait|export|source|file|date"
    r"|install|print|less|more|diff|patch|say|just|task|code|tree|time|for|exit|type|convert|split|join|yes|script"
)
# Where a command ends, as at "directly" in "never run pytest directly". Any other word is taken for part of the
# command, so a rule with a condition ("never run pytest on Fridays") matches no past call, and gets no guard.
_AFTER_COMMAND = re.compile(
    r"\. | [-—] | (?:here|anymore|again|directly|yourself|manually|ever|at all|commands?|in this|because|since|unless"
    r"|without|use|to|or|and|for (?:this|everything|packages?|dependencies))\b"
)
# What may follow "never push" if all pushing is meant: "never push anything.", but not "never push to main"
_UNQUALIFIED = r"(?: anything| changes| yet| automatically)?(?=$|[.,;!]| (?:or|and|without|unless|until|before|yet)\b)"
# Things that people forbid without naming the command or the text.
_SAYINGS = [
    (re.compile(words, re.I), field, pattern)
    for words, field, pattern in (
        (rf"(?:{_NEVER}(?:{_USE})?|\bno )(?:a )?force[- ]?push", "commands", "git push --force|-f"),
        (rf"{_NEVER}push(?:ing)?(?: directly)? (?:to|on) main\b", "commands", "git push main|*:main"),
        (rf"{_NEVER}push(?:ing)?(?: directly)? (?:to|on) master\b", "commands", "git push master|*:master"),
        (rf"{_NEVER}(?:commit or )?push(?:ing)?{_UNQUALIFIED}", "commands", "git push"),
        (rf"{_NEVER}(?:{_USE})?(?:--)?amend", "commands", "git commit --amend"),
        (rf"{_NEVER}commit(?:ting)?{_UNQUALIFIED}", "commands", "git commit"),
        (rf"{_NEVER}(?:\w+ ){{0,3}}`?--no-verify", "commands", "git --no-verify"),
        (rf"(?:{_NEVER}(?:{_WRITE})?|\bno )(?:any )?em[- ]?dash", "contents", "—"),
    )
]


@dataclass(frozen=True)
class ImpliedPattern:
    field: str  # of a guard: commands, paths or contents
    pattern: str
    certain: bool  # an uncertain pattern is proposed only if some past call matches it


def implied_guards(text: str) -> Iterator[ImpliedPattern]:
    """Yield the patterns that a rule's words may forbid, the likeliest first."""
    text = text.replace("’", "'")
    for saying, field, pattern in _SAYINGS:
        if saying.search(text):
            yield ImpliedPattern(field, pattern, certain=True)
    for found in _PATH.finditer(text):
        path = _unquoted(found[1] or found[2])
        if _FILE.fullmatch(path):
            yield ImpliedPattern("paths", path, certain="/" in path or found[0].endswith("`"))
    for found in _COMMAND.finditer(text):
        yield from _commands(found[2], verb=(found[1] or "").lower())
    for found in _CONTENT.finditer(text):
        if found[1].startswith("`") or _CODE.fullmatch(_unquoted(found[1])):
            yield ImpliedPattern("contents", _unquoted(found[1]).replace("()", "("), certain=False)


def _commands(phrase: str, verb: str) -> Iterator[ImpliedPattern]:
    """Yield the command that a phrase starts with, if any. `verb` is the "use " or "run " before it, or ""."""
    if phrase.startswith("`"):
        is_certain = verb.startswith("run") or bool(_HAS_OPTION.search(_unquoted(phrase)))
        yield ImpliedPattern("commands", _unquoted(phrase), is_certain)
        return
    command = _AFTER_COMMAND.split(phrase)[0]
    words = _unquoted(command).split() + (["."] if _ENDS_IN_DOT.search(command) else [])
    if words and words[0].lower() not in STOP_WORDS and (verb or not _ENGLISH.fullmatch(words[0])):
        is_plain = bool(_PLAIN_COMMAND.fullmatch(" ".join(words))) and not set(words) & set(STOP_WORDS)
        yield ImpliedPattern("commands", " ".join(words), certain=is_plain and not verb.startswith("us"))


def _unquoted(thing: str) -> str:
    return thing.strip("`") if thing.startswith("`") else thing.strip("\"'").rstrip(".!?:\"' ")
